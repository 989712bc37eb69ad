// The methods of Rust's floats, and those that floats and integers share. Where std builds a
// method from others, the formula here is std's, so that the back ends agree in its corners.
// Those that are one library call or one formula come from the table of operations: see math.rs.

namespace roc {

template <class T> ROC_FN T rem(T x, Given<T> y) { return cast<T>(hw::fmod(widen(x), widen(y))); }
template <class T> ROC_FN T log(T x, Given<T> base) { return cast<T>(hw::log(widen(x)) / hw::log(widen(base))); }
template <class T> ROC_FN T mul_add(T x, Given<T> y, Given<T> z) { return cast<T>(hw::fma(widen(x), widen(y), widen(z))); }
template <class T> ROC_FN T powi(T x, i32 exponent) {
    auto base = widen(x), result = decltype(base)(1);
    for (u32 rest = unsigned_abs(exponent); rest != 0; rest /= 2, base *= base)
        if (rest % 2 != 0) result *= base;
    return cast<T>(exponent < 0 ? 1 / result : result);
}

template <class T> constexpr u32 fraction_width = same<T, f64> ? 52 : same<T, f32> ? 23 : same<T, f16> ? 10 : 7;
template <class T> constexpr Bits<T> magnitude_mask = highest<Bits<T>> >> 1;
template <class T> constexpr Bits<T> least_normal_bits = Bits<T>(1) << fraction_width<T>;
template <class T> constexpr Bits<T> infinity_bits = magnitude_mask<T> - (least_normal_bits<T> - 1);
template <class T> ROC_FN Bits<T> magnitude_bits(T x) { return bit_cast<Bits<T>>(x) & magnitude_mask<T>; }

template <class T> ROC_FN bool is_nan(T x) { return x != x; }
template <class T> ROC_FN bool is_infinite(T x) { return magnitude_bits(x) == infinity_bits<T>; }
template <class T> ROC_FN bool is_finite(T x) { return magnitude_bits(x) < infinity_bits<T>; }
template <class T> ROC_FN bool is_normal(T x) { return is_finite(x) && magnitude_bits(x) >= least_normal_bits<T>; }
template <class T> ROC_FN bool is_subnormal(T x) { return magnitude_bits(x) != 0 && magnitude_bits(x) < least_normal_bits<T>; }
template <class T> ROC_FN bool is_sign_negative(T x) { return bit_cast<Bits<T>>(x) > magnitude_mask<T>; }
template <class T> ROC_FN bool is_sign_positive(T x) { return !is_sign_negative(x); }

template <class T> ROC_FN T copysign(T x, Given<T> sign) {
    if constexpr (is_half<T>) return T{u16(magnitude_bits(x) | (sign.bits & 0x8000))};
    else return hw::copysign(x, sign);
}

template <class T> ROC_FN T abs(T x) {
    if constexpr (is_half<T>) return T{magnitude_bits(x)};
    else if constexpr (is_float<T>) return hw::fabs(x);
    else return wrapping_abs(x);
}

template <class T> ROC_FN T signum(T x) {
    if constexpr (is_float<T>) return is_nan(x) ? x : roc::copysign(cast<T>(1.0f), x);
    else return T(is_positive(x) - is_negative(x));
}

template <class T> ROC_FN T min(T a, Given<T> b) {
    if constexpr (is_half<T>) return is_nan(a) || b < a ? b : a;
    else if constexpr (is_float<T>) return hw::fmin(a, b);
    else return b < a ? b : a;
}

template <class T> ROC_FN T max(T a, Given<T> b) {
    if constexpr (is_half<T>) return is_nan(a) || b > a ? b : a;
    else if constexpr (is_float<T>) return hw::fmax(a, b);
    else return b > a ? b : a;
}

template <class T> ROC_FN T div_euclid(T a, Given<T> b) {
    if constexpr (is_float<T>) {
        T quotient = roc::trunc(a / b), one = cast<T>(1.0f);
        return !(rem(a, b) < T{}) ? quotient : b > T{} ? quotient - one : quotient + one;
    } else {
        return T(roc::quotient(a, b) - (is_negative(roc::remainder(a, b)) ? signum(b) : 0));
    }
}

template <class T> ROC_FN T rem_euclid(T a, Given<T> b) {
    if constexpr (is_float<T>) {
        T rest = rem(a, b);
        return rest < T{} ? rest + roc::abs(b) : rest;
    } else {
        T rest = roc::remainder(a, b);
        return is_negative(rest) ? wrapping_add(rest, wrapping_abs(b)) : rest;
    }
}

template <class T> ROC_FN T midpoint(T a, Given<T> b) {
    if constexpr (same<T, f64>) {
        constexpr f64 half_max = 0x1.fffffffffffffp1022;
        return hw::fabs(a) <= half_max && hw::fabs(b) <= half_max ? (a + b) / 2 : a / 2 + b / 2;
    } else if constexpr (is_float<T>) {
        return cast<T>(f32((cast<f64>(a) + cast<f64>(b)) / 2));
    } else {
        T below = T(((a ^ b) >> 1) + (a & b));
        return T(below + (is_negative(below) & (a ^ b)));
    }
}

}  // namespace roc
