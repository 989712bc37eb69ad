//! The checks before a layer writes its result.

use crate::runtime::{Buffer, Overwrite};
use crate::{ArrayViewMut, Element, Error, Result};

/// Begins to replace `out` by the result of the function `name`, which has this `shape`. The first of the
/// `operands` decides the device. It gives nothing if `out` is empty.
pub(super) fn begin<'a, T: Element>(
    name: &str,
    shape: &[usize],
    operands: &[&Buffer],
    out: &ArrayViewMut<'a, T>,
) -> Result<Option<Overwrite<'a>>> {
    let device = operands[0].device();
    if let Some(other) = operands.iter().chain([&out.buffer]).find(|x| x.device() != device) {
        device.check_same(other.device(), format_args!("`{name}`"))?;
    }
    if out.shape() != shape {
        let own = out.shape();
        return Err(Error::shape(format!(
            "`{name}`: the result has shape {shape:?} but `out` has {own:?}"
        )));
    }
    let overwrite = out.buffer.overwrite(out.len() * size_of::<T>());
    if out.is_empty() {
        operands.iter().for_each(|operand| out.buffer.inherit_emptiness(operand));
        return overwrite.end(Ok(())).map(|()| None);
    }
    Ok(Some(overwrite))
}
