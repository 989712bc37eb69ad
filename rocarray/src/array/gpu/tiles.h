// An element-wise pass over tiles of the last two axes. Arrays that run along the other axis than
// the output does are staged in shared memory.

constexpr int X = RANK - 1, Y = RANK - 2, TILE_Y = GROUP * COUNT / TILE_X;

// The spare element puts the cells of a row, as well as those of a column, in different banks.
#define ROC_CELL_ARRAY(Of, name) Of::Type name[TILE_X][TILE_Y + 1];
struct Staged { ROC_STAGED(ROC_CELL_ARRAY) };

// A work-item's cells, when neighbouring work-items take neighbours along X, or else along Y.
template <bool Wide, bool AlongX> struct Cells {
    static constexpr u32 run = Wide ? WIDTH : 1, line = AlongX ? TILE_X : TILE_Y;
    // The first cell, and how far the array goes on from it.
    Index x, y, width, height;
    Place place;

    ROC_FN Cells(const Args& a, const Place& corner) : place(corner) {
        x = x_of(roc::local_id<0>() * run);
        y = y_of(roc::local_id<0>() * run);
        width = Index(a.axes[X].value) - (place.at[X] += x);
        height = Index(a.axes[Y].value) - (place.at[Y] += y);
    }
    ROC_FN u64 item(const Args& a, u64 lines_before, Index down, Index across) const {
        return (lines_before + place.at[Y] + down) * a.axes[X].value + place.at[X] + across;
    }
    static ROC_FN Index x_of(u32 cell) { return AlongX ? cell % line : cell / line; }
    static ROC_FN Index y_of(u32 cell) { return AlongX ? cell / line : cell % line; }
};

// Two groups that write parts of one sector of memory are slow. So where lines do not start on
// sectors, tiles start `span` apart and overlap, and a sector belongs to the tile where it starts.
// What a tile reads for the cells that it does not own goes unused.
struct Ownership {
    u32 mask, lead, bytes;

    ROC_FN Ownership(const Args& a, const Place& corner) {
        mask = a.span < TILE_X ? SECTOR - 1 : 0;
        lead = corner.at[X] == 0 ? SECTOR : 0;
        bytes = lead + u32(a.span) * sizeof(Output::Type);
    }
    ROC_FN bool has(Output::Cursor cell, Index x) const {
        return lead + x * u32(sizeof(Output::Type)) - (u32(u64(cell)) & mask) < bytes;
    }
};

// Runs its body for each vector or element `e`, which lies `y` and `x` on from the first cell.
#define ROC_CELLS(cells, ...) \
    ROC_UNROLL for (int e = 0; e < COUNT; e += Wide ? WIDTH : 1) { \
        Index x = cells.x_of(e * GROUP), y = cells.y_of(e * GROUP); \
        if (Whole || (x < cells.width && y < cells.height)) { __VA_ARGS__; } \
    }

#define ROC_STAGE(Of, name) { \
        Of::Cursor cursor = Of::cursor(a, down.place); \
        ROC_CELLS(down, ROC_FETCH(Of, name, cursor, in + e)) \
    }
#define ROC_PUT(Of, name) ROC_CELLS(down, ROC_EACH(i, down.run) staged.name[down.x + x][down.y + y + i] = in[e + i].name)
#define ROC_TAKE(Of, name) ROC_CELLS(across, ROC_EACH(i, down.run) in[e + i].name = staged.name[across.x + x + i][across.y + y])

template <bool Wide, bool Whole> ROC_FN void run(const Args& a, const Place& corner, u64 lines_before, Staged& staged) {
    const Cells<Wide, true> across(a, corner);
    const Cells<Wide, false> down(a, corner);
    Inputs in[COUNT] = {};
    Cursors from = cursors(a, across.place);
    ROC_CELLS(across, load<Wide>(a, from, y, x, in + e))
    ROC_STAGED(ROC_STAGE)
    ROC_STAGED(ROC_PUT)
    roc::barrier();
    ROC_STAGED(ROC_TAKE)
    Output::Cursor to = Output::cursor(a, across.place);
    const Ownership owned(a, corner);
    ROC_CELLS(across,
        if (!owned.has(Output::moved(a, to, y, x), across.x + x)) continue;
        Output::Type out[WIDTH];
        ROC_EACH(i, across.run) out[i] = element(a, in[e + i], across.item(a, lines_before, y, x + i));
        Output::store<Wide>(a, to, y, x, out))
}

ROC_FN void pass(const Args& a, Index group) {
    ROC_SHARED Staged storage;
    Staged& staged = *roc::shared_address(&storage);
    Place corner;
    corner.at[X] = divide(group, a.minor) * Index(a.span);
    corner.at[Y] = divide(group, a.major) * TILE_Y;
    locate<0, Y>(a, group, corner);
    u64 lines_before = group * a.axes[Y].value;
    bool whole = Index(a.axes[X].value) - corner.at[X] >= TILE_X && Index(a.axes[Y].value) - corner.at[Y] >= TILE_Y;
    if (!whole) run<false, false>(a, corner, lines_before, staged);
    else if (VECTOR && a.aligned) run<VECTOR, true>(a, corner, lines_before, staged);
    else run<false, true>(a, corner, lines_before, staged);
}
