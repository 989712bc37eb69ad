//! Stand-ins for rocBLAS, rocSOLVER, rocFFT and rocSPARSE: textbook algorithms in `Complex<f64>`,
//! behind the rules of the real headers.
//!
//! They take the worst that those allow. Work is only queued, every workspace is demanded and then
//! spoiled, and so is every input that the real library may overwrite.

/// Exports each member of families. A body gets the member's [`Type`], and gives a `Result`.
macro_rules! export_families {
    ($table:ty; $(fn $family:ident $members:tt $parameters:tt $ty:ident $body:block)*) => {$(
        export_families!(@family $table, $family $members $parameters $ty $body);
    )*};
    (@family $table:ty, $family:ident [$s:ident, $d:ident, $c:ident, $z:ident] $parameters:tt $ty:ident $body:block) => {
        export_families!(@member $table, $family $s $parameters $ty = F32, $body);
        export_families!(@member $table, $family $d $parameters $ty = F64, $body);
        export_families!(@member $table, $family $c $parameters $ty = C32, $body);
        export_families!(@member $table, $family $z $parameters $ty = C64, $body);
    };
    (@member $table:ty, $family:ident $name:ident ($($arg:ident: $t:ty),* $(,)?) $ty:ident = $type:ident, $body:block) => {
        #[unsafe(no_mangle)]
        #[allow(unsafe_op_in_unsafe_fn, reason = "the C caller vouches for every pointer")]
        unsafe extern "C" fn $name($($arg: $t),*) -> std::ffi::c_int {
            let _same_signature = |table: &$table| {
                let _: &hip_sys::math::Family<unsafe extern "C" fn($($t),*) -> std::ffi::c_int> = &table.$family;
            };
            let $ty = $crate::math::Type::$type;
            $crate::status::call(stringify!($name), || $body)
        }
    };
}

mod blas;
mod dense;
mod fft;
mod solver;
mod sparse;

use std::ffi::{c_int, c_void};

use half::{bf16, f16};

use crate::settings::UNWRITTEN;
use crate::{fatal, memory};

type C = num_complex::Complex<f64>;
/// A matrix as its columns.
type Columns = Vec<Vec<C>>;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    F16,
    Bf16,
    I32,
    F32,
    F64,
    C32,
    C64,
}

impl Type {
    fn size(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    fn real(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            other => other,
        }
    }

    /// # Safety
    /// `at` must lead to a value of this type.
    unsafe fn read(self, at: *const c_void) -> C {
        // SAFETY: the caller vouches for the pointer.
        unsafe {
            match self {
                Self::F16 => at.cast::<f16>().read().to_f64().into(),
                Self::Bf16 => at.cast::<bf16>().read().to_f64().into(),
                Self::I32 => f64::from(at.cast::<i32>().read()).into(),
                Self::F32 => f64::from(at.cast::<f32>().read()).into(),
                Self::F64 => at.cast::<f64>().read().into(),
                Self::C32 | Self::C64 => {
                    let part = self.real();
                    C::new(part.read(at).re, part.read(at.byte_add(part.size())).re)
                }
            }
        }
    }
}

/// A column-major matrix that has been found to lie in the current device's memory.
#[derive(Clone, Copy)]
struct Matrix {
    ty: Type,
    start: usize,
    rows: usize,
    columns: usize,
    ld: usize,
}

impl Matrix {
    /// Gives `None` for sizes that the libraries refuse.
    fn new(ty: Type, start: *const c_void, rows: c_int, columns: c_int, ld: c_int) -> Option<Self> {
        let [rows, columns, ld] = [rows, columns, ld].map(|len| usize::try_from(len).ok());
        let (rows, columns, ld) =
            (rows?, columns?, ld.filter(|&ld| Some(ld) >= rows.max(Some(1)))?);
        let len = if rows * columns == 0 { 0 } else { (columns - 1) * ld + rows };
        Some(Self { rows, columns, ld, ..Self::vector(ty, start, len) })
    }

    fn vector(ty: Type, start: *const c_void, len: usize) -> Self {
        let start = start.expose_provenance();
        if len > 0
            && !(start.is_multiple_of(ty.real().size())
                && memory::is_on_device(start, len * ty.size()))
        {
            fatal(format!(
                "a math library was given {len} elements at {start:#x}, which the device lacks"
            ));
        }
        Self { ty, start, rows: len, columns: 1, ld: len }
    }

    fn at(&self, row: usize, column: usize) -> *mut c_void {
        if row >= self.rows || column >= self.columns {
            fatal(format!("a math library would reach [{row}, {column}], outside its array"));
        }
        std::ptr::with_exposed_provenance_mut(
            self.start + (column * self.ld + row) * self.ty.size(),
        )
    }

    fn get(&self, row: usize, column: usize) -> C {
        // SAFETY: the element is in device memory, which is not freed while its stream is busy.
        unsafe { self.ty.read(self.at(row, column)) }
    }

    fn set(&self, row: usize, column: usize, value: C) {
        let at = self.at(row, column);
        // SAFETY: as in `get`.
        unsafe {
            match self.ty {
                Type::F16 => at.cast::<f16>().write(f16::from_f64(value.re)),
                Type::Bf16 => at.cast::<bf16>().write(bf16::from_f64(value.re)),
                Type::I32 => at.cast::<i32>().write(value.re as i32),
                Type::F32 => at.cast::<f32>().write(value.re as f32),
                Type::F64 => at.cast::<f64>().write(value.re),
                Type::C32 => at.cast::<[f32; 2]>().write([value.re as f32, value.im as f32]),
                Type::C64 => at.cast::<[f64; 2]>().write([value.re, value.im]),
            }
        }
    }

    fn load(&self) -> Columns {
        (0..self.columns).map(|j| (0..self.rows).map(|i| self.get(i, j)).collect()).collect()
    }

    fn fill(&self, mut element: impl FnMut(usize, usize) -> C) {
        for column in 0..self.columns {
            (0..self.rows).for_each(|row| self.set(row, column, element(row, column)));
        }
    }

    fn store(&self, columns: &Columns) {
        self.fill(|i, j| columns[j][i]);
    }

    /// Overwrites the matrix with `alpha x + beta self`. With a `beta` of zero it is not read.
    fn accumulate(&self, [alpha, beta]: [C; 2], x: impl Fn(usize, usize) -> C) {
        self.fill(|i, j| {
            alpha * x(i, j) + if beta == C::ZERO { C::ZERO } else { beta * self.get(i, j) }
        });
    }

    fn spoil(&self) {
        let junk = f64::from(UNWRITTEN);
        self.fill(|_, _| C::new(junk, junk));
    }
}

/// A workspace that the caller has lent.
fn workspace(start: *mut c_void, bytes: usize) -> Matrix {
    Matrix::vector(Type::I32, start, bytes / 4)
}
