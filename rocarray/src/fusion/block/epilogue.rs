//! Decides whether a group runs inside the product before it, which then stores nothing.

use std::rc::Rc;

use super::cost::{self, OPERATION};
use super::groups::Reason;
use super::lines::{BEYOND, Line, Member};
use super::merge::Merged;
use super::program::Producer;
use crate::Device;
use crate::fusion::cache::{self, Instance};
use crate::fusion::run::Inner;
use crate::fusion::schedule::Style;

/// A product's kernel holds few waves, so it does arithmetic and moves memory more slowly than a pass.
const SLOWER: f64 = 1.25;

/// The plan of `members` as the epilogue of line number `first`, which is queued just before them and
/// would write `bytes`.
pub(super) fn plan<'p>(
    device: &Device,
    lines: &[Line<'p>],
    (first, producer, bytes): (u32, &Producer, usize),
    members: &[Member],
) -> Result<(Merged<'p>, Rc<Instance>), Reason> {
    let (product, line) = (&lines[first as usize], |member: &Member| &lines[member.line as usize]);
    let (slot, is_member) =
        (product.target(), |number: u32| members.iter().any(|member| member.line == number));
    let is_user = |&number: &u32| lines[number as usize].inputs().contains(&slot);
    if product.last_use == BEYOND || !(first + 1..=product.last_use).filter(is_user).all(is_member)
    {
        return Err("its result is needed later");
    }
    for (member, own) in members.iter().map(|member| (member, line(member))) {
        let Some(form) = own.form.filter(|form| form.reductions.is_empty() && !own.can_fail())
        else {
            return Err("only element-wise work that cannot fail runs inside a product");
        };
        let is_foreign = |&(id, buffer): &(_, usize)| {
            own.slots[buffer] == slot && form.node(id).ty != producer.ty
        };
        let is_gathered = form.gathered.is_some_and(|buffer| own.slots[buffer] == slot);
        if form.arrays.iter().any(is_foreign) || is_gathered {
            return Err("its result is read as another type, or by a gather");
        }
        if own.target() == slot && !own.is_whole {
            return Err("the next statement overwrites a part of its result");
        }
        if member.is_stored && product.inputs().contains(&own.target()) {
            return Err("the next statement overwrites one of its operands");
        }
    }
    let (others, operations) = work(lines, members, slot);
    let limits = device.planning_limits();
    // The cache keeps a small result for the pass, which then reads it faster.
    let round_trip = bytes as f64 * if bytes <= limits.l2_bytes / 4 { 1.0 } else { 2.0 };
    let apart = cost::launch(limits) + operations.max(round_trip + others);
    // The product's own time covers the store of one result.
    let inside = SLOWER * (operations + (others - bytes as f64).max(0.0)) + bytes as f64;
    if producer.surcharge.is_some_and(|surcharge| surcharge + inside >= apart) {
        return Err("BLAS and a pass of its own take less time");
    }
    let merged = Merged::epilogue(lines, members, slot);
    let location = line(&members[members.len() - 1]).location;
    let covers = |instance: &Rc<Instance>| {
        Inner::of(instance, device).is_some_and(|own| own.positions() * producer.ty.size() == bytes)
    };
    match cache::plan(device, &merged.graph, &merged.sizes, Style::Fitted, location)
        .ok()
        .filter(covers)
    {
        Some(instance) => Ok((merged, instance)),
        None => Err("what follows is too large, or reads its result in another order"),
    }
}

/// The bytes that `members` move apart from their reads of `slot`, and what their arithmetic costs.
fn work(lines: &[Line<'_>], members: &[Member], slot: u32) -> (f64, f64) {
    let (mut bytes, mut operations, mut at_hand) = (0.0, 0.0, vec![slot]);
    for member in members {
        let line = &lines[member.line as usize];
        for &(id, buffer) in &line.form().arrays {
            if !at_hand.contains(&line.slots[buffer]) {
                at_hand.push(line.slots[buffer]);
                bytes += line.view(id).bytes();
            }
        }
        at_hand.push(line.target());
        bytes += if member.is_stored { line.written().bytes() } else { 0.0 };
        operations += line.volume(0) * line.form().weight * OPERATION;
    }
    (bytes, operations)
}
