//! The held statements whose results are used, and which uses which.

use std::ops::Deref;

use super::form::Form;
use super::program::{Held, Program, part};
use super::view::View;
use crate::fusion::graph::{Id, Kind};

/// Stands for no line, and for a use after the last one.
pub(super) const BEYOND: u32 = u32::MAX;

/// A held statement with its lists.
#[derive(Clone, Copy)]
pub(super) struct Line<'p> {
    pub held: &'p Held,
    /// Its position in the program.
    pub number: u32,
    pub form: Option<&'p Form>,
    pub sizes: &'p [i64],
    pub scalars: &'p [u64],
    pub slots: &'p [u32],
    /// The last line that uses the buffer as this one leaves it. It is this one if none does.
    pub last_use: u32,
}

impl Deref for Line<'_> {
    type Target = Held;

    fn deref(&self) -> &Held {
        self.held
    }
}

impl<'p> Line<'p> {
    pub fn new(program: &'p Program, number: usize) -> Self {
        let held = &program.statements[number];
        Self {
            held,
            number: number as u32,
            form: held.form.map(|form| &program.forms.all[form as usize]),
            sizes: part(&program.sizes, &held.sizes),
            scalars: part(&program.scalars, &held.scalars),
            slots: part(&program.slots, &held.slots),
            last_use: BEYOND,
        }
    }

    /// Only a call has none.
    #[inline]
    pub fn form(&self) -> &'p Form {
        self.form.expect("a call has no graph")
    }

    #[inline]
    pub fn target(&self) -> u32 {
        self.slots[0]
    }

    pub fn targets(&self) -> &'p [u32] {
        &self.slots[..self.held.targets as usize]
    }

    /// The slots whose values or marks it needs.
    #[inline]
    pub fn inputs(&self) -> &'p [u32] {
        &self.slots[self.replaces.into()..]
    }

    #[inline]
    pub fn can_fail(&self) -> bool {
        self.origin.is_some()
    }

    #[inline]
    pub fn shape(&self, id: Id) -> &'p [i64] {
        let node = self.form().node(id);
        &self.sizes[node.sizes as usize..][..node.rank as usize]
    }

    /// The sizes after a node's shape, and those of all later nodes.
    pub fn parameters(&self, id: Id) -> &'p [i64] {
        let node = self.form().node(id);
        &self.sizes[(node.sizes + node.rank) as usize..]
    }

    #[inline]
    pub fn volume(&self, id: Id) -> f64 {
        self.shape(id).iter().map(|&len| len as f64).product()
    }

    /// Of an array or a counter.
    #[inline]
    pub fn view(&self, id: Id) -> View<'p> {
        let node = self.form().node(id);
        View::new(&self.sizes[node.sizes as usize..], node.rank as usize, node.ty.size())
    }

    #[inline]
    pub fn written(&self) -> View<'p> {
        self.view(0)
    }

    /// The most positions that a pass over it has.
    pub fn positions(&self) -> f64 {
        let reduced = self.form().reductions.iter().map(|&id| self.form().node(id).operands[0]);
        reduced.map(|id| self.volume(id)).fold(self.volume(0), f64::max)
    }

    /// Whether its root is a gather, and nothing else in it can fail.
    pub fn is_gather(&self) -> bool {
        self.form.is_some_and(|form| matches!(form.node(form.root()).kind, Kind::Gather { .. }))
    }
}

/// The kernels, and the statements that can fail or whose results are used. `outlives` says of each slot whether its
/// last values are.
pub(super) fn used<'p>(program: &'p Program, outlives: &[bool]) -> Vec<Line<'p>> {
    // For each slot, the last of the later lines that use its values, counted from the end and from 1.
    let mut users: Vec<_> = outlives.iter().map(|&lives| if lives { BEYOND } else { 0 }).collect();
    let mut lines = Vec::with_capacity(program.statements.len());
    for number in (0..program.statements.len()).rev() {
        let (line, own) = (Line::new(program, number), lines.len() as u32 + 1);
        let user = std::mem::take(&mut users[line.target() as usize]);
        if user != 0 || line.can_fail() || line.is_kernel {
            for &slot in line.inputs() {
                let user = &mut users[slot as usize];
                *user = if *user == 0 { own } else { *user };
            }
            lines.push(Line { last_use: if user == 0 { own } else { user }, ..line });
        }
    }
    lines.reverse();
    let count = lines.len() as u32;
    for line in lines.iter_mut().filter(|line| line.last_use != BEYOND) {
        line.last_use = count - line.last_use;
    }
    lines
}

/// A line in the order in which work is queued.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub line: u32,
    /// Whether its result goes to its buffer.
    pub is_stored: bool,
}
