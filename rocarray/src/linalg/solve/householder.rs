//! Householder's QR on the CPU, from faer's reflectors.
//!
//! faer's own QR guesses a rank: it drops a column whose remainder is under 16 ε × rows of its norm.
//! In `f32` with 10,000 rows that is 2%, so `q r` would not give the matrix back.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::householder::{
    apply_block_householder_on_the_left_in_place_scratch as scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as apply_sequence,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as apply_transpose,
    make_householder_in_place,
};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::ComplexField;
use faer::traits::math_utils::{eps, from_real, min_positive, one, zero};
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par, get_global_parallelism};

/// A factored matrix. It has `r` in its upper triangle, and the reflectors of `q` below that.
pub(super) struct Reflectors<'a, T> {
    factors: MatRef<'a, T>,
    /// For each block of reflectors, the triangle with which faer applies them all at once.
    triangles: Mat<T>,
}

impl<'a, T: ComplexField> Reflectors<'a, T> {
    /// Factors `a` in place. Its greatest elements must be far from overflow and underflow.
    pub fn of(mut a: MatMut<'a, T>) -> Self {
        let (rows, columns) = a.shape();
        let (count, block) = (rows.min(columns), recommended_block_size::<T>(rows, columns));
        let mut triangles = Mat::zeros(block, count);
        let mut memory = MemBuffer::new(scratch::<T>(rows, block, columns));
        let stack = MemStack::new(&mut memory);
        for first in (0..count).step_by(block) {
            let width = block.min(count - first);
            let triangle = triangles.get_mut(..width, first..first + width);
            eliminate(a.rb_mut().get_mut(first.., first..), triangle, stack);
        }
        Self { factors: faer::reborrow::IntoConst::into_const(a), triangles }
    }

    /// The square `r` of a matrix that is not wide.
    pub fn r(&self) -> Mat<T> {
        let side = self.factors.ncols();
        let mut r = Mat::zeros(side, side);
        r.copy_from_triangular_upper(self.factors.get(..side, ..));
        r
    }

    /// Overwrites `x` with the square `q` times `x`.
    pub fn apply(&self, x: MatMut<'_, T>) {
        let (block, count) = self.triangles.shape();
        let mut memory = MemBuffer::new(scratch::<T>(x.nrows(), block, x.ncols()));
        let (reflectors, threads) = (self.factors.get(.., ..count), threads_for(x.rb()));
        let stack = MemStack::new(&mut memory);
        apply_sequence(reflectors, self.triangles.rb(), Conj::No, x, threads, stack);
    }
}

/// Factors as many leading columns of `a` as `triangle` has, and applies their reflectors to the rest.
fn eliminate<T: ComplexField>(a: MatMut<'_, T>, mut triangle: MatMut<'_, T>, stack: &mut MemStack) {
    let width = triangle.ncols();
    let (mut panel, rest) = a.split_at_col_mut(width);
    if width == 1 {
        let (mut head, mut tail) = panel.rb_mut().col_mut(0).split_at_row_mut(1);
        // Near underflow a norm loses digits, and the reflector would not be orthogonal.
        if tail.norm_l2() < min_positive::<T::Real>() / eps::<T::Real>() {
            tail.fill(zero());
        }
        triangle[(0, 0)] = from_real(&make_householder_in_place(&mut head[0], tail).tau);
    } else {
        let half = width / 2;
        let (first, corner, _, second) = triangle.rb_mut().split_at_mut(half, half);
        eliminate(panel.rb_mut(), first, stack);
        eliminate(panel.rb_mut().get_mut(half.., half..), second, stack);
        inner_products(corner, panel.rb().get(half.., ..));
    }
    if rest.ncols() > 0 {
        let threads = threads_for(rest.rb());
        apply_transpose(panel.rb(), triangle.rb(), Conj::Yes, rest, threads, stack);
    }
}

/// Fills `corner` with the inner products of the first reflectors of a panel and its last ones.
/// `panel` has only the rows in which the last ones are not zero.
fn inner_products<T: ComplexField>(mut corner: MatMut<'_, T>, panel: MatRef<'_, T>) {
    use BlockStructure::{Rectangular, UnitTriangularLower};
    let (first_top, last_top, first_rest, last_rest) =
        panel.split_at(corner.ncols(), corner.nrows());
    for (mode, first, last, form) in [
        (Accum::Replace, first_top, last_top, UnitTriangularLower),
        (Accum::Add, first_rest, last_rest, Rectangular),
    ] {
        let (to, first, threads) = (corner.rb_mut(), first.adjoint(), threads_for(last));
        triangular::matmul(to, Rectangular, mode, first, Rectangular, last, form, one(), threads);
    }
}

/// Work on a small matrix is not worth waking other threads.
fn threads_for<T>(matrix: MatRef<'_, T>) -> Par {
    if matrix.nrows() * matrix.ncols() < 192 * 256 { Par::Seq } else { get_global_parallelism() }
}
