//! Loading the next tiles while the group works on the present ones.

use crate::device::barrier;
use crate::language::intrinsics::{await_batches, end_batch};
use crate::{Element, roc_device};

struct Stages<const STAGES: usize>;

impl<const STAGES: usize> Stages<STAGES> {
    /// How many steps' loads may be under way while another step is worked on.
    const PENDING: usize = STAGES.checked_sub(2).expect("a pipeline needs at least two stages");
}

/// Runs `fetch` and then `work` for each of the steps `0..steps`, with the fetches `STAGES - 1` steps ahead.
///
/// `fetch(step, stage)` fills one of the stages in shared memory, and `work(step, stage)` later reads it.
/// This places the barriers: one before each step's work, which also completes the loads from before the
/// call, and one at the end.
///
/// ```
/// # use rocarray::{prelude::*, tiles::{SharedTile, Tile, pipeline}};
/// #[roc_kernel]
/// fn gram(x: View<f32, 2>, out: ViewMut<f32, 2>) {
///     let mut sums = Tile::<f32, 32, 32>::splat(0.0);
///     pipeline(
///         shared::<[(SharedTile<f32, 32, 16>, SharedTile<f32, 16, 32, true>); 3]>(),
///         x.shape()[1].div_ceil(16),
///         |step, (left, right)| {
///             left.load(x, [0, 16 * step]);
///             right.load_transposed(x, [0, 16 * step]);
///         },
///         |_, (left, right)| sums.add_product(left, right),
///     );
///     sums.store(&mut out, [0, 0]);
/// }
/// let mut out = RocArray::zeros([2, 2])?;
/// gram(&RocArray::<f32>::ones([2, 70])?, &mut out).launch(Grid::groups(1).of(64))?;
/// assert_eq!(out.to_vec()?, [70.0; 4]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[roc_device]
#[track_caller]
pub fn pipeline<S: Element, const STAGES: usize>(
    stages: &mut [S; STAGES],
    steps: usize,
    mut fetch: impl FnMut(usize, &mut S),
    mut work: impl FnMut(usize, &S),
) {
    // A count in 32 bits is cheaper than the remainder of `step`.
    let after = |stage: u32, turns: usize| (stage + turns as u32) % STAGES as u32;
    let mut fetch_batch = |step: usize, stage: &mut S| {
        if step < steps {
            fetch(step, stage);
        }
        end_batch();
    };
    #[unroll(1)]
    for step in 0..STAGES - 1 {
        fetch_batch(step, &mut stages[step % STAGES]);
    }
    let mut present = 0;
    #[unroll(1)]
    for step in 0..steps {
        // The barrier also frees the stage of the step before.
        await_batches(Stages::<STAGES>::PENDING);
        barrier();
        let free = after(present, STAGES - 1) as usize;
        // A product may run in the background while the fetch is issued. With two stages that would be too
        // late, since the next step needs this fetch.
        if STAGES == 2 {
            fetch_batch(step + 1, &mut stages[free]);
        }
        work(step, &stages[after(present, 0) as usize]);
        if STAGES > 2 {
            fetch_batch(step + STAGES - 1, &mut stages[free]);
        }
        present = after(present, 1);
    }
    barrier();
}
