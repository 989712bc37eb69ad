//! The tiles that the kernel comes in.

use crate::tiles::{Choice, Shape};
use crate::{Device, Limits, Target};

/// Calls a macro with a row for each shape: the bytes of a term and of a sum, and the fields of its [`Shape`].
/// Each shape adds to the build time of a program that multiplies.
macro_rules! with_shapes {
    ($then:ident) => {
        $then! {
            1 4: [128, 128, 64, 3] 128, 1.0, 256, false;
            1 4: [64, 64, 64, 3] 128, 0.6, 256, true;
            2 4: [128, 256, 64, 3] 256, 1.0, 400, false;
            2 4: [128, 128, 64, 3] 128, 0.92, 160, false;
            2 4: [128, 128, 32, 3] 128, 0.72, 128, false;
            2 4: [64, 64, 64, 3] 128, 0.54, 128, true;
            4 4: [256, 64, 32, 2] 128, 1.0, 32, false;
            4 4: [128, 64, 32, 2] 128, 0.92, 32, true;
            4 8: [128, 64, 32, 2] 128, 1.0, 32, false;
            4 8: [64, 64, 32, 3] 128, 0.96, 32, true;
            8 8: [64, 64, 32, 2] 128, 1.0, 32, false;
            8 8: [64, 64, 16, 3] 128, 0.94, 32, true;
        }
    };
}
pub(super) use with_shapes;

/// The quickest way to a batch of products of `T`s that are summed as `W`s.
pub(super) fn choose<T, W>(sides: [usize; 4], limits: &Limits) -> Choice {
    macro_rules! table {
        ($($term:literal $sum:literal: $sides:tt $group:literal, $speed:literal, $overhead:literal, $splits:literal;)*) => {
            [$(([$term, $sum], Shape { sides: $sides, group: $group, speed: $speed, overhead: $overhead, splits: $splits })),*]
        };
    }
    let own =
        with_shapes!(table).into_iter().filter(|row| row.0 == [size_of::<T>(), size_of::<W>()]);
    Choice::of::<T>(own.map(|row| row.1), sides, limits)
}

/// The rows and columns of a result that its main launch should make. A few more than fill whole tiles could
/// cost the device another turn of tiles, and are then quicker as thin products of their own.
pub(super) fn body<T, W>([count, m, k, n]: [usize; 4], limits: &Limits) -> [usize; 2] {
    /// A side of every tile divides this.
    const WHOLE: usize = 256;
    const THIN: usize = 64;
    let [down, across] =
        [m, n].map(|len| if len > WHOLE && len % WHOLE <= THIN { len - len % WHOLE } else { len });
    if [down, across] == [m, n] {
        return [m, n];
    }
    let time = |m: usize, n: usize| match m * n {
        0 => 0.0,
        _ => choose::<T, W>([count, m, k, n], limits).with_launch::<T>(),
    };
    let in_pieces = time(down, across) + time(down, n - across) + time(m - down, n);
    if in_pieces < time(m, n) { [down, across] } else { [m, n] }
}

/// See [`Plan::band`](super::kernel::Plan::band). The groups on the `units` that share a cache cover about a square.
pub(super) fn band(shape: Shape, units: usize) -> usize {
    let [rows, columns, ..] = shape.sides;
    (units * 256 / shape.group * columns / rows).isqrt().max(1)
}

/// See [`Plan::chiplets`](super::kernel::Plan::chiplets).
pub(super) fn chiplets(device: &Device) -> usize {
    let units = match device.target().map(Target::architecture) {
        Some("gfx942") => 38,
        Some("gfx950") => 32,
        _ => return 1,
    };
    device.planning_limits().compute_units.div_ceil(units)
}
