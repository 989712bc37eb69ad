use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::Random;

use crate::samples::{assert_same, by_speed, mixed};

#[test]
fn a_replay_sees_new_input() -> Result<()> {
    const LEN: usize = 20_000;
    let (mut x, mut results) = (RocArray::<i16>::zeros(LEN)?, None);
    let graph = Graph::capture(|| {
        results = Some((x.sorted()?.cumsum(0)?, x.histogram(2, -0.5..=32_767.5)?));
        Ok(())
    })?;
    let (sums, counts) = results.unwrap();
    for seed in 0..2 {
        let mut host = mixed::<i16>(&mut Random(seed), LEN);
        x.copy_from_slice(&host)?;
        graph.launch()?;
        host.sort();
        let running = host.iter().scan(0, |sum, &x| {
            *sum += i64::from(x);
            Some(*sum)
        });
        assert_same(&sums.to_vec()?, &running.collect::<Vec<_>>(), seed);
        let count = |range: std::ops::RangeInclusive<i16>| {
            host.iter().filter(|x| range.contains(x)).count() as u64
        };
        assert_eq!(counts.to_vec()?, [count(0..=16_383), count(16_384..=i16::MAX)]);
    }
    Ok(())
}

#[test]
fn each_replay_of_a_sort_finds_the_range_of_its_own_keys() -> Result<()> {
    let (random, len) = (&mut Random(2), by_speed(24_000, 100_000));
    let (mut x, mut sorted) = (RocArray::<i64>::zeros(len)?, None);
    let graph = Graph::capture(|| x.sorted().map(|result| sorted = Some(result)))?;
    let sorted = sorted.unwrap();
    for spare_bits in [54, 0, 40] {
        let mut host = Vec::from_iter((0..len).map(|_| random.bits() as i64 >> spare_bits));
        x.copy_from_slice(&host)?;
        graph.launch()?;
        host.sort();
        assert_same(&sorted.to_vec()?, &host, spare_bits);
    }
    Ok(())
}

#[test]
fn ranks_recurrences_and_points_are_the_same_in_blocks_and_replays() -> Result<()> {
    let steps = |x: &RocArray<f32>| -> Result<[RocArray<f32>; 3]> {
        let m = (x * 0.5).reshape([2, 5000]).linear_recurrence(LAST, -0.5)?;
        let (best, places) = m.top_k(LAST, 2)?;
        let picked = m.gather_nd([0usize.into_expr(), places.at(s![1])])?;
        Ok([m.quantiles_axis(1, &[0.3])?, best, picked])
    };
    let read = |results: &[RocArray<f32>; 3]| results.each_ref().map(|x| x.to_vec().unwrap());
    let (mut x, mut replayed) = (RocArray::<f32>::zeros(10_000)?, None);
    let graph = Graph::capture(|| steps(&x).map(|results| replayed = Some(results)))?;
    for seed in 0..2 {
        let mut random = Random(seed);
        x.copy_from_slice(&Vec::from_iter((0..x.len()).map(|_| random.below(1000) as f32)))?;
        graph.launch()?;
        let expected = read(&steps(&x)?);
        assert_eq!(read(replayed.as_ref().unwrap()), expected);
        assert_eq!(read(&rocarray::fuse(|| steps(&x))?), expected);
    }
    Ok(())
}

#[test]
fn a_length_that_depends_on_values_cannot_be_recorded() {
    let mask = RocArray::from(&[true, false]);
    let error = Graph::capture(|| mask.nonzero().map(drop)).err().unwrap().to_string();
    assert!(error.contains("graph"), "{error}");
}
