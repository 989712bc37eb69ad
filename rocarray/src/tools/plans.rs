//! The plans of some representative statements, compared with the files in `tests/snapshots/plans`,
//! and what must hold of any plan.

use std::collections::HashSet;

use rocarray_tests::Random;

use super::snapshots::compare_text;
use crate::fusion::Planned;
use crate::prelude::*;
use crate::{AsArray, Float, Operand, Result};

/// Nothing touches the elements, so they take no memory.
fn zeros<T: Element>(shape: &[usize]) -> RocArray<T> {
    RocArray::zeros_on(&Device::cpu(), shape).unwrap()
}

fn plan<T: Element>(expr: Expr<'_, T>) -> Planned {
    expr.planned(&[zeros::<T>(expr.shape().unwrap()).raw()])
}

#[track_caller]
fn compare(name: &str, plans: &[Planned]) {
    let texts: Vec<_> = plans.iter().map(Planned::describe).collect();
    compare_text(&format!("plans/{name}.txt"), &texts.join("\n"));
}

fn softmax<T: Float + crate::Numeric<Sum = T>>(x: &RocArray<T>, axis: usize) -> Expr<'_, T> {
    let e = (x - x.max_axis(axis).insert_axis(axis)).exp();
    &e / e.sum_axis(axis).insert_axis(axis)
}

fn layer_norm(x: &RocArray<f32>) -> Expr<'_, f32> {
    (x - x.mean_axis(1).insert_axis(1)) / (x.variance_axis(1).insert_axis(1) + 1e-5).sqrt()
}

#[test]
fn maps() {
    let (x, odd, small) =
        (zeros::<f32>(&[2048, 1024]), zeros::<f32>(&[2047, 1023]), zeros::<f32>(&[9, 9]));
    let plans = [
        plan(&x * 2.0 + x.at(s![0])),
        plan(&odd - odd.at(s![.., ..1])),
        plan(&small + small.t()),
        plan(x.roll(1, 4).pad(0, 1, 1, 0.0).triu(0)),
        plan((x.t() * 2.0).reshape(2048 * 1024)),
    ];
    compare("maps", &plans);
    compare_text("plans/map.ir", &plans[0].programs()[0]);
}

#[test]
fn transposes_and_stencils() -> Result<()> {
    let (x, cube) = (zeros::<f32>(&[2048, 1024]), zeros::<f64>(&[128, 128, 128]));
    let lap = 4.0 * x.at(s![1..-1]) - x.at(s![2..]) - x.at(s![..-2]);
    let across = x.at(s![1..-1, 2..]) + x.at(s![1..-1, ..-2]) + x.at(s![2.., 1..-1]);
    let deep =
        cube.at(s![2.., 1..-1, 1..]) + cube.at(s![..-2, 2.., ..-1]) + cube.at(s![1..-1, ..-2, 1..]);
    let images = zeros::<f16>(&[8, 225, 225, 3]);
    compare(
        "stencils",
        &[plan(lap.slice(s![1..]) - lap.slice(s![..-1])), plan(across), plan(deep)],
    );
    compare(
        "transposes",
        &[
            plan(&x + x.view().reshape([1024, 2048])?.t()),
            plan(images.at(s![]).permute([0, 3, 1, 2])),
        ],
    );
    Ok(())
}

#[test]
fn reductions() -> Result<()> {
    let (x, narrow) = (zeros::<f32>(&[4096, 4096]), zeros::<f32>(&[1 << 20, 3]));
    let (points, centres) = (zeros::<f32>(&[1 << 20, 16]), zeros::<f32>(&[64, 16]));
    let d = points.insert_axis(1)? - &centres;
    let plans = [
        plan(x.sum_all()),
        plan(x.sum_axis(0)),
        plan(narrow.sum_axis(1)),
        plan(x.max_axis(1) - x.min_axis(1)),
        plan((&d * &d).sum_axis(2).argmin_axis(1)),
    ];
    compare("reductions", &plans);
    Ok(())
}

#[test]
fn rows_that_are_swept_again() {
    let [short, long, few] =
        [[4096, 1000], [256, 1 << 17], [2, 1 << 22]].map(|shape| zeros::<f32>(&shape));
    let channels = zeros::<f32>(&[64, 21, 4096]);
    let plans = [softmax(&short, 1), softmax(&long, 1), softmax(&channels, 1), layer_norm(&few)];
    compare("sweeps", &plans.map(plan));
}

#[test]
fn updates() -> Result<()> {
    let d = zeros::<f32>(&[100, 100]);
    let plans = [
        d.at(s![.., -2]).planned(&[d.slice(s![.., -1])?.raw()]),
        d.minimum(d.at(s![.., 7..8]) + d.at(s![7])).planned(&[d.raw()]),
        (&d + d.t()).planned(&[d.raw()]),
        d.sum_axis(1).planned(&[d.slice(s![.., 0])?.raw(), zeros::<f32>(&[100]).raw()]),
    ];
    compare("updates", &plans);
    Ok(())
}

/// The bits of a result must not depend on which sizes came first.
#[test]
fn a_plan_whose_guards_hold_is_the_one_that_the_scheduler_would_make() -> Result<()> {
    type Statement = fn(&RocArray<f32>, usize) -> Planned;
    let statements: [Statement; 6] = [
        |x, k| plan(x.at(s![.., k..]) + x.at(s![0, k..])),
        |x, k| plan(x.at(s![.., k..]).t()),
        |x, k| plan(x.at(s![k..]).sum_axis(0)),
        |x, _| plan(layer_norm(x)),
        |x, k| plan(x.at(s![.., k..]).sum_axis(1)),
        |x, k| x.at(s![.., k..k + 1]).planned(&[x.slice(s![.., 1..2]).unwrap().raw()]),
    ];
    let (random, mut reused) = (&mut Random(5), 0);
    for statement in statements {
        let mut draw = || {
            let shape = [(); 2].map(|()| (3 + random.below(6)) << random.below(10));
            statement(&zeros(&shape), random.below(3))
        };
        let plans: Vec<_> = (0..60).map(|_| draw()).collect();
        for (number, new) in plans.iter().enumerate() {
            for text in plans[..number].iter().filter_map(|old| old.describe_for(new)) {
                assert_eq!(text, new.describe());
                reused += 1;
            }
        }
    }
    assert!(reused > 2000, "plans hold for too few sizes: {reused}");
    Ok(())
}

#[test]
fn small_passes_of_all_lengths_share_a_kernel() {
    let shapes = [[1, 1], [1, 50_000], [7, 1], [3, 5], [64, 4096], [1000, 333]];
    let kernels = |plan: &dyn Fn(&RocArray<f32>) -> Planned| {
        shapes.iter().flat_map(|shape| plan(&zeros(shape)).programs()).collect::<HashSet<_>>().len()
    };
    assert_eq!(kernels(&|x| plan(softmax(x, 1))), 1);
    assert_eq!(kernels(&|x| plan(x.sum_axis(0))), 1);
    assert_eq!(kernels(&|x| plan(x.sum_all())), 1);
}

/// As a tree, the deeper of these has 2^150 leaves.
#[test]
fn a_plan_grows_in_step_with_its_graph() {
    let x = zeros::<f32>(&[1000, 1000]);
    let lines = |depth: usize| {
        let mut e = x.into_expr();
        for _ in 0..depth {
            e = e.slice(s![1.., 1..]) + e.t().slice(s![..-1, ..-1]);
        }
        plan(e).describe().lines().count()
    };
    assert!(lines(150) < 15 * lines(15), "{} and {}", lines(150), lines(15));
}
