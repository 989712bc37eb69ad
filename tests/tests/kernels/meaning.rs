//! Names, scopes and attributes in device code mean what they mean to rustc.

use std::ops::{Add, Mul, Sub};

use rocarray::Result;
use rocarray::prelude::*;

#[test]
fn a_statement_under_a_false_cfg_does_not_run() -> Result<()> {
    #[roc_kernel]
    fn store(y: &mut [u32]) {
        let i = global_id().x;
        y[i] = 1;
        #[cfg(any())]
        {
            y[i] = 2;
        }
    }
    let mut y = RocArray::zeros(2)?;
    store(&mut y).launch(2)?;
    assert_eq!(y.to_vec()?, [1, 1]);
    Ok(())
}

/// rustc never checks code under a false `cfg`, so it can hold a write through an unset reference.
#[test]
fn code_that_was_not_borrow_checked_does_not_run() -> Result<()> {
    #[roc_kernel]
    #[allow(unused_mut, clippy::needless_late_init, reason = "the reference starts unset")]
    fn store(y: &mut [u32]) {
        let mut place: &mut u32;
        #[cfg(any())]
        {
            *place = 9;
        }
        place = &mut y[0];
        *place = 1;
    }
    let run = || {
        let mut y = RocArray::zeros(1)?;
        store(&mut y).launch(1)?;
        assert_eq!(y.to_vec()?, [1]);
        Ok(())
    };
    // The CPU goes first, so that a wild write ends this process before it can reach a GPU.
    Device::cpu().scope(run)?;
    run()
}

#[test]
fn a_traits_new_is_not_the_complex_constructor() -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
    struct Span {
        low: f32,
        high: f32,
    }
    #[roc_device]
    trait Around {
        fn new(centre: f32, radius: f32) -> Self;
    }
    #[roc_device]
    impl Around for Span {
        fn new(centre: f32, radius: f32) -> Self {
            Span { low: centre - radius, high: centre + radius }
        }
    }
    #[roc_kernel]
    fn make<T: Around + Element>(out: &mut [T]) {
        out[0] = T::new(10.0, 1.0);
    }
    let mut out = RocArray::zeros(1)?;
    make::<Span>(&mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [Span { low: 9.0, high: 11.0 }]);
    Ok(())
}

#[test]
fn a_struct_called_complex_keeps_its_own_constructor() -> Result<()> {
    #[derive(Clone, Copy, DeviceStruct)]
    struct Complex {
        re: f32,
        im: f32,
    }
    #[roc_device]
    impl Complex {
        fn new(re: f32, im: f32) -> Self {
            Complex { re: re * 2.0, im }
        }
    }
    #[roc_kernel]
    fn make(out: &mut [f32]) {
        out[0] = Complex::new(1.0, 3.0).re;
    }
    let mut out = RocArray::zeros(1)?;
    make(&mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [2.0]);
    Ok(())
}

#[test]
fn a_macros_variable_does_not_hide_its_callers() -> Result<()> {
    macro_rules! scaled {
        ($name:ident, |$x:ident| $value:expr) => {
            #[roc_kernel]
            fn $name(y: &mut [f32]) {
                let i = global_id().x;
                let $x = y[i];
                let a = 100.0f32;
                y[i] = a * $value;
            }
        };
    }
    scaled!(next, |a| a + 1.0);
    let mut y = RocArray::from(&[1.0]);
    next(&mut y).launch(1)?;
    assert_eq!(y.to_vec()?, [200.0]);
    Ok(())
}

#[test]
fn a_constant_covers_only_its_block() -> Result<()> {
    const SCALE: u32 = 1;
    #[roc_kernel]
    fn store(y: &mut [u32]) {
        y[0] = SCALE;
        {
            const SCALE: u32 = 50;
            y[1] = SCALE;
        }
    }
    let mut y = RocArray::zeros(2)?;
    store(&mut y).launch(1)?;
    assert_eq!(y.to_vec()?, [1, 50]);
    Ok(())
}

