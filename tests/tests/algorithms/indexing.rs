use std::fmt::Debug;

use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::Random;

use crate::samples::{assert_same, assert_same_bits, by_speed, upload};

fn counting(shape: &[usize]) -> Result<RocArray<i32>> {
    upload(&(0..shape.iter().product::<usize>() as i32).collect::<Vec<_>>(), shape)
}

fn below(random: &mut Random, count: usize, bound: usize) -> Vec<u32> {
    (0..count).map(|_| random.below(bound) as u32).collect()
}

#[test]
fn gathers_along_every_axis_of_any_view() -> Result<()> {
    let (random, x) = (&mut Random(1), counting(&[6, 37, 10])?);
    for view in [x.view(), x.t(), x.slice(s![1..;2, ..;-1, 3..])?, x.slice(s![2, .., 4])?] {
        let (host, shape) = (view.to_vec()?, view.shape());
        for (axis, &len) in shape.iter().enumerate() {
            let inner: usize = shape[axis + 1..].iter().product();
            let lanes = || host.chunks(len * inner);

            let shared = below(random, 12, len);
            let taken = view.gather_axis(axis, &upload(&shared, &[3, 4])?)?;
            assert_eq!(taken.shape(), [&shape[..axis], &[3, 4], &shape[axis + 1..]].concat());
            let rows = lanes()
                .flat_map(|lane| shared.iter().map(|&i| &lane[i as usize * inner..][..inner]));
            assert_same(&taken.to_vec()?, &rows.collect::<Vec<_>>().concat(), (shape, axis));

            let own = below(random, host.len() / len * 5, len);
            let own_shape = [&shape[..axis], &[5], &shape[axis + 1..]].concat();
            let taken = view.gather_along(axis, &upload(&own, &own_shape)?)?;
            let element =
                |(i, &index)| host[(i / (5 * inner) * len + index as usize) * inner + i % inner];
            let expected: Vec<_> = own.iter().enumerate().map(element).collect();
            assert_same(&taken.to_vec()?, &expected, (shape, axis));
        }
    }
    Ok(())
}

/// Large gathers copy words whose width depends on the rows' length and alignment.
#[test]
fn large_gathers_of_rows_of_any_width() -> Result<()> {
    fn check<T: Element + PartialEq + Debug>(
        value: fn(usize) -> T,
        widths: &[usize],
    ) -> Result<()> {
        let random = &mut Random(4);
        for (case, &width) in widths.iter().enumerate() {
            let (lanes, len, margin) = ([1, 3][case % 2], 41, [0, 0, 4, 1][case % 4]);
            let shape = [lanes, len, margin + width];
            let x = upload(&Vec::from_iter((0..shape.iter().product()).map(value)), &shape)?;
            let (view, indices) =
                (x.slice(s![.., .., margin..])?, below(random, 66_000 / lanes / width + 1, len));
            let host = view.to_vec()?;
            let rows = host
                .chunks(len * width)
                .flat_map(|lane| indices.iter().map(|&i| &lane[i as usize * width..][..width]));
            let taken = view.gather_axis(1, &RocArray::from(&indices))?;
            assert_same(&taken.to_vec()?, &rows.collect::<Vec<_>>().concat(), shape);
        }
        Ok(())
    }
    check(|i| (i % 251) as u8, &[1, 1, 3, 16, 6, 1001, 12, 7, 24, 64])?;
    check(|i| i as i32, &[1, 3, 64, 64, 2, 1001])?;
    check(|i| [i as u16; 3], &[1, 1, 8])?;
    let (table, indices) = (counting(&[999])?, below(&mut Random(5), (1 << 20) + 3, 999));
    assert_same(
        &table.gather(&RocArray::from(&indices))?.cast::<u32>().to_vec()?,
        &indices,
        "line",
    );
    Ok(())
}

#[test]
fn any_integer_is_an_index_and_any_element_is_gathered() -> Result<()> {
    let x = RocArray::from(&[[1u8, 2, 3], [4, 5, 6]]);
    macro_rules! check {
        ($($t:ty),*) => {$(
            assert_eq!(x.gather(&RocArray::<$t>::from(&[1, 0, 1]))?.to_vec()?, [[4, 5, 6], [1, 2, 3], [4, 5, 6]]);
        )*};
    }
    check!(u8, i16, i32, usize, isize);
    assert_eq!(x.gather(1u8)?.item()?, [4, 5, 6]);
    assert_eq!(x.gather(1 - &RocArray::from(&[1i32]))?.to_vec()?, [[1, 2, 3]]);
    Ok(())
}

