//! Messages between two ranks.
//!
//! A label goes before the elements. MPI would end the job on a message that is too long and
//! misread one of another type, and a receiver would wait for ever on a sender whose kernel failed.

use mpi::Rank;
use mpi::traits::{Communicator, Destination, Equivalence, Source};

use super::ArrayCommunicator;
use super::window::{Access, PIECE, Span, Window, through};
use crate::{Error, Result};

/// A version, the number of elements, their size and their kind.
type Label = [u64; 4];
const VERSION: u64 = 1;
/// From a sender that has no elements to send.
const FAILED: Label = [0; 4];

fn label(span: &Span<'_>) -> Label {
    [VERSION, span.view.len() as u64, span.element_size as u64, span.kind]
}

/// The other rank, and the array or what went wrong in packing it.
pub(super) type Side<'a> = Option<(Rank, Result<Span<'a>>)>;

impl ArrayCommunicator {
    /// Sends one array while it receives another. Once the ranks are valid, both messages pass
    /// whatever fails, so that the ranks stay in step. Gives the outcome of each half.
    ///
    /// # Safety
    /// The incoming span must be held exclusively.
    #[track_caller]
    pub(super) unsafe fn transfer(
        &mut self,
        outgoing: Side<'_>,
        incoming: Side<'_>,
    ) -> Result<(Result<()>, Result<()>)> {
        let ranks = [&outgoing, &incoming].map(|side| side.as_ref().map(|side| side.0));
        self.check(ranks.into_iter().flatten())?;
        let [to, from] = ranks;
        if (to == Some(self.rank)) != (from == Some(self.rank)) {
            return Err(Error::invalid(format!(
                "rank {} would wait for itself for ever; `exchange` can both send to it and receive",
                self.rank
            )));
        }
        let source = outgoing.map(|(_, span)| self.windows.open(span?, Access::Read)).transpose();
        let sent = source.as_ref().ok().and_then(Option::as_ref);
        let target = incoming.map(|(_, span)| {
            let span = span?;
            if let Some(sent) = sent {
                sent.span
                    .view
                    .buffer
                    .device()
                    .check_same(span.view.buffer.device(), "`exchange`")?;
            }
            self.windows.open(span, Access::Write)
        });
        let target = target.transpose();
        let filled = target.as_ref().ok().and_then(Option::as_ref);
        let own = sent.map_or(FAILED, |window| label(&window.span));
        let bytes = sent.map(|window| window.sources(u8::equivalent_datatype(), 1));
        let pieces: Vec<_> = bytes.into_iter().flatten().collect();
        let received = through("MPI message", [sent, filled], || {
            mpi::request::scope(|scope| {
                let requests = to.map(|to| {
                    let peer = self.ranks.process_at_rank(to);
                    let first = peer.immediate_send(scope, &own[..]);
                    (first, Vec::from_iter(pieces.iter().map(|x| peer.immediate_send(scope, x))))
                });
                // SAFETY: the caller holds the incoming span.
                let received = from.map_or(Ok(()), |from| unsafe { self.take(from, filled) });
                if let Some((first, rest)) = requests {
                    first.wait_without_status();
                    rest.into_iter().for_each(|request| request.wait_without_status());
                }
                received
            })
        })?;
        drop(pieces);
        // SAFETY: a target is closed only if it was filled, and the caller holds it.
        let mut close =
            |window: Option<_>| window.map_or(Ok(()), |w| unsafe { self.windows.close(w) });
        let sent = source.and_then(&mut close);
        Ok((sent, target.and_then(|target| received.and_then(|()| close(target)))))
    }

    /// Receives the next message from a rank: into `target` if it fits, and else to be dropped.
    ///
    /// # Safety
    /// The target's span must be held exclusively.
    unsafe fn take(&self, from: Rank, target: Option<&Window<'_>>) -> Result<()> {
        let (peer, mut theirs) = (self.ranks.process_at_rank(from), FAILED);
        peer.receive_into(&mut theirs[..]);
        if let Some(target) = target.filter(|target| label(&target.span) == theirs) {
            // SAFETY: the caller holds the span, and the label says that the values are of its kind.
            for mut piece in unsafe { target.targets(u8::equivalent_datatype(), 1) } {
                peer.receive_into(&mut piece);
            }
            return Ok(());
        }
        let [version, len, size, kind] = theirs;
        if theirs != FAILED && version != VERSION {
            return Err(Error::invalid(format!("rank {from} runs another version of rocarray")));
        }
        let bytes = (len * size) as usize;
        let mut scrap = vec![0u8; bytes.min(PIECE)];
        for _ in 0..bytes.div_ceil(PIECE) {
            peer.receive_into(&mut scrap[..]);
        }
        Err(match target.map(|target| target.span) {
            Some(Span { view, kind: wanted, .. }) if kind == wanted => Error::shape(format!(
                "rank {from} sent {len} elements, but shape {:?} has {}",
                view.shape,
                view.len()
            )),
            _ if theirs == FAILED => {
                Error::invalid(format!("rank {from} failed to send its array"))
            }
            _ => Error::invalid(format!("rank {from} sent elements of another type")),
        })
    }
}
