// The element operations that are not methods in the prelude.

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

#define ROC_OPERATOR(Result, name, sign) template <class T> ROC_FN Result name(T x, T y) { return Result(x sign y); }
ROC_OPERATOR(T, div, /) ROC_OPERATOR(T, bit_and, &) ROC_OPERATOR(T, bit_or, |) ROC_OPERATOR(T, bit_xor, ^)
ROC_OPERATOR(bool, eq, ==) ROC_OPERATOR(bool, ne, !=)
ROC_OPERATOR(bool, lt, <) ROC_OPERATOR(bool, le, <=) ROC_OPERATOR(bool, gt, >) ROC_OPERATOR(bool, ge, >=)
#undef ROC_OPERATOR

template <class T> ROC_FN T rem(T x, T y) {
    if constexpr (wraps<T>) return T(x % y);
    else return roc::rem(x, y);
}

// Reports a division that Rust rejects, and tells whether this one may go ahead.
template <class T> ROC_FN bool divisible(roc::Header header, u32 site, u64 item, T x, T y) {
    bool fails = y == 0 || (is_signed<T> && x == lowest<T> && y == T(-1));
    if (ROC_UNLIKELY(fails)) {
        const u64 operands[] = {to_operand(x), to_operand(y)};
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
        return roc::cast<To>(x.re);
    } else {
        return roc::cast<To>(x);
    }
}

}  // namespace op
