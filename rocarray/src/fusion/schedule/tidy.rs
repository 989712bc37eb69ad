//! Gives a pass as few axes as it can have, in the order of memory.

use std::collections::HashMap;

use super::context::{Context, TINY_ROW};
use super::draft::{Draft, REGISTERS};
use super::index::{Index, Variables};
use super::nest::Nest;
use crate::fusion::pass::{Pass, Rule};
use crate::fusion::size::{Size, sort_by_size};

/// The kept axes, and then those of each loop.
type Groups = Vec<Vec<usize>>;

pub(super) fn tidy<'t>(
    context: &'t Context<'t>,
    variables: &mut Variables<'t>,
    mut nest: Nest<'t>,
) -> Draft<'t> {
    prune(&mut nest);
    let Nest { mut outer, loops, mut pass, places, nodes, .. } = nest;
    outer.retain(|axis| !loops.first().is_some_and(|team| team.contains(axis)));
    if outer.is_empty() {
        outer.push(variables.axis(Size::ONE));
    }
    let mut groups: Groups = [outer].into_iter().chain(loops).collect();
    let mut derived = variables.behind(pass.affines_mut().map(|index| &*index));
    derived.retain(|&variable| variables.rules[variable].is_some());
    pass.derived = derived.iter().flat_map(|&variable| variables.rules[variable].clone()).collect();
    split_axes(&mut pass, variables, &mut groups, &mut derived);
    let keeps_axes = context.machine.is_general && groups.len() == 1;
    for group in groups.iter_mut().filter(|_| !keeps_axes) {
        let last = group[group.len() - 1];
        group.retain(|&axis| variables.lens[axis] > 1);
        if group.is_empty() {
            group.push(last);
        }
    }
    renumber(&mut pass, &variables.lens, &groups, &derived);

    let (leaders, has_team) = ((0..places.len()).collect(), !pass.loops.is_empty());
    let mut draft =
        Draft { context, pass, places, leaders, nodes, is_small: true, is_large: false, has_team };
    if !context.machine.is_cpu {
        let nested = draft.unrolled_loops().iter().map(|axes| draft.volume(axes.clone()));
        let work = draft.row_len() * nested.sum::<Size>().max(1);
        draft.is_small = draft.rows() * work <= context.machine.small;
        draft.is_large = !draft.is_small && draft.rows() * work > 32 * context.machine.small;
        draft.has_team = has_team && (draft.is_small || !is_tiny(&draft, work));
    }
    if !keeps_axes {
        face_forwards(&mut draft);
        sort_and_join(&mut draft);
    }
    draft
}

/// Whether one work-item should run the first loop alone, given the positions in all its loops.
fn is_tiny<'t>(draft: &Draft<'t>, work: Size<'t>) -> bool {
    let (len, size) =
        (draft.row_len(), draft.loads().map(|array| draft.size(array)).max().unwrap_or(4));
    if len > TINY_ROW || work > 2 * TINY_ROW || (draft.pass.spreads && draft.pass.stores.len() > 1)
    {
        return false;
    }
    let in_row = |&array: &usize| draft.pass.loops[0].clone().any(|axis| draft.moves(array, axis));
    let held: usize = draft
        .heavy()
        .iter()
        .filter(|&a| in_row(a) && !draft.pass.is_stored(*a))
        .map(|&a| draft.size(a).max(4))
        .sum();
    if len <= 8 || (size <= 2 && len <= 16 && !draft.pass.spreads) {
        return len * held <= 2 * REGISTERS;
    }
    // A team is as good, unless the pass also transposes, or its rows cost much to put together or
    // would be stored in pieces.
    let nearest = |array: usize| {
        let order = draft.order(array).into_iter();
        order
            .filter(|&axis| draft.pass.spreads || axis < draft.pass.kept())
            .find(|&axis| draft.pass.lens[axis] > 1)
    };
    let transposes = draft.heavy().iter().any(|&array| nearest(array) != nearest(draft.output()));
    let is_costly = draft.pass.reductions().any(|(own, ty, _)| own.reals(ty).is_some());
    let is_ragged = || draft.pass.spreads && len * size % 16 != 0;
    len * held <= REGISTERS
        && (transposes || (draft.columns().is_none() && (is_costly || is_ragged())))
}

/// Turns round each axis of a team's loop that its largest array runs backwards on, if order is free.
fn face_forwards(draft: &mut Draft<'_>) {
    let is_free = !draft.pass.spreads && !draft.pass.reductions().any(|own| own.0.gives_position());
    if draft.is_small || !draft.has_team || !is_free {
        return;
    }
    let Some(&guide) = draft.loads_by_traffic().first() else { return };
    for axis in draft.pass.loops[0].clone() {
        if draft.pass.arrays[guide].at.factor(axis) < 0 {
            let turned = Index::combination(
                draft.pass.lens[axis] - 1,
                &[Index::variable(axis)],
                &[-Size::ONE],
            );
            draft.pass.affines_mut().for_each(|index| index.substitute(axis, &turned));
        }
    }
}

/// Drops the values that no output needs.
fn prune(nest: &mut Nest<'_>) {
    let roots: Vec<_> = nest.pass.stores.iter().map(|store| store.1).collect();
    let needed = nest.pass.needs(&roots, |_| false);
    let (values, nodes) = (std::mem::take(&mut nest.pass.values), std::mem::take(&mut nest.nodes));
    let mut moved = Vec::new();
    for ((mut value, node), is_needed) in values.into_iter().zip(nodes).zip(needed) {
        moved.push(nest.nodes.len());
        if is_needed {
            value
                .operands
                .iter_mut()
                .chain(&mut value.when)
                .for_each(|input| *input = moved[*input]);
            nest.pass.values.push(value);
            nest.nodes.push(node);
        }
    }
    nest.pass.stores.iter_mut().for_each(|store| store.1 = moved[store.1]);
}

