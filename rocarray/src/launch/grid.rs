//! How many work-items a launch has, and how they form groups.

use crate::ir::Program;
use crate::language::intrinsics::Dim3;
use crate::runtime::{Geometry, Site};
use crate::{Device, Error, Result};

/// The work-items of a launch: a plain count, or groups of a given size.
///
/// A count (`n`, `[x, y]` or `[x, y, z]`) runs exactly that many work-items, and leaves the groups
/// to the library. Kernels that use shared memory, barriers, wave operations or group ids need
/// groups of their own choosing.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn count(total: &mut [u32]) {
///     atomic_add(&mut total[0], 1);
/// }
/// let mut total = RocArray::zeros(1)?;
/// count(&mut total).launch(10)?; // 10 work-items
/// count(&mut total).launch(Grid::groups(3).of(4))?; // 12
/// count(&mut total).launch(Grid::covering(10).of(8))?; // 16
/// assert_eq!(total.to_vec()?, [38]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    extent: Groups,
    size: Option<Dim3>,
}

/// A [`Grid`] that still lacks its group size.
///
/// ```
/// # use rocarray::prelude::*;
/// let tiles = Grid::covering([100, 50]);
/// assert_ne!(tiles.of([16, 16]), tiles.of([32, 8]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "give the group size with `.of(size)`"]
pub struct Groups {
    count: Dim3,
    /// Whether `count` counts work-items.
    covering: bool,
}

impl Grid {
    /// This many groups. See [`Grid`] for an example.
    pub fn groups(groups: impl Into<Dim3>) -> Groups {
        Groups { count: groups.into(), covering: false }
    }

    /// Enough whole groups for this many work-items. The surplus ones run too, so the kernel must
    /// guard against them. See [`Grid`] for an example.
    pub fn covering(items: impl Into<Dim3>) -> Groups {
        Groups { count: items.into(), covering: true }
    }

    /// Checks what does not depend on a device.
    #[inline(always)]
    pub(crate) fn geometry(self, kernel: &str) -> Result<Geometry> {
        let axes = |Dim3 { x, y, z }| [x as u64, y as u64, z as u64];
        let (count, covering) = (axes(self.extent.count), self.extent.covering);
        let refuse =
            |reason| Err(Error::invalid(format!("cannot launch kernel `{kernel}`: {reason}")));
        let size = self.size.map_or([1; 3], axes);
        if size.iter().any(|&len| len == 0 || len > u32::MAX.into()) {
            return refuse(format!("no group has the size {size:?}"));
        }
        let along = |axis: usize| count[axis].div_ceil(size[axis]);
        let groups =
            if covering && self.size.is_some() { [along(0), along(1), along(2)] } else { count };
        let product = |[x, y, z]: [u64; 3]| x.checked_mul(y)?.checked_mul(z);
        if product(groups).and_then(|n| n.checked_mul(product(size)?)).is_none()
            && !groups.contains(&0)
        {
            return refuse(format!("{groups:?} times {size:?} work-items overflows 64 bits"));
        }
        Ok(match self.size {
            Some(_) => Geometry::Groups {
                groups,
                size: [size[0] as u32, size[1] as u32, size[2] as u32],
                covering,
            },
            None => Geometry::Items(count),
        })
    }
}

impl Groups {
    /// Groups of this many work-items. See [`Grid`] for an example.
    pub fn of(self, size: impl Into<Dim3>) -> Grid {
        Grid { extent: self, size: Some(size.into()) }
    }
}

macro_rules! extents {
    ($($ty:ty: $pattern:pat => $x:expr, $y:expr, $z:expr;)*) => {$(
        impl From<$ty> for Dim3 {
            fn from($pattern: $ty) -> Self {
                Self { x: $x, y: $y, z: $z }
            }
        }

        impl From<$ty> for Grid {
            fn from(items: $ty) -> Self {
                Dim3::from(items).into()
            }
        }
    )*};
}

extents! {
    usize: x => x, 1, 1;
    [usize; 1]: [x] => x, 1, 1;
    [usize; 2]: [x, y] => x, y, 1;
    [usize; 3]: [x, y, z] => x, y, z;
}

impl From<Dim3> for Grid {
    fn from(items: Dim3) -> Self {
        Self { extent: Self::covering(items), size: None }
    }
}

/// The width that a group starts with where it has rows: a whole wave on any device.
const ROW: u64 = 64;

/// The groups for `threads`, of at most `bound` threads each.
#[inline]
pub(super) fn group_size(threads: [u64; 3], bound: u32) -> [u32; 3] {
    // Each of these is a logarithm to base 2.
    let fit = |threads: u64, room: u32| threads.min(1 << room).next_power_of_two().ilog2();
    let (bound, row) = (bound.ilog2(), ROW.ilog2());
    if let [x, 1, 1] = threads {
        return [1 << fit(x, bound), 1, 1];
    }
    let x = fit(threads[0], row.min(bound));
    let y = fit(threads[1], bound - x);
    let z = fit(threads[2], (bound - x - y).min(row));
    [1 << fit(threads[0], bound - y - z), 1 << y, 1 << z]
}

/// `bound`, or less if groups of that size would leave some of the device's units without work.
#[inline]
pub(super) fn spread(items: [u64; 3], bound: u32, device: &Device) -> u32 {
    let each = items.iter().product::<u64>() / (2 * device.limits().compute_units.max(1) as u64);
    each.max(ROW).min(bound.into()) as u32
}

/// Checks that groups of this size can hold the program's tiles, at either wave size.
#[inline(never)]
pub(super) fn check_tiles(program: &Program, size: [u32; 3]) -> std::result::Result<(), String> {
    let items = size.iter().fold(1, |items, &side| (side as usize).saturating_mul(items));
    let suits = |rows: usize, items: usize| {
        items.is_multiple_of(64) && rows.is_multiple_of(items / 2) && rows / 2 <= items
    };
    let Some((&rows, Site { file, line, column, .. })) =
        program.tile_rows.iter().find(|(rows, _)| items == 0 || !suits(**rows, items))
    else {
        return Ok(());
    };
    let suits_all = |&items: &usize| program.tile_rows.keys().all(|&rows| suits(rows, items));
    let sizes: Vec<_> = (1..=1024).filter(suits_all).map(|n| n.to_string()).collect();
    if sizes.is_empty() {
        let all = Vec::from_iter(program.tile_rows.keys());
        return Err(format!(
            "no size of group suits tiles of {all:?} rows, as at {file}:{line}:{column}: the size is a \
             multiple of 64, and each tile has 0.5, 1, 1.5 or 2 times as many rows"
        ));
    }
    Err(format!(
        "the tile of {rows} rows at {file}:{line}:{column} needs groups of {} work-items, and not {items}",
        sizes.join(" or ")
    ))
}
