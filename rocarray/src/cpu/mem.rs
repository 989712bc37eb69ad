//! The cell that stands for every place that a kernel can refer to.

use std::cell::UnsafeCell;
use std::cmp::Ordering;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, Range};
use std::ptr;

use super::check::Action;
use super::context::{Cx, Outcome};
use crate::base::element::{
    self, Cpu, Described, DeviceValue, FromCpu, Impls, Leaves, Native, OnCpu, Referent, Type,
};

/// The access of a handle that stands for `&T`.
pub struct ReadOnly;

/// The access of a handle that stands for `&mut T`. Its memory is always valid for writes.
pub struct Writable;

/// Either access, where a signature has no room for a generic parameter.
pub trait Access {}

impl<A> Access for A {}

/// A place that other work-items may read and write at the same time.
///
/// A reference to one is a handle. It gives out no reference to the value, only copies that
/// [`Leaves`] makes. Its functions take no `self`, so that they hide no method of a kernel's.
#[repr(transparent)]
pub struct Mem<T: ?Sized, A>(PhantomData<A>, UnsafeCell<T>);

impl<T: ?Sized> Mem<T, ReadOnly> {
    /// The handle of a constant, or of a variable that never changes.
    #[inline(always)]
    pub fn from_ref(place: &T) -> &Self {
        // SAFETY: the borrow keeps the value valid and unchanged.
        unsafe { Self::from_ptr(place) }
    }
}

impl<T: ?Sized> Mem<T, Writable> {
    /// The handle of a value that is borrowed exclusively.
    #[inline(always)]
    pub fn from_mut(place: &mut T) -> &Self {
        // SAFETY: the borrow keeps the value valid, and every other access away.
        unsafe { Self::from_ptr(ptr::from_mut(place)) }
    }

    /// `&mut`, which only a writable handle allows.
    #[inline(always)]
    pub fn writable(this: &Self) -> &Self {
        this
    }
}

impl<T: ?Sized, A> Mem<T, A> {
    /// # Safety
    /// `place` holds a valid value for `'a`, and all access to it in that time is through a `Mem`
    /// or is a read. If `A` is [`Writable`], `place` is valid for writes.
    #[inline(always)]
    pub(crate) unsafe fn from_ptr<'a>(place: *const T) -> &'a Self {
        // SAFETY: `Mem<T, A>` has the layout of `T`, and the caller vouches for the place.
        unsafe { &*(place as *const Self) }
    }

    /// `&`.
    #[inline(always)]
    pub fn read_only(this: &Self) -> &Mem<T, ReadOnly> {
        // SAFETY: it is the same place, with fewer rights.
        unsafe { Mem::from_ptr(Self::as_ptr(this)) }
    }

    /// The address of the value.
    #[inline(always)]
    pub fn as_ptr(this: &Self) -> *const T {
        this.1.get()
    }

    /// # Safety
    /// `part` is derived from `as_ptr(this)`, and points to a field or element of the value.
    #[inline(always)]
    pub unsafe fn project<P: ?Sized>(_this: &Self, part: *const P) -> &Mem<P, A> {
        // SAFETY: what holds for the whole holds for the part.
        unsafe { Mem::from_ptr(part) }
    }

    /// # Safety
    /// `field` is a field of the variant that `this` holds, and the original body proves that the variant
    /// stays while the result lives.
    #[inline(always)]
    pub unsafe fn payload<'a, P>(this: &'a Self, field: &P) -> &'a Mem<P, A> {
        // SAFETY: the address is inside the value, and the pointer has the rights of the whole.
        unsafe {
            Self::project(
                this,
                Self::as_ptr(this).cast::<P>().with_addr(ptr::from_ref(field).addr()),
            )
        }
    }

    #[inline]
    pub(super) fn addresses(this: &Self) -> Range<usize> {
        let start = Self::as_ptr(this).addr();
        start..start + size_of_val(this)
    }
}

impl<T> Mem<T, ReadOnly> {
    /// A cell for a temporary that is only read.
    #[inline(always)]
    pub fn fixed(value: T) -> Self {
        Self(PhantomData, UnsafeCell::new(value))
    }
}

impl<T> Mem<T, Writable> {
    /// A cell for a variable or a temporary.
    #[inline(always)]
    pub fn new(value: T) -> Self {
        Self(PhantomData, UnsafeCell::new(value))
    }

    /// The value in a cell.
    #[inline(always)]
    pub(super) fn into_inner(this: Self) -> T {
        this.1.into_inner()
    }

    /// # Safety
    /// A `put` comes before any other use of the result.
    #[inline(always)]
    pub unsafe fn from_uninit(place: &mut MaybeUninit<T>) -> &Self {
        // SAFETY: the borrow is exclusive, and the caller writes before it reads.
        unsafe { Self::from_ptr(place.as_mut_ptr()) }
    }

    /// # Safety
    /// `this` is a work-item's own variable.
    #[inline(always)]
    pub unsafe fn put(this: &Self, value: T) {
        // SAFETY: no other thread can reach the variable, and no reference to its value exists.
        unsafe { this.1.get().write(value) }
    }

