//! The kernels that fill arrays. Work-item `i` draws run `i` of the elements from stream `i`.

use num_traits::AsPrimitive;

use super::{Philox, SampleFloat};
use crate::device::{global_id, store_wide};
use crate::{Element, roc_device, roc_kernel};

/// The elements of one work-item: no more than one store takes. Stored results depend on this.
pub(super) const fn run_len<T>() -> usize {
    if size_of::<T>() == 8 { 2 } else { 4 }
}

#[roc_device]
fn store_run<T: Element, const N: usize>(out: &mut [T], values: [T; N]) {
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

#[roc_kernel]
pub(super) fn random_uniform<T>(seed: u64, out: &mut [T])
where
    T: SampleFloat,
    f32: AsPrimitive<T>,
    f64: AsPrimitive<T>,
{
    let mut random = Philox::new(seed, global_id().x as u64);
    if size_of::<T>() == 8 {
        store_run::<T, 2>(out, [random.uniform_f64().as_(), random.uniform_f64().as_()]);
    } else {
        let mut draw = || -> T { random.fraction(T::PRECISION).as_() };
        store_run(out, [draw(), draw(), draw(), draw()]);
    }
}

#[roc_kernel]
pub(super) fn random_normal<T>(seed: u64, out: &mut [T])
where
    T: SampleFloat,
    f32: AsPrimitive<T>,
    f64: AsPrimitive<T>,
{
    let mut random = Philox::new(seed, global_id().x as u64);
    if size_of::<T>() == 8 {
        let [a, b] = random.normal_pair_f64();
        store_run::<T, 2>(out, [a.as_(), b.as_()]);
    } else {
        let ([a, b], [c, d]) = (random.normal_pair_f32(), random.normal_pair_f32());
        store_run::<T, 4>(out, [a.as_(), b.as_(), c.as_(), d.as_()]);
    }
}

/// `least` and the sums are in two's complement, so one form serves both signs.
#[roc_kernel]
pub(super) fn random_integers<T>(seed: u64, least: u64, most_above: u64, out: &mut [T])
where
    T: Element,
    u64: AsPrimitive<T>,
{
    let mut random = Philox::new(seed, global_id().x as u64);
    let mut draw = || -> T { least.wrapping_add(random.up_to(most_above)).as_() };
    if size_of::<T>() == 8 {
        store_run(out, [draw(), draw()]);
    } else {
        store_run(out, [draw(), draw(), draw(), draw()]);
    }
}
