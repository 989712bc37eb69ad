//! Operators and traits of a user's own, on the current device.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use num_traits::Float;
use rocarray::prelude::*;

use crate::fault;

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Vector {
    x: i32,
    y: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Dual<T: Float>(T, T);

#[derive(Clone, Copy, DeviceStruct)]
struct Matrix([Vector; 2]);

#[roc_device]
impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

#[roc_device]
impl AddAssign<i32> for Vector {
    fn add_assign(&mut self, step: i32) {
        self.y += step;
    }
}

#[roc_device]
impl Neg for Vector {
    type Output = Vector;

    fn neg(self) -> Vector {
        -1 * self
    }
}

#[roc_device]
impl Mul for Vector {
    type Output = i32;

    fn mul(self, Vector { x, y }: Vector) -> i32 {
        self.x * x + self.y * y
    }
}

#[roc_device]
impl Mul<Vector> for i32 {
    type Output = Vector;

    fn mul(self, mut vector: Vector) -> Vector {
        vector.x *= self;
        vector.y *= self;
        vector
    }
}

#[roc_device]
impl Div<i32> for Vector {
    type Output = Self;

    fn div(self, by: i32) -> Self {
        Self { x: self.x / by, y: self.y / by }
    }
}

#[roc_device]
impl Mul<Vector> for Matrix {
    type Output = Vector;

    fn mul(self, vector: Vector) -> Vector {
        Vector { x: self.0[0] * vector, y: self.0[1] * vector }
    }
}

#[roc_device]
impl<T: Float> Mul<T> for Dual<T> {
    type Output = Self;

    fn mul(self, factor: T) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

#[roc_device]
fn double<T: Copy + Add<Output = T>>(value: T) -> T {
    value + value
}

#[test]
fn operators_are_device_code() -> rocarray::Result<()> {
    #[roc_kernel]
    fn apply(by: i32, v: &mut [Vector], d: &mut [Dual<f32>]) {
        let turn = Matrix([Vector { x: 0, y: -1 }, Vector { x: 1, y: 0 }]);
        let mut turned = turn * v[0];
        turned += 1;
        v[0] = double(-turned) / by;
        v[0] += 100;
        v[1] = double(v[1]);
        d[0] = d[0] * 2.0;
    }
    let mut v = RocArray::from(&[Vector { x: 3, y: 5 }, Vector { x: i32::MAX, y: 1 }]);
    let mut d = RocArray::from(&[Dual(1.5, -1.0)]);
    apply(2, &mut v, &mut d).launch(1)?;
    assert_eq!(v.to_vec()?, [Vector { x: 5, y: 96 }, Vector { x: -2, y: 2 }]);
    assert_eq!(d.to_vec()?, [Dual(3.0, -2.0)]);
    apply(0, &mut v, &mut d).launch(1)?;
    let fault = fault();
    assert_eq!((fault.reason(), fault.expression()), ("attempt to divide by zero", "self.x / by"));
    Ok(())
}

#[test]
fn generic_code_refuses_an_unmarked_operator() -> rocarray::Result<()> {
    #[roc_kernel]
    fn subtract<T: std::ops::Sub<Output = T>>(v: &mut [T]) {
        v[0] = v[0] - v[1];
    }
    let error = subtract(&mut RocArray::<Vector>::zeros(2)?).launch(1).unwrap_err().to_string();
    assert!(error.contains("`#[roc_device]`") && error.contains("v[0] - v[1]"), "{error}");
    Ok(())
}

#[roc_device]
trait Monoid {
    const NAME: u32;

    fn identity() -> Self;

    fn combine(self, other: &Self) -> Self;

    fn absorb(&mut self, values: &[Self]) {
        for value in values {
            *self = Self::combine(*self, value);
        }
    }
}

#[roc_device]
impl Monoid for u32 {
    const NAME: u32 = 1;

    fn identity() -> Self {
        1
    }

    fn combine(self, other: &u32) -> u32 {
        self * other
    }
}

#[roc_device]
impl<T: Float> Monoid for Dual<T> {
    const NAME: u32 = 2;

    fn identity() -> Self {
        Self(T::zero(), T::zero())
    }

    fn combine(self, other: &Self) -> Self {
        Self(self.0 + other.0, self.1.max(other.1))
    }

    fn absorb(&mut self, values: &[Self]) {
        *self = self.combine(&values[0]);
    }
}

#[test]
fn generic_kernels_call_trait_methods() -> rocarray::Result<()> {
    #[roc_kernel]
    fn reduce<M: Monoid>(values: &[M], out: &mut [M]) {
        let mut total = M::identity();
        for _ in 0..M::NAME {
            total.absorb(values);
        }
        out[0] = total.combine(&values[1]);
    }
    let mut product = RocArray::zeros(1)?;
    reduce(&RocArray::from(&[2u32, 3, 5]), &mut product).launch(1)?;
    assert_eq!(product.to_vec()?, [90]);
    let mut dual = RocArray::zeros(1)?;
    reduce(&RocArray::from(&[Dual(1.0f64, 7.0), Dual(0.5, 3.0)]), &mut dual).launch(1)?;
    assert_eq!(dual.to_vec()?, [Dual(2.5, 7.0)]);
    Ok(())
}