    /// Replaces the value, unseen by the checking mode.
    #[inline(always)]
    pub(super) fn overwrite(this: &Self, value: T)
    where
        T: Leaves,
    {
        // SAFETY: the place is writable, and other threads reach it only through `Leaves`.
        unsafe { T::__store(this.1.get(), value) }
    }
}

impl<T, A> Mem<T, A> {
    /// # Safety
    /// `this` is a work-item's own variable, and `T` has no destructor.
    #[inline(always)]
    pub unsafe fn get(this: &Self) -> T {
        // SAFETY: no other thread can reach the variable.
        unsafe { this.1.get().read() }
    }

    /// The value, unseen by the checking mode.
    #[inline(always)]
    pub fn snapshot(this: &Self) -> T
    where
        T: Leaves,
    {
        // SAFETY: a `Mem` holds a valid value, and other threads reach it only through `Leaves`.
        unsafe { T::__load(this.1.get()) }
    }
}

/// A second cell or closure with the same state.
///
/// # Safety
/// It is a work-item's own, and holds only values of device code, none of which has a destructor.
#[inline(always)]
pub unsafe fn copy<T>(original: &T) -> T {
    // SAFETY: the caller's promise.
    unsafe { ptr::read(original) }
}

impl<T, A> Mem<[T], A> {
    /// The number of elements.
    #[inline(always)]
    pub fn len(this: &Self) -> usize {
        this.cells().len()
    }

    #[inline(always)]
    pub(super) fn cells(&self) -> &[Mem<T, A>] {
        // SAFETY: a cell of a slice and a slice of cells have one layout and one meaning.
        unsafe { &*(ptr::from_ref(self) as *const [Mem<T, A>]) }
    }

    #[inline(always)]
    pub(super) fn from_cells(cells: &[Mem<T, A>]) -> &Self {
        // SAFETY: as in `cells`.
        unsafe { &*(ptr::from_ref(cells) as *const Self) }
    }
}

/// Reads a place.
#[inline]
pub fn load<T: Leaves, A>(place: &Mem<T, A>, cx: impl Cx) -> T {
    if cx.is_checked() {
        cx.item().observe(Mem::addresses(place), Action::Read);
    }
    peek(place, cx)
}

/// Reads a place, unseen by the checking mode.
#[inline(always)]
pub fn peek<T: Leaves, A, C: Cx>(place: &Mem<T, A>, _: C) -> T {
    // SAFETY: `PLAIN` says that no other thread writes the place.
    if C::PLAIN { unsafe { place.1.get().read() } } else { Mem::snapshot(place) }
}

/// Writes a place.
#[inline]
pub fn store<T: Leaves, C: Cx>(place: &Mem<T, Writable>, value: T, cx: C) {
    if cx.is_checked() {
        cx.item().observe(Mem::addresses(place), Action::Write);
    }
    // SAFETY: as in `overwrite`, and `PLAIN` says that no other thread touches the place.
    if C::PLAIN { unsafe { place.1.get().write(value) } } else { Mem::overwrite(place, value) }
}

/// `mem::swap`.
#[inline]
pub fn swap<T: Leaves>(a: &Mem<T, Writable>, b: &Mem<T, Writable>, cx: impl Cx) -> Outcome<()> {
    let (first, second) = (load(a, cx), load(b, cx));
    store(a, second, cx);
    store(b, first, cx);
    Ok(())
}

/// If `value` is a reference, tells the checking mode that what it refers to is read.
#[inline]
pub fn touch<T: Leaves>(value: &T, cx: impl Cx) {
    if cx.is_checked()
        && let Some(addresses) = T::__referent(value)
    {
        cx.item().observe(addresses, Action::Read);
    }
}

// `x.__roc_base()` follows references as `x.field` does. Method lookup picks among these three.
impl<T: Referent + ?Sized, A> Mem<T, A> {
    /// This is the end of the chain.
    #[inline(always)]
    pub fn __roc_base(&self) -> &Self {
        self
    }
}

impl<'a, T: Referent + ?Sized, A, B> Mem<&'a Mem<T, B>, A> {
    /// The result outlives the cell that holds the reference.
    #[inline(always)]
    pub fn __roc_base(&self) -> &'a Mem<T, B> {
        // SAFETY: only a work-item's own variables hold references.
        unsafe { Mem::get(self) }
    }
}

/// The start of a chain of references that has no links.
pub trait Base {
    /// The handle of this value.
    #[inline(always)]
    fn __roc_base(&self) -> &Mem<Self, ReadOnly> {
        Mem::from_ref(self)
    }
}

impl<T: Referent + ?Sized> Base for T {}

/// Turns a host constant into a value of the CPU's copy.
pub trait Constant {
    /// The type there.
    type Value;

    /// The value there.
    fn __roc_constant(self) -> Self::Value;
}

impl<T: Leaves + Referent> Constant for T {
    type Value = T;

    #[inline(always)]
    fn __roc_constant(self) -> T {
        self
    }
}

