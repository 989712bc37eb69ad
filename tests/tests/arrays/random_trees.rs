//! Random views of expressions and random overlapping updates, against the host's model.
//!
//! A case depends only on its seed, and on whether the card is emulated. `ARRAY_SEEDS=100..200`
//! chooses the seeds of each test.

use crate::model::{Host, Placement, assert_same};
use crate::model_views::{Pick, items, selection};
use crate::tree::{Int, Tree, Value, arena, first_shape};
use rocarray::prelude::*;
use rocarray::{Old, Operand};
use rocarray_tests::{Child, Random, on_emulator, require};
use std::ops::Range;

/// On a GPU each case compiles kernels, so there are fewer.
fn seeds(on_the_emulator: u64) -> Range<u64> {
    if let Ok(text) = std::env::var("ARRAY_SEEDS") {
        let (start, end) = text.split_once("..").expect("ARRAY_SEEDS is a range such as 100..200");
        return start.parse().unwrap()..end.parse().unwrap();
    }
    match Device::current().unwrap().is_cpu() {
        true => 0..100 * on_the_emulator,
        false if on_emulator() => 0..on_the_emulator,
        false => 0..8 * on_the_emulator,
    }
}

/// A case's generator and first shape. A quarter are large, since those get other schedules.
fn start(seed: u64) -> (Random, Vec<usize>) {
    let mut random = Random(seed);
    let shape = first_shape(&mut random, seed % 4 == 3 && !on_emulator());
    (random, shape)
}

/// The same, with one axis long enough for vectors and their ends.
fn start_with_a_row(seed: u64) -> (Random, Vec<usize>) {
    let mut random = Random(seed);
    let mut shape: Vec<_> = (0..random.below(4)).map(|_| 2 + random.below(3)).collect();
    let place = shape.len() - random.below(shape.len() + 1).min(random.below(2));
    shape.insert(place, [256, 260, 301, 512, 1030][random.below(5)]);
    (random, shape)
}

/// Runs a case for each seed, on elements of every size.
macro_rules! for_each_seed {
    ($seeds:expr, $case:ident) => {
        for seed in $seeds {
            [$case::<i32>, $case::<i64>, $case::<i32>, $case::<i16>, $case::<i8>]
                [seed as usize % 5](seed);
        }
    };
}

#[track_caller]
fn assert_holds<T: Int>(array: &RocArray<T>, expected: &Host<T>, case: &str) {
    let data = array.to_vec().unwrap_or_else(|error| panic!("{error}\n{case}"));
    assert_same(&Host { shape: array.shape().to_vec(), data }, expected, format_args!("{case}"));
}

fn expression<T: Int>(seed: u64) {
    let (random, shape) = if seed % 4 == 2 { start_with_a_row(seed) } else { start(seed) };
    let arena = arena::<T>();
    let mut tree = Tree::new(random, &arena, shape.iter().product());
    let [x, y] = [(); 2].map(|()| tree.leaf(&shape));
    let mut x = if tree.random.below(4) == 0 { x } else { tree.combine(&x, &y) };
    for _ in 0..1 + tree.random.below(6) {
        x = tree.grow(&x);
    }
    let case = format!("seed {seed}, {}\n{}", std::any::type_name::<T>(), tree.log);
    assert_eq!(x.expr.shape().ok(), Some(x.shape()), "{case}");
    assert_holds(&x.expr.eval().unwrap_or_else(|error| panic!("{error}\n{case}")), &x.host, &case);
}

#[test]
fn views_of_expressions_match_the_model() {
    for_each_seed!(seeds(11), expression);
}

#[test]
fn they_match_under_the_schedules_of_large_passes() {
    require!("gpu");
    let child = Child::of(|| {
        for_each_seed!(seeds(5).map(|seed| seed + 5000), expression);
    });
    child.map(|child| child.env("ROCARRAY_SPECIALISE", "1").passes());
}

/// A value that reads `old`, and broadcasts to the `target` that `picks` select from it.
fn reading<'a, T: Int>(
    tree: &mut Tree<'a, T>,
    old: &Value<'a, T>,
    picks: &[Pick],
    target: &[usize],
) -> Value<'a, T> {
    match tree.random.below(9) {
        0 => tree.slice(old, picks),
        1 => {
            let whole = tree.rearrange(old);
            tree.slice(&whole, picks)
        }
        2 => {
            let whole = tree.normalise(old);
            tree.slice(&whole, picks)
        }
        3 => {
            let (whole, len) = (tree.permute(old), old.host.data.len());
            let flat = tree.reshape(&whole, &[len]);
            let pick = Pick::run(&mut tree.random, target.iter().product(), len);
            let part = tree.slice(&flat, &[pick]);
            tree.reshape(&part, target)
        }
        4 => {
            let part = tree.slice(old, picks);
            let turned = tree.permute(&part);
            if turned.shape() == target { turned } else { tree.reshape(&turned, target) }
        }
        // The target moved along some axes, or one line of it that broadcasts.
        _ => {
            let moved = |(&pick, &of): (&Pick, &usize)| match (pick, tree.random.below(8)) {
                (Pick::One(_), 0..6) => Pick::One(tree.random.below(of)),
                (Pick::Run { len, .. }, 0..3) => Pick::run(&mut tree.random, len, of),
                (Pick::Run { .. }, 3) if of > 0 => Pick::run(&mut tree.random, 1, of),
                _ => pick,
            };
            let moved: Vec<_> = picks.iter().zip(old.shape()).map(moved).collect();
            tree.slice(old, &moved)
        }
    }
}

