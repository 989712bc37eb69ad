//! The functions of `core` for slices, memory and bytes give what Rust's give.
#![allow(clippy::all, reason = "each form is under test")]

use std::{array, mem};

use rocarray::prelude::*;
use rocarray_tests::Random;

use crate::{agrees, fault};

fn samples<const N: usize>() -> impl Iterator<Item = [i32; N]> {
    let mut random = Random(5);
    (0..=N).map(move |len| {
        array::from_fn(|at| if at == 0 { len as i32 } else { random.below(19) as i32 - 9 })
    })
}

#[test]
fn slices_are_rearranged() {
    #[roc_device]
    fn rearranged(all: [i32; 8]) -> [[i32; 8]; 9] {
        let (len, mut rows) = (all[0] as usize, [all; 9]);
        rows[0][..len].reverse();
        rows[1].rotate_left(len);
        rows[2][1..].rotate_right(len % 8);
        rows[3][8 - len..].copy_from_slice(&all[..len]);
        rows[4].copy_within(2..6, len % 5);
        for (number, chunk) in rows[5].chunks_mut(3).enumerate() {
            chunk.fill_with(|| number as i32);
            *chunk.last_mut().unwrap() += all[number];
        }
        let (front, back) = rows[6].split_at_mut(4);
        front.swap_with_slice(back);
        let old = mem::replace(&mut front[0], 50) + mem::take(&mut back[1]);
        rows[7] = array::from_fn(|at| all[7 - at] * old);
        rows[8][0] = all.starts_with(&all[..len]) as i32 + all[..len].ends_with(&[all[3]]) as i32;
        rows[8][1] = (all[..len] == rows[0][..len]) as i32;
        rows[8][2] = all[..len].split_last().map_or(-1, |(last, rest)| last * rest.len() as i32);
        rows[8][3] = array::from_fn::<i32, 70, _>(|at| at as i32 * all[1])[len * 8];
        rows
    }
    agrees!(rearranged, [i32; 8] => [[i32; 8]; 9], samples());
}

#[test]
fn slices_are_sorted_and_searched() {
    #[roc_device]
    fn sorted(all: [i32; 40]) -> [[i32; 40]; 4] {
        let (len, mut rows) = (all[0] as usize, [all; 4]);
        rows[0][..len].sort_unstable();
        rows[1][..len].sort_by_key(|v| v.abs());
        rows[2][..len].sort_unstable_by(|a, b| b.cmp(a));
        let in_order = rows[0];
        let in_order = &in_order[..len];
        for at in 0..20 {
            let wanted = at as i32 - 10;
            rows[3][at] = in_order
                .binary_search(&wanted)
                .map_or_else(|at| !(at as i32), |at| in_order[at] + 100);
            rows[3][at + 20] = in_order.partition_point(|&v| v < wanted) as i32;
        }
        let mut few = [all[1], all[2], all[3], all[4], all[5]];
        rows[3][0] = *few.select_nth_unstable(2).1
            + 50 * (in_order.is_sorted() as i32 + all.is_sorted() as i32);
        rows
    }
    agrees!(sorted, [i32; 40] => [[i32; 40]; 4], samples());
}

#[test]
fn numbers_are_bytes_and_floats_are_totally_ordered() {
    #[roc_device]
    fn bytes([a, b]: [u64; 2]) -> [u64; 6] {
        let (x, y) = (f64::from_bits(a), f64::from_bits(b));
        let all = b.to_le_bytes();
        let short: Result<[u8; 3], _> = all[..a as usize % 5].try_into();
        let words = u32::from_be_bytes(all[2..6].try_into().unwrap()) as u64 + short.is_ok() as u64;
        let [low, .., high] = (a as u32).to_be_bytes();
        [
            u64::from_le_bytes(a.to_be_bytes()) ^ words,
            i16::from_be_bytes([high, low]) as u64,
            f32::from_ne_bytes((b as i32 >> 2).to_le_bytes()).to_ne_bytes()[1] as u64,
            x.to_le_bytes()[b as usize % 8] as u64,
            x.total_cmp(&y) as u64,
            f32::from_bits((a >> 32) as u32).total_cmp(&f32::from_bits((b >> 32) as u32)) as u64,
        ]
    }
    let values =
        [0.0, -0.0, 1.5, -2.0e300, f64::INFINITY, f64::NAN, -f64::NAN, 0.1234].map(f64::to_bits);
    agrees!(bytes, [u64; 2] => [u64; 6], crate::pairs(&values));
}

#[test]
fn ends_of_slices_and_classes_of_bytes() {
    #[roc_device]
    fn ends(mut all: [i32; 8]) -> [i32; 7] {
        let len = all[0] as usize;
        if let [first, middle @ .., last] = &mut all[..len] {
            middle.sort_by_key(|&v| std::cmp::Reverse(v));
            *first += *last + middle.len() as i32;
        }
        *all.each_mut()[7] += 1;
        let ([_, tail @ ..], x, byte) = (all, &all[..len], (all[1] * 7 + 70 + all[2]) as u8);
        let classes = [
            byte.is_ascii_alphanumeric(),
            byte.is_ascii_hexdigit(),
            byte.is_ascii_whitespace(),
            byte.is_ascii(),
        ];
        [
            tail.iter().fold(all[0], |hash, v| hash * 5 + v),
            x.iter().rposition(|v| *v > 0).map_or(-1, |at| at as i32),
            x.iter().rfind(|v| **v < 0).copied().unwrap_or(1),
            x.iter().map(|v| v * 2).next_back().unwrap_or(1),
            all.each_ref().map(|v| v + 1)[len % 8],
            classes.iter().fold(0, |bits, &class| bits * 2 + class as i32),
            byte.to_ascii_lowercase() as i32 * 256 + byte.to_ascii_uppercase() as i32,
        ]
    }
    agrees!(ends, [i32; 8] => [i32; 7], (0..20).flat_map(|_| samples()).enumerate().map(|(n, mut all): (_, [i32; 8])| {
        all[2] = n as i32;
        all
    }));
}

#[test]
fn a_copy_between_lengths_that_differ_is_a_fault() {
    #[roc_kernel]
    fn copy(from: &[u8], to: &mut [u8]) {
        to.copy_from_slice(from);
    }
    let found = fault(copy(&RocArray::from(&[1u8, 2]), &mut RocArray::zeros(3).unwrap()).launch(1))
        .to_string();
    assert!(found.contains("length (2) does not match destination slice length (3)"), "{found}");
    assert!(found.contains("to.copy_from_slice(from)"), "{found}");
}
