//! `matmul`: the way from strided views to a library's matrices, or to a kernel.

use std::ffi::c_int;
use std::panic::Location;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Once;

use super::blas::{Blas, Matrices, Product};
use super::shapes::Shapes;
use super::skinny::Skinny;
use super::{ArrayLike, Evaluated, MatmulElement, batch, portable, small, tiled};
use crate::array::{Alone, Detached, Layout, Watch};
use crate::fusion::hold_call;
use crate::runtime::{Buffer, Operation, held, profile, warn};
use crate::runtime::{Parts, Place};
use crate::session::Session;
use crate::{ArrayView, ArrayViewMut, AsArray, AsArrayMut, Backend, Element, Error};
use crate::{Expr, Float, Numeric, Reductions, Result, RocArray};

macro_rules! method {
    ($($t:ty: $docs:expr;)*) => {$(
        impl<T: MatmulElement> $t {
            #[doc = $docs]
            #[track_caller]
            pub fn matmul(&self, other: &impl ArrayLike<T>) -> Result<RocArray<T>> {
                let _call = profile::call();
                let watch = Watch::begin("matmul");
                let (a, b) = Evaluated::pair(self, other)?;
                allocating(watch, a.view(), b.view(), Route::Fastest)
            }
        }
    )*};
}

method! {
    RocArray<T>: "The matrix product, by NumPy's rules: the last two axes are the matrices, the axes \
        before them broadcast, and a vector is a row on the left or a column on the right.\n\n\
        A matrix that the batch shares is not repeated in memory, and a transposed or sliced view \
        is not copied if one of its last two axes has stride 1. `f16` and `bf16` accumulate in `f32`. \
        A GPU with no BLAS uses [`matmul_portable`](crate::linalg::matmul_portable), \
        with one warning.\n\n\
        ```\n\
        # use rocarray::prelude::*;\n\
        let a = RocArray::from(&[1.0, 2.0, 3.0, 4.0]).reshape([2, 2])?;\n\
        let x = RocArray::from(&[1.0, 10.0]);\n\
        assert_eq!(a.matmul(&x)?.to_vec()?, [21.0, 43.0]);\n\
        assert_eq!(x.matmul(&x)?.item()?, 101.0);\n\
        # Ok::<(), rocarray::Error>(())\n\
        ```";
    ArrayView<'_, T>: "The matrix product. See [`RocArray::matmul`].";
    ArrayViewMut<'_, T>: "The matrix product. See [`RocArray::matmul`].";
    Expr<'_, T>: "Evaluates the expression, and multiplies it. See [`RocArray::matmul`].";
}

/// [`RocArray::matmul`] into an array or a view that has the product's shape.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[1.0, 2.0, 3.0, 4.0]).reshape([2, 2])?;
/// let mut both = RocArray::zeros([2, 4])?;
/// linalg::matmul_into(&a, &a, &mut both.slice_mut(s![.., 2..])?)?;
/// assert_eq!(both.get([1, 3])?, 22.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn matmul_into<T: MatmulElement>(
    a: &impl ArrayLike<T>,
    b: &impl ArrayLike<T>,
    out: &mut impl AsArrayMut<T>,
) -> Result<()> {
    let _call = profile::call();
    let watch = Watch::begin("matmul_into");
    let (a, b) = Evaluated::pair(a, b)?;
    let (a, b, whole) = (a.view(), b.view(), out);
    let (watch, out) = (watch.reading([&a, &b])?, ArrayViewMut::of(whole));
    let shapes = Shapes::of(a.shape(), b.shape())?;
    check_result(&shapes.result, out.shape())?;
    if hold((&a, &b), &out, &shapes, Route::Fastest)? {
        return Ok(());
    }
    let overwrite = out.buffer.overwrite(out.len() * size_of::<T>());
    watch.wrote(overwrite.end(multiply(a, b, out, &shapes, Route::Fastest)), whole)
}

/// [`RocArray::matmul`] by rocarray's own kernels, on matrix cores where the GPU has them. It is
/// somewhat slower than BLAS, needs no library, and takes any strides.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[1.0, 2.0, 3.0, 4.0]).reshape([2, 2])?;
/// assert_eq!(linalg::matmul_portable(&a, &a)?.to_vec()?, [7.0, 10.0, 15.0, 22.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn matmul_portable<T: MatmulElement>(
    a: &impl ArrayLike<T>,
    b: &impl ArrayLike<T>,
) -> Result<RocArray<T>> {
    let _call = profile::call();
    let watch = Watch::begin("matmul_portable");
    let (a, b) = Evaluated::pair(a, b)?;
    allocating(watch, a.view(), b.view(), Route::Portable)
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Fastest,
    Portable,
}

