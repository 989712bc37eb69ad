// The unchecked baselines of applications.rs, as a HIP or CUDA programmer writes them: 32-bit indices,
// aligned vectors, and no tagged values where a sentinel serves. Their arithmetic is in the same order.

#define KERNEL extern "C" __global__ void
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
#define ROW (blockIdx.y * blockDim.y + threadIdx.y)
#define FAR __uint_as_float(0x7f800000)

__device__ unsigned wrap(unsigned i, int d, unsigned n) { return (i + n + d) % n; }

KERNEL lattice(float omega, unsigned ny, unsigned nx, const unsigned char* __restrict__ walls,
               const float* __restrict__ src, float* __restrict__ dst) {
    constexpr int CX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, CY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    constexpr int OPP[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    constexpr float W[9] = {4.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};
    unsigned x = ID, y = ROW;
    if (x >= nx || y >= ny) return;
    float f[9], rho = 0, ux = 0, uy = 0;
#pragma unroll
    for (int q = 0; q < 9; ++q) f[q] = src[(q * ny + wrap(y, -CY[q], ny)) * nx + wrap(x, -CX[q], nx)];
    if (walls[y * nx + x]) {
#pragma unroll
        for (int q = 0; q < 9; ++q) dst[(q * ny + y) * nx + x] = f[OPP[q]];
        return;
    }
#pragma unroll
    for (int q = 0; q < 9; ++q) rho += f[q];
#pragma unroll
    for (int q = 0; q < 9; ++q) ux += f[q] * CX[q] / rho, uy += f[q] * CY[q] / rho;
#pragma unroll
    for (int q = 0; q < 9; ++q) {
        float cu = 3 * (CX[q] * ux + CY[q] * uy);
        float balance = W[q] * rho * (1 + cu + 0.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
        dst[(q * ny + y) * nx + x] = f[q] + omega * (balance - f[q]);
    }
}

__device__ int periodic(int c, int n) {
    int rest = c % n;
    return rest < 0 ? rest + n : rest;
}

KERNEL cell_list(unsigned len, int n, float side, const unsigned* __restrict__ start, const unsigned* __restrict__ end,
                 const float* __restrict__ pos, float* __restrict__ out) {
    unsigned i = ID;
    if (i >= len) return;
    float p[3], f[3] = {};
    int home[3];
    for (int k = 0; k < 3; ++k) p[k] = pos[3 * i + k], home[k] = p[k] / side * n;
    for (int dz = -1; dz <= 1; ++dz)
        for (int dy = -1; dy <= 1; ++dy)
            for (int dx = -1; dx <= 1; ++dx) {
                int cell = (periodic(home[2] + dz, n) * n + periodic(home[1] + dy, n)) * n + periodic(home[0] + dx, n);
                for (int j = start[cell], last = end[cell]; j < last; ++j) {
                    if (j == i) continue;
                    float d[3];
                    for (int k = 0; k < 3; ++k) d[k] = p[k] - pos[3 * j + k], d[k] -= side * roundf(d[k] / side);
                    float r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
                    if (r2 < 6.25f) {
                        float s6 = 1 / (r2 * r2 * r2), push = 24 * s6 * (2 * s6 - 1) / r2;
                        for (int k = 0; k < 3; ++k) f[k] += push * d[k];
                    }
                }
            }
    for (int k = 0; k < 3; ++k) out[3 * i + k] = f[k];
}

// A leaf's `a` and `b` are its first sphere and their count, and another node's are its children.
struct Node { unsigned is_inner, a, b; float lo[3], hi[3]; };
struct alignas(8) Line { float o[3], d[3]; };

KERNEL bvh(unsigned len, const Node* __restrict__ nodes, const float4* __restrict__ spheres,
           const Line* __restrict__ rays, int* __restrict__ hits) {
    if (ID >= len) return;
    Line ray = rays[ID];
    unsigned stack[32];
    int depth = 0, hit = -1;
    float best = FAR;
    stack[depth++] = 0;
    while (depth > 0) {
        const Node& node = nodes[stack[--depth]];
        if (node.is_inner) {
            float near = 0, far = best;
            for (int a = 0; a < 3; ++a) {
                float t0 = (node.lo[a] - ray.o[a]) / ray.d[a], t1 = (node.hi[a] - ray.o[a]) / ray.d[a];
                near = fmaxf(near, t0 > t1 ? t1 : t0), far = fminf(far, t0 > t1 ? t0 : t1);
            }
            if (near <= far) stack[depth++] = node.a, stack[depth++] = node.b;
        } else {
            for (int k = node.a, last = node.a + node.b; k < last; ++k) {
                float4 s = spheres[k];
                float t = (s.x - ray.o[0]) * ray.d[0] + (s.y - ray.o[1]) * ray.d[1] + (s.z - ray.o[2]) * ray.d[2] - s.w;
                if (t < best) best = t, hit = k;
            }
        }
    }
    hits[ID] = hit;
}

// As large as the Rust's `Result`.
enum Outcome : unsigned short { OCCUPIED, CLAIMED, RESERVED_KEY, FULL };

__device__ Outcome insert(unsigned slots, unsigned* keys, unsigned* counts, unsigned key) {
    if (key == 0) return RESERVED_KEY;
    unsigned mixed = (key ^ key >> 16) * 0x85ebca6b, home = (mixed ^ mixed >> 13) % slots;
    for (unsigned step = 0; step < slots; ++step) {
        unsigned slot = (home + step) % slots, found = atomicCAS(&keys[slot], 0u, key);
        if (found == 0 || found == key) {
            atomicAdd(&counts[slot], 1u);
            return found == 0 ? CLAIMED : OCCUPIED;
        }
    }
    return FULL;
}

KERNEL hash_table(unsigned len, unsigned slots, unsigned* table, unsigned* counts, const unsigned* __restrict__ keys,
                  Outcome* __restrict__ outcomes) {
    if (ID < len) outcomes[ID] = insert(slots, table, counts, keys[ID]);
}

struct Vector { float x, y, z; };
__device__ Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ Vector operator*(Vector a, Vector b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ Vector operator*(Vector a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ Vector unit(Vector a) { return a * (1 / sqrtf(dot(a, a))); }
__device__ Vector reflect(Vector a, Vector normal) { return a - normal * (2 * dot(a, normal)); }

__device__ float uniform(unsigned& state) {
    state = state * 747796405u + 2891336453u;
    unsigned word = (state >> ((state >> 28) + 4) ^ state) * 277803737u;
    return (word >> 8) / 16777216.f;
}

__device__ Vector in_ball(unsigned& state) {
    for (;;) {
        Vector point = Vector{uniform(state), uniform(state), uniform(state)} * 2 - Vector{1, 1, 1};
        if (dot(point, point) < 1) return point;
    }
}

enum Kind { MATTE, METAL, GLASS, LIGHT };
struct Sphere { Vector centre; float radius; Kind kind; Vector colour; float parameter; };

__device__ Vector radiance(int len, const Sphere* __restrict__ scene, Vector origin, Vector direction, unsigned& state) {
    Vector tint = {1, 1, 1};
    for (int bounce = 0; bounce < 8; ++bounce) {
        float best = FAR;
        int hit = -1;
        for (int k = 0; k < len; ++k) {
            Vector offset = scene[k].centre - origin;
            float middle = dot(offset, direction);
            float square = middle * middle - dot(offset, offset) + scene[k].radius * scene[k].radius;
            if (square > 0) {
                float half = sqrtf(square), t = middle - half > 0.001f ? middle - half : middle + half;
                if (t > 0.001f && t < best) best = t, hit = k;
            }
        }
        if (hit < 0) return tint * Vector{0.5f, 0.7f, 1};
        const Sphere& sphere = scene[hit];
        if (sphere.kind == LIGHT) return tint * sphere.colour;
        origin = origin + direction * best;
        Vector outward = unit(origin - sphere.centre);
        bool enters = dot(direction, outward) < 0;
        Vector normal = enters ? outward : outward * -1;
        if (sphere.kind == MATTE) {
            tint = tint * sphere.colour, direction = normal + in_ball(state);
        } else if (sphere.kind == METAL) {
            tint = tint * sphere.colour, direction = reflect(direction, normal) + in_ball(state) * sphere.parameter;
        } else {
            float ratio = enters ? 1 / sphere.parameter : sphere.parameter, cosine = -dot(direction, normal);
            float square = 1 - ratio * ratio * (1 - cosine * cosine);
            direction = square > 0 ? direction * ratio + normal * (ratio * cosine - sqrtf(square)) : reflect(direction, normal);
        }
        direction = unit(direction);
    }
    return {};
}

KERNEL path_tracer(int len, int side, int samples, const Sphere* __restrict__ scene, Vector* __restrict__ image) {
    int x = ID, y = ROW, pixel = y * side + x;
    if (x >= side || y >= side) return;
    Vector total = {};
    for (int sample = 0; sample < samples; ++sample) {
        unsigned state = pixel * samples + sample;
        float u = (x + uniform(state)) / side, v = (y + uniform(state)) / side;
        total = total + radiance(len, scene, {0, 2, -3}, unit({u - 0.5f, 0.2f - v, 1}), state);
    }
    image[pixel] = total * (1.f / samples);
}
