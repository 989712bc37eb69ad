//! Copies to and from `ndarray`.

use rocarray::interop::ndarray::{self as nd, Array, Array0, Array2, ArrayD, ShapeBuilder};
use rocarray::prelude::*;
use rocarray::{Error, Result};

#[test]
fn every_layout_keeps_its_indices() -> Result<()> {
    let number = |(i, j, k)| (100 * i + 10 * j + k) as i32;
    let rows = Array::from_shape_fn((3, 4, 5), number);
    let columns = Array::from_shape_fn((3, 4, 5).f(), number);
    let (row, reversed) = (rows.slice(nd::s![1, 2, ..]), rows.slice(nd::s![..;-1, 1.., ..;2]));
    let repeated = row.broadcast((2, 3, 5)).unwrap();
    for host in [rows.view(), columns.view(), rows.t(), reversed, repeated] {
        let array = RocArray::from_ndarray(&host)?;
        assert_eq!((array.shape(), array.get([1, 2, 2])?), (host.shape(), host[[1, 2, 2]]));
        assert_eq!(array.to_ndarray::<nd::Ix3>()?, host);
        assert_eq!(array.t().to_ndarray::<nd::Ix3>()?, host.t());
    }
    Ok(())
}

#[test]
fn empty_arrays_and_scalars_make_the_round_trip() -> Result<()> {
    let empty: ArrayD<u8> = RocArray::from_ndarray(&Array2::zeros((0, 5)))?.to_ndarray()?;
    assert_eq!(empty.shape(), [0, 5]);
    let scalar: Array0<bool> = RocArray::from_ndarray(&nd::arr0(true))?.view_mut().to_ndarray()?;
    assert!(scalar.into_scalar());
    Ok(())
}

#[test]
fn a_wrong_rank_and_a_vast_broadcast_are_errors() -> Result<()> {
    let error = RocArray::<u8>::zeros(4)?.to_ndarray::<nd::Ix2>().unwrap_err();
    assert_eq!(error.to_string(), "`to_ndarray`: shape [4] does not have rank 2");
    let error = RocArray::from_ndarray(&nd::arr0(1.0f64).broadcast(1 << 61).unwrap()).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
    Ok(())
}
