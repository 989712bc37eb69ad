//! Inference by GPT-2. The weights have the names of its published checkpoints.

use std::cell::Cell;

use rocarray::prelude::*;
use rocarray::{Result, nn};

use super::inputs::{Array, noise};

struct Affine {
    w: Array,
    b: Array,
}

struct Block {
    ln1: Affine,
    qkv: Affine,
    out: Affine,
    ln2: Affine,
    up: Affine,
    down: Affine,
}

pub struct Gpt2 {
    wte: Array,
    wpe: Array,
    blocks: Vec<Block>,
    ln: Affine,
    heads: usize,
}

/// Keys and values of each layer, `[batch, head, position, channel]`.
pub struct Cache {
    kv: Vec<(Array, Array)>,
    /// How many positions are filled.
    pub len: usize,
}

fn layer_norm(x: &Array, p: &Affine) -> Result<Array> {
    let last = x.shape().len() - 1;
    let centred = x - x.mean_axis(last).insert_axis(last);
    let variance = (&centred * &centred).mean_axis(last).insert_axis(last);
    (&centred / (variance + 1e-5).sqrt() * &p.w + &p.b).eval()
}

#[roc_device]
fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044715 * x * x * x)).tanh())
}

impl Gpt2 {
    /// Array model of noise, with `d` channels.
    pub fn new([layers, d, heads, vocabulary]: [usize; 4]) -> Result<Self> {
        let seed = Cell::new(0);
        let weights = |shape: &[usize], mean: f32| {
            seed.set(seed.get() + 1);
            (&noise(shape, seed.get(), 0.07)? + mean).eval()
        };
        let norm =
            || -> Result<_> { Ok(Affine { w: weights(&[d], 1.0)?, b: weights(&[d], 0.0)? }) };
        let linear = |from, to| -> Result<_> {
            Ok(Affine { w: weights(&[from, to], 0.0)?, b: weights(&[to], 0.0)? })
        };
        let block = |_| {
            Ok(Block {
                ln1: norm()?,
                qkv: linear(d, 3 * d)?,
                out: linear(d, d)?,
                ln2: norm()?,
                up: linear(d, 4 * d)?,
                down: linear(4 * d, d)?,
            })
        };
        Ok(Self {
            wte: weights(&[vocabulary, d], 0.0)?,
            wpe: weights(&[1024, d], 0.0)?,
            blocks: (0..layers).map(block).collect::<Result<_>>()?,
            ln: norm()?,
            heads,
        })
    }

    /// `batch` sequences of `len` arbitrary tokens.
    pub fn tokens(&self, batch: usize, len: usize) -> Result<RocArray<usize>> {
        let vocabulary = self.wte.shape()[0];
        let ids: Vec<usize> = (0..batch * len).map(|i| (i * 7919 + 13) % vocabulary).collect();
        RocArray::from_slice(&ids)?.reshape([batch, len])
    }

    pub fn cache(&self, batch: usize, capacity: usize) -> Result<Cache> {
        let shape = [batch, self.heads, capacity, self.wte.shape()[1] / self.heads];
        let kv = self
            .blocks
            .iter()
            .map(|_| Ok((Array::zeros(shape)?, Array::zeros(shape)?)))
            .collect::<Result<_>>()?;
        Ok(Cache { kv, len: 0 })
    }

    /// The logits after the last of `tokens`, which is `[batch, t]`.
    pub fn forward(&self, tokens: &RocArray<usize>, cache: &mut Cache) -> Result<Array> {
        let (b, t, d, h) = (tokens.shape()[0], tokens.shape()[1], self.wte.shape()[1], self.heads);
        let (start, end, c) = (cache.len, cache.len + t, d / h);
        let mut x = self.wte.gather_axis(0, tokens)?;
        x += &self.wpe.slice(s![start..end])?;
        let mut y = Array::zeros([b, t, h, c])?;
        for (block, (keys, values)) in self.blocks.iter().zip(&mut cache.kv) {
            let qkv = layer_norm(&x, &block.ln1)?.matmul(&block.qkv.w)?.reshape([b, t, 3, h, c])?;
            let bias = block.qkv.b.view().reshape([3, h, 1, c])?;
            let part = |i: usize| -> Result<_> {
                Ok(qkv.slice(s![.., .., i])?.permute([0, 2, 1, 3])? + bias.slice(s![i])?)
            };
            let q = part(0)?.eval()?;
            keys.slice_mut(s![.., .., start..end])?.assign(part(1)?)?;
            values.slice_mut(s![.., .., start..end])?.assign(part(2)?)?;
            let (keys, values) = (keys.slice(s![.., .., ..end])?, values.slice(s![.., .., ..end])?);
            nn::attention(&q, &keys, &values)
                .causal()
                .eval_into(&mut y.permute_mut([0, 2, 1, 3])?)?;
            x += &y.view().reshape([b, t, d])?.matmul(&block.out.w)? + &block.out.b;
            let mut up = layer_norm(&x, &block.ln2)?.matmul(&block.up.w)?;
            up.update(|u| (u + &block.up.b).map(roc_fn!(|x: f32| gelu(x))))?;
            x += &up.matmul(&block.down.w)? + &block.down.b;
        }
        cache.len = end;
        layer_norm(&x.slice(s![.., -1])?.to_owned()?, &self.ln)?.matmul(&self.wte.t())
    }
}

/// The likeliest next token of each sequence.
pub fn greedy(logits: &Array) -> Result<RocArray<usize>> {
    logits.argmax_axis(1).insert_axis(1).eval()
}
