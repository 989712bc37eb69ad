// u128 and i128 as two words, and their methods. Compilers differ in what they do with `__int128`,
// and some call a library that devices lack. The caller has ruled out the arguments for which Rust
// panics.

namespace roc {
namespace wide {

// The low word and the high one.
template <bool S> struct alignas(16) Int { u64 m0, m1; };
typedef Int<false> U;

#define ROC_WIDE template <bool S> ROC_FN
#define T Int<S>

template <bool S, bool From> ROC_FN T as(Int<From> x) { return {x.m0, x.m1}; }
ROC_WIDE bool is_zero(T x) { return (x.m0 | x.m1) == 0; }
ROC_WIDE bool is_negative(T x) { return S && i64(x.m1) < 0; }
ROC_WIDE bool is_positive(T x) { return !is_negative(x) && !is_zero(x); }
ROC_WIDE bool less(T a, T b) { return a.m1 == b.m1 ? a.m0 < b.m0 : S ? i64(a.m1) < i64(b.m1) : a.m1 < b.m1; }
ROC_WIDE T choose(bool first, T a, T b) { return {first ? a.m0 : b.m0, first ? a.m1 : b.m1}; }
// The least value if `is_low`, and else the greatest.
ROC_WIDE T limit(bool is_low) { return {is_low ? 0 : ~0ull, (is_low ? 0 : ~0ull) ^ u64(S) << 63}; }

ROC_FN u64 low_product(u64 a, u64 b) { return roc::wrapping_mul(a, b); }
ROC_FN U product(u64 a, u64 b) { return {low_product(a, b), hw::mul_high(hide_bits(a), hide_bits(b))}; }

ROC_WIDE T wrapping_add(T a, T b) { return {a.m0 + b.m0, a.m1 + b.m1 + (a.m0 + b.m0 < a.m0)}; }
ROC_WIDE T wrapping_sub(T a, T b) { return {a.m0 - b.m0, a.m1 - b.m1 - (a.m0 < b.m0)}; }
ROC_WIDE T wrapping_mul(T a, T b) {
    U low = product(a.m0, b.m0);
    return {low.m0, low.m1 + low_product(a.m0, b.m1) + low_product(a.m1, b.m0)};
}
ROC_WIDE T negated_if(bool negates, T x) { return choose(negates, wrapping_sub(T{}, x), x); }
ROC_WIDE T wrapping_abs(T x) { return negated_if(is_negative(x), x); }
ROC_WIDE T abs(T x) { return wrapping_abs(x); }
ROC_WIDE U unsigned_abs(T x) { return as<false>(wrapping_abs(x)); }
ROC_WIDE T signum(T x) { return negated_if(is_negative(x), T{!is_zero(x), 0}); }

ROC_WIDE T wrapping_shl(T x, u32 n) {
    u64 low = x.m0 << n % 64, high = x.m1 << n % 64 | x.m0 >> 1 >> ~n % 64;
    return choose(n & 64, T{0, low}, T{low, high});
}
ROC_WIDE T wrapping_shr(T x, u32 n) {
    u64 high = S ? u64(i64(x.m1) >> n % 64) : x.m1 >> n % 64, low = x.m0 >> n % 64 | x.m1 << 1 << ~n % 64;
    return choose(n & 64, T{high, is_negative(x) ? ~0ull : 0}, T{low, high});
}

ROC_WIDE bool add_overflows(T a, T b) { return less(wrapping_add(a, b), a) != is_negative(b); }
ROC_WIDE bool sub_overflows(T a, T b) { return less(a, wrapping_sub(a, b)) != is_negative(b); }
ROC_WIDE bool mul_overflows(T a, T b) {
    U x = unsigned_abs(a), y = unsigned_abs(b), low = product(x.m0, y.m0);
    U cross = x.m1 != 0 ? product(x.m1, y.m0) : product(y.m1, x.m0), whole = {low.m0, low.m1 + cross.m0};
    if ((x.m1 != 0 && y.m1 != 0) || cross.m1 != 0 || whole.m1 < low.m1) return true;
    return S && less(as<false>(limit<S>(is_negative(a) != is_negative(b))), whole);
}

ROC_WIDE T wrapping_pow(T base, u32 exponent) {
    T result = {1, 0};
    for (; exponent != 0; exponent /= 2, base = wrapping_mul(base, base))
        if (exponent % 2 != 0) result = wrapping_mul(result, base);
    return result;
}
ROC_WIDE bool pow_overflows(T base, u32 exponent) {
    bool overflows = false;
    for (T result = {1, 0}; exponent != 0; exponent /= 2, base = wrapping_mul(base, base)) {
        if (exponent % 2 != 0) overflows |= mul_overflows(result, base), result = wrapping_mul(result, base);
        overflows |= exponent > 1 && mul_overflows(base, base);
    }
    return overflows;
}

ROC_WIDE T saturating_add(T a, T b) { return choose(add_overflows(a, b), limit<S>(is_negative(b)), wrapping_add(a, b)); }
ROC_WIDE T saturating_sub(T a, T b) { return choose(sub_overflows(a, b), limit<S>(!is_negative(b)), wrapping_sub(a, b)); }
ROC_WIDE T saturating_mul(T a, T b) {
    return choose(mul_overflows(a, b), limit<S>(is_negative(a) != is_negative(b)), wrapping_mul(a, b));
}

ROC_WIDE T min(T a, T b) { return choose(less(b, a), b, a); }
ROC_WIDE T max(T a, T b) { return choose(less(b, a), a, b); }
ROC_WIDE U abs_diff(T a, T b) { return as<false>(negated_if(less(a, b), wrapping_sub(a, b))); }
// Rounds towards zero.
ROC_WIDE T midpoint(T a, T b) {
    T odd = {a.m0 ^ b.m0, a.m1 ^ b.m1}, floor = wrapping_add(T{a.m0 & b.m0, a.m1 & b.m1}, wrapping_shr(odd, 1));
    return wrapping_add(floor, T{is_negative(floor) ? odd.m0 & 1 : 0, 0});
}

ROC_WIDE u32 count_ones(T x) { return hw::count_ones(x.m0) + hw::count_ones(x.m1); }
ROC_WIDE u32 count_zeros(T x) { return 128 - count_ones(x); }
ROC_WIDE u32 leading_zeros(T x) { return x.m1 != 0 ? hw::leading_zeros(x.m1) : 64 + hw::leading_zeros(x.m0); }
ROC_WIDE u32 trailing_zeros(T x) { return x.m0 != 0 ? hw::trailing_zeros(x.m0) : 64 + hw::trailing_zeros(x.m1); }
ROC_WIDE u32 leading_ones(T x) { return leading_zeros(T{~x.m0, ~x.m1}); }
ROC_WIDE u32 trailing_ones(T x) { return trailing_zeros(T{~x.m0, ~x.m1}); }
ROC_WIDE T rotate_left(T x, u32 n) {
    U up = wrapping_shl(as<false>(x), n), down = wrapping_shr(as<false>(x), 0u - n);
    return {up.m0 | down.m0, up.m1 | down.m1};
}
ROC_WIDE T rotate_right(T x, u32 n) { return rotate_left(x, 0u - n); }
ROC_WIDE T reverse_bits(T x) { return {roc::reverse_bits(x.m1), roc::reverse_bits(x.m0)}; }
ROC_WIDE T swap_bytes(T x) { return {roc::swap_bytes(x.m1), roc::swap_bytes(x.m0)}; }

// Division multiplies by a reciprocal, after Moller and Granlund, "Improved division by invariant
// integers". The compiler folds that of a constant, and can hoist that of a loop's modulus.

// (2^128 - 1) / d - 2^64, for a `d` whose top bit is set.
ROC_FN u64 reciprocal(u64 d) {
    u64 top = (d >> 24) + 1, half = (d >> 1) + (d & 1);
    u64 v = roc::quotient(0x7fd00u, u32(d >> 55) | 256);
    v = (v << 11) - (low_product(low_product(v, v), top) >> 40) - 1;
    v = (v << 13) + (low_product(v, (1ull << 60) - low_product(v, top)) >> 47);
    v = (v << 31) + (product(v, (v >> 1 & (0 - (d & 1))) - low_product(v, half)).m1 >> 1);
    return v - wrapping_add(product(v, d), U{d, 0}).m1 - d;
}

// The quotient of `n` by such a `d` with the reciprocal `v`, if it fits a word. `rest` gets the remainder.
ROC_FN u64 divide_words(U n, u64 d, u64 v, u64& rest) {
    U guess = wrapping_add(product(v, n.m1), n);
    u64 q = guess.m1 + 1;
    rest = n.m0 - low_product(q, d);
    if (rest > guess.m0) q -= 1, rest += d;
    if (rest >= d) q += 1, rest -= d;
    return q;
}

ROC_FN U divide(U a, U b, U& rest) {
    u32 shift = leading_zeros(b) % 64;
    u64 d = b.m1 != 0 ? wrapping_shl(b, shift).m1 : b.m0 << shift, v = reciprocal(d), left;
    if (b.m1 == 0) {
        U n = wrapping_shl(a, shift), q = {};
        if (a.m1 >= b.m0) q.m1 = divide_words(U{n.m1, a.m1 >> 1 >> (63 - shift)}, d, v, n.m1);
        q.m0 = divide_words(n, d, v, left);
        rest = {left >> shift, 0};
        return q;
    }
    // The divisor's top 64 bits give the quotient or one more.
    u64 q = divide_words(wrapping_shr(a, 1), d, v, left) >> (63 - shift);
    q -= q != 0;
    rest = wrapping_sub(a, wrapping_mul(U{q, 0}, b));
    if (!less(rest, b)) q += 1, rest = wrapping_sub(rest, b);
    return {q, 0};
}

ROC_WIDE T quotient(T a, T b) {
    U rest, q = divide(unsigned_abs(a), unsigned_abs(b), rest);
    return negated_if(is_negative(a) != is_negative(b), as<S>(q));
}
ROC_WIDE T remainder(T a, T b) {
    U rest;
    divide(unsigned_abs(a), unsigned_abs(b), rest);
    return negated_if(is_negative(a), as<S>(rest));
}
ROC_WIDE T div_euclid(T a, T b) { return wrapping_sub(quotient(a, b), choose(is_negative(remainder(a, b)), signum(b), T{})); }
ROC_WIDE T rem_euclid(T a, T b) {
    T rest = remainder(a, b);
    return choose(is_negative(rest), wrapping_add(rest, wrapping_abs(b)), rest);
}
ROC_FN U div_ceil(U a, U b) {
    U rest, q = divide(a, b, rest);
    return wrapping_add(q, U{!is_zero(rest), 0});
}
ROC_FN U next_multiple_of(U a, U b) { return wrapping_mul(div_ceil(a, b), b); }

ROC_FN bool is_power_of_two(U x) { return count_ones(x) == 1; }
ROC_WIDE u32 ilog2(T x) { return 127 - leading_zeros(x); }
// 0 on overflow, as in a release build.
ROC_FN U next_power_of_two(U x) {
    return choose(less(x, U{2, 0}), U{1, 0}, wrapping_shl(U{2, 0}, ilog2(wrapping_sub(x, U{1, 0}))));
}
ROC_WIDE u32 ilog10(T x) {
    u32 digits = 0;
    for (U power = {10, 0}; digits < 38 && !less(as<false>(x), power); ++digits) power = wrapping_mul(power, U{10, 0});
    return digits;
}
ROC_WIDE T isqrt(T x) {
    u64 root = 0;
    for (u64 bit = 1ull << 63; bit != 0; bit /= 2)
        if (!less(as<false>(x), product(root | bit, root | bit))) root |= bit;
    return {root, 0};
}

// The top 64 bits round as the whole number does, once their last says whether any lower bit is set.
template <class F, bool S> ROC_FN F to_float(T x) {
    U whole = unsigned_abs(x);
    u32 shift = hw::leading_zeros(whole.m1) % 64;
    U top = wrapping_shl(whole, shift);
    F magnitude = whole.m1 == 0 ? F(whole.m0) : F(top.m1 | (top.m0 != 0)) * F(1ull << (63 - shift)) * 2;
    return is_negative(x) ? -magnitude : magnitude;
}
ROC_WIDE f32 to_f32(T x) { return to_float<f32>(x); }
ROC_WIDE f64 to_f64(T x) { return to_float<f64>(x); }

ROC_WIDE T from_f64(f64 x) {
    u64 bits = bit_cast<u64>(x);
    i32 exponent = i32(bits >> 52 & 0x7ff) - 1023;
    bool negative = bits >> 63;
    if (exponent < 0 || bits << 1 > 0x7ffull << 53 || (negative && !S)) return {};
    if (exponent >= 128 - S) return limit<S>(negative);
    return negated_if(negative, as<S>(wrapping_shr(U{0, bits << 11 | 1ull << 63}, 127 - exponent)));
}

#undef T
#undef ROC_WIDE

}  // namespace wide
}  // namespace roc
