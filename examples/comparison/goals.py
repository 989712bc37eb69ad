"""How fast rocarray should be, and whether its results agree with the peers'."""

import math
import statistics

from .programs import PROGRAMS

# How many times as fast as the best peer rocarray should be, where that is not 1.
GOALS = {"array_copy": None, "stencil": 1.1, "softmax_rows": 1.1, "cumsum": 1.3, "small_add": 1.7}
GOALS.update(cg=2.0, small_matmuls=1.5, scatter_add_few=10.0, cumsum_fused=1.5)
GOALS.update(mandelbrot1=15.0, fdtd_2d=3.0, hdiff=1.1, nbody=1.1, mlp=1.1)
GOALS.update(jacobi_2d=2.0, cavity_flow=2.0, durbin=2.0, azimint_hist=2.0)
GOALS.update(gpt2_decode_graph=None, mlp_train_step_graph=None)
GOALS.update(attention_f16=0.667)
# The same for the geometric mean over the twelve programs.
PROGRAMS_GOAL = 2.0
NOISE = 1.02


def speed(peers, ours):
    """How many times as fast as the best peer rocarray is, if both ran."""
    return min(figures["us"] for figures in peers.values()) / ours["us"] if peers and ours else None


def judge(speed, goal):
    met = f", goal {goal}: {'met' if speed * NOISE >= goal else 'MISSED'}" if goal else ""
    return f"{speed:.3f} times as fast as the best peer{met}"


def verdict(name, peers, ours):
    return judge(speed(peers, ours), GOALS.get(name, 1.0)) if peers and ours else ""


def programs_verdict(table, ours):
    """The verdict on the geometric mean, if all of the programs ran."""
    speeds = [speed(table.get(name), ours.get(name)) for name in PROGRAMS]
    return judge(statistics.geometric_mean(speeds), PROGRAMS_GOAL) if all(speeds) else ""


def checksums_agree(name, row):
    sums = [figures["checksum"] for figures in row.values() if "checksum" in figures]
    tolerance = 1e-6 if name in PROGRAMS else 1e-4
    return all(math.isclose(checksum, sums[0], rel_tol=tolerance) for checksum in sums)
