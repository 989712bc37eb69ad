// The C `assert`. The vendors' own ends the process on AMD, and loses the device on NVIDIA. This one
// leaves a record in a variable and ends the work-item; source/assertions.rs makes a fault of it.
// Every program gets this file, so its names are reserved ones, which no `-D` option replaces.

#ifndef ROCARRAY_ASSERT_H
#define ROCARRAY_ASSERT_H

extern "C" {
// The number of failures, then the first one's site, work-item, string and text. Four more words are
// spare, and the last is the host's.
__device__ unsigned long long __rocarray_assertions[10];
}

// FNV-1a, of a file's name from its last separator on if `__of_path`. The host hashes alike.
#if __cplusplus >= 201402L
__host__ __device__ constexpr unsigned __rocarray_hash(const char* __text, bool __of_path) {
    unsigned __state = 0x811c9dc5;
    for (; *__text; ++__text) {
        bool __separates = __of_path && (*__text == '/' || *__text == '\\');
        __state = __separates ? 0x811c9dc5 : (__state ^ (unsigned char)*__text) * 0x01000193;
    }
    return __state;
}
#else
__host__ __device__ constexpr unsigned __rocarray_hash(const char* __text, bool __of_path, unsigned __state = 0x811c9dc5) {
    return !*__text ? __state : __rocarray_hash(__text + 1, __of_path,
        __of_path && (*__text == '/' || *__text == '\\') ? 0x811c9dc5 : (__state ^ (unsigned char)*__text) * 0x01000193);
}
#endif

template <unsigned _File, unsigned _Line, unsigned _Text>
[[noreturn]] __host__ __device__ __forceinline__ void __rocarray_fail(const char* __place) {
    typedef unsigned long long _Word;
    _Word* __record = __rocarray_assertions;
    _Word __x = _Word(blockIdx.x) * blockDim.x + threadIdx.x, __width = _Word(gridDim.x) * blockDim.x;
    _Word __y = _Word(blockIdx.y) * blockDim.y + threadIdx.y, __height = _Word(gridDim.y) * blockDim.y;
    _Word __z = _Word(blockIdx.z) * blockDim.z + threadIdx.z;
    // Later failures write to spare words. With a branch around the stores, AMD's compiler could
    // let the other lanes end the wave before the first one has written.
    _Word* __to = __record + (atomicAdd(__record, _Word(1)) == 0 ? 1 : 5);
    __to[0] = (_File ^ _Line) | 1u << 31;
    __to[1] = __x + __width * (__y + __height * __z);
    // The string's address is stored only so that the compiler keeps the string.
    __to[2] = _Word(__place);
    __to[3] = _Word(_Text) << 32;
#ifdef __CUDACC_RTC__
    asm volatile("exit;" ::: "memory");
#else
    asm volatile("s_endpgm" ::: "memory");
#endif
    __builtin_unreachable();
}

#define __ROCARRAY_TEXT(token) #token
#define __ROCARRAY_FAIL(line, text) \
    (::__rocarray_fail<::__rocarray_hash(__FILE__, true), line, ::__rocarray_hash(text, false)>( \
        "assert rocarray site 1\037" __FILE__ "\037" __ROCARRAY_TEXT(line) "\037" text))
#endif

// As in C, each inclusion looks at NDEBUG again.
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
    (__builtin_expect(bool(__VA_ARGS__), 1) ? (void)0 : __ROCARRAY_FAIL(__LINE__, "assertion failed: " #__VA_ARGS__))
#endif
