// An element-wise pass. Each group takes the next GROUP * COUNT positions.

template <bool Wide, bool Straight> ROC_FN void run(const Args& a, const Walk& walk) {
    Place place;
    Inputs in[COUNT] = {};
    Output::Type out[COUNT] = {};
    ROC_WALK(Wide, Straight, 0, cursors(a, place), load<Wide>(a, cursor, 0, x, in + e))
    ROC_EACH(e, COUNT) if (!FALLIBLE || walk.has(e)) out[e] = element(a, in[e], walk.at(e));
    ROC_WALK(Wide, Straight, 0, Output::cursor(a, place), Output::store<Wide>(a, cursor, 0, x, out + e))
}

ROC_FN void pass(const Args& a, Index group) {
    Index start = group * (GROUP * COUNT), len = a.len;
    u32 id = roc::local_id<0>();
    if (VECTOR && a.aligned && len - start >= GROUP * COUNT) return run<VECTOR, RANK == 1>(a, whole_walk<VECTOR>(start, id, GROUP_SHIFT));
    Place first;
    locate<0, RANK>(a, start, first);
    bool fits_line = Index(a.axes[RANK - 1].value) - first.at[RANK - 1] >= GROUP * COUNT;
    if (fits_line) run<false, true>(a, whole_walk<false>(start, id, GROUP_SHIFT));
    else run<false, RANK == 1>(a, walk_over<false>(start, len, id, GROUP_SHIFT));
}
