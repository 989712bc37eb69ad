// The element operations that are not methods in the prelude. Comparisons and the binary bitwise
// operators come from the table of operations.

namespace op {

using namespace roc;

template <class T> constexpr bool is_complex = false;
template <class T> constexpr bool is_complex<Complex<T>> = true;
template <class T> constexpr bool wraps = !is_float<T> && !is_complex<T>;

#define ROC_ARITHMETIC(name, sign) \
    template <class T> ROC_FN T name(T x, T y) { \
        if constexpr (wraps<T>) return wrapping_##name(x, y); \
        else return x sign y; \
    }
ROC_ARITHMETIC(add, +) ROC_ARITHMETIC(sub, -) ROC_ARITHMETIC(mul, *)
#undef ROC_ARITHMETIC

// Integers are divided by a function of the IR, which checks them.
template <class T> ROC_FN T div(T x, T y) { return T(x / y); }
template <class T> ROC_FN T rem(T x, T y) { return roc::rem(x, y); }
ROC_FN f64 unfused_mul(f64 x, f64 y) { return x * y; }

template <class T> ROC_FN T neg(T x) {
    if constexpr (wraps<T>) return wrapping_neg(x);
    else return -x;
}

template <class T> ROC_FN T bit_not(T x) {
    if constexpr (same<T, bool>) return !x;
    else return T(~x);
}

template <class T> ROC_FN T minimum(T x, T y) { return (x < y) | (x != x) ? x : y; }
template <class T> ROC_FN T maximum(T x, T y) { return (x > y) | (x != x) ? x : y; }
template <class T> ROC_FN T select(bool first, T x, T y) { return first ? x : y; }
template <class T> ROC_FN T im(Complex<T> z) { return z.im; }
template <class T> ROC_FN Complex<T> of_parts(T re, T im) { return {re, im}; }
template <class T> ROC_FN bool is_infinite(Complex<T> z) { return roc::is_infinite(z.re) | roc::is_infinite(z.im); }
using roc::is_infinite;

template <class T> ROC_FN T pow(T base, u32 exponent) {
    T result = 1;
    for (; exponent != 0; exponent /= 2, base = wrapping_mul(base, base))
        if (exponent % 2 != 0) result = wrapping_mul(result, base);
    return result;
}

template <class T> ROC_FN T next_after(T x, T towards) {
    if (is_nan(x)) return x;
    if (!(x < towards) & !(x > towards)) return towards;
    Bits<T> bits = bit_cast<Bits<T>>(x);
    if (magnitude_bits(x) == 0) return roc::copysign(bit_cast<T>(Bits<T>(1)), towards);
    return bit_cast<T>(Bits<T>((x < towards) != is_sign_negative(x) ? bits + 1 : bits - 1));
}

template <class To, class From> ROC_FN To cast(From x) {
    if constexpr (is_complex<To>) {
        typedef decltype(To::re) Part;
        if constexpr (is_complex<From>) return {roc::cast<Part>(x.re), roc::cast<Part>(x.im)};
        else return {roc::cast<Part>(x), 0};
    } else if constexpr (is_complex<From> && same<To, bool>) {
        return x.re != 0 || x.im != 0;
    } else if constexpr (is_complex<From>) {
        return convert<To>(x.re);
    } else {
        return convert<To>(x);
    }
}

// As minimum and maximum, but of two zeros either may win.
template <class T> ROC_FN T least(T x, T y) { return minimum(x, y); }
template <class T> ROC_FN T greatest(T x, T y) { return maximum(x, y); }

// Shorter sequences, which NVIDIA's compiler does not find. Arithmetic on f16 has
// half as many bytes an element to hide behind as that on f32.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define ROC_INSTRUCTION(T, name, instruction, kind, part) \
    ROC_FN T name(T x, T y) { \
        asm(instruction " %0, %0, %1;" : "+" kind(x part) : kind(y part)); \
        return x; \
    }
ROC_INSTRUCTION(f32, least, "min.NaN.f32", "f", )
ROC_INSTRUCTION(f32, greatest, "max.NaN.f32", "f", )
ROC_INSTRUCTION(f16, add, "add.rn.f16", "h", .bits)
ROC_INSTRUCTION(f16, sub, "sub.rn.f16", "h", .bits)
ROC_INSTRUCTION(f16, mul, "mul.rn.f16", "h", .bits)

// No f16 is near the ends of f32's range, so one correction of the quotient is enough. It gives NaN
// for an infinity and loses the sign of a zero, where the first quotient is already right.
ROC_FN f16 div(f16 x, f16 y) {
    f32 inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(widen(y)));
    f32 rough = widen(x) * inverse, error = hw::fma(-rough, widen(y), widen(x));
    return roc::cast<f16>(hw::fabs(error) > 0 ? hw::fma(error, inverse, rough) : rough);
}

