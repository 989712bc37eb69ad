//! Fills, uploads and downloads, on the calling thread's current stream.
//!
//! Whether a driver returns before it has read pageable memory depends on the vendor, the size and
//! the kind of memory. So the caller's memory is either copied to pinned memory first, or the copy
//! is waited for. HIP can hang in a copy of pageable memory, so it is given pinned memory instead;
//! [`driver::Stream::may_hang_in_copies`] explains how.

use super::capture::{self, Action};
use super::cpu::on_host;
use super::held::{self, Extent};
use super::memory::{self, Allocation};
use super::operation::{self, Operation};
use super::queue::{Entry, Queue};
use super::wait::Reporting;
use super::{Buffer, Device, Part, Parts, profile, thread};
use crate::Result;
use crate::driver::{self, MemoryKind};

/// Uploads up to this size go through the queue's scratch area, and do not wait.
const SMALL: usize = 64 << 10;
const SCRATCH: usize = 4 * SMALL;
/// From this size, all cores copy through a [`Stage`], which beats the driver's one thread.
const LARGE: usize = 16 << 20;
/// The size of a [`Stage`]'s chunks, for large copies and for the others.
const LARGE_CHUNK: usize = 8 << 20;
const SMALL_CHUNK: usize = 1 << 20;
const CHUNKS: usize = 3;

/// Pinned memory whose successive parts serve a queue's small uploads.
pub(super) struct Scratch {
    memory: Allocation,
    used: usize,
    /// The ticket of the last upload from this memory.
    ticket: u64,
}

/// Pinned chunks, each with the end of the device's last copy to or from it.
pub(super) struct Stage {
    memory: Allocation,
    chunk_bytes: usize,
    events: Vec<driver::Event>,
}

impl Stage {
    /// A stage for a copy of `bytes`. `None` if no more memory can be pinned.
    fn take(device: &Device, stream: &driver::Stream, bytes: usize) -> Result<Option<Self>> {
        let chunk_bytes = if bytes >= LARGE { LARGE_CHUNK } else { SMALL_CHUNK };
        let mut stages = device.state().stages.lock();
        if let Some(place) = stages.iter().rposition(|stage| stage.chunk_bytes == chunk_bytes) {
            return Ok(Some(stages.swap_remove(place)));
        }
        drop(stages);
        let events =
            (0..CHUNKS).map(|_| driver::Event::new(stream.gpu, false)).collect::<Result<_>>()?;
        let memory = Allocation::new(device, MemoryKind::Pinned, CHUNKS * chunk_bytes)?;
        Ok(memory.map(|memory| Self { memory, chunk_bytes, events }))
    }

    /// The pinned address and the event for the piece of a copy at `offset`.
    fn chunk(&self, offset: usize) -> (u64, &driver::Event) {
        let index = offset / self.chunk_bytes % CHUNKS;
        (self.memory.address() + (index * self.chunk_bytes) as u64, &self.events[index])
    }

