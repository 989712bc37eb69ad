//! Control flow, patterns, closures and iterators mean what they mean in Rust.
#![allow(
    clippy::needless_range_loop,
    clippy::manual_range_patterns,
    clippy::manual_range_contains,
    clippy::or_then_unwrap,
    reason = "each form is under test"
)]

use rocarray::prelude::*;

use crate::agrees;

#[test]
fn branches_and_loops() {
    #[roc_device]
    fn flow(n: u32) -> [u32; 5] {
        let (mut steps, mut x) = (0, n + 1);
        while x != 1 {
            x = if x % 2 == 0 { x / 2 } else { 3 * x + 1 };
            steps += 1;
        }
        let mut found = 0;
        'rows: for i in 0..10 {
            for j in 0..10 {
                if j > i {
                    continue 'rows;
                }
                if i * j > n {
                    break 'rows;
                }
                found += j;
            }
        }
        let mut k = 0;
        let root = loop {
            if k * k >= n {
                break k;
            }
            k += 1;
        };
        let class = 'class: {
            if n < 3 || n == 17 {
                break 'class 1;
            }
            if n > 40 && !(n < 50 || n > 60) { 2 } else { 3 }
        };
        let late;
        if n.is_multiple_of(3) {
            late = 7;
        } else if n == 20 {
            return [9; 5];
        } else {
            late = n;
        }
        [steps, found, root, class, late]
    }
    agrees!(flow, u32 => [u32; 5], 0..70);
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceStruct)]
enum Sign {
    Negative = -1,
    Zero,
    Positive,
}

const SPECIAL: i32 = 13;

#[test]
fn patterns() {
    #[roc_device]
    fn sign(n: i32) -> Sign {
        match n {
            ..0 => Sign::Negative,
            0 => Sign::Zero,
            1.. => Sign::Positive,
        }
    }
    #[roc_device]
    fn half(n: i32) -> Option<i32> {
        (n % 2 == 0).then_some(n / 2)
    }
    #[roc_device]
    fn eighth(n: i32) -> Option<i32> {
        half(half(half(n)?)?)
    }
    #[roc_device]
    fn matching(n: i32) -> [i32; 9] {
        let a = match (n, sign(n)) {
            (SPECIAL, _) => 100,
            (1 | 2 | 3, Sign::Positive) => 200,
            (small @ -3..=-1, _) => small,
            (big, s) if big > 15 && s != Sign::Zero => s as i32,
            (_, Sign::Negative) => -7,
            _ => 0,
        };
        let b = if let Some(h) = half(n)
            && h > 2
        {
            h
        } else {
            -1
        };
        let c = match (half(n), half(n + 1)) {
            (Some(x), None) | (None, Some(x)) if x != 4 => x,
            _ => -2,
        };
        let [first, .., last] = [n, 2, 3, n * n];
        let (mut rest, mut halvings) = (n + 21, 0);
        while let Some(next) = half(rest) {
            (rest, halvings) = (next, halvings + 1);
        }
        let values = [n, 5, 6];
        let d = match &values[..n.unsigned_abs() as usize % 4] {
            [] => 0,
            [only] => *only,
            [x, .., y] => x + y,
        };
        let e = i32::from(matches!(n, 4..8))
            + 2 * i32::from(sign(n) < Sign::Zero)
            + 4 * i32::from(half(n) > Some(3));
        let Some(f) = eighth(n) else { return [a, b, c, first, last, halvings, d, e, -3] };
        [a, b, c, first, last, halvings, d, e, f]
    }
    agrees!(matching, i32 => [i32; 9], -20..20);
}

