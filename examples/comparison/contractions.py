"""The workloads of bench/contractions.rs, in the form of those in arrays.py."""

from .inputs import X

SQUARE, ROWS = (8192, 8192), (2**16, 1024)


def on_x(shape, compute):
    """A workload on one array of 2^26 elements, under that shape."""
    return [X], lambda np, x: compute(np, x.reshape(shape))


def on_both(shape, compute):
    return [X, X], lambda np, x, y: compute(np, x.reshape(shape), y.reshape(shape))


def chain(np, a, b):
    # This is the order that each peer's `einsum` takes when it is asked to search for one.
    return a @ (b @ a[:64].reshape(8192, 64))


OPERATIONS = {
    "einsum_heads": on_both((64, 256, 16, 256), lambda np, q, k: np.einsum("bqhd,bkhd->bhqk", q, k)),
    "einsum_chain": on_both(SQUARE, chain),
    "tensordot": on_both((256, 512, 512), lambda np, a, b: np.tensordot(a, b, ([1, 2], [2, 1]))),
    "vecdot": on_both(ROWS, lambda np, a, b: np.einsum("ij,ij->i", a, b)),
    "outer": ([(8192,)] * 2, lambda np, a, b: np.outer(a, b)),
    "cross": ([(2**24, 3)] * 2, lambda np, a, b: np.linalg.cross(a, b)),
    "trace": on_x((-1, 16, 16), lambda np, x: np.einsum("bii->b", x)),
    "vector_norm_3": on_x(X, lambda np, x: np.linalg.norm(x, 3)),
    "vector_norm_rows": on_x(ROWS, lambda np, x: np.linalg.norm(x, 2.5, 1)),
    "cov": on_x((256, -1), lambda np, x: np.cov(x)),
    "corrcoef": on_x((256, -1), lambda np, x: np.corrcoef(x)),
}