#[test]
#[allow(non_upper_case_globals, reason = "the letter case is under test")]
fn a_lower_case_constant_in_a_pattern_is_compared() -> Result<()> {
    const zero: u32 = 0;
    #[roc_kernel]
    fn classify(y: &mut [u32]) {
        let i = global_id().x;
        y[i] = match y[i] {
            zero => 1,
            _ => 2,
        };
    }
    let mut y = RocArray::from(&[5, 0]);
    classify(&mut y).launch(2)?;
    assert_eq!(y.to_vec()?, [2, 1]);
    Ok(())
}

#[test]
fn copies_of_a_closure_have_their_own_state() -> Result<()> {
    #[roc_kernel]
    fn count(y: &mut [u32]) {
        let mut calls = y[0];
        let mut first = move || {
            calls += 1;
            calls
        };
        let mut second = first;
        y[0] = first();
        y[1] = second();
    }
    let mut y = RocArray::zeros(2)?;
    count(&mut y).launch(1)?;
    assert_eq!(y.to_vec()?, [1, 1]);
    Ok(())
}

#[test]
fn a_range_without_an_end_wraps() -> Result<()> {
    #[roc_kernel]
    fn number(y: &mut [u32]) {
        for (slot, value) in y.iter_mut().zip(254u8..) {
            *slot = value as u32 + 1;
        }
    }
    let mut y = RocArray::zeros(4)?;
    number(&mut y).launch(1)?;
    assert_eq!(y.to_vec()?, [255, 256, 1, 2]);
    Ok(())
}

#[test]
fn a_trait_function_without_arguments_runs_in_each_work_item() -> Result<()> {
    #[derive(Clone, Copy, DeviceStruct)]
    struct Rows(u32);
    #[roc_device]
    trait Layout {
        fn position() -> usize;
    }
    #[roc_device]
    impl Layout for Rows {
        fn position() -> usize {
            global_id().x
        }
    }
    #[roc_kernel]
    fn mark<L: Layout>(y: &mut [u32]) {
        y[L::position()] = 1;
    }
    let mut y = RocArray::zeros(2)?;
    mark::<Rows>(&mut y).launch(2)?;
    assert_eq!(y.to_vec()?, [1, 1]);
    Ok(())
}

#[derive(Clone, Copy, PartialEq, DeviceStruct)]
enum Activation {
    Relu,
    None,
}

#[test]
fn a_variant_called_none_can_be_matched() -> Result<()> {
    #[roc_kernel]
    fn activate(activation: Activation, y: &mut [f32]) {
        let i = global_id().x;
        y[i] = match activation {
            Activation::None => y[i],
            Activation::Relu => y[i].max(0.0),
        };
    }
    for (activation, expected) in [(Activation::None, [-1.0, 2.0]), (Activation::Relu, [0.0, 2.0])]
    {
        let mut y = RocArray::from(&[-1.0, 2.0]);
        activate(activation, &mut y).launch(2)?;
        assert_eq!(y.to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn a_variant_called_none_can_be_compared() -> Result<()> {
    #[roc_kernel]
    fn classify(activation: Activation, y: &mut [u32]) {
        y[0] = if activation == Activation::None { 1 } else { 2 };
    }
    for (activation, expected) in [(Activation::None, 1), (Activation::Relu, 2)] {
        let mut y = RocArray::zeros(1)?;
        classify(activation, &mut y).launch(1)?;
        assert_eq!(y.to_vec()?, [expected]);
    }
    Ok(())
}

/// These functions stand beside the glob import, since that is where the names clash.
mod taken_names {
    use rocarray::prelude::*;

    #[roc_device]
    fn select(condition: bool, a: f32, b: f32) -> f32 {
        if condition { a } else { b }
    }

    #[roc_device]
    fn half(x: f32) -> f32 {
        x / 2.0
    }

    #[test]
    fn a_device_function_can_have_the_name_of_a_prelude_item() -> rocarray::Result<()> {
        #[roc_kernel]
        fn classify(y: &mut [f32]) {
            let i = global_id().x;
            y[i] = select(y[i] > 0.0, 1.0, 2.0);
        }
        let mut y = RocArray::from(&[5.0, -5.0]);
        classify(&mut y).launch(2)?;
        assert_eq!(y.to_vec()?, [1.0, 2.0]);
        Ok(())
    }

    #[test]
    fn a_device_function_can_have_the_name_of_a_crate() -> rocarray::Result<()> {
        #[roc_kernel]
        fn halve(y: &mut [f32]) {
            y[0] = half(y[0]);
        }
        let mut y = RocArray::from(&[5.0]);
        halve(&mut y).launch(1)?;
        assert_eq!(y.to_vec()?, [2.5]);
        Ok(())
    }
}

/// A value and its derivatives by `N` parameters, for forward-mode differentiation.
#[derive(Clone, Copy, Debug, DeviceStruct)]
struct Dual<const N: usize> {
    value: f64,
    slopes: [f64; N],
}

#[roc_device]
impl<const N: usize> Dual<N> {
    /// The chain rule, for a function of `self` and `other` with these partial derivatives.
    fn combine(self, other: Self, value: f64, by_self: f64, by_other: f64) -> Self {
        let mut slopes = self.slopes;
        for (slope, others) in slopes.iter_mut().zip(other.slopes) {
            *slope = *slope * by_self + others * by_other;
        }
        Dual { value, slopes }
    }
}

#[roc_device]
impl<const N: usize> Add for Dual<N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, self.value + other.value, 1.0, 1.0)
    }
}

