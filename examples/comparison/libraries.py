"""The peers, each behind the same few methods. A process makes at most one of them.

A whole program has one source for all peers, through these:

    kernel    torch.compile's unit: one step, with tensors as its arguments. Nothing elsewhere.
    program   jax.jit's unit: the whole workload. Nothing elsewhere.
    loop      lax.fori_loop in JAX, and a Python loop elsewhere.
    put, add  a[i] = v and a[i] += v: in place, or through .at[] in JAX.

Products of f32 never use TF32, as in rocarray.
"""

import functools
import itertools
import os

from .arrays import JAX_SPELLINGS, LINE, N, TORCH_SPELLINGS, WORKLOADS, X, softmax


class Peer:
    """What a library like NumPy does."""

    # How many processes share its workloads.
    workers = 1
    # Whether it makes a program's first call while the other peers compile, and not in its turn.
    compiles_ahead = False

    def kernel(self, step, dynamic=False):
        return step

    def program(self, run):
        return run

    @staticmethod
    def loop(start, stop, body, state):
        for i in range(start, stop):
            state = body(i, state)
        return state

    @staticmethod
    def put(a, index, value):
        a[index] = value
        return a

    @staticmethod
    def add(a, index, value):
        view = a[index]
        view += value
        return a

    def copy(self, x):
        return x.copy()

    def cast(self, x, dtype):
        return x.astype(dtype)

    def arange(self, n):
        return self.np.arange(n, dtype="int64")

    def linspace(self, start, end, n):
        return self.np.linspace(start, end, n)

    def zeros(self, shape, dtype="float64"):
        return self.np.zeros(shape, dtype)

    def halve(self, array):
        return self.cast(array, "float16")

    def release(self):
        """Gives the device the memory that no array uses."""


class Torch(Peer):
    def __init__(self, _wide, quick):
        import torch

        torch.backends.cuda.matmul.allow_tf32 = False
        self.np, self.device = torch, "cpu" if quick and not torch.cuda.is_available() else "cuda"
        self.relu, self.softmax = torch.relu, lambda x: torch.softmax(x, -1)

    def copy(self, x):
        return x.clone()

    def cast(self, x, dtype):
        return x.to(getattr(self.np, dtype))

    def arange(self, n):
        return self.np.arange(n, device=self.device)

    def linspace(self, start, end, n):
        return self.np.linspace(start, end, n, dtype=self.np.float64, device=self.device)

    def zeros(self, shape, dtype="float64"):
        return self.np.zeros(shape, dtype=getattr(self.np, dtype), device=self.device)

    def random(self, shape):
        return self.np.rand(shape, device="cuda")

    def positions(self, bound):
        return self.np.randint(bound, X, device="cuda")

    def function(self, name):
        compute = TORCH_SPELLINGS.get(name, WORKLOADS[name][1])
        return functools.partial(self.kernel(compute), self.np)

    def wait(self, _result):
        if self.device == "cuda":
            self.np.cuda.synchronize()

    def release(self):
        self.np.cuda.empty_cache()


class TorchCompile(Torch):
    workers = 5
    compiles_ahead = True

    def kernel(self, step, dynamic=False):
        return self.np.compile(step, dynamic=dynamic)


class CuPy(Peer):
    compiles_ahead = True

    def __init__(self, _wide, _quick):
        import cupy

        self.np = cupy
        self.relu, self.softmax = lambda x: cupy.maximum(x, 0), lambda x: softmax(cupy, x, -1)

    def random(self, shape):
        return self.np.random.random(shape, dtype="float32")

    def positions(self, bound):
        return self.np.random.randint(0, bound, N, dtype="int64")

    def function(self, name):
        return functools.partial(WORKLOADS[name][1], self.np)

    def wait(self, _result):
        self.np.cuda.Device().synchronize()

    def release(self):
        self.np.get_default_memory_pool().free_all_blocks()


class Jax(Peer):
    def __init__(self, wide, _quick):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        # `wide` says that the workloads have elements of 64 bits.
        jax.config.update("jax_enable_x64", wide)
        jax.config.update("jax_default_matmul_precision", "highest")
        self.jax, self.keys = jax, map(jax.random.key, itertools.count(1))
        self.np, self.program, self.loop = jax.numpy, jax.jit, jax.lax.fori_loop
        self.relu, self.softmax = lambda x: jax.numpy.maximum(x, 0), jax.nn.softmax

    @staticmethod
    def put(a, index, value):
        return a.at[index].set(value)

    @staticmethod
    def add(a, index, value):
        # This is an update of a slice, where `.add` is a scatter.
        return a.at[index].set(a[index] + value)

    def copy(self, x):
        return x

    def random(self, shape):
        return self.jax.random.uniform(next(self.keys), shape, "float32")

    def positions(self, bound):
        return self.jax.random.randint(next(self.keys), X, 0, bound, "int64")

    def function(self, name):
        if name == "uniform":
            draw = self.jax.jit(lambda key: self.jax.random.uniform(key, LINE, "float32"))
            return functools.partial(draw, self.jax.random.key(0))
        compute = JAX_SPELLINGS.get(name, WORKLOADS[name][1])
        return self.jax.jit(lambda *inputs: compute(self.jax.numpy, *inputs))

    def wait(self, result):
        self.jax.block_until_ready(result)


PEERS = {"torch": Torch, "torch.compile": TorchCompile, "cupy": CuPy, "jax.jit": Jax}
