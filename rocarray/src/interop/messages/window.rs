//! The memory that MPI reads or writes for an array: its own, or a copy.

use std::ops::Range;
use std::ptr;

use mpi::datatype::{DynBuffer, DynBufferMut, SystemDatatype};
use xxhash_rust::xxh3::xxh3_64;

use super::post::{Contents, pieces};
use crate::base::element::Type;
use crate::ir::layout;
use crate::launch::arrays::RawView;
use crate::runtime::{Buffer, Parts, Place, Reporting, call_foreign_on_parts};
use crate::{AsArray, Backend, Device, Element, Result};

/// How many pinned stages are kept, unless more messages have been under way at once.
const SPARES: usize = 8;

/// The elements of a contiguous array or view.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    pub view: RawView<'a>,
    pub element_size: usize,
    /// The same for two element types if their scalars lie alike.
    pub kind: u64,
}

impl<'a> Span<'a> {
    pub fn of<T: Element>(array: &'a dyn AsArray<T>) -> Self {
        assert!(array.raw().is_contiguous(), "a view was not packed");
        Self { view: array.raw(), element_size: size_of::<T>(), kind: kind_of::<T>() }
    }

    pub fn bytes(&self) -> usize {
        self.view.len() * self.element_size
    }

    pub fn contents(&self) -> Contents {
        Contents { len: self.view.len(), kind: self.kind }
    }
}

/// A hash that every rank computes alike.
pub(super) fn hash(words: &[u64]) -> u64 {
    xxh3_64(bytemuck::cast_slice(words))
}

/// Adds some lengths to a [`hash`].
pub(super) fn hash_lengths(first: u64, lengths: impl IntoIterator<Item = usize>) -> u64 {
    lengths.into_iter().fold(first, |rest, len| hash(&[rest, len as u64]))
}

/// The [`Span::kind`] of an element type.
pub(super) fn kind_of<T: Element>() -> u64 {
    hash(&[kind(&T::ty()), size_of::<T>() as u64])
}

fn kind(ty: &Type) -> u64 {
    match ty {
        Type::Scalar(scalar) => xxh3_64(scalar.name().as_bytes()),
        Type::Array(element, len) => hash(&[kind(element), *len as u64]),
        Type::Struct(ty) => (ty.fields.iter()).fold(ty.size as u64, |rest, field| {
            hash(&[rest, field.offset as u64, kind(&field.ty)])
        }),
        Type::Enum(_) | Type::Option(_) => {
            let parts = ty.parts();
            ty.variants().into_iter().fold(layout::size(ty) as u64, |rest, fields| {
                parts[fields].iter().fold(hash(&[rest]), |rest, part| hash(&[rest, kind(part)]))
            })
        }
        _ => ty.parts().iter().fold(0, |rest, part| hash(&[rest, kind(part)])),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

/// Memory of the communicator's own, which holds a copy of a span for MPI.
pub(super) struct Stage {
    buffer: Buffer,
    /// If not, it is the device's memory.
    is_pinned: bool,
}

impl Stage {
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    pub fn memory(&self) -> Range<u64> {
        self.buffer.address()..self.buffer.address() + self.buffer.len() as u64
    }

    /// Copies a span of the stage's size, and waits until MPI may read the copy.
    pub fn fill(&mut self, span: Span<'_>) -> Result<()> {
        let (source, offset) = (span.view.buffer, span.view.offset * span.element_size);
        // SAFETY: nothing else has the stage, and the span borrows as many bytes.
        unsafe { self.buffer.copy_from(0, source, offset, span.bytes()) }?;
        self.buffer.wait_for_host(true, Reporting::All)
    }

    /// Waits until MPI may write the stage. A fault keeps an array from being sent. It never keeps a
    /// message from being received, since that message would be lost.
    pub fn clear(&mut self) -> Result<()> {
        self.buffer.wait_for_host(true, Reporting::Nothing)
    }

    /// Queues the copy to a span of the stage's size.
    ///
    /// # Safety
    /// MPI must have filled the stage with the span's kind, and the span be held exclusively.
    pub unsafe fn drain(&self, span: Span<'_>) -> Result<()> {
        let (target, offset) = (span.view.buffer, span.view.offset * span.element_size);
        // MPI has overwritten the memory, so its old marks go.
        self.buffer.overwrite(span.bytes()).end(Ok(()))?;
        // SAFETY: the caller holds the span, and the stage is not written before a wait.
        unsafe { target.copy_from(offset, &self.buffer, 0, span.bytes()) }
    }
}

/// A span that MPI may use now.
pub(super) struct Window<'a> {
    pub span: Span<'a>,
    access: Access,
    stage: Option<Stage>,
}

impl Window<'_> {
    pub fn memory(&self) -> Range<u64> {
        let own = self.span.view.address(self.span.element_size);
        self.stage.as_ref().map_or(own..own + self.span.bytes() as u64, Stage::memory)
    }

    /// The address of each piece, and how many values of `size` bytes it has.
    fn pieces(&self, size: usize) -> impl Iterator<Item = (*mut u8, i32)> + use<> {
        pieces(self.memory()).map(move |(start, bytes)| {
            (ptr::with_exposed_provenance_mut(start), (bytes / size) as i32)
        })
    }

    /// The pieces, as values of a type of `size` bytes.
    pub fn sources(&self, ty: SystemDatatype, size: usize) -> impl Iterator<Item = DynBuffer<'_>> {
        // SAFETY: each piece lies in the span or its stage, which the window borrows.
        self.pieces(size).map(move |(start, len)| unsafe { DynBuffer::from_raw(start, len, ty) })
    }

    /// As [`sources`](Self::sources), for writing.
    ///
    /// # Safety
    /// The span must be held exclusively, and be given only values of its own kind.
    pub unsafe fn targets(
        &self,
        ty: SystemDatatype,
        size: usize,
    ) -> impl Iterator<Item = DynBufferMut<'_>> {
        // SAFETY: each piece lies in the span or its stage, and the caller may write those.
        self.pieces(size).map(move |(start, len)| unsafe { DynBufferMut::from_raw(start, len, ty) })
    }
}

