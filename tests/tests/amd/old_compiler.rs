//! Programs that the LLVM of ROCm 5 gets wrong unless rocarray guards against it. Later releases
//! share some of the faults, so the tests run with every compiler.

use rocarray::prelude::*;
use rocarray::{Result, Target};
use rocarray_tests::{Child, Random, TempDir, has, require};

use crate::first_run::compare;

/// The index and the constant share bits, so the OR is no addition. It has a second use, without
/// which the compiler leaves it alone.
macro_rules! reads_at_an_or {
    ($name:ident, $tile:expr) => {
        #[roc_kernel]
        fn $name(out: &mut [[u32; 2]]) {
            let (tile, i) = ($tile, local_id().x);
            tile[i] = 1000 + i as u32;
            barrier();
            out[i] = [tile[i | 3], (i | 3) as u32];
        }
    };
}

reads_at_an_or!(or_into_shared, shared::<[u32; 128]>());
reads_at_an_or!(or_into_shared_slice, shared_slice::<u32>());

#[test]
fn an_or_in_an_index_of_shared_memory_is_no_addition() -> Result<()> {
    if !has("gpu") {
        return Ok(());
    }
    let expected: Vec<_> = (0..64).map(|i| [1000 + (i | 3), i | 3]).collect();
    let (mut fixed, mut slice) = (RocArray::zeros(64)?, RocArray::zeros(64)?);
    or_into_shared(&mut fixed).launch(Grid::groups(1).of(64))?;
    or_into_shared_slice(&mut slice).shared_len(128).launch(Grid::groups(1).of(64))?;
    assert_eq!(fixed.to_vec()?, expected);
    assert_eq!(slice.to_vec()?, expected);
    Ok(())
}

/// These are too many for one group, so the radix sort stages them in shared memory.
#[test]
fn a_sort_of_8192_keys_is_right() -> Result<()> {
    if !has("gpu") {
        return Ok(());
    }
    let mut random = Random(5);
    let mut keys: Vec<_> = (0..4 * 8192).map(|_| random.bits() as u32).collect();
    let sorted = RocArray::from_slice(&keys)?.sorted()?.to_vec()?;
    keys.sort_unstable();
    assert!(sorted == keys);
    Ok(())
}

#[roc_kernel]
fn round_each(x: &[f64], out: &mut [[u64; 2]]) {
    let x = x[global_id().x];
    out[global_id().x] = [x.round().to_bits(), ((x as f32).round() as f64).to_bits()];
}

#[test]
fn rounding_to_zero_keeps_the_sign() -> Result<()> {
    if !has("gpu") {
        return Ok(());
    }
    let x = RocArray::from_slice(&[-0.0f64, -0.25, 0.0, 0.25, -0.5, 2.5])?;
    let expected = [-0.0, -0.0, 0.0, 0.0, -1.0, 3.0].map(f64::to_bits);
    let mut out = RocArray::zeros(x.len())?;
    round_each(&x, &mut out).launch(x.len())?;
    assert_eq!(out.to_vec()?, expected.map(|bits| [bits; 2]));
    let in_an_expression = x.round().eval()?.to_vec()?;
    assert_eq!(in_an_expression.into_iter().map(f64::to_bits).collect::<Vec<_>>(), expected);
    Ok(())
}

const SIGNED: [i16; 8] = [0, 1, -1, -7, 300, -300, i16::MIN, i16::MAX];
const UNSIGNED: [u8; 8] = [3, 255, 1, 200, 0, 7, 128, 2];

/// Makes a test that compares a formula in `a: i16` and `b: u8` with plain Rust.
macro_rules! formulas {
    ($($name:ident: |$a:ident, $b:ident| $formula:expr;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            #[roc_device]
            fn formula($a: i16, $b: u8) -> u64 {
                $formula
            }

            #[roc_kernel]
            fn apply(a: &[i16], b: &[u8], out: &mut [u64]) {
                let i = global_id().x;
                out[i] = formula(a[i], b[i]);
            }

            if !has("gpu") {
                return Ok(());
            }
            let mut out = RocArray::zeros(8)?;
            apply(&RocArray::from(&SIGNED), &RocArray::from(&UNSIGNED), &mut out).launch(8)?;
            let expected = SIGNED.into_iter().zip(UNSIGNED).map(|(a, b)| formula(a, b));
            assert_eq!(out.to_vec()?, expected.collect::<Vec<_>>());
            Ok(())
        }
    )*};
}

// In each of these, a 64-bit product has factors whose low words fit in 24 bits as signed numbers,
// though they must be multiplied as unsigned ones.
formulas! {
    a_product_of_widened_numbers_is_right: |a, b| a as u32 as u64 * b as u64;
    a_product_with_a_wide_constant_is_right: |a, _b| (a as i64 * 0x100_0000_0003) as u64;
    a_checked_product_does_not_overflow: |a, b| (a as i64).checked_mul(b as i64).unwrap_or(99) as u64;
    a_checked_product_overflows: |_a, b| i64::MAX.checked_mul(b as i64).unwrap_or(99) as u64;
    a_checked_product_of_32_bits_is_right: |a, b| (a as u32).checked_mul(b as u32).unwrap_or(99) as u64;
    a_repeated_sum_is_right: |a, _b| a as u32 as u64 + a as u32 as u64 + a as u32 as u64;
    a_shift_and_a_difference_are_right: |_a, b| ((b as u64) << 32) - b as u64;
}

