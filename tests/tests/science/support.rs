//! Arrays on the host in `Complex<f64>`, which the device's results are compared with.

use rocarray::linalg::MatmulElement;
use rocarray::prelude::*;
use rocarray_tests::Random;

pub type C = Complex<f64>;

pub trait Sample: MatmulElement {
    const EPSILON: f64;
    /// A real type drops the imaginary part.
    fn of(z: C) -> Self;
    fn exact(self) -> C;
}

macro_rules! samples {
    ($($t:ty: $epsilon:expr, |$z:ident| $of:expr, |$x:ident| $exact:expr;)*) => {$(
        impl Sample for $t {
            const EPSILON: f64 = $epsilon;
            fn of($z: C) -> Self {
                $of
            }
            fn exact(self) -> C {
                let $x = self;
                $exact
            }
        }
    )*};
}

samples! {
    f16: 1.0 / 1024.0, |z| f16::from_f64(z.re), |x| x.to_f64().into();
    bf16: 1.0 / 128.0, |z| bf16::from_f64(z.re), |x| x.to_f64().into();
    f32: f32::EPSILON as f64, |z| z.re as f32, |x| f64::from(x).into();
    f64: f64::EPSILON, |z| z.re, |x| x.into();
    Complex<f32>: f32::EPSILON as f64, |z| Complex::new(z.re as f32, z.im as f32), |x| C::new(x.re.into(), x.im.into());
    C: f64::EPSILON, |z| z, |x| x;
}

/// One test for each type that `$check` is generic over.
macro_rules! for_types {
    ($check:ident: $($name:ident = $t:ty),*) => {
        mod $check {$(
            #[test]
            fn $name() {
                super::$check::<$t>();
            }
        )*}
    };
    ($($check:ident),*) => {$(
        crate::support::for_types!($check: single = f32, double = f64,
            complex_single = rocarray::Complex<f32>, complex_double = rocarray::Complex<f64>);
    )*};
}
pub(crate) use for_types;

#[derive(Clone, Debug)]
pub struct Host {
    pub shape: Vec<usize>,
    pub data: Vec<C>,
}

impl Host {
    pub fn of<T: Sample>(view: ArrayView<'_, T>) -> Self {
        Self {
            shape: view.shape().into(),
            data: view.to_vec().unwrap().into_iter().map(T::exact).collect(),
        }
    }

    pub fn matrix(rows: usize, columns: usize, element: impl Fn(usize, usize) -> C) -> Self {
        let data = (0..rows * columns).map(|at| element(at / columns, at % columns)).collect();
        Self { shape: vec![rows, columns], data }
    }

    pub fn upload<T: Sample>(&self) -> RocArray<T> {
        RocArray::from(self.data.iter().copied().map(T::of).collect::<Vec<_>>())
            .reshape(&self.shape)
            .unwrap()
    }

    /// NumPy's `matmul`, by its definition.
    pub fn times(&self, other: &Self) -> Self {
        let (mut a, mut b) = (self.shape.clone(), other.shape.clone());
        let m = (a.len() > 1).then(|| a.remove(a.len() - 2));
        let n = (b.len() > 1).then(|| b.pop().unwrap());
        let (k, _) = (a.pop().unwrap(), b.pop());
        let rank = a.len().max(b.len());
        let [a, b] = [a, b].map(|batch| [vec![1; rank - batch.len()], batch].concat());
        let batch: Vec<_> = a.iter().zip(&b).map(|(&a, &b)| if a == 1 { b } else { a }).collect();
        let (rows, columns, mut data) = (m.unwrap_or(1), n.unwrap_or(1), Vec::new());
        for index in indices(&batch) {
            let [left, right] = [&a, &b].map(|own| flatten(&index, own));
            let (a, b) = (&self.data[left * rows * k..], &other.data[right * k * columns..]);
            for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                // Written out, since iterators and operators are slow in a debug build.
                let (mut sum, mut p) = (C::ZERO, 0);
                while p < k {
                    let (x, y) = (a[i * k + p], b[p * columns + j]);
                    sum.re += x.re * y.re - x.im * y.im;
                    sum.im += x.re * y.im + x.im * y.re;
                    p += 1;
                }
                data.push(sum);
            }
        }
        Self { shape: batch.into_iter().chain(m).chain(n).collect(), data }
    }

    /// Fails unless each element is within `tolerance` of the expected one, relative to the greatest.
    #[track_caller]
    pub fn assert_near(&self, expected: &Self, tolerance: f64) {
        assert_eq!(self.shape, expected.shape);
        let bound = tolerance * expected.data.iter().map(|z| z.norm()).fold(1.0, f64::max);
        for (at, (got, wanted)) in self.data.iter().zip(&expected.data).enumerate() {
            let shape = &self.shape;
            assert!(
                (got - wanted).norm() <= bound,
                "element {at} of {shape:?} is {got}, not {wanted}"
            );
        }
    }
}

/// Every index of `shape`, in row-major order.
pub fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut index = vec![0; shape.len()];
        for (digit, len) in index.iter_mut().zip(shape).rev() {
            (*digit, flat) = (flat % len, flat / len);
        }
        index
    })
}

/// The row-major position of an index, which wraps around each axis.
pub fn flatten(index: &[usize], shape: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |flat, (i, len)| flat * len + i % len)
}

pub fn shuffled(seed: &mut Random, len: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..len).collect();
    (1..len).for_each(|at| order.swap(at, seed.below(at + 1)));
    order
}

/// An array whose parts are multiples of 1/64 in `-1..1`, which every type holds exactly.
pub fn random<T: Sample>(random: &mut Random, shape: &[usize]) -> RocArray<T> {
    let mut part = || random.below(128) as f64 / 64.0 - 1.0;
    let data = (0..shape.iter().product()).map(|_: usize| C::new(part(), part())).collect();
    Host { shape: shape.into(), data }.upload()
}

/// An array of NaN, for a result to overwrite.
pub fn poisoned<T: Sample>(shape: &[usize]) -> RocArray<T> {
    Host { shape: shape.into(), data: vec![C::new(f64::NAN, f64::NAN); shape.iter().product()] }
        .upload()
}

pub fn matrix<const N: usize>(rows: &[[f64; N]]) -> RocArray<f64> {
    RocArray::from(rows.as_flattened()).reshape([rows.len(), N]).unwrap()
}

#[track_caller]
pub fn message<T: std::fmt::Debug>(result: rocarray::Result<T>) -> String {
    result.unwrap_err().to_string()
}
