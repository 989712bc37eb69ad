// The product of floats or complex numbers, with its exponent kept apart. cpu/product.rs explains why.

template <class T> ROC_FN T larger_part(T x) { return roc::abs(x); }
template <class T> ROC_FN T larger_part(roc::Complex<T> z) { return roc::hw::fmax(roc::abs(z.re), roc::abs(z.im)); }
template <class T> ROC_FN T times_two_to(T x, int n) { return roc::hw::ldexp(x, n); }
template <class T> ROC_FN roc::Complex<T> times_two_to(roc::Complex<T> z, int n) {
    return {times_two_to(z.re, n), times_two_to(z.im, n)};
}

template <class T> struct FloatProduct {
    typedef T In;
    typedef decltype(larger_part(T())) Part;
    // The exponent counts in units of 2^104, so one that is too long for an f32 becomes infinite.
    struct Acc { T fraction; Part exponent; };

    // A plain product that gives zero where it would lose digits.
    struct Flushed : Plain<Flushed, T> {
        static ROC_FN T identity(const Args&) { return op::cast<T>(1); }
        static ROC_FN T combine(const Args&, T x, T y) { return roc::is_normal(larger_part(x * y)) ? x * y : T(); }
    };

    static ROC_FN Acc split(T x, Part exponent) {
        Part size = larger_part(x);
        int own = size != 0 && roc::is_finite(size) ? roc::hw::ilogb(size) : 0;
        return {times_two_to(x, -own), exponent + Part(own) * Part(0x1p104)};
    }

    static ROC_FN Acc identity(const Args&) { return {op::cast<T>(1), 0}; }
    template <int N> static ROC_FN Acc fold(const Args& a, const T (&x)[N], const Walk& walk) {
        T plain = Flushed::fold(a, x, walk);
        if (larger_part(plain) != 0) return split(plain, 0);
        // Each fraction is below 3, so a batch of them cannot overflow.
        Acc acc = identity(a);
        ROC_EACH(e, N) {
            Acc factor = split(walk.has(e) ? x[e] : op::cast<T>(1), acc.exponent);
            acc = {acc.fraction * factor.fraction, factor.exponent};
        }
        return split(acc.fraction, acc.exponent);
    }
    static ROC_FN Acc combine(const Args&, Acc x, Acc y) { return split(x.fraction * y.fraction, x.exponent + y.exponent); }
    static ROC_FN T finish(const Args&, Acc acc) {
        Part exponent = acc.exponent * Part(0x1p-104);
        if (exponent != exponent) return op::cast<T>(exponent);
        return times_two_to(acc.fraction, int(roc::hw::fmin(roc::hw::fmax(exponent, Part(-4000)), Part(4000))));
    }
};
