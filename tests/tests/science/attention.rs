//! Attention, against its definition in `f64` on the host.

use rocarray::nn::{self, NnElement};
use rocarray::prelude::*;
use rocarray::{Result, fuse};
use rocarray_tests::Random;

#[derive(Clone, Copy, Debug)]
struct Case {
    /// The batch and the heads, of the queries and of the keys.
    stacks: [[usize; 2]; 2],
    queries: usize,
    keys: usize,
    /// Of the keys and of the values.
    channels: [usize; 2],
    is_causal: bool,
    scale: f64,
}

const CASE: Case = Case {
    stacks: [[1, 1]; 2],
    queries: 70,
    keys: 70,
    channels: [24, 24],
    is_causal: true,
    scale: 0.25,
};

impl Case {
    /// The operands are stored with the positions before the heads, as a projection leaves them.
    fn check<T: NnElement>(self, tolerance: f64) -> Result<()> {
        let Self { stacks: [[batch, heads], [samples, sources]], queries, keys, .. } = self;
        let ([depth, channels], random) = (self.channels, &mut Random(1));
        let shapes = [
            [batch, queries, heads, depth],
            [samples, keys, sources, depth],
            [samples, keys, sources, channels],
        ];
        let [q, k, v] = shapes.map(|shape| {
            let values = (0..shape.iter().product()).map(|_| random.below(33) as f64 / 8.0 - 2.0);
            let stored = RocArray::from(&Vec::from_iter(values)).reshape(shape).unwrap();
            stored.cast::<T>().eval().unwrap()
        });
        let [q, k, v] = [&q, &k, &v].map(|stored| stored.permute([0, 2, 1, 3]).unwrap());
        let attention = nn::attention(&q, &k, &v).scale(self.scale);
        let found = if self.is_causal { attention.causal() } else { attention }.eval()?;
        assert_eq!(found.shape(), [batch, heads, queries, channels]);

        let [q, k, v, found] = [q, k, v, found.view()]
            .map(|array| array.cast::<f64>().eval().unwrap().to_vec().unwrap());
        for (row, found) in found.chunks(channels).enumerate() {
            let (sample, head) = (row / queries / heads, row / queries % heads);
            let first = (sample % samples * sources + head / (heads / sources)) * keys;
            let hidden = if self.is_causal { queries - 1 - row % queries } else { 0 };
            let seen = first..first + keys.saturating_sub(hidden);
            let dot =
                |key| (0..depth).map(|c| q[row * depth + c] * k[key * depth + c]).sum::<f64>();
            let scores = Vec::from_iter(seen.clone().map(|key| self.scale * dot(key)));
            let highest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let weights = Vec::from_iter(scores.iter().map(|score| (score - highest).exp()));
            let total: f64 = weights.iter().sum();
            for (c, found) in found.iter().enumerate() {
                let terms =
                    seen.clone().zip(&weights).map(|(key, w)| w / total * v[key * channels + c]);
                let expected: f64 = terms.sum();
                assert!(
                    (found - expected).abs() <= tolerance,
                    "{self:?}: {found} for {expected} in row {row}"
                );
            }
        }
        Ok(())
    }
}

#[test]
fn every_type_matches_the_definition() -> Result<()> {
    CASE.check::<f16>(4e-3)?;
    CASE.check::<bf16>(3e-2)?;
    CASE.check::<f32>(1e-5)?;
    CASE.check::<f64>(1e-13)
}

#[test]
fn the_last_query_sees_every_key() -> Result<()> {
    for (queries, keys) in [(1, 200), (2, 1100), (66, 131), (150, 5), (3, 0)] {
        Case { queries, keys, ..CASE }.check::<f16>(4e-3)?;
        Case { queries, keys, is_causal: false, ..CASE }.check::<f16>(4e-3)?;
    }
    Ok(())
}

#[test]
fn single_queries_match_the_definition() -> Result<()> {
    for (queries, keys, channels) in
        [(1, 1, [128, 3]), (2, 1, [5, 128]), (2, 45, [70, 70]), (2, 600, [8, 8])]
    {
        Case { stacks: [[2, 2], [1, 1]], queries, keys, channels, ..CASE }.check::<f32>(1e-5)?;
    }
    Ok(())
}

#[test]
fn heads_and_samples_may_share_keys() -> Result<()> {
    for stacks in [[[2, 2], [2, 2]], [[2, 4], [1, 2]]] {
        Case { stacks, queries: 5, keys: 9, ..CASE }.check::<f16>(4e-3)?;
    }
    Ok(())
}

#[test]
fn channels_may_be_any_number() -> Result<()> {
    for channels in [[3, 5], [0, 2], [80, 128], [256, 130], [300, 70]] {
        Case { channels, queries: 20, keys: 40, ..CASE }.check::<f16>(4e-3)?;
    }
    Case { channels: [100, 96], queries: 20, keys: 40, ..CASE }.check::<f32>(1e-5)
}

#[test]
fn the_scale_may_be_huge_zero_or_negative() -> Result<()> {
    for scale in [1e12, 0.0, -0.5] {
        Case { scale, ..CASE }.check::<f32>(1e-5)?;
    }
    Ok(())
}

#[test]
fn a_nan_reaches_only_the_queries_that_see_its_key() -> Result<()> {
    let (q, k) =
        (RocArray::<f32>::ones([3, 1])?, RocArray::from(&[1.0, f32::NAN, 1.0]).reshape([3, 1])?);
    let found = fuse(|| nn::attention(&q, &k, &(&q * 2.0)).causal().eval())?.to_vec()?;
    assert!(found[0] == 2.0 && found[1].is_nan() && found[2].is_nan(), "{found:?}");
    Ok(())
}

#[test]
fn errors_name_their_cause() -> Result<()> {
    let cases: [([&[usize]; 3], &str); 5] = [
        ([&[4], &[4], &[4]], "the same 2 to 4 of the axes"),
        ([&[2, 4], &[2, 5], &[2, 5]], "the same number of channels"),
        ([&[2, 4], &[2, 4], &[3, 4]], "k and v may differ only in their last axis"),
        ([&[3, 2, 4], &[2, 2, 4], &[2, 2, 4]], "a multiple of those of k"),
        ([&[3, 1, 2, 4], &[2, 1, 2, 4], &[2, 1, 2, 4]], "the batch of k must be that of q, or 1"),
    ];
    for (shapes, cause) in cases {
        let [q, k, v] = shapes.map(|shape| RocArray::<f32>::zeros(shape).unwrap());
        let error = nn::attention(&q, &k, &v).eval().expect_err(cause).to_string();
        assert!(error.contains(cause), "{error}");
    }
    let none = RocArray::<f32>::zeros([0, 3, 4])?;
    assert_eq!(nn::attention(&none, &none, &none).eval()?.shape(), [0, 3, 4]);
    Ok(())
}
