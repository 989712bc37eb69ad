"""The twelve programs of bench/programs. Every call starts from the same inputs.

Each function takes a peer and the sizes. It gives the function to time, which returns a tuple of
arrays, and then that function's arguments.
"""

import math

from .libraries import Jax, Torch, TorchCompile

# Name: the function, the full sizes and the quick ones.
PROGRAMS = {}


def program(full, quick):
    return lambda make: PROGRAMS.setdefault(make.__name__, (make, full, quick))[0]


class Index:
    """NumPy's `s_`, in a form that torch.compile can trace."""

    def __getitem__(self, index):
        return index


S = Index()


def noise(peer, shape, seed, scale=1.0, shift=0.0, dtype="float64"):
    def make(seed):
        h = (peer.arange(math.prod(shape)) * 2654435761 + seed * 40503) % 1000003
        unit = peer.cast(h * h % 1000003 % 8192, "float64") / 8192.0
        return peer.cast(unit * scale + shift, dtype).reshape(shape)

    return peer.program(make)(seed)


def checksum(peer, outputs):
    """The sum over all outputs of |x[i]| * (1 + i % 7), in row-major order."""

    @peer.program
    def weigh(x):
        flat = x.reshape(-1)
        parts = (abs(peer.cast(flat[k::7], "float64")).sum() for k in range(min(7, len(flat))))
        return sum((k + 1) * part for k, part in enumerate(parts))

    return sum(float(weigh(x)) for x in outputs)


@program((2800, 500), (12, 3))
def jacobi_2d(peer, n, steps):
    put = peer.put

    @peer.kernel
    def sweep(a, b):
        total = a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1]
        return put(b, S[1:-1, 1:-1], 0.2 * total)

    def step(_, state):
        b = sweep(*state)
        return sweep(b, state[0]), b

    def run(a, b):
        return peer.loop(0, steps, step, (peer.copy(a), peer.copy(b)))[:1]

    return run, noise(peer, (n, n), 1), noise(peer, (n, n), 2)


@program((1000, 1200, 500), (8, 10, 4))
def fdtd_2d(peer, nx, ny, steps):
    put, add = peer.put, peer.add

    @peer.kernel
    def step(source, ex, ey, hz):
        ey = put(ey, 0, source)
        ey = add(ey, S[1:], -0.5 * (hz[1:] - hz[:-1]))
        ex = add(ex, S[:, 1:], -0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, add(hz, S[:-1, :-1], -0.7 * curl)

    def run(source, *fields):
        start = tuple(map(peer.copy, fields))
        return peer.loop(0, steps, lambda t, state: step(source[t], *state), start)

    return run, noise(peer, (steps,), 4), *(noise(peer, (nx, ny), seed) for seed in (1, 2, 3))


@program((512, 512, 160), (6, 5, 4))
def hdiff(peer, i, j, k):
    np = peer.np

    @peer.kernel
    def run(f, coeff):
        lap = 4.0 * f[1:-1, 1:-1] - (f[2:, 1:-1] + f[:-2, 1:-1] + f[1:-1, 2:] + f[1:-1, :-2])
        r = lap[1:, 1:-1] - lap[:-1, 1:-1]
        fx = np.where(r * (f[2:-1, 2:-2] - f[1:-2, 2:-2]) > 0, 0.0, r)
        r = lap[1:-1, 1:] - lap[1:-1, :-1]
        fy = np.where(r * (f[2:-2, 2:-1] - f[2:-2, 1:-2]) > 0, 0.0, r)
        return (f[2:-2, 2:-2] - coeff * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1]),)

    return run, noise(peer, (i + 4, j + 4, k), 1), noise(peer, (i, j, k), 2)


def star(a):
    """The centre, east, west, north and south views of a grid."""
    return a[1:-1, 1:-1], a[1:-1, 2:], a[1:-1, :-2], a[2:, 1:-1], a[:-2, 1:-1]


