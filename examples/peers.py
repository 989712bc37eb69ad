"""Times PyTorch, torch.compile, CuPy and JAX on the benchmark's array workloads.

    python3 examples/peers.py [--peers torch,cupy] [--json FILE] [--bench PROGRAM] [WORKLOAD ...]

The names `operations`, `numpy`, `programs`, `models` and `blocks` stand for groups of workloads, as
they do in the benchmark. `first_calls` is the median first call of the twelve programs, against JAX's.

Each figure is the median wall time per call, in microseconds, of batches that end in a wait for
the device. Results are allocated by the call and stay on the device. With --bench, the Rust
benchmark then runs the same workloads, so that both sets of figures come from one run. The
checksums of the programs and the models must agree.

Importing and compiling take far longer than timing, so worker processes do them side by side, and
then take turns on an idle device. JAX compiles the programs in its turn, since those first calls
are timed. A peer that is not installed is reported and left out.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys

from comparison import goals, workers
from comparison.arrays import EVERYDAY, LIBRARY_WORKLOADS, NUMPY, OPERATIONS, WORKLOADS
from comparison.libraries import PEERS
from comparison.models import FROM_GRAPH, MODELS
from comparison.programs import PROGRAMS

GROUPS = {"operations": EVERYDAY, "numpy": NUMPY, "programs": PROGRAMS}
GROUPS["models"] = sorted([*MODELS, *FROM_GRAPH])
GROUPS["blocks"] = [*PROGRAMS, *GROUPS["models"], "gather_fused", "min_max_sum", "linear_relu_f16"]
NAMES = [*WORKLOADS, *LIBRARY_WORKLOADS, *PROGRAMS, *GROUPS["models"], "first_calls"]


def run_peers(peer_names, names, quick):
    """The figures of each workload, by peer."""
    needed = list(dict.fromkeys(FROM_GRAPH.get(name, name) for name in names))
    # Each of these sets has workers of its own, so that the inputs of all peers fit on the device.
    sets = [{*WORKLOADS, *LIBRARY_WORKLOADS} - {*OPERATIONS}, {*OPERATIONS}, {*PROGRAMS, *MODELS}]
    # A few operations fit beside the programs, which saves starting the workers again.
    if len(sets[1].intersection(needed)) <= 3:
        sets[1:] = [sets[1] | sets[2]]
    table = {}
    for members in sets:
        chosen = [name for name in needed if name in members]
        table.update(workers.measure(peer_names, chosen, quick))
    if "first_calls" in names:
        table["first_calls"] = first_calls(table, quick) if "jax.jit" in peer_names else {}
    return {name: table[FROM_GRAPH.get(name, name)] for name in names}


def first_calls(table, quick):
    """The median of JAX's first calls, from `table` if that has all of the programs."""
    if not all(name in table for name in PROGRAMS):
        table = workers.measure(["jax.jit"], PROGRAMS, quick)
    firsts = [table[name].get("jax.jit", {}).get("first_us") for name in PROGRAMS]
    return {"jax.jit": {"us": statistics.median(firsts)}} if all(firsts) else {}


def run_bench(program, names, quick):
    """The benchmark's checksum and its first figure in microseconds, for each workload."""
    command = [program, "--json", *names, *(["--quick"] if quick else [])]
    output = subprocess.run(command, stdout=subprocess.PIPE).stdout
    ours = {}
    for workload in json.loads(output or "{}").get("workloads", []):
        name, figures = workload["name"], workload["figures"]
        times = [figure["value"] for figure in figures if figure["unit"] == "us"]
        sums = {"checksum": figure["value"] for figure in figures if figure["name"] == "checksum"}
        if workload["error"]:
            print(f"{name} failed: {workload['error']}", file=sys.stderr)
        elif times:
            ours[name] = {"us": times[0], **sums}
    if missing := [name for name in names if name not in ours]:
        print(f"{program} gave no time for {', '.join(missing)}", file=sys.stderr)
    return ours


def report(peer_names, table, ours):
    """Prints the table, and gives whether all checksums agree."""
    columns, agree = [*peer_names, "rocarray"], True
    print("µs per call".ljust(20), *(column.rjust(13) for column in columns))
    for name, peers in table.items():
        row = {**peers, "rocarray": ours.get(name, {})}
        cells = (f"{row[column]['us']:.1f}" if row.get(column) else "-" for column in columns)
        verdict = goals.verdict(name, peers, ours.get(name))
        print(name.ljust(20), *(cell.rjust(13) for cell in cells), "", verdict)
        if not goals.checksums_agree(name, row):
            agree = False
            print("  CHECKSUMS DIFFER:", {who: row[who].get("checksum") for who in row})
    if verdict := goals.programs_verdict(table, ours):
        print("Geometric mean of the twelve programs:", verdict)
    return agree


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", help=f"any of: {', '.join([*GROUPS, *NAMES])}")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--json", metavar="FILE", help="also write the figures to this file")
    parser.add_argument("--bench", metavar="PROGRAM", help="then run this build of the benchmark")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="use small programs and models, which need no GPU: this only compares checksums",
    )
    options = parser.parse_args()
    groups = (GROUPS.get(name, [name]) for name in options.workloads or NAMES)
    names, peer_names = list(dict.fromkeys(itertools.chain(*groups))), options.peers.split(",")
    for given, known in (names, NAMES), (peer_names, PEERS):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")

    table = run_peers(peer_names, names, options.quick)
    ours = run_bench(options.bench, names, options.quick) if options.bench else {}
    agree = report(peer_names, table, ours)
    if options.json:
        with open(options.json, "w") as file:
            json.dump({"version": 2, "peers": table, "rocarray": ours}, file, indent=2)
    if not any(table.values()):
        sys.exit("no peer could run")
    if not agree or options.bench and len(ours) < len(table):
        sys.exit(1)


if __name__ == "__main__":
    main()
