//! A source kernel's arguments, checked against its code object, and its launch.

use std::fmt;
use std::panic::Location;

use smallvec::SmallVec;

use super::argument::Passed;
use super::{IntoArgument, Kernel};
use crate::inspect::{Argument, ArgumentKind};
use crate::runtime::{Arguments, Buffer, Geometry, HEADER_WORDS, Parts, Place, Work, profile};
use crate::{Error, Grid, Result, Stream};

/// A [`Kernel`] with its arguments, which it borrows. The [module's example](super) launches one.
#[must_use = "a kernel runs only when it is launched"]
pub struct Call<'a> {
    kernel: &'a Kernel,
    arguments: SmallVec<[Passed<'a>; 8]>,
    shared_bytes: usize,
    stream: Option<&'a Stream>,
}

/// The arguments as the runtime takes them.
#[derive(Default)]
struct Packed<'a> {
    words: SmallVec<[u64; 32]>,
    offsets: SmallVec<[usize; 16]>,
    header_at: Option<usize>,
    reads: SmallVec<[&'a Buffer; 8]>,
    writes: SmallVec<[&'a Buffer; 8]>,
    parts: Parts,
    longest: usize,
}

impl<'a> Call<'a> {
    pub(super) fn new(kernel: &'a Kernel) -> Self {
        Self { kernel, arguments: SmallVec::new(), shared_bytes: 0, stream: None }
    }

    /// Appends an argument. A literal needs its suffix: `2.0` is an `f64`, and `2` an `i32`.
    pub fn arg(mut self, argument: impl IntoArgument<'a>) -> Self {
        self.arguments.push(argument.into_argument().0);
        self
    }

    /// Sets the size of the kernel's `extern __shared__` array.
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Launches on this stream, in place of the thread's current one.
    pub fn on(self, stream: &'a Stream) -> Self {
        Self { stream: Some(stream), ..self }
    }

    /// Queues the kernel. It is ordered with other work on its arrays as a Rust kernel is.
    ///
    /// # Safety
    /// Each argument must have its parameter's type. The kernel must touch no memory but its
    /// arrays' elements and its module's variables, write only to the arrays that were passed by
    /// `&mut`, and leave valid elements in them. A trap or a stray access ends the process on AMD,
    /// and loses the device on NVIDIA.
    ///
    /// # Errors
    /// If the count or a size of the arguments differs from the code object's, if a view is not
    /// contiguous, or if the launch exceeds a limit.
    #[track_caller]
    pub unsafe fn launch(self, grid: Grid) -> Result<()> {
        let _call = profile::call();
        let name = self.kernel.name();
        let refuse = |reason| Error::invalid(format!("cannot launch `{name}`: {reason}"));
        let geometry @ Geometry::Groups { groups, size, .. } = grid.geometry(name)? else {
            return Err(refuse(
                "C++ kernels run in whole groups; use `Grid::covering(items).of(size)`".into(),
            ));
        };
        let mut packed = self.pack().map_err(refuse)?;
        packed.reads.extend(self.kernel.variables(false));
        packed.writes.extend(self.kernel.variables(true));
        packed.parts.allow_for_atomics();
        // This also shows that the group counts fit 32 bits.
        self.kernel.module().device().check_launch(name, groups, size.map(u64::from), 0, 0)?;
        let groups = groups.map(|count| count as u32);
        let work = Work {
            stream: self.stream,
            reads: &packed.reads,
            writes: &packed.writes,
            parts: &packed.parts,
            location: Location::caller(),
            geometry,
            longest: packed.longest as u64,
            refill: None,
        };
        let Packed { header_at, .. } = packed;
        let arguments = Arguments { words: &mut packed.words, offsets: &packed.offsets, header_at };
        // SAFETY: there is one argument of the right size for each parameter, and the caller
        // vouches for the rest.
        self.kernel.queue(&work, |work| unsafe {
            self.kernel.functions.kernel.launch_with(
                work,
                groups,
                size,
                self.shared_bytes,
                arguments,
            )
        })
    }

    fn pack(&self) -> Result<Packed<'a>, String> {
        let parameters = &self.kernel.resources().arguments;
        let (wanted, given) = (parameters.len(), self.arguments.len());
        if wanted != given {
            return Err(format!("its argument count is {wanted} but {given} were given"));
        }
        let mut packed = Packed::default();
        for (at, (parameter, argument)) in parameters.iter().zip(&self.arguments).enumerate() {
            let added = argument.check(parameter).map(|()| packed.add(argument));
            added.map_err(|reason| format!("argument {} {reason}", at + 1))?;
        }
        Ok(packed)
    }
}

impl Passed<'_> {
    fn check(&self, parameter: &Argument) -> Result<(), String> {
        let (what, size, wrong_kind) = match self {
            Self::Array { view, .. } if !view.is_contiguous() => {
                return Err("is a view that is not contiguous; copy it with `to_owned`".into());
            }
            Self::Array { .. } => ("an array's pointer", 8, Some(ArgumentKind::Value)),
            // A number may stand for a pointer: null, or foreign memory.
            Self::Value(bytes) => ("a value", bytes.len(), None),
            Self::Refused(error) => return Err(format!("is refused: {error}")),
            Self::Faults => ("`Faults`", 8 * HEADER_WORDS, None),
        };
        if size != parameter.size {
            return Err(format!("takes {} bytes but was given {what} of {size}", parameter.size));
        }
        if wrong_kind == Some(parameter.kind) {
            return Err(format!("is not a pointer but was given {what}"));
        }
        Ok(())
    }
}

impl<'a> Packed<'a> {
    fn add(&mut self, argument: &Passed<'a>) {
        let start = self.words.len();
        match *argument {
            Passed::Array { view, element_size, writable } => {
                self.words.push(view.address(element_size));
                self.longest = self.longest.max(view.len());
                let place = match writable {
                    true => Place::Write(self.writes.len()),
                    false => Place::Read(self.reads.len()),
                };
                view.confine(&mut self.parts, place, element_size);
                if writable { &mut self.writes } else { &mut self.reads }.push(view.buffer);
            }
            Passed::Value(ref bytes) => {
                self.words.resize(start + bytes.len().div_ceil(8), 0);
                bytemuck::cast_slice_mut(&mut self.words[start..])[..bytes.len()]
                    .copy_from_slice(bytes);
            }
            Passed::Refused(_) => unreachable!("the check refuses it"),
            Passed::Faults => {
                // All such parameters read the one header that the runtime fills.
                let at = *self.header_at.get_or_insert(start);
                self.words.resize(start.max(at + HEADER_WORDS), 0);
                return self.offsets.push(8 * at);
            }
        }
        self.offsets.push(8 * start);
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Call({} with {} arguments)", self.kernel.name(), self.arguments.len())
    }
}
