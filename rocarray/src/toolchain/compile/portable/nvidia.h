// What HIP has and CUDA lacks.

// libcu++ defines INT_MAX and its kin again, in another spelling.
#pragma nv_diag_suppress 47

#define __HIP_PLATFORM_NVIDIA__ 1
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#ifdef __has_builtin
#if __has_builtin(__builtin_bit_cast)
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#endif
#endif
// Unlike those above, these are not constant expressions.
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#endif

// HIP's wave operations act on the lanes that are running together. CUDA has retired these names,
// but still declares some, and its C++ library uses others for types. So they are only renamed.
#define ROCARRAY_WAVE(name, Result) \
    template <class... Operands> __device__ __forceinline__ Result __rocarray_##name(Operands... operands) { \
        return __##name##_sync(__activemask(), operands...); \
    }
ROCARRAY_WAVE(shfl, auto)
ROCARRAY_WAVE(shfl_up, auto)
ROCARRAY_WAVE(shfl_down, auto)
ROCARRAY_WAVE(shfl_xor, auto)
ROCARRAY_WAVE(all, int)
ROCARRAY_WAVE(any, int)
ROCARRAY_WAVE(ballot, unsigned long long)
#undef ROCARRAY_WAVE
#define __shfl __rocarray_shfl
#define __shfl_up __rocarray_shfl_up
#define __shfl_down __rocarray_shfl_down
#define __shfl_xor __rocarray_shfl_xor
#define __all __rocarray_all
#define __any __rocarray_any
#define __ballot __rocarray_ballot

__device__ __forceinline__ unsigned __lane_id() {
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

#define unsafeAtomicAdd atomicAdd
#define safeAtomicAdd atomicAdd

// Arithmetic on float4 and its kin. These are templates, so a source's own operators win.
template <class Vector> struct __rocarray_lanes {};
#define ROCARRAY_LANES(name, count) \
    template <> struct __rocarray_lanes<name##count> { \
        typedef name##count Vector; \
        typedef decltype(name##count::x) Scalar; \
    };
#define ROCARRAY_VECTORS(name) ROCARRAY_LANES(name, 2) ROCARRAY_LANES(name, 3) ROCARRAY_LANES(name, 4)
ROCARRAY_VECTORS(int)
ROCARRAY_VECTORS(uint)
ROCARRAY_VECTORS(float)
ROCARRAY_LANES(double, 2)
ROCARRAY_LANES(double, 3)
#undef ROCARRAY_VECTORS
#undef ROCARRAY_LANES

#define ROCARRAY_EACH(name, ...) \
    for (unsigned lane = 0; lane < sizeof(V) / sizeof(name.x); ++lane) __VA_ARGS__; \
    return name;
#define ROCARRAY_SCALAR typename __rocarray_lanes<V>::Scalar
#define ROCARRAY_FN template <class V> __device__ __forceinline__ typename __rocarray_lanes<V>::Vector
#define ROCARRAY_OPERATOR(op) \
    ROCARRAY_FN& operator op##=(V& a, V b) { ROCARRAY_EACH(a, (&a.x)[lane] op##= (&b.x)[lane]) } \
    ROCARRAY_FN& operator op##=(V& a, ROCARRAY_SCALAR b) { ROCARRAY_EACH(a, (&a.x)[lane] op##= b) } \
    ROCARRAY_FN operator op(V a, V b) { return a op##= b; } \
    ROCARRAY_FN operator op(V a, ROCARRAY_SCALAR b) { return a op##= b; } \
    ROCARRAY_FN operator op(ROCARRAY_SCALAR a, V b) { ROCARRAY_EACH(b, (&b.x)[lane] = a op (&b.x)[lane]) }
ROCARRAY_OPERATOR(+)
ROCARRAY_OPERATOR(-)
ROCARRAY_OPERATOR(*)
ROCARRAY_OPERATOR(/)
ROCARRAY_FN operator-(V a) { ROCARRAY_EACH(a, (&a.x)[lane] = -(&a.x)[lane]) }
#undef ROCARRAY_OPERATOR
#undef ROCARRAY_FN
#undef ROCARRAY_SCALAR
#undef ROCARRAY_EACH
