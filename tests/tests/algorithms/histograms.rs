use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::Random;

use crate::samples::{assert_same, by_speed, lengths, mixed};

fn edges(bins: usize, low: f64, high: f64) -> Vec<f64> {
    (0..bins).map(|i| low + i as f64 * ((high - low) / bins as f64)).collect()
}

fn model(values: impl IntoIterator<Item = f64>, bins: usize, low: f64, high: f64) -> Vec<u64> {
    let (edges, mut counts) = (edges(bins, low, high), vec![0; bins]);
    for value in values.into_iter().filter(|value| (low..=high).contains(value)) {
        counts[edges.partition_point(|&edge| edge <= value) - 1] += 1;
    }
    counts
}

#[test]
fn values_at_and_beside_each_edge() -> Result<()> {
    for (bins, low, high) in
        [(1, 0.0, 1.0), (10, 0.1, 0.7), (997, -3.3, 1e5), (8192, 1e9, 2e9), (8193, -1.0, 0.0)]
    {
        let near = edges(bins, low, high)
            .into_iter()
            .chain([high])
            .flat_map(|x| [x.next_down(), x, x.next_up()]);
        let host: Vec<_> = near.chain([f64::NAN, f64::INFINITY, f64::NEG_INFINITY]).collect();
        let counts = RocArray::from(&host).histogram(bins, low..=high)?;
        assert_same(&counts.to_vec()?, &model(host, bins, low, high), bins);
    }
    Ok(())
}

#[test]
fn every_element_is_counted_once() -> Result<()> {
    let random = &mut Random(1);
    for len in lengths().chain([by_speed(150_000, 10_000_001)]) {
        let host = mixed::<i16>(random, len);
        for bins in [7, 20_000] {
            let counts = RocArray::from(&host).histogram(bins, -30_000.0..=32_767.0)?;
            let expected = model(host.iter().map(|&x| x.into()), bins, -30_000.0, 32_767.0);
            assert_same(&counts.to_vec()?, &expected, (len, bins));
        }
    }
    Ok(())
}

#[test]
fn views_masks_and_half_floats() -> Result<()> {
    let host = mixed::<f16>(&mut Random(2), 6000);
    let x = RocArray::from(&host);
    let expected = model(host.iter().step_by(2).map(|x| x.to_f64()), 16, -2.0, 2.0);
    assert_eq!(x.slice(s![..;2])?.histogram(16, -2.0..=2.0)?.to_vec()?, expected);
    let nans = host.iter().filter(|x| x.is_nan()).count() as u64;
    assert_eq!(x.is_nan().histogram(2, 0.0..=1.0)?.to_vec()?, [6000 - nans, nans]);
    Ok(())
}
