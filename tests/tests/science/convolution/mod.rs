//! Convolution and pooling.

mod reference;

use std::thread;

use rocarray::prelude::*;
use rocarray::{Result, fuse, nn};

use reference::Order::{ChannelsLast, RowMajor, Scattered};
use reference::{Axis, Case, Order};

const LINE: &[Axis] = &[[23, 4, 2, 2, 2]];
const IMAGE: &[Axis] = &[[9, 3, 1, 1, 1], [11, 2, 2, 1, 3]];
const VOLUME: &[Axis] = &[[4, 2, 1, 1, 2], [5, 3, 2, 1, 1], [6, 2, 1, 0, 1]];
const INFINITIES: &[f64] = &[f64::INFINITY, f64::NEG_INFINITY];

fn case(groups: usize, channels: [usize; 2], axes: &[Axis], order: Order) -> Case<'_> {
    Case { batch: 2, groups, channels, axes, order }
}

fn array(values: &[f32], shape: &[usize]) -> RocArray<f32> {
    RocArray::from(values).reshape(shape).unwrap()
}

#[test]
fn few_output_channels_match_the_definition() -> Result<()> {
    for (axes, order) in [(LINE, Scattered), (IMAGE, RowMajor), (VOLUME, ChannelsLast)] {
        case(3, [1, 1], axes, order).check_conv::<f32>(INFINITIES)?;
        case(2, [3, 3], axes, order).check_conv::<f32>(&[])?;
    }
    case(5, [1, 1], IMAGE, ChannelsLast).check_conv::<f16>(&[])
}

#[test]
fn many_output_channels_match_the_definition() -> Result<()> {
    for (axes, order) in [(LINE, ChannelsLast), (IMAGE, RowMajor), (VOLUME, Scattered)] {
        case(2, [3, 9], axes, order).check_conv::<f32>(&[])?;
    }
    case(1, [1, 7], IMAGE, RowMajor).check_conv::<f32>(INFINITIES)?;
    case(1, [16, 70], IMAGE, ChannelsLast).check_conv::<f16>(&[])?;
    case(1, [5, 20], IMAGE, RowMajor).check_conv::<bf16>(&[])?;
    case(1, [8, 6], LINE, ChannelsLast).check_conv::<f64>(&[])
}

#[test]
fn windows_of_one_position_mix_the_channels() -> Result<()> {
    let x = RocArray::<f32>::arange(0.0, 12.0, 1.0)?.reshape([2, 2, 3])?;
    let weights = array(&[1.0, 10.0], &[1, 2, 1]);
    assert_eq!(nn::conv(&x, &weights).eval()?.to_vec()?, [30.0, 41.0, 52.0, 96.0, 107.0, 118.0]);
    assert_eq!(nn::conv(&x, &weights).stride(2).eval()?.to_vec()?, [30.0, 52.0, 96.0, 118.0]);
    assert_eq!(
        nn::conv(&x, &weights).stride(2).padding(1).eval()?.to_vec()?,
        [0.0, 41.0, 0.0, 0.0, 107.0, 0.0]
    );
    Ok(())
}

#[test]
fn pooling_matches_the_definition() -> Result<()> {
    let rare = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    case(3, [1, 1], LINE, Scattered).check_pools::<f32, 1>(&rare)?;
    case(3, [1, 1], IMAGE, ChannelsLast).check_pools::<f32, 2>(&rare)?;
    case(3, [1, 1], VOLUME, RowMajor).check_pools::<f32, 3>(&rare)?;
    let lowest = array(&[f32::NEG_INFINITY, f32::MIN], &[2]);
    assert_eq!(nn::max_pool(&lowest, [2]).padding(1).eval()?.to_vec()?, lowest.to_vec()?);
    Ok(())
}

#[test]
fn plain_filters_are_centred_as_in_scipy_and_layers_as_in_pytorch() -> Result<()> {
    let (x, filter) = (array(&[1.0, 2.0, 3.0], &[3]), array(&[1.0, 10.0], &[2]));
    assert_eq!(nn::convolve(&x, &filter).same_padding().eval()?.to_vec()?, [1.0, 12.0, 23.0]);
    assert_eq!(nn::correlate(&x, &filter).same_padding().eval()?.to_vec()?, [10.0, 21.0, 32.0]);
    let (x, weights) = (x.reshape([1, 3])?, filter.reshape([1, 1, 2])?);
    let y = nn::conv(&x, &weights).same_padding().eval()?;
    assert_eq!((y.shape(), y.to_vec()?), (&[1, 3][..], vec![21.0, 32.0, 3.0]));
    let (x, ones) = (array(&[1.0, 2.0, 3.0, 4.0], &[1, 4]), array(&[1.0; 3], &[1, 1, 3]));
    assert_eq!(nn::conv(&x, &ones).stride(2).same_padding().eval()?.to_vec()?, [6.0, 7.0]);
    let image = array(&[1.0, 2.0, 3.0, 4.0], &[2, 2]);
    assert_eq!(nn::convolve(&image, &image).eval()?.to_vec()?, [20.0]);
    Ok(())
}

