//! Runs a function of elements over a block of an array expression.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::context::{Cx, Item, Mode, Outcome, Row};
use super::schedule::{CpuLaunch, Worker};
use crate::base::element::{DeviceValue, Element, Packer, Unpacker};
use crate::ir::StackNeed;
use crate::runtime::{FaultSink, Geometry};

/// The work-item of a function of elements, which checks for NaN or does not.
pub type ElementCx<'a, const NAN: bool> = Mode<'a, false, true, NAN>;

/// Writes `len` results to `out`, from `len` values at each of `inputs`. A fault gives zeros, and
/// is reported for the work-item `first_item` plus its position.
///
/// The pointers must be aligned, and valid for that many values of the function's types. `out` may
/// equal an input of its type. If the function has captured any words, a last input points to those.
pub type ElementEntry =
    unsafe fn(inputs: &[*const u8], out: *mut u8, len: usize, first_item: u64, sink: &FaultSink);

/// A tuple of one to four [`Element`]s.
pub trait Elements: Copy + 'static {
    #[doc(hidden)]
    const __COUNT: usize;

    /// # Safety
    /// There is an input for each part, with a value of its type at `position`.
    #[doc(hidden)]
    unsafe fn __read(inputs: &[*const u8; 4], position: usize) -> Self;
}

macro_rules! elements {
    ($(($($t:ident $i:tt),*))*) => {$(
        impl<$($t: Element),*> Elements for ($($t,)*) {
            const __COUNT: usize = [$($i),*].len();

            #[inline(always)]
            unsafe fn __read(inputs: &[*const u8; 4], position: usize) -> Self {
                // SAFETY: the caller's promise.
                unsafe { ($(inputs[$i].cast::<$t>().add(position).read(),)*) }
            }
        }
    )*};
}

elements!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// The most stack that any function of elements has reserved. An entry is a bare function, with no
/// place for a figure of its own.
static STACK_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Makes every later [`ElementEntry`] run on a stack that meets `need`, or says why none can.
pub(crate) fn reserve_stack(need: StackNeed) -> Result<(), String> {
    need.threads(1, 1)?;
    need.run(&mut || {})?;
    STACK_BYTES.fetch_max(need.most, Ordering::Relaxed);
    Ok(())
}

/// # Safety
/// `F` is a closure that `roc_fn!` has written, and has no bytes.
#[inline(always)]
pub(crate) unsafe fn conjure<F>() -> F {
    // SAFETY: such a closure has no bytes and no invariant.
    unsafe { std::mem::zeroed() }
}

