"""The workloads of bench/fourier.rs."""

SQUARE = (4096, 4096)


def for_all(shape, is_complex, compute, in_torch=None, in_cupy=None):
    """`compute` takes a NumPy-like module and an array of uniform f32 or their phases."""

    def bind(np, function, x):
        x = np.exp(1j * x) if is_complex else x
        return lambda: function(x)

    def torch(np):
        return bind(np, lambda x: (in_torch or compute)(np, x), np.rand(shape, device="cuda"))

    def cupy(np):
        return bind(np, lambda x: (in_cupy or compute)(np, x), np.random.random(shape, "float32"))

    def jax(np):
        from jax import jit, random

        x = random.uniform(random.key(0), shape, "float32")
        return bind(np, jit(lambda x: compute(np, x)), x)

    return {"torch": torch, "cupy": cupy, "jax.jit": jax}


def cupy_in_place(_np, z):
    from cupyx.scipy import fft

    return fft.ifft2(fft.fft2(z, overwrite_x=True), overwrite_x=True)


LIBRARY_WORKLOADS = {
    "fftshift": for_all((8192, 8192), False, lambda np, x: np.fft.fftshift(x)),
    # Only CuPy can work in place.
    "fft_in_place": for_all(
        SQUARE, True, lambda np, z: np.fft.ifft2(np.fft.fft2(z)), in_cupy=cupy_in_place
    ),
    "hfft": for_all((4096, 2049), True, lambda np, z: np.fft.hfft(z)),
    # PyTorch may only mark a result as conjugated.
    "ihfft": for_all(
        SQUARE, False, lambda np, x: np.fft.ihfft(x), lambda np, x: np.fft.ihfft(x).resolve_conj()
    ),
}
