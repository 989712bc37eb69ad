//! Five programs in everyday Rust, with iterators, enums and structs that borrow. Each is checked against
//! another computation on the host.

mod bvh;
mod cell_list;
mod hash_table;
mod lattice;
mod path_tracer;

use rocarray::prelude::*;

fn main() -> rocarray::Result<()> {
    let shape @ [ny, nx] = [16, 24];
    let before = lattice::populations(shape);
    let mut after = RocArray::zeros([9, ny, nx])?;
    lattice::Lattice::new(shape)?
        .step(&RocArray::from(&before).reshape([9, ny, nx])?, &mut after)?;
    report("lattice Boltzmann", lattice::is_right(shape, &before, &after.to_vec()?));

    let fluid = cell_list::OnHost::new(7);
    let mut forces = RocArray::zeros(fluid.positions.len())?;
    fluid.upload()?.forces(&mut forces)?;
    report("cell list", fluid.is_right(&forces.to_vec()?));

    let ((nodes, spheres), rays) = (bvh::scene(200), bvh::rays(16));
    let mut hits = RocArray::from(&vec![None; rays.len()]);
    bvh::run(
        &RocArray::from(&nodes),
        &RocArray::from(&spheres),
        &RocArray::from(&rays),
        &mut hits,
    )?;
    report("BVH traversal", bvh::is_right(&nodes, &spheres, &rays, &hits.to_vec()?));

    let (keys, mut slots) = (hash_table::keys(1000), hash_table::Slots::new(601)?);
    let mut outcomes = RocArray::from(&vec![Err(hash_table::Refusal::Full); keys.len()]);
    slots.insert(&RocArray::from(&keys), &mut outcomes)?;
    report("hash table", slots.is_right(&keys, &outcomes.to_vec()?)?);

    let (scene, side, samples) = (path_tracer::scene(3), 14, 2);
    let mut image = RocArray::zeros(side * side)?;
    path_tracer::run(&RocArray::from(&scene), side, samples, &mut image)?;
    report("path tracer", path_tracer::is_right(&scene, side, samples, &image.to_vec()?));
    Ok(())
}

fn report(name: &str, right: bool) {
    assert!(right, "{name} gave a wrong result");
    println!("{name}: right");
}
