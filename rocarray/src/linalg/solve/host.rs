//! The CPU's routines, from faer. They are generic, so a program builds only the types that it uses.
//!
//! faer waits in rayon's own calls, so whatever it may spread over threads goes through [`apart`].

use bytemuck::cast_slice;
use faer::diag::{Diag, DiagMut};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::solvers::LltError;
use faer::linalg::svd::{ComputeSvdVectors, SvdParams, svd, svd_scratch};
use faer::linalg::triangular_solve as triangular;
use faer::perm::{swap_cols_idx, swap_rows_idx};
use faer::reborrow::ReborrowMut;
use faer::traits::ComplexField;
use faer::traits::math_utils::{one, real};
use faer::{Accum, Auto, Conj, Mat, MatMut, MatRef, Side, get_global_parallelism};

use super::householder::Reflectors;
use super::{Lapack, SingularVectors, System};
use crate::fusion::in_parallel;
use crate::linalg::field::sealed::Narrow;
use crate::linalg::{Field, Kind, MatmulElement, batch};
use crate::runtime::{capture, parallel::apart, profile};
use crate::session::Session;
use crate::{ArrayView, ArrayViewMut, AsArray, ForeignCall, Result, RocArray};

/// From this many multiplications, one product is worth several threads.
const SHARED_PRODUCT: usize = 1 << 17;

pub(super) struct Faer;