impl<'a, T: DeviceValue> Constant for &'a [T] {
    type Value = &'a Mem<[T], ReadOnly>;

    #[inline(always)]
    fn __roc_constant(self) -> Self::Value {
        Mem::from_ref(self)
    }
}

impl<'a, T: DeviceValue, const N: usize> Constant for &'a [T; N] {
    type Value = &'a Mem<[T; N], ReadOnly>;

    #[inline(always)]
    fn __roc_constant(self) -> Self::Value {
        Mem::from_ref(self)
    }
}

macro_rules! references {
    ($([$($mutable:tt)?] $access:ty),*) => {$(
        impl<'a, T: OnCpu<__Cpu: 'a>> OnCpu for &'a $($mutable)? T {
            type __Cpu = &'a Mem<Cpu<T>, $access>;
        }

        // Its elements stay as they are, so that rustc can infer them.
        impl<'a, T> OnCpu for &'a $($mutable)? [T] {
            type __Cpu = &'a Mem<[T], $access>;
        }

        #[diagnostic::do_not_recommend]
        impl<'a, T: FromCpu<__Native: 'a>> FromCpu for &'a Mem<T, $access> {
            type __Native = &'a $($mutable)? Native<T>;
        }

        #[diagnostic::do_not_recommend]
        impl<'a, T> FromCpu for &'a Mem<[T], $access> {
            type __Native = &'a $($mutable)? [T];
        }
    )*};
}

references!([] ReadOnly, [mut] Writable);

// These three give handles the coercions of references: from `&mut` to `&`, from an array to a
// slice after that, and through another reference.
impl<T: Referent + ?Sized> Deref for Mem<T, Writable> {
    type Target = Mem<T, ReadOnly>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        Mem::read_only(self)
    }
}

impl<T, const N: usize> Deref for Mem<[T; N], ReadOnly> {
    type Target = Mem<[T], ReadOnly>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        self
    }
}

impl<T: ?Sized, A, B> Deref for Mem<&Mem<T, B>, A> {
    type Target = Mem<T, B>;

    #[inline(always)]
    fn deref(&self) -> &Mem<T, B> {
        // SAFETY: only a work-item's own variables hold references.
        unsafe { Mem::get(self) }
    }
}

// SAFETY: a reference is no element, and `__INTEGER` is that of its referent.
#[diagnostic::do_not_recommend]
unsafe impl<T: Leaves, A> Leaves for &Mem<T, A> {
    const __IMPLS: Impls = T::__IMPLS;
    const __INTEGER: Option<element::Width> = T::__INTEGER;
    const __OPERATORS: element::Operators = T::__OPERATORS;

    #[inline(always)]
    unsafe fn __follow(at: *const Self) -> (*const u8, std::any::TypeId) {
        // SAFETY: the caller's promise, and a handle leads to a valid value.
        unsafe { T::__follow(Mem::as_ptr(*at)) }
    }

    #[inline]
    fn __integer(value: &Self) -> i128 {
        T::__integer(&Mem::snapshot(value))
    }

    #[inline]
    fn __referent(value: &Self) -> Option<Range<usize>> {
        Some(Mem::addresses(value))
    }
}

// SAFETY: a reference is no element.
#[diagnostic::do_not_recommend]
unsafe impl<T: Leaves, A> Leaves for &Mem<[T], A> {
    const __IMPLS: Impls = T::__IMPLS;
}

// SAFETY: a cell has the layout and the value of its content.
#[diagnostic::do_not_recommend]
unsafe impl<T: Described + Leaves, A> Described for Mem<T, A> {
    fn ty() -> Type {
        T::ty()
    }

    fn constant(&self) -> element::Constant {
        Mem::snapshot(self).constant()
    }
}

// SAFETY: this stands for `&[T]`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Described + Leaves, A> Described for &Mem<[T], A> {
    fn ty() -> Type {
        <&[T]>::ty()
    }

    fn constant(&self) -> element::Constant {
        self.cells().constant()
    }
}

impl<T: Leaves + PartialEq, A, B> PartialEq<Mem<T, B>> for Mem<T, A> {
    #[inline]
    fn eq(&self, other: &Mem<T, B>) -> bool {
        Mem::snapshot(self) == Mem::snapshot(other)
    }
}

impl<T: Leaves + PartialEq, A, B> PartialEq<Mem<[T], B>> for Mem<[T], A> {
    #[inline]
    fn eq(&self, other: &Mem<[T], B>) -> bool {
        self.cells() == other.cells()
    }
}

impl<T: Leaves + PartialEq, A, B, const N: usize> PartialEq<Mem<[T; N], B>> for Mem<[T], A> {
    #[inline]
    fn eq(&self, other: &Mem<[T; N], B>) -> bool {
        self.cells() == Mem::<[T], B>::cells(other)
    }
}

impl<T: Leaves + PartialOrd, A> PartialOrd for Mem<T, A> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Mem::snapshot(self).partial_cmp(&Mem::snapshot(other))
    }
}
