//! Expressions that are made of several operands, laid side by side.

use super::arrange;
use super::lazy::{Expr, Operand};
use super::node::{Built, Content, here, parent};
use crate::array::axes::check_axis;
use crate::array::dims::Dims;
use crate::array::owned::RocArray;
use crate::{Element, Error, Result};

/// Several [`Operand`]s: an array or a `Vec` of one kind, a tuple of up to eight of any kinds, or a
/// reference to a `Vec` of arrays.
///
/// ```
/// # use rocarray::{prelude::*, Operands};
/// fn rows<'a>(parts: impl Operands<'a, i32>) -> Expr<'a, i32> {
///     Expr::stack(0, parts)
/// }
/// let x = RocArray::from(&[1, 2]);
/// assert_eq!(rows((&x, x.reverse(0)?, &x * 10)).to_vec()?, [1, 2, 2, 1, 10, 20]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of operands of `{T}`",
    note = "write a tuple such as `(&a, b.t(), &c * 2.0)`, an array such as `[&a, &b]`, or a `Vec`"
)]
pub trait Operands<'a, T: Element> {
    #[doc(hidden)]
    fn into_exprs(self) -> Vec<Expr<'a, T>>;
}

impl<'a, T: Element, A: Operand<'a, T>, const N: usize> Operands<'a, T> for [A; N] {
    fn into_exprs(self) -> Vec<Expr<'a, T>> {
        self.map(A::into_expr).into()
    }
}

impl<'a, T: Element, A: Operand<'a, T>> Operands<'a, T> for Vec<A> {
    fn into_exprs(self) -> Vec<Expr<'a, T>> {
        self.into_iter().map(A::into_expr).collect()
    }
}

impl<'a, T: Element> Operands<'a, T> for &'a Vec<RocArray<T>> {
    fn into_exprs(self) -> Vec<Expr<'a, T>> {
        self.iter().map(Operand::into_expr).collect()
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<'a, T: Element, $first: Operand<'a, T>, $($rest: Operand<'a, T>),*> Operands<'a, T>
            for ($first, $($rest),*)
        {
            #[allow(non_snake_case, reason = "each operand has its type's name")]
            fn into_exprs(self) -> Vec<Expr<'a, T>> {
                let ($first, $($rest),*) = self;
                vec![$first.into_expr(), $($rest.into_expr()),*]
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);

impl<'a, T: Element> Expr<'a, T> {
    /// Arrays, views and expressions end to end along `axis`. Their other axes must agree.
    ///
    /// This fuses with what is around it, and suits a few parts. [`RocArray::concatenate`]
    /// takes any number.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[1, 2, 3]);
    /// let periodic = Expr::concatenate(0, (x.at(s![-1..]), &x, x.slice(s![..1])?));
    /// assert_eq!(periodic.to_vec()?, [3, 1, 2, 3, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn concatenate(axis: usize, parts: impl Operands<'a, T>) -> Self {
        Self::new(end_to_end("concatenate", axis, &parts.into_exprs()))
    }

    /// The same for parts of one shape, along a new axis at position `axis`.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let x = RocArray::from(&[1, 2]);
    /// assert_eq!(Expr::stack(LAST, (&x, -&x)).to_vec()?, [1, -1, 2, -2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn stack(axis: usize, parts: impl Operands<'a, T>) -> Self {
        let mut parts = parts.into_exprs();
        let shapes = parts.iter().filter_map(|part| part.shape().ok());
        if let Err(error) = here(check_fit("stack", shapes, None)) {
            let earlier = parts.iter().find_map(|part| part.built.clone().err());
            return Self::new(Err(earlier.unwrap_or(error.into())));
        }
        for part in &mut parts {
            *part = part.insert_axis(axis);
        }
        Self::new(end_to_end("stack", axis, &parts))
    }

    /// The coordinates of each point of a grid, as NumPy's `meshgrid` with `indexing="ij"`: line `k` runs
    /// along axis `k`. Nothing is copied. For NumPy's default in two dimensions, swap the lines and the results.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// let (y, x) = (RocArray::from(&[10, 20]), RocArray::from(&[1, 2, 3]));
    /// let [y, x] = Expr::meshgrid([&y, &x]);
    /// assert_eq!((y + x).to_vec()?, [11, 12, 13, 21, 22, 23]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn meshgrid<const N: usize>(lines: [impl Operand<'a, T>; N]) -> [Self; N] {
        let mut lines = lines.map(Operand::into_expr);
        let lens =
            lines.iter().map(|line| line.built.clone().map(|own| own.shape.iter().product()));
        let shape = match lens.collect::<std::result::Result<Dims, _>>() {
            Ok(shape) => shape,
            Err(error) => return [(); N].map(|()| Self::new(Err(error.clone()))),
        };
        for (axis, line) in lines.iter_mut().enumerate() {
            let own: Dims =
                (0..N).map(|other| if other == axis { shape[axis] } else { 1 }).collect();
            *line = line.reshape(&own[..]).broadcast(&shape[..]);
        }
        lines
    }
}

/// `name` is what the user called.
#[track_caller]
pub(in crate::array) fn end_to_end<'a, T: Element>(
    name: &str,
    axis: usize,
    parts: &[Expr<'a, T>],
) -> Built<'a> {
    let nodes =
        parts.iter().map(|part| part.built.clone()).collect::<std::result::Result<Vec<_>, _>>()?;
    let (axis, shape) = here(joined_shape(name, axis, nodes.iter().map(|node| &node.shape[..])))?;
    if let [only] = parts {
        return only.built.clone();
    }
    let (mut whole, mut start) = (arrange::zero::<T>(&[]), 0);
    // A part without elements still decides the device, and passes on its marks.
    for (part, node) in parts.iter().zip(&nodes).filter(|(_, node)| node.shape.contains(&0)) {
        let zeros = Content::Scalar(arrange::zero_words::<T>());
        whole = parent(name, node.ty, shape.clone(), zeros, &[&part.built, &whole]);
    }
    for (part, node) in parts.iter().zip(&nodes).filter(|(_, node)| !node.shape.contains(&0)) {
        whole = arrange::overlay(&part.built, axis, start, shape.clone(), &whole);
        start += node.shape[axis];
    }
    whole
}

/// The position of `axis`, and the shape of parts that lie end to end along it.
pub(in crate::array) fn joined_shape<'s>(
    name: &str,
    axis: usize,
    shapes: impl Iterator<Item = &'s [usize]> + Clone,
) -> Result<(usize, Dims)> {
    let axis = shapes.clone().next().map_or(Ok(0), |first| check_axis(name, axis, first))?;
    let mut shape = Dims::from_slice(check_fit(name, shapes.clone(), Some(axis))?);
    shape[axis] = shapes.map(|own| own[axis]).fold(0, usize::saturating_add);
    crate::array::dims::checked_len(&shape, 1)?;
    Ok((axis, shape))
}

/// The first of some shapes, if there is one and they agree on every axis but `free`.
pub(in crate::array) fn check_fit<'s>(
    name: &str,
    mut shapes: impl Iterator<Item = &'s [usize]>,
    free: Option<usize>,
) -> Result<&'s [usize]> {
    let a =
        shapes.next().ok_or_else(|| Error::shape(format!("`{name}` needs at least one array")))?;
    let differs = |b: &&[usize]| {
        a.len() != b.len() || (0..a.len()).any(|axis| a[axis] != b[axis] && Some(axis) != free)
    };
    match shapes.find(differs) {
        Some(b) => {
            Err(Error::shape(format!("`{name}`: shapes {a:?} and {b:?} do not fit together")))
        }
        None => Ok(a),
    }
}