#[roc_device]
impl<const N: usize> Sub for Dual<N> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, self.value - other.value, 1.0, -1.0)
    }
}

#[roc_device]
impl<const N: usize> Mul for Dual<N> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.combine(other, self.value * other.value, other.value, self.value)
    }
}

#[roc_device]
trait Scalar: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    fn of(x: f64) -> Self;

    fn exp(self) -> Self;
}

#[roc_device]
impl Scalar for f64 {
    fn of(x: f64) -> Self {
        x
    }

    fn exp(self) -> Self {
        f64::exp(self)
    }
}

#[roc_device]
impl<const N: usize> Scalar for Dual<N> {
    fn of(x: f64) -> Self {
        Dual { value: x, slopes: [0.0; N] }
    }

    fn exp(self) -> Self {
        let value = self.value.exp();
        self.combine(self, value, value, 0.0)
    }
}

#[test]
fn a_device_trait_can_have_a_method_called_exp() -> Result<()> {
    #[roc_device]
    fn model<S: Scalar>(p: [S; 3], t: f64) -> S {
        p[0] * (S::of(-t) * p[1]).exp() + p[2]
    }
    #[roc_kernel]
    fn loss<S: Scalar + Element>(p: [S; 3], t: &[f64], y: &[f64], out: &mut [S]) {
        let i = global_id().x;
        let residual = model(p, t[i]) - S::of(y[i]);
        out[i] = residual * residual;
    }
    let n = 256;
    let p = [2.0, 1.0, 0.3];
    let times: Vec<_> = (0..n).map(|i| i as f64 / 64.0).collect();
    let samples: Vec<_> = times.iter().map(|t| 2.5 * (-1.3 * t).exp() + 0.5).collect();

    // The loss and its gradient, from the formulas.
    let (mut total, mut gradient) = (0.0, [0.0; 3]);
    for (t, y) in times.iter().zip(&samples) {
        let decay = (-t * p[1]).exp();
        let residual = p[0] * decay + p[2] - y;
        total += residual * residual;
        for (sum, slope) in gradient.iter_mut().zip([decay, -t * p[0] * decay, 1.0]) {
            *sum += 2.0 * residual * slope;
        }
    }
    let assert_close = |found: f64, expected: f64| {
        assert!((found - expected).abs() < 1e-10, "found {found}, expected {expected}");
    };

    let (t, y) = (RocArray::from(&times), RocArray::from(&samples));
    let mut values = RocArray::<f64>::zeros(n)?;
    loss(p, &t, &y, &mut values).launch(n)?;
    assert_close(values.sum()?, total);

    let seeds =
        [0, 1, 2].map(|k| Dual { value: p[k], slopes: [0, 1, 2].map(|j| f64::from(j == k)) });
    let mut duals = RocArray::<Dual<3>>::zeros(n)?;
    loss(seeds, &t, &y, &mut duals).launch(n)?;
    let sum = duals.reduce(Dual::of(0.0), roc_fn!(|a: Dual<3>, b: Dual<3>| a + b))?;
    assert_close(sum.value, total);
    for (found, expected) in sum.slopes.into_iter().zip(gradient) {
        assert_close(found, expected);
    }
    Ok(())
}
