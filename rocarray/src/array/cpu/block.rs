//! Computes a program's values for a run of consecutive positions.

use crate::array::dims::{Dims, Strides};
use crate::array::expr::node::MOST_OPERANDS;
use crate::array::plan::{Def, Program, Slot, Value};
use crate::runtime::FaultSink;
use std::mem::MaybeUninit;
use std::ptr;

/// The bytes of intermediate values that a block aims for: half of a first-level cache.
const CACHE: usize = 16 << 10;
const LONGEST_BLOCK: usize = 4096;

/// Uninitialised memory that is aligned as a buffer is.
pub(super) struct Scratch(Vec<MaybeUninit<Aligned>>);

#[repr(align(256))]
struct Aligned {
    _bytes: [u8; 256],
}

impl Scratch {
    pub fn new(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes.div_ceil(size_of::<Aligned>())))
    }

    pub fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

/// An array in a space of positions.
pub(super) struct Stream {
    /// 0 for a counter.
    address: usize,
    size: usize,
    axes: Dims,
    strides: Strides,
}

impl Stream {
    /// Joins the axes that this array runs through evenly, whatever the other arrays do.
    pub fn new(slot: &Slot<'_>, axes: &[usize], strides: &[isize]) -> Self {
        let (address, size) = (slot.address as usize, slot.ty.size());
        let mut stream =
            Self { address, size, axes: Dims::from_elem(1, 1), strides: Strides::from_elem(1, 1) };
        for (&len, &stride) in axes.iter().zip(strides).rev().filter(|(len, _)| **len > 1) {
            if stream.strides[0].checked_mul(stream.axes[0] as isize) == Some(stride) {
                stream.axes[0] *= len;
            } else if stream.axes[0] == 1 {
                (stream.axes[0], stream.strides[0]) = (len, stride);
            } else {
                stream.axes.insert(0, len);
                stream.strides.insert(0, stride);
            }
        }
        stream
    }

    fn step(&self) -> isize {
        self.strides[self.strides.len() - 1]
    }

    fn is_dense(&self) -> bool {
        self.address != 0 && *self.strides == [1]
    }

    fn at(&self, offset: isize) -> *mut u8 {
        ptr::with_exposed_provenance_mut(
            self.address.wrapping_add_signed(offset * self.size as isize),
        )
    }

    /// The offset of a position, and how many positions from there on are evenly spaced.
    #[inline]
    fn locate(&self, mut position: usize) -> (isize, usize) {
        let (last, mut offset, mut left) = (self.axes.len() - 1, 0, None);
        for axis in (1..=last).rev() {
            let index = position % self.axes[axis];
            left.get_or_insert(self.axes[axis] - index);
            offset += index as isize * self.strides[axis];
            position /= self.axes[axis];
        }
        (offset + position as isize * self.strides[0], left.unwrap_or(usize::MAX))
    }

    /// Where positions `start..start + len` are, if they lie side by side.
    #[inline]
    fn side_by_side(&self, start: usize, len: usize) -> Option<*mut u8> {
        let (offset, left) = self.locate(start);
        (self.address != 0 && self.step() == 1 && left >= len).then(|| self.at(offset))
    }

    /// Calls `run` for each evenly spaced part of the positions, with the count of those before it,
    /// its offset and its length.
    fn runs(&self, start: usize, len: usize, mut run: impl FnMut(usize, isize, usize)) {
        let mut done = 0;
        while done < len {
            let (offset, left) = self.locate(start + done);
            run(done, offset, left.min(len - done));
            done += left.min(len - done);
        }
    }

    /// # Safety
    /// The positions must exist and be readable, and `to` must have aligned room for them.
    unsafe fn gather(&self, start: usize, len: usize, to: *mut u8) {
        let (size, step) = (self.size, self.step());
        // SAFETY: the caller vouches for both sides, and a counter's elements are `i64`s.
        self.runs(start, len, |done, offset, len| unsafe {
            if self.address == 0 {
                (0..len).for_each(|i| {
                    to.cast::<i64>().add(done + i).write((offset + i as isize * step) as i64)
                });
            } else {
                copy(self.at(offset), step, to.add(done * size), 1, len, size);
            }
        });
    }

    /// # Safety
    /// The positions must exist and be ours alone, and `from` must hold their elements elsewhere.
    pub unsafe fn scatter(&self, start: usize, len: usize, from: *const u8) {
        // SAFETY: the caller vouches for both sides.
        self.runs(start, len, |done, offset, len| unsafe {
            copy(from.add(done * self.size), 1, self.at(offset), self.step(), len, self.size);
        });
    }
}

/// Copies `len` elements of `size` bytes, with steps that count elements.
///
/// # Safety
/// All those elements must be valid to read and to write, and none may be on both sides.
unsafe fn copy(
    from: *const u8,
    from_step: isize,
    to: *mut u8,
    to_step: isize,
    len: usize,
    size: usize,
) {
    #[inline(always)]
    unsafe fn each(
        from: *const u8,
        from_step: isize,
        to: *mut u8,
        to_step: isize,
        len: usize,
        size: usize,
    ) {
        for i in 0..len as isize {
            let bytes = i * size as isize;
            // SAFETY: the caller vouches for element `i` on both sides.
            unsafe {
                ptr::copy_nonoverlapping(
                    from.offset(bytes * from_step),
                    to.offset(bytes * to_step),
                    size,
                )
            };
        }
    }
    // SAFETY: each arm copies the same elements. A constant size makes each copy one instruction.
    unsafe {
        match (size, from_step, to_step) {
            (_, 1, 1) => ptr::copy_nonoverlapping(from, to, len * size),
            (_, 0, 1) if len > 16 => {
                each(from, 0, to, 1, 1, size);
                let mut done = 1;
                while done < len {
                    ptr::copy_nonoverlapping(to, to.add(done * size), done.min(len - done) * size);
                    done *= 2;
                }
            }
            (1, ..) => each(from, from_step, to, to_step, len, 1),
            (2, ..) => each(from, from_step, to, to_step, len, 2),
            (4, ..) => each(from, from_step, to, to_step, len, 4),
            (8, ..) => each(from, from_step, to, to_step, len, 8),
            _ => each(from, from_step, to, to_step, len, size),
        }
    }
}

