"""Processes that import and compile side by side, and then take turns on an idle device."""

import contextlib
import multiprocessing
import os
import sys

from .arrays import LEFT_OUT, LIBRARY_WORKLOADS, OPERATIONS
from .libraries import PEERS, Torch
from .models import MODELS
from .programs import PROGRAMS
from .timing import prepare


@contextlib.contextmanager
def left_out_on_error(peer_name, what):
    try:
        yield
    except Exception as error:
        print(f"{peer_name} is left out of {what}: {error!r}", file=sys.stderr)


def work(peer_name, names, quick, pipe):
    ready, made, figures = {}, {}, {}
    with left_out_on_error(peer_name, ", ".join(names)):
        wide = any(name in OPERATIONS or name in PROGRAMS for name in names)
        peer = PEERS[peer_name](wide, quick)
        peer.name = peer_name
        for name in names:
            with left_out_on_error(peer_name, name):
                ready[name] = prepare(peer, name, quick, made)
    pipe.send("prepared")
    pipe.recv()
    for name in list(ready):
        with left_out_on_error(peer_name, name):
            figures[name] = ready.pop(name)()
            peer.release()
    pipe.send(figures)
    pipe.recv()


def takes_part(peer_name, name):
    if name in LIBRARY_WORKLOADS:
        return peer_name in LIBRARY_WORKLOADS[name]
    if name in MODELS:
        return issubclass(PEERS[peer_name], Torch)
    if reason := LEFT_OUT.get((peer_name, name)):
        print(f"{peer_name} is left out of {name}: {reason}", file=sys.stderr)
    return not reason


def measure(peer_names, names, quick):
    """The figures of each workload, by peer. The inputs of all must fit on the device at once."""
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    workers = []
    for peer_name in peer_names:
        own = [name for name in names if takes_part(peer_name, name)]
        count = min(PEERS[peer_name].workers, len(own))
        for share in (own[first::count] for first in range(count)):
            ours, theirs = multiprocessing.Pipe()
            process = multiprocessing.Process(
                target=work, args=(peer_name, share, quick, theirs), daemon=True
            )
            process.start()
            theirs.close()
            workers.append((peer_name, process, ours))
    for _, _, pipe in workers:
        pipe.recv()
    table = {name: {} for name in names}
    for peer_name, _, pipe in workers:
        pipe.send("time")
        for name, figures in pipe.recv().items():
            table[name][peer_name] = figures
    for _, _, pipe in workers:
        pipe.send("exit")
    for _, process, _ in workers:
        process.join()
    return table
