//! Code that is generic over `DeviceFloat`, and the inference that released programs rely on.

use rocarray::prelude::*;
use rocarray::random::{Philox, Rng};
use rocarray::{DeviceFloat, Float, Number, Ordered, Result};

#[roc_kernel]
fn smooth<T: DeviceFloat>(weight: T, x: &[T], y: &mut [T], total: &mut [T]) {
    let (i, mut rng) = (global_id().x, Philox::new(1, 2));
    let mut value = weight * x[i].sqrt() + T::of(0.5) * T::PI();
    value -= T::of(i as f64) / T::of(4.0) + erf(T::zero());
    y[i] = value.max(T::epsilon()) * rng.uniform::<T>();
    atomic_add(&mut total[0], wave_sum(T::one()) / T::of(wave_sum(1u32) as f64));
}

fn one_bound_serves_everything<T: DeviceFloat>() -> Result<()> {
    let (x, two) = (RocArray::full(2, T::of(9.0))?, T::of(2.0));
    let (mut y, mut total) = (RocArray::zeros_like(&x)?, RocArray::zeros(1)?);
    smooth(two, &x, &mut y, &mut total).launch(Grid::groups(1).of(2))?;
    let draw = Philox::new(1, 2).uniform::<T>();
    let expected = RocArray::from([6.0, 5.75].map(|v| (T::of(v) + T::FRAC_PI_2()) * draw));
    assert!(y.all_close(&expected, 1e-6, 0.0)?);
    assert_eq!(total.item()?, two);

    y.assign(two * &x - two / x.sqrt() * x.map(roc_fn!(|v: T| -> T { v / (two + T::one()) })))?;
    y.update(|y| two + y)?;
    #[allow(clippy::op_ref, reason = "users write `&` before every operand")]
    y.update(|y| &y + two * &y - &y * &y / &y)?;
    let results: [T; 5] = [y.sum()?, y.mean()?, y.dot(&x)?, y.std()?, x.matmul(&x)?.item()?];
    let expected = RocArray::from([72.0, 36.0, 648.0, 0.0, 162.0].map(T::of));
    assert!(RocArray::from(results).all_close(&expected, 1e-6, 0.0)?, "{results:?}");

    let noise = Rng::new(1).normal::<T>(50)?;
    let modulus: T = Expr::complex(T::zero(), &noise).exp().scale(two).abs().mean()?;
    assert!((modulus - two).abs() < T::of(1e-5), "{modulus:e}");
    Ok(())
}

#[test]
fn complex_matrices_take_one_more_bound() -> Result<()> {
    fn gain<T: DeviceFloat>(x: &RocArray<T>) -> Result<Complex<T>>
    where
        Complex<T>: rocarray::linalg::Field,
    {
        x.to_complex().matmul(&Expr::complex(T::zero(), x))?.item()
    }
    assert_eq!(gain(&RocArray::from(&[3.0f32, 4.0]))?, Complex::new(0.0, 25.0));
    Ok(())
}

#[test]
fn one_bound_serves_f32() -> Result<()> {
    one_bound_serves_everything::<f32>()
}

#[test]
fn one_bound_serves_f64() -> Result<()> {
    one_bound_serves_everything::<f64>()
}

#[test]
fn element_types_are_inferred_as_they_were() -> Result<()> {
    let single = RocArray::from(&[2.0f32, 2.0]);
    let magnitudes: Vec<f32> = RocArray::from(&[-4.0, 3.0]).abs().to_vec()?;
    assert_eq!(magnitudes, [4.0, 3.0]);
    assert_eq!((RocArray::from(&[1.0, 3.0]).powf(2.0) * &single).to_vec()?, [2.0, 18.0]);
    assert_eq!((RocArray::from(&[true, false]).cast() * &single).to_vec()?, [2.0, 0.0]);
    let parts: Vec<f32> = RocArray::from(&[Complex::new(1.0, 5.0)]).im().to_vec()?;
    assert_eq!(parts, [5.0]);
    for back in &[1, 2] {
        assert_eq!(single.slice(s![..-back])?.len() as i32, 2 - back);
    }

    fn bounded<T: Number + Ordered, F: Float>(
        x: &RocArray<T>,
        y: &RocArray<F>,
    ) -> Result<(T, T::TotalMean, F::TotalMean, F)> {
        Ok((x.abs().max()?, x.variance()?, y.mean()?, y.abs().mean_axis(0).sqrt().item()?))
    }
    assert_eq!(bounded(&RocArray::from(&[-3, 1]), &RocArray::from(&[4.0f32]))?, (3, 4.0, 4.0, 2.0));
    Ok(())
}

#[test]
fn a_floored_division_by_zero_is_one_fault() {
    let (x, y) = (RocArray::from(&[7, -7]), RocArray::from(&[2, 0]));
    for result in [x.div_floor(&y), x.rem_floor(&y)] {
        let report = result.to_vec().unwrap_err().to_string();
        assert!(report.contains("zero") && !report.contains("more"), "{report}");
    }
}

#[test]
fn a_new_array_is_on_the_device_of_its_model() -> Result<()> {
    let model = RocArray::from(&[Some(1u8)]).to_device(&Device::cpu())?;
    let zeros = RocArray::zeros_like(&model)?;
    assert!(zeros.device().is_cpu());
    assert_eq!(zeros.to_vec()?, [None]);
    Ok(())
}

#[test]
fn errors_spell_axes_and_lengths_as_the_user_did() {
    let x = RocArray::from(&[1, 2, 3]);
    let errors =
        [x.sum_axis(LAST - 1).to_vec().unwrap_err(), x.view().reshape([2, INFER]).unwrap_err()];
    let [axis, length] = errors.map(|error| error.to_string());
    assert!(axis.contains("axis LAST - 1 is out of range for shape [3]"), "{axis}");
    let [position, range] =
        [s![LAST], s![2..0;-1]].map(|items| x.slice(items).unwrap_err().to_string());
    assert!(
        position.contains("`LAST` names an axis") && range.contains("write the lower end first"),
        "{position}\n{range}"
    );
    assert!(length.contains("[3] to [2, INFER]: 2 does not divide 3"), "{length}");
}
