//! The routines of each back end, on raw addresses: rocSPARSE, cuSPARSE, and plain Rust for the CPU.

pub(super) mod amd;
mod host;
pub(super) mod nvidia;

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr::{null_mut, with_exposed_provenance_mut};

use hip_sys::math::Precision;

use super::CsrMatrix;
use crate::linalg::{Field, Kind, Triangle};
use crate::runtime::{Buffer, call_foreign};
use crate::session::Session;
use crate::{Backend, Device, Result, RocArray};

/// A [`CsrMatrix`] as the libraries take it.
#[derive(Clone, Copy)]
pub(super) struct Csr {
    kind: Kind,
    m: c_int,
    n: c_int,
    entries: c_int,
    offsets: *mut c_int,
    columns: *mut c_int,
    values: *mut c_void,
}

// SAFETY: these are only addresses. Each routine that follows them is unsafe.
unsafe impl Send for Csr {}
// SAFETY: as above.
unsafe impl Sync for Csr {}

impl Csr {
    pub fn new<T: Field>(
        shape: [usize; 2],
        offsets: &RocArray<u32>,
        columns: &RocArray<u32>,
        values: &RocArray<T>,
    ) -> Self {
        let [m, n, entries] = [shape[0], shape[1], values.len()].map(|len| len as c_int);
        let [offsets, columns] = [offsets, columns].map(|array| start_of(&array.buffer).cast());
        Self { kind: T::KIND, m, n, entries, offsets, columns, values: start_of(&values.buffer) }
    }

    pub fn of<T: Field>(a: &CsrMatrix<T>) -> Self {
        Self::new(a.shape, &a.offsets, &a.columns, &a.values)
    }

    fn precision(&self) -> Precision {
        self.kind.precision()
    }
}

pub(super) fn start_of(buffer: &Buffer) -> *mut c_void {
    with_exposed_provenance_mut(buffer.address() as usize)
}

/// Takes the number of a product's entries, and a function that writes their columns and values. It
/// allocates the product, and runs the function unless the product is empty.
pub(super) type Finish<'a> =
    &'a mut dyn FnMut(usize, &mut dyn FnMut(Csr) -> Result<()>) -> Result<()>;

/// One back end's routines.
///
/// # Safety
/// For each method, the session must cover every array, and each matrix that is read must be valid
/// and have entries. In return, each matrix that it writes is valid if it succeeds.
pub(super) trait Library {
    /// Fills `out`, which has the transposed shape and as many entries.
    unsafe fn transpose(&self, session: &Session<'_>, a: Csr, out: Csr) -> Result<()>;

    /// Writes the offsets of `a b`, whose shapes must agree, and then calls `finish`.
    unsafe fn product(
        &self,
        session: &Session<'_>,
        a: Csr,
        b: Csr,
        offsets: *mut c_int,
        finish: Finish<'_>,
    ) -> Result<()>;

    /// Overwrites the values with the ILU(0) factors. `a` must be square and store its whole
    /// diagonal. The rows after a zero pivot are unspecified.
    unsafe fn ilu0(&self, session: &Session<'_>, a: Csr) -> Result<()>;

    /// Prepares to solve with one triangle of square `a`, which must store its whole diagonal unless
    /// that `is_unit`. `a` must outlive the result, and not change.
    unsafe fn analyse(
        &self,
        session: &Session<'_>,
        a: Csr,
        triangle: Triangle,
        is_unit: bool,
    ) -> Result<Box<dyn Analysis>>;
}

/// What a library has prepared for solves with one triangle.
pub(super) trait Analysis: Send {
    /// # Safety
    /// The session must cover the matrix, and two different contiguous vectors of its side and type.
    unsafe fn solve(&mut self, session: &Session<'_>, b: *mut c_void, x: *mut c_void)
    -> Result<()>;
}

pub(super) fn library<T: Field>(device: &Device) -> &'static dyn Library {
    match device.math_backend() {
        Backend::Hip => &amd::Amd,
        Backend::Cuda => &nvidia::Nvidia,
        Backend::Cpu => &host::Host::<T>(PhantomData),
    }
}

/// A library's description or analysis, which is destroyed when this is dropped.
struct Owned {
    raw: *mut c_void,
    destroy: unsafe extern "C" fn(*mut c_void) -> c_int,
}

// SAFETY: neither library ties an object to a thread.
unsafe impl Send for Owned {}

impl Owned {
    /// # Safety
    /// `destroy` must be the destructor of what `create` makes.
    unsafe fn new(
        destroy: unsafe extern "C" fn(*mut c_void) -> c_int,
        create: impl FnOnce(&mut *mut c_void) -> Result<()>,
    ) -> Result<Self> {
        let mut raw = null_mut();
        create(&mut raw).map(|()| Self { raw, destroy })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: it is destroyed once. Freeing its device memory waits for the work that uses that.
        unsafe { (self.destroy)(self.raw) };
    }
}

/// A workspace whose contents last from an analysis to its solves.
struct KeptWorkspace(Buffer);

impl KeptWorkspace {
    fn new(session: &Session<'_>, bytes: usize) -> Result<Self> {
        Buffer::new(session.device, bytes.max(1)).map(Self)
    }

    /// Lends `body` the memory for the work that it queues, after the work of earlier loans.
    fn lend(&self, body: impl FnOnce(*mut c_void) -> Result<()>) -> Result<()> {
        call_foreign("workspace", None, &[], &[&self.0], |_| body(start_of(&self.0)))?
    }
}
