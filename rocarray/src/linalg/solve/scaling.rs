//! Scales a matrix's rows and columns by powers of two, which rounds only what underflows.
//!
//! Not every library guards against overflow and underflow, and a choice of pivots is only good if
//! the rows are of like size. The work is done on exponents, which cannot overflow themselves.

use super::scalar::{NOT_FINITE, ZERO};
use super::{kernels, matching, reals, reals_mut};
use crate::array::cast;
use crate::linalg::Field;
use crate::{ArrayOps, Reductions, Result, RocArray, select};

/// Exponents up to this magnitude are left as they are.
pub(super) const MODEST: i32 = 10;

/// Up to this side, searching on the host for the best scaling costs little.
const SMALL: usize = 512;

/// An exponent for each row and each column. A single one serves them all.
#[derive(Clone, PartialEq)]
pub(super) struct Exponents {
    pub rows: Vec<i32>,
    pub columns: Vec<i32>,
}

impl Exponents {
    pub fn of_columns(columns: Vec<i32>) -> Self {
        Self { rows: vec![0], columns }
    }

    /// The greatest exponent in each column of `a`, and in each row if `a` is square. A line of zeros
    /// has [`ZERO`].
    #[track_caller]
    pub fn greatest<T: Field>(a: &RocArray<T>) -> Result<Self> {
        Self::greatest_less(a, &[])
    }

    #[track_caller]
    fn greatest_less<T: Field>(a: &RocArray<T>, less: &[i32]) -> Result<Self> {
        let (rows, count) = (a.shape()[1], a.shape()[0]);
        let lines = if a.is_empty() { 0 } else { count + if rows == count { rows } else { 0 } };
        let mut columns = vec![ZERO; lines];
        if lines > 0 {
            let mut found = RocArray::from_slice_on(a.device(), &columns)?;
            let less = RocArray::from_slice_on(a.device(), less)?;
            kernels::greatest_exponents(&reals(a), &less, &mut found).launch([rows, count])?;
            columns = found.to_vec()?;
        }
        Ok(Self { rows: columns.split_off(count.min(lines)), columns })
    }

    /// Whether these [`greatest`](Self::greatest) exponents are those of a finite matrix.
    pub fn are_finite(&self) -> bool {
        !self.columns.contains(&NOT_FINITE)
    }

    /// From these [`greatest`](Self::greatest) exponents, those that bring each column near 1.
    pub fn for_each_column(&self) -> Self {
        Self::of_columns(self.columns.iter().map(|&exponent| if_extreme(exponent)).collect())
    }

    /// From these [`greatest`](Self::greatest) exponents, the one that brings the whole near 1. Even
    /// a modest one counts, because faer's divide and conquer has absolute tolerances.
    pub fn for_the_whole(&self) -> Self {
        let greatest = self.columns.iter().copied().max();
        Self::of_columns(vec![greatest.filter(|&exponent| exponent != ZERO).unwrap_or(0)])
    }

    /// From these [`greatest`](Self::greatest) exponents of square `a`, those that bring the
    /// greatest element of every row and column near 1. They are zeros if `a` is well scaled.
    #[track_caller]
    pub fn for_rows_and_columns<T: Field>(&self, a: &RocArray<T>) -> Result<Self> {
        let ends = |line: &[i32]| {
            (line.iter().copied().min().unwrap_or(0), line.iter().copied().max().unwrap_or(0))
        };
        let ((least_row, most), (least_column, _)) = (ends(&self.rows), ends(&self.columns));
        let zeros = vec![0; self.rows.len()];
        // A line of zeros makes the matrix singular, however it is scaled.
        if least_row.min(least_column) == ZERO {
            return Ok(Self { columns: zeros.clone(), rows: zeros });
        }
        if most - least_row <= MODEST {
            let is_modest = most - least_column <= MODEST && most.abs() <= MODEST;
            let columns = if is_modest { &zeros } else { &self.columns }.clone();
            return Ok(Self { rows: zeros, columns });
        }
        let second = Self::greatest_less(a, &[&self.columns[..], &self.rows].concat())?;
        let rows_first = Self { rows: self.rows.clone(), columns: second.columns };
        let columns_first = Self { rows: second.rows, columns: self.columns.clone() };
        if zeros.len() > SMALL {
            // A large row raises the greatest exponent of many columns, and the reverse. So the
            // lines with the lesser sum are the ones that are out of scale, and they go first.
            let sum = |line: &[i32]| line.iter().map(|&exponent| i64::from(exponent)).sum::<i64>();
            return Ok(if sum(&self.rows) < sum(&self.columns) {
                rows_first
            } else {
                columns_first
            });
        }
        let all = all_exponents(a)?;
        let start = std::cmp::min_by_key(rows_first, columns_first, |start| start.shortfall(&all));
        Ok(matching::scaling(&all, &start, spare_range::<T>()).unwrap_or(start))
    }

