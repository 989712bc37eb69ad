"""Runs the distilgpt2 example, and checks its logits and tokens against GPT-2 written in NumPy.

    python3 examples/distilgpt2.py target/release/examples/distilgpt2 [--model FILE | --tiny]

It needs the packages numpy and safetensors. With neither option it also needs huggingface_hub, and
downloads distilbert/distilgpt2, which has 350 MB.
"""

import argparse
import pathlib
import subprocess
import sys
import tempfile

import numpy as np
from safetensors.numpy import load_file, save_file

HEAD = 64
# The largest error of a logit, relative to the largest logit. The reference computes in f64.
TOLERANCE = 1e-5


def logits_after_each(weights, tokens):
    def weight(name):
        return weights[name].astype(np.float64)

    def linear(x, name):
        return x @ weight(f"{name}.weight") + weight(f"{name}.bias")

    def layer_norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * weight(f"{name}.weight") + weight(f"{name}.bias")

    def attention(qkv):
        q, k, v = qkv.reshape(len(tokens), 3, -1, HEAD).transpose(1, 2, 0, 3)
        scores = np.where(np.tri(len(tokens)), q @ k.transpose(0, 2, 1) / np.sqrt(HEAD), -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        return np.hstack(shares / shares.sum(-1, keepdims=True) @ v)

    def gelu(x):
        return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))

    x = weight("wte.weight")[tokens] + weight("wpe.weight")[: len(tokens)]
    for layer in range(sum(name.endswith(".ln_1.weight") for name in weights)):
        h = f"h.{layer}"
        qkv = linear(layer_norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn")
        x += linear(attention(qkv), f"{h}.attn.c_proj")
        x += linear(gelu(linear(layer_norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")), f"{h}.mlp.c_proj")
    return layer_norm(x, "ln_f") @ weight("wte.weight").T


def write_tiny_model(path):
    """Two layers of two heads, with random weights in f16."""
    d, random = 2 * HEAD, np.random.default_rng(1)
    block = {"ln_1": [d], "attn.c_attn": [d, 3 * d], "attn.c_proj": [d, d]}
    block |= {"ln_2": [d], "mlp.c_fc": [d, 4 * d], "mlp.c_proj": [4 * d, d]}
    layers = {f"h.{i}.{name}": shape for i in range(2) for name, shape in block.items()}
    shapes = {"wte.weight": [101, d], "wpe.weight": [1024, d]}
    for name, shape in {**layers, "ln_f": [d]}.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    weights = {name: random.normal(0, 0.3, shape).astype("f2") for name, shape in shapes.items()}
    save_file(weights, path)


def download_model():
    from huggingface_hub import hf_hub_download

    return hf_hub_download("distilbert/distilgpt2", "model.safetensors")


def check(program, model, prompt, count, results):
    subprocess.run([program, model, *prompt, f"--tokens={count}", "--save", results], check=True)
    ours = load_file(results)
    weights = {name.removeprefix("transformer."): w for name, w in load_file(model).items()}
    expected = logits_after_each(weights, ours["tokens"][:-1])[-count:]
    error = np.abs(ours["logits"] - expected).max() / np.abs(expected).max()
    if not error <= TOLERANCE:
        sys.exit(f"the logits differ from NumPy's by {error:.1e} of the largest")
    if not np.array_equal(ours["tokens"][-count:], expected.argmax(-1)):
        sys.exit(f"NumPy chooses other tokens: {expected.argmax(-1)}")
    print(f"{count} tokens are NumPy's, and their logits are within {error:.1e} of the largest")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", help="the built example")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", help="a .safetensors file of GPT-2")
    source.add_argument("--tiny", action="store_true", help="use a small model with random weights")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tiny, results = (pathlib.Path(folder, name) for name in ["tiny", "results"])
        if options.tiny:
            write_tiny_model(tiny)
            model, prompt = tiny, ["3 14 15 92 65", "--ids"]
        else:
            model, prompt = options.model or download_model(), []
        check(options.program, model, prompt, options.tokens, results)


if __name__ == "__main__":
    main()
