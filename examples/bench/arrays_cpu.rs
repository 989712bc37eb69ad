//! Array expressions on the CPU, against ndarray with rayon. It needs `--features ndarray`.

use std::hint::black_box;

use ndarray::parallel::prelude::*;
use ndarray::{Array1, Axis, Zip};
use rocarray::prelude::*;

use crate::arrays::input;
use crate::harness::{Bench, Goal, Job, Result, Workload, verify};

pub const WORKLOADS: &[Workload] = &[Workload {
    name: "cpu_arrays",
    about: "add, fused and sum on the CPU, 2^26 f32, against ndarray with rayon",
    needs_gpu: false,
    run: |bench| Device::cpu().scope(|| compare(bench)),
}];

fn compare(bench: &mut Bench) -> Result {
    let len = bench.size(1 << 26, 1 << 12);
    let (a, b, c) = (&input::<f32>(0, len)?, &input(1, len)?, &input(2, len)?);
    let [x, y, z] = &[a.to_vec()?, b.to_vec()?, c.to_vec()?].map(Array1::from);
    let (mut ours, mut theirs) = (RocArray::zeros(len)?, Array1::zeros(len));
    let mut time = |name, ours: Job, theirs: Job| -> Result {
        let [ours, theirs] = bench.host_times(15, 2, [ours, theirs])?;
        bench.ratio(name, ours, "ndarray", theirs, Goal::AtMost(1.0));
        Ok(())
    };
    let agree = |ours: &RocArray<f32>, theirs: &Array1<f32>, name| {
        verify(ours.to_vec()?.iter().zip(theirs).all(|(x, y)| (x - y).abs() <= 1e-6 * y), name)
    };

    let add = a + b;
    time("add", &mut || used((a + b).eval()?), &mut || {
        used(Zip::from(x).and(y).par_map_collect(|x, y| x + y))
    })?;
    time("add, into an array", &mut || used(ours.assign(&add)?), &mut || {
        Zip::from(&mut theirs).and(x).and(y).par_for_each(|out, x, y| *out = x + y);
        Ok(())
    })?;
    agree(&ours, &theirs, "add")?;

    let fused = || (a * a + b * b).sqrt() * 0.5 + (-c).exp();
    let element = |x: &f32, y: &f32, z: &f32| (x * x + y * y).sqrt() * 0.5 + (-z).exp();
    time("fused", &mut || used(fused().eval()?), &mut || {
        used(Zip::from(x).and(y).and(z).par_map_collect(element))
    })?;
    time("fused, into an array", &mut || used(ours.assign(fused())?), &mut || {
        let zip = Zip::from(&mut theirs).and(x).and(y).and(z);
        zip.par_for_each(|out, x, y, z| *out = element(x, y, z));
        Ok(())
    })?;
    agree(&ours, &theirs, "fused")?;

    // `sum` on a chunk is vectorised, which a parallel iterator over the elements is not.
    let sum = || x.axis_chunks_iter(Axis(0), 1 << 16).into_par_iter().map(|x| x.sum()).sum::<f32>();
    time("sum", &mut || used(a.sum()?), &mut || used(sum()))?;
    verify((a.sum()? / sum() - 1.0).abs() < 1e-4, "sum")
}

fn used<T>(value: T) -> Result {
    black_box(value);
    Ok(())
}
