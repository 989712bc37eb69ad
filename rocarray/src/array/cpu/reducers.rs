//! The built-in reductions, as loops for the CPU and as names of their twins in `reducers.h`.

use super::loops::{prefetch_after, vectorised};
use super::math::{is_nan, maximum, minimum};
use crate::Element;
use crate::array::expr::op::keyed_by_name;
use crate::array::numeric::{Float, Number, Ordered, cast};
use crate::kernel::element_fn::ElementFn;
use std::marker::PhantomData;

/// How many running results a block is dealt to.
const LANES: usize = 32;

pub(crate) trait Fold {
    type In: Element;
    /// The running result.
    type Acc: Copy;
    type Out: Element;
    /// The name in reports, and the template in `reducers.h`.
    const NAMES: [&'static str; 2];

    fn lift(x: Self::In, position: usize) -> Self::Acc;
    fn combine(x: Self::Acc, y: Self::Acc) -> Self::Acc;
    fn finish(acc: Self::Acc) -> Self::Out;

    /// The result of elements from position `first` on. There is at least one.
    #[inline(always)]
    fn fold(xs: &[Self::In], first: usize) -> Self::Acc {
        in_lanes(xs, |x| Self::lift(x, first), Self::combine)
    }
}

#[inline(always)]
fn in_lanes<T: Copy, A: Copy>(xs: &[T], lift: impl Fn(T) -> A, combine: impl Fn(A, A) -> A) -> A {
    let (chunks, rest) = xs.as_chunks::<LANES>();
    let Some((first, chunks)) = chunks.split_first() else {
        return xs[1..].iter().fold(lift(xs[0]), |acc, &x| combine(acc, lift(x)));
    };
    let mut lanes = [lift(first[0]); LANES];
    for lane in 1..LANES {
        lanes[lane] = lift(first[lane]);
    }
    for chunk in chunks {
        prefetch_after(chunk);
        let mut lane = 0;
        while lane < LANES {
            lanes[lane] = combine(lanes[lane], lift(chunk[lane]));
            lane += 1;
        }
    }
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
    }
    rest.iter().fold(lanes[0], |acc, &x| combine(acc, lift(x)))
}

pub(crate) struct Sum<T>(PhantomData<T>);
pub(crate) struct Product<T>(PhantomData<T>);
pub(crate) struct Extreme<T, const MAX: bool>(PhantomData<T>);
pub(crate) struct Arg<T, const MAX: bool>(PhantomData<T>);
pub(crate) struct Variance<T>(PhantomData<T>);

