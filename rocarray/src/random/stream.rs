//! The block function, and the stream of numbers that one work-item draws from it.

use super::poisson::{GREATEST_MEAN, poisson_count};
use crate::{DeviceStruct, roc_device};

/// The Philox4x32-10 block function of Salmon, Moraes, Dror and Shaw: 128 random bits for each
/// counter and key. It works in kernels and on the host.
///
/// ```
/// let block = rocarray::random::philox([0; 4], [0; 2]);
/// assert_eq!(block, [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
/// ```
#[roc_device]
#[inline]
pub fn philox(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let [mut a, mut b, mut c, mut d] = counter;
    let [mut low, mut high] = key;
    for _ in 0..10u32 {
        let (first, second) = (a as u64 * 0xd251_1f53, c as u64 * 0xcd9e_8d57);
        a = (second >> 32) as u32 ^ b ^ low;
        b = second as u32;
        c = (first >> 32) as u32 ^ d ^ high;
        d = first as u32;
        low = low.wrapping_add(0x9e37_79b9);
        high = high.wrapping_add(0xbb67_ae85);
    }
    [a, b, c, d]
}

/// One of a seed's 2⁶⁴ independent streams of random numbers. It works in kernels and on the host,
/// and an array can hold it from one launch to the next.
///
/// Number the streams by the data, not by the launch, and the result is free of the geometry.
///
/// ```
/// use rocarray::prelude::*;
/// use rocarray::random::Philox;
///
/// #[roc_kernel]
/// fn darts(seed: u64, hits: &mut [u32]) {
///     let mut random = Philox::new(seed, global_id().x as u64);
///     let (x, y) = (random.uniform_f32(), random.uniform_f32());
///     if x * x + y * y < 1.0 {
///         atomic_add(&mut hits[0], 1);
///     }
/// }
/// let mut hits = RocArray::zeros(1)?;
/// darts(7, &mut hits).launch(40_000)?;
/// assert!((hits.item()? as f32 / 10_000.0 - std::f32::consts::PI).abs() < 0.05);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceStruct)]
pub struct Philox {
    seed: u64,
    stream: u64,
    /// The number of the next block.
    block: u64,
    /// The last block's words that have not been drawn. They shift down, since an index that varies
    /// would move the generator out of a GPU's registers.
    words: [u32; 3],
    left: u32,
}

#[roc_device]
impl Philox {
    /// The start of a stream.
    ///
    /// ```
    /// assert_eq!(rocarray::random::Philox::new(0, 0).next_u32(), 0x6627e8d5);
    /// ```
    #[inline]
    pub fn new(seed: u64, stream: u64) -> Self {
        Self::at(seed, stream, 0)
    }

    /// A stream from its word `4 * block` on. This costs no more than [`new`](Self::new).
    ///
    /// ```
    /// # use rocarray::random::{Philox, philox};
    /// assert_eq!(Philox::at(1, 2, 3).next_u32(), philox([3, 0, 2, 0], [1, 0])[0]);
    /// ```
    #[inline]
    pub fn at(seed: u64, stream: u64, block: u64) -> Self {
        Self { seed, stream, block, words: [0; 3], left: 0 }
    }

    /// The next word.
    ///
    /// ```
    /// let mut random = rocarray::random::Philox::new(0, 0);
    /// assert_eq!([random.next_u32(), random.next_u32()], [0x6627e8d5, 0xe169c58d]);
    /// ```
    #[inline]
    pub fn next_u32(&mut self) -> u32 {
        if self.left != 0 {
            let [word, b, c] = self.words;
            self.words = [b, c, 0];
            self.left -= 1;
            return word;
        }
        let (seed, stream, block) = (self.seed, self.stream, self.block);
        let counter = [block as u32, (block >> 32) as u32, stream as u32, (stream >> 32) as u32];
        let [word, b, c, d] = philox(counter, [seed as u32, (seed >> 32) as u32]);
        self.block = block.wrapping_add(1);
        self.words = [b, c, d];
        self.left = 3;
        word
    }

