//! Programs that some release of AMD's compiler gets wrong unless rocarray guards against it. They
//! are as small as the first-run tests, and run with every compiler.

use std::fs;

use rocarray::Result;
use rocarray::prelude::*;
use rocarray::random::Rng;
use rocarray_tests::{Child, TempDir, has, require};

use crate::check_saxpy;
use crate::first_run::{compare, numbers};

#[roc_kernel]
fn sum_for_lane_0(x: &[u32], out: &mut [u32]) {
    let sum = wave_sum(x[global_id().x]);
    if lane_id() == 0 {
        out[0] = sum;
    }
}

/// A compiler may move the last step of the sum into the branch, where its source lane is off.
#[test]
fn one_lane_reads_the_sum_of_its_whole_wave() {
    require!("gpu");
    let x = RocArray::from_slice(&(0..32).collect::<Vec<u32>>()).unwrap();
    let mut out = RocArray::zeros(1).unwrap();
    sum_for_lane_0(&x, &mut out).launch(Grid::groups(1).of(32)).unwrap();
    assert_eq!(out.to_vec().unwrap(), [496]);
    assert_eq!(RocArray::from(&[0, 5, 0, 7]).nonzero().unwrap().to_vec().unwrap(), [1, 3]);
}

const OPERATIONS: usize = 11;

/// Each operation across lanes has its only use inside a branch that its source lanes skip, and
/// then stands in both arms of another branch.
#[roc_kernel]
fn beside_branches(x: &[u32], used: &mut [[u64; OPERATIONS]], arms: &mut [[u64; 3]]) {
    let i = global_id().x;
    let value = x[i];
    let results = [
        u64::from(wave_shuffle_xor(value, 1)),
        u64::from(wave_shuffle_xor(value, 2)),
        u64::from(wave_shuffle_xor(value, 4)),
        u64::from(wave_shuffle_xor(value, 8)),
        u64::from(wave_shuffle_xor(value, 16)),
        u64::from(wave_shuffle_up(value, 3)),
        u64::from(wave_shuffle_down(value, 3)),
        u64::from(wave_shuffle(value, 9)),
        wave_shuffle_xor(u64::from(value) << 20, 16),
        wave_ballot(value & 1 == 1),
        wave_active_mask(),
    ];
    if lane_id() == 5 {
        used[i] = results;
    }
    if value & 2 == 0 {
        arms[i] = [wave_ballot(value & 1 == 1), wave_active_mask(), wave_sum(value).into()];
    } else {
        arms[i] = [!wave_ballot(value & 1 == 1), !wave_active_mask(), wave_sum(value).into()];
    }
}

#[test]
fn operations_across_lanes_stay_on_their_side_of_a_branch() -> Result<()> {
    compare(|| {
        let (mut used, mut arms) = (RocArray::zeros(128)?, RocArray::zeros(128)?);
        beside_branches(&numbers(128)?, &mut used, &mut arms).launch(Grid::groups(1).of(128))?;
        Ok((used.to_vec()?, arms.to_vec()?))
    })
}

/// It works in place, so that no bounds check stands between the shuffles and the arithmetic.
#[roc_kernel]
pub fn multiply_add_a_shuffle(x: &mut [u32]) {
    let own = &mut x[global_id().x];
    *own = wave_shuffle_xor(*own, 1) + 3 * wave_shuffle_xor(*own, 2);
}

/// For gfx12, a compiler may fold the shuffle into a 64-bit multiply-add, which cannot take one.
#[test]
fn a_shuffled_value_can_be_multiplied_and_added() -> Result<()> {
    compare(|| {
        let mut x = numbers(64)?;
        multiply_add_a_shuffle(&mut x).launch(Grid::groups(1).of(64))?;
        x.to_vec()
    })
}

/// The math library keeps rounding errors in extra terms, which contraction would cancel.
#[test]
fn contraction_does_not_reach_the_math_library() {
    require!("gpu");
    let small = [1.2e-5, -3.1e-7, 4.4e-3, 0.3];
    for (x, found) in
        small.into_iter().zip(RocArray::from(&small).sinh().eval().unwrap().to_vec().unwrap())
    {
        let ulps = f64::to_bits(found).abs_diff(f64::sinh(x).to_bits());
        assert!(ulps <= 2, "sinh({x}) is {ulps} ULP off");
    }
    let large = [48.4f32, 61.7, -70.3, 87.9];
    for (x, found) in
        large.into_iter().zip(RocArray::from(&large).exp().eval().unwrap().to_vec().unwrap())
    {
        let ulps = found.to_bits().abs_diff((f64::from(x).exp() as f32).to_bits());
        assert!(ulps <= 2, "exp({x}) is {ulps} ULP off");
    }
}

/// Runs a kernel with a compiler that fails if `condition`, a preprocessor test, holds. hipRTC
/// defines `__HIPCC_RTC__` exactly when it includes its builtin header.
fn saxpy_runs_though_the_compiler_fails(condition: &str) {
    require!("gpu", "hiprtc");
    let (Some(child), folder) = (Child::of(|| check_saxpy().unwrap()), TempDir::new()) else {
        return;
    };
    let header = folder.path().join("refuse.h");
    fs::write(&header, format!("#if {condition}\n#error refused\n#endif\n")).unwrap();
    child
        .env("HIPRTC_COMPILE_OPTIONS_APPEND", format!("-include {}", header.display()))
        .env("ROCARRAY_CACHE_DIR", folder.path())
        .passes();
}

