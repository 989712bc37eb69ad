//! Sends arrays and code to NumPy, and collects its verdicts. `main.rs` shows how to use it.

// Which parts are used depends on the cargo features.
#![allow(dead_code, unused_imports, unused_macros)]

mod inputs;
mod python;
mod values;

pub use inputs::{Inputs, Scattered, scattered, specials};
pub use rocarray::prelude::*;
pub use rocarray::{Float, Result};
pub use values::{Sample, Value, c32, c64};

use jzon::{JsonValue, object};
use python::Python;
use std::cell::RefCell;
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// A [`Numpy`] with these variables. Leaves the test if NumPy or SciPy is missing.
macro_rules! numpy {
    ($($name:ident),*) => {{
        let Some(np) = crate::harness::Numpy::new() else {
            return crate::harness::Skipped::skipped();
        };
        crate::harness::bind!(np $(, $name)*);
        np
    }};
}

/// Gives Python these variables, under their Rust names.
macro_rules! bind {
    ($np:ident $(, $name:ident)*) => {{
        $($np.set(stringify!($name), &$name);)*
    }};
}

/// One test for each of the types that `$check` is generic over.
macro_rules! for_types {
    ($check:ident: $($t:ident),*) => {
        mod $check {
            #[allow(unused_imports)]
            use crate::harness::{bf16, c32, c64, f16};
            $(#[test]
            fn $t() -> impl std::process::Termination {
                super::$check::<$t>()
            })*
        }
    };
}

pub(crate) use {bind, for_types, numpy};

/// What a test returns when it is skipped.
pub trait Skipped {
    fn skipped() -> Self;
}

impl Skipped for () {
    fn skipped() {}
}

impl<E> Skipped for std::result::Result<(), E> {
    fn skipped() -> Self {
        Ok(())
    }
}

/// A set of Python variables, and the cases that have failed so far.
pub struct Numpy {
    python: &'static Python,
    scope: usize,
    failures: RefCell<Vec<String>>,
}

impl Numpy {
    pub fn new() -> Option<Self> {
        static SCOPES: AtomicUsize = AtomicUsize::new(0);
        let python = Python::shared();
        rocarray_tests::found("numpy", python.is_some());
        let scope = SCOPES.fetch_add(1, Ordering::Relaxed);
        Some(Self { python: python?, scope, failures: RefCell::default() })
    }

    #[track_caller]
    pub fn set(&self, name: &str, value: impl Value) {
        let mut bytes = Vec::new();
        let value = value.encode(&mut bytes).expect("the variable has a value");
        self.demand(object! { call: "assign", name: name, value: value }, &bytes);
    }

    #[track_caller]
    pub fn run(&self, code: &str) {
        self.demand(object! { call: "run", code: code }, &[]);
    }

    /// The value of `code`, converted to `T`.
    #[track_caller]
    pub fn array<T: Sample>(&self, code: &str) -> RocArray<T> {
        self.fetch(code, false).remove(0)
    }

    /// The `N` values of `code`, converted to `T`.
    #[track_caller]
    pub fn arrays<T: Sample, const N: usize>(&self, code: &str) -> [RocArray<T>; N] {
        self.fetch(code, true).try_into().expect("the code gives that many arrays")
    }

    #[track_caller]
    pub fn exact(&self, ours: impl Value, code: &str) {
        self.ulps(ours, code, 0);
    }

    #[track_caller]
    pub fn equal(&self, ours: impl Value, code: &str) {
        self.compare(&ours, code, object! { ulps: 0, signed_zeros: false });
    }

    #[track_caller]
    pub fn ulps(&self, ours: impl Value, code: &str, ulps: u32) {
        self.compare(&ours, code, object! { ulps: ulps, signed_zeros: true });
    }

    #[track_caller]
    pub fn near(&self, ours: impl Value, code: &str, epsilons: u32) {
        self.within(ours, code, &format!("{epsilons} * max(eps * largest(want), tiny)"));
    }

    #[track_caller]
    pub fn within(&self, ours: impl Value, code: &str, bound: &str) {
        self.compare(&ours, code, object! { bound: bound });
    }

    #[track_caller]
    pub fn holds(&self, code: &str) {
        self.check(code, object! { call: "holds", code: code }, &[]);
    }

    #[track_caller]
    pub fn fails(&self, ours: impl Value, code: &str) {
        if ours.encode(&mut Vec::new()).is_ok() {
            self.record(code, "rocarray returned no error");
        }
        self.check(code, object! { call: "raises", code: code }, &[]);
    }

    /// Removes the reports of the cases that have failed.
    pub fn take_failures(&self) -> Vec<String> {
        self.failures.take()
    }

    #[track_caller]
    fn compare(&self, ours: &dyn Value, code: &str, rule: JsonValue) {
        let mut bytes = Vec::new();
        match ours.encode(&mut bytes) {
            Ok(value) => {
                let request = object! { call: "compare", value: value, code: code, rule: rule };
                self.check(code, request, &bytes);
            }
            Err(error) => self.record(code, &format!("rocarray returned an error: {error}")),
        }
    }

    #[track_caller]
    fn fetch<T: Sample>(&self, code: &str, several: bool) -> Vec<RocArray<T>> {
        let request = object! { call: "fetch", code: code, dtype: T::DTYPE, several: several };
        let (shapes, bytes) = self.demand(request, &[]);
        let mut bytes = &bytes[..];
        shapes.members().map(|shape| values::decode(shape, &mut bytes)).collect()
    }

    /// A request that the test cannot go on without.
    #[track_caller]
    fn demand(&self, request: JsonValue, bytes: &[u8]) -> (JsonValue, Vec<u8>) {
        match self.python.ask(self.scope, request, bytes) {
            Ok(reply) => reply,
            Err(reason) => panic!("{reason}"),
        }
    }

    #[track_caller]
    fn check(&self, code: &str, request: JsonValue, bytes: &[u8]) {
        if let Err(reason) = self.python.ask(self.scope, request, bytes) {
            self.record(code, &reason);
        }
    }

    #[track_caller]
    fn record(&self, code: &str, reason: &str) {
        self.failures.borrow_mut().push(format!("{}: `{code}`\n{reason}", Location::caller()));
    }
}

impl Drop for Numpy {
    fn drop(&mut self) {
        let failures = self.take_failures();
        let report = failures.join("\n\n");
        if thread::panicking() {
            eprintln!("{report}");
            return;
        }
        self.demand(object! { call: "clear" }, &[]);
        assert!(failures.is_empty(), "{} cases differ from NumPy:\n\n{report}", failures.len());
    }
}
