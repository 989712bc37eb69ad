//! Wave operations in plain Rust, written from their documentation. They share no code with any
//! back end.
//!
//! The lanes of a wave run one after another, each to its end. In a wave operation a lane offers its
//! operand, and computes its result from what the lanes offered there in the round before. An
//! operand depends only on earlier operations, so each round gets at least one more operation right,
//! and a round that repeats the last one's offers is exact.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::ops::Add;
use std::panic::Location;

/// A line and a column of the generated file.
type Site = (u32, u32);
/// The loops that a lane is in, outermost first, each with the number of its iteration.
type Path = Vec<(Site, u32)>;
/// For each operation and iteration, the bits that each lane offered.
type Offers = HashMap<(Site, Path), BTreeMap<usize, u64>>;

#[derive(Default)]
struct Wave {
    size: usize,
    lane: usize,
    path: Path,
    /// How many iterations the running lane has begun in each run of a loop.
    iterations: HashMap<(Site, Path), u32>,
    offers: Offers,
    last_offers: Offers,
}

thread_local! {
    static WAVE: RefCell<Wave> = RefCell::default();
}

/// Gives the result of `body` in each of the first `lanes` lanes of a wave of `size`.
pub fn run(size: usize, lanes: usize, mut body: impl FnMut(usize) -> u64) -> Vec<u64> {
    WAVE.set(Wave { size, ..Wave::default() });
    loop {
        let run_lane = |lane| {
            WAVE.with_borrow_mut(|wave| (wave.lane, wave.iterations) = (lane, HashMap::new()));
            body(lane)
        };
        let results = (0..lanes).map(run_lane).collect();
        let is_exact = WAVE.with_borrow_mut(|wave| {
            let before = mem::replace(&mut wave.last_offers, mem::take(&mut wave.offers));
            before == wave.last_offers
        });
        if is_exact {
            return results;
        }
    }
}

#[track_caller]
fn site() -> Site {
    let at = Location::caller();
    (at.line(), at.column())
}

/// Lives through one iteration of a loop.
pub struct Iteration;

impl Iteration {
    #[track_caller]
    pub fn begin() -> Self {
        let site = site();
        WAVE.with_borrow_mut(|wave| {
            let count = wave.iterations.entry((site, wave.path.clone())).or_default();
            *count += 1;
            wave.path.push((site, *count));
        });
        Self
    }
}

impl Drop for Iteration {
    fn drop(&mut self) {
        WAVE.with_borrow_mut(|wave| wave.path.pop());
    }
}

/// A value that lanes can exchange.
pub trait Operand: Copy {
    fn pack(self) -> u64;
    fn unpack(bits: u64) -> Self;
}

macro_rules! operands {
    ($($($ty:ty),+: $pack:expr, $unpack:expr;)*) => {$($(
        impl Operand for $ty {
            fn pack(self) -> u64 {
                $pack(self)
            }

            fn unpack(bits: u64) -> Self {
                $unpack(bits)
            }
        }
    )+)*};
}

operands! {
    i8, i16, i32, i64, isize, u8, u16, u32, usize: |value| value as u64, |bits| bits as Self;
    u64: u64::from, u64::from;
    bool: u64::from, |bits| bits != 0;
    f32: |value| u64::from(f32::to_bits(value)), |bits| f32::from_bits(bits as u32);
    f64: f64::to_bits, f64::from_bits;
}

/// Offers `value`, and gives each lane that takes part with its value, in the order of the lanes.
#[track_caller]
fn meet<T: Operand>(value: T) -> Vec<(usize, T)> {
    let site = site();
    WAVE.with_borrow_mut(|wave| {
        let key = (site, wave.path.clone());
        let mut known = wave.last_offers.get(&key).cloned().unwrap_or_default();
        known.insert(wave.lane, value.pack());
        wave.offers.entry(key).or_default().insert(wave.lane, value.pack());
        known.into_iter().map(|(lane, bits)| (lane, T::unpack(bits))).collect()
    })
}

pub fn wave_size() -> usize {
    WAVE.with_borrow(|wave| wave.size)
}

pub fn lane_id() -> usize {
    WAVE.with_borrow(|wave| wave.lane)
}

#[track_caller]
pub fn wave_ballot(vote: bool) -> u64 {
    meet(vote).into_iter().map(|(lane, vote)| u64::from(vote) << lane).sum()
}

#[track_caller]
pub fn wave_active_mask() -> u64 {
    wave_ballot(true)
}

#[track_caller]
pub fn wave_any(vote: bool) -> bool {
    wave_ballot(vote) != 0
}

#[track_caller]
pub fn wave_all(vote: bool) -> bool {
    wave_ballot(!vote) == 0
}

#[track_caller]
pub fn wave_shuffle<T: Operand>(value: T, source: usize) -> T {
    meet(value).into_iter().find(|&(lane, _)| lane == source).map_or(value, |(_, theirs)| theirs)
}

#[track_caller]
pub fn wave_shuffle_xor<T: Operand>(value: T, bits: usize) -> T {
    wave_shuffle(value, lane_id() ^ bits)
}

#[track_caller]
pub fn wave_shuffle_up<T: Operand>(value: T, distance: usize) -> T {
    wave_shuffle(value, lane_id().wrapping_sub(distance))
}

#[track_caller]
pub fn wave_shuffle_down<T: Operand>(value: T, distance: usize) -> T {
    wave_shuffle(value, lane_id() + distance)
}

/// Combines the values of the lanes up to `last`, from left to right.
#[track_caller]
fn fold<T: Operand>(value: T, last: usize, op: impl Fn(T, T) -> T) -> T {
    let values = meet(value).into_iter().filter(|&(lane, _)| lane <= last);
    values.map(|(_, value)| value).reduce(op).expect("the caller takes part")
}

#[track_caller]
pub fn wave_reduce<T: Operand>(value: T, op: impl Fn(T, T) -> T) -> T {
    fold(value, usize::MAX, op)
}

#[track_caller]
pub fn wave_scan<T: Operand>(value: T, op: impl Fn(T, T) -> T) -> T {
    fold(value, lane_id(), op)
}

#[track_caller]
pub fn wave_sum<T: Operand + Add<Output = T>>(value: T) -> T {
    wave_reduce(value, |a, b| a + b)
}

#[track_caller]
pub fn wave_prefix_sum<T: Operand + Add<Output = T>>(value: T) -> T {
    wave_scan(value, |a, b| a + b)
}

#[track_caller]
pub fn wave_min<T: Operand + Ord>(value: T) -> T {
    wave_reduce(value, T::min)
}

#[track_caller]
pub fn wave_max<T: Operand + Ord>(value: T) -> T {
    wave_reduce(value, T::max)
}
