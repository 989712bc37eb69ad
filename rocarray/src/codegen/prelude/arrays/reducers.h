// The reductions that guard against overflow. Each has a running result Acc, and these functions:
//   fold      the Acc of the live ones of some elements
//   combine   the Acc of two disjoint sets of elements
//   finish    the result, given the number of elements

#define ROC_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

namespace roc {

// Combines neighbours, then neighbouring pairs, and so on.
template <int N, class T, class Combine> ROC_FN T tree(const T* x, Combine combine) {
    if constexpr (N == 1) return x[0];
    else return combine(tree<N / 2>(x, combine), tree<N - N / 2>(x + N / 2, combine));
}

// The first so many vectors of W elements.
template <int W> struct Live {
    int vectors;
    ROC_FN bool has(int e) const { return e / W < vectors; }
};

template <class T, int N, int W, class Combine> ROC_FN T fold_tree(const T (&x)[N], Live<W> live, T identity, Combine combine) {
    T totals[N / W];
    ROC_EACH(k, N / W) {
        T own = tree<W>(x + k * W, combine);
        totals[k] = live.has(k * W) ? own : identity;
    }
    return tree<N / W>(totals, combine);
}

template <class T, int N, int W> ROC_FN T sum_of(const T (&x)[N], Live<W> live) {
    return fold_tree(x, live, T(0), [](T x, T y) { return x + y; });
}

// The mean, the variance and the norm, for f32 and f64. array/loops/moments.rs explains the method: a batch
// whose plain sum is near an end of the range is summed again with a scale, and kept apart.

// Whether 2^48 terms as large as x add up without overflow. False for NaN.
template <class T> ROC_FN bool has_headroom(T x) { return roc::abs(x) < T(sizeof(T) == 8 ? 0x1p976 : 0x1p80); }
// A term of a large sum, and a factor of such a term where it has two.
template <class T> ROC_FN T shrunk(T x) { return x * T(0x1p-48); }
template <class T> ROC_FN T half_shrunk(T x) { return x * T(0x1p-24); }

// The sum of `term` of each live element, for the rare second pass. It takes one element at a time,
// so that the first pass need not hold more registers for its sake.
template <class T, int N, int W, class Term> ROC_FN T sum_again(const T (&x)[N], Live<W> live, Term term) {
    T sum = 0;
    ROC_EACH(e, N) sum += live.has(e) ? term(x[e]) : 0;
    return sum;
}

// A plain sum and a large one, together over `count`.
template <class T> ROC_FN T average(T plain, T large, T count) {
    return (large == 0 ? plain : large + shrunk(plain)) / count * T(large == 0 ? 1 : 0x1p48);
}

template <class T> struct Mean {
    typedef T In;
    struct Acc { T plain, large; };

    template <int N, int W> static ROC_FN Acc fold(const T (&x)[N], Live<W> live) {
        T sum = sum_of(x, live);
        if (ROC_UNLIKELY(!has_headroom(sum))) return {0, sum_again(x, live, [](T x) { return shrunk(x); })};
        return {sum, 0};
    }
    static ROC_FN Acc combine(Acc x, Acc y) { return {x.plain + y.plain, x.large + y.large}; }
    static ROC_FN T finish(Acc acc, i64 count) {
        T mean = average(acc.plain, acc.large, T(count));
        // Rounding can carry the mean of finite values just past the greatest one.
        bool is_past = roc::is_finite(acc.large) && roc::is_infinite(mean);
        return roc::bit_cast<T>(roc::bit_cast<roc::Bits<T>>(mean) - is_past);
    }
};

// x over a count, exact if that is x or 1. Elsewhere the last bit makes no difference to a variance.
template <class T> ROC_FN T share(T x, T count) {
#ifdef __CUDACC_RTC__
    if constexpr (same<T, f32>) return x == count ? 1 : __fdividef(x, count);
#endif
    return x / count;
}

// Two passes over what is in registers, then the update of Chan, Golub and LeVeque. Where the mean
// overflows, so does the variance, and any finite value stands in for the mean.
template <class T> struct Variance {
    typedef T In;
    struct Acc { T count, mean, plain, large; };

    template <int N, int W> static ROC_FN Acc fold(const T (&x)[N], Live<W> live) {
        // Counted from one of them, equal elements have exactly their own value as their mean.
        T count = live.vectors * W, first = live.has(0) ? x[0] : 0, terms[N];
        ROC_EACH(e, N) terms[e] = x[e] - first;
        T mean = first + share(sum_of(terms, live), live.has(0) ? count : 1);
        ROC_EACH(e, N) terms[e] = (x[e] - mean) * (x[e] - mean);
        T squares = sum_of(terms, live);
        if (!ROC_UNLIKELY(!has_headroom(squares))) return {count, mean, squares, 0};
        mean = roc::is_finite(mean) ? mean : first;
        // The product with zero is NaN for an infinite element.
        auto term = [=](T x) { return half_shrunk(x - mean) * half_shrunk(x - mean) + x * 0; };
        return {count, mean, 0, sum_again(x, live, term)};
    }
    static ROC_FN Acc combine(Acc x, Acc y) {
        T count = x.count + y.count, gap = y.mean - x.mean, shift = gap * share(y.count, count > 0 ? count : 1);
        T mean = x.mean + shift, weighted = shift * x.count, term = weighted * gap;
        bool fits = has_headroom(term);
        T large = x.large + y.large + (fits ? 0 : half_shrunk(weighted) * half_shrunk(gap));
        return {count, roc::is_finite(mean) ? mean : x.mean, x.plain + y.plain + (fits ? term : 0), large};
    }
    static ROC_FN T finish(Acc acc, i64) { return average(acc.plain, acc.large, acc.count); }
};

template <class T> struct Norm {
    typedef T In;
    struct Acc { T small, plain, large; };

    // The factors for elements whose squares are too small and too large.
    static ROC_FN T up() { return T(sizeof(T) == 8 ? 0x1p600 : 0x1p88); }
    static ROC_FN T down() { return T(sizeof(T) == 8 ? 0x1p-600 : 0x1p-88); }

    template <int N, int W> static ROC_FN Acc fold(const T (&x)[N], Live<W> live) {
        T squares[N];
        ROC_EACH(e, N) squares[e] = x[e] * x[e];
        T sum = sum_of(squares, live);
        bool is_small = sum < T(sizeof(T) == 8 ? 0x1p-900 : 0x1p-92);
        if (!ROC_UNLIKELY(is_small || !has_headroom(sum))) return {0, sum, 0};
        T factor = is_small ? up() : down();
        sum = sum_again(x, live, [=](T x) { return (x * factor) * (x * factor); });
        return {is_small ? sum : 0, 0, is_small ? 0 : sum};
    }
    static ROC_FN Acc combine(Acc x, Acc y) { return {x.small + y.small, x.plain + y.plain, x.large + y.large}; }
    static ROC_FN T finish(Acc acc, i64) {
        T high = acc.small, low = 0, scale = down();
        if (acc.plain != 0) low = high, high = acc.plain, scale = 1;
        if (acc.large != 0) low = acc.plain, high = acc.large, scale = up();
        return roc::sqrt(high + low * down() * down()) * scale;
    }
};

// The product of floats or complex numbers, with its exponent kept apart. array/loops/product.rs explains why.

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
    static ROC_FN T flushed(T x, T y) { return roc::is_normal(larger_part(x * y)) ? x * y : T(); }

