//! Joins the operands of a sum of products, two at a time.

use std::cmp::Reverse;

use super::order::{Set, next_pair, pairs, set_of, size};
use super::{Sum, product};
use crate::array::here;
use crate::runtime::Operation;
use crate::{ArrayOps, Error, Expr, Number, Reductions, Result, RocArray, s};

/// A product of more operands is evaluated, to stay far inside the limits on an expression.
const MOST_LAZY_FACTORS: usize = 8;

/// An operand, or the product of several, with a different index for each axis. No axis has length 1.
struct Term<'a, T> {
    values: Expr<'a, T>,
    indices: Vec<usize>,
    /// How many arrays `values` multiplies.
    factors: usize,
}

#[track_caller]
pub(super) fn evaluate<T: Number>(sum: &Sum, operands: Vec<Expr<'_, T>>) -> Result<RocArray<T>> {
    let Sum { lens, inputs, output } = sum;
    if lens.len() > Set::BITS as usize {
        let reason =
            format!("a sum of products has at most {} indices, not {}", Set::BITS, lens.len());
        return here(Err(Error::shape(reason)));
    }
    let _whole = Operation::begin();
    let shape: Vec<_> = output.iter().map(|&index| lens[index]).collect();
    let output: Vec<_> = output.iter().copied().filter(|&index| lens[index] != 1).collect();
    let mut terms = Vec::new();
    for (values, indices) in operands.into_iter().zip(inputs) {
        terms.push(Term::new(values, indices)?);
    }
    // A sum of no terms is zero even beside a NaN, so no partial sum may be multiplied further.
    if terms.len() == 1 || lens.contains(&0) {
        return fused(&terms, &output).eval()?.reshape(shape);
    }
    // An index that only one operand has is summed over first.
    for position in 0..terms.len() {
        let term = terms.remove(position);
        let kept = term.among(needed(&terms, &output));
        let is_summed = kept.len() < term.indices.len();
        terms.insert(
            position,
            if is_summed { Term::of(fused(&[term], &kept).eval()?, kept) } else { term },
        );
    }
    loop {
        let sets: Vec<_> = terms.iter().map(Term::set).collect();
        let [first, second] = next_pair(&sets, set_of(&output), lens);
        let (b, a) = (terms.remove(second), terms.remove(first));
        if terms.is_empty() {
            return joined([a, b], &output, lens)?.reshape(shape);
        }
        let (needed, shared) = (needed(&terms, &output), a.set() & b.set());
        let indices = [a.among(needed & shared), a.among(!shared), b.among(!shared)].concat();
        let factors = a.factors + b.factors;
        terms.push(match shared & !needed == 0 && factors <= MOST_LAZY_FACTORS {
            true => Term { values: fused(&[a, b], &indices), indices, factors },
            false => Term::of(joined([a, b], &indices, lens)?, indices),
        });
    }
}

