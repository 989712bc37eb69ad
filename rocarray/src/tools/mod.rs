//! Tools beside the runtime: users' HIP source, the tuner, inspection and diagnosis.

#[cfg(feature = "inspect")]
pub mod inspect;
#[cfg(test)]
mod plans;
#[cfg(test)]
mod releases;
#[cfg(test)]
mod snapshots;
#[cfg(feature = "source")]
pub mod source;
pub mod system;
#[cfg(feature = "tune")]
pub mod tune;
