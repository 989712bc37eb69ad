//! Elements whose layout Rust does not specify: tuples, `Option`s and enums, and what holds them.
//!
//! An array on the CPU holds Rust's own values, which are valid at all times. An array on a GPU holds
//! the [layout of kernels](crate::ir::layout), in which any bytes mean some value. Both have one size.

use std::any::type_name;
use std::{ptr, slice};

use crate::fusion::in_parallel;
use crate::ir::placement::Conversion;
use crate::{Element, Error, Result};

/// Fails for a type that has no layout to share with the host or with other code.
#[inline]
pub(crate) fn check_shared_layout<T: Element>(user: &str) -> Result<()> {
    if !T::__IS_CONVERTED {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{user} cannot hold `{}`: a GPU lays out tuples, `Option`s and enums differently from Rust; \
         use an ordinary `RocArray`, or a struct of numbers",
        type_name::<T>()
    )))
}

/// Calls `each` with the offset of each of `len` elements, on all cores if that is worth it.
#[inline]
fn for_each<T>(len: usize, each: impl Fn(usize) + Sync) {
    if size_of::<T>() > 0 {
        let offsets = |range: std::ops::Range<usize>| range.map(|index| index * size_of::<T>());
        in_parallel(len, size_of::<T>().div_ceil(8), &|range| offsets(range).for_each(&each));
    }
}

/// Writes `len` of Rust's values in a GPU's layout, with zeros for padding.
///
/// # Safety
/// `conversion` must be that of `T`, and fit. `from` must hold the values, and `to` have room for them.
/// The two are equal or do not overlap, and nothing else uses them.
pub(crate) unsafe fn encode<T: Element>(
    conversion: &Conversion,
    from: *const T,
    to: *mut u8,
    len: usize,
) {
    let (from, to) = (from.expose_provenance(), to.expose_provenance());
    // SAFETY: each call has an element of its own, which it reads before it writes any byte.
    for_each::<T>(len, |at| unsafe {
        let value = ptr::with_exposed_provenance::<T>(from + at).read();
        let bytes = ptr::with_exposed_provenance_mut::<u8>(to + at);
        bytes.write_bytes(0, size_of::<T>());
        value.__encode(&conversion.placement, slice::from_raw_parts_mut(bytes, size_of::<T>()));
    });
}

/// Turns `len` elements in a GPU's layout into valid values, in place.
///
/// # Safety
/// `conversion` must be that of `T`, and fit. `start` must be aligned, and lead to that many elements'
/// initialised bytes, which nothing else uses.
pub(crate) unsafe fn decode<T: Element>(conversion: &Conversion, start: *mut T, len: usize) {
    let (start, len) = (start.expose_provenance(), if conversion.is_verbatim { 0 } else { len });
    // SAFETY: each call has an element of its own, whose bytes it has read before it writes.
    for_each::<T>(len, |at| unsafe {
        let element = ptr::with_exposed_provenance_mut::<T>(start + at);
        let bytes = slice::from_raw_parts(element.cast(), size_of::<T>());
        element.write(T::__decode(&conversion.placement, bytes));
    });
}

/// Makes each of `len` elements on the host the placeholder.
///
/// # Safety
/// `start` must be aligned, with room for them that nothing else uses.
pub(super) unsafe fn fill_with_placeholders<T: Element>(start: *mut T, len: usize) {
    let start = start.expose_provenance();
    // SAFETY: each call has an element of its own.
    for_each::<T>(len, |at| unsafe {
        ptr::with_exposed_provenance_mut::<T>(start + at).write(T::PLACEHOLDER);
    });
}

/// Writes the bytes of Rust's value to `words`. Its padding gets arbitrary bytes.
pub(super) fn write_as_in_rust<T: Element>(value: &T, words: &mut [u64]) {
    assert!(size_of::<T>() <= size_of_val(words));
    let start = words.as_mut_ptr();
    // SAFETY: there is room for the value. Its padding is uninitialised, but the compiler must take
    // the assembly block to have written all of the words, which then hold what the memory does.
    unsafe {
        start.cast::<T>().write_unaligned(*value);
        std::arch::asm!("/* {0} */", in(reg) start, options(nostack, preserves_flags));
    }
}