/// The items of a reduction whose running result is one more element.
macro_rules! plain {
    ($names:expr, |$x:ident, $y:ident| $combine:expr) => {
        type In = T;
        type Acc = T;
        type Out = T;
        const NAMES: [&'static str; 2] = $names;
        #[inline(always)]
        fn lift(x: T, _: usize) -> T {
            x
        }
        #[inline(always)]
        fn combine($x: T, $y: T) -> T {
            $combine
        }
        #[inline(always)]
        fn finish(acc: T) -> T {
            acc
        }
    };
}

impl<T: Number> Fold for Sum<T> {
    plain!(["sum", "Sum"], |x, y| T::plus(x, y));
}

impl<T: Number> Fold for Product<T> {
    plain!(["product", "Product"], |x, y| T::times(x, y));
}

impl<T: Ordered, const MAX: bool> Fold for Extreme<T, MAX> {
    plain!(if MAX { ["max", "Max"] } else { ["min", "Min"] }, |x, y| match MAX {
        true => maximum(x, y),
        false => minimum(x, y),
    });
}

/// Whether `x` is the extreme `best` of some elements that it is among.
#[inline(always)]
fn reaches<T: Ordered>(x: T, best: T) -> bool {
    (x == best) | is_nan(x)
}

impl<T: Ordered, const MAX: bool> Fold for Arg<T, MAX> {
    type In = T;
    type Acc = (T, usize);
    type Out = usize;
    const NAMES: [&'static str; 2] = if MAX { ["argmax", "ArgMax"] } else { ["argmin", "ArgMin"] };

    #[inline(always)]
    fn lift(x: T, position: usize) -> (T, usize) {
        (x, position)
    }

    #[inline(always)]
    fn combine(x: (T, usize), y: (T, usize)) -> (T, usize) {
        let best = Extreme::<T, MAX>::combine(x.0, y.0);
        if reaches(x.0, best) && (x.1 < y.1 || !reaches(y.0, best)) { x } else { y }
    }

    fn finish(acc: (T, usize)) -> usize {
        acc.1
    }

    #[inline(always)]
    fn fold(xs: &[T], first: usize) -> (T, usize) {
        let best = Extreme::<T, MAX>::fold(xs, first);
        let misses =
            |chunk: &&[T; LANES]| !chunk.iter().fold(false, |any, &x| any | reaches(x, best));
        let skipped = LANES * xs.as_chunks().0.iter().take_while(misses).count();
        (best, first + skipped + xs[skipped..].iter().take_while(|&&x| !reaches(x, best)).count())
    }
}

/// The count, the mean, and the sum of squared distances from it.
impl<T: Float> Fold for Variance<T> {
    type In = T;
    type Acc = [T; 3];
    type Out = T;
    const NAMES: [&'static str; 2] = ["variance", "Variance"];

    #[inline(always)]
    fn lift(x: T, _: usize) -> [T; 3] {
        // NaN for an infinity, as on every other path.
        [cast(1u8), x, T::minus(x, x)]
    }

    #[inline(always)]
    fn combine([m, x, p]: [T; 3], [n, y, q]: [T; 3]) -> [T; 3] {
        let (count, gap) = (T::plus(m, n), T::minus(y, x));
        let shift = T::times(gap, ratio(n, count));
        [count, T::plus(x, shift), T::plus(T::plus(p, q), T::times(shift, T::times(gap, m)))]
    }

    fn finish([count, _, squares]: [T; 3]) -> T {
        ratio(squares, count)
    }

    #[inline(always)]
    fn fold(xs: &[T], first: usize) -> [T; 3] {
        let count = cast(xs.len());
        let mean = ratio(Sum::<T>::fold(xs, first), count);
        [count, mean, in_lanes(xs, |x| T::times(T::minus(x, mean), T::minus(x, mean)), T::plus)]
    }
}

#[inline(always)]
fn ratio<T: Float>(x: T, y: T) -> T {
    T::quotient(x, y).unwrap_or(x)
}

/// A [`Fold`] without its types. Every pointer is aligned, and no two regions overlap.
pub(super) struct Loops {
    /// Folds each of `rows` consecutive rows of `len` elements, the first at position `first`.
    pub fold: unsafe fn(xs: *const u8, rows: usize, len: usize, first: usize, accs: *mut u8),
    /// Makes a running result of each of `len` elements, all at the same position.
    pub lift: unsafe fn(xs: *const u8, len: usize, position: usize, accs: *mut u8),
    pub merge: unsafe fn(accs: *mut u8, others: *const u8, len: usize),
    pub finish: unsafe fn(accs: *const u8, len: usize, out: *mut u8),
}

/// Runs `$body` for each `$i` below `$len`, as a loop of a [`Loops`].
macro_rules! each {
    ($i:ident in $len:ident, $body:expr) => {
        vectorised(
            #[inline(always)]
            move || {
                for $i in 0..$len {
                    // SAFETY: a loop of a `Loops` is called with as many values as it is told of.
                    unsafe { $body }
                }
            },
        )
    };
}

impl Loops {
    const fn of<F: Fold>() -> Self {
        Self {
            fold: |xs, rows, len, first, accs| {
                let (xs, accs) = (xs.cast::<F::In>(), accs.cast::<F::Acc>());
                each!(i in rows, *accs.add(i) = F::fold(std::slice::from_raw_parts(xs.add(i * len), len), first));
            },
            lift: |xs, len, position, accs| {
                let (xs, accs) = (xs.cast::<F::In>(), accs.cast::<F::Acc>());
                each!(i in len, *accs.add(i) = F::lift(*xs.add(i), position));
            },
            merge: |accs, others, len| {
                let (accs, others) = (accs.cast::<F::Acc>(), others.cast::<F::Acc>());
                each!(i in len, *accs.add(i) = F::combine(*accs.add(i), *others.add(i)));
            },
            finish: |accs, len, out| {
                let (accs, out) = (accs.cast::<F::Acc>(), out.cast::<F::Out>());
                each!(i in len, *out.add(i) = F::finish(*accs.add(i)));
            },
        }
    }
}

/// A reduction as data.
#[derive(Clone, Copy)]
pub(crate) struct Reducer {
    pub name: &'static str,
    /// The template in `reducers.h`.
    pub cpp: &'static str,
    /// The size of a running result on the CPU. On a GPU it is no larger.
    pub acc_size: usize,
    /// A reducer has either loops or a user's operator.
    pub(super) loops: Option<&'static Loops>,
    pub user: Option<ElementFn>,
}

keyed_by_name!(Reducer);

impl Reducer {
    pub fn of<F: Fold>() -> Self {
        let ([name, cpp], loops) = (F::NAMES, Some(const { &Loops::of::<F>() }));
        Self { name, cpp, acc_size: size_of::<F::Acc>(), loops, user: None }
    }

    /// `operator` combines two elements of `size` bytes into a third.
    pub fn user(operator: ElementFn, size: usize) -> Self {
        Self { name: "reduce", cpp: "Plain", acc_size: size, loops: None, user: Some(operator) }
    }

    /// Whether the result is a position, so that the order of the axes matters.
    pub fn gives_position(&self) -> bool {
        self.name.starts_with("arg")
    }
}
