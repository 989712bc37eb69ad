//! Kernels that factor a whole stack of small matrices in one launch, on every back end.
//!
//! The vendors' batched routines neither scale a matrix nor find that it is singular to working
//! precision, and several of them are missing from one vendor or the other. These kernels do both for
//! the ordinary matrix. Any other gets the verdict [`LEFT`], and goes through the code for a single
//! matrix, which has the last word on it and words its error.
//!
//! Every stack here has the shape `[count, rows, columns]`, and is not empty.

mod elimination;
mod reflections;
mod regularity;
mod rotations;
mod substitution;
mod team;

use super::decompose::Factors;
use super::singular::PROBES;
use super::stack::transposed;
use crate::linalg::Field;
use crate::{ArrayOps, ArrayView, ArrayViewMut, Device, DeviceStruct, Result, RocArray, s};
use substitution::Split;
use team::{Needs, Teams};

/// The verdict on a matrix whose solutions need iterative refinement. That on most is 0.
const REFINED: u32 = 1;
/// The verdict on a matrix for which a kernel's results mean nothing.
pub(super) const LEFT: u32 = 2;

/// What a matrix's memory stands for, which also decides how it is factored.
#[derive(Clone, Copy, PartialEq, DeviceStruct)]
pub(super) enum Structure {
    General,
    /// Only the lower triangle is read.
    Hermitian,
    Lower,
    Upper,
}

/// How much work a kernel does on a matrix, in units of an elimination.
#[derive(Clone, Copy)]
pub(super) enum Effort {
    Direct = 1,
    Iterative = 16,
}

/// Whether a kernel is quicker for a stack of this shape than a library's call for each matrix.
pub(super) fn suits(device: &Device, [count, m, n]: [usize; 3], effort: Effort) -> bool {
    // The error of a work-item's sum grows with its length. A GPU gives each matrix one compute unit.
    let (longest, most) =
        if device.is_cpu() { (512, 1 << 19) } else { (1 << 14, count.min(64) << 22) };
    count * m * n > 0 && m.max(n) <= longest && m * n * m.min(n) * effort as usize <= most
}

/// Launches a kernel whose first parameters are its teams and the array that their workspaces spill into.
macro_rules! launch {
    ($device:expr, $count:expr, $needs:expr, $($kernel:ident)::+($($argument:expr),*)) => {{
        let teams = Teams::new::<T>($device, $count, $needs);
        let (shared, spilled) = teams.memory::<T>($device);
        let mut spill = RocArray::<T>::zeros_on($device, &[spilled])?;
        if spilled == 0 {
            $($kernel)::+::<T, false>(teams, &mut spill, $($argument),*).shared_len(shared).launch(teams.grid())
        } else {
            $($kernel)::+::<T, true>(teams, &mut spill, $($argument),*).shared_len(shared).launch(teams.grid())
        }
    }};
}

fn sides<T: Field>(a: &ArrayView<'_, T>) -> [usize; 3] {
    [0, 1, 2].map(|axis| a.shape()[axis])
}

/// The triangular factors of a stack of square matrices.
pub(super) struct Packed<T> {
    structure: Structure,
    factors: RocArray<T>,
    /// See [`elimination`].
    lines: RocArray<i16>,
}

impl<T: Field> Packed<T> {
    /// The factors are those of the scaled matrices if they are to [`solve`](Self::solve), and else
    /// those of the matrices as they are.
    #[track_caller]
    pub fn new(
        structure: Structure,
        solves: bool,
        a: &ArrayView<'_, T>,
        verdicts: &mut RocArray<u32>,
    ) -> Result<Self> {
        let (device, [count, side, _]) = (a.device(), sides(a));
        // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
        let mut factors = unsafe { RocArray::uninit_on(device, a.shape()) }?;
        let mut lines = RocArray::zeros_on(device, &[count, 3, side])?;
        launch!(
            device,
            count,
            Needs { sides: [side, side + PROBES], private: 0, breadth: [1, side], depth: 16 },
            elimination::factor(structure, solves, a, &mut factors, &mut lines, verdicts)
        )?;
        Ok(Self { structure, factors, lines })
    }

    /// `matrices` are those that were factored. They are needed if any verdict is above 0.
    #[track_caller]
    pub fn solve(
        &self,
        verdicts: &RocArray<u32>,
        matrices: Option<&RocArray<T>>,
        b: &ArrayView<'_, T>,
    ) -> Result<RocArray<T>> {
        let Self { structure, factors, lines } = self;
        let (device, [count, side, width]) = (b.device(), sides(b));
        let span = width.min(32);
        let split = Split { parts: width.div_ceil(span), span };
        // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
        let mut x = unsafe { RocArray::uninit_on(device, b.shape()) }?;
        let matrices = matrices.unwrap_or(factors);
        // With few right sides, only the work-items down can share the work.
        let depth = if span < 8 { 4 } else { 64 };
        launch!(
            device,
            count * split.parts,
            Needs { sides: [side, 0], private: 2, breadth: [span; 2], depth },
            substitution::solutions(
                *structure, split, factors, lines, verdicts, matrices, b, &mut x
            )
        )?;
        Ok(x)
    }

