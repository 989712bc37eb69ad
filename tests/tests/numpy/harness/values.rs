//! Rust's values as the oracle reads them.

use jzon::{JsonValue, object};
use rocarray::prelude::*;
use rocarray::{Numeric, Result};
use std::fmt::Debug;

#[allow(non_camel_case_types)]
pub type c32 = Complex<f32>;
#[allow(non_camel_case_types)]
pub type c64 = Complex<f64>;

/// An element type that can be compared with NumPy's.
pub trait Sample: Numeric + Debug + Value {
    /// NumPy's name for it.
    const DTYPE: &str;
    /// Converts as `as` does. A real type drops `im`.
    fn from_parts(re: f64, im: f64) -> Self;
    /// The values at the edges of the type, and those that functions treat specially.
    fn specials() -> Vec<Self>;
    fn write(self, bytes: &mut Vec<u8>);
    fn read(bytes: &mut &[u8]) -> Self;
}

/// What can be sent to Python.
pub trait Value {
    /// Appends the elements to `bytes`, and describes them.
    fn encode(&self, bytes: &mut Vec<u8>) -> Result<JsonValue>;
}

fn encode<T: Sample>(shape: &[usize], elements: &[T], bytes: &mut Vec<u8>) -> Result<JsonValue> {
    let start = bytes.len();
    elements.iter().for_each(|element| element.write(bytes));
    Ok(object! { dtype: T::DTYPE, shape: shape.to_vec(), start: start })
}

/// Takes an array of that shape from the front of `bytes`.
pub fn decode<T: Sample>(shape: &JsonValue, bytes: &mut &[u8]) -> RocArray<T> {
    let shape: Vec<_> = shape.members().map(|len| len.as_usize().unwrap()).collect();
    let elements: Vec<_> = (0..shape.iter().product()).map(|_: usize| T::read(bytes)).collect();
    RocArray::from(elements).reshape(shape).unwrap()
}

macro_rules! sample {
    ($t:ty, $dtype:expr, |$re:ident, $im:pat_param| $new:expr, $specials:expr, $($bytes:tt)*) => {
        impl Sample for $t {
            const DTYPE: &str = $dtype;
            fn from_parts($re: f64, $im: f64) -> Self {
                $new
            }
            fn specials() -> Vec<Self> {
                $specials
            }
            $($bytes)*
        }

        impl Value for $t {
            fn encode(&self, bytes: &mut Vec<u8>) -> Result<JsonValue> {
                encode(&[], &[*self], bytes)
            }
        }
    };
}

/// A type that travels as the bytes of `$sent`.
macro_rules! real {
    ($t:ty as $sent:ty, $dtype:expr, |$x:ident| $new:expr, $back:expr, $specials:expr) => {
        sample! { $t, $dtype, |$x, _| $new, $specials,
            fn write(self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&<$sent>::from(self).to_ne_bytes());
            }
            fn read(bytes: &mut &[u8]) -> Self {
                let own = bytes.split_off(..size_of::<$sent>()).unwrap();
                let $x = <$sent>::from_ne_bytes(own.try_into().unwrap());
                $back
            }
        }
    };
}

macro_rules! integers {
    ($($t:ty: $dtype:literal),*) => {$(
        real!($t as $t, $dtype, |x| x as $t, x, {
            let small = [0i8, 1, 2, 3, 7, -1, -2, -7].map(|x| x as $t);
            [&small[..], &[<$t>::MIN, <$t>::MIN + 1, <$t>::MAX / 2 + 1, <$t>::MAX - 1, <$t>::MAX]].concat()
        });
    )*};
}

macro_rules! floats {
    ($($t:ty as $sent:ty: $dtype:literal, |$x:ident| $new:expr, $back:expr;)*) => {$(
        real!($t as $sent, $dtype, |$x| $new, $back, {
            let [least, tiny, eps, max] =
                [<$t>::from_bits(1), <$t>::MIN_POSITIVE, <$t>::EPSILON, <$t>::MAX].map(f64::from);
            let small = [0.0, least, tiny, tiny.sqrt() / 4.0, eps, 0.5, 1.0 - eps / 2.0];
            let large = [1.0, 1.0 + eps, 1.5, 2.0, 2.5, 100.0, 1.0 / eps, 4.0 * max.sqrt(), max];
            let magnitudes = small.into_iter().chain(large).chain([f64::INFINITY]);
            let values = magnitudes.flat_map(|x| [x, -x]).chain([f64::NAN]);
            values.map(|x| Self::from_parts(x, 0.0)).collect()
        });
    )*};
}

