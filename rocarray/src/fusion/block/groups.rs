//! Chooses which statements share a graph.
//!
//! It goes from the last statement to the first. One whose result only a single group uses is
//! *inlined* there, and never stored. One that must be stored can still share the pass of a group that
//! stores the same shape. To reach a group, a statement passes those that it has nothing to do with.

use std::ops::Range;

use smallvec::SmallVec;

use super::cost::OPERATION;
use super::lines::{Line, Member};
use super::view::{View, are_equal};
use crate::fusion::graph::{Id, Kind, Reduction};

/// How many groups a statement may pass.
const PASSED: usize = 6;
/// These limits keep a kernel's registers, arguments and compile time in bounds.
const MOST_CODE: usize = 320;
const MOST_READS: usize = 40;
const MOST_STORES: usize = 8;

/// Why a statement is not in the group that comes after it.
pub(super) type Reason = &'static str;

/// Elements that a group reads, and that none of its statements writes before.
#[derive(Clone, Copy)]
struct Read<'p> {
    slot: u32,
    /// `None` for a gather, which may read any element.
    array: Option<(&'p Line<'p>, Id)>,
    /// How many elements it loads.
    count: f64,
    /// Whether it loads each position exactly once, in any schedule.
    is_once: bool,
}

impl<'p> Read<'p> {
    fn view(&self) -> Option<View<'p>> {
        self.array.map(|(line, id)| line.view(id))
    }

    fn misses(&self, written: &View<'_>) -> bool {
        self.view().is_some_and(|own| own.is_apart_from(written))
    }

    /// Whether it is just what `line` writes.
    fn is_result_of(&self, line: &Line<'_>) -> bool {
        self.has_type_of(line) && self.view() == Some(line.written())
    }

    fn has_type_of(&self, line: &Line<'_>) -> bool {
        self.array.is_some_and(|(own, id)| own.form().node(id).ty == line.form().ty())
    }
}

pub(super) struct Group<'p> {
    /// From the last to the first.
    pub members: SmallVec<[Member; 4]>,
    pub reason: Reason,
    reads: SmallVec<[Read<'p>; 6]>,
    stores: SmallVec<[&'p Line<'p>; 2]>,
    /// A reduction of the group, with which those of further results must agree.
    reduction: Option<(&'p Line<'p>, Id)>,
    reductions: usize,
    code: usize,
    can_fail: bool,
}

/// Which groups use the values that a buffer has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Users {
    None,
    Only(u32),
    Several,
}

/// The groups of some lines, from the last to the first. `users` has `None` for each slot, and is left
/// so. A launch costs `launch` bytes.
pub(super) fn of<'p>(
    lines: &'p [Line<'p>],
    range: Range<usize>,
    users: &mut [Users],
    launch: f64,
) -> Vec<Group<'p>> {
    let mut groups = Vec::<Group<'p>>::new();
    for number in range.clone().rev() {
        let (line, mut reason, mut joined) = (&lines[number], "", None);
        let own = &mut users[line.target() as usize];
        if line.last_use as usize >= range.end {
            *own = Users::Several;
        }
        for (place, group) in groups.iter_mut().enumerate().rev().take(PASSED) {
            let is_barred = group.clashes_with(lines, line);
            match group.take(line, *own == Users::Only(place as u32), launch) {
                Ok(is_stored) => joined = Some((place, is_stored)),
                Err(why) if is_barred || reason.is_empty() => reason = why,
                Err(_) => {}
            }
            if is_barred || joined.is_some() {
                break;
            }
        }
        let (place, is_stored) = joined.unwrap_or_else(|| {
            groups.push(Group::new(line, reason));
            (groups.len() - 1, true)
        });
        groups[place].members.push(Member { line: number as u32, is_stored });
        if line.is_whole || line.replaces {
            *own = Users::None;
        }
        for &slot in line.inputs() {
            let (users, own) = (&mut users[slot as usize], Users::Only(place as u32));
            *users = if [Users::None, own].contains(users) { own } else { Users::Several };
        }
    }
    lines[range]
        .iter()
        .flat_map(|line| line.slots)
        .for_each(|&slot| users[slot as usize] = Users::None);
    groups
}

/// Whether `last` would compute `line` as it reads it, once for each element, if nothing else used that.
pub(super) fn is_inlined(line: Line<'_>, last: Line<'_>) -> bool {
    let is_once = |group: &Group<'_>| {
        let mut uses = group.reads.iter().filter(|read| read.slot == line.target());
        uses.next().is_some_and(|read| read.is_once && read.is_result_of(&line))
            && uses.next().is_none()
    };
    let mut group = Group::new(&last, "");
    is_once(&group) && group.take(&line, true, 0.0) == Ok(false)
}

