// What only translated Rust needs, beyond the prelude.

#ifdef __CUDACC_RTC__
#define ROC_TABLE static __device__ const
#define ROC_OFFSET(T, member) __INTADDR__(&((T*)0)->member)
// NVIDIA's assembler deletes a loop without effects even if it never ends, and would then run what
// the loop guards. This instruction only counts for a profiler. AMD's compiler has an option instead.
#define ROC_MAY_NOT_END asm volatile("pmevent 0;");
#define ROC_FAIL_WITH_OPERANDS goto fault
// On the way to a common exit, the site and operands would be set before the test, in every iteration.
// The empty statement keeps what these reports have in common from being computed there too.
#define ROC_FAIL_IN_LOOP \
    roc::Header own = header; \
    asm volatile("" : "+l"(own.slot)); \
    { const roc::Header& header = own; ROC_REPORT; } \
    return
// Keeps the start of a subslice in registers. NVRTC would add its offset to each index anew.
#define ROC_KEEP_SUM(pointer) asm("" : "+l"(pointer))
// NVRTC goes by the size of the whole body, though most iterations may run only its start.
#define ROC_UNROLL_SEARCH _Pragma("unroll 4")
#else
#define ROC_UNROLL_SEARCH
#define ROC_FAIL_IN_LOOP ROC_FAIL
#define ROC_KEEP_SUM(pointer)
#define ROC_MAY_NOT_END
// Reports in place. With one common exit, a wave would hold a failed lane's operands in vector
// registers until it got there. A kernel without such operands is better off with the common exit.
#define ROC_FAIL_WITH_OPERANDS ROC_REPORT; return
#define ROC_OFFSET(T, member) __builtin_offsetof(T, member)
#define ROC_TABLE static __attribute__((device)) const
#endif

namespace roc {

template <class T> ROC_FN bool pow_overflows(T base, u32 exponent) {
    for (T result = 1; exponent != 0; base = wrapping_mul(base, base)) {
        if (exponent % 2 != 0) {
            if (mul_overflows(result, base)) return true;
            result = wrapping_mul(result, base);
        }
        exponent /= 2;
        if (exponent != 0 && mul_overflows(base, base)) return true;
    }
    return false;
}

// Gives a number its high word only here. NVRTC would write that where the number is made.
ROC_FN u64 widen_here(u32 low) {
#ifdef __CUDACC_RTC__
    asm volatile("" : "+r"(low));
#endif
    return low;
}

template <int N, class T> ROC_FN bool is_vector(const T* base, u64 index) {
    constexpr u64 align = alignof(Vector<T, N>);
    return (u64(base) % align + index * sizeof(T) % align) % align == 0;
}

// Ends one arm of a branch. Otherwise a compiler may move a store that both arms end in out of
// them, and so break up the other arm's vector.
ROC_FN void keep_apart() { asm volatile(""); }

// A lane whose source takes no part keeps its own value.
#define ROC_FROM_ACTIVE(name, source) \
    template <class T> ROC_FN T wave_##name(Mask active, T value, u64 reach) { \
        u32 n = u32(reach), from = source; \
        T moved = name(active, value, n); \
        bool present = active == ~Mask(0) || (from < ROC_WAVE_SIZE && (active >> from & 1)); \
        return reach < ROC_WAVE_SIZE && present ? moved : value; \
    }
ROC_FROM_ACTIVE(shuffle, n)
ROC_FROM_ACTIVE(shuffle_xor, lane_id() ^ n)
ROC_FROM_ACTIVE(shuffle_up, lane_id() - n)
ROC_FROM_ACTIVE(shuffle_down, lane_id() + n)
#undef ROC_FROM_ACTIVE

// The atomic operations on private memory, for which the hardware has none.
namespace alone {
#define ROC_REPLACE(name, next) \
    template <class T> ROC_FN T name(T* address, Given<T> value) { \
        T old = *address; \
        *address = next; \
        return old; \
    }
template <class T> ROC_FN T plus(T a, T b) {
    if constexpr (is_float<T>) return a + b;
    else return wrapping_add(a, b);
}
template <class T> ROC_FN T minus(T a, T b) {
    if constexpr (is_float<T>) return a - b;
    else return wrapping_sub(a, b);
}
ROC_REPLACE(atomic_add, plus(old, value))
ROC_REPLACE(atomic_sub, minus(old, value))
ROC_REPLACE(atomic_min, roc::min(old, value))
ROC_REPLACE(atomic_max, roc::max(old, value))
ROC_REPLACE(atomic_and, old & value)
ROC_REPLACE(atomic_or, old | value)
ROC_REPLACE(atomic_xor, old ^ value)
ROC_REPLACE(atomic_swap, value)
#undef ROC_REPLACE
template <class T> ROC_FN T atomic_load(const T* address) { return *address; }
template <class T> ROC_FN void atomic_store(T* address, Given<T> value) { *address = value; }
template <class T> ROC_FN T atomic_compare_exchange(T* address, Given<T> current, Given<T> next) {
    return alone::atomic_swap(address, to_operand(*address) == to_operand(current) ? next : *address);
}
}  // namespace alone

}  // namespace roc
