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

template <class T> ROC_FN T div(T x, T y) {
    if constexpr (wraps<T>) return roc::quotient(x, y);
    else return T(x / y);
}

template <class T> ROC_FN T rem(T x, T y) {
    if constexpr (wraps<T>) return roc::remainder(x, y);
    else return roc::rem(x, y);
}

// Reports a division that Rust rejects, and tells whether this one may go ahead.
template <class T> ROC_FN bool divisible(roc::Header header, u32 site, u64 item, T x, T y) {
    bool fails = y == 0 || (is_signed<T> && x == lowest<T> && y == T(-1));
    if (ROC_UNLIKELY(fails)) {
        // Seen through, the dividend costs some reductions more registers than a fault path may add.
        const u64 operands[] = {opaque(to_operand(x)), to_operand(y)};
        fault(header, site, item, operands);
    }
    return !fails;
}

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
#undef ROC_INSTRUCTION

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
#endif

}  // namespace op
