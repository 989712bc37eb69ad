//! Repeated statements, on grids of several tiles.

use rocarray::prelude::*;
use rocarray::{Result, fuse};
use rocarray_tests::{Child, TempDir, require};

use crate::support::{Grid, explained, noise, same_bits};

fn sweep(from: &Grid, to: &mut Grid) -> Result<()> {
    let sides = from.at(s![1..-1, ..-2]) + from.at(s![1..-1, 2..]);
    to.assign_at(
        s![1..-1, 1..-1],
        0.3 * (sides + from.at(s![2.., 1..-1]) + from.at(s![..-2, 1..-1])),
    )
}

#[test]
fn sweeps_between_swapped_grids_with_their_edges() {
    explained(&["1 launch", "a loop of 7 steps"], || {
        let (first, inflow) = (noise(&[75, 150], 1), noise(&[14], 2));
        same_bits(|| {
            let (mut a, mut b) = (first.clone(), first.clone());
            for step in 0..14 {
                sweep(&a, &mut b)?;
                b.update_at(s![.., -1], |b| b.at(s![.., -2]))?;
                b.assign_at(s![0], inflow.at(s![step]))?;
                b.set([40, 70], step as f32)?;
                std::mem::swap(&mut a, &mut b);
            }
            Ok(vec![a, b])
        });
    });
}

#[test]
fn periodic_steps_that_make_new_arrays() {
    explained(&["a copy", "a loop of 9 steps"], || {
        let first = noise(&[45, 70], 3);
        same_bits(|| {
            let mut u = first.clone();
            for step in 0..9 {
                let rows = (u.roll(0, 1) + u.roll(0, -2)).eval()?;
                u = (rows.roll(1, -1) * (0.1 * step as f32) - &u).eval()?;
            }
            Ok(vec![u])
        });
    });
}

#[test]
fn a_thread_that_writes_the_rest_of_an_array_keeps_its_values() {
    let mut x = RocArray::from(vec![1.0f32; 6000]);
    let (mut left, mut right) = x.split_at_mut(0, 5000).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || (0..40).for_each(|_| right.update(|x| x + 1.0).unwrap()));
        let mean = |_| left.update_at(s![1..-1], |x| 0.5 * (x.at(s![2..]) + x.at(s![..-2])));
        fuse(|| (0..40).try_for_each(mean)).unwrap();
    });
    assert_eq!(x.to_vec().unwrap(), [vec![1.0; 5000], vec![41.0; 1000]].concat());
}

#[test]
fn more_steps_and_other_scalars_compile_nothing() {
    require!("gpu");
    let cache = TempDir::new();
    let child = Child::of(|| {
        let cache = std::env::var("ROCARRAY_CACHE_DIR").unwrap();
        let files = |steps: usize, by: f32| {
            let mut x = RocArray::from(&[0.0f32; 70]);
            fuse(|| (0..steps).try_for_each(|step| x.update(|x| x + by * step as f32))).unwrap();
            assert_eq!(x.get(69).unwrap(), by * (steps * (steps - 1) / 2) as f32);
            files_below(cache.as_ref())
        };
        let first = files(7, 1.0);
        assert!(first > 0);
        for steps in [100, 127, 128, 129, 131, 257, 3000] {
            assert_eq!(files(steps, 2.0), first, "{steps}");
        }
    });
    child.map(|child| child.env("ROCARRAY_CACHE_DIR", cache.path()).passes());
}

fn files_below(folder: &std::path::Path) -> usize {
    let count = |path: std::path::PathBuf| if path.is_dir() { files_below(&path) } else { 1 };
    std::fs::read_dir(folder).unwrap().map(|entry| count(entry.unwrap().path())).sum()
}
