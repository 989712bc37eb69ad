//! The built-in reductions, as loops for the CPU.

use super::blocks::{prefetch_after, vectorised};
use super::math::{is_nan, maximum, minimum};
use super::op::Op;
use crate::Element;
use crate::array::numeric::{Number, Ordered};
use crate::fusion::{Form, Kind, Loops, Reduction};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// How many running results a block is dealt to.
const LANES: usize = 32;

pub(crate) trait Fold {
    type In: Element;
    /// The running result.
    type Acc: Copy;
    type Out: Element;
    const REDUCTION: Reduction;
    /// The equal fields of a running result. A set of results has all its first fields, then all its
    /// second ones and so on, so that loops over it vectorise.
    const PLANES: usize = 1;

    fn lift(x: Self::In, position: usize) -> Self::Acc;
    fn combine(x: Self::Acc, y: Self::Acc) -> Self::Acc;
    /// The result of `count` elements.
    fn finish(acc: Self::Acc, count: usize) -> Self::Out;

    /// The result of elements from position `first` on. There is at least one.
    #[inline(always)]
    fn fold(xs: &[Self::In], first: usize) -> Self::Acc {
        in_lanes(xs, |x| Self::lift(x, first), Self::combine)
    }
}

#[inline(always)]
pub(super) fn in_lanes<T: Copy, A: Copy>(
    xs: &[T],
    lift: impl Fn(T) -> A,
    combine: impl Fn(A, A) -> A,
) -> A {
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

/// The items of a reduction whose running result is one more element.
macro_rules! plain {
    ($reduction:expr, |$x:ident, $y:ident| $combine:expr) => {
        type In = T;
        type Acc = T;
        type Out = T;
        const REDUCTION: Reduction = $reduction;
        #[inline(always)]
        fn lift(x: T, _: usize) -> T {
            x
        }
        #[inline(always)]
        fn combine($x: T, $y: T) -> T {
            $combine
        }
        #[inline(always)]
        fn finish(acc: T, _: usize) -> T {
            acc
        }
    };
}

impl<T: Number> Fold for Sum<T> {
    plain!(Reduction::Sum, |x, y| T::plus(x, y));
}

impl<T: Number> Fold for Product<T> {
    plain!(Reduction::Product, |x, y| T::times(x, y));
}

impl<T: Ordered, const MAX: bool> Fold for Extreme<T, MAX> {
    plain!(if MAX { Reduction::Max } else { Reduction::Min }, |x, y| match MAX {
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
    const REDUCTION: Reduction = if MAX { Reduction::ArgMax } else { Reduction::ArgMin };

    #[inline(always)]
    fn lift(x: T, position: usize) -> (T, usize) {
        (x, position)
    }

    #[inline(always)]
    fn combine(x: (T, usize), y: (T, usize)) -> (T, usize) {
        let best = Extreme::<T, MAX>::combine(x.0, y.0);
        if reaches(x.0, best) && (x.1 < y.1 || !reaches(y.0, best)) { x } else { y }
    }

    fn finish(acc: (T, usize), _: usize) -> usize {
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

/// Running result `i` of the `len` at `accs`.
///
/// # Safety
/// It must have been written by [`put`], with the same `len`.
#[inline(always)]
unsafe fn get<F: Fold>(accs: *const u8, len: usize, i: usize) -> F::Acc {
    let (mut acc, size) = (MaybeUninit::<F::Acc>::uninit(), size_of::<F::Acc>() / F::PLANES);
    // SAFETY: the caller vouches for each plane, and together they fill the result.
    unsafe {
        let mut plane = 0;
        while plane < F::PLANES {
            let field = acc.as_mut_ptr().cast::<u8>().add(plane * size);
            field.copy_from_nonoverlapping(accs.add((plane * len + i) * size), size);
            plane += 1;
        }
        acc.assume_init()
    }
}

/// Writes running result `i` of the `len` at `accs`.
///
/// # Safety
/// `accs` must have room for `len` results, and `i` must be below that.
#[inline(always)]
unsafe fn put<F: Fold>(accs: *mut u8, len: usize, i: usize, acc: F::Acc) {
    let (mut plane, size) = (0, size_of::<F::Acc>() / F::PLANES);
    while plane < F::PLANES {
        // SAFETY: the field lies within `acc`, and the caller vouches for its place.
        unsafe {
            let field = (&raw const acc).cast::<u8>().add(plane * size);
            field.copy_to_nonoverlapping(accs.add((plane * len + i) * size), size);
        }
        plane += 1;
    }
}

const fn loops<F: Fold>() -> Loops {
    assert!(size_of::<F::Acc>().is_multiple_of(F::PLANES));
    Loops {
        acc_size: size_of::<F::Acc>(),
        fold: |xs, rows, len, first, accs| {
            let xs = xs.cast::<F::In>();
            each!(i in rows, {
                let row = std::slice::from_raw_parts(xs.add(i * len), len);
                put::<F>(accs, rows, i, F::fold(row, first));
            });
        },
        lift: |xs, len, position, accs| {
            let xs = xs.cast::<F::In>();
            each!(i in len, put::<F>(accs, len, i, F::lift(*xs.add(i), position)));
        },
        absorb: |xs, len, position, accs| {
            let xs = xs.cast::<F::In>();
            each!(i in len, {
                let acc = F::combine(get::<F>(accs, len, i), F::lift(*xs.add(i), position));
                put::<F>(accs, len, i, acc);
            });
        },
        merge: |accs, others, len| {
            each!(i in len, {
                let acc = F::combine(get::<F>(accs, len, i), get::<F>(others, len, i));
                put::<F>(accs, len, i, acc);
            });
        },
        finish: |accs, len, count, out| {
            let out = out.cast::<F::Out>();
            each!(i in len, *out.add(i) = F::finish(get::<F>(accs, len, i), count));
        },
    }
}

pub(crate) fn reduction<F: Fold>() -> Op {
    let form = Form::Fold(const { &loops::<F>() });
    Op { name: F::REDUCTION.name(), kind: Kind::Reduce(F::REDUCTION), form }
}