    static ROC_FN Acc split(T x, Part exponent) {
        Part size = larger_part(x);
        int own = size != 0 && roc::is_finite(size) ? roc::hw::ilogb(size) : 0;
        return {times_two_to(x, -own), exponent + Part(own) * Part(0x1p104)};
    }

    template <int N, int W> static ROC_FN Acc fold(const T (&x)[N], Live<W> live) {
        T plain = fold_tree(x, live, op::cast<T>(1), [](T x, T y) { return flushed(x, y); });
        if (larger_part(plain) != 0) return split(plain, 0);
        // Each fraction is below 3, so a batch of them cannot overflow.
        Acc acc = {op::cast<T>(1), 0};
        ROC_EACH(e, N) {
            Acc factor = split(live.has(e) ? x[e] : op::cast<T>(1), acc.exponent);
            acc = {acc.fraction * factor.fraction, factor.exponent};
        }
        return split(acc.fraction, acc.exponent);
    }
    static ROC_FN Acc combine(Acc x, Acc y) { return split(x.fraction * y.fraction, x.exponent + y.exponent); }
    static ROC_FN T finish(Acc acc, i64) {
        Part exponent = acc.exponent * Part(0x1p-104);
        if (exponent != exponent) return op::cast<T>(exponent);
        return times_two_to(acc.fraction, int(roc::hw::fmin(roc::hw::fmax(exponent, Part(-4000)), Part(4000))));
    }
};

// The sum of exp(x - max). The sum so far is rescaled whenever the maximum rises.
template <class T> struct ExpSum {
    struct Acc { T most, sum; };

    // What to count from. Elements of minus infinity alone must add up to zero.
    static ROC_FN T origin(T most) { return most == least_of_type(most) ? 0 : most; }

    template <int N, int W> static ROC_FN Acc fold(const T (&x)[N], Live<W> live) {
        T most = fold_tree(x, live, least_of_type(T()), [](T x, T y) { return greatest(x, y); }), terms[N];
        ROC_EACH(e, N) terms[e] = roc::exp(x[e] - origin(most));
        return {most, sum_of(terms, live)};
    }
    static ROC_FN Acc combine(Acc x, Acc y) {
        T most = greatest(x.most, y.most);
        return {most, x.sum * roc::exp(x.most - origin(most)) + y.sum * roc::exp(y.most - origin(most))};
    }
    // An infinite maximum less itself is NaN.
    static ROC_FN T finish(Acc acc, i64) { return acc.sum + (acc.most - acc.most); }
};

// What generated code calls. Its running results are arrays of reals. The operands of types T
// and V only name an element and a vector.
#define ROC_REDUCER(name, R) \
    template <class T, class A, class X, class V> ROC_FN A name##_fold(T, A, const X& x, V, int live) { \
        return bit_cast<A>(R<T>::fold(x.v, Live<sizeof(V) / sizeof(T)>{live})); \
    } \
    template <class T, class A> ROC_FN A name##_combine(T, A x, A y) { \
        typedef typename R<T>::Acc Acc; \
        return bit_cast<A>(R<T>::combine(bit_cast<Acc>(x), bit_cast<Acc>(y))); \
    } \
    template <class T, class A> ROC_FN T name##_finish(T, A acc, i64 count) { \
        return R<T>::finish(bit_cast<typename R<T>::Acc>(acc), count); \
    }
ROC_REDUCER(mean, Mean)
ROC_REDUCER(variance, Variance)
ROC_REDUCER(norm, Norm)
ROC_REDUCER(product, FloatProduct)
ROC_REDUCER(exp_sum, ExpSum)
#undef ROC_REDUCER
#undef ROC_EACH

}  // namespace roc
