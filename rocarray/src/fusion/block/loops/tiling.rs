//! Chooses the tiles of a loop, and how many steps a pass runs.

use std::hash::Hash;

use parking_lot::Mutex;

use super::body::{Body, Lens, THIN};
use crate::Limits;
use crate::fusion::block::cost::{BYTES_PER_CYCLE, LAUNCH_CYCLES, OPERATIONS_PER_CYCLE};
use crate::fusion::hash::Digest;
use crate::fusion::sweeps::{Exchange, MOST_GRID_AXES, Produced};

/// The shared memory that a group may take.
const SHARED_BYTES: usize = 44 << 10;
/// The registers that a work-item's cells may fill, in bytes, and those that a single cell may.
const REGISTERS: usize = 128;
const SINGLE_CELL: usize = 256;
/// The work-items on a compute unit that leave each of them enough registers for a light step.
const RESIDENT_ITEMS: usize = 1024;
/// The simple operations of a cell in such a step.
const LIGHT: f64 = 120.0;
/// The most values that a work-item computes in a step, which bounds the compile time.
const MOST_VALUES: usize = 800;
const SHARED_BYTES_PER_CYCLE: f64 = 128.0;
/// What a stage waits for its barriers, and a tile for its loads.
const EXCHANGE_CYCLES: f64 = 80.0;
const LOAD_CYCLES: f64 = 800.0;
/// The steps after which a pass is so long that more gain nothing.
const MOST_STEPS: usize = 64;
const REMEMBERED: usize = 64;

/// How many cells at the two ends of an axis go wrong: so many in each step, and some more in all.
#[derive(Clone, Copy, Default)]
struct Growth {
    per_step: [i64; 2],
    once: i64,
}

/// What a loop moves for each cell, in bytes.
#[derive(Hash)]
pub(super) struct Traffic {
    /// At the start of a pass, and at its end.
    pub loaded: usize,
    pub stored: usize,
    /// What stays in registers.
    pub resident: usize,
    /// What a step would move without the loop's kernel.
    pub unfused: usize,
}

#[derive(Clone)]
pub(super) struct Tiling {
    /// The work-items along each axis.
    pub items: Vec<usize>,
    /// The cells of each along the first axis.
    pub depth: usize,
    /// The most steps in a pass. With `None`, tiles need nothing of each other.
    pub steps: Option<usize>,
    growth: [Growth; MOST_GRID_AXES],
}

/// The tiles along one axis.
pub(super) struct Cut {
    pub count: i64,
    /// The halo before a tile's own cells, and how many those are.
    pub low: i64,
    pub own: i64,
}

/// A thin stage moves a value across its own place at most once, however many steps there are.
fn growth(body: &Body, axis: usize) -> Growth {
    let (mut margins, mut growth) = (Vec::<[i64; 2]>::new(), Growth::default());
    for (stage, target) in body.stages.iter().zip(&body.targets) {
        let before = |of: &Produced| if of.is_carried { [0; 2] } else { margins[of.stage] };
        let shifts = stage.neighbours.iter().map(|own| i64::from(own.shift[axis]));
        let (is_thin, reach) = (
            target.lens[axis] <= THIN && !body.wraps[axis],
            shifts.map(i64::abs).max().unwrap_or(0),
        );
        let mut margin = stage.rest.as_ref().map_or([0; 2], before);
        for own in &stage.neighbours {
            let ([low, high], by) =
                (before(&own.of), if is_thin { 0 } else { i64::from(own.shift[axis]) });
            margin = [margin[0].max(low - by.min(0)), margin[1].max(high + by.max(0))];
        }
        if is_thin && reach > 0 {
            growth.once += target.lens[axis] - 1 + reach;
        }
        growth.per_step = [0, 1].map(|end| growth.per_step[end].max(margin[end]));
        margins.push(margin);
    }
    growth
}

