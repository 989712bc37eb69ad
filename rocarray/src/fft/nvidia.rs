//! cuFFT.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

use hip_sys::math::cufft::{self, *};

use super::plan::{Direction, Plan, Transform};
use crate::Result;
use crate::session::{Names, Session, checked, opened};
use crate::toolchain::libraries::math;

const NAMES: Names = Names::Listed(cufft::CONSTANTS);

struct CufftPlan {
    fft: &'static Cufft,
    plan: cufftHandle,
    sign: c_int,
    work_bytes: usize,
}

pub(super) fn plan(session: &Session<'_>, transform: &Transform) -> Result<Box<dyn Plan>> {
    // SAFETY: the table is tested against cuFFT's header.
    static TABLE: LazyLock<Result<Cufft>> =
        LazyLock::new(|| unsafe { math::nvidia("cuFFT", 11, Cufft::load) });
    let fft = opened(&TABLE)?;
    let (kinds, sign) = match transform.direction {
        Direction::Forward => ([CUFFT_C2C, CUFFT_Z2Z], CUFFT_FORWARD),
        Direction::Inverse => ([CUFFT_C2C, CUFFT_Z2Z], CUFFT_INVERSE),
        Direction::FromReal => ([CUFFT_R2C, CUFFT_D2Z], CUFFT_FORWARD),
        Direction::ToReal => ([CUFFT_C2R, CUFFT_Z2D], CUFFT_INVERSE),
    };
    let mut lengths: Vec<_> = transform.lengths.iter().map(|&len| len as i64).collect();
    let (rank, batch, start) =
        (lengths.len() as c_int, transform.batch as i64, lengths.as_mut_ptr());
    // Null asks for the plain layout, whose steps cuFFT works out itself.
    let embedding = if transform.interleaved { start } else { std::ptr::null_mut() };
    let [from, to] = transform.sides().map(|side| transform.steps(&side));
    let mut handle = 0;
    // SAFETY: each list has `rank` entries, and cuFFT only reads them.
    unsafe {
        checked!(session, NAMES, fft.cufftCreate(&mut handle))?;
        let mut made = CufftPlan { fft, plan: handle, sign, work_bytes: 0 };
        checked!(session, NAMES, fft.cufftSetAutoAllocation(handle, 0))?;
        checked!(
            session,
            NAMES,
            fft.cufftMakePlanMany64(
                handle,
                rank,
                start,
                embedding,
                from.0 as i64,
                from.1 as i64,
                embedding,
                to.0 as i64,
                to.1 as i64,
                kinds[usize::from(transform.double)],
                batch,
                &mut made.work_bytes,
            )
        )?;
        // cuFFT may still be uploading the plan's tables there. On a busy GPU, a transform on another
        // stream can get ahead of that, and ends in an illegal address.
        session.device.wait_for_default_stream()?;
        Ok(Box::new(made))
    }
}

impl Plan for CufftPlan {
    fn work_bytes(&self) -> usize {
        self.work_bytes
    }

    unsafe fn run(
        &mut self,
        session: &Session<'_>,
        sides: [*mut c_void; 2],
        work: *mut c_void,
    ) -> Result<()> {
        let (Self { fft, plan, sign, .. }, [input, output]) = (&*self, sides);
        // SAFETY: the caller vouches for the memory.
        unsafe {
            checked!(session, NAMES, fft.cufftSetStream(*plan, session.stream))?;
            if !work.is_null() {
                checked!(session, NAMES, fft.cufftSetWorkArea(*plan, work))?;
            }
            checked!(session, NAMES, fft.cufftXtExec(*plan, input, output, *sign))
        }
    }
}

impl Drop for CufftPlan {
    fn drop(&mut self) {
        // SAFETY: it is destroyed once, and freeing its tables waits for the work that reads them.
        unsafe { (self.fft.cufftDestroy)(self.plan) };
    }
}
