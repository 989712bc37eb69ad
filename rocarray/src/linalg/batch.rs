//! Rearranges the axes of a batch of products, so that it takes few calls and no copy.
//!
//! The layouts are those of `a`, `b` and the result, each with the whole batch's axes and then two
//! for its matrices. An operand that is broadcast along an axis has a stride of 0 there.

use smallvec::SmallVec;

use crate::array::Layout;

/// One loop of the product, and how far a turn of it moves in `a`, `b` and the result.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    steps: [isize; 3],
}

impl Axis {
    /// This axis and `inner` as one, if together they step evenly in all three arrays.
    fn around(self, inner: Self) -> Option<Self> {
        let even =
            inner.steps.map(|step| step.checked_mul(inner.len as isize)) == self.steps.map(Some);
        let steps = if inner.len == 1 { self.steps } else { inner.steps };
        (even || inner.len == 1).then_some(Self { len: self.len * inner.len, steps })
    }
}

/// The same product with as few batch axes as its strides allow, but at least one. The longest
/// comes last. Each layout has the elements that it had, and matrices that are still `usable`.
///
/// An axis along which `b` is broadcast can join the rows, and one along which `a` is can join the
/// columns. Any two can join each other.
pub(super) fn simplified(layouts: [&Layout; 3], usable: &dyn Fn(&Layout) -> bool) -> [Layout; 3] {
    let ([a, b, c], rank) = (layouts, layouts[2].shape.len() - 2);
    let (down, across) = (rank, rank + 1);
    let rows = Axis { len: c.shape[down], steps: [a.strides[down], 0, c.strides[down]] };
    let columns = Axis { len: c.shape[across], steps: [0, b.strides[across], c.strides[across]] };
    let inner = Axis { len: a.shape[across], steps: [a.strides[across], b.strides[down], 0] };
    let build = |batch: &[Axis], [rows, columns]: [Axis; 2]| {
        let matrices = [[rows, inner], [inner, columns], [rows, columns]];
        [0, 1, 2].map(|which| {
            let axes = || batch.iter().chain(&matrices[which]);
            let shape = axes().map(|axis| axis.len).collect();
            let strides = axes().map(|axis| axis.steps[which]).collect();
            Layout { offset: layouts[which].offset, shape, strides }
        })
    };
    let axis = |at: usize| Axis { len: c.shape[at], steps: layouts.map(|one| one.strides[at]) };
    let mut batch: SmallVec<[Axis; 4]> = (0..rank).map(axis).filter(|axis| axis.len > 1).collect();
    // In this order, an axis comes after any that it can go around.
    batch.sort_unstable_by_key(|axis| axis.steps[2].unsigned_abs());
    let mut merged = SmallVec::<[Axis; 4]>::new();
    for axis in batch {
        match merged.last_mut().and_then(|last| Some((axis.around(*last)?, last))) {
            Some((both, last)) => *last = both,
            None => merged.push(axis),
        }
    }
    // A side of length 1 can take any axis, so the longest asks first.
    merged.sort_unstable_by_key(|axis| std::cmp::Reverse(axis.len));
    let mut sides = [rows, columns];
    merged.retain(|axis| {
        let joined = [(0, 1), (1, 0)].into_iter().find_map(|(side, shared)| {
            let mut joined = sides;
            joined[side] = axis.around(sides[side]).filter(|_| axis.steps[shared] == 0)?;
            build(&[], joined).iter().all(usable).then_some(joined)
        });
        joined.map(|joined| sides = joined).is_none()
    });
    if merged.is_empty() {
        merged.push(Axis { len: 1, steps: [0; 3] });
    }
    merged.reverse();
    build(&merged, sides)
}

/// Whether to make a call for each index of all but the last batch axis, as BLAS and the tuned
/// kernels need. If such calls are many and small, one launch of a simpler kernel is quicker.
pub(super) fn is_worth_calls([a, _, c]: [&Layout; 3]) -> bool {
    let (outer, each) = c.shape.split_at(c.shape.len() - 3);
    let terms = each.iter().product::<usize>().saturating_mul(a.shape[a.shape.len() - 1]);
    outer.iter().product::<usize>() <= 16 || terms >= 1 << 24
}

/// `layout`, which is not empty, with each of its elements once.
pub(super) fn distinct(layout: &Layout) -> Layout {
    without_repeats(layout, layout.shape.len())
}

/// `layout`, which is not empty, with each of its matrices once.
pub(super) fn distinct_matrices(layout: &Layout) -> Layout {
    without_repeats(layout, layout.shape.len() - 2)
}

/// Keeps one index of each of the first `axes` along which `layout` is broadcast.
fn without_repeats(layout: &Layout, axes: usize) -> Layout {
    let mut distinct = layout.clone();
    for axis in (0..axes).filter(|&axis| layout.strides[axis] == 0) {
        distinct.narrow(axis, 0, 1, 1);
    }
    distinct
}

/// The operands and the layouts of a product with one batch axis. Kernels write along rows, so a
/// column-major result is found as `cᵀ = bᵀ aᵀ`.
pub(super) fn by_rows<B>([a, b]: [B; 2], stacks: [&Layout; 3]) -> ([B; 2], [Layout; 3]) {
    let mut stacks = stacks.map(Layout::clone);
    if !(stacks[2].shape[1] > 1 && stacks[2].strides[1] == 1 && stacks[2].strides[2] > 1) {
        return ([a, b], stacks);
    }
    for stack in &mut stacks {
        stack.shape.swap(1, 2);
        stack.strides.swap(1, 2);
    }
    stacks.swap(0, 1);
    ([b, a], stacks)
}

/// The [`parts`] of the three layouts of a product.
pub(super) fn all_parts(layouts: [&Layout; 3], rank: usize) -> impl Iterator<Item = [Layout; 3]> {
    let [a, b, c] = layouts.map(|layout| parts(layout, rank));
    a.zip(b).zip(c).map(|((a, b), c)| [a, b, c])
}

/// The parts of `layout` that have its last `rank` axes, in row-major order. If it has fewer axes,
/// the one part gains some of length 1.
fn parts(layout: &Layout, rank: usize) -> impl Iterator<Item = Layout> {
    let outer = layout.shape.len().saturating_sub(rank);
    let extra = rank + outer - layout.shape.len();
    (0..layout.shape[..outer].iter().product()).map(move |index| Layout {
        offset: match layout.len() {
            0 => 0,
            _ => layout.offset.wrapping_add_signed(offset_of(
                index,
                &layout.shape[..outer],
                &layout.strides,
            )),
        },
        shape: std::iter::repeat_n(1, extra).chain(layout.shape[outer..].iter().copied()).collect(),
        strides: std::iter::repeat_n(0, extra)
            .chain(layout.strides[outer..].iter().copied())
            .collect(),
    })
}

/// How far the element at row-major position `index` of the leading axes `shape` is from the first.
pub(super) fn offset_of(mut index: usize, shape: &[usize], strides: &[isize]) -> isize {
    let mut offset = 0;
    for (len, stride) in shape.iter().zip(strides).rev() {
        offset += (index % len) as isize * stride;
        index /= len;
    }
    offset
}
