//! Philox in kernels and in arrays, against the published answers and a serial reference.

use rocarray::Result;
use rocarray::prelude::*;
use rocarray::random::{Philox, Rng, SampleFloat, SampleInteger, philox};

/// The counters, keys and blocks of Random123's `kat_vectors`.
const KNOWN: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    ([0; 4], [0; 2], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
    ([!0; 4], [!0; 2], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
    (
        [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
        [0xa4093822, 0x299f31d0],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ),
];

#[test]
fn the_block_function_gives_the_known_answers() -> Result<()> {
    #[roc_kernel]
    fn block(counter: [u32; 4], key: [u32; 2], out: &mut [[u32; 4]]) {
        out[0] = philox(counter, key);
    }
    for (counter, key, answer) in KNOWN {
        let mut out = RocArray::zeros(1)?;
        block(counter, key, &mut out).launch(1)?;
        assert_eq!((out.item()?, philox(counter, key)), (answer, answer));
        let join = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let [a, b, c, d] = counter;
        let mut stream = Philox::at(join(key[0], key[1]), join(c, d), join(a, b));
        assert_eq!(answer.map(|_| stream.next_u32()), answer);
    }
    Ok(())
}

#[test]
fn a_stream_carries_into_the_high_word_of_its_counter() {
    let mut stream = Philox::at(9, 5, u32::MAX.into());
    let words = [0; 8].map(|_| stream.next_u32());
    assert_eq!(words[4..], philox([0, 1, 5, 0], [9, 0]));
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Draws {
    word: u32,
    long: u64,
    single: f32,
    double: f64,
    small: u64,
    large: u64,
}

#[roc_device]
fn draw(random: &mut Philox) -> Draws {
    Draws {
        word: random.next_u32(),
        long: random.next_u64(),
        single: random.uniform_f32(),
        double: random.uniform_f64(),
        small: random.below(3 << 30),
        large: random.below(3 << 61),
    }
}

#[roc_kernel]
fn advance(streams: &mut [Philox], out: &mut [Draws]) {
    let i = global_id().x;
    if i < out.len() {
        let mut random = streams[i];
        out[i] = draw(&mut random);
        streams[i] = random;
    }
}

#[test]
fn kernels_draw_what_the_host_does_under_any_geometry() -> Result<()> {
    let mut host: Vec<_> = (0..300).map(|i| Philox::new(11, i)).collect();
    let (mut streams, mut out) = (RocArray::from(&host), RocArray::zeros(300)?);
    for grid in [300.into(), Grid::covering(300).of(7), Grid::covering(300).of(256)] {
        advance(&mut streams, &mut out).launch(grid)?;
        assert_eq!(out.to_vec()?, host.iter_mut().map(draw).collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn a_bound_of_zero_is_a_fault() -> Result<()> {
    #[roc_kernel]
    fn pick(bound: u64, out: &mut [u64]) {
        out[0] = Philox::new(0, 0).below(bound);
    }
    let mut out = RocArray::zeros(1)?;
    pick(0, &mut out).launch(1)?;
    assert_eq!(synchronize().unwrap_err().faults()[0].reason(), "no random integer is below 0");
    Ok(())
}

/// What the manual says that the first array of `Rng::new(seed)` holds.
fn reference<T>(seed: u64, len: usize, mut run: impl FnMut(&mut Philox) -> Vec<T>) -> Vec<T> {
    let seed = Rng::new(seed).next_seed();
    (0..).flat_map(|stream| run(&mut Philox::new(seed, stream))).take(len).collect()
}

fn each<T>(mut draw: impl FnMut(&mut Philox) -> T) -> impl FnMut(&mut Philox) -> Vec<T> {
    move |random| (0..if size_of::<T>() == 8 { 2 } else { 4 }).map(|_| draw(random)).collect()
}

#[test]
fn uniform_arrays_match_the_reference_bit_for_bit() -> Result<()> {
    for len in [0, 1, 2, 3, 4, 5, 1023, 70_002] {
        let drawn = Rng::new(3).uniform::<f32>(len)?.to_vec()?;
        assert_eq!(drawn, reference(3, len, each(Philox::uniform_f32)));
    }
    let drawn = Rng::new(3).uniform::<f64>([7, 143])?.to_vec()?;
    assert_eq!(drawn, reference(3, 1001, each(Philox::uniform_f64)));
    Ok(())
}

#[test]
fn narrow_floats_take_every_value_below_one() -> Result<()> {
    fn check<T: SampleFloat + Into<f32>>(digits: u32) -> Result<()> {
        let drawn = Rng::new(4).uniform::<T>(50_001)?.to_vec()?;
        let steps: Vec<f32> = drawn.into_iter().map(|x| x.into() * (1 << digits) as f32).collect();
        assert_eq!(steps, reference(4, 50_001, each(|r| (r.next_u32() >> (32 - digits)) as f32)));
        assert!(steps.contains(&0.0) && steps.contains(&(((1 << digits) - 1) as f32)));
        Ok(())
    }
    check::<f16>(11).and(check::<bf16>(8))
}

/// Stored results rest on these numbers, which an implementation in Python gave.
#[test]
fn a_seed_keeps_its_numbers() -> Result<()> {
    let mut rng = Rng::new(2024);
    let steps = [2325186, 422825, 5583372, 4748234, 8697507];
    assert_eq!(rng.uniform::<f32>(5)?.to_vec()?, steps.map(|n| n as f32 / 16_777_216.0));
    assert_eq!(rng.integers(-50..50i32, 5)?.to_vec()?, [-5, 48, -2, -42, -5]);
    Ok(())
}

/// Pearson's statistic, for counts that should be equal.
fn chi_squared(bins: usize, samples: impl IntoIterator<Item = usize>) -> f64 {
    let mut counts = vec![0.0; bins];
    samples.into_iter().for_each(|bin| counts[bin] += 1.0);
    let expected = counts.iter().sum::<f64>() / bins as f64;
    counts.iter().map(|count| (count - expected).powi(2) / expected).sum()
}

/// With 63 degrees of freedom, each tail outside this holds about 1 in 10,000.
const PLAUSIBLE: std::ops::Range<f64> = 29.0..114.0;

#[test]
fn normal_arrays_match_the_reference_and_the_distribution() -> Result<()> {
    let len = 40_002;
    let single = Rng::new(5).normal::<f32>(len)?.to_vec()?.into_iter().map(f64::from).collect();
    let double = Rng::new(5).normal::<f64>(len)?.to_vec()?;
    let widened = |random: &mut Philox| random.normal_pair_f32().map(f64::from);
    let cases: [(Vec<f64>, _, _); 2] = [
        (single, reference(5, len, |r| [widened(r), widened(r)].concat()), 1e-5),
        (double, reference(5, len, |r| r.normal_pair_f64().to_vec()), 1e-13),
    ];
    for (drawn, expected, tolerance) in cases {
        assert!(drawn.iter().zip(expected).all(|(x, y)| (x - y).abs() < tolerance));
        let bin = |x: f64, bins: f64| ((1.0 + erf(x / 2f64.sqrt())) / 2.0 * bins) as usize;
        let alone = chi_squared(64, drawn.iter().map(|&x| bin(x, 64.0)));
        let paired = chi_squared(64, drawn.chunks(2).map(|x| 8 * bin(x[0], 8.0) + bin(x[1], 8.0)));
        assert!(PLAUSIBLE.contains(&alone) && PLAUSIBLE.contains(&paired), "{alone} {paired}");
    }
    Ok(())
}

/// Panics unless the mean and the variance of `deviations` are within four standard errors of 0 and
/// of `variance`. `kurtosis` is the distribution's excess over a normal one.
fn assert_moments(deviations: &[f64], variance: f64, kurtosis: f64) {
    let n = deviations.len() as f64;
    let moment = |power| deviations.iter().map(|x| x.powi(power)).sum::<f64>() / n;
    assert!(moment(1).abs() <= 4.0 * (variance / n).sqrt(), "{} at {variance}", moment(1));
    let error = variance * ((2.0 + kurtosis) / n).sqrt();
    assert!((moment(2) - variance).abs() <= 4.0 * error, "{} for {variance}", moment(2));
}

#[test]
fn exponential_arrays_match_the_reference_and_the_distribution() -> Result<()> {
    let len = 40_002;
    let single = Rng::new(13).exponential::<f32>(len)?.to_vec()?;
    let double = Rng::new(13).exponential::<f64>(len)?.to_vec()?;
    let widened = |values: Vec<f32>| Vec::from_iter(values.into_iter().map(f64::from));
    for (drawn, expected, tolerance) in [
        (widened(single), widened(reference(13, len, each(Philox::exponential_f32))), 1e-5),
        (double, reference(13, len, each(Philox::exponential_f64)), 1e-13),
    ] {
        assert!(drawn.iter().zip(expected).all(|(x, y)| (x - y).abs() < tolerance));
        let statistic = chi_squared(64, drawn.iter().map(|x| (-64.0 * (-x).exp_m1()) as usize));
        assert!(PLAUSIBLE.contains(&statistic), "{statistic}");
        assert_moments(&Vec::from_iter(drawn.iter().map(|x| x - 1.0)), 1.0, 6.0);
    }
    Ok(())
}

#[test]
fn poisson_counts_follow_the_distribution_at_any_mean() -> Result<()> {
    let (len, mut jitter) = (20_001, Philox::new(14, 0));
    for mean in [0.003, 0.7, 9.99, 10.0, 37.5, 600.0, 1e9 + 0.5, 3e15, 1e19] {
        let drawn = Rng::new(14).poisson::<u64>(mean, len)?.to_vec()?;
        let deviation = |&k: &u64| (i128::from(k) - mean as i128) as f64 - mean.fract();
        assert_moments(&Vec::from_iter(drawn.iter().map(deviation)), mean, 1.0 / mean);
        // A point drawn evenly from a count's step of the distribution function is uniform.
        let (mut steps, mut probability) = (vec![0.0], (-mean).exp());
        for k in 0..1000 {
            steps.push(steps[k] + probability);
            probability *= mean / (k + 1) as f64;
        }
        let quantile = |k: &u64| match mean < 1e3 {
            true => {
                let (low, high) = (steps[*k as usize], steps[*k as usize + 1]);
                low + (high - low) * jitter.uniform_f64()
            }
            false => (1.0 + erf(deviation(k) / (2.0 * mean).sqrt())) / 2.0,
        };
        let statistic = chi_squared(64, drawn.iter().map(quantile).map(|q| (64.0 * q) as usize));
        assert!(PLAUSIBLE.contains(&statistic), "{mean}: {statistic}");
        if mean > 1e3 {
            let statistic = chi_squared(64, drawn.iter().map(|k| (k % 64) as usize));
            assert!(PLAUSIBLE.contains(&statistic), "the low bits at {mean}: {statistic}");
        }
    }
    for mean in [0.0, 1e-300, 4.0, 50.0] {
        let expected = reference(15, 1001, each(|random| random.poisson(mean) as u8));
        assert_eq!(Rng::new(15).poisson::<u8>(mean, 1001)?.to_vec()?, expected);
        assert_eq!(expected == [0; 1001], mean < 1.0);
    }
    Ok(())
}

#[test]
fn a_bad_poisson_mean_is_an_error_or_a_fault() -> Result<()> {
    #[roc_kernel]
    fn count(mean: f64, out: &mut [u64]) {
        out[0] = Philox::new(0, 0).poisson(mean);
    }
    let (mut rng, mut out) = (Rng::new(16), RocArray::zeros(1)?);
    count(25.0, &mut out).launch(1)?;
    assert_eq!(out.item()?, Philox::new(0, 0).poisson(25.0));
    for mean in [-1.0, f64::NAN, 2e19, f64::INFINITY] {
        let reason = format!("a Poisson mean must be from 0 to 1e19, and this is {mean:?}");
        assert_eq!(rng.poisson::<u64>(mean, 1).unwrap_err().to_string(), reason);
        count(mean, &mut out).launch(1)?;
        assert_eq!(synchronize().unwrap_err().faults()[0].reason(), reason);
    }
    let error = rng.poisson::<u8>(200.0, 1).unwrap_err().to_string();
    assert_eq!(error, "Poisson counts of mean 200.0 may not fit `u8`; use a wider type");
    assert_eq!(rng, Rng::new(16));
    Ok(())
}

#[test]
fn successive_calls_and_neighbouring_seeds_are_independent() -> Result<()> {
    let mut rng = Rng::new(6);
    let first = rng.uniform::<f32>(20_000)?.to_vec()?;
    let second = rng.uniform::<f32>(20_000)?.to_vec()?;
    let neighbour = Rng::new(7).uniform::<f32>(20_000)?.to_vec()?;
    for (one, other) in [(&first, &second), (&first, &neighbour), (&second, &neighbour)] {
        let cells = one.iter().zip(other).map(|(x, y)| 8 * (x * 8.0) as usize + (y * 8.0) as usize);
        let statistic = chi_squared(64, cells);
        assert!(PLAUSIBLE.contains(&statistic), "{statistic}");
    }
    Ok(())
}

#[test]
fn integers_have_no_bias_where_a_remainder_would() -> Result<()> {
    // Without the second draws, one residue of 3 would be twice as likely as each of the others.
    for bound in [3 << 30, 3 << 62, u32::MAX.into(), 1 << 32, (1 << 32) + 1] {
        let drawn = Rng::new(8).integers(0..bound, 30_001)?.to_vec()?;
        assert_eq!(drawn, reference(8, 30_001, each(|random| random.below(bound))));
        let cells = drawn.iter().map(|&x| (3 * (x / bound.div_ceil(21)) + x % 3) as usize);
        let statistic = chi_squared(63, cells);
        assert!(PLAUSIBLE.contains(&statistic), "{bound}: {statistic}");
    }
    Ok(())
}

#[test]
fn integer_ranges_reach_both_ends() -> Result<()> {
    fn ends<T: SampleInteger + Ord>(range: impl std::ops::RangeBounds<T>) -> Result<[T; 2]> {
        let mut drawn = Rng::new(9).integers(range, 5000)?.to_vec()?;
        drawn.sort();
        Ok([drawn[0], drawn[4999]])
    }
    assert_eq!(ends::<i8>(..)?, [i8::MIN, i8::MAX]);
    assert_eq!(ends(-3..4i32)?, [-3, 3]);
    assert_eq!(ends(7..=7i32)?, [7, 7]);
    assert_eq!(ends(u64::MAX - 2..)?, [u64::MAX - 2, u64::MAX]);
    assert_eq!(ends(..i64::MIN + 2)?, [i64::MIN, i64::MIN + 1]);
    let [least, most] = ends::<i64>(..)?;
    assert!(least < i64::MIN / 100 * 99 && most > i64::MAX / 100 * 99);
    Ok(())
}

#[test]
fn a_refused_call_leaves_the_generator_alone() -> Result<()> {
    let mut rng = Rng::new(10);
    let error = rng.integers(5..5i32, 3).unwrap_err();
    assert_eq!(error.to_string(), "cannot draw integers from the empty range 5..5");
    assert!(rng.integers(..0u64, 3).is_err() && rng.uniform::<f32>([usize::MAX, 2]).is_err());
    let mut x = RocArray::<f32>::zeros(4)?;
    let error = Graph::capture(|| rng.fill_uniform(&mut x)).map(drop).unwrap_err();
    assert!(error.to_string().contains("would repeat the numbers"), "{error}");
    assert_eq!(rng, Rng::new(10));
    Ok(())
}

#[test]
fn a_view_gets_the_numbers_of_an_array_of_its_shape() -> Result<()> {
    let expected = Rng::new(12).uniform::<f32>(10)?.to_vec()?;
    let mut x = RocArray::from(&[-1.0f32; 12]);
    Rng::new(12).fill_uniform(&mut x.slice_mut(s![1..11])?)?;
    assert_eq!(x.to_vec()?, [&[-1.0], &expected[..], &[-1.0]].concat());
    let mut m = RocArray::<f32>::zeros([5, 2])?;
    Rng::new(12).fill_uniform(&mut m.t_mut())?;
    assert_eq!(m.t().to_vec()?, expected);
    Ok(())
}