#[test]
fn a_scatter_undoes_a_gather() -> Result<()> {
    for shape in [&[1][..], &[257], &[by_speed(20_000, 3_000_001)], &[300, 7], &[40, 3, 33]] {
        let (random, x) = (&mut Random(2), counting(shape)?);
        let mut shuffled: Vec<u32> = (0..shape[0] as u32).collect();
        (1..shape[0]).for_each(|i| shuffled.swap(i, random.below(i + 1)));
        let (indices, mut back) = (RocArray::from(&shuffled), RocArray::zeros(shape)?);
        let (gathered, inner) = (x.gather(&indices)?, x.len() / shape[0]);
        let starts: Vec<_> = gathered
            .to_vec()?
            .into_iter()
            .step_by(inner)
            .map(|x| x as u32 / inner as u32)
            .collect();
        assert_same(&starts, &shuffled, shape);
        back.scatter(&indices, &gathered)?;
        assert_same(&back.to_vec()?, &x.to_vec()?, shape);
    }
    Ok(())
}

#[test]
fn scatters_broadcast_values_into_any_view() -> Result<()> {
    let (mut m, indices) = (RocArray::<i32>::zeros([2, 3])?, RocArray::from(&[2u32, 0]));
    m.t_mut().scatter(&indices, &RocArray::from(&[7, 8]))?;
    assert_eq!(m.to_vec()?, [7, 0, 7, 8, 0, 8]);
    m.slice_mut(s![1, ..;-1])?.scatter(&indices, -1)?;
    assert_eq!(m.to_vec()?, [7, 0, 7, -1, 0, -1]);
    // The rows of this view are not evenly spaced.
    let mut cube = counting(&[2, 2, 3])?;
    cube.t_mut().scatter_add(&indices, &counting(&[2, 2])? * 100)?;
    assert_eq!(cube.to_vec()?, [0, 1, 2, 203, 4, 205, 106, 7, 108, 309, 10, 311]);
    Ok(())
}

#[test]
fn one_writer_wins_a_repeated_index() -> Result<()> {
    let mut x = RocArray::from(&[-1, -1]);
    x.scatter(&RocArray::<u32>::ones(1000)?, &counting(&[1000])?)?;
    assert!(matches!(x.to_vec()?[..], [-1, 0..1000]));
    Ok(())
}

#[test]
fn rival_writers_never_mix_their_parts_of_an_element() -> Result<()> {
    let len = crate::samples::by_speed(3000, 200_000);
    let values = Vec::from_iter((0..len as u32).map(|k| [k; 12]));
    let indices = RocArray::from(Vec::from_iter((0..len).map(|k| k % 3)));
    let (values, mut x) = (RocArray::from(&values), RocArray::full(4, [u32::MAX; 12])?);
    for _ in 0..5 {
        x.scatter(&indices, &values)?;
        let got = x.to_vec()?;
        assert!((0..3).all(|k| got[k] == [got[k][0]; 12] && got[k][0] % 3 == k as u32), "{got:?}");
        assert_eq!(got[3], [u32::MAX; 12]);
    }
    x.scatter(&RocArray::from(&[0, 4]), [7; 12])?;
    assert_eq!(x.to_vec().unwrap_err().faults()[0].kernel(), "scatter");
    Ok(())
}

#[test]
fn scattered_values_may_have_spare_leading_axes() -> Result<()> {
    let mut x = RocArray::<i32>::zeros(3)?;
    x.scatter(&RocArray::from(&[2, 0]), &RocArray::from(&[7, 8]).reshape([1, 1, 2])?)?;
    assert_eq!(x.to_vec()?, [8, 0, 7]);
    Ok(())
}

#[test]
fn scatter_add_counts_every_value() -> Result<()> {
    let (random, count) = (&mut Random(3), by_speed(40_000, 1_000_000));
    // The last has too many bins for shared memory.
    for (len, inner) in [(1, 1), (1000, 1), (50, 3), (8000, 1), (70_000, 1)] {
        let (indices, values) = (below(random, count, len), below(random, count * inner, 8));
        let mut expected = vec![1; len * inner];
        for (i, value) in values.iter().enumerate() {
            expected[indices[i / inner] as usize * inner + i % inner] += value;
        }
        let (indices, values) = (RocArray::from(&indices), upload(&values, &[count, inner])?);
        let (mut whole, mut real) =
            (RocArray::<u64>::ones([len, inner])?, RocArray::<f32>::ones([len, inner])?);
        whole.scatter_add(&indices, values.cast::<u64>())?;
        real.scatter_add(&indices, values.cast::<f32>())?;
        assert_same(&whole.cast::<u32>().to_vec()?, &expected, (len, inner));
        assert_same(&real.cast::<u32>().to_vec()?, &expected, (len, inner));
    }
    Ok(())
}