#[test]
fn empty_operands_give_an_empty_result_or_the_bias() -> Result<()> {
    case(1, [0, 9], LINE, RowMajor).check_conv::<f32>(&[])?;
    case(1, [2, 9], &[[0, 2, 1, 2, 1]], RowMajor).check_conv::<f32>(&[])?;
    let (no_samples, weights) = (array(&[], &[0, 1, 5]), array(&[1.0; 4], &[2, 1, 2]));
    assert_eq!(nn::conv(&no_samples, &weights).eval()?.shape(), [0, 2, 4]);
    assert_eq!(nn::conv(&weights, &array(&[], &[0, 1, 2])).eval()?.shape(), [2, 0, 1]);
    assert_eq!(nn::max_pool(&no_samples, [2]).eval()?.shape(), [0, 1, 2]);
    Ok(())
}

#[test]
fn errors_name_their_cause() {
    let (x, w) = (array(&[0.0; 40], &[1, 2, 4, 5]), array(&[0.0; 54], &[3, 2, 3, 3]));
    let conv = || nn::conv(&x, &w);
    let cases = [
        (conv().dilation(2).eval(), "spans 5 on axis 2, which has 4 with its padding"),
        (conv().dilation(usize::MAX).eval(), "is larger than the input"),
        (conv().padding(usize::MAX).eval(), "overflows with its padding"),
        (conv().stride([1, 0]).eval(), "the stride [1, 0] has a zero"),
        (conv().padding([1, 1, 1]).eval(), "the padding [1, 1, 1] does not suit the window [3, 3]"),
        (conv().groups(0).eval(), "3 output channels do not make 0 equal groups"),
        (conv().groups(3).eval(), "has 2 channels, but the weights take 2 in each of 3 groups"),
        (conv().bias(&x).eval(), "the bias has shape [1, 2, 4, 5], and not [3]"),
        (nn::conv(&array(&[0.0], &[1]), &w).eval(), "as many axes as the weights, or one fewer"),
        (nn::conv(&x, &array(&[0.0], &[1])).eval(), "take a filter without channels"),
        (nn::convolve(&x, &w).eval(), "the same number of axes, from 1 to 3"),
        (nn::max_pool(&x, [5, 5]).eval(), "`max_pool`: the window [5, 5] is larger than the input"),
        (nn::max_pool(&x, [0, 1]).eval(), "the window [0, 1] has a zero"),
        (nn::avg_pool(&x, [2]).eval(), "the input has those and up to 2 more"),
        (nn::avg_pool(&x, [2, 2]).padding(2).eval(), "more than half of the window"),
    ];
    for (result, cause) in cases {
        let error = result.expect_err(cause).to_string();
        assert!(error.contains(cause), "{error}");
    }
    let error = conv().eval_into(&mut x.clone()).unwrap_err().to_string();
    assert!(error.contains("the result has shape [1, 3, 2, 3] but `out` has"), "{error}");
}

/// Two layers on an input of shape `[1, 1, 6]`, the first of which reads an expression.
fn layers(x: &RocArray<f32>, weights: &RocArray<f32>) -> Result<RocArray<f32>> {
    nn::max_pool(&nn::conv(&(x + 1.0), weights).eval()?, [5]).eval()
}

#[test]
fn layers_run_in_blocks_and_in_graphs() -> Result<()> {
    let (mut x, weights) = (array(&[1.0; 6], &[1, 1, 6]), array(&[1.0; 16], &[8, 1, 2]));
    assert_eq!(fuse(|| layers(&(&x + 1.0).eval()?, &weights))?.to_vec()?, [6.0; 8]);
    let mut y = None;
    let graph = Graph::capture(|| layers(&x, &weights).map(|made| y = Some(made)))?;
    x.copy_from_slice(&[0.0, 1.0, 9.0, 2.0, 0.0, 0.0])?;
    graph.launch()?;
    assert_eq!(y.unwrap().to_vec()?, [13.0; 8]);
    Ok(())
}

#[test]
fn marks_pass_from_every_operand_and_leave_an_overwritten_result() -> Result<()> {
    #[roc_kernel]
    fn overrun(a: &mut [f32]) {
        a[100] = 0.0;
    }
    let spoiled = |a: &RocArray<f32>| {
        let mut a = a.clone();
        overrun(&mut a).launch(1).unwrap();
        assert_eq!(synchronize().unwrap_err().faults().len(), 1);
        a
    };
    let is_marked = |a: RocArray<f32>| thread::spawn(move || a.to_vec().is_err()).join().unwrap();
    let (x, weights) = (array(&[1.0; 6], &[1, 1, 6]), array(&[1.0; 16], &[8, 1, 2]));
    assert!(is_marked(layers(&spoiled(&x), &weights)?));
    assert!(is_marked(layers(&x, &spoiled(&weights))?));
    assert!(is_marked(nn::conv(&x, &weights).bias(&spoiled(&array(&[0.0; 8], &[8]))).eval()?));
    assert!(is_marked(nn::conv(&spoiled(&array(&[], &[0, 1, 6])), &weights).eval()?));
    let mut out = spoiled(&array(&[0.0; 40], &[1, 8, 5]));
    nn::conv(&x, &weights).eval_into(&mut out)?;
    assert!(!is_marked(out));
    Ok(())
}
