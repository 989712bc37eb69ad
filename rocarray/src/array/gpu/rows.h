// One reduction along the axes that lie innermost in memory. A team of work-items takes `span`
// positions of one row. Where a row needs several teams, they leave partial results, and another
// launch of this kernel merges them.

typedef Reducer::Acc Acc;

template <bool Wide> ROC_FN Acc batch(const Args& a, Place place, const Walk& walk, u64 first_item) {
    Inputs in[COUNT] = {};
    Reducer::In values[COUNT] = {};
    ROC_WALK(Wide, KEPT + 1 == RANK, KEPT, cursors(a, place), load<Wide>(a, cursor, 0, x, in + e))
    ROC_EACH(e, COUNT) if (!FALLIBLE || walk.has(e)) values[e] = element(a, in[e], first_item + walk.at(e));
    return Reducer::fold(a, values, walk);
}

ROC_FN Acc scan(const Args& a, const Place& place, u64 item, Index start, Index end, u32 member, u32 shift) {
    Acc acc = Reducer::identity(a);
    Index step = COUNT << shift;
#define ROC_WHOLE_BATCHES(Wide) _Pragma("unroll 1") for (; end - start >= step; start += step) \
        acc = Reducer::combine(a, acc, batch<Wide>(a, place, whole_walk<Wide>(start, member, shift), item));
    if (VECTOR && a.aligned) {
        ROC_WHOLE_BATCHES(VECTOR)
        if (start < end && end % WIDTH == 0)
            return Reducer::combine(a, acc, batch<VECTOR>(a, place, walk_over<VECTOR>(start, end, member, shift), item));
    } else {
        ROC_WHOLE_BATCHES(false)
    }
    if (start >= end) return acc;
    return Reducer::combine(a, acc, batch<false>(a, place, walk_over<false>(start, end, member, shift), item));
}

ROC_FN void pass(const Args& a, Index group) {
    u32 shift = a.team_shift, member = roc::local_id<0>() & ((1 << shift) - 1);
    Index task = (group << (GROUP_SHIFT - shift)) + Index(roc::local_id<0>() >> shift), row = task;
    Index start = divide(row, a.minor) * Index(a.span), end = roc::min(start + Index(a.span), Index(a.len));
    bool exists = row < Index(a.rows);
    Place place = {};
    locate<0, KEPT>(a, row, place);
    Acc acc = Reducer::identity(a);
    if (exists && a.partials_in) acc = merge<Reducer>(a, row * a.len, 1, start, end, member, shift);
    else if (exists) acc = scan(a, place, row * a.len, start, end, member, shift);
    acc = across_team<Reducer, 0>(a, acc, shift);
    if (!exists || member != 0) return;
    if (a.partials_out) ((Acc*)a.partials_out)[task] = acc;
    else *Output::cursor(a, place) = epilogue(a, place, Reducer::finish(a, acc), row);
}