pub(crate) fn check_result(product: &[usize], out: &[usize]) -> Result<()> {
    if product == out {
        return Ok(());
    }
    Err(Error::shape(format!(
        "`matmul_into`: the product has shape {product:?} but `out` has {out:?}"
    )))
}

#[track_caller]
fn allocating<T: MatmulElement>(
    watch: Watch,
    a: ArrayView<'_, T>,
    b: ArrayView<'_, T>,
    route: Route,
) -> Result<RocArray<T>> {
    let shapes = Shapes::of(a.shape(), b.shape())?;
    let (watch, _whole) = (watch.reading([&a, &b])?, Operation::begin());
    // SAFETY: the product writes every element, and the array is dropped unread after an error.
    let mut out = unsafe { RocArray::result_on(a.device(), &shapes.result) }?;
    if hold((&a, &b), &out.view_mut(), &shapes, route)? {
        return Ok(out);
    }
    watch.gives(multiply(a, b, out.view_mut(), &shapes, route).map(|()| out))
}

/// Holds a product back inside `fuse`, so that the statements around it are compiled together. It gives
/// false if the product must be made now.
#[track_caller]
fn hold<T: MatmulElement>(
    (a, b): (&ArrayView<'_, T>, &ArrayView<'_, T>),
    out: &ArrayViewMut<'_, T>,
    shapes: &Shapes,
    route: Route,
) -> Result<bool> {
    /// A product of up to so many terms in all takes less time than a launch.
    const FEW_TERMS: usize = 1 << 14;
    /// A pass over a smaller result takes too little time to be worth compiling a product for.
    const FEW_BYTES: usize = 4 << 20;
    let device = a.device();
    let is_beside = b.device() == device && out.device() == device;
    if !held::is_holding(device) || !is_beside || a.is_empty() || out.is_empty() {
        return Ok(false);
    }
    let alone = |buffers: &[&Buffer]| -> held::Call {
        let (a, b, out, shapes) = (
            Detached::new(a, buffers),
            Detached::new(b, buffers),
            out.layout.clone(),
            shapes.clone(),
        );
        Box::new(move |buffers| {
            let out = ArrayViewMut::<T>::new(buffers[0], out.clone());
            multiply(a.view(buffers), b.view(buffers), out, &shapes, route)
        })
    };
    // The constant conditions keep each type from building the others' code.
    if const { size_of::<T>() > 2 && !T::KIND.is_complex() }
        && out.len().saturating_mul(shapes.k) <= FEW_TERMS
    {
        let views = [(a.buffer, &a.layout), (b.buffer, &b.layout), (out.buffer, &out.layout)];
        let held = if const { size_of::<T>() == 4 } {
            as_statement::<f32>(views, &alone)
        } else {
            as_statement::<f64>(views, &alone)
        };
        return held.map(|()| true);
    }
    let buffers = [out.buffer, a.buffer, b.buffer];
    let (bytes, sides) = (out.len() * size_of::<T>(), [shapes.m, shapes.k, shapes.n]);
    let has_rival = route == Route::Fastest && (device.is_rehearsal() || Blas::of(device).is_ok());
    let may_fuse = (!has_rival || bytes >= FEW_BYTES) && !small::suits::<T>(sides, out.len());
    let producer = match may_fuse && out.is_contiguous() {
        true => tiled::producer::<T, T, false>(device, shapes.stacks(a, b)?, has_rival),
        false => None,
    };
    hold_call(&buffers, bytes, alone(&buffers), producer, Location::caller())
}

/// The product of two views into a third, as a sum that can join the statements around it.
#[track_caller]
fn as_statement<T: Float + Numeric<Sum = T>>(
    views: [(&Buffer, &Layout); 3],
    alone: Alone<'_>,
) -> Result<()> {
    let [a, b] = [0, 1].map(|side| ArrayView::<T>::new(views[side].0, views[side].1.clone()));
    let (left, right) = (a.shape().len(), b.shape().len());
    let (terms, after) = match (left, right) {
        (_, 1) => (a * b, 0),
        (1, _) => (a.insert_axis(1)? * b, 1),
        _ => (a.insert_axis(left)? * b.insert_axis(right - 2)?, 1),
    };
    let axis = terms.shape()?.len() - 1 - after;
    // SAFETY: the caller holds the result, which has this type, and which the operands do not reach.
    unsafe { terms.sum_axis(axis).write_or(views[2].1.over(views[2].0), alone) }
}

/// Checks that a product's buffers are on one device, and finishes it if its result is empty.
pub(super) fn has_work(operands: [&Buffer; 2], out: &Buffer, is_empty: bool) -> Result<bool> {
    operands[0].device().check_same(operands[1].device(), "`matmul`")?;
    operands[0].device().check_same(out.device(), "`matmul`")?;
    if is_empty {
        operands.into_iter().for_each(|operand| out.inherit_emptiness(operand));
    }
    Ok(!is_empty)
}