template <class T> ROC_FN T exp(T x) { return roc::exp(x); }
ROC_FN f16 exp(f16 x) {
    f32 power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(widen(x) * 1.44269504f));
    return roc::cast<f16>(power);
}
ROC_FN bf16 exp(bf16 x) {
    f32 power;
    asm("ex2.approx.f32 %0, %1;" : "=f"(power) : "f"(widen(x) * 1.44269504f));
    return roc::cast<bf16>(power);
}

// No root of a bf16 lies so near the middle of two others that this error could change its rounding.
template <class T> ROC_FN T sqrt(T x) { return roc::sqrt(x); }
ROC_FN bf16 sqrt(bf16 x) {
    f32 root;
    asm("sqrt.approx.f32 %0, %1;" : "=f"(root) : "f"(widen(x)));
    return roc::cast<bf16>(root);
}

// Two terms of the series are enough where the quotient would lose digits.
template <class T> ROC_FN T tanh(T x) {
    if constexpr (!is_half<T>) {
        return roc::tanh(x);
    } else {
        f32 wide = widen(x), power, inverse;
        asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(wide * 2.88539008f));
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(power + 1));
        f32 near_zero = wide * hw::fma(wide * wide, -1.0f / 3, 1.0f);
        return roc::cast<T>(hw::fabs(wide) < 0.05f ? near_zero : hw::fma(inverse, -2.0f, 1.0f));
    }
}

#define ROC_ORDER(T, type, name, test) \
    ROC_FN T name(T x, T y) { \
        asm("{ .reg .pred p; setp.nan." type " p, %0, %0; setp." test ".or." type " p, %0, %1, p; selp.b16 %0, %0, %1, p; }" \
            : "+h"(x.bits) : "h"(y.bits)); \
        return x; \
    }
ROC_ORDER(f16, "f16", minimum, "lt")
ROC_ORDER(f16, "f16", maximum, "gt")
#if __CUDA_ARCH__ >= 900
ROC_ORDER(bf16, "bf16", minimum, "lt")
ROC_ORDER(bf16, "bf16", maximum, "gt")
ROC_INSTRUCTION(bf16, add, "add.rn.bf16", "h", .bits)
ROC_INSTRUCTION(bf16, sub, "sub.rn.bf16", "h", .bits)
ROC_INSTRUCTION(bf16, mul, "mul.rn.bf16", "h", .bits)
#endif
#undef ROC_ORDER
#undef ROC_INSTRUCTION
#endif

}  // namespace op

namespace roc {

template <class T> ROC_FN T least(T x, T y) { return op::least(x, y); }
template <class T> ROC_FN T greatest(T x, T y) { return op::greatest(x, y); }

// The operand only names the type.
template <class T> ROC_FN T greatest_of_type(T) {
    if constexpr (same<T, bool>) return true;
    else if constexpr (is_float<T>) return bit_cast<T>(infinity_bits<T>);
    else return highest<T>;
}

template <class T> ROC_FN T least_of_type(T x) {
    if constexpr (same<T, bool>) return false;
    else if constexpr (is_float<T>) return -greatest_of_type(x);
    else return lowest<T>;
}

// The word that starts so many bits into `low`, which `high` follows.
ROC_FN u32 funnel_shift(u32 low, u32 high, u32 bits) { return (u64(high) << 32 | low) >> bits; }

}  // namespace roc
