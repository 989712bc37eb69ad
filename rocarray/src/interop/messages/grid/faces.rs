//! Packs the faces, edges and corners of one array, and unpacks those of its neighbours.
//!
//! One launch packs all that a rank sends, and one copy takes it to the host. Edges and corners go
//! straight to the diagonal neighbours, so an exchange has one round of messages, and no kernel has
//! to run in the middle of it.

use std::any::TypeId;
use std::ops::Range;
use std::{array, ptr};

use super::topology::{Axis, Direction, MOST_AXES, Topology};
use crate::array::{Layout, decode, encode};
use crate::interop::messages::packing::conversion;
use crate::interop::messages::window::{hash_lengths, kind_of};
use crate::launch::arrays::RawView;
use crate::prelude::*;
use crate::runtime::{Buffer, Reporting};
use crate::{Element, Result};

/// A box of an array, and the position of its first element among the packed ones.
#[derive(Clone, Copy, DeviceStruct)]
struct Part {
    first: usize,
    corner: [usize; MOST_AXES],
    shape: [usize; MOST_AXES],
}

/// The index, in an array of these `lengths`, of the packed element at `position`.
#[roc_device]
#[inline]
fn locate(parts: &[Part], position: usize, lengths: [usize; MOST_AXES]) -> [usize; MOST_AXES] {
    let (mut low, mut high) = (0, parts.len());
    while high - low > 1 {
        let middle = (low + high) / 2;
        if parts[middle].first <= position {
            low = middle;
        } else {
            high = middle;
        }
    }
    let Part { first, corner, shape } = parts[low];
    let element = position - first;
    let row = element / shape[3];
    let plane = row / shape[2];
    let index = [
        corner[0] + plane / shape[1],
        corner[1] + plane % shape[1],
        corner[2] + row % shape[2],
        corner[3] + element % shape[3],
    ];
    // The view's own check would keep eight numbers in registers for its report.
    assert!(
        index[0] < lengths[0]
            && index[1] < lengths[1]
            && index[2] < lengths[2]
            && index[3] < lengths[3]
    );
    index
}

#[roc_kernel]
fn pack_halos<T: Element>(parts: &[Part], array: View<T, MOST_AXES>, packed: &mut [T]) {
    let position = global_id().x;
    packed[position] = array[locate(parts, position, array.shape())];
}

/// The elements from other ranks come first, and then those that this rank sent to itself.
#[roc_kernel]
fn unpack_halos<T: Element>(parts: &[Part], theirs: &[T], own: &[T], array: ViewMut<T, MOST_AXES>) {
    let position = global_id().x;
    let index = locate(parts, position, array.shape());
    array[index] =
        if position < theirs.len() { theirs[position] } else { own[position - theirs.len()] };
}

/// What a rank sends of one array, or what it receives.
struct Side {
    parts: RocArray<Part>,
    /// Where the packed elements of each neighbour start, then those of this rank, and their end.
    starts: Vec<usize>,
    packed: Buffer,
    /// A pinned copy of the neighbours' elements, if MPI cannot have `packed`.
    stage: Option<Buffer>,
}

impl Side {
    fn new<T: Element>(
        topology: &Topology,
        array: RawView<'_>,
        is_outgoing: bool,
        is_staged: bool,
    ) -> Result<Self> {
        let (stagger, device) = (topology.stagger(array.shape)?, array.buffer.device());
        let band = if is_outgoing { Axis::sent } else { Axis::received };
        let (mut parts, mut starts, mut len) = (Vec::new(), vec![0], 0);
        let groups = topology.neighbours.iter().map(|neighbour| &neighbour.directions);
        for directions in groups.chain([&topology.loops]) {
            let mut directions: Vec<&Direction> = directions.iter().collect();
            if !is_outgoing {
                directions.reverse();
            }
            for direction in directions {
                let ranges: [_; MOST_AXES] = array::from_fn(|n| match topology.axes.get(n) {
                    Some(axis) => band(axis, direction[n], stagger[n]),
                    None => 0..array.shape.get(n).copied().unwrap_or(1),
                });
                let shape = ranges.each_ref().map(|range| range.len());
                if !shape.contains(&0) {
                    parts.push(Part { first: len, corner: ranges.map(|range| range.start), shape });
                    len += shape.iter().product::<usize>();
                }
            }
            starts.push(len);
        }
        let theirs = starts[topology.neighbours.len()];
        Ok(Self {
            parts: RocArray::from_slice_on(device, &parts)?,
            starts,
            packed: RocArray::<T>::zeros_on(device, &[if is_outgoing { len } else { theirs }])?
                .buffer,
            stage: is_staged
                .then(|| Buffer::pinned(device, theirs * size_of::<T>()))
                .transpose()?,
        })
    }

