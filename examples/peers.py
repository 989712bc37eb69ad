"""Times PyTorch, torch.compile, CuPy and JAX on the benchmark's array workloads.

    python3 examples/peers.py [--peers torch,cupy] [--json FILE] [--bench PROGRAM] [WORKLOAD ...]

The name `operations` stands for the 18 everyday operations, as it does in the benchmark.

Each figure is the median wall time per call, in microseconds, of batches that end in a wait for
the device. Results are allocated by the call and stay on the device. With --bench, the Rust
benchmark then runs the same workloads, so that both sets of figures come from one run.

Importing and compiling take far longer than timing, so worker processes do them side by side, and
then take turns on an idle device. A peer that is not installed is reported and left out.
"""

import argparse
import collections
import functools
import itertools
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import time

LINE, SQUARE = (2**28,), (2**14, 2**14)


def softmax(np, x):
    e = np.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


# Name: the inputs, where a shape stands for f32, and the computation in a NumPy-like module.
WORKLOADS = {
    "array_copy": ([LINE], lambda np, x: x.copy()),
    "add": ([LINE] * 2, lambda np, x, y: x + y),
    "fused": ([LINE] * 3, lambda np, x, y, z: np.sqrt(x * x + y * y) * 0.5 + np.exp(-z)),
    "broadcast_row": ([SQUARE, SQUARE[1:]], lambda np, x, y: x + y),
    "transpose": ([SQUARE], lambda np, x: x.T.copy()),
    "stencil": (
        [SQUARE],
        lambda np, x: (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) * 0.25,
    ),
    "sum": ([LINE], lambda np, x: x.sum()),
    "dot": ([LINE] * 2, lambda np, x, y: (x * y).sum()),
    "argmax": ([LINE], lambda np, x: x.argmax()),
    "sum_axis0": ([SQUARE], lambda np, x: x.sum(0)),
    "sum_axis1": ([SQUARE], lambda np, x: x.sum(1)),
    "sum_narrow": ([(2**25, 8)], lambda np, x: x.sum(1)),
    "softmax_rows": ([SQUARE], softmax),
    "cumsum": ([LINE], lambda np, x: np.cumsum(x, 0)),
    "sort": ([(2**26,)], lambda np, x: np.sort(x)),
    "uniform": ([], lambda np: np.random.random(LINE, dtype="float32")),
    "small_add": ([(1024,)], lambda np, x: x + x),
}

N = 2**26
Positions = collections.namedtuple("Positions", "bound")  # N random i64 below a bound
Halves = collections.namedtuple("Halves", "shape")  # An f16 input
X, FEW = (N,), Positions(1000)


def layer_norm(np, x):
    centred = x - x.mean(1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(1, keepdims=True) + 1e-5)


def scatter_add(np, few, x):
    bins = np.zeros(1000, "float32")
    np.add.at(bins, few, x)
    return bins


OPERATIONS = {
    "argsort": ([X], lambda np, x: np.argsort(x)),
    "sort_rows_256": ([X], lambda np, x: np.sort(x.reshape(-1, 256))),
    "unique": ([FEW], lambda np, few: np.unique(few)),
    "gather": ([X, Positions(N)], lambda np, x, i: x[i]),
    "gather_fused": ([X, X, FEW], lambda np, x, y, i: (x[i] * y + 1).sum()),
    "scatter_add_few": ([FEW, X], scatter_add),
    "masked": ([X, X], lambda np, x, y: x[y > 0.5]),
    "histogram": ([X], lambda np, x: np.histogram(x, 1000, (0, 1))[0]),
    "cumsum_fused": ([X, X], lambda np, x, y: np.cumsum(x * y, 0)),
    "nchw_to_nhwc": ([X], lambda np, x: x.reshape(64, 256, 64, 64).transpose(0, 2, 3, 1).copy()),
    "every_other": ([X], lambda np, x: x[::2] + x[1::2]),
    "concatenate_last": ([X], lambda np, x: np.concatenate([x.reshape(-1, 4)] * 2, 1)),
    "layer_norm": ([X], lambda np, x: layer_norm(np, x.reshape(-1, 1024))),
    "softmax_long": ([X], lambda np, x: softmax(np, x.reshape(512, -1))),
    "min_max_sum": ([X], lambda np, x: (x.min(), x.max(), x.sum())),
    "nearest_centre": (
        [(2**20, 16), (64, 16)],
        lambda np, points, centres: ((points[:, None] - centres) ** 2).sum(2).argmin(1),
    ),
    "small_matmuls": ([X], lambda np, x: x.reshape(-1, 4, 4) @ x.reshape(-1, 4, 4)),
    "linear_relu_f16": (
        [Halves((16384, 512)), Halves((512, 4096)), Halves((4096,))],
        lambda np, a, w, bias: np.maximum(a @ w + bias, 0),
    ),
}
WORKLOADS.update(OPERATIONS)

