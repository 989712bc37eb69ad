//! The kernels that fill arrays. Work-item `i` draws elements `4 * i..4 * i + 4` from stream `i`.

use num_traits::AsPrimitive;

use super::{Philox, SampleFloat};
use crate::device::{global_id, store_wide};
use crate::{Element, roc_device, roc_kernel};

/// The elements of one work-item. Stored results depend on this.
pub(super) const RUN: usize = 4;

#[roc_device]
fn store_run<T: Element>(out: &mut [T], values: [T; RUN]) {
    let start = RUN * global_id().x;
    if start + RUN <= out.len() {
        store_wide(out, start, values);
        return;
    }
    let [a, b, c, _] = values;
    out[start] = a;
    if start + 1 < out.len() {
        out[start + 1] = b;
    }
    if start + 2 < out.len() {
        out[start + 2] = c;
    }
}

#[roc_device]
fn draw_uniform<T>(random: &mut Philox) -> T
where
    T: SampleFloat,
    f32: AsPrimitive<T>,
    f64: AsPrimitive<T>,
{
    if T::PRECISION > f32::MANTISSA_DIGITS {
        random.uniform_f64().as_()
    } else {
        random.fraction(T::PRECISION).as_()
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
    let (a, b) = (draw_uniform::<T>(&mut random), draw_uniform::<T>(&mut random));
    let (c, d) = (draw_uniform::<T>(&mut random), draw_uniform::<T>(&mut random));
    store_run(out, [a, b, c, d]);
}

#[roc_kernel]
pub(super) fn random_normal<T>(seed: u64, out: &mut [T])
where
    T: SampleFloat,
    f32: AsPrimitive<T>,
    f64: AsPrimitive<T>,
{
    let mut random = Philox::new(seed, global_id().x as u64);
    let values: [T; RUN] = if T::PRECISION > f32::MANTISSA_DIGITS {
        let ([a, b], [c, d]) = (random.normal_pair_f64(), random.normal_pair_f64());
        [a.as_(), b.as_(), c.as_(), d.as_()]
    } else {
        let ([a, b], [c, d]) = (random.normal_pair_f32(), random.normal_pair_f32());
        [a.as_(), b.as_(), c.as_(), d.as_()]
    };
    store_run(out, values);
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
    store_run(out, [draw(), draw(), draw(), draw()]);
}
