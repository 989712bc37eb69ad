//! The GPUs' routines: arrays become addresses here, and one vendor's file makes each call.

use std::ffi::{c_int, c_void};
use std::ptr;

use hip_sys::math::Precision;

use super::{Lapack, SingularVectors, System, amd, nvidia};
use crate::linalg::blas::Blas;
use crate::linalg::{Field, Kind};
use crate::session::Session;
use crate::{Device, Error, ForeignCall, Result, RocArray};

pub(super) struct Vendor;

type Address = *mut c_void;

/// A routine on the column-major `m`×`n` matrix `a`, whose columns are `m` apart.
pub(super) struct Job {
    pub precision: Precision,
    pub m: c_int,
    pub n: c_int,
    pub a: Address,
    pub routine: Routine,
    /// One integer, for LAPACK's report.
    pub info: *mut c_int,
}

/// LAPACK's routines, with their other arrays. `spare` has as many reals as `values`.
#[derive(Clone, Copy)]
pub(super) enum Routine {
    Getrf {
        pivots: *mut c_int,
    },
    Potrf,
    /// Reads `a`, and overwrites the `m`×`count` matrix `b`.
    Trsm {
        system: System,
        b: Address,
        count: c_int,
    },
    Geqrf {
        tau: Address,
    },
    Orgqr {
        tau: Address,
    },
    /// `u` and `vh` are null if they are not wanted.
    Gesvd {
        values: Address,
        spare: Address,
        u: Address,
        vh: Address,
    },
    Syevd {
        values: Address,
        spare: Address,
        vectors: bool,
    },
}

impl Job {
    pub fn kind(&self) -> Kind {
        Kind::Field(self.precision)
    }
}

/// Runs `routine`, whose arrays `call` covers already, on `a`.
///
/// # Safety
/// The routine's arrays must have the sizes and types that LAPACK asks for, given `a`.
unsafe fn factor<'a, T: Field>(
    mut call: ForeignCall<'a>,
    a: &'a mut RocArray<T>,
    info: &'a mut RocArray<c_int>,
    routine: Routine,
) -> Result<()> {
    let ([n, m], device) = ([0, 1].map(|axis| a.shape()[axis] as c_int), a.device().clone());
    let (a, info) = (call.write(a).cast(), call.write(info));
    // SAFETY: the caller vouches for the other arrays.
    unsafe {
        submit(call, &device, &Job { precision: T::KIND.precision(), m, n, a, routine, info })
    }
}

/// # Safety
/// `call` must cover the job's arrays, which must have the sizes and types that LAPACK asks for.
unsafe fn submit(call: ForeignCall<'_>, device: &Device, job: &Job) -> Result<()> {
    let blas = Blas::of(device)?;
    // SAFETY: the caller vouches for the job.
    Session::run(call, device, |session| unsafe {
        match blas {
            Blas::Amd(blas) => amd::run(blas, session, job),
            Blas::Nvidia(blas) => nvidia::run(blas, session, job),
        }
    })
}

fn new_info(device: &Device) -> Result<RocArray<c_int>> {
    RocArray::zeros_on(device, &[])
}

/// Waits for a report: 0, or a position counted from 1.
fn read_info(info: &RocArray<c_int>) -> Result<usize> {
    let info = info.item()?;
    usize::try_from(info)
        .map_err(|_| Error::invalid(format!("the solver refused its argument {}", -info)))
}

impl<T: Field> Lapack<T> for Vendor {
    fn lu(&self, a: &mut RocArray<T>) -> Result<Vec<usize>> {
        let (side, mut info) = (a.shape()[0], new_info(a.device())?);
        let mut swaps = RocArray::<c_int>::zeros_on(a.device(), &[side])?;
        let mut call = ForeignCall::new("lu");
        let pivots = call.write(&mut swaps);
        // SAFETY: there is one pivot for each row.
        unsafe { factor(call, a, &mut info, Routine::Getrf { pivots }) }?;
        let mut rows: Vec<_> = (0..side).collect();
        for (row, other) in swaps.to_vec()?.into_iter().enumerate() {
            // A routine may stop at a zero pivot, which the caller finds on the diagonal.
            if (1..=side as c_int).contains(&other) {
                rows.swap(row, other as usize - 1);
            }
        }
        read_info(&info).map(|_| rows)
    }

    fn cholesky(&self, a: &mut RocArray<T>) -> Result<Option<usize>> {
        let mut info = new_info(a.device())?;
        // SAFETY: the routine has no other array.
        unsafe { factor(ForeignCall::new("cholesky"), a, &mut info, Routine::Potrf) }?;
        Ok(read_info(&info)?.checked_sub(1))
    }

    fn substitute(&self, system: System, a: &RocArray<T>, b: &mut RocArray<T>) -> Result<()> {
        let [count, m] = [0, 1].map(|axis| b.shape()[axis] as c_int);
        let (mut call, precision) = (ForeignCall::new("solve"), T::KIND.precision());
        let routine = Routine::Trsm { system, b: call.write(b).cast(), count };
        let job = Job {
            precision,
            m,
            n: m,
            a: call.read(a).cast_mut().cast(),
            routine,
            info: ptr::null_mut(),
        };
        // SAFETY: `a` is square, with as many rows as `b`. This routine only reads it, and has no report.
        unsafe { submit(call, a.device(), &job) }
    }

    fn qr(&self, a: &mut RocArray<T>) -> Result<RocArray<T>> {
        let (rank, mut info) = (a.shape()[0].min(a.shape()[1]), new_info(a.device())?);
        let mut scales = RocArray::<T>::zeros_on(a.device(), &[rank])?;
        let mut step = |a: &mut RocArray<T>, routine: fn(Address) -> Routine| {
            let mut call = ForeignCall::new("qr");
            let tau = call.write(&mut scales).cast();
            // SAFETY: there is one scale for each reflector.
            unsafe { factor(call, a, &mut info, routine(tau)) }
        };
        step(a, |tau| Routine::Geqrf { tau })?;
        let mut q = a.split_at(0, rank)?.0.to_owned()?;
        step(&mut q, |tau| Routine::Orgqr { tau })?;
        read_info(&info).map(|_| q)
    }

    fn svd(
        &self,
        a: &mut RocArray<T>,
        values: &mut RocArray<T::Real>,
        vectors: SingularVectors<'_, T>,
    ) -> Result<bool> {
        let (mut info, mut spare) = (new_info(a.device())?, values.to_device(a.device())?);
        let mut call = ForeignCall::new("svd");
        let [values, spare] = [values, &mut spare].map(|array| call.write(array).cast());
        let [u, vh] =
            vectors.map_or([ptr::null_mut(); 2], |both| both.map(|array| call.write(array).cast()));
        // SAFETY: `a` is `m`×`n` and not wide, `u` is too, `vh` is `n`×`n`, and there are `n` values.
        unsafe { factor(call, a, &mut info, Routine::Gesvd { values, spare, u, vh }) }?;
        Ok(read_info(&info)? == 0)
    }

    fn eigh(
        &self,
        a: &mut RocArray<T>,
        values: &mut RocArray<T::Real>,
        vectors: bool,
    ) -> Result<bool> {
        let (mut info, mut spare) = (new_info(a.device())?, values.to_device(a.device())?);
        let mut call = ForeignCall::new("eigh");
        let [values, spare] = [values, &mut spare].map(|array| call.write(array).cast());
        // SAFETY: `a` is square, and there is one value for each row.
        unsafe { factor(call, a, &mut info, Routine::Syevd { values, spare, vectors }) }?;
        Ok(read_info(&info)? == 0)
    }
}
