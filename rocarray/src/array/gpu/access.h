// The arguments of an array kernel, and how a work-item finds and moves its elements.
//
// The generator has defined the constants in capitals and the signed type Index, which holds every
// position and offset of this launch. Axes run from outermost to innermost, the KEPT ones first.

#define ROC_UNROLL _Pragma("unroll")
#define ROC_EACH(i, count) ROC_UNROLL for (int i = 0; i < (count); ++i)

// A work-item holds DEPTH vectors of WIDTH elements at a time.
constexpr int COUNT = WIDTH * DEPTH;

// An element whose fields the kernel does not look at.
template <int Size, int Align> struct alignas(Align) Raw { u8 bytes[Size]; };

struct Divisor { u64 value, magic, shift; };
struct Slot { void* address; i64 stride[RANK]; };

// `pack` in mod.rs writes these, in this order.
struct Args {
    roc::Header header;
    u64 groups, grid_width, aligned, rows, len, team_shift, span;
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

// ReadOnly: nothing writes it during the launch. Counted: each element is its own offset.
enum Source { ReadOnly, Written, Counted };

// An array in slot N. Its stride is 0 on the axes in the mask Still, and 1 on the axis Unit.
template <class T, int N, Source From, u64 Still, int Unit> struct Array {
    typedef T Type;

    static ROC_FN Index stride(const Args& a, int axis) {
        return Still >> axis & 1 ? 0 : axis == Unit ? 1 : Index(a.slots[N].stride[axis]);
    }

    static ROC_FN Index offset(const Args& a, const Place& place) {
        Index sum = 0;
        ROC_EACH(axis, RANK) sum += place.at[axis] * stride(a, axis);
        return sum;
    }

    static ROC_FN T* address(const Args& a, const Place& place) { return (T*)a.slots[N].address + offset(a, place); }

    static ROC_FN T get(const Args& a, const Place& place) {
        if constexpr (From == Counted) return offset(a, place);
        else if constexpr (From == ReadOnly) return roc::read(address(a, place));
        else return *address(a, place);
    }

    // The WIDTH elements from `place` on, along the axis ALONG. The launch must be aligned.
    static ROC_FN roc::Vector<T, WIDTH> get_vector(const Args& a, const Place& place) {
        if constexpr (From == ReadOnly && Unit == ALONG) {
            return roc::read_vector<WIDTH>(address(a, place));
        } else if constexpr (From == Written && Unit == ALONG) {
            return roc::load_vector<WIDTH>(address(a, place));
        } else {
            roc::Vector<T, WIDTH> vector;
            T first = get(a, place);
            ROC_EACH(i, WIDTH) {
                if constexpr (From == Counted) vector.v[i] = first + i * stride(a, ALONG);
                else vector.v[i] = first;
            }
            return vector;
        }
    }

    template <bool Wide> static ROC_FN void load(const Args& a, const Place& place, T* to) {
        if constexpr (Wide) {
            roc::Vector<T, WIDTH> vector = get_vector(a, place);
            ROC_EACH(i, WIDTH) to[i] = vector.v[i];
        } else {
            *to = get(a, place);
        }
    }

    template <bool Wide> static ROC_FN void store(const Args& a, const Place& place, const T* from) {
        if constexpr (Wide) {
            roc::Vector<T, WIDTH> vector;
            ROC_EACH(i, WIDTH) vector.v[i] = from[i];
            roc::store_vector<WIDTH>(address(a, place), vector);
        } else {
            *address(a, place) = *from;
        }
    }
};

// The positions that one member of a team takes from a range: every `step`th vector if `wide`,
// else every `step`th element. Of its elements, the first `live` exist.
struct Walk {
    Index first, step;
    int live;
    bool wide;

    ROC_FN Index at(int e) const { return wide ? first + e / WIDTH * step + e % WIDTH : first + e * step; }
};

// The team has 2^shift members. A wide walk must not meet `end` in the middle of a vector.
template <bool Wide, int Count = COUNT> ROC_FN Walk walk_over(Index start, Index end, u32 member, u32 shift) {
    constexpr int width = Wide ? WIDTH : 1;
    Index left = end - start, whole = Count << shift;
    u32 runs = u32(left < 0 ? 0 : left < whole ? left : whole) / width;
    int live = ((runs + (1 << shift) - 1 - member) >> shift) * width;
    return {start + Index(member * width), Index(width << shift), live, Wide};
}

// A wide walk that is known to fit.
ROC_FN Walk whole_walk(Index start, u32 member, u32 shift) {
    return {start + Index(member * WIDTH), Index(WIDTH << shift), COUNT, true};
}

// Runs its body for each vector or element `e` of a walk over the axes from `first_axis` on.
#define ROC_WALK(Wide, first_axis, walk, place, ...) \
    ROC_UNROLL for (int e = 0; e < COUNT; e += Wide ? WIDTH : 1) { \
        if (e < walk.live) { \
            locate<first_axis, RANK>(a, walk.at(e), place); \
            __VA_ARGS__; \
        } \
    }
