//! GPU arrays and checked Rust kernels for AMD, NVIDIA and the CPU.
//!
//! A [`RocArray`] lives on one [`Device`]. Arithmetic on arrays fuses into one kernel, and
//! [`#[roc_kernel]`](macro@roc_kernel) makes a kernel of a Rust function. Work is queued, and a
//! wait such as [`synchronize`] returns a [`Fault`] for each launch that failed. So does a read of
//! any array that stems from such a launch, on any thread.
//!
//! ```
//! use rocarray::prelude::*;
//!
//! #[roc_kernel]
//! fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
//!     let i = global_id().x;
//!     y[i] += a * x[i];
//! }
//!
//! fn main() -> rocarray::Result<()> {
//!     let v = vec![1.0f32; 1000];
//!     let x = RocArray::from(&v);
//!     let mut y = RocArray::<f32>::zeros(1000)?;
//!     saxpy(2.0, &x, &mut y).launch(1000)?;
//!     saxpy(2.0, &x, &mut y).launch(Grid::groups(4).of(250))?;
//!     synchronize()?;
//!     let host: Vec<f32> = y.to_vec()?;
//!     assert_eq!(host, [4.0; 1000]);
//!     let norm: f32 = (&x * &x + &y * &y).sum()?.sqrt();
//!     assert_eq!(norm, 17_000f32.sqrt());
//!     Ok(())
//! }
//! ```

// The lower layers hold helpers that only the optional tools call, and do not track which. A build
// with `tune` has all of the tools, so that one finds the code that is really unused.
#![cfg_attr(not(feature = "tune"), allow(dead_code, unused_imports))]

// Where a macro cannot tell the path that named it, it assumes this one.
extern crate self as rocarray;

#[doc(hidden)]
pub mod __private;
mod algorithms;
mod array;
mod base;
mod codegen;
mod cpu;
pub mod device;
mod driver;
#[cfg(feature = "fft")]
pub mod fft;
mod fusion;
mod generic;
pub mod interop;
mod ir;
mod language;
mod launch;
pub mod linalg;
pub mod nn;
pub mod prelude;
pub mod random;
mod runtime;
mod session;
pub mod sparse;
pub mod tiles;
mod toolchain;
mod tools;
#[cfg(feature = "vectors")]
pub mod vectors;