# What a peer is not timed on, and why. The figures are from an H100.
SHAPE_FROM_DATA = "the result's shape depends on the data, so it cannot be compiled"
LEFT_OUT = {
    ("jax.jit", "unique"): SHAPE_FROM_DATA,
    ("jax.jit", "masked"): SHAPE_FROM_DATA,
    ("jax.jit", "argsort"): "it takes 28 times as long as the best peer",
    ("jax.jit", "histogram"): "it takes 55 times as long as the best peer",
    ("jax.jit", "nearest_centre"): "it compiles for 27 s, and takes 2.8 times as long as the best",
    ("torch.compile", "unique"): SHAPE_FROM_DATA,
    ("torch.compile", "masked"): SHAPE_FROM_DATA,
    ("torch.compile", "argsort"): "it takes seconds",
    ("torch.compile", "histogram"): "it takes seconds",
}


def torch_matmul(dtype):
    def make(torch):
        a = torch.rand(4096, 4096, device="cuda", dtype=getattr(torch, dtype))
        return lambda: a @ a

    return make


def torch_fft(axes):
    def make(torch):
        x = torch.rand(4096, 4096, device="cuda", dtype=torch.complex64)
        return lambda: torch.fft.fftn(x, dim=axes)

    return make


def cupy_cg(cupy):
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse.linalg import cg

    ones = cupy.ones(1024)
    line = sparse.diags([-ones[1:], 2 * ones, -ones[1:]], [-1, 0, 1])
    same = sparse.identity(1024)
    a, b = sparse.kron(line, same, "csr") + sparse.kron(same, line, "csr"), cupy.ones(1024**2)

    def solve():
        x, unconverged = cg(a, b, rtol=1e-8)
        assert not unconverged
        return x

    return solve


# Work that goes to a vendor's library. Name: its one peer, and what makes the call from its module.
LIBRARY_WORKLOADS = {
    "matmul_f32": ("torch", torch_matmul("float32")),
    "matmul_f16": ("torch", torch_matmul("float16")),
    "fft": ("torch", torch_fft([1])),
    "fft2": ("torch", torch_fft([0, 1])),
    "cg": ("cupy", cupy_cg),
}
NAMES = [*WORKLOADS, *LIBRARY_WORKLOADS]

# How many times as fast as the best peer rocarray should be, where that is not 1.
GOALS = {"array_copy": None, "stencil": 1.1, "softmax_rows": 1.1, "cumsum": 1.3, "small_add": 1.7}
GOALS.update(cg=2.0, small_matmuls=1.5, scatter_add_few=10.0, cumsum_fused=1.5)
# In rocarray these are several statements, which do not fuse with each other.
GOALS.update(gather_fused=None, min_max_sum=None, linear_relu_f16=None)
NOISE = 1.02

# Where PyTorch spells a workload differently, or has a faster way.
TORCH_SPELLINGS = {
    "array_copy": lambda np, x: x.clone(),
    "transpose": lambda np, x: x.T.contiguous(),
    "softmax_rows": lambda np, x: np.softmax(x, 1),
    "sort": lambda np, x: np.sort(x).values,
    "uniform": lambda np: np.rand(LINE, device="cuda"),
    "argsort": lambda np, x: np.argsort(x, stable=True),
    "sort_rows_256": lambda np, x: np.sort(x.reshape(-1, 256)).values,
    "scatter_add_few": lambda np, few, x: np.zeros(1000, device="cuda").index_add_(0, few, x),
    "histogram": lambda np, x: np.histc(x, 1000, 0, 1),
    "nchw_to_nhwc": lambda np, x: x.reshape(64, 256, 64, 64).permute(0, 2, 3, 1).contiguous(),
    "layer_norm": lambda np, x: np.nn.functional.layer_norm(x.reshape(-1, 1024), [1024]),
    "softmax_long": lambda np, x: np.softmax(x.reshape(512, -1), 1),
    "linear_relu_f16": lambda np, a, w, bias: np.relu(np.nn.functional.linear(a, w.T, bias)),
}
JAX_SPELLINGS = {"scatter_add_few": lambda np, few, x: np.zeros(1000, "float32").at[few].add(x)}


