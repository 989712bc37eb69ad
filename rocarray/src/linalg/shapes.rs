//! NumPy's rules for the shapes of a product.

use smallvec::SmallVec;

use super::batch;
use crate::array::Layout;
use crate::{ArrayView, Element, Error, Result};

type Dims = SmallVec<[usize; 4]>;

/// A product of `m`×`k` and `k`×`n` matrices for each index of `batch`.
#[derive(Clone)]
pub(super) struct Shapes {
    pub batch: Dims,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub result: Dims,
}

impl Shapes {
    pub fn of(a: &[usize], b: &[usize]) -> Result<Self> {
        let fail =
            |why: &str| Error::shape(format!("cannot `matmul` shapes {a:?} and {b:?}: {why}"));
        let ((a_batch, m, k), (b_batch, inner, n)) = match (a, b) {
            ([], _) | (_, []) => return Err(fail("each needs at least one axis")),
            _ => (
                if let [batch @ .., m, k] = a {
                    (batch, Some(*m), *k)
                } else {
                    (&a[..0], None, a[0])
                },
                if let [batch @ .., k, n] = b {
                    (batch, *k, Some(*n))
                } else {
                    (&b[..0], b[0], None)
                },
            ),
        };
        if k != inner {
            return Err(fail(&format!("the inner lengths {k} and {inner} differ")));
        }
        let (long, short) =
            if a_batch.len() < b_batch.len() { (b_batch, a_batch) } else { (a_batch, b_batch) };
        let mut batch = Dims::from_slice(long);
        for (len, &other) in batch.iter_mut().rev().zip(short.iter().rev()) {
            if *len == 1 {
                *len = other;
            } else if other != 1 && other != *len {
                return Err(fail("their leading axes do not broadcast"));
            }
        }
        let result = batch.iter().copied().chain(m).chain(n).collect();
        Ok(Self { batch, m: m.unwrap_or(1), n: n.unwrap_or(1), k, result })
    }

    /// The whole batch's axes, and then these.
    pub fn whole(&self, sides: [usize; 2]) -> Dims {
        self.batch.iter().copied().chain(sides).collect()
    }

    /// The operands with the whole batch's axes, and two for their matrices.
    pub fn broadcast<'a, T: Element>(
        &self,
        a: &ArrayView<'a, T>,
        b: &ArrayView<'a, T>,
    ) -> Result<[ArrayView<'a, T>; 2]> {
        let b = if b.shape().len() == 1 { &b.insert_axis(1)? } else { b };
        let Self { m, n, k, .. } = *self;
        Ok([a.broadcast(&self.whole([m, k])[..])?, b.broadcast(&self.whole([k, n])[..])?])
    }

    /// The [simplified](batch::simplified) layouts of the operands and of a row-major result, which is not
    /// empty, for kernels that take any strides.
    pub fn stacks<T: Element>(
        &self,
        a: &ArrayView<'_, T>,
        b: &ArrayView<'_, T>,
    ) -> Result<[Layout; 3]> {
        let [a, b] = self.broadcast(a, b)?;
        let c = Layout::row_major(self.whole([self.m, self.n]).into_iter().collect());
        Ok(batch::simplified([&a.layout, &b.layout, &c], &|_| true))
    }
}
