//! RustFFT, one axis at a time, with the lines spread over the cores.

use std::ffi::c_void;
use std::slice;
use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftDirection, FftPlanner};

use super::plan::{Direction, Plan, Transform};
use crate::linalg::RealField;
use crate::runtime::parallel;
use crate::session::Session;
use crate::{Complex, Result};

/// About how many elements are worth a task of their own.
const TASK: usize = 1 << 14;
/// How many strided lines are gathered together, so that each cache line is read once.
const BUNDLE: usize = 8;

struct HostPlan<R> {
    /// Each complex axis, with the distance between its neighbours.
    axes: Vec<(Arc<dyn Fft<R>>, usize)>,
    real: RealAxis<R>,
    complex_len: usize,
    real_len: usize,
}

enum RealAxis<R> {
    None,
    First(Arc<dyn RealToComplex<R>>),
    Last(Arc<dyn ComplexToReal<R>>),
}

pub(super) fn plan<R: RealField>(_: &Session<'_>, transform: &Transform) -> Result<Box<dyn Plan>> {
    let ([from, to], last) = (transform.sides(), transform.lengths[transform.lengths.len() - 1]);
    let (real, direction, complex) = match transform.direction {
        Direction::Forward => (RealAxis::None, FftDirection::Forward, from),
        Direction::Inverse => (RealAxis::None, FftDirection::Inverse, from),
        Direction::FromReal => (
            RealAxis::First(RealFftPlanner::new().plan_fft_forward(last)),
            FftDirection::Forward,
            to,
        ),
        Direction::ToReal => (
            RealAxis::Last(RealFftPlanner::new().plan_fft_inverse(last)),
            FftDirection::Inverse,
            from,
        ),
    };
    let (mut planner, mut axes, (mut stride, _)) =
        (FftPlanner::<R>::new(), Vec::new(), transform.steps(&complex));
    for (position, &len) in complex.iter().rev().enumerate() {
        if position > 0 || matches!(real, RealAxis::None) {
            axes.push((planner.plan_fft(len, direction), stride));
        }
        stride *= len;
    }
    let [complex_len, real_len] =
        [&complex, &transform.lengths].map(|side| transform.batch * side.iter().product::<usize>());
    Ok(Box::new(HostPlan { axes, real, complex_len, real_len }))
}

impl<R: RealField> Plan for HostPlan<R> {
    fn work_bytes(&self) -> usize {
        let strided = self.axes.iter().any(|&(_, stride)| stride > 1);
        if strided { self.complex_len * size_of::<Complex<R>>() } else { 0 }
    }

    unsafe fn run(
        &mut self,
        _: &Session<'_>,
        [input, output]: [*mut c_void; 2],
        work: *mut c_void,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the memory. A complex transform works in place in its output, and makes
        // one slice of it. Whatever is not an input is zeroed before a slice is made of it.
        unsafe {
            let work = if work.is_null() { &mut [] } else { zeroed(work, self.complex_len) };
            match &self.real {
                RealAxis::None => {
                    if input != output {
                        output.cast::<Complex<R>>().copy_from(input.cast(), self.complex_len);
                    }
                    self.complex_axes(
                        slice::from_raw_parts_mut(output.cast(), self.complex_len),
                        work,
                    )
                }
                RealAxis::First(fft) => {
                    let (reals, data) = (
                        slice::from_raw_parts_mut(input.cast(), self.real_len),
                        zeroed(output, self.complex_len),
                    );
                    real_lines(
                        reals,
                        data,
                        fft.len(),
                        fft.get_scratch_len(),
                        &|reals, line, scratch| {
                            fft.process_with_scratch(reals, line, scratch)
                                .expect("the lengths are the plan's");
                        },
                    );
                    self.complex_axes(data, work);
                }
                RealAxis::Last(fft) => {
                    let data = slice::from_raw_parts_mut(input.cast(), self.complex_len);
                    self.complex_axes(data, work);
                    real_lines(
                        zeroed(output, self.real_len),
                        data,
                        fft.len(),
                        fft.get_scratch_len(),
                        &|reals, line, scratch| {
                            // Rounding leaves imaginary parts where there can be none, which RealFFT refuses.
                            line[0].im = R::zero();
                            if reals.len().is_multiple_of(2) {
                                line[reals.len() / 2].im = R::zero();
                            }
                            fft.process_with_scratch(line, reals, scratch)
                                .expect("the lengths are the plan's");
                        },
                    );
                }
            }
        }
        Ok(())
    }
}

