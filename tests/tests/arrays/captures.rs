//! Functions that capture values from the host.

use rocarray::prelude::*;
use rocarray::{Graph, Result, RocFn, Target, fuse};
use rocarray_tests::{Child, TempDir, require};

#[derive(Clone, Copy, DeviceStruct)]
enum Mode {
    Add,
    Subtract,
}

#[derive(Clone, Copy, DeviceStruct)]
struct Step {
    is_on: bool,
    size: i64,
    mode: Mode,
    limit: Option<i16>,
}

#[roc_device]
fn advance(x: i64, step: &Step) -> i64 {
    match step.mode {
        _ if !step.is_on => x,
        Mode::Add => x + step.size,
        Mode::Subtract => x - step.size,
    }
}

/// It is no device value, but some of its fields are.
struct Model {
    name: String,
    step: Step,
    weights: ([i8; 3], u8),
}

impl Model {
    fn function(&self) -> RocFn<(i64, i64, i64, i64), i64> {
        let (step, scale) = (&self.step, self.name.len() as i64);
        roc_fn!(move |a: i64, b: i64, c: i64, d: i64| {
            let weigh = |x: i64| x * self.weights.0[x as usize % 3] as i64 * scale;
            let most = step.limit.unwrap_or(i16::MAX) as i64;
            assert!(self.weights.1 > 0, "{scale} and {}", self.weights.1);
            (advance(weigh(a), step) + b * c - d).min(most)
        })
    }
}

#[test]
fn variables_fields_and_references_are_captured_by_value() -> Result<()> {
    let host: Vec<i64> = (0..300).collect();
    let x = RocArray::from(&host);
    for (is_on, mode, limit) in
        [(true, Mode::Add, None), (true, Mode::Subtract, Some(700)), (false, Mode::Add, None)]
    {
        let step = Step { is_on, size: 1 << 33, mode, limit };
        let mut model = Model { name: "abc".into(), step, weights: ([-1, 2, 5], 1) };
        let function = model.function();
        let expected = |&x: &i64| {
            let moved = advance(x * [-1, 2, 5][x as usize % 3] * 3, &step);
            (moved + x * 2 - 7).min(limit.unwrap_or(i16::MAX).into())
        };
        let expected: Vec<_> = host.iter().map(expected).collect();
        model.weights.1 = 0;
        assert_eq!(x.zip4(&x, 2, 7, function).to_vec()?, expected);
        assert_eq!(Vec::from_iter(host.iter().map(|&x| function.call((x, x, 2, 7)))), expected);
        let error = x.zip4(&x, 2, 7, model.function()).to_vec().unwrap_err();
        assert_eq!((error.faults()[0].kernel(), error.faults()[0].reason()), ("zip4", "3 and 0"));
    }
    Ok(())
}

#[test]
#[allow(non_snake_case, non_upper_case_globals)]
fn names_keep_their_meaning() {
    const large: [u32; 100] = [7; 100];
    // Another function has a variable of this name, so it is captured.
    const rate: f32 = 1.5;
    macro_rules! times {
        ($factor:expr) => {
            roc_fn!(|x: f32| x * $factor)
        };
    }
    fn shifted<T: Element + std::ops::Add<Output = T>>(by: T) -> RocFn<(T,), T> {
        roc_fn!(|x: T| x + by)
    }
    let (x, Re, full) = (2.0, 10u32, [3u64; 32]);
    assert_eq!(times!(x).call((4.0,)), 8.0);
    assert_eq!(roc_fn!(|x: f32| x * rate).call((2.0,)), 3.0);
    assert_eq!(roc_fn!(|i: usize| large[i] + Re).call((99,)), 17);
    assert_eq!(roc_fn!(|i: usize| full[i]).call((31,)), 3);
    assert_eq!(shifted(5u8).call((1,)), 6);
    let shadows = roc_fn!(|y: f32| {
        let mut x = x + y;
        x *= x;
        x
    });
    assert_eq!(shadows.call((1.0,)), 9.0);
}

