//! Products, solvers and transforms read an expression as they read its value.

use std::fmt::Debug;

use rocarray::linalg::{matmul_into, matmul_portable};
use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray::{AsArray, Error, Operand, Result};

use crate::support::*;

/// Checks that each call gives the same for the expression `$x` and for its value.
macro_rules! assert_alike {
    ($x:ident: $($call:expr),* $(,)?) => {$({
        let lazy = $call;
        let $x = $x.eval()?;
        assert_equal(&lazy, &$call, stringify!($call));
    })*};
}

fn assert_equal<T: Element + PartialEq + Debug>(a: &RocArray<T>, b: &RocArray<T>, call: &str) {
    assert_eq!((a.shape(), a.to_vec().unwrap()), (b.shape(), b.to_vec().unwrap()), "{call}");
}

#[test]
fn products() -> Result<()> {
    let a = matrix(&[[1.0, 2.0], [3.0, 4.0]]);
    let sparse = CsrMatrix::from_triplets([2, 2], [(0, 1, 1.0), (1, 0, 2.0)])?;
    let into = |product: &dyn Fn(&mut RocArray<f64>) -> Result<()>| {
        let mut out = poisoned(&[2, 2]);
        product(&mut out).map(|()| out)
    };
    for x in [&a * 2.0 + a.t(), a.t().into_expr()] {
        assert_alike!(x:
            a.matmul(&x)?,
            a.t().matmul(&&x)?,
            x.matmul(&a)?,
            x.matmul(&x)?,
            matmul_portable(&x, &x)?,
            into(&|out| matmul_into(&x, &x, out))?,
            sparse.matmul(&x)?,
            into(&|out| sparse.matmul_into(&x, out))?,
        );
    }
    Ok(())
}

#[cfg(feature = "science")]
#[test]
fn solvers() -> Result<()> {
    use rocarray::linalg::*;
    let a = matrix(&[[3.0, 1.0], [0.0, 4.0]]);
    let x = &a + a.t();
    assert_alike!(x:
        solve(&x, &x)?,
        solve_triangular(&x, Triangle::Upper, &x)?,
        inverse(&x)?,
        lu(&x)?.solve(&x)?,
        cholesky(&x)?.solve(&x)?,
        qr(&x)?.r,
        svd(&x)?.s,
        singular_values(&x)?,
        eigh(&x)?.values,
        eigvalsh(&x)?,
    );
    Ok(())
}

#[cfg(feature = "science")]
#[test]
fn transforms() -> Result<()> {
    use rocarray::fft::*;
    let reals = RocArray::from(&[1.0f64, 2.0, 4.0, 8.0]);
    let spectrum = rfft(&reals, 0)?;
    let (x, z) = (&reals * 2.0, &spectrum + &spectrum);
    assert_alike!(x: rfft(&x, 0)?);
    assert_alike!(z: fft(&z, 0)?, ifft(&z, 0)?, irfft(&z, 0, 4)?);
    Ok(())
}

#[test]
fn a_mistake_in_the_expression_comes_back() -> Result<()> {
    let (a, b) = (matrix(&[[1.0, 2.0], [3.0, 4.0]]), RocArray::<f64>::zeros(3)?);
    assert!(matches!(a.matmul(&(&a + &b)), Err(Error::Shape { .. })));
    assert!(matches!((&a + &b).matmul(&a), Err(Error::Shape { .. })));
    let elsewhere = a.to_device(&Device::cpu_wave64())?;
    assert!(matches!(a.matmul(&(&elsewhere * 2.0)), Err(Error::DeviceMismatch { .. })));
    Ok(())
}

/// The parameters are references, so a mutable one is borrowed again and not moved.
#[test]
fn arrays_still_pass_in_every_form() -> Result<()> {
    fn generic(
        a: &impl AsArray<f64>,
        b: impl AsArray<f64>,
        c: &dyn AsArray<f64>,
    ) -> Result<RocArray<f64>> {
        matmul_portable(a, &b)?.matmul(&c)
    }
    let (a, mut b) = (matrix(&[[1.0, 1.0], [0.0, 1.0]]), matrix(&[[1.0, 1.0], [0.0, 1.0]]));
    let borrowed = &mut b;
    let square = a.matmul(borrowed)?;
    borrowed.assign(&square)?;
    assert_eq!(generic(&a, a.view(), &b)?.to_vec()?, [1.0, 4.0, 0.0, 1.0]);
    Ok(())
}
