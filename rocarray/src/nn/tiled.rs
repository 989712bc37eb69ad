//! A convolution as a product of tiles: the input, gathered as a [matrix](super::gather), times the weights.
//!
//! Both are read in chunks of 16 bytes of neighbouring channels. An operand that has none is copied first.

use num_traits::AsPrimitive;

use super::element::{NnElement, Sum};
use super::gather::{Gather, Place};
use super::windows::{Axis, lengths};
use crate::array::Layout;
use crate::device::{barrier, global_id, group_id, local_id, shared};
use crate::tiles::{Choice, Entry, PerColumn, Shape, SharedTile, Tile, pipeline, widens};
use crate::{ArrayOps, ArrayView, ArrayViewMut, DeviceStruct, Grid, Reductions, Result, RocArray};
use crate::{View, ViewMut, roc_kernel, s};

/// The positions that a group sums, and its work-items.
const ROWS: usize = 128;

/// The elements in a chunk.
const fn chunk<T: Entry>() -> usize {
    SharedTile::<T, 16, 16>::CHUNK
}

/// An operand with five axes, whose channels are contiguous and make whole, aligned chunks in each group.
struct Chunked<'a, T> {
    source: &'a ArrayView<'a, T>,
    copy: Option<RocArray<T>>,
    layout: Layout,
}

impl<'a, T: NnElement> Chunked<'a, T> {
    /// A copy has its channels last, with zeros after those of each of the `groups`.
    #[track_caller]
    fn new(source: &'a ArrayView<'a, T>, groups: usize, is_usable: bool) -> Result<Self> {
        if is_usable {
            return Ok(Self { source, copy: None, layout: source.layout.clone() });
        }
        let [count, channels, depth, height, width] = lengths(&source.layout);
        let (own, device) = (channels / groups, source.device());
        let padded = own.next_multiple_of(chunk::<T>());
        let shape = [count, depth, height, width, groups, padded];
        let mut copy = if own == padded {
            // SAFETY: the assignment below writes every element, and the array is dropped unread after an error.
            unsafe { RocArray::uninit_on(device, &shape) }
        } else {
            RocArray::zeros_on(device, &shape)
        }?;
        let grouped = source.clone().reshape([count, groups, own, depth, height, width])?;
        copy.assign_at(s![.., .., .., .., .., ..own], &grouped.permute([0, 3, 4, 5, 1, 2])?)?;
        let merged = copy.view().reshape([count, depth, height, width, groups * padded])?;
        let layout = merged.permute([0, 4, 1, 2, 3])?.layout;
        Ok(Self { source, copy: Some(copy), layout })
    }

    fn view(&self, layout: Layout) -> ArrayView<'_, T> {
        ArrayView::new(self.copy.as_ref().map_or(self.source.buffer, |copy| &copy.buffer), layout)
    }
}

/// Whether the channels of each of the `groups` are whole chunks.
fn has_chunks<T: NnElement>(view: &ArrayView<'_, T>, groups: usize) -> bool {
    let (Layout { offset, shape, strides }, len) = (&view.layout, chunk::<T>());
    let is_whole = |axis: usize| shape[axis] == 1 || strides[axis] % len as isize == 0;
    strides[1] == 1
        && (shape[1] / groups).is_multiple_of(len)
        && [0, 2, 3, 4].into_iter().all(is_whole)
        && (view.buffer.phase() as usize + offset * size_of::<T>()).is_multiple_of(16)
}

/// The operands of the product.
struct Product<'a, T> {
    gather: Gather,
    /// The memory that the input spans.
    x: ArrayView<'a, T>,
    /// `[groups, outputs, terms]`.
    weights: ArrayView<'a, T>,
    bias: &'a ArrayView<'a, T>,
}

