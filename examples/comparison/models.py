"""The workloads of bench/models, for PyTorch alone.

Each function takes the peer, and `size`, which picks the full or the quick one of two sizes. It
gives the function to time, the calls in a batch, and the number that divides a call's time.
torch.compile compiles one transformer block and uses it for all layers.
"""

import itertools
import math

from .libraries import TorchCompile


def noise(peer, shape, seed, scale):
    h = (peer.arange(math.prod(shape)) * 2654435761 + seed * 40503) & 0xFFFFFFFF
    h = ((h ^ (h >> 15)) * 0x2C1B3C6D) & 0xFFFFFFFF
    return ((((h ^ (h >> 12)) >> 8).float() / 16777216.0 - 0.5) * scale).reshape(shape)


def checksum(result):
    """The mean magnitude."""
    return result.float().abs().mean().item()


def graphed(peer, run):
    """Calls `run` twice, as a capture requires, and gives a function that replays its graph."""
    if peer.device != "cuda":
        run()
        run()
        return run
    cuda = peer.np.cuda
    side = cuda.Stream()
    side.wait_stream(cuda.current_stream())
    with cuda.stream(side):
        run()
        run()
    cuda.current_stream().wait_stream(side)
    graph = cuda.CUDAGraph()
    with cuda.graph(graph):
        result = run()

    def replay():
        graph.replay()
        return result

    # The graph has only the addresses of the tensors that `run` holds.
    replay.keeps_alive = run
    return replay


class Gpt2:
    def __init__(self, peer, size, batch, length):
        layers, d, heads, vocabulary = size((12, 768, 12, 50257), (2, 8, 2, 50))
        torch, F, seeds = peer.np, peer.np.nn.functional, itertools.count(1)
        weights = lambda *shape: noise(peer, shape, next(seeds), 0.07)
        norm = lambda: [weights(d) + 1, weights(d)]
        linear = lambda inputs, outputs: [weights(inputs, outputs), weights(outputs)]
        attention = lambda: norm() + linear(d, 3 * d) + linear(d, d)
        self.wte, self.wpe = weights(vocabulary, d), weights(1024, d)
        blocks = [attention() + norm() + linear(d, 4 * d) + linear(4 * d, d) for _ in range(layers)]
        ln, shape = norm(), (batch, heads, length, d // heads)
        caches = [[peer.zeros(shape, "float32") for _ in "kv"] for _ in range(layers)]
        self.tokens = ((peer.arange(batch * length) * 7919 + 13) % vocabulary).view(batch, length)

        @peer.kernel
        def block(x, p, keys, values, at, mask):
            qkv = torch.addmm(p[3], F.layer_norm(x, (d,), p[0], p[1]), p[2])
            q, k, v = qkv.view(batch, -1, 3, heads, d // heads).permute(2, 0, 3, 1, 4).unbind(0)
            if at is None:
                keys.copy_(k)
                values.copy_(v)
                y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
            elif mask is None:
                keys[:, :, at : at + 1] = k
                values[:, :, at : at + 1] = v
                y = F.scaled_dot_product_attention(q, keys[:, :, : at + 1], values[:, :, : at + 1])
            else:
                keys.index_copy_(2, at, k)
                values.index_copy_(2, at, v)
                y = F.scaled_dot_product_attention(q, keys, values, attn_mask=mask)
            x = x + torch.addmm(p[5], y.transpose(1, 2).reshape(-1, d), p[4])
            up = torch.addmm(p[9], F.layer_norm(x, (d,), p[6], p[7]), p[8])
            return x + torch.addmm(p[11], F.gelu(up, approximate="tanh"), p[10])

        def logits(x, at=None, mask=None):
            """`at` is None for a prefill, a number, or a tensor that comes with `mask`."""
            x = x.view(-1, d)
            for p, cache in zip(blocks, caches):
                x = block(x, p, *cache, at, mask)
            return F.layer_norm(x.view(batch, -1, d)[:, -1], (d,), *ln) @ self.wte.T

        self.logits = torch.no_grad()(logits)


def gpt2_prefill(peer, size):
    batch, length = size((8, 512), (2, 4))
    model = Gpt2(peer, size, batch, length)
    return lambda: model.logits(model.wte[model.tokens] + model.wpe[:length]), 3, 1


def gpt2_decode_graph(peer, size):
    n = size(64, 3)
    model, at, places = Gpt2(peer, size, 1, n), peer.arange(n), [(i, None) for i in range(n)]
    if isinstance(peer, TorchCompile):
        places = [(at[i : i + 1].clone(), (at <= i).view(1, 1, 1, n)) for i in range(n)]

    def run():
        token = model.tokens[0, :1]
        for i, place in enumerate(places):
            x = peer.np.nn.functional.embedding(token, model.wte) + model.wpe[i]
            logits = model.logits(x, *place)
            token = logits.argmax(1)
        return logits

    return graphed(peer, run), 1, n


def mlp_train_step_graph(peer, size):
    """Autograd and the fused Adam. The first replay is the third step."""
    torch, (batch, features, hidden) = peer.np, size((512, 784, 1024), (4, 12, 8))
    shapes = [(features, hidden), (hidden,), (hidden, hidden), (hidden,), (hidden, 10), (10,)]
    p = [noise(peer, shape, i + 1, 0.07).clone().requires_grad_() for i, shape in enumerate(shapes)]
    x, labels = noise(peer, (batch, features), 99, 2.0), peer.arange(batch) * 7 % 10
    on_gpu = peer.device == "cuda"
    adam = torch.optim.Adam(p, lr=1e-3, fused=on_gpu, capturable=on_gpu)

    @peer.kernel
    def cross_entropy(p, x, labels):
        x = torch.addmm(p[1], x, p[0]).relu()
        x = torch.addmm(p[3], x, p[2]).relu()
        return torch.nn.functional.cross_entropy(torch.addmm(p[5], x, p[4]), labels)

    def run():
        adam.zero_grad(set_to_none=True)
        loss = cross_entropy(p, x, labels)
        loss.backward()
        adam.step()
        return loss.detach()

    return graphed(peer, run), 50, 1


def matmul_f16_graph(peer, size):
    n = size(4096, 16)
    a, b = (noise(peer, (n, n), seed, 1.0).half() for seed in (1, 2))
    return graphed(peer, lambda: a @ b), 20, 1


MODELS = {
    make.__name__: make
    for make in (gpt2_prefill, gpt2_decode_graph, mlp_train_step_graph, matmul_f16_graph)
}
# rocarray's blocks are compared with PyTorch's fastest way, which is a graph.
FROM_GRAPH = {"gpt2_decode": "gpt2_decode_graph", "mlp_train_step": "mlp_train_step_graph"}
