"""Runs the differential test's code in NumPy, and compares its values with rocarray's.

python.rs starts this, and describes the messages. Each request calls a method of a `Scope`.
"""

import ast
import collections
import json
import math
import os
import sys
import textwrap
import traceback
import warnings

try:
    import numpy as np
    import scipy
except ImportError as error:
    sys.exit(f"python3: {error}")

# The bits of precision of each type, and the exponent of its smallest subnormal.
FORMATS = {"float16": (11, -24), "bfloat16": (8, -133), "float32": (24, -149), "float64": (53, -1074)}
FORMATS |= {"complex64": FORMATS["float32"], "complex128": FORMATS["float64"]}
HALVES = {"float16": 65504.0, "bfloat16": 2.0**128 - 2.0**120}  # their largest values
KINDS = {"b": "bool", "i": "integer", "u": "integer", "f": "real", "c": "complex"}


class Failure(Exception):
    """A case that does not pass."""


def wide(x):
    return np.asarray(x, np.complex128 if np.iscomplexobj(x) else np.float64)


def magnitude(x):
    """The larger part of each element. Unlike `abs`, it cannot overflow."""
    return np.maximum(abs(np.real(x)), abs(np.imag(x)))


def largest(x):
    return magnitude(x).max(initial=0, where=np.isfinite(x))


def ulp(x, dtype):
    bits, least = FORMATS[dtype]
    exponent = np.where(x == 0, least, np.frexp(magnitude(x))[1] - bits)
    return np.ldexp(1.0, np.maximum(exponent, least))


def rounded(x, dtype):
    """`x` in that type. Halves are held in float32."""
    if dtype not in HALVES:
        return np.asarray(x).astype(dtype)
    x = wide(x)
    x = np.rint(x / ulp(x, dtype)) * ulp(x, dtype)
    return np.where(abs(x) > HALVES[dtype], x * np.inf, x).astype(np.float32)


def agree_in_ulps(ours, want, dtype, ulps, signed_zeros):
    finite = [np.nan_to_num(part, nan=0, posinf=0, neginf=0) for part in (want.real, want.imag)]
    bound, agree = ulps * ulp(magnitude(finite[0] + 1j * finite[1]), dtype), True
    for a, b in (ours.real, want.real), (ours.imag, want.imag):
        same = (a == b) | (np.isnan(a) & np.isnan(b)) | (abs(a - b) <= bound)
        if signed_zeros:
            same &= (a != 0) | (b != 0) | (np.signbit(a) == np.signbit(b))
        agree = agree & same
    return agree


def agree_within(ours, want, bound):
    agree = np.isfinite(ours) & np.isfinite(want) & (abs(ours - want) <= bound)
    if np.iscomplexobj(want):
        return agree | (~np.isfinite(ours) & ~np.isfinite(want))
    return agree | (ours == want) | (np.isnan(ours) & np.isnan(want))


def describe(value):
    if not isinstance(value, np.ndarray):
        return textwrap.shorten(repr(value), 300)
    return f"{value.dtype}{list(value.shape)} {np.array2string(value, threshold=24, floatmode='unique')}"