    /// The positions of the elements that pass from this rank to itself.
    fn own(&self) -> Range<usize> {
        self.starts[self.starts.len() - 2]..self.starts[self.starts.len() - 1]
    }

    /// The memory that MPI uses.
    fn window(&self) -> &Buffer {
        self.stage.as_ref().unwrap_or(&self.packed)
    }
}

/// The memory through which arrays of one element type, shape and device exchange their halos.
pub(super) struct Faces {
    element: TypeId,
    element_size: usize,
    shape: Vec<usize>,
    /// The same on two ranks if their arrays are parts of one global array.
    pub kind: u64,
    outgoing: Side,
    incoming: Side,
    /// [`launch`](Self::launch) and [`convert`](Self::convert), for the element type.
    launch: unsafe fn(&Self, RawView<'_>, bool) -> Result<()>,
    convert: unsafe fn(&Buffer, bool) -> Result<()>,
}

impl Faces {
    /// `is_direct` says whether MPI reaches the memory of the array's device.
    pub fn new<T: Element>(
        topology: &Topology,
        array: RawView<'_>,
        is_direct: bool,
    ) -> Result<Self> {
        let is_staged = !is_direct || conversion::<T>(array.buffer.device())?.is_some();
        Ok(Self {
            element: TypeId::of::<T>(),
            element_size: size_of::<T>(),
            shape: array.shape.to_vec(),
            kind: shared_lengths(kind_of::<T>(), &topology.stagger(array.shape)?, array.shape),
            outgoing: Side::new::<T>(topology, array, true, is_staged)?,
            incoming: Side::new::<T>(topology, array, false, is_staged)?,
            launch: Self::launch::<T>,
            convert: Self::convert::<T>,
        })
    }

    pub fn device(&self) -> &Device {
        self.outgoing.packed.device()
    }

    pub fn fits(&self, element: TypeId, array: RawView<'_>) -> bool {
        (self.element, &self.shape[..], self.device())
            == (element, array.shape, array.buffer.device())
    }

    /// Queues the launch that packs the array.
    ///
    /// # Safety
    /// The array must [fit](Self::fits), and MPI must not be using the faces.
    pub unsafe fn pack(&self, array: RawView<'_>) -> Result<()> {
        let packed = &self.outgoing.packed;
        let overwrite = packed.overwrite(packed.len());
        // SAFETY: the caller's promise.
        overwrite.end(unsafe { (self.launch)(self, array, true) })
    }

    /// Queues the copy of the packed elements to the host, if MPI needs one.
    ///
    /// # Safety
    /// MPI must not be using the faces.
    pub unsafe fn download(&self) -> Result<()> {
        let Side { packed, stage: Some(stage), .. } = &self.outgoing else { return Ok(()) };
        // SAFETY: nothing else has either buffer, and the copy fills the stage.
        unsafe {
            stage.copy_from(0, packed, 0, stage.len()).and_then(|()| (self.convert)(stage, true))
        }
    }

    /// Waits until MPI may use the [`memory`](Self::memory), and returns the faults of the array.
    pub fn open(&self, reporting: Reporting) -> Result<()> {
        self.outgoing.packed.wait_for_host(false, Reporting::Nothing)?;
        self.outgoing.window().wait_for_host(false, Reporting::Nothing)?;
        self.incoming.window().wait_for_host(true, Reporting::Nothing)?;
        // The launches' outcomes are known by now, so a clean array's report allocates nothing.
        self.outgoing.packed.wait_for_host(false, reporting)
    }

