//! The work after a product runs inside its kernel. `matmul_portable` has no BLAS to compete with, so that
//! happens at any size.

use rocarray::fuse;
use rocarray::linalg::matmul_portable;
use rocarray::prelude::*;

use crate::support::{explained, noise, same_bits};

const JOINED: &str = "a product and the work after it";

#[test]
fn a_layer_is_one_launch_with_the_bits_of_two() {
    // The second result's rows are no whole vectors.
    explained(&[JOINED; 2], || {
        for n in [72, 19] {
            let (x, w, bias) = (noise(&[2, 35, 20], 1), noise(&[20, n], 2), noise(&[n], 3));
            let soft = roc_fn!(|v: f32| 0.5 * v * (1.0 + (0.01 * v - 0.7).tanh()));
            same_bits(|| {
                let h = (matmul_portable(&x, &w)? * 0.3 - &bias).eval()?;
                let y = h.map(soft).eval()?;
                Ok(vec![h, y])
            });
        }
    });
}

#[test]
fn halves_are_rounded_first_and_a_residual_is_updated_in_place() {
    let text = explained(&[JOINED], || {
        let half = |shape: [usize; 2], seed| noise(&shape, seed).cast::<f16>().eval().unwrap();
        let (x, w) = (half([70, 24], 1), half([24, 88], 2));
        let [mut fused, mut plain] = [(); 2].map(|()| noise(&[70, 88], 3));
        let add = |sum: &mut RocArray<f32>| {
            let product = matmul_portable(&x, &w)?;
            sum.update(|sum| sum + product.cast::<f32>())
        };
        fuse(|| add(&mut fused)).and(add(&mut plain)).unwrap();
        assert_eq!(fused.to_vec().unwrap(), plain.to_vec().unwrap());
    });
    assert!(text.is_none_or(|text| text.contains(", a temporary")));
}

#[test]
fn a_product_is_stored_if_its_kernel_could_not_do_the_rest() {
    let text = explained(&["a call", "1 launch"].repeat(3), || {
        let (x, w) = (noise(&[32, 32], 1), noise(&[32, 32], 2));
        same_bits(|| {
            let kept = matmul_portable(&x, &w)?;
            Ok(vec![(&kept + &x).eval()?, kept])
        });
        same_bits(|| Ok(vec![(matmul_portable(&x, &w)?.t() + &x).eval()?]));
        let [mut fused, mut plain] = [x.clone(), x.clone()];
        let step = |x: &mut RocArray<f32>| {
            let product = matmul_portable(&*x, &w)?;
            x.update(|x| &product + x)
        };
        fuse(|| step(&mut fused)).and(step(&mut plain)).unwrap();
        assert_eq!(fused.to_vec().unwrap(), plain.to_vec().unwrap());
    });
    for reason in ["is needed later", "in another order", "overwrites one of its operands"] {
        assert!(text.as_ref().is_none_or(|text| text.contains(reason)), "{reason} in {text:?}");
    }
}

#[test]
fn faults_before_and_after_a_product_keep_their_lines() {
    let (x, w, bias) = (noise(&[2, 35, 20], 1), noise(&[20, 72], 2), noise(&[72], 3));
    let picky = roc_fn!(|v: f32| {
        assert!(v < 3.9);
        v
    });
    let line = line!() + 2;
    let block = |is_before: bool| {
        let x = if is_before { x.map(picky).eval()? } else { x.clone() };
        let h = (matmul_portable(&x, &w)? * 0.3 - &bias).eval()?;
        if is_before { Ok(h) } else { h.map(picky).eval() }
    };
    for (is_before, line) in [(true, line), (false, line + 2)] {
        let error = fuse(|| block(is_before)).unwrap().to_vec().unwrap_err().to_string();
        assert!(error.contains(&format!("{}:{line}:", file!())), "{error}");
        let _ = synchronize();
    }
}
