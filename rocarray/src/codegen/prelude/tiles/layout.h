// Where a tile's elements lie: in the registers of a group, and in shared memory.
//
// A wave holds stripes of 16 rows. A block of `block` × `block` elements fills one wave, with a run of
// neighbouring columns in each lane. `tiles/layout.rs` has the same rule for the kernel language.

namespace roc {
namespace tile {

#define ROC_EACH(i, count) _Pragma("unroll") for (u32 i = 0; i < (count); ++i)

#ifdef __CUDACC_RTC__
constexpr bool nvidia = true;
#else
constexpr bool nvidia = false;
#endif
constexpr u32 group = ROC_GROUP_SIZE, waves = group / ROC_WAVE_SIZE, block = nvidia ? 8 : 16;
// How many lanes share a row, the columns in a lane's run, and a lane's rows in one stripe.
constexpr u32 sharers = ROC_WAVE_SIZE / block, run = block / sharers, stripe_rows = 16 / block;

ROC_FN constexpr bool is_nvidia() { return nvidia; }
ROC_FN constexpr u32 least(u32 a, u32 b) { return a < b ? a : b; }
// The part of `whole` that remains when only `left` do.
ROC_FN u32 clipped(u64 left, u32 whole) { return left < whole ? u32(left) : whole; }

// What is computed from the result is not moved before this call, and so not out of a loop.
ROC_FN u32 stay_here(u32 rank) {
#ifdef __CUDACC_RTC__
    asm volatile("" : "+r"(rank));
#else
    hw::pin(rank);
#endif
    ROC_ASSUME(rank < group);
    return rank;
}

// The same on AMD alone. Its compiler would keep all such values in registers, and spill them. NVIDIA's
// computes them again if it must.
template <class T> ROC_FN T afresh(T value) {
#ifdef __AMDGCN__
    asm volatile("" : "+v"(value));
#endif
    return value;
}

// A work-item's row in a block, and which of that row's runs it has. `rank` is its place in the group.
ROC_FN u32 own_line(u32 rank) { return nvidia ? rank % 32 / 4 : rank % 16; }
ROC_FN u32 own_part(u32 rank) { return nvidia ? rank % 4 : rank % ROC_WAVE_SIZE / 16; }

ROC_FN u32 own_row(u32 rank, u32 n) {
    return 16 * (n / stripe_rows * waves + rank / ROC_WAVE_SIZE) + n % stripe_rows * block + own_line(rank);
}
// The `n`th column that a lane has, if the sharers of a row take turns at `Run` columns.
template <u32 Run = run> ROC_FN u32 own_column(u32 rank, u32 n) {
    return (n / Run * sharers + own_part(rank)) * Run + n % Run;
}

// A tile in shared memory has `Lines` lines of `Len` contiguous elements. They are cut into panels of up to
// 128 bytes, and the 16-byte chunks of a line are permuted by its number, so that eight lines' chunks at
// one position lie in different banks. This is also the layout that `wgmma` reads.
template <class T, u32 Lines, u32 Len> struct Cells {
    static constexpr u32 bytes = Len * sizeof(T), width = least(bytes & (0 - bytes), 128);
    static constexpr u32 panel = Lines * width;

    static ROC_FN u32 unswizzled(u32 line, u32 at) {
        return at * u32(sizeof(T)) / width * panel + line * width + at * u32(sizeof(T)) % width;
    }
    static ROC_FN T* find(T* first, u32 line, u32 at) {
        ROC_ASSUME(line < Lines);
        ROC_ASSUME(at < Len);
        u32 byte = at * sizeof(T), swizzle = line / (128 / width) % (width / 16) * 16;
        // NVIDIA's lanes read `f64`s in blocks of 4 × 4, from neighbouring lines or from every other one.
        if (nvidia && sizeof(T) == 8) swizzle = (line ^ line / 4 % 2) % 4 * 32;
        return (T*)((u8*)first + (byte / width * panel + line * width + (byte % width ^ swizzle)));
    }
    // Reads `Count` neighbours in a line. `at` is a multiple of that.
    template <u32 Count> static ROC_FN void read(T* first, u32 line, u32 at, T* to) {
        constexpr u32 piece = least(Count, 16 / sizeof(T));
        ROC_EACH(p, Count / piece) {
            Vector<T, piece> values = load_vector<piece>(find(first, line, at + p * piece));
            ROC_EACH(i, piece) to[p * piece + i] = values.v[i];
        }
    }
};

template <class T, u32 Count> struct Plain { T v[Count]; };

// `Down` × `Across` elements of a tile of `R` × `C`, from a corner that is a multiple of those.
template <u32 R, u32 C, bool ByColumns, u32 Down, u32 Across, class T>
ROC_FN Plain<T, Down * Across> read_block(T* first, u32 row, u32 column) {
    Plain<T, Down * Across> out;
    if constexpr (ByColumns) {
        ROC_EACH(j, Across) {
            T line[Down];
            Cells<T, C, R>::template read<Down>(first, column + j, row, line);
            ROC_EACH(i, Down) out.v[i * Across + j] = line[i];
        }
    } else {
        ROC_EACH(i, Down) Cells<T, R, C>::template read<Across>(first, row + i, column, out.v + i * Across);
    }
    return out;
}

template <u32 R, u32 C, bool ByColumns, class T> ROC_FN T* find_cell(T* first, u32 row, u32 column) {
    return ByColumns ? Cells<T, C, R>::find(first, column, row) : Cells<T, R, C>::find(first, row, column);
}

template <u32 R, u32 C, bool ByColumns, class T> ROC_FN void write_cell(T* first, u32 row, u32 column, T value) {
    *find_cell<R, C, ByColumns>(first, row, column) = value;
}

}  // namespace tile
}  // namespace roc