    /// How far below 1 these exponents leave the elements, in all. `all` has the elements' exponents.
    fn shortfall(&self, all: &[i16]) -> i64 {
        let taken = self.columns.iter().flat_map(|j| self.rows.iter().map(move |i| i + j));
        let elements = taken.zip(all).filter(|&(_, &own)| own != i16::MIN);
        elements.map(|(taken, &own)| i64::from(taken) - i64::from(own)).sum()
    }

    /// From the exponents of a `diagonal`, the same ones for the rows and the columns that bring it
    /// near 1. They are zeros if it is far from overflow and underflow, or has a zero.
    pub fn for_the_diagonal<T: Field>(mut diagonal: Vec<i32>) -> Self {
        let limit = if T::KIND.is_double() { 128 } else { 24 };
        let needed = !diagonal.contains(&ZERO) && diagonal.iter().any(|e| e.abs() > limit);
        diagonal.iter_mut().for_each(|exponent| *exponent = if needed { *exponent / 2 } else { 0 });
        Self { rows: diagonal.clone(), columns: diagonal }
    }

    /// Improves these exponents for square `a`, which is not scaled, so that no element is much above
    /// 1 and some order of the rows has a diagonal near 1. Gives `None` if that changes little.
    ///
    /// Scaling by the greatest elements can fall far short of that for a matrix with many zeros.
    /// This works on the host, so it is kept for the matrices that need it.
    #[track_caller]
    pub fn improved<T: Field>(&self, a: &RocArray<T>) -> Result<Option<Self>> {
        let Some(better) = matching::scaling(&all_exponents(a)?, self, spare_range::<T>()) else {
            return Ok(None);
        };
        let changes = better.rows.iter().zip(&self.rows).map(|(new, old)| new - old);
        let moved = |(new, old): (&i32, &i32)| (new - old).abs() > MODEST;
        let differs =
            spread(changes) > MODEST || better.columns.iter().zip(&self.columns).any(moved);
        Ok(differs.then_some(better))
    }

    pub fn rows_differ(&self) -> bool {
        self.rows.windows(2).any(|pair| pair[0] != pair[1])
    }

    /// Whether both the rows and the columns are scaled far apart.
    pub fn are_two_sided(&self) -> bool {
        [&self.rows, &self.columns].into_iter().all(|line| spread(line.iter().copied()) > 3)
    }

    pub fn are_zero(&self) -> bool {
        self.rows.iter().chain(&self.columns).all(|&exponent| exponent == 0)
    }

    /// Divides each element by 2 to the power of its row's and its column's exponent.
    #[track_caller]
    pub fn divide<T: Field>(&self, a: &mut RocArray<T>) -> Result<()> {
        self.apply(-1, a)
    }

    /// Undoes [`divide`](Self::divide).
    #[track_caller]
    pub fn multiply<T: Field>(&self, a: &mut RocArray<T>) -> Result<()> {
        self.apply(1, a)
    }

    #[track_caller]
    fn apply<T: Field>(&self, sign: i32, a: &mut RocArray<T>) -> Result<()> {
        let Some(Scaled { rows, columns }) = Scaled::of(a.device(), self)? else { return Ok(()) };
        shift(&rows, &columns, sign, a)
    }
}

