//! LAPACK's factorisations, with its conventions for where the results lie.

use crate::{C, Columns};

fn dot(x: &[C], y: &[C]) -> C {
    x.iter().zip(y).map(|(x, y)| x.conj() * y).sum()
}

fn identity(rows: usize, columns: usize) -> Columns {
    (0..columns).map(|j| (0..rows).map(|i| f64::from(i == j).into()).collect()).collect()
}

/// Gives the row that each step swapped in, and the first zero pivot.
pub fn lu(a: &mut Columns) -> (Vec<usize>, Option<usize>) {
    let (rows, mut swaps, mut zero) = (a[0].len(), Vec::new(), None);
    for k in 0..rows.min(a.len()) {
        let larger =
            |best: usize, i: usize| if a[k][i].l1_norm() > a[k][best].l1_norm() { i } else { best };
        let pivot = (k..rows).fold(k, larger);
        a.iter_mut().for_each(|column| column.swap(k, pivot));
        swaps.push(pivot);
        if a[k][k] == C::ZERO {
            zero.get_or_insert(k);
            continue;
        }
        for i in k + 1..rows {
            let factor = a[k][i] / a[k][k];
            a[k][i] = factor;
            a[k + 1..].iter_mut().for_each(|column| column[i] = column[i] - factor * column[k]);
        }
    }
    (swaps, zero)
}

/// Gives the first pivot that is not positive.
pub fn cholesky(a: &mut Columns) -> Option<usize> {
    for j in 0..a.len() {
        for i in j..a.len() {
            let rest = a[j][i] - (0..j).map(|k| a[k][i] * a[k][j].conj()).sum::<C>();
            if i == j && rest.re <= 0.0 {
                return Some(j);
            }
            a[j][i] = if i == j { rest.re.sqrt().into() } else { rest / a[j][j] };
        }
    }
    None
}

/// Applies `1 - scale v vᴴ` from row `k` down, where `v` is a 1 and then what `stored` has below that row.
fn reflect(stored: &[C], k: usize, scale: C, column: &mut [C]) {
    let along = scale * (column[k] + dot(&stored[k + 1..], &column[k + 1..]));
    column[k] -= along;
    column.iter_mut().zip(stored).skip(k + 1).for_each(|(x, v)| *x -= along * v);
}

/// Leaves `r` and Householder's reflectors in `a`, and gives their scales.
pub fn qr(a: &mut Columns) -> Vec<C> {
    let rank = a.len().min(a[0].len());
    let step = |k: usize| {
        let (done, rest) = a.split_at_mut(k + 1);
        let column: &mut Vec<C> = &mut done[k];
        let (head, norm) = (column[k], dot(&column[k..], &column[k..]).re.sqrt());
        // rocarray scales a matrix first, so this is far below its rounding. The squares of
        // anything smaller lose digits.
        if norm < 1e-140 {
            return C::ZERO;
        }
        let diagonal = -norm.copysign(head.re);
        column[k + 1..].iter_mut().for_each(|x| *x /= head - diagonal);
        column[k] = diagonal.into();
        let scale = (diagonal - head) / diagonal;
        rest.iter_mut().for_each(|other| reflect(column, k, scale.conj(), other));
        scale
    };
    (0..rank).map(step).collect()
}

/// The leading columns of the product of the reflectors.
pub fn orthogonal_factor(reflectors: &Columns, scales: &[C]) -> Columns {
    let mut q = identity(reflectors[0].len(), reflectors.len());
    for (k, &scale) in scales.iter().enumerate().rev() {
        q.iter_mut().for_each(|column| reflect(&reflectors[k], k, scale, column));
    }
    q
}

/// Each singular value with its left and right vectors, greatest first, by one-sided Jacobi
/// rotations. `a` is not wide.
pub fn svd(mut a: Columns) -> Vec<(f64, Vec<C>, Vec<C>)> {
    let (n, mut v) = (a.len(), identity(a.len(), a.len()));
    let negligible = 1e-40 * a.iter().map(|column| dot(column, column).re).sum::<f64>();
    for _sweep in 0..30 {
        let mut rotated = false;
        for (p, q) in (0..n).flat_map(|q| (0..q).map(move |p| (p, q))) {
            let (pp, qq, pq) = (dot(&a[p], &a[p]).re, dot(&a[q], &a[q]).re, dot(&a[p], &a[q]));
            if pp.min(qq) <= negligible || pq.norm() <= 1e-15 * (pp * qq).sqrt() {
                continue;
            }
            rotated = true;
            let (sin, cos) = ((2.0 * pq.norm() / (qq - pp)).atan() / 2.0).sin_cos();
            for matrix in [&mut a, &mut v] {
                for i in 0..matrix[p].len() {
                    let (x, y) = (matrix[p][i], matrix[q][i] * pq.conj() / pq.norm());
                    (matrix[p][i], matrix[q][i]) = (cos * x - sin * y, sin * x + cos * y);
                }
            }
        }
        if !rotated {
            break;
        }
    }
    let norm = |column: &[C]| dot(column, column).re.sqrt();
    let mut pairs: Vec<_> = a.into_iter().zip(v).collect();
    pairs.sort_by(|a, b| norm(&b.0).total_cmp(&norm(&a.0)));
    // QR gives the directions of the columns, and orthogonal ones for those that are negligible.
    let mut factors: Columns = pairs.iter().map(|pair| pair.0.clone()).collect();
    let scales = qr(&mut factors);
    let q = orthogonal_factor(&factors, &scales);
    let left = |k: usize| q[k].iter().map(|x| x * factors[k][k].re.signum()).collect();
    pairs.into_iter().enumerate().map(|(k, (column, v))| (norm(&column), left(k), v)).collect()
}

/// Each eigenvalue of the Hermitian matrix that the lower triangle gives, least first, with its
/// vector. Once a shift has made them positive, they are its singular values.
pub fn eigen(lower: &Columns) -> Vec<(f64, Vec<C>)> {
    let n = lower.len();
    let element = |i: usize, j: usize| if i < j { lower[i][j].conj() } else { lower[j][i] };
    let mut a: Columns = (0..n).map(|j| (0..n).map(|i| element(i, j)).collect()).collect();
    let shift = a.iter().map(|column| dot(column, column).re).sum::<f64>().sqrt();
    a.iter_mut().enumerate().for_each(|(k, column)| column[k] = (column[k].re + shift).into());
    svd(a).into_iter().rev().map(|(value, _, vector)| (value - shift, vector)).collect()
}
