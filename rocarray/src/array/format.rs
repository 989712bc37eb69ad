//! Printing, in NumPy's style. Only the elements that are shown leave the device.

use super::owned::RocArray;
use super::view::{ArrayView, ArrayViewMut};
use super::{digits, transfer};
use crate::runtime::Reporting;
use crate::{Element, Result};
use std::fmt::{self, Debug, Display, Formatter};

/// Arrays with more elements than this are abridged, unless the format has `#`.
const ABRIDGE_ABOVE: usize = 1000;
/// How many positions an abridged axis shows at each end.
const EDGE: usize = 3;
/// Where long rows wrap.
const LINE_WIDTH: usize = 75;

/// The text of the elements to show, in row-major order.
struct Cells {
    texts: Vec<String>,
    /// For each axis, the number of positions shown and whether there is a gap in their middle.
    axes: Vec<(usize, bool)>,
}

impl Cells {
    fn fetch<T: Element>(
        view: &ArrayView<'_, T>,
        abridge: bool,
        text: impl Fn(&T) -> String,
    ) -> Result<Self> {
        // An abridged axis becomes two: which end, and the position within that end.
        let mut shown = view.clone();
        let mut axes = Vec::new();
        for (axis, &len) in view.shape().iter().enumerate().rev() {
            let has_gap = abridge && len > 2 * EDGE;
            if has_gap {
                let layout = &mut shown.layout;
                layout.shape[axis] = EDGE;
                layout.shape.insert(axis, 2);
                layout.strides.insert(axis, layout.strides[axis] * (len - EDGE) as isize);
            }
            axes.insert(0, (if has_gap { 2 * EDGE } else { len }, has_gap));
        }
        Ok(Self {
            texts: transfer::to_vec(&shown, Reporting::Preview)?.iter().map(text).collect(),
            axes,
        })
    }

    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.texts.is_empty() {
            return f.write_str("[]");
        }
        let widest = self.texts.iter().map(|text| text.chars().count()).max();
        self.write_axis(f, &self.texts, 0, widest.max(f.width()).unwrap_or(0))
    }

    fn write_axis(
        &self,
        f: &mut Formatter<'_>,
        texts: &[String],
        axis: usize,
        width: usize,
    ) -> fmt::Result {
        let Some(&(count, has_gap)) = self.axes.get(axis) else {
            return write!(f, "{:>width$}", texts[0]);
        };
        let inner_axes = self.axes.len() - axis - 1;
        let line_break = format!(",{}{}", "\n".repeat(inner_axes.max(1)), " ".repeat(axis + 1));
        let per_line = (LINE_WIDTH.saturating_sub(axis + 1) / (width + 2)).max(1);
        f.write_str("[")?;
        for (position, part) in texts.chunks(texts.len() / count).enumerate() {
            let separator =
                if inner_axes > 0 || position % per_line == 0 { &line_break } else { ", " };
            if position > 0 {
                f.write_str(separator)?;
            }
            if has_gap && position == EDGE {
                write!(f, "...{separator}")?;
            }
            self.write_axis(f, part, axis + 1, width)?;
        }
        f.write_str("]")
    }
}

fn write_elements<T: Element>(
    view: &ArrayView<'_, T>,
    f: &mut Formatter<'_>,
    text: fn(&T, Option<usize>) -> String,
) -> fmt::Result {
    let (abridge, precision) = (view.len() > ABRIDGE_ABOVE && !f.alternate(), f.precision());
    match Cells::fetch(view, abridge, |value| text(value, precision)) {
        Ok(cells) => cells.write(f),
        // `fmt::Error` would make `println!` panic, and would lose the report.
        Err(error) => write!(f, "<{error}>"),
    }
}

macro_rules! formats {
    ($($t:ty),*) => {$(
        /// Waits for the elements and prints them. Precision and width apply to each element, and
        /// `{:#}` prints all of a large array.
        impl<T: Element + Display> Display for $t {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write_elements(&self.view(), f, digits::display)
            }
        }

        /// Like `Display`, followed by the shape and the device.
        impl<T: Element + Debug> Debug for $t {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write_elements(&self.view(), f, digits::debug)?;
                write!(f, ", shape={:?}, device={}", self.shape(), self.device())
            }
        }
    )*};
}

formats!(RocArray<T>, ArrayView<'_, T>, ArrayViewMut<'_, T>);
