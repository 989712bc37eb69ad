// An element-wise pass over tiles of the last two axes. Arrays that run along the other axis than
// the output does are staged in shared memory, and overlapping views meet in the cache.

constexpr int X = RANK - 1, Y = RANK - 2, TILE_Y = GROUP * COUNT / TILE_X;

// The spare element puts the cells of a row, as well as those of a column, in different banks.
#define ROC_CELL_ARRAY(Of, name) Of::Type name[TILE_X][TILE_Y + 1];
struct Staged { ROC_STAGED(ROC_CELL_ARRAY) };

struct Tile {
    Place corner;
    // How far the array goes on from the corner.
    Index width, height;

    ROC_FN bool holds(u32 x, u32 y) const { return Index(x) < width && Index(y) < height; }
    ROC_FN Place at(u32 x, u32 y) const {
        Place place = corner;
        place.at[X] += x;
        place.at[Y] += y;
        return place;
    }
};

// Visits this work-item's cells. Neighbouring work-items are neighbours on the axis `fast`.
#define ROC_CELLS(fast, slow, length, ...) \
    ROC_EACH(e, COUNT) { \
        u32 id = roc::local_id<0>(); \
        u32 fast = id % length + e * GROUP % length, slow = id / length + e * GROUP / length; \
        __VA_ARGS__; \
    }

template <bool Whole> ROC_FN void run(const Args& a, const Tile& tile, u64 first_item, Staged& staged) {
    Inputs in[COUNT] = {};
    ROC_CELLS(x, y, TILE_X, if (Whole || tile.holds(x, y)) load<false>(a, tile.at(x, y), in + e))
#define ROC_FETCH(Of, name) ROC_CELLS(y, x, TILE_Y, if (Whole || tile.holds(x, y)) in[e].name = Of::get(a, tile.at(x, y)))
#define ROC_PUT(Of, name) ROC_CELLS(y, x, TILE_Y, staged.name[x][y] = in[e].name)
#define ROC_TAKE(Of, name) ROC_CELLS(x, y, TILE_X, in[e].name = staged.name[x][y])
    ROC_STAGED(ROC_FETCH)
    ROC_STAGED(ROC_PUT)
    if (STAGES) roc::barrier();
    ROC_STAGED(ROC_TAKE)
    ROC_CELLS(x, y, TILE_X, if (Whole || tile.holds(x, y)) {
        *Output::address(a, tile.at(x, y)) = element(a, in[e], first_item + y * a.axes[X].value + x);
    })
}

ROC_FN void pass(const Args& a, Index group) {
    ROC_SHARED Staged staged;
    Tile tile;
    Index x = divide(group, a.minor) * TILE_X, y = divide(group, a.major) * TILE_Y;
    locate<0, Y>(a, group, tile.corner);
    tile.corner.at[X] = x;
    tile.corner.at[Y] = y;
    tile.width = Index(a.axes[X].value) - x;
    tile.height = Index(a.axes[Y].value) - y;
    u64 first_item = (group * a.axes[Y].value + y) * a.axes[X].value + x;
    if (tile.width >= TILE_X && tile.height >= TILE_Y) run<true>(a, tile, first_item, staged);
    else run<false>(a, tile, first_item, staged);
}
