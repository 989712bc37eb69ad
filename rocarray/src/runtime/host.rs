//! Buffers that the host reads and writes in place: pinned, registered and unified memory.

use std::any::Any;
use std::sync::Arc;

use super::buffer::Backing;
use super::copy::Transfer;
use super::memory::host_pointer;
use super::operation::Operation;
use super::uses::Uses;
use super::wait::Reporting;
use super::{Buffer, Device, Region, capture, profile, thread};
use crate::Result;
use crate::driver::{self, MemoryKind};

/// The caller's memory, and its registration, which is dropped first.
struct Registered {
    _registration: Option<driver::Memory>,
    owner: Box<dyn Any + Send + Sync>,
}

impl Buffer {
    /// Zeroed host memory that `device` copies to and from at full speed.
    pub fn pinned(device: &Device, bytes: usize) -> Result<Self> {
        Self::apart(device, MemoryKind::Pinned, bytes)
    }

    /// Zeroed memory that both the host and `device` use in place.
    pub fn unified(device: &Device, bytes: usize) -> Result<Self> {
        Self::apart(device, MemoryKind::Unified, bytes)
    }

    fn apart(device: &Device, kind: MemoryKind, bytes: usize) -> Result<Self> {
        if bytes == 0 {
            return Ok(Self::empty(device, kind));
        }
        let allocation = device.pool().allocate_apart(kind, bytes)?;
        let address = allocation.address();
        if !device.is_cpu() {
            // SAFETY: the allocation is new, this long, and reached by the host.
            unsafe { host_pointer::<u8>(address).write_bytes(0, bytes) };
        }
        Ok(Self::over(
            device,
            kind,
            address,
            bytes,
            Backing::Owned(Box::new(allocation)),
            Uses::default(),
        ))
    }

    /// Pins the elements of `data` where they are, and takes them if that succeeds.
    pub fn registered<T: Send + Sync + 'static>(
        device: &Device,
        data: &mut Vec<T>,
    ) -> Result<Self> {
        let (address, bytes) =
            (data.as_mut_ptr().expose_provenance() as u64, size_of_val(&data[..]));
        // SAFETY: the vector moves, with its elements in place, to beside the registration.
        let register = |gpu| unsafe { driver::Memory::register(gpu, address, bytes) };
        let _registration = device.gpu().filter(|_| bytes > 0).map(register).transpose()?;
        let owner = Box::new(Registered { _registration, owner: Box::new(std::mem::take(data)) });
        Ok(Self::over(
            device,
            MemoryKind::Registered,
            address,
            bytes,
            Backing::Owned(owner),
            Uses::default(),
        ))
    }

    /// The vector that was [`registered`](Self::registered), or else the buffer. No work may be
    /// using it.
    pub fn into_registered<T: 'static>(mut self) -> Result<Vec<T>, Self> {
        let vector = match Arc::get_mut(&mut self.shared).map(|shared| &mut shared.backing) {
            Some(Backing::Owned(owner)) => owner.downcast_mut::<Registered>(),
            _ => None,
        };
        let vector = vector.and_then(|registered| registered.owner.downcast_mut());
        vector.map(std::mem::take).ok_or(self)
    }

    pub fn is_unified(&self) -> bool {
        self.shared.kind == MemoryKind::Unified
    }

    /// Waits until the host may read the memory or, if `write`, change it. The wait covers the work
    /// that wrote it.
    pub fn wait_for_host(&self, write: bool, reporting: Reporting) -> Result<()> {
        self.wait_for_region(None, write, reporting)
    }

    /// As [`wait_for_host`](Self::wait_for_host), for a region. `None` is the whole buffer.
    pub fn wait_for_region(
        &self,
        region: Option<Region>,
        write: bool,
        reporting: Reporting,
    ) -> Result<()> {
        capture::need_results("use device memory on the host")?;
        self.device().part().check()?;
        let _whole = if write { Operation::on(&[], &[self]) } else { Operation::on(&[self], &[]) };
        self.check_not_lost()?;
        let (writes, reads, marks) = {
            let history = &mut *self.shared.history.lock();
            // A copy of the marks takes memory from the heap, unless they are empty.
            history.marks.settle_known();
            let marks = (reporting != Reporting::Nothing).then(|| history.marks.clone());
            let before = |writes| history.uses.before_host(region.as_ref(), writes);
            (before(true), write.then(|| before(false)), marks.unwrap_or_default())
        };
        for &(queue, ticket) in writes.iter().chain(reads.iter().flatten()) {
            queue.finish_through(ticket).map_err(|error| queue.explain(error))?;
        }
        reporting.report(self.shared.id, &marks, &writes)
    }

    /// Waits until another library may have the memory for good. No graph can use it after that.
    #[cfg(feature = "dlpack")]
    pub fn prepare_export(&self) -> Result<()> {
        let _whole = Operation::begin();
        self.wait_for_host(true, Reporting::Marks)?;
        self.shared.in_graphs.exported.store(true, std::sync::atomic::Ordering::Relaxed);
        Ok(())
    }

    pub(super) fn is_pinned(&self) -> bool {
        matches!(self.shared.kind, MemoryKind::Pinned | MemoryKind::Registered)
    }
}

impl Transfer<'_> {
    /// Queues a copy that has pinned memory on one side, on the other side's current stream. It waits
    /// only if the memory was pinned for another back end.
    ///
    /// # Safety
    /// As for [`Buffer::copy_from`].
    pub unsafe fn queue_pinned(&self) -> Result<()> {
        let &Self { target, source, to, from, bytes, ref parts } = self;
        let upload = source.is_pinned();
        let (own, pinned) = if upload { (target, source) } else { (source, target) };
        let _span =
            tracing::trace_span!("copy pinned", device = %own.device(), bytes, upload).entered();
        let queue = thread::queue(own.device())?;
        let Some(stream) =
            queue.stream.as_ref().filter(|_| own.device().backend() == pinned.device().backend())
        else {
            // SAFETY: the caller holds both ranges, and one is the host's.
            return unsafe { self.exchange(queue, upload) };
        };
        let submitted = queue.submit_on_parts(&[source], &[target], parts, |_, entry| {
            let _timed = profile::time(queue);
            if own.is_unified() {
                stream.drain_before_copy()?;
            }
            // SAFETY: both buffers outlive their uses, and the host waits for those before it looks.
            unsafe { stream.copy(to, from, bytes) }?;
            queue.checkpoint(stream, entry.ticket)
        });
        submitted.map(drop)
    }
}
