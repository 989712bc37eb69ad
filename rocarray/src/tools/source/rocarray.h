// Lets a HIP kernel report faults as Rust kernels do.
//
//     __global__ void gather(rocarray::Faults faults, const int* from, int len, ...) {
//         ROC_ASSERT(faults, threadIdx.x < 64);
//         if (i >= len) return ROC_FAULT(faults, "index {} is past {}", i, len);
//     }
//
// Each use of a macro leaves a string in the code object, from which the host learns its place.

namespace rocarray {

// A kernel parameter. The host passes `source::Faults` for it.
typedef detail::roc::Header Faults;

namespace detail {

// Two bits that tell the host how to print a value. faults.rs mirrors them.
enum Kind : u64 { unsigned_kind, signed_kind, float_kind, double_kind };

template <class T> ROC_FN Kind kind(T) { return T(-1) < T(0) ? signed_kind : unsigned_kind; }
ROC_FN Kind kind(f32) { return float_kind; }
ROC_FN Kind kind(f64) { return double_kind; }

template <class T> ROC_FN u64 bits(T value) { return u64(value); }
ROC_FN u64 bits(f32 value) { return roc::bit_cast<u32>(value); }
ROC_FN u64 bits(f64 value) { return roc::bit_cast<u64>(value); }

// FNV-1a, of a file's name from its last separator on if `of_path`. The host hashes alike.
ROC_FN constexpr u32 hash(const char* text, bool of_path) {
    u32 state = 0x811c9dc5;
    for (; *text; ++text) {
        bool separates = of_path && (*text == '/' || *text == '\\');
        state = separates ? 0x811c9dc5 : (state ^ u8(*text)) * 0x01000193;
    }
    return state;
}

template <u32 File, u32 Line, u32 Text, class... Values>
ROC_FN void report(Faults faults, const char* place, Values... values) {
    static_assert(sizeof...(values) <= 14, "a fault carries at most 14 values");
    u64 kinds = u64(Text) << 32 | sizeof...(values) << 28, shift = 0;
    ((kinds |= kind(values) << shift, shift += 2), ...);
    u64 x = u64(blockIdx.x) * blockDim.x + threadIdx.x, width = u64(gridDim.x) * blockDim.x;
    u64 y = u64(blockIdx.y) * blockDim.y + threadIdx.y, height = u64(gridDim.y) * blockDim.y;
    u64 z = u64(blockIdx.z) * blockDim.z + threadIdx.z;
    // The string's address is sent only so that the compiler keeps the string.
    const u64 operands[] = {u64(place), kinds, bits(values)...};
    roc::fault(faults, (File ^ Line) | 1u << 31, x + width * (y + height * z), operands);
}

}  // namespace detail
}  // namespace rocarray

#define ROC_TEXT_(token) #token
#define ROC_REPORT_(faults, line, text, ...) \
    ::rocarray::detail::report<::rocarray::detail::hash(__FILE__, true), line, ::rocarray::detail::hash(text, false)>( \
        faults, "rocarray site 1\037" __FILE__ "\037" ROC_TEXT_(line) "\037" text, ##__VA_ARGS__)

// Reports a fault, with the next number in place of each {} of the text. The caller then returns.
#define ROC_FAULT(faults, ...) ROC_REPORT_(faults, __LINE__, __VA_ARGS__)

// Unless the condition holds, reports a fault and returns from the function, which must be void.
#define ROC_ASSERT(faults, ...) \
    do { \
        if (ROC_UNLIKELY(!(__VA_ARGS__))) return ROC_FAULT(faults, "assertion failed: " #__VA_ARGS__); \
    } while (0)