/// Runs `body` with the device current, and with no graph replaying on the windows' arrays. At most
/// one window is read, and one written.
#[track_caller]
pub(super) fn through<R>(
    name: &str,
    windows: [Option<&Window<'_>>; 2],
    body: impl FnOnce() -> R,
) -> Result<R> {
    let mut parts = Parts::default();
    let mut direct = |access, place| {
        let window = windows.iter().flatten().find(|w| w.access == access && w.stage.is_none())?;
        window.span.view.confine(&mut parts, place, window.span.element_size);
        Some(window.span.view.buffer)
    };
    match (direct(Access::Read, Place::Read(0)), direct(Access::Write, Place::Write(0))) {
        (None, None) => Ok(body()),
        (read, written) => {
            call_foreign_on_parts(name, None, read.as_slice(), written.as_slice(), &parts, |_| {
                body()
            })
        }
    }
}

/// Opens windows, and keeps their pinned memory for the next ones.
pub(super) struct Windows {
    pub reachable: Vec<Backend>,
    spares: Vec<Stage>,
    most_spares: usize,
}

impl Windows {
    pub fn new(reachable: Vec<Backend>) -> Self {
        Self { reachable, spares: Vec::new(), most_spares: SPARES }
    }

    /// Waits until MPI, which knows no streams, may use the span.
    pub fn open<'a>(&mut self, span: Span<'a>, access: Access) -> Result<Window<'a>> {
        if !self.reachable.contains(&span.view.buffer.device().backend()) {
            return self.stage(span, access);
        }
        let buffer = span.view.buffer;
        let region = buffer.region(span.view.offset * span.element_size, span.bytes());
        match access {
            Access::Read => buffer.wait_for_region(region, false, Reporting::All),
            Access::Write => buffer.wait_for_region(region, true, Reporting::Nothing),
        }?;
        Ok(Window { span, access, stage: None })
    }

    /// As [`open`](Self::open), for values that MPI will compute with. ROCm builds of Open MPI 5.0
    /// say that they take device memory, yet reduce it with the CPU (Open MPI pull 13839).
    pub fn open_to_reduce<'a>(&mut self, span: Span<'a>, access: Access) -> Result<Window<'a>> {
        match span.view.buffer.device().backend() {
            Backend::Hip => self.stage(span, access),
            _ => self.open(span, access),
        }
    }

    /// A window on a pinned copy of the span.
    fn stage<'a>(&mut self, span: Span<'a>, access: Access) -> Result<Window<'a>> {
        let mut stage = self.pinned(span.view.buffer.device(), span.bytes())?;
        if access == Access::Read { stage.fill(span) } else { stage.clear() }?;
        Ok(Window { span, access, stage: Some(stage) })
    }

    fn pinned(&mut self, device: &Device, bytes: usize) -> Result<Stage> {
        let fits = |spare: &Stage| spare.buffer.len() == bytes && spare.device() == device;
        match self.spares.iter().position(fits) {
            Some(place) => Ok(self.spares.remove(place)),
            None => Ok(Stage { buffer: Buffer::pinned(device, bytes)?, is_pinned: true }),
        }
    }

    /// A stage that MPI reaches, for one of `count` messages that are under way at once.
    pub fn new_stage(&mut self, device: &Device, bytes: usize, count: usize) -> Result<Stage> {
        if self.reachable.contains(&device.backend()) {
            return Ok(Stage { buffer: Buffer::new(device, bytes)?, is_pinned: false });
        }
        self.most_spares = self.most_spares.max(SPARES + count);
        self.pinned(device, bytes)
    }

    /// Keeps a stage that MPI has finished with. A device's memory goes back to its pool.
    pub fn recycle(&mut self, stage: Option<Stage>) {
        self.spares.extend(stage.filter(|stage| stage.is_pinned));
        if self.spares.len() > self.most_spares {
            self.spares.remove(0);
        }
    }

    /// Queues the copy of what MPI has written.
    ///
    /// # Safety
    /// If the window was opened to write, MPI must have filled it, and its span be held exclusively.
    pub unsafe fn close(&mut self, Window { span, access, stage }: Window<'_>) -> Result<()> {
        match (access, &stage) {
            (Access::Read, _) => {}
            // MPI has overwritten the span, so its old marks go.
            (Access::Write, None) => span.view.buffer.overwrite(span.bytes()).end(Ok(()))?,
            // SAFETY: the caller's promise.
            (Access::Write, Some(stage)) => unsafe { stage.drain(span) }?,
        }
        self.recycle(stage);
        Ok(())
    }
}