/// # Safety
/// `start` must lead to `len` writable `T`s that nothing else uses, and all zeros must be a `T`.
unsafe fn zeroed<'a, T>(start: *mut c_void, len: usize) -> &'a mut [T] {
    // SAFETY: the caller vouches for the memory.
    unsafe {
        start.cast::<T>().write_bytes(0, len);
        slice::from_raw_parts_mut(start.cast(), len)
    }
}

type RealLine<'a, R> = &'a (dyn Fn(&mut [R], &mut [Complex<R>], &mut [Complex<R>]) + Sync);

/// Calls `transform` on each line of `len` reals, its half spectrum, and some scratch.
fn real_lines<R: RealField>(
    reals: &mut [R],
    spectra: &mut [Complex<R>],
    len: usize,
    scratch: usize,
    transform: RealLine<'_, R>,
) {
    let (half, count) = (len / 2 + 1, TASK.div_ceil(len));
    let tasks = reals.chunks_mut(count * len).zip(spectra.chunks_mut(count * half));
    parallel::for_each_of(tasks, |(reals, spectra)| {
        let mut scratch = vec![Complex::from(R::zero()); scratch];
        for (reals, spectrum) in reals.chunks_mut(len).zip(spectra.chunks_mut(half)) {
            transform(reals, spectrum, &mut scratch);
        }
    });
}

impl<R: RealField> HostPlan<R> {
    fn complex_axes(&self, data: &mut [Complex<R>], work: &mut [Complex<R>]) {
        for (fft, stride) in &self.axes {
            let (len, stride) = (fft.len(), *stride);
            let lines = |data: &mut [Complex<R>]| {
                let tasks = data.chunks_mut(len * TASK.div_ceil(len));
                parallel::for_each_of(tasks, |lines| fft.process(lines));
            };
            if stride == 1 {
                lines(data);
            } else {
                transpose(data, work, len, stride);
                lines(work);
                transpose(work, data, stride, len);
            }
        }
    }
}

/// Transposes each `rows`×`columns` matrix of `from` into `to`.
fn transpose<T: Copy + Send + Sync>(from: &[T], to: &mut [T], rows: usize, columns: usize) {
    // Fills `lines` with the columns of one matrix, from column `first` on.
    let gather = |from: &[T], first: usize, lines: &mut [T]| {
        for (bundle, lines) in lines.chunks_mut(BUNDLE * rows).enumerate() {
            let (start, count) = (first + bundle * BUNDLE, lines.len() / rows);
            for row in 0..rows {
                for (line, &value) in from[row * columns + start..][..count].iter().enumerate() {
                    lines[line * rows + row] = value;
                }
            }
        }
    };
    let matrix = rows * columns;
    if matrix < TASK {
        let len = matrix * TASK.div_ceil(matrix);
        return parallel::for_each_of(from.chunks(len).zip(to.chunks_mut(len)), |(from, to)| {
            from.chunks(matrix).zip(to.chunks_mut(matrix)).for_each(|(a, b)| gather(a, 0, b));
        });
    }
    let width = BUNDLE * TASK.div_ceil(BUNDLE * rows);
    let tasks = from.chunks(matrix).zip(to.chunks_mut(matrix)).flat_map(|(from, to)| {
        to.chunks_mut(width * rows).enumerate().map(move |(n, lines)| (from, n * width, lines))
    });
    parallel::for_each_of(tasks, |(from, first, lines)| gather(from, first, lines));
}
