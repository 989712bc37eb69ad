//! Tools beside the runtime: users' HIP source, the tuner, inspection and diagnosis.

pub mod inspect;
pub mod source;
pub mod system;
pub mod tune;
