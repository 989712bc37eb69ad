// Relaxed atomics at device scope on 32- and 64-bit values in global or shared memory.
// Each returns the old value.

namespace roc {

template <class T> ROC_FN T atomic_load(const T* address) {
    return bit_cast<T>(hw::atomic_load((const Bits<T>*)address));
}
template <class T> ROC_FN void atomic_store(T* address, Given<T> value) {
    hw::atomic_store((Bits<T>*)address, bit_cast<Bits<T>>(value));
}
// Compares bits, so NaN can match and -0.0 differs from 0.0.
template <class T> ROC_FN T atomic_compare_exchange(T* address, Given<T> current, Given<T> next) {
    return bit_cast<T>(hw::atomic_compare_exchange((Bits<T>*)address, bit_cast<Bits<T>>(current), bit_cast<Bits<T>>(next)));
}

template <class T> ROC_FN T atomic_swap(T* address, Given<T> value) {
    return bit_cast<T>(hw::atomic_swap((Bits<T>*)address, bit_cast<Bits<T>>(value)));
}

// An update that the hardware has no instruction for. One that changes nothing writes nothing.
#define ROC_UPDATE(next_value) \
    for (T old = atomic_load(address);;) { \
        T next = next_value; \
        if (to_operand(next) == to_operand(old)) return old; \
        T seen = atomic_compare_exchange(address, old, next); \
        if (to_operand(seen) == to_operand(old)) return old; \
        old = seen; \
    }

#define ROC_ON_BITS(name, sign) \
    template <class T> ROC_FN T name(T* address, Given<T> value) { \
        if (hw::has_only_pcie_atomics(address)) ROC_UPDATE(old sign value) \
        return T(hw::name((Bits<T>*)address, Bits<T>(value))); \
    }
ROC_ON_BITS(atomic_and, &)
ROC_ON_BITS(atomic_or, |)
ROC_ON_BITS(atomic_xor, ^)
#undef ROC_ON_BITS

template <class T> ROC_FN T atomic_add(T* address, Given<T> value) {
    if constexpr (is_float<T>) {
        if (hw::has_only_pcie_atomics(address)) ROC_UPDATE(old + value)
    }
    if constexpr (same<T, f32>) {
        // The instruction may flush subnormals. With an addend this large, a subnormal old value
        // cannot change the sum, and the sum cannot be subnormal.
        if (hw::may_flush_atomic(address) && ROC_UNLIKELY(hw::fabs(value) < 0x1p-100f)) ROC_UPDATE(old + value)
    }
    typedef Choose<is_float<T>, T, Bits<T>> Operand;
    return T(hw::atomic_add((Operand*)address, Operand(value)));
}
template <class T> ROC_FN T atomic_sub(T* address, Given<T> value) {
    if constexpr (is_float<T>) return atomic_add(address, -value);
    else return atomic_add(address, wrapping_neg(value));
}

#define ROC_EXTREME(name, pick) \
    template <class T> ROC_FN T name(T* address, Given<T> value) { \
        if constexpr (!is_float<T>) { \
            if (!hw::has_only_pcie_atomics(address)) return hw::name(address, value); \
        } \
        ROC_UPDATE(pick(old, value)) \
    }
ROC_EXTREME(atomic_min, roc::min)
ROC_EXTREME(atomic_max, roc::max)
#undef ROC_EXTREME
#undef ROC_UPDATE

}  // namespace roc
