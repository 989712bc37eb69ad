//! The model: long waves in a channel with an island, on a staggered (Arakawa C) grid.
//!
//! Lengths are in cells, and the time step is 1. The channel has walls to the north and the south,
//! and its west end joins its east end.

use std::mem;

use rocarray::Result;
use rocarray::interop::{Cells, RankGrid, Reduction};
use rocarray::prelude::*;

/// A wave in the open sea, of depth 1, crosses the square root of this many cells in a step. Above
/// 1/2 the scheme is unstable.
const GRAVITY: f64 = 0.36;

/// One rank's part of the arrays that change.
#[derive(Clone)]
pub struct State {
    /// The surface's height above its rest, at the cells' centres.
    pub height: RocArray<f64>,
    /// The velocity to the east, on each cell's west face. It has one more column than `height`.
    pub u: RocArray<f64>,
    /// The velocity to the south, on each cell's north face. It has one more row than `height`.
    pub v: RocArray<f64>,
}

pub struct Sea {
    pub grid: RankGrid<2>,
    /// At rest. It is 0 on land, and in the halos beyond the walls.
    pub depth: RocArray<f64>,
    pub now: State,
    next: State,
}

/// An island with a shelf around it, and a hump of water to its north-west. `corner` is the global
/// index of the views' first cell.
#[roc_kernel]
fn create(corner: [usize; 2], rows: usize, depth: ViewMut<f64, 2>, height: ViewMut<f64, 2>) {
    let (i, j) = (global_id().y, global_id().x);
    let (y, x) = ((corner[0] + i) as f64 / rows as f64, (corner[1] + j) as f64 / rows as f64);
    let (to_island, to_hump) = ((y - 0.55).hypot(x - 0.9), (y - 0.35).hypot(x - 0.45));
    let is_land = to_island < 0.09;
    depth[[i, j]] = if is_land { 0.0 } else { (0.25 + 5.0 * (to_island - 0.09)).min(1.0) };
    height[[i, j]] = if is_land { 0.0 } else { 0.1 * (-1200.0 * to_hump * to_hump).exp() };
}

/// The new velocity on the face between cells `a` and `b`, and the water that then crosses it.
#[roc_device]
fn flow(
    old: f64,
    a: [usize; 2],
    b: [usize; 2],
    depth: View<f64, 2>,
    height: View<f64, 2>,
) -> (f64, f64) {
    if depth[a] == 0.0 || depth[b] == 0.0 {
        return (0.0, 0.0);
    }
    let velocity = old - GRAVITY * (height[b] - height[a]);
    (velocity, velocity * 0.5 * (depth[a] + height[a] + depth[b] + height[b]))
}

/// Steps the cells of the new views, whose first is at `corner` in the old arrays.
#[roc_kernel]
#[allow(clippy::too_many_arguments, reason = "each array is one")]
fn advance(
    corner: [usize; 2],
    depth: View<f64, 2>,
    height: View<f64, 2>,
    u: View<f64, 2>,
    v: View<f64, 2>,
    new_height: ViewMut<f64, 2>,
    new_u: ViewMut<f64, 2>,
    new_v: ViewMut<f64, 2>,
) {
    let new = [global_id().y, global_id().x];
    let (i, j) = (corner[0] + new[0], corner[1] + new[1]);
    let (own_u, west) = flow(u[[i, j]], [i, j - 1], [i, j], depth, height);
    let (own_v, north) = flow(v[[i, j]], [i - 1, j], [i, j], depth, height);
    let (_, east) = flow(u[[i, j + 1]], [i, j], [i, j + 1], depth, height);
    let (_, south) = flow(v[[i + 1, j]], [i, j], [i + 1, j], depth, height);
    new_height[new] = height[[i, j]] + (west - east) + (north - south);
    new_u[new] = own_u;
    new_v[new] = own_v;
}

impl Sea {
    pub fn new(mut grid: RankGrid<2>) -> Result<Self> {
        let [rows, columns] = grid.shape();
        let mut depth = RocArray::zeros([rows, columns])?;
        let mut now = State {
            height: RocArray::zeros([rows, columns])?,
            u: RocArray::zeros([rows, columns + 1])?,
            v: RocArray::zeros([rows + 1, columns])?,
        };
        let (owned, corner) = (grid.owned(), grid.global_cells().start());
        let (mut bed, mut surface) = (depth.slice_mut(owned)?, now.height.slice_mut(owned)?);
        create(corner, grid.global_shape()[0], &mut bed, &mut surface).launch(items(owned))?;
        grid.exchange_halos((&mut depth, &mut now.height))?;
        Ok(Self { grid, depth, next: now.clone(), now })
    }

    pub fn step(&mut self) -> Result<()> {
        let Self { grid, depth, now, next: State { height, u, v } } = self;
        let compute = |cells: Cells<2>, [mut height, mut u, mut v]: [ArrayViewMut<'_, f64>; 3]| {
            advance(
                cells.start(),
                &*depth,
                &now.height,
                &now.u,
                &now.v,
                &mut height,
                &mut u,
                &mut v,
            )
            .launch(items(cells))
        };

        // The edges come first, since the neighbours need them.
        for edge in grid.edges() {
            compute(edge, [height.slice_mut(edge)?, u.slice_mut(edge)?, v.slice_mut(edge)?])?;
        }
        // They travel while the interior of the same arrays is computed.
        let interior = grid.interior();
        let mut exchange = grid.start_exchange([height, u, v])?;
        compute(interior, exchange.slice_mut(interior)?)?;
        exchange.finish()?;

        mem::swap(&mut self.now, &mut self.next);
        Ok(())
    }

    /// The water above the surface's rest, on all ranks together.
    pub fn volume(&mut self) -> Result<f64> {
        let mut volume = self.now.height.slice(self.grid.owned())?.sum_all().eval()?;
        self.grid.communicator().all_reduce(&mut volume, Reduction::Sum)?;
        volume.item()
    }
}

/// One work-item for each cell. A launch's first dimension is the arrays' last axis.
fn items(cells: Cells<2>) -> [usize; 2] {
    let [rows, columns] = cells.shape();
    [columns, rows]
}
