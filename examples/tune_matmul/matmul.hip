// C = A × B for square, row-major matrices whose size is a multiple of TILE and of DEPTH.
//
// A group computes a TILE × TILE block of C, and each work-item WORK × WORK outputs of it. The group
// walks along the shared dimension DEPTH elements at a time.

template <int TILE, int WORK, int DEPTH>
__global__ void __launch_bounds__(TILE / WORK * TILE / WORK)
matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
    constexpr int SIDE = TILE / WORK;
    __shared__ float rows[TILE][DEPTH], columns[DEPTH][TILE];
    const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    float sums[WORK][WORK] = {};

    for (int start = 0; start < n; start += DEPTH) {
        for (int i = y * SIDE + x; i < TILE * DEPTH; i += SIDE * SIDE) {
            rows[i / DEPTH][i % DEPTH] = a[size_t(top + i / DEPTH) * n + start + i % DEPTH];
            columns[i / TILE][i % TILE] = b[size_t(start + i / TILE) * n + left + i % TILE];
        }
        __syncthreads();
#pragma unroll 16
        for (int k = 0; k < DEPTH; ++k) {
#pragma unroll
            for (int i = 0; i < WORK * WORK; ++i)
                sums[i / WORK][i % WORK] += rows[y + i / WORK * SIDE][k] * columns[k][x + i % WORK * SIDE];
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < WORK * WORK; ++i)
        c[size_t(top + y + i / WORK * SIDE) * n + left + x + i % WORK * SIDE] = sums[i / WORK][i % WORK];
}