/// Gives all three the whole batch's axes and a form that the back end can read, and multiplies them.
#[track_caller]
fn multiply<T: MatmulElement>(
    a: ArrayView<'_, T>,
    b: ArrayView<'_, T>,
    out: ArrayViewMut<'_, T>,
    shapes: &Shapes,
    route: Route,
) -> Result<()> {
    if !has_work([a.buffer, b.buffer], out.buffer, out.is_empty())? {
        return Ok(());
    }
    let device = a.device().clone();
    let Shapes { m, n, k, .. } = *shapes;
    // BLAS does not take empty matrices.
    let route = if k == 0 { Route::Portable } else { route };
    let is_small = !device.is_cpu() && small::suits::<T>([m, k, n], out.len());
    let may_be_skinny = route == Route::Fastest && !is_small;
    // Most skinny products need no rearranging, which would add much to their cost on the host.
    let arrays = [(a.buffer, &a.layout), (b.buffer, &b.layout), (out.buffer, &out.layout)];
    if may_be_skinny && let Some(skinny) = Skinny::of::<T>(arrays, [m, k, n]) {
        return skinny.run::<T>();
    }
    let [a, b] = shapes.broadcast(&a, &b)?;
    // BLAS cannot read a matrix whose rows or columns are broadcast. The kernels can, so they serve
    // where the copy would outweigh the operands and the result.
    let swells = |stack: &Layout| {
        let held = || batch::distinct(&a.layout).len() + batch::distinct(&b.layout).len();
        layout(stack).is_none() && batch::distinct_matrices(stack).len() > held() + out.len()
    };
    let by_kernels = device.is_cpu()
        || route == Route::Portable
        || is_small
        || swells(&a.layout)
        || swells(&b.layout);
    let blas = if by_kernels || device.is_rehearsal() { None } else { blas_or_warn(&device) };
    // A rehearsal multiplies with the kernels, but makes the copies that BLAS would need.
    let is_for_blas = blas.is_some() || !by_kernels && device.is_rehearsal();
    let usable = |stack: &Layout| !is_for_blas || layout(stack).is_some();
    let (mut a_copy, mut b_copy) = (None, None);
    let (a, b) = (readable(a, &usable, &mut a_copy)?, readable(b, &usable, &mut b_copy)?);
    let mut out = out.reshape(&shapes.whole([m, n])[..])?;
    let mut c_copy = match usable(&out.layout) {
        true => None,
        // SAFETY: the product writes every element, and the array is dropped unread after an error.
        false => Some(unsafe { RocArray::<T>::uninit_on(&device, out.shape()) }?),
    };
    let c = c_copy.as_mut().map_or_else(|| out.view_mut(), RocArray::view_mut);
    let [left, right, result] = batch::simplified([&a.layout, &b.layout, &c.layout], &usable);
    let (a, b) = (ArrayView::new(a.buffer, left), ArrayView::new(b.buffer, right));
    let mut c = ArrayViewMut::<T>::new(c.buffer, result);
    let layouts = [&a.layout, &b.layout, &c.layout];
    let arrays = [(a.buffer, &a.layout), (b.buffer, &b.layout), (c.buffer, &c.layout)];
    let sides = [c.shape()[c.shape().len() - 2], k, c.shape()[c.shape().len() - 1]];
    let skinny = may_be_skinny.then(|| Skinny::of::<T>(arrays, sides)).flatten();
    match (skinny, blas) {
        (Some(skinny), _) => skinny.run::<T>()?,
        (_, Some(blas)) if fits(device.backend(), layouts) && batch::is_worth_calls(layouts) => {
            by_blas(blas, &a, &b, &mut c)?;
        }
        #[cfg(feature = "linalg")]
        (_, None)
            if device.is_cpu() && route == Route::Fastest && super::solve::host::serves::<T>() =>
        {
            super::solve::host::multiply(&a, &b, &mut c)?;
        }
        _ => portable::multiply::<T, T::Wide, T, false>(&a, &b, &mut c, is_small)?,
    }
    match c_copy {
        Some(c) => out.assign(&c),
        None => Ok(()),
    }
}

fn blas_or_warn(device: &crate::Device) -> Option<Blas> {
    static WARNED: Once = Once::new();
    let warn = |error: &Error| {
        WARNED
            .call_once(|| warn(format_args!("`matmul` uses its slower portable kernels: {error}")));
    };
    Blas::of(device).inspect_err(warn).ok()
}

/// `view` if it is usable, and else a view of a copy that has each of its matrices once.
#[track_caller]
fn readable<'a, T: Element>(
    view: ArrayView<'a, T>,
    usable: &dyn Fn(&Layout) -> bool,
    copy: &'a mut Option<RocArray<T>>,
) -> Result<ArrayView<'a, T>> {
    if usable(&view.layout) {
        return Ok(view);
    }
    let distinct = ArrayView::<T>::new(view.buffer, batch::distinct_matrices(&view.layout));
    copy.insert(distinct.to_owned()?).broadcast(view.shape())
}

