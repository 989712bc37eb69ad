use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::Random;

use crate::samples::{
    Sample, assert_same, assert_same_bits, by_speed, lengths, mixed, order, upload,
};

/// For each place, the flat position that a stable sort of each row fills it from.
fn sources<T: Sample>(keys: &[T], len: usize) -> Vec<usize> {
    let mut sources: Vec<_> = (0..keys.len()).collect();
    sources.chunks_mut(len.max(1)).for_each(|row| row.sort_by(|&a, &b| order(&keys[a], &keys[b])));
    sources
}

fn picked<T: Copy>(values: &[T], sources: &[usize]) -> Vec<T> {
    sources.iter().map(|&i| values[i]).collect()
}

fn check<T: Sample>(host: &[T], shape: &[usize]) -> Result<()> {
    let (x, len) = (upload(host, shape)?, shape[shape.len() - 1]);
    let (sorted, positions, sources) = (x.sorted()?, x.argsort()?, sources(host, len));
    assert_eq!((sorted.shape(), positions.shape()), (shape, shape));
    assert_same_bits(&sorted, &picked(host, &sources), shape);
    assert_same_bits(&positions, &sources.iter().map(|i| i % len).collect::<Vec<_>>(), shape);
    Ok(())
}

fn check_random<T: Sample>(shape: &[usize]) -> Result<()> {
    let len = shape.iter().product();
    check(&mixed::<T>(&mut Random(len as u64), len), shape)
}

#[test]
fn nan_is_last() -> Result<()> {
    let sorted = RocArray::from(&[0.75, 0.0, f32::NAN, 0.5]).sorted()?;
    assert_same_bits(&sorted, &[0.0, 0.5, 0.75, f32::NAN], "four keys");
    Ok(())
}

#[test]
fn lines_of_every_awkward_length() -> Result<()> {
    let long = [65_537, by_speed(70_000, 5_000_011)];
    lengths().chain(long).try_for_each(|len| check_random::<f32>(&[len]))
}

#[test]
fn rows_are_sorted_apart() -> Result<()> {
    for len in [1, 2, 3, 8, 9, 17, 18, 35, 256, 257, 1000, 2177, 4352, 4353, 9000] {
        check_random::<i16>(&[5000 / len + 2, len])?;
        check_random::<f32>(&[5000 / len + 2, len])?;
    }
    check_random::<i16>(&[by_speed(6, 600), 9000])?;
    check_random::<i16>(&[2, 3, 5])?;
    check_random::<i16>(&[0, 5000])?;
    check_random::<i16>(&[4, 0])
}

#[test]
fn every_type_of_key() -> Result<()> {
    macro_rules! check {
        ($($t:ty),*) => {$(
            check_random::<$t>(&[100])?;
            check_random::<$t>(&[by_speed(24_000, 100_003)])?;
        )*};
    }
    check!(bool, u8, i8, u16, u32, i32, usize, i64, f16, bf16, f64);
    Ok(())
}

/// Without NaN or -0.0, equal keys have equal bits.
#[test]
fn plain_and_skewed_keys() -> Result<()> {
    let (random, len) = (&mut Random(1), by_speed(24_000, 3_000_000));
    let uniform: Vec<_> = (0..len).map(|_| random.bits() as f32 / u64::MAX as f32 - 0.25).collect();
    check(&uniform, &[len])?;
    check(&uniform[..24_000], &[100, 240])?;
    check(&vec![1.5f32; len], &[len])?;
    check(&(0..len).map(|i| i as f32).collect::<Vec<_>>(), &[len])?;
    check(&(0..len).map(|i| -(i as f32)).collect::<Vec<_>>(), &[len])?;
    check(&(0..len).map(|_| [0.0f32, -0.0][random.below(2)]).collect::<Vec<_>>(), &[len])
}