#[test]
fn a_product_in_an_expression_is_right() -> Result<()> {
    if !has("gpu") {
        return Ok(());
    }
    // Each work-item takes several elements of a longer array.
    let (signed, unsigned) = (SIGNED.repeat(512), UNSIGNED.repeat(512));
    let (a, b) = (RocArray::from(&signed), RocArray::from(&unsigned));
    let product = (a.cast::<u32>().cast::<u64>() * b.cast::<u64>()).eval()?;
    let expected = signed.into_iter().zip(unsigned).map(|(a, b)| a as u32 as u64 * b as u64);
    assert!(product.to_vec()?.into_iter().eq(expected));
    Ok(())
}

// In each of these, the compiler knows that the operands have many equal top bits, and would divide
// in too few bits.
formulas! {
    a_long_remainder_of_a_negative_number_is_right: |a, b| a as u64 % ((b as u64 * 0x100_0001) | 1);
    a_long_quotient_by_a_constant_is_right: |a, _b| a as u64 / 1000;
    an_unsigned_quotient_of_a_negative_number_is_right: |a, b| (a as u32 / (b as u32 | 1)) as u64;
    a_quotient_rounded_up_is_right: |a, b| (a as u32).div_ceil(b as u32 | 1) as u64;
    a_quotient_can_outgrow_its_dividend: |a, b| (a as i32 / ((b as i8 >> 7) as i32 * 2 + 1)) as u64;
}

#[test]
fn a_quotient_in_an_expression_is_right() -> Result<()> {
    if !has("gpu") {
        return Ok(());
    }
    let (signed, unsigned) = (SIGNED.repeat(512), UNSIGNED.map(|b| b | 1).repeat(512));
    let (a, b) = (RocArray::from(&signed), RocArray::from(&unsigned));
    let quotient = (a.cast::<u64>() / b.cast::<u64>()).eval()?;
    let expected = signed.into_iter().zip(unsigned).map(|(a, b)| a as u64 / b as u64);
    assert!(quotient.to_vec()?.into_iter().eq(expected));
    Ok(())
}

/// The search for wrong products disassembles each kernel, which ROCm 5 does with a garbled warning
/// if it is told the target's features.
#[test]
fn compiling_prints_nothing() {
    require!("gpu");
    let Some(child) = Child::of(|| crate::check_saxpy().unwrap()) else { return };
    let cache = TempDir::new();
    assert_eq!(child.env("ROCARRAY_CACHE_DIR", cache.path()).passes().stderr, "");
}

#[roc_kernel]
fn roots_and_quotients(x: &[f32], y: &[f64], narrow: &mut [[f32; 5]], wide: &mut [[f64; 3]]) {
    let i = global_id().x;
    let (x, y) = (x[i], y[i]);
    narrow[i] = [x.sqrt(), x.sqrt().recip(), (x as f64).sqrt() as f32, x.recip(), 1e-3 / x];
    wide[i] = [y.sqrt(), y.recip(), 1e-3 / y];
}

/// The instructions for roots and reciprocals are approximate, and take a subnormal for zero.
#[test]
fn roots_and_quotients_are_correctly_rounded() -> Result<()> {
    let mut random = Random(7);
    let mut x = vec![0.0, -0.0, 1e-45, -1e-45, 1e-40, 1.1e-38, 1.0, f32::MAX, f32::INFINITY];
    let mut y = vec![0.0, -0.0, 5e-324, -5e-324, 1e-310, 2e-308, 1.0, f64::MAX, f64::INFINITY];
    x.resize_with(256, || f32::from_bits(random.bits() as u32 >> 1));
    y.resize_with(256, || f64::from_bits(random.bits() >> 1));
    compare(|| {
        let (x, y) = (RocArray::from(&x), RocArray::from(&y));
        let (mut narrow, mut wide) = (RocArray::zeros(256)?, RocArray::zeros(256)?);
        roots_and_quotients(&x, &y, &mut narrow, &mut wide).launch(256)?;
        let narrow = [narrow.to_vec()?.concat(), x.sqrt().to_vec()?].concat();
        let all = narrow.into_iter().map(f64::from).chain(wide.to_vec()?.concat());
        Ok(all.map(|x| (!x.is_nan()).then_some(x.to_bits())).collect::<Vec<_>>())
    })
}

#[roc_kernel]
fn root_in_place(x: &mut [f32]) {
    let own = &mut x[global_id().x];
    *own = own.sqrt();
}

/// An emulated card's root instruction is exact, so only the code shows that it is corrected.
#[test]
fn the_root_instruction_is_corrected() -> Result<()> {
    if !has("hiprtc") {
        return Ok(());
    }
    let mut x = Device::cpu().scope(|| RocArray::zeros(64))?;
    let code = root_in_place(&mut x).compile(64, &Target::new("gfx90a")?)?;
    let listing = code.disassemble("root_in_place")?.to_string();
    assert!(listing.contains("v_fma"), "{listing}");
    Ok(())
}

#[roc_device]
fn rising_product(n: i16) -> i16 {
    (0..n & 3).map(|k| n + k).product()
}

#[roc_kernel]
fn rising_products(x: &[i16], out: &mut [i16]) {
    let i = global_id().x;
    out[i] = rising_product(x[i]);
}

/// The vectoriser makes the pair `(n, n + 1)` by subtracting `(0, -1)`.
#[test]
fn a_pair_of_16_bit_constants_keeps_its_zero() -> Result<()> {
    if !has("gpu") {
        return Ok(());
    }
    let x: Vec<i16> = (-28..28).collect();
    let mut out = RocArray::zeros(x.len())?;
    rising_products(&RocArray::from_slice(&x)?, &mut out).launch(x.len())?;
    assert_eq!(out.to_vec()?, x.into_iter().map(rising_product).collect::<Vec<_>>());
    Ok(())
}