class Torch:
    workers = 1

    def __init__(self, _names):
        import torch

        self.np = torch

    def random(self, shape):
        return self.np.rand(shape, device="cuda")

    def positions(self, bound):
        return self.np.randint(bound, X, device="cuda")

    def halve(self, array):
        return array.half()

    def function(self, name):
        compute = TORCH_SPELLINGS.get(name, WORKLOADS[name][1])
        return functools.partial(self.prepare(compute), self.np)

    def prepare(self, compute):
        return compute

    def wait(self, _result):
        self.np.cuda.synchronize()


class TorchCompile(Torch):
    workers = 5

    def prepare(self, compute):
        return self.np.compile(compute, dynamic=False)


class CuPy:
    workers = 1

    def __init__(self, _names):
        import cupy

        self.np = cupy

    def random(self, shape):
        return self.np.random.random(shape, dtype="float32")

    def positions(self, bound):
        return self.np.random.randint(0, bound, N, dtype="int64")

    def halve(self, array):
        return array.astype("float16")

    def function(self, name):
        return functools.partial(WORKLOADS[name][1], self.np)

    def wait(self, _result):
        self.np.cuda.Device().synchronize()


class Jax:
    workers = 1

    def __init__(self, names):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        # The operations' positions are i64, and products keep their precision, as in the others.
        jax.config.update("jax_enable_x64", any(name in OPERATIONS for name in names))
        jax.config.update("jax_default_matmul_precision", "highest")
        self.jax, self.keys = jax, map(jax.random.key, itertools.count(1))

    def random(self, shape):
        return self.jax.random.uniform(next(self.keys), shape, "float32")

    def positions(self, bound):
        return self.jax.random.randint(next(self.keys), X, 0, bound, "int64")

    def halve(self, array):
        return array.astype("float16")

    def function(self, name):
        if name == "uniform":
            draw = self.jax.jit(lambda key: self.jax.random.uniform(key, LINE, "float32"))
            return functools.partial(draw, self.jax.random.key(0))
        compute = JAX_SPELLINGS.get(name, WORKLOADS[name][1])
        return self.jax.jit(lambda *inputs: compute(self.jax.numpy, *inputs))

    def wait(self, result):
        self.jax.block_until_ready(result)


PEERS = {"torch": Torch, "torch.compile": TorchCompile, "cupy": CuPy, "jax.jit": Jax}


def microseconds(peer, function, inputs, calls):
    def batch():
        began = time.perf_counter_ns()
        for _ in range(calls):
            result = function(*inputs)
        peer.wait(result)
        return (time.perf_counter_ns() - began) / calls / 1000

    # A long batch has little noise, so three of them are enough.
    batches = 3 if batch() * calls > 25_000 and calls > 1 else 9
    return statistics.median(batch() for _ in range(batches))


def make_input(peer, kind):
    if isinstance(kind, Positions):
        return peer.positions(kind.bound)
    return peer.halve(peer.random(kind.shape)) if isinstance(kind, Halves) else peer.random(kind)


def prepare(peer_name, names):
    """Imports a peer, and runs each workload once so that it is compiled."""
    peer, made, ready = PEERS[peer_name](names), {}, {}
    for name in names:
        try:
            if name in LIBRARY_WORKLOADS:
                function, inputs = LIBRARY_WORKLOADS[name][1](peer.np), []
            else:
                # The type is in the key since `Positions(N)` and the shape `(N,)` are equal tuples.
                keys = [(place, type(kind), kind) for place, kind in enumerate(WORKLOADS[name][0])]
                made.update({key: make_input(peer, key[2]) for key in keys if key not in made})
                function, inputs = peer.function(name), [made[key] for key in keys]
            peer.wait(function(*inputs))
            ready[name] = function, inputs
        except Exception as error:
            print(f"{peer_name} is left out of {name}: {error!r}", file=sys.stderr)
    return peer, ready


