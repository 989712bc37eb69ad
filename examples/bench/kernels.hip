// The unchecked baselines of kernels.rs and streaming.rs, as a HIP or CUDA programmer writes them.

#define KERNEL extern "C" __global__ void
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL saxpy(float a, const float* __restrict__ x, float* __restrict__ y) { y[ID] += a * x[ID]; }
KERNEL saxpy_by_fours(float a, const float4* __restrict__ x, float4* __restrict__ y) {
    float4 p = x[ID], q = y[ID];
    q.x += a * p.x, q.y += a * p.y, q.z += a * p.z, q.w += a * p.w;
    y[ID] = q;
}
KERNEL copy(const float* __restrict__ a, float* __restrict__ c) { c[ID] = a[ID]; }
KERNEL mul(float s, const float* __restrict__ c, float* __restrict__ b) { b[ID] = s * c[ID]; }
KERNEL add(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) { c[ID] = a[ID] + b[ID]; }
KERNEL triad(float s, const float* __restrict__ b, const float* __restrict__ c, float* __restrict__ a) {
    a[ID] = b[ID] + s * c[ID];
}

KERNEL stencil(int n, const float* __restrict__ u, float* __restrict__ out) {
    int x = ID, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * n + x;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1) out[i] = 0.2f * (u[i] + u[i - 1] + u[i + 1] + u[i - n] + u[i + n]);
}

KERNEL tiled_matmul(int n, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int tile = 0; tile < n; tile += 16) {
        left[y][x] = a[row * n + tile + x];
        right[y][x] = b[(tile + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

struct alignas(16) Body { float x, y, z, mass; };

KERNEL gravity(int n, const Body* __restrict__ bodies, float* __restrict__ pulls) {
    __shared__ Body tile[256];
    Body point = bodies[ID];
    float ax = 0, ay = 0, az = 0;
    for (int first = 0; first < n; first += 256) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 256; ++j) {
            float x = tile[j].x - point.x, y = tile[j].y - point.y, z = tile[j].z - point.z;
            float inverse = rsqrtf(x * x + y * y + z * z + 0.01f);
            float strength = tile[j].mass * inverse * inverse * inverse;
            ax += x * strength, ay += y * strength, az += z * strength;
        }
        __syncthreads();
    }
    pulls[3 * ID] = ax, pulls[3 * ID + 1] = ay, pulls[3 * ID + 2] = az;
}

KERNEL histogram(int n, const unsigned char* __restrict__ bytes, unsigned* bins) {
    __shared__ unsigned counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = ID; i < n; i += gridDim.x * blockDim.x) atomicAdd(&counts[bytes[i]], 1u);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

#ifdef __CUDACC_RTC__
#define WAVE 32
#define EXCHANGE(value, bits) __shfl_xor_sync(~0u, value, bits)
#else
#define WAVE warpSize
#define EXCHANGE(value, bits) __shfl_xor(value, bits)
#endif

__device__ unsigned wave_sum(unsigned value) {
    for (int bits = 1; bits < WAVE; bits *= 2) value += EXCHANGE(value, bits);
    return value;
}

KERNEL wave_reduction(int n, const unsigned* __restrict__ numbers, unsigned* total) {
    __shared__ unsigned of_wave[8];
    unsigned sum = 0, wave = threadIdx.x / WAVE, lane = threadIdx.x % WAVE;
    for (int i = ID; i < n; i += gridDim.x * blockDim.x) sum += numbers[i];
    sum = wave_sum(sum);
    if (lane == 0) of_wave[wave] = sum;
    __syncthreads();
    if (wave == 0) {
        sum = wave_sum(lane < 256 / WAVE ? of_wave[lane] : 0);
        if (lane == 0) atomicAdd(total, sum);
    }
}
