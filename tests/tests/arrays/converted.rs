//! Tuples, `Option`s and enums as elements, which a GPU lays out differently from Rust.

use std::cmp::Ordering;
use std::fmt::Debug;

use rocarray::prelude::*;
use rocarray::{Complex, ForeignCall, Graph, PinnedArray, Result, fuse, synchronize};
use rocarray_tests::Random;

/// Zero bytes are none of its values.
#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
#[repr(u16)]
enum Level {
    High = 900,
    Low = 7,
    Next,
}

/// Rust finds room for the tag in the `bool`.
#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
enum Tight {
    Small(u8),
    Full { wide: u16, narrow: u8, flag: bool },
    Empty,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
enum Only {
    One(u32, ()),
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
enum Unit {
    Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Mixed {
    flag: Option<bool>,
    twice: Option<Option<u32>>,
    level: Option<Level>,
    tight: [Tight; 2],
    padded: (u8, u32, u8),
    result: std::result::Result<f64, (Level, bool)>,
    rest: (Ordering, Only, Unit, Option<()>),
    wide: Wide,
}

macro_rules! wide {
    ($($name:ident)*) => {
        /// Its tag takes two bytes.
        #[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
        enum Wide { $($name),* }
        const WIDE: &[Wide] = &[$(Wide::$name),*];
    };
}

wide! {
    A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19
    B0 B1 B2 B3 B4 B5 B6 B7 B8 B9 B10 B11 B12 B13 B14 B15 B16 B17 B18 B19
    C0 C1 C2 C3 C4 C5 C6 C7 C8 C9 C10 C11 C12 C13 C14 C15 C16 C17 C18 C19
    D0 D1 D2 D3 D4 D5 D6 D7 D8 D9 D10 D11 D12 D13 D14 D15 D16 D17 D18 D19
    E0 E1 E2 E3 E4 E5 E6 E7 E8 E9 E10 E11 E12 E13 E14 E15 E16 E17 E18 E19
    F0 F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12 F13 F14 F15 F16 F17 F18 F19
    G0 G1 G2 G3 G4 G5 G6 G7 G8 G9 G10 G11 G12 G13 G14 G15 G16 G17 G18 G19
    H0 H1 H2 H3 H4 H5 H6 H7 H8 H9 H10 H11 H12 H13 H14 H15 H16 H17 H18 H19
    I0 I1 I2 I3 I4 I5 I6 I7 I8 I9 I10 I11 I12 I13 I14 I15 I16 I17 I18 I19
    J0 J1 J2 J3 J4 J5 J6 J7 J8 J9 J10 J11 J12 J13 J14 J15 J16 J17 J18 J19
    K0 K1 K2 K3 K4 K5 K6 K7 K8 K9 K10 K11 K12 K13 K14 K15 K16 K17 K18 K19
    L0 L1 L2 L3 L4 L5 L6 L7 L8 L9 L10 L11 L12 L13 L14 L15 L16 L17 L18 L19
    M0 M1 M2 M3 M4 M5 M6 M7 M8 M9 M10 M11 M12 M13 M14 M15 M16 M17 M18 M19
    N0 N1 N2 N3 N4 N5 N6 N7 N8 N9 N10 N11 N12 N13 N14 N15 N16 N17 N18 N19
    O0 O1 O2 O3 O4 O5 O6 O7 O8 O9 O10 O11 O12 O13 O14 O15 O16 O17 O18 O19
}

fn level(n: usize) -> Level {
    [Level::High, Level::Low, Level::Next][n % 3]
}

fn tight(n: usize) -> Tight {
    let full = Tight::Full { wide: n as u16, narrow: !n as u8, flag: n % 2 == 1 };
    [Tight::Small(n as u8), full, Tight::Empty][n % 3]
}

fn mixed(n: usize) -> Mixed {
    Mixed {
        flag: [None, Some(false), Some(true)][n % 3],
        twice: [None, Some(None), Some(Some(0)), Some(Some(n as u32))][n % 4],
        level: (n % 5 < 4).then_some(level(n)),
        tight: [tight(n), tight(n / 3)],
        padded: (n as u8, n as u32 * 77, !n as u8),
        result: if n % 7 < 3 { Ok(n as f64) } else { Err((level(n), n % 2 == 1)) },
        rest: ((n % 3).cmp(&1), Only::One(n as u32, ()), Unit::Unit, (n % 2 == 1).then_some(())),
        wide: WIDE[n * 13 % WIDE.len()],
    }
}

const BLANK: Mixed = Mixed {
    flag: None,
    twice: None,
    level: None,
    tight: [Tight::Small(0); 2],
    padded: (0, 0, 0),
    result: Ok(0.0),
    rest: (Ordering::Less, Only::One(0, ()), Unit::Unit, None),
    wide: Wide::A0,
};

fn list<T>(len: usize, value: impl FnMut(usize) -> T) -> Vec<T> {
    (0..len).map(value).collect()
}

/// Every copy that needs no kernel.
#[track_caller]
fn round_trip<T: Element + Debug + PartialEq>(
    len: usize,
    value: impl Fn(usize) -> T,
) -> Result<()> {
    let (mut host, device) = (list(len, &value), Device::current()?);
    let mut x = RocArray::from_slice(&host)?;
    assert!(x.to_vec()? == host);
    host[1] = value(8);
    x.set(1, host[1])?;
    assert_eq!((x.get(1)?, x.get(len - 1)?), (host[1], host[len - 1]));
    let on_cpu = x.slice(s![1..])?.to_device(&Device::cpu())?;
    assert!(on_cpu.to_vec()? == host[1..]);
    assert!(on_cpu.slice(s![1..])?.to_device(&device)?.to_vec()? == host[2..]);
    host.reverse();
    x.copy_from_slice(&host)?;
    let mut back = vec![value(0); len];
    x.clone().copy_to_slice(&mut back)?;
    assert!(back == host);
    Ok(())
}

#[test]
fn values_survive_every_copy() -> Result<()> {
    round_trip(300, mixed)?;
    round_trip(70_000, |n| (n % 3 > 0).then_some(n as u32))?;
    round_trip(12, |n| mixed(n).flag)?;
    round_trip(12, |n| mixed(n).padded)?;
    round_trip(12, |n| (n as f32, n as i32))?;
    round_trip(12, |n| (n % 2 == 1, Complex::new(n as f32, 2.0), [(n as u8, n as u16); 3]))?;
    round_trip(12, |n| (n % 4 > 0).then_some((n % 5 > 0).then_some(tight(n))))?;
    round_trip(12, |n| [Ok(tight(n)), Err(n as u8)][n % 2])?;
    round_trip(12, |_| (Unit::Unit, (), [Some(1u64); 0]))
}

#[test]
fn kernels_and_the_host_agree_on_each_field() -> Result<()> {
    #[roc_kernel]
    fn turn(x: &mut [Mixed], sums: &mut [u32]) {
        let i = global_id().x;
        sums[i] = digest(x[i]);
        x[i] = turned(x[i]);
    }

    #[roc_device]
    fn digest(x: Mixed) -> u32 {
        let tight = match x.tight[1] {
            Tight::Small(n) => n as u32,
            Tight::Full { wide, narrow, flag } => wide as u32 + 3 * narrow as u32 + flag as u32,
            Tight::Empty => 999,
        };
        let result = match x.result {
            Ok(value) => value as u32,
            Err((level, flag)) => level as u32 + flag as u32,
        };
        let parts = [
            x.flag.map_or(2, |flag| flag as u32),
            x.twice.map_or(1, |inner| inner.unwrap_or(2)),
            x.level.map_or(1, |level| level as u32),
            tight,
            x.padded.1.wrapping_add(x.padded.0 as u32 + 5 * x.padded.2 as u32),
            result,
            (x.rest.0 as i32 + 1) as u32 + 3 * x.rest.3.is_some() as u32,
            x.wide as u32,
        ];
        parts.iter().fold(0u32, |sum, &part| sum.wrapping_mul(31).wrapping_add(part))
    }

    #[roc_device]
    fn turned(mut x: Mixed) -> Mixed {
        x.twice = x.flag.map(|flag| flag.then_some(x.padded.1));
        x.flag = x.level.map(|level| level == Level::Low);
        x.level = x.result.err().map(|error| error.0);
        x.tight = [x.tight[1], if x.rest.3.is_some() { Tight::Empty } else { x.tight[0] }];
        x.padded = (x.padded.2, 5, x.padded.0);
        x.result = if x.wide == Wide::A0 { Err((Level::Next, true)) } else { Ok(1.5) };
        x.wide = if x.flag.is_some() { Wide::O19 } else { x.wide };
        x
    }

    let check = |mut x: RocArray<Mixed>| {
        let (before, mut sums) = (x.to_vec()?, RocArray::zeros(x.len())?);
        turn(&mut x, &mut sums).launch(before.len())?;
        assert_eq!(sums.to_vec()?, list(before.len(), |n| digest(before[n])));
        assert_eq!(x.to_vec()?, list(before.len(), |n| turned(before[n])));
        Ok(())
    };
    check(RocArray::from(list(100, mixed)))?;
    let device = Device::current()?;
    if device.is_cpu() {
        return Ok(());
    }
    // Foreign bytes mean the same valid value to both. Small ones are the likeliest to be tags.
    let mut random = Random(1);
    let noise = list(100 * size_of::<Mixed>(), |_| (random.below(256) >> random.below(9)) as u8);
    let mut bytes = RocArray::from(noise);
    let start = ForeignCall::new("address").write(&mut bytes);
    synchronize()?;
    // SAFETY: the bytes make up 100 elements, and the new array owns them.
    check(unsafe { RocArray::from_raw_parts(&device, start.cast(), 100, bytes) }?)
}

#[test]
fn new_arrays_hold_the_first_variant() -> Result<()> {
    drop(RocArray::from(vec![255u8; 6 * size_of::<Mixed>()]));
    assert_eq!(RocArray::<Mixed>::zeros(6)?.to_vec()?, [BLANK; 6]);
    assert_eq!(fuse(|| RocArray::<Mixed>::zeros(6))?.to_vec()?, [BLANK; 6]);
    assert_eq!(RocArray::full(6, mixed(11))?.to_vec()?, [mixed(11); 6]);
    assert_eq!(RocArray::<Level>::zeros(2)?.to_vec()?, [Level::High; 2]);
    assert_eq!(RocArray::<Option<u32>>::zeros(2)?.to_vec()?, [None; 2]);
    let mut made = None;
    let graph = Graph::capture(|| RocArray::full(6, mixed(11)).map(|x| made = Some(x)))?;
    graph.launch()?;
    assert_eq!(made.unwrap().to_vec()?, [mixed(11); 6]);
    Ok(())
}

#[test]
fn expressions_and_algorithms_move_them() -> Result<()> {
    let value = |n: usize| (!n.is_multiple_of(4)).then_some(tight(n));
    let mut x = RocArray::from(list(6, value));
    let (m, mask) = (x.view().reshape([2, 3])?, RocArray::from(list(6, |n| n % 2 == 1)));
    assert_eq!(m.t().to_vec()?, [0, 3, 1, 4, 2, 5].map(value));
    assert_eq!(m.triu(1).to_vec()?, [0, 1, 2, 0, 0, 5].map(value));
    assert_eq!(
        select(&mask, &x, value(7)).pad(0, 1, 0, None).to_vec()?,
        [0, 7, 1, 7, 3, 7, 5].map(value)
    );
    assert_eq!(RocArray::concatenate(0, &[&x, &x])?.to_vec()?, list(12, |n| value(n % 6)));
    assert_eq!(x.masked(&mask)?.to_vec()?, [1, 3, 5].map(value));
    let indices = RocArray::from(&[5u32, 2]);
    assert_eq!(x.gather(&indices)?.to_vec()?, [5, 2].map(value));
    x.scatter(&indices, value(10))?;
    assert_eq!(x.to_vec()?, [0, 1, 10, 3, 4, 10].map(value));
    assert!(format!("{:?}", x.slice(s![3..5])?).starts_with("[Some(Small(3)),           None]"));
    Ok(())
}

#[test]
fn functions_take_and_return_tuples() -> Result<()> {
    type Pair = (u8, u32, Option<bool>);
    #[roc_kernel]
    fn apply(x: &[u32], f: impl Fn(u32) -> Pair, out: &mut [Pair]) {
        out[global_id().x] = f(x[global_id().x]);
    }

    let x = RocArray::from(&[4u32, 9, 300]);
    let split = roc_fn!(|n: u32| (n as u8, n / 2, (n > 4).then_some(n > 9)));
    let expected = [(4, 2, None), (9, 4, Some(false)), (44, 150, Some(true))];
    let pairs = x.map(split);
    assert_eq!(pairs.to_vec()?, expected);
    let (low, half) = fuse(|| {
        Ok((
            pairs.map(roc_fn!(|p: Pair| p.0)).eval()?,
            pairs.zip(&x, roc_fn!(|p: Pair, n: u32| p.1 + n)).eval()?,
        ))
    })?;
    assert_eq!((low.to_vec()?, half.to_vec()?), (vec![4, 9, 44], vec![6, 13, 450]));
    let merge = roc_fn!(|a: Pair, b: Pair| (a.0.max(b.0), a.1 + b.1, a.2.max(b.2)));
    assert_eq!(pairs.reduce((0, 0, None), merge)?, (44, 156, Some(true)));
    let mut out = RocArray::zeros(3)?;
    apply(&x, split, &mut out).launch(3)?;
    assert_eq!(out.to_vec()?, expected);
    Ok(())
}

#[test]
fn a_function_that_fails_gives_the_first_variant() -> Result<()> {
    let levels = roc_fn!(|n: u32| (Some(6 / n > 2), if n > 2 { Level::Low } else { Level::Next }));
    let results = RocArray::from(&[1u32, 0, 3]).map(levels).eval()?;
    assert_eq!(synchronize().unwrap_err().faults().len(), 1);
    let expected = [(Some(true), Level::Next), (None, Level::High), (Some(false), Level::Low)];
    assert_eq!(results.to_vec()?, expected);
    Ok(())
}

#[test]
fn racing_writers_leave_valid_values() -> Result<()> {
    #[roc_kernel]
    fn race(values: &[Tight], out: &mut [Tight]) {
        let i = global_id().x;
        out[i % 3] = values[i % 7];
    }

    if std::env::var_os("ROCARRAY_CPU_CHECKS").is_some() {
        return Ok(());
    }
    let (values, mut out) = (list(7, tight), RocArray::zeros(3)?);
    let is_cpu = Device::current()?.is_cpu();
    race(&RocArray::from(&values), &mut out).launch(if is_cpu { 200_000 } else { 512 })?;
    for found in out.to_vec()? {
        // A GPU may mix the fields of two writers.
        assert!(values.contains(&found) || !is_cpu, "{found:?}");
        assert_eq!(RocArray::from(&[found]).get(0)?, found);
    }
    Ok(())
}

#[test]
fn memory_that_the_host_shares_refuses_them() {
    let errors = [
        PinnedArray::<(f32, f32)>::zeros(2).unwrap_err(),
        PinnedArray::register(&mut vec![Level::Low]).unwrap_err(),
        RocArray::<Mixed>::unified(2).unwrap_err(),
    ];
    for error in errors {
        assert!(error.to_string().contains("differently from Rust"), "{error}");
    }
}

#[test]
fn a_type_without_room_stays_on_the_cpu() -> Result<()> {
    let host = [None, Some(Wide::O19)];
    let results = [
        RocArray::from_slice(&host).and_then(|x| x.to_vec()),
        RocArray::zeros(2).and_then(|mut x| x.slice_mut(s![1..])?.assign(host[1]).and(x.to_vec())),
    ];
    let inside = select(&RocArray::from(&[true]), host[1], None)
        .map(roc_fn!(|x: Option<Wide>| x.is_some()))
        .to_vec();
    if Device::current()?.is_cpu() {
        assert_eq!((results.map(Result::unwrap), inside?), ([host; 2].map(Vec::from), vec![true]));
        return Ok(());
    }
    for error in results.map(Result::unwrap_err).into_iter().chain([inside.unwrap_err()]) {
        assert!(error.to_string().contains("a GPU cannot hold"), "{error}");
    }
    Ok(())
}
