//! The example applications, against the same algorithms in unchecked C++. Neither side contracts, so
//! their results have the same bits.

#[path = "../examples/applications/bvh.rs"]
mod bvh;
#[path = "../examples/applications/cell_list.rs"]
mod cell_list;
#[path = "../examples/applications/hash_table.rs"]
mod hash_table;
#[path = "../examples/applications/lattice.rs"]
mod lattice;
#[path = "../examples/applications/path_tracer.rs"]
mod path_tracer;

use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray::system::Vendor;

use crate::harness::{Bench, Goal, Result, Workload, verify};
use crate::raw::{Raw, address};
use hash_table::{Refusal, Slots};
use path_tracer::{Material, Vector};

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "lattice",
        about: "a lattice Boltzmann step on 2048²",
        needs_gpu: true,
        run: flow,
    },
    Workload {
        name: "cell_list",
        about: "the forces on 10^6 particles",
        needs_gpu: true,
        run: forces,
    },
    Workload {
        name: "bvh",
        about: "2^22 rays through 2^16 spheres",
        needs_gpu: true,
        run: traverse,
    },
    Workload { name: "hash_table", about: "counting 2^23 keys", needs_gpu: true, run: count_keys },
    Workload {
        name: "path_tracer",
        about: "16 paths for each of 1024² pixels",
        needs_gpu: true,
        run: render,
    },
];

const GOAL: Goal = Goal::AtMost(1.05);

/// A job that launches a baseline over `items`, in the groups that rocarray picks for a large launch.
fn unchecked<const N: usize>(
    name: &str,
    items: [usize; 2],
    arguments: [u64; N],
) -> Result<impl FnMut() -> Result + use<N>> {
    let program = Program::new("applications.hip", include_str!("applications.hip"))
        .option_for(Vendor::Amd, "-ffp-contract=off")
        .option_for(Vendor::Nvidia, "--fmad=false");
    let kernel = Raw::new()?.load(&program, name)?;
    let size = if items[1] == 1 { [256, 1, 1] } else { [64, 4, 1] };
    let groups = [(items[0] as u32).div_ceil(size[0]), (items[1] as u32).div_ceil(size[1]), 1];
    // SAFETY: each workload passes the data and the counts that its checked kernel runs on.
    Ok(move || unsafe { kernel.launch(groups, size, arguments) })
}

fn flow(bench: &mut Bench) -> Result {
    let shape @ [ny, nx] = bench.size([2048, 2048], [8, 12]);
    let (cells, host) = (lattice::Lattice::new(shape)?, lattice::populations(shape));
    let walls = Vec::from_iter((0..ny * nx).map(|i| lattice::is_wall(shape, i / nx, i % nx)));
    let (walls, src) =
        (RocArray::from_slice(&walls)?, RocArray::from_slice(&host)?.reshape([9, ny, nx])?);
    let (mut a, b) = (RocArray::zeros([9, ny, nx])?, RocArray::<f32>::zeros([9, ny, nx])?);
    let omega = lattice::OMEGA.to_bits().into();
    let arguments = [omega, ny as u64, nx as u64, address(&walls), address(&src), address(&b)];
    let mut cpp = unchecked("lattice", [nx, ny], arguments)?;
    let [ours, theirs] =
        bench.device_times(100, [&mut || Ok(cells.step(&src, &mut a)?), &mut cpp])?;
    let after = a.to_vec()?;
    verify(lattice::is_right(shape, &host, &after) && after == b.to_vec()?, "the populations")?;
    bench.ratio("lattice Boltzmann", ours, "C++", theirs, GOAL);
    Ok(())
}

fn forces(bench: &mut Bench) -> Result {
    let host = cell_list::OnHost::new(bench.size(100, 7));
    let (fluid, len) = (host.upload()?, host.positions.len());
    let (mut a, b) = (RocArray::zeros(len)?, RocArray::<[f32; 3]>::zeros(len)?);
    let [start, end] = [&fluid.start, &fluid.end].map(address);
    let (side, positions) = (fluid.side.to_bits().into(), address(&fluid.positions));
    let arguments = [len as u64, fluid.n as u64, side, start, end, positions, address(&b)];
    let mut cpp = unchecked("cell_list", [len, 1], arguments)?;
    let [ours, theirs] = bench.device_times(10, [&mut || Ok(fluid.forces(&mut a)?), &mut cpp])?;
    let forces = a.to_vec()?;
    verify(host.is_right(&forces) && forces == b.to_vec()?, "the forces")?;
    bench.ratio("cell list", ours, "C++", theirs, GOAL);
    Ok(())
}

