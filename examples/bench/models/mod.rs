//! Inference and training, each call as one block of `fuse` or one replay of a graph.
//! `examples/peers.py` times the same in PyTorch, and holds the goals. The name `models` runs them
//! all.

#[path = "../../examples/distilgpt2/gpt2.rs"]
mod gpt2;
mod inputs;
mod layers;
mod training;

use std::cell::Cell;
use std::time::Instant;

use rocarray::prelude::*;
use rocarray::{Result, linalg};

use crate::harness::{self, Bench, Goal, Options, Workload, fuse_if, median, verify_close};
use gpt2::{Gpt2, Sizes, greedy};
use inputs::{Array, noise};
use layers::{attention, avg_pool2d, conv2d, conv2d_bias, max_pool2d};
use training::Mlp;

/// Each row has the checksum that PyTorch gives at the full size.
macro_rules! workloads {
    ($($name:literal $model:ident $mode:ident $checksum:literal $about:literal)*) => {
        pub const WORKLOADS: &[Workload] = &[$(Workload {
            name: $name,
            about: $about,
            needs_gpu: false,
            run: |bench| run(bench, $name, $model, Mode::$mode, $checksum),
        }),*];
    };
}

workloads! {
    "conv2d" conv2d Block 0.31499365 "a 3 x 3 convolution of 32 images of 56^2, with 64 channels in and out"
    "conv2d_bias" conv2d_bias Block 0.5212026 "a 20 x 20 convolution of 8 images of 256^2, from 3 channels to 16, which come last"
    "attention_f16" attention Block 0.02074965 "causal attention for 8 x 16 heads of 2048 positions and 64 channels"
    "max_pool2d" max_pool2d Block 0.7941163 "the maxima of 3 x 3 windows at stride 2, for 32 x 64 images of 56^2"
    "avg_pool2d" avg_pool2d Block 0.2332791 "the means of 2 x 2 blocks of the same"
    "gpt2_prefill" prefill Block 0.4472814 "GPT-2 small on 8 prompts of 512 tokens"
    "gpt2_decode" decode Block 0.4454005 "each of 64 tokens that GPT-2 small generates"
    "gpt2_decode_graph" decode Graph 0.4454005 "the same from a graph"
    "mlp_train_step" train Block 1.9416866 "a step of Adam for a 784-1024-1024-10 perceptron, batch 512"
    "mlp_train_step_graph" train Graph 1.9416866 "the same from a graph"
    "matmul_f16_graph" matmul Graph 4.25457 "a product of 4096^2 f16 matrices, from a graph"
}

/// What a timed call is.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// The model's statements.
    Block,
    /// A replay of them, from a capture that is not timed.
    Graph,
}

#[derive(Clone, Copy)]
struct Timer {
    options: Options,
    mode: Mode,
}

struct Timing {
    seconds: f64,
    /// The mean magnitude of the first timed call's result.
    checksum: f32,
}

fn run(
    bench: &mut Bench,
    name: &str,
    model: fn(Timer) -> Result<Timing>,
    mode: Mode,
    checksum: f64,
) -> harness::Result {
    if bench.skip_full_size_on_cpu() {
        return Ok(());
    }
    let options = bench.options;
    let timing = model(Timer { options, mode })?;
    bench.figure(name, timing.seconds * 1e6, "us", Goal::None);
    bench.figure("checksum", timing.checksum.into(), "", Goal::None);
    let plain = Timer { options: Options { fuse: false, ..options }, mode: Mode::Block };
    let expected = if options.quick {
        Device::cpu().scope(|| model(plain))?.checksum.into()
    } else {
        checksum
    };
    verify_close(timing.checksum.into(), expected, 1e-4)
}

impl Timer {
    fn size<T>(self, full: T, small: T) -> T {
        if self.options.quick { small } else { full }
    }

    /// Checks the result of one call, and then times batches of `calls` calls.
    fn time<R>(
        self,
        calls: usize,
        mut block: impl FnMut() -> Result<R>,
        check: impl FnOnce(&R) -> Result<f32>,
    ) -> Result<Timing> {
        if self.mode == Mode::Block {
            let checksum = check(&fuse_if(self.options.fuse, &mut block)?)?;
            return Ok(Timing { seconds: self.batches(calls, block)?, checksum });
        }
        let mut result = None;
        let graph = Graph::capture(|| block().map(|made| result = Some(made)))?;
        graph.launch()?;
        let checksum = check(result.as_ref().expect("the capture ran its block"))?;
        Ok(Timing { seconds: self.batches(calls, || graph.launch())?, checksum })
    }