/// From ROCm 7, leaving that header out makes Clang look for the headers of a full installation.
#[test]
fn kernels_compile_without_the_builtin_header() {
    saxpy_runs_though_the_compiler_fails("defined(__HIPCC_RTC__)");
}

#[test]
fn a_compiler_that_fails_without_the_builtin_header_gets_it() {
    saxpy_runs_though_the_compiler_fails("!defined(__HIPCC_RTC__)");
}

#[roc_kernel]
fn count_groups(out: &mut [usize]) {
    out[group_id().x] = group_count().x;
}

/// Device code takes its types from the host, and on Windows a `long` has 32 bits.
#[test]
fn kernels_are_right_with_the_types_of_windows() {
    require!("gpu", "hiprtc");
    let child = Child::of(|| {
        let mut out = RocArray::zeros(3).unwrap();
        count_groups(&mut out).launch(Grid::groups(3).of(1)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [3; 3]);
    });
    // The device libraries of Linux link only with its `wchar_t`.
    let options =
        "-target x86_64-pc-windows-msvc -fms-extensions -fms-compatibility -fno-short-wchar";
    if let Some(child) = child {
        child.env("HIPRTC_COMPILE_OPTIONS_APPEND", options).passes();
    }
}

/// Each operation has its own operands, since a result with a second use is not folded.
#[roc_kernel]
fn narrow_results(x: &[[f32; 3]], h: &[[f16; 2]], out: &mut [[f16; 7]]) {
    let i = global_id().x;
    let ([a, b, c], [p, q]) = (x[i], h[i]);
    out[i] = [
        f16::from_f32(a * b),
        f16::from_f32(p.to_f32() * b),
        f16::from_f32(a.mul_add(b, c)),
        f16::from_f32(p.to_f32().mul_add(b, c)),
        f16::from_f32(p.to_f32() + c),
        p * q,
        p / q,
    ];
}

/// A compiler may make one multiply-add of an operation and the conversion of its result. That adds
/// +0.0 to a product of -0.0, and can round once where Rust rounds twice.
#[test]
fn a_conversion_to_f16_does_not_absorb_an_operation() -> Result<()> {
    // The fourth row gives multiply-adds that are halfway between two `f16` only once rounded to
    // `f32`, and the fifth gives such a product.
    let x = [
        [-0.0, 2.0, -0.0],
        [0.0, -2.0, -0.0],
        [-3.0, 0.0, 1.0],
        [1.0, 1.0 + 1.0 / 2048.0, 1e-10],
        [1.0 + f32::EPSILON, 1.0 + 1.0 / 2048.0 - f32::EPSILON, 0.0],
    ];
    compare(|| {
        let h = RocArray::from(&x.map(|[a, b, _]| [a, b].map(f16::from_f32)));
        let mut out = RocArray::zeros(x.len())?;
        narrow_results(&RocArray::from(&x), &h, &mut out).launch(x.len())?;
        let [a, b] = [0, 1].map(|column| RocArray::from(&x.map(|row| row[column])));
        let all = [out.to_vec()?.concat(), (&a * &b).cast::<f16>().to_vec()?].concat();
        Ok(all.into_iter().map(f16::to_bits).collect::<Vec<_>>())
    })
}

#[roc_kernel]
fn gamma_of_each(x: &[f32], y: &[f64], narrow: &mut [f32], wide: &mut [f64]) {
    let i = global_id().x;
    narrow[i] = gamma(x[i]);
    wide[i] = gamma(y[i]);
}

/// For negative arguments, the math library's `f32` function gathers rounding errors, and gives zero
/// long before the result underflows.
#[test]
fn gamma_is_accurate_until_it_underflows() -> Result<()> {
    // Even steps cross each range, and further arguments lie just beside its poles.
    let steps = |from: f64| (0..2048).map(move |i| from + f64::from(i) * 0.02143);
    let beside = |from: f64, gap: f64| {
        (0..44).map(move |i| from + f64::from(i)).flat_map(move |pole| [pole - gap, pole + gap])
    };
    let x: Vec<_> = steps(-44.003).chain(beside(-44.0, 1e-5)).map(|x| x as f32).collect();
    let y: Vec<_> = steps(-186.003).chain(beside(-186.0, 1e-12)).collect();
    let (mut narrow, mut wide) = (RocArray::zeros(x.len())?, RocArray::zeros(y.len())?);
    gamma_of_each(&RocArray::from(&x), &RocArray::from(&y), &mut narrow, &mut wide)
        .launch(x.len())?;
    for (x, found) in x.into_iter().zip(narrow.to_vec()?) {
        let ulps = found.to_bits().abs_diff(gamma(x).to_bits());
        assert!(found == gamma(x) || ulps <= 16, "gamma({x}f32) is {ulps} ULP off");
    }
    for (y, found) in y.into_iter().zip(wide.to_vec()?) {
        let ulps = found.to_bits().abs_diff(gamma(y).to_bits());
        assert!(found == gamma(y) || ulps <= 16, "gamma({y}f64) is {ulps} ULP off");
    }
    Ok(())
}

/// Each draw is a loop that lanes leave at different times, with a branch on the size of the range.
/// A compiler may use the first loop's comparison for the second, though it lacks most lanes.
#[test]
fn a_loop_does_not_branch_on_the_last_lanes_of_an_earlier_one() -> Result<()> {
    if !has("gpu") {
        return Ok(());
    }
    let draw = || Rng::new(8).integers(0..3u64 << 62, 1024)?.to_vec();
    assert_eq!(draw()?, Device::cpu().scope(draw)?);
    Ok(())
}
