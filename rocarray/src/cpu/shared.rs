//! Group-shared memory. A thread runs one group at a time, so its groups use the same values.

use std::alloc::{self, Layout};
use std::any::TypeId;
use std::ptr::{self, NonNull};

use super::check::Region;
use super::context::{Item, Outcome};
use super::mem::{Mem, Writable};
use crate::base::element::{DeviceValue, Element, Type};
use crate::runtime::Site;

/// The memory of one call of `shared` or `shared_slice` in the source.
struct Value {
    site: Option<&'static Site>,
    position: u32,
    ty: TypeId,
    first: NonNull<u8>,
    layout: Layout,
}

impl Drop for Value {
    fn drop(&mut self) {
        // SAFETY: `find_or_allocate` got this memory with this layout, and the launch has ended.
        unsafe { alloc::dealloc(self.first.as_ptr(), self.layout) }
    }
}

/// One thread's shared values.
#[derive(Default)]
pub struct SharedMemory(Vec<Value>);

/// The `len` elements that belong to the call at which `item` stands. `is_slice` tells the checker
/// whether the kernel sees them as a slice or as one value.
///
/// # Safety
/// The result must not outlive the launch.
pub unsafe fn values<T: Element>(
    item: Item<'_>,
    len: usize,
    is_slice: bool,
) -> Outcome<&'static Mem<[T], Writable>> {
    let watch = |first: NonNull<T>| {
        if let Some(checker) = &item.row.worker.checker {
            let addresses = first.addr().get()..first.addr().get() + len.max(1) * size_of::<T>();
            let name = item.site.map_or("shared()", |site| site.text);
            checker.borrow_mut().watch(Region::shared::<T>(name, addresses, is_slice));
        }
    };
    // SAFETY: all zeros is an `Element`, and the caller vouches for the rest.
    unsafe { find_or_allocate(item, len, watch) }
}

/// The value that belongs to the call at which `item` stands, unseen by the checker. One thread runs
/// the whole group, so it need not be an `Element`.
///
/// # Safety
/// The result must not outlive the launch.
pub unsafe fn scratch<T: DeviceValue>(item: Item<'_>) -> Outcome<&'static Mem<T, Writable>> {
    // SAFETY: the closure makes the one new value valid, and the caller vouches for the rest.
    Ok(&unsafe { find_or_allocate(item, 1, |first| first.write(T::PLACEHOLDER)) }?.cells()[0])
}

/// `prepare` gets the memory when it is new, and all zeros.
///
/// # Safety
/// `prepare` must leave `len` valid values there. The result must not outlive the launch.
unsafe fn find_or_allocate<T: DeviceValue>(
    item: Item<'_>,
    len: usize,
    prepare: impl FnOnce(NonNull<T>),
) -> Outcome<&'static Mem<[T], Writable>> {
    let (worker, Item { site, position, .. }, ty) = (item.row.worker, item, TypeId::of::<T>());
    let too_large = || item.fault_with("cannot allocate the group's shared memory");
    let layout = Layout::array::<T>(len.max(1)).map_err(|_| too_large())?;
    let mut memory = worker.shared.borrow_mut();
    let known = memory.0.iter().find(|value| {
        (value.position, value.ty, value.layout, value.site) == (position, ty, layout, site)
    });
    let first = match known {
        _ if layout.size() == 0 => NonNull::<T>::dangling(),
        Some(value) => value.first.cast(),
        None => {
            // SAFETY: the size is not zero.
            let first =
                NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(too_large)?;
            memory.0.push(Value { site, position, ty, first, layout });
            if T::ty().mentions(&Type::is_tagged) {
                // SAFETY: the memory has room for these, and nothing refers to it yet.
                (0..len).for_each(|at| unsafe { first.cast().add(at).write(T::PLACEHOLDER) });
            }
            prepare(first.cast());
            first.cast()
        }
    };
    // SAFETY: the memory holds `len` elements until the launch ends. `prepare` left them valid, and only
    // handles to `T` have written it since.
    Ok(unsafe { Mem::from_ptr(ptr::slice_from_raw_parts(first.as_ptr(), len)) })
}
