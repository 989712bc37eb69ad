// The arguments of an array kernel, and how a work-item finds and moves its elements.
//
// The generator has defined the constants in capitals and the signed type Index, which holds every
// position and offset of this launch. Axes run from outermost to innermost, the KEPT ones first.

#define ROC_UNROLL _Pragma("unroll")
#define ROC_EACH(i, count) ROC_UNROLL for (int i = 0; i < (count); ++i)

// A work-item holds DEPTH vectors of WIDTH elements at a time.
constexpr int COUNT = WIDTH * DEPTH;

// The bytes that one hint brings into the cache.
constexpr int HINT = 64;

// An element whose fields the kernel does not look at.
template <int Size, int Align> struct alignas(Align) Raw { u8 bytes[Size]; };

struct Divisor { u64 value, magic, shift; };
struct Slot { void* address; i64 stride[RANK]; };

// `pack` in mod.rs writes these, in this order.
struct Args {
    roc::Header header;
    u64 groups, grid_width, aligned, rows, len, team_shift, span, ahead;
    void *partials_in, *partials_out;
    Divisor minor, major, axes[RANK];
    Slot slots[SLOTS];
    u64 scalars[SCALARS];
};

ROC_FN u64 group_index(const Args& a) {
    return roc::group_id<0>() + u64(roc::group_id<1>()) * u32(a.grid_width);
}

// Leaves the quotient in `n` and returns the remainder. `n` is not negative.
ROC_FN Index divide(Index& n, const Divisor& by) {
    typedef roc::Bits<Index> Word;
    Word high = sizeof(Index) == 4 ? u64(u32(n)) * u32(by.magic) >> 32 : roc::hw::mul_high(n, by.magic);
    Index quotient = (high + Word(n)) >> u32(by.shift), rest = n - quotient * Index(by.value);
    n = quotient;
    return rest;
}

struct Place { Index at[RANK]; };

// Sets the coordinates on axes First..End from a row-major position within them.
template <int First, int End> ROC_FN void locate(const Args& a, Index position, Place& place) {
    ROC_UNROLL for (int axis = End - 1; axis > First; --axis) place.at[axis] = divide(position, a.axes[axis]);
    if constexpr (First < End) place.at[First] = position;
}

template <class T, int Word> ROC_FN T scalar(const Args& a) {
    T value;
    roc::hw::copy<sizeof(T)>(&value, &a.scalars[Word]);
    return value;
}

// ReadOnly: nothing writes it during the launch. Ordinary: it may be written, and loads of one
// address may be merged. Counted: each element is its own offset.
enum Source { ReadOnly, Ordinary, Counted };

template <int Count, int N> ROC_FN void drop_words(u32 (&words)[N], bool wanted) {
    ROC_EACH(i, N - Count) {
        const u32 stays = words[i], comes = words[i + Count];
        words[i] = wanted ? comes : stays;
    }
}

// Sets `to` from `address`, which need not be aligned, by loading the aligned vectors around it.
// That reads less than one vector before the N elements, and less than two after them.
template <int N, class T> ROC_FN void load_around(const T* address, T (&to)[N]) {
    constexpr int bytes = WIDTH * sizeof(T), run = bytes / 4, vectors = (N + 2 * WIDTH - 2) / WIDTH;
    if constexpr (WIDTH == 1 || run == 0) {
        ROC_EACH(i, N) to[i] = address[i];
    } else {
        u32 lead = u64(address) % bytes, words[vectors * run];
        ROC_EACH(k, vectors) {
            auto vector = roc::load_vector<run>((const u32*)((const u8*)address - lead) + k * run);
            ROC_EACH(i, run) words[k * run + i] = vector.v[i];
        }
        // Each bit of `lead` moves the words down, in registers.
        if constexpr (bytes > 8) drop_words<2>(words, lead & 8);
        if constexpr (bytes > 4 && sizeof(T) < 8) drop_words<1>(words, lead & 4);
        if constexpr (sizeof(T) < 4) {
            ROC_EACH(i, vectors * run - 1) words[i] = (u64(words[i + 1]) << 32 | words[i]) >> lead % 4 * 8;
            words[vectors * run - 1] >>= lead % 4 * 8;
        }
        roc::hw::copy<N * sizeof(T)>(to, words);
    }
}

