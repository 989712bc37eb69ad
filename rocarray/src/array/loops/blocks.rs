//! The loops that apply one operation to a block.

use crate::array::numeric::Number;
use crate::base::element::{Constant, Described};
use crate::fusion::{Ty, division_report};
use crate::runtime::FaultSink;

/// Runs `body`, compiled for the widest vectors that this processor has. `body` must be
/// `#[inline(always)]`, and so must what it calls.
#[inline(always)]
pub(crate) fn vectorised(body: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn wide(body: impl FnOnce()) {
            body();
        }
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") && has!("f16c") {
            // SAFETY: the processor has these features.
            return unsafe { wide(body) };
        }
    }
    body();
}

/// Asks for as many bytes as `chunk` has, a page further on. The processor's own prefetcher stops at
/// the end of each page.
#[inline(always)]
pub(crate) fn prefetch_after<T>(chunk: &T) {
    for line in 0..size_of::<T>().div_ceil(64) {
        let _address = std::ptr::from_ref(chunk).cast::<i8>().wrapping_add(4096 + 64 * line);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch accesses nothing, so any address will do.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address);
        }
    }
}

/// Defines a [`BlockFn`](crate::fusion::BlockFn) from a closure on elements, and makes an
/// operation of it.
macro_rules! elementwise {
    ($operation:expr, |$($x:ident: $t:ty),*| -> $out:ty $body:block) => {
        $crate::array::loops::op::Op::built_in($operation, |inputs, out, len, _, _| {
            let &[$($x),*] = inputs else { unreachable!("an operation got the wrong operands") };
            let ($($x,)* out) = ($($x.cast::<$t>(),)* out.cast::<$out>());
            $crate::array::loops::blocks::vectorised(
                #[inline(always)]
                move || {
                    let mut i = 0;
                    while i < len {
                        // SAFETY: a `BlockFn` is called with `len` elements of each type.
                        let ($($x,)*) = unsafe { ($(*$x.add(i),)*) };
                        let result: $out = $body;
                        // SAFETY: as above.
                        unsafe { *out.add(i) = result };
                        i += 1;
                    }
                },
            );
        })
    };
}
pub(crate) use elementwise;

/// `/`, or `%` if `REMAINDER`. An element that fails is reported, and becomes 0.
///
/// # Safety
/// That of a [`BlockFn`](crate::fusion::BlockFn) of two `T`s.
pub(crate) unsafe fn divide<T: Number, const REMAINDER: bool>(
    inputs: &[*const u8],
    out: *mut u8,
    len: usize,
    first_item: u64,
    sink: &FaultSink,
) {
    let (dividends, divisors, out) =
        (inputs[0].cast::<T>(), inputs[1].cast::<T>(), out.cast::<T>());
    vectorised(
        #[inline(always)]
        move || {
            for i in 0..len {
                // SAFETY: the caller passes `len` elements in each.
                let (x, y) = unsafe { (*dividends.add(i), *divisors.add(i)) };
                let result = if REMAINDER { T::remainder(x, y) } else { T::quotient(x, y) };
                if result.is_none() {
                    let reason =
                        || division_report(REMAINDER, Ty::of::<T>(), bits_of(&x), bits_of(&y));
                    sink.fault(None, [first_item + i as u64, 0, 0], false, &reason);
                }
                // SAFETY: as above.
                unsafe { *out.add(i) = result.unwrap_or(T::of_u64(0)) };
            }
        },
    );
}

/// The zero-extended bits of a scalar.
fn bits_of(value: &impl Described) -> u64 {
    match value.constant() {
        Constant::Bits(bits) => bits,
        _ => 0,
    }
}