/// A convolution of views with five axes. `bias` is empty if there is none. It gives `false`, and writes
/// nothing, if a [`Gather`] cannot describe the input.
#[track_caller]
pub(super) fn convolve<T: NnElement>(
    axes: [Axis; 3],
    groups: usize,
    [x, weights, bias]: [&ArrayView<'_, T>; 3],
    out: &mut ArrayViewMut<'_, T>,
) -> Result<bool> {
    let x = Chunked::new(x, groups, has_chunks(x, groups))?;
    let Some((gather, span)) = Gather::new(axes, groups, chunk::<T>(), &x.layout, &out.layout)
    else {
        return Ok(false);
    };
    let as_rows = |layout: &Layout| {
        let sides = [groups, layout.shape[0] / groups, layout.shape[1..].iter().product()];
        layout.permute(&[0, 2, 3, 4, 1])?.reshape(sides[..].into(), 1)
    };
    let weights =
        Chunked::new(weights, 1, has_chunks(weights, 1) && as_rows(&weights.layout).is_ok())?;
    let weights = weights.view(as_rows(&weights.layout)?);
    Product { gather, x: x.view(span), weights, bias }.write(out).map(|()| true)
}

/// A result as `[groups, blocks, rows, outputs]`, with as few blocks as its strides allow: one, or one for
/// each sample.
fn as_matrices(out: &Layout, groups: usize) -> Option<Layout> {
    let [samples, channels, depth, height, width] = lengths(out);
    let (rows, last) = (samples * depth * height * width, out.permute(&[0, 2, 3, 4, 1]).ok()?);
    let split =
        |blocks: usize| last.reshape([blocks, rows / blocks, groups, channels / groups].into(), 1);
    split(1).or_else(|_| split(samples)).ok()?.permute(&[2, 0, 1, 3]).ok()
}

impl<T: NnElement> Product<'_, T> {
    #[track_caller]
    fn write(&self, out: &mut ArrayViewMut<'_, T>) -> Result<()> {
        // The constant conditions keep each type from building the others' kernels. A step has 128 bytes of terms.
        if const { size_of::<T>() == 2 } {
            self.write_in::<T::Accumulator, 64>(out)
        } else if const { size_of::<T>() == 8 } {
            self.write_in::<T::Accumulator, 16>(out)
        } else if widens(self.x.device()) {
            self.write_in::<T::Widest, 32>(out)
        } else {
            self.write_in::<T::Accumulator, 32>(out)
        }
    }

    /// With sums of type `S`, in steps of `K` terms.
    #[track_caller]
    fn write_in<S: Sum<T>, const K: usize>(&self, out: &mut ArrayViewMut<'_, T>) -> Result<()> {
        let speeds = if size_of::<T>() == 2 { [1.0, 0.68, 0.44] } else { [1.0, 0.95, 0.76] };
        let shape = |(n, speed)| Shape {
            sides: [ROWS, n, K, 2],
            group: ROWS,
            speed,
            overhead: 2 * K,
            splits: true,
        };
        let [groups, outputs, terms] = [0, 1, 2].map(|axis| self.weights.shape()[axis]);
        let sides = [groups, self.gather.rows as usize, terms, outputs];
        let choice = Choice::of::<T>(
            [64, 32, 16].into_iter().zip(speeds).map(shape),
            sides,
            self.x.device().planning_limits(),
        );
        match choice.shape.sides[1] {
            64 => self.run::<S, 64, K>(&choice, out),
            32 => self.run::<S, 32, K>(&choice, out),
            _ => self.run::<S, 16, K>(&choice, out),
        }
    }

    /// By tiles of `N` channels.
    #[track_caller]
    fn run<S: Sum<T>, const N: usize, const K: usize>(
        &self,
        choice: &Choice,
        out: &mut ArrayViewMut<'_, T>,
    ) -> Result<()> {
        let Self { gather, ref x, ref weights, bias } = *self;
        let ([groups, outputs, terms], rows) =
            ([0, 1, 2].map(|axis| weights.shape()[axis]), gather.rows as usize);
        let (steps, parts) = (choice.depth / K, choice.parts);
        let chunks = terms.next_multiple_of(K) / chunk::<T>();
        // SAFETY: `place_columns` writes every element, and any bits are a valid `Place`.
        let mut columns = unsafe { RocArray::uninit_on(x.device(), &[chunks]) }?;
        place_columns(gather, &mut columns).launch(chunks)?;
        let [across, down] = [outputs.div_ceil(N), rows.div_ceil(ROWS)];
        let grid = Grid::groups([groups * down * across, parts]).of(ROWS);
        // A launch refuses more groups than 32 bits can count.
        let plan = Plan { gather, across: across as u32, down: down as u32, steps };
        if let Some(layout) = as_matrices(&out.layout, groups).filter(|_| parts == 1) {
            let out = &mut ArrayViewMut::<T>::new(out.buffer, layout);
            return tiled_conv::<T, S, T, N, K>(plan, x, &columns, weights, bias, out).launch(grid);
        }
        // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
        let mut sums = unsafe {
            RocArray::<T::Accumulator>::uninit_on(x.device(), &[parts, rows, groups, outputs])
        }?;
        let all = &mut sums.permute_mut([2, 0, 1, 3])?;
        tiled_conv::<T, S, T::Accumulator, N, K>(plan, x, &columns, weights, bias, all)
            .launch(grid)?;
        let out = &mut out.permute_mut([0, 2, 3, 4, 1])?;
        let sums = sums.reshape([&[parts], out.shape()].concat())?;
        out.assign(sums.sum_axis(0).cast::<T>())
    }
}