/// What a line reads if `count` of its results are computed, and the operations that those take.
fn demands<'p>(line: &'p Line<'p>, count: f64, is_once: bool) -> (SmallVec<[Read<'p>; 6]>, f64) {
    let (form, mut operations) = (line.form(), 0.0);
    // By node: the elements that views take of it, those that other nodes take, and `is_once`.
    let mut wanted = SmallVec::<[_; 24]>::from_elem((0.0, 0.0f64, true), form.graph.nodes.len());
    wanted[form.root() as usize] =
        (0.0, count, is_once && are_equal(line.shape(form.root()), line.shape(0)));
    for (id, node) in form.graph.nodes.iter().enumerate().skip(1).rev() {
        let (mut count, is_once) = (wanted[id].0 + wanted[id].1, wanted[id].2);
        if let Kind::Reduce(_) = node.kind {
            count = line.volume(node.operands[0]) * (count / line.volume(id as Id)).min(1.0);
        }
        operations += count * form.weights[id];
        for &operand in node.operands() {
            let own = &mut wanted[operand as usize];
            match node.kind {
                Kind::View | Kind::Roll(_) => own.0 += count,
                _ => own.1 = own.1.max(count),
            }
            own.2 &= is_once
                && match node.kind {
                    Kind::Apply(_) | Kind::Call(_) => {
                        are_equal(line.shape(operand), line.shape(id as Id))
                    }
                    Kind::Reduce(reduction) => !matches!(reduction, Reduction::User(_)),
                    _ => false,
                };
        }
    }
    let read = |&(id, buffer): &(Id, usize)| {
        let (by_views, by_others, is_once) = wanted[id as usize];
        Read {
            slot: line.slots[buffer],
            array: Some((line, id)),
            count: by_views + by_others,
            is_once,
        }
    };
    let gathered = form.gathered.map(|buffer| Read {
        slot: line.slots[buffer],
        array: None,
        count,
        is_once: false,
    });
    (form.arrays.iter().map(read).chain(gathered).collect(), operations)
}

impl<'p> Group<'p> {
    fn new(line: &'p Line<'p>, reason: Reason) -> Self {
        let (members, reads, stores) = Default::default();
        let mut group = Self {
            members,
            reason,
            reads,
            stores,
            reduction: None,
            reductions: 0,
            code: 0,
            can_fail: false,
        };
        if line.form.is_some() {
            group.add(line, demands(line, line.volume(0), true).0);
        }
        group.stores.push(line);
        group
    }

