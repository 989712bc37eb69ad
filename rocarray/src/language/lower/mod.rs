//! Turns a kernel's syntax tree into a [`Program`], inlining every call.
//!
//! Closures, iterators and references to immutable values exist only here: by the time that there
//! is a program, they have been applied, unrolled into counters, or replaced by the values.

mod build;
mod call;
mod captures;
mod compare;
mod control;
mod expr;
mod float;
mod footprint;
mod identity;
mod integer;
mod intrinsic;
mod iterate;
mod limits;
mod method;
mod nan;
mod operator;
mod pattern;
mod place;
mod report;
mod tiles;
mod value;
mod variant;
mod wide;

use std::collections::HashMap;
use std::rc::Rc;

use crate::base::element::Type;
use crate::ir::{self, Builder, Label, Program, Space, Stmt, Temp};
use crate::language::tree::{Body, Function, Slot};
use crate::runtime::{HEADER_WORDS, Site};
use crate::{Error, Result};
use control::Join;
use footprint::Footprint;
pub use intrinsic::Intrinsic;
use limits::{Progress, STACK_BYTES};
use value::{Place, Value};

/// The largest value that a work-item can hold. AMD's gfx9 gives it 128 KiB in all.
const MAX_PRIVATE_BYTES: usize = 120 << 10;

/// Why an expression has no value.
enum Stop {
    /// Control never gets past it.
    Diverged,
    /// No device can run it.
    Refused(String),
}

type Flow<T = Value> = std::result::Result<T, Stop>;

fn refuse<T>(reason: impl Into<String>) -> Flow<T> {
    Err(Stop::Refused(reason.into()))
}

/// One call of a function or closure.
#[derive(Clone)]
struct Frame {
    slots: Rc<[Slot]>,
    locals: HashMap<usize, Place>,
    labels: HashMap<usize, Label>,
    /// In a function that tracks its caller, where the user's code called it.
    caller: Option<&'static Site>,
    /// The innermost call in the user's code that led here.
    called_at: Option<&'static Site>,
}

struct Lowering {
    builder: Builder,
    frame: Frame,
    joins: Vec<Join>,
    shared: HashMap<(Site, Type), Temp>,
    /// Each function that has been described, by the address of its describing function.
    functions: HashMap<usize, Function>,
    progress: Progress,
    /// That of the innermost call.
    footprint: Footprint,
    overflow_checks: bool,
    /// Whether the place that was located last went through an `IndexMut`.
    used_index_mut: bool,
    /// The first pattern that borrows a variant's field in memory that may be an array's, and the same
    /// for shared memory.
    lent_payload: Option<&'static Site>,
    lent_shared_payload: Option<&'static Site>,
}

/// What describes a `roc_fn!`, and how many elements it takes.
type FunctionArgument = (fn() -> Function, usize);

/// Lowers a kernel. `writable` says for each array parameter whether the kernel may write it, and
/// `functions` has the argument of each function parameter.
pub(crate) fn kernel(
    describe: fn() -> Function,
    writable: &[bool],
    functions: &[FunctionArgument],
    overflow_checks: bool,
) -> Result<Program> {
    lower(describe, overflow_checks, |lowering, body, slots| {
        let mut packing = Packing { offset: 8 * HEADER_WORDS, writable: writable.iter() };
        let mut functions = functions.iter().map(|&(describe, arity)| (describe(), arity));
        let arguments = body.param_types.iter().map(|ty| match ty {
            Some(slot) => Ok(lowering.argument(slots[*slot].ty(), &mut packing)),
            None => match functions.next() {
                Some((Function::Rust(body, slots), arity)) => {
                    let captured = lowering.captured((body, &slots), arity, &mut packing)?;
                    Ok(Value::Function(body, slots, captured))
                }
                _ => refuse("a function parameter needs a `roc_fn!`"),
            },
        });
        let arguments = arguments.collect::<Flow<_>>()?;
        lowering.inline(body, slots, arguments).map(drop)
    })
}

/// Lowers a function of elements. Its arguments are its `arity` elements, whole, the leaves of what
/// it has captured, and then the address of its result.
pub(crate) fn element_function(describe: fn() -> Function, arity: usize) -> Result<Program> {
    lower(describe, false, |lowering, body, slots| {
        let mut parameter = |ty: Type| lowering.leaf(ty, Space::Unknown, 0, 0);
        let types =
            body.param_types[..arity].iter().flatten().map(|&slot| slots[slot].ty().clone());
        let mut arguments: Vec<_> = types.map(|ty| Value::Temp(parameter(ty))).collect();
        let packing = &mut Packing { offset: 0, writable: [].iter() };
        arguments.extend(lowering.captured((body, &slots), arity, packing)?);
        let result = lowering.leaf(slots[body.result].ty().pointer(), Space::Unknown, 0, 0);
        let value = lowering.inline(body, slots, arguments)?;
        lowering.store(result, &value)
    })
}