/// The radix sort skips the digits above the keys' range, wherever that range lies.
#[test]
fn integers_that_lie_close_together() -> Result<()> {
    let (random, len) = (&mut Random(6), by_speed(24_000, 1_000_003));
    let ranges = [
        (7, 0),
        (250, 3),
        (-500, 10),
        (-1, 17),
        (i64::MIN, 25),
        (i64::MAX - 511, 9),
        (3 << 50, 41),
    ];
    for (least, bits) in ranges {
        let keys: Vec<_> = (0..len).map(|_| least + (random.bits() % (1 << bits)) as i64).collect();
        check(&keys, &[len])?;
        if (3..=17).contains(&bits) {
            check(&keys.iter().map(|&key| key as i32).collect::<Vec<_>>(), &[len])?;
        }
    }
    // One key sets the range.
    check(
        &(0..len).map(|i| if i == len - 1 { -1 << 40 } else { i as i64 % 9 }).collect::<Vec<_>>(),
        &[len],
    )
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Padded {
    flag: bool,
    number: u64,
}

#[test]
fn values_follow_their_keys() -> Result<()> {
    fn check<V: Element + PartialEq + std::fmt::Debug>(value: fn(usize) -> V) -> Result<()> {
        for shape in [[0, 3], [9, 5], [7, 30], [2, 5001], [by_speed(5, 500), 9001]] {
            let keys = mixed::<i16>(&mut Random(2), shape[0] * shape[1]);
            let (values, sources): (Vec<_>, _) =
                ((0..keys.len()).map(value).collect(), sources(&keys, shape[1]));
            let (sorted, moved) =
                upload(&values, &shape)?.sorted_by_key(&upload(&keys, &shape)?)?;
            assert_eq!([sorted.shape(), moved.shape()], [shape; 2]);
            assert_same_bits(&sorted, &picked(&keys, &sources), shape);
            assert_same(&moved.to_vec()?, &picked(&values, &sources), shape);
        }
        Ok(())
    }
    check(|i| -(i as f32))?;
    check(|i| (i as i64) << 30)?;
    check(|i| Padded { flag: i % 3 == 0, number: i as u64 })
}

#[test]
fn views_and_expressions() -> Result<()> {
    let m = upload(&mixed::<f32>(&mut Random(3), 3 * 3000), &[3000, 3])?;
    for view in [m.t(), m.slice(s![..;-2, 1])?, m.view().reshape(9000)?.slice(s![1..])?] {
        let (host, len) = (view.to_vec()?, view.shape()[view.shape().len() - 1]);
        assert_same_bits(&view.sorted()?, &picked(&host, &sources(&host, len)), view.strides());
    }
    let x = RocArray::from(&[1.0f32, 3.0, 2.0]);
    assert_eq!(x.sorted_by_key(-&x)?.1.to_vec()?, [3.0, 2.0, 1.0]);
    Ok(())
}

#[test]
fn unique_elements_and_their_counts() -> Result<()> {
    fn check<T: Sample>(shape: &[usize]) -> Result<()> {
        let host = mixed::<T>(&mut Random(4), shape.iter().product());
        let sorted = picked(&host, &sources(&host, host.len()));
        let runs = || sorted.chunk_by(|a, b| order(a, b).is_eq());
        let (x, firsts): (_, Vec<_>) = (upload(&host, shape)?, runs().map(|run| run[0]).collect());
        assert_same_bits(&x.unique()?, &firsts, shape);
        let (values, counts) = x.unique_counts()?;
        assert_same_bits(&values, &firsts, shape);
        assert_same_bits(&counts, &runs().map(|run| run.len() as u64).collect::<Vec<_>>(), shape);
        Ok(())
    }
    for shape in [&[][..], &[0], &[2], &[30, 70], &[by_speed(10_000, 1_000_000)]] {
        check::<f32>(shape)?;
        check::<u8>(shape)?;
    }
    Ok(())
}

#[test]
fn searches_agree_with_the_sort() -> Result<()> {
    fn check<T: Sample>(len: usize) -> Result<()> {
        let all = mixed::<T>(&mut Random(5), len + 600);
        let (mut sorted, wanted) = (all[..len].to_vec(), &all[len..]);
        sorted.sort_by(order);
        let (x, values) = (RocArray::from(&sorted), upload(wanted, &[20, 30])?);
        let places = |passes: fn(std::cmp::Ordering) -> bool| -> Vec<_> {
            wanted
                .iter()
                .map(|value| sorted.partition_point(|key| passes(order(key, value))))
                .collect()
        };
        assert_eq!(x.searchsorted(&values)?.shape(), [20, 30]);
        assert_same_bits(&x.searchsorted(&values)?, &places(|o| o.is_lt()), len);
        assert_same_bits(&x.searchsorted_right(&values)?, &places(|o| o.is_le()), len);
        Ok(())
    }
    [0, 1, 2, 255, 256, 5000]
        .into_iter()
        .try_for_each(|len| check::<f32>(len).and(check::<i64>(len)))
}