fn update<T: Int>(seed: u64) {
    let (mut random, mut shape) = start(seed);
    if shape.len() == 2 && random.below(3) == 0 {
        shape = vec![(shape[0] * shape[1]).isqrt(); 2];
    }
    let before = Host::from_fn(&shape, |_| T::wrap(random.bits() as i64 >> 52));
    let is_whole = random.below(3) == 0;
    let pick = |&of: &usize| if is_whole { Pick::all(of) } else { Pick::random(&mut random, of) };
    let picks: Vec<_> = shape.iter().map(pick).collect();
    let (target, positions) = selection(&picks, &shape);
    // The array is updated whole, or through a view of a larger one, whose rest must stay the same.
    let is_view = !before.data.is_empty() && random.below(2) == 0;
    let placement = is_view.then(|| Placement::random(&mut random, shape.len()));
    let stored = |host: &Host<T>| match &placement {
        Some(placement) => placement.storage(host, T::wrap(99)),
        None => host.clone(),
    };

    let (arena, mut after) = (arena::<T>(), before.clone());
    let name = std::any::type_name::<T>();
    let mut case = format!("seed {seed}, {name}, {picks:?} of {placement:?}\n");
    let mut storage = stored(&before).upload();
    let (cut, order) = match &placement {
        Some(placement) => placement.selection(storage.shape()),
        None => (Vec::new(), (0..shape.len()).collect()),
    };
    let mut sliced = storage.slice_mut(cut).unwrap();
    let mut view = sliced.permute_mut(order).unwrap();
    let new = |old| {
        let mut tree = Tree::new(random, &arena, before.data.len());
        let old = tree.value("the old array".into(), Old::into_expr(old), before.clone());
        let mut new = reading(&mut tree, &old, &picks, &target);
        for _ in 0..tree.random.below(3) {
            let other = if tree.random.below(4) == 0 {
                let shape = tree.narrower(&target);
                tree.leaf(&shape)
            } else {
                reading(&mut tree, &old, &picks, &target)
            };
            new = tree.combine(&new, &other);
        }
        for (&position, x) in positions.iter().zip(new.host.broadcast(&target).data) {
            after.data[position] = x;
        }
        case += &tree.log;
        new.expr
    };
    let updated =
        if is_whole { view.update(new) } else { view.update_at(items(&picks, &shape), new) };
    updated.unwrap_or_else(|error| panic!("{error}\n{case}"));
    assert_holds(&storage, &stored(&after), &case);
}

#[test]
fn overlapping_updates_read_before_they_write() {
    for_each_seed!(seeds(7), update);
}

/// Slices views and sums of a quotient that has one zero divisor.
#[test]
fn a_zero_divisor_is_a_fault_exactly_when_it_is_selected() {
    // In the model the bad quotient is this, and no sum of the others comes near it.
    const BAD: i64 = 1 << 40;
    for seed in seeds(2) {
        let (random, shape) = start(seed);
        let len: usize = shape.iter().product();
        // Each round has the same expression, and so the same kernels.
        for zero in [0, len.saturating_sub(1), Random(!seed).below(len.max(1))] {
            let divisors = Host::from_fn(&shape, |k| i64::from(k != zero)).upload();
            let quotients = Host::from_fn(&shape, |k| if k == zero { BAD } else { 1 });
            let mut tree = Tree::new(Random(random.0), &[], len);
            let mut x = tree.value(format!("1 / d, with d[{zero}] = 0"), 1 / &divisors, quotients);
            for _ in 0..tree.random.below(4) {
                let axes = tree.axes(x.shape().len());
                x = if tree.random.below(4) == 0 { tree.sum(&x, &axes) } else { tree.view(&x) };
            }
            let x = tree.random_slice(&x);
            let (result, case) = (x.expr.to_vec(), format!("seed {seed}\n{}", tree.log));
            if x.host.data.iter().any(|&quotient| quotient >= BAD) {
                assert!(result.is_err_and(|error| !error.faults().is_empty()), "no fault: {case}");
            } else {
                let got = result.unwrap_or_else(|error| panic!("{error}\n{case}"));
                assert!(got == x.host.data, "wrong values: {case}");
            }
        }
    }
}
