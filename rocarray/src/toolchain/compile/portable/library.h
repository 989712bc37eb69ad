// The rest of <stddef.h>, <stdio.h>, <stdlib.h> and <string.h>.
#pragma once

#ifndef __CUDACC_RTC__
#define offsetof(type, member) __builtin_offsetof(type, member)
#else
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif

namespace std {
typedef decltype(nullptr) nullptr_t;
using ::abs; using ::labs; using ::llabs; using ::memcpy; using ::memset; using ::printf;
}
