//! Fourier transforms: rocFFT on AMD, cuFFT on NVIDIA, and RustFFT on the CPU. They need the cargo
//! feature `fft`.
//!
//! Each takes any number of [`Axes`], and repeats over the others. Scaling is NumPy's: none forwards
//! and `1/n` backwards, unless a [`Norm`] is given. Only the transforms in place change their input.
//! Plans are made on first use, and each device keeps its latest 32.
//!
//! ```
//! # use rocarray::{fft, prelude::*};
//! let x = RocArray::from(&[1.0f64, 2.0, 3.0, 4.0]);
//! let spectrum = fft::rfft(&x, 0)?;
//! assert_eq!(spectrum.get(0)?.re, 10.0);
//! assert_eq!(fft::irfft(&spectrum, 0, 4)?.to_vec()?, x.to_vec()?);
//! # Ok::<(), rocarray::Error>(())
//! ```

mod amd;
mod axes;
mod complex;
mod frequencies;
mod host;
mod in_place;
mod nvidia;
mod plan;
mod real;
mod scaling;

pub use axes::Axes;
pub use complex::{fft, ifft};
pub use frequencies::{fftfreq, fftshift, ifftshift, rfftfreq};
pub use in_place::{fft_in_place, ifft_in_place};
pub use real::{hfft, ihfft, irfft, rfft};
pub use scaling::Norm;

type Dims = smallvec::SmallVec<[usize; 4]>;