/// How BLAS, which is column-major, sees the transposes of a stack of matrices: whether the memory
/// holds those transposed again, and the leading dimension.
fn layout(stack: &Layout) -> Option<(bool, usize)> {
    let (&[ref batch @ .., rows, columns], &[ref strides @ .., row_step, column_step]) =
        (&stack.shape[..], &stack.strides[..])
    else {
        return None;
    };
    let ld = |lines: usize, line_step: isize, len: usize, step: isize| {
        let ld = if lines == 1 { len } else { usize::try_from(line_step).ok()? };
        ((len == 1 || step == 1) && ld >= len).then_some(ld)
    };
    let plain = ld(rows, row_step, columns, column_step).map(|ld| (false, ld));
    let found = plain.or_else(|| ld(columns, column_step, rows, row_step).map(|ld| (true, ld)));
    found.filter(|_| batch.iter().zip(strides).all(|(&len, &stride)| len == 1 || stride >= 0))
}

/// Whether BLAS's 32-bit integers hold the sizes. Some releases of rocBLAS also index a matrix
/// with them.
fn fits(backend: Backend, stacks: [&Layout; 3]) -> bool {
    stacks.into_iter().all(|stack| {
        layout(stack).is_some_and(|(transposed, ld)| {
            let lines = stack.shape[stack.shape.len() - if transposed { 1 } else { 2 }];
            let most =
                if backend == Backend::Hip { ld.saturating_mul(lines) } else { ld.max(lines) };
            c_int::try_from(most).is_ok()
        })
    })
}

/// Multiplies stacks that have a [`layout`] and that [`fits`] accepts.
#[track_caller]
fn by_blas<T: MatmulElement>(
    blas: Blas,
    a: &ArrayView<'_, T>,
    b: &ArrayView<'_, T>,
    c: &mut ArrayViewMut<'_, T>,
) -> Result<()> {
    /// The libraries put the batch on an axis of the grid that has this limit.
    const MOST: usize = 65535;
    let (outer, stacks) =
        (c.shape().len() - 3, [a.layout.clone(), b.layout.clone(), c.layout.clone()]);
    let [m, k, n] =
        [a.shape()[outer + 1], a.shape()[outer + 2], b.shape()[outer + 2]].map(|len| len as c_int);
    let layouts = stacks.each_ref().map(|stack| layout(stack).expect("`fits` saw a layout"));
    let bytes = stacks.iter().map(|stack| batch::distinct(stack).len() * size_of::<T>()).sum();
    profile::moved(|| bytes);
    let starts = [a.raw(), b.raw(), c.raw()].map(|view| view.address(size_of::<T>()) as usize);
    let body = move |session: &Session<'_>| {
        let (calls, count) = (&stacks[2].shape[..outer], stacks[2].shape[outer]);
        let starts = starts.map(with_exposed_provenance_mut::<T>);
        let firsts = |part| (0..count).step_by(MOST).map(move |first| (part, first));
        (0..calls.iter().product()).flat_map(firsts).try_for_each(|(part, first)| {
            // Row-major `c = a b` is column-major `cᵀ = bᵀ aᵀ`, unless `c` is itself transposed.
            let flip = layouts[2].0;
            let [a, b, c] = [0, 1, 2].map(|which| {
                let ((transposed, ld), strides) = (layouts[which], &stacks[which].strides);
                let offset =
                    batch::offset_of(part, calls, strides) + first as isize * strides[outer];
                Matrices {
                    start: starts[which].wrapping_offset(offset).cast(),
                    transposed: transposed != flip,
                    ld: ld as c_int,
                    stride: strides[outer] as i64,
                }
            });
            let (m, n, a, b) = if flip { (m, n, a, b) } else { (n, m, b, a) };
            let batch = (count - first).min(MOST) as c_int;
            let product = Product { kind: T::KIND, batch, m, n, k, a, b, c, bytes };
            // SAFETY: the call covers the three stacks, and the product describes a part of each.
            unsafe { blas.multiply(session, &product) }
        })
    };
    let mut parts = Parts::default();
    let places = [(a.raw(), Place::Read(0)), (b.raw(), Place::Read(1)), (c.raw(), Place::Write(0))];
    places.iter().for_each(|(view, place)| view.confine(&mut parts, *place, size_of::<T>()));
    // SAFETY: BLAS works inside `with_workspace`, and `body` gives it only these three stacks.
    unsafe { Session::run_or_record("matmul", &[a.buffer, b.buffer], c.buffer, &parts, body) }
}
