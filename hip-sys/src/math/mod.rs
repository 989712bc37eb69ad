//! The vendors' libraries for linear algebra, Fourier transforms and sparse matrices.
//!
//! BLAS and LAPACK have each routine four times, once for each [`Precision`]. A table of those
//! holds a [`Family`] for each routine, whose pointers lead to [`Scalar`]s and [`Real`]s.

use std::ffi::c_void;
use std::ops::Index;

/// The element type of a routine, which BLAS marks with `s`, `d`, `c` or `z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// `f32`.
    Single,
    /// `f64`.
    Double,
    /// Two `f32`s.
    ComplexSingle,
    /// Two `f64`s.
    ComplexDouble,
}

/// One routine in each precision.
#[derive(Clone, Copy, Debug)]
pub struct Family<F>([F; 4]);

impl<F> Index<Precision> for Family<F> {
    type Output = F;

    fn index(&self, precision: Precision) -> &F {
        &self.0[precision as usize]
    }
}

/// An element of the routine's precision.
pub type Scalar = c_void;
/// The real part of a [`Scalar`].
pub type Real = c_void;

/// What a complex [`Scalar`] is, in a [`Signature`](crate::Signature).
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Complex<R>(pub R, pub R);

/// The signature of one member of a family, with its own `Scalar` and `Real`.
macro_rules! member {
    ($name:ident, $scalar:ty, $real:ty, $function:ty) => {{
        #[allow(dead_code, reason = "not every routine takes both")]
        type Scalar = $scalar;
        #[allow(dead_code, reason = "not every routine takes both")]
        type Real = $real;
        $crate::Signature {
            name: stringify!($name),
            required: true,
            type_name: std::any::type_name::<$function>,
        }
    }};
}

/// As `function_table!`, for families. Each lists its symbols in the order of [`Precision`].
macro_rules! family_table {
    (
        $(#[$meta:meta])*
        pub struct $table:ident {$(
            fn $name:ident[$s:ident, $d:ident, $c:ident, $z:ident $(,)?]
                ($($arg:ident: $ty:ty),* $(,)?) -> $ret:ty;
        )*}
    ) => {
        $(#[$meta])*
        #[derive(Debug)]
        pub struct $table {$(
            #[doc = concat!("`", stringify!($s), "` and its kin.")]
            pub $name: super::Family<unsafe extern "C" fn($($arg: $ty),*) -> $ret>,
        )*}

        impl $table {
            /// Every function of the table.
            pub const SIGNATURES: &'static [$crate::Signature] = &[$(
                member!($s, f32, f32, fn($($ty),*) -> $ret),
                member!($d, f64, f64, fn($($ty),*) -> $ret),
                member!($c, super::Complex<f32>, f32, fn($($ty),*) -> $ret),
                member!($z, super::Complex<f64>, f64, fn($($ty),*) -> $ret),
            )*];

            /// Resolves every function, and calls none.
            ///
            /// # Safety
            /// The library's symbols must have the signatures that this table declares.
            pub unsafe fn load(library: &'static $crate::Library) -> Result<Self, $crate::LoadError> {
                Ok(Self {$(
                    // SAFETY: the caller vouches for the signatures.
                    $name: unsafe {
                        let symbols = [stringify!($s), stringify!($d), stringify!($c), stringify!($z)];
                        super::Family::load(library, symbols)
                    }?,
                )*})
            }
        }
    };
}

impl<F: Copy> Family<F> {
    /// # Safety
    /// `F` must be a function pointer type that matches each symbol.
    unsafe fn load(
        library: &'static crate::Library,
        [s, d, c, z]: [&'static str; 4],
    ) -> Result<Self, crate::LoadError> {
        let resolve = |symbol| {
            let missing =
                || crate::LoadError::MissingSymbol { path: library.path().into(), symbol };
            // SAFETY: the caller vouches for the type.
            unsafe { library.function(symbol) }.ok_or_else(missing)
        };
        Ok(Self([resolve(s)?, resolve(d)?, resolve(c)?, resolve(z)?]))
    }
}

pub mod cublas;
pub mod cufft;
pub mod cusolver;
pub mod cusparse;
pub mod rocblas;
pub mod rocfft;
pub mod rocsolver;
pub mod rocsparse;