/// The indices that the result or one of the terms has.
fn needed<T: Number>(terms: &[Term<'_, T>], output: &[usize]) -> Set {
    terms.iter().fold(set_of(output), |set, term| set | term.set())
}

/// Those of `indices` that are in `set`.
fn among(indices: &[usize], set: Set) -> Vec<usize> {
    indices.iter().copied().filter(|index| set >> index & 1 == 1).collect()
}

/// Where each of `wanted` is in `indices`, if it is there.
fn positions(indices: &[usize], wanted: &[usize]) -> Vec<usize> {
    wanted.iter().filter_map(|index| indices.iter().position(|own| own == index)).collect()
}

impl<'a, T: Number> Term<'a, T> {
    /// Drops the axes of length 1, and takes the diagonal of those that share an index.
    #[track_caller]
    fn new(values: Expr<'a, T>, indices: &[usize]) -> Result<Self> {
        let shape = values.shape()?;
        let items: Vec<_> =
            shape.iter().flat_map(|&len| if len == 1 { s![0] } else { s![..] }).collect();
        let mut indices: Vec<_> =
            indices.iter().zip(shape).filter(|axis| *axis.1 != 1).map(|axis| *axis.0).collect();
        let mut values = values.slice(items);
        while let Some(pair) = pairs(indices.len()).find(|&[a, b]| indices[a] == indices[b]) {
            let others = (0..indices.len()).filter(|axis| !pair.contains(axis));
            values = values.permute(Vec::from_iter(others.clone().chain(pair))).diagonal(0);
            indices = others.chain([pair[0]]).map(|axis| indices[axis]).collect();
        }
        // In the order of memory, neighbouring axes can join into one side of a matrix with no copy.
        let mut axes = Vec::from_iter(0..indices.len());
        if let Some(view) = values.as_view() {
            axes.sort_by_key(|&axis| Reverse(view.strides()[axis].unsigned_abs()));
        }
        let indices = axes.iter().map(|&axis| indices[axis]).collect();
        Ok(Self { values: values.permute(axes), indices, factors: 1 })
    }

    fn of(array: RocArray<T>, indices: Vec<usize>) -> Self {
        Self { values: Expr::owning(array), indices, factors: 1 }
    }

    fn set(&self) -> Set {
        set_of(&self.indices)
    }

    fn among(&self, set: Set) -> Vec<usize> {
        among(&self.indices, set)
    }

    /// The values with an axis for each of `indices`, which has length 1 where the term lacks the index.
    #[track_caller]
    fn along(&self, indices: &[usize]) -> Expr<'a, T> {
        let mut values = self.values.permute(positions(&self.indices, indices));
        for (axis, _) in indices.iter().enumerate().filter(|axis| !self.indices.contains(axis.1)) {
            values = values.insert_axis(axis);
        }
        values
    }
}

/// The product of the terms, summed over every index that `output` lacks, as one expression.
#[track_caller]
fn fused<'a, T: Number>(terms: &[Term<'a, T>], output: &[usize]) -> Expr<'a, T> {
    let mut indices = output.to_vec();
    terms.iter().for_each(|term| indices.extend(term.among(!set_of(&indices))));
    let mut product = terms[0].along(&indices).cast::<T::Total>();
    for term in &terms[1..] {
        product = product * term.along(&indices).cast::<T::Total>();
    }
    match Vec::from_iter(output.len()..indices.len()) {
        summed if summed.is_empty() => product.cast(),
        summed => product.sum_axis(summed).cast(),
    }
}

/// The same as an array, for two terms that share every index which `output` lacks.
#[track_caller]
fn joined<T: Number>(
    terms: [Term<'_, T>; 2],
    output: &[usize],
    lens: &[usize],
) -> Result<RocArray<T>> {
    let ([a, b], kept) = (&terms, set_of(output));
    let (left, right) = (a.set(), b.set());
    let (rows, inner, columns) = (left & !right, left & !kept, right & !left);
    // Unless both are matrices, each element is used once, and memory bounds the speed.
    if rows == 0 || inner == 0 || columns == 0 {
        return fused(&terms, output).eval();
    }
    // Two of the three arrays share each side. If their orders differ, the smaller is copied.
    let side = |side: Set, [x, y]: [&[usize]; 2]| {
        among(if size(set_of(x), lens) >= size(set_of(y), lens) { x } else { y }, side)
    };
    let rows = side(rows, [&a.indices, output]);
    let inner = side(inner, [&a.indices, &b.indices]);
    let columns = side(columns, [&b.indices, output]);
    let batch = among(output, left & right);
    let shape = |indices: &[usize]| Vec::from_iter(indices.iter().map(|&index| lens[index]));
    // The indices of a stack of matrices, and its shape.
    let stack = |sides: [&[usize]; 2]| {
        let lens = sides.map(|side| shape(side).iter().product());
        ([&batch, sides[0], sides[1]].concat(), [&shape(&batch), &lens[..]].concat())
    };
    let [a_stack, b_stack, (indices, matrices)] =
        [stack([&rows, &inner]), stack([&inner, &columns]), stack([&rows, &columns])];
    let (a, b) = (a.along(&a_stack.0).reshape(a_stack.1), b.along(&b_stack.0).reshape(b_stack.1));
    product::arranged(&a, &b, &shape(output), &positions(output, &indices), &matrices)
}
