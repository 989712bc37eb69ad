//! Products of a few rows with a matrix on a GPU, or of a matrix with a few columns.
//!
//! A large one is bound by reading the matrix once, and a small one by the cost of a call, which is
//! several times higher for BLAS than for a launch. Both sides are brought to the form `out = x w`,
//! where `x` has the few rows. The order of each sum depends only on the layouts and the device.

mod kernel;
mod schedule;

use super::MatmulElement;
use crate::array::Layout;
use crate::runtime::{Buffer, Operation};
use crate::{ArrayView, ArrayViewMut, Grid, Numeric, Reductions, Result, RocArray};
use kernel::{DEPTH, GROUP, Plan, skinny_product};
use schedule::Schedule;

/// With more rows, arithmetic takes longer than reading the matrix, and BLAS is better at that.
const MOST_ROWS: usize = 16;

/// A stack of matrices in a buffer. The step of an axis of length 1 is 0.
#[derive(Clone, Copy)]
struct Stack<'a> {
    buffer: &'a Buffer,
    offset: usize,
    /// Between matrices, rows and columns, in elements.
    steps: [usize; 3],
}

impl<'a> Stack<'a> {
    fn transposed(self) -> Self {
        let [matrix, row, column] = self.steps;
        Self { steps: [matrix, column, row], ..self }
    }

    /// The memory from the first element to the last of a stack of `shape`, in units of `width`.
    fn span(&self, shape: [usize; 3], width: usize) -> Layout {
        let last: usize = (0..3).map(|axis| (shape[axis] - 1) * self.steps[axis]).sum();
        let whole = Layout::row_major([(last + 1) / width].into_iter().collect());
        Layout { offset: self.offset / width, ..whole }
    }
}

/// `out = x w` for `count` pairs of an `m`×`k` and a `k`×`n` matrix, and how to run it.
pub(super) struct Skinny<'a> {
    x: Stack<'a>,
    w: Stack<'a>,
    out: Stack<'a>,
    count: usize,
    m: usize,
    k: usize,
    n: usize,
    /// Whether `w` is contiguous along `k`. Otherwise it is along `n`.
    along_k: bool,
    /// Whether each contiguous line of `w` consists of aligned vectors of 16 bytes.
    in_vectors: bool,
    schedule: Schedule,
}