pub use algorithms::{Algorithms, Ranks, Unique};
pub use array::slice::{SliceIndex, SliceItem, SliceRange};
pub use array::{ArrayOps, ComplexOps, Expr, Old, Operand, Reductions, select};
pub use array::{ArrayView, ArrayViewMut, IntoDims, RocArray};
pub use array::{Axes, INFER, LAST, Operands, Reduced, broadcast_shapes, keepdims};
pub use array::{Bitwise, Float, Floating, Integer, Measurable, Number, Numeric, Ordered};
pub use array::{ForeignCall, PinnedArray};
pub use base::compile_error::{CompileError, CompileErrorKind, Resource};
pub use base::device::{Backend, Device, Limits};
pub use base::element::{DeviceValue, Element};
pub use base::error::{Error, Result};
pub use base::fault::{Fault, FaultKind};
pub use base::target::Target;
pub use cpu::with_cpu_checks;
pub use fusion::fuse;
pub use generic::DeviceFloat;
pub use half::{bf16, f16};
pub use language::intrinsics::{Atomic, Dim3, Real, View, ViewMut};
pub use launch::arrays::{AsArray, AsArrayMut};
pub use launch::element_fn::RocFn;
pub use launch::{Grid, Groups, Launch};
pub use linalg::ArrayLike;
pub use num_complex::Complex;
/// A `Copy` type whose fields are all [`Element`]s is one too, and so a [`DeviceValue`].
///
/// ```
/// # use rocarray::prelude::*;
/// #[derive(Clone, Copy, DeviceStruct)]
/// struct Particle {
///     position: [f32; 3],
///     mass: f32,
/// }
/// fn accepts<T: Element>(_: T) {}
/// accepts(Particle { position: [0.0; 3], mass: 1.0 });
/// ```
///
/// A struct with a lifetime can hold slices and views. The host then passes a kernel its `NameArgs`, which
/// has an array for each:
///
/// ```
/// # use rocarray::prelude::*;
/// #[derive(DeviceStruct)]
/// struct Table<'a> {
///     values: &'a [f32],
///     scale: f32,
/// }
/// #[roc_kernel]
/// fn total(table: Table, out: &mut [f32]) {
///     out[0] = table.values.iter().map(|value| value * table.scale).sum();
/// }
/// let (values, mut out) = (RocArray::from(&[1.0f32, 2.0]), RocArray::zeros(1)?);
/// total(TableArgs { values: &values, scale: 2.0 }, &mut out).launch(1)?;
/// assert_eq!(out.to_vec()?, [6.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
pub use rocarray_macros::DeviceStruct;
/// Device functions are inlined into each kernel that calls them, from any module or crate. They
/// may be generic, and may take closures as `impl Fn`.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_device]
/// fn lerp(a: f32, b: f32, t: f32) -> f32 {
///     a + t * (b - a)
/// }
/// #[roc_kernel]
/// fn ramp(out: &mut [f32]) {
///     let i = global_id().x;
///     out[i] = lerp(2.0, 6.0, i as f32 / 4.0);
/// }
/// let mut out = RocArray::zeros(4)?;
/// ramp(&mut out).launch(4)?;
/// assert_eq!(out.get([1])?, lerp(2.0, 6.0, 0.25));
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// On a `macro_rules!`, it lets device code call that macro. On a module, it marks everything inside
/// that device code can use, except what has `#[roc_device(skip)]`:
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_device]
/// mod powers {
///     macro_rules! square {
///         ($x:expr) => { $x * $x };
///     }
///     pub fn fourth(x: u32) -> u32 {
///         square!(square!(x))
///     }
///     #[roc_device(skip)]
///     pub fn table() -> Vec<u32> {
///         (1..4).map(fourth).collect()
///     }
/// }
/// let x = RocArray::from(&[1, 2, 3]);
/// assert_eq!(x.map(roc_fn!(|x: u32| powers::fourth(x))).to_vec()?, powers::table());
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// On a struct or an enum, above its derives, it shows [`DeviceStruct`] which traits are derived. That is
/// needed only where the source file cannot be read, as here:
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_device]
/// #[derive(Clone, Copy, PartialEq, DeviceStruct)]
/// struct Id(u32);
/// assert!(roc_fn!(|id: Id| id == Id(7)).call((Id(7),)));
/// ```
///
/// Device functions cannot recurse, directly or through each other:
///
/// ```compile_fail,E0391
/// # use rocarray::prelude::*;
/// #[roc_device]
/// fn even(n: u32) -> bool {
///     n == 0 || odd(n - 1)
/// }
/// #[roc_device]
/// fn odd(n: u32) -> bool {
///     n != 0 && even(n - 1)
/// }
/// ```
pub use rocarray_macros::roc_device;
/// It gives a [`RocFn`]. The closure takes one to four [`Element`]s, each with its type written, and
/// its body is device code.
///
/// ```
/// # use rocarray::prelude::*;
/// let softplus = roc_fn!(|x: f32| x.exp().ln_1p());
/// assert_eq!(softplus.call((0.0,)), 1f32.ln_1p());
/// ```
///
/// With or without `move`, it copies the variables and fields that it names, up to 256 bytes. Each is
/// a [`DeviceValue`] or a `&` to one. New values need no new code.
///
/// ```
/// # use rocarray::prelude::*;
/// let (x, range) = (RocArray::from(&[-3, 2, 9]), (0, 5));
/// assert_eq!(x.map(roc_fn!(|x: i32| x.clamp(range.0, range.1))).to_vec()?, [0, 2, 5]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// It cannot capture a [`RocArray`], or more bytes than that:
///
/// ```compile_fail,E0277
/// # use rocarray::prelude::*;
/// let table = RocArray::from(&[1.0f32]);
/// roc_fn!(|x: f32| { let _ = table; x });
/// ```
///
/// ```compile_fail,E0080
/// # use rocarray::prelude::*;
/// let table = [1.0f32; 65];
/// roc_fn!(|i: usize| table[i]);
/// ```
pub use rocarray_macros::roc_fn;
/// A `&[T]` or [`View`] parameter takes a reference to an array or a view, a `&mut [T]` or
/// [`ViewMut`] takes a mutable one, an `impl Fn` takes a [`RocFn`], and any other parameter takes a
/// [`DeviceValue`].
///
/// | Option | Effect |
/// |---|---|
/// | `launch_bounds(size)` | No group is larger than `size` |
/// | `launch_bounds(size, groups)` | Also, registers are rationed so that `groups` groups fit a compute unit |
/// | `contract` | A GPU may fuse a product and a sum |
/// | `fast_math` | Also, it may reorder, approximate, and flush subnormals |
/// | `overflow_checks` | An integer operator that overflows is a fault |
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel(contract)]
/// fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
///     let i = global_id().x;
///     y[i] += a * x[i];
/// }
/// let x = RocArray::from(&[1.0, 2.0]);
/// let mut y = RocArray::zeros(2)?;
/// saxpy(3.0, &x, &mut y).launch(2)?;
/// assert_eq!(y.to_vec()?, [3.0, 6.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// A function parameter is inlined:
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn apply(f: impl Fn(i32) -> i32, y: &mut [i32]) {
///     y[global_id().x] = f(y[global_id().x]);
/// }
/// let mut y = RocArray::from(&[-1, 2]);
/// apply(roc_fn!(|x: i32| x.max(0)), &mut y).launch(2)?;
/// assert_eq!(y.to_vec()?, [0, 2]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// An array of other elements does not compile:
///
/// ```compile_fail,E0277
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn clear(x: &mut [f32]) {
///     x[0] = 0.0;
/// }
/// let _ = clear(&mut RocArray::from(&[1.0f64]));
/// ```
pub use rocarray_macros::roc_kernel;
pub use runtime::{Completion, Event, Graph, range, synchronize, synchronize_timeout};
pub use runtime::{Pool, PoolStats, Priority, Stream};
pub use toolchain::bundle::Bundle;
pub use toolchain::compile::{CodeObject, cache};
#[cfg(feature = "inspect")]
pub use tools::inspect;
#[cfg(feature = "source")]
pub use tools::source;
pub use tools::system;
#[cfg(feature = "tune")]
pub use tools::tune;

// An expansion reaches this crate through the path that named its macro.
#[doc(hidden)]
pub use {
    __private as DeviceStruct, __private as roc_device, __private as roc_fn,
    __private as roc_kernel,
};
