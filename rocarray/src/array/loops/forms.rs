//! One function for each row of the table of operations that has an `element` or a `block` column.
//! It has the operation's name, and gives the operation with its CPU loop for the given types.

use super::blocks::{divide, elementwise};
use super::op::Op;
use super::{complex, math};
use crate::Element;
use crate::array::numeric::{
    self, Bitwise, Float, Floating, Integer, Measurable, Number, Numeric, Ordered,
};
use crate::base::element::Scalar;
use crate::base::operation::Operation;
use crate::fusion::{BlockFn, Ty};
use rocarray_macros::operations;

macro_rules! from_elements {
    ($(
        $variant:ident $name:ident
        ([$($generics:tt)*] ($($x:ident: $t:ty),*) -> $out:ty $body:block)
    )*) => {$(
        #[inline]
        pub(crate) fn $name<$($generics)*>() -> Op {
            elementwise!(Operation::$variant, |$($x: $t),*| -> $out $body)
        }
    )*};
}

macro_rules! from_blocks {
    ($($variant:ident $name:ident ([$($generics:tt)*] $function:expr))*) => {$(
        #[inline]
        pub(crate) fn $name<$($generics)*>() -> Op {
            Op::built_in(Operation::$variant, $function)
        }
    )*};
}

operations!(from_elements, element);
operations!(from_blocks, block);

#[inline]
fn division<T: Number>() -> BlockFn {
    match Ty::of::<T>() {
        Ty::Complex(Scalar::F32) => complex::divide::<f32>,
        Ty::Complex(_) => complex::divide::<f64>,
        _ => divide::<T, false>,
    }
}
