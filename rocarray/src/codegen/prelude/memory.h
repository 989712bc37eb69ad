// Read-only loads, cache hints, and loads and stores of several elements at once.

namespace roc {

// The largest power of two, up to 16, that divides a size.
template <u64 Size> constexpr u64 widest_access = Size % 16 == 0 ? 16 : Size & (0 - Size);

template <class T, int N> struct alignas(T) alignas(widest_access<sizeof(T) * N>) Vector { T v[N]; };

// A T as the widest machine words that its alignment allows.
template <class T> struct Words {
    typedef Choose<alignof(T) >= 16, hw::Bytes16,
            Choose<alignof(T) == 8, Choose<same<T, u64> || same<T, i64> || same<T, f64>, u64, hw::Bytes8>,
            Choose<alignof(T) == 4, u32, Choose<alignof(T) == 2, u16, u8>>>> Word;
    static constexpr int count = sizeof(T) / sizeof(Word);
    Word word[count];
};

// Loads from global memory that nobody writes during the launch.
template <class T> ROC_FN T read(const T* address) {
    if constexpr (same<T, f32> || same<T, f64>) {
        return hw::read(address);
    } else {
        Words<T> words;
#pragma unroll
        for (int i = 0; i < Words<T>::count; ++i) words.word[i] = hw::read((const typename Words<T>::Word*)address + i);
        return bit_cast<T>(words);
    }
}

// A hint, for which the AMD prelude has no instruction.
ROC_FN void prefetch(const void* address) {
#ifdef __CUDACC_RTC__
    asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(address)));
#endif
}

// The caller of these three has checked that the address is aligned as a Vector<T, N> is.
template <int N, class T> ROC_FN Vector<T, N> read_vector(const T* address) {
    return roc::read((const Vector<T, N>*)address);
}

template <int N, class T> ROC_FN Vector<T, N> load_vector(const T* address) {
    typedef Words<Vector<T, N>> Split;
    Split words;
#pragma unroll
    for (int i = 0; i < Split::count; ++i) words.word[i] = hw::load((const typename Split::Word*)address + i);
    return bit_cast<Vector<T, N>>(words);
}

template <int N, class T> ROC_FN void store_vector(T* address, Vector<T, N> vector) {
    typedef Words<Vector<T, N>> Split;
    Split words = bit_cast<Split>(vector);
#pragma unroll
    for (int i = 0; i < Split::count; ++i) hw::store((typename Split::Word*)address + i, words.word[i]);
}

}  // namespace roc
