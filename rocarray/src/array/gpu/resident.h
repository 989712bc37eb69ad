// Any number of reductions along the last axis, and what uses them. A team keeps one row in its
// registers, so each array is read once. The generated `pass` says what happens to the row.

struct Row {
    Index index;
    bool exists;
    u32 member, shift;
    Place place;
    Walk walk;

    ROC_FN Row(const Args& a, Index group) : place{} {
        shift = a.team_shift;
        member = roc::local_id<0>() & ((1 << shift) - 1);
        index = (group << (GROUP_SHIFT - shift)) + Index(roc::local_id<0>() >> shift);
        exists = index < Index(a.rows);
        locate<0, KEPT>(a, index, place);
        Index len = exists ? Index(a.len) : 0;
        walk = VECTOR && a.aligned ? walk_over<VECTOR>(0, len, member, shift) : walk_over<false>(0, len, member, shift);
    }

    // The element of an array that is the same all along the row.
    template <class Of> ROC_FN typename Of::Type get(const Args& a) const {
        typename Of::Type value = {};
        if (exists) value = Of::get(a, place);
        return value;
    }

#define ROC_MOVE(verb) \
    template <class Of> ROC_FN void verb(const Args& a, typename Of::Type (&x)[COUNT]) const { \
        Place at = place; \
        if (VECTOR && walk.wide && walk.live == COUNT) { \
            Walk whole = whole_walk(0, member, shift); \
            ROC_WALK(VECTOR, KEPT, whole, at, Of::template verb<VECTOR>(a, at, x + e)) \
        } else if (VECTOR && walk.wide) { \
            ROC_WALK(VECTOR, KEPT, walk, at, Of::template verb<VECTOR>(a, at, x + e)) \
        } else { \
            ROC_WALK(false, KEPT, walk, at, Of::template verb<false>(a, at, x + e)) \
        } \
    }
    ROC_MOVE(load)
    ROC_MOVE(store)
#undef ROC_MOVE

    template <class R, int Id> ROC_FN auto reduce(const Args& a, const typename R::In (&x)[COUNT]) const {
        return R::finish(across_team<R, Id>(a, R::fold(a, x, walk), shift));
    }
};
