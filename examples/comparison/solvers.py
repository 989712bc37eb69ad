"""The workloads of bench/solvers.rs, in the form of those in arrays.py."""

import functools

from .inputs import FALLS_BACK


@functools.cache
def definite(bits, side):
    """An input of 2^bits symmetric matrices with a dominant diagonal."""

    def make(peer):
        x, at = peer.random((2**bits, side, side)), peer.arange(side)
        return (x + x.mT) / 2 + side * peer.cast(at[:, None] == at, "float32")

    return make


def solve(bits, side):
    return [definite(bits, side), (2**bits, side, 1)], lambda np, a, b: np.linalg.solve(a, b)


def lstsq(np, a, b):
    """As NumPy's, for a stack. Only PyTorch has such a call, but on a GPU it assumes full rank."""
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    weights = np.where(s > 32 * 2**-23 * s[:, :1], 1 / s, 0)
    return vh.mT @ (weights[..., None] * (u.mT @ b))


OPERATIONS = {
    "solve_4": solve(20, 4),
    "solve_16": solve(16, 16),
    "solve_64": solve(12, 64),
    "inverse_16": ([definite(16, 16)], lambda np, a: np.linalg.inv(a)),
    "cholesky_16": ([definite(16, 16)], lambda np, a: np.linalg.cholesky(a)),
    "det_16": ([definite(16, 16)], lambda np, a: np.linalg.det(a)),
    "qr_16": ([(2**16, 16, 16)], lambda np, a: np.linalg.qr(a)),
    "svd_16": ([(2**14, 16, 16)], lambda np, a: np.linalg.svd(a)),
    "eigh_16": ([definite(14, 16)], lambda np, a: np.linalg.eigh(a)),
    "pinv_16": ([definite(14, 16)], lambda np, a: np.linalg.pinv(a)),
    "lstsq_32x8": ([(2**14, 32, 8), (2**14, 32, 1)], lstsq),
    "eig_32": ([(32, 32, 32)], lambda np, a: np.linalg.eig(a)),
    "matrix_power_16": ([(2**18, 16, 16)], lambda np, a: np.linalg.matrix_power(a, 5)),
    "matrix_norm_16": ([(2**18, 16, 16)], lambda np, a: np.linalg.norm(a, 1, (1, 2))),
}

ONE_BY_ONE = "it takes 60 microseconds or more for each matrix"
LEFT_OUT = {(peer, "qr_16"): ONE_BY_ONE for peer in ("torch", "cupy")}
LEFT_OUT |= {("torch.compile", name): FALLS_BACK for name in OPERATIONS if name != "matrix_norm_16"}