/// Each partial sum is a small integer, so no order rounds. The larger count is summed in shared memory.
#[test]
fn scatter_add_sums_sixteen_bit_floats() -> Result<()> {
    for (count, len) in [(300, 7), (40_000, 401)] {
        let (host, mut expected) = (below(&mut Random(7), count, len), vec![1.0f32; len]);
        host.iter().for_each(|&i| expected[i as usize] += 1.0);
        let (mut half, mut brain) = (RocArray::<f16>::ones(len)?, RocArray::<bf16>::ones(len)?);
        half.scatter_add(&RocArray::from(&host), f16::ONE)?;
        brain.scatter_add(&RocArray::from(&host), bf16::ONE)?;
        assert_same(&Vec::from_iter(half.to_vec()?.into_iter().map(f32::from)), &expected, count);
        assert_same(&Vec::from_iter(brain.to_vec()?.into_iter().map(f32::from)), &expected, count);
    }
    Ok(())
}

#[test]
fn scatter_add_into_few_bins_of_a_view_leaves_the_rest_alone() -> Result<()> {
    let indices = RocArray::from(Vec::from_iter((0..40_000u32).map(|i| i % 2 * 2)));
    let mut m = RocArray::full([2, 4], -0.0f32)?;
    m.slice_mut(s![.., 1..])?.t_mut().scatter_add(&indices, &RocArray::from(&[1.0, -0.0]))?;
    assert_same_bits(&m, &[-0.0, 20_000.0, -0.0, 20_000.0, -0.0, -0.0, -0.0, -0.0], "bins");
    Ok(())
}

#[test]
fn no_indices_or_no_columns_do_nothing() -> Result<()> {
    let (mut x, none) = (counting(&[2, 3])?, RocArray::<u32>::zeros(0)?);
    assert_eq!(x.gather(&none)?.shape(), [0, 3]);
    x.scatter(&none, 9)?;
    assert_eq!(x.to_vec()?, [0, 1, 2, 3, 4, 5]);
    let mut thin = counting(&[2, 0])?;
    assert_eq!(thin.gather(&RocArray::from(&[1u32]))?.shape(), [1, 0]);
    thin.scatter_add(1u32, 9)?;
    synchronize()
}

/// On a GPU, neither expression becomes an array. The larger count is summed in shared memory.
#[test]
fn scatter_add_computes_its_indices_or_its_values() -> Result<()> {
    for count in [100, 40_001] {
        let host = below(&mut Random(6), count, 50);
        let (stored, mut expected) = (RocArray::from(&host), [0.0; 50]);
        let (mut by_indices, mut by_values) = (RocArray::zeros(50)?, RocArray::zeros(50)?);
        host.iter().for_each(|&i| expected[i as usize] += f64::from(i));
        by_indices.scatter_add(49 - &stored, &stored.cast::<f64>().eval()?)?;
        by_values.scatter_add(&stored, stored.cast::<f64>())?;
        assert_same(&by_indices.reverse(0)?.to_vec()?, &expected, count);
        assert_same(&by_values.to_vec()?, &expected, count);

        by_indices.scatter_add(48 - &stored, &RocArray::ones(count)?)?;
        let error = synchronize().unwrap_err();
        let (fault, bad) = (&error.faults()[0], host.iter().filter(|&&i| i == 49).count());
        assert_eq!((fault.kernel(), fault.failed_items()), ("scatter_add", bad as u64));
        assert!(error.to_string().contains("the len is 50 but the index is 4294967295"), "{error}");
    }
    Ok(())
}

#[test]
fn scattered_values_may_run_backwards_between_the_rows_of_the_target() -> Result<()> {
    let mut m = counting(&[3, 4])?;
    let (values, mut target) = m.split_at_mut(1, 2)?;
    target.scatter_add(&RocArray::from(&[0u32, 0, 2]), values.slice(s![..;-1, ..;-1])?)?;
    assert_eq!(m.to_vec()?, [0, 1, 16, 15, 4, 5, 6, 7, 8, 9, 11, 11]);
    Ok(())
}
