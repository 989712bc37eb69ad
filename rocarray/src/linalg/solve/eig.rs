//! Eigenvalues of general matrices, by faer on the host. rocSOLVER has no routine for them.
//!
//! As in NumPy, the work is done in double precision, on a balanced matrix. faer does not report an
//! iteration that fails to converge, and does not guard its vectors against overflow or a repeated
//! complex pair. So its results are checked, and it is given the matrix again with a little noise.

use faer::Mat;
use faer::traits::ComplexField;
use rayon::prelude::*;

use super::balance::{balance, isolate, restored};
use super::checks::ATTEMPTS;
use super::scalar::{is_finite, nearest, shifted, size, unit};
use super::singular::probes;
use super::stack::Stack;
use super::{diverged, from_complex, not_finite, to_complex};
use crate::array::cast;
use crate::linalg::{ArrayLike, Field};
use crate::runtime::parallel::apart;
use crate::{Complex, Result, RocArray};

type C = Complex<f64>;

/// The decomposition that [`eig`] gives, which has an example. `T` is complex.
#[derive(Debug)]
#[non_exhaustive]
pub struct Eig<T: Field> {
    /// The eigenvalues, in no particular order. Those of a real matrix are real, or in conjugate pairs.
    pub values: RocArray<T>,
    /// Eigenvectors of length 1, as columns in the same order. The greatest element of each is positive.
    pub vectors: RocArray<T>,
}

/// The eigenvalues and right eigenvectors of each square matrix. They are always complex.
///
/// The matrices are copied to the host, whose cores do the work on every back end. For a symmetric or
/// Hermitian matrix, [`eigh`](super::eigh) is far quicker.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let turn = RocArray::from(&[0.0f64, -1.0, 1.0, 0.0]).reshape([2, 2])?;
/// let eigen = linalg::eig(&turn)?;
/// let images = turn.cast::<Complex<f64>>().matmul(&eigen.vectors)?;
/// assert!((images - &eigen.vectors * &eigen.values).norm_sqr().max()? < 1e-24);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// # Errors
/// If a matrix is not finite, or the iteration does not converge.
#[track_caller]
pub fn eig<T: Field>(a: &impl ArrayLike<T>) -> Result<Eig<Complex<T::Real>>>
where
    Complex<T::Real>: Field,
{
    eig_of(&Stack::of("eig", a)?, true)
}

/// The `values` of [`eig`], without the cost of the vectors.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let turn = RocArray::from(&[0.0f64, -1.0, 1.0, 0.0]).reshape([2, 2])?;
/// assert!((linalg::eigvals(&turn)?.im().max()? - 1.0).abs() < 1e-12);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn eigvals<T: Field>(a: &impl ArrayLike<T>) -> Result<RocArray<Complex<T::Real>>>
where
    Complex<T::Real>: Field,
{
    Ok(eig_of(&Stack::of("eigvals", a)?, false)?.values)
}

#[track_caller]
fn eig_of<T: Field, Z: Field>(a: &Stack<'_, T>, has_vectors: bool) -> Result<Eig<Z>> {
    let (side, batch, elements) = (a.square_side()?, &a.batch, a.view().to_vec()?);
    let area = (side * side).max(1);
    if let Some(at) = elements.iter().position(|&z| !is_finite(z)) {
        let error = not_finite(batch.operation, [at % area / side, at % side], elements[at]);
        return Err(batch.blame(at / area, error));
    }
    let decompose = |matrix: &[T]| {
        let matrix = to_complex(matrix);
        if const { T::KIND.is_complex() } {
            decompose(Mat::from_fn(side, side, |i, j| matrix[i * side + j]), has_vectors)
        } else {
            decompose(Mat::from_fn(side, side, |i, j| matrix[i * side + j].re), has_vectors)
        }
    };
    let found: Vec<_> = apart(|| elements.par_chunks(area).map(decompose).collect());
    let (mut values, mut vectors) = (Vec::new(), Vec::new());
    for (index, one) in found.into_iter().enumerate() {
        let one = one.ok_or_else(|| batch.blame(index, diverged(batch.operation)))?;
        values.extend(one.0);
        vectors.extend(one.1);
    }
    let upload =
        |all: &[C], each: &[usize]| from_complex(&batch.device, 1, all)?.reshape(batch.with(each));
    let shown = if has_vectors { side } else { 0 };
    Ok(Eig { values: upload(&values, &[side])?, vectors: upload(&vectors, &[shown; 2])? })
}