/// Lowering recurses as deeply as the code nests, and describing evaluates constants of any size, so
/// they get a stack that no caller has used up.
fn lower(
    describe: fn() -> Function,
    overflow_checks: bool,
    build: impl FnOnce(&mut Lowering, &'static Body, Rc<[Slot]>) -> Flow<()> + Send,
) -> Result<Program> {
    crate::base::fork::note_thread();
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let lowering =
            thread.spawn_scoped(scope, || lower_here(describe(), overflow_checks, build));
        let lowering =
            lowering.map_err(|error| Error::invalid(format!("cannot start a thread: {error}")))?;
        lowering.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn lower_here(
    function: Function,
    overflow_checks: bool,
    build: impl FnOnce(&mut Lowering, &'static Body, Rc<[Slot]>) -> Flow<()>,
) -> Result<Program> {
    let Function::Rust(body, slots) = function else {
        return Err(Error::invalid("a kernel must be a Rust function"));
    };
    let mut lowering = Lowering {
        builder: Builder::new(&body.site),
        frame: Frame::new(Rc::new([])),
        joins: Vec::new(),
        shared: HashMap::new(),
        functions: HashMap::new(),
        progress: Progress::default(),
        footprint: Footprint::default(),
        overflow_checks,
        used_index_mut: false,
        lent_payload: None,
        lent_shared_payload: None,
    };
    lowering.program.checks_nan = crate::runtime::nan::checks_code_in(body.site.file);
    let built = lowering.check_size(body, &slots).and_then(|()| build(&mut lowering, body, slots));
    let built = match built {
        Err(Stop::Refused(_)) => built,
        _ => lowering.check_payloads(),
    };
    if let Err(Stop::Refused(reason)) = built {
        let Site { file, line, column, text } = lowering.site;
        return Err(Error::invalid(format!(
            "`{}` cannot run as device code\n  {reason}\n  at {file}:{line}:{column}: {text}",
            body.name
        )));
    }
    let mut program = lowering.builder.finish();
    let invalid =
        |why| Error::invalid(format!("`{}` cannot run as device code\n  {why}", body.name));
    program.validate().map_err(invalid)?;
    program.simplify();
    program.validate().map_err(invalid)?;
    let mut largest = 0;
    ir::walk(&program.body, &mut |statement| {
        if let Stmt::Define(temp) | Stmt::Store { address: temp, .. } = *statement {
            let held = if let Space::Private(variable) = program.space(temp) {
                program.target(variable)
            } else {
                program.ty(temp)
            };
            largest = largest.max(ir::layout::size(held));
        }
    });
    if largest > MAX_PRIVATE_BYTES {
        return Err(Error::invalid(format!(
            "`{}` cannot run as device code\n  it holds a value of {largest} bytes, and a work-item has \
             room for {MAX_PRIVATE_BYTES}; pass an array to the kernel",
            body.name
        )));
    }
    program.stack = lowering.footprint.need(largest);
    program.split_variables();
    program.thread_jumps();
    // A reference that was in an `Option` may have been the last copy of an address.
    program.split_variables();
    program.peel_loops();
    program.merge_loads();
    if program.has_tiles {
        program.overlap_tile_work();
    }
    program.validate().map_err(invalid)?;
    Ok(program)
}

impl Frame {
    fn new(slots: Rc<[Slot]>) -> Self {
        Self {
            slots,
            locals: HashMap::new(),
            labels: HashMap::new(),
            caller: None,
            called_at: None,
        }
    }
}

/// How far the parameters have been laid out, by the rule of `Packer`.
struct Packing<'a> {
    offset: usize,
    writable: std::slice::Iter<'a, bool>,
}

impl Lowering {
    fn argument(&mut self, ty: &Type, packing: &mut Packing<'_>) -> Value {
        let (size, space) = match ty {
            Type::Scalar(scalar) => (scalar.size(), Space::Unknown),
            Type::Pointer(_) if packing.writable.next() == Some(&false) => (8, Space::ReadOnly),
            Type::Pointer(element) => {
                self.program.writes_payloads |= element.mentions(&Type::has_payload);
                (8, Space::Global)
            }
            _ => {
                let parts = ty.parts().iter().map(|part| self.argument(part, packing)).collect();
                if let (Type::View(_, 1..), Some(last)) = (ty, self.program.arguments.last_mut()) {
                    last.inner_stride = true;
                }
                return Value::Parts(ty.clone(), parts);
            }
        };
        let offset = packing.offset.next_multiple_of(size);
        packing.offset = offset + size;
        Value::Temp(self.leaf(ty.clone(), space, offset, size))
    }

    fn slot_type(&self, slot: usize) -> Type {
        self.frame.slots[slot].ty().clone()
    }
}
