//! The CPU's twins of the functions in [`crate::language::intrinsics`].

use std::array;
use std::mem::transmute_copy;
use std::ops::{BitAnd, BitOr, BitXor};
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use super::check::Action;
use super::clock::Scope;
use super::context::{Cx, Item, Outcome};
use super::fibers::Lane;
use super::index::index;
use super::mem::{Mem, ReadOnly, Writable, load, store};
use super::nan::watched;
use super::shared;
use crate::base::element::{DeviceValue, Element};
use crate::language::intrinsics::{self as api, Atomic, Dim3, Real};

macro_rules! twins {
    ($(
        $name:ident [$($generics:tt)*] ($($param:ident: $ty:ty),*) -> $result:ty = |$cx:pat_param| $body:expr;
    )*) => {$(
        impl api::$name {
            #[doc(hidden)]
            #[inline]
            pub fn __roc_cpu<$($generics)*>(self, $($param: $ty,)* cx: impl Cx) -> Outcome<$result> {
                let $cx = cx;
                Ok($body)
            }
        }
    )*};
}

pub(super) use twins;

#[inline(always)]
fn dim([x, y, z]: [usize; 3]) -> Dim3 {
    Dim3 { x, y, z }
}

/// The launch gives a work-item a fiber whenever its kernel can wait.
#[inline]
pub(super) fn lane(item: Item<'_>) -> Outcome<&Lane> {
    item.row.lane.ok_or_else(|| item.fault_with("this launch has no groups to wait for"))
}

#[inline]
fn lane_id(item: Item<'_>) -> usize {
    item.rank() & (item.row.worker.launch.wave_size - 1)
}

/// Gives the number of votes in favour.
#[inline]
fn barrier(item: Item<'_>, vote: bool) -> Outcome<u64> {
    lane(item)?.barrier(vote, item.site).map_err(|reason| item.fault_with(reason))
}

#[inline]
fn shuffle<T: DeviceValue>(item: Item<'_>, value: T, from: impl Fn(usize) -> usize) -> Outcome<T> {
    Ok(lane(item)?.shuffle(value, from(lane_id(item))))
}

#[inline]
fn fence(cx: impl Cx, scope: Scope) {
    api::fence_device();
    if cx.is_checked()
        && let Some(checker) = &cx.item().row.worker.checker
    {
        checker.borrow_mut().clock.fence(cx.item().global(), scope);
    }
}

#[inline]
fn observe<T, A>(target: &Mem<T, A>, action: Action, cx: impl Cx) {
    if cx.is_checked() {
        cx.item().observe(Mem::addresses(target), action);
    }
}

/// Lets the rest of the group run after an operation that a spin loop would use.
#[inline]
fn politely<T>(result: T, cx: impl Cx) -> T {
    if let Some(lane) = cx.item().row.lane {
        lane.pause();
    }
    result
}

/// Applies the host's version of an operation to the target, atomically. Gives the old value.
#[inline]
fn update<T: Atomic>(target: &Mem<T, Writable>, cx: impl Cx, change: impl Fn(&mut T) -> T) -> T {
    observe(target, Action::Update, cx);
    macro_rules! through {
        ($atomic:ty) => {
            // SAFETY: an `Atomic` is a number of this size and alignment, for which all bits are
            // valid. The handle is a writable one.
            unsafe {
                let cell = &*Mem::as_ptr(target).cast::<$atomic>();
                let (Ok(old) | Err(old)) = cell.fetch_update(Relaxed, Relaxed, |bits| {
                    let mut value: T = transmute_copy(&bits);
                    change(&mut value);
                    Some(transmute_copy(&value))
                });
                transmute_copy(&old)
            }
        };
    }
    if const { size_of::<T>() == 2 } {
        through!(AtomicU16)
    } else if const { size_of::<T>() == 4 } {
        through!(AtomicU32)
    } else {
        through!(AtomicU64)
    }
}

