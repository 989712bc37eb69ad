"""The kinds of input that operations take. A plain shape stands for uniform f32, and a function
makes its own input from the peer."""

import collections

N = 2**26
Positions = collections.namedtuple("Positions", "bound")  # N random i64 below a bound
Halves = collections.namedtuple("Halves", "shape")  # An f16 input
Phases = collections.namedtuple("Phases", "shape")  # Complex f32 of magnitude 1
Masks = collections.namedtuple("Masks", "shape")  # Half true
Unaligned = collections.namedtuple("Unaligned", "shape")  # f32 on the host, at an odd address
X, FEW = (N,), Positions(1000)

# Why a peer that compiles is left out of some operations.
FALLS_BACK = "it generates no code for this, and calls PyTorch's kernels"
SHAPE_FROM_DATA = "the result's shape depends on the data, so it cannot be compiled"
