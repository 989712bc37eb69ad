//! How the library picks a tile for a product, and into how many parts it cuts the sums.
//!
//! The speeds and costs were measured on NVIDIA's H100 and H200.

use crate::{Device, Limits};

/// What a launch costs, and the wait for one step's loads, as the bytes that memory moves in that time.
const LAUNCH: f64 = 9e6;
const LATENCY: f64 = 1e6;

/// How many terms of this size are summed while memory moves a byte.
fn terms_per_byte(term_bytes: usize) -> f64 {
    if term_bytes <= 2 { 100.0 } else { 10.0 }
}

/// Whether `f32`s are best multiplied into sums of `f64`. These cards' matrix cores do that faster than their
/// other cores sum in `f32`. Some cards of their architecture have slow `f64`, so this goes by the name.
pub(crate) fn widens(device: &Device) -> bool {
    ["H100", "H200"].iter().any(|model| device.planning_name().contains(model))
}

/// One form of a kernel that sums a tile of a product in a [`pipeline`](super::pipeline).
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// The tile's rows and columns, the terms in a step, and the stages.
    pub sides: [usize; 4],
    pub group: usize,
    /// Relative to the fastest shape for its types, when every compute unit is busy.
    pub speed: f64,
    /// Filling the pipeline and storing the sums take as long as this many terms of each.
    pub overhead: usize,
    /// Whether it can sum parts.
    pub splits: bool,
}

/// How to run one product.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub shape: Shape,
    /// A result with too few tiles to fill the device has its sums cut into parts, which a second launch adds.
    pub parts: usize,
    /// The terms in each part.
    pub depth: usize,
    /// Its time, as the terms that the fastest shape would sum in it at full speed.
    pub terms: f64,
}

impl Choice {
    /// The quickest way to `count` products of `m`×`k` and `k`×`n` matrices of `T`, none of which is empty.
    /// The last of `shapes` must fit every GPU.
    pub fn of<T>(
        shapes: impl IntoIterator<Item = Shape>,
        sides: [usize; 4],
        limits: &Limits,
    ) -> Self {
        Self::best(&Vec::from_iter(shapes), size_of::<T>(), sides, limits)
    }

    /// Its [`terms`](Self::terms), and those that would be summed in the time of a launch.
    pub fn with_launch<T>(&self) -> f64 {
        self.terms + LAUNCH * terms_per_byte(size_of::<T>())
    }

    fn best(
        shapes: &[Shape],
        term_bytes: usize,
        [count, m, k, n]: [usize; 4],
        limits: &Limits,
    ) -> Self {
        let (units, terms_per_byte) = (limits.compute_units, terms_per_byte(term_bytes));
        let choices = |&shape: &Shape| {
            let [rows, columns, step, stages] = shape.sides;
            let tiles = count * m.div_ceil(rows) * n.div_ceil(columns);
            let most_parts = if shape.splits { (4 * units / tiles).max(1) } else { 1 };
            std::iter::successors(Some(most_parts), |parts| (*parts > 1).then(|| parts * 2 / 3))
                .map(move |parts| {
                    let depth = k.div_ceil(parts).next_multiple_of(step);
                    let parts = k.div_ceil(depth);
                    // A compute unit needs eight waves to hide their waits.
                    let turns = (parts * tiles).div_ceil(units) as f64;
                    let turns = turns.max((turns + 256.0 / shape.group as f64) / 2.0);
                    let each =
                        (rows * columns) as f64 * (depth + shape.overhead) as f64 / shape.speed;
                    let waits = (depth / step) as f64 * LATENCY / (stages - 1) as f64;
                    let adding =
                        if parts > 1 { LAUNCH + (8 * parts * count * m * n) as f64 } else { 0.0 };
                    Self {
                        shape,
                        parts,
                        depth,
                        terms: units as f64 * turns * each + (waits + adding) * terms_per_byte,
                    }
                })
        };
        let fits = |shape: &&Shape| {
            // A kernel may keep a little beside its tiles.
            let [rows, columns, step, stages] = shape.sides;
            (rows + columns) * step * stages * term_bytes + 1024 <= limits.shared_bytes
        };
        let (last, others) = shapes.split_last().expect("each type has a shape");
        let all = others.iter().filter(fits).chain([last]).flat_map(choices);
        all.min_by(|a, b| a.terms.total_cmp(&b.terms)).expect("the last shape fits")
    }
}
