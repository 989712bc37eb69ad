//! Stable sorting along the last axis, of keys alone or with a value for each.
//!
//! Short rows are sorted by comparisons. Long ones go through a radix sort from the lowest byte up.
//! Each of its passes counts the digits in each chunk of a row, scans the counts in the order of
//! row, digit and chunk, and moves each key to the place that this gives it.

mod cpu;
mod digits;
mod merge;
mod radix;

use num_traits::AsPrimitive;

use super::indexing::gathered;
use super::input::{Flat, Input, Lanes, Line, Source, relabel};
use super::primitive::{Primitive, by_scalar, with_primitive};
use super::scan::running_totals;
use crate::{Element, Error, Expr, Ordered, Result, RocArray, roc_device};
pub(super) use digits::{DIGIT_BITS, DIGITS};

/// An unsigned integer that travels with a key.
trait Value: Primitive {}

impl Value for u32 {}
impl Value for u64 {}

/// What a step reads. If there are no values, each key's position in its row stands for its value.
#[derive(Clone, Copy)]
struct Rows<'a, K, V> {
    keys: Line<'a, K>,
    values: Flat<'a, V>,
    len: usize,
}

/// What a step writes. Either array is empty if it is not wanted.
struct Sorted<K, V> {
    keys: RocArray<K>,
    values: RocArray<V>,
}

impl<K: Element, V: Element> Sorted<K, V> {
    /// # Safety
    /// A step must fill the arrays before they are read.
    unsafe fn uninit(like: Line<'_, K>, keys: bool, values: bool) -> Result<Self> {
        let [keys, values] = [keys, values].map(|wanted| [if wanted { like.len() } else { 0 }]);
        let device = like.device();
        // SAFETY: the caller's promise.
        unsafe {
            Ok(Self {
                keys: RocArray::uninit_on(device, &keys)?,
                values: RocArray::uninit_on(device, &values)?,
            })
        }
    }
}

/// One pass of the radix sort.
#[derive(Clone, Copy, crate::DeviceStruct)]
struct Pass {
    /// The keys in a row.
    len: usize,
    /// The keys in a chunk.
    chunk: usize,
    /// The chunks in a row.
    chunks: usize,
    /// The bits below its byte. There is one pass for each byte of a key.
    shift: usize,
}

/// Where chunk number `task` lies.
#[derive(Clone, Copy, crate::DeviceStruct)]
struct Chunk {
    row_start: usize,
    start: usize,
    end: usize,
    /// The place of its count of digit 0. Those of the other digits lie `Pass::chunks` apart.
    slot: usize,
}

#[roc_device]
#[inline]
fn chunk_of(task: usize, pass: Pass) -> Chunk {
    let row = task / pass.chunks;
    let (row_start, place) = (row * pass.len, task - row * pass.chunks);
    Chunk {
        row_start,
        start: row_start + place * pass.chunk,
        end: row_start + pass.len.min((place + 1) * pass.chunk),
        slot: row * DIGITS * pass.chunks + place,
    }
}

