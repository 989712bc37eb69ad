//! The CPU's copy of a body holds handles where Rust has references. Each case runs a function in a
//! kernel on the current device and as plain Rust, and compares what it wrote.
#![allow(
    clippy::assign_op_pattern,
    clippy::needless_borrow,
    clippy::redundant_slicing,
    clippy::unnecessary_cast,
    clippy::unnecessary_lazy_evaluations,
    reason = "these forms are under test"
)]

use num_traits::{Float, Num};
use rocarray::prelude::*;

const INPUT: [i32; 8] = [3, -1, 4, 1, -5, 9, 2, 6];

macro_rules! cases {
    ($(fn $name:ident($x:ident, $out:ident) $body:block)*) => {$(
        #[test]
        fn $name() -> rocarray::Result<()> {
            mod case {
                use super::*;

                #[roc_device]
                pub fn function($x: &[i32], $out: &mut [i32]) $body

                #[roc_kernel]
                pub fn kernel(x: &[i32], out: &mut [i32]) {
                    function(x, out);
                }
            }
            let (mut expected, mut out) = ([0; 16], RocArray::zeros(16)?);
            case::function(&INPUT, &mut expected);
            assert_ne!(expected, [0; 16]);
            case::kernel(&RocArray::from(&INPUT), &mut out).launch(1)?;
            assert_eq!(out.to_vec()?, expected);
            Ok(())
        }
    )*};
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Point<T> {
    x: T,
    y: T,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Stack([i32; 4], usize);

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
enum Sign {
    Negative = -1,
    Positive = 7,
}

const TABLE: [i32; 4] = [10, 20, 30, 40];
const ROW: &[i32] = &[5, 6, 7];
const ORIGIN: Point<i32> = Point { x: 100, y: 200 };

#[roc_device]
impl<T: Num + Copy> Point<T> {
    fn new(x: T, y: T) -> Self {
        Self { x, y }
    }

    fn dot(&self, other: &Self) -> T {
        self.x * other.x + self.y * other.y
    }

    // Built-in types have methods of these names too.
    fn scale(&mut self, factor: T) {
        self.x = self.x * factor;
        self.y = self.y * factor;
    }

    fn max(&self, other: &Self) -> T {
        Self::dot(self, other)
    }

    fn abs(mut self) -> Self {
        std::mem::swap(&mut self.x, &mut self.y);
        self
    }
}

#[roc_device]
impl Stack {
    fn push(&mut self, value: i32) {
        self.0[self.1] = value;
        self.1 += 1;
    }

    fn len(&self) -> usize {
        self.1
    }

    fn top(&mut self, _unrelated: &i32) -> &mut i32 {
        &mut self.0[self.1 - 1]
    }
}

#[roc_device]
impl Sign {
    fn of(value: i32) -> Self {
        if value < 0 { Self::Negative } else { Self::Positive }
    }

    fn weight(&self) -> i32 {
        match self {
            Self::Negative => 11,
            Self::Positive => 13,
        }
    }
}

#[roc_device]
fn total(x: &[i32]) -> i32 {
    let mut sum = 0;
    for value in x {
        sum += value;
    }
    sum
}

#[roc_device]
fn tail(mut x: &[i32], count: usize) -> &[i32] {
    for _ in 0..count {
        x = &x[1..];
    }
    &x[..]
}

#[roc_device]
fn each<F: FnMut(usize, &i32)>(x: &[i32], mut visit: F) {
    for (i, value) in x.iter().enumerate() {
        visit(i, value);
    }
}

#[roc_device]
fn twice(value: i32, apply: &impl Fn(i32) -> i32) -> i32 {
    apply(apply(value))
}

#[roc_device]
fn pair_sum(x: &[i32], i: usize) -> Option<i32> {
    x.get(i)?.checked_add(*x.get(i + 1)?)
}

#[roc_device]
fn length<T: Float, const N: usize>(v: [T; N]) -> T {
    let mut sum = T::zero();
    for part in v {
        sum = sum + part * part;
    }
    sum.sqrt().max(T::one())
}

#[roc_device]
fn bump(counter: &mut usize) -> usize {
    *counter += 1;
    *counter
}

#[roc_device]
fn add_in_order<T: Copy + std::ops::AddAssign>(to: &mut [T], from: &[T]) {
    let mut i = 0;
    to[bump(&mut i)] += from[bump(&mut i)];
}

cases! {
    fn references_and_subslices(x, out) {
        let mut local = [1, 2, 3];
        local[local[0] as usize] += x[2];
        out[0] = total(&local) + total(&x[2..=4]) + total(&[7, 8]) + total(ROW) + total(&TABLE);
        out[1] = tail(x, 3)[1];
        let rest = &tail(x, 5)[1..];
        let halves = out[2..].split_at_mut(2);
        halves.0[1] = rest[0];
        halves.1[..3].fill(rest.len() as i32);
        let cell = &mut out[8];
        *cell -= x[0] * -&x[1];
        out.swap(8, 9);
        (out[10], [out[11], _]) = (*TABLE.get(2).unwrap(), [ROW[1], 0]);
        out[12] = (x.contains(&9) as i32) + (2..5).contains(&x[2]) as i32 + TABLE.len() as i32;
        out[13] = x.first().copied().unwrap_or(0) + x.last().map_or(0, |last| last * 2);
    }

    fn coercions(x, out) {
        let mut array = &[x[0], x[1]];
        let pair = (array, x);
        out[0] = total(array) + total(pair.0) + total(&pair.1);
        array = &[1, 2];
        let indirect = &x;
        out[1] = total(array) + total(indirect);
        for value in x {
            out[2] += value << 1;
        }
    }

    fn patterns(x, out) {
        let pairs = [(x[0], Some(x[1])), (x[2], None)];
        for (i, (a, b)) in pairs.iter().enumerate() {
            out[i] = match b {
                Some(b @ ..0) if *a > 0 => a * b,
                Some(0 | 2) => 1,
                _ => *a,
            };
        }
        let mut point = Point::new(x[3], x[4]);
        let Point { x: left, .. } = &mut point;
        *left += 1;
        let Point { ref mut y, x: copy } = point;
        *y += copy;
        (out[2], out[3]) = (point.x, point.y);
        if let Some(&value) = x.get(5) && let [first, .., last] = x && value > 0 {
            out[4] = value + first + last;
        }
        let Some(mut found) = pair_sum(x, 6) else { return };
        found += pair_sum(x, 7).unwrap_or_else(|| 50);
        let ((Some(value), _) | (None, value)) = (pairs[1].1, found);
        out[5] = value + matches!(Sign::of(x[1]), Sign::Negative) as i32;
        let mut slot = Some((1, 2));
        if let Some((_, second)) = &mut slot {
            *second = x[7];
        }
        while let Some((a, b)) = slot {
            out[6] += a * b;
            slot = (a < 3).then_some((a + 1, b));
        }
        let Stack([a, ..], count) = Stack(TABLE, 2);
        out[7] = a + count as i32 + Sign::of(x[0]) as i32;
    }

    fn methods(x, out) {
        let mut point = Point::new(x[0], x[1]);
        point.scale(point.x);
        let other = &Point { y: 2, ..ORIGIN };
        out[0] = point.dot(other) + point.max(other) + ORIGIN.abs().x;
        let mut stacks = [Stack([0; 4], 0); 2];
        stacks[1].push(x[4].abs());
        stacks[1].push(x[5].max(3));
        *stacks[1].top(&0) *= 2;
        out[1] = total(&stacks[1].0) + stacks[1].len() as i32;
        out[2] = Sign::of(x[1]).weight() + i32::pow(x[0], 3) + x[4].rem_euclid(3) + x[5].clamp(0, 5);
        out[3] = length([x[0] as f32, 4.0]) as i32 + length::<f64, 1>([0.5]) as i32;
    }

    fn closures(x, out) {
        let mut sum = 0;
        each(x, |i, &value| sum += value * i as i32);
        out[0] = sum;
        let step = |value| value + sum;
        out[1] = twice(1, &step) + step(2);
        let mut next = move || {
            sum += 1;
            sum
        };
        out[2] = next() + next();
        out[3] = sum;
        let checked = |value: i32| -> Option<i32> {
            if value < 0 {
                return None;
            }
            Some(pair_sum(x, value as usize)? * 2)
        };
        out[4] = x.first().copied().and_then(checked).or(checked(-1)).map(|v| v + 1).unwrap();
    }

    fn loops_and_inference(x, out) {
        let mut late;
        let fixed;
        (late, fixed) = (1, 3_000_000_000 as u64);
        late = late + 1;
        out[late] = (fixed >> 8) as i32;
        for (cell, value) in out[3..].iter_mut().zip(x.iter().rev().copied()).step_by(2) {
            *cell = value;
        }
        'outer: for i in 1.. {
            for j in (0..i).rev() {
                if i * j > 20 {
                    break 'outer;
                }
                out[15] += j;
            }
        }
        out[14] = 'found: {
            let mut i = 0;
            loop {
                i += 1;
                if x[i] > 5 {
                    break 'found i as i32;
                }
            }
        };
    }

    fn compound_assignment_keeps_rusts_order(x, out) {
        let mut i = 0;
        out[bump(&mut i)] += x[bump(&mut i)];
        add_in_order(&mut out[4..], x);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Padded(u8, Point<f64>, bool);

#[derive(Clone, Copy, DeviceStruct)]
struct Settings {
    sign: Sign,
    limit: Option<u16>,
    r#type: Padded,
}

#[test]
fn derived_values_arrive_intact() -> rocarray::Result<()> {
    #[roc_kernel]
    fn copy(flag: u8, settings: Settings, out: &mut [Padded]) {
        out[0] = settings.r#type;
        out[1].0 = flag + settings.limit.unwrap() as u8;
        out[1].1.scale(2.0);
        out[1].1.y = settings.sign as i32 as f64;
    }
    let value = Padded(200, Point { x: 0.5, y: -0.25 }, true);
    let mut out = RocArray::from(&[Padded(0, Point { x: 4.0, y: 0.0 }, false); 2]);
    copy(3, Settings { sign: Sign::Negative, limit: Some(9), r#type: value }, &mut out)
        .launch(1)?;
    assert_eq!(out.to_vec()?, [value, Padded(12, Point { x: 8.0, y: -1.0 }, false)]);
    Ok(())
}

#[test]
fn a_function_of_elements_is_plain_rust_on_the_host() {
    fn norm<T: Float + Element>() -> rocarray::RocFn<(T, T), T> {
        roc_fn!(|a: T, b: T| length([a, b]) + T::zero())
    }
    let lookup = roc_fn!(|Point { x, .. }: Point<i32>, i: u8| -> i32 { TABLE[i as usize] / x });
    assert_eq!((norm().call((3.0, 4.0)), lookup.call((Point::new(4, 0), 1))), (5.0, 5));
}
