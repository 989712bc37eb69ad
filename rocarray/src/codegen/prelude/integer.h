// The methods of Rust's integers. None has undefined behaviour for an argument that Rust accepts;
// the caller has ruled out the arguments for which Rust panics.

namespace roc {

template <class T> ROC_FN Ring<T> zero_extend(T x) { return Bits<T>(x); }
template <class T> ROC_FN bool is_negative(T x) {
    if constexpr (is_signed<T>) return x < 0;
    else return false;
}
template <class T> ROC_FN bool is_positive(T x) { return x > 0; }

// NVIDIA's assembler takes `neg.s16` and `abs.s16` of -32768 to be positive. Hiding a 16-bit result
// from the optimiser until it is cut keeps the arithmetic in 32 bits, so neither is ever used.
template <class T> ROC_FN T wrap(Ring<T> x) {
#ifdef __CUDACC_RTC__
    if constexpr (sizeof(T) == 2) asm("" : "+r"(x));
#endif
    return T(hide_bits(x));
}

template <class T> ROC_FN T wrapping_add(T a, Given<T> b) { return wrap<T>(Ring<T>(a) + Ring<T>(b)); }
template <class T> ROC_FN T wrapping_sub(T a, Given<T> b) { return wrap<T>(Ring<T>(a) - Ring<T>(b)); }
template <class T> ROC_FN T wrapping_mul(T a, Given<T> b) { return wrap<T>(Ring<T>(hide_bits(a)) * Ring<T>(hide_bits(b))); }
template <class T> ROC_FN T wrapping_neg(T x) { return wrapping_sub(T(0), x); }
template <class T> ROC_FN T wrapping_abs(T x) { return is_negative(x) ? wrapping_neg(x) : x; }
template <class T, class N> ROC_FN T wrapping_shl(T x, N n) { return T(hide_bits(Ring<T>(x) << u32(n) % bit_width<T>)); }
template <class T, class N> ROC_FN T wrapping_shr(T x, N n) { return T(x >> u32(n) % bit_width<T>); }
template <class T> ROC_FN T wrapping_pow(T base, u32 exponent) {
    T result = 1;
    for (; exponent != 0; exponent /= 2, base = wrapping_mul(base, base))
        if (exponent % 2 != 0) result = wrapping_mul(result, base);
    return result;
}

template <class T> ROC_FN bool add_overflows(T a, Given<T> b) { return (wrapping_add(a, b) < a) != is_negative(b); }
template <class T> ROC_FN bool sub_overflows(T a, Given<T> b) { return (wrapping_sub(a, b) > a) != is_negative(b); }
template <class T> ROC_FN bool mul_overflows(T a, Given<T> b) {
    if constexpr (sizeof(T) < 8) {
        typedef Choose<is_signed<T>, Choose<sizeof(T) == 4, i64, i32>, Choose<sizeof(T) == 4, u64, u32>> Wide;
        return hide_bits(Wide(a)) * hide_bits(Wide(b)) != Wide(wrapping_mul(a, b));
    } else {
        u64 high = hw::mul_high(hide_bits(a), hide_bits(b)) - (is_negative(a) ? u64(b) : 0) - (is_negative(b) ? u64(a) : 0);
        return high != (is_negative(wrapping_mul(a, b)) ? ~0ull : 0);
    }
}

template <class T> ROC_FN T saturating_add(T a, Given<T> b) {
    return !add_overflows(a, b) ? wrapping_add(a, b) : is_negative(b) ? lowest<T> : highest<T>;
}
template <class T> ROC_FN T saturating_sub(T a, Given<T> b) {
    return !sub_overflows(a, b) ? wrapping_sub(a, b) : is_negative(b) ? highest<T> : lowest<T>;
}
template <class T> ROC_FN T saturating_mul(T a, Given<T> b) {
    return !mul_overflows(a, b) ? wrapping_mul(a, b) : is_negative(a) != is_negative(b) ? lowest<T> : highest<T>;
}

template <class T> ROC_FN Bits<T> abs_diff(T a, Given<T> b) { return a < b ? wrapping_sub(b, a) : wrapping_sub(a, b); }
template <class T> ROC_FN Bits<T> unsigned_abs(T x) { return wrapping_abs(x); }

template <class T> ROC_FN u32 count_ones(T x) { return hw::count_ones(zero_extend(x)); }
template <class T> ROC_FN u32 count_zeros(T x) { return count_ones(T(~x)); }
template <class T> ROC_FN u32 leading_zeros(T x) {
    return hw::leading_zeros(zero_extend(x)) - (bit_width<Ring<T>> - bit_width<T>);
}
template <class T> ROC_FN u32 trailing_zeros(T x) {
    return hw::trailing_zeros(zero_extend(x) | ~Ring<T>(highest<Bits<T>>));
}
template <class T> ROC_FN u32 leading_ones(T x) { return leading_zeros(T(~x)); }
template <class T> ROC_FN u32 trailing_ones(T x) { return trailing_zeros(T(~x)); }
template <class T> ROC_FN T rotate_left(T x, u32 n) {
    return T(wrapping_shl(Bits<T>(x), n) | wrapping_shr(Bits<T>(x), 0u - n));
}
template <class T> ROC_FN T rotate_right(T x, u32 n) { return rotate_left(x, 0u - n); }
template <class T> ROC_FN T reverse_bits(T x) {
    return T(hw::reverse_bits(zero_extend(x)) >> (bit_width<Ring<T>> - bit_width<T>));
}
template <class T> ROC_FN T swap_bytes(T x) {
    if constexpr (sizeof(T) == 8) return T(u64(hw::swap_bytes(u32(x))) << 32 | hw::swap_bytes(u32(x >> 32)));
    else return T(hw::swap_bytes(u32(x)) >> (32 - bit_width<T>));
}

template <class T> ROC_FN bool is_power_of_two(T x) { return count_ones(x) == 1; }
template <class T> ROC_FN u32 ilog2(T x) { return bit_width<T> - 1 - leading_zeros(x); }
// 0 on overflow, as in a release build.
template <class T> ROC_FN T next_power_of_two(T x) { return x <= 1 ? T(1) : T(Ring<T>(2) << ilog2(T(x - 1))); }
template <class T> ROC_FN u32 ilog10(T x) {
    u32 digits = 0;
    for (; x >= 10; x = quotient(x, 10)) ++digits;
    return digits;
}
template <class T> ROC_FN T isqrt(T x) {
    // The root of the nearest f64 is at most one too large, and never too small.
    u64 whole = zero_extend(x), root = u64(hw::sqrt(f64(whole)));
    return T(root - (root > highest<u32> || root * root > whole));
}

template <class T> ROC_FN T div_ceil(T a, Given<T> b) {
    T rest = roc::remainder(a, b);
    return T(quotient(a, b) + (rest != 0 && is_negative(rest) == is_negative(b)));
}
template <class T> ROC_FN T next_multiple_of(T a, Given<T> b) { return wrapping_mul(div_ceil(a, b), b); }

}  // namespace roc