/// Values are `V`s between the passes, and `W`s at the end. Without `PAIRS` there are none.
#[track_caller]
fn sort<K, V, W, const PAIRS: bool>(rows: Rows<'_, K, V>, keep_keys: bool) -> Result<Sorted<K, W>>
where
    K: Primitive,
    V: Value + AsPrimitive<V> + AsPrimitive<W>,
    W: Value,
    usize: AsPrimitive<V>,
{
    let (device, on_cpu) = (rows.keys.device(), rows.keys.device().is_cpu());
    if rows.keys.len() == 0 || if on_cpu { rows.len <= cpu::LONGEST } else { merge::suits(&rows) } {
        // SAFETY: both back ends fill them, and they are empty if there are no keys.
        let mut out = unsafe { Sorted::uninit(rows.keys, keep_keys, PAIRS) }?;
        match rows.keys.len() {
            0 => {}
            _ if on_cpu => cpu::sort_short(rows, &mut out)?,
            _ => merge::sort::<K, V, W, PAIRS>(rows, &mut out)?,
        }
        return Ok(out);
    }
    let (len, last) = (rows.len, size_of::<K>() - 1);
    let chunk = if on_cpu { cpu::CHUNK } else { radix::chunk::<K, V, PAIRS>(device) };
    let chunks = len.div_ceil(chunk);
    let pass = |number| Pass { len, chunk, chunks, shift: number * DIGIT_BITS };
    // SAFETY: there are no elements.
    let empty = || unsafe { RocArray::uninit_on(device, &[0]) };
    let mut scratch = Scratch {
        // SAFETY: the first pass writes every count.
        counts: unsafe { RocArray::uninit_on(device, &[rows.keys.len() / len * chunks * DIGITS]) }?,
        extremes: if digits::may_skip::<K>() { RocArray::zeros_on(device, &[2]) } else { empty() }?,
        none: empty()?,
    };
    let (mut partly, mut spare) = (None, None);
    for number in 0..last {
        let mut out = match spare {
            Some(out) => out,
            // SAFETY: a pass moves a key and a value to every place. If it is skipped, so is the
            // pass that would read them.
            None => unsafe { Sorted::uninit(rows.keys, true, PAIRS) }?,
        };
        scratch.run::<K, V, V, PAIRS>(rows.or(&partly), pass(number), &mut out)?;
        spare = partly.replace(out);
    }
    drop(spare);
    // SAFETY: the last pass is never skipped.
    let mut out = unsafe { Sorted::uninit(rows.keys, keep_keys, PAIRS) }?;
    scratch.run::<K, V, W, PAIRS>(rows.or(&partly), pass(last), &mut out).map(|()| out)
}

impl<'a, K: Element, V: Element> Rows<'a, K, V> {
    /// These rows, or what the last pass made of them.
    fn or(self, partly: &'a Option<Sorted<K, V>>) -> Self {
        let Some(Sorted { keys, values }) = partly else { return self };
        Self { keys: Line::of(keys), values: Flat::of(values), ..self }
    }
}

/// The memory that the passes of a radix sort share.
struct Scratch {
    /// For each row, digit and chunk, the number of such keys.
    counts: RocArray<u32>,
    /// The keys' [extremes](digits::widened), or nothing if no pass may be skipped.
    extremes: RocArray<u64>,
    /// An empty array, for the passes that do not read the extremes or do not write them.
    none: RocArray<u64>,
}

impl Scratch {
    #[track_caller]
    fn run<K, V, W, const PAIRS: bool>(
        &mut self,
        rows: Rows<'_, K, V>,
        pass: Pass,
        out: &mut Sorted<K, W>,
    ) -> Result<()>
    where
        K: Primitive,
        V: Value + AsPrimitive<W>,
        W: Value,
        usize: AsPrimitive<V>,
    {
        let (Self { counts, extremes, none }, device) = (self, rows.keys.device());
        // The first pass writes the extremes, and the others read them.
        let (known, found) = if pass.shift == 0 { (&*none, extremes) } else { (&*extremes, none) };
        if device.is_cpu() {
            cpu::count(*rows.keys.stored(), pass, known, found, counts)?;
            cpu::distribute(rows, pass, known, &running_totals(counts)?, out)
        } else {
            radix::count(rows.keys, pass, known, found, counts)?;
            radix::distribute::<K, V, W, PAIRS>(rows, pass, known, &running_totals(counts)?, out)
        }
    }
}

/// Sorts with each key's position in its row as its value.
#[track_caller]
fn with_positions<K: Primitive>(
    keys: Line<'_, K>,
    len: usize,
    keep_keys: bool,
) -> Result<Sorted<K, u64>> {
    if u32::try_from(len).is_ok() {
        sort::<K, u32, u64, true>(Rows { keys, values: keys.empty(), len }, keep_keys)
    } else {
        sort::<K, u64, u64, true>(Rows { keys, values: keys.empty(), len }, keep_keys)
    }
}

fn row_len(operation: &str, shape: &[usize]) -> Result<usize> {
    let missing = || Error::shape(format!("`{operation}` needs an axis, but the shape is []"));
    shape.last().copied().ok_or_else(missing)
}

/// Sorts `keys`, which have `shape`, along its last axis.
#[track_caller]
pub(super) fn rows_of_keys<T: Ordered>(keys: Flat<'_, T>, shape: &[usize]) -> Result<RocArray<T>> {
    let len = row_len("sorted", shape)?;
    with_primitive!(T as K, {
        let rows = Rows { keys: Line::Stored(keys.bits()), values: keys.empty(), len };
        let sorted = sort::<K, u32, u32, false>(rows, true)?;
        // SAFETY: each result is one of the keys.
        unsafe { relabel(sorted.keys, shape) }
    })
}

#[track_caller]
pub(super) fn sorted<T: Ordered>(keys: &Expr<'_, T>) -> Result<RocArray<T>> {
    rows_of_keys(Flat::of(&Input::new(keys)?.dense()?), keys.shape()?)
}

#[track_caller]
pub(super) fn argsort<T: Ordered>(keys: &Expr<'_, T>) -> Result<RocArray<usize>> {
    let (shape, len) = (keys.shape()?, row_len("argsort", keys.shape()?)?);
    order_of(Line::of(&Input::new(keys)?.dense()?), len, shape)
}

/// As [`argsort`], but a GPU's kernels compute the keys as they read them. They are slow to compile,
/// so this is only for the library's own few expressions, each of which reads an array.
#[track_caller]
pub(super) fn argsort_computed<T: Ordered>(keys: &Expr<'_, T>) -> Result<RocArray<usize>> {
    let (shape, len) = (keys.shape()?, row_len("argsort", keys.shape()?)?);
    order_of(Source::new(keys)?.line(), len, shape)
}

#[track_caller]
fn order_of<T: Ordered>(keys: Line<'_, T>, len: usize, shape: &[usize]) -> Result<RocArray<usize>> {
    let order = with_primitive!(T as K, with_positions::<K>(keys.bits(), len, false)?.values);
    // SAFETY: any 64 bits are a `usize`.
    unsafe { relabel(order, shape) }
}

/// All of `keys` in order as one line, and the position that each comes from.
#[track_caller]
pub(super) fn with_order<T: Ordered>(keys: Flat<'_, T>) -> Result<(RocArray<T>, RocArray<usize>)> {
    with_primitive!(T as K, {
        let sorted = with_positions::<K>(Line::Stored(keys.bits()), keys.len, true)?;
        // SAFETY: each sorted key is one of the keys, and any 64 bits are a `usize`.
        unsafe { Ok((relabel(sorted.keys, &[keys.len])?, relabel(sorted.values, &[keys.len])?)) }
    })
}

#[track_caller]
pub(super) fn by_key<T: Ordered, U: Element>(
    keys: &Expr<'_, T>,
    values: &Expr<'_, U>,
) -> Result<(RocArray<T>, RocArray<U>)> {
    let (shape, other) = (values.shape()?, keys.shape()?);
    if shape != other {
        let reason =
            format!("`sorted_by_key`: the shape is {shape:?} but that of the keys is {other:?}");
        return Err(Error::shape(reason));
    }
    let (len, values) = (row_len("sorted_by_key", shape)?, Input::new(values)?);
    let keys = Input::beside(values.device(), "sorted_by_key", keys)?.dense()?;
    with_primitive!(T as K, {
        let (keys, values) = carrying::<K, U>(Flat::of(&keys).bits(), values, len)?;
        // SAFETY: each result is one of the keys.
        Ok((unsafe { relabel(keys, shape) }?, values))
    })
}

/// Numbers of four or eight bytes travel with their keys. Other values are gathered at the end.
#[track_caller]
fn carrying<K: Primitive, U: Element>(
    keys: Flat<'_, K>,
    values: Input<'_, U>,
    len: usize,
) -> Result<(RocArray<K>, RocArray<U>)> {
    by_scalar!(U {
        I32 | U32 | F32 => carrying_bits::<K, U, u32>(keys, &values.dense()?, len),
        I64 | U64 | F64 => carrying_bits::<K, U, u64>(keys, &values.dense()?, len),
        _ => {
            let Sorted { keys, values: order } = with_positions(Line::Stored(keys), len, true)?;
            let lanes = Lanes { outer: keys.len() / len.max(1), len, inner: 1 };
            Ok((keys, gathered(&values.view(), lanes, Flat::of(&order), true, values.shape())?))
        },
    })
}

#[track_caller]
fn carrying_bits<K: Primitive, U: Element, V: Value + AsPrimitive<V>>(
    keys: Flat<'_, K>,
    values: &Input<'_, U>,
    len: usize,
) -> Result<(RocArray<K>, RocArray<U>)>
where
    usize: AsPrimitive<V>,
{
    let rows = Rows { keys: Line::Stored(keys), values: Flat::of(values).bits(), len };
    let sorted = sort::<K, V, V, true>(rows, true)?;
    // SAFETY: each result is one of the values.
    Ok((sorted.keys, unsafe { relabel(sorted.values, values.shape()) }?))
}
