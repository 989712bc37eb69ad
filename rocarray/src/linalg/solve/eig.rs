//! Eigenvalues of general matrices, by faer on the host.
//!
//! As in NumPy, the work is done in double precision, on a balanced matrix. faer does not report an
//! iteration that fails to converge, and does not guard its vectors against overflow or a repeated
//! complex pair. So the results are checked, and a matrix that fails is tried again with a little noise.

use faer::Mat;
use rayon::prelude::*;

use super::balance::{Double, balance, isolate, restored};
use super::checks::ATTEMPTS;
use super::scalar::{is_finite, nearest, shifted, size, unit};
use super::singular::probes;
use super::stack::Stack;
use super::{diverged, not_finite};
use crate::array::cast;
use crate::linalg::{ArrayLike, Field};
use crate::runtime::parallel::apart;
use crate::runtime::profile;
use crate::{Complex, Element, Result, RocArray};

type C = Complex<f64>;

/// The decomposition that [`eig`] gives, which has an example. `T` is complex.
#[derive(Debug)]
#[non_exhaustive]
pub struct Eig<T: Element> {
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
    Complex<T::Real>: Element,
{
    let _call = profile::call();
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
    Complex<T::Real>: Element,
{
    let _call = profile::call();
    Ok(eig_of(&Stack::of("eigvals", a)?, false)?.values)
}

#[track_caller]
fn eig_of<T: Field>(a: &Stack<'_, T>, has_vectors: bool) -> Result<Eig<Complex<T::Real>>>
where
    Complex<T::Real>: Element,
{
    let (side, batch, elements) = (a.square_side()?, &a.batch, a.view().to_vec()?);
    let area = (side * side).max(1);
    if let Some(at) = elements.iter().position(|&z| !is_finite(z)) {
        let error = not_finite(batch.operation, [at % area / side, at % side], elements[at]);
        return Err(batch.blame(at / area, error));
    }
    let decompose = |matrix: &[T]| {
        let at = |i: usize, j: usize| cast::<T, C>(matrix[i * side + j]);
        if const { T::KIND.is_complex() } {
            decompose(Mat::from_fn(side, side, at), has_vectors)
        } else {
            decompose(Mat::from_fn(side, side, |i, j| at(i, j).re), has_vectors)
        }
    };
    let timed = profile::time_on_host(&batch.device)?;
    let found: Vec<_> = apart(|| elements.par_chunks(area).map(decompose).collect());
    drop(timed);
    let (mut values, mut vectors) = (Vec::new(), Vec::new());
    for (index, one) in found.into_iter().enumerate() {
        let one = one.ok_or_else(|| batch.blame(index, diverged(batch.operation)))?;
        values.extend(one.values);
        (0..side).for_each(|i| vectors.extend(one.vectors.iter().map(|vector| vector[i])));
    }
    let upload = |all: &[C], each: &[usize]| {
        let rounded = Vec::from_iter(all.iter().map(|z| Complex::new(cast(z.re), cast(z.im))));
        RocArray::from_slice_on(&batch.device, &rounded)?.reshape(batch.with(each))
    };
    let shown = if has_vectors { side } else { 0 };
    Ok(Eig { values: upload(&values, &[side])?, vectors: upload(&vectors, &[shown; 2])? })
}

/// Eigenvalues, and a vector for each of them or for none.
struct Pairs {
    values: Vec<C>,
    vectors: Vec<Vec<C>>,
}

/// Gives `None` if the iteration does not converge.
fn decompose<H: Double>(a: Mat<H>, has_vectors: bool) -> Option<Pairs> {
    let (side, (order, coupled)) = (a.nrows(), isolate(a.as_ref()));
    let mut a = Mat::from_fn(side, side, |i, j| a[(order[i], order[j])]);
    let exponents = balance(&mut a, coupled.clone());
    let scale = unit(a.norm_max());
    a.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|z| *z = shifted(*z, -scale));

    let Pairs { mut values, mut vectors } = if coupled.is_empty() {
        let a = Mat::from_fn(side, side, |i, j| cast(a[(i, j)]));
        let vectors = (0..if has_vectors { side } else { 0 }).map(|k| vector_of_triangle(&a, k));
        Pairs { values: (0..side).map(|k| a[(k, k)]).collect(), vectors: vectors.collect() }
    } else {
        iterate(a, has_vectors)?
    };
    values.iter_mut().for_each(|z| *z = shifted(*z, scale));
    for vector in &mut vectors {
        let ordered = restored(vector.clone(), &exponents);
        order.iter().zip(ordered).for_each(|(&i, z)| vector[i] = z);
    }
    Some(Pairs { values, vectors })
}

/// faer's results for `a`, whose greatest element is near 1, if they pass the checks.
fn iterate<H: Double>(mut a: Mat<H>, has_vectors: bool) -> Option<Pairs> {
    for attempt in 1..=ATTEMPTS {
        let found = by_faer(&a, has_vectors).filter(|pairs| is_sound(&a, pairs));
        if found.is_some() {
            return found;
        }
        let noise = probes(a.nrows() * a.ncols() * attempt);
        let elements = a.col_iter_mut().flat_map(|column| column.iter_mut());
        for (z, by) in elements.zip(noise.iter().rev()) {
            *z += nearest::<H>(by.re * f64::EPSILON);
        }
    }
    None
}

fn by_faer<H: Double>(a: &Mat<H>, has_vectors: bool) -> Option<Pairs> {
    if !has_vectors {
        return Some(Pairs { values: a.eigenvalues().ok()?, vectors: Vec::new() });
    }
    let eigen = a.eigen().ok()?;
    let vectors = eigen.U().col_iter().map(|column| column.iter().copied().collect()).collect();
    Some(Pairs { values: eigen.S().column_vector().iter().copied().collect(), vectors })
}

/// Whether the vectors are finite, and the squares of the values add up to the trace of `a`'s square.
fn is_sound<H: Double>(a: &Mat<H>, Pairs { values, vectors }: &Pairs) -> bool {
    let terms = (0..a.nrows()).flat_map(|i| (0..a.ncols()).map(move |j| a[(i, j)] * a[(j, i)]));
    let error = values.iter().map(|z| z * z).sum::<C>() - terms.map(cast::<H, C>).sum::<C>();
    error.norm() <= f64::EPSILON.sqrt() * a.squared_norm_l2()
        && (vectors.is_empty() || are_eigenvectors(a, values, vectors))
}

/// faer gives a vector of zeros for some defective matrices.
fn are_eigenvectors<H: Double>(a: &Mat<H>, values: &[C], vectors: &[Vec<C>]) -> bool {
    let side = a.nrows();
    let v = Mat::from_fn(side, side, |i, k| vectors[k][i]);
    let images = Mat::from_fn(side, side, |i, j| cast::<H, C>(a[(i, j)])) * &v;
    (0..side).all(|k| {
        let (length, residual) =
            (v.col(k).norm_l2(), images.col(k) - v.col(k) * faer::Scale(values[k]));
        length.is_normal() && residual.norm_l2() / length <= f64::EPSILON.sqrt() * a.norm_l2()
    })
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
