//! Structs, enums and views as arguments and elements.

use rocarray::prelude::*;

use crate::agrees;

/// rustc reorders these fields and pads them.
#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Padded {
    flag: bool,
    wide: f64,
    pair: [u16; 2],
    byte: i8,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Vector<T>(T, T);

#[roc_device]
impl<T: Copy + std::ops::Add<Output = T> + std::ops::Mul<Output = T>> Vector<T> {
    fn splat(value: T) -> Self {
        Self(value, value)
    }

    fn dot(self, other: &Self) -> T {
        self.0 * other.0 + self.1 * other.1
    }

    /// A name that numbers have too.
    fn norm_sqr(&self) -> T {
        self.dot(self)
    }

    fn shift(&mut self, by: T) {
        *self = Vector(self.0 + by, self.1 + by);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
enum Mode {
    Keep,
    Negate = 7,
}

#[derive(Clone, Copy, DeviceStruct)]
struct Settings {
    mode: Mode,
    limit: Option<f32>,
}

#[test]
#[allow(clippy::too_many_arguments, reason = "their packing is under test")]
fn each_argument_arrives_intact() {
    #[roc_kernel]
    fn unpack(
        a: u8,
        b: f64,
        c: bool,
        d: u16,
        padded: Padded,
        halves: &[f16],
        out: &mut [f64],
        copy: &mut [Padded],
    ) {
        store_wide(out, 0, [a as f64, b, c as u8 as f64, d as f64, halves[1].to_f64()]);
        copy[1] = padded;
    }
    let padded = Padded { flag: true, wide: -2.5, pair: [1, 65535], byte: -3 };
    let halves = RocArray::from(&[f16::ONE, f16::from_f32(0.25)]);
    let (mut out, mut copy) = (RocArray::zeros(5).unwrap(), RocArray::zeros(2).unwrap());
    unpack(200, 1e300, true, 40_000, padded, &halves, &mut out, &mut copy).launch(1).unwrap();
    assert_eq!(out.to_vec().unwrap(), [200.0, 1e300, 1.0, 40_000.0, 0.25]);
    assert_eq!(copy.get(1).unwrap(), padded);
}

#[test]
fn enums_options_and_tuples_are_arguments_too() {
    #[roc_kernel]
    fn apply(settings: Settings, (offset, scale): (i8, f32), x: &mut [f32]) {
        let x = &mut x[global_id().x];
        let value = match settings.mode {
            Mode::Keep => *x,
            Mode::Negate => -*x,
        };
        *x = settings.limit.map_or(value, |limit| value.min(limit)) * scale + offset as f32;
    }
    let mut x = RocArray::from(&[1.0, -4.0]);
    apply(Settings { mode: Mode::Negate, limit: Some(3.0) }, (-1, 2.0), &mut x).launch(2).unwrap();
    assert_eq!(x.to_vec().unwrap(), [-3.0, 5.0]);
    apply(Settings { mode: Mode::Keep, limit: None }, (0, 1.0), &mut x).launch(2).unwrap();
    assert_eq!(x.to_vec().unwrap(), [-3.0, 5.0]);
}

#[test]
fn structs_have_fields_methods_and_updates() {
    #[roc_device]
    fn change(mut padded: Padded) -> Padded {
        let mut vector = Vector::splat(padded.wide);
        vector.shift(1.5);
        vector.1 = vector.norm_sqr() + Vector(2.0, 3.0).dot(&vector);
        padded.pair[padded.flag as usize] += 1;
        let Padded { flag, byte, .. } = padded;
        let same = padded == Padded { byte: 3, ..padded };
        Padded { flag: !flag, wide: vector.1, byte: byte + same as i8, ..padded }
    }
    let inputs =
        (0..6).map(|i| Padded { flag: i % 2 == 0, wide: i as f64, pair: [i, 9], byte: i as i8 });
    agrees!(change, Padded => Padded, inputs);
}

#[test]
fn methods_change_elements_in_place() {
    #[roc_kernel]
    fn shift(vectors: &mut [Vector<i32>]) {
        vectors[global_id().x].shift(10);
        vectors[global_id().x].0 *= 2;
    }
    let mut vectors = RocArray::from(&[Vector(1, 2), Vector(3, 4)]);
    shift(&mut vectors).launch(2).unwrap();
    assert_eq!(vectors.to_vec().unwrap(), [Vector(22, 12), Vector(26, 14)]);
}

#[test]
fn views_take_any_strides() {
    #[roc_kernel]
    fn copy(from: View<i32, 2>, to: ViewMut<i32, 2>) {
        let Dim3 { x, y, .. } = global_id();
        to[[y, x]] = from[[y, x]] + 100 * from.shape()[0] as i32 + 1000 * to.len() as i32;
    }
    let from = RocArray::from(&[1, 2, 3, 4, 5, 6]).reshape([3, 2]).unwrap();
    let mut to = RocArray::zeros([2, 6]).unwrap();
    copy(&from.t(), &mut to.slice_mut(s![.., ..;-2]).unwrap()).launch([3, 2]).unwrap();
    assert_eq!(to.to_vec().unwrap(), [0, 6205, 0, 6203, 0, 6201, 0, 6206, 0, 6204, 0, 6202]);
}

#[test]
fn wide_accesses_work_at_any_alignment() {
    #[roc_kernel]
    fn reverse_fours(x: &[u32], out: &mut [u32]) {
        let [a, b, c, d] = load_wide(x, 4 * global_id().x);
        store_wide(out, 4 * global_id().x, [d, c, b, a]);
    }
    let x = RocArray::from((0..12).collect::<Vec<u32>>());
    for start in 0..4 {
        let mut out = RocArray::zeros(12).unwrap();
        let mut part = out.slice_mut(s![(start + 1) % 4..]).unwrap();
        reverse_fours(&x.slice(s![start..]).unwrap(), &mut part).launch(2).unwrap();
        assert_eq!(part.to_vec().unwrap()[..8], [3, 2, 1, 0, 7, 6, 5, 4].map(|i| i + start as u32));
    }
}

#[test]
fn unchecked_access_needs_unsafe_and_works() {
    /// # Safety
    /// `x` has an element for each work-item.
    #[roc_kernel]
    unsafe fn square(x: &mut [i32]) {
        // SAFETY: the caller vouches for the length.
        unsafe { *x.get_unchecked_mut(global_id().x) *= *x.get_unchecked(global_id().x) };
    }
    let mut x = RocArray::from(&[2, -3]);
    // SAFETY: there are two elements and two work-items.
    unsafe { square(&mut x) }.launch(2).unwrap();
    assert_eq!(x.to_vec().unwrap(), [4, 9]);
}
