// What AMD's compiler provides, as roc::hw. Nothing here needs hipRTC's builtin header.

// Only a function that was written in Rust has lines of its own. The others count towards their callers'.
#define ROC_RUST_FN __attribute__((device, always_inline)) inline
#ifdef ROC_LINE_TABLES
#define ROC_FN __attribute__((nodebug)) ROC_RUST_FN
#else
#define ROC_FN ROC_RUST_FN
#endif
#define ROC_KERNEL(size) extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, size))) void
// AMD bounds the waves on each of a unit's four SIMDs, where NVIDIA bounds the groups on the unit.
#define ROC_WAVES_PER_SIMD(size, groups) ((((size) + ROC_WAVE_SIZE - 1) / ROC_WAVE_SIZE * (groups) + 3) / 4)
#define ROC_KERNEL_BOUNDS(size, groups) \
    extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, size), amdgpu_waves_per_eu( \
        ROC_WAVES_PER_SIMD(size, groups) < 8 ? ROC_WAVES_PER_SIMD(size, groups) : 8))) void
#define ROC_ASSUME(condition) __builtin_assume(condition)
#define ROC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ROC_SHARED __attribute__((shared))
#define ROC_DYNAMIC_SHARED(name, align) extern __attribute__((shared, aligned(align))) u8 name[]

