//! Reading and writing the positions that arrays of indices name.

mod bins;
mod gather;
mod position;
mod rows;
mod scatter;
mod values;

use crate::roc_device;
pub(super) use gather::{gather_along, gather_axis, gather_nd, gathered};

/// The quotient and the remainder, without a division in the usual case.
#[roc_device]
fn split(flat: usize, inner: usize) -> (usize, usize) {
    if inner == 1 { (flat, 0) } else { (flat / inner, flat % inner) }
}