@program((101, 50, 50), (9, 2, 3))
def cavity_flow(peer, n, steps, sweeps):
    put, h = peer.put, 2.0 / (n - 1)
    dt, nu = h * h, 0.1

    @peer.kernel
    def forcing(u, v):
        (_, ue, uw, un, us), (_, ve, vw, vn, vs) = star(u), star(v)
        ux, uy = (ue - uw) / (2 * h), (un - us) / (2 * h)
        vx, vy = (ve - vw) / (2 * h), (vn - vs) / (2 * h)
        return (ux + vy) / dt - ux * ux - 2.0 * uy * vx - vy * vy

    @peer.kernel
    def relax(p, b):
        _, pe, pw, pn, ps = star(p)
        p = put(p, S[1:-1, 1:-1], 0.25 * (pe + pw + pn + ps) - 0.25 * h * h * b)
        p = put(p, S[:, -1], p[:, -2])
        p = put(p, 0, p[1])
        p = put(p, S[:, 0], p[:, 1])
        return put(p, -1, 0.0)

    @peer.kernel
    def advance(u, v, p):
        (uc, ue, uw, un, us), (vc, ve, vw, vn, vs) = star(u), star(v)
        _, pe, pw, pn, ps = star(p)
        u1 = uc - dt / h * (uc * (uc - uw) + vc * (uc - us) + 0.5 * (pe - pw))
        u1 = u1 + nu * dt / (h * h) * (ue + uw + un + us - 4.0 * uc)
        v1 = vc - dt / h * (uc * (vc - vw) + vc * (vc - vs) + 0.5 * (pn - ps))
        v1 = v1 + nu * dt / (h * h) * (ve + vw + vn + vs - 4.0 * vc)
        return put(put(u, S[1:-1, 1:-1], u1), -1, 1.0), put(v, S[1:-1, 1:-1], v1)

    def step(_, state):
        u, v, p = state
        b = forcing(u, v)
        p = peer.loop(0, sweeps, lambda _, p: relax(p, b), p)
        return (*advance(u, v, p), p)

    def run(*fields):
        return peer.loop(0, steps, step, tuple(map(peer.copy, fields)))

    return run, *(peer.zeros((n, n)) for _ in "uvp")


@program((100_000_000,), (100,))
def arc_distance(peer, n):
    np = peer.np

    @peer.kernel
    def run(t1, p1, t2, p2):
        h = np.sin((t2 - t1) / 2.0) ** 2 + np.cos(t1) * np.cos(t2) * np.sin((p2 - p1) / 2.0) ** 2
        return (2.0 * np.arctan2(np.sqrt(h), np.sqrt(1.0 - h)),)

    return run, *(noise(peer, (n,), seed) for seed in (1, 2, 3, 4))


@program((64, 16, 512, 512), (2, 3, 4, 16))
def softmax(peer, *shape):
    rows = peer.softmax
    return peer.kernel(lambda x: (rows(x),)), noise(peer, shape, 1, 4.0, dtype="float32")


@program((8, 3, 30000, 10000, 1000), (4, 3, 12, 10, 8))
def mlp(peer, n, c, s0, s1, s2):
    relu, rows = peer.relu, peer.softmax

    def matrix(r, c, seed):
        return noise(peer, (r, c), seed, 4.0 / math.sqrt(r), -2.0 / math.sqrt(r), "float32")

    def bias(n, seed):
        return noise(peer, (n,), seed, 1.0, -0.5, "float32")

    @peer.kernel
    def run(x, w1, w2, w3, b1, b2, b3):
        return (rows(relu(relu(x @ w1 + b1) @ w2 + b2) @ w3 + b3),)

    weights = matrix(c, s0, 2), matrix(s0, s1, 3), matrix(s1, s2, 4)
    return run, matrix(n, c, 1), *weights, bias(s0, 5), bias(s1, 6), bias(s2, 7)


def separations(pos):
    return [pos[:, c] - pos[:, c : c + 1] for c in range(3)]


@program((4096, 20), (8, 2))
def nbody(peer, n, steps):
    np, dt = peer.np, 0.01

    def accelerations(pos, mass):
        dx, dy, dz = separations(pos)
        w = mass * (dx * dx + dy * dy + dz * dz + 0.01) ** -1.5
        return np.stack([(dx * w).sum(1), (dy * w).sum(1), (dz * w).sum(1)], 1)

    @peer.kernel
    def step(pos, vel, acc, mass):
        vel = vel + acc * (dt / 2)
        pos = pos + vel * dt
        acc = accelerations(pos, mass)
        vel = vel + acc * (dt / 2)
        (dx, dy, dz), m = separations(pos), mass[:, None]
        r = np.sqrt(dx * dx + dy * dy + dz * dz)
        potential = np.triu(np.where(r > 0, -(m * mass) / r, 0.0), 1).sum()
        return pos, vel, acc, np.stack([0.5 * (m * vel * vel).sum(), potential])

    first = peer.kernel(accelerations)

    def run(pos, vel, mass):
        def body(t, state):
            pos, vel, acc, energy = step(*state[:3], mass)
            return pos, vel, acc, peer.put(state[3], t, energy)

        vel = vel - (mass[:, None] * vel).mean(0) / mass.mean()
        return peer.loop(0, steps, body, (pos, vel, first(pos, mass), peer.zeros((steps, 2))))[::3]

    mass = noise(peer, (n,), 3, 20.0 / n, 10.0 / n)
    return run, noise(peer, (n, 3), 1, 4.0, -2.0), noise(peer, (n, 3), 2, 1.0, -0.5), mass