#[test]
fn patterns_look_into_memory() {
    #[roc_kernel]
    fn classify(pairs: &mut [[bool; 2]], out: &mut [u8]) {
        let i = global_id().x;
        let ([true, other] | [other, _]) = pairs[i];
        out[i] = 10 * u8::from(other);
        match &mut pairs[i] {
            [true, true] => out[i] += 1,
            [false, second] => *second = !*second,
            [true, false] => out[i] += 2,
        }
    }
    let (mut pairs, mut out) =
        (RocArray::from(crate::pairs(&[false, true])), RocArray::zeros(4).unwrap());
    classify(&mut pairs, &mut out).launch(4).unwrap();
    assert_eq!(out.to_vec().unwrap(), [0, 0, 2, 11]);
    assert_eq!(
        pairs.to_vec().unwrap(),
        [[false, true], [false, false], [true, false], [true, true]]
    );
}

#[test]
fn options() {
    #[roc_device]
    fn choose(n: usize) -> [usize; 8] {
        let table = [3, 1, 4, 1, 5];
        let found = table.get(n).copied();
        let mut cell = found;
        if let Some(inner) = &mut cell {
            *inner += 10;
        }
        [
            found.unwrap_or(9),
            found.map(|x| x * 2).unwrap_or_else(|| n),
            found.and_then(|x| x.checked_sub(2)).map_or(7, |x| x + 1),
            found.or(Some(6)).unwrap(),
            usize::from(found.is_some()) + 2 * usize::from(found == Some(1)),
            cell.unwrap_or(0),
            table.get(n..).map_or(99, |rest| rest.len()),
            *table[..n.min(5)].last().unwrap_or(&0),
        ]
    }
    agrees!(choose, usize => [usize; 8], 0..8);
}

#[test]
fn iterators() {
    #[roc_device]
    fn iterate(n: i32) -> [i32; 8] {
        let mut out = [0; 8];
        let mut values = [n, 2, -3, 5, 8, 13];
        for i in (-5..n).step_by(3) {
            out[0] = out[0] * 2 + i;
        }
        for i in (-2..=n).rev().step_by(2) {
            out[1] = out[1] * 2 + i;
        }
        for i in (0..n).step_by(4).rev() {
            out[2] = out[2] * 3 + i;
        }
        for (i, value) in values.iter_mut().enumerate().skip(1).take(4) {
            *value += i as i32;
        }
        for (&a, b) in values.iter().zip(values[2..].iter().rev().copied()) {
            out[3] = out[3] * 2 + a * b;
        }
        for (value, i) in values.into_iter().zip(n..) {
            out[4] += value * i;
        }
        for i in (250..=255u8).step_by(5) {
            out[5] += i32::from(i);
        }
        for i in (100..127i8).step_by(20) {
            out[6] += i as i32;
        }
        out[7] = i32::from((2..5).contains(&n)) + 2 * i32::from(values.contains(&7));
        out
    }
    agrees!(iterate, i32 => [i32; 8], -7..14);
}

#[test]
fn slices_and_references() {
    #[roc_device]
    fn sort(values: &mut [u8]) {
        for end in 1..values.len() {
            let mut i = end;
            while i > 0 && values[i - 1] > values[i] {
                values.swap(i - 1, i);
                i -= 1;
            }
        }
    }
    #[roc_device]
    fn shuffle(seed: u8) -> [u8; 12] {
        let mut values = [0; 12];
        for i in 0..12 {
            values[i] = seed.wrapping_mul(37).wrapping_add(i as u8).wrapping_mul(101);
        }
        let (left, right) = values.split_at_mut(seed as usize % 8 + 1);
        sort(left);
        right[1..=2].fill(seed);
        std::mem::swap(&mut left[0], &mut right[3]);
        let chosen = if seed > 4 { &mut left[0] } else { &mut right[0] };
        *chosen ^= 0x55;
        let mut rest = &mut values[..];
        while rest.len() > 9 {
            rest[0] /= 2;
            rest = &mut rest[1..];
        }
        values
    }
    agrees!(shuffle, u8 => [u8; 12], 0..20);
}