    /// # Safety
    /// As for [`exchange`].
    unsafe fn upload(
        &self,
        stream: &driver::Stream,
        to: u64,
        from: u64,
        bytes: usize,
    ) -> Result<()> {
        for at in (0..bytes).step_by(self.chunk_bytes) {
            let ((chunk, event), len) = (self.chunk(at), self.chunk_bytes.min(bytes - at));
            event.synchronize()?;
            // SAFETY: the chunk's last copy has ended, and the caller vouches for the rest.
            unsafe {
                memory::copy_on_host(chunk, from + at as u64, len);
                stream.copy(to + at as u64, chunk, len)?;
            }
            stream.record(event)?;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`exchange`].
    unsafe fn download(
        &self,
        stream: &driver::Stream,
        to: u64,
        from: u64,
        bytes: usize,
    ) -> Result<()> {
        let (step, first) = (self.chunk_bytes, self.memory.address());
        if bytes <= step {
            // One piece overlaps with nothing, and an event would add to the latency of small reads.
            // SAFETY: the chunk is idle and then filled, and the caller vouches for the rest.
            unsafe {
                stream.copy(first, from, bytes)?;
                stream.synchronize()?;
                memory::copy_on_host(to, first, bytes);
            }
            return Ok(());
        }
        let ahead = (CHUNKS - 1) * step;
        for lead in (0..bytes + ahead).step_by(step) {
            if lead < bytes {
                let (chunk, event) = self.chunk(lead);
                // SAFETY: the host has emptied the chunk, and the caller vouches for the source.
                unsafe { stream.copy(chunk, from + lead as u64, step.min(bytes - lead)) }?;
                stream.record(event)?;
            }
            if let Some(at) = lead.checked_sub(ahead) {
                let (chunk, event) = self.chunk(at);
                event.synchronize()?;
                // SAFETY: the device has filled the chunk, and the caller vouches for the target.
                unsafe { memory::copy_on_host(to + at as u64, chunk, step.min(bytes - at)) };
            }
        }
        Ok(())
    }
}

/// Copies between the host and the queue's device, as a use of these buffers, and waits for the copy.
///
/// # Safety
/// Both ranges must be valid and free of other writes. `upload` says that `to` is the device's.
pub(super) unsafe fn exchange(
    queue: &'static Queue,
    reads: &[&Buffer],
    writes: &[&Buffer],
    parts: &[Part],
    [to, from]: [u64; 2],
    bytes: usize,
    upload: bool,
) -> Result<Entry> {
    let _whole = Operation::on(reads, writes);
    let entry = queue.submit_on_parts(reads, writes, parts, |_, _| Ok(()))?;
    let Some(stream) = &queue.stream else {
        let _timed = profile::time(queue);
        // SAFETY: on the CPU both are host ranges.
        unsafe { memory::copy_on_host(to, from, bytes) };
        return Ok(entry);
    };
    let staged = if stream.may_hang_in_copies() {
        // HIP copies unified memory on the host, and waits for the stream even if the rest is pinned.
        bytes > 0 && !reads.iter().chain(writes).any(|buffer| buffer.is_unified())
    } else {
        bytes >= LARGE
    };
    let stage = if staged { Stage::take(&queue.device, stream, bytes)? } else { None };
    let timed = profile::time(queue);
    // SAFETY: the caller vouches for the ranges, and this function waits even after an error.
    let copied = unsafe {
        match &stage {
            Some(stage) if upload => stage.upload(stream, to, from, bytes),
            Some(stage) => stage.download(stream, to, from, bytes),
            None if bytes == 0 => Ok(()),
            None => stream.drain_before_copy().and_then(|()| stream.copy(to, from, bytes)),
        }
    };
    drop(timed);
    let finished = queue.finish();
    queue.device.state().stages.lock().extend(stage);
    copied.and(finished).map(|_| entry).map_err(|error| queue.explain(error))
}

impl Buffer {
    /// Sets a range to zero.
    ///
    /// # Safety
    /// The caller must hold the range exclusively.
    pub unsafe fn zero(&self, offset: usize, bytes: usize) -> Result<()> {
        let to = self.range(offset, bytes);
        if bytes == 0 {
            return Ok(());
        }
        profile::moved(|| bytes);
        let parts = Parts::of_copy(None, self.region(offset, bytes));
        if capture::is_active() {
            return capture::record(
                self.device(),
                &[],
                &[self],
                &parts,
                Action::Zero { to, bytes },
            );
        }
        let queue = thread::queue(self.device())?;
        // SAFETY: the range is the buffer's, which outlives its uses, and the caller holds it.
        unsafe {
            match &queue.stream {
                Some(stream) => queue
                    .submit_on_parts(&[], &[self], &parts, |_, _| {
                        let _timed = profile::time(queue);
                        stream.zero(to, bytes)
                    })
                    .map(drop),
                None => on_host(queue, &[], &[self], || memory::zero_on_host(to, bytes)),
            }
        }
    }

