// The common part of HIP's kernel language, for hand-written kernels. It comes after model.h.

#define __global__
#define __device__ __attribute__((externally_visible))
#define __host__
#define __constant__ __device__
#define __shared__ thread_local
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

typedef unsigned long size_t;
struct dim3 { unsigned x, y, z; };
struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };

#define STANDIN_DIM3(field) (dim3{standin::item->field[0], standin::item->field[1], standin::item->field[2]})
#define threadIdx STANDIN_DIM3(local)
#define blockIdx STANDIN_DIM3(group)
#define blockDim STANDIN_DIM3(size)
#define gridDim STANDIN_DIM3(count)
constexpr int warpSize = STANDIN_WAVE_SIZE;

inline void __syncthreads() { standin::meet(standin::barrier); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

// These assume that every lane which has not returned makes the call.
template <class T> T __shfl(T value, int lane) {
    static_assert(sizeof(T) == 4);
    ROC_CONVERGE(~0ull);
    return __builtin_bit_cast(T, unsigned(standin::meet(standin::permute, __builtin_bit_cast(unsigned, value), lane)));
}
template <class T> T __shfl_xor(T value, int bits) { return __shfl(value, standin::item->lane ^ bits); }
template <class T> T __shfl_down(T value, unsigned distance) {
    unsigned lane = standin::item->lane;
    return __shfl(value, lane + distance < warpSize ? lane + distance : lane);
}

template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
template <class T, class V> T atomicAdd(T* address, V value) { return STANDIN_UPDATE(address, T(value), old + v); }
template <class T, class V> T atomicMin(T* address, V value) { return STANDIN_UPDATE(address, T(value), min(old, v)); }
template <class T, class V> T atomicMax(T* address, V value) { return STANDIN_UPDATE(address, T(value), max(old, v)); }

#define STANDIN_C_MATH(name) extern "C" float name##f(float); extern "C" double name(double);
STANDIN_C_MATH(fabs) STANDIN_C_MATH(floor) STANDIN_C_MATH(sqrt) STANDIN_C_MATH(exp) STANDIN_C_MATH(log)
STANDIN_C_MATH(sin) STANDIN_C_MATH(cos) STANDIN_C_MATH(tanh)
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
extern "C" float fmaf(float, float, float), fminf(float, float), fmaxf(float, float), powf(float, float);