#[test]
fn an_operator_captures_too() -> Result<()> {
    let host: Vec<u32> = (0..40_000).collect();
    let x = RocArray::from(&host).reshape([2, 20_000])?;
    for modulus in [1009, 65_537] {
        let add = roc_fn!(|a: u32, b: u32| (a + b) % modulus);
        let sums = host.chunks(20_000).map(|row| row.iter().sum::<u32>() % modulus);
        assert_eq!(x.reduce_axis(1, 0, add).to_vec()?, Vec::from_iter(sums));
    }
    Ok(())
}

#[roc_kernel]
fn between(low: u8, f: impl Fn(u64) -> u64, high: u8, y: &mut [u64]) {
    let i = global_id().x;
    y[i] = f(y[i] + low as u64) + high as u64;
}

fn divided(flag: u8, by: u64, last: u16) -> RocFn<(u64,), u64> {
    roc_fn!(|x: u64| flag as u64 + x / by + last as u64)
}

#[test]
fn a_kernel_has_one_code_for_all_captured_values() -> Result<()> {
    let mut y = RocArray::from(&[9, 19]);
    between(1, divided(100, 5, 1000), 30, &mut y).launch(2)?;
    assert_eq!(y.to_vec()?, [1132, 1134]);
    let (mut y, target) = (RocArray::zeros(1 << 18)?, Target::new("gfx942")?);
    let mut source = |by| between(1, divided(1, by, 1), 1, &mut y).source(1 << 18, &target);
    assert_eq!([source(0)?, source(1 << 40)?], [source(5)?, source(5)?]);
    Ok(())
}

/// A stencil whose factor changes at each step.
fn relax(u: &mut RocArray<f32>, rate: f32) -> Result<()> {
    for step in 0..8 {
        let (factor, unused) = (rate * step as f32, [0.0f32; 20]);
        let mix = roc_fn!(|left: f32, right: f32| left * factor + right + unused[3]);
        u.update_at(s![1..-1], |u| u.at(s![..-2]).zip(u.at(s![2..]), mix))?;
    }
    Ok(())
}

#[test]
fn blocks_and_graphs_keep_each_steps_values() -> Result<()> {
    for len in [50, 5000] {
        let first = RocArray::from(Vec::from_iter((0..len).map(|i| (i % 7) as f32)));
        let [mut plain, mut fused, mut replayed] = [(); 3].map(|()| first.clone());
        relax(&mut plain, 0.25)?;
        fuse(|| relax(&mut fused, 0.25))?;
        Graph::capture(|| relax(&mut replayed, 0.25))?.launch()?;
        assert_ne!(plain.to_vec()?, first.to_vec()?);
        assert_eq!([fused.to_vec()?, replayed.to_vec()?], [plain.to_vec()?, plain.to_vec()?]);
    }
    Ok(())
}

#[test]
fn a_series_of_small_statements_keeps_each_ones_values() -> Result<()> {
    let (mut x, mut expected) = (RocArray::from(&[3u32, 9, 20]), [3u32, 9, 20]);
    fuse(|| {
        (1..60).try_for_each(|step: u32| {
            let cap = 4 * step;
            let total = x.reduce_all(0, roc_fn!(|a: u32, b: u32| (a + b).min(cap))).eval()?;
            let sum = expected.iter().sum::<u32>().min(cap);
            expected = expected.map(|x| (x * step + sum) % 101);
            x.update(|x| x.zip(&total, roc_fn!(|x: u32, total: u32| (x * step + total) % 101)))
        })
    })?;
    assert_eq!(x.to_vec()?, expected);
    Ok(())
}

#[test]
fn new_values_compile_nothing() {
    require!("gpu");
    let folder = TempDir::new();
    let Some(child) = Child::of(|| {
        let run = |rate| {
            let mut u = RocArray::from(&[1.0; 5000]);
            relax(&mut u, rate).and_then(|()| fuse(|| relax(&mut u, rate))).unwrap();
            rocarray::cache::usage()
        };
        assert_eq!([run(0.5), run(3.0)], [run(0.25); 2]);
    }) else {
        return;
    };
    child.env("ROCARRAY_CACHE_DIR", folder.path()).passes();
}
