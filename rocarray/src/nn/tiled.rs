//! A convolution as a product of tiles: the input, gathered as a [matrix](super::gather), times the weights.

use num_traits::AsPrimitive;

use super::element::{Accumulator, NnElement, Words, widen};
use super::gather::{Gather, Place};
use super::windows::lengths;
use crate::array::Layout;
use crate::device::{barrier, global_id, group_id, local_id, shared};
use crate::tiles::{Entry, PerColumn, SharedTile, Tile, pipeline};
use crate::{
    ArrayOps, ArrayView, ArrayViewMut, DeviceStruct, Element, Grid, Reductions, Result, RocArray,
    View, ViewMut,
};
use crate::{roc_device, roc_kernel};

/// The operands of the product.
pub(super) struct Product<'a, T> {
    pub gather: Gather,
    pub groups: usize,
    /// The memory that the input spans.
    pub x: ArrayView<'a, T>,
    /// With five axes.
    pub weights: ArrayView<'a, T>,
    /// Empty if there is none.
    pub bias: ArrayView<'a, T>,
}

/// A result as `[groups, blocks, rows, outputs]`, with as few blocks as its strides allow: one, or one for each sample.
fn as_matrices(out: &Layout, groups: usize) -> Option<Layout> {
    let [samples, channels, depth, height, width] = lengths(out);
    let (outputs, positions, last) =
        (channels / groups, depth * height * width, out.permute(&[0, 2, 3, 4, 1]).ok()?);
    let split = |blocks: usize| {
        last.reshape([blocks, samples / blocks * positions, groups, outputs].into(), 1)
    };
    split(1).or_else(|_| split(samples)).ok()?.permute(&[2, 0, 1, 3]).ok()
}

