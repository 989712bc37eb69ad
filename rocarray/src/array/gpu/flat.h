// An element-wise pass. Each group takes the next GROUP * COUNT positions.

template <bool Wide> ROC_FN void run(const Args& a, const Walk& walk) {
    Place place;
    Inputs in[COUNT] = {};
    Output::Type out[COUNT] = {};
    ROC_WALK(Wide, 0, walk, place, load<Wide>(a, place, in + e))
    ROC_EACH(e, COUNT) if (!FALLIBLE || e < walk.live) out[e] = element(a, in[e], walk.at(e));
    ROC_WALK(Wide, 0, walk, place, Output::store<Wide>(a, place, out + e))
}

ROC_FN void pass(const Args& a, Index group) {
    Index start = group * (GROUP * COUNT), len = a.len;
    if (VECTOR && a.aligned && len - start >= GROUP * COUNT) run<VECTOR>(a, whole_walk(start, roc::local_id<0>(), GROUP_SHIFT));
    else run<false>(a, walk_over<false>(start, len, roc::local_id<0>(), GROUP_SHIFT));
}
