"""The workloads of bench/sparse.rs. JAX's sparse matrices are experimental, and left out."""


def laplacian(cupy, side=1024):
    from cupyx.scipy import sparse

    ones, same = cupy.ones(side), sparse.identity(side)
    line = sparse.diags([-ones[1:], 2 * ones, -ones[1:]], [-1, 0, 1])
    return sparse.kron(line, same, "csr") + sparse.kron(same, line, "csr")


def in_cupy(work, side=1024):
    def make(cupy):
        a = laplacian(cupy, side)
        return work(a, cupy.linspace(0, 1, a.shape[0]))

    return make


def in_torch(work, side=1024):
    def make(torch):
        import cupy

        a = laplacian(cupy, side)
        parts = map(torch.from_dlpack, (a.indptr, a.indices, a.data))
        b = torch.linspace(0, 1, a.shape[0], dtype=torch.float64, device="cuda")
        return work(torch.sparse_csr_tensor(*parts, a.shape), b)

    return make


def cupy_solve(a, b):
    from cupyx.scipy.sparse import linalg, tril

    lower = tril(a, format="csr")
    return lambda: linalg.spsolve_triangular(lower, b)


def torch_solve(a, b):
    import torch

    entries = a.to_sparse_coo()
    rows, columns = entries.indices()
    keep = columns <= rows
    lower = torch.sparse_coo_tensor(entries.indices()[:, keep], entries.values()[keep], a.shape)
    lower = lower.to_sparse_csr()
    return lambda: torch.triangular_solve(b[:, None], lower, upper=False)


def cupy_ilu0(a, b):
    from cupyx import cusparse

    def apply():
        factors = a.copy()
        cusparse.csrilu02(factors)
        factors.has_canonical_format = True
        y = cusparse.spsm(factors, b, lower=True, unit_diag=True)
        return cusparse.spsm(factors, y, lower=False)

    return apply


def cupy_from_dense(a, _b):
    dense = a.toarray()
    return lambda: type(a)(dense)


def square(a, _b):
    return lambda: a @ a


LIBRARY_WORKLOADS = {
    "sparse_transpose": {
        "cupy": in_cupy(lambda a, _b: lambda: a.T.tocsr()),
        "torch": in_torch(lambda a, _b: lambda: a.t().to_sparse_csr()),
    },
    "sparse_product": {"cupy": in_cupy(square), "torch": in_torch(square)},
    "sparse_solve": {"cupy": in_cupy(cupy_solve), "torch": in_torch(torch_solve)},
    "ilu0": {"cupy": in_cupy(cupy_ilu0)},
    "sparse_from_dense": {
        "cupy": in_cupy(cupy_from_dense, 64),
        "torch": in_torch(lambda a, _b: a.to_dense().to_sparse_csr, 64),
    },
    "sparse_to_dense": {
        "cupy": in_cupy(lambda a, _b: a.toarray, 64),
        "torch": in_torch(lambda a, _b: a.to_dense, 64),
    },
}
