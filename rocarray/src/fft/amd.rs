//! rocFFT.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use hip_sys::math::rocfft::{self, *};
use parking_lot::Mutex;

use super::plan::{Direction, Plan, Transform};
use crate::Result;
use crate::session::{Finally, Names, Session, checked, opened};
use crate::toolchain::libraries::math;

const NAMES: Names = Names::Listed(rocfft::CONSTANTS);

struct RocfftPlan {
    fft: &'static Rocfft,
    plan: rocfft_plan,
    info: rocfft_execution_info,
    work_bytes: usize,
}

// SAFETY: rocFFT ties no object to a thread.
unsafe impl Send for RocfftPlan {}

pub(super) fn plan(session: &Session<'_>, transform: &Transform) -> Result<Box<dyn Plan>> {
    // SAFETY: the table is tested against rocFFT's header.
    static TABLE: LazyLock<Result<Rocfft>> =
        LazyLock::new(|| unsafe { math::amd("rocFFT", Rocfft::load) });
    /// Whether the library is set up. It also keeps planning, which compiles kernels, to one thread.
    static READY: Mutex<bool> = Mutex::new(false);
    let (fft, mut ready) = (opened(&TABLE)?, READY.lock());
    let (complex, real, half) = (
        rocfft_array_type_complex_interleaved,
        rocfft_array_type_real,
        rocfft_array_type_hermitian_interleaved,
    );
    let (kind, from, to) = match transform.direction {
        Direction::Forward => (rocfft_transform_type_complex_forward, complex, complex),
        Direction::Inverse => (rocfft_transform_type_complex_inverse, complex, complex),
        Direction::FromReal => (rocfft_transform_type_real_forward, real, half),
        Direction::ToReal => (rocfft_transform_type_real_inverse, half, real),
    };
    let placement = if from == to { rocfft_placement_inplace } else { rocfft_placement_notinplace };
    let precision =
        if transform.double { rocfft_precision_double } else { rocfft_precision_single };
    let lengths: Vec<_> = transform.lengths.iter().rev().copied().collect();
    let [(in_strides, in_distance), (out_strides, out_distance)] = transform.sides().map(|side| {
        let (step, distance) = transform.steps(&side);
        let strides = side
            .iter()
            .rev()
            .scan(step, |stride, len| Some(std::mem::replace(stride, *stride * len)));
        (strides.collect::<Vec<_>>(), distance)
    });
    let (rank, mut made) =
        (lengths.len(), RocfftPlan { fft, plan: null_mut(), info: null_mut(), work_bytes: 0 });
    // SAFETY: each list has `rank` entries, and the plan copies the description.
    unsafe {
        if !*ready {
            checked!(session, NAMES, fft.rocfft_setup())?;
            *ready = true;
        }
        let mut layout = null_mut();
        checked!(session, NAMES, fft.rocfft_plan_description_create(&mut layout))?;
        let _destroy = Finally(|| _ = (fft.rocfft_plan_description_destroy)(layout));
        checked!(
            session,
            NAMES,
            fft.rocfft_plan_description_set_data_layout(
                layout,
                from,
                to,
                null(),
                null(),
                rank,
                in_strides.as_ptr(),
                in_distance,
                rank,
                out_strides.as_ptr(),
                out_distance,
            )
        )?;
        checked!(
            session,
            NAMES,
            fft.rocfft_plan_create(
                &mut made.plan,
                placement,
                kind,
                precision,
                rank,
                lengths.as_ptr(),
                transform.batch,
                layout,
            )
        )?;
        checked!(
            session,
            NAMES,
            fft.rocfft_plan_get_work_buffer_size(made.plan, &mut made.work_bytes)
        )?;
        checked!(session, NAMES, fft.rocfft_execution_info_create(&mut made.info))?;
    }
    Ok(Box::new(made))
}

impl Plan for RocfftPlan {
    fn work_bytes(&self) -> usize {
        self.work_bytes
    }

    unsafe fn run(
        &mut self,
        session: &Session<'_>,
        sides: [*mut c_void; 2],
        work: *mut c_void,
    ) -> Result<()> {
        let (Self { fft, plan, info, work_bytes }, [mut input, mut output]) = (&*self, sides);
        // SAFETY: the caller vouches for the memory.
        unsafe {
            checked!(session, NAMES, fft.rocfft_execution_info_set_stream(*info, session.stream))?;
            if !work.is_null() {
                checked!(
                    session,
                    NAMES,
                    fft.rocfft_execution_info_set_work_buffer(*info, work, *work_bytes)
                )?;
            }
            checked!(session, NAMES, fft.rocfft_execute(*plan, &mut input, &mut output, *info))
        }
    }
}

impl Drop for RocfftPlan {
    fn drop(&mut self) {
        // SAFETY: each is destroyed once. The plan's tables go through `hipFree`, which waits for
        // the work that reads them.
        unsafe {
            if !self.info.is_null() {
                (self.fft.rocfft_execution_info_destroy)(self.info);
            }
            if !self.plan.is_null() {
                (self.fft.rocfft_plan_destroy)(self.plan);
            }
        }
    }
}
