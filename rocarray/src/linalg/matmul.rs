//! `matmul`: NumPy's shape rules, and the way from strided views to a library's matrices.

use std::ffi::c_int;
use std::sync::Once;

use smallvec::SmallVec;

use super::blas::{Blas, Matrices, Product};
use super::session::Session;
use super::{MatmulElement, portable};
use crate::runtime::{capture, warn};
use crate::{ArrayView, ArrayViewMut, AsArray, AsArrayMut, Backend, Element, Error, ForeignCall};
use crate::{Result, RocArray};

type Dims = SmallVec<[usize; 4]>;

macro_rules! method {
    ($($t:ty: $docs:expr;)*) => {$(
        impl<T: MatmulElement> $t {
            #[doc = $docs]
            #[track_caller]
            pub fn matmul(&self, other: &impl AsArray<T>) -> Result<RocArray<T>> {
                allocating(self.view(), ArrayView::of(other), Route::Fastest)
            }
        }
    )*};
}

method! {
    RocArray<T>: "The matrix product, by NumPy's rules: the last two axes are the matrices, the axes \
        before them broadcast, and a vector is a row on the left or a column on the right.\n\n\
        A transposed or sliced view is not copied if one of its last two axes has stride 1. `f16` and \
        `bf16` accumulate in `f32`. A GPU with no BLAS uses [`matmul_portable`](crate::linalg::matmul_portable), \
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
    a: &impl AsArray<T>,
    b: &impl AsArray<T>,
    out: &mut impl AsArrayMut<T>,
) -> Result<()> {
    let (a, b, out) = (ArrayView::of(a), ArrayView::of(b), ArrayViewMut::of(out));
    let shapes = Shapes::of(a.shape(), b.shape())?;
    check_result(&shapes.result, out.shape())?;
    multiply(a, b, out, &shapes, Route::Fastest)
}

/// [`RocArray::matmul`] by rocarray's own kernels. It is slower than BLAS, needs no library, and
/// takes any strides.
///
/// ```
/// # use rocarray::{linalg, prelude::*};
/// let a = RocArray::from(&[1.0, 2.0, 3.0, 4.0]).reshape([2, 2])?;
/// assert_eq!(linalg::matmul_portable(&a, &a)?.to_vec()?, [7.0, 10.0, 15.0, 22.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[track_caller]
pub fn matmul_portable<T: MatmulElement>(
    a: &impl AsArray<T>,
    b: &impl AsArray<T>,
) -> Result<RocArray<T>> {
    allocating(ArrayView::of(a), ArrayView::of(b), Route::Portable)
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Fastest,
    Portable,
}

/// A product of `m`×`k` and `k`×`n` matrices for each index of `batch`.
struct Shapes {
    batch: Dims,
    m: usize,
    n: usize,
    k: usize,
    result: Dims,
}

impl Shapes {
    fn of(a: &[usize], b: &[usize]) -> Result<Self> {
        let fail =
            |why: &str| Error::shape(format!("cannot `matmul` shapes {a:?} and {b:?}: {why}"));
        let ((a_batch, m, k), (b_batch, inner, n)) = match (a, b) {
            ([], _) | (_, []) => return Err(fail("each needs at least one axis")),
            _ => (
                if let [batch @ .., m, k] = a {
                    (batch, Some(*m), *k)
                } else {
                    (&a[..0], None, a[0])
                },
                if let [batch @ .., k, n] = b {
                    (batch, *k, Some(*n))
                } else {
                    (&b[..0], b[0], None)
                },
            ),
        };
        if k != inner {
            return Err(fail(&format!("the inner lengths {k} and {inner} differ")));
        }
        let (long, short) =
            if a_batch.len() < b_batch.len() { (b_batch, a_batch) } else { (a_batch, b_batch) };
        let mut batch = Dims::from_slice(long);
        for (len, &other) in batch.iter_mut().rev().zip(short.iter().rev()) {
            if *len == 1 {
                *len = other;
            } else if other != 1 && other != *len {
                return Err(fail("their leading axes do not broadcast"));
            }
        }
        let result = batch.iter().copied().chain(m).chain(n).collect();
        Ok(Self { batch, m: m.unwrap_or(1), n: n.unwrap_or(1), k, result })
    }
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
    a: ArrayView<'_, T>,
    b: ArrayView<'_, T>,
    route: Route,
) -> Result<RocArray<T>> {
    let shapes = Shapes::of(a.shape(), b.shape())?;
    // SAFETY: the product writes every element, and the array is dropped unread after an error.
    let mut out = unsafe { RocArray::uninit_on(a.device(), &shapes.result) }?;
    multiply(a, b, out.view_mut(), &shapes, route).map(|()| out)
}

