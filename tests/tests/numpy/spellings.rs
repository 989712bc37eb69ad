//! What `docs/numpy.md` says of differences from NumPy, and those of its rows that no other module spells so.

use crate::harness::*;
use rocarray::nn;

#[test]
fn integers_differ_as_the_guide_says() -> Result<()> {
    let x = RocArray::from(&[-7i32, -1, 0, 6, 7]);
    let np = numpy!(x);
    np.exact((&x / 2, &x % 2), "np.trunc(x / 2).astype(int), np.fmod(x, 2)");
    np.exact(&x << 33, "x << 1");
    np.exact(x.gather(x.rem_floor(5)), "x[x % 5]");
    np.exact(x.dot(&x), "np.sum(x * x)");
    assert!(x.slice(s![..9]).is_err() && x.at(s![..0]).mean().is_err());
    assert!(x.gather(&RocArray::from(&[-1]))?.to_vec().is_err());
    Ok(())
}

#[test]
fn floats_differ_as_the_guide_says() {
    let x = RocArray::from(&[-2.5f32, 0.5, 1.5, 1e20, f32::NAN]);
    let np = numpy!(x);
    np.exact(x.round(), "np.trunc(x + np.copysign(0.5, x))");
    np.exact(&x % 2.0, "np.fmod(x, 2)");
    np.exact(x.cast::<i8>(), "np.clip(np.nan_to_num(x), -128, 127).astype(np.int8)");
}

#[test]
fn types_and_empty_arrays() {
    let x = Inputs::new(1).ordinary::<f32>([2, 3]);
    let np = numpy!(x);
    np.exact(
        [f32::EPSILON, f32::MAX, f32::MIN_POSITIVE],
        "f = np.finfo('f'); [f.eps, f.max, f.tiny]",
    );
    np.exact((i32::MIN, i32::MAX, i32::BITS), "i = np.iinfo('i'); i.min, i.max, i.bits");
    np.exact(RocArray::<f32>::zeros([2, 3]), "y = np.empty((2, 3)); y[:] = 0; y");
    np.exact(RocArray::zeros_like(&x), "y = np.empty_like(x); y[:] = 0; y");
}

#[test]
fn scans_and_sets_under_the_standards_names() -> Result<()> {
    let x = Inputs::new(2).whole::<i32>([3, 8]);
    let np = numpy!(x);
    np.exact(x.pad(1, 1, 0, 0).cumsum(1), "np.cumulative_sum(x, axis=1, include_initial=True)");
    np.exact(x.pad(1, 1, 0, 1).cumprod(1), "np.cumulative_prod(x, axis=1, include_initial=True)");
    np.exact(x.unique(), "np.sort(np.unique_values(x))");
    np.exact(x.unique_counts(), "np.unique_counts(x)");
    np.exact(x.unique_inverse(), "np.unique_inverse(x)");
    let all = x.unique_all()?;
    np.exact((all.values, all.indices, all.inverse, all.counts), "np.unique_all(x)");
    Ok(())
}

#[test]
fn windows_and_filters() {
    let mut inputs = Inputs::new(3);
    let (x, h) = (inputs.whole::<f32>(20), inputs.whole::<f32>(4));
    let np = numpy!(x, h);
    np.exact(x.pad(0, 2, 1, 9.0), "np.pad(x, (2, 1), constant_values=9)");
    np.exact(x.windows(0, 3), "np.lib.stride_tricks.sliding_window_view(x, 3, 0)");
    np.equal(nn::convolve(&x, &h).eval(), "scipy.signal.convolve(x, h, 'valid', 'direct')");
    np.equal(nn::correlate(&x, &h).eval(), "scipy.signal.correlate(x, h, 'valid', 'direct')");
    np.near(x.linear_recurrence(LAST, 0.75), "scipy.signal.lfilter([1], [1, -0.75], x)", 8);
}

#[cfg(feature = "science")]
#[test]
fn transforms_along_the_last_axis() {
    use rocarray::fft::{ifft, irfft};
    let z = Inputs::new(4).ordinary::<c64>([2, 5]);
    let np = numpy!(z);
    np.near(ifft(&z, LAST), "np.fft.ifft(z)", 16);
    np.near(irfft(&z, LAST, 9), "np.fft.irfft(z, 9)", 16);
}

#[cfg(feature = "science")]
#[test]
fn eigenvectors_up_to_their_order_and_phase() -> Result<()> {
    let a = RocArray::from(&[2.0f64, 1.0, 3.0, 7.0]).reshape([2, 2])?;
    let np = numpy!(a);
    let ours = rocarray::linalg::eigh(&a)?;
    np.near((ours.values, ours.vectors.abs()), "w, v = np.linalg.eigh(a); w, abs(v)", 16);
    let ours = rocarray::linalg::eig(&a)?;
    let (order, vectors) = (ours.values.re().argsort()?, ours.vectors.abs());
    np.near(
        vectors.gather_axis(1, &order),
        "w, v = np.linalg.eig(a); abs(v)[:, np.argsort(w)]",
        16,
    );
    Ok(())
}

#[cfg(feature = "interop")]
#[test]
fn npy_files() -> Result<()> {
    let (x, folder) = (Inputs::new(5).extreme::<f64>([3, 20]), rocarray_tests::TempDir::new());
    let path = folder.path().join("x.npy").display().to_string();
    let np = numpy!(x, path);
    np.run("np.save(path, x.T)");
    np.exact(RocArray::<f64>::load_npy(&path), "x.T");
    x.save_npy(&path)?;
    np.exact(&x, "np.load(path)");
    Ok(())
}
