//! A user's function of array elements.

use std::collections::BTreeMap;
use std::fmt;

use parking_lot::RwLock;

use super::captures::{Captures, MOST_BYTES};
use crate::base::element::{Packer, Type};
use crate::cpu::support::Outcome;
use crate::cpu::{
    ElementCall, ElementCx, ElementEntry, Elements, conjure, element_call, element_entry,
    reserve_stack,
};
use crate::ir::{Known, Op, Program, Stmt, contains};
use crate::language::lower;
use crate::language::tree::Function;
use crate::runtime::nan;
use crate::{DeviceValue, Element, Error, Result};

/// A function from the elements in the tuple `Args` to an element `Out`, which any device can run.
/// [`roc_fn!`](macro@crate::roc_fn) makes one. Array expressions take it, and so does a kernel's
/// `impl Fn` parameter. It holds copies of the values that its closure captures.
///
/// ```
/// # use rocarray::prelude::*;
/// let larger: rocarray::RocFn<(i32, i32), i32> = roc_fn!(|a: i32, b: i32| a.max(b));
/// assert_eq!(larger.call((2, 5)), 5);
/// ```
pub struct RocFn<Args, Out> {
    pub(crate) erased: ElementFn,
    captures: Captures,
    host: unsafe fn(Args, &Captures) -> Out,
}

impl<Args, Out> Clone for RocFn<Args, Out> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Args, Out> Copy for RocFn<Args, Out> {}

impl<Args, Out> fmt::Debug for RocFn<Args, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(std::any::type_name::<Self>())
    }
}

