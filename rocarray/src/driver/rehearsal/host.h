// What a C++ compiler for the host provides, as roc::hw. The comments in amd.h say what each function
// promises. group.rs has the other side of `Launch` and `Meeting`.

#define ROC_FN inline
#define ROC_RUST_FN ROC_FN
#define ROC_KERNEL(size) extern "C" u32 roc_bound() { return size; } static void
#define ROC_KERNEL_BOUNDS(size, groups) ROC_KERNEL(size)
#define ROC_ASSUME(condition)
#define ROC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
// A group runs on one thread.
#define ROC_SHARED static thread_local
#define ROC_DYNAMIC_SHARED(name, align) u8* const name = roc::host::item->launch->shared

namespace roc {
namespace host {

// What the work-items that met have brought.
struct Meeting {
    u64 votes;
    u32 words[64];
};

struct Launch {
    const void* arguments;
    u8* shared;
    // Waits for these lanes of the wave, or with none for the group.
    const Meeting* (*meet)(const void* fiber, u32 rank, u64 lanes, u32 word);
    u32 group[3], count[3], size[3];
    // The rank of the first work-item that has not begun.
    u32 next;
};

struct Item {
    const Launch* launch;
    const void* fiber;
    u32 rank, local[3];
};

static thread_local const Item* item;

ROC_FN const Meeting* meet(u64 lanes, u32 word) {
    const Item* own = item;
    const Meeting* meeting = own->launch->meet(own->fiber, own->rank, lanes, word);
    item = own;
    return meeting;
}

// Runs work-items on one fiber, until all of the group have begun.
template <class Arguments> void run(void (*kernel)(Arguments), Launch* launch, const void* fiber) {
    Arguments arguments;
    __builtin_memcpy((void*)&arguments, launch->arguments, sizeof arguments);
    const u32 width = launch->size[0], height = launch->size[1], total = width * height * launch->size[2];
    while (launch->next < total) {
        const u32 rank = launch->next++, row = rank / width;
        const Item own = {launch, fiber, rank, {rank % width, row % height, row / height}};
        item = &own;
        kernel(arguments);
    }
}

}  // namespace host

template <int Axis> ROC_FN u32 local_id() { return host::item->local[Axis]; }
template <int Axis> ROC_FN u32 group_id() { return host::item->launch->group[Axis]; }
template <int Axis> ROC_FN u32 group_size() { return host::item->launch->size[Axis]; }
template <int Axis> ROC_FN u32 group_count() { return host::item->launch->count[Axis]; }
ROC_FN u32 lane_id() { return host::item->rank % ROC_WAVE_SIZE; }

ROC_FN u64 opaque(u64 value) {
    asm("" : "+r"(value));
    return value;
}

// The host's atomics work at any address.
ROC_FN bool is_private(const void*) { return false; }

ROC_FN void fence_device() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
ROC_FN void fence_group() { fence_device(); }
ROC_FN void fence_system() { fence_device(); }

ROC_FN u32 barrier_count(bool vote) { return host::meet(0, vote)->votes; }
ROC_FN void barrier() { barrier_count(false); }
ROC_FN Mask ballot(Mask active, bool vote) { return host::meet(active, vote)->votes & active; }

// The C library, and the one function that only GPUs have.
namespace c {
ROC_FN f32 rsqrtf(f32 x) { return 1 / ::sqrtf(x); }
ROC_FN f64 rsqrt(f64 x) { return 1 / ::sqrt(x); }
#define ROC_UNARY(name) \
    ROC_FN f32 of_##name(f32 x) { return name##f(x); } \
    ROC_FN f64 of_##name(f64 x) { return name(x); }
ROC_UNARY_MATH(ROC_UNARY)
#undef ROC_UNARY
}  // namespace c

namespace hw {

#define ROC_UNARY(name) \
    ROC_FN f32 name(f32 x) { return c::of_##name(x); } \
    ROC_FN f64 name(f64 x) { return c::of_##name(x); }
#define ROC_BINARY(name) \
    ROC_FN f32 name(f32 x, f32 y) { return ::name##f(x, y); } \
    ROC_FN f64 name(f64 x, f64 y) { return ::name(x, y); }
ROC_UNARY_MATH(ROC_UNARY)
ROC_BINARY_MATH(ROC_BINARY)
#undef ROC_UNARY
#undef ROC_BINARY

ROC_FN f32 fma(f32 x, f32 y, f32 z) { return __builtin_fmaf(x, y, z); }
ROC_FN f64 fma(f64 x, f64 y, f64 z) { return __builtin_fma(x, y, z); }
ROC_FN f32 ldexp(f32 x, i32 exponent) { return __builtin_ldexpf(x, exponent); }
ROC_FN f64 ldexp(f64 x, i32 exponent) { return __builtin_ldexp(x, exponent); }
ROC_FN i32 ilogb(f32 x) { return __builtin_ilogbf(x); }
ROC_FN i32 ilogb(f64 x) { return __builtin_ilogb(x); }

template <int Bytes> ROC_FN void copy(void* to, const void* from) { __builtin_memcpy(to, from, Bytes); }

// Older compilers have no `_Float16`.
ROC_FN f32 from_f16(u16 bits) {
    i32 exponent = bits >> 10 & 31, fraction = bits & 1023;
    f32 size = exponent == 31 ? (fraction ? __builtin_nanf("") : __builtin_inff())
             : exponent == 0 ? ldexp(f32(fraction), -24) : ldexp(f32(1024 + fraction), exponent - 25);
    return bits >> 15 ? -size : size;
}
ROC_FN u16 to_f16(f32 x) {
    u16 sign = __builtin_signbit(x) ? 0x8000 : 0;
    if (!(fabs(x) < 65520)) return sign | (x == x ? 0x7c00 : 0x7e00);
    i32 exponent = fabs(x) < 0x1p-14f ? -14 : ilogb(x);
    return sign | (((exponent + 14) << 10) + u32(rint(ldexp(fabs(x), 10 - exponent))));
}

template <class To, class From> ROC_FN To to_integer(From x) {
    constexpr From low = From(lowest<To>), past_high = From(highest<To> / 2 + 1) * 2;
    return x >= past_high ? highest<To> : x > low ? To(x) : x == x ? lowest<To> : To(0);
}

template <class T> ROC_FN u32 count_ones(T x) { return __builtin_popcountll(x); }
template <class T> ROC_FN u32 leading_zeros(T x) { return x ? __builtin_clzll(x) + bit_width<T> - 64 : bit_width<T>; }
template <class T> ROC_FN u32 trailing_zeros(T x) { return x ? __builtin_ctzll(x) : bit_width<T>; }
template <class T> ROC_FN T reverse_bits(T x) {
    T reversed = 0;
    for (u32 bit = 0; bit < bit_width<T>; ++bit) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}
ROC_FN u32 swap_bytes(u32 x) { return __builtin_bswap32(x); }
ROC_FN u64 mul_high(u64 a, u64 b) { return u64((unsigned __int128)a * b >> 64); }

struct Bytes8 { u32 words[2]; };
struct Bytes16 { u32 words[4]; };

template <class Word> ROC_FN Word read(const Word* address) { return *address; }
template <class Word> ROC_FN Word load(const Word* address) { return *address; }
template <class Word> ROC_FN void store(Word* address, Word value) { *address = value; }

template <class T> ROC_FN T atomic_load(const T* address) { return __atomic_load_n(address, __ATOMIC_SEQ_CST); }
template <class T> ROC_FN void atomic_store(T* address, T value) { __atomic_store_n(address, value, __ATOMIC_SEQ_CST); }
template <class T> ROC_FN void store_to_host(T* address, T value) { atomic_store(address, value); }
template <class T> ROC_FN void publish(T* address, T value) { atomic_store(address, value); }
template <class T> ROC_FN T atomic_compare_exchange(T* address, T current, T next) {
    __atomic_compare_exchange(address, &current, &next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return current;
}

#define ROC_ATOMIC(name, result) \
    template <class T> ROC_FN T name(T* address, T value) { \
        for (T old = T();;) { \
            T next = result; \
            if (__atomic_compare_exchange(address, &old, &next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) return old; \
        } \
    }
ROC_ATOMIC(atomic_add, old + value)
ROC_ATOMIC(atomic_min, old < value ? old : value)
ROC_ATOMIC(atomic_max, old > value ? old : value)
ROC_ATOMIC(atomic_and, old & value)
ROC_ATOMIC(atomic_or, old | value)
ROC_ATOMIC(atomic_xor, old ^ value)
ROC_ATOMIC(atomic_swap, value)
#undef ROC_ATOMIC

template <class T> ROC_FN void accumulate(T* address, T value) { atomic_add(address, value); }
template <class T> constexpr bool adds_atomically = false;
ROC_FN constexpr bool has_only_pcie_atomics(const void*) { return false; }
ROC_FN constexpr bool may_flush_atomic(const void*) { return false; }

ROC_FN void pin(u32&) {}
ROC_FN u32 shuffle(Mask active, u32 word, u32 lane) { return host::meet(active, word)->words[lane % ROC_WAVE_SIZE]; }
ROC_FN u32 shuffle_xor(Mask active, u32 word, u32 bits) { return shuffle(active, word, lane_id() ^ bits); }
ROC_FN u32 shuffle_up(Mask active, u32 word, u32 distance) {
    return shuffle(active, word, lane_id() - (lane_id() >= distance ? distance : 0));
}
ROC_FN u32 shuffle_down(Mask active, u32 word, u32 distance) {
    return shuffle(active, word, lane_id() + (lane_id() + distance < ROC_WAVE_SIZE ? distance : 0));
}

}  // namespace hw
}  // namespace roc
