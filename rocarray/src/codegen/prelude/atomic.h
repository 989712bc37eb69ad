// Relaxed atomics at device scope on 16-, 32- and 64-bit values in global or shared memory.
// Each returns the old value.
//
// A 16-bit value is reached through the aligned 32-bit word that holds it, and the other half of the
// word is swapped for itself. An addition of pairs would not do: adding -0.0 to the other half changes
// it if its bits are those of a NaN, and it need not even be a float.

namespace roc {

// How many bytes of its word lie below a value.
template <class T> ROC_FN u32 bytes_below(const T* address) { return is_half<T> ? u32(u64(address)) & 2 : 0; }
template <class T> ROC_FN Ring<T>* word_around(const T* address) { return (Ring<T>*)((u8*)address - bytes_below(address)); }
template <class T> ROC_FN T part_of(Ring<T> word, const T* address) {
    return bit_cast<T>(Bits<T>(word >> 8 * bytes_below(address)));
}

// An update that the hardware has no instruction for. One that changes nothing writes nothing.
#define ROC_UPDATE(next_value) \
    for (Ring<T> word = hw::atomic_load(word_around(address));;) { \
        T old = part_of(word, address), next = next_value; \
        if (to_operand(next) == to_operand(old)) return old; \
        Ring<T> changed = bit_cast<Bits<T>>(next); \
        if constexpr (is_half<T>) changed = word ^ (changed ^ old.bits) << 8 * bytes_below(address); \
        Ring<T> seen = hw::atomic_compare_exchange(word_around(address), word, changed); \
        if (seen == word) return old; \
        word = seen; \
    }

template <class T> ROC_FN T atomic_load(const T* address) {
    return part_of(hw::atomic_load(word_around(address)), address);
}
template <class T> ROC_FN T atomic_swap(T* address, Given<T> value) {
    if constexpr (is_half<T>) ROC_UPDATE(value)
    else return bit_cast<T>(hw::atomic_swap((Bits<T>*)address, bit_cast<Bits<T>>(value)));
}
template <class T> ROC_FN void atomic_store(T* address, Given<T> value) {
    if constexpr (is_half<T>) roc::atomic_swap(address, value);
    else hw::atomic_store((Bits<T>*)address, bit_cast<Bits<T>>(value));
}
// Compares bits, so NaN can match and -0.0 differs from 0.0.
template <class T> ROC_FN T atomic_compare_exchange(T* address, Given<T> current, Given<T> value) {
    if constexpr (is_half<T>) ROC_UPDATE(old.bits == current.bits ? value : old)
    else return bit_cast<T>(hw::atomic_compare_exchange((Bits<T>*)address, bit_cast<Bits<T>>(current), bit_cast<Bits<T>>(value)));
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

// Without `GivesOld`, the address must be global, and the result means nothing.
template <bool GivesOld = true, class T> ROC_FN T atomic_add(T* address, Given<T> value) {
    if constexpr (is_float<T>) {
        if (hw::has_only_pcie_atomics(address)) ROC_UPDATE(old + value)
    }
    if constexpr (same<T, f32>) {
        // The instruction may flush subnormals. With an addend this large, a subnormal old value
        // cannot change the sum, and the sum cannot be subnormal.
        if (hw::may_flush_atomic(address) && ROC_UNLIKELY(hw::fabs(value) < 0x1p-100f)) ROC_UPDATE(old + value)
    }
    typedef Choose<is_float<T>, T, Bits<T>> Operand;
    if constexpr (is_half<T> && !hw::adds_atomically<T>) ROC_UPDATE(old + value)
    else if constexpr (!GivesOld && !is_half<T>) return hw::accumulate(address, value), value;
    else return T(hw::atomic_add((Operand*)address, Operand(value)));
}
template <bool GivesOld = true, class T> ROC_FN T atomic_sub(T* address, Given<T> value) {
    if constexpr (is_float<T>) return atomic_add<GivesOld>(address, -value);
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
