// One reduction along the axes that lie innermost in memory. A team of work-items takes `span`
// positions of one row. Where a row needs several teams, they leave partial results, and another
// launch of this kernel merges them.

typedef Reducer::Acc Acc;

ROC_FN Acc fold(const Args& a, const Inputs (&in)[COUNT], const Walk& walk, u64 first_item) {
    Reducer::In values[COUNT] = {};
    ROC_EACH(e, COUNT) if (!FALLIBLE || e < walk.live) values[e] = element(a, in[e], first_item + walk.at(e));
    return Reducer::fold(a, values, walk);
}

ROC_FN Acc scan(const Args& a, Place place, u64 first_item, Index start, Index end, u32 member, u32 shift) {
    Acc acc = Reducer::identity(a);
    Index step = COUNT << shift;
    bool aligned = VECTOR && a.aligned;
    _Pragma("unroll 1") for (; aligned && end - start >= step; start += step) {
        Inputs in[COUNT];
        Walk walk = whole_walk(start, member, shift);
        ROC_WALK(VECTOR, KEPT, walk, place, load<VECTOR>(a, place, in + e))
        acc = Reducer::combine(a, acc, fold(a, in, walk, first_item));
    }
    _Pragma("unroll 1") for (; start < end; start += step) {
        Inputs in[COUNT] = {};
        Walk walk;
        if (aligned && end % WIDTH == 0) {
            walk = walk_over<VECTOR>(start, end, member, shift);
            ROC_WALK(VECTOR, KEPT, walk, place, load<VECTOR>(a, place, in + e))
        } else {
            walk = walk_over<false>(start, end, member, shift);
            ROC_WALK(false, KEPT, walk, place, load<false>(a, place, in + e))
        }
        acc = Reducer::combine(a, acc, fold(a, in, walk, first_item));
    }
    return acc;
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
    else *Output::address(a, place) = epilogue(a, place, Reducer::finish(acc), row);
}
