//! `rocarray::fft` against `scipy.fft`, which also has the Hermitian transforms over several axes.

use rocarray::fft::*;
use rocarray::linalg::RealField;

use crate::harness::*;

const NORMS: [(Norm, &str); 3] =
    [(Norm::Backward, "backward"), (Norm::Ortho, "ortho"), (Norm::Forward, "forward")];

/// Shapes and axes.
const CASES: [(&[usize], &[usize]); 11] = [
    (&[1], &[0]),
    (&[16], &[LAST]),
    (&[37], &[0]),
    (&[10, 3], &[LAST - 1]),
    (&[6, 5], &[0, 1]),
    (&[5, 6], &[LAST, 0]),
    (&[0, 4], &[1]),
    (&[2, 6, 3], &[1]),
    (&[4, 3, 6], &[0, 1, 2]),
    (&[3, 2, 4, 5], &[0, 1, 2, 3]),
    (&[2, 3, 1, 2, 3, 4], &[5, 0, 2, 4, 3, 1]),
];

fn signed(axes: &[usize]) -> Vec<isize> {
    axes.iter().map(|axis| axis.cast_signed()).collect()
}

fn transforms<R: Sample + RealField>() -> Result<()>
where
    Complex<R>: Sample,
{
    let (np, mut inputs) = (numpy!(), Inputs::new(1));
    np.run("from scipy import fft");
    // Each norm meets each function, and `f32` starts at another one.
    let norms = NORMS.into_iter().cycle().skip(size_of::<R>());
    for ((shape, axes), (norm, name)) in CASES.into_iter().zip(norms) {
        let (z, x) = (inputs.ordinary::<Complex<R>>(shape), inputs.ordinary::<R>(shape));
        let over = (axes, norm);
        np.set("axes", signed(axes));
        bind!(np, z, x, name);
        np.run("how = dict(axes=list(axes), norm=name)");
        np.near(fft(&z, over), "fft.fftn(wide(z), **how)", 16);
        np.near(ifft(&z, over), "fft.ifftn(wide(z), **how)", 16);
        np.near(rfft(&x, over), "fft.rfftn(wide(x), **how)", 16);
        np.near(ihfft(&x, over), "fft.ihfftn(wide(x), **how)", 16);
        np.exact((&z, &x), "z, x");

        // No real array has this spectrum.
        let half = inputs.ordinary::<Complex<R>>(rfft(&x, axes)?.shape());
        let len = np.array::<usize>("x.shape[axes[-1]]").item()?;
        bind!(np, half);
        np.run("s = [x.shape[axis] for axis in axes]");
        np.near(irfft(&half, over, len), "fft.irfftn(wide(half), s, **how)", 16);
        np.near(hfft(&half, over, len), "fft.hfftn(wide(half), s, **how)", 16);

        let mut own = z.clone();
        fft_in_place(&mut own, over)?;
        np.near(&own, "fft.fftn(wide(z), **how)", 16);
        ifft_in_place(&mut own, over)?;
        np.near(&own, "z", 32);
    }
    Ok(())
}
for_types!(transforms: f32, f64);

#[test]
fn views_in_place_leave_the_other_elements() -> Result<()> {
    let z = Inputs::new(2).ordinary::<c64>([6, 20, 18]);
    let np = numpy!(z);
    let slices: [(&[_], _); 3] =
        [(&s![2..5], "2:5"), (&s![.., 3..16, 1..], ":, 3:16, 1:"), (&s![..;-1, ..;2], "::-1, ::2")];
    for (slice, python) in slices {
        for axes in [&[0][..], &[1], &[0, 1, 2]] {
            let mut own = z.clone();
            ifft_in_place(&mut own.slice_mut(slice)?.t_mut(), axes)?;
            np.set("axes", axes);
            let code = format!(
                "w = z.copy(); v = w[{python}].T; v[...] = np.fft.ifftn(v, axes=list(axes)); w"
            );
            np.near(&own, &code, 16);
        }
    }
    Ok(())
}

#[test]
fn strided_padded_and_extreme_signals() -> Result<()> {
    let mut inputs = Inputs::new(3);
    let (z, x) = (inputs.ordinary::<c64>([3, 6]), inputs.ordinary::<f64>([3, 6]));
    let np = numpy!(z, x);
    np.near(hfft(&scattered(&z).view(), LAST, 11), "np.fft.hfft(z, 11)", 16);
    np.near(ihfft(&scattered(&x).view(), 0), "np.fft.ihfft(x, axis=0)", 16);
    np.exact(fft(&z, []), "np.fft.fftn(z, axes=[])");
    for n in [4, 9] {
        bind!(np, n);
        np.near(rfft(&x.pad(1, 0, n, 0.0).slice(s![.., ..n]), 1), "np.fft.rfft(x, n)", 16);
    }
    for scale in [1e300, 1e-300] {
        let scaled = np.array::<c64>(&format!("scaled = z * {scale:e}; scaled"));
        np.near(ifft(&scaled, ([0, 1], Norm::Ortho)), "np.fft.ifft2(scaled, norm='ortho')", 16);
    }
    let spoilt =
        np.array::<c64>("spoilt = z.copy(); spoilt[1, 2] = complex(np.nan, np.nan); spoilt");
    np.near(fft(&spoilt, 1), "np.fft.fft(spoilt)", 16);
    np.fails(fft(&z, LAST - 2), "np.fft.fft(z, axis=-3)");
    np.fails(rfft(&x, []), "np.fft.rfftn(x, axes=[])");
    np.fails(hfft(&z, 1, 0), "np.fft.hfft(z, 0)");
    Ok(())
}

#[test]
fn frequencies() {
    let np = numpy!();
    for (n, d) in [(1usize, 1.0), (2, 0.1), (7, -3.0), (64, 1e-300), (101, 1e300)] {
        bind!(np, d);
        np.set("n", n as i64);
        np.exact(fftfreq(n, d), "np.fft.fftfreq(n, d)");
        np.exact(rfftfreq(n, d), "np.fft.rfftfreq(n, d)");
    }
    np.exact(fftfreq(9, 0.25f32), "np.fft.fftfreq(9, 0.25)");
    np.exact(rfftfreq(9, f16::ONE), "np.fft.rfftfreq(9)");
    np.fails(rfftfreq(0, 1.0), "np.fft.rfftfreq(0)");
    np.fails(fftfreq(4, 0.0), "np.fft.fftfreq(4, 0.0)");
}

#[test]
fn shifts() {
    let (np, mut inputs) = (numpy!(), Inputs::new(4));
    let cases: [(&[usize], &[usize]); 4] =
        [(&[7], &[0]), (&[4, 5], &[0, LAST]), (&[3, 1, 6], &[1, 0]), (&[0, 3], &[0, 1])];
    for (shape, axes) in cases {
        let x = inputs.extreme::<c32>(shape);
        bind!(np, x);
        np.set("axes", signed(axes));
        np.exact(fftshift(&x, axes), "np.fft.fftshift(x, list(axes))");
        np.exact(ifftshift(&x, axes), "np.fft.ifftshift(x, list(axes))");
    }
    let x = inputs.ordinary::<i32>([5, 4]);
    bind!(np, x);
    np.exact(fftshift(scattered(&x).view() + 1, 0) * &x, "np.fft.fftshift(x + 1, 0) * x");
    np.fails(fftshift(&x, 2), "np.fft.fftshift(x, 2)");
}