/// The element-wise part of a program. It holds addresses, and borrows nothing.
pub(super) struct Job {
    pub axes: Dims,
    /// The most positions to compute at a time.
    pub block: usize,
    streams: Vec<Stream>,
    values: Vec<Value>,
    scalars: Vec<u64>,
}

impl Job {
    /// The job of computing value `root`, before which there is no reduction.
    pub fn new(program: &Program<'_>, root: usize) -> Self {
        let (axes, values) = (program.axes.clone(), program.values[..=root].to_vec());
        let streams: Vec<_> =
            program.slots.iter().map(|slot| Stream::new(slot, &axes, &slot.strides)).collect();
        let is_direct =
            |value: &&Value| matches!(value.def, Def::Load(slot) if streams[slot].is_dense());
        let bytes: usize =
            values.iter().filter(|value| !is_direct(value)).map(|value| value.ty.size()).sum();
        let widest = values.iter().map(|value| value.ty.size()).fold(1, usize::max);
        let block = (CACHE / bytes.max(widest)).next_power_of_two().clamp(16, LONGEST_BLOCK);
        Self {
            block: block.min(axes.iter().product()),
            axes,
            streams,
            values,
            scalars: program.scalars.to_vec(),
        }
    }

    /// Whether some array has its neighbours on the last axis far apart.
    pub fn is_strided(&self) -> bool {
        self.streams.iter().any(|stream| stream.step().unsigned_abs() > 4)
    }
}

/// One thread's room for a block of each value.
pub(super) struct Blocks<'j> {
    job: &'j Job,
    sink: &'j FaultSink,
    /// For each value, its room, and where its current block is.
    places: Vec<(*mut u8, *const u8)>,
    _scratch: Scratch,
}

impl<'j> Blocks<'j> {
    pub fn new(job: &'j Job, sink: &'j FaultSink) -> Self {
        let room =
            |value: &Value| (value.ty.size() * job.block).next_multiple_of(size_of::<Aligned>());
        let mut scratch = Scratch::new(job.values.iter().map(room).sum());
        let mut next = scratch.start();
        let places = job.values.iter().map(|value| {
            let own = next;
            next = own.wrapping_add(room(value));
            if let Def::Scalar(word) = value.def {
                // SAFETY: the scalar's words hold one element, and its room holds a block.
                unsafe {
                    copy(job.scalars[word..].as_ptr().cast(), 0, own, 1, job.block, value.ty.size())
                };
            }
            (own, own.cast_const())
        });
        Self { job, sink, places: places.collect(), _scratch: scratch }
    }

    /// Computes the last value at positions `start..start + len`, and returns where it is. That is
    /// `preferred` if the last operation can write there.
    ///
    /// # Safety
    /// The positions must exist, `len` must be at most a block, and nothing may write the inputs
    /// there. `preferred` must be writable, and overlap no input unless it starts where that does.
    pub unsafe fn compute(
        &mut self,
        start: usize,
        len: usize,
        preferred: Option<*mut u8>,
    ) -> *const u8 {
        let last = self.places.len() - 1;
        for (index, value) in self.job.values.iter().enumerate() {
            let room = self.places[index].0;
            self.places[index].1 = match value.def {
                Def::Scalar(_) | Def::Reduce(_) => continue,
                Def::Load(slot) => {
                    let stream = &self.job.streams[slot];
                    stream.side_by_side(start, len).unwrap_or_else(|| {
                        // SAFETY: the caller vouches for the positions, and the room holds a block.
                        unsafe { stream.gather(start, len, room) };
                        room
                    })
                }
                Def::Apply(op) => {
                    let mut inputs = [ptr::null(); MOST_OPERANDS];
                    for (input, &operand) in inputs.iter_mut().zip(&value.operands) {
                        *input = self.places[operand as usize].1;
                    }
                    let is_free =
                        |out: &*mut u8| index == last && !inputs.contains(&out.cast_const());
                    let out = preferred.filter(is_free).unwrap_or(room);
                    // SAFETY: the operands have the operation's types, and `out` is none of them.
                    unsafe {
                        (op.cpu)(&inputs[..value.operands.len()], out, len, start as u64, self.sink)
                    };
                    out
                }
            };
        }
        self.places[last].1
    }

    /// Computes the output at positions `start..start + len`.
    ///
    /// # Safety
    /// As for [`compute`](Self::compute). Nothing else may reach the output at these positions, and
    /// the job must read it only where it writes it.
    pub unsafe fn write(&mut self, start: usize, len: usize) {
        let output = &self.job.streams[0];
        let direct = output.side_by_side(start, len);
        // SAFETY: the caller vouches for the positions. An input that is the output is side by side
        // exactly when the output is, so a result elsewhere than `direct` does not overlap it.
        unsafe {
            let result = self.compute(start, len, direct);
            if direct != Some(result.cast_mut()) {
                output.scatter(start, len, result);
            }
        }
    }
}
