// num_complex::Complex. The formulas and their order of operations are that crate's.
// Functions that are one formula come from the table of operations: see math.rs.

namespace roc {

template <class T> struct Complex { T re, im; };

template <class T> ROC_FN T norm_sqr(Complex<T> z) { return z.re * z.re + z.im * z.im; }
template <class T> ROC_FN T norm(Complex<T> z) { return roc::hypot(z.re, z.im); }
template <class T> ROC_FN T l1_norm(Complex<T> z) { return roc::abs(z.re) + roc::abs(z.im); }
template <class T> ROC_FN T arg(Complex<T> z) { return roc::atan2(z.im, z.re); }
template <class T> ROC_FN bool is_nan(Complex<T> z) { return is_nan(z.re) || is_nan(z.im); }
template <class T> ROC_FN bool is_finite(Complex<T> z) { return is_finite(z.re) && is_finite(z.im); }
template <class T> ROC_FN bool operator==(Complex<T> a, Complex<T> b) { return a.re == b.re && a.im == b.im; }
template <class T> ROC_FN bool operator!=(Complex<T> a, Complex<T> b) { return !(a == b); }

#define ROC_COMPLEX template <class T> ROC_FN Complex<T>
ROC_COMPLEX conj(Complex<T> z) { return {z.re, -z.im}; }
ROC_COMPLEX scale(Complex<T> z, Given<T> t) { return {z.re * t, z.im * t}; }
ROC_COMPLEX unscale(Complex<T> z, Given<T> t) { return {z.re / t, z.im / t}; }
ROC_COMPLEX inv(Complex<T> z) { return unscale(conj(z), norm_sqr(z)); }
ROC_COMPLEX cis(T phase) { return {roc::cos(phase), roc::sin(phase)}; }
ROC_COMPLEX from_polar(T radius, Given<T> phase) { return scale(cis(phase), radius); }

ROC_COMPLEX operator-(Complex<T> z) { return {-z.re, -z.im}; }
ROC_COMPLEX operator+(Complex<T> a, Complex<T> b) { return {a.re + b.re, a.im + b.im}; }
ROC_COMPLEX operator-(Complex<T> a, Complex<T> b) { return {a.re - b.re, a.im - b.im}; }
ROC_COMPLEX operator*(Complex<T> a, Complex<T> b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
ROC_COMPLEX operator/(Complex<T> a, Complex<T> b) {
    return unscale(Complex<T>{a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im}, norm_sqr(b));
}
ROC_COMPLEX operator+(Complex<T> z, Given<T> t) { return {z.re + t, z.im}; }
ROC_COMPLEX operator-(Complex<T> z, Given<T> t) { return {z.re - t, z.im}; }
ROC_COMPLEX operator*(Complex<T> z, Given<T> t) { return scale(z, t); }
ROC_COMPLEX operator/(Complex<T> z, Given<T> t) { return unscale(z, t); }
ROC_COMPLEX operator+(Given<T> t, Complex<T> z) { return z + t; }
ROC_COMPLEX operator-(Given<T> t, Complex<T> z) { return {t - z.re, T{} - z.im}; }
ROC_COMPLEX operator*(Given<T> t, Complex<T> z) { return scale(z, t); }
ROC_COMPLEX operator/(Given<T> t, Complex<T> z) {
    Complex<T> quotient = unscale(scale(z, t), norm_sqr(z));
    return {quotient.re, T{} - quotient.im};
}

ROC_COMPLEX powf(Complex<T> z, Given<T> t) { return t == 0 ? Complex<T>{1, 0} : from_polar(roc::powf(norm(z), t), arg(z) * t); }

ROC_COMPLEX powi(Complex<T> z, i32 exponent) {
    Complex<T> base = exponent < 0 ? inv(z) : z, result{1, 0};
    for (u32 rest = unsigned_abs(exponent); rest != 0; rest /= 2, base = base * base)
        if (rest % 2 != 0) result = result * base;
    return result;
}

ROC_COMPLEX exp(Complex<T> z) {
    if (is_infinite(z.re) && z.re < 0 && !is_finite(z.im)) return {0, 0};
    if (is_infinite(z.re) && z.re > 0 && !is_finite(z.im)) return {z.re, z.im - z.im};
    if (!is_finite(z.re) && !(z.re < 0) && z.im == 0) return z;
    return from_polar(roc::exp(z.re), z.im);
}

ROC_COMPLEX sqrt(Complex<T> z) {
    if (z.im == 0) {
        if (is_sign_positive(z.re)) return {roc::sqrt(z.re), z.im};
        T root = roc::sqrt(-z.re);
        return {0, is_sign_positive(z.im) ? root : -root};
    }
    if (z.re == 0) {
        T root = roc::sqrt(roc::abs(z.im) / 2);
        return {root, is_sign_positive(z.im) ? root : -root};
    }
    return from_polar(roc::sqrt(norm(z)), arg(z) / 2);
}
#undef ROC_COMPLEX

}  // namespace roc