#[test]
fn closures() {
    #[roc_device]
    fn fold<T: Copy, const N: usize>(values: [T; N], first: T, op: impl Fn(T, T) -> T) -> T {
        let mut total = first;
        for value in values {
            total = op(total, value);
        }
        total
    }
    #[roc_device]
    fn repeat<F: FnMut(u64)>(times: u64, mut action: F) {
        for i in 0..times {
            action(i);
        }
    }
    #[roc_device]
    fn use_closures(n: u64) -> [u64; 4] {
        let mut count = 1;
        repeat(n, |i| count += i);
        let mut scale = 2;
        let moved = move |x: u64| x * scale;
        scale += n;
        let early = |x: u64| {
            if x > 3 {
                return x;
            }
            scale
        };
        [fold([1, n, 3], 5, |a, b| a * n + b), count, moved(n), early(n)]
    }
    agrees!(use_closures, u64 => [u64; 4], 0..8);
}

#[test]
fn operands_are_evaluated_in_rusts_order() {
    #[roc_device]
    fn next(counter: &mut usize) -> usize {
        *counter += 1;
        *counter
    }
    #[roc_device]
    fn generic_add<T: Copy + std::ops::AddAssign>(values: &mut [T; 8], counter: &mut usize) {
        let before = *values;
        values[next(counter) % 8] += before[next(counter) % 8];
    }
    #[roc_device]
    fn order(start: usize) -> [usize; 8] {
        let (mut counter, mut values) = (start, [1, 2, 3, 4, 5, 6, 7, 8]);
        values[next(&mut counter) % 8] = next(&mut counter);
        values[next(&mut counter) % 8] += next(&mut counter);
        generic_add(&mut values, &mut counter);
        values[7] += counter * 100 + next(&mut counter) * 10 + counter;
        values
    }
    agrees!(order, usize => [usize; 8], 0..8);
}

#[test]
#[allow(clippy::unnecessary_cast, reason = "the cast must give the literal its type")]
fn constant_tables() {
    const SQUARES: [u16; 300] = {
        let (mut table, mut i) = ([0; 300], 0);
        while i < 300 {
            table[i] = (i * i % 60_000) as u16;
            i += 1;
        }
        table
    };
    const STEPS: &[(i8, f32)] = &[(-1, 0.5), (2, 1.5), (3, -4.0)];
    #[roc_device]
    fn look_up(i: usize) -> [f32; 3] {
        let (step, weight) = STEPS[i % STEPS.len()];
        let mut ones = [1u8; 100];
        ones[i % 100] = 5;
        [
            SQUARES[i] as f32,
            step as f32 * weight,
            (ones[7] as u64 + 3_000_000_000 as u64) as f32 + ones[7] as f32,
        ]
    }
    agrees!(look_up, usize => [f32; 3], 0..300);
}

mod other {
    use rocarray::prelude::*;

    #[roc_kernel]
    pub fn fill(out: &mut [i32]) {
        out[1] = 2;
    }
}

#[test]
fn names_neither_collide_nor_reach_the_compiler() {
    #[roc_kernel]
    fn fill(out: &mut [i32]) {
        out[0] = 1;
    }
    /// The prelude has one of this name too.
    #[roc_device]
    fn gamma(x: i32) -> i32 {
        x + 1
    }
    #[roc_device]
    fn template(r#struct: i32) -> i32 {
        gamma(r#struct)
    }
    #[roc_kernel]
    fn größe(class: i32, new: &mut [i32]) {
        let (int, 長さ) = (template(class), new.len());
        new[長さ - 2] = int;
    }
    #[roc_kernel]
    fn int(out: &mut [i32]) {
        out[3] = 4;
    }
    let mut out = RocArray::zeros(4).unwrap();
    fill(&mut out).launch(1).unwrap();
    other::fill(&mut out).launch(1).unwrap();
    größe(2, &mut out).launch(1).unwrap();
    int(&mut out).launch(1).unwrap();
    assert_eq!(out.to_vec().unwrap(), [1, 2, 3, 4]);
}
