//! Atomic operations on each type, in each kind of memory.

use num_traits::{AsPrimitive, Num};
use rocarray::Atomic;
use rocarray::prelude::*;

const ITEMS: usize = 200;

/// Cells 0 to 4 end the same in any order. Cell 5 is swapped, and 6 sums what came out of it.
#[roc_device]
fn update<T: Atomic + Num>(cells: &mut [T], value: T) {
    atomic_add(&mut cells[0], value);
    atomic_sub(&mut cells[1], value);
    atomic_min(&mut cells[2], value);
    atomic_max(&mut cells[3], value);
    let mut old = atomic_load(&cells[4]);
    loop {
        let seen = atomic_compare_exchange(&mut cells[4], old, old + value);
        if seen == old {
            break;
        }
        old = seen;
    }
    let out = atomic_swap(&mut cells[5], value);
    atomic_add(&mut cells[6], out);
}

#[roc_kernel]
fn everywhere<T: Atomic + Num>(values: &[T], start: [T; 7], global: &mut [T], out: &mut [[T; 7]]) {
    let (i, group, mut own) = (local_id().x, shared::<[T; 7]>(), start);
    if i == 0 {
        *group = start;
    }
    barrier();
    update(global, values[i]);
    update(group, values[i]);
    for &value in values {
        // Where this points is known only at run time.
        let cells = if i == 0 { &mut own[..] } else { &mut out[2][..] };
        update(cells, value);
        if i > 0 {
            break;
        }
    }
    barrier();
    if i == 0 {
        (out[0], out[1]) = (*group, own);
    }
}

fn check<T: Atomic + Num + std::fmt::Debug>(lowest: i32)
where
    i32: AsPrimitive<T>,
{
    let values: Vec<i32> = (lowest..).take(ITEMS).collect();
    let (sum, start) = (values.iter().sum::<i32>(), [0, 30_000, 50, 50, 0, 0, 0].map(i32::as_));
    let (mut global, mut out) = (RocArray::from(&start), RocArray::zeros(3).unwrap());
    let on_device = RocArray::from(values.iter().map(|value| value.as_()).collect::<Vec<T>>());
    everywhere(&on_device, start, &mut global, &mut out).launch(Grid::groups(1).of(ITEMS)).unwrap();
    let out = out.to_vec().unwrap();
    for cells in [&global.to_vec().unwrap()[..], &out[0], &out[1]] {
        assert_eq!(cells[..5], [sum, 30_000 - sum, lowest, values[ITEMS - 1], sum].map(i32::as_));
        assert_eq!(cells[5] + cells[6], sum.as_());
    }
    assert_eq!(out[2][0], ((ITEMS as i32 - 1) * lowest).as_());
}

#[test]
fn arithmetic_on_integers() {
    check::<i32>(-70);
    check::<u32>(3);
    check::<i64>(-70);
    check::<u64>(3);
}

#[test]
fn arithmetic_on_floats() {
    check::<f32>(-70);
    check::<f64>(-70);
}

/// Cells 0 to 6 share their words with each other. Those after them share theirs with a NaN that nothing
/// updates, or with the end of the array.
#[test]
fn sixteen_bit_floats_leave_their_neighbours_alone() {
    #[roc_device]
    fn corners<T: Atomic + Num>(cells: &mut [T], [tiny, nan]: [T; 2], i: usize) {
        update(&mut cells[..7], if i % 2 == 0 { T::one() } else { T::one() + T::one() });
        atomic_store(&mut cells[9], T::one());
        atomic_add(&mut cells[10], tiny);
        atomic_min(&mut cells[13], if i == 3 { T::one() } else { nan });
        atomic_max(&mut cells[14], if i == 3 { T::one() } else { nan });
    }
    #[roc_kernel]
    fn halves<T: Atomic + Num>(start: [T; 15], odd: [T; 2], global: &mut [T], out: &mut [[T; 15]]) {
        let (i, group, mut own) = (local_id().x, shared::<[T; 15]>(), start);
        if i == 0 {
            *group = start;
        }
        barrier();
        corners(global, odd, i);
        corners(group, odd, i);
        barrier();
        if i == 0 {
            for item in 0..group_size().x {
                corners(&mut own, odd, item);
            }
            (out[0], out[1]) = (*group, own);
        }
    }
    macro_rules! check {
        ($($t:ty),*) => {$(
            let (number, bits) = (<$t>::from_f32, <$t>::from_bits);
            let mut start = [bits(0xffa5); 15];
            start[..7].copy_from_slice(&[0.0, 200.0, 50.0, 0.0, 0.0, 0.0, 0.0].map(number));
            start[10] = bits(0);
            let (mut global, mut out) = (RocArray::from(&start), RocArray::zeros(2).unwrap());
            let launch = halves(start, [bits(1), <$t>::NAN], &mut global, &mut out);
            launch.launch(Grid::groups(1).of(80)).unwrap();
            let out = out.to_vec().unwrap();
            for cells in [&global.to_vec().unwrap()[..], &out[0], &out[1]] {
                assert_eq!(cells[..5], [120.0, 80.0, 1.0, 2.0, 120.0].map(number));
                assert_eq!(cells[5] + cells[6], number(120.0));
                let (rest, one) = (cells[7..].iter().map(|x| x.to_bits()), <$t>::ONE.to_bits());
                assert_eq!(Vec::from_iter(rest), [0xffa5, 0xffa5, one, 80, 0xffa5, 0xffa5, one, one]);
            }
        )*};
    }
    check!(f16, bf16);
}

#[test]
fn bit_operations() {
    #[roc_kernel]
    fn bits(narrow: &mut [u32], wide: &mut [i64]) {
        let i = global_id().x;
        atomic_or(&mut narrow[0], 1 << (i % 20));
        atomic_and(&mut narrow[1], !(1 << (i % 20)));
        atomic_xor(&mut wide[0], 1 << (i % 64));
    }
    let (mut narrow, mut wide) = (RocArray::from(&[0, u32::MAX]), RocArray::zeros(1).unwrap());
    bits(&mut narrow, &mut wide).launch(100).unwrap();
    assert_eq!(narrow.to_vec().unwrap(), [0xf_ffff, 0xfff0_0000]);
    assert_eq!(wide.to_vec().unwrap(), [-1 << 36]);
}

#[test]
fn float_atomics_keep_subnormals_and_ignore_nan() {
    #[roc_kernel]
    fn corners(tiny: f32, cells: &mut [f32]) {
        atomic_add(&mut cells[0], tiny);
        atomic_max(&mut cells[1], if global_id().x == 3 { 2.0 } else { f32::NAN });
    }
    let mut cells = RocArray::from(&[0.0, f32::NAN]);
    corners(f32::from_bits(1), &mut cells).launch(64).unwrap();
    assert_eq!(cells.to_vec().unwrap(), [f32::from_bits(64), 2.0]);
}