macro_rules! complex {
    ($($part:ty: $dtype:literal),*) => {$(
        sample! { Complex<$part>, $dtype, |re, im| Self::new(re as $part, im as $part),
            {
                let parts = <$part>::specials();
                parts.iter().flat_map(|&re| parts.iter().map(move |&im| Self::new(re, im))).collect()
            },
            fn write(self, bytes: &mut Vec<u8>) {
                self.re.write(bytes);
                self.im.write(bytes);
            }
            fn read(bytes: &mut &[u8]) -> Self {
                Self::new(Sample::read(bytes), Sample::read(bytes))
            }
        }
    )*};
}

real!(bool as u8, "bool", |x| x >= 1.0, x != 0, vec![false, true]);
integers!(i8: "int8", i16: "int16", i32: "int32", i64: "int64", isize: "intp");
integers!(u8: "uint8", u16: "uint16", u32: "uint32", u64: "uint64", usize: "uintp");
floats! {
    f16 as f32: "float16", |x| f16::from_f64(x), f16::from_f32(x);
    bf16 as f32: "bfloat16", |x| bf16::from_f64(x), bf16::from_f32(x);
    f32 as f32: "float32", |x| x as f32, x;
    f64 as f64: "float64", |x| x, x;
}
complex!(f32: "complex64", f64: "complex128");

macro_rules! values {
    ($([$($generics:tt)*] $t:ty, |$x:pat_param, $bytes:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Value for $t {
            fn encode(&self, $bytes: &mut Vec<u8>) -> Result<JsonValue> {
                let $x = self;
                $body
            }
        }
    )*};
}

values! {
    [T: Sample] RocArray<T>, |x, bytes| x.view().encode(bytes);
    [T: Sample] ArrayView<'_, T>, |x, bytes| encode(x.shape(), &x.to_vec()?, bytes);
    [T: Sample] ArrayViewMut<'_, T>, |x, bytes| x.view().encode(bytes);
    [T: Sample] Expr<'_, T>, |x, bytes| x.eval().encode(bytes);
    [T: Sample] [T], |x, bytes| encode(&[x.len()], x, bytes);
    [T: Sample] Vec<T>, |x, bytes| x[..].encode(bytes);
    [T: Sample, const N: usize] [T; N], |x, bytes| x[..].encode(bytes);
    [T: Sample] Vec<RocArray<T>>, |x, bytes| sequence(x, bytes);
    [T: Sample] Vec<ArrayView<'_, T>>, |x, bytes| sequence(x, bytes);
    [T: Sample] Vec<Expr<'_, T>>, |x, bytes| sequence(x, bytes);
    [] str, |text, _bytes| Ok(text.into());
    [] String, |text, bytes| text[..].encode(bytes);
    [V: Value + ?Sized] &V, |x, bytes| (**x).encode(bytes);
    [V: Value] Result<V>, |x, bytes| x.as_ref().map_err(Clone::clone)?.encode(bytes);
    [A: Value, B: Value] (A, B), |(a, b), bytes| sequence(&[a as &dyn Value, b], bytes);
    [A: Value, B: Value, C: Value] (A, B, C),
        |(a, b, c), bytes| sequence(&[a as &dyn Value, b, c], bytes);
    [A: Value, B: Value, C: Value, D: Value] (A, B, C, D),
        |(a, b, c, d), bytes| sequence(&[a as &dyn Value, b, c, d], bytes);
}

fn sequence(values: &[impl Value], bytes: &mut Vec<u8>) -> Result<JsonValue> {
    values.iter().map(|value| value.encode(bytes)).collect::<Result<_>>().map(JsonValue::Array)
}
