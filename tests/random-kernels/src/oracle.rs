//! Compares a kernel's faults with Rust's panics.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::Verdict;
use crate::kernels::SOURCE;

thread_local! {
    static EXPECTED: Cell<bool> = const { Cell::new(false) };
    static POSITION: Cell<Option<(u32, u32)>> = const { Cell::new(None) };
}

/// A panic of a kernel's body.
#[derive(Clone, Debug)]
pub struct Panic {
    message: String,
    /// The line and column, unless it lies in the standard library.
    pub position: Option<(u32, u32)>,
}

impl Panic {
    /// Runs `body`, and catches its panic without printing it.
    pub fn of<T>(body: impl FnOnce() -> T) -> Result<T, Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let default = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                let here = info.location().filter(|at| at.file() == SOURCE);
                POSITION.set(here.map(|at| (at.line(), at.column())));
                if !EXPECTED.get() {
                    default(info);
                }
            }));
        });
        EXPECTED.set(true);
        let outcome = panic::catch_unwind(AssertUnwindSafe(body));
        EXPECTED.set(false);
        outcome.map_err(|payload| {
            let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
            let message = text.or_else(|| payload.downcast_ref().cloned()).unwrap_or_default();
            Self { message, position: POSITION.get() }
        })
    }
}

/// Checks that a launch failed, in a work-item for which `rust` panics in the same way.
pub fn agree<T>(outcome: rocarray::Result<T>, rust: impl Fn(usize) -> Option<Panic>) -> Verdict {
    let Err(error) = outcome else { return Err("Rust panics, but the kernel did not fail".into()) };
    let [fault] = error.faults() else { return Err(error.into()) };
    match rust(fault.global_id().x) {
        Some(Panic { message, position })
            if message == fault.reason()
                && position.is_none_or(|(line, _)| line == fault.line()) =>
        {
            Ok(())
        }
        panic => Err(format!("Rust gives {panic:?}, but {fault}").into()),
    }
}
