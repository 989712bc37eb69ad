//! Blocking messages between two ranks.

use mpi::Rank;

use super::ArrayCommunicator;
use super::packing::{pack, room, span, unpack};
use super::post::{Channel, Contents};
use super::window::{Access, Span, Window, through};
use crate::runtime::Operation;
use crate::{AsArray, AsArrayMut, Element, Error, Result};

/// The other rank, and the array or what went wrong in packing it.
type Side<'a> = Option<(Rank, Result<Span<'a>>)>;

/// The error for a message that does not fit an array of this shape and kind.
pub(super) fn misfit(from: Rank, theirs: Contents, shape: &[usize], kind: u64) -> Error {
    if theirs.kind != kind {
        return Error::invalid(format!("rank {from} sent elements of another type"));
    }
    let (len, own) = (theirs.len, shape.iter().product::<usize>());
    Error::shape(format!("rank {from} sent {len} elements, but shape {shape:?} has {own}"))
}

impl ArrayCommunicator {
    /// Sends one array while it receives another.
    #[track_caller]
    pub(super) fn pass<T: Element>(
        &mut self,
        channel: Channel,
        outgoing: Option<(Rank, &dyn AsArray<T>)>,
        incoming: Option<(Rank, &mut dyn AsArrayMut<T>)>,
    ) -> Result<()> {
        let _whole = Operation::begin();
        let packed = outgoing.map_or(Ok(None), |(_, array)| pack(array));
        let landing = incoming.as_ref().map_or(Ok(None), |(_, array)| room(&**array));
        let source = outgoing.map(|(to, array)| (to, span(array, &packed)));
        let target = incoming.as_ref().map(|(from, array)| (*from, span(&**array, &landing)));
        // SAFETY: the target's span is that of an array borrowed exclusively, or of a new one.
        let (sent, received) = unsafe { self.transfer(channel, source, target) }?;
        let unpacked = match (received, incoming) {
            (Ok(()), Some((_, array))) => unpack(landing, array),
            (other, _) => other,
        };
        sent.and(unpacked)
    }

    /// Once the ranks are valid, both messages pass whatever fails, so that the ranks stay in step.
    /// Gives the outcome of each half.
    ///
    /// # Safety
    /// The incoming span must be held exclusively.
    #[track_caller]
    unsafe fn transfer(
        &mut self,
        channel: Channel,
        outgoing: Side<'_>,
        incoming: Side<'_>,
    ) -> Result<(Result<()>, Result<()>)> {
        let peers @ [to, from] =
            [&outgoing, &incoming].map(|side| side.as_ref().map(|side| side.0));
        self.check(peers.into_iter().flatten())?;
        self.post.check_transfer(peers)?;
        let source = outgoing.map(|(_, span)| self.windows.open(span?, Access::Read)).transpose();
        let sent = source.as_ref().ok().and_then(Option::as_ref);
        let target = incoming.map(|(_, span)| {
            let span = span?;
            if let Some(sent) = sent {
                let device = sent.span.view.buffer.device();
                device.check_same(span.view.buffer.device(), "`exchange`")?;
            }
            self.windows.open(span, Access::Write)
        });
        let target = target.transpose();
        let filled = target.as_ref().ok().and_then(Option::as_ref);
        let contents = |window: Option<&Window<'_>>| window.map(|window| window.span.contents());
        let post = &mut self.post;
        let received = through("MPI message", [sent, filled], || {
            // SAFETY: both windows are open until the waits below, and the caller holds the target.
            let (send, receive) = unsafe {
                let (source, target) = (sent.map(Window::memory), filled.map(Window::memory));
                let send = to.map(|to| post.send((to, channel), contents(sent), source));
                (send, from.map(|from| post.receive((from, channel), contents(filled), target)))
            };
            send.into_iter().for_each(|send| post.dismiss(send));
            // Without a window, the error in opening it is returned instead.
            let (shape, kind) = filled.map_or((&[][..], 0), |w| (w.span.view.shape, w.span.kind));
            receive.map_or(Ok(()), |id| post.wait(id, |from, it| misfit(from, it, shape, kind)))
        })?;
        // SAFETY: a target is closed only if it was filled, and the caller holds it.
        let mut close =
            |window: Option<_>| window.map_or(Ok(()), |w| unsafe { self.windows.close(w) });
        let sent = source.and_then(&mut close);
        Ok((sent, target.and_then(|target| received.and_then(|()| close(target)))))
    }
}
