//! *Relays*: buffers that a queue keeps for the copies that cannot go straight to their target.
//!
//! A relay is outside the pool, and is made by the first copy that needs it. Its uses are ordered as any
//! buffer's are, so the next copy may take it while the last is still running.

use super::buffer::Backing;
use super::uses::Uses;
use super::{Buffer, Device, thread};
use crate::Result;
use crate::driver::MemoryKind;

/// A piece of this size takes the bus far longer than the launch that packs it takes the host.
pub(crate) const RELAY_BYTES: usize = 8 << 20;

/// Lends `body` a relay of the current stream on `device`, with room for `bytes` and with no marks.
pub(crate) fn with_relay(
    device: &Device,
    bytes: usize,
    body: &mut dyn FnMut(&Buffer) -> Result<()>,
) -> Result<()> {
    with_relay_of(MemoryKind::Device, device, bytes, body)
}

/// As [`with_relay`], in any kind of memory.
pub(super) fn with_relay_of(
    kind: MemoryKind,
    device: &Device,
    bytes: usize,
    body: &mut dyn FnMut(&Buffer) -> Result<()>,
) -> Result<()> {
    let relays = &thread::queue(device)?.relays;
    let fits = |relay: &mut Buffer| relay.shared.kind == kind && relay.len() >= bytes;
    let spare = relays.lock().extract_if(.., fits).next();
    let relay = spare.map_or_else(|| allocate(kind, device, bytes.max(RELAY_BYTES)), Ok)?;
    let result = body(&relay);
    // This queues the held work that reads the relay, and then clears its marks.
    let cleared = relay.overwrite(relay.len()).end(Ok(()));
    relays.lock().push(relay);
    result.and(cleared)
}

#[cold]
fn allocate(kind: MemoryKind, device: &Device, bytes: usize) -> Result<Buffer> {
    let memory = device.pool().allocate_apart(kind, bytes)?;
    let (address, backing) = (memory.address(), Backing::Owned(Box::new(memory)));
    Ok(Buffer::over(device, kind, address, bytes, backing, Uses::default()))
}
