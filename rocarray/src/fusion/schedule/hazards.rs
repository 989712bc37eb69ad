//! Keeps updates from overwriting elements that are still to be read.
//!
//! Where they would, either what they read or what they write goes through a temporary, whichever
//! is smaller.

use super::context::Context;
use super::index::{Index, Variables};
use super::nest::{Nest, UPDATES};
use crate::fusion::size::Size;

pub(super) fn remove<'t>(
    context: &Context<'t>,
    variables: &Variables<'t>,
    nests: &mut Vec<Nest<'t>>,
) {
    // The passes of the updates come first, in the order in which they run.
    let count = nests.iter().take_while(|nest| nest.level == UPDATES).count();
    let arrays = |stored: bool| -> Vec<(usize, usize)> {
        let all = (0..count).flat_map(|n| (0..nests[n].places.len()).map(move |array| (n, array)));
        all.filter(|&(n, array)| nests[n].pass.is_stored(array) == stored).collect()
    };
    let (stores, mut loads) = (arrays(true), arrays(false));
    let memory = |&(nest, array): &(usize, usize)| nests[nest].places[array].memory;
    let at = |&(nest, array): &(usize, usize)| &nests[nest].pass.arrays[array].at;
    let mut written: Vec<_> = stores.iter().map(memory).collect();
    written.dedup();
    loads.retain(|load| {
        let mut earlier =
            stores.iter().filter(|store| store.0 <= load.0 && memory(store) == memory(load));
        written.contains(&memory(load))
            && earlier
                .any(|store| clashes(context, variables, at(store), at(load), store.0 == load.0))
    });
    if loads.is_empty() {
        return;
    }
    let own = |array: &(usize, usize)| Vec::from_iter(at(array).terms.iter().map(|term| term.0));
    let volume =
        |arrays: &[_]| arrays.iter().map(|array| variables.volume(&own(array))).sum::<Size>();
    let is_affine = loads.iter().flat_map(own).all(|variable| variables.rules[variable].is_none());
    let copies_loads = is_affine && volume(&loads) <= volume(&stores);
    let copied: Vec<_> =
        if copies_loads { loads } else { stores }.into_iter().map(|a| (a, own(&a))).collect();
    for ((number, array), axes) in copied {
        let nest = &mut nests[number];
        let (ty, lens) = (nest.pass.arrays[array].ty, variables.lens_of(&axes));
        let dense = Index::row_major(
            &Vec::from_iter(axes.iter().map(|&axis| Index::variable(axis))),
            &lens,
        );
        let spare = (context.temporary(variables.volume(&axes), ty.size()), dense);
        let given = (
            std::mem::replace(&mut nest.places[array], spare.0),
            std::mem::replace(&mut nest.pass.arrays[array].at, spare.1.clone()),
        );
        let (level, from, to) =
            if copies_loads { (UPDATES + 1, given, spare) } else { (UPDATES - 1, spare, given) };
        let mut copy = Nest::new(level, axes);
        let value = copy.load(ty, from.0, from.1, 0);
        copy.store(to.0, to.1, value);
        nests.push(copy);
    }
}

/// Within one pass, a position may read the element that it writes.
fn clashes<'t>(
    context: &Context<'t>,
    variables: &Variables<'t>,
    written: &Index<'t>,
    read: &Index<'t>,
    is_one_pass: bool,
) -> bool {
    if is_one_pass && written == read {
        return false;
    }
    let mut numbers = vec![read.offset - written.offset];
    for &(axis, stride) in &written.terms {
        numbers.extend(match is_one_pass {
            true => [variables.lens[axis], stride, read.factor(axis)],
            false => [variables.lens[axis], stride, Size::ZERO],
        });
    }
    for &(variable, stride) in read.terms.iter().filter(|term| !is_one_pass || !written.has(term.0))
    {
        numbers.extend([variables.lens[variable], Size::ZERO, stride]);
    }
    // One element has no other position, but it does have a later pass.
    let is_single = || written.terms.iter().all(|term| variables.lens[term.0] == 1);
    context.tape.reads_elsewhere(&numbers) || (!is_one_pass && is_single())
}