/// The values and the row-major vectors of `a`, if the iteration converges.
fn decompose<H>(a: Mat<H>, has_vectors: bool) -> Option<(Vec<C>, Vec<C>)>
where
    H: Field + ComplexField<Real = f64>,
{
    let (side, (order, coupled)) = (a.nrows(), isolate(a.as_ref()));
    let mut a = Mat::from_fn(side, side, |i, j| a[(order[i], order[j])]);
    let exponents = balance(&mut a, coupled.clone());
    let scale = unit(a.norm_max());
    a.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|z| *z = shifted(*z, -scale));

    let (values, columns) = if coupled.is_empty() {
        let a = Mat::from_fn(side, side, |i, j| cast(a[(i, j)]));
        let columns = (0..if has_vectors { side } else { 0 }).map(|k| vector_of_triangle(&a, k));
        ((0..side).map(|k| a[(k, k)]).collect(), columns.collect())
    } else {
        (0..ATTEMPTS).find_map(|attempt| iterate(&mut a, attempt, has_vectors))?
    };
    let mut vectors = vec![C::ZERO; side * columns.len()];
    for (j, column) in columns.into_iter().enumerate() {
        order.iter().zip(restored(column, &exponents)).for_each(|(i, z)| vectors[i * side + j] = z);
    }
    Some((values.into_iter().map(|z| shifted(z, scale)).collect(), vectors))
}

/// faer's values and vectors of `a`, whose greatest element is near 1, if they pass the checks.
fn iterate<H>(a: &mut Mat<H>, attempt: usize, has_vectors: bool) -> Option<(Vec<C>, Vec<Vec<C>>)>
where
    H: Field + ComplexField<Real = f64>,
{
    let side = a.nrows();
    if attempt > 0 {
        let noise = probes(side * side * attempt);
        let elements = a.col_iter_mut().flat_map(|column| column.iter_mut());
        elements
            .zip(noise.iter().rev())
            .for_each(|(z, by)| *z = *z + nearest::<H>(by.re * f64::EPSILON));
    }
    let (values, columns): (Vec<C>, Vec<Vec<C>>) = if has_vectors {
        let eigen = a.eigen().ok()?;
        let columns = eigen.U().col_iter().map(|column| column.iter().copied().collect());
        (eigen.S().column_vector().iter().copied().collect(), columns.collect())
    } else {
        (a.eigenvalues().ok()?, Vec::new())
    };
    // The squares of the values add up to the trace of the matrix's square.
    let terms = (0..side).flat_map(|i| (0..side).map(move |j| (i, j)));
    let trace: C = terms.map(|(i, j)| cast::<H, C>(a[(i, j)] * a[(j, i)])).sum();
    let error = (values.iter().map(|z| z * z).sum::<C>() - trace).norm();
    let is_sound = error <= f64::EPSILON.sqrt() * a.squared_norm_l2()
        && columns.iter().flatten().all(|z| z.is_finite());
    is_sound.then_some((values, columns))
}

/// Eigenvector `k` of an upper triangle whose greatest element is near 1, at any length.
fn vector_of_triangle(a: &Mat<C>, k: usize) -> Vec<C> {
    let (value, mut x) = (a[(k, k)], vec![C::ZERO; a.nrows()]);
    // As in LAPACK, a repeated value counts as a slightly different one.
    let least = (f64::EPSILON * size(value)).max(1e-150);
    x[k] = C::ONE;
    for i in (0..k).rev() {
        let (gap, sum) = (value - a[(i, i)], (i + 1..=k).map(|j| a[(i, j)] * x[j]).sum::<C>());
        x[i] = sum / if size(gap) < least { least.into() } else { gap };
        let excess = unit(x[i]);
        if excess > 0 {
            x[i..=k].iter_mut().for_each(|z| *z = shifted(*z, -excess));
        }
    }
    x
}
