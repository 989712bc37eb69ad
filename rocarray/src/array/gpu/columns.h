// One reduction where the kept axes lie innermost in memory. A group takes `span` positions of
// neighbouring columns: 2^team_shift work-items share each column, and each takes WIDTH columns.
// Partial results are merged as in rows.h.

typedef Reducer::Acc Acc;

template <bool Wide> ROC_FN void scan(
    const Args& a, const Walk& columns, Index start, Index end, u32 member, u32 shift, Acc (&accs)[WIDTH]) {
    constexpr int run = Wide ? WIDTH : 1;
    Place places[WIDTH / run] = {};
    ROC_EACH(c, WIDTH / run) locate<0, KEPT>(a, columns.at(c), places[c]);
    _Pragma("unroll 1") for (; start < end; start += DEPTH << shift) {
        Walk walk = walk_over<false, DEPTH>(start, end, member, shift);
        Inputs in[DEPTH][WIDTH] = {};
        // Without guards, no load has to wait until the one before it has been unpacked.
        bool whole = Wide && walk.live == DEPTH;
#define ROC_GATHER(guard) ROC_EACH(e, DEPTH) ROC_EACH(c, WIDTH / run) if (guard) { \
            locate<KEPT, RANK>(a, walk.at(e), places[c]); \
            load<Wide>(a, places[c], in[e] + c); \
        }
        if (whole) { ROC_GATHER(true) } else { ROC_GATHER(e < walk.live && c < columns.live) }
        ROC_EACH(c, WIDTH) {
            Reducer::In values[DEPTH] = {};
            if (FALLIBLE && c >= columns.live) continue;
            ROC_EACH(e, DEPTH) if (!FALLIBLE || e < walk.live) values[e] = element(a, in[e][c], columns.at(c) * a.len + walk.at(e));
            accs[c] = Reducer::combine(a, accs[c], Reducer::fold(a, values, walk));
        }
    }
}

ROC_FN void pass(const Args& a, Index group) {
    ROC_SHARED Acc cells[GROUP * WIDTH];
    u32 id = roc::local_id<0>(), shift = a.team_shift, across = GROUP_SHIFT - shift;
    u32 member = id >> across, lane = id & ((1 << across) - 1), width = WIDTH << across;
    Index rows = a.rows, part = group, first = divide(part, a.minor) * Index(width);
    Index start = part * Index(a.span), end = roc::min(start + Index(a.span), Index(a.len));

    bool wide = VECTOR && a.aligned && !a.partials_in;
    Walk columns = wide ? walk_over<VECTOR, WIDTH>(first, rows, lane, across) : walk_over<false, WIDTH>(first, rows, lane, across);
    Acc accs[WIDTH];
    ROC_EACH(c, WIDTH) accs[c] = Reducer::identity(a);
    if (a.partials_in) {
        ROC_EACH(c, WIDTH) if (c < columns.live) accs[c] = merge<Reducer>(a, columns.at(c), rows, start, end, member, shift);
    } else if (columns.live > 0) {
        if (wide) scan<VECTOR>(a, columns, start, end, member, shift, accs);
        else scan<false>(a, columns, start, end, member, shift, accs);
    }

    ROC_EACH(c, WIDTH) cells[member * width + u32(columns.at(c) - first)] = accs[c];
    roc::barrier();
    for (u32 half = GROUP * WIDTH / 2; half >= width; half /= 2) {
        for (u32 i = id; i < half; i += GROUP) cells[i] = Reducer::combine(a, cells[i], cells[i + half]);
        roc::barrier();
    }
    _Pragma("unroll 1") for (u32 i = id; i < width && first + Index(i) < rows; i += GROUP) {
        Index row = first + Index(i);
        Place place = {};
        locate<0, KEPT>(a, row, place);
        if (a.partials_out) ((Acc*)a.partials_out)[part * a.rows + row] = cells[i];
        else *Output::address(a, place) = epilogue(a, place, Reducer::finish(cells[i]), row);
    }
}