fn traverse(bench: &mut Bench) -> Result {
    let (tree, cloud) = bvh::scene(bench.size(1 << 16, 50));
    let camera = bvh::rays(bench.size(2048, 8));
    let words = |node: &bvh::Node| match *node {
        bvh::Node::Leaf { first, count } => [[0, first, count], [0; 3], [0; 3]],
        bvh::Node::Inner { left, right, lo, hi } => {
            [[1, left, right], lo.map(f32::to_bits), hi.map(f32::to_bits)]
        }
    };
    let plain_nodes = RocArray::from_slice(&Vec::from_iter(tree.iter().map(words)))?;
    let plain_rays = RocArray::from_slice(&Vec::from_iter(camera.iter().map(|&(o, d)| [o, d])))?;
    let (nodes, spheres) = (RocArray::from_slice(&tree)?, RocArray::from_slice(&cloud)?);
    let (rays, len) = (RocArray::from_slice(&camera)?, camera.len());
    let (mut a, b) = (RocArray::zeros(len)?, RocArray::<i32>::zeros(len)?);
    let arguments =
        [len as u64, address(&plain_nodes), address(&spheres), address(&plain_rays), address(&b)];
    let mut cpp = unchecked("bvh", [len, 1], arguments)?;
    let [ours, theirs] = bench
        .device_times(10, [&mut || Ok(bvh::run(&nodes, &spheres, &rays, &mut a)?), &mut cpp])?;
    let hits = a.to_vec()?;
    let same = b.to_vec()?.iter().map(|&hit| u32::try_from(hit).ok()).eq(hits.iter().copied());
    verify(same && bvh::is_right(&tree, &cloud, &camera, &hits), "the hits")?;
    bench.ratio("BVH traversal", ours, "C++", theirs, GOAL);
    Ok(())
}

/// Each call first clears its table, which ends about three fifths full.
fn count_keys(bench: &mut Bench) -> Result {
    let (len, slots) = bench.size((1 << 23, 6_000_011), (200, 149));
    let host = hash_table::keys(len);
    let (keys, mut a, mut b) =
        (RocArray::from_slice(&host)?, Slots::new(slots)?, Slots::new(slots)?);
    let (mut outcomes, codes) = (RocArray::zeros(len)?, RocArray::<u16>::zeros(len)?);
    let [table, counts, input] = [&b.keys, &b.counts, &keys].map(address);
    let arguments = [len as u64, slots as u64, table, counts, input, address(&codes)];
    let mut cpp = unchecked("hash_table", [len, 1], arguments)?;
    let clear = |slots: &mut Slots| slots.keys.assign(0).and_then(|()| slots.counts.assign(0));
    let [ours, theirs] = bench.device_times(
        50,
        [&mut || Ok(clear(&mut a).and_then(|()| a.insert(&keys, &mut outcomes))?), &mut || {
            clear(&mut b)?;
            cpp()
        }],
    )?;
    let meanings = [Ok(false), Ok(true), Err(Refusal::ReservedKey), Err(Refusal::Full)];
    let decoded = Vec::from_iter(codes.to_vec()?.iter().map(|&code| meanings[usize::from(code)]));
    verify(a.is_right(&host, &outcomes.to_vec()?)? && b.is_right(&host, &decoded)?, "the table")?;
    bench.ratio("hash table", ours, "C++", theirs, GOAL);
    Ok(())
}

fn render(bench: &mut Bench) -> Result {
    let (rows, side, samples) = bench.size((6, 1024, 16), (2, 8, 1));
    let host = path_tracer::scene(rows);
    let words = |&path_tracer::Sphere { centre: Vector(x, y, z), radius, material }: &_| {
        let (kind, Vector(r, g, b), parameter) = match material {
            Material::Matte { albedo } => (0, albedo, 0.0),
            Material::Metal { albedo, roughness } => (1, albedo, roughness),
            Material::Glass { index } => (2, Vector::default(), index),
            Material::Light(emission) => (3, emission, 0.0),
        };
        [x, y, z, radius, f32::from_bits(kind), r, g, b, parameter].map(f32::to_bits)
    };
    let plain = RocArray::from_slice(&Vec::from_iter(host.iter().map(words)))?;
    let scene = RocArray::from_slice(&host)?;
    let (mut a, b) = (RocArray::zeros(side * side)?, RocArray::<Vector>::zeros(side * side)?);
    let arguments = [host.len() as u64, side as u64, samples as u64, address(&plain), address(&b)];
    let mut cpp = unchecked("path_tracer", [side; 2], arguments)?;
    let [ours, theirs] = bench.device_times(
        5,
        [&mut || Ok(path_tracer::run(&scene, side, samples, &mut a)?), &mut cpp],
    )?;
    let image = a.to_vec()?;
    let is_right = path_tracer::is_right(&host, side, samples, &image);
    verify(is_right && image == b.to_vec()?, "the image")?;
    bench.ratio("path tracer", ours, "C++", theirs, GOAL);
    Ok(())
}