twins! {
    global_id[]() -> Dim3 = |cx| dim(cx.item().global());
    global_size[]() -> Dim3 = |cx| dim(cx.item().row.worker.items);
    local_id[]() -> Dim3 = |cx| dim(cx.item().local());
    group_id[]() -> Dim3 = |cx| dim(cx.item().row.group);
    group_size[]() -> Dim3 = |cx| dim(cx.item().row.worker.size);
    group_count[]() -> Dim3 = |cx| dim(cx.item().row.worker.groups);

    shared[T: Element]() -> &'static Mem<T, Writable> = |cx| {
        // SAFETY: a kernel has nowhere to keep a reference that outlasts its work-item.
        &unsafe { shared::values(cx.item(), 1, false) }?.cells()[0]
    };
    shared_slice[T: Element]() -> &'static Mem<[T], Writable> = |cx| {
        // SAFETY: as above.
        unsafe { shared::values(cx.item(), cx.item().row.worker.launch.shared_len, true) }?
    };
    scratch[T: DeviceValue]() -> &'static Mem<T, Writable> = |cx| {
        // SAFETY: as above.
        unsafe { shared::scratch(cx.item()) }?
    };
    meet[]() -> () = |cx| {
        lane(cx.item())?.meet(cx.item().site).map_err(|reason| cx.item().fault_with(reason))?
    };
    barrier[]() -> () = |cx| barrier(cx.item(), false).map(drop)?;
    barrier_count[](vote: bool) -> usize = |cx| barrier(cx.item(), vote)? as usize;
    barrier_any[](vote: bool) -> bool = |cx| barrier(cx.item(), vote)? > 0;
    barrier_all[](vote: bool) -> bool = |cx| barrier(cx.item(), !vote)? == 0;
    fence_group[]() -> () = |cx| fence(cx, Scope::Group);
    fence_device[]() -> () = |cx| fence(cx, Scope::Device);
    fence_system[]() -> () = |cx| fence(cx, Scope::Device);

    wave_size[]() -> usize = |cx| cx.item().row.worker.launch.wave_size;
    lane_id[]() -> usize = |cx| lane_id(cx.item());
    wave_active_mask[]() -> u64 = |cx| lane(cx.item())?.ballot(true);
    wave_ballot[](vote: bool) -> u64 = |cx| lane(cx.item())?.ballot(vote);
    wave_any[](vote: bool) -> bool = |cx| lane(cx.item())?.ballot(vote) != 0;
    wave_all[](vote: bool) -> bool = |cx| lane(cx.item())?.ballot(!vote) == 0;
    wave_shuffle[T: DeviceValue](value: T, lane: usize) -> T = |cx| shuffle(cx.item(), value, |_| lane)?;
    wave_shuffle_up[T: DeviceValue](value: T, distance: usize) -> T = |cx| {
        shuffle(cx.item(), value, |own| own.checked_sub(distance).unwrap_or(own))?
    };
    wave_shuffle_down[T: DeviceValue](value: T, distance: usize) -> T = |cx| {
        shuffle(cx.item(), value, |own| own.saturating_add(distance))?
    };
    wave_shuffle_xor[T: DeviceValue](value: T, bits: usize) -> T = |cx| {
        shuffle(cx.item(), value, |own| own ^ bits)?
    };

    atomic_add[T: Atomic](target: &Mem<T, Writable>, value: T) -> T = |cx| {
        let old = update(target, cx, |cell| api::atomic_add(cell, value));
        watched("add", (old, value), |(a, b)| Ok(a.__plus(b)), cx).map(|_| old)?
    };
    atomic_sub[T: Atomic](target: &Mem<T, Writable>, value: T) -> T = |cx| {
        let old = update(target, cx, |cell| api::atomic_sub(cell, value));
        watched("sub", (old, value), |(a, b)| Ok(a.__minus(b)), cx).map(|_| old)?
    };
    atomic_min[T: Atomic](target: &Mem<T, Writable>, value: T) -> T = |cx| {
        update(target, cx, |cell| api::atomic_min(cell, value))
    };
    atomic_max[T: Atomic](target: &Mem<T, Writable>, value: T) -> T = |cx| {
        update(target, cx, |cell| api::atomic_max(cell, value))
    };
    atomic_and[T: Atomic + BitAnd<Output = T>](target: &Mem<T, Writable>, value: T) -> T = |cx| {
        update(target, cx, |cell| api::atomic_and(cell, value))
    };
    atomic_or[T: Atomic + BitOr<Output = T>](target: &Mem<T, Writable>, value: T) -> T = |cx| {
        update(target, cx, |cell| api::atomic_or(cell, value))
    };
    atomic_xor[T: Atomic + BitXor<Output = T>](target: &Mem<T, Writable>, value: T) -> T = |cx| {
        update(target, cx, |cell| api::atomic_xor(cell, value))
    };
    atomic_swap[T: Atomic](target: &Mem<T, Writable>, value: T) -> T = |cx| {
        politely(update(target, cx, |cell| api::atomic_swap(cell, value)), cx)
    };
    atomic_compare_exchange[T: Atomic](target: &Mem<T, Writable>, current: T, new: T) -> T = |cx| {
        politely(update(target, cx, |cell| api::atomic_compare_exchange(cell, current, new)), cx)
    };
    atomic_load[T: Atomic](source: &Mem<T, ReadOnly>) -> T = |cx| {
        observe(source, Action::AtomicRead, cx);
        politely(Mem::snapshot(source), cx)
    };
    atomic_store[T: Atomic](target: &Mem<T, Writable>, value: T) -> () = |cx| {
        observe(target, Action::AtomicWrite, cx);
        Mem::overwrite(target, value);
    };

    prefetch[T: Element](_element: &Mem<T, ReadOnly>) -> () = |_| ();
    load_wide[T: Element, const N: usize](slice: &Mem<[T], ReadOnly>, start: usize) -> [T; N] = |cx| {
        let cells = index(slice, start..start.saturating_add(N), cx)?.cells();
        array::from_fn(|i| load(&cells[i], cx))
    };
    store_wide[T: Element, const N: usize](slice: &Mem<[T], Writable>, start: usize, values: [T; N]) -> () = |cx| {
        let cells = index(slice, start..start.saturating_add(N), cx)?.cells();
        cells.iter().zip(values).for_each(|(cell, value)| store(cell, value, cx));
    };
}

macro_rules! math_twins {
    ($($variant:ident $name:ident $docs:tt)*) => {
        twins! { $($name[T: Real](x: T) -> T = |cx| watched(stringify!($name), (x,), |(x,)| Ok(api::$name(x)), cx)?;)* }
    };
}

rocarray_macros::operations!(math_twins, function);

impl api::global_id {
    /// Tells the macros that a call of this name gives the work-item's id.
    #[doc(hidden)]
    pub const __ROC_IS_GLOBAL_ID: bool = true;
}

/// What any other function of that name has.
pub trait NotGlobalId {
    /// Its result may be anything.
    const __ROC_IS_GLOBAL_ID: bool = false;
}

impl<T> NotGlobalId for T {}