/// Lends `body` a column-major matrix on the CPU.
fn with<T: Field, R>(
    a: &mut RocArray<T>,
    body: impl FnOnce(MatMut<'_, T::Host>) -> R,
) -> Result<R> {
    let (rows, columns, mut call) = (a.shape()[1], a.shape()[0], ForeignCall::new("faer"));
    let start = call.write(a).cast();
    call.run(|_| {
        // SAFETY: `T::Host` is `T`, and the call holds these initialised host elements exclusively.
        body(unsafe { MatMut::from_raw_parts_mut(start, rows, columns, 1, rows as isize) })
    })
}

fn store_values<T: Field>(
    to: &mut RocArray<T::Real>,
    from: faer::diag::DiagRef<'_, T::Host>,
) -> Result<()> {
    to.copy_from_slice(cast_slice(&from.column_vector().iter().map(real).collect::<Vec<_>>()))
}

impl<T: Field> Lapack<T> for Faer {
    fn lu(&self, a: &mut RocArray<T>) -> Result<Vec<usize>> {
        with(a, |mut a| {
            let lu = apart(|| a.partial_piv_lu());
            a.copy_from(lu.U());
            a.copy_from_strict_triangular_lower(lu.L());
            lu.P().arrays().0.to_vec()
        })
    }

    fn cholesky(&self, a: &mut RocArray<T>) -> Result<Option<usize>> {
        with(a, |mut a| {
            let failure = apart(|| a.llt(Side::Lower)).map(|llt| a.copy_from(llt.L())).err();
            failure.map(|LltError::NonPositivePivot { index }| index)
        })
    }

    fn substitute(&self, system: System, a: &RocArray<T>, b: &mut RocArray<T>) -> Result<()> {
        let (side, mut call, threads) =
            (a.shape()[0], ForeignCall::new("faer"), get_global_parallelism());
        let &[columns, rows] = b.shape() else { unreachable!("the right sides form a matrix") };
        assert_eq!(rows, side, "the right sides fit the matrix");
        let (start, sides) = (call.read(a).cast::<T::Host>(), call.write(b).cast::<T::Host>());
        call.run(|_| {
            // SAFETY: `T::Host` is `T`, and the call borrows these initialised host elements.
            let a = unsafe { MatRef::from_raw_parts(start, side, side, 1, side as isize) };
            let (a, conj) =
                if system.is_adjoint() { (a.transpose(), Conj::Yes) } else { (a, Conj::No) };
            let solve = match (system.is_lower() != system.is_adjoint(), system.has_unit_diagonal())
            {
                (true, false) => triangular::solve_lower_triangular_in_place_with_conj,
                (true, true) => triangular::solve_unit_lower_triangular_in_place_with_conj,
                (false, false) => triangular::solve_upper_triangular_in_place_with_conj,
                (false, true) => triangular::solve_unit_upper_triangular_in_place_with_conj,
            };
            // SAFETY: as above. It holds `b` exclusively, whose columns are as long as those of `a`.
            let b = unsafe { MatMut::from_raw_parts_mut(sides, side, columns, 1, side as isize) };
            apart(|| solve(a, conj, b, threads));
        })
    }

    fn qr(&self, a: &mut RocArray<T>) -> Result<RocArray<T>> {
        let (rows, rank) = (a.shape()[1], a.shape()[0].min(a.shape()[1]));
        let mut q = RocArray::zeros_on(a.device(), &[rank, rows])?;
        with(a, |a| {
            with(&mut q, |mut q| {
                q.as_mut().diagonal_mut().fill(one());
                apart(|| Reflectors::of(a).apply(q));
            })
        })??;
        Ok(q)
    }

    fn svd(
        &self,
        a: &mut RocArray<T>,
        values: &mut RocArray<T::Real>,
        vectors: SingularVectors<'_, T>,
    ) -> Result<bool> {
        let mut found = Diag::zeros(values.len());
        let converged = with(a, |a| match vectors {
            None => Ok(apart(|| decompose(a, found.as_mut(), None))),
            Some([u, vh]) => with(u, |u| {
                let mut v = Mat::zeros(u.ncols(), u.ncols());
                let converged = apart(|| decompose(a, found.as_mut(), Some([u, v.as_mut()])));
                with(vh, |mut vh| vh.copy_from(v.adjoint())).map(|()| converged)
            })?,
        })??;
        store_values::<T>(values, found.as_ref()).map(|()| converged)
    }

    fn eigh(
        &self,
        a: &mut RocArray<T>,
        values: &mut RocArray<T::Real>,
        vectors: bool,
    ) -> Result<bool> {
        let found = with(a, |mut a| {
            if !vectors {
                return apart(|| a.self_adjoint_eigenvalues(Side::Lower)).ok();
            }
            let eigen = apart(|| a.self_adjoint_eigen(Side::Lower)).ok()?;
            a.copy_from(eigen.U());
            Some(eigen.S().column_vector().iter().map(real).collect())
        })?;
        found.map_or(Ok(false), |found| values.copy_from_slice(cast_slice(&found)).map(|()| true))
    }
}

/// The thin `u` and `v` of `a`, which is not wide, and its values. `u` must start as zeros. Gives
/// whether the iteration converged.
fn decompose<T: ComplexField>(
    a: MatMut<'_, T>,
    mut values: DiagMut<'_, T>,
    vectors: Option<[MatMut<'_, T>; 2]>,
) -> bool {
    // faer starts a tall matrix with its own QR, which loses columns. This ratio keeps it from that.
    let tuning = SvdParams { qr_ratio_threshold: f64::INFINITY, ..Auto::<T>::auto() };
    let (threads, (rows, side)) = (get_global_parallelism(), a.shape());
    let wanted = if vectors.is_some() { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
    let (mut u, mut v) = vectors.map(|[u, v]| (u, v)).unzip();
    let mut directly = |a: MatRef<'_, T>, mut u: Option<MatMut<'_, T>>| {
        let needs = svd_scratch::<T>(a.nrows(), side, wanted, wanted, threads, tuning.into());
        let mut memory = MemBuffer::new(needs);
        let stack = MemStack::new(&mut memory);
        let found = svd(a, values.rb_mut(), u.rb_mut(), v.rb_mut(), threads, stack, tuning.into());
        sort(values.rb_mut(), [u.rb_mut(), v.rb_mut()]);
        found.is_ok()
    };
    if rows < 2 * side {
        return directly(a.as_ref(), u);
    }
    let qr = Reflectors::of(a);
    let converged = directly(qr.r().as_ref(), u.as_mut().map(|u| u.as_mut().subrows_mut(0, side)));
    u.into_iter().for_each(|u| qr.apply(u));
    converged
}

/// Puts singular values in falling order, with their vectors. faer's divide and conquer leaves them
/// out of order if some are near underflow.
fn sort<T: ComplexField>(values: DiagMut<'_, T>, mut vectors: [Option<MatMut<'_, T>>; 2]) {
    let mut values = values.column_vector_mut();
    for first in 0..values.nrows() {
        let greater = |a: usize, b: usize| if real(&values[b]) > real(&values[a]) { b } else { a };
        let greatest = (first..values.nrows()).fold(first, greater);
        swap_rows_idx(values.rb_mut().as_mat_mut(), first, greatest);
        vectors.iter_mut().flatten().for_each(|x| swap_cols_idx(x.rb_mut(), first, greatest));
    }
}

/// Whether [`multiply`] can be called. It widens halves on the host, which a graph cannot record.
pub(in crate::linalg) fn serves<T: MatmulElement>() -> bool {
    matches!(T::KIND, Kind::Field(_)) || !capture::is_active()
}

/// `c = a b` for views on the CPU that have the same batch axes, none of them empty.
#[track_caller]
pub(in crate::linalg) fn multiply<T: MatmulElement>(
    a: &ArrayView<'_, T>,
    b: &ArrayView<'_, T>,
    c: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    if let Kind::Field(_) = T::KIND {
        // SAFETY: a field is its own wide type.
        return unsafe { multiply_as::<T, T::Wide>(a, b, c) };
    }
    let widen = |x: &ArrayView<'_, T>| {
        // An element that a broadcast repeats is widened once.
        let distinct = ArrayView::<T>::new(x.buffer, batch::distinct(&x.layout));
        let wide: Vec<T::Wide> = distinct.to_vec()?.into_iter().map(From::from).collect();
        RocArray::from_slice_on(x.device(), &wide)?.reshape(distinct.shape())
    };
    let (wide_a, wide_b, mut sums) =
        (widen(a)?, widen(b)?, RocArray::zeros_on(c.device(), c.shape())?);
    let (wide_a, wide_b) = (wide_a.broadcast(a.shape())?, wide_b.broadcast(b.shape())?);
    // SAFETY: the two types are one.
    unsafe { multiply_as::<T::Wide, T::Wide>(&wide_a, &wide_b, &mut sums.view_mut()) }?;
    c.copy_from_slice(&sums.to_vec()?.into_iter().map(Narrow::narrow).collect::<Vec<T>>())
}

/// # Safety
/// `F` must be `T`.
#[track_caller]
unsafe fn multiply_as<T: MatmulElement, F: Field>(
    a: &ArrayView<'_, T>,
    b: &ArrayView<'_, T>,
    c: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let (rank, layouts) =
        (c.shape().len() - 2, [a.layout.clone(), b.layout.clone(), c.layout.clone()]);
    let [m, k, n] = [a.shape()[rank], a.shape()[rank + 1], b.shape()[rank + 1]];
    let count: usize = c.shape()[..rank].iter().product();
    let starts = [a.raw(), b.raw(), c.raw()].map(|view| view.address(size_of::<T>()) as usize);
    profile::moved(|| layouts.iter().map(|own| batch::distinct(own).len() * size_of::<T>()).sum());
    let product = move |matrix: usize, threads| {
        let axes = &layouts[2].shape[..rank];
        let [a, b, c] = [0, 1, 2].map(|which| {
            let strides = &layouts[which].strides;
            let start = std::ptr::with_exposed_provenance_mut::<F::Host>(starts[which]);
            let start = start.wrapping_offset(batch::offset_of(matrix, axes, strides));
            (start, strides[rank], strides[rank + 1])
        });
        // SAFETY: these are one matrix of each view, which the call covers. The matrices of `c` are
        // disjoint, and `Replace` reads none of their elements.
        unsafe {
            faer::linalg::matmul::matmul(
                MatMut::from_raw_parts_mut(c.0, m, n, c.1, c.2),
                Accum::Replace,
                MatRef::from_raw_parts(a.0, m, k, a.1, a.2),
                MatRef::from_raw_parts(b.0, k, n, b.1, b.2),
                one(),
                threads,
            );
        }
    };
    let work = (m * n).saturating_mul(k);
    let body = move |session: &Session<'_>| {
        session.with_workspace(0, &mut |_| {
            if count == 1 && work >= SHARED_PRODUCT {
                apart(|| product(0, get_global_parallelism()));
            } else {
                in_parallel(count, work, &|some| some.for_each(|n| product(n, faer::Par::Seq)));
            }
            Ok(())
        })
    };
    // SAFETY: the work is inside `with_workspace`, and touches only these three stacks.
    unsafe { Session::run_or_record("matmul", &[a.buffer, b.buffer], c.buffer, &[], body) }
}
