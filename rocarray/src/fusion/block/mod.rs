//! Compiles many statements together.

use crate::Result;

/// Runs `block`.
pub fn fuse<R>(block: impl FnOnce() -> Result<R>) -> Result<R> {
    block()
}
