use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::Random;

use crate::samples::{assert_same, by_speed, lengths, upload};

#[test]
fn masks_of_every_length_and_density() -> Result<()> {
    let random = &mut Random(1);
    for len in lengths().chain([by_speed(70_001, 20_000_003)]) {
        let x = RocArray::from((0..len as u32).collect::<Vec<_>>());
        for percent in [0, 1, 50, 100] {
            let mask: Vec<_> = (0..len + 1).map(|_| random.below(100) < percent).collect();
            // Every other mask starts at an odd address.
            let (start, all) = (percent % 2, RocArray::from(&mask));
            let view = all.slice(s![start..start + len])?;
            let kept: Vec<_> = (0..len).filter(|i| mask[start + i]).collect();
            assert_same(&view.nonzero()?.to_vec()?, &kept, (len, percent));
            let kept: Vec<_> = kept.into_iter().map(|i| i as u32).collect();
            assert_same(&x.masked(&view)?.to_vec()?, &kept, (len, percent));
        }
    }
    Ok(())
}

#[test]
fn a_mask_of_leading_axes_selects_rows() -> Result<()> {
    let cube = upload(&(0..12u32).collect::<Vec<_>>(), &[2, 3, 2])?;
    let rows = cube.masked(&upload(&[true, false, false, false, true, true], &[2, 3])?)?;
    assert_eq!((rows.shape(), rows.to_vec()?), (&[3, 2][..], vec![0, 1, 8, 9, 10, 11]));
    assert_eq!(cube.t().masked(&RocArray::from(&[false, true]))?.to_vec()?, [1, 7, 3, 9, 5, 11]);
    assert_eq!(cube.masked(false)?.shape(), [0, 2, 3, 2]);
    assert_eq!(cube.t().masked(cube.t().gt(7))?.to_vec()?, [8, 10, 9, 11]);
    Ok(())
}

#[test]
fn small_and_large_elements_are_selected() -> Result<()> {
    let mask = RocArray::from(&[true, false, true]);
    assert_eq!(
        RocArray::from(&[[1u8; 3], [2; 3], [3; 3]]).masked(&mask)?.to_vec()?,
        [[1; 3], [3; 3]]
    );
    assert_eq!(
        RocArray::from(&[[1u64; 5], [2; 5], [3; 5]]).masked(&mask)?.to_vec()?,
        [[1; 5], [3; 5]]
    );
    Ok(())
}

#[test]
fn nan_is_not_zero_and_negative_zero_is() -> Result<()> {
    let x = upload(&[0.0, f32::NAN, -0.0, 1e-45], &[2, 2])?;
    assert_eq!(x.nonzero()?.to_vec()?, [1, 3]);
    assert_eq!(x.t().nonzero()?.to_vec()?, [2, 3]);
    assert_eq!(RocArray::from(&[256i32, 0]).nonzero()?.to_vec()?, [0]);
    assert_eq!(
        RocArray::from(&[Complex::new(0.0f32, 0.0), Complex::i()]).nonzero()?.to_vec()?,
        [1]
    );
    Ok(())
}
