//! Plans, and each device's cache of them.

use std::collections::BTreeMap;
use std::ffi::c_void;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{amd, host, nvidia};
use crate::linalg::RealField;
use crate::runtime::profile;
use crate::session::Session;
use crate::{
    ArrayView, ArrayViewMut, Backend, Complex, Device, Element, ForeignCall, Result, RocArray,
};

/// How many plans a device keeps.
const KEPT: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Inverse,
    FromReal,
    ToReal,
}

/// A batch of unscaled transforms of contiguous, row-major data.
#[derive(Clone, PartialEq)]
pub(super) struct Transform {
    pub direction: Direction,
    pub double: bool,
    /// Outermost first. Where one side is real, these are its lengths, and the other side has only
    /// `n / 2 + 1` of the last.
    pub lengths: SmallVec<[usize; 3]>,
    pub batch: usize,
    /// Whether the batch is the innermost axis and not the outermost. Both sides are then complex.
    pub interleaved: bool,
}

impl Transform {
    /// The transform of the last `rank` axes of `shape`.
    pub fn of<R: RealField>(direction: Direction, shape: &[usize], rank: usize) -> Self {
        let (batch, lengths) = shape.split_at(shape.len() - rank);
        let (double, batch) = (R::KIND.is_double(), batch.iter().product());
        Self { direction, double, lengths: lengths.into(), batch, interleaved: false }
    }

    /// The lengths of the input and of the output.
    pub fn sides(&self) -> [SmallVec<[usize; 3]>; 2] {
        let (full, mut half) = (self.lengths.clone(), self.lengths.clone());
        half[full.len() - 1] = full[full.len() - 1] / 2 + 1;
        match self.direction {
            Direction::Forward | Direction::Inverse => [full.clone(), full],
            Direction::FromReal => [full, half],
            Direction::ToReal => [half, full],
        }
    }

    /// For a side of these lengths, the distances between neighbours on its last axis and between
    /// the members of the batch.
    pub fn steps(&self, side: &[usize]) -> (usize, usize) {
        if self.interleaved { (self.batch, 1) } else { (1, side.iter().product()) }
    }
}

/// What a library has prepared for one [`Transform`] on one device. That device is current when a
/// plan is made, run or dropped.
pub(super) trait Plan: Send {
    fn work_bytes(&self) -> usize;

    /// Queues the transform. Only cuFFT leaves the input as it is, and not on the way to reals.
    /// Complex transforms elsewhere run in place.
    ///
    /// # Safety
    /// The session must cover both sides, which must be as the transform describes them, and `work`
    /// must have [`work_bytes`](Self::work_bytes).
    unsafe fn run(
        &mut self,
        session: &Session<'_>,
        sides: [*mut c_void; 2],
        work: *mut c_void,
    ) -> Result<()>;
}

type Planner = fn(&Session<'_>, &Transform) -> Result<Box<dyn Plan>>;

/// Whether the library can take `x` as the input of any transform but one to reals, and leave it as
/// it is. rocFFT's header allows it to overwrite every input.
pub(super) fn is_only_read<T: Element>(x: &ArrayView<'_, T>) -> bool {
    x.is_contiguous() && x.device().backend() == Backend::Cuda
}

/// Whether the batch may be innermost. Given that layout and a length with a large prime factor,
/// rocFFT before ROCm 10.2 faults (rocm-libraries pull 8571).
pub(super) fn can_interleave(device: &Device) -> bool {
    device.backend() != Backend::Hip
}

/// Transforms `x`, which [`is_only_read`], into `out`.
#[track_caller]
pub(super) fn keeping<R: RealField, I: Element, O: Element>(
    transform: &Transform,
    x: &ArrayView<'_, I>,
    out: &mut RocArray<O>,
) -> Result<()> {
    if x.device().is_rehearsal() {
        return consuming::<R, _, _>(transform, x.to_owned()?, out);
    }
    let mut call = ForeignCall::new("fft");
    let sides = [call.read(x).cast_mut().cast(), call.write(out).cast()];
    execute(call, x.device(), transform, sides, host::plan::<R>)
}

/// Transforms `x` into `out`. Unless the host does the work, one side must be real.
#[track_caller]
pub(super) fn consuming<R: RealField, I: Element, O: Element>(
    transform: &Transform,
    mut x: RocArray<I>,
    out: &mut RocArray<O>,
) -> Result<()> {
    let (mut call, device) = (ForeignCall::new("fft"), x.device().clone());
    let sides = [call.write(&mut x).cast(), call.write(out).cast()];
    execute(call, &device, transform, sides, host::plan::<R>)
}

/// Transforms `x`, whose elements must fill the memory from its first one on.
#[track_caller]
pub(super) fn in_place<R: RealField>(
    transform: &Transform,
    x: &mut ArrayViewMut<'_, Complex<R>>,
) -> Result<()>
where
    Complex<R>: Element,
{
    let (mut call, device) = (ForeignCall::new("fft"), x.device().clone());
    let start = call.write(x).cast();
    execute(call, &device, transform, [start; 2], host::plan::<R>)
}

#[track_caller]
fn execute(
    call: ForeignCall<'_>,
    device: &Device,
    transform: &Transform,
    sides: [*mut c_void; 2],
    on_host: Planner,
) -> Result<()> {
    type Plans = Vec<(Transform, Box<dyn Plan>)>;
    /// Each device's idle plans, the latest last. A plan leaves the list while it is in use.
    static IDLE: Mutex<BTreeMap<usize, Plans>> = Mutex::new(BTreeMap::new());
    if transform.batch == 0 || transform.lengths.contains(&0) {
        return Ok(());
    }
    Session::run(call, device, |session| {
        let cached = IDLE.lock().get_mut(&device.index()).and_then(|plans| {
            plans.iter().rposition(|(known, _)| known == transform).map(|at| plans.remove(at).1)
        });
        let planner = match device.math_backend() {
            Backend::Hip => amd::plan,
            Backend::Cuda => nvidia::plan,
            Backend::Cpu => on_host,
        };
        // A plan for a large prime length keeps tables of several times the length.
        let tables = transform.lengths.iter().sum::<usize>().saturating_mul(128);
        let new = || {
            let _compiling = profile::compiling();
            session.make_room(tables).and_then(|()| planner(session, transform))
        };
        let mut plan = cached.map_or_else(new, Ok)?;
        // SAFETY: this file's callers made the transform from the shapes of the arrays that `call` covers.
        let ran = session.with_workspace(plan.work_bytes(), &mut |work| unsafe {
            let _queueing = profile::queueing();
            plan.run(session, sides, work)
        });
        let mut idle = IDLE.lock();
        let plans = idle.entry(device.index()).or_default();
        plans.push((transform.clone(), plan));
        // Destroying a plan waits for the device, so the lock goes first.
        let _oldest = (plans.len() > KEPT).then(|| plans.remove(0));
        drop(idle);
        ran
    })
}