@program((1000, 200), (12, 8))
def mandelbrot1(peer, n, iterations):
    np, zeros = peer.np, peer.zeros
    lines = peer.linspace(-2.25, 0.75, n), peer.linspace(-1.25, 1.25, n)

    def run(x, y):
        c = x + y[:, None] * 1j

        def body(i, state):
            z, count = state
            inside = abs(z) < 2.0
            return np.where(inside, z * z + c, z), np.where(inside, i, count)

        start = zeros((n, n), "complex128"), zeros((n, n), "int64")
        count = peer.loop(0, iterations, body, start)[1]
        return (np.where(count == iterations - 1, 0, count),)

    if not isinstance(peer, TorchCompile):
        return run, *lines

    # Inductor generates no code for complex numbers.
    @peer.kernel
    def step(re, im, count, x, y, i):
        inside = re * re + im * im < 4.0
        new_re = np.where(inside, re * re - im * im + x, re)
        return new_re, np.where(inside, 2.0 * re * im + y, im), np.where(inside, i, count)

    # Each step's number is a tensor of its own: an int would compile again, and Inductor copies a
    # view that is not aligned.
    numbers = [i.clone() for i in peer.arange(iterations).split(1)]

    def run_real(x, y):
        y, start = y[:, None], (zeros((n, n)), zeros((n, n)), zeros((n, n), "int64"))
        count = peer.loop(0, iterations, lambda i, state: step(*state, x, y, numbers[i]), start)[2]
        return (np.where(count == iterations - 1, 0, count),)

    return run_real, *lines


@program((50_000_000, 1000), (200, 10))
def azimint_hist(peer, n, bins):
    np = peer.np

    def run(data, radius):
        return (np.histogram(radius, bins, weights=data)[0] / np.histogram(radius, bins)[0],)

    # torch.histogram has no CUDA kernel, and torch.histc takes no weights.
    @peer.kernel
    def bin_of(radius):
        low, high = radius.min(), radius.max()
        return ((radius - low) * (bins / (high - low))).to(np.int32).clamp(max=bins - 1)

    def run_torch(data, radius):
        i = bin_of(radius)
        return (np.bincount(i, data, bins) / np.bincount(i, minlength=bins),)

    inputs = noise(peer, (n,), 1), noise(peer, (n,), 2)
    return run_torch if isinstance(peer, Torch) else run, *inputs


@program((18000, 22000), (9, 11))
def atax(peer, m, n):
    return peer.kernel(lambda a, x: ((a @ x) @ a,)), noise(peer, (m, n), 1), noise(peer, (n,), 2)


@program((4000,), (8,))
def durbin(peer, n):
    np, put, add = peer.np, peer.put, peer.add

    def advance(rk, r_back, y, alpha, beta):
        beta = beta * (1.0 - alpha * alpha)
        alpha = -(rk + (r_back * y).sum()) / beta
        return alpha * np.flip(y, (0,)), alpha, beta

    compiled = peer.kernel(advance, dynamic=True)

    def run(r):
        back, alpha, beta = np.flip(r, (0,)), -r[0], peer.zeros(()) + 1.0
        y = put(peer.zeros((n,)), 0, alpha)
        for k in range(1, n):
            step = compiled if k > 1 else advance  # A length of 1 would compile again.
            change, alpha, beta = step(r[k], back[n - k :], y[:k], alpha, beta)
            y = put(add(y, S[:k], change), k, alpha)
        return (y,)

    # JAX's shapes are static, so this relies on y being zero from k on.
    def run_jax(r):
        def body(k, state):
            y, alpha, beta = state
            beta = beta * (1.0 - alpha * alpha)
            alpha = -(r[k] + np.roll(r[::-1], k) @ y) / beta
            return put(y + alpha * np.roll(y[::-1], k), k, alpha), alpha, beta

        start = put(peer.zeros((n,)), 0, -r[0]), -r[0], np.ones((), "float64")
        return peer.loop(1, n, body, start)[:1]

    r = 1.0 / (peer.cast(peer.arange(n), "float64") + 2.0)
    return run_jax if isinstance(peer, Jax) else run, r
