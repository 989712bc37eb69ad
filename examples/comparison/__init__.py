"""The parts of peers.py."""

from . import layers  # It adds to `models.MODELS`.
