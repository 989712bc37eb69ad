//! The tiles that the kernels come in, and which of them suits a product.

use crate::Limits;

/// Calls a macro with a row for each shape: the size of its elements; its `M`, `N`, `K` and `STAGES`; and the
/// other fields of its [`Shape`]. The last shape of each size fits every GPU, and only it may
/// [split the sums](Choice::parts). Each shape adds to the build time of a program that multiplies.
macro_rules! with_shapes {
    ($then:ident) => {
        $then! {
            1: [128, 128, 64, 3] 128, 1.0, 256;
            1: [64, 64, 64, 3] 128, 0.6, 256;
            2: [128, 256, 64, 4] 256, 1.0, 320;
            2: [128, 128, 32, 4] 128, 0.8, 128;
            2: [64, 64, 64, 3] 128, 0.5, 128;
            4: [256, 64, 16, 3] 128, 1.0, 32;
            4: [64, 64, 16, 3] 128, 0.7, 32;
            8: [256, 64, 16, 3] 256, 1.0, 48;
            8: [64, 64, 16, 3] 128, 0.7, 32;
        }
    };
}
pub(super) use with_shapes;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub element_bytes: usize,
    /// `M`, `N`, `K` and `STAGES`.
    pub sides: [usize; 4],
    pub group: usize,
    /// Relative to the first shape of its size, when every compute unit is busy.
    speed: f64,
    /// Filling the pipeline and storing the sums take as long as this many terms of each.
    overhead: usize,
}

macro_rules! table {
    ($($size:literal: $sides:tt $group:literal, $speed:literal, $overhead:literal;)*) => {
        &[$(Shape { element_bytes: $size, sides: $sides, group: $group, speed: $speed, overhead: $overhead }),*]
    };
}

const SHAPES: &[Shape] = with_shapes!(table);

/// The rows of the shape that may split the sums.
pub(super) const SMALLEST: usize = 64;

/// How to run one product.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub shape: Shape,
    /// A result with too few tiles to fill the device has its sums cut into parts, which a second launch adds.
    pub parts: usize,
    /// The terms in each part.
    pub depth: usize,
    /// Its time, as the terms that the first shape would sum in it at full speed.
    pub terms: f64,
}

impl Choice {
    /// The quickest way to `count` products of `m`×`k` and `k`×`n` matrices, none of which is empty.
    pub fn of(element_bytes: usize, [count, m, k, n]: [usize; 4], limits: &Limits) -> Self {
        let units = limits.compute_units;
        let choice = |&shape: &Shape| {
            let [rows, columns, step, _] = shape.sides;
            let tiles = count * m.div_ceil(rows) * n.div_ceil(columns);
            // A part must be long enough to pay for its share of the second launch.
            let parts = if rows == SMALLEST { (3 * units / tiles).min(k / (32 * step)) } else { 1 };
            let depth = k.div_ceil(parts.max(1)).next_multiple_of(step);
            let parts = k.div_ceil(depth);
            // A compute unit needs eight waves to hide their waits.
            let turns = (parts * tiles).div_ceil(units) as f64;
            let turns = turns.max((turns + 256.0 / shape.group as f64) / 2.0);
            let each = (rows * columns) as f64 * (depth + shape.overhead) as f64 / shape.speed;
            Self { shape, parts, depth, terms: units as f64 * turns * each }
        };
        let fits = |shape: &&Shape| {
            let [rows, columns, step, stages] = shape.sides;
            let bytes = (rows + columns) * step * stages * element_bytes;
            shape.element_bytes == element_bytes
                && (bytes <= limits.shared_bytes || rows == SMALLEST)
        };
        let all = SHAPES.iter().filter(fits).map(choice);
        all.min_by(|a, b| a.terms.total_cmp(&b.terms)).expect("each size has a shape that fits")
    }

    /// See [`Plan::band`](super::kernel::Plan::band). The groups that run together cover about a square.
    pub fn band(&self, limits: &Limits) -> usize {
        let [rows, columns, ..] = self.shape.sides;
        (limits.compute_units * 256 / self.shape.group * columns / rows).isqrt().max(1)
    }
}
