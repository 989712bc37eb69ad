// Any number of reductions along the last axis, and what uses them. A team keeps one row in its
// registers, so each array is read once. The generated `pass` says what happens to the row.

// A work-item's elements, where the ways of loading them meet.
template <class T, int Size = sizeof(T)> struct Held {
    T values[COUNT];
    ROC_FN void set(const T* from) { ROC_EACH(e, COUNT) values[e] = from[e]; }
    ROC_FN void get(T* to) const { ROC_EACH(e, COUNT) to[e] = values[e]; }
};

// Left alone, NVIDIA's compiler gives each of these a register, and then one group fills a unit.
#ifdef __CUDACC_RTC__
template <class T> struct Held<T, 2> {
    u32 pairs[COUNT / 2];
    ROC_FN void set(const T* from) {
        ROC_EACH(e, COUNT / 2) {
            pairs[e] = roc::bit_cast<u16>(from[2 * e]) | u32(roc::bit_cast<u16>(from[2 * e + 1])) << 16;
            asm volatile("" : "+r"(pairs[e]));
        }
    }
    ROC_FN void get(T* to) const {
        ROC_EACH(e, COUNT / 2) {
            u16 low, high;
            asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(pairs[e]));
            to[2 * e] = roc::bit_cast<T>(low), to[2 * e + 1] = roc::bit_cast<T>(high);
        }
    }
};
#endif

struct Row {
    Index index;
    bool exists, wide;
    u32 member, shift;
    // How many of this member's elements exist.
    int live;
    Place start;

    // Only the smallest size of this kernel has teams of less than a group.
    ROC_FN Row(const Args& a, Index group) : start{} {
        shift = COUNT > 16 ? GROUP_SHIFT : u32(a.team_shift);
        member = roc::local_id<0>() & ((1 << shift) - 1);
        index = (group << (GROUP_SHIFT - shift)) + Index(COUNT > 16 ? 0 : roc::local_id<0>() >> shift);
        exists = index < Index(a.rows);
        wide = VECTOR && a.aligned;
        locate<0, KEPT>(a, index, start);
        Index len = exists ? Index(a.len) : 0;
        live = wide ? walk_over<VECTOR>(0, len, member, shift).live : walk_over<false>(0, len, member, shift).live;
    }

    template <bool Wide> ROC_FN Walk walk_of(int count) const {
        Walk walk = whole_walk<Wide>(0, member, shift);
        walk.live = count;
        return walk;
    }

    ROC_FN Index position(int e) const { return wide ? walk_of<VECTOR>(live).at(e) : walk_of<false>(live).at(e); }

    // The element of an array that is the same all along the row.
    template <class Of> ROC_FN typename Of::Type get(const Args& a) const {
        typename Of::Type value = {};
        if (exists) value = Of::get(a, Of::cursor(a, start));
        return value;
    }

#define ROC_MOVE_AS(verb, Wide, count) { \
        Place place = start; \
        Walk walk = walk_of<Wide>(count); \
        ROC_WALK(Wide, true, KEPT, Of::cursor(a, place), Of::template verb<Wide>(a, cursor, 0, x, values + e)) \
    }
#define ROC_EITHER_WAY(ARM, verb) \
        if (wide && live == COUNT) ARM(verb, VECTOR, COUNT) \
        else if (wide) ARM(verb, VECTOR, live) \
        else ARM(verb, false, live)
#define ROC_LOAD_AS(verb, Wide, count) { \
        typename Of::Type values[COUNT] = {}; \
        ROC_MOVE_AS(verb, Wide, count) \
        held.set(values); \
    }

    template <class Of> ROC_FN void load(const Args& a, typename Of::Type (&loaded)[COUNT]) const {
        if (Of::has_lines && wide) fetch_ahead<Of>(a);
        Held<typename Of::Type> held;
        ROC_EITHER_WAY(ROC_LOAD_AS, load)
        held.get(loaded);
    }
    template <class Of> ROC_FN void store(const Args& a, typename Of::Type (&values)[COUNT]) const {
        ROC_EITHER_WAY(ROC_MOVE_AS, store)
    }

    // A team has no loads under way while it computes. These hints keep memory busy. Rows that
    // start anywhere in a sector are slower with them.
    template <class Of> ROC_FN void fetch_ahead(const Args& a) const {
        constexpr int step = (HINT - 1) / sizeof(typename Of::Type) + 1;
        if (index + a.ahead >= a.rows) return;
        Place place = {};
        locate<0, KEPT>(a, index + Index(a.ahead), place);
        ROC_EACH(k, (COUNT - 1) / step + 1) {
            place.at[KEPT] = ((k << shift) + member) * step;
            if (place.at[KEPT] < Index(a.len)) roc::prefetch((const void*)Of::cursor(a, place));
        }
    }

    template <class R, int Id> ROC_FN auto reduce(const Args& a, const typename R::In (&x)[COUNT]) const {
        // Each fold counts positions as if the walk were over elements 0, 1, 2 and so on.
        auto acc = live == COUNT ? R::fold(a, x, Walk{0, 1, 1, COUNT}) : R::fold(a, x, Walk{0, 1, 1, live});
        if constexpr (gives_position<R>) acc.position = live > 0 ? position(acc.position) : acc.position;
        return R::finish(a, across_team<R, Id>(a, acc, shift));
    }
};