/// Brings all three to the rank 3 of `[batch, rows, columns]`, and multiplies them.
#[track_caller]
fn multiply<T: MatmulElement>(
    a: ArrayView<'_, T>,
    b: ArrayView<'_, T>,
    mut out: ArrayViewMut<'_, T>,
    shapes: &Shapes,
    route: Route,
) -> Result<()> {
    let device = a.device().clone();
    device.check_same(b.device(), "`matmul`")?;
    device.check_same(out.device(), "`matmul`")?;
    if out.is_empty() {
        return Ok(());
    }
    let blas =
        if device.is_cpu() || route == Route::Portable { None } else { blas_or_warn(&device) };
    let Shapes { m, n, k, .. } = *shapes;
    let count = out.len() / (m * n);
    let b = if b.shape().len() == 1 { b.insert_axis(1)? } else { b };
    let usable =
        |strides: &[isize], shape: &[usize]| blas.is_none() || layout(shape, strides).is_some();

    // A batch that shares its right side is one tall matrix, if its rows are evenly spaced.
    let tall = count > 1
        && b.len() == k * n
        && a.reshape([count * m, k]).is_ok()
        && out.view().reshape([count * m, n]).is_ok();
    let (batch, count, m, a, b) = match tall {
        true => (&[][..], 1, count * m, a.reshape([count * m, k])?, b.reshape([k, n])?),
        false => (&shapes.batch[..], count, m, a, b),
    };
    let (mut a_copy, mut b_copy) = (None, None);
    let a = stacked(a, batch, [count, m, k], &usable, &mut a_copy)?;
    let b = stacked(b, batch, [count, k, n], &usable, &mut b_copy)?;
    let run = |c: &mut ArrayViewMut<'_, T>| match route {
        // Nothing but a kernel can be recorded in a graph, and BLAS does not take empty matrices.
        _ if k == 0 || capture::is_active() => portable::multiply(&a, &b, c),
        #[cfg(feature = "linalg")]
        Route::Fastest if device.is_cpu() => super::solve::host::multiply(&a, &b, c),
        _ => match blas {
            Some(blas) if fits(device.backend(), [&a, &b, &c.view()]) => by_blas(blas, &a, &b, c),
            _ => portable::multiply(&a, &b, c),
        },
    };
    match out.view_mut().reshape([count, m, n]) {
        Ok(mut c) if usable(c.strides(), c.shape()) => run(&mut c),
        _ => {
            // SAFETY: the product writes every element, and the array is dropped unread after an error.
            let mut c = unsafe { RocArray::uninit_on(&device, &[count, m, n]) }?;
            run(&mut c.view_mut())?;
            out.assign(&c.reshape(&shapes.result[..])?)
        }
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

/// `view`, repeated over `batch`, as a usable view of this shape: of itself if that can be, else of
/// a copy.
#[track_caller]
fn stacked<'a, T: Element>(
    view: ArrayView<'a, T>,
    batch: &[usize],
    shape: [usize; 3],
    usable: &dyn Fn(&[isize], &[usize]) -> bool,
    copy: &'a mut Option<RocArray<T>>,
) -> Result<ArrayView<'a, T>> {
    let full: Dims = batch.iter().chain(&shape[1..]).copied().collect();
    let stack = |view: &ArrayView<'a, T>| view.broadcast(&full[..])?.reshape(shape);
    if let Some(view) = stack(&view).ok().filter(|view| usable(view.strides(), &shape)) {
        return Ok(view);
    }
    // One matrix that serves the whole batch is copied once.
    let single = view.len() == shape[1] * shape[2];
    let source = if single { view } else { view.broadcast(&full[..])? };
    stack(&copy.insert(source.to_owned()?).view())
}

/// How BLAS, which is column-major, sees the transposes of a stack of matrices: whether the memory
/// holds those transposed again, and the leading dimension.
fn layout(shape: &[usize], strides: &[isize]) -> Option<(bool, usize)> {
    let (&[count, rows, columns], &[stride, row_step, column_step]) = (shape, strides) else {
        return None;
    };
    let ld = |lines: usize, line_step: isize, len: usize, step: isize| {
        let ld = if lines == 1 { len } else { usize::try_from(line_step).ok()? };
        ((len == 1 || step == 1) && ld >= len).then_some(ld)
    };
    let plain = ld(rows, row_step, columns, column_step).map(|ld| (false, ld));
    let found = plain.or_else(|| ld(columns, column_step, rows, row_step).map(|ld| (true, ld)));
    found.filter(|_| count == 1 || stride >= 0)
}

/// Whether BLAS's 32-bit integers hold the sizes. Some releases of rocBLAS also index a matrix
/// with them.
fn fits<T: Element>(backend: Backend, stacks: [&ArrayView<'_, T>; 3]) -> bool {
    stacks.into_iter().all(|stack| {
        layout(stack.shape(), stack.strides()).is_some_and(|(transposed, ld)| {
            let lines = stack.shape()[if transposed { 2 } else { 1 }];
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
    let (count, [m, k, n]) =
        (c.shape()[0], [a.shape()[1], a.shape()[2], b.shape()[2]].map(|len| len as c_int));
    let [a_layout, b_layout, c_layout] = [a, b, &c.view()].map(|stack| {
        let (transposed, ld) = layout(stack.shape(), stack.strides()).expect("`fits` saw a layout");
        (transposed, ld as c_int, if count == 1 { 0 } else { stack.strides()[0] })
    });
    let mut call = ForeignCall::new("matmul");
    let starts = [call.read(a).cast_mut(), call.read(b).cast_mut(), call.write(c)];
    Session::run(call, a.device(), |session| {
        (0..count).step_by(MOST).try_for_each(|first| {
            // Row-major `c = a b` is column-major `cᵀ = bᵀ aᵀ`, unless `c` is itself transposed.
            let flip = c_layout.0;
            let at = |start: *mut T, (transposed, ld, stride): (bool, c_int, isize)| Matrices {
                start: start.wrapping_offset(first as isize * stride).cast(),
                transposed: transposed != flip,
                ld,
                stride: stride as i64,
            };
            let (a, b, c) =
                (at(starts[0], a_layout), at(starts[1], b_layout), at(starts[2], c_layout));
            let (m, n, a, b) = if flip { (m, n, a, b) } else { (n, m, b, a) };
            let batch = (count - first).min(MOST) as c_int;
            // SAFETY: the call covers the three stacks, and the product describes a part of each.
            unsafe { blas.multiply(session, &Product { kind: T::KIND, batch, m, n, k, a, b, c }) }
        })
    })
}
