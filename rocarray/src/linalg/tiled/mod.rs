//! Large products of real numbers on a GPU, in [tiles](crate::tiles).
//!
//! The functions take buffers and layouts with one batch axis. They are generic over all that `matmul`
//! takes, but only the real types, which tiles multiply, reach a kernel.

mod kernel;
mod launches;
mod operands;
mod shapes;

use super::batch;
use crate::array::Layout;
use crate::base::element::Scalar;
use crate::fusion::{Producer, Ty};
use crate::launch::computed::Epilogue;
use crate::runtime::Buffer;
use crate::tiles::widens;
use crate::{Device, Element, Result, bf16, f16};
use launches::run;
pub(super) use operands::Output;
use shapes::choose;

/// A matrix with a shorter side would leave most of a tile empty.
const SHORTEST: usize = 16;

/// Whether tiles suit products of `m`×`k` and `k`×`n` matrices.
pub(super) fn suits(device: &Device, [m, k, n]: [usize; 3]) -> bool {
    !device.is_cpu() && m.min(n) >= SHORTEST && k > 0
}

fn is_widened<T: Element, const TF32: bool>(device: &Device) -> bool {
    T::SCALAR == Some(Scalar::F32) && !TF32 && widens(device)
}

/// The batch's length, `m`, `k` and `n`, of the last three axes.
fn sides([a, _, c]: &[Layout; 3]) -> [usize; 4] {
    let from_end = |stack: &Layout, axis: usize| stack.shape[stack.shape.len() - axis];
    [from_end(c, 3), from_end(c, 2), from_end(a, 1), from_end(c, 1)]
}

/// `c = a b`, for a product that tiles [suit](suits). The elements of `c` are `T`s or their sums.
#[track_caller]
pub(super) fn multiply<T: Element, O: Element, const TF32: bool>(
    [a, b]: [(&Buffer, &Layout); 2],
    c: (Output<'_>, &Layout),
) -> Result<()> {
    let (operands, stacks) = batch::by_rows([a.0, b.0], [a.1, b.1, c.1]);
    // The constant conditions keep each type from building the others' kernels.
    if const { matches!(T::SCALAR, Some(Scalar::F32)) && !TF32 }
        && is_widened::<T, TF32>(a.0.device())
    {
        return run::<f32, f64, f32, false>(operands, stacks, c.0);
    }
    macro_rules! first_of {
        ($($scalar:ident: $t:ty => $sum:ty, $o:ty;)*) => {
            $(if const { matches!(T::SCALAR, Some(Scalar::$scalar)) && size_of::<O>() == size_of::<$o>() } {
                run::<$t, $sum, $o, TF32>(operands, stacks, c.0)
            } else)* {
                unreachable!("tiles do not multiply these types")
            }
        };
    }
    first_of! {
        F16: f16 => f32, f16;
        F16: f16 => f32, f32;
        Bf16: bf16 => f32, bf16;
        Bf16: bf16 => f32, f32;
        F32: f32 => f32, f32;
        F64: f64 => f64, f64;
        I8: i8 => i32, i32;
        I32: i32 => i32, i32;
        I64: i64 => i64, i64;
    }
}

/// The way for a block to run its own work inside a product with these
/// [stacks](super::shapes::Shapes::stacks). `has_rival` says whether BLAS would make the product otherwise.
pub(super) fn producer<T: Element, O: Element, const TF32: bool>(
    device: &Device,
    stacks: [Layout; 3],
    has_rival: bool,
) -> Option<Producer> {
    let sides @ [count, m, k, n] = sides(&stacks);
    // Without matrix cores, a product of wide integers has no registers to spare.
    if const { matches!(T::SCALAR, None | Some(Scalar::I32 | Scalar::I64)) }
        || !suits(device, [m, k, n])
        || !batch::is_worth_calls(stacks.each_ref())
    {
        return None;
    }
    let choice = match size_of::<T>() {
        4 if is_widened::<T, TF32>(device) => choose::<T, f64>(sides, device.planning_limits()),
        8 => choose::<T, f64>(sides, device.planning_limits()),
        _ => choose::<T, f32>(sides, device.planning_limits()),
    };
    if choice.parts > 1 {
        return None;
    }
    let surcharge = has_rival.then(|| {
        let (bytes_per_term, speed) = rates::<T>(device);
        let calls = (stacks[2].len() / (count * m * n)) as f64;
        let terms = calls * choice.terms / speed
            - stacks[2].len() as f64 * (k + RIVAL_OVERHEAD / size_of::<T>().pow(3)) as f64;
        let copies = stacks[..2].iter().filter(|stack| !operands::is_aligned::<T>(stack));
        let copied: usize = copies.map(|stack| batch::distinct(stack).len() * size_of::<T>()).sum();
        terms.max(0.0) * bytes_per_term + 2.0 * copied as f64
    });
    let launch = Box::new(move |buffers: &[&Buffer], epilogue: &Epilogue<'_>| {
        batch::all_parts(stacks.each_ref(), 3).try_for_each(|[a, b, c]| {
            multiply::<T, O, TF32>(
                [(buffers[1], &a), (buffers[2], &b)],
                (Output::Consumed(epilogue), &c),
            )
        })
    });
    Some(Producer { ty: Ty::of::<O>(), surcharge, launch })
}

/// What BLAS spends on each result beside its sum, in terms of one byte. Wider terms take longer.
const RIVAL_OVERHEAD: usize = 1024;

/// The bytes that memory moves while BLAS sums one term, and the speed of the best tiles relative to BLAS.
/// Only the H100 and H200 have been measured. Any other card is taken to have slow arithmetic, and a much better BLAS.
fn rates<T>(device: &Device) -> (f64, f64) {
    match (size_of::<T>(), widens(device)) {
        (2, true) => (0.008, 0.8),
        (4, true) => (0.12, 1.1),
        (_, true) => (0.1, 0.88),
        (2, false) => (0.02, 0.4),
        (4, false) => (0.15, 0.4),
        (_, false) => (2.0, 0.4),
    }
}
