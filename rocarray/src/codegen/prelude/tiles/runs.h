// A tile's elements in runs of `Width` neighbours, for the code that takes them in place of a store.
//
// A work-item numbers its runs from 0. Where the layout gives it shorter ones, some sharers of a row
// trade their elements of as many blocks, so that each has more of one block.

namespace roc {
namespace tile {

template <u32 Width> constexpr u32 traders = Width > run ? Width / run : 1;

// The row-major position in the tile at which run `n` starts.
template <u32 N, u32 Width, class T> ROC_FN u32 place_run(const T*, u32 rank, u32 n) {
    constexpr u32 in_row = N / sharers / Width, count = traders<Width>;
    u32 first = n % in_row * Width, part = own_part(rank);
    u32 column = count == 1 ? own_column(rank, first) : (first / run + part % count) * block + part / count * Width;
    return own_row(rank, n / in_row) * N + column;
}

// The whole wave must call this together.
template <u32 N, u32 Width, class T> ROC_FN Plain<T, Width> take_run(const T* own, u32 rank, u32 n) {
    Plain<T, Width> elements;
    ROC_EACH(i, Width) elements.v[i] = own[n * Width + i];
    if constexpr (traders<Width> > 1) {
        constexpr u32 count = traders<Width>, piece = run * sizeof(T) / 4;
        auto words = bit_cast<Plain<u32, count * piece>>(elements);
        ROC_EACH(round, count / 2) ROC_EACH(i, count * piece) {
            u32 bit = 1 << round, other = i ^ bit * piece;
            if (other < i) continue;
            bool is_upper = own_part(rank) & bit;
            u32 got = shuffle_xor(~Mask(0), is_upper ? words.v[i] : words.v[other], nvidia ? bit : 16 * bit);
            words.v[i] = is_upper ? got : words.v[i];
            words.v[other] = is_upper ? words.v[other] : got;
        }
        elements = bit_cast<Plain<T, Width>>(words);
    }
    return elements;
}

}  // namespace tile
}  // namespace roc