    /// The median seconds a call of five batches of `calls` calls, after a batch that warms up.
    fn batches<R>(self, calls: usize, mut call: impl FnMut() -> Result<R>) -> Result<f64> {
        let (calls, mut seconds) = (self.size(calls, 1), Vec::new());
        for _ in 0..self.size(6, 1) {
            let start = Instant::now();
            for _ in 0..calls {
                fuse_if(self.options.fuse, &mut call)?;
            }
            synchronize()?;
            seconds.push(start.elapsed().as_secs_f64() / calls as f64);
        }
        Ok(median(seconds.split_off(self.size(1, 0))))
    }

    fn gpt2_sizes(self) -> Sizes {
        let [layers, channels, heads, vocabulary] = self.size([12, 768, 12, 50257], [2, 8, 2, 50]);
        Sizes { layers, channels, heads, vocabulary }
    }

    /// A model whose weights are noise.
    fn gpt2(self) -> Result<Gpt2> {
        let seed = Cell::new(0);
        Gpt2::new(self.gpt2_sizes(), |name, shape| {
            seed.set(seed.get() + 1);
            let mean = if name.contains("ln_") && name.ends_with("weight") { 1.0 } else { 0.0 };
            (&noise(shape, seed.get(), 0.07)? + mean).eval()
        })
    }

    /// `batch` sequences of `len` arbitrary tokens.
    fn tokens(self, batch: usize, len: usize) -> Result<RocArray<usize>> {
        let vocabulary = self.gpt2_sizes().vocabulary;
        let ids: Vec<usize> = (0..batch * len).map(|i| (i * 7919 + 13) % vocabulary).collect();
        RocArray::from_slice(&ids)?.reshape([batch, len])
    }
}

fn magnitude(x: &Array) -> Result<f32> {
    x.abs().mean()
}

fn prefill(timer: Timer) -> Result<Timing> {
    let (model, [batch, len]) = (timer.gpt2()?, timer.size([8, 512], [2, 4]));
    let (tokens, mut cache) = (timer.tokens(batch, len)?, model.cache(batch, len)?);
    let prefill = || {
        cache.len = 0;
        model.forward(&tokens, &mut cache)
    };
    timer.time(3, prefill, magnitude)
}

/// Starts from one token, and leaves each chosen token on the device. The time is for one token.
fn decode(timer: Timer) -> Result<Timing> {
    let (model, len) = (timer.gpt2()?, timer.size(64, 3));
    let (first, mut cache) = (timer.tokens(1, 1)?, model.cache(1, len)?);
    let decode = || {
        cache.len = 0;
        let mut logits = model.forward(&first, &mut cache)?;
        for _ in 1..len {
            logits = model.forward(&greedy(&logits)?, &mut cache)?;
        }
        Ok(logits)
    };
    let timing = timer.time(1, decode, magnitude)?;
    Ok(Timing { seconds: timing.seconds / len as f64, ..timing })
}

/// The checksum is the third step's loss, so it depends on the gradients. A graph freezes Adam's
/// count of steps, which changes no timing.
fn train(timer: Timer) -> Result<Timing> {
    let [batch, features, hidden] = timer.size([512, 784, 1024], [4, 12, 8]);
    let mut mlp = Mlp::new(&[features, hidden, hidden, 10])?;
    let x = noise(&[batch, features], 99, 2.0)?;
    let labels: Vec<_> = (0..batch as u32).map(|i| i * 7 % 10).collect();
    let labels = RocArray::from_slice(&labels)?;
    let mut step = || mlp.step(&x, &labels);
    for _ in 0..2 {
        fuse_if(timer.options.fuse, &mut step)?;
    }
    timer.time(50, step, |loss| loss.item())
}

fn matmul(timer: Timer) -> Result<Timing> {
    let n = timer.size(4096, 16);
    let matrix = |seed| noise(&[n, n], seed, 1.0)?.cast::<f16>().eval();
    let (a, b, mut c) = (matrix(1)?, matrix(2)?, RocArray::<f16>::zeros([n, n])?);
    let timing = timer.time(5, || linalg::matmul_into(&a, &b, &mut c), |()| Ok(0.0))?;
    Ok(Timing { checksum: c.cast::<f32>().abs().mean()?, ..timing })
}