impl<Args: Elements, Out: Element> RocFn<Args, Out> {
    /// # Safety
    /// The closures are the macro's forms of one closure in `file`, and `values` are what that captures.
    /// The second twin checks for NaN.
    #[doc(hidden)]
    pub unsafe fn __new<C, H, D, F, G>(
        values: C,
        file: &str,
        _host: H,
        _describe: D,
        _twin: F,
        _checking: G,
    ) -> Self
    where
        C: DeviceValue,
        H: Fn(Args, &C) -> Out,
        D: Fn() -> Function,
        F: Fn(Args, &C, ElementCx<'_, false>) -> Outcome<Out>,
        G: Fn(Args, &C, ElementCx<'_, true>) -> Outcome<Out>,
    {
        const {
            assert!(
                size_of::<C>() <= MOST_BYTES,
                "a `roc_fn!` can capture 256 bytes; name only the fields that it needs, make a table \
                 a `const`, or pass an array to a kernel"
            );
            assert!(
                size_of::<(H, D, F, G)>() == 0,
                "a `roc_fn!` has taken a variable for a constant; give the variable a name in lower \
                 case, and declare it with `let`"
            );
        }
        let (cpu, call): (ElementEntry, ElementCall) = match nan::checks_code_in(file) {
            false => {
                (element_entry::<Args, C, Out, F, false>, element_call::<Args, C, Out, F, false>)
            }
            true => (element_entry::<Args, C, Out, G, true>, element_call::<Args, C, Out, G, true>),
        };
        let erased = ElementFn {
            // SAFETY: it is one of the macro's closures.
            describe: || unsafe { conjure::<D>()() },
            arity: Args::__COUNT,
            words: Packer::of(&values).as_words().len(),
            result: Out::ty,
            cpu,
            call,
        };
        // SAFETY: so is this, and only `call` calls it, with these values.
        let host = |arguments, own: &Captures| unsafe { conjure::<H>()(arguments, &own.values()) };
        // SAFETY: their size is checked above.
        Self { erased, captures: unsafe { Captures::new(values) }, host }
    }

    /// Runs the function on the host, as plain Rust.
    pub fn call(self, arguments: Args) -> Out {
        // SAFETY: `__new` made the function for these values.
        unsafe { (self.host)(arguments, &self.captures) }
    }
}

impl<Args, Out> RocFn<Args, Out> {
    /// The values that it has captured, as a device gets them.
    pub(crate) fn captured(&self) -> Packer {
        self.captures.packed()
    }
}

/// Gives the closure that runs on the host the type of its second parameter.
pub fn host_form<Args, C, Out, H: Fn(Args, &C) -> Out>(_values: &C, host: H) -> H {
    host
}

/// A [`RocFn`] without its types and its captured values.
#[derive(Clone, Copy)]
pub(crate) struct ElementFn {
    pub(super) describe: fn() -> Function,
    /// How many elements it takes.
    pub(super) arity: usize,
    /// How many words its captured values take.
    pub(super) words: usize,
    result: fn() -> Type,
    pub cpu: ElementEntry,
    pub(super) call: ElementCall,
}

/// Names the device code of an [`ElementFn`] that has been checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FunctionId(u32);

/// What decides how freely a function's calls may be moved, repeated or left out.
#[derive(Clone, Copy)]
pub(crate) struct Traits {
    /// Whether it prints, or has a check that can fail.
    pub can_report: bool,
    /// Whether it has a loop, which might not end for a value that the program never gives it.
    pub has_loops: bool,
    /// About how many simple operations its code has, and how many a call runs.
    pub code: usize,
    pub weight: usize,
}

impl Traits {
    fn of(program: &Program) -> Self {
        let known = Known {
            arguments: None,
            items: None,
            group_size: None,
            shared_len: None,
            wave_size: 64,
        };
        let proved = program.prove(&program.indexing(), known).proved;
        let can_report = contains(&program.body, &|statement| match statement {
            Stmt::Check { report, .. } => !proved[*report],
            Stmt::Print { .. } => true,
            _ => false,
        });
        let weight = |op: &Op| match op {
            Op::Call(..) => 12,
            Op::Binary(..) | Op::Select(..) | Op::Cast(_) => 1,
            _ => 0,
        };
        let (has_loops, code) = (
            contains(&program.body, &Stmt::is_loop),
            program.temps.iter().map(|temp| weight(&temp.op)).sum::<usize>(),
        );
        Self { can_report, has_loops, code, weight: if has_loops { 8 * code } else { code } }
    }
}

type Accepted = (ElementFn, Traits);

/// The functions that have been checked, and the id of each by its key.
static ACCEPTED: RwLock<(Vec<Accepted>, BTreeMap<usize, FunctionId>)> =
    RwLock::new((Vec::new(), BTreeMap::new()));

impl FunctionId {
    pub fn program(self) -> Result<Program> {
        let (function, _) = ACCEPTED.read().0[self.0 as usize];
        function.program()
    }

    pub fn traits(self) -> Traits {
        ACCEPTED.read().0[self.0 as usize].1
    }
}

impl ElementFn {
    /// Two functions with one key have the same device code.
    pub fn key(self) -> usize {
        self.describe as usize
    }

    /// Refuses what no GPU can run, on the CPU too, and prepares the CPU to run the function.
    pub fn check(self) -> Result<FunctionId> {
        if let Some(&id) = ACCEPTED.read().1.get(&self.key()) {
            return Ok(id);
        }
        let refuse = |reason| Error::invalid(format!("cannot run this `roc_fn!`: {reason}"));
        let program = self.program()?;
        reserve_stack(program.stack).map_err(refuse)?;
        let traits = Traits::of(&program);
        let (functions, ids) = &mut *ACCEPTED.write();
        Ok(*ids.entry(self.key()).or_insert_with(|| {
            functions.push((self, traits));
            FunctionId(functions.len() as u32 - 1)
        }))
    }

    fn program(self) -> Result<Program> {
        let program = lower::element_function(self.describe, self.arity)?;
        let asks_where = program.temps.iter().any(|temp| matches!(temp.op, Op::Id(..)));
        if asks_where || program.needs_groups.is_some() {
            return Err(Error::invalid(
                "a `roc_fn!` sees only its arguments; for ids, barriers, shared memory or wave \
                 operations, write a `#[roc_kernel]`",
            ));
        }
        // The device's copy infers its result without the code around the macro.
        let result = program.arguments.last().map(|result| program.target(result.temp));
        if result != Some(&(self.result)()) {
            let message =
                "write the result type of this `roc_fn!`, as in `|x: f32| -> f32 { 1.0 }`";
            return Err(Error::invalid(message));
        }
        Ok(program)
    }
}