impl Tiling {
    /// The quickest tiling, unless the loop's statements are quicker on their own.
    pub fn choose(body: &Body, traffic: &Traffic, limits: &Limits) -> Option<Self> {
        /// The latest choices, by a hash of all that they depend on.
        static RECENT: Mutex<Vec<(u128, Option<Tiling>)>> = Mutex::new(Vec::new());
        let mut bytes = Digest::default();
        (&body.grid, &body.wraps, &body.stages, &body.pass.values, traffic).hash(&mut bytes);
        body.targets.iter().for_each(|target| target.lens.hash(&mut bytes));
        (limits.compute_units, limits.wave_size, limits.shared_bytes).hash(&mut bytes);
        let key = bytes.finish128();
        if let Some(known) = RECENT.lock().iter().find(|known| known.0 == key) {
            return known.1.clone();
        }
        let (chosen, mut recent) = (Self::search(body, traffic, limits), RECENT.lock());
        recent.truncate(REMEMBERED - 1);
        recent.insert(0, (key, chosen.clone()));
        chosen
    }

    fn search(body: &Body, traffic: &Traffic, limits: &Limits) -> Option<Self> {
        let rank = body.grid.len();
        let growth =
            std::array::from_fn(
                |axis| if axis < rank { growth(body, axis) } else { Growth::default() },
            );
        let shifts = body
            .stages
            .iter()
            .flat_map(|stage| &stage.neighbours)
            .any(|own| own.shift != [0; MOST_GRID_AXES]);
        // On AMD, the test of each cell against each box takes a scalar register, or two at wave size 64.
        let deepest = match body.stages.len() {
            _ if !shifts || limits.wave_size == 64 => 4,
            ..=4 => 16,
            _ => 8,
        };
        let fits = |&depth: &usize| {
            depth == 1
                || (depth <= deepest
                    && depth * traffic.resident <= REGISTERS
                    && depth * body.pass.values.len() <= MOST_VALUES)
        };
        let units = limits.compute_units as f64;
        let unfused = body.stages.len() as f64 * LAUNCH_CYCLES
            + traffic.unfused as f64 / BYTES_PER_CYCLE / units;
        let mut best = (unfused, None);
        for depth in
            [1, 2, 4, 8, 16].into_iter().filter(fits).filter(|_| traffic.resident <= SINGLE_CELL)
        {
            let exchanges: Vec<_> =
                body.stages.iter().map(|stage| Exchange::of(stage, depth)).collect();
            for group in if shifts { &[256, 512][..] } else { &[256] } {
                for items in layouts(&body.grid, *group) {
                    let mut tiling = Self { items, depth, steps: None, growth };
                    if let Some(cycles) =
                        tiling.settle(body, traffic, &exchanges, limits).filter(|&own| own < best.0)
                    {
                        best = (cycles, Some(tiling));
                    }
                }
            }
        }
        best.1
    }

    /// See [`Sweeps::groups`](crate::fusion::sweeps::Sweeps::groups). At wave size 64, older cards have
    /// too few registers for it.
    pub fn groups(&self, body: &Body, traffic: &Traffic, limits: &Limits) -> Option<u32> {
        let is_light = self.depth * traffic.resident <= REGISTERS
            && body.weights.iter().all(|&own| own <= LIGHT);
        (is_light && limits.wave_size == 32)
            .then(|| (RESIDENT_ITEMS / self.items.iter().product::<usize>()) as u32)
    }

    /// The cells of a tile along an axis.
    pub fn extent(&self, axis: usize) -> i64 {
        (self.items[axis] * if axis == 0 { self.depth } else { 1 }) as i64
    }

    /// `None` if the halo of so many steps leaves a tile no cell of its own.
    pub fn cut(&self, body: &Body, axis: usize, steps: usize) -> Option<Cut> {
        let (len, extent, Growth { per_step, once }) =
            (body.grid[axis], self.extent(axis), self.growth[axis]);
        if len <= extent && !body.wraps[axis] {
            return Some(Cut { count: 1, low: 0, own: extent });
        }
        let [low, high] = per_step.map(|growth| growth * steps as i64 + once);
        // The first tile and the last need no halo at the ends of the grid.
        let (own, rest) =
            (extent - low - high, if body.wraps[axis] { len } else { len - low - high });
        (own > 0).then(|| Cut { count: (rest + own - 1) / own, low, own })
    }