impl<T: NnElement> Product<'_, T> {
    /// Writes a result with five axes.
    #[track_caller]
    pub fn write(&self, out: &mut ArrayViewMut<'_, T>) -> Result<()> {
        let env = |name: &str| std::env::var(name).ok().map(|x| x.parse::<usize>().unwrap());
        let runs = self.gather.has_runs(16 / size_of::<T>() as u32)
            && self.x.buffer.phase().wrapping_add((self.x.layout.offset * size_of::<T>()) as u64)
                % 16
                == 0;
        let (variant, parts) = (env("CV_V").unwrap(), env("CV_G").unwrap_or(1));
        macro_rules! go { ($r:literal; $($v:literal: $m:literal $n:literal $k:literal $g:literal $b:literal;)*) => {
            match (variant, runs) { $(($v, true) => self.run::<$m, $n, $k, $r, $g, $b>(parts, out), ($v, false) => self.run::<$m, $n, $k, 1, $g, $b>(parts, out),)* _ => panic!() }
        } }
        if const { size_of::<T>() == 2 } {
            go!(8; 0: 128 64 32 128 3; 1: 128 64 32 128 4; 2: 256 64 32 128 2; 3: 128 128 32 128 2; 4: 128 256 32 256 1; 5: 128 64 64 128 3; 6: 128 128 64 128 2; 7: 128 128 32 256 2; 8: 128 256 64 256 1; 9: 128 128 64 256 2;)
        } else if const { size_of::<T>() == 4 } {
            go!(4; 0: 128 64 16 128 3; 1: 128 64 16 128 4; 2: 256 64 16 128 2; 3: 128 128 16 128 2; 4: 128 64 16 64 4; 5: 256 16 16 128 4; 6: 128 16 16 128 4; 7: 256 32 16 128 3; 8: 128 32 16 128 4; 9: 64 64 16 128 4;)
        } else {
            go!(2; 0: 128 64 16 128 2; 1: 64 64 16 128 3; 2: 128 64 16 256 2;)
        }
    }

    /// Writes `out` by tiles of one shape, with each sum split into up to so many `parts`.
    #[track_caller]
    fn run<
        const M: usize,
        const N: usize,
        const K: usize,
        const RUN: usize,
        const G: usize,
        const B: usize,
    >(
        &self,
        parts: usize,
        out: &mut ArrayViewMut<'_, T>,
    ) -> Result<()> {
        unsafe { std::env::set_var("CV_B", B.to_string()) }; //X
        let Self { gather, groups, ref x, ref weights, ref bias } = *self;
        let (device, outputs, rows) =
            (x.device(), weights.shape()[0] / groups, gather.rows as usize);
        let steps = (gather.columns as usize).div_ceil(K).div_ceil(parts);
        let parts = (gather.columns as usize).div_ceil(steps * K);
        let terms = parts * steps * K;
        // SAFETY: `pack` writes every element of both, and any bits are valid for their types.
        let (mut columns, mut packed) = unsafe {
            (
                RocArray::uninit_on(device, &[terms])?,
                RocArray::uninit_on(device, &[groups, outputs, terms])?,
            )
        };
        pack(gather, K, RUN, weights, &mut columns, &mut packed)
            .launch([terms, groups * outputs])?;
        // A tile stays within a block, which wastes too much if the blocks are short.
        let is_full = |own: &Layout| {
            own.shape[1] == 1 || own.shape[2].next_multiple_of(M) * 6 <= own.shape[2] * 7
        };
        let in_place = as_matrices(&out.layout, groups).filter(|own| parts == 1 && is_full(own));
        let (blocks, block_len) =
            in_place.as_ref().map_or((1, rows), |own| (own.shape[1], own.shape[2]));
        let [across, down] = [outputs.div_ceil(N), block_len.div_ceil(M)];
        let grid = Grid::groups([groups * blocks * down * across, parts]).of(G);
        // A launch refuses more groups than 32 bits can count.
        let [across, down, blocks, steps] = [across, down, blocks, steps].map(|count| count as u32);
        let plan = Plan { gather, across, down, blocks, steps };
        let words =
            Layout::new(x.layout.offset / RUN, &[if RUN > 1 { x.len() / RUN } else { 0 }], &[1]);
        let words = &ArrayView::<Words>::new(
            x.buffer,
            if RUN > 1 { words } else { Layout::new(0, &[0], &[1]) },
        );
        let columns =
            &ArrayView::<[Place; K]>::new(&columns.buffer, Layout::new(0, &[terms / K], &[1]));
        if let Some(layout) = in_place {
            let out = &mut ArrayViewMut::<T>::new(out.buffer, layout);
            let launch = tiled_conv::<T, T::Accumulator, T, M, N, K, RUN, G, B>(
                plan, x, words, columns, &packed, bias, out,
            );
            if let Ok(path) = std::env::var("CV_SASS") {
                let target = crate::Target::new("sm_90")?;
                std::fs::write(format!("{path}.cu"), launch.source(grid, &target)?).unwrap();
                std::fs::write(path, launch.compile(grid, &target)?.bytes()).unwrap();
                return Ok(());
            }
            return launch.launch(grid);
        }
        // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
        let mut sums = unsafe {
            RocArray::<T::Accumulator>::uninit_on(device, &[parts, rows, groups, outputs])
        }?;
        let all = &mut sums.permute_mut([2, 0, 1, 3])?;
        tiled_conv::<T, T::Accumulator, T::Accumulator, M, N, K, RUN, G, B>(
            plan, x, words, columns, &packed, bias, all,
        )
        .launch(grid)?;
        let out = &mut out.permute_mut([0, 2, 3, 4, 1])?;
        let sums = sums.reshape([&[parts], out.shape()].concat())?;
        out.assign(sums.sum_axis(0).cast::<T>())
    }
}

/// Where a tile that is `depth` terms deep keeps one of them, if they are read in runs of `run`. The work-items
/// that share a row then store to different banks.
#[roc_device]
fn dealt(term: usize, depth: usize, run: usize) -> usize {
    term % run * (depth / run) + term / run
}

/// Writes the place of each column, and the weights in the order of the tiles, with zeros after the last.
#[roc_kernel]
fn pack<T: NnElement>(
    gather: Gather,
    depth: usize,
    run: usize,
    weights: View<T, 5>,
    columns: &mut [Place],
    packed: &mut [T],
) {
    let (column, channel) = (global_id().x, global_id().y);
    let (mut place, mut weight) = (Place::nowhere(), T::zero());
    if column < gather.columns as usize {
        let (own, [input, i, j, k]) = gather.column(column as u32);
        (place, weight) =
            (own, weights[[channel, input as usize, i as usize, j as usize, k as usize]]);
    }
    packed[channel * columns.len() + column / depth * depth + dealt(column % depth, depth, run)] =
        weight;
    if channel == 0 {
        columns[column] = place;
    }
}

/// Each group sums `M` positions of `N` channels, in `steps` of `K` terms. The groups along `y` take further
/// terms, and write further blocks of `out`.
///
/// The input is read in runs of `RUN` terms. If those are single elements, neighbouring work-items take
/// neighbouring rows. Otherwise they share a row.
#[roc_kernel(__gpu_only, launch_bounds(256, 2))]
fn tiled_conv<
    T: NnElement + AsPrimitive<S>,
    S: Accumulator<T> + AsPrimitive<O>,
    O: Entry,
    const M: usize,
    const N: usize,
    const K: usize,
    const RUN: usize,
    const G: usize,
    const B: usize,
