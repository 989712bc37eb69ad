//! Copies between views on two devices, or between a view and pinned memory.
//!
//! Only runs of bytes cross a bus. A strided view is packed into a relay by an array statement on its
//! own device, or unpacked from one. The drivers' pitched copies would move a column element by element.

use super::bytes::{conversion_on, make_valid, takes_any_bytes};
use super::convert::encode;
use super::expr::lazy::Operand;
use super::layout::Layout;
use super::view::ArrayView;
use crate::fusion::Write;
use crate::launch::arrays::RawView;
use crate::runtime::{Buffer, RELAY_BYTES, capture, on_behalf_of, with_relay};
use crate::{Element, Result};

/// Copies `source` to `target`, which is on another device unless one of them is pinned.
///
/// # Safety
/// Both must have elements of type `T` and the same shape, and a pinned one must be contiguous. The caller
/// must hold the target exclusively, and the source against writes.
#[track_caller]
pub(super) unsafe fn copy_across<T: Element>(
    target: RawView<'_>,
    source: RawView<'_>,
) -> Result<()> {
    let (size, to, from) = (size_of::<T>(), target.buffer.device(), source.buffer.device());
    if capture::is_active() {
        to.check_same(from, "a graph")?;
    }
    // Elements change their form in the CPU's relay, so that its arrays hold only valid values.
    let encoding = if from.is_cpu() { conversion_on::<T>(to)? } else { None };
    let decodes = to.is_cpu() && !from.is_cpu() && !takes_any_bytes::<T>();
    let has_bytes = target.len() * size > 0;
    let packs = has_bytes && (encoding.is_some() || !source.is_contiguous());
    let unpacks = has_bytes && (decodes || !target.is_contiguous());

    let location = std::panic::Location::caller();
    // SAFETY: the caller vouches for the views, of which these are pieces. A relay has room for a piece,
    // and nothing else uses it meanwhile. One on the CPU is host memory, on which all work has ended.
    let mut copy_piece = |into: &Layout, out_of: &Layout| unsafe {
        let (len, dense) = (into.len(), Layout::row_major(into.shape.clone()));
        let start =
            |relay: &Buffer| std::ptr::with_exposed_provenance_mut::<T>(relay.address() as usize);
        let assign = |out: RawView<'_>, buffer: &Buffer, layout: &Layout| {
            let values = ArrayView::<T>::new(buffer, layout.clone());
            on_behalf_of(location, || (&values).into_expr().write_to(out, Write::Replace))
        };
        let send = |buffer: &Buffer, offset: usize| match unpacks {
            false => {
                target.buffer.write_from(into.offset * size, buffer, offset * size, len * size)
            }
            true => with_relay(to, len * size, &mut |relay| {
                relay.write_from(0, buffer, offset * size, len * size)?;
                if decodes {
                    make_valid(from, start(relay), len)?;
                }
                assign(into.over(target.buffer), relay, &dense)
            }),
        };
        match packs {
            false => send(source.buffer, out_of.offset),
            true => with_relay(from, len * size, &mut |relay| {
                assign(dense.over(relay), source.buffer, out_of)?;
                if let Some(conversion) = &encoding {
                    encode(conversion, start(relay), start(relay).cast(), len);
                }
                send(relay, 0)
            }),
        }
    };
    let most = if packs || unpacks { (RELAY_BYTES / size).max(1) } else { usize::MAX };
    let overwrite = target.buffer.overwrite(target.len() * size);
    overwrite.end(in_pieces(&Layout::of(target), &Layout::of(source), most, &mut copy_piece))
}

/// Calls `each` with matching pieces of two layouts of one shape, which have up to `most` elements. The
/// pieces of a contiguous layout are contiguous.
fn in_pieces(
    a: &Layout,
    b: &Layout,
    most: usize,
    each: &mut dyn FnMut(&Layout, &Layout) -> Result<()>,
) -> Result<()> {
    let Some(axis) = a.shape.iter().position(|&len| len > 1).filter(|_| a.len() > most) else {
        return each(a, b);
    };
    let len = a.shape[axis];
    let step = (most / (a.len() / len)).max(1);
    (0..len).step_by(step).try_for_each(|first| {
        let [a, b] = [a, b].map(|whole| {
            let mut piece = whole.clone();
            piece.narrow(axis, first, step.min(len - first), 1);
            piece
        });
        in_pieces(&a, &b, most, each)
    })
}
