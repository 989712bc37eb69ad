//! Reads a kernel's arguments back from their packed form.

use std::marker::PhantomData;
use std::ptr;

use super::check::Region;
use super::elements::{Callable, ElementCall};
use super::mem::{Mem, ReadOnly, Writable};
use super::schedule::Worker;
use crate::base::element::{DeviceValue, Element, FromCpu, Leaves, OnCpu, Referent, Unpacker};
use crate::language::intrinsics::{View, ViewMut};

/// The arguments that are yet to be read.
///
/// Each function is unsafe: the next argument must be of its kind and type. Arrays must stay alive
/// for the launch, be written by nothing else, and be writable if they are read as `mut`. No result may
/// outlive the launch.
pub struct Arguments<'a> {
    worker: &'a Worker<'a>,
    unpacker: Unpacker<'a>,
    functions: &'a [(ElementCall, usize)],
}

#[allow(missing_docs, clippy::missing_safety_doc, reason = "the type's documentation covers all")]
impl<'a> Arguments<'a> {
    #[inline]
    pub(super) fn new(worker: &'a Worker<'a>) -> Self {
        Self {
            worker,
            unpacker: Unpacker::new(worker.launch.args),
            functions: worker.launch.functions,
        }
    }

    #[inline]
    pub unsafe fn value<T: DeviceValue>(&mut self) -> T {
        T::unpack(&mut self.unpacker)
    }

    #[inline]
    pub unsafe fn function<Args, Out>(&mut self) -> Callable<'a, Args, Out> {
        let (&(call, words), rest) =
            self.functions.split_first().expect("the launch has this argument");
        self.functions = rest;
        // SAFETY: the caller's promise.
        unsafe { Callable::new(call, self.unpacker.wide_leaves(words)) }
    }

    #[inline]
    pub unsafe fn slice<'b, T: Element>(&mut self) -> &'b Mem<[T], ReadOnly> {
        // SAFETY: the caller's promise.
        unsafe { self.elements() }
    }

    #[inline]
    unsafe fn elements<'b, T: Element, A>(&mut self) -> &'b Mem<[T], A> {
        let [address, len] = <[usize; 2]>::unpack(&mut self.unpacker);
        // An empty array may have any address, and a reference needs an aligned one.
        let empty = len == 0 || size_of::<T>() == 0;
        let first = if empty { ptr::dangling() } else { ptr::with_exposed_provenance(address) };
        // SAFETY: the caller's promise; every work-item reaches the array through a `Mem`.
        unsafe { Mem::from_ptr(ptr::slice_from_raw_parts(first, len)) }
    }

    #[inline]
    pub unsafe fn slice_mut<'b, T: Element>(
        &mut self,
        name: &'static str,
    ) -> &'b Mem<[T], Writable> {
        // SAFETY: the caller's promise.
        let slice = unsafe { self.elements() };
        if let Some(checker) = &self.worker.checker {
            checker.borrow_mut().watch(Region::slice::<T>(name, Mem::addresses(slice)));
        }
        slice
    }

    #[inline]
    pub unsafe fn view<'b, T: Element, const N: usize>(&mut self) -> View<'b, T, N> {
        let (address, shape, strides) = DeviceValue::unpack(&mut self.unpacker);
        let sized = size_of::<T>() > 0;
        let first = if sized { ptr::with_exposed_provenance(address) } else { ptr::dangling() };
        View { first, shape, strides, borrow: PhantomData }
    }

    #[inline]
    pub unsafe fn view_mut<'b, T: Element, const N: usize>(
        &mut self,
        name: &'static str,
    ) -> ViewMut<'b, T, N> {
        // SAFETY: the caller's promise.
        let view = unsafe { self.view::<T, N>() };
        if let Some(checker) = self.worker.checker.as_ref().filter(|_| !view.is_empty()) {
            let reaches = (0..N).map(|axis| (view.shape[axis] - 1) as isize * view.strides[axis]);
            let low: isize = reaches.clone().map(|reach| reach.min(0)).sum();
            let high: isize = reaches.map(|reach| reach.max(0)).sum();
            let [start, end] = [low, high + 1].map(|at| view.first.wrapping_offset(at).addr());
            checker.borrow_mut().watch(Region::view::<T>(name, start..end));
        }
        ViewMut(view, PhantomData)
    }
}

// SAFETY: a view is no element, and has no destructor.
unsafe impl<T, const N: usize> Leaves for View<'_, T, N> {}
// SAFETY: as above.
unsafe impl<T, const N: usize> Leaves for ViewMut<'_, T, N> {}

macro_rules! views {
    ($($view:ident),*) => {$(
        impl<T, const N: usize> Referent for $view<'_, T, N> {}

        impl<T, const N: usize> OnCpu for $view<'_, T, N> {
            type __Cpu = Self;
        }

        impl<T, const N: usize> FromCpu for $view<'_, T, N> {
            type __Native = Self;
        }
    )*};
}

views!(View, ViewMut);
