"""How each kind of workload is set up and timed, which is as the benchmark does it.

Each `prepare_` function does what may run beside other processes. It gives a function that needs
an idle device, and that returns the figures: "us", and for some "first_us" and "checksum".
"""

import functools
import statistics
import time

from . import models, programs
from .arrays import LIBRARY_WORKLOADS, OPERATIONS, WORKLOADS
from .inputs import Halves, Masks, Phases, Positions, Unaligned


def batch(peer, call, calls):
    """The microseconds a call of one batch, and the last call's result."""
    began = time.perf_counter_ns()
    for _ in range(calls):
        result = call()
    peer.wait(result)
    return (time.perf_counter_ns() - began) / calls / 1000, result


def median(peer, call, calls, batches):
    return statistics.median(batch(peer, call, calls)[0] for _ in range(batches))


def make_input(peer, kind):
    if isinstance(kind, Unaligned):
        import numpy

        return numpy.ones(1 + 4 * kind.shape[0], "uint8")[1:].view("float32")
    if callable(kind):
        return kind(peer)
    if isinstance(kind, Positions):
        return peer.positions(kind.bound)
    if isinstance(kind, Phases):
        return peer.np.exp(1j * peer.random(kind.shape))
    if isinstance(kind, Masks):
        return peer.random(kind.shape) > 0.5
    return peer.halve(peer.random(kind.shape)) if isinstance(kind, Halves) else peer.random(kind)


def prepare_array(peer, name, made):
    """`made` holds the inputs that the process has made, which its workloads share."""
    if name in LIBRARY_WORKLOADS:
        function, inputs = LIBRARY_WORKLOADS[name][peer.name](peer.np), []
    else:
        # The type is in the key since `Positions(N)` and the shape `(N,)` are equal tuples.
        keys = [(place, type(kind), kind) for place, kind in enumerate(WORKLOADS[name][0])]
        made.update({key: make_input(peer, key[2]) for key in keys if key not in made})
        function, inputs = peer.function(name), [made[key] for key in keys]
    call = functools.partial(function, *inputs)
    calls = {"small_add": 2000, "cg": 1}.get(name, 5 if name in OPERATIONS else 10)
    peer.wait(call())

    def measure():
        # A long batch has little noise, so three of them are enough.
        is_long = batch(peer, call, calls)[0] * calls > 25_000 and calls > 1
        return {"us": median(peer, call, calls, 3 if is_long else 9)}

    return measure


def prepare_program(peer, name, quick):
    make, *sizes = programs.PROGRAMS[name]

    def set_up():
        run, *inputs = make(peer, *sizes[quick])
        peer.wait(inputs)
        return functools.partial(peer.program(run), *inputs)

    ahead = set_up() if peer.compiles_ahead else None
    if ahead:
        peer.wait(ahead())
        peer.release()

    def measure():
        call = ahead or set_up()
        first, outputs = batch(peer, call, 1)
        figures = {"checksum": programs.checksum(peer, outputs)}
        del outputs
        # Three long calls have as little noise as five short ones.
        figures["us"] = median(peer, call, 1, 3 if batch(peer, call, 1)[0] > 200_000 else 5)
        return figures if ahead else {**figures, "first_us": first}

    return measure


def prepare_model(peer, name, quick):
    call, calls, per = models.MODELS[name](peer, lambda *sizes: sizes[quick])
    checksum = models.checksum(call())

    def measure():
        batch(peer, call, calls)
        return {"us": median(peer, call, calls, 5) / per, "checksum": checksum}

    return measure


def prepare(peer, name, quick, made):
    if name in programs.PROGRAMS:
        return prepare_program(peer, name, quick)
    if name in models.MODELS:
        return prepare_model(peer, name, quick)
    return prepare_array(peer, name, made)
