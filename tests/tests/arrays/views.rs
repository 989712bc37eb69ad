//! Views, copies through them, and printing.

use crate::model::*;
use rocarray::Result;
use rocarray::prelude::*;
use rocarray_tests::Random;

#[test]
fn random_views_read_write_and_reshape() -> Result<()> {
    let random = &mut Random(1);
    for _ in 0..cases(6) {
        let shape = random_shape(random, 600);
        let (host, place) =
            (Host::from_fn(&shape, |k| k as u32), Placement::random(random, shape.len()));
        let mut storage = place.storage(&Host::from_fn(&shape, |_| 0), 7777).upload();
        place.with_view_mut(&mut storage, |mut view| view.copy_from_slice(&host.data).unwrap());
        assert_eq!(storage.to_vec()?, place.storage(&host, 7777).data, "{shape:?} {place:?}");
        let view = place.view(&storage);
        assert_eq!(view.to_owned()?.to_vec()?, host.data, "{shape:?} {place:?}");
        let last: Vec<_> = shape.iter().map(|len| len - 1).collect();
        assert_eq!(view.get(last)? as usize, host.data.len() - 1);
        // Cutting axes in two never needs a copy.
        let cut: Vec<_> = shape
            .iter()
            .flat_map(|&len| if len % 2 == 0 { [2, len / 2] } else { [len, 1] })
            .collect();
        assert_eq!(view.reshape(cut)?.to_vec()?, host.data, "{shape:?} {place:?}");
        let is_even = host.data.len() < 3 || view.is_contiguous();
        match view.reshape(host.data.len()) {
            Ok(flat) => assert_eq!(flat.to_vec()?, host.data, "{shape:?} {place:?}"),
            Err(error) => assert!(!is_even && error.to_string().contains("to_owned"), "{error}"),
        }
    }
    Ok(())
}

#[test]
fn slices_count_from_either_end() -> Result<()> {
    let x = RocArray::from(&[0, 1, 2, 3, 4, 5]);
    assert_eq!(x.slice(s![-4..=-2])?.to_vec()?, [2, 3, 4]);
    assert_eq!(x.slice(s![1..;-2])?.to_vec()?, [5, 3, 1]);
    assert_eq!(x.slice(s![..;i64::MIN])?.to_vec()?, [5]);
    assert_eq!(x.slice(s![-1])?.item()?, 5);
    assert!(x.slice(s![6..;-1])?.is_empty());
    for bad in [s![6], s![-7], s![4..2], s![..;0], s![..=6], s![u64::MAX..]] {
        assert!(x.slice(bad).is_err(), "{bad:?}");
    }
    Ok(())
}

#[test]
fn the_halves_of_a_split_are_written_from_two_threads() -> Result<()> {
    let mut m = RocArray::<u8>::zeros([50, 101])?;
    let (mut left, mut right) = m.split_at_mut(1, 33)?;
    std::thread::scope(|scope| {
        scope.spawn(|| left.assign(1).unwrap());
        scope.spawn(|| right.assign(2).unwrap());
    });
    assert_eq!(m.to_vec()?, (0..5050).map(|k| 1 + u8::from(k % 101 >= 33)).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn arrays_print_as_in_numpy() -> Result<()> {
    let m = RocArray::from(&[1.0f32, -2.5, 30.0, 4.0]).reshape([2, 2])?;
    assert_eq!(format!("{m:.1}"), "[[ 1.0, -2.5],\n [30.0,  4.0]]");
    assert_eq!(
        format!("{:?}", m.slice(s![0, 1])?),
        format!("-2.5, shape=[], device={}", m.device())
    );
    let long = RocArray::from((0..2000).collect::<Vec<i32>>());
    assert_eq!(long.to_string(), "[   0,    1,    2, ..., 1997, 1998, 1999]");
    assert_eq!(RocArray::<u8>::zeros([0, 3])?.to_string(), "[]");
    assert_eq!(format!("{:?}", &m * 2.0), "Expr<f32> of shape [2, 2]");
    Ok(())
}
