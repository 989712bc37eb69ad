//! The differential test: rocarray's results on the current device, compared with NumPy's and SciPy's.
//!
//! Run it by name: `cargo test -p rocarray-tests --features science,interop --test numpy`. It needs a
//! `python3` that imports both. Without one its tests are skipped, or fail under `ROCARRAY_REQUIRE=numpy`.
//!
//! ```ignore
//! use crate::harness::*;
//!
//! fn roots<T: Sample + Float>() -> Result<()> {
//!     let mut inputs = Inputs::new(1);
//!     let (x, y) = (inputs.extreme::<T>([3, 40]), inputs.ordinary::<T>(40));
//!     let np = numpy!(x, y); // Leaves the test if it must be skipped.
//!     np.exact(&x + &y, "x + y");
//!     np.ulps(scattered(&x).view().sqrt(), "np.sqrt(wide(x))", 1);
//!     np.near(y.sum_axis(0), "wide(y).sum(0)", 8);
//!     Ok(())
//! }
//! for_types!(roots: f16, f32, f64); // Also `c32` and `c64`, whose parts have that many bits.
//! ```
//!
//! | Call | Passes if |
//! |---|---|
//! | `np.exact(ours, code)` | Each element is the same. A NaN equals any NaN, and the signs of zeros count |
//! | `np.equal(ours, code)` | The same, but `-0.0` equals `0.0` |
//! | `np.ulps(ours, code, n)` | As `exact`, within `n` units in the last place. A complex number's unit is that of its larger part |
//! | `np.near(ours, code, n)` | Each is within `n` epsilons of the largest finite expected magnitude |
//! | `np.within(ours, code, bound)` | Each is within `bound`, which is Python, may be an array, and may use `eps`, `tiny` and `want` |
//! | `np.holds(code)` | The value is true everywhere |
//! | `np.fails(ours, code)` | We return an error, and Python raises one |
//!
//! - Shapes must agree, and so must the kinds of element: `bool`, integer, real or complex. NumPy's value
//!   is rounded to our type, so it may be computed in a wider one. Integers must be equal under every call.
//! - `near` and `within` ignore the signs of zeros, and take all complex values that are not finite as equal.
//! - A failed case does not stop the test. They are all reported when `np` is dropped.
//! - `ours` and the variables are [`harness::Value`]s: arrays, views, expressions, scalars, slices, a
//!   `Result` of one, a tuple of them, or a `Vec` of arrays. `f16` and `bf16` arrive as `float32`.
//! - `code` is Python statements that end in an expression. It sees `np`, `scipy`, the variables, what earlier
//!   code assigned, and `wide(x)`, which converts to `float64` or `complex128`.
//! - `bind!(np, q, r)` and `np.set("q", &q)` set more variables, and `np.run(code)` runs statements.
//!   `np.array::<T>(code)` fetches one result, and `let [q, r] = np.arrays::<T, 2>(code)` several.
//! - [`harness::Inputs`] makes seeded arrays. [`harness::specials`] has a type's extreme values, and
//!   [`harness::scattered`] gives the same elements as a strided, reversed and transposed view.

mod algorithms;
mod elementwise;
#[cfg(feature = "science")]
mod fft;
#[cfg(feature = "interop")]
mod files;
mod guide;
mod harness;
#[cfg(feature = "interop")]
mod mtx;
mod oracle;
mod products;
mod reductions;
mod shapes;
#[cfg(feature = "science")]
mod solvers;
mod sparse;
mod spellings;