/// The exponent of each element of square `a`, with `i16::MIN` for zero.
#[track_caller]
fn all_exponents<T: Field>(a: &RocArray<T>) -> Result<Vec<i16>> {
    let mut all = RocArray::zeros_on(a.device(), a.shape())?;
    kernels::exponents(&reals(a), &mut all.t_mut()).launch([a.shape()[0]; 2])?;
    all.to_vec()
}

/// How much of a type's range of exponents may be spent on better pivots.
fn spare_range<T: Field>() -> i32 {
    if T::KIND.is_double() { 256 } else { 48 }
}

fn spread(exponents: impl Iterator<Item = i32> + Clone) -> i32 {
    exponents.clone().max().unwrap_or(0) - exponents.min().unwrap_or(0)
}

fn if_extreme(exponent: i32) -> i32 {
    if exponent == ZERO || exponent.abs() <= MODEST { 0 } else { exponent }
}

/// The exponent of each element of the diagonal of square `a`.
#[track_caller]
pub(super) fn diagonal_exponents<T: Field>(a: &RocArray<T>) -> Result<Vec<i32>> {
    let exponent = |size: f64| if size == 0.0 { ZERO } else { libm::ilogb(size) };
    Ok(super::diagonal(a)?.iter().map(|z| exponent(z.re.abs().max(z.im.abs()))).collect())
}

#[track_caller]
fn shift<T: Field>(
    rows: &RocArray<i32>,
    columns: &RocArray<i32>,
    sign: i32,
    a: &mut RocArray<T>,
) -> Result<()> {
    let mut a = reals_mut(a);
    let items = [a.shape()[0], a.shape()[1]];
    kernels::shift(rows, columns, sign, &mut a).launch(items)
}

/// Overwrites the right sides `x` with the solutions, given a way to `solve` a system that needed no
/// scaling. A right side near either end of the range is moved inwards meanwhile, because the sums
/// in a substitution can exceed it by the condition number.
#[track_caller]
pub(super) fn solve_in_range<T: Field>(
    x: &mut RocArray<T>,
    solve: impl FnOnce(&mut RocArray<T>) -> Result<()>,
) -> Result<()> {
    let (limit, room) = if T::KIND.is_double() { (960, 64) } else { (96, 32) };
    let power = |exponent| cast::<_, T::Real>(2f64.powi(exponent));
    let shape = [x.shape()[0], x.shape()[1] * super::parts::<T>()];
    let columns = reals(x).permute([1, 0, 2])?.reshape(shape)?;
    let size = (&columns).abs().max_axis(1).insert_axis(1);
    let raising = select(size.clone().lt(power(-limit)), power(room), power(0));
    let factors = select(size.gt(power(limit)), power(-room), raising).eval()?;
    reals_mut(x).update(|x| x * &factors)?;
    solve(x)?;
    reals_mut(x).update(|x| x / &factors)
}

/// The [`Exponents`] that a matrix is scaled by, on its device.
pub(super) struct Scaled {
    rows: RocArray<i32>,
    columns: RocArray<i32>,
}

impl Scaled {
    /// `None` if the exponents are zeros.
    pub fn of(device: &crate::Device, exponents: &Exponents) -> Result<Option<Self>> {
        if exponents.are_zero() {
            return Ok(None);
        }
        let upload = |exponents| RocArray::from_slice_on(device, exponents);
        Ok(Some(Self { rows: upload(&exponents.rows)?, columns: upload(&exponents.columns)? }))
    }

    /// Overwrites the right sides `x` with the solutions, given a way to `solve` the scaled system.
    /// Each right side gets a scale of its own, which keeps it in range meanwhile.
    #[track_caller]
    pub fn solve<T: Field>(
        &self,
        x: &mut RocArray<T>,
        solve: impl FnOnce(&mut RocArray<T>) -> Result<()>,
    ) -> Result<()> {
        let count = x.shape()[0];
        let mut centres = RocArray::zeros_on(x.device(), &[count])?;
        kernels::centres(&reals(x), &self.rows, &mut centres).launch(count)?;
        shift(&self.rows, &centres, -1, x)?;
        solve(x)?;
        centres.update(|centre| -centre)?;
        shift(&self.columns, &centres, -1, x)
    }
}
