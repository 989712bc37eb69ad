//! Arrays and expressions whose element type is known only at run time.

use num_traits::AsPrimitive;
use rocarray::prelude::*;
use rocarray::random::Rng;
use rocarray::{Integer, Operand, Result, SliceItem};

use super::program::{Cut, Operator, Slot, Term, Unary, View};

pub enum Array {
    I32(RocArray<i32>),
    I64(RocArray<i64>),
    U8(RocArray<u8>),
}

#[derive(Clone)]
pub enum AnyExpr<'a> {
    I32(Expr<'a, i32>),
    I64(Expr<'a, i64>),
    U8(Expr<'a, u8>),
}

/// Evaluates `$body` with `$x` as the typed array of an [`Array`].
macro_rules! typed {
    ($array:expr, $x:ident => $body:expr) => {
        match $array {
            Array::I32($x) => $body,
            Array::I64($x) => $body,
            Array::U8($x) => $body,
        }
    };
}
pub(super) use typed;

pub trait Int: Integer + AsPrimitive<i64> {
    fn wrapping(value: i64) -> Self;
    fn wrap(array: RocArray<Self>) -> Array;
    /// Panics if the array has another type.
    fn unwrap(array: &Array) -> &RocArray<Self>;
    fn erase(expr: Expr<'_, Self>) -> AnyExpr<'_>;
    /// Casts only an expression of another type.
    fn coerce(expr: AnyExpr<'_>) -> Expr<'_, Self>;
    fn sum(expr: Expr<'_, Self>, axis: Option<usize>) -> Expr<'_, Self>;
    fn random(rng: &mut Rng, shape: &[usize]) -> Result<RocArray<Self>>;
}

macro_rules! int {
    ($type:ty, $own:ident, $($other:ident),*) => {
        impl Int for $type {
            fn wrapping(value: i64) -> Self {
                value as Self
            }

            fn wrap(array: RocArray<Self>) -> Array {
                Array::$own(array)
            }

            fn unwrap(array: &Array) -> &RocArray<Self> {
                let Array::$own(array) = array else { panic!("the array has another type") };
                array
            }

            fn erase(expr: Expr<'_, Self>) -> AnyExpr<'_> {
                AnyExpr::$own(expr)
            }

            fn coerce(expr: AnyExpr<'_>) -> Expr<'_, Self> {
                match expr {
                    AnyExpr::$own(expr) => expr,
                    $(AnyExpr::$other(expr) => expr.cast(),)*
                }
            }

            fn sum(expr: Expr<'_, Self>, axis: Option<usize>) -> Expr<'_, Self> {
                axis.map_or_else(|| (&expr).sum_all(), |axis| (&expr).sum_axis(axis)).cast()
            }

            fn random(rng: &mut Rng, shape: &[usize]) -> Result<RocArray<Self>> {
                rng.integers(0..100, shape)
            }
        }
    };
}

int!(i32, I32, I64, U8);
int!(i64, I64, I32, U8);
int!(u8, U8, I32, I64);

impl Array {
    pub fn expr(&self) -> AnyExpr<'_> {
        typed!(self, x => Int::erase(x.into_expr()))
    }
}

pub fn items(cuts: &[Cut], iteration: usize) -> Vec<SliceItem> {
    let item = |cut: &Cut| match *cut {
        Cut::One(at) => at.at(iteration).into(),
        Cut::Range(start, end, step) => {
            SliceItem::stepped(start.at(iteration)..end.at(iteration), step)
        }
    };
    cuts.iter().map(item).collect()
}

/// The expression of a term, in which `load` gives each array.
pub fn build<'a, T: Int>(
    term: &Term,
    iteration: usize,
    load: &dyn Fn(Slot) -> AnyExpr<'a>,
) -> Expr<'a, T> {
    let part = |term| build::<T>(term, iteration, load);
    let in_i32 = |x| i32::coerce(T::erase(x));
    match term {
        Term::Scalar(number) => T::wrapping(number.at(iteration)).into_expr(),
        Term::Load(slot) => T::coerce(load(*slot)),
        Term::View(term, view) => {
            let x = part(term);
            match *view {
                View::Slice(ref cuts) => x.slice(items(cuts, iteration)),
                View::Transpose => x.t(),
                View::Reshape(ref shape) => x.reshape(&shape[..]),
                View::InsertAxis(axis) => x.insert_axis(axis),
                View::Roll { axis, shift } => x.roll(axis, shift),
                View::Pad { axis, before, after } => x.pad(axis, before, after, T::wrapping(7)),
            }
        }
        Term::Unary(unary, term) => {
            let x = part(term);
            match *unary {
                Unary::Scramble => {
                    let scramble = roc_fn!(|x: i32| (x ^ (x >> 3)).wrapping_mul(5));
                    T::coerce(AnyExpr::I32(in_i32(x).map(scramble)))
                }
                Unary::LookUp => {
                    let look_up = roc_fn!(|x: i32| {
                        let primes = [2i32, 3, 5, 7, 11, 13, 17];
                        primes[(x & 7) as usize]
                    });
                    T::coerce(AnyExpr::I32(in_i32(x).map(look_up)))
                }
                Unary::Sum(axis) => T::sum(x, axis),
                Unary::Max(Some(axis)) => x.max_axis(axis),
                Unary::Max(None) => x.max_all(),
                Unary::Differences => x.slice(s![1..]) - x.slice(s![..-1]),
            }
        }
        Term::Binary(operator, a, b) => {
            let (a, b) = (part(a), part(b));
            match operator {
                Operator::Add => a + b,
                Operator::Sub => a - b,
                Operator::Mul => a * b,
                Operator::Div => a / b,
                Operator::Rem => a % b,
                Operator::And => a & b,
                Operator::Xor => a ^ b,
                Operator::Max => a.maximum(b),
                Operator::Choose => select((&a).lt(&b), &b - &a, &a + T::wrapping(1)),
            }
        }
    }
}
