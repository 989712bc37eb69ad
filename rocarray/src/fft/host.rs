//! RustFFT, one axis at a time, with the lines spread over the cores.

use std::ffi::c_void;
use std::slice;
use std::sync::Arc;

use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftDirection, FftPlanner};

use super::plan::{Direction, Plan, Transform};
use crate::linalg::RealField;
use crate::linalg::session::Session;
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
        // SAFETY: the caller vouches for the memory. A complex transform is in place, and makes one
        // slice of it. Whatever is not an input is zeroed before a slice is made of it.
        unsafe {
            let work = if work.is_null() { &mut [] } else { zeroed(work, self.complex_len) };
            match &self.real {
                RealAxis::None => self
                    .complex_axes(slice::from_raw_parts_mut(input.cast(), self.complex_len), work),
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
    let lines = reals.par_chunks_mut(len).zip(spectra.par_chunks_mut(len / 2 + 1));
    lines.with_min_len(TASK.div_ceil(len)).for_each_init(
        || vec![Complex::from(R::zero()); scratch],
        |scratch, (reals, spectrum)| transform(reals, spectrum, scratch),
    );
}

impl<R: RealField> HostPlan<R> {
    fn complex_axes(&self, data: &mut [Complex<R>], work: &mut [Complex<R>]) {
        for (fft, stride) in &self.axes {
            let (len, stride) = (fft.len(), *stride);
            let lines = |data: &mut [Complex<R>]| {
                data.par_chunks_mut(len * TASK.div_ceil(len)).for_each(|lines| fft.process(lines));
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
    let matrices = from.par_chunks(rows * columns).zip(to.par_chunks_mut(rows * columns));
    matrices.with_min_len(TASK.div_ceil(rows * columns)).for_each(|(from, to)| {
        let bundles = to.par_chunks_mut(BUNDLE * rows).with_min_len(TASK.div_ceil(BUNDLE * rows));
        bundles.enumerate().for_each(|(bundle, lines)| {
            let count = lines.len() / rows;
            for row in 0..rows {
                for (line, &value) in
                    from[row * columns + bundle * BUNDLE..][..count].iter().enumerate()
                {
                    lines[line * rows + row] = value;
                }
            }
        });
    });
}
