//! Constructors, and joining arrays.

use rocarray::Result;
use rocarray::prelude::*;

#[test]
fn constant_arrays_and_the_identity() -> Result<()> {
    assert_eq!(RocArray::<bool>::zeros([2, 2])?.to_vec()?, [false; 4]);
    assert_eq!(RocArray::<f16>::ones(5000)?.to_vec()?, [f16::ONE; 5000]);
    assert_eq!(RocArray::full([], [1u8, 2, 3])?.item()?, [1, 2, 3]);
    assert_eq!(
        RocArray::<f32>::eye(68)?.to_vec()?,
        (0..68 * 68).map(|k| f32::from(k % 69 == 0)).collect::<Vec<_>>()
    );
    assert_eq!(RocArray::<f32>::eye(0)?.shape(), [0, 0]);
    Ok(())
}

#[test]
fn arange_is_exact_at_the_ends_of_its_type() -> Result<()> {
    assert_eq!(RocArray::arange(i8::MIN, i8::MAX, 100)?.to_vec()?, [-128, -28, 72]);
    assert_eq!(RocArray::arange(127i8, -128, -128)?.to_vec()?, [127, -1]);
    assert_eq!(
        RocArray::arange(u64::MAX - 2, u64::MAX, 1)?.to_vec()?,
        [u64::MAX - 2, u64::MAX - 1]
    );
    assert_eq!(RocArray::arange(1.0f32, 0.0, -0.25)?.to_vec()?, [1.0, 0.75, 0.5, 0.25]);
    assert!(
        RocArray::arange(3, 1, 1)?.is_empty() && RocArray::arange(3.0f32, 1.0, 1.0)?.is_empty()
    );
    assert_eq!(
        RocArray::arange(0, 5, 0).unwrap_err().to_string(),
        "`arange` cannot go from 0 to 5 in steps of 0"
    );
    assert!(RocArray::arange(0.0, f32::NAN, 1.0).is_err());
    Ok(())
}

#[test]
fn arange_of_floats_stops_short_of_its_end() -> Result<()> {
    for (step, len) in [(0.01f32, 100), (0.1, 10), (0.02, 50), (0.001, 1000), (0.3, 4), (7.0, 1)] {
        for sign in [1.0, -1.0] {
            let x = RocArray::arange(0.0, sign, sign * step)?.to_vec()?;
            let expected = (0..len).map(|i| (f64::from(i) * f64::from(sign * step)) as f32);
            assert_eq!(x, Vec::from_iter(expected), "{step}");
        }
    }
    assert_eq!(RocArray::arange(1.0f64, 1.3, 0.1)?.to_vec()?, [1.0, 1.1, 1.2]);
    assert_eq!(RocArray::arange(f16::ZERO, f16::ONE, f16::from_f32(0.1))?.len(), 10);
    assert_eq!(RocArray::arange(0.0f64, 1e-300, 1e300)?.to_vec()?, [0.0]);
    let top = 2f64.powi(1023);
    let widest = RocArray::arange(-1.5 * top, 1.5 * top, top)?;
    assert_eq!(widest.to_vec()?, [-1.5 * top, -0.5 * top, 0.5 * top]);
    for (end, step) in [(1e300f64, 1e-300), (-1e30, -1.0)] {
        let error = RocArray::arange(0.0, end, step).unwrap_err().to_string();
        assert!(error.starts_with("`arange`") && error.ends_with("so many elements"), "{error}");
    }
    Ok(())
}

#[test]
fn arange_keeps_its_length_where_the_step_is_finer_than_the_type() -> Result<()> {
    let start = 134_217_728f32;
    let x = RocArray::arange(start, start + 32.0, 1.0)?.to_vec()?;
    assert_eq!(x, [vec![start; 9], vec![start + 16.0; 23]].concat());
    Ok(())
}

#[test]
fn linspace_is_even_at_the_ends_of_its_type() -> Result<()> {
    let tiny = RocArray::linspace(0.0, f64::from_bits(4), 5)?.to_vec()?;
    assert_eq!(tiny, [0, 1, 2, 3, 4].map(f64::from_bits));
    for same in [f64::from_bits(1), 0.1, f64::MAX] {
        assert_eq!(RocArray::linspace(same, same, 7)?.to_vec()?, [same; 7]);
    }
    for (start, end) in
        [(f64::MIN, f64::MAX), (0.0, f64::MAX), (1.0, 1f64.next_up()), (0.0, 1e-322)]
    {
        let x = RocArray::linspace(start, end, 1001)?.to_vec()?;
        assert!(x.is_sorted() && (x[0], x[1000]) == (start, end), "{start:e} to {end:e}");
    }
    let x = RocArray::linspace(f32::MAX, f32::MIN, 5)?.to_vec()?;
    assert_eq!(x, [1.0, 0.5, 0.0, -0.5, -1.0].map(|share| share * f32::MAX));
    Ok(())
}

#[test]
fn linspace_hits_both_ends() -> Result<()> {
    let x = RocArray::linspace(0.1f64, 0.7, 5000)?.to_vec()?;
    assert_eq!((x[0], x[4999]), (0.1, 0.7));
    assert!(x.windows(2).all(|pair| (pair[1] - pair[0] - 0.6 / 4999.0).abs() < 1e-15));
    assert_eq!(RocArray::linspace(f64::MIN, f64::MAX, 3)?.to_vec()?, [f64::MIN, 0.0, f64::MAX]);
    assert_eq!(RocArray::linspace(2.0f64, 9.0, 1)?.to_vec()?, [2.0]);
    assert!(RocArray::linspace(2.0f64, 9.0, 0)?.is_empty());
    Ok(())
}

#[test]
fn concatenate_and_stack_take_views_and_empty_parts() -> Result<()> {
    let m = RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
    let wide = RocArray::concatenate(1, &[m.view(), m.slice(s![.., ..0])?, m.t()])?;
    assert_eq!((wide.shape(), wide.to_vec()?), (&[2, 4][..], vec![1, 2, 1, 3, 3, 4, 2, 4]));
    let deep = RocArray::stack(2, &[m.view(), m.t()])?;
    assert_eq!((deep.shape(), deep.to_vec()?), (&[2, 2, 2][..], vec![1, 1, 2, 3, 3, 2, 4, 4]));
    Ok(())
}
