// The element operations for which an array promises more than the method of that name in a kernel:
// one rounding, and no overflow or underflow on the way. Each has a counterpart in array/rounding.rs
// or array/loops, which explains the method.

namespace op {

using namespace roc;

// A value rounded to odd, given its nearest float and the side on which that misses it.
ROC_FN f32 to_odd(f32 nearest, bool is_too_low, bool is_too_high) {
    u32 overshoots = is_sign_negative(nearest) ? is_too_low : is_too_high;
    return bit_cast<f32>((bit_cast<u32>(nearest) - overshoots) | u32(is_too_low | is_too_high));
}

// A cast between scalars that rounds once. An integer that f16 can hold is exact in f32.
template <class To, class From> ROC_FN To convert(From x) {
    if constexpr (is_half<To> && same<From, f64>) {
        f32 nearest = f32(x);
        return roc::cast<To>(to_odd(nearest, f64(nearest) < x, f64(nearest) > x));
    } else if constexpr (same<To, bf16> && !is_float<From> && sizeof(From) >= 4) {
        // The bits below the first 24 become one bit, which tells whether any was set.
        typedef Bits<From> Word;
        bool negative = is_negative(x);
        Word magnitude = negative ? 0 - Word(x) : Word(x);
        Word low = Word(~Word(0) >> 24) >> roc::min(hw::leading_zeros(magnitude), bit_width<Word> - 1);
        f32 odd = f32((magnitude | ((magnitude & low) + low)) & ~low);
        return roc::cast<To>(negative ? -odd : odd);
    } else {
        return roc::cast<To>(x);
    }
}

template <class T> ROC_FN T mul_add(T x, T y, T z) {
    if constexpr (is_half<T>) {
        f32 product = widen(x) * widen(y), sum = hw::fma(widen(x), widen(y), widen(z)), part = sum - product;
        f32 error = (product - (sum - part)) + (widen(z) - part);
        return roc::cast<T>(to_odd(sum, error > 0, error < 0));
    } else {
        return hw::fma(x, y, z);
    }
}

template <class T> ROC_FN T powi(T x, i32 exponent) {
    u32 count = unsigned_abs(exponent);
    if (count <= 8) {
        auto product = roc::powi(widen(x), i32(count));
        if (exponent >= 0) return roc::cast<T>(product);
        if (is_normal(product)) return roc::cast<T>(1 / product);
    }
    if constexpr (same<T, f64>) return hw::pow(x, f64(exponent));
    else return convert<T>(roc::powi(f64(widen(x)), exponent));
}

// The powers that are multiples of a half up to 2, as in a distance or a force, need no logarithm. Such an
// exponent is nearly always a scalar, so a wave takes one branch.
template <class T> ROC_FN T powf(T base, T exponent) {
    typedef decltype(widen(base)) W;
    W x = widen(base), y = widen(exponent), size = y < 0 ? -y : y, most = same<W, f64> ? 0x1p500 : 0x1p60;
    if (x <= most && x >= 1 / most && (size == W(0.5) || size == 1 || size == W(1.5) || size == 2)) {
        W root = size == 1 || size == 2 ? x : hw::sqrt(x), power = size > 1 ? x * root : root;
        return roc::cast<T>(y < 0 ? 1 / power : power);
    }
    return roc::cast<T>(hw::pow(x, y));
}

// The number fraction * 2^exponent.
template <class T> struct Unbounded {
    T fraction;
    i32 exponent;

    // A zero gets an exponent below that of every product, so that it never sets the scale of a sum.
    static ROC_FN Unbounded of(T x) {
        i32 exponent = x == 0 ? -10000 : is_finite(x) ? hw::ilogb(x) : 0;
        return {hw::ldexp(x, -exponent), exponent};
    }

    // a * b + c * d.
    static ROC_FN Unbounded products(Unbounded a, Unbounded b, Unbounded c, Unbounded d) {
        i32 first = a.exponent + b.exponent, second = c.exponent + d.exponent, top = roc::max(first, second);
        return {hw::ldexp(a.fraction * b.fraction, first - top) + hw::ldexp(c.fraction * d.fraction, second - top), top};
    }
};

// Whether a product of two such parts neither overflows nor loses digits.
template <class T> ROC_FN bool is_moderate(T part) {
    constexpr T high = T(sizeof(T) == 8 ? 1e140 : 1e15);
    return (hw::fabs(part) < high) & ((hw::fabs(part) > 1 / high) | (part == 0));
}

template <class T> ROC_FN Complex<T> div(Complex<T> x, Complex<T> y) {
    bool by_zero = (y.re == 0) & (y.im == 0);
    if (is_moderate(x.re) & is_moderate(x.im) & is_moderate(y.re) & is_moderate(y.im) & !by_zero) return x / y;
    if (by_zero) return scale(x, bit_cast<T>(infinity_bits<T>));
    bool by_infinity = is_infinite(y.re) | is_infinite(y.im);
    if (by_infinity) y = {hw::copysign(T(is_infinite(y.re)), y.re), hw::copysign(T(is_infinite(y.im)), y.im)};
    typedef Unbounded<T> U;
    U a = U::of(x.re), b = U::of(x.im), c = U::of(y.re), d = U::of(y.im), square = U::products(c, c, d, d);
    U re = U::products(a, c, b, d), im = U::products(b, c, U{-a.fraction, a.exponent}, d);
    if (by_infinity) return {re.fraction * 0, im.fraction * 0};
    return {hw::ldexp(re.fraction / square.fraction, re.exponent - square.exponent),
            hw::ldexp(im.fraction / square.fraction, im.exponent - square.exponent)};
}

}  // namespace op