def work(peer_name, names, pipe):
    try:
        peer, ready = prepare(peer_name, names)
    except Exception as error:
        print(f"{peer_name} is left out of {', '.join(names)}: {error!r}", file=sys.stderr)
        peer, ready = None, {}
    pipe.send("prepared")
    pipe.recv()
    calls = lambda name: {"small_add": 2000, "cg": 1}.get(name, 5 if name in OPERATIONS else 10)
    pipe.send({name: microseconds(peer, *job, calls(name)) for name, job in ready.items()})
    pipe.recv()


def takes_part(peer_name, name):
    if name in LIBRARY_WORKLOADS:
        return LIBRARY_WORKLOADS[name][0] == peer_name
    if reason := LEFT_OUT.get((peer_name, name)):
        print(f"{peer_name} is left out of {name}: {reason}", file=sys.stderr)
    return not reason


def measure(peer_names, names):
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    workers = []
    for peer_name in peer_names:
        own = [name for name in names if takes_part(peer_name, name)]
        count = min(PEERS[peer_name].workers, len(own))
        for share in (own[first::count] for first in range(count)):
            ours, theirs = multiprocessing.Pipe()
            process = multiprocessing.Process(
                target=work, args=(peer_name, share, theirs), daemon=True
            )
            process.start()
            theirs.close()
            workers.append((peer_name, process, ours))
    for _, _, pipe in workers:
        pipe.recv()
    table = {name: {} for name in names}
    for peer_name, _, pipe in workers:
        pipe.send("time")
        for name, figure in pipe.recv().items():
            table[name][peer_name] = figure
    for _, _, pipe in workers:
        pipe.send("exit")
    for _, process, _ in workers:
        process.join()
    return table


def run_bench(program, names):
    """The benchmark's microseconds for each workload: the first of its figures in that unit."""
    output = subprocess.run([program, "--json", *names], stdout=subprocess.PIPE).stdout
    times = {}
    for workload in json.loads(output or "{}").get("workloads", []):
        figures = [figure["value"] for figure in workload["figures"] if figure["unit"] == "us"]
        if figures and not workload["error"]:
            times[workload["name"]] = figures[0]
    if missing := [name for name in names if name not in times]:
        print(f"{program} gave no time for {', '.join(missing)}", file=sys.stderr)
    return times


def verdict(name, peers, ours):
    if not peers or ours is None:
        return ""
    speed, goal = min(peers.values()) / ours, GOALS.get(name, 1.0)
    met = f", goal {goal}: {'met' if speed * NOISE >= goal else 'MISSED'}" if goal else ""
    return f" {speed:.3f} times as fast as the best peer{met}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", help=f"operations, or any of: {', '.join(NAMES)}")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--json", metavar="FILE", help="also write the figures to this file")
    parser.add_argument("--bench", metavar="PROGRAM", help="then run this build of the benchmark")
    options = parser.parse_args()
    groups = (OPERATIONS if name == "operations" else [name] for name in options.workloads or NAMES)
    names, peer_names = list(dict.fromkeys(itertools.chain(*groups))), options.peers.split(",")
    for given, known in (names, NAMES), (peer_names, PEERS):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")

    # The operations have workers of their own, so that the inputs of all peers fit on the device.
    table = measure(peer_names, [name for name in names if name not in OPERATIONS])
    table.update(measure(peer_names, [name for name in names if name in OPERATIONS]))
    ours = run_bench(options.bench, names) if options.bench else {}
    print("µs per call".ljust(16), *(name.rjust(13) for name in [*peer_names, "rocarray"]))
    for name, row in table.items():
        figures = [*map(row.get, peer_names), ours.get(name)]
        cells = (("-" if figure is None else f"{figure:.1f}").rjust(13) for figure in figures)
        print(name.ljust(16), *cells, verdict(name, row, ours.get(name)))
    if options.json:
        with open(options.json, "w") as file:
            json.dump({"version": 1, "peers": table, "rocarray": ours}, file, indent=2)
    if not any(table.values()):
        sys.exit("no peer could run")
    if options.bench and len(ours) < len(table):
        sys.exit(1)


if __name__ == "__main__":
    main()
