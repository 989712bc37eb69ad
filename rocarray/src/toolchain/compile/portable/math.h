// The rest of <math.h> and <cmath>. The compilers have the functions, but not in `std`.
#pragma once

#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN10 2.30258509299404568402
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT1_2 0.70710678118654752440
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4

// Not every compiler has these. They are templates, so where one does, its own functions win.
namespace std {
template <class _T> __device__ inline int fpclassify(_T __x) {
    double __y = __x, __least = sizeof(_T) == sizeof(float) ? FLT_MIN : DBL_MIN;
    return ::isnan(__y) ? FP_NAN : ::isinf(__y) ? FP_INFINITE : __y == 0 ? FP_ZERO : ::fabs(__y) < __least ? FP_SUBNORMAL : FP_NORMAL;
}
template <class _T> __device__ inline bool isnormal(_T __x) { return std::fpclassify(__x) == FP_NORMAL; }
}

#ifdef __CUDACC_RTC__
// NVRTC has no overloads for integers or for mixed types, which C++ computes in `double`.
#define ROCARRAY_PROMOTING(name) \
    template <class... _T> __device__ inline auto name(_T... __x) \
        -> decltype(::name(typename __rocarray_double<_T>::__type(__x)...)) { return ::name(double(__x)...); }
template <class _T> struct __rocarray_double {};
#define ROCARRAY_NUMBER(T) template <> struct __rocarray_double<T> { typedef double __type; };
#define ROCARRAY_NUMBERS(T) ROCARRAY_NUMBER(signed T) ROCARRAY_NUMBER(unsigned T)
ROCARRAY_NUMBER(bool) ROCARRAY_NUMBER(char) ROCARRAY_NUMBER(float) ROCARRAY_NUMBER(double)
ROCARRAY_NUMBERS(char) ROCARRAY_NUMBERS(short) ROCARRAY_NUMBERS(int) ROCARRAY_NUMBERS(long) ROCARRAY_NUMBERS(long long)
#undef ROCARRAY_NUMBERS
#undef ROCARRAY_NUMBER
#else
#define ROCARRAY_PROMOTING(name)
#endif

// For functions of real numbers, for those that take another type too, and for tests.
#define ROCARRAY_REAL(name) using ::name; using ::name##f; ROCARRAY_PROMOTING(name)
#define ROCARRAY_MIXED(name) using ::name; using ::name##f;
#define ROCARRAY_TEST(name) using ::name; ROCARRAY_PROMOTING(name)
namespace std {
ROCARRAY_REAL(acos) ROCARRAY_REAL(acosh) ROCARRAY_REAL(asin) ROCARRAY_REAL(asinh) ROCARRAY_REAL(atan)
ROCARRAY_REAL(atan2) ROCARRAY_REAL(atanh) ROCARRAY_REAL(cbrt) ROCARRAY_REAL(ceil) ROCARRAY_REAL(copysign)
ROCARRAY_REAL(cos) ROCARRAY_REAL(cosh) ROCARRAY_REAL(erf) ROCARRAY_REAL(erfc) ROCARRAY_REAL(exp)
ROCARRAY_REAL(exp2) ROCARRAY_REAL(expm1) ROCARRAY_REAL(fabs) ROCARRAY_REAL(fdim) ROCARRAY_REAL(floor)
ROCARRAY_REAL(fma) ROCARRAY_REAL(fmax) ROCARRAY_REAL(fmin) ROCARRAY_REAL(fmod) ROCARRAY_REAL(hypot)
ROCARRAY_REAL(ilogb) ROCARRAY_REAL(lgamma) ROCARRAY_REAL(llrint) ROCARRAY_REAL(llround) ROCARRAY_REAL(log)
ROCARRAY_REAL(log10) ROCARRAY_REAL(log1p) ROCARRAY_REAL(log2) ROCARRAY_REAL(logb) ROCARRAY_REAL(lrint)
ROCARRAY_REAL(lround) ROCARRAY_REAL(nearbyint) ROCARRAY_REAL(nextafter) ROCARRAY_REAL(pow)
ROCARRAY_REAL(remainder) ROCARRAY_REAL(rint) ROCARRAY_REAL(round) ROCARRAY_REAL(sin) ROCARRAY_REAL(sinh)
ROCARRAY_REAL(sqrt) ROCARRAY_REAL(tan) ROCARRAY_REAL(tanh) ROCARRAY_REAL(tgamma) ROCARRAY_REAL(trunc)
ROCARRAY_MIXED(frexp) ROCARRAY_MIXED(ldexp) ROCARRAY_MIXED(modf) ROCARRAY_MIXED(remquo)
ROCARRAY_MIXED(scalbln) ROCARRAY_MIXED(scalbn) ROCARRAY_MIXED(nan)
ROCARRAY_TEST(isfinite) ROCARRAY_TEST(isinf) ROCARRAY_TEST(isnan) ROCARRAY_TEST(signbit)
using ::abs; using ::labs; using ::llabs;
}
#undef ROCARRAY_TEST
#undef ROCARRAY_MIXED
#undef ROCARRAY_REAL
#undef ROCARRAY_PROMOTING
