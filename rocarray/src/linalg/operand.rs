//! Lets products, solvers and transforms read an expression where they read an array.

use crate::launch::arrays::sealed::Sealed;
use crate::runtime::Operation;
use crate::{ArrayView, AsArray, Device, Element, Expr, Result, RocArray};
use sealed::{Readable, Source};

/// What a product, a solver or a transform can read: an array, a view or an [`Expr`]. An expression
/// is evaluated first, unless it only names an array.
///
/// ```
/// # use rocarray::{ArrayLike, prelude::*};
/// fn doubled(x: &impl ArrayLike<f64>) -> rocarray::Result<RocArray<f64>> {
///     RocArray::from(&[2.0, 0.0, 0.0, 2.0]).reshape([2, 2])?.matmul(x)
/// }
/// let x = RocArray::from(&[1.0, 2.0]);
/// assert_eq!(doubled(&x)?.to_vec()?, [2.0, 4.0]);
/// assert_eq!(doubled(&(&x + 1.0))?.to_vec()?, [4.0, 6.0]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "expected a device array or an expression of `{T}`, found `{Self}`",
    note = "pass a reference to a `RocArray<{T}>`, a view or an `Expr`; `RocArray::from(&data)` copies host data",
    note = "convert other elements with `&x.cast::<{T}>()`; `fft::rfft` transforms real ones"
)]
pub trait ArrayLike<T: Element>: Readable<T> {}

mod sealed {
    use crate::{ArrayView, Element, Expr};

    pub enum Source<'a, T> {
        Array(ArrayView<'a, T>),
        Expr(&'a Expr<'a, T>),
    }

    pub trait Readable<T: Element> {
        fn source(&self) -> Source<'_, T>;
    }
}

// `AsArray` implies `Sealed`, but only the written bound shows rustc that no `Expr` is among these.
impl<T: Element, A: AsArray<T> + Sealed + ?Sized> ArrayLike<T> for A {}

impl<T: Element, A: AsArray<T> + Sealed + ?Sized> Readable<T> for A {
    fn source(&self) -> Source<'_, T> {
        Source::Array(ArrayView::of(self))
    }
}

macro_rules! expressions {
    ($($t:ty),*) => {$(
        impl<T: Element> ArrayLike<T> for $t {}

        impl<T: Element> Readable<T> for $t {
            fn source(&self) -> Source<'_, T> {
                Source::Expr(self)
            }
        }
    )*};
}

expressions!(Expr<'_, T>, &Expr<'_, T>);

impl<T: Element> Source<'_, T> {
    fn device(&self) -> Result<Option<&Device>> {
        match self {
            Self::Array(view) => Ok(Some(view.device())),
            Self::Expr(expr) => expr.device(),
        }
    }
}

/// An operand in device memory.
pub(crate) enum Evaluated<'a, T> {
    Borrowed(ArrayView<'a, T>),
    /// The evaluation and what reads it are one operation.
    Computed {
        array: RocArray<T>,
        _whole: Operation,
    },
}

impl<'a, T: Element> Evaluated<'a, T> {
    /// An expression without arrays is evaluated on `beside`, or else on the current device.
    #[track_caller]
    pub fn new(operand: &'a (impl ArrayLike<T> + ?Sized), beside: Option<&Device>) -> Result<Self> {
        Self::of(operand.source(), beside)
    }

    /// Two operands of one call.
    #[track_caller]
    pub fn pair(
        a: &'a (impl ArrayLike<T> + ?Sized),
        b: &'a (impl ArrayLike<T> + ?Sized),
    ) -> Result<(Self, Self)> {
        let (a, b) = (a.source(), b.source());
        let device = a.device()?.or(b.device()?).cloned();
        Ok((Self::of(a, device.as_ref())?, Self::of(b, device.as_ref())?))
    }

    #[track_caller]
    fn of(source: Source<'a, T>, beside: Option<&Device>) -> Result<Self> {
        let expr = match source {
            Source::Array(view) => return Ok(Self::Borrowed(view)),
            Source::Expr(expr) => expr,
        };
        if let Some(view) = expr.as_view() {
            return Ok(Self::Borrowed(view));
        }
        let _whole = expr.begin_operation();
        let array = match expr.device()?.or(beside) {
            Some(device) => expr.eval_on(device),
            None => expr.eval(),
        }?;
        Ok(Self::Computed { array, _whole })
    }

    pub fn view(&self) -> ArrayView<'_, T> {
        match self {
            Self::Borrowed(view) => view.clone(),
            Self::Computed { array, .. } => array.view(),
        }
    }
}
