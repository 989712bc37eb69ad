//! The IR and the C++ of some representative kernels, compared with the files in `tests/snapshots`.
//!
//! After a change that should alter them, run this test with `ROCARRAY_BLESS=1` and review the diff.

use std::path::Path;
use std::{env, fs};

use crate::prelude::*;
use crate::{Launch, Result, Target};

/// Enough work-items that a launch proves its checks from its arguments.
const LARGE: usize = 1 << 18;

/// Leaves out the comments, which hold the paths and lines of the source.
fn without_comments(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    lines.map(|line| format!("{}\n", line.trim_end())).collect()
}

#[track_caller]
pub(super) fn compare_text(file: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots").join(file);
    let found = without_comments(text);
    if env::var_os("ROCARRAY_BLESS").is_some() {
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, &found)).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap_or_default();
    let same = found.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
    assert!(
        found == expected,
        "{file} differs at line {}; ROCARRAY_BLESS=1 updates it\n   found {:?}\nexpected {:?}",
        same + 1,
        found.lines().nth(same),
        expected.lines().nth(same),
    );
}

#[track_caller]
fn compare(name: &str, launch: Launch<'_>, grid: impl Into<Grid>) -> Result<()> {
    let grid = grid.into();
    let program = launch.printed_ir(grid)?;
    let source = launch.source(grid, &Target::new("gfx942")?)?;
    let (_, code) = source.split_once(crate::codegen::SUPPORT).expect("the prelude comes first");
    compare_text(&format!("{name}.ir"), &program);
    compare_text(&format!("{name}.hip"), code.trim_start());
    Ok(())
}

fn zeros<T: Element>(len: usize) -> RocArray<T> {
    RocArray::zeros(len).unwrap()
}

#[test]
fn saxpy_checked_and_proved() -> Result<()> {
    #[roc_kernel]
    fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
        let i = global_id().x;
        y[i] += a * x[i];
    }
    compare("saxpy_checked", saxpy(2.0, &zeros(16), &mut zeros(16)), 16)?;
    compare("saxpy_proved", saxpy(2.0, &zeros(LARGE), &mut zeros(LARGE)), LARGE)
}

#[test]
fn indices_computed_before_their_guard() -> Result<()> {
    #[roc_kernel]
    fn stencil(n: usize, old: &[f64], new: &mut [f64]) {
        let (x, y) = (global_id().x, global_id().y);
        let at = y * n + x;
        if x == 0 || y == 0 || x + 1 >= n || y + 1 >= n {
            return;
        }
        new[at] = old[at - n] + old[at + n];
    }
    compare("stencil", stencil(512, &zeros(LARGE), &mut zeros(LARGE)), [520, 520])
}

#[test]
fn views_and_an_index_from_writable_memory() -> Result<()> {
    #[roc_kernel]
    fn gather(table: View<f32, 2>, rows: &mut [u32], out: &mut [f32]) {
        let i = global_id().x;
        out[i] = table[[rows[i] as usize, 1]];
    }
    compare("gather", gather(&RocArray::zeros([4, 4])?, &mut zeros(4), &mut zeros(4)), 4)
}

#[test]
fn tiles_in_shared_memory() -> Result<()> {
    #[roc_kernel(contract)]
    fn matmul(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
        let left = shared::<[[f32; 16]; 16]>();
        let right = shared::<[[f32; 16]; 16]>();
        let (x, y, column, row) = (local_id().x, local_id().y, global_id().x, global_id().y);
        let mut sum = 0.0;
        for tile in (0..n).step_by(16) {
            left[y][x] = a[row * n + tile + x];
            right[y][x] = b[(tile + y) * n + column];
            barrier();
            for k in 0..16 {
                sum += left[y][k] * right[k][x];
            }
            barrier();
        }
        c[row * n + column] = sum;
    }
    let grid = Grid::covering([32, 32]).of([16, 16]);
    compare("matmul", matmul(32, &zeros(1024), &zeros(1024), &mut zeros(1024)), grid)
}

#[test]
fn a_tree_reduction_with_an_atomic() -> Result<()> {
    #[roc_kernel]
    fn reduce(x: &[u32], total: &mut [u32]) {
        let (tile, i) = (shared::<[u32; 64]>(), local_id().x);
        tile[i] = if global_id().x < x.len() { x[global_id().x] } else { 0 };
        let mut width = group_size().x / 2;
        while width > 0 {
            barrier();
            if i < width {
                tile[i] += tile[i + width];
            }
            width /= 2;
        }
        if i == 0 {
            atomic_add(&mut total[0], tile[0]);
        }
    }
    compare("reduce", reduce(&zeros(100), &mut zeros(1)), Grid::covering(100).of(64))
}

#[test]
fn wave_operations_around_divergent_exits() -> Result<()> {
    #[roc_kernel]
    fn votes(rounds: u32, x: &mut [u64]) {
        let mut value = x[global_id().x];
        for round in 0..rounds {
            if round % 2 == 0 {
                if value == 7 {
                    break;
                }
                value += wave_shuffle_xor(value, 1);
            }
            value ^= wave_ballot(value > 9);
        }
        x[global_id().x] = value + wave_active_mask();
    }
    compare("votes", votes(3, &mut zeros(64)), Grid::groups(1).of(64))
}

#[test]
fn matches_options_and_messages() -> Result<()> {
    #[roc_device]
    fn halve(n: i32) -> Option<i32> {
        if n % 2 == 0 { Some(n / 2) } else { None }
    }
    #[roc_kernel]
    fn classify(x: &mut [i32]) {
        let i = global_id().x;
        let Some(half) = halve(x[i]) else { panic!("{} is odd", x[i]) };
        x[i] = match half {
            0 => -1,
            1..=9 => 100 / half,
            _ => half,
        };
    }
    compare("classify", classify(&mut zeros(4)), 4)
}

#[test]
#[allow(clippy::needless_range_loop, reason = "the loop indexes a private array")]
fn structs_tables_and_private_arrays() -> Result<()> {
    #[derive(Clone, Copy, DeviceStruct)]
    #[repr(C)]
    struct Point {
        position: [f32; 3],
        kind: u32,
    }
    const WEIGHTS: [f32; 4] = [1.0, 0.5, 0.25, 0.125];
    #[roc_kernel]
    fn weigh(points: &[Point], out: &mut [[f32; 3]]) {
        let (point, mut scaled) = (points[global_id().x], [0.0; 3]);
        for axis in 0..3 {
            scaled[axis] = point.position[axis] * WEIGHTS[point.kind as usize % 4];
        }
        out[global_id().x] = scaled;
    }
    compare("weigh", weigh(&zeros(4), &mut zeros(4)), 4)
}

#[test]
fn barriers_that_may_differ() -> Result<()> {
    #[roc_kernel]
    fn rounds(counts: &[u32]) {
        for _ in 0..counts[local_id().x] {
            barrier();
        }
        barrier();
    }
    compare("rounds", rounds(&zeros(4)), Grid::groups(1).of(4))
}
