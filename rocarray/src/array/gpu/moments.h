// The mean, the variance and the norm, for f32 and f64. cpu/moments.rs explains the method: a batch
// whose plain sum is near an end of the range is summed again with a scale, and kept apart.

// Whether 2^48 terms as large as x add up without overflow. False for NaN.
template <class T> ROC_FN bool has_headroom(T x) { return roc::abs(x) < T(sizeof(T) == 8 ? 0x1p976 : 0x1p80); }
// A term of a large sum, and a factor of such a term where it has two.
template <class T> ROC_FN T shrunk(T x) { return x * T(0x1p-48); }
template <class T> ROC_FN T half_shrunk(T x) { return x * T(0x1p-24); }

// The sum of `term` of each live element, for the rare second pass. It takes one element at a time,
// so that the first pass need not hold more registers for its sake.
template <class T, int N, class Term> ROC_FN T sum_again(const T (&x)[N], const Walk& walk, Term term) {
    T sum = 0;
    ROC_EACH(e, N) sum += walk.has(e) ? term(x[e]) : 0;
    return sum;
}

// A plain sum and a large one, together over `count`.
template <class T> ROC_FN T average(T plain, T large, T count) {
    return (large == 0 ? plain : large + shrunk(plain)) / count * T(large == 0 ? 1 : 0x1p48);
}

template <class T> struct Mean {
    typedef T In;
    struct Acc { T plain, large; };

    static ROC_FN Acc identity(const Args&) { return {0, 0}; }
    template <int N> static ROC_FN Acc fold(const Args& a, const T (&x)[N], const Walk& walk) {
        T sum = Sum<T>::fold(a, x, walk);
        if (ROC_UNLIKELY(!has_headroom(sum))) return {0, sum_again(x, walk, [](T x) { return shrunk(x); })};
        return {sum, 0};
    }
    static ROC_FN Acc combine(const Args&, Acc x, Acc y) { return {x.plain + y.plain, x.large + y.large}; }
    static ROC_FN T finish(const Args& a, Acc acc) {
        Index count = 1;
        ROC_EACH(k, RANK - KEPT) count *= Index(a.axes[KEPT + k].value);
        T mean = average(acc.plain, acc.large, T(count));
        // Rounding can carry the mean of finite values just past the greatest one.
        bool is_past = roc::is_finite(acc.large) && roc::is_infinite(mean);
        return roc::bit_cast<T>(roc::bit_cast<roc::Bits<T>>(mean) - is_past);
    }
};

// Two passes over what is in registers, then the update of Chan, Golub and LeVeque. Where the mean
// overflows, so does the variance, and any finite value stands in for the mean.
template <class T> struct Variance {
    typedef T In;
    struct Acc { T count, mean, plain, large; };

    static ROC_FN Acc identity(const Args&) { return {0, 0, 0, 0}; }
    template <int N> static ROC_FN Acc fold(const Args& a, const T (&x)[N], const Walk& walk) {
        // Counted from one of them, equal elements have exactly their own value as their mean.
        T count = walk.live, first = walk.live > 0 ? x[0] : 0, terms[N];
        ROC_EACH(e, N) terms[e] = x[e] - first;
        T mean = first + Sum<T>::fold(a, terms, walk) / (walk.live > 0 ? count : 1);
        ROC_EACH(e, N) terms[e] = (x[e] - mean) * (x[e] - mean);
        T squares = Sum<T>::fold(a, terms, walk);
        if (!ROC_UNLIKELY(!has_headroom(squares))) return {count, mean, squares, 0};
        mean = roc::is_finite(mean) ? mean : first;
        // The product with zero is NaN for an infinite element.
        auto term = [=](T x) { return half_shrunk(x - mean) * half_shrunk(x - mean) + x * 0; };
        return {count, mean, 0, sum_again(x, walk, term)};
    }
    static ROC_FN Acc combine(const Args&, Acc x, Acc y) {
        T count = x.count + y.count, gap = y.mean - x.mean, shift = gap * (y.count / (count > 0 ? count : 1));
        T mean = x.mean + shift, weighted = shift * x.count, term = weighted * gap;
        bool fits = has_headroom(term);
        T large = x.large + y.large + (fits ? 0 : half_shrunk(weighted) * half_shrunk(gap));
        return {count, roc::is_finite(mean) ? mean : x.mean, x.plain + y.plain + (fits ? term : 0), large};
    }
    static ROC_FN T finish(const Args&, Acc acc) { return average(acc.plain, acc.large, acc.count); }
};

template <class T> struct Norm {
    typedef T In;
    struct Acc { T small, plain, large; };

    // The factors for elements whose squares are too small and too large.
    static ROC_FN T up() { return T(sizeof(T) == 8 ? 0x1p600 : 0x1p88); }
    static ROC_FN T down() { return T(sizeof(T) == 8 ? 0x1p-600 : 0x1p-88); }

    static ROC_FN Acc identity(const Args&) { return {0, 0, 0}; }
    template <int N> static ROC_FN Acc fold(const Args& a, const T (&x)[N], const Walk& walk) {
        T squares[N];
        ROC_EACH(e, N) squares[e] = x[e] * x[e];
        T sum = Sum<T>::fold(a, squares, walk);
        bool is_small = sum < T(sizeof(T) == 8 ? 0x1p-900 : 0x1p-92);
        if (!ROC_UNLIKELY(is_small || !has_headroom(sum))) return {0, sum, 0};
        T factor = is_small ? up() : down();
        sum = sum_again(x, walk, [=](T x) { return (x * factor) * (x * factor); });
        return {is_small ? sum : 0, 0, is_small ? 0 : sum};
    }
    static ROC_FN Acc combine(const Args&, Acc x, Acc y) { return {x.small + y.small, x.plain + y.plain, x.large + y.large}; }
    static ROC_FN T finish(const Args&, Acc acc) {
        T high = acc.small, low = 0, scale = down();
        if (acc.plain != 0) low = high, high = acc.plain, scale = 1;
        if (acc.large != 0) low = acc.plain, high = acc.large, scale = up();
        return roc::sqrt(high + low * down() * down()) * scale;
    }
};
