"""Passes tensors between rocarray and NumPy, PyTorch and CuPy, and checks the results.

    python3 examples/dlpack.py target/release/examples/libdlpack_plugin.so

A library that is not installed is reported and left out.
"""

import ctypes
import importlib
import sys

NAME, USED = b"dltensor_versioned", b"used_dltensor_versioned"


def python_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


Object, Pointer, Text = ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p
capsule_pointer = python_function("PyCapsule_GetPointer", Pointer, Object, Text)
rename_capsule = python_function("PyCapsule_SetName", ctypes.c_int, Object, Text)
new_capsule = python_function("PyCapsule_New", Object, Pointer, Text, Pointer)


class Answer:
    """A tensor from the plugin, for one call of a library's `from_dlpack`."""

    def __init__(self, pointer, device):
        self.pointer, self.device = pointer, device

    def __dlpack__(self, **_):
        return new_capsule(self.pointer, NAME, None)

    def __dlpack_device__(self):
        return self.device


def call(name, library, x):
    capsule = x.__dlpack__(max_version=(1, 0))
    given = capsule_pointer(capsule, NAME)
    rename_capsule(capsule, USED)
    pointer = ctypes.CFUNCTYPE(Pointer, Pointer)((name, plugin))(given)
    if not pointer:
        raise BufferError(f"{name} refused the tensor")
    return library.from_dlpack(Answer(pointer, x.__dlpack_device__()))


def check(right, what):
    if not right:
        sys.exit(f"wrong: {what}")


def exercise(library, place, address=None):
    """`place` copies a NumPy array to the library. `address` is for libraries that align to 256."""
    numbers = numpy.arange(7 * 9).reshape(7, 9) % 5
    views = {
        "whole": lambda x: x,
        "transposed": lambda x: x.T,
        "unaligned": lambda x: x[1:],
        "strided": lambda x: x[1::2, 2::3],
        "empty": lambda x: x[:0],
    }
    for name, view in views.items():
        expected = numbers.astype("float32")
        x = place(expected)
        y = call("double_in_place", library, view(x))
        view(expected)[...] *= 2
        check(x.tolist() == expected.tolist(), f"doubling a {name} tensor in place")
        check(y.tolist() == view(expected).tolist(), f"the result for a {name} tensor")
        if address and name == "whole":
            check(address(y) == address(x), "a round trip made a copy")
    types = "bool uint8 int32 int64 float16 float32 float64 complex64 complex128".split()
    samples = [place((numbers * (1 + 2j if "complex" in t else 1)).astype(t)) for t in types]
    if hasattr(samples[0], "bfloat16"):
        samples.append(place(numbers).bfloat16())
    for x in samples:
        y = call("transposed", library, x[1:])
        check(y.dtype == x.dtype and y.tolist() == x[1:].T.tolist(), f"transposing {x.dtype}")


def race(torch):
    """Hands memory over in both directions while PyTorch's stream is still busy with it."""
    x = torch.zeros(1 << 20, device="cuda")
    for _ in range(2):
        torch.cuda._sleep(200_000_000)
        x.fill_(1)
        y = call("transposed", torch, x)
        check(y.min().item() == 1, "an import overtook its producer")
        other = torch.full_like(x, 2)
        torch.cuda._sleep(200_000_000)
        kept = y.clone()
        del y
        call("transposed", torch, other)
        check(kept.max().item() == 1, "memory was reused while its consumer read it")
        x.zero_()


def installed(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        print(f"{name} is not installed")


if len(sys.argv) != 2:
    sys.exit(__doc__)
plugin, numpy = ctypes.CDLL(sys.argv[1]), importlib.import_module("numpy")
exercise(numpy, numpy.array)
print(f"NumPy {numpy.__version__} agrees")
if torch := installed("torch"):
    exercise(torch, torch.tensor)
    print(f"PyTorch {torch.__version__} agrees on the CPU")
    if torch.cuda.is_available():
        exercise(torch, lambda x: torch.tensor(x, device="cuda"), torch.Tensor.data_ptr)
        race(torch)
        print(f"PyTorch {torch.__version__} agrees on {torch.cuda.get_device_name()}")
if cupy := installed("cupy"):
    exercise(cupy, cupy.array, lambda x: x.data.ptr)
    print(f"CuPy {cupy.__version__} agrees")
