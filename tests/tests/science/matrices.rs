//! Seeded matrices of many kinds, and arithmetic on the host that does not overflow at their scales.

use rocarray::RocArray;
use rocarray_tests::Random;

use crate::support::*;

/// A generator that `SCIENCE_SEED` moves to other cases.
pub fn seeded(seed: u64) -> Random {
    Random(seed + 1000 * std::env::var("SCIENCE_SEED").map_or(0, |text| text.parse().unwrap()))
}

/// The tests take at least one case in this many. `SCIENCE_ONE_IN=1` takes them all.
pub fn effort() -> usize {
    std::env::var("SCIENCE_ONE_IN").map_or(usize::MAX, |text| text.parse().unwrap())
}

/// A stack of one matrix gives that matrix.
pub fn host<T: Sample>(array: &RocArray<T>) -> Host {
    Host::of(if array.shape().len() == 3 { array.squeeze(0).unwrap() } else { array.view() })
}

/// Whether a matrix stands alone, for a library to factor, or in a stack, for a kernel.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    Single,
    Stacked,
}

impl Form {
    /// The emulator is slow to compile the kernels, and the differential test runs them there.
    pub fn all() -> &'static [Self] {
        if rocarray_tests::on_emulator() { &[Self::Single] } else { &[Self::Single, Self::Stacked] }
    }

    pub fn upload<T: Sample>(self, a: &Host) -> RocArray<T> {
        let leading: &[usize] = if let Self::Stacked = self { &[1] } else { &[] };
        a.upload().reshape([leading, &a.shape].concat()).unwrap()
    }
}

pub fn is_double<T: Sample>() -> bool {
    T::EPSILON < 1e-10
}

/// `z` times 2 to the power of `exponent`.
pub fn shifted(z: C, exponent: i32) -> C {
    let third = 2f64.powi(exponent / 3);
    z * 2f64.powi(exponent % 3) * third * third * third
}

impl Host {
    pub fn identity(side: usize) -> Self {
        Self::matrix(side, side, |i, j| f64::from(i == j).into())
    }

    pub fn at(&self, i: usize, j: usize) -> C {
        self.data[i * self.shape[1] + j]
    }

    pub fn adjoint(&self) -> Self {
        Self::matrix(self.shape[1], self.shape[0], |i, j| self.at(j, i).conj())
    }

    /// The Hermitian matrix that the lower triangle stands for.
    pub fn hermitian(&self) -> Self {
        Self::matrix(self.shape[0], self.shape[0], |i, j| match i.cmp(&j) {
            std::cmp::Ordering::Less => self.at(j, i).conj(),
            std::cmp::Ordering::Equal => self.at(i, i).re.into(),
            std::cmp::Ordering::Greater => self.at(i, j),
        })
    }

    pub fn times_diagonal(&self, values: &Self) -> Self {
        Self::matrix(self.shape[0], self.shape[1], |i, j| self.at(i, j) * values.data[j])
    }

    pub fn greatest(&self) -> f64 {
        self.data.iter().map(|z| z.norm()).fold(0.0, f64::max)
    }

    /// The exponent of the greatest element, or 0 for zeros.
    pub fn exponent(&self) -> i32 {
        if self.greatest() == 0.0 { 0 } else { self.greatest().log2().floor() as i32 }
    }

    pub fn shifted(&self, exponent: i32) -> Self {
        let data = self.data.iter().map(|&z| shifted(z, exponent)).collect();
        Self { shape: self.shape.clone(), data }
    }
}

/// A matrix of what `part` gives, rounded to `T`.
pub fn filled<T: Sample>(rows: usize, columns: usize, mut part: impl FnMut() -> f64) -> Host {
    let data = (0..rows * columns).map(|_| T::of(C::new(part(), part())).exact()).collect();
    Host { shape: vec![rows, columns], data }
}

/// Uniform in `-1..1`.
pub fn noise<T: Sample>(seed: &mut Random, rows: usize, columns: usize) -> Host {
    filled::<T>(rows, columns, || seed.below(1 << 31) as f64 / (1 << 30) as f64 - 1.0)
}

/// Integers in `-most..=most`.
pub fn integers<T: Sample>(seed: &mut Random, rows: usize, columns: usize, most: usize) -> Host {
    filled::<T>(rows, columns, || seed.below(2 * most + 1) as f64 - most as f64)
}

/// `a` between reflections, which keep its singular values and make it dense.
pub fn mixed<T: Sample>(seed: &mut Random, mut a: Host) -> Host {
    for _ in 0..4 {
        let v = noise::<T>(seed, a.shape[0], 1);
        let (along, norm) = (v.adjoint().times(&a), v.adjoint().times(&v).data[0].re);
        let reflected = |j, i| (a.at(i, j) - v.data[i] * along.data[j] * 2.0 / norm).conj();
        a = Host::matrix(a.shape[1], a.shape[0], reflected);
    }
    a
}

/// The elements of a matrix, before it is scaled.
#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Noise,
    /// Nearly parallel columns.
    Offset,
    Zero,
    Ones,
    LowRank,
    RepeatedColumns,
    MostlyZeros,
    /// Singular values that fall to ε².
    Graded,
    /// Two singular values, each many times over.
    Clustered,
    Identity,
    Band,
}

pub const PATTERNS: [Pattern; 11] = {
    use Pattern::*;
    [
        Noise,
        Offset,
        Zero,
        Ones,
        LowRank,
        RepeatedColumns,
        MostlyZeros,
        Graded,
        Clustered,
        Identity,
        Band,
    ]
};