/// Calls a function of elements once, for a kernel's work-item. The pointers must be to the tuple of
/// its arguments and to room for its result, which it writes unless it faults.
pub type ElementCall =
    unsafe fn(arguments: *const u8, captured: &[u64], result: *mut u8, Item<'_>) -> Outcome<()>;

/// The [`ElementCall`] of the twin `F`.
///
/// # Safety
/// That of [`ElementCall`], and that of [`conjure`] for `F`.
pub unsafe fn element_call<Args: Elements, C: DeviceValue, Out: Element, F, const NAN: bool>(
    arguments: *const u8,
    captured: &[u64],
    result: *mut u8,
    item: Item<'_>,
) -> Outcome<()>
where
    F: Fn(Args, &C, ElementCx<'_, NAN>) -> Outcome<Out>,
{
    let captured = C::unpack(&mut Unpacker::new(captured));
    // SAFETY: the caller's promise. The function has only values, so its accesses can be plain.
    unsafe {
        let value = conjure::<F>()(arguments.cast::<Args>().read(), &captured, Mode(item))?;
        result.cast::<Out>().write(value);
    }
    Ok(())
}

/// The argument of a kernel's function parameter.
pub struct Callable<'a, Args, Out>(ElementCall, &'a [u64], PhantomData<fn(Args) -> Out>);

impl<'a, Args, Out> Callable<'a, Args, Out> {
    /// # Safety
    /// `call` belongs to a function of these types, which has captured these words.
    pub(super) unsafe fn new(call: ElementCall, captured: &'a [u64]) -> Self {
        Self(call, captured, PhantomData)
    }

    /// Calls the function.
    #[inline]
    pub fn call(&self, arguments: Args, cx: impl Cx) -> Outcome<Out> {
        let mut result = MaybeUninit::<Out>::uninit();
        // SAFETY: the types are the function's, and it writes the result unless it faults.
        unsafe {
            self.0((&raw const arguments).cast(), self.1, result.as_mut_ptr().cast(), cx.item())?;
            Ok(result.assume_init())
        }
    }
}

/// The [`ElementEntry`] of the twin `F`.
///
/// # Safety
/// That of [`ElementEntry`], and that of [`conjure`] for `F`.
pub unsafe fn element_entry<Args: Elements, C: DeviceValue, Out: Element, F, const NAN: bool>(
    inputs: &[*const u8],
    out: *mut u8,
    len: usize,
    first_item: u64,
    sink: &FaultSink,
) where
    F: Fn(Args, &C, ElementCx<'_, NAN>) -> Outcome<Out>,
{
    let need = StackNeed { most: STACK_BYTES.load(Ordering::Relaxed), likely: 0 };
    // SAFETY: the caller's promise.
    let mut run =
        || unsafe { run_block::<Args, C, Out, F, NAN>(inputs, out, len, first_item, sink) };
    if let Err(reason) = need.run(&mut run) {
        sink.fault(None, [first_item, 0, 0], false, &|| reason.clone());
        // SAFETY: `out` is valid for these values.
        (0..len).for_each(|at| unsafe { out.cast::<Out>().add(at).write(Out::PLACEHOLDER) });
    }
}

/// # Safety
/// That of [`element_entry`].
// The twin's variables must not become part of a frame on the thread's own stack.
#[inline(never)]
unsafe fn run_block<Args: Elements, C: DeviceValue, Out: Element, F, const NAN: bool>(
    inputs: &[*const u8],
    out: *mut u8,
    len: usize,
    first_item: u64,
    sink: &FaultSink,
) where
    F: Fn(Args, &C, ElementCx<'_, NAN>) -> Outcome<Out>,
{
    // SAFETY: the caller's promise.
    let twin: F = unsafe { conjure() };
    let words = match Packer::of(&C::PLACEHOLDER).as_words().len() {
        0 => &[][..],
        // SAFETY: the caller's promise, and every value of a type takes as many words.
        count => unsafe { std::slice::from_raw_parts(inputs[Args::__COUNT].cast(), count) },
    };
    let captured = C::unpack(&mut Unpacker::new(words));
    let inputs = std::array::from_fn(|i| inputs.get(i).copied().unwrap_or_default());
    let launch = CpuLaunch {
        args: &[],
        functions: &[],
        geometry: Geometry::Items([len as u64, 1, 1]),
        longest: 0,
        shared_len: 0,
        stack: StackNeed::default(),
        wave_size: 32,
        barriers: false,
        compares_barriers: false,
        waves: false,
        writes_payloads: false,
        overflow_checks: false,
        checks_nan: NAN,
        sink,
    };
    let (size, shared) = ([len, 1, 1], RefCell::default());
    let worker = Worker {
        launch: &launch,
        groups: [1; 3],
        size,
        items: size,
        shared,
        checker: None,
        entry: |_| {},
    };
    let origin = [first_item as usize, 0, 0];
    let row = Row { worker: &worker, group: [0; 3], origin, first: [0; 3], len, lane: None };
    for position in 0..len {
        // SAFETY: the caller's promise.
        unsafe {
            let item = Mode(row.item::<false, true>(row.start() + position).0);
            let result = twin(Args::__read(&inputs, position), &captured, item);
            out.cast::<Out>().add(position).write(result.unwrap_or(Out::PLACEHOLDER));
        }
    }
}