impl<'a> Skinny<'a> {
    /// The product `c = a b` of `m`×`k` and `k`×`n` matrices, if this is the quickest way to it.
    /// The shapes are those that `matmul` accepts and gives, and `c` is not empty.
    #[inline]
    pub fn of<T: MatmulElement>(
        [a, b, c]: [(&'a Buffer, &Layout); 3],
        [m, k, n]: [usize; 3],
    ) -> Option<Self> {
        let device = c.0.device();
        // The kernel counts rows, columns and terms in 32 bits.
        let fits = (1..1 << 30).contains(&k) && m.max(n) < 1 << 30;
        if T::KIND.is_complex() || device.is_cpu() || m.min(n) > MOST_ROWS || !fits {
            return None;
        }
        let (count, [a, b, c]) = stacks([a, b, c], [m, k, n])?;
        let (x, w, out, m, n) = match m <= n {
            true => (a, b, c, m, n),
            false => (b.transposed(), a.transposed(), c.transposed(), n, m),
        };
        let along_k = match w.steps {
            // A matrix that the batch shares is read once only if the batch joins the rows.
            [0, _, _] if count > 1 => return None,
            [_, _, 1] => false,
            [_, 1, _] => true,
            _ => return None,
        };
        let (line_len, line_step) = if along_k { (k, w.steps[2]) } else { (n, w.steps[1]) };
        let in_vectors = w.buffer.address().is_multiple_of(16)
            && (w.offset | w.steps[0] | line_len | line_step).is_multiple_of(16 / size_of::<T>());
        // Loads of single halves would need more registers than a work-item has.
        if size_of::<T>() == 2 && !in_vectors {
            return None;
        }
        let schedule =
            Schedule::of(size_of::<T>(), [count, m, k, n], along_k, device.planning_limits())?;
        Some(Self { x, w, out, count, m, k, n, along_k, in_vectors, schedule })
    }

    /// Queues the product. The caller must hold `out` exclusively.
    #[track_caller]
    pub fn run<T: MatmulElement>(&self) -> Result<()> {
        // The constant conditions keep each type from building the others' kernels.
        if const { T::KIND.is_complex() } {
            unreachable!("BLAS multiplies complex numbers")
        } else if const { size_of::<T>() == 2 } {
            self.launch::<T>(self.out, 0)
        } else if const { size_of::<T>() == 4 } {
            self.run_in_parts::<f32>()
        } else {
            self.run_in_parts::<f64>()
        }
    }

    #[track_caller]
    fn run_in_parts<T: MatmulElement + Numeric<Sum = T>>(&self) -> Result<()> {
        let Self { out, count, m, n, schedule: Schedule { parts, .. }, .. } = *self;
        if parts == 1 {
            return self.launch::<T>(out, 0);
        }
        let _whole = Operation::begin();
        // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
        let sums = unsafe { RocArray::<T>::uninit_on(out.buffer.device(), &[parts, count, m, n]) }?;
        let first = Stack { buffer: sums.view().buffer, offset: 0, steps: [m * n, n, 1] };
        self.launch::<T>(first, count * m * n)?;
        let (shape, strides) = ([count, m, n], out.steps.map(|step| step.max(1) as isize));
        let (shape, strides) = (shape.into_iter().collect(), strides.into_iter().collect());
        let layout = Layout { offset: out.offset, shape, strides };
        ArrayViewMut::<T>::new(out.buffer, layout).assign(sums.sum_axis(0))
    }

    /// Writes the sums of each part to `out`, `part_step` elements after those of the part before.
    #[track_caller]
    fn launch<T: MatmulElement>(&self, out: Stack<'_>, part_step: usize) -> Result<()> {
        let Self { x, w, count, m, k, n, along_k, in_vectors, .. } = *self;
        let Schedule { rows, across, parts } = self.schedule;
        let columns = 16 / size_of::<T>();
        let line_step = if along_k { w.steps[2] } else { w.steps[1] };
        let width = if in_vectors { columns } else { 1 };
        let (strips, bands) = (n.div_ceil(across * columns), m.div_ceil(rows));
        let plan = Plan {
            matrix_steps: [x.steps[0], w.steps[0] / width, out.steps[0]],
            part_step,
            x_steps: [x.steps[1] as u32, x.steps[2] as u32],
            out_steps: [out.steps[1] as u32, out.steps[2] as u32],
            line_step: (line_step / width) as u32,
            sides: [m as u32, k as u32, n as u32],
            across_bits: across.ilog2(),
            bands: bands as u32,
            part_len: k.div_ceil(parts).next_multiple_of(GROUP / across * DEPTH) as u32,
        };
        let mut written = out.span([count, m, n], 1);
        written.shape[0] += (parts - 1) * part_step;
        let (x, out) = (
            ArrayView::<T>::new(x.buffer, x.span([count, m, k], 1)),
            &mut ArrayViewMut::<T>::new(out.buffer, written),
        );
        let grid = Grid::groups([strips * bands, parts, count]).of(GROUP);
        let span = w.span([count, k, n], width);
        macro_rules! launch {
            ($rows:tt, $columns:tt) => {
                match (in_vectors, along_k) {
                    (false, false) => launch!($rows, $columns, 1, false),
                    (false, true) => launch!($rows, $columns, 1, true),
                    (true, false) => launch!($rows, $columns, $columns, false),
                    (true, true) => launch!($rows, $columns, $columns, true),
                }
            };
            ($rows:tt, $columns:tt, $width:tt, $along_k:tt) => {{
                let w = ArrayView::new(w.buffer, span);
                skinny_product::<T, T::Wide, $rows, $columns, $width, $along_k>(plan, &x, &w, out)
                    .shared_len(if $rows == 1 { 0 } else { $rows * GROUP / $width })
                    .launch(grid)
            }};
        }
        if const { size_of::<T>() == 2 } {
            if along_k { launch!(1, 8, 8, true) } else { launch!(1, 8, 8, false) }
        } else if const { size_of::<T>() == 4 } {
            if rows == 1 { launch!(1, 4) } else { launch!(8, 4) }
        } else if rows == 1 {
            launch!(1, 2)
        } else {
            launch!(8, 2)
        }
    }
}

/// The length of the batch, and the three stacks. `None` unless the batch's axes step evenly, and
/// the matrices' steps lie in `0..2^32`.
#[inline]
fn stacks<'a>(
    arrays: [(&'a Buffer, &Layout); 3],
    [m, k, n]: [usize; 3],
) -> Option<(usize, [Stack<'a>; 3])> {
    let [a, b, c] = arrays.map(|(_, layout)| layout);
    // Whether each array has an axis for its rows, and one for its columns.
    let (has_m, has_n) = (a.shape.len() > 1, b.shape.len() > 1);
    let axes = [[has_m, true], [true, has_n], [has_m, has_n]];
    let lens = [[m, k], [k, n], [m, n]];
    let mut stacks =
        arrays.map(|(buffer, layout)| Stack { buffer, offset: layout.offset, steps: [0; 3] });
    let mut ranks = [a, b, c].map(|layout| layout.shape.len());
    for which in 0..3 {
        for side in [1, 0].into_iter().filter(|&side| axes[which][side]) {
            ranks[which] -= 1;
            if lens[which][side] > 1 {
                let step = u32::try_from(arrays[which].1.strides[ranks[which]]).ok()?;
                stacks[which].steps[1 + side] = step as usize;
            }
        }
    }
    let mut count = 1;
    for back in (1..=ranks[2]).filter(|back| c.shape[ranks[2] - back] > 1) {
        for (which, stack) in stacks.iter_mut().enumerate() {
            let layout = arrays[which].1;
            let axis = ranks[which].checked_sub(back).filter(|&axis| layout.shape[axis] > 1);
            let step = usize::try_from(axis.map_or(0, |axis| layout.strides[axis])).ok()?;
            if count == 1 {
                stack.steps[0] = step;
            } else if stack.steps[0].checked_mul(count) != Some(step) {
                return None;
            }
        }
        count *= c.shape[ranks[2] - back];
    }
    Some((count, stacks))
}