    /// Whether `line` must stay before this group or in it.
    fn clashes_with(&self, lines: &[Line<'_>], line: &Line<'_>) -> bool {
        let writes =
            |a: &Line<'_>, b: &Line<'_>| a.targets().iter().any(|slot| b.slots.contains(slot));
        let mut own = self.members.iter().map(|member| &lines[member.line as usize]);
        own.any(|own| writes(own, line) || writes(line, own))
    }

    /// Adds a line that comes before the group's others, and gives whether it is stored.
    fn take(
        &mut self,
        line: &'p Line<'p>,
        is_only_user: bool,
        launch: f64,
    ) -> Result<bool, Reason> {
        let first = self.stores[0];
        let (Some(form), Some(_)) = (line.form, first.form) else {
            return Err("a kernel or a library's call stands alone");
        };
        if (line.can_fail() && !line.is_gather()) || (first.can_fail() && !first.is_gather()) {
            return Err("a statement that can fail or print has a launch of its own");
        }
        if self.code + form.code > MOST_CODE || self.reads.len() + form.arrays.len() > MOST_READS {
            return Err("the kernel would be too large");
        }
        let (slot, written) = (line.target(), line.written());
        let mut is_superseded = false;
        for store in self.stores.iter().filter(|store| store.target() == slot) {
            match store.is_whole || store.written() == written {
                true => is_superseded = true,
                false if store.written().is_apart_from(&written) => {}
                false => return Err("a later statement overwrites a part of its result"),
            }
        }
        let is_used = |read: &Read<'_>| read.slot == slot && !read.misses(&written);
        let uses: SmallVec<[Read<'p>; 6]> = self.reads.iter().copied().filter(is_used).collect();
        if !uses
            .iter()
            .all(|read| read.is_result_of(line) || (line.is_whole && read.has_type_of(line)))
        {
            return Err("its result is read together with other elements, or by a gather");
        }
        let is_stored = !is_only_user && !is_superseded;
        let reads = if is_stored {
            self.beside(line, &uses, launch)
        } else {
            self.inside(line, &uses, launch)
        }?;
        for read in &reads {
            let is_safe = |store: &&Line<'_>| {
                store.target() != read.slot
                    || read.is_result_of(store)
                    || read.misses(&store.written())
            };
            if !self.stores.iter().all(is_safe) {
                return Err(
                    "a later statement overwrites elements that it reads at other positions",
                );
            }
        }
        self.reads.retain(|read| !is_used(read));
        self.add(line, reads);
        self.stores.extend(is_stored.then_some(line));
        Ok(is_stored)
    }

    /// What a line reads if it is computed wherever the group `uses` it.
    fn inside(
        &self,
        line: &'p Line<'p>,
        uses: &[Read<'p>],
        launch: f64,
    ) -> Result<SmallVec<[Read<'p>; 6]>, Reason> {
        let is_once = matches!(uses, [only] if only.is_once && only.is_result_of(line));
        if line.can_fail()
            && !(is_once && !self.can_fail && self.stores.len() == 1 && self.reductions <= 1)
        {
            return Err("each of its indices must be checked exactly once");
        }
        let (len, count) = (line.volume(0), uses.iter().map(|read| read.count).sum());
        let (reads, operations) = demands(line, count, is_once);
        let saved = launch + (2.0 + (count / len).min(2.0) / 2.0) * line.written().bytes();
        if count > len && (operations - demands(line, len, false).1) * OPERATION > saved {
            return Err("computing it at each use would cost more than storing it");
        }
        Ok(reads)
    }

    /// What a line reads if the group's pass stores it too.
    fn beside(
        &self,
        line: &'p Line<'p>,
        uses: &[Read<'p>],
        launch: f64,
    ) -> Result<SmallVec<[Read<'p>; 6]>, Reason> {
        let (own, theirs) = (line.written(), self.stores[0].written());
        if self.can_fail || line.can_fail() {
            return Err("a statement that can fail has one result");
        }
        if !are_equal(own.shape, theirs.shape) {
            return Err("it is needed later, and has another shape than the next result");
        }
        if !uses.iter().all(|read| read.is_result_of(line) && read.count <= line.volume(0)) {
            return Err("it is needed later, and is read at other positions than it is written");
        }
        let agrees = |&id: &Id| {
            self.reduction.is_none_or(|(other, theirs)| reduced(line, id) == reduced(other, theirs))
        };
        if !line.form().reductions.iter().all(agrees) {
            return Err("it reduces other axes than the next statement");
        }
        let reads = demands(line, line.volume(0), true).0;
        let is_shared = |read: &&Read<'_>| {
            self.reads.iter().any(|theirs| {
                theirs.slot == read.slot
                    && theirs.view().map(|v| v.strides) == read.view().map(|v| v.strides)
            })
        };
        let bytes = |read: &Read<'_>| read.view().map_or(0.0, |view| view.bytes());
        let shared = reads.iter().filter(is_shared).chain(uses).map(bytes).sum::<f64>();
        let all = reads.iter().map(bytes).sum::<f64>() + own.bytes();
        let nearest = |view: &View<'_>| view.long_axes().position(|axis| axis.1 == 1);
        let is_worthwhile =
            all <= launch || (8.0 * shared >= all && nearest(&own) == nearest(&theirs));
        if !is_worthwhile || self.stores.len() == MOST_STORES {
            return Err("it shares too little with the next statement");
        }
        Ok(reads)
    }

    fn add(&mut self, line: &'p Line<'p>, reads: SmallVec<[Read<'p>; 6]>) {
        for read in reads {
            let is_same = |known: &&mut Read<'_>| {
                let ty = |read: &Read<'_>| read.array.map(|(line, id)| line.form().node(id).ty);
                known.slot == read.slot && known.view() == read.view() && ty(known) == ty(&read)
            };
            match self.reads.iter_mut().find(is_same) {
                Some(known) => {
                    known.is_once &= read.is_once
                        && known.array.map(|a| a.0.number) == read.array.map(|a| a.0.number);
                    known.count = known.count.max(read.count);
                }
                None => self.reads.push(read),
            }
        }
        let form = line.form();
        self.reduction = self.reduction.or(form.reductions.first().map(|&id| (line, id)));
        self.reductions += form.reductions.len();
        self.code += form.code;
        self.can_fail |= line.can_fail();
    }
}

/// The shape that a reduction reads, and the axes that it removes.
fn reduced<'p>(line: &Line<'p>, id: Id) -> (&'p [i64], &'p [i64]) {
    let from = line.shape(line.form().node(id).operands[0]);
    (from, &line.parameters(id)[..from.len() - line.shape(id).len()])
}
