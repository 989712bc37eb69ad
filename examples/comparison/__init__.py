"""The parts of peers.py."""

from . import convolution  # It adds to `models.MODELS`.
