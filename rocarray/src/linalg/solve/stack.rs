//! Stacks of matrices: arrays whose last two axes are the matrices, and whose others are a batch.

use super::batched::{self, Effort, LEFT};
use crate::linalg::{ArrayLike, Evaluated, Field};
use crate::runtime::{Operation, capture};
use crate::{
    ArrayOps, ArrayView, Device, Element, Error, LAST, Numeric, Reductions, Result, RocArray, s,
};

/// The operand of a factorisation.
pub(super) struct Stack<'a, T> {
    pub batch: Batch,
    /// Of shape `[count, rows, columns]`.
    matrices: Evaluated<'a, T>,
    _whole: Operation,
}

impl<'a, T: Field> Stack<'a, T> {
    #[track_caller]
    pub fn of(operation: &'static str, a: &'a impl ArrayLike<T>) -> Result<Self> {
        Self::new(operation, Evaluated::new(a, None)?)
    }

    #[track_caller]
    pub fn new(operation: &'static str, a: Evaluated<'a, T>) -> Result<Self> {
        let view = a.view();
        let _whole = Operation::from_operands(&[view.buffer]);
        let (axes, [rows, columns]) = split(operation, view.shape())?;
        check_size(operation, [rows, columns])?;
        capture::need_results(format_args!("call `{operation}`"))?;
        let batch = Batch { operation, axes: axes.into(), device: view.device().clone() };
        let shape = [batch.count(), rows, columns];
        Ok(Self { batch, matrices: reshaped(a, &shape)?, _whole })
    }

    pub fn view(&self) -> ArrayView<'_, T> {
        self.matrices.view()
    }

    /// The rows and columns of each matrix.
    pub fn sides(&self) -> [usize; 2] {
        [1, 2].map(|axis| self.view().shape()[axis])
    }

    pub fn square_side(&self) -> Result<usize> {
        square_side(self.batch.operation, &self.batch.with(&self.sides()))
    }

    pub fn suits_kernel(&self, effort: Effort) -> bool {
        let [m, n] = self.sides();
        batched::suits(&self.batch.device, [self.batch.count(), m, n], effort)
    }

    /// A verdict of 0 for each matrix, if a kernel is to factor them. A single matrix goes to a library.
    pub fn verdicts(&self, effort: Effort) -> Result<Option<RocArray<u32>>> {
        let is_batched = !self.batch.axes.is_empty() && self.suits_kernel(effort);
        is_batched.then(|| self.batch.zeros(&[])).transpose()
    }

    /// Calls `alone` on each matrix that a kernel's `verdicts` have left to it, or on all if there
    /// are none. Gives the greatest verdict.
    #[track_caller]
    pub fn finish(
        &self,
        verdicts: Option<&RocArray<u32>>,
        mut alone: impl FnMut(usize, &ArrayView<'_, T>) -> Result<()>,
    ) -> Result<u32> {
        let greatest = verdicts.map_or(Ok(LEFT), |verdicts| verdicts.max())?;
        if greatest == LEFT {
            let verdicts = verdicts.map(RocArray::to_vec).transpose()?;
            let is_left = |&index: &usize| verdicts.as_ref().is_none_or(|all| all[index] == LEFT);
            for index in (0..self.batch.count()).filter(is_left) {
                let done = alone(index, &self.view().slice(s![index])?);
                done.map_err(|error| self.batch.blame(index, error))?;
            }
        }
        Ok(greatest)
    }
}

/// The leading axes of a stack.
#[derive(Clone)]
pub(super) struct Batch {
    pub operation: &'static str,
    pub axes: Vec<usize>,
    pub device: Device,
}

impl Batch {
    pub fn count(&self) -> usize {
        self.axes.iter().product()
    }

    /// The batch's axes, and then `each`.
    pub fn with(&self, each: &[usize]) -> Vec<usize> {
        [&self.axes, each].concat()
    }

    /// Zeros of the shape `each` for every matrix, along one leading axis.
    pub fn zeros<U: Element>(&self, each: &[usize]) -> Result<RocArray<U>> {
        RocArray::zeros_on(&self.device, &[&[self.count()], each].concat())
    }

    /// `results`, with the batch's axes in place of its first.
    pub fn shaped<U: Element>(&self, results: RocArray<U>) -> Result<RocArray<U>> {
        let shape = self.with(&results.shape()[1..]);
        results.reshape(shape)
    }

    /// Names the matrix that an error is about.
    pub fn blame(&self, index: usize, mut error: Error) -> Error {
        let (mut position, mut rest) = (self.axes.clone(), index);
        for len in position.iter_mut().rev() {
            (*len, rest) = (rest % *len, rest / *len);
        }
        match &mut error {
            Error::Singular { matrix, .. } | Error::NotPositiveDefinite { matrix, .. } => {
                *matrix = position;
            }
            Error::Invalid { reason } if !position.is_empty() => {
                *reason += &format!(", in matrix {position:?} of the stack");
            }
            _ => {}
        }
        error
    }
}

