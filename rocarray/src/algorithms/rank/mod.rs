//! Sorting along any axis and in either direction, and the elements of given ranks.
//!
//! The kernels work along the last axis, so another axis first trades places with it.

mod methods;
mod quantile;
mod radix;
mod top;

use super::input::Input;
use super::primitive::{Bits, Primitive, ordinal, with_primitive};
use super::sort;
use crate::array::check_axis;
use crate::prelude::*;
use crate::{Ordered, Result};
pub use methods::Ranks;

/// A GPU sorts a row up to this long in shared memory, in one pass.
const LONGEST_SORTED: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Ascending,
    Descending,
}

impl Order {
    /// What an [`ordinal`] is combined with by `^`, so that it rises in this order.
    fn flip<B: Bits>(self) -> B {
        if self == Self::Descending { B::ONES } else { !B::ONES }
    }

    /// Unsigned integers that rise as the elements of `x` follow each other in this order.
    #[track_caller]
    fn keys<'a, K: Primitive>(self, x: &Expr<'a, K>) -> Expr<'a, K::Bits> {
        let flip = self.flip::<K::Bits>();
        x.map(roc_fn!(|key: K| -> K::Bits { ordinal(key) ^ flip }))
    }

    /// The stable sorting order of each lane along the last axis.
    #[track_caller]
    fn argsort<T: Ordered>(self, x: &Expr<'_, T>) -> Result<RocArray<usize>> {
        match self {
            Self::Ascending => sort::argsort(x),
            Self::Descending => with_primitive!(T as K, {
                let x = Input::new(x)?.dense()?;
                sort::argsort_computed(&self.keys(&x.view().cast::<K>()))
            }),
        }
    }
}

/// `x` with `axis` and the last axis in each other's places.
#[track_caller]
fn swapped<'a, T: Element>(operation: &str, x: &Expr<'a, T>, axis: usize) -> Result<Expr<'a, T>> {
    let shape = x.shape()?;
    let mut axes = Vec::from_iter(0..shape.len());
    axes.swap(check_axis(operation, axis, shape)?, shape.len() - 1);
    Ok(x.permute(axes))
}

/// Undoes [`swapped`] for a result.
#[track_caller]
fn restored<T: Element>(operation: &str, rows: RocArray<T>, axis: usize) -> Result<RocArray<T>> {
    if check_axis(operation, axis, rows.shape())? == rows.shape().len() - 1 {
        return Ok(rows);
    }
    swapped(operation, &(&rows).into_expr(), axis)?.eval()
}

#[track_caller]
fn sorted<T: Ordered>(
    operation: &str,
    x: &Expr<'_, T>,
    axis: usize,
    order: Order,
) -> Result<RocArray<T>> {
    let rows = swapped(operation, x, axis)?;
    if order == Order::Ascending {
        return restored(operation, sort::sorted(&rows)?, axis);
    }
    // Equal elements are reversed twice, so they keep their order.
    let rising = sort::sorted(&rows.reverse(LAST))?;
    swapped(operation, &rising.reverse(LAST)?.into_expr(), axis)?.eval()
}

#[track_caller]
fn argsort<T: Ordered>(
    operation: &str,
    x: &Expr<'_, T>,
    axis: usize,
    order: Order,
) -> Result<RocArray<usize>> {
    restored(operation, order.argsort(&swapped(operation, x, axis)?)?, axis)
}
