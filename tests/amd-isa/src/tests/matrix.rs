//! The matrix instructions, with their operands placed as AMD's calculator says.

use half::{bf16, f16};

use super::{run, wave};
use crate::wave::{ACCUMULATORS, Wave};
use crate::{Result, ops};

/// For each row and column of a matrix, the register, lane and first bit of each copy of the element.
type Places = Vec<Vec<Vec<[usize; 3]>>>;
type Matrix = Vec<Vec<i32>>;

struct Case {
    target: &'static str,
    name: &'static str,
    a: Places,
    b: Places,
    d: Places,
}

fn places(line: &str) -> Places {
    let place = |text: &str| -> [usize; 3] {
        let mut numbers = text.split('.').map(|number| number.parse().unwrap());
        std::array::from_fn(|_| numbers.next().unwrap())
    };
    let list = |text: &str| -> Vec<Vec<_>> {
        text.split_whitespace().map(|copies| copies.split('+').map(place).collect()).collect()
    };
    let (column, row) = line[1..].split_once('|').unwrap();
    let add = |a: &[usize; 3], b: [usize; 3]| [0, 1, 2].map(|i| a[i] + b[i]);
    let row = list(row);
    let whole = |first: &Vec<_>| {
        row.iter().map(|step| first.iter().map(|copy| add(copy, step[0])).collect()).collect()
    };
    list(column).iter().map(whole).collect()
}

fn cases() -> impl Iterator<Item = Case> {
    include_str!("layouts.txt").split("\n\n").skip(1).map(|block| {
        let lines: Vec<_> = block.lines().collect();
        let (target, name) = lines[0].split_once(' ').unwrap();
        let [a, b, d] = [1, 2, 3].map(|at| places(lines[at]));
        Case { target, name, a, b, d }
    })
}

fn case(target: &str, format: &str) -> Case {
    cases().find(|case| case.target == target && case.name.ends_with(format)).unwrap()
}

/// The width and the bits of `value`, in the format that ends `name`.
fn encode(name: &str, value: i32) -> (usize, u64) {
    match name.trim_end_matches("_1k") {
        name if name.ends_with("bf16") => (16, bf16::from_f32(value as f32).to_bits().into()),
        name if name.ends_with("f16") => (16, f16::from_f32(value as f32).to_bits().into()),
        name if name.ends_with("f32") => (32, (value as f32).to_bits().into()),
        name if name.ends_with("f64") => (64, f64::from(value).to_bits()),
        name if name.ends_with("i32") => (32, (value as u32).into()),
        _ => (8, (value as u8).into()),
    }
}

fn put(wave: &mut Wave, first: usize, places: &Places, format: &str, values: &Matrix) {
    for (copies, &value) in places.iter().flatten().zip(values.iter().flatten()) {
        let (width, bits) = encode(format, value);
        for &[register, lane, bit] in copies {
            for word in 0..width.div_ceil(32) {
                let mask = u32::MAX >> (32 - width.min(32)) << bit;
                let old = &mut wave.row_mut(first + register + word)[lane];
                *old = *old & !mask | ((bits >> (32 * word)) as u32) << bit;
            }
        }
    }
}

fn matrix(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> i32) -> Matrix {
    (0..rows).map(|i| (0..columns).map(|j| element(i, j)).collect()).collect()
}

impl Case {
    fn wave(&self) -> Wave {
        wave(if self.name.contains("wmma") { 32 } else { 64 }, u64::MAX)
    }

    fn run(&self, wave: &mut Wave, operands: &str) -> Result {
        ops::build(&format!("{} {operands}", self.name), self.target.parse()?)?(wave)
    }

