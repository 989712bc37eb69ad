"""Times PyTorch, torch.compile, CuPy and JAX on the benchmark's array workloads.

    python3 examples/peers.py [--peers torch,cupy] [--json FILE] [--bench PROGRAM] [WORKLOAD ...]

Each figure is the median wall time per call, in microseconds, of batches that end in a wait for
the device. Results are allocated by the call and stay on the device. With --bench, the Rust
benchmark then runs the same workloads, so that both sets of figures come from one run.

Importing and compiling take far longer than timing, so worker processes do them side by side, and
then take turns on an idle device. A peer that is not installed is reported and left out.
"""

import argparse
import functools
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import time

LINE, SQUARE = (2**28,), (2**14, 2**14)

# Name: the shapes of the f32 inputs, and the computation in terms of a NumPy-like module.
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
    "softmax_rows": (
        [SQUARE],
        lambda np, x: (e := np.exp(x - x.max(1, keepdims=True))) / e.sum(1, keepdims=True),
    ),
    "cumsum": ([LINE], lambda np, x: np.cumsum(x, 0)),
    "sort": ([(2**26,)], lambda np, x: np.sort(x)),
    "uniform": ([], lambda np: np.random.random(LINE, dtype="float32")),
    "small_add": ([(1024,)], lambda np, x: x + x),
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
GOALS["cg"] = 2.0
NOISE = 1.02

# Where PyTorch spells a workload differently, or has a faster way.
TORCH_SPELLINGS = {
    "array_copy": lambda np, x: x.clone(),
    "transpose": lambda np, x: x.T.contiguous(),
    "softmax_rows": lambda np, x: np.softmax(x, 1),
    "sort": lambda np, x: np.sort(x).values,
    "uniform": lambda np: np.rand(LINE, device="cuda"),
}


class Torch:
    workers = 1

    def __init__(self):
        import torch

        self.np = torch

    def random(self, shape):
        return self.np.rand(shape, device="cuda")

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

    def __init__(self):
        import cupy

        self.np = cupy

    def random(self, shape):
        return self.np.random.random(shape, dtype="float32")

    def function(self, name):
        return functools.partial(WORKLOADS[name][1], self.np)

    def wait(self, _result):
        self.np.cuda.Device().synchronize()


class Jax:
    workers = 1

    def __init__(self):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        self.jax, self.seed = jax, 0

    def random(self, shape):
        self.seed += 1
        return self.jax.random.uniform(self.jax.random.key(self.seed), shape)

    def function(self, name):
        if name == "uniform":
            draw = self.jax.jit(lambda key: self.jax.random.uniform(key, LINE))
            return functools.partial(draw, self.jax.random.key(0))
        return self.jax.jit(lambda *inputs: WORKLOADS[name][1](self.jax.numpy, *inputs))

    def wait(self, result):
        result.block_until_ready()


PEERS = {"torch": Torch, "torch.compile": TorchCompile, "cupy": CuPy, "jax.jit": Jax}


def microseconds(peer, function, inputs, calls):
    def batch():
        began = time.perf_counter_ns()
        for _ in range(calls):
            result = function(*inputs)
        peer.wait(result)
        return (time.perf_counter_ns() - began) / calls / 1000

    batch()
    return statistics.median(batch() for _ in range(9))


def prepare(peer_name, names):
    """Imports a peer, and runs each workload once so that it is compiled."""
    peer, made, ready = PEERS[peer_name](), {}, {}
    for name in names:
        if name in LIBRARY_WORKLOADS:
            rival, make = LIBRARY_WORKLOADS[name]
            if rival == peer_name:
                ready[name] = make(peer.np), []
                peer.wait(ready[name][0]())
            continue
        keys = list(enumerate(WORKLOADS[name][0]))
        made.update({key: peer.random(key[1]) for key in keys if key not in made})
        function, inputs = peer.function(name), [made[key] for key in keys]
        peer.wait(function(*inputs))
        ready[name] = function, inputs
    return peer, ready


def work(peer_name, names, pipe):
    try:
        peer, ready = prepare(peer_name, names)
    except Exception as error:
        print(f"{peer_name} is left out of {', '.join(names)}: {error!r}", file=sys.stderr)
        peer, ready = None, {}
    pipe.send("prepared")
    pipe.recv()
    calls = lambda name: {"small_add": 2000, "cg": 1}.get(name, 10)
    pipe.send({name: microseconds(peer, *job, calls(name)) for name, job in ready.items()})
    pipe.recv()


def measure(peer_names, names):
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    workers = []
    for peer_name in peer_names:
        count = min(PEERS[peer_name].workers, len(names))
        for share in (names[first::count] for first in range(count)):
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
    parser.add_argument("workloads", nargs="*", help=f"any of: {', '.join(NAMES)}")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--json", metavar="FILE", help="also write the figures to this file")
    parser.add_argument("--bench", metavar="PROGRAM", help="then run this build of the benchmark")
    options = parser.parse_args()
    names, peer_names = options.workloads or NAMES, options.peers.split(",")
    for given, known in (names, NAMES), (peer_names, PEERS):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")

    table = measure(peer_names, names)
    ours = run_bench(options.bench, names) if options.bench else {}
    print("µs per call".ljust(14), *(name.rjust(13) for name in [*peer_names, "rocarray"]))
    for name, row in table.items():
        figures = [*map(row.get, peer_names), ours.get(name)]
        cells = (("-" if figure is None else f"{figure:.1f}").rjust(13) for figure in figures)
        print(name.ljust(14), *cells, verdict(name, row, ours.get(name)))
    if options.json:
        with open(options.json, "w") as file:
            json.dump({"version": 1, "peers": table, "rocarray": ours}, file, indent=2)
    if not any(table.values()):
        sys.exit("no peer could run")
    if options.bench and len(ours) < len(table):
        sys.exit(1)


if __name__ == "__main__":
    main()
