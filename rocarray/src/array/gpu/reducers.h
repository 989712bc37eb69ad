// Reductions. Each has an input type In and a running result Acc, and these functions:
//   identity  the Acc of no elements
//   fold      the Acc of a walk's live elements
//   combine   the Acc of two disjoint sets of elements
//   finish    the result

// Combines neighbours, then neighbouring pairs, and so on.
template <class R, int N> ROC_FN typename R::Acc tree(const Args& a, const typename R::Acc* accs) {
    if constexpr (N == 1) return accs[0];
    else return R::combine(a, tree<R, N / 2>(a, accs), tree<R, N - N / 2>(a, accs + N / 2));
}

// A reduction whose running result is one more element.
template <class R, class T> struct Plain {
    typedef T In;
    typedef T Acc;

    template <int N> static ROC_FN T fold(const Args& a, const T (&x)[N], const Walk& walk) {
        T padded[N];
        ROC_EACH(e, N) {
            padded[e] = R::identity(a);
            if (walk.has(e)) padded[e] = x[e];
        }
        return tree<R, N>(a, padded);
    }
    static ROC_FN T finish(const Args&, T acc) { return acc; }
};

template <class T, bool High> ROC_FN T extreme() {
    if constexpr (roc::same<T, bool>) return High;
    else if constexpr (!roc::is_float<T>) return High ? roc::highest<T> : roc::lowest<T>;
    else return roc::bit_cast<T>(roc::infinity_bits<T>) * (High ? 1 : -1);
}

#define ROC_PLAIN(Name, function, ...) \
    template <class T> struct Name : Plain<Name<T>, T> { \
        static ROC_FN T identity(const Args&) { return __VA_ARGS__; } \
        static ROC_FN T combine(const Args&, T x, T y) { return op::function(x, y); } \
    };
ROC_PLAIN(Sum, add, op::cast<T>(0))
ROC_PLAIN(Product, mul, op::cast<T>(1))
ROC_PLAIN(Min, least, extreme<T, true>())
ROC_PLAIN(Max, greatest, extreme<T, false>())
#undef ROC_PLAIN

// The first position of the value that Best finds.
template <class Best> struct Arg {
    typedef typename Best::In In;
    struct Acc { In value; Index position; };

    static ROC_FN bool equals(In x, In best) { return (x == best) | (x != x); }

    static ROC_FN Acc identity(const Args& a) { return {Best::identity(a), roc::highest<Index>}; }
    template <int N> static ROC_FN Acc fold(const Args& a, const In (&x)[N], const Walk& walk) {
        In best = Best::fold(a, x, walk);
        int first = 0;
        ROC_UNROLL for (int e = N - 1; e >= 0; --e) first = equals(x[e], best) ? e : first;
        return {best, walk.live > 0 ? walk.at(first) : roc::highest<Index>};
    }
    static ROC_FN Acc combine(const Args& a, Acc x, Acc y) {
        In best = Best::combine(a, x.value, y.value);
        Index first = equals(x.value, best) ? x.position : roc::highest<Index>;
        return {best, equals(y.value, best) && y.position < first ? y.position : first};
    }
    static ROC_FN u64 finish(const Args&, Acc acc) { return acc.position; }
};
template <class R> constexpr bool gives_position = false;
template <class Best> constexpr bool gives_position<Arg<Best>> = true;
template <class T> using ArgMin = Arg<Min<T>>;
template <class T> using ArgMax = Arg<Max<T>>;

// Combines aligned sets of `lanes` lanes. All of a set get the same bits, because each pair passes
// its operands in the same order.
template <class R, int Most> ROC_FN typename R::Acc across_lanes(const Args& a, typename R::Acc acc, u32 lanes) {
    ROC_UNROLL for (u32 bit = 1; bit < Most; bit *= 2) {
        if (bit >= lanes) break;
        typename R::Acc low = acc, high = roc::shuffle_xor(~roc::Mask(0), acc, bit);
        if (roc::local_id<0>() & bit) low = high, high = acc;
        acc = R::combine(a, low, high);
    }
    return acc;
}

// Gives each team of 2^shift work-items its combined result. The whole group makes the call, and
// makes it once for each Id.
template <class R, int Id> ROC_FN typename R::Acc across_team(const Args& a, typename R::Acc acc, u32 shift) {
    constexpr u32 most = GROUP / ROC_WAVE_SIZE;
    acc = across_lanes<R, ROC_WAVE_SIZE>(a, acc, 1u << shift);
    u32 waves = (1u << shift) / ROC_WAVE_SIZE;
    if (waves <= 1) return acc;
    ROC_SHARED typename R::Acc storage[most];
    typename R::Acc* of_wave = roc::shared_address(storage);
    u32 wave = roc::local_id<0>() / ROC_WAVE_SIZE, lane = roc::local_id<0>() % ROC_WAVE_SIZE;
    if (lane == 0) of_wave[wave] = acc;
    roc::barrier();
    return across_lanes<R, most>(a, of_wave[(wave & ~(waves - 1)) + (lane & (waves - 1))], waves);
}

// Combines this member's share of the results that an earlier launch left for start..end.
template <class R> ROC_FN typename R::Acc merge(
    const Args& a, u64 first, u64 stride, Index start, Index end, u32 member, u32 shift) {
    typedef typename R::Acc Acc;
    const Acc* partials = (const Acc*)a.partials_in + first;
    Acc acc = R::identity(a);
    _Pragma("unroll 1") for (; start < end; start += MERGED << shift) {
        Walk walk = walk_over<false, MERGED>(start, end, member, shift);
        Acc loaded[MERGED];
        ROC_EACH(e, MERGED) {
            loaded[e] = R::identity(a);
            if (walk.has(e)) loaded[e] = partials[walk.at(e) * stride];
        }
        acc = R::combine(a, acc, tree<R, MERGED>(a, loaded));
    }
    return acc;
}
