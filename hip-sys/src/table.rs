//! Shared libraries, and the macros that declare their functions and constants.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

/// A shared library that stays loaded until the process ends.
///
/// GPU runtimes start threads and register exit handlers, so unloading one is never safe.
#[derive(Debug)]
pub struct Library {
    handle: libloading::Library,
    path: PathBuf,
}

impl Library {
    /// Opens a library by path, or by a name that the system's loader resolves.
    ///
    /// # Safety
    /// Opening runs the library's initialisers, which must be sound.
    pub unsafe fn open(path: impl AsRef<OsStr>) -> Result<&'static Self, LoadError> {
        let path = PathBuf::from(path.as_ref());
        // SAFETY: the caller vouches for the initialisers, and the finalisers never run early.
        match unsafe { libloading::Library::new(&path) } {
            Ok(handle) => Ok(Box::leak(Box::new(Self { handle, path }))),
            Err(error) => Err(LoadError::Open { path, reason: error.to_string() }),
        }
    }

    /// The path or name that the library was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The function `name`, if the library or one of its dependencies has it.
    ///
    /// # Safety
    /// `F` must be a function pointer type that matches the symbol.
    pub unsafe fn function<F: Copy>(&'static self, name: &str) -> Option<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        unsafe { self.handle.get::<F>(name.as_bytes()) }.ok().map(|symbol| *symbol)
    }
}

/// Why a library or a function table could not be loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadError {
    /// The system's loader refused the file.
    Open {
        /// The file.
        path: PathBuf,
        /// The loader's message.
        reason: String,
    },
    /// The library lacks a function that the table requires.
    MissingSymbol {
        /// The file.
        path: PathBuf,
        /// The function.
        symbol: &'static str,
    },
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open { path, reason } => write!(f, "cannot open {}: {reason}", path.display()),
            Self::MissingSymbol { path, symbol } => {
                write!(f, "{} has no function `{symbol}`", path.display())
            }
        }
    }
}

impl std::error::Error for LoadError {}

/// One function of a table as text, so that a test can compare it with the vendor's header.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// The symbol.
    pub name: &'static str,
    /// Whether loading fails without it.
    pub required: bool,
    /// The type of its pointer, as [`std::any::type_name`] spells it.
    pub type_name: fn() -> &'static str,
}

/// Declares a struct of function pointers, with `load`, `library` and `SIGNATURES`. Functions under
/// `optional` are missing from some supported version, and become `Option`s.
macro_rules! function_table {
    (
        $(#[$meta:meta])*
        pub struct $table:ident {
            required { $(fn $name:ident($($arg:ident: $ty:ty),* $(,)?) $(-> $ret:ty)?;)* }
            $(optional { $(fn $opt:ident($($opt_arg:ident: $opt_ty:ty),* $(,)?) $(-> $opt_ret:ty)?;)* })?
        }
    ) => {
        $(#[$meta])*
        pub struct $table {
            library: &'static $crate::Library,
            $(
                #[doc = concat!("`", stringify!($name), "`.")]
                pub $name: unsafe extern "C" fn($($arg: $ty),*) $(-> $ret)?,
            )*
            $($(
                #[doc = concat!("`", stringify!($opt), "`, in the versions that have it.")]
                pub $opt: Option<unsafe extern "C" fn($($opt_arg: $opt_ty),*) $(-> $opt_ret)?>,
            )*)?
        }

        impl $table {
            /// Every function of the table.
            pub const SIGNATURES: &'static [$crate::Signature] = &[
                $($crate::Signature {
                    name: stringify!($name),
                    required: true,
                    type_name: std::any::type_name::<fn($($ty),*) $(-> $ret)?>,
                },)*
                $($($crate::Signature {
                    name: stringify!($opt),
                    required: false,
                    type_name: std::any::type_name::<fn($($opt_ty),*) $(-> $opt_ret)?>,
                },)*)?
            ];

            /// Resolves every function, and calls none.
            ///
            /// # Safety
            /// The library's symbols must have the signatures that this table declares.
            pub unsafe fn load(library: &'static $crate::Library) -> Result<Self, $crate::LoadError> {
                let missing = |symbol| $crate::LoadError::MissingSymbol {
                    path: library.path().to_owned(),
                    symbol,
                };
                // SAFETY: the caller vouches for the signatures.
                unsafe {
                    Ok(Self {
                        library,
                        $($name: library
                            .function(stringify!($name))
                            .ok_or_else(|| missing(stringify!($name)))?,)*
                        $($($opt: library.function(stringify!($opt)),)*)?
                    })
                }
            }

            /// The library that the functions came from.
            pub fn library(&self) -> &'static $crate::Library {
                self.library
            }
        }

        impl std::fmt::Debug for $table {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($table)).field(&self.library.path()).finish()
            }
        }
    };
}

/// Declares a module's integer constants, and `CONSTANTS`, which lists them.
macro_rules! constants {
    ($($ty:ty { $($name:ident = $value:expr,)* })*) => {
        $($(
            #[doc = concat!("`", stringify!($name), "`.")]
            pub const $name: $ty = $value;
        )*)*

        /// Every constant of this module, so that a test can compare it with the vendor's header.
        pub const CONSTANTS: &[(&str, i64)] = &[$($((stringify!($name), $name as i64),)*)*];
    };
}

/// Declares pointers to structs that only the library knows.
macro_rules! handles {
    ($($name:ident),* $(,)?) => {$(
        #[doc = concat!("The opaque handle `", stringify!($name), "`.")]
        pub type $name = *mut std::ffi::c_void;
    )*};
}

/// Declares the structs of one 64-bit field by which HSA and comgr name their objects.
macro_rules! numbered_handles {
    ($($name:ident),* $(,)?) => {$(
        #[doc = concat!("The opaque handle `", stringify!($name), "`.")]
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            /// The library's number for the object.
            pub handle: u64,
        }
    )*};
}
