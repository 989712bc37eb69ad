// What NVRTC provides, as roc::hw. The comments in amd.h say what each function promises.

#define ROC_FN __device__ __forceinline__
#define ROC_RUST_FN ROC_FN
#define ROC_KERNEL(size) extern "C" __global__ __launch_bounds__(size) void
#define ROC_KERNEL_BOUNDS(size, groups) extern "C" __global__ __launch_bounds__(size, groups) void
#define ROC_ASSUME(condition) __builtin_assume(condition)
#define ROC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ROC_SHARED __shared__
#define ROC_DYNAMIC_SHARED(name, align) extern __shared__ __align__(align) u8 name[]

namespace roc {

#define ROC_AXES(name, source) \
    template <int Axis> ROC_FN u32 name() { return Axis == 0 ? source.x : Axis == 1 ? source.y : source.z; }
ROC_AXES(local_id, threadIdx)
ROC_AXES(group_id, blockIdx)
ROC_AXES(group_size, blockDim)
ROC_AXES(group_count, gridDim)
#undef ROC_AXES

ROC_FN u32 lane_id() {
    u32 lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    __builtin_assume(lane < 32);
    return lane;
}

ROC_FN u64 opaque(u64 value) {
    asm("" : "+l"(value));
    return value;
}

ROC_FN bool is_private(const void* address) { return __isLocal(address); }

ROC_FN void fence_group() { __threadfence_block(); }
ROC_FN void fence_device() { __threadfence(); }
ROC_FN void fence_system() { __threadfence_system(); }

#ifdef ROC_SPLIT_BARRIERS
// `__syncthreads` tells the compiler that a wave arrives whole. Lanes that pass it by may then be
// made to wait for the others, and never get to their own barrier or fault.
ROC_FN void barrier() { asm volatile("barrier.sync 0;" ::: "memory"); }
ROC_FN u32 barrier_count(bool vote) {
    u32 count;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.popc.u32 %0, 0, p; }"
                 : "=r"(count) : "r"(u32(vote)) : "memory");
    return count;
}
#else
ROC_FN void barrier() { __syncthreads(); }
ROC_FN u32 barrier_count(bool vote) { return __syncthreads_count(vote); }
#endif

// Votes and shuffles are assembly, because NVRTC may copy a built-in one into both arms of a branch
// that it makes on a lane's value. The wave then meets at each from two places, which is slow, and on
// sm_90 can hang: the assembler of CUDA 13.0 lets the two paths share the register that holds `active`.
ROC_FN Mask ballot(Mask active, bool vote) {
    u32 lanes;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
                 : "=r"(lanes) : "r"(u32(vote)), "r"(u32(active)));
    return lanes & active;
}

