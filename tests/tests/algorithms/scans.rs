use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::Random;

use crate::samples::{Sample, assert_same, assert_same_bits, by_speed, lengths, mixed, upload};

/// The scan of a row-major array, one element after another.
fn model<T: Copy>(
    mut values: Vec<T>,
    shape: &[usize],
    axis: usize,
    op: impl Fn(T, T) -> T,
) -> Vec<T> {
    let inner: usize = shape[axis + 1..].iter().product();
    for i in (0..values.len()).filter(|i| !(i / inner).is_multiple_of(shape[axis])) {
        values[i] = op(values[i - inner], values[i]);
    }
    values
}

/// Checks the sums of random `i32`s, and those of small whole `f32`s, which no order rounds.
fn check_sums(random: &mut Random, shape: &[usize], axis: usize) -> Result<()> {
    let host = mixed::<i32>(random, shape.iter().product());
    let sums = upload(&host, shape)?.cumsum(axis)?;
    assert_eq!(sums.shape(), shape);
    let wide = host.iter().map(|&x| i64::from(x)).collect();
    assert_same(&sums.to_vec()?, &model(wide, shape, axis, |a, b| a + b), (shape, axis));
    let host: Vec<_> = host.iter().map(|x| (x % 8) as f32).collect();
    let sums = upload(&host, shape)?.cumsum(axis)?;
    assert_same(&sums.to_vec()?, &model(host, shape, axis, |a, b| a + b), (shape, axis));
    Ok(())
}

#[test]
fn lines_of_every_awkward_length() -> Result<()> {
    let random = &mut Random(1);
    let long = [32 * 4096 + 1, 33 * 8192 - 1, by_speed(65 * 8192 + 5, 1025 * 8192 + 5)];
    lengths().chain(long).try_for_each(|len| check_sums(random, &[len], 0))
}

#[test]
fn rows_that_start_anywhere_in_a_tile() -> Result<()> {
    let random = &mut Random(2);
    for len in [1, 2, 3, 5, 31, 127, 128, 129, 1000, 1025, 4096, 8191, 8193, 20_001] {
        check_sums(random, &[20_000 / len + 2, len], 1)?;
    }
    check_sums(random, &by_speed([2, 33 * 4096 + 3], [5, 1100 * 4096 + 3]), 1)
}

/// These types have a kernel of their own.
#[test]
fn rows_of_narrow_elements_start_anywhere_in_a_tile() -> Result<()> {
    let random = &mut Random(11);
    let shapes = [1, 3, 8, 9, 255, 257, 2049, 16_383, 16_385].map(|len| [40_000 / len + 1, len]);
    for shape in shapes.into_iter().chain([[1, by_speed(33, 1025) * 16_384 + 5]]) {
        let (len, skip) = (shape[0] * shape[1], random.below(2));
        let steps: Vec<_> = (0..len + skip).map(|_| random.below(3) as i32 - 1).collect();
        let sums = model(steps[skip..].to_vec(), &shape, 1, |a, b| a + b);
        let half =
            |values: &[i32]| values.iter().map(|&x| f16::from_f32(x as f32)).collect::<Vec<_>>();
        let x = RocArray::from(half(&steps));
        let got = x.slice(s![skip..])?.reshape(shape)?.cumsum(1)?;
        assert_same_bits(&got, &half(&sums), (shape, skip));

        let walk: Vec<_> = sums.iter().map(|&x| x as i16).collect();
        let got = upload(&walk, &shape)?.cummax(1)?;
        assert_same_bits(&got, &model(walk, &shape, 1, i16::max), shape);
    }
    Ok(())
}

#[test]
fn every_axis_of_random_shapes() -> Result<()> {
    let random = &mut Random(3);
    for _ in 0..by_speed(25, 200) {
        let mut shape = vec![];
        for _ in 0..2 + random.below(3) {
            let room = 20_000 / shape.iter().product::<usize>();
            let bound = room.min([3, 20, 300][random.below(3)]);
            shape.push(1 + random.below(bound));
        }
        (0..shape.len()).try_for_each(|axis| check_sums(random, &shape, axis))?;
    }
    Ok(())
}

