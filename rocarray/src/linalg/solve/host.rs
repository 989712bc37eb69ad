//! The CPU's routines, from faer. They are generic, so a program builds only the types that it uses.

use bytemuck::cast_slice;
use faer::linalg::solvers::LltError;
use faer::linalg::triangular_solve as triangular;
use faer::traits::math_utils::{one, real};
use faer::{Accum, Conj, MatMut, MatRef, Side, get_global_parallelism};
use rayon::prelude::*;

use super::{Lapack, SingularVectors, System};
use crate::linalg::field::sealed::Narrow;
use crate::linalg::{Field, Kind, MatmulElement};
use crate::{ArrayView, ArrayViewMut, ForeignCall, Result, RocArray};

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

fn store<T: Field>(to: &mut RocArray<T>, from: MatRef<'_, T::Host>) -> Result<()> {
    with(to, |mut to| to.copy_from(from))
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
            let lu = a.partial_piv_lu();
            a.copy_from(lu.U());
            a.copy_from_strict_triangular_lower(lu.L());
            lu.P().arrays().0.to_vec()
        })
    }

    fn cholesky(&self, a: &mut RocArray<T>) -> Result<Option<usize>> {
        with(a, |mut a| {
            let failure = a.llt(Side::Lower).map(|llt| a.copy_from(llt.L())).err();
            failure.map(|LltError::NonPositivePivot { index }| index)
        })
    }

    fn substitute(&self, system: System, a: &RocArray<T>, b: &mut RocArray<T>) -> Result<()> {
        let (side, mut call, threads) =
            (a.shape()[0], ForeignCall::new("faer"), get_global_parallelism());
        let start = call.read(a).cast::<T::Host>();
        call.run(|_| {
            // SAFETY: `T::Host` is `T`, and the call borrows these initialised host elements.
            let a = unsafe { MatRef::from_raw_parts(start, side, side, 1, side as isize) };
            with(b, |b| match system {
                System::Lower => triangular::solve_lower_triangular_in_place(a, b, threads),
                System::UnitLower => {
                    triangular::solve_unit_lower_triangular_in_place(a, b, threads)
                }
                System::Upper => triangular::solve_upper_triangular_in_place(a, b, threads),
                System::LowerAdjoint => {
                    triangular::solve_upper_triangular_in_place_with_conj(
                        a.transpose(),
                        Conj::Yes,
                        b,
                        threads,
                    );
                }
            })
        })?
    }

    fn qr(&self, a: &mut RocArray<T>) -> Result<RocArray<T>> {
        let (rows, rank) = (a.shape()[1], a.shape()[0].min(a.shape()[1]));
        let mut q = RocArray::zeros_on(a.device(), &[rank, rows])?;
        with(a, |a| {
            let qr = a.qr();
            a.subrows_mut(0, rank).copy_from(qr.thin_R());
            store(&mut q, qr.compute_thin_Q().as_ref())
        })??;
        Ok(q)
    }

    fn svd(
        &self,
        a: &mut RocArray<T>,
        values: &mut RocArray<T::Real>,
        vectors: SingularVectors<'_, T>,
    ) -> Result<bool> {
        let Some([u, vh]) = vectors else {
            let Ok(found) = with(a, |a| a.singular_values())? else { return Ok(false) };
            return values.copy_from_slice(cast_slice(&found)).map(|()| true);
        };
        let Ok(svd) = with(a, |a| a.thin_svd())? else { return Ok(false) };
        store(u, svd.U())?;
        with(vh, |mut vh| vh.copy_from(svd.V().adjoint()))?;
        store_values::<T>(values, svd.S()).map(|()| true)
    }

    fn eigh(
        &self,
        a: &mut RocArray<T>,
        values: &mut RocArray<T::Real>,
        vectors: bool,
    ) -> Result<bool> {
        if !vectors {
            let Ok(found) = with(a, |a| a.self_adjoint_eigenvalues(Side::Lower))? else {
                return Ok(false);
            };
            return values.copy_from_slice(cast_slice(&found)).map(|()| true);
        }
        let Ok(eigen) = with(a, |a| a.self_adjoint_eigen(Side::Lower))? else { return Ok(false) };
        store(a, eigen.U())?;
        store_values::<T>(values, eigen.S()).map(|()| true)
    }
}

/// `c = a b` for `[batch, rows, columns]` views on the CPU, none of them empty.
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
        // A matrix that the batch repeats is widened once.
        let distinct = if x.strides()[0] == 0 { x.split_at(0, 1)?.0 } else { x.clone() };
        let wide: Vec<T::Wide> = distinct.to_vec()?.into_iter().map(From::from).collect();
        RocArray::from_slice_on(x.device(), &wide)?.reshape(distinct.shape())
    };
    let (wide_a, wide_b, mut sums) =
        (widen(a)?, widen(b)?, RocArray::zeros_on(c.device(), c.shape())?);
    let (wide_a, wide_b) = (wide_a.broadcast(a.shape())?, wide_b.broadcast(b.shape())?);
    // SAFETY: the two types are one.
    unsafe { multiply_as::<T::Wide, T::Wide>(&wide_a, &wide_b, &mut sums.view_mut()) }?;
    c.copy_from_slice(&sums.to_vec()?.into_iter().map(Narrow::as_).collect::<Vec<T>>())
}

/// # Safety
/// `F` must be `T`.
#[track_caller]
unsafe fn multiply_as<T: MatmulElement, F: Field>(
    a: &ArrayView<'_, T>,
    b: &ArrayView<'_, T>,
    c: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    let (count, [m, k, n]) = (c.shape()[0], [a.shape()[1], a.shape()[2], b.shape()[2]]);
    let strides = [a.strides(), b.strides(), c.strides()].map(|all| [all[0], all[1], all[2]]);
    let mut call = ForeignCall::new("matmul");
    let starts = [call.read(a), call.read(b), call.write(c)].map(|start| start.expose_provenance());
    let product = |matrix: usize| {
        let [a, b, c] = [0, 1, 2].map(|which| {
            let [stride, down, across] = strides[which];
            let start = std::ptr::with_exposed_provenance_mut::<F::Host>(starts[which]);
            (start.wrapping_offset(matrix as isize * stride), down, across)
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
                if count == 1 { get_global_parallelism() } else { faer::Par::Seq },
            );
        }
    };
    call.run(|_| (0..count).into_par_iter().for_each(&product as &(dyn Fn(usize) + Sync)))
}
