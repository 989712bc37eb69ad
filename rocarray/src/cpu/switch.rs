//! Turns the checking mode on.

use std::cell::Cell;
use std::sync::LazyLock;

use crate::runtime::is_set;

thread_local! {
    static IN_SCOPE: Cell<bool> = const { Cell::new(false) };
}

static EVERYWHERE: LazyLock<bool> = LazyLock::new(|| is_set("ROCARRAY_CPU_CHECKS"));

/// Runs `body`, and checks the kernels that it launches on the CPU for data races, reads of
/// unwritten shared memory, and barriers that only part of a group reaches.
///
/// Each finding is a [`Fault`](crate::Fault). A checked launch runs on one thread, and launches on
/// a GPU are not checked. `ROCARRAY_CPU_CHECKS=1` checks a whole program.
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn count(total: &mut [u32]) {
///     total[0] += 1; // this needs `atomic_add`
/// }
/// let mut total = Device::cpu().scope(|| RocArray::<u32>::zeros(1))?;
/// rocarray::with_cpu_checks(|| count(&mut total).launch(2))?;
/// let error = synchronize().unwrap_err();
/// assert!(error.faults()[0].reason().starts_with("data race"));
/// # Ok::<(), rocarray::Error>(())
/// ```
pub fn with_cpu_checks<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IN_SCOPE.set(self.0);
        }
    }
    let _restore = Restore(IN_SCOPE.replace(true));
    body()
}

/// Whether the calling thread's launches are checked.
pub(super) fn is_checking() -> bool {
    *EVERYWHERE || IN_SCOPE.get()
}