impl Pattern {
    pub fn make<T: Sample>(self, seed: &mut Random, m: usize, n: usize) -> Host {
        let (a, k) = (noise::<T>(seed, m, n), m.min(n));
        let only = |keeps: bool, z: C| if keeps { z } else { C::ZERO };
        let diagonal =
            |value: &dyn Fn(usize) -> f64| Host::matrix(m, n, |i, j| only(i == j, value(i).into()));
        match self {
            Self::Noise => a,
            Self::Offset => Host::matrix(m, n, |i, j| a.at(i, j) / 300.0 + 1.0),
            Self::Zero => Host::matrix(m, n, |_, _| C::ZERO),
            Self::Ones => Host::matrix(m, n, |_, _| C::ONE),
            Self::LowRank => {
                let rank = 1 + seed.below(k.div_ceil(2));
                integers::<T>(seed, m, rank, 2).times(&integers::<T>(seed, rank, n, 2)).shifted(-4)
            }
            Self::RepeatedColumns => Host::matrix(m, n, |i, j| a.at(i, j / 3)),
            Self::MostlyZeros => Host::matrix(m, n, |i, j| only(a.at(i, j).re > 0.8, a.at(i, j))),
            Self::Graded => {
                mixed::<T>(seed, diagonal(&|i| T::EPSILON.powf(2.0 * i as f64 / k as f64)))
            }
            Self::Clustered => mixed::<T>(seed, diagonal(&|i| (1 + i % 2) as f64)),
            Self::Identity => diagonal(&|_| 1.0),
            Self::Band => Host::matrix(m, n, |i, j| {
                only(i.abs_diff(j) < 2, if i == j { 2.0 } else { -1.0 }.into())
            }),
        }
    }
}

/// The elements of a well conditioned square matrix.
#[derive(Clone, Copy, Debug)]
pub enum Regular {
    Dense,
    Diagonal,
    Band,
    Triangular,
    /// Mostly zeros, with the rows in any order.
    Sparse,
}

pub const REGULAR: [Regular; 5] =
    [Regular::Dense, Regular::Diagonal, Regular::Band, Regular::Triangular, Regular::Sparse];

impl Regular {
    pub fn make<T: Sample>(self, seed: &mut Random, n: usize) -> Host {
        let a = noise::<T>(seed, n, n);
        let dominant = |keeps: &dyn Fn(usize, usize) -> bool| {
            Host::matrix(n, n, |i, j| match (i == j, keeps(i, j)) {
                (true, _) => a.at(i, j) / 4.0 + 1.5,
                (false, true) => a.at(i, j) / (n as f64).sqrt() / 2.0,
                (false, false) => C::ZERO,
            })
        };
        match self {
            Self::Dense => mixed::<T>(seed, dominant(&|_, _| true)),
            Self::Diagonal => dominant(&|_, _| false),
            Self::Band => dominant(&|i, j| i.abs_diff(j) < 2),
            Self::Triangular => dominant(&|i, j| i < j),
            Self::Sparse => {
                let (sparse, order) = (dominant(&|i, j| a.at(j, i).re > 0.5), shuffled(seed, n));
                Host::matrix(n, n, |i, j| sparse.at(order[i], j))
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Scaling {
    None,
    Huge,
    Tiny,
    Subnormal,
    Rows,
    Columns,
    Both,
    /// Rows and columns, by a thousand or so.
    Mild,
}

pub const SCALINGS: [Scaling; 8] = {
    use Scaling::*;
    [None, Huge, Tiny, Subnormal, Rows, Columns, Both, Mild]
};

/// An exponent of two for each row and each column.
pub struct Scales {
    pub rows: Vec<i32>,
    pub columns: Vec<i32>,
}

/// The exponent of 1e300, or in single precision of 1e30.
fn extreme<T: Sample>() -> i32 {
    if is_double::<T>() { 997 } else { 100 }
}

impl Scaling {
    pub fn make<T: Sample>(self, seed: &mut Random, m: usize, n: usize) -> Scales {
        let (most, subnormal) = (extreme::<T>(), if is_double::<T>() { -1040 } else { -132 });
        let (base, [down, across]) = match self {
            Self::None => (0, [0, 0]),
            Self::Huge => (most, [0, 0]),
            Self::Tiny => (-most, [0, 0]),
            Self::Subnormal => (subnormal, [0, 0]),
            Self::Rows => (0, [most, 0]),
            Self::Columns => (0, [0, most]),
            Self::Both => (0, [most / 2; 2]),
            Self::Mild => (0, [10, 10]),
        };
        let mut line = |len: usize, base: i32, reach: i32| {
            (0..len).map(|_| base - reach + seed.below(2 * reach as usize + 1) as i32).collect()
        };
        Scales { rows: line(m, base, down), columns: line(n, 0, across) }
    }
}

impl Scales {
    pub fn apply(&self, a: &Host) -> Host {
        self.shift(a, 1)
    }

    pub fn undo(&self, a: &Host) -> Host {
        self.shift(a, -1)
    }

    fn shift(&self, a: &Host, sign: i32) -> Host {
        let element = |i, j| shifted(a.at(i, j), sign * (self.rows[i] + self.columns[j]));
        Host::matrix(a.shape[0], a.shape[1], element)
    }

    pub fn has_inverse_in_range<T: Sample>(&self) -> bool {
        self.rows.iter().all(|exponent| exponent.abs() <= extreme::<T>())
    }
}