#[test]
fn long_columns() -> Result<()> {
    let random = &mut Random(4);
    check_sums(random, &[40_000, 2], 0)?;
    check_sums(random, &[2, 9000, 3], 1)?;
    check_sums(random, &[4200, 33], 0)?;
    check_sums(random, &by_speed([4100, 129], [9000, 9001]), 0)
}

#[test]
fn views_and_expressions() -> Result<()> {
    let host = mixed::<i32>(&mut Random(5), 90 * 100);
    let m = upload(&host, &[90, 100])?;
    let line = m.view().reshape(9000)?;
    let views = [
        m.t(),
        m.slice(s![..;-1, 1..;3])?,
        line.slice(s![1..])?,
        line.slice(s![..7])?.broadcast([5, 7])?,
    ];
    for view in views {
        let wide: Vec<_> = view.to_vec()?.into_iter().map(i64::from).collect();
        for axis in 0..view.shape().len() {
            let expected = model(wide.clone(), view.shape(), axis, |a, b| a + b);
            assert_same(&view.cumsum(axis)?.to_vec()?, &expected, (view.strides(), axis));
        }
    }
    let positive = host.iter().map(|&x| u64::from(x > 0)).collect();
    assert_same(
        &m.gt(0).cumsum(1)?.to_vec()?,
        &model(positive, &[90, 100], 1, |a, b| a + b),
        "a mask",
    );
    Ok(())
}

const SHAPE: [usize; 2] = [3, 7001];

#[test]
fn integers_widen_and_wrap() -> Result<()> {
    macro_rules! check {
        ($($t:ty => $wide:ty),*) => {$(
            let host = mixed::<$t>(&mut Random(6), SHAPE.iter().product());
            let expected = model(host.iter().map(|&x| x as $wide).collect(), &SHAPE, 1, <$wide>::wrapping_add);
            assert_same_bits(&upload(&host, &SHAPE)?.cumsum(1)?, &expected, stringify!($t));
        )*};
    }
    check!(bool => u64, u8 => u64, u16 => u64, u32 => u64, usize => u64, i8 => i64, i16 => i64, i64 => i64);
    // Odd factors keep a product from reaching 0.
    let odd: Vec<_> =
        mixed::<i16>(&mut Random(7), SHAPE.iter().product()).iter().map(|x| x | 1).collect();
    for axis in [0, 1] {
        let expected =
            model(odd.iter().map(|&x| x.into()).collect(), &SHAPE, axis, i64::wrapping_mul);
        assert_same_bits(&upload(&odd, &SHAPE)?.cumprod(axis)?, &expected, axis);
    }
    Ok(())
}

#[test]
fn float_products_and_complex_sums() -> Result<()> {
    let (random, len) = (&mut Random(8), SHAPE.iter().product());
    let factors: Vec<f64> = (0..len).map(|_| [0.5, 2.0, -1.0][random.below(3)]).collect();
    let terms: Vec<_> =
        (0..len).map(|_| Complex::new(random.below(9) as f32, -(random.below(5) as f32))).collect();
    let wide: Vec<_> = terms.iter().map(|z| Complex::new(f64::from(z.re), z.im.into())).collect();
    for axis in [0, 1] {
        let products = model(factors.clone(), &SHAPE, axis, |a, b| a * b);
        assert_same_bits(&upload(&factors, &SHAPE)?.cumprod(axis)?, &products, axis);
        let sums = model(terms.clone(), &SHAPE, axis, |a, b| a + b);
        assert_same(&upload(&terms, &SHAPE)?.cumsum(axis)?.to_vec()?, &sums, axis);
    }
    let tail = RocArray::from(&wide).slice(s![1..])?.cumsum(0)?.to_vec()?;
    assert_same(&tail, &model(wide[1..].to_vec(), &[len - 1], 0, |a, b| a + b), "a slice");
    Ok(())
}

