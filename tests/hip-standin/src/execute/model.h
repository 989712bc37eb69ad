// AMD's intrinsics and device library, modelled for a host compiler. It comes before each kernel's
// source, and includes nothing, so that a kernel builds in a fraction of a second.

namespace standin {

typedef unsigned int u32;
typedef unsigned long long u64;

// The same as `Item` and `Meeting` in group.rs.
enum Meeting : u32 { barrier, ballot, permute, broken_assumption };
struct Item {
    u32 local[3], group[3], size[3], count[3];
    u32 lane;
    u64 active;
    u64 stack_low, stack_high;
    u64 (*meet)(Item*, Meeting, u32 value, u32 source);
};

// Every other thread-local variable is the group's shared memory.
static __thread Item* item;

// Other work-items run during the call, and each leaves `item` pointing at itself.
inline u64 meet(Meeting meeting, u32 value = 0, u32 source = 0) {
    Item* self = item;
    u64 result = self->meet(self, meeting, value, source);
    item = self;
    return result;
}

inline u32 bits_below(u32 mask, int count) {
    return __builtin_popcountll(mask & ((1ull << (count < 0 ? 0 : count > 32 ? 32 : count)) - 1));
}

// Data-parallel primitives: a permutation of each quad, or a shift or rotation of each row.
inline u32 dpp(u32 old, u32 word, u32 control, u32 rows, u32 quads, bool zero_outside) {
    u32 lane = item->lane, column = lane % 16, n = control % 16, source;
    if (control < 0x100) source = column & ~3u | control >> column % 4 * 2 & 3;
    else if (control < 0x110) source = column + n;
    else if (control < 0x120) source = column - n;
    else if (control < 0x130) source = (column - n) % 16;
    else __builtin_trap();
    u32 moved = meet(permute, word, lane - column + source % 16);
    if (!(rows >> lane / 16 & quads >> column / 4 & 1)) return old;
    return source < 16 ? moved : zero_outside ? 0 : old;
}

template <class T, class Update> T update(T* address, Update next_from) {
    T old, next;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    do next = next_from(old);
    while (!__atomic_compare_exchange(address, &old, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return old;
}

// Checks a word's address, and hides it: g++ would merge the access with an unaligned one nearby.
template <class Word> Word* aligned(Word* address) {
    asm volatile("" : "+r"(address));
    return u64(address) % sizeof(Word) == 0 ? address : nullptr;
}

template <class T> T reverse_bits(T x) {
    T reversed = 0;
    for (u32 i = 0; i < sizeof(T) * 8; ++i, x >>= 1) reversed = reversed << 1 | (x & 1);
    return reversed;
}

// Lays a kernel's parameters out as the HSA ABI does: in order, each at its own alignment.
template <class T> T take(const char* packed, u64& end) {
    T value;
    end = (end + alignof(T) - 1) / alignof(T) * alignof(T) + sizeof(T);
    __builtin_memcpy(&value, packed + end - sizeof(T), sizeof(T));
    return value;
}
template <auto Kernel, class... T> void run(void (*)(T...), const char* packed) {
    struct InOrder { InOrder(T... values) { Kernel(values...); } };
    u64 end = 0;
    InOrder{take<T>(packed, end)...};
}
template <auto Kernel> void entry(Item* self, const char* packed) {
    item = self;
    run<Kernel>(Kernel, packed);
}

}  // namespace standin

#define STANDIN_ENTRIES __attribute__((externally_visible)) void (*standin_entries[])(standin::Item*, const char*)

#define ROC_CONVERGE(mask) (standin::item->active = (mask))
#define ROC_ALIGNED standin::aligned
#define ROC_SHARED static __thread
#define ROC_DYNAMIC_SHARED(name) extern __thread unsigned char name[] asm("standin_dynamic_shared")
#if STANDIN_DYNAMIC_SHARED
__attribute__((used, aligned(16))) __thread unsigned char standin_dynamic_shared[STANDIN_DYNAMIC_SHARED];
#endif

// An assumption that does not hold would be undefined behaviour on the device. Here it is checked.
#define __builtin_assume(condition) ((condition) ? void() : void(standin::meet(standin::broken_assumption, __LINE__)))

#define STANDIN_AXES(name, field) \
    inline unsigned __builtin_amdgcn_##name##_x() { return standin::item->field[0]; } \
    inline unsigned __builtin_amdgcn_##name##_y() { return standin::item->field[1]; } \
    inline unsigned __builtin_amdgcn_##name##_z() { return standin::item->field[2]; }
STANDIN_AXES(workitem_id, local)
STANDIN_AXES(workgroup_id, group)
STANDIN_AXES(workgroup_size, size)
extern "C" inline unsigned long __ockl_get_num_groups(unsigned axis) { return standin::item->count[axis]; }

#define __builtin_amdgcn_mbcnt_lo(mask, base) (base + standin::bits_below(mask, standin::item->lane))
#define __builtin_amdgcn_mbcnt_hi(mask, base) (base + standin::bits_below(mask, standin::item->lane - 32))
#define __builtin_amdgcn_is_private(address) \
    (standin::u64(address) >= standin::item->stack_low && standin::u64(address) < standin::item->stack_high)
#define __builtin_amdgcn_fence(order, scope) __atomic_thread_fence(order)
#define __builtin_amdgcn_s_barrier() standin::meet(standin::barrier)
#define __builtin_amdgcn_uicmp(a, b, not_equal) standin::meet(standin::ballot, (a) != (b))
#define __builtin_amdgcn_ds_bpermute(byte, word) standin::meet(standin::permute, word, (byte) / 4)
#define __builtin_amdgcn_update_dpp standin::dpp
#define __builtin_amdgcn_permlanex16(old, word, low, high, inactive, zero) standin::meet(standin::permute, word, \
    (~standin::item->lane & 16) + ((standin::u64(high) << 32 | (low)) >> standin::item->lane % 16 * 4 & 15))
#define __builtin_bitreverse32 standin::reverse_bits
#define __builtin_bitreverse64 standin::reverse_bits

#define STANDIN_UPDATE(address, value, next) standin::update(address, [&, v = value](auto old) { return next; })
#define __hip_atomic_fetch_add(address, value, order, scope) STANDIN_UPDATE(address, value, old + v)
#define __hip_atomic_fetch_min(address, value, order, scope) STANDIN_UPDATE(address, value, v < old ? v : old)
#define __hip_atomic_fetch_max(address, value, order, scope) STANDIN_UPDATE(address, value, v > old ? v : old)
#define __hip_atomic_fetch_and(address, value, order, scope) __atomic_fetch_and(address, value, order)
#define __hip_atomic_fetch_or(address, value, order, scope) __atomic_fetch_or(address, value, order)
#define __hip_atomic_fetch_xor(address, value, order, scope) __atomic_fetch_xor(address, value, order)
#define __hip_atomic_exchange(address, value, order, scope) __atomic_exchange_n(address, value, order)
#define __hip_atomic_load(address, order, scope) __atomic_load_n(address, order)
#define __hip_atomic_store(address, value, order, scope) __atomic_store_n(address, value, order)
#define __hip_atomic_compare_exchange_strong(address, current, next, success, failure, scope) \
    __atomic_compare_exchange_n(address, current, next, false, success, failure)

#define __builtin_rsqrtf(x) (1 / __builtin_sqrtf(x))
#define __builtin_rsqrt(x) (1 / __builtin_sqrt(x))
#define STANDIN_UNARY(name) \
    extern "C" inline float __ocml_##name##_f32(float x) { return __builtin_##name##f(x); } \
    extern "C" inline double __ocml_##name##_f64(double x) { return __builtin_##name(x); }
#define STANDIN_BINARY(name, function) \
    extern "C" inline float __ocml_##name##_f32(float x, float y) { return function(f, name, x, y); } \
    extern "C" inline double __ocml_##name##_f64(double x, double y) { return function(, name, x, y); }
#define STANDIN_LIBM(suffix, name, x, y) __builtin_##name##suffix(x, y)
// The C library lets a signalling NaN win a minimum or maximum. The device library quiets it first.
#define STANDIN_QUIET(suffix, name, x, y) (x != x ? y : y != y ? x : STANDIN_LIBM(suffix, name, x, y))
STANDIN_UNARY(floor) STANDIN_UNARY(ceil) STANDIN_UNARY(round) STANDIN_UNARY(rint) STANDIN_UNARY(trunc)
STANDIN_UNARY(fabs) STANDIN_UNARY(sqrt) STANDIN_UNARY(rsqrt) STANDIN_UNARY(cbrt)
STANDIN_UNARY(exp) STANDIN_UNARY(exp2) STANDIN_UNARY(expm1)
STANDIN_UNARY(log) STANDIN_UNARY(log1p) STANDIN_UNARY(log2) STANDIN_UNARY(log10)
STANDIN_UNARY(sin) STANDIN_UNARY(cos) STANDIN_UNARY(tan) STANDIN_UNARY(asin) STANDIN_UNARY(acos) STANDIN_UNARY(atan)
STANDIN_UNARY(sinh) STANDIN_UNARY(cosh) STANDIN_UNARY(tanh)
STANDIN_UNARY(erf) STANDIN_UNARY(erfc) STANDIN_UNARY(tgamma) STANDIN_UNARY(lgamma)
STANDIN_BINARY(fmin, STANDIN_QUIET) STANDIN_BINARY(fmax, STANDIN_QUIET)
STANDIN_BINARY(fmod, STANDIN_LIBM) STANDIN_BINARY(copysign, STANDIN_LIBM) STANDIN_BINARY(pow, STANDIN_LIBM)
STANDIN_BINARY(hypot, STANDIN_LIBM) STANDIN_BINARY(atan2, STANDIN_LIBM)