// Math goes through the device library: LLVM aborts the process on a builtin that it cannot lower.
#define ROC_DECLARE(name, ...) extern "C" __attribute__((device)) name(__VA_ARGS__);
#define ROC_UNARY(name) ROC_DECLARE(f32 __ocml_##name##_f32, f32) ROC_DECLARE(f64 __ocml_##name##_f64, f64)
#define ROC_BINARY(name) \
    ROC_DECLARE(f32 __ocml_##name##_f32, f32, f32) ROC_DECLARE(f64 __ocml_##name##_f64, f64, f64)
ROC_UNARY_MATH(ROC_UNARY)
ROC_BINARY_MATH(ROC_BINARY)
ROC_DECLARE(f32 __ocml_ldexp_f32, f32, i32) ROC_DECLARE(f64 __ocml_ldexp_f64, f64, i32)
ROC_DECLARE(i32 __ocml_ilogb_f32, f32) ROC_DECLARE(i32 __ocml_ilogb_f64, f64)
// The result is a size_t, which is a different type on Windows.
ROC_DECLARE(decltype(sizeof(0)) __ockl_get_num_groups, u32)
#undef ROC_DECLARE
#undef ROC_UNARY
#undef ROC_BINARY

namespace roc {

#define ROC_BY_AXIS(builtin) (Axis == 0 ? builtin##_x() : Axis == 1 ? builtin##_y() : builtin##_z())
template <int Axis> ROC_FN u32 local_id() { return ROC_BY_AXIS(__builtin_amdgcn_workitem_id); }
template <int Axis> ROC_FN u32 group_id() { return ROC_BY_AXIS(__builtin_amdgcn_workgroup_id); }
template <int Axis> ROC_FN u32 group_size() { return ROC_BY_AXIS(__builtin_amdgcn_workgroup_size); }
template <int Axis> ROC_FN u32 group_count() { return u32(__ockl_get_num_groups(Axis)); }
#undef ROC_BY_AXIS

ROC_FN u32 lane_id() {
    u32 low = __builtin_amdgcn_mbcnt_lo(~0u, 0u);
    return ROC_WAVE_SIZE == 64 ? __builtin_amdgcn_mbcnt_hi(~0u, low) : low;
}

// The same value, which the optimiser can neither see through nor load a second time.
ROC_FN u64 opaque(u64 value) {
    asm("" : "+v"(value));
    return value;
}

ROC_FN bool is_private(const void* address) { return __builtin_amdgcn_is_private(address); }

ROC_FN void fence_group() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
ROC_FN void fence_device() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
ROC_FN void fence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

// The hardware counts the waves that have not ended, so work-items that returned block nobody.
ROC_FN void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

namespace hw {

// Fixes the place at which a value exists. LLVM does not always know that an operation across lanes
// depends on which lanes are on: it has sunk one into the branch that used its result, and folded
// another into an instruction that cannot read other lanes. It never moves, copies or merges this
// statement, so every such operation stands between a pin on its operand and a pin on its result.
#define ROC_PIN(constraint, value) [[clang::nomerge]] { asm volatile("" : constraint(value)); }
ROC_FN void pin(u32& word) { ROC_PIN("+v", word) }

}  // namespace hw

ROC_FN Mask ballot(Mask active, bool vote) {
    u32 word = vote;
    hw::pin(word);
#if ROC_WAVE_SIZE == 32 && __has_builtin(__builtin_amdgcn_ballot_w32)
    Mask votes = __builtin_amdgcn_ballot_w32(word != 0);
#elif ROC_WAVE_SIZE == 64 && __has_builtin(__builtin_amdgcn_ballot_w64)
    Mask votes = __builtin_amdgcn_ballot_w64(word != 0);
#else
    constexpr int not_equal = 33;
    Mask votes = Mask(__builtin_amdgcn_uicmp(word, 0, not_equal));
#endif
    ROC_PIN("+s", votes)
    return votes & active;
}
#undef ROC_PIN

namespace hw {

// The device library's functions. A call to `hw::name` finds one of these unless `hw` has its own.
namespace library {
#define ROC_UNARY(name) \
    ROC_FN f32 name(f32 x) { return __ocml_##name##_f32(x); } \
    ROC_FN f64 name(f64 x) { return __ocml_##name##_f64(x); }
#define ROC_BINARY(name) \
    ROC_FN f32 name(f32 x, f32 y) { return __ocml_##name##_f32(x, y); } \
    ROC_FN f64 name(f64 x, f64 y) { return __ocml_##name##_f64(x, y); }
ROC_UNARY_MATH(ROC_UNARY)
ROC_BINARY_MATH(ROC_BINARY)
#undef ROC_UNARY
#undef ROC_BINARY
}  // namespace library
using namespace library;

// Before LLVM 18, the library's f32 root can be the bare instruction, which takes a subnormal for
// zero and is only within 1 ULP. As in old_llvm.h, the version test covers one more release.
#if __clang_major__ < 19 && !defined(ROC_FAST_MATH)
ROC_FN f32 sqrt(f32 x) {
    // Scaling a tiny number keeps it, and the differences below, from underflowing.
    bool tiny = x < 0x1p-96f;
    f32 scaled = tiny ? x * 0x1p32f : x, near = __builtin_amdgcn_sqrtf(scaled);
    u32 bits = __builtin_bit_cast(u32, near);
    f32 below = __builtin_bit_cast(f32, bits - 1), above = __builtin_bit_cast(f32, bits + 1);
    // The product of two neighbours is so close to their midpoint's square that no f32 lies between,
    // so the sign of each difference tells on which side of that midpoint the root lies. For a zero,
    // an infinity or a NaN, neither comparison holds.
    f32 root = __builtin_fmaf(-below, near, scaled) <= 0 ? below : near;
    root = __builtin_fmaf(-above, near, scaled) > 0 ? above : root;
    return tiny ? root * 0x1p-16f : root;
}
ROC_FN f64 sqrt(f64 x) { return library::sqrt(x); }
#endif

// The library's f32 gamma is up to 50 ULP off between -16 and -5, and below -29 it loses its digits
// long before the true value underflows. Its f64 gamma has neither fault.
ROC_FN f64 tgamma(f64 x) { return library::tgamma(x); }
ROC_FN f32 tgamma(f32 x) { return x < 0 ? f32(library::tgamma(f64(x))) : library::tgamma(x); }

// The library gives +0 for -0 in both.
template <class T> ROC_FN T expm1(T x) { return library::copysign(library::expm1(x), x); }
template <class T> ROC_FN T log1p(T x) { return library::copysign(library::log1p(x), x); }

ROC_FN f32 fma(f32 x, f32 y, f32 z) { return __builtin_fmaf(x, y, z); }
ROC_FN f64 fma(f64 x, f64 y, f64 z) { return __builtin_fma(x, y, z); }

ROC_FN f32 ldexp(f32 x, i32 exponent) { return __ocml_ldexp_f32(x, exponent); }
ROC_FN f64 ldexp(f64 x, i32 exponent) { return __ocml_ldexp_f64(x, exponent); }
ROC_FN i32 ilogb(f32 x) { return __ocml_ilogb_f32(x); }
ROC_FN i32 ilogb(f64 x) { return __ocml_ilogb_f64(x); }

template <int Bytes> ROC_FN void copy(void* to, const void* from) { __builtin_memcpy(to, from, Bytes); }

ROC_FN f32 from_f16(u16 bits) { return f32(__builtin_bit_cast(_Float16, bits)); }

// LLVM merges this conversion with the operation that made x, even without contraction. A product
// becomes a multiply-add of +0.0, which loses the sign of a zero; a multiply-add can be rounded once
// instead of twice; and a quotient or a root becomes an approximate f16 one. So x first goes through
// a rotation by zero bytes, which LLVM does not see through. An empty `asm` would save that
// instruction, but LLVM does not merge loads or stores across one.
ROC_FN u16 to_f16(f32 x) {
#ifndef ROC_FAST_MATH
    u32 bits = __builtin_bit_cast(u32, x);
    if (!__builtin_constant_p(x)) x = __builtin_bit_cast(f32, __builtin_amdgcn_alignbyte(bits, bits, 0));
#endif
    return __builtin_bit_cast(u16, _Float16(x));
}

// The f16 instructions for these give the same bits as computing in f32 and rounding.
#define ROC_HAS_F16_ARITHMETIC
#define ROC_F16(name, op) \
    ROC_FN u16 name(u16 a, u16 b) { \
        return __builtin_bit_cast(u16, _Float16(__builtin_bit_cast(_Float16, a) op __builtin_bit_cast(_Float16, b))); \
    }
ROC_F16(add_f16, +) ROC_F16(sub_f16, -) ROC_F16(mul_f16, *)
#undef ROC_F16

// Rounds towards zero and saturates, for 32- and 64-bit integers. NaN gives 0.
template <class To, class From> ROC_FN To to_integer(From x) {
    constexpr From low = From(lowest<To>), past_high = From(highest<To> / 2 + 1) * 2;
    return x >= past_high ? highest<To> : x > low ? To(x) : x == x ? lowest<To> : To(0);
}

ROC_FN u32 count_ones(u32 x) { return __builtin_popcount(x); }
ROC_FN u32 count_ones(u64 x) { return __builtin_popcountll(x); }
ROC_FN u32 leading_zeros(u32 x) { return x ? __builtin_clz(x) : 32; }
ROC_FN u32 leading_zeros(u64 x) { return x ? __builtin_clzll(x) : 64; }
ROC_FN u32 trailing_zeros(u32 x) { return x ? __builtin_ctz(x) : 32; }
ROC_FN u32 trailing_zeros(u64 x) { return x ? __builtin_ctzll(x) : 64; }
ROC_FN u32 reverse_bits(u32 x) { return __builtin_bitreverse32(x); }
ROC_FN u64 reverse_bits(u64 x) { return __builtin_bitreverse64(x); }
ROC_FN u32 swap_bytes(u32 x) { return __builtin_bswap32(x); }
ROC_FN u64 mul_high(u64 a, u64 b) { return u64((unsigned __int128)a * b >> 64); }

typedef u32 Bytes8 __attribute__((vector_size(8)));
typedef u32 Bytes16 __attribute__((vector_size(16)));

// The constant address space lets a load whose address the whole wave shares use the scalar unit.
template <class Word> ROC_FN Word read(const Word* address) {
    typedef Word __attribute__((may_alias)) Aliasing;
    return *(const __attribute__((address_space(4))) Aliasing*)address;
}
template <class Word> ROC_FN Word load(const Word* address) {
    typedef Word __attribute__((may_alias)) Aliasing;
    return *(const Aliasing*)address;
}
template <class Word> ROC_FN void store(Word* address, Word value) {
    typedef Word __attribute__((may_alias)) Aliasing;
    *(Aliasing*)address = value;
}

// Clang's numbers for the scopes of an atomic.
constexpr int group_scope = 3, device_scope = 4, system_scope = 5;

#define ROC_ATOMIC(name, builtin) \
    template <class T> ROC_FN T name(T* address, T value) { \
        return builtin(address, value, __ATOMIC_RELAXED, device_scope); \
    }
ROC_ATOMIC(atomic_add, __hip_atomic_fetch_add)
ROC_ATOMIC(atomic_min, __hip_atomic_fetch_min)
ROC_ATOMIC(atomic_max, __hip_atomic_fetch_max)
ROC_ATOMIC(atomic_and, __hip_atomic_fetch_and)
ROC_ATOMIC(atomic_or, __hip_atomic_fetch_or)
ROC_ATOMIC(atomic_xor, __hip_atomic_fetch_xor)
ROC_ATOMIC(atomic_swap, __hip_atomic_exchange)
#undef ROC_ATOMIC

template <class T> ROC_FN T atomic_compare_exchange(T* address, T current, T next) {
    __hip_atomic_compare_exchange_strong(address, &current, next, __ATOMIC_RELAXED, __ATOMIC_RELAXED, device_scope);
    return current;
}
template <class T> ROC_FN T atomic_load(const T* address) {
    return __hip_atomic_load(address, __ATOMIC_RELAXED, device_scope);
}
template <class T> ROC_FN void atomic_store(T* address, T value) {
    __hip_atomic_store(address, value, __ATOMIC_RELAXED, device_scope);
}
template <class T> ROC_FN void store_to_host(T* address, T value) {
    __hip_atomic_store(address, value, __ATOMIC_RELAXED, system_scope);
}
template <class T> ROC_FN void publish(T* address, T value) {
    __hip_atomic_store(address, value, __ATOMIC_RELEASE, system_scope);
}

// Whether only integer addition, swap and compare-and-swap, the atomics that PCIe carries, are known
// to work at this address. The others can do nothing on fine-grained memory, except on gfx942, gfx950
// and from gfx12. The host defines the macro when a kernel writes memory that may be fine-grained.
ROC_FN bool has_only_pcie_atomics(const void* address) {
#if defined(ROC_FINE_GRAINED) && !defined(__gfx942__) && !defined(__gfx950__) && \
    !defined(__GFX12__) && !defined(__GFX13__)
    return !__builtin_amdgcn_is_shared(address);
#else
    return false;
#endif
}
// Whether an atomic addition of floats may flush subnormals at this address.
ROC_FN constexpr bool may_flush_atomic(const void*) { return true; }

// Whether there is an atomic addition for one f16 or one bf16.
template <class T> constexpr bool adds_atomically = false;

// With -munsafe-fp-atomics, these are single instructions on each target that has them. Older
// compilers need to be told the address space, since few targets have one for a generic address.
#define ROC_FLOAT_ADD(T) \
    ROC_FN T atomic_add(T* address, T value) { \
        if (__builtin_amdgcn_is_shared(address)) \
            return __hip_atomic_fetch_add((__attribute__((address_space(3))) T*)address, value, __ATOMIC_RELAXED, group_scope); \
        return __hip_atomic_fetch_add((__attribute__((address_space(1))) T*)address, value, __ATOMIC_RELAXED, device_scope); \
    }
ROC_FLOAT_ADD(f32)
ROC_FLOAT_ADD(f64)
#undef ROC_FLOAT_ADD

template <class T> ROC_FN void accumulate(T* address, T value) { atomic_add(address, value); }

// The shuffles take a lane or a distance below the wave size. Their one caller, in wave.h, pins the
// word before and after. A wave runs in lockstep, so they need not be told which lanes take part.
ROC_FN u32 shuffle(Mask, u32 word, u32 lane) { return __builtin_amdgcn_ds_bpermute(lane * 4, word); }
// A permute goes through the shared-memory unit and has to be waited for. Within a row of 16 lanes,
// a constant pattern is only a modifier (DPP) on a move between registers.
ROC_FN u32 shuffle_xor(Mask active, u32 word, u32 bits) {
    constexpr int swap_lanes = 0xb1, swap_pairs = 0x4e, from_4_above = 0x104, from_4_below = 0x114, rotate_8 = 0x128;
    constexpr int all = 0xf, even_quads = 0x5, odd_quads = 0xa;
    if (__builtin_constant_p(bits)) {
        if (bits == 1) return __builtin_amdgcn_update_dpp(0u, word, swap_lanes, all, all, true);
        if (bits == 2) return __builtin_amdgcn_update_dpp(0u, word, swap_pairs, all, all, true);
        if (bits == 4) {
            u32 half = __builtin_amdgcn_update_dpp(word, word, from_4_above, all, even_quads, false);
            return __builtin_amdgcn_update_dpp(half, word, from_4_below, all, odd_quads, false);
        }
        if (bits == 8) return __builtin_amdgcn_update_dpp(0u, word, rotate_8, all, all, true);
#if ROC_WAVE_SIZE == 32
        if (bits == 16) return __builtin_amdgcn_permlanex16(word, word, 0x76543210u, 0xfedcba98u, false, false);
#endif
    }
    return shuffle(active, word, lane_id() ^ bits);
}
ROC_FN u32 shuffle_up(Mask active, u32 word, u32 distance) {
    u32 lane = lane_id();
    return shuffle(active, word, lane >= distance ? lane - distance : lane);
}
ROC_FN u32 shuffle_down(Mask active, u32 word, u32 distance) {
    u32 lane = lane_id();
    return shuffle(active, word, lane + distance < ROC_WAVE_SIZE ? lane + distance : lane);
}

}  // namespace hw

// The device library's group reductions read a slot for every wave, ended ones too. This one adds the
// votes to a running total and returns its increase, so no work-item has to survive to reset it.
ROC_FN u32 barrier_count(bool vote) {
    ROC_SHARED u32 total;
    u32 before = __hip_atomic_load(&total, __ATOMIC_RELAXED, hw::group_scope);
    barrier();
    Mask votes = ballot(~Mask(0), vote);
    if (lane_id() == hw::trailing_zeros(votes))
        __hip_atomic_fetch_add(&total, hw::count_ones(votes), __ATOMIC_RELAXED, hw::group_scope);
    barrier();
    return __hip_atomic_load(&total, __ATOMIC_RELAXED, hw::group_scope) - before;
}

}  // namespace roc
