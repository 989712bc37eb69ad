// The rest of <stdint.h> and <limits.h>. common.h has what a source gets without including them.
#pragma once

#define ROCARRAY_WIDTH(bits) \
    typedef int##bits##_t int_least##bits##_t; typedef uint##bits##_t uint_least##bits##_t; \
    namespace std { using ::int_least##bits##_t; using ::uint_least##bits##_t; }
ROCARRAY_WIDTH(8) ROCARRAY_WIDTH(16) ROCARRAY_WIDTH(32) ROCARRAY_WIDTH(64)
#undef ROCARRAY_WIDTH
typedef int64_t intmax_t;
typedef uint64_t uintmax_t;
namespace std { using ::intmax_t; using ::uintmax_t; }

#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define CHAR_MIN ('\xff' < 0 ? -128 : 0)
#define CHAR_MAX ('\xff' < 0 ? 127 : 255)
#define ULONG_MAX (~0ul)
#if defined(_WIN32)
#define LONG_MAX 2147483647l
#else
#define LONG_MAX 9223372036854775807l
#endif
#define LONG_MIN (-LONG_MAX - 1)

#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define PTRDIFF_MIN INT64_MIN
#define PTRDIFF_MAX INT64_MAX
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX

#define INT8_C(value) value
#define INT16_C(value) value
#define INT32_C(value) value
#define INT64_C(value) value##ll
#define UINT8_C(value) value
#define UINT16_C(value) value
#define UINT32_C(value) value##u
#define UINT64_C(value) value##ull