/// Where a reshape divides an axis evenly, the quotient and the remainder become axes instead.
fn split_axes<'t>(
    pass: &mut Pass<Size<'t>>,
    variables: &mut Variables<'t>,
    groups: &mut Groups,
    derived: &mut Vec<usize>,
) {
    let mut next = 0;
    while next < derived.len() {
        let (quotient, by) = match pass.derived[next].rule {
            Rule::Quotient(by) => (derived[next], by.value),
            Rule::Remainder(by) => (derived[next] - 1, by.value),
            Rule::Wrap | Rule::Inside => (0, Size::ZERO),
        };
        let is_even = |&axis: &usize| {
            by != 0 && variables.rules[axis].is_none() && variables.lens[axis] % by == 0
        };
        let of = pass.derived[next].of.clone();
        let (outer, inner) = if let Some(axis) = of.as_variable().filter(is_even) {
            let halves = [variables.axis(variables.lens[axis] / by), variables.axis(by)];
            let [outer, inner] = halves.map(Index::variable);
            let whole =
                Index::combination(Size::ZERO, &[outer.clone(), inner.clone()], &[by, Size::ONE]);
            pass.affines_mut().for_each(|index| index.substitute(axis, &whole));
            for group in &mut *groups {
                if let Some(place) = group.iter().position(|&own| own == axis) {
                    group.splice(place..=place, halves);
                }
            }
            (outer, inner)
        } else if let Some(both) = (by != 0).then(|| divide_exactly(&of, by, variables)).flatten() {
            both
        } else {
            next += 1;
            continue;
        };
        while derived.get(next).is_some_and(|&variable| variable <= quotient + 1) {
            derived.remove(next);
            pass.derived.remove(next);
        }
        for index in pass.affines_mut() {
            index.substitute(quotient, &outer);
            index.substitute(quotient + 1, &inner);
        }
    }
}

/// The quotient and the remainder of an index whose last axis is that remainder, as when an earlier
/// reshape has split an axis in the same way.
fn divide_exactly<'t>(
    of: &Index<'t>,
    by: Size<'t>,
    variables: &Variables<'t>,
) -> Option<(Index<'t>, Index<'t>)> {
    let (&(inner, factor), outer) = of.terms.split_last()?;
    let is_exact = variables.rules[inner].is_none()
        && factor == 1
        && variables.lens[inner] == by
        && of.offset % by == 0
        && outer.iter().all(|term| term.1 % by == 0);
    let terms = outer.iter().map(|&(variable, factor)| (variable, factor / by));
    is_exact
        .then(|| (Index { offset: of.offset / by, terms: terms.collect() }, Index::variable(inner)))
}

/// Numbers the variables in the order given. One that is not given counts as 0.
fn renumber<'t>(pass: &mut Pass<Size<'t>>, lens: &[Size<'t>], groups: &Groups, derived: &[usize]) {
    let numbers: HashMap<_, _> = groups.iter().flatten().chain(derived).copied().zip(0..).collect();
    for index in pass.affines_mut() {
        index
            .terms
            .retain(|term| numbers.get(&term.0).inspect(|&&number| term.0 = number).is_some());
        index.terms.sort_by_key(|term| term.0);
    }
    pass.lens = groups.iter().flatten().map(|&axis| lens[axis]).collect();
    pass.loops =
        groups[1..].iter().map(|axes| numbers[&axes[0]]..numbers[&axes[0]] + axes.len()).collect();
}

/// Sorts each group of axes from far neighbours to near ones, and joins those that every index runs
/// through evenly.
pub(super) fn sort_and_join(draft: &mut Draft<'_>) {
    let pass = &draft.pass;
    let mut groups: Groups = std::iter::once(&(0..pass.kept()))
        .chain(&pass.loops)
        .map(|axes| axes.clone().collect())
        .collect();
    if groups.iter().all(|group| group.len() == 1) {
        return;
    }
    for (number, group) in groups.iter_mut().enumerate() {
        let mut guides =
            if draft.pass.loops.is_empty() { Vec::new() } else { draft.loads_by_traffic() };
        let follows_output = draft.pass.spreads || !draft.has_team;
        guides.insert(if follows_output { 0 } else { guides.len() }, draft.output());
        let spacing = |&axis: &usize| {
            let guide = guides.iter().find(|&&array| draft.moves(array, axis));
            guide.map_or(Size::from(i64::MAX), |&array| draft.spacing(array, axis))
        };
        let mut own = draft.pass.reductions().filter(|reduction| reduction.2 + 1 == number);
        if !own.any(|reduction| reduction.0.gives_position()) {
            sort_by_size(group, |axis| -spacing(axis));
        }
    }
    let mut lens = draft.pass.lens.clone();
    for group in &mut groups {
        for place in (1..group.len()).rev() {
            let (outer, inner) = (group[place - 1], group[place]);
            if draft
                .pass
                .affines_mut()
                .all(|index| index.factor(outer) == index.factor(inner) * lens[inner])
            {
                lens[inner] = lens[inner] * lens[outer];
                group.remove(place - 1);
            }
        }
    }
    let derived = Vec::from_iter(lens.len()..lens.len() + draft.pass.derived.len());
    renumber(&mut draft.pass, &lens, &groups, &derived);
}