    /// Runs it on random matrices: `A` at `v8`, `B` at `v16` and `C` at `a0`. `D`, from register `d`,
    /// must be the sums of `term(k, a, b)` and `start(c)`.
    fn check(
        &self,
        (operands, d): (&str, usize),
        term: impl Fn(usize, i32, i32) -> i32,
        start: impl Fn(i32) -> i32,
    ) {
        let (mut random, depth, sum) =
            (fastrand::Rng::with_seed(1), self.b.len(), &self.name[..10]);
        let [a, b, c] = [(16, depth), (depth, 16), (16, 16)]
            .map(|(rows, columns)| matrix(rows, columns, |_, _| random.i32(-128..128)));
        let (mut found, mut expected) = (self.wave(), self.wave());
        put(&mut found, 8, &self.a, self.name, &a);
        put(&mut found, 16, &self.b, self.name, &b);
        put(&mut found, ACCUMULATORS, &self.d, sum, &c);
        expected.vectors = found.vectors.clone();
        let product =
            |i: usize, j: usize| (0..depth).map(|k| term(k, a[i][k], b[k][j])).sum::<i32>();
        put(&mut expected, d, &self.d, sum, &matrix(16, 16, |i, j| product(i, j) + start(c[i][j])));
        self.run(&mut found, operands).unwrap();
        assert!(found.vectors == expected.vectors, "{} {} {operands}", self.target, self.name);
    }
}

#[test]
fn every_layout_is_the_calculator_s() {
    assert_eq!(cases().count(), 19);
    for case in cases() {
        let signed = if case.name.ends_with("iu8") { "neg_lo:[1,1,0]" } else { "" };
        let two = if case.name.contains("i32") { "2" } else { "2.0" };
        let product = |_, a, b| a * b;
        case.check((&format!("a0, v8, v16, a0 {signed}"), ACCUMULATORS), product, |c| c);
        case.check((&format!("v8, v8, v16, a0 {signed}"), 8), product, |c| c);
        case.check((&format!("v32, v8, v16, {two} {signed}"), 32), product, |_| 2);
    }
}

#[test]
fn flags_choose_the_signs() {
    for target in ["gfx1100", "gfx1201"] {
        let (bytes, halves) = (case(target, "iu8"), case(target, "_f16"));
        bytes.check(("v32, v8, v16, a0", 32), |_, a, b| (a & 255) * (b & 255), |c| c);
        bytes.check(("v32, v8, v16, a0 neg_lo:[1,0,0]", 32), |_, a, b| a * (b & 255), |c| c);
        let even_negated = |k: usize, a: i32, b: i32| [-a * b, a * b][k % 2];
        halves.check(("v32, v8, v16, 2.0 neg_lo:[0,1,1]", 32), even_negated, |_| -2);
        let operands = "v32, v8, v16, a0 neg_lo:[1,0,0] neg_hi:[1,0,1]";
        halves.check((operands, 32), |_, a, b| -a * b, i32::abs);
    }
}

#[test]
fn what_a_card_would_do_differently_is_an_error() {
    let error = |case: &Case, mut wave: Wave, modifier: &str| {
        case.run(&mut wave, &format!("v32, v8, v16, 0 {modifier}")).unwrap_err().to_string()
    };
    let (mfma, wmma) = (case("gfx942", "_f16"), case("gfx1100", "iu8"));
    assert_eq!(error(&mfma, mfma.wave(), "cbsz:1"), "unknown operand or modifier `cbsz`");
    assert_eq!(error(&wmma, wmma.wave(), "clamp"), "unknown operand or modifier `clamp`");
    assert_eq!(error(&mfma, wave(64, 0xffff), ""), "it needs every lane, but EXEC is 0xffff");
    assert_eq!(error(&wmma, mfma.wave(), ""), "only its layout for waves of 32 is known");
    let mut uneven = wmma.wave();
    uneven.row_mut(19)[31] = 0;
    assert_eq!(error(&wmma, uneven, ""), "lanes 16 to 31 of v19 differ from 0 to 15");
}

#[test]
fn dot_products_of_signed_bytes_and_of_halves() {
    let mut wave = wave(32, 1);
    // The bytes are -1, 2, 3, -128 and 5, -6, 7, -128. The halves are 1, -2 and 3, 0.5.
    for (register, bits) in [0x8003_02ff, 0x8007_fa05, 0xc000_3c00, 0x3800_4200].iter().enumerate()
    {
        wave.row_mut(register)[0] = *bits;
    }
    run(&mut wave, "v_dot4_i32_iu8 v4, v0, v1, 1 neg_lo:[1,1,0]\n v_dot4c_i32_i8 v4, v0, v1");
    run(&mut wave, "v_dot2_f32_f16 v5, v2, v3, 1.0\n v_dot2c_f32_f16 v5, v2, v3");
    assert_eq!(wave.row(4)[0], 1 + 2 * (16384 + 21 - 12 - 5));
    assert_eq!(f32::from_bits(wave.row(5)[0]), 5.0);
}