class Scope:
    """The variables of one `Numpy`. `received` and `sent` are the bytes of the request and the reply."""

    def __init__(self):
        self.clear()

    def clear(self):
        self.variables = {}
        self.received = self.sent = b""

    def decode(self, value):
        if isinstance(value, list):
            return tuple(map(self.decode, value))
        if isinstance(value, str):
            return value
        dtype = "float32" if value["dtype"] in HALVES else value["dtype"]
        elements = np.frombuffer(self.received, dtype, math.prod(value["shape"]), value["start"])
        return elements.reshape(value["shape"]).copy()

    def evaluate(self, code, **more):
        """Runs statements, and gives the value of the last if it is an expression."""
        self.variables |= {"np": np, "scipy": scipy, "wide": wide, "largest": largest}
        tree = ast.parse(textwrap.dedent(code).strip())
        last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.parse("None").body[0].value
        exec(compile(tree, "<case>", "exec"), self.variables)
        return eval(compile(ast.Expression(last), "<case>", "eval"), self.variables | more)

    def fail(self, code, reason, shape=None, position=None):
        """Reports the variables that `code` names, with the element at `position` of those that broadcast."""
        tree = ast.parse(textwrap.dedent(code).strip())
        for name in sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}):
            value = self.variables.get(name, np)
            if callable(value) or isinstance(value, type(np)):
                continue
            reason += f"\n  {name} = {describe(value)}"
            if position and isinstance(value, np.ndarray) and 0 < value.ndim <= len(shape):
                if all(own in (1, full) for own, full in zip(value.shape[::-1], shape[::-1])):
                    reason += f"\n  {name} there = {np.broadcast_to(value, shape)[position]!s}"
        raise Failure(reason)

    def assign(self, name, value):
        value = self.decode(value)
        # A scalar can be an axis, a length or a key.
        self.variables[name] = value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value

    def run(self, code):
        self.evaluate(code)

    def fetch(self, code, dtype, several):
        values = self.evaluate(code)
        arrays = [rounded(value, dtype) for value in (values if several else [values])]
        self.sent = b"".join(array.tobytes() for array in arrays)
        return [array.shape for array in arrays]

    def holds(self, code):
        if not np.all(self.evaluate(code)):
            self.fail(code, "this is false")

    def raises(self, code):
        try:
            value = self.evaluate(code)
        except (SyntaxError, NameError, AttributeError):
            raise  # a mistake in the test
        except Exception:
            return
        self.fail(code, f"NumPy raised no error, and gave {describe(value)}")

    def compare(self, value, code, rule):
        self.compare_with(value, self.evaluate(code), code, rule, "")

    def compare_with(self, value, want, code, rule, label):
        if isinstance(value, list):
            if len(value) != len(want):
                self.fail(code, f"{label}we give {len(value)} results, and NumPy {len(want)}")
            for number, pair in enumerate(zip(value, want)):
                self.compare_with(*pair, code, rule, f"{label}result {number}: ")
            return
        ours, want, dtype = self.decode(value), np.asarray(want), value["dtype"]
        if (ours.shape, KINDS[ours.dtype.kind]) != (want.shape, KINDS.get(want.dtype.kind)):
            self.fail(code, f"{label}we give {describe(ours)}\nNumPy gives {describe(want)}")
        if dtype not in FORMATS:
            agree = ours == want
        else:
            want, (bits, least) = rounded(want, dtype), FORMATS[dtype]
            if "bound" in rule:
                bound = self.evaluate(rule["bound"], want=wide(want), eps=2.0 ** (1 - bits), tiny=2.0**least)
                agree = agree_within(wide(ours), wide(want), np.broadcast_to(bound, want.shape))
            else:
                agree = agree_in_ulps(wide(ours), wide(want), dtype, **rule)
        wrong = [tuple(position) for position in np.argwhere(~agree).tolist()]
        if wrong:
            lines = [f"{label}{len(wrong)} of {ours.size} elements of {dtype}{list(ours.shape)} differ, under {rule}"]
            lines += [f"  at {list(at)} we give {ours[at]!s}, and NumPy {want[at]!s}" for at in wrong[:4]]
            self.fail(code, "\n".join(lines), ours.shape, wrong[0])


def serve():
    # What a case or a library prints goes to standard error, and not into the replies.
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    warnings.simplefilter("ignore")
    scopes = collections.defaultdict(Scope)

    def send(reply, data=b""):
        replies.write(json.dumps(reply | {"size": len(data)}).encode() + b"\n" + data)
        replies.flush()

    send({})
    while line := requests.readline():
        request = json.loads(line)
        scope = scopes[request.pop("scope")]
        scope.received, scope.sent = requests.read(request.pop("size")), b""
        try:
            reply = {"result": getattr(scope, request.pop("call"))(**request)}
        except Failure as failure:
            reply = {"failure": str(failure)}
        except Exception:
            reply = {"failure": traceback.format_exc(limit=-2)}
        send(reply, scope.sent)


serve()
