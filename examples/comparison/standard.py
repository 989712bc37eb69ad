"""The workloads of bench/standard.rs, in the form of the operations in arrays.py."""

from .inputs import X, Phases

Z = Phases(X)


def rows(x):
    return x.reshape(-1, 1024)


def meshgrid(np, x, y):
    x, y = np.meshgrid(x[:8192], y[:8192], indexing="ij")
    return x + y


OPERATIONS = {
    "repeat": ([X], lambda np, x: np.repeat(x, 3)),
    "repeat_rows": ([X], lambda np, x: np.repeat(rows(x), 3, 0)),
    "tile": ([X], lambda np, x: np.tile(rows(x), (2, 2))),
    "diff": ([X], lambda np, x: np.diff(x)),
    "meshgrid": ([X, X], meshgrid),
    "concatenate_mixed": ([X, X], lambda np, x, y: np.concatenate([x, np.flip(y, (0,)), x * 2])),
    "std_rows": ([X], lambda np, x: rows(x).std(1)),
    "div_floor": ([X, X], lambda np, x, y: x // y),
    "ln_add_exp": ([X, X], lambda np, x, y: np.logaddexp(x, y)),
    "next_after": ([X, X], lambda np, x, y: np.nextafter(x, y)),
    "complex_exp": ([Z], lambda np, z: np.exp(z)),
    "complex_sqrt": ([Z], lambda np, z: np.sqrt(z)),
    "complex_ln": ([Z], lambda np, z: np.log(z)),
    "complex_abs": ([Z], lambda np, z: np.abs(z)),
    "complex_scale": ([Z, X], lambda np, z, x: z * x),
    "complex_variance": ([Z], lambda np, z: z.var()),
}
TORCH_SPELLINGS = {
    "repeat": lambda np, x: x.repeat_interleave(3),
    "repeat_rows": lambda np, x: rows(x).repeat_interleave(3, 0),
}
