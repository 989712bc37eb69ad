"""The workloads of bench/models/layers.rs, in the form of those in models.py."""

from .models import MODELS, noise


def model(make):
    return MODELS.setdefault(make.__name__, make)


def features(peer, size):
    return noise(peer, size((32, 64, 56, 56), (2, 6, 5, 5)), 1, 2.0)


def functional(peer):
    """PyTorch's layers, with cuDNN's fastest algorithms that do not round to TF32."""
    peer.np.backends.cudnn.allow_tf32 = False
    peer.np.backends.cudnn.benchmark = True
    return peer.np.nn.functional


@model
def conv2d(peer, size):
    F, x = functional(peer), features(peer, size)
    weights = noise(peer, (x.shape[1], x.shape[1], 3, 3), 2, 0.1)
    layer = peer.kernel(lambda x, weights: F.conv2d(x, weights, padding=1))
    return lambda: layer(x, weights), 20, 1


@model
def conv2d_bias(peer, size):
    batch, side, inputs, outputs, window = size((8, 256, 3, 16, 20), (2, 8, 3, 6, 3))
    F, x = functional(peer), noise(peer, (batch, side, side, inputs), 1, 2.0)
    weights = noise(peer, (window, window, inputs, outputs), 2, 0.1)
    bias = noise(peer, (outputs,), 3, 1.0)

    @peer.kernel
    def layer(x, weights, bias):
        y = F.conv2d(x.permute(0, 3, 1, 2), weights.permute(3, 2, 0, 1), bias)
        return y.permute(0, 2, 3, 1)

    return lambda: layer(x, weights, bias), 10, 1


@model
def attention_f16(peer, size):
    F, shape = functional(peer), size((8, 16, 2048, 64), (1, 2, 20, 8))
    q, k, v = (noise(peer, shape, seed, 2.0).half() for seed in (1, 2, 3))
    layer = peer.kernel(lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True))
    return lambda: layer(q, k, v), 20, 1


@model
def max_pool2d(peer, size):
    F, x = functional(peer), features(peer, size)
    layer = peer.kernel(lambda x: F.max_pool2d(x, 3, 2, 1))
    return lambda: layer(x), 50, 1


@model
def avg_pool2d(peer, size):
    F, x = functional(peer), features(peer, size)
    layer = peer.kernel(lambda x: F.avg_pool2d(x, 2))
    return lambda: layer(x), 50, 1
