"""The workloads of bench/selection.rs, in the form of the operations in arrays.py."""

from .inputs import FALLS_BACK, FEW, SHAPE_FROM_DATA, N, X, Masks, Phases, Positions

QUARTILES = [0.25, 0.5, 0.75]


def long_rows(x):
    return x.reshape(1024, -1)


def top_k(np, x, k):
    positions = np.argpartition(x, -k, -1)[..., -k:]
    values = np.take_along_axis(x, positions, -1)
    order = np.argsort(-values, -1)
    return np.take_along_axis(values, order, -1), np.take_along_axis(positions, order, -1)


def scatter(m, i, j, x):
    m[i, j] = x
    return m


def scatter_add(np, i, j, x):
    m = square(np)
    np.add.at(m, (i, j), x)
    return m


def square(np):
    return np.zeros((1000, 1000), "float32")


def lax():
    from jax import lax

    return lax


def accumulate(np, x):
    return lax().associative_scan(lambda a, b: np.where(b > 0.9, b, a), x)


def linear_recurrence(np, a, b):
    return lax().associative_scan(lambda f, g: (g[0] * f[0], g[0] * f[1] + g[1]), (a, b))[1]


OPERATIONS = {
    "accumulate": ([X], accumulate),
    "linear_recurrence": ([X, X], linear_recurrence),
    "cumprod_complex": ([Phases(X)], lambda np, z: np.cumprod(z, 0)),
    "top_k": ([X], lambda np, x: top_k(np, x, 100)),
    "top_k_rows": ([X], lambda np, x: top_k(np, long_rows(x), 50)),
    "median": ([X], lambda np, x: np.median(x)),
    "quantiles_rows": ([X], lambda np, x: np.quantile(long_rows(x), np.asarray(QUARTILES), 1)),
    "sort_columns": ([X], lambda np, x: np.sort(long_rows(x), 0)),
    "argsort_descending": ([X], lambda np, x: np.argsort(-x)),
    "histogram_weighted": ([X, X], lambda np, x, y: np.histogram(x, 1000, (0, 1), weights=y)[0]),
    "isin": ([FEW, FEW], lambda np, few, others: np.isin(few, others[:500])),
    "unique_inverse": ([FEW], lambda np, few: np.unique(few, return_inverse=True)),
    "repeat_by": ([X, Positions(5)], lambda np, x, n: np.repeat(x[: N // 2], n[: N // 2])),
    "nonzero_by_axis": ([Masks((8192, 8192))], lambda np, mask: np.nonzero(mask)),
    "gather_nd": ([FEW, FEW, (1000, 1000)], lambda np, i, j, m: m[i, j]),
    "scatter_nd": ([FEW, FEW, X], lambda np, i, j, x: scatter(square(np), i, j, x)),
    "scatter_add_nd": ([FEW, FEW, X], scatter_add),
}

TORCH_SPELLINGS = {
    "top_k": lambda np, x: np.topk(x, 100),
    "top_k_rows": lambda np, x: np.topk(long_rows(x), 50),
    # `quantile` refuses an input of this size, so this finds the nearest elements.
    "quantiles_rows": lambda np, x: [np.kthvalue(long_rows(x), int(q * 2**16)) for q in QUARTILES],
    "argsort_descending": lambda np, x: np.argsort(x, stable=True, descending=True),
    "histogram_weighted": lambda np, x, y: np.bincount((x * 1000).int(), y, 1000),
    "repeat_by": lambda np, x, n: np.repeat_interleave(x[: N // 2], n[: N // 2]),
    "scatter_nd": lambda np, i, j, x: scatter(x.new_zeros(1000, 1000), i, j, x),
    "scatter_add_nd": lambda np, i, j, x: x.new_zeros(1000, 1000).index_put_((i, j), x, True),
}
JAX_SPELLINGS = {
    "top_k": lambda np, x: lax().top_k(x, 100),
    "top_k_rows": lambda np, x: lax().top_k(long_rows(x), 50),
    # The default method compares all pairs, and had not compiled after a minute.
    "isin": lambda np, few, others: np.isin(few, others[:500], method="binary_search"),
    "scatter_nd": lambda np, i, j, x: square(np).at[i, j].set(x),
    "scatter_add_nd": lambda np, i, j, x: square(np).at[i, j].add(x),
}

LEFT_OUT = {
    (peer, name): "it has no scan with a user's operator"
    for peer in ("torch", "torch.compile", "cupy")
    for name in ("accumulate", "linear_recurrence")
}
LEFT_OUT |= {
    (peer, name): SHAPE_FROM_DATA
    for peer in ("jax.jit", "torch.compile")
    for name in ("unique_inverse", "repeat_by", "nonzero_by_axis")
}
SORTS = "top_k", "top_k_rows", "median", "quantiles_rows", "sort_columns", "argsort_descending"
LEFT_OUT |= {("torch.compile", name): FALLS_BACK for name in SORTS}