    /// The addresses of what goes to the neighbour with this number, or of what comes from it.
    pub fn memory(&self, neighbour: usize, is_outgoing: bool) -> Range<u64> {
        let side = if is_outgoing { &self.outgoing } else { &self.incoming };
        let address =
            |n: usize| side.window().address() + (side.starts[n] * self.element_size) as u64;
        address(neighbour)..address(neighbour + 1)
    }

    /// Queues the copy of what has come to the device, if MPI did not put it there.
    ///
    /// # Safety
    /// Messages of this [kind](Self::kind) from all neighbours must have ended.
    pub unsafe fn upload(&self) -> Result<()> {
        let Side { packed, stage: Some(stage), .. } = &self.incoming else { return Ok(()) };
        // SAFETY: nothing else has either buffer, and messages have filled the stage.
        unsafe {
            (self.convert)(stage, false).and_then(|()| packed.copy_from(0, stage, 0, stage.len()))
        }
    }

    /// Queues the launch that fills the array's halos.
    ///
    /// # Safety
    /// The array must [fit](Self::fits) and be held exclusively. MPI must not be using the faces.
    pub unsafe fn unpack(&self, array: RawView<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { (self.launch)(self, array, false) }
    }

    /// # Safety
    /// As for [`pack`](Self::pack) or [`unpack`](Self::unpack), and `T` must be the element type.
    unsafe fn launch<T: Element>(&self, array: RawView<'_>, packs: bool) -> Result<()> {
        let Self { outgoing, incoming, .. } = self;
        let len = if packs { outgoing } else { incoming }.own().end;
        if len == 0 {
            return Ok(());
        }
        let mut layout = Layout::of(array);
        layout.shape.resize(MOST_AXES, 1);
        layout.strides.resize(MOST_AXES, 1);
        let run = |at: Range<usize>| {
            Layout::new(if at.is_empty() { 0 } else { at.start }, &[at.len()], &[1])
        };
        if packs {
            let mut packed = ArrayViewMut::<T>::new(&outgoing.packed, run(0..len));
            let array = ArrayView::<T>::new(array.buffer, layout);
            return pack_halos::<T>(&outgoing.parts, &array, &mut packed).launch(len);
        }
        let theirs = ArrayView::<T>::new(&incoming.packed, run(0..incoming.own().start));
        let own = ArrayView::<T>::new(&outgoing.packed, run(outgoing.own()));
        let mut array = ArrayViewMut::<T>::new(array.buffer, layout);
        unpack_halos::<T>(&incoming.parts, &theirs, &own, &mut array).launch(len)
    }

    /// Gives the elements in a stage the layout of messages, or takes them back to Rust's. Only the
    /// CPU needs that, where a copy has ended when it returns.
    ///
    /// # Safety
    /// The stage must hold `T`s in the other layout, and nothing else may use it.
    unsafe fn convert<T: Element>(stage: &Buffer, is_outgoing: bool) -> Result<()> {
        let Some(conversion) = conversion::<T>(stage.device())? else { return Ok(()) };
        let first = ptr::with_exposed_provenance_mut::<T>(stage.address() as usize);
        let len = stage.len().checked_div(size_of::<T>()).unwrap_or(0);
        // SAFETY: the caller's promise. A stage is aligned for any element.
        unsafe {
            match is_outgoing {
                true => encode(&conversion, first, first.cast(), len),
                false => decode(&conversion, first, len),
            }
        }
        Ok(())
    }
}

/// Adds to a hash what the ranks' parts of one array share: its stagger, and its other axes.
pub(super) fn shared_lengths(first: u64, stagger: &[isize], shape: &[usize]) -> u64 {
    let others = shape[stagger.len()..].iter().copied();
    hash_lengths(first, stagger.iter().map(|&by| by as usize).chain(others))
}
