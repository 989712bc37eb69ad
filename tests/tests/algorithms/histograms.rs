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
        for bins in [7, 16_384, 70_000] {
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

#[test]
fn a_range_of_one_value_is_widened_by_a_half() -> Result<()> {
    assert_eq!(RocArray::from(&[2, 2, 3]).histogram(4, 2.0..=2.0)?.to_vec()?, [0, 0, 2, 0]);
    let x = RocArray::from(&[-0.5f32, 0.0, 0.5, 0.6]);
    assert_eq!(x.histogram(3, 0.0..=0.0)?.to_vec()?, [1, 1, 1]);
    Ok(())
}

#[test]
fn edges_are_rounded_to_the_type_of_the_elements() -> Result<()> {
    let counts = RocArray::from(&[0.99f32]).histogram(10, 0.0..=0.99)?.to_vec()?;
    assert_eq!(counts, [0, 0, 0, 0, 0, 0, 0, 0, 0, 1]);

    macro_rules! check {
        ($t:ty, $round:expr, $ranges:expr) => {
            for (bins, low, high) in $ranges {
                let edges = Vec::from_iter(edges(bins, low, high).into_iter().map($round));
                let ends = edges[0]..=$round(high);
                let near = edges.iter().chain([ends.end()]).flat_map(|edge| {
                    [-1, 0, 1].map(|step| <$t>::from_bits(edge.to_bits().wrapping_add_signed(step)))
                });
                let (host, mut expected) = (Vec::from_iter(near), vec![0; bins]);
                for value in host.iter().filter(|value| ends.contains(value)) {
                    expected[edges.partition_point(|edge| edge <= value) - 1] += 1;
                }
                let counts = RocArray::from(&host).histogram(bins, low..=high)?;
                assert_same(&counts.to_vec()?, &expected, (bins, low, high));
            }
        };
    }
    let ranges = [(10, 0.0, 0.99), (7, -0.7, 0.7), (30, -2.1, -0.1), (4, -4.0, 4.0)];
    check!(f32, |edge| edge as f32, ranges);
    check!(f32, |edge| edge as f32, [(997, -3.3, 1e5), (10, 1e-44, 1e-40), (9, 1e30, 3.3e38)]);
    check!(f16, f16::from_f64, ranges);
    check!(bf16, bf16::from_f64, ranges);
    Ok(())
}