#[roc_kernel(__gpu_only)]
fn place_columns(gather: Gather, columns: &mut [Place]) {
    let column = global_id().x;
    columns[column] = gather.column(column as u32);
}

/// How the groups share a product. A group's number has the digits `across` and `down`, and then its group
/// of channels. It takes so many `steps`, and the groups along `y` take further ones.
#[derive(Clone, Copy, DeviceStruct)]
struct Plan {
    gather: Gather,
    across: u32,
    down: u32,
    steps: usize,
}

/// Each group sums [`ROWS`] positions of `N` channels. The blocks of `out` are samples, or parts of the sums.
#[roc_kernel(__gpu_only)]
fn tiled_conv<
    T: NnElement,
    S: Sum<T> + AsPrimitive<O>,
    O: Entry,
    const N: usize,
    const K: usize,
>(
    plan: Plan,
    x: &[T],
    columns: &[Place],
    weights: View<T, 3>,
    bias: View<T, 1>,
    out: ViewMut<O, 4>,
) {
    let Plan { gather, across, down, steps } = plan;
    let ([_, _, block_len, outputs], [biases]) = (out.shape(), bias.shape());
    let (tile, part, len) = (group_id().x as u32, group_id().y, SharedTile::<T, ROWS, K>::CHUNK);
    let (left, top) = ((tile % across) as usize * N, (tile / across % down) as usize * ROWS);
    let (group, first) = ((tile / across / down) as usize, part * steps * K);
    let (rows, own) = (shared::<[Place; ROWS]>(), local_id().x);
    rows[own] = gather.row(group as u32, (top + own) as u32);
    barrier();
    let mut sums = Tile::<S, ROWS, N>::splat(S::PLACEHOLDER);
    pipeline(
        shared::<[(SharedTile<T, ROWS, K>, SharedTile<T, K, N, true>); 2]>(),
        steps.min((weights.shape()[2] - first).div_ceil(K)),
        |step, stage| {
            let term = first + K * step;
            stage.0.gather(x, |i, j| gather.find(rows[i], columns[term / len + j / len]));
            stage.1.load_transposed(weights, [group, left, term]);
        },
        |_, stage| sums.add_product(&stage.0, &stage.1),
    );
    let bias = PerColumn::<S, N>::from_fn(|j| {
        let channel = group * outputs + left + j;
        if part == 0 && channel < biases { S::widen(bias[[channel]]) } else { S::PLACEHOLDER }
    });
    let results = sums.zip_columns(&bias, |sum, bias| <S as AsPrimitive<O>>::as_(sum + bias));
    if block_len == gather.rows as usize {
        return results.store(&mut out, [group, part, top, left]);
    }
    results.for_each(|result, i, j| {
        let (row, block_len) = ((top + i) as u32, (block_len as u32).max(1));
        if row < gather.rows && left + j < outputs {
            out[[group, (row / block_len) as usize, (row % block_len) as usize, left + j]] = result;
        }
    });
}
