// Copies of tiles: from a view into shared memory, and from registers into a view.
//
// Each takes the address of the corner, how many rows and columns of the view remain from there, and the
// view's two strides. It touches nothing beyond those rows and columns.

namespace roc {
namespace tile {

#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
constexpr bool copies_in_background = true;

ROC_FN u32 shared_offset(const void* address) { return u32(__cvta_generic_to_shared(address)); }

// Reads `valid` bytes, and fills up with zeros. What is `Reused` stays in the level 1 cache.
template <u32 Bytes, bool Reused = false> ROC_FN void start_copy(void* to, const void* from, u32 valid) {
    u64 source = __cvta_generic_to_global(from);
    if constexpr (Bytes == 16 && !Reused)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" : : "r"(shared_offset(to)), "l"(source), "r"(valid) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" : : "r"(shared_offset(to)), "l"(source), "r"(valid), "n"(Bytes) : "memory");
}

ROC_FN void end_batch() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until only the latest `Pending` batches of this work-item's copies are under way.
template <u32 Pending> ROC_FN void await_batches() {
    asm volatile("cp.async.wait_group %0;" : : "n"(Pending) : "memory");
#ifdef ROC_WARP_GROUPS
    // `wgmma` reads shared memory by another way than ordinary instructions write it.
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}
#else
constexpr bool copies_in_background = false;
template <u32 Bytes, bool Reused = false> ROC_FN void start_copy(void*, const void*, u32) {}
ROC_FN void end_batch() {}
template <u32 Pending> ROC_FN void await_batches() {}
#endif

ROC_FN void await_copies() {
    end_batch();
    await_batches<0>();
}

template <class T> ROC_FN bool has_aligned_lines(const T* corner, i64 line_stride, i64 step) {
    return step == 1 && ((u32(u64(corner)) | u32(line_stride) * u32(sizeof(T))) & 15) == 0;
}

// In chunks of 16 bytes. `Whole` says that the view has all of the tile.
template <u32 Lines, u32 Len, bool Whole, class T>
ROC_FN void copy_chunks(T* to, u32 rank, const T* from, u32 lines, u32 len, i64 line_stride) {
    typedef Cells<T, Lines, Len> Stored;
    constexpr u32 size = 16 / sizeof(T), across = Len / size, turns = (Lines * across + group - 1) / group;
    // If the group covers whole lines, a work-item keeps its position in them. It may keep its swizzle too.
    constexpr u32 apart = group / across;
    constexpr bool even = group % across == 0, in_step = even && apart % 8 == 0;
    rank = Whole && nvidia ? rank : stay_here(rank);
    line_stride = afresh(line_stride);
    const T* source = from + (i64(rank / across) * line_stride + rank % across * size);
    T* own = Stored::find(to, rank / across % Lines, rank % across * size);
    Vector<T, size> values[turns];
    ROC_EACH(pass, copies_in_background ? 1 : 2) ROC_EACH(turn, turns) {
        u32 line = even ? rank / across + turn * apart : (rank + turn * group) / across;
        u32 at = (even ? rank : rank + turn * group) % across * size;
        if (Lines * across % group != 0 && line >= Lines) continue;
        if (turn > 0) source = even ? source + apart * line_stride : from + (line * line_stride + at);
        u32 valid = Whole ? size : line < lines && at < len ? least(len - at, size) : 0;
        T* cell = in_step ? own + turn * apart * Stored::width / sizeof(T) : Stored::find(to, line, at);
        if constexpr (copies_in_background) start_copy<16>(cell, source, valid * sizeof(T));
        else if (pass == 1) store_vector(cell, values[turn]);
        else if (valid != 0) values[turn] = load_vector<size>(source);
        else values[turn] = {};
    }
}

// For any strides and alignment. Neighbouring work-items take neighbours in a line, or else `Across` lines.
template <u32 Lines, u32 Len, bool Across, class T>
ROC_FN void copy_elements(T* to, u32 rank, const T* from, u32 lines, u32 len, i64 line_stride, i64 step) {
    constexpr u32 fast = Across ? Lines : Len, turns = (Lines * Len + group - 1) / group;
    constexpr u32 batch = least(turns & (0 - turns), 16);
    constexpr bool even = group % fast == 0, waits = !copies_in_background || sizeof(T) < 4;
    // Otherwise this path's addresses would be computed ahead of the loop around it, and hold registers.
    rank = stay_here(rank);
    line_stride = afresh(line_stride);
    step = afresh(step);
#pragma unroll 1
    for (u32 first = 0; first < turns; first += batch) {
        T values[batch];
        ROC_EACH(pass, waits ? 2 : 1) ROC_EACH(n, batch) {
            u32 turn = first + n, minor = (even ? rank : rank + turn * group) % fast;
            u32 major = even ? rank / fast + turn * (group / fast) : (rank + turn * group) / fast;
            if (Lines * Len % group != 0 && major >= Lines * Len / fast) continue;
            u32 line = Across ? minor : major, at = Across ? major : minor;
            const T* source = from + (line * line_stride + at * step);
            bool valid = line < lines && at < len;
            T* cell = Cells<T, Lines, Len>::find(to, line, at);
            if constexpr (!waits) start_copy<sizeof(T)>(cell, source, valid ? sizeof(T) : 0);
            else if (pass == 1) *cell = values[n];
            else values[n] = valid ? *source : T{};
        }
    }
}

template <u32 R, u32 C, bool ByColumns, bool Transposed, class T>
ROC_FN bool copy_in(T* to, u32 rank, const T* from, u64 rows, u64 columns, i64 row_stride, i64 column_stride) {
    constexpr u32 Lines = ByColumns ? C : R, Len = ByColumns ? R : C;
    constexpr bool flip = ByColumns != Transposed;
    u32 lines = clipped(flip ? columns : rows, Lines), len = clipped(flip ? rows : columns, Len);
    i64 line_stride = flip ? column_stride : row_stride, step = flip ? row_stride : column_stride;
    bool whole_chunks = copies_in_background || len * sizeof(T) % 16 == 0;
    bool is_aligned = has_aligned_lines(from, line_stride, step);
    if (!ROC_UNLIKELY(!is_aligned || lines < Lines || len < Len))
        copy_chunks<Lines, Len, true>(to, rank, from, lines, len, line_stride);
    else if (is_aligned && whole_chunks)
        copy_chunks<Lines, Len, false>(to, rank, from, lines, len, line_stride);
    else if (line_stride == 1)
        copy_elements<Lines, Len, true>(to, rank, from, lines, len, 1, step);
    else
        copy_elements<Lines, Len, false>(to, rank, from, lines, len, line_stride, step);
    return true;
}

ROC_FN bool is_aligned(const void* from) { return !ROC_UNLIKELY(u64(from) % 16 != 0); }

// The two halves of a copy of chunk `number` of `from`, or of zeros. What the first gives goes to the second.
template <u32 R, u32 C, bool ByColumns, class T>
ROC_FN Plain<u32, 4> begin_chunk(T* first, u32 row, u32 column, const T* from, u64 number, bool is_wanted, bool is_aligned) {
    typedef Plain<T, 16 / sizeof(T)> Chunk;
    const Chunk* source = (const Chunk*)from + number;
    Chunk values = {};
    if constexpr (copies_in_background) {
        T* cell = find_cell<R, C, ByColumns>(first, row, column);
        if (is_aligned) {
            start_copy<16, true>(cell, source, is_wanted ? 16 : 0);
        } else {
#pragma unroll 1
            for (u32 i = 0; i < 16 / sizeof(T); ++i) cell[i] = is_wanted ? source->v[i] : T{};
        }
    } else if (is_wanted) {
        values = is_aligned ? bit_cast<Chunk>(load_vector<16 / sizeof(T)>(source->v)) : *source;
    }
    return bit_cast<Plain<u32, 4>>(values);
}

template <u32 R, u32 C, bool ByColumns, class T, class Words> ROC_FN void end_chunk(T* first, u32 row, u32 column, Words words) {
    if constexpr (!copies_in_background)
        store_vector(find_cell<R, C, ByColumns>(first, row, column), bit_cast<Vector<T, 16 / sizeof(T)>>(words));
}

// Stores 16 bytes for each lane where its own runs have only 4. The four sharers of a row first trade
// their runs of four blocks, so that each has one block's whole row.
template <u32 N, class T> ROC_FN void store_traded(T* row, const T* own, u32 rank, u32 len) {
    ROC_EACH(first, N / 32) {
        u32 words[4];
        ROC_EACH(i, 4) words[i] = bit_cast<u32>(Plain<T, 2>{{own[8 * first + 2 * i], own[8 * first + 2 * i + 1]}});
        ROC_EACH(round, 2) ROC_EACH(pair, 2) {
            u32 bit = 1 << round, low = pair << (1 - round), high = low + bit;
            bool is_upper = rank & bit;
            u32 got = hw::shuffle_xor(~Mask(0), is_upper ? words[low] : words[high], bit);
            words[low] = is_upper ? got : words[low];
            words[high] = is_upper ? words[high] : got;
        }
        u32 at = 32 * first + 8 * own_part(rank);
        if (at < len) store_vector((u32*)(row + at), Vector<u32, 4>{{words[0], words[1], words[2], words[3]}});
    }
}

ROC_FN bool is_wave_together() {
#ifdef __CUDACC_RTC__
    return __activemask() == ~0u;
#else
    return true;
#endif
}

template <u32 M, u32 N, class T>
ROC_FN bool copy_out(T* to, u64 rows, u64 columns, i64 row_stride, i64 step, u32 rank, const T* own) {
    constexpr u32 own_rows = M / waves / block, own_columns = N / sharers, piece = least(run, 16 / sizeof(T));
    constexpr bool trades = nvidia && sizeof(T) == 2 && N % 32 == 0;
    u32 lines = clipped(rows, M), len = clipped(columns, N);
    if (has_aligned_lines(to, row_stride, step) && len % (trades ? 8 : piece) == 0 && (!trades || is_wave_together())) {
        ROC_EACH(r, own_rows) {
            u32 row = own_row(rank, r), valid = row < lines ? len : 0;
            T* line = to + row * row_stride;
            if constexpr (trades) store_traded<N>(line, own + r * own_columns, rank, valid);
            else ROC_EACH(c, own_columns / piece) {
                Vector<T, piece> values;
                ROC_EACH(i, piece) values.v[i] = own[r * own_columns + c * piece + i];
                u32 at = own_column(rank, c * piece);
                if (at < valid) store_vector(line + at, values);
            }
        }
        keep_apart();
        return true;
    }
    ROC_EACH(r, own_rows) {
        u32 row = own_row(rank, r), valid = row < lines ? len : 0;
        T* first = to + (row * row_stride + own_column(rank, 0) * step);
        ROC_EACH(c, own_columns)
            if (own_column(rank, c) < valid) first[own_column(0, c) * step] = own[r * own_columns + c];
    }
    return true;
}

}  // namespace tile
}  // namespace roc
