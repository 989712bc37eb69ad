//! The steps of `ROCARRAY_CHECK_NAN`, for a block of elements.

use std::slice;

use half::{bf16, f16};

use crate::base::element::Scalar;
use crate::base::fault::Category;
use crate::fusion::graph::{NOTE_WORDS, NanStep, Ty};
use crate::runtime::{FaultSink, nan};

type Note = [u64; NOTE_WORDS];

/// A block of one operand. The functions that read it need `start` to be aligned, and valid for the
/// positions that they are given.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub ty: Ty,
    pub start: *const u8,
}

impl Operand {
    /// Whether one of `len` elements from `first` is NaN. A `bool` says so of some other elements.
    unsafe fn has_nan(self, first: usize, len: usize) -> bool {
        let (Ty::Scalar(scalar) | Ty::Complex(scalar)) = self.ty else { return false };
        let parts = len * self.ty.size() / scalar.size();
        macro_rules! any {
            ($t:ty, $test:expr) => {
                // SAFETY: the caller vouches for the elements, whose parts have this type.
                unsafe { slice::from_raw_parts(self.at(first).cast::<$t>(), parts) }
                    .iter()
                    .fold(false, |any, &part| any | $test(part))
            };
        }
        match scalar {
            Scalar::Bool => any!(bool, std::convert::identity),
            Scalar::F16 => any!(f16, f16::is_nan),
            Scalar::Bf16 => any!(bf16, bf16::is_nan),
            Scalar::F32 => any!(f32, f32::is_nan),
            Scalar::F64 => any!(f64, f64::is_nan),
            _ => false,
        }
    }

    /// The bits of each part of a number.
    unsafe fn words(self, position: usize) -> impl Iterator<Item = u64> {
        let size = self.ty.format().map_or(0, |format| format.scalar.size());
        (0..self.ty.size().checked_div(size).unwrap_or(0)).map(move |index| {
            let part = self.at(position).wrapping_add(index * size);
            // SAFETY: the caller vouches for the element, whose parts have this size.
            unsafe {
                match size {
                    2 => part.cast::<u16>().read().into(),
                    4 => part.cast::<u32>().read().into(),
                    _ => part.cast::<u64>().read(),
                }
            }
        })
    }

    fn at(self, position: usize) -> *const u8 {
        self.start.wrapping_add(position * self.ty.size())
    }

    /// The element, which must be a `T`.
    unsafe fn get<T>(self, position: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.start.cast::<T>().add(position).read() }
    }
}

/// Makes `len` results of a step, and gives where they are: at `out`, or in an operand. A report counts
/// only where the `bool`s at `when` are true.
///
/// # Safety
/// The operands must be those of the step. They, `when` and `out` must each hold `len` elements, and
/// `out` must overlap none of the others.
pub(super) unsafe fn run(
    step: NanStep,
    operands: &[Operand],
    when: Option<*const u8>,
    out: *mut u8,
    len: usize,
    sink: &FaultSink,
) -> *mut u8 {
    let notes = out.cast::<Note>();
    // SAFETY: each access is to one of those `len` elements, with the type that the step gives it.
    unsafe {
        match step {
            NanStep::Test => {
                (0..len).for_each(|k| out.add(k).write(operands[0].has_nan(k, 1).into()))
            }
            NanStep::Note(origin) => {
                notes.write_bytes(0, len);
                let (result, operands) = (operands[0], &operands[1..]);
                let suspects = if result.has_nan(0, len) { len } else { 0 };
                for k in (0..suspects).filter(|&k| result.has_nan(k, 1)) {
                    if !operands.iter().any(|operand| operand.has_nan(k, 1)) {
                        let words = operands.iter().flat_map(|operand| operand.words(k));
                        let words = [origin.into()].into_iter().chain(words);
                        (*notes.add(k)).iter_mut().zip(words).for_each(|(to, word)| *to = word);
                    }
                }
            }
            NanStep::First => {
                for k in 0..len {
                    let mut own = operands.iter().map(|operand| operand.get::<Note>(k));
                    notes.add(k).write(own.find(|note| note[0] != 0).unwrap_or_default());
                }
            }
            NanStep::Report => {
                let [result, note, element, list] = [0, 1, 2, 3].map(|index| operands[index]);
                for k in (0..len).filter(|&k| when.is_none_or(|when| when.add(k).read() != 0)) {
                    let note = note.get::<Note>(k);
                    if note[0] != 0 {
                        let explain = || nan::explain(&[&[list.get(k)], &note[..]].concat());
                        sink.report([element.get(k), 0, 0], Category::Nan, &explain);
                    }
                }
                return result.start.cast_mut();
            }
        }
    }
    out
}