/// Checks products that stay within `2^±reach`, though runs of their factors go far beyond. Every
/// second lane then meets a zero, and only large factors after it.
fn check_wild_products<T>(
    reach: i32,
    of: fn(f64) -> T,
    shape: [usize; 2],
    axis: usize,
) -> Result<()>
where
    T: Sample + rocarray::Numeric<Sum = T>,
{
    let (random, len) = (&mut Random(12), shape[axis]);
    let mut factors = vec![0.0; shape[0] * shape[1]];
    for lane in 0..shape[1 - axis] {
        let (zero, mut exponent) = (if lane % 2 == 1 { random.below(len) } else { len }, 0);
        for i in 0..len {
            let (low, high) = ((-reach - exponent).max(-reach), (reach - exponent).min(reach));
            let step = [low, high, low + random.below((high - low) as usize) as i32];
            let step = if i > zero { reach } else { step[random.below(3)] };
            exponent += if i > zero { 0 } else { step };
            let size = if i == zero { 0.0 } else { f64::from_bits(((1023 + step) as u64) << 52) };
            let at = if axis == 1 { lane * len + i } else { i * shape[1] + lane };
            factors[at] = [size, -size][random.below(2)];
        }
    }
    let narrowed = |values: &[f64]| values.iter().copied().map(of).collect::<Vec<_>>();
    let found = upload(&narrowed(&factors), &shape)?.cumprod(axis)?;
    assert_same_bits(&found, &narrowed(&model(factors, &shape, axis, |a, b| a * b)), shape);
    Ok(())
}

#[test]
fn float_products_are_right_wherever_they_fit() -> Result<()> {
    let long = [1, 33 * by_speed(4096, 8192) + 5];
    for (shape, axis) in [(long, 1), ([4, 9001], 1), ([300, 37], 1), ([9001, 4], 0), ([70, 99], 0)]
    {
        check_wild_products(1022, |x| x, shape, axis)?;
        check_wild_products(126, |x| x as f32, shape, axis)?;
        check_wild_products(126, bf16::from_f64, shape, axis)?;
        check_wild_products(14, f16::from_f64, shape, axis)?;
    }
    Ok(())
}

#[test]
fn float_products_reach_the_ends_of_their_range() -> Result<()> {
    macro_rules! check {
        ($($t:ident),*) => {$(
            let (least, most, infinity) = ($t::from_bits(1), $t::MAX, $t::INFINITY);
            let cases = [
                [0.0, most, most, infinity],
                [infinity, least, least, -0.0],
                [least, most, 0.75, -4.0],
                [most, least, 0.125, $t::MIN_POSITIVE],
                [most, -most, most, most],
                [least, -least, least, least],
                [3.0, $t::NAN, 0.0, 1.0],
            ];
            // The factors lie in pairs, far apart, among ones.
            let shape = [cases.len(), 5000];
            let mut host = vec![1.0; shape[0] * shape[1]];
            for (row, case) in host.chunks_mut(shape[1]).zip(cases) {
                [row[0], row[1], row[4100], row[4101]] = case;
            }
            let bits = |x: $t| (!x.is_nan()).then_some(x.to_bits());
            let x = upload(&host, &shape)?;
            let expected: Vec<_> = model(host, &shape, 1, |a, b| a * b).into_iter().map(bits).collect();
            for found in [x.cumprod(1)?.to_vec()?, x.t().cumprod(0)?.t().to_vec()?] {
                assert_same(&found.into_iter().map(bits).collect::<Vec<_>>(), &expected, stringify!($t));
            }
        )*};
    }
    check!(f32, f64);
    let back = RocArray::from(&[2f32.powi(100), 2f32.powi(100), 0.5f32.powi(110)]).cumprod(0)?;
    assert_same_bits(&back, &[2f32.powi(100), f32::INFINITY, 2f32.powi(90)], "back in range");
    Ok(())
}

