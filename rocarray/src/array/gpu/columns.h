// One reduction where the kept axes lie innermost in memory. A group takes `span` positions of
// neighbouring columns: 2^team_shift work-items share each column, and each takes WIDTH columns.
// Partial results are merged as in rows.h, one column to a work-item.

typedef Reducer::Acc Acc;

// Leaves in `cells` this member's result for each of its `columns`, which count from `first`.
template <bool Wide> ROC_FN void scan(
    const Args& a, const Walk& columns, Index first, Index start, Index end, u32 member, u32 shift, Acc* cells) {
    constexpr int run = Wide ? WIDTH : 1;
    Place places[WIDTH / run] = {};
    ROC_EACH(c, WIDTH / run) locate<0, KEPT>(a, first + columns.at(c), places[c]);
    Acc accs[WIDTH];
    ROC_EACH(c, WIDTH) accs[c] = Reducer::identity(a);
    _Pragma("unroll 1") for (; start < end && columns.live > 0; start += DEPTH << shift) {
        Walk walk = walk_over<false, DEPTH>(start, end, member, shift);
        Inputs in[DEPTH][WIDTH] = {};
        // Without guards, no load has to wait until the one before it has been unpacked.
        bool whole = columns.live == WIDTH && walk.live == DEPTH;
#define ROC_GATHER(guard) ROC_EACH(e, DEPTH) ROC_EACH(c, WIDTH / run) if (guard) { \
            locate<KEPT, RANK>(a, walk.at(e), places[c]); \
            load<Wide>(a, cursors(a, places[c]), 0, 0, in[e] + c); \
        }
        if (whole) { ROC_GATHER(true) } else { ROC_GATHER(walk.has(e) && columns.has(c)) }
        ROC_EACH(c, WIDTH) {
            Reducer::In values[DEPTH] = {};
            if (FALLIBLE && !columns.has(c)) continue;
            ROC_EACH(e, DEPTH) if (!FALLIBLE || walk.has(e)) values[e] = element(a, in[e][c], (first + columns.at(c)) * a.len + walk.at(e));
            accs[c] = Reducer::combine(a, accs[c], Reducer::fold(a, values, walk));
        }
    }
    ROC_EACH(c, WIDTH) cells[columns.at(c)] = accs[c];
}

ROC_FN void pass(const Args& a, Index group) {
    ROC_SHARED Acc storage[GROUP * WIDTH];
    Acc* cells = roc::shared_address(storage);
    u32 id = roc::local_id<0>(), shift = a.team_shift, across = GROUP_SHIFT - shift;
    u32 member = id >> across, lane = id & ((1 << across) - 1), width = (a.partials_in ? 1 : WIDTH) << across;
    Index rows = a.rows, part = group, first = divide(part, a.minor) * Index(width);
    Index start = part * Index(a.span), end = roc::min(start + Index(a.span), Index(a.len));

    if (a.partials_in) {
        Index row = first + Index(lane);
        cells[id] = merge<Reducer>(a, row, rows, start, row < rows ? end : start, member, shift);
    } else if (VECTOR && a.aligned) {
        scan<VECTOR>(a, walk_over<VECTOR, WIDTH>(0, rows - first, lane, across), first, start, end, member, shift, cells + member * width);
    } else {
        scan<false>(a, walk_over<false, WIDTH>(0, rows - first, lane, across), first, start, end, member, shift, cells + member * width);
    }
    roc::barrier();
    for (u32 half = (width << shift) / 2; half >= width; half /= 2) {
        for (u32 i = id; i < half; i += GROUP) cells[i] = Reducer::combine(a, cells[i], cells[i + half]);
        roc::barrier();
    }
    _Pragma("unroll 1") for (u32 i = id; i < width && first + Index(i) < rows; i += GROUP) {
        Index row = first + Index(i);
        Place place = {};
        locate<0, KEPT>(a, row, place);
        if (a.partials_out) ((Acc*)a.partials_out)[part * a.rows + row] = cells[i];
        else *Output::cursor(a, place) = epilogue(a, place, Reducer::finish(a, cells[i]), row);
    }
}
