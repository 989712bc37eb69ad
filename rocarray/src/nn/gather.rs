//! The input of a convolution as a matrix that is never stored: a row for each position of the result,
//! and a column for each chunk of the terms of its sums. A chunk is some neighbouring channels, and
//! offsets count chunks.
//!
//! A chunk's place is the sum of its row's [`Place`] and its column's. That holds for the test for
//! padding too. Each padded axis has two fields in a word. One holds the tap minus the row's first tap
//! inside the input, and the other the row's last such tap minus the tap. Both are biased by a *guard*
//! bit, which therefore stays set unless the difference is negative.

use super::windows::{Axis, lengths};
use crate::array::Layout;
use crate::{DeviceStruct, roc_device};

/// The guard that a column past the last term clears.
const IS_TERM: u32 = 1 << 31;

/// What a row or a column adds to an element's place. Both sums wrap.
#[derive(Clone, Copy, DeviceStruct)]
#[repr(C, align(8))]
pub(super) struct Place {
    offset: u32,
    fields: u32,
}

/// One spatial axis of a [`Gather`].
#[derive(Clone, Copy, DeviceStruct)]
struct Side {
    /// The lengths of the input and of the result.
    len: u32,
    outputs: u32,
    taps: u32,
    stride: u32,
    dilation: u32,
    before: u32,
    /// The input's stride.
    step: u32,
    /// The guard of a field, and the lowest bit of this axis's fields. That is 0 if no tap is in the padding.
    guard: u32,
    unit: u32,
}

/// Where the matrix's elements lie in the memory that the input spans.
#[derive(Clone, Copy, DeviceStruct)]
pub(super) struct Gather {
    sides: [Side; 3],
    /// The offset of the input's first chunk, and the stride of its samples.
    first: u32,
    sample_step: u32,
    /// The chunks in a group of channels.
    inputs: u32,
    guards: u32,
    pub rows: u32,
    columns: u32,
}

impl Gather {
    /// For an input and a result with five axes, with the layout of the memory that the input spans. The
    /// input has elements, in chunks of `chunk`. It gives nothing if a place needs more than 32 bits.
    pub fn new(
        axes: [Axis; 3],
        groups: usize,
        chunk: usize,
        x: &Layout,
        out: &Layout,
    ) -> Option<(Self, Layout)> {
        let (inputs, step) =
            (x.shape[1] / groups / chunk, |axis: usize| (x.strides[axis] / chunk as isize) as u32);
        let small = |value: usize| u32::try_from(value).ok().filter(|&value| value < 1 << 31);
        let (mut first, mut span) = (0, 1);
        for (len, stride) in x.shape.iter().zip(&x.strides) {
            let reach = len.checked_sub(1)? * stride.unsigned_abs();
            (first, span) = (if *stride < 0 { first + reach } else { first }, span + reach);
        }
        let (mut guards, mut bits) = (IS_TERM, 0);
        let mut side = |i: usize| {
            let (Axis { taps, stride, dilation, before }, len) = (axes[i], x.shape[2 + i]);
            let last = small((out.shape[2 + i] - 1) * stride + (taps - 1) * dilation)? as usize;
            let (guard, mut unit) = (small(taps)?.next_power_of_two(), 0);
            if before > 0 || last >= len {
                let lowest = bits;
                bits += 2 * (guard.ilog2() + 1);
                unit = (bits <= IS_TERM.ilog2()).then(|| 1 << lowest)?;
                guards |= unit * guard * (1 + 2 * guard);
            }
            small(len + before)?;
            let [len, outputs, taps, stride, dilation, before] =
                [len, out.shape[2 + i], taps, stride, dilation, before].map(|value| value as u32);
            let step = step(2 + i);
            Some(Side { len, outputs, taps, stride, dilation, before, step, guard, unit })
        };
        let sides = [side(0)?, side(1)?, side(2)?];
        let [samples, _, depth, height, width] = lengths(out);
        let gather = Self {
            sides,
            first: (first / chunk) as u32,
            sample_step: step(0),
            inputs: small(inputs)?,
            guards,
            rows: small(samples * depth * height * width)?,
            columns: small(inputs * axes.iter().map(|axis| axis.taps).product::<usize>())?,
        };
        u32::try_from(span / chunk)
            .is_ok()
            .then(|| (gather, Layout::new(x.offset - first, &[span], &[1])))
    }
}

#[roc_device]
impl Side {
    /// Adds this axis to a row's place. It takes the lowest digit of `rest`, and gives the others.
    fn add_position(self, rest: u32, place: &mut Place) -> u32 {
        let outputs = self.outputs.max(1);
        let start = rest % outputs * self.stride;
        *place = place.moved(start.wrapping_sub(self.before).wrapping_mul(self.step), 0);
        if self.unit != 0 {
            let taps_before = |index: u32| {
                index.saturating_sub(start).div_ceil(self.dilation.max(1)).min(self.taps)
            };
            let (low, high) = (taps_before(self.before), taps_before(self.before + self.len));
            place.fields +=
                self.unit * (self.guard - low + 2 * self.guard * (self.guard + high - 1));
        }
        rest / outputs
    }

    fn add_tap(self, tap: u32, place: &mut Place) {
        let fields = (self.unit * tap).wrapping_mul(1u32.wrapping_sub(self.guard.wrapping_mul(2)));
        *place = place.moved((tap * self.dilation).wrapping_mul(self.step), fields);
    }
}

#[roc_device]
impl Place {
    fn moved(self, offset: u32, fields: u32) -> Self {
        Self { offset: self.offset.wrapping_add(offset), fields: self.fields.wrapping_add(fields) }
    }
}

#[roc_device]
impl Gather {
    /// The place of a row for one group of channels. Rows past the end repeat the last.
    pub fn row(self, group: u32, row: u32) -> Place {
        let ([a, b, c], mut place) = (self.sides, Place { offset: self.first, fields: IS_TERM });
        let rest = c.add_position(row.min(self.rows - 1), &mut place);
        let rest = b.add_position(rest, &mut place);
        let sample = a.add_position(rest, &mut place);
        let channels = group * self.inputs;
        place.moved(sample.wrapping_mul(self.sample_step).wrapping_add(channels), 0)
    }

    /// The place of a column. The columns run through the channels first, and then through the taps.
    pub fn column(self, column: u32) -> Place {
        if column >= self.columns {
            return Place { offset: 0, fields: IS_TERM };
        }
        let ([a, b, c], tap) = (self.sides, column / self.inputs);
        let mut place = Place { offset: column % self.inputs, fields: 0 };
        a.add_tap(tap / c.taps / b.taps, &mut place);
        b.add_tap(tap / c.taps % b.taps, &mut place);
        c.add_tap(tap % c.taps, &mut place);
        place
    }

    /// A chunk's number in the span, unless it is in the padding.
    pub fn find(self, row: Place, column: Place) -> Option<usize> {
        let place = row.moved(column.offset, column.fields);
        if !place.fields & self.guards == 0 { Some(place.offset as usize) } else { None }
    }
}
