// Conversions between scalars, and the arithmetic of f16 and bf16, which is done in f32.

namespace roc {

template <class To, class From> ROC_FN To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From), "bit_cast needs types of one size");
    To to;
    hw::copy<sizeof(To)>(&to, &from);
    return to;
}

// A scalar's bits, zero-extended.
template <class T> ROC_FN u64 to_operand(T x) {
    if constexpr (same<T, bool>) return x;
    else return bit_cast<Bits<T>>(x);
}

// f16 and bf16 as f32, and any other type as it is.
template <class T> ROC_FN Choose<is_half<T>, f32, T> widen(T x) {
    if constexpr (same<T, f16>) return hw::from_f16(x.bits);
    else if constexpr (same<T, bf16>) return bit_cast<f32>(u32(x.bits) << 16);
    else return x;
}

ROC_FN bf16 round_to_bf16(f32 x) {
#ifdef ROC_HAS_TO_BF16
    return bf16{hw::to_bf16(x)};
#else
    u32 bits = bit_cast<u32>(x);
    return bf16{u16(x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
#endif
}

// The crate `half` ignores the low 32 bits of an f64. What is left fits an f32 unless it is
// subnormal there, in which case it is counted in bf16's smallest steps.
ROC_FN bf16 round_to_bf16(f64 x) {
    u64 bits = bit_cast<u64>(x);
    f64 kept = x != x ? x : bit_cast<f64>(bits >> 32 << 32);
    if (hw::fabs(kept) < 0x1p-126) return bf16{u16((bits >> 48 & 0x8000) | u32(hw::rint(hw::fabs(kept) * 0x1p133)))};
    return round_to_bf16(f32(kept));
}

// NVIDIA's assembler can drop a `cvt.s16.s8` that it finds redundant, and then takes the result to
// have zeros above bit 15. An i8 that widens to a hidden i32 first never needs that instruction.
ROC_FN i32 widen_byte(i8 x) {
    i32 wide = x;
#ifdef __CUDACC_RTC__
    asm("" : "+r"(wide));
#endif
    return wide;
}

// Rust's `as`, and num-traits' `AsPrimitive` for f16 and bf16. A bool is true unless x is zero.
template <class To, class From> ROC_FN To cast(From x) {
    if constexpr (same<To, From>) return x;
    else if constexpr (is_half<From>) return roc::cast<To>(widen(x));
    else if constexpr (same<To, f16>) return f16{hw::to_f16(f32(x))};
    else if constexpr (same<To, bf16>) return round_to_bf16(Choose<same<From, f64>, f64, f32>(x));
    else if constexpr (same<To, bool>) return x != From(0);
    else if constexpr (same<From, i8> && !is_float<To> && sizeof(To) > 1) return To(widen_byte(x));
    else if constexpr (is_float<To> || !is_float<From>) return To(x);
    else if constexpr (sizeof(To) >= 4) return hw::to_integer<To>(x);
    else {
        i32 wide = hw::to_integer<i32>(x);
        return To(wide < lowest<To> ? lowest<To> : wide > highest<To> ? highest<To> : wide);
    }
}

}  // namespace roc

#define ROC_ARITHMETIC(T, op) \
    ROC_FN T operator op(T a, T b) { return roc::cast<T>(roc::widen(a) op roc::widen(b)); } \
    ROC_FN T& operator op##=(T& a, T b) { return a = a op b; }
#define ROC_COMPARISON(T, op) ROC_FN bool operator op(T a, T b) { return roc::widen(a) op roc::widen(b); }
#define ROC_OPERATORS(T) \
    ROC_ARITHMETIC(T, /) \
    ROC_COMPARISON(T, ==) ROC_COMPARISON(T, !=) ROC_COMPARISON(T, <) ROC_COMPARISON(T, <=) \
    ROC_COMPARISON(T, >) ROC_COMPARISON(T, >=) \
    ROC_FN T operator%(T a, T b) { return roc::cast<T>(roc::hw::fmod(roc::widen(a), roc::widen(b))); } \
    ROC_FN T operator-(T a) { return T{u16(a.bits ^ 0x8000)}; }
#ifdef ROC_HAS_F16_ARITHMETIC
#define ROC_NATIVE(op, function) \
    ROC_FN f16 operator op(f16 a, f16 b) { return f16{roc::hw::function(a.bits, b.bits)}; } \
    ROC_FN f16& operator op##=(f16& a, f16 b) { return a = a op b; }
ROC_NATIVE(+, add_f16) ROC_NATIVE(-, sub_f16) ROC_NATIVE(*, mul_f16)
#undef ROC_NATIVE
#else
ROC_ARITHMETIC(f16, +) ROC_ARITHMETIC(f16, -) ROC_ARITHMETIC(f16, *)
#endif
ROC_OPERATORS(f16)
ROC_ARITHMETIC(bf16, +) ROC_ARITHMETIC(bf16, -) ROC_ARITHMETIC(bf16, *)
ROC_OPERATORS(bf16)
#undef ROC_ARITHMETIC
#undef ROC_COMPARISON
#undef ROC_OPERATORS