    /// The next two words, the first as the low half.
    ///
    /// ```
    /// assert_eq!(rocarray::random::Philox::new(0, 0).next_u64(), 0xe169c58d_6627e8d5);
    /// ```
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        let low = self.next_u32() as u64;
        low | (self.next_u32() as u64) << 32
    }

    /// An integer in `0..bound`, without bias. A bound of 0 is a fault, or a panic on the host.
    ///
    /// ```
    /// assert_eq!(rocarray::random::Philox::new(0, 0).below(6), 2);
    /// ```
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        assert!(bound != 0, "no random integer is below 0");
        self.up_to(bound - 1)
    }

    /// An integer in `0..=most`: by Lemire's multiplication while that fits 64 bits, and else by
    /// masking. Both draw again in place of a value that would bring bias.
    #[inline]
    pub(super) fn up_to(&mut self, most: u64) -> u64 {
        loop {
            let mut bits = self.next_u32() as u64;
            if most < u32::MAX as u64 {
                let span = most as u32 + 1;
                let product = bits * span as u64;
                if product as u32 >= span || product as u32 >= span.wrapping_neg() % span.max(1) {
                    return product >> 32;
                }
            } else {
                if most > u32::MAX as u64 {
                    bits |= (self.next_u32() as u64) << 32;
                }
                bits &= u64::MAX >> most.leading_zeros();
                if bits <= most {
                    return bits;
                }
            }
        }
    }

    /// A multiple of 2⁻²⁴ in `0.0..1.0`, from one word.
    ///
    /// ```
    /// assert_eq!(rocarray::random::Philox::new(0, 0).uniform_f32(), 0x6627e8 as f32 / 16777216.0);
    /// ```
    #[inline]
    pub fn uniform_f32(&mut self) -> f32 {
        self.fraction(f32::MANTISSA_DIGITS)
    }

    /// The top `digits` bits of a word, at most 24, as a fraction.
    #[inline]
    pub(super) fn fraction(&mut self, digits: u32) -> f32 {
        (self.next_u32() >> (32 - digits)) as f32 / (1u32 << digits) as f32
    }

    /// A multiple of 2⁻⁵³ in `0.0..1.0`, from two words.
    ///
    /// ```
    /// assert!((rocarray::random::Philox::new(0, 0).uniform_f64() - 0.8805).abs() < 1e-4);
    /// ```
    #[inline]
    pub fn uniform_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 * (f64::EPSILON / 2.0)
    }

    /// Two independent standard normal values, from two words by the Box–Muller transform. They
    /// reach 6.7 standard deviations.
    ///
    /// ```
    /// let [x, y] = rocarray::random::Philox::new(0, 0).normal_pair_f32();
    /// assert!(x.hypot(y) < 6.8);
    /// ```
    #[inline]
    pub fn normal_pair_f32(&mut self) -> [f32; 2] {
        let above_zero = (self.next_u32() as f32 + 0.5) * WORD;
        let radius = (-2.0 * above_zero.ln()).sqrt();
        let (sin, cos) = (self.next_u32() as i32 as f32 * (std::f32::consts::TAU * WORD)).sin_cos();
        [radius * cos, radius * sin]
    }

    /// As [`normal_pair_f32`](Self::normal_pair_f32), from four words. They reach 8.5 standard
    /// deviations.
    ///
    /// ```
    /// let [x, y] = rocarray::random::Philox::new(0, 0).normal_pair_f64();
    /// assert!(x.hypot(y) < 8.6);
    /// ```
    #[inline]
    pub fn normal_pair_f64(&mut self) -> [f64; 2] {
        let radius = (-2.0 * (1.0 - self.uniform_f64()).ln()).sqrt();
        let (sin, cos) = ((self.uniform_f64() - 0.5) * std::f64::consts::TAU).sin_cos();
        [radius * cos, radius * sin]
    }

    /// A standard normal value: the first of a [pair](Self::normal_pair_f32).
    ///
    /// ```
    /// assert!(rocarray::random::Philox::new(0, 0).normal_f32().abs() < 6.8);
    /// ```
    #[inline]
    pub fn normal_f32(&mut self) -> f32 {
        self.normal_pair_f32()[0]
    }

    /// A standard normal value: the first of a [pair](Self::normal_pair_f64).
    ///
    /// ```
    /// assert!(rocarray::random::Philox::new(0, 0).normal_f64().abs() < 8.6);
    /// ```
    #[inline]
    pub fn normal_f64(&mut self) -> f64 {
        self.normal_pair_f64()[0]
    }

    /// An exponential value of mean 1, from one word. It reaches 22.8. Divide it by a rate.
    ///
    /// ```
    /// assert!((rocarray::random::Philox::new(0, 0).exponential_f32() - 0.9187).abs() < 1e-3);
    /// ```
    #[inline]
    pub fn exponential_f32(&mut self) -> f32 {
        ((self.next_u32() as f32 + 0.5) * WORD).ln().abs()
    }

    /// As [`exponential_f32`](Self::exponential_f32), from two words. It reaches 36.7.
    ///
    /// ```
    /// assert!((rocarray::random::Philox::new(0, 0).exponential_f64() - 2.1246).abs() < 1e-3);
    /// ```
    #[inline]
    pub fn exponential_f64(&mut self) -> f64 {
        (1.0 - self.uniform_f64()).ln().abs()
    }

    /// A Poisson count, in a time that does not grow with a large `mean`. A mean that is not from 0
    /// to 10¹⁹ is a fault, or a panic on the host.
    ///
    /// ```
    /// let mut random = rocarray::random::Philox::new(0, 0);
    /// assert_eq!(random.poisson(0.0), 0);
    /// assert!(random.poisson(1e6).abs_diff(1_000_000) < 5000);
    /// ```
    #[inline]
    #[allow(clippy::manual_range_contains, reason = "this is device code")]
    pub fn poisson(&mut self, mean: f64) -> u64 {
        assert!(
            mean >= 0.0 && mean <= GREATEST_MEAN,
            "a Poisson mean must be from 0 to 1e19, and this is {:?}",
            mean
        );
        poisson_count(self, mean)
    }
}

/// 2⁻³².
const WORD: f32 = 1.0 / (1u64 << 32) as f32;
