// Integer division. The caller has ruled out a zero divisor and overflow.
//
// Where LLVM's AMD back end knows that both operands are short, it divides in fewer bits, or in floats.
// Releases up to ROCm 10 get that wrong in one or more ways: they take a sign-extended operand of an
// unsigned division for a short one, cut the quotient of -128 / -1 back to 8 bits, and are inexact
// near 24 bits (llvm-project pull requests 80622, 119325, 201186 and 203436). So the dividend's top
// bits are hidden from it, except in divisions that never take that path.

namespace roc {

#ifdef __AMDGCN__

// The same value, but the compiler cannot tell the top bit of any of its 32-bit words. The program
// counter is even. Unlike an asm statement, reading it can be merged and hoisted out of loops.
template <class T> ROC_FN T at_full_width(T x) {
    u32 zero = u32(__builtin_amdgcn_s_getpc()) << 31;
    return x ^ T(u64(zero) << 32 | zero);
}

// A constant divisor becomes a product or a shift, though in 64 bits only a power of two always does.
#define ROC_DIVISION(name, sign) \
    template <class T> ROC_FN T name(T a, Given<T> b) { \
        if constexpr (sizeof(T) == 8) { \
            bool fits = (u64(a) | u64(b)) >> 32 == 0; \
            if (__builtin_constant_p(fits) && fits) return T(name(u32(a), u32(b))); \
        } \
        bool is_plain = __builtin_constant_p(b) && \
            (sizeof(T) < 8 || __builtin_constant_p(a) || (u64(b) & (u64(b) - 1)) == 0); \
        if (is_plain || (sizeof(T) < 4 && !is_signed<T>)) return T(a sign b); \
        return T(at_full_width(+a) sign b); \
    }

#else
#define ROC_DIVISION(name, sign) template <class T> ROC_FN T name(T a, Given<T> b) { return T(a sign b); }
#endif

ROC_DIVISION(quotient, /)
ROC_DIVISION(remainder, %)
#undef ROC_DIVISION

}  // namespace roc

// For translated Rust. NVIDIA gets the bare operator, since a call changes how it orders the code.
#ifdef __AMDGCN__
#define ROC_DIVIDE(T, name, a, sign, b) roc::name<T>(a, b)
#else
#define ROC_DIVIDE(T, name, a, sign, b) (T(a) sign T(b))
#endif
