"""Single expressions, everyday operations and calls of the vendors' libraries."""

from . import contractions, fourier, selection, solvers, sparse, standard
from .inputs import FEW, SHAPE_FROM_DATA, N, X, Halves, Positions, Unaligned

LINE, SQUARE = (2**28,), (2**14, 2**14)


def softmax(np, x, axis=1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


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


def layer_norm(np, x):
    centred = x - x.mean(1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(1, keepdims=True) + 1e-5)


def scatter_add(np, few, x):
    bins = np.zeros(1000, "float32")
    np.add.at(bins, few, x)
    return bins


EVERYDAY = {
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
    "from_bytes": ([Unaligned(X)], lambda np, host: np.asarray(host)),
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
AREAS = standard, selection, contractions, solvers
OPERATIONS = EVERYDAY | {name: work for area in AREAS for name, work in area.OPERATIONS.items()}
WORKLOADS.update(OPERATIONS)

# What a peer is not timed on, and why. The figures are from an H100.
LEFT_OUT = {
    ("jax.jit", "unique"): SHAPE_FROM_DATA,
    ("jax.jit", "masked"): SHAPE_FROM_DATA,
    ("jax.jit", "argsort"): "it takes 28 times as long as the best peer",
    ("jax.jit", "histogram"): "it takes 55 times as long as the best peer",
    ("jax.jit", "nearest_centre"): "it compiles for 27 s, and takes 2.8 times as long as the best",
    ("torch.compile", "from_bytes"): "there is nothing to compile",
    ("torch.compile", "unique"): SHAPE_FROM_DATA,
    ("torch.compile", "masked"): SHAPE_FROM_DATA,
    ("torch.compile", "argsort"): "it takes seconds",
    ("torch.compile", "histogram"): "it takes seconds",
    **selection.LEFT_OUT,
    **solvers.LEFT_OUT,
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
    from cupyx.scipy.sparse.linalg import cg

    a, b = sparse.laplacian(cupy), cupy.ones(1024**2)

    def solve():
        x, unconverged = cg(a, b, rtol=1e-8)
        assert not unconverged
        return x

    return solve


# Work that goes to a vendor's library. Name: for each peer, what makes the call from its module.
LIBRARY_WORKLOADS = {
    "matmul_f32": {"torch": torch_matmul("float32")},
    "matmul_f16": {"torch": torch_matmul("float16")},
    "fft": {"torch": torch_fft([1])},
    "fft2": {"torch": torch_fft([0, 1])},
    "cg": {"cupy": cupy_cg},
    **fourier.LIBRARY_WORKLOADS,
    **sparse.LIBRARY_WORKLOADS,
}

# What the benchmark's group `numpy` stands for.
NUMPY = [name for name in OPERATIONS if name not in EVERYDAY]
NUMPY += [*fourier.LIBRARY_WORKLOADS, *sparse.LIBRARY_WORKLOADS]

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
    "from_bytes": lambda np, host: np.from_numpy(host).cuda(),
    "layer_norm": lambda np, x: np.nn.functional.layer_norm(x.reshape(-1, 1024), [1024]),
    "softmax_long": lambda np, x: np.softmax(x.reshape(512, -1), 1),
    "linear_relu_f16": lambda np, a, w, bias: np.relu(np.nn.functional.linear(a, w.T, bias)),
    **selection.TORCH_SPELLINGS,
    **standard.TORCH_SPELLINGS,
}
JAX_SPELLINGS = {"scatter_add_few": lambda np, few, x: np.zeros(1000, "float32").at[few].add(x)}
JAX_SPELLINGS.update(selection.JAX_SPELLINGS)
