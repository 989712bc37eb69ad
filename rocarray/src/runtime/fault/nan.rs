//! `ROCARRAY_CHECK_NAN`: which code it applies to, and the wording of its faults.
//!
//! The rule is the same everywhere: an operation fails if its result is NaN and none of its operands
//! is. `docs/architecture.md` says where each back end applies it.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::sync::{Arc, LazyLock};

use half::{bf16, f16};
use parking_lot::Mutex;

use crate::base::element::Scalar;
use crate::base::fault::Site;
use crate::base::fault::is_users;
use crate::runtime::is_set;
use crate::runtime::operation::is_under_way;

static IS_ON: LazyLock<bool> = LazyLock::new(|| is_set("ROCARRAY_CHECK_NAN"));

#[inline]
pub(crate) fn is_on() -> bool {
    *IS_ON
}

/// Whether the operations of a kernel or a `roc_fn!` in this file are checked. The library's own
/// compute on padding and discard it, so only their callers' results are.
#[inline]
pub(crate) fn checks_code_in(file: &str) -> bool {
    is_on() && is_users(file)
}

/// Whether the array operation or library call that this thread makes now is checked. Those that the
/// library makes in the course of another are not.
#[inline]
pub(crate) fn checks_this_call() -> bool {
    is_on() && !is_under_way()
}

/// The type of an operand: a float, a complex number or an `i32`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Format {
    pub scalar: Scalar,
    pub is_complex: bool,
}

/// An operand or a result. It is exact, and a real one has a second part of 0.
#[derive(Clone, Copy)]
pub struct Number {
    pub(crate) format: Format,
    pub(crate) parts: [f64; 2],
}

impl Number {
    /// Takes the bits of each part from `words`.
    fn decode(format: Format, words: &mut impl Iterator<Item = u64>) -> Self {
        let mut part = || match (format.scalar, words.next().unwrap_or(0)) {
            (Scalar::F16, bits) => f16::from_bits(bits as u16).into(),
            (Scalar::Bf16, bits) => bf16::from_bits(bits as u16).into(),
            (Scalar::F32, bits) => f32::from_bits(bits as u32).into(),
            (Scalar::F64, bits) => f64::from_bits(bits),
            (_, bits) => f64::from(bits as i32),
        };
        Self { format, parts: [part(), if format.is_complex { part() } else { 0.0 }] }
    }

    pub(crate) fn is_nan(self) -> bool {
        self.parts.iter().any(|part| part.is_nan())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [re, im] = self.parts;
        match (self.format.scalar, self.format.is_complex) {
            (Scalar::F64, false) => write!(f, "{re:?}"),
            (Scalar::F64, true) => write!(f, "({re:?}{im:+?}i)"),
            (_, true) => write!(f, "({:?}{:+?}i)", re as f32, im as f32),
            (scalar, _) if scalar.is_float() => write!(f, "{:?}", re as f32),
            _ => write!(f, "{re}"),
        }
    }
}

/// The reason of a fault in the operation that has this name in the table of operations.
pub(crate) fn reason(name: &str, operands: impl Iterator<Item = Number>) -> String {
    const SYMBOLS: [(&str, &str); 5] =
        [("add", " + "), ("sub", " - "), ("mul", " * "), ("div", " / "), ("rem", " % ")];
    let operands: Vec<_> = operands.map(|operand| operand.to_string()).collect();
    match SYMBOLS.iter().find(|(own, _)| *own == name) {
        Some((_, symbol)) => format!("NaN from {}", operands.join(symbol)),
        None => format!("NaN from {name}({})", operands.join(", ")),
    }
}

/// The same from a word for each part of each operand.
pub(crate) fn recorded_reason(name: &str, formats: &[Format], words: &[u64]) -> String {
    let words = &mut words.iter().copied();
    reason(name, formats.iter().map(|&format| Number::decode(format, words)))
}

/// An operation of an array statement that can make a NaN.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Origin {
    pub location: &'static Location<'static>,
    pub name: &'static str,
    pub operands: Operands,
}

/// What a fault says of an [`Origin`]'s operands.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Operands {
    Recorded(Vec<Format>),
    /// A reduction or a library call has too many to record.
    Described(&'static str),
}

/// The origins of each distinct statement, and the number of each such list. A statement passes that
/// number as an argument, so its code holds no source line.
type Lists = (Vec<Arc<[Origin]>>, BTreeMap<Arc<[Origin]>, u64>);
static LISTS: Mutex<Lists> = Mutex::new((Vec::new(), BTreeMap::new()));

/// The number of a statement's list of origins.
pub(crate) fn register(origins: Vec<Origin>) -> u64 {
    let (lists, numbers) = &mut *LISTS.lock();
    *numbers.entry(origins.into()).or_insert_with_key(|origins| {
        lists.push(origins.clone());
        lists.len() as u64 - 1
    })
}

/// The site and the reason of a statement's fault. `words` are the number of its list, the origin's
/// position there from 1, and the operands.
pub(crate) fn explain(words: &[u64]) -> (Option<Site>, String) {
    let list = LISTS.lock().0.get(words[0] as usize).cloned().unwrap_or_default();
    let Some(Origin { location, name, operands }) = list.get((words[1] as usize).wrapping_sub(1))
    else {
        return (None, "NaN from numbers".into());
    };
    let reason = match operands {
        Operands::Recorded(formats) => recorded_reason(name, formats, &words[2..]),
        Operands::Described(operands) => format!("NaN from {operands} in `{name}`"),
    };
    let (file, line, column) = (location.file(), location.line(), location.column());
    (Some(Site { file, line, column, text: "" }), reason)
}