/// The batch's axes, and the rows and columns.
pub(super) fn split<'s>(operation: &str, shape: &'s [usize]) -> Result<(&'s [usize], [usize; 2])> {
    let sides = shape.split_last_chunk().map(|(batch, &sides)| (batch, sides));
    sides.ok_or_else(|| {
        Error::shape(format!("`{operation}` needs a matrix, but the shape is {shape:?}"))
    })
}

/// The libraries count a matrix's elements in 32 bits.
pub(super) fn check_size(operation: &str, sides: [usize; 2]) -> Result<()> {
    if i32::try_from(sides[0].saturating_mul(sides[1])).is_ok() {
        return Ok(());
    }
    let most = i32::MAX;
    Err(Error::shape(format!("`{operation}` takes at most {most} elements, not {sides:?}")))
}

pub(super) fn square_side(operation: &str, shape: &[usize]) -> Result<usize> {
    match split(operation, shape)?.1 {
        [rows, columns] if rows == columns => Ok(rows),
        _ => Err(Error::shape(format!(
            "`{operation}` needs a square matrix, but the shape is {shape:?}"
        ))),
    }
}

/// `a` under another shape. It is copied only if no view has that shape.
#[track_caller]
pub(super) fn reshaped<'a, T: Element>(
    a: Evaluated<'a, T>,
    shape: &[usize],
) -> Result<Evaluated<'a, T>> {
    let _whole = Operation::begin();
    let array = match a {
        Evaluated::Computed { array, .. } => array,
        Evaluated::Borrowed(view) => match view.reshape(shape) {
            Ok(view) => return Ok(Evaluated::Borrowed(view)),
            Err(_) => view.to_owned()?,
        },
    };
    Ok(Evaluated::Computed { array: array.reshape(shape)?, _whole })
}

/// `b` as a stack of matrices, if it is a right side for a `batch` of matrices, and the axes that
/// the two batches broadcast to. As in NumPy 2, `b` is a vector only if it has one axis.
pub(super) fn right_sides<'b, T: Element>(
    operation: &str,
    batch: &Batch,
    [rows, columns]: [usize; 2],
    b: &ArrayView<'b, T>,
) -> Result<(ArrayView<'b, T>, Vec<usize>)> {
    batch.device.check_same(b.device(), format_args!("`{operation}`"))?;
    let (own, a) = (&batch.axes, batch.with(&[rows, columns]));
    let sides = if b.shape().len() == 1 { b.insert_axis(1)? } else { b.clone() };
    let Some((others, _)) = sides.shape().split_last_chunk().filter(|(_, [len, _])| *len == rows)
    else {
        let is_vectors = b.shape().len() > 1 && b.shape().last() == Some(&rows) && !own.is_empty();
        let hint =
            if is_vectors { "; give a stack of vectors a last axis of length 1" } else { "" };
        return Err(Error::shape(format!(
            "`{operation}`: a matrix of shape {a:?} needs a vector or a matrix of {rows} rows, not shape {:?}{hint}",
            b.shape()
        )));
    };
    let axes = crate::broadcast_shapes(&[own, others]).map_err(|_| {
        Error::shape(format!(
            "`{operation}`: the leading axes of shapes {a:?} and {:?} do not broadcast",
            b.shape()
        ))
    })?;
    Ok((sides, axes))
}

/// Stores the result for matrix `index`.
#[track_caller]
pub(super) fn put<U: Element>(
    all: &mut RocArray<U>,
    index: usize,
    one: &RocArray<U>,
) -> Result<()> {
    if all.is_empty() { Ok(()) } else { all.assign_at(s![index], one) }
}

/// The transpose of each matrix.
pub(super) fn transposed<'a, T: Element>(a: &ArrayView<'a, T>) -> Result<ArrayView<'a, T>> {
    a.move_axis(LAST, LAST - 1)
}

/// The conjugate transpose of each matrix.
#[track_caller]
pub(super) fn adjoint<T: Field>(a: &RocArray<T>) -> Result<RocArray<T>> {
    transposed(&a.view())?.conj().eval()
}

/// The identity matrix, on `device`.
#[track_caller]
pub(super) fn identity<T: Numeric>(device: &Device, side: usize) -> Result<RocArray<T>> {
    let ones = (!RocArray::<bool>::zeros_on(device, &[])?).cast::<T>();
    ones.broadcast([side; 2]).triu(0).tril(0).eval()
}
