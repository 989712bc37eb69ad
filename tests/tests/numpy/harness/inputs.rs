//! Seeded inputs. They are made on the host, so they cost no kernels.

use super::values::Sample;
use rocarray::IntoDims;
use rocarray::prelude::*;
use rocarray_tests::Random;
use std::ops::Range;

pub struct Inputs(pub Random);

impl Inputs {
    pub fn new(seed: u64) -> Self {
        Self(Random(seed))
    }

    /// Floats and complex parts in `-4..4`, integers in `-100..100` or `0..100`, and either `bool`.
    pub fn ordinary<T: Sample>(&mut self, shape: impl IntoDims) -> RocArray<T> {
        self.between(shape, ordinary_range::<T>())
    }

    /// Values, or complex parts, that are uniform over `range`. Integers round towards zero.
    pub fn between<T: Sample>(&mut self, shape: impl IntoDims, range: Range<f64>) -> RocArray<T> {
        self.array(shape, |inputs| inputs.element(&range))
    }

    /// Whole numbers from -3, or 0 if unsigned, to 3. They tie, and their sums and products are exact.
    pub fn whole<T: Sample>(&mut self, shape: impl IntoDims) -> RocArray<T> {
        self.array(shape, |inputs| {
            let mut part = || inputs.0.below(7) as f64 - 3.0;
            T::from_parts(part(), part())
        })
    }

    /// Half are ordinary, and half are drawn from [`specials`].
    pub fn extreme<T: Sample>(&mut self, shape: impl IntoDims) -> RocArray<T> {
        let (specials, range) = (T::specials(), ordinary_range::<T>());
        self.array(shape, |inputs| match specials.get(inputs.0.below(2 * specials.len())) {
            Some(&special) => special,
            None => inputs.element(&range),
        })
    }

    /// An array of whatever `element` gives.
    pub fn array<T: Sample>(
        &mut self,
        shape: impl IntoDims,
        mut element: impl FnMut(&mut Self) -> T,
    ) -> RocArray<T> {
        let shape = shape.into_dims();
        let elements: Vec<_> = (0..shape.iter().product()).map(|_: usize| element(self)).collect();
        RocArray::from(elements).reshape(&shape[..]).unwrap()
    }

    fn element<T: Sample>(&mut self, range: &Range<f64>) -> T {
        let mut part = || {
            let fraction = (self.0.bits() >> 11) as f64 / (1u64 << 53) as f64;
            range.start * (1.0 - fraction) + range.end * fraction
        };
        T::from_parts(part(), part())
    }
}

fn ordinary_range<T: Sample>() -> Range<f64> {
    match T::DTYPE {
        "bool" => 0.0..2.0,
        name if name.starts_with("uint") => 0.0..100.0,
        name if name.starts_with("int") => -100.0..100.0,
        _ => -4.0..4.0,
    }
}

/// A type's limits, zeros, subnormals, infinities, NaN, halves, and values whose squares leave its range.
/// A complex type has every pair of them.
pub fn specials<T: Sample>() -> RocArray<T> {
    RocArray::from(T::specials())
}

/// The memory behind a view in which the axes are transposed, and each has a step of -2.
pub struct Scattered<T>(RocArray<T>);

/// A copy of `x` whose [`view`](Scattered::view) equals `x`.
pub fn scattered<T: Sample>(x: &RocArray<T>) -> Scattered<T> {
    let shape: Vec<_> = x.shape().iter().rev().map(|len| 2 * len).collect();
    let mut memory = vec![T::from_parts(f64::NAN, f64::NAN); shape.iter().product()];
    for (mut position, element) in x.to_vec().unwrap().into_iter().enumerate() {
        let mut offset = 0;
        for len in x.shape().iter().rev() {
            offset = offset * 2 * len + 2 * (len - position % len) - 1;
            position /= len;
        }
        memory[offset] = element;
    }
    Scattered(RocArray::from(memory).reshape(shape).unwrap())
}

impl<T: Sample> Scattered<T> {
    pub fn view(&self) -> ArrayView<'_, T> {
        let steps: Vec<_> = self.0.shape().iter().flat_map(|_| s![..;-2]).collect();
        self.0.slice(steps).unwrap().t()
    }
}
