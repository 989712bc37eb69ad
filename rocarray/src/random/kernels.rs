//! The kernels that fill arrays. Work-item `i` draws run `i` of the elements from stream `i`.

use num_traits::AsPrimitive;

use super::poisson::poisson_count;
use super::{Philox, SampleFloat};
use crate::device::{global_id, store_wide};
use crate::{Element, roc_device, roc_kernel};

/// The elements of one work-item: no more than one store takes. Stored results depend on this.
pub(super) const fn run_len<T>() -> usize {
    if size_of::<T>() == 8 { 2 } else { 4 }
}

#[roc_device]
fn store_all<T: Element, const N: usize>(out: &mut [T], values: [T; N]) {
    let start = N * global_id().x;
    if start + N <= out.len() {
        store_wide(out, start, values);
        return;
    }
    for (offset, &value) in values.iter().enumerate() {
        if start + offset < out.len() {
            out[start + offset] = value;
        }
    }
}

/// The first [`run_len`] of the values make up a run.
#[roc_device]
fn store_run<T: Element>(out: &mut [T], values: [T; 4]) {
    if size_of::<T>() == 8 {
        store_all(out, [values[0], values[1]])
    } else {
        store_all(out, values)
    }
}

/// The element at a place in a run.
#[roc_device]
pub(super) fn pick<T: Element>([a, b, c, d]: [T; 4], place: i64) -> T {
    let (low, high) = if place & 2 == 0 { (a, b) } else { (c, d) };
    if place & 1 == 0 { low } else { high }
}

#[roc_device]
pub(super) fn uniform_run<T>(seed: u64, run: u64) -> [T; 4]
where
    T: SampleFloat,
    f32: AsPrimitive<T>,
    f64: AsPrimitive<T>,
{
    let mut random = Philox::new(seed, run);
    if size_of::<T>() == 8 {
        let (a, b): (T, T) = (random.uniform_f64().as_(), random.uniform_f64().as_());
        [a, b, a, b]
    } else {
        let mut draw = || -> T { random.fraction(T::PRECISION).as_() };
        [draw(), draw(), draw(), draw()]
    }
}

#[roc_device]
pub(super) fn normal_run<T>(seed: u64, run: u64) -> [T; 4]
where
    T: SampleFloat,
    f32: AsPrimitive<T>,
    f64: AsPrimitive<T>,
{
    let mut random = Philox::new(seed, run);
    if size_of::<T>() == 8 {
        let [a, b] = random.normal_pair_f64();
        [a.as_(), b.as_(), a.as_(), b.as_()]
    } else {
        let ([a, b], [c, d]) = (random.normal_pair_f32(), random.normal_pair_f32());
        [a.as_(), b.as_(), c.as_(), d.as_()]
    }
}

#[roc_device]
pub(super) fn exponential_run<T>(seed: u64, run: u64) -> [T; 4]
where
    T: SampleFloat,
    f32: AsPrimitive<T>,
    f64: AsPrimitive<T>,
{
    let mut random = Philox::new(seed, run);
    if size_of::<T>() == 8 {
        let (a, b): (T, T) = (random.exponential_f64().as_(), random.exponential_f64().as_());
        [a, b, a, b]
    } else {
        let mut draw = || -> T { random.exponential_f32().as_() };
        [draw(), draw(), draw(), draw()]
    }
}

/// Counts saturate at `most`. A loop keeps the code to one copy of the sampler.
#[roc_device]
pub(super) fn poisson_run<T>(seed: u64, run: u64, mean_bits: u64, most: u64) -> [T; 4]
where
    T: Element,
    u64: AsPrimitive<T>,
{
    let mut random = Philox::new(seed, run);
    let [mut a, mut b, mut c, mut d] = [T::PLACEHOLDER; 4];
    #[unroll(1)]
    for _ in 0..if size_of::<T>() == 8 { 2u32 } else { 4 } {
        let next: T = poisson_count(&mut random, f64::from_bits(mean_bits)).min(most).as_();
        (a, b, c, d) = (b, c, d, next);
    }
    if size_of::<T>() == 8 { [c, d, c, d] } else { [a, b, c, d] }
}

/// `least` and the sums are in two's complement, so one form serves both signs.
#[roc_device]
pub(super) fn integer_run<T>(seed: u64, run: u64, least: u64, most_above: u64) -> [T; 4]
where
    T: Element,
    u64: AsPrimitive<T>,
{
    let mut random = Philox::new(seed, run);
    let mut draw = || -> T { least.wrapping_add(random.up_to(most_above)).as_() };
    let (a, b) = (draw(), draw());
    if size_of::<T>() == 8 { [a, b, a, b] } else { [a, b, draw(), draw()] }
}

#[roc_kernel]
pub(super) fn random_uniform<T>(seed: u64, out: &mut [T])
where
    T: SampleFloat,
    f32: AsPrimitive<T>,
    f64: AsPrimitive<T>,
{
    store_run(out, uniform_run::<T>(seed, global_id().x as u64));
}

#[roc_kernel]
pub(super) fn random_normal<T>(seed: u64, out: &mut [T])
where
    T: SampleFloat,
    f32: AsPrimitive<T>,
    f64: AsPrimitive<T>,
{
    store_run(out, normal_run::<T>(seed, global_id().x as u64));
}

#[roc_kernel]
pub(super) fn random_integers<T>(seed: u64, least: u64, most_above: u64, out: &mut [T])
where
    T: Element,
    u64: AsPrimitive<T>,
{
    store_run(out, integer_run::<T>(seed, global_id().x as u64, least, most_above));
}

#[roc_kernel]
pub(super) fn random_exponential<T>(seed: u64, out: &mut [T])
where
    T: SampleFloat,
    f32: AsPrimitive<T>,
    f64: AsPrimitive<T>,
{
    store_run(out, exponential_run::<T>(seed, global_id().x as u64));
}

#[roc_kernel]
pub(super) fn random_poisson<T>(seed: u64, mean_bits: u64, most: u64, out: &mut [T])
where
    T: Element,
    u64: AsPrimitive<T>,
{
    store_run(out, poisson_run::<T>(seed, global_id().x as u64, mean_bits, most));
}
