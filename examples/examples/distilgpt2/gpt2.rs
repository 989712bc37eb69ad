//! Inference by GPT-2. The benchmark times this code too.

use rocarray::prelude::*;
use rocarray::{Result, nn};

pub type Array = RocArray<f32>;

/// The most tokens in a sequence.
pub const POSITIONS: usize = 1024;

pub struct Sizes {
    pub layers: usize,
    pub channels: usize,
    pub heads: usize,
    pub vocabulary: usize,
}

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
    /// `weights` gives the array of a shape that the published checkpoints have under a name.
    pub fn new<E>(
        Sizes { layers, channels: d, heads, vocabulary }: Sizes,
        weights: impl Fn(&str, &[usize]) -> Result<Array, E>,
    ) -> Result<Self, E> {
        let affine = |name: &str, shape: &[usize]| {
            let w = weights(&format!("{name}.weight"), shape)?;
            Ok(Affine { w, b: weights(&format!("{name}.bias"), &shape[shape.len() - 1..])? })
        };
        let block = |layer| {
            let part = |name, shape: &[usize]| affine(&format!("h.{layer}.{name}"), shape);
            Ok(Block {
                ln1: part("ln_1", &[d])?,
                qkv: part("attn.c_attn", &[d, 3 * d])?,
                out: part("attn.c_proj", &[d, d])?,
                ln2: part("ln_2", &[d])?,
                up: part("mlp.c_fc", &[d, 4 * d])?,
                down: part("mlp.c_proj", &[4 * d, d])?,
            })
        };
        Ok(Self {
            wte: weights("wte.weight", &[vocabulary, d])?,
            wpe: weights("wpe.weight", &[POSITIONS, d])?,
            blocks: (0..layers).map(block).collect::<Result<_, E>>()?,
            ln: affine("ln_f", &[d])?,
            heads,
        })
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
