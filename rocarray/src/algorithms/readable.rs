//! What the public methods are called on: arrays, views and expressions.

use super::{Algorithms, Ranks};
use crate::Result;
use crate::array::Watch;
use crate::prelude::*;
use crate::runtime::{Operation, profile};

pub trait Readable<T: Element> {
    fn expr(&self) -> Expr<'_, T>;

    #[track_caller]
    fn readable(&self) -> Reading<'_, T> {
        reading(self.expr())
    }
}

/// Begins the operation or joins it. It lasts as long as any of its operands.
#[track_caller]
pub fn reading<'a, T: Element>(operand: impl Operand<'a, T>) -> Reading<'a, T> {
    let expr = operand.into_expr();
    Reading { _call: profile::call(), _whole: expr.begin_operation(), expr }
}

/// The same for a call that can make a NaN.
#[track_caller]
pub(super) fn watched<'a, T: Element>(
    name: &'static str,
    operand: Expr<'a, T>,
) -> Result<(Watch, Reading<'a, T>)> {
    let mut watch = Watch::begin(name);
    let operand = watch.operand(operand)?;
    Ok((watch, reading(operand)))
}

pub struct Reading<'a, T> {
    expr: Expr<'a, T>,
    _whole: Operation,
    _call: profile::Scope,
}

impl<'a, T> std::ops::Deref for Reading<'a, T> {
    type Target = Expr<'a, T>;

    fn deref(&self) -> &Self::Target {
        &self.expr
    }
}

macro_rules! readable {
    ($($t:ty, |$x:ident| $expr:expr;)*) => {$(
        impl<T: Element> Readable<T> for $t {
            fn expr(&self) -> Expr<'_, T> {
                let $x = self;
                $expr
            }
        }

        impl<T: Element> Algorithms<T> for $t {}
        impl<T: Element> Ranks<T> for $t {}
    )*};
}

readable! {
    RocArray<T>, |array| Operand::into_expr(array);
    ArrayView<'_, T>, |view| Operand::into_expr(view);
    ArrayViewMut<'_, T>, |view| Operand::into_expr(view);
    Expr<'_, T>, |expr| expr.clone();
}
