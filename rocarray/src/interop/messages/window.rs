//! The memory that MPI reads or writes for an array: its own, or a pinned copy.

use std::ptr;

use mpi::datatype::{DynBuffer, DynBufferMut, SystemDatatype};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::element::Type;
use crate::ir::layout;
use crate::launch::arrays::RawView;
use crate::runtime::{Buffer, Reporting, call_foreign};
use crate::{AsArray, Backend, Element, Result};

/// MPI counts in 32 bits, so arrays travel in pieces of this many bytes.
pub(super) const PIECE: usize = 64 << 20;
const MAX_SPARES: usize = 8;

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
        let kind = kind(&T::ty());
        Self { view: array.raw(), element_size: size_of::<T>(), kind }
    }

    pub fn bytes(&self) -> usize {
        self.view.len() * self.element_size
    }
}

fn kind(ty: &Type) -> u64 {
    let hash = |words: &[u64]| xxh3_64(bytemuck::cast_slice(words));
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

impl Access {
    /// A fault keeps an array from being sent. It never keeps a message from being received, since
    /// that message would be lost.
    fn reporting(self) -> Reporting {
        if self == Self::Read { Reporting::All } else { Reporting::Nothing }
    }
}

/// A span that MPI may use now.
pub(super) struct Window<'a> {
    pub span: Span<'a>,
    access: Access,
    stage: Option<Buffer>,
}

impl Window<'_> {
    /// The address of each piece, and how many values of `size` bytes it has.
    fn pieces(&self, size: usize) -> impl Iterator<Item = (*mut u8, i32)> + use<> {
        let (span, bytes) = (self.span, self.span.bytes());
        let own = span.view.address(span.element_size);
        let first = self.stage.as_ref().map_or(own, Buffer::address) as usize;
        (0..bytes).step_by(PIECE).map(move |start| {
            (
                ptr::with_exposed_provenance_mut(first + start),
                (PIECE.min(bytes - start) / size) as i32,
            )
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

/// Runs `body` with the device current, and with no graph replaying on the windows' arrays.
#[track_caller]
pub(super) fn through<R>(
    name: &str,
    windows: [Option<&Window<'_>>; 2],
    body: impl FnOnce() -> R,
) -> Result<R> {
    let used = |access| -> SmallVec<[&Buffer; 2]> {
        let direct = windows.iter().flatten().filter(|w| w.access == access && w.stage.is_none());
        direct.map(|window| window.span.view.buffer).collect()
    };
    let (reads, writes) = (used(Access::Read), used(Access::Write));
    if reads.is_empty() && writes.is_empty() {
        return Ok(body());
    }
    call_foreign(name, None, &reads, &writes, |_| body())
}

/// Opens windows, and keeps their pinned memory for the next ones.
pub(super) struct Windows {
    pub reachable: Vec<Backend>,
    spares: Vec<Buffer>,
}

impl Windows {
    pub fn new(reachable: Vec<Backend>) -> Self {
        Self { reachable, spares: Vec::new() }
    }

    /// Waits until MPI, which knows no streams, may use the span.
    pub fn open<'a>(&mut self, span: Span<'a>, access: Access) -> Result<Window<'a>> {
        if !self.reachable.contains(&span.view.buffer.device().backend()) {
            return self.stage(span, access);
        }
        span.view.buffer.wait_for_host(access == Access::Write, access.reporting())?;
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
        let (buffer, bytes) = (span.view.buffer, span.bytes());
        let fits = |spare: &Buffer| spare.len() == bytes && spare.device() == buffer.device();
        let stage = match self.spares.iter().position(fits) {
            Some(place) => self.spares.remove(place),
            None => Buffer::pinned(buffer.device(), bytes)?,
        };
        if access == Access::Read {
            // SAFETY: nothing else has the stage, and the span borrows as many bytes.
            unsafe { buffer.copy_pinned(span.view.offset * span.element_size, &stage, false) }?;
        }
        stage.wait_for_host(true, access.reporting())?;
        Ok(Window { span, access, stage: Some(stage) })
    }

    /// Queues the copy of what MPI has written.
    ///
    /// # Safety
    /// If the window was opened to write, MPI must have filled it, and its span be held exclusively.
    pub unsafe fn close(&mut self, Window { span, access, stage }: Window<'_>) -> Result<()> {
        if access == Access::Write {
            // MPI has overwritten the memory that it was given.
            stage.as_ref().unwrap_or(span.view.buffer).overwrite(span.bytes()).end(Ok(()))?;
        }
        let Some(stage) = stage else { return Ok(()) };
        if access == Access::Write {
            let offset = span.view.offset * span.element_size;
            // SAFETY: the caller holds the span, and the stage is not written before a wait.
            unsafe { span.view.buffer.copy_pinned(offset, &stage, true) }?;
        }
        if self.spares.len() == MAX_SPARES {
            self.spares.remove(0);
        }
        self.spares.push(stage);
        Ok(())
    }
}