>(
    plan: Plan,
    x: &[T],
    words: &[Words],
    columns: &[[Place; K]],
    weights: View<T, 3>,
    bias: View<T, 1>,
    out: ViewMut<O, 4>,
) {
    let Plan { gather, across, down, blocks, steps } = plan;
    let ([_, _, block_len, outputs], [biases], own) = (out.shape(), bias.shape(), local_id().x);
    let (tile, part) = (group_id().x as u32, group_id().y as u32);
    let (left, top) = ((tile % across) as usize * N, (tile / across % down) as usize * M);
    let (block, group) = (tile / across / down % blocks, tile / across / down / blocks);
    let rows = shared::<[Place; M]>();
    #[unroll]
    for turn in 0..M.div_ceil(G) {
        let row = own + turn * G;
        if row < M {
            rows[row] = gather.row(group, block * block_len as u32 + (top + row) as u32);
        }
    }
    barrier();
    // The row and the first term of each of this work-item's runs.
    let run = |n: usize| match (RUN, M / G) {
        (1, 0) => (own % M, own / M * (K * M / G) + n),
        (1, _) => (own + n % M.div_ceil(G) * G, n / M.div_ceil(G)),
        _ => (own / (K / RUN) + n * (G * RUN / K), own % (K / RUN) * RUN),
    };
    let read = |step: u32, singles: &mut [[T; K]; 2], runs: &mut [Words; K]| {
        let columns = &columns[(part * steps + step) as usize];
        #[unroll]
        for n in 0..M * K / RUN / G {
            let (i, j) = run(n);
            let (at, is_input) = gather.find(rows[i], columns[j]);
            if RUN == 1 {
                singles[n / K][n % K] = read_if(is_input, x, at, T::zero());
            } else {
                runs[n % K] = read_if(is_input, words, at / RUN as u32, Words([0; 4]));
            }
        }
    };
    // The next step's terms wait in registers, so that their reads are under way during a product.
    let (mut singles, mut runs) = ([[T::zero(); K]; 2], [Words([0; 4]); K]);
    read(0, &mut singles, &mut runs);
    let mut sums = Tile::<S, M, N>::splat(S::zero());
    pipeline(
        shared::<[(SharedTile<T, M, K, true>, SharedTile<T, K, N, true>); 2]>(),
        steps as usize,
        |step, stage| {
            let step = step as u32;
            stage.1.load_transposed(
                weights,
                [group as usize, left, (part * steps + step) as usize * K],
            );
            #[unroll]
            for n in 0..M * K / G {
                let (i, j) = run(n / RUN);
                let term = if RUN == 1 {
                    singles[n / K][n % K]
                } else {
                    T::part_of(runs[n / RUN % K], n % RUN)
                };
                stage.0.set(i, j / RUN + dealt(n % RUN, K, RUN), term);
            }
            read((step + 1).min(steps - 1), &mut singles, &mut runs);
        },
        |_, stage| sums.add_product(&stage.0, &stage.1),
    );
    let bias = PerColumn::<S, N>::from_fn(|j| {
        let channel = group as usize * outputs + left + j;
        if part == 0 && channel < biases { widen::<T, S>(bias[[channel]]) } else { S::zero() }
    });
    let results = sums.zip_columns(&bias, |sum, bias| <S as AsPrimitive<O>>::as_(sum + bias));
    results.store(&mut out, [group as usize, (part + block) as usize, top, left]);
}

/// `x[at]` if it `is_wanted`, and else `zero`. Every wanted index is in `x`. A test for that, unlike a
/// fault, needs no branch.
#[roc_device]
fn read_if<E: Element>(is_wanted: bool, x: &[E], at: u32, zero: E) -> E {
    // SAFETY: the index is below the length, or below what is left of it in 32 bits.
    if is_wanted & (at < x.len() as u32) { unsafe { *x.get_unchecked(at as usize) } } else { zero }
}

/// How the groups share a product. A group's number has the digits `across`, `down` and `blocks`, and then
/// its group of channels.
#[derive(Clone, Copy, DeviceStruct)]
struct Plan {
    gather: Gather,
    across: u32,
    down: u32,
    blocks: u32,
    steps: u32,
}