namespace hw {

namespace library {
#define ROC_UNARY(name) \
    ROC_FN f32 name(f32 x) { return ::name##f(x); } \
    ROC_FN f64 name(f64 x) { return ::name(x); }
#define ROC_BINARY(name) \
    ROC_FN f32 name(f32 x, f32 y) { return ::name##f(x, y); } \
    ROC_FN f64 name(f64 x, f64 y) { return ::name(x, y); }
ROC_UNARY_MATH(ROC_UNARY)
ROC_BINARY_MATH(ROC_BINARY)
#undef ROC_UNARY
#undef ROC_BINARY
}  // namespace library
using namespace library;

// The library's f64 result can be one unit too great, and so infinite, where one side is negligible.
ROC_FN f32 hypot(f32 x, f32 y) { return library::hypot(x, y); }
ROC_FN f64 hypot(f64 x, f64 y) {
    f64 a = ::fabs(x), b = ::fabs(y);
    return a * 0x1p-27 > b ? a : b * 0x1p-27 > a ? b : library::hypot(x, y);
}

ROC_FN f32 fma(f32 x, f32 y, f32 z) { return ::fmaf(x, y, z); }
ROC_FN f64 fma(f64 x, f64 y, f64 z) { return ::fma(x, y, z); }
ROC_FN f32 ldexp(f32 x, i32 exponent) { return ::ldexpf(x, exponent); }
ROC_FN f64 ldexp(f64 x, i32 exponent) { return ::ldexp(x, exponent); }
ROC_FN i32 ilogb(f32 x) { return ::ilogbf(x); }
ROC_FN i32 ilogb(f64 x) { return ::ilogb(x); }

template <int Bytes> ROC_FN void copy(void* to, const void* from) { ::memcpy(to, from, Bytes); }

#define ROC_CONVERT(name, To, From, instruction, out, in) \
    ROC_FN To name(From x) { \
        To result; \
        asm(instruction " %0, %1;" : "=" out(result) : in(x)); \
        return result; \
    }
ROC_CONVERT(from_f16, f32, u16, "cvt.f32.f16", "f", "h")
ROC_CONVERT(to_f16, u16, f32, "cvt.rn.f16.f32", "h", "f")
#if __CUDA_ARCH__ >= 800
#define ROC_HAS_TO_BF16
// The instruction for a pair is several times quicker than that for one.
ROC_FN u16 to_bf16(f32 x) {
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(pair) : "f"(x));
    return pair;
}
#endif
ROC_CONVERT(to_i32, i32, f32, "cvt.rzi.s32.f32", "r", "f")
ROC_CONVERT(to_u32, u32, f32, "cvt.rzi.u32.f32", "r", "f")
ROC_CONVERT(to_i64, i64, f32, "cvt.rzi.s64.f32", "l", "f")
ROC_CONVERT(to_u64, u64, f32, "cvt.rzi.u64.f32", "l", "f")
ROC_CONVERT(to_i32, i32, f64, "cvt.rzi.s32.f64", "r", "d")
ROC_CONVERT(to_u32, u32, f64, "cvt.rzi.u32.f64", "r", "d")
ROC_CONVERT(to_i64, i64, f64, "cvt.rzi.s64.f64", "l", "d")
ROC_CONVERT(to_u64, u64, f64, "cvt.rzi.u64.f64", "l", "d")
#undef ROC_CONVERT

// cvt always saturates, but turns NaN into 0 only when both types are 32 bits wide.
template <class To, class From> ROC_FN To to_integer(From x) {
    To result;
    if constexpr (same<To, i32>) result = to_i32(x);
    else if constexpr (same<To, u32>) result = to_u32(x);
    else if constexpr (same<To, i64>) result = to_i64(x);
    else result = to_u64(x);
    return sizeof(To) + sizeof(From) == 8 || x == x ? result : To(0);
}

ROC_FN u32 count_ones(u32 x) { return __popc(x); }
ROC_FN u32 count_ones(u64 x) { return __popcll(x); }
ROC_FN u32 leading_zeros(u32 x) { return __clz(x); }
ROC_FN u32 leading_zeros(u64 x) { return __clzll(x); }
ROC_FN u32 trailing_zeros(u32 x) { return __clz(__brev(x)); }
ROC_FN u32 trailing_zeros(u64 x) { return __clzll(__brevll(x)); }
ROC_FN u32 reverse_bits(u32 x) { return __brev(x); }
ROC_FN u64 reverse_bits(u64 x) { return __brevll(x); }
ROC_FN u32 swap_bytes(u32 x) { return __byte_perm(x, 0, 0x0123); }
ROC_FN u64 mul_high(u64 a, u64 b) { return __umul64hi(a, b); }

typedef uint2 Bytes8;
typedef uint4 Bytes16;

template <class Word> ROC_FN Word read(const Word* address) { return __ldg(address); }
template <class Word> ROC_FN Word load(const Word* address) { return *address; }
template <class Word> ROC_FN void store(Word* address, Word value) { *address = value; }

#define ROC_ATOMIC(name, builtin) \
    template <class T> ROC_FN T name(T* address, T value) { return builtin(address, value); }
ROC_ATOMIC(atomic_add, atomicAdd)
ROC_ATOMIC(atomic_min, atomicMin)
ROC_ATOMIC(atomic_max, atomicMax)
ROC_ATOMIC(atomic_and, atomicAnd)
ROC_ATOMIC(atomic_or, atomicOr)
ROC_ATOMIC(atomic_xor, atomicXor)
ROC_ATOMIC(atomic_swap, atomicExch)
#undef ROC_ATOMIC

// An atomic addition to global memory that sends no old value back. The compiler chooses this by itself
// only in a kernel without fences, and the report of a fault has one.
ROC_FN void accumulate(f32* address, f32 value) {
    asm volatile("red.global.add.f32 [%0], %1;" : : "l"(__cvta_generic_to_global(address)), "f"(value) : "memory");
}
ROC_FN void accumulate(f64* address, f64 value) {
    asm volatile("red.global.add.f64 [%0], %1;" : : "l"(__cvta_generic_to_global(address)), "d"(value) : "memory");
}

template <class T> constexpr bool adds_atomically = __CUDA_ARCH__ >= (same<T, f16> ? 700 : 900);
#define ROC_HALF_ADD(T) \
    ROC_FN T atomic_add(T* address, T value) { \
        u16 old; \
        asm volatile("atom.add.noftz." #T " %0, [%1], %2;" : "=h"(old) : "l"(address), "h"(value.bits) : "memory"); \
        return T{old}; \
    }
ROC_HALF_ADD(f16)
ROC_HALF_ADD(bf16)
#undef ROC_HALF_ADD

template <class T> ROC_FN T atomic_compare_exchange(T* address, T current, T next) {
    return atomicCAS(address, current, next);
}
// PTX gives a volatile access the meaning of a relaxed one at system scope.
template <class T> ROC_FN T atomic_load(const T* address) { return *(const volatile T*)address; }
template <class T> ROC_FN void atomic_store(T* address, T value) { *(volatile T*)address = value; }
template <class T> ROC_FN void store_to_host(T* address, T value) { atomic_store(address, value); }
template <class T> ROC_FN void publish(T* address, T value) {
    fence_system();
    atomic_store(address, value);
}

ROC_FN constexpr bool has_only_pcie_atomics(const void*) { return false; }
// An atomic addition of floats flushes subnormals in global memory, but not in shared memory.
ROC_FN bool may_flush_atomic(const void* address) { return !__isShared(address); }

// The shuffles below are volatile, and so stay in place without this.
ROC_FN void pin(u32&) {}

// `edge` is the furthest lane that the mode may read.
#define ROC_SHUFFLE_WORD(name, mode, edge) \
    ROC_FN u32 name(Mask active, u32 word, u32 n) { \
        u32 moved; \
        asm volatile("shfl.sync." #mode ".b32 %0, %1, %2, " #edge ", %3;" \
                     : "=r"(moved) : "r"(word), "r"(n), "r"(u32(active))); \
        return moved; \
    }
ROC_SHUFFLE_WORD(shuffle, idx, 31)
ROC_SHUFFLE_WORD(shuffle_xor, bfly, 31)
ROC_SHUFFLE_WORD(shuffle_up, up, 0)
ROC_SHUFFLE_WORD(shuffle_down, down, 31)
#undef ROC_SHUFFLE_WORD

}  // namespace hw
}  // namespace roc
