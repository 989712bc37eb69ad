// Detours around faults in the AMD back end of older LLVM releases. With any other compiler, each of
// these gives its argument back. AMD's own builds precede the LLVM release whose number they bear,
// so each version test lets one more release through than LLVM's would need.

namespace roc {

// Before LLVM 17, an access at the address `(i | 3) * 4` becomes one at `i * 4 + 12`, even where `i`
// has those bits set. Only an object at address 0 has such addresses, as the first one in shared
// memory does. So each static shared array is reached through this, which adds a zero that LLVM cannot
// see. The address of dynamic shared memory is unknown at that stage already.
template <class T> ROC_FN T* shared_address(T* address) {
#if defined(__AMDGCN__) && __clang_major__ < 18
    u32 zero = 0;
    asm("" : "+s"(zero));
    return (T*)((u8*)address + zero / alignof(T) * alignof(T));
#else
    return address;
#endif
}

// Before LLVM 18, rounding adds +0.0 to a value that it only truncates, which turns -0.0 into +0.0.
template <class T> ROC_FN T with_sign_restored(T rounded, T x) {
#if defined(__AMDGCN__) && __clang_major__ < 19
    return hw::copysign(rounded, x);
#else
    return rounded;
#endif
}

// Hides which bits of a 64-bit integer are known, in a kernel that is compiled a second time because
// its products may be wrong. compile/llvm_faults.rs describes the fault and sets the macro.
template <class T> ROC_FN T hide_bits(T x) {
#ifdef ROC_HIDE_FACTORS
    if constexpr (sizeof(T) == 8) {
        if (!__builtin_constant_p(x)) return T(opaque(x));
    }
#endif
    return x;
}

}  // namespace roc