    /// Cholesky's factor, or the lower one of matrices that were not scaled.
    #[track_caller]
    pub fn lower(&self) -> Result<RocArray<T>> {
        let ([count, side, _], is_lu) =
            (sides(&self.factors.view()), self.structure == Structure::General);
        // SAFETY: the kernel writes every element, and the array is dropped unread after an error.
        let mut l = unsafe { RocArray::uninit_on(self.factors.device(), self.factors.shape()) }?;
        elimination::lower_factors(is_lu, &self.factors, &self.lines, &mut l)
            .launch([side, side, count])?;
        Ok(l)
    }

    /// The upper factor of matrices that were not scaled.
    #[track_caller]
    pub fn upper(&self) -> Result<RocArray<T>> {
        (&self.factors).triu(0).eval()
    }

    /// The row of its matrix that each row of the factors came from.
    #[track_caller]
    pub fn rows(&self) -> Result<RocArray<usize>> {
        (&self.lines).at(s![.., elimination::ORDER]).cast().eval()
    }
}

/// The mantissas and the exponents of the determinants. They are right for any matrix.
#[track_caller]
pub(super) fn determinants<T: Field>(a: &ArrayView<'_, T>) -> Result<(RocArray<T>, RocArray<i32>)> {
    let (device, [count, side, _]) = (a.device(), sides(a));
    let mut lines = RocArray::zeros_on(device, &[count, 3, side])?;
    let mut mantissas = RocArray::zeros_on(device, &[count])?;
    let mut exponents = RocArray::zeros_on(device, &[count])?;
    launch!(
        device,
        count,
        Needs { sides: [side; 2], private: 0, breadth: [1, side], depth: 16 },
        elimination::determinants(a, &mut lines, &mut mantissas, &mut exponents)
    )?;
    Ok((mantissas, exponents))
}

/// `out` must start as zeros, here and below.
#[track_caller]
pub(super) fn qr<T: Field>(
    a: &ArrayView<'_, T>,
    out: &mut Factors<T>,
    verdicts: &mut RocArray<u32>,
) -> Result<()> {
    reflect(a, &mut out.left.view_mut(), &mut out.right, verdicts)
}

#[track_caller]
fn reflect<T: Field>(
    a: &ArrayView<'_, T>,
    q: &mut ArrayViewMut<'_, T>,
    r: &mut RocArray<T>,
    verdicts: &mut RocArray<u32>,
) -> Result<()> {
    let [count, m, n] = sides(a);
    let needs = Needs { sides: [m + 2, n], private: 1, breadth: [1, n], depth: 16 };
    launch!(a.device(), count, needs, reflections::qr(a, q, r, verdicts))
}

#[track_caller]
fn rotate<T: Field>(
    structure: Structure,
    a: &ArrayView<'_, T>,
    columns: &mut RocArray<T>,
    values: &mut RocArray<T::Real>,
    vectors: &mut ArrayViewMut<'_, T>,
    verdicts: &mut RocArray<u32>,
) -> Result<()> {
    let [count, m, n] = sides(a);
    let sides = [m + vectors.shape()[1] + 1, n];
    let needs = Needs { sides, private: 0, breadth: [1, n.div_ceil(2)], depth: 32 };
    launch!(
        a.device(),
        count,
        needs,
        rotations::jacobi(structure, a, columns, values, vectors, verdicts)
    )
}

#[track_caller]
pub(super) fn eigh<T: Field>(
    a: &ArrayView<'_, T>,
    Factors { left, values, right }: &mut Factors<T>,
    verdicts: &mut RocArray<u32>,
) -> Result<()> {
    rotate(Structure::Hermitian, a, right, values, &mut left.view_mut(), verdicts)
}

#[track_caller]
pub(super) fn svd<T: Field>(
    a: &ArrayView<'_, T>,
    Factors { left, values, right }: &mut Factors<T>,
    verdicts: &mut RocArray<u32>,
) -> Result<()> {
    let (device, [count, m, n]) = (a.device(), sides(a));
    // The factors of a wide matrix are those of its transpose, transposed and in the other order.
    let (left, right) = (left.view_mut(), right.permute_mut([0, 2, 1])?);
    let (tall, mut u, mut v) =
        if m < n { (transposed(a)?, right, left) } else { (a.clone(), left, right) };
    let mut columns = RocArray::zeros_on(device, u.shape())?;
    rotate(Structure::General, &tall, &mut columns, values, &mut v, verdicts)?;
    if u.is_empty() {
        return Ok(());
    }
    // QR gives the direction of each column, and an orthogonal one for each that is negligible.
    reflect(&columns.view(), &mut u, &mut RocArray::zeros_on(device, &[count, 0, 0])?, verdicts)
}
