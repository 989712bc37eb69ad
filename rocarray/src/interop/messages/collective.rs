//! Operations that every rank takes part in.

use mpi::Rank;
use mpi::collective::SystemOperation;
use mpi::datatype::SystemDatatype;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::ArrayCommunicator;
use super::window::{Access, Span, through};
use crate::base::element::Scalar;
use crate::interop::number::Number;
use crate::{Complex, Error, Result};

/// How [`ArrayCommunicator::all_reduce`], which has an example, combines the ranks' elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum, in the elements' own type.
    Sum,
    /// The product, in the elements' own type.
    Product,
    /// The least, or whether all are true. The MPI library decides what a NaN does.
    Min,
    /// The greatest, or whether any is true. The MPI library decides what a NaN does.
    Max,
}

/// MPI's names for a reduction, unless it would end the job on it.
fn translate(number: Number, reduction: Reduction) -> Result<(SystemDatatype, SystemOperation)> {
    let ordered = matches!(reduction, Reduction::Min | Reduction::Max);
    let ty = match (number.part, number.complex) {
        (Scalar::Bool, _) if ordered => bool::equivalent_datatype(),
        (Scalar::I8, _) => i8::equivalent_datatype(),
        (Scalar::I16, _) => i16::equivalent_datatype(),
        (Scalar::I32, _) => i32::equivalent_datatype(),
        (Scalar::I64, _) => i64::equivalent_datatype(),
        (Scalar::U8, _) => u8::equivalent_datatype(),
        (Scalar::U16, _) => u16::equivalent_datatype(),
        (Scalar::U32, _) => u32::equivalent_datatype(),
        (Scalar::U64, _) => u64::equivalent_datatype(),
        (Scalar::F32, false) => f32::equivalent_datatype(),
        (Scalar::F64, false) => f64::equivalent_datatype(),
        (Scalar::F32, true) if !ordered => Complex::<f32>::equivalent_datatype(),
        (Scalar::F64, true) if !ordered => Complex::<f64>::equivalent_datatype(),
        _ => return Err(Error::invalid(format!("MPI has no `{reduction:?}` of {number}"))),
    };
    let operation = match reduction {
        Reduction::Sum => SystemOperation::sum(),
        Reduction::Product => SystemOperation::product(),
        Reduction::Min if number.part == Scalar::Bool => SystemOperation::logical_and(),
        Reduction::Max if number.part == Scalar::Bool => SystemOperation::logical_or(),
        Reduction::Min => SystemOperation::min(),
        Reduction::Max => SystemOperation::max(),
    };
    Ok((ty, operation))
}

/// What all ranks must have in common in a collective call, beside its name.
#[derive(Clone, Copy, Default)]
pub(super) struct Terms {
    /// The call's other arguments, or a hash of them.
    pub argument: u64,
    pub len: usize,
    pub kind: u64,
    /// A hash of those lengths of the arrays that must be equal.
    pub shape: u64,
}

impl Terms {
    fn of(span: &Span<'_>, argument: u64) -> Self {
        Self { argument, len: span.view.len(), kind: span.kind, shape: 0 }
    }
}

impl ArrayCommunicator {
    /// Gives `ready` if every rank is ready for the same call, and else fails on every rank. MPI
    /// would hang, end the job, or give a wrong result. Once this returns, all ranks are in the call,
    /// so its blocking steps hold up no message that some rank is waiting for.
    pub(super) fn agree<R>(&mut self, name: &str, ready: Result<(Terms, R)>) -> Result<R> {
        let own = match &ready {
            &Ok((Terms { argument, len, kind, shape }, _)) => {
                let call = xxh3_64_with_seed(name.as_bytes(), argument);
                [-1, call as i64, len as i64, kind as i64, shape as i64]
            }
            Err(_) => [self.rank.into(), 0, 0, 0, 0],
        };
        // The greatest of a word's complements gives its least.
        let (words, mut most) = ([own, own.map(|word| !word)], [[0i64; 5]; 2]);
        mpi::request::scope(|scope| {
            let (own, all) = (words.as_flattened(), most.as_flattened_mut());
            let request =
                self.post.ranks.immediate_all_reduce_into(scope, own, all, SystemOperation::max());
            let mut request = Some(request);
            self.post.poll_until(|_| {
                request = request.take().and_then(|request| request.test().err());
                request.is_none()
            });
        });
        let (most, least, (_, ready)) = (most[0], most[1].map(|word| !word), ready?);
        match (0..5).find(|&word| most[word] != least[word]) {
            None => Ok(ready),
            Some(0) => Err(Error::invalid(format!("`{name}` failed on rank {}", most[0]))),
            Some(1) => Err(Error::invalid(format!("`{name}`: the ranks ask for different things"))),
            Some(2) => Err(Error::shape(format!(
                "`{name}`: the ranks' arrays have from {} to {} elements",
                least[2], most[2]
            ))),
            Some(3) => Err(Error::invalid(format!("`{name}`: the ranks' element types differ"))),
            Some(_) => {
                Err(Error::shape(format!("`{name}`: the ranks' shapes do not fit together")))
            }
        }
    }

    /// Gives `outcome` if it is good on every rank, and else fails on every rank.
    pub(super) fn share_outcome<R>(&mut self, name: &str, outcome: Result<R>) -> Result<R> {
        self.agree(name, outcome.map(|value| (Terms::default(), value)))
    }

    /// `spans` holds the rank's share, the place for the result and their elements' type.
    ///
    /// # Safety
    /// The second span must be held exclusively, and have the type and the length of the first.
    #[track_caller]
    pub(super) unsafe fn reduce(
        &mut self,
        spans: Result<(Span<'_>, Span<'_>, Number)>,
        reduction: Reduction,
    ) -> Result<()> {
        self.check([])?;
        let ready = spans.and_then(|(share, result, number)| {
            let names = translate(number, reduction)?;
            let source = self.windows.open_to_reduce(share, Access::Read)?;
            let target = self.windows.open_to_reduce(result, Access::Write)?;
            Ok((Terms::of(&share, reduction as u64), (source, target, names)))
        });
        let (source, target, (ty, operation)) = self.agree("all_reduce", ready)?;
        let size = source.span.element_size;
        through("MPI_Allreduce", [Some(&source), Some(&target)], || {
            // SAFETY: the caller holds the span, and MPI gives it values of its own type.
            for (from, mut to) in source.sources(ty, size).zip(unsafe { target.targets(ty, size) })
            {
                self.post.ranks.all_reduce_into(&from, &mut to, operation);
            }
        })?;
        // SAFETY: MPI has filled the target, which the caller holds.
        unsafe { self.windows.close(source).and(self.windows.close(target)) }
    }

    /// # Safety
    /// The span must be held exclusively.
    #[track_caller]
    pub(super) unsafe fn spread(&mut self, span: Result<Span<'_>>, root: Rank) -> Result<()> {
        self.check([])?;
        let access = if root == self.rank { Access::Read } else { Access::Write };
        let ready = self.check([root]).and(span);
        let ready = ready
            .and_then(|span| Ok((Terms::of(&span, root as u64), self.windows.open(span, access)?)));
        let window = self.agree("broadcast", ready)?;
        through("MPI_Bcast", [Some(&window), None], || {
            // SAFETY: the caller holds the span, and the ranks have agreed on its kind.
            for mut piece in unsafe { window.targets(u8::equivalent_datatype(), 1) } {
                self.post.ranks.process_at_rank(root).broadcast_into(&mut piece);
            }
        })?;
        // SAFETY: MPI has filled the window if it was to, and the caller holds it.
        unsafe { self.windows.close(window) }
    }
}
