//! The HIP runtime API.