    /// Chooses the steps of a pass, and gives the cycles that one step then takes.
    fn settle(
        &mut self,
        body: &Body,
        traffic: &Traffic,
        exchanges: &[Exchange],
        limits: &Limits,
    ) -> Option<f64> {
        let (group, axes) = (self.items.iter().product::<usize>(), 0..self.items.len());
        let sizes = |stage: usize| body.ty(stage);
        let shared: usize = Exchange::cells(exchanges, &self.items, sizes)
            .iter()
            .map(|(ty, cells)| ty.size() * cells)
            .sum();
        if shared > SHARED_BYTES.min(limits.shared_bytes) {
            return None;
        }
        let (cells, units) = ((group * self.depth) as f64, limits.compute_units as f64);
        let mut step = group as f64 / 16.0;
        for ((stage, weight), exchange) in body.stages.iter().zip(&body.weights).zip(exchanges) {
            let moved: usize = exchange
                .rows
                .iter()
                .map(|row| row.0)
                .chain(exchange.reads.iter().map(|read| read.0))
                .map(|of| body.ty(of.stage).size().max(4))
                .sum();
            let waits = if moved > 0 { EXCHANGE_CYCLES } else { 0.0 };
            let cycles = cells * weight / OPERATIONS_PER_CYCLE
                + (moved * group) as f64 / SHARED_BYTES_PER_CYCLE
                + waits;
            step += if stage.is_thin { cycles / 4.0 } else { cycles };
        }
        // A row that is shorter than a cache line wastes some of it.
        let row = self.extent(axes.end - 1).min(body.grid[axes.end - 1]) as f64;
        let waste = if self.extent(axes.end - 1) >= body.grid[axes.end - 1] {
            1.0
        } else {
            1.0 + 8.0 / row
        };
        let per_step = |steps: usize| {
            let cuts = axes.clone().map(|axis| {
                self.cut(body, axis, steps).map(|cut| (cut.count as f64, cut.own as f64))
            });
            let (tiles, own) = cuts
                .into_iter()
                .try_fold((1.0, 1.0), |all, cut| cut.map(|cut| (all.0 * cut.0, all.1 * cut.1)))?;
            // Most of the halo comes from the cache.
            let bytes =
                (own + (cells - own) / 2.0) * traffic.loaded as f64 + own * traffic.stored as f64;
            let load = LOAD_CYCLES * (tiles / units).min(4.0).recip().min(1.0)
                + bytes * waste / BYTES_PER_CYCLE;
            Some(
                (LAUNCH_CYCLES + (tiles / units).ceil() * (load + steps as f64 * step))
                    / steps as f64,
            )
        };
        let is_apart =
            |axis: usize| self.cut(body, axis, 1).is_some_and(|cut| cut.own == self.extent(axis));
        if axes.clone().all(is_apart) {
            return per_step(MOST_STEPS);
        }
        let mut best = (per_step(1)?, 1);
        for steps in 2..=MOST_STEPS {
            match per_step(steps) {
                Some(cycles) if cycles < best.0 => best = (cycles, steps),
                Some(cycles) if cycles < 1.2 * best.0 => {}
                _ => break,
            }
        }
        self.steps = Some(best.1);
        Some(best.0)
    }
}

/// The ways to lay a group over a grid, in powers of two.
fn layouts(grid: &Lens, group: usize) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new()];
    for (axis, &len) in grid.iter().enumerate().skip(1).rev() {
        let whole = (len as usize).next_power_of_two();
        let (least, most) =
            (whole.min(if axis + 1 == grid.len() { 16 } else { 2 }), whole.min(128));
        let grown = |inner: &Vec<usize>| {
            let room = group / inner.iter().product::<usize>();
            let counts = (least.ilog2()..=most.min(room).ilog2()).map(|log| 1 << log);
            counts.map(|count| [&[count], &inner[..]].concat()).collect::<Vec<_>>()
        };
        all = all.iter().flat_map(grown).collect();
    }
    all.iter()
        .map(|inner| [&[group / inner.iter().product::<usize>()], &inner[..]].concat())
        .collect()
}
