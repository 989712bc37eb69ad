//! Records an expression with the checks of `ROCARRAY_CHECK_NAN`.
//!
//! The values are computed as without the checks. Beside each is a *note*, which names the operation that
//! made a NaN on the way to that element, with its operands. Notes pass through views, joins and `select`
//! as the values do, so a NaN in an element that is thrown away is never seen. They are reported where
//! elements are stored, and before a reduction.

use std::collections::HashMap;
use std::ptr;

use smallvec::SmallVec;

use super::node::{Content, Node, step_to_nan};
use crate::array::layout::Layout;
use crate::base::operation::Operation;
use crate::fusion::{Id, Kind, NanStep, Statement, Ty};
use crate::runtime::nan::{self, Operands, Origin};

type Ids = SmallVec<[Id; 5]>;

/// What records an array or a scalar.
type Leaf<'r, 'n> = &'r dyn Fn(&mut Statement<'n>, &'n Node<'n>) -> Id;

/// Records `root` and the report of its NaNs.
#[cold]
pub(super) fn record<'n>(
    statement: &mut Statement<'n>,
    root: &'n Node<'n>,
    leaf: Leaf<'_, 'n>,
) -> Id {
    let (values, notes, origins) = Default::default();
    let mut recorder = Recorder { statement, leaf, values, notes, origins, list: None };
    let value = recorder.reported(root);
    if let Some(list) = recorder.list {
        recorder.statement.set_scalar(list, nan::register(recorder.origins));
    }
    value
}

struct Recorder<'r, 'n> {
    statement: &'r mut Statement<'n>,
    leaf: Leaf<'r, 'n>,
    /// What has been recorded of each node.
    values: HashMap<*const Node<'n>, Id>,
    notes: HashMap<*const Node<'n>, Option<Id>>,
    origins: Vec<Origin>,
    /// The scalar that gets the number of the list of origins, once that is complete.
    list: Option<Id>,
}

impl<'n> Recorder<'_, 'n> {
    fn value(&mut self, mut node: &'n Node<'n>) -> Id {
        while let (Content::Watched { .. }, Some(result)) = (&node.content, node.operands().next())
        {
            node = result;
        }
        if let Some(&id) = self.values.get(&ptr::from_ref(node)) {
            return id;
        }
        let Content::Computed { kind, parameters, form } = &node.content else {
            return (self.leaf)(self.statement, node);
        };
        let mut operands = Ids::new();
        for operand in node.operands() {
            let is_reduced = matches!(kind, Kind::Reduce(_));
            operands.push(if is_reduced { self.reported(operand) } else { self.value(operand) });
        }
        let id = self.statement.node(node.ty, *kind, &node.shape, parameters, &operands);
        form.inspect(|&form| self.statement.bind(form));
        self.values.insert(node, id);
        id
    }

    /// The value, after the report of its notes.
    fn reported(&mut self, node: &'n Node<'n>) -> Id {
        let value = self.value(node);
        let Some(note) = self.note(node) else { return value };
        let strides = [&[0], &Layout::row_major(node.shape.clone()).strides[..]].concat();
        let element =
            self.statement.node(Ty::of::<i64>(), Kind::Counter, &node.shape, &strides, &[]);
        let list =
            *self.list.get_or_insert_with(|| self.statement.scalar(Ty::of::<u64>(), &[0], &[]));
        let report = Kind::Nan(NanStep::Report);
        self.statement.node(node.ty, report, &node.shape, &[], &[value, note, element, list])
    }

    /// The notes of a node, in its shape, unless nothing in it is checked.
    fn note(&mut self, node: &'n Node<'n>) -> Option<Id> {
        if let Some(&known) = self.notes.get(&ptr::from_ref(node)) {
            return known;
        }
        let skipped = match node.content {
            Content::Watched { .. } => 1,
            Content::Computed { kind: Kind::Reduce(_) | Kind::Nan(_), .. } => return None,
            Content::Computed { .. } => 0,
            Content::Array { .. } | Content::Scalar(_) => return None,
        };
        let mut below = SmallVec::<[_; 5]>::new();
        for operand in node.operands().skip(skipped) {
            below.push(self.note(operand));
        }
        let note = self.note_above(node, &below);
        self.notes.insert(node, note);
        note
    }

    /// The same, given the notes of its operands.
    fn note_above(&mut self, node: &'n Node<'n>, below: &[Option<Id>]) -> Option<Id> {
        let mut notes: Ids = below.iter().flatten().copied().collect();
        match &node.content {
            &Content::Watched { name, location } if node.ty.may_be_nan() => {
                let values: Ids = node.operands().map(|operand| self.value(operand)).collect();
                self.origins.push(Origin { location, name, operands: operands_of(node) });
                notes.push(self.step(NanStep::Note(self.origins.len() as u32), node, &values));
                if let [only] = notes[..] {
                    return Some(only);
                }
            }
            _ if notes.is_empty() => return None,
            Content::Computed { kind: kind @ Kind::Apply(Operation::Select), .. } => {
                let mut operands = self.with_blanks(node, below);
                operands[0] = self.value(node.operands().next()?);
                let chosen = self.statement.node(Ty::NOTE, *kind, &node.shape, &[], &operands);
                notes = below[0].into_iter().chain([chosen]).collect();
            }
            Content::Computed { kind: Kind::Apply(_) | Kind::Call(_), .. }
            | Content::Watched { .. } => {}
            // The other kinds move elements.
            Content::Computed { kind, parameters, .. } => {
                let operands = self.with_blanks(node, below);
                return Some(self.statement.node(
                    Ty::NOTE,
                    *kind,
                    &node.shape,
                    parameters,
                    &operands,
                ));
            }
            Content::Array { .. } | Content::Scalar(_) => {}
        }
        Some(self.step(NanStep::First, node, &notes))
    }

    /// The notes of a node's operands, with blank ones for those that have none.
    fn with_blanks(&mut self, node: &Node<'_>, below: &[Option<Id>]) -> Ids {
        let or_blank = |(operand, note): (_, &Option<Id>)| {
            note.unwrap_or_else(|| self.step(NanStep::First, operand, &[]))
        };
        node.operands().zip(below).map(or_blank).collect()
    }

    fn step(&mut self, step: NanStep, node: &Node<'_>, operands: &[Id]) -> Id {
        self.statement.node(Ty::NOTE, Kind::Nan(step), &node.shape, &[], operands)
    }
}

/// What a fault says of the operands of a watched node.
fn operands_of(node: &Node<'_>) -> Operands {
    let formats: Vec<_> = node.operands().skip(1).filter_map(|own| own.ty.format()).collect();
    let step = node.operands().next().and_then(|result| match result.content {
        Content::Computed { kind, .. } => step_to_nan(kind),
        _ => None,
    });
    match formats.is_empty() {
        true => Operands::Described(step.unwrap_or("numbers")),
        false => Operands::Recorded(formats),
    }
}