// An array in slot N, moved DX positions along the last axis. Its stride is 0 on the axes in the
// mask Still, and 1 on the axis Unit. Its vectors lie along the axis Along. In a stencil, it loads
// Before and After them what the slot's other views need, so that their loads are the same and merge.
//
// A cursor is where one element is. Accesses go a number of positions on from a cursor, so that
// they share its arithmetic.
template <class T, int N, Source From, u64 Still, int Unit, int Along, int DX, int Before, int After> struct Array {
    typedef T Type;
    typedef roc::Choose<From == Counted, i64, T*> Cursor;
    // Whether it has lines of neighbouring elements in memory, and more than one.
    static constexpr bool has_lines = From != Counted && Unit == RANK - 1 && ~Still % (1ull << (RANK - 1)) != 0;

    static ROC_FN Index stride(const Args& a, int axis) {
        return axis < 0 || Still >> axis & 1 ? 0 : axis == Unit ? 1 : Index(a.slots[N].stride[axis]);
    }

    // The sum wraps, because a place that is never accessed may lie beyond the array.
    static ROC_FN Cursor cursor(const Args& a, const Place& place) {
        roc::Bits<Index> offset = 0;
        ROC_EACH(axis, RANK) offset += roc::Bits<Index>(place.at[axis]) * stride(a, axis);
        if constexpr (From == Counted) return Index(offset);
        else return (T*)a.slots[N].address + Index(offset);
    }

    static ROC_FN Cursor moved(const Args& a, Cursor from, Index y, Index x) {
        return from + y * stride(a, RANK - 2) + (x + DX) * stride(a, RANK - 1);
    }

    static ROC_FN T get(const Args& a, Cursor from, Index y = 0, Index x = 0) {
        if constexpr (From == Counted) return moved(a, from, y, x);
        else if constexpr (From == ReadOnly) return roc::read(moved(a, from, y, x));
        else return *moved(a, from, y, x);
    }

    // One element, or if Wide a vector of them, for which the launch must be aligned.
    template <bool Wide> static ROC_FN void load(const Args& a, Cursor from, Index y, Index x, T* to) {
        if constexpr (Wide && From != Counted && Unit == Along && STENCIL) {
            T window[Before + WIDTH + After];
            load_around(moved(a, from, y, x - Before), window);
            ROC_EACH(i, WIDTH) to[i] = window[Before + i];
        } else if constexpr (Wide && From != Counted && Unit == Along) {
            T* address = moved(a, from, y, x);
            auto vector = From == ReadOnly ? roc::read_vector<WIDTH>(address) : roc::load_vector<WIDTH>(address);
            ROC_EACH(i, WIDTH) to[i] = vector.v[i];
        } else {
            T first = get(a, from, y, x);
            ROC_EACH(i, Wide ? WIDTH : 1) {
                if constexpr (From == Counted) to[i] = first + i * stride(a, Along);
                else to[i] = first;
            }
        }
    }

    template <bool Wide> static ROC_FN void store(const Args& a, Cursor to, Index y, Index x, const T* from) {
        if constexpr (Wide) {
            roc::Vector<T, WIDTH> vector;
            ROC_EACH(i, WIDTH) vector.v[i] = from[i];
            roc::store_vector<WIDTH>(moved(a, to, y, x), vector);
        } else {
            *moved(a, to, y, x) = *from;
        }
    }
};

// The positions that one member of a team takes from a range: every `step`th run of `width`
// elements. Of its elements, the first `live` exist.
struct Walk {
    Index first, step;
    int width, live;

    ROC_FN Index ahead(int e) const { return width > 1 ? e / WIDTH * step + e % WIDTH : e * step; }
    ROC_FN Index at(int e) const { return first + ahead(e); }
    ROC_FN bool has(int e) const { return (width > 1 ? e - e % WIDTH : e) < live; }
};

// The walk of a team of 2^shift members over a range that has enough for all.
template <bool Wide> ROC_FN Walk whole_walk(Index start, u32 member, u32 shift) {
    constexpr int width = Wide ? WIDTH : 1;
    return {start + Index(member * width), Index(width << shift), width, COUNT};
}

// The walk over any range. If it is wide, it must not meet `end` in the middle of a vector.
template <bool Wide, int Count = COUNT> ROC_FN Walk walk_over(Index start, Index end, u32 member, u32 shift) {
    Walk walk = whole_walk<Wide>(start, member, shift);
    Index left = end - start, whole = Count << shift;
    u32 runs = u32(left < 0 ? 0 : left < whole ? left : whole) / walk.width;
    walk.live = ((runs + (1 << shift) - 1 - member) >> shift) * walk.width;
    return walk;
}

// Runs its body for each live vector or element `e` of a walk over the axes from First on. The
// element lies `x` positions along the last axis from `cursor`, which `make` makes from `place`. A
// Straight walk stays on one line, so one cursor serves.
#define ROC_WALK(Wide, Straight, First, make, ...) { \
        locate<First, RANK>(a, walk.first, place); \
        auto cursor = make; \
        ROC_UNROLL for (int e = 0; e < COUNT; e += Wide ? WIDTH : 1) { \
            if (!walk.has(e)) continue; \
            Index x = Straight ? walk.ahead(e) : 0; \
            if (!(Straight)) { \
                locate<First, RANK>(a, walk.at(e), place); \
                cursor = make; \
            } \
            __VA_ARGS__; \
        } \
    }
