//! Makes it a fault for the work-items of a group to wait at different barriers.
//!
//! A GPU's barrier only counts arrivals, wherever they are in the code. So each barrier at which
//! work-items might disagree, as [`uniformity`] finds them, is preceded by a comparison:
//!
//! ```text
//! token = hash(previous, number of the barrier, iterations of the loops around it)
//! if atomic_load(slot) != token {
//!     old = atomic_compare_exchange(slot, previous, token)
//!     check(old == previous || old == token)
//! }
//! previous = token
//! barrier()
//! ```
//!
//! `slot` is one word of shared memory, and `previous` is private. The first work-item to arrive
//! puts its token in the slot, and any that brings another fails. None can be a whole barrier
//! ahead, so in a right program the slot holds `previous` or `token`, and there is no false alarm.
//! Two different barriers go unnoticed only if their 32-bit tokens collide.
//!
//! This needs no work-item to wait for another. That matters on AMD, where a wave runs the arms of
//! a branch one after the other, and passes the barrier in each.

#[cfg(test)]
mod tests;
mod uniformity;

use std::sync::Arc;

pub(crate) use uniformity::Turnout;

use super::{
    Atomic, Barrier, BinOp, Block, Builder, Message, Op, Program, Space, Stmt, Temp, contains,
    with_stack,
};
use crate::base::element::{Scalar, Type};
use crate::base::fault::Category;
use crate::runtime::Site;

/// The reason of the fault, on every device.
pub(crate) const DIFFERENT_BARRIERS: &str = "work-items of one group wait at different barriers, or at one in different calls or iterations";

/// The same for a group that does not come whole to a [`Barrier::RollCall`].
pub(crate) const PARTIAL_GROUP: &str =
    "a tile needs its whole group, but some work-items have returned or are elsewhere";

const WORD: Type = Type::Scalar(Scalar::U32);
/// For a program that has no line before a barrier, which the lowering never makes.
const NOWHERE: Site = Site { file: "", line: 0, column: 0, text: "" };

struct Inserter {
    builder: Builder,
    /// For each temporary of the original program, whether it is a barrier that needs a comparison.
    compared: Vec<bool>,
    slot: Temp,
    /// The variable that holds the token of the latest barrier that was compared.
    previous: Temp,
}

impl Program {
    /// Adds the comparisons, and sets [`Self::compares_barriers`] if there are any.
    pub fn with_barrier_checks(mut self) -> Self {
        let compared = if self.barriers { self.doubtful_barriers() } else { Vec::new() };
        if !compared.contains(&true) {
            return self;
        }
        self.compares_barriers = true;
        let (body, depth) = (std::mem::take(&mut self.body), self.depth);
        let mut builder = Builder::resume(self, &NOWHERE);
        let slot = builder.temp(WORD.pointer(), Op::Shared(false), Space::Shared);
        let (previous, zero) = (builder.variable(&WORD), builder.zero(&WORD));
        let unit = Type::Tuple(Arc::new([]));
        builder.write_to(previous, zero);
        builder.define(unit.clone(), Op::Atomic(Atomic::Store, vec![slot, zero]));
        builder.define(unit, Op::Barrier(Barrier::Plain, None));
        let mut inserter = Inserter { builder, compared, slot, previous };
        with_stack(depth, || inserter.append(body, None));
        inserter.builder.finish()
    }
}

impl Inserter {
    /// Appends `block` with its comparisons. `iterations` is a hash of the iteration counts of the
    /// loops around it, if there are any.
    fn append(&mut self, block: Block, iterations: Option<Temp>) {
        for mut statement in block {
            match statement {
                Stmt::Line(site) => self.builder.site = site,
                Stmt::Define(temp) if self.compared[temp.0] => self.compare(temp, iterations),
                Stmt::Region(_, ref mut body) => {
                    let outer = self.builder.begin_block();
                    self.append(std::mem::take(body), iterations);
                    *body = self.builder.end_block(outer);
                }
                Stmt::Loop(ref mut body) | Stmt::Count { ref mut body, .. } => {
                    let is_compared = |s: &Stmt| s.defined().is_some_and(|t| self.compared[t.0]);
                    if contains(body, &is_compared) {
                        *body = self.counting(std::mem::take(body), iterations);
                    }
                }
                _ => {}
            }
            self.builder.block.push(statement);
        }
    }

    /// Starts a count of a loop's iterations here, and returns the loop's body with that count.
    fn counting(&mut self, body: Block, iterations: Option<Temp>) -> Block {
        let (count, zero) = (self.builder.variable(&WORD), self.builder.zero(&WORD));
        let start = iterations.map_or(zero, |outer| self.scramble(outer));
        self.builder.write_to(count, start);
        let outer = self.builder.begin_block();
        let before = self.builder.load(count);
        let now = self.builder.with(BinOp::Add, before, 1);
        self.builder.write_to(count, now);
        self.append(body, Some(now));
        self.builder.end_block(outer)
    }

    /// A bijection, so that tokens which differ in only one ingredient never collide.
    fn scramble(&mut self, word: Temp) -> Temp {
        let product = self.builder.with(BinOp::Mul, word, 0x9e37_79b1);
        let high = self.builder.with(BinOp::Shr, product, 15);
        self.builder.binary(BinOp::BitXor, product, high)
    }

    fn compare(&mut self, barrier: Temp, iterations: Option<Temp>) {
        let previous = self.builder.load(self.previous);
        let numbered = self.builder.with(BinOp::Add, previous, barrier.0 as i128 + 1);
        let mut token = self.scramble(numbered);
        if let Some(iterations) = iterations {
            let counted = self.builder.binary(BinOp::BitXor, token, iterations);
            token = self.scramble(counted);
        }
        let (b, slot) = (&mut self.builder, self.slot);
        let (agreed, outer) = (b.label(), b.begin_block());
        // Most work-items find their token there already, and a load does not make them queue.
        let seen = b.define(WORD, Op::Atomic(Atomic::Load, vec![slot]));
        let is_there = b.binary(BinOp::Eq, seen, token);
        b.break_to(agreed, Some(is_there));
        let old = b.define(WORD, Op::Atomic(Atomic::CompareExchange, vec![slot, previous, token]));
        let [is_first, agrees] = [previous, token].map(|word| b.binary(BinOp::Eq, old, word));
        let (holds, report) = (b.binary(BinOp::BitOr, is_first, agrees), b.program.reports.len());
        let text = Arc::new(|_: &[u64]| DIFFERENT_BARRIERS.to_owned());
        b.program.reports.push(Message { site: Some(*b.site), category: Category::Other, text });
        b.block.push(Stmt::Check { holds, report, operands: Vec::new() });
        let body = b.end_block(outer);
        b.end_region(agreed, body);
        b.write_to(self.previous, token);
    }
}
