// <limits>, for the built-in numbers.
#pragma once
#include <rocarray_floats.h>

namespace std {
template <class _T> struct numeric_limits { static constexpr bool is_specialized = false; };
template <class _T> struct numeric_limits<const _T> : numeric_limits<_T> {};

#define ROCARRAY_VALUE(Type, name, ...) __host__ __device__ static constexpr Type name() noexcept { return (Type)(__VA_ARGS__); }
#define ROCARRAY_LIMITS(Type, integer, bits, decimals, least, most, low, step, tiny, infinite, not_a_number) \
    template <> struct numeric_limits<Type> { \
        static constexpr bool is_specialized = true, is_signed = double((Type)-1) < 0, is_bounded = true; \
        static constexpr bool is_integer = integer, is_exact = integer, is_iec559 = !integer; \
        static constexpr bool has_infinity = !integer, has_quiet_NaN = !integer; \
        static constexpr int radix = 2, digits = bits, digits10 = decimals; \
        static constexpr int max_digits10 = integer ? 0 : 2 + digits * 301 / 1000; \
        static constexpr int max_exponent = integer ? 0 : digits == FLT_MANT_DIG ? FLT_MAX_EXP : DBL_MAX_EXP; \
        static constexpr int min_exponent = integer ? 0 : 3 - max_exponent; \
        ROCARRAY_VALUE(Type, max, most) ROCARRAY_VALUE(Type, min, least) ROCARRAY_VALUE(Type, lowest, low) \
        ROCARRAY_VALUE(Type, epsilon, step) ROCARRAY_VALUE(Type, denorm_min, tiny) \
        ROCARRAY_VALUE(Type, infinity, infinite) ROCARRAY_VALUE(Type, quiet_NaN, not_a_number) \
    };
#define ROCARRAY_INTEGER(Type) \
    ROCARRAY_LIMITS(Type, true, 8 * sizeof(Type) - is_signed, digits * 301 / 1000, is_signed ? ~0ull << (digits % 64) : 0, \
                    ~0ull >> (64 - digits), min(), 0, 0, 0, 0)
#define ROCARRAY_INTEGERS(Type) ROCARRAY_INTEGER(signed Type) ROCARRAY_INTEGER(unsigned Type)
#define ROCARRAY_FLOAT(Type, P) \
    ROCARRAY_LIMITS(Type, false, P##_MANT_DIG, P##_DIG, P##_MIN, P##_MAX, -P##_MAX, P##_EPSILON, P##_TRUE_MIN, INFINITY, NAN)
ROCARRAY_LIMITS(bool, true, 1, 0, false, true, false, false, false, false, false)
ROCARRAY_INTEGER(char)
ROCARRAY_INTEGERS(char) ROCARRAY_INTEGERS(short) ROCARRAY_INTEGERS(int) ROCARRAY_INTEGERS(long) ROCARRAY_INTEGERS(long long)
ROCARRAY_FLOAT(float, FLT)
ROCARRAY_FLOAT(double, DBL)
#undef ROCARRAY_FLOAT
#undef ROCARRAY_INTEGERS
#undef ROCARRAY_INTEGER
#undef ROCARRAY_LIMITS
#undef ROCARRAY_VALUE
}
