//! The views of an expression.

use super::arrange;
use super::lazy::Expr;
use crate::Element;
use crate::array::dims::IntoDims;
use crate::array::slice::SliceItem;

/// Wraps lines of an example about the expression `e`.
macro_rules! example {
    ($($line:literal)*) => {
        concat!(
            "\n```\n# use rocarray::prelude::*;\n",
            "let m = RocArray::from(&[1i32, 2, 3, 4, 5, 6]).reshape([2, 3])?;\nlet e = &m * 10;\n",
            $($line, "\n",)*
            "# Ok::<(), rocarray::Error>(())\n```"
        )
    };
}

impl<T: Element> Expr<'_, T> {
    /// The elements that [`s!`](crate::s) selects. No others are computed.
    #[doc = example!("assert_eq!(e.slice(s![1, ..;2]).to_vec()?, [40, 60]);")]
    #[track_caller]
    pub fn slice(&self, items: impl AsRef<[SliceItem]>) -> Self {
        Self::new(arrange::view(&self.built, &|layout| layout.slice(items.as_ref())))
    }

    /// The transpose: the axes in reverse order.
    #[doc = example!("assert_eq!(e.t().to_vec()?, [10, 40, 20, 50, 30, 60]);")]
    #[track_caller]
    pub fn t(&self) -> Self {
        Self::new(arrange::view(&self.built, &|layout| Ok(layout.transpose())))
    }

    /// The same values, whose axis `i` is axis `axes[i]` of these.
    #[doc = example!("assert_eq!(e.permute([1, 0]).shape()?, [3, 2]);")]
    #[track_caller]
    pub fn permute(&self, axes: impl IntoDims) -> Self {
        let axes = axes.into_dims();
        Self::new(arrange::view(&self.built, &|layout| layout.permute(&axes)))
    }

    /// The same values in row-major order, under another shape. Unlike a view's, it suits any strides.
    #[doc = example!("assert_eq!(e.t().reshape(6).slice(s![..3]).to_vec()?, [10, 40, 20]);")]
    #[track_caller]
    pub fn reshape(&self, shape: impl IntoDims) -> Self {
        Self::new(arrange::reshape(&self.built, shape.into_dims()))
    }

    /// The values repeated to fill `shape`, by NumPy's rules.
    #[doc = example!("assert_eq!(e.broadcast([4, 2, 3]).sum()?, 840);")]
    #[track_caller]
    pub fn broadcast(&self, shape: impl IntoDims) -> Self {
        let shape = shape.into_dims();
        Self::new(arrange::view(&self.built, &|layout| {
            layout.broadcast(shape.clone(), size_of::<T>())
        }))
    }

    /// The values backwards along `axis`.
    #[doc = example!("assert_eq!(e.reverse(1).to_vec()?, [30, 20, 10, 60, 50, 40]);")]
    #[track_caller]
    pub fn reverse(&self, axis: usize) -> Self {
        Self::new(arrange::view(&self.built, &|layout| layout.reverse(axis)))
    }

    /// The same values, with a new axis of length 1 at position `axis`. After a reduction, this
    /// lines the result up with the array that it came from.
    #[doc = example!("assert_eq!((&e - e.min_axis(1).insert_axis(1)).to_vec()?, [0, 10, 20, 0, 10, 20]);")]
    #[track_caller]
    pub fn insert_axis(&self, axis: usize) -> Self {
        Self::new(arrange::view(&self.built, &|layout| layout.insert_axis(axis)))
    }

    /// The same values without `axes`, which must have length 1.
    #[doc = example!("assert_eq!(e.slice(s![..1]).squeeze(0).shape()?, [3]);")]
    #[track_caller]
    pub fn squeeze(&self, axes: impl IntoDims) -> Self {
        let axes = axes.into_dims();
        Self::new(arrange::view(&self.built, &|layout| layout.squeeze(&axes)))
    }

    /// The same values, in which axis `from` has position `to`, and the others keep their order.
    #[doc = example!("assert_eq!(e.move_axis(0, LAST).shape()?, [3, 2]);")]
    #[track_caller]
    pub fn move_axis(&self, from: usize, to: usize) -> Self {
        Self::new(arrange::view(&self.built, &|layout| layout.move_axis(from, to)))
    }
}
