//! Gives each pass its values, from the leaves to the updates.

use smallvec::SmallVec;

use super::index::Variables;
use super::nest::{NO_NODE, Nest};
use super::partition::{Condition, Partition, Source};
use crate::base::element::Scalar;
use crate::base::operation::Operation;
use crate::fusion::graph::{Kind, Reduction, Ty};
use crate::fusion::pass::Def;
use crate::fusion::size::Size;

const BOOL: Ty = Ty::Scalar(Scalar::Bool);

pub(super) fn fill<'t>(mut partition: Partition<'t>) -> (Vec<Nest<'t>>, Variables<'t>) {
    let (context, mut nests) = (partition.context, std::mem::take(&mut partition.nests));
    // By node and demand.
    let mut values: Vec<Vec<usize>> = Vec::new();
    for (id, demands) in (0..).zip(&partition.demands) {
        let (node, mut own) = (context.node(id), Vec::new());
        for demand in demands {
            let nest = &mut nests[demand.nest];
            let (numbers, detail) = match &demand.source {
                Source::Operands { demands, detail } => (demands, *detail),
                Source::Memory(place, at) => {
                    // Under several views, neighbours in a stencil meet many loads later.
                    let recalled = if demands.len() > 1 { 64 } else { 12 };
                    own.push(nest.load(node.ty, *place, at.clone(), recalled));
                    continue;
                }
            };
            let mut operands: SmallVec<[_; 4]> =
                numbers.iter().map(|&(operand, number)| values[operand as usize][number]).collect();
            let def = match node.kind {
                Kind::Array(_) | Kind::View | Kind::Reshape | Kind::Roll(_) => {
                    own.push(operands[0]);
                    continue;
                }
                Kind::Counter => {
                    Def::Index(nest.index(partition.offset(id, &demand.at), Size::ZERO))
                }
                Kind::Scalar(word) => Def::Scalar(word as usize),
                Kind::Apply(operation) => Def::Apply(operation),
                Kind::Gather { buffer, is_checked } => {
                    Def::Gather { buffer: buffer as usize, is_checked }
                }
                Kind::Call(function) => Def::Call(function),
                Kind::Nan(step) => Def::Nan(step),
                Kind::Overlay(_) | Kind::Band => {
                    operands.insert(0, condition(nest, &partition.conditions, detail));
                    Def::Apply(Operation::Select)
                }
                Kind::Reduce(_) if numbers[0].0 != node.operands[0] => {
                    Def::Reduce(Reduction::ExpSum, detail)
                }
                Kind::Reduce(reduction) => Def::Reduce(reduction, detail),
            };
            let when = demand.when.filter(|_| node.kind.can_fail(node.ty));
            let mut when = when.map(|when| condition(nest, &partition.conditions, when));
            // A user's operator sees only its identity where the result is not used.
            if let Some(when) = when.take_if(|_| matches!(def, Def::Reduce(..))) {
                let choice = [when, operands[0], operands[1]];
                operands[0] = nest.push(NO_NODE, node.ty, Def::Apply(Operation::Select), &choice);
            }
            let value = nest.push(id, node.ty, def, &operands);
            nest.pass.values[value].when = when;
            own.push(value);
        }
        values.push(own);
    }
    for store in partition.stores {
        let nest = partition.demands[store.node as usize][store.demand].nest;
        nests[nest].store(store.place, store.at, values[store.node as usize][store.demand]);
    }
    (nests, partition.variables)
}

/// Whether a condition holds, and those around it.
fn condition<'t>(nest: &mut Nest<'t>, conditions: &[Condition<'t>], innermost: usize) -> usize {
    let around = std::iter::successors(Some(innermost), |&inner| conditions[inner].outer);
    let new: Vec<_> = around.take_while(|number| !nest.conditions.contains_key(number)).collect();
    for number in new.into_iter().rev() {
        let Condition { ref of, bound, outer } = conditions[number];
        let index = nest.index(of.clone(), bound);
        let own = nest.push(NO_NODE, BOOL, Def::Within(index), &[]);
        let value = outer.map(|outer| nest.conditions[&outer]).map_or(own, |outer| {
            nest.push(NO_NODE, BOOL, Def::Apply(Operation::Select), &[outer, own, outer])
        });
        nest.conditions.insert(number, value);
    }
    nest.conditions[&innermost]
}