    /// Writes host memory, which is free again on return, to a range. It reports no faults.
    ///
    /// # Safety
    /// `from` must be readable for `bytes`, and the caller must hold the range exclusively.
    pub unsafe fn upload(&self, offset: usize, from: *const u8, bytes: usize) -> Result<()> {
        let overwrite = self.overwrite(bytes);
        // SAFETY: the caller vouches for both ranges.
        overwrite.end(unsafe { self.write_from_host(offset, from, bytes) })
    }

    /// # Safety
    /// As for [`upload`](Self::upload).
    unsafe fn write_from_host(&self, offset: usize, from: *const u8, bytes: usize) -> Result<()> {
        let (to, from) = (self.range(offset, bytes), from.expose_provenance() as u64);
        if bytes == 0 {
            return Ok(());
        }
        if capture::is_active() {
            // SAFETY: the caller vouches for both ranges, and the graph alone keeps the constant.
            return unsafe {
                let constant = capture::suspend(|| Self::new(self.device(), bytes))?;
                capture::suspend(|| constant.upload(0, memory::host_pointer(from), bytes))?;
                self.copy_from(offset, &constant, 0, bytes)
            };
        }
        profile::moved(|| bytes);
        let _span = tracing::trace_span!("upload", device = %self.device(), bytes).entered();
        let queue = thread::queue(self.device())?;
        let parts = Parts::of_copy(None, self.region(offset, bytes));
        let Some(stream) = queue.stream.as_ref().filter(|_| bytes <= SMALL) else {
            // SAFETY: the caller vouches for both ranges.
            return unsafe { exchange(queue, &[], &[self], &parts, [to, from], bytes, true) }
                .map(drop);
        };
        let submitted = queue.submit_on_parts(&[], &[self], &parts, |state, entry| {
            let scratch = match &mut state.scratch {
                Some(scratch) => scratch,
                none => {
                    let memory =
                        self.device().pool().allocate_apart(MemoryKind::Pinned, SCRATCH)?;
                    none.insert(Scratch { memory, used: 0, ticket: 0 })
                }
            };
            if scratch.used + bytes > SCRATCH || queue.has_completed(scratch.ticket) {
                queue.finish_through(scratch.ticket)?;
                scratch.used = 0;
            }
            let _timed = profile::time(queue);
            if self.is_unified() {
                stream.drain_before_copy()?;
            }
            let staged = scratch.memory.address() + scratch.used as u64;
            scratch.used += bytes.next_multiple_of(64);
            scratch.ticket = entry.ticket;
            // SAFETY: no queued copy reads this part of the scratch area, which is never freed.
            unsafe {
                memory::copy_on_host(staged, from, bytes);
                stream.copy(to, staged, bytes)
            }
        });
        submitted.map(drop)
    }

    /// Reads a range into host memory. This is a wait, and `reporting` says which faults it returns.
    ///
    /// # Safety
    /// `to` must be writable for `bytes`, and the caller must hold the range against writes.
    pub unsafe fn download(
        &self,
        offset: usize,
        to: *mut u8,
        bytes: usize,
        reporting: Reporting,
    ) -> Result<()> {
        held::queue_own(Extent::ForRead(self.id()))?;
        let (to, from) = (to.expose_provenance() as u64, self.range(offset, bytes));
        let _span = tracing::trace_span!("download", device = %self.device(), bytes).entered();
        let queue = thread::queue(self.device())?;
        if capture::is_active() {
            return capture::need_results("read an array");
        }
        profile::moved(|| bytes);
        let whole = Operation::on(&[self], &[]);
        let parts = Parts::of_copy(self.region(offset, bytes), None);
        // SAFETY: the caller vouches for both ranges.
        let entry = unsafe { exchange(queue, &[self], &[], &parts, [to, from], bytes, false) }?;
        let marks = self.shared.history.lock().marks.clone();
        drop(whole);
        operation::note_host_read(&marks);
        reporting.report(self.shared.id, &marks, &[(queue, entry.ticket)])
    }
}