#[test]
fn extremes_of_each_kind_of_type() -> Result<()> {
    fn check<T: Sample>(axis: usize) -> Result<()> {
        let is_number = |x: &T| x.partial_cmp(x).is_some();
        let mut host = mixed::<T>(&mut Random(9), 30_000);
        host.retain(is_number);
        host.truncate(SHAPE.iter().product());
        let x = upload(&host, &SHAPE)?;
        let least = model(host.clone(), &SHAPE, axis, |a, b| if b < a { b } else { a });
        assert_same_bits(&x.cummin(axis)?, &least, "cummin");
        let greatest = model(host, &SHAPE, axis, |a, b| if b > a { b } else { a });
        assert_same_bits(&x.cummax(axis)?, &greatest, "cummax");
        Ok(())
    }
    check::<bool>(1)?;
    check::<i8>(0)?;
    check::<u64>(1)?;
    check::<i32>(1)?;
    check::<f16>(1)?;
    check::<f32>(0)
}

#[test]
fn nan_spreads_to_the_end_of_its_row_and_no_further() -> Result<()> {
    let mut host = vec![1.0f32; 30_000];
    host[5000] = f32::NAN;
    let x = upload(&host, &[2, 15_000])?;
    let expected: Vec<_> = (0..30_000).map(|i| (5000..15_000).contains(&i)).collect();
    for scanned in [x.cumsum(1)?, x.cummin(1)?, x.cummax(1)?] {
        assert_same(&scanned.is_nan().to_vec()?, &expected, "NaN");
    }
    assert_same_bits(
        &RocArray::from(&[-0.0f32, -0.0, 0.0]).cumsum(0)?,
        &[-0.0, -0.0, 0.0],
        "zeros",
    );
    Ok(())
}

#[test]
fn half_floats_accumulate_in_f32() -> Result<()> {
    let counts = || (1..=40_000).map(|n| n as f32);
    let sums = RocArray::<f16>::ones(40_000)?.cumsum(0)?;
    assert_same_bits(&sums, &counts().map(f16::from_f32).collect::<Vec<_>>(), "a line");
    let sums = RocArray::<bf16>::ones([40_000, 2])?.cumsum(0)?;
    assert_same_bits(
        &sums,
        &counts().flat_map(|n| [bf16::from_f32(n); 2]).collect::<Vec<_>>(),
        "columns",
    );
    Ok(())
}

/// A sequential sum of these is wrong by about a thousandth.
#[test]
fn rounding_error_stays_small_and_repeats() -> Result<()> {
    let (random, len) = (&mut Random(10), by_speed(1 << 19, 1 << 25));
    let host: Vec<_> = (0..len).map(|_| 0.1 + random.below(1000) as f32 * 1e-7).collect();
    for shape in [[len, 1], [len / 4, 4]] {
        let x = upload(&host, &shape)?;
        let first = x.cumsum(0)?.to_vec()?;
        let exact = model(host.iter().map(|&x| f64::from(x)).collect(), &shape, 0, |a, b| a + b);
        let worst =
            first.iter().zip(exact).map(|(&sum, exact)| (f64::from(sum) / exact - 1.0).abs());
        let worst = worst.fold(0.0, f64::max);
        assert!(worst < 20.0 * f64::from(f32::EPSILON), "{worst:e} in {shape:?}");
        for _ in 0..by_speed(1, 5) {
            assert_same(&x.cumsum(0)?.to_vec()?, &first, "another run");
        }
    }
    Ok(())
}

/// The emulated card lets some later groups overtake the first, so they recompute its total. Others
/// stay behind it, and read the total that it published.
#[test]
fn a_recomputed_total_has_the_same_bits() -> Result<()> {
    let (random, len) = (&mut Random(11), 20 * 8192 + 1);
    for rows in [1, 2] {
        let mut host = vec![0.0f32; rows * len];
        host[..4096].fill_with(|| random.bits() as i32 as f32);
        let sums = upload(&host, &[rows, len])?.cumsum(1)?.to_vec()?;
        assert_same(&sums[16_384..len], &vec![sums[len - 1]; len - 16_384], rows);
    }
    Ok(())
}

#[test]
fn empty_arrays_keep_their_shapes() -> Result<()> {
    let x = RocArray::<f32>::zeros([3, 0, 2])?;
    for axis in 0..3 {
        assert_eq!((x.cumsum(axis)?.shape(), x.cummax(axis)?.shape()), (x.shape(), x.shape()));
    }
    Ok(())
}
