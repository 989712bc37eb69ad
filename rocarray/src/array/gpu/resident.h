// Any number of reductions along the last axis, and what uses them. A team keeps one row in its
// registers, so each array is read once. The generated `pass` says what happens to the row.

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
        Walk walk = walk_of<Wide>(count); \
        ROC_WALK(Wide, true, KEPT, Of::cursor(a, place), Of::template verb<Wide>(a, cursor, 0, x, values + e)) \
    }
#define ROC_MOVE(verb) \
    template <class Of> ROC_FN void verb(const Args& a, typename Of::Type (&values)[COUNT]) const { \
        Place place = start; \
        if (wide && live == COUNT) ROC_MOVE_AS(verb, VECTOR, COUNT) \
        else if (wide) ROC_MOVE_AS(verb, VECTOR, live) \
        else ROC_MOVE_AS(verb, false, live) \
    }
    ROC_MOVE(load)
    ROC_MOVE(store)

    template <class R, int Id> ROC_FN auto reduce(const Args& a, const typename R::In (&x)[COUNT]) const {
        // Each fold counts positions as if the walk were over elements 0, 1, 2 and so on.
        auto acc = live == COUNT ? R::fold(a, x, Walk{0, 1, 1, COUNT}) : R::fold(a, x, Walk{0, 1, 1, live});
        if constexpr (gives_position<R>) acc.position = live > 0 ? position(acc.position) : acc.position;
        return R::finish(across_team<R, Id>(a, acc, shift));
    }
};
