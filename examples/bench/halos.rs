//! What a halo exchange needs of the runtime: copies of faces, and their overlap with the interior.

use rocarray::prelude::*;
use rocarray::{Priority, SliceItem};

use crate::harness::{Bench, Goal, Result, Workload, verify};

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "overlap",
        about: "a halo that travels beside the interior of its array, against one in its own array",
        needs_gpu: true,
        run: overlap,
    },
    Workload {
        name: "faces",
        about: "each axis's face of a cube to and from pinned memory, against a contiguous array",
        needs_gpu: true,
        run: faces,
    },
];

#[roc_kernel]
fn relax(old: View<f64, 3>, new: ViewMut<f64, 3>) {
    let id = global_id();
    new[[id.z, id.y, id.x]] = old[[id.z, id.y, id.x]] * 0.5 + 1.0;
}

fn relax_on(stream: &Stream, old: ArrayView<f64>, mut new: ArrayViewMut<f64>) -> Result {
    let items = [2, 1, 0].map(|axis| old.shape()[axis]);
    Ok(relax(&old, &mut new).on(stream).launch(items)?)
}

/// Some positions of one axis of a cube.
fn along(axis: usize, positions: impl Into<SliceItem>) -> [SliceItem; 3] {
    let mut items = [(..).into(); 3];
    items[axis] = positions.into();
    items
}

/// Each step computes an edge, and sends it through the host to the halo six times, as a rank with six
/// neighbours would. Meanwhile another stream computes the interior.
fn overlap(bench: &mut Bench) -> Result {
    let side = bench.size(512, 8);
    let (compute, copy) = (Stream::new()?, Stream::with_priority(Priority::High)?);
    let old = RocArray::<f64>::ones([side; 3])?;
    for (axis, name) in [(0, "first"), (2, "last")] {
        let [halo, edge, interior] = [0..1, 1..2, 2..side].map(|range| along(axis, range));
        // `apart` holds the edge and the halo, unless they are parts of `new`.
        let step =
            |new: &mut RocArray<f64>, apart: &mut [RocArray<f64>], host: &mut PinnedArray<f64>| {
                let target = match apart {
                    [own, _] => own.view_mut(),
                    _ => new.slice_mut(edge)?,
                };
                relax_on(&copy, old.slice(edge)?, target)?;
                relax_on(&compute, old.slice(interior)?, new.slice_mut(interior)?)?;
                let mut exchange = |_| match apart {
                    [edge, halo] => host.copy_from(edge).and_then(|()| host.copy_to(halo)),
                    _ => {
                        host.copy_from(&new.slice(edge)?)?;
                        host.copy_to(&mut new.slice_mut(halo)?)
                    }
                };
                copy.scope(|| (0..6).try_for_each(&mut exchange))?;
                Ok(copy.synchronize().and_then(|()| compute.synchronize())?)
            };
        let face = || RocArray::zeros(old.slice(edge)?.shape());
        let (mut whole, mut rest) = (RocArray::zeros([side; 3])?, RocArray::zeros([side; 3])?);
        let (mut apart, pinned) = ([face()?, face()?], || PinnedArray::zeros(side * side));
        let (mut first, mut second, mut third) = (pinned()?, pinned()?, pinned()?);
        let [one, split] = bench.host_times(
            11,
            10,
            [&mut || step(&mut whole, &mut [], &mut first), &mut || {
                step(&mut rest, &mut apart, &mut second)
            }],
        )?;
        // Only along the first axis do both move the same bytes: other faces must also be packed.
        let goal = if axis == 0 { Goal::AtMost(1.05) } else { Goal::None };
        bench.ratio(&format!("one array, {name} axis"), one, "split", split, goal);
        let mut in_turn = || {
            relax_on(&compute, old.view(), rest.view_mut())?;
            let mut exchange = |_| {
                third.copy_from(&rest.slice(edge)?)?;
                third.copy_to(&mut rest.slice_mut(halo)?)
            };
            compute.scope(|| (0..6).try_for_each(&mut exchange))?;
            Ok(compute.synchronize()?)
        };
        let [serial] = bench.host_times(11, 10, [&mut in_turn])?;
        bench.ratio(
            &format!("one array, {name} axis, overlap"),
            one,
            "one stream",
            serial,
            Goal::None,
        );
        let is_right =
            |x: &RocArray<f64>| Ok::<_, rocarray::Error>(x.sum()? == 1.5 * x.len() as f64);
        verify(is_right(&whole)? && is_right(&rest)? && is_right(&apart[1])?, "the halos arrived")?;
    }
    Ok(())
}

fn faces(bench: &mut Bench) -> Result {
    let side = bench.size(512, 8);
    let (mut cube, mut flat) = (RocArray::<f64>::zeros([side; 3])?, RocArray::zeros(side * side)?);
    let values = Vec::from_iter((0..side * side).map(|at| at as f64));
    let (source, mut target) =
        (PinnedArray::from_slice(&values)?, PinnedArray::zeros(values.len())?);
    let mut spare = PinnedArray::zeros(values.len())?;
    for axis in 0..3 {
        let face = along(axis, 1);
        let [ours, theirs] = bench.device_times(
            20,
            [&mut || Ok(source.copy_to(&mut cube.slice_mut(face)?)?), &mut || {
                Ok(source.copy_to(&mut flat)?)
            }],
        )?;
        bench.ratio(&format!("axis {axis}, from pinned"), ours, "contiguous", theirs, Goal::None);
        let [ours, theirs] = bench.device_times(
            20,
            [
                &mut || Ok(target.copy_from(&cube.slice(face)?)?),
                &mut || Ok(spare.copy_from(&flat)?),
            ],
        )?;
        bench.ratio(&format!("axis {axis}, to pinned"), ours, "contiguous", theirs, Goal::None);
        verify(target.as_slice()? == values, "a face's round trip")?;
    }
    Ok(())
}
