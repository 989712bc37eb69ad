// An element-wise pass whose inputs are views of one array, a few positions apart. A group takes a
// tile of the last two axes, so that the views meet in the cache.
//
// Views cannot all be aligned, so the output decides: a tile's part of each line starts on a sector.
// A work-item stores whole vectors, and cuts its inputs out of the aligned vectors around them.

constexpr int X = RANK - 1, Y = RANK - 2, LANES = TILE_X / WIDTH, LINES = GROUP / LANES;

// Fetches into the cache what the group `ahead` lines on will read at `x`.
#define ROC_HINT(Of, name) if constexpr (Of::has_lines) { \
        if (roc::local_id<0>() * WIDTH * sizeof(Of::Type) % HINT == 0) roc::prefetch(Of::cursor(a, place)); \
    }
ROC_FN void fetch_ahead(const Args& a, Index line, Index x) {
    if (line >= Index(a.len) - Index(a.ahead)) return;
    Place place;
    locate<0, X>(a, line + Index(a.ahead), place);
    place.at[X] = x;
    ROC_AHEAD(ROC_HINT)
}

// The cells of a tile on line number `line`, which starts at `place`.
ROC_FN void run(const Args& a, const Place& place, Index line, Index tile) {
    const u64 item = line * a.axes[X].value;
    const Cursors from = cursors(a, place);
    const Output::Cursor to = Output::cursor(a, place);
    const Index len = a.axes[X].value, lane = roc::local_id<0>() % LANES;
    const Index start = tile * TILE_X - Index(u64(to) % SECTOR / sizeof(Output::Type));
    // Whether all that `load_around` reads for the vector with this cell lies in the line.
    auto is_inner = [&](Index cell) {
        Index x = start + (cell & -WIDTH);
        return a.aligned && x >= WIDTH && x <= len - 3 * WIDTH;
    };
    if (is_inner(lane * WIDTH)) {
        Index x = start + lane * WIDTH;
        Inputs in[WIDTH];
        Output::Type out[WIDTH];
        load<true>(a, from, 0, x, in);
        fetch_ahead(a, line, x);
        ROC_EACH(i, WIDTH) out[i] = element(a, in[i], item + x + i);
        Output::store<true>(a, to, 0, x, out);
    }
    if (is_inner(0) && is_inner(TILE_X - 1)) return;
    _Pragma("unroll 1") for (Index cell = lane; cell < TILE_X; cell += LANES) {
        Index x = start + cell;
        if (x < 0 || x >= len || is_inner(cell)) continue;
        Inputs in;
        load<false>(a, from, 0, x, &in);
        Output::Type out = element(a, in, item + x);
        Output::store<false>(a, to, 0, x, &out);
    }
}

ROC_FN void pass(const Args& a, Index group) {
    Place place = {};
    Index tile = divide(group, a.minor);
    place.at[Y] = divide(group, a.major) * (LINES * DEPTH) + Index(roc::local_id<0>() / LANES);
    locate<0, Y>(a, group, place);
    _Pragma("unroll 1") for (int e = 0; e < DEPTH && place.at[Y] < Index(a.axes[Y].value); ++e) {
        run(a, place, group * Index(a.axes[Y].value) + place.at[Y], tile);
        place.at[Y] += LINES;
    }
}
