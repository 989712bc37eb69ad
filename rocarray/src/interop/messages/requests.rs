//! Sends and receives that go on while the program does.
//!
//! MPI never gets the program's array for these, only a stage that the communicator owns. So no
//! destructor has to run for the program's memory to be safe.

use std::fmt;
use std::sync::Arc;

use mpi::Rank;

use super::ArrayCommunicator;
use super::packing::{pack, room, span, unpack};
use super::pairs::misfit;
use super::post::{Channel, Contents, MessageId, Post};
use super::window::{Stage, kind_of};
use crate::runtime::{Operation, capture, prepare_foreign, profile};
use crate::{AsArray, AsArrayMut, Element, Error, Result};

/// A send or a receive that is under way, until [`ArrayCommunicator::wait`] ends it.
///
/// ```
/// use rocarray::interop::{ArrayCommunicator, mpi};
/// use rocarray::prelude::*;
///
/// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("once");
/// let mut ranks = ArrayCommunicator::new(&universe.world())?;
/// let (me, size) = (ranks.rank(), ranks.size());
/// let (mut own, mut theirs) = (RocArray::from(&[me; 3]), RocArray::<i32>::zeros(3)?);
///
/// let previous = (me + size - 1) % size;
/// let receiving = ranks.start_receive(&mut theirs, previous)?;
/// let sending = ranks.start_send(&own, (me + 1) % size)?;
/// own.assign(-1)?; // This runs while the messages pass.
/// ranks.wait(receiving)?;
/// ranks.wait(sending)?;
/// assert_eq!(theirs.to_vec()?, [previous; 3]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// A receive borrows its array until then:
///
/// ```compile_fail,E0505
/// # use rocarray::{RocArray, interop::ArrayCommunicator};
/// fn receive(ranks: &mut ArrayCommunicator, mut x: RocArray<f32>) -> rocarray::Result<()> {
///     let request = ranks.start_receive(&mut x, 0)?;
///     drop(x);
///     ranks.wait(request)
/// }
/// ```
///
/// If a request is dropped or forgotten, its message still passes, so the ranks stay in step. A
/// receive then leaves its array as it was.
#[must_use = "a receive changes its array only in `wait`, and a send may need it to make progress"]
pub struct Request<'a> {
    /// Shared with the communicator's [`Started`], which it identifies.
    token: Arc<()>,
    /// For a receive: waits for the message, and copies its stage to the array.
    land: Option<Landing<'a>>,
}

type Landing<'a> = Box<dyn FnOnce(&mut Post, MessageId, &Stage) -> Result<()> + 'a>;

/// The communicator's part of a request.
pub(super) struct Started {
    token: Arc<()>,
    message: MessageId,
    /// `None` if the call failed. Its message then only keeps the ranks in step.
    stage: Option<Stage>,
}

impl ArrayCommunicator {
    /// Starts a [`send`](Self::send). This waits for the work on the array and takes a copy, so the
    /// array is free again at once. [`Request`] has an example.
    ///
    /// # Errors
    /// If a fault marks the array. The receiver then gets an error too.
    #[track_caller]
    pub fn start_send<T: Element>(
        &mut self,
        array: &impl AsArray<T>,
        to: Rank,
    ) -> Result<Request<'static>> {
        let _call = profile::call();
        self.check([to])?;
        let _whole = Operation::begin();
        let packed = pack(array);
        let staged = span(array, &packed).and_then(|span| {
            let mut stage = self.new_stage(array)?;
            stage.fill(span).map(|()| (span.contents(), stage))
        });
        self.start(staged, |post, contents, stage| {
            // SAFETY: the stage is filled, and `start` keeps it until the message ends.
            unsafe { post.send((to, Channel::Program), contents, stage.map(Stage::memory)) }
        })
    }

    /// Starts a [`receive`](Self::receive). Receives from one rank get its messages in the order in
    /// which they were started. [`Request`] has an example.
    ///
    /// A long message moves only during this communicator's calls. So wait for it before any other
    /// MPI call that needs its sender to have finished sending.
    #[track_caller]
    pub fn start_receive<'a, T: Element>(
        &mut self,
        array: &'a mut impl AsArrayMut<T>,
        from: Rank,
    ) -> Result<Request<'a>> {
        let _call = profile::call();
        self.check([from])?;
        let array: &'a mut dyn AsArrayMut<T> = array;
        let contents = Contents { len: array.raw().len(), kind: kind_of::<T>() };
        let staged = self.new_stage(&*array);
        let staged = staged.and_then(|mut stage| stage.clear().map(|()| (contents, stage)));
        let Request { token, .. } = self.start(staged, |post, contents, stage| {
            // SAFETY: the stage is idle and has the array's size. `start` keeps it until the
            // message ends.
            unsafe { post.receive((from, Channel::Program), contents, stage.map(Stage::memory)) }
        })?;
        let land = move |post: &mut Post, message: MessageId, stage: &Stage| {
            let shape = array.raw().shape;
            post.wait(message, |from, theirs| misfit(from, theirs, shape, contents.kind))?;
            let landing = room(&*array);
            // SAFETY: a message of this kind and length has filled the stage. The span is that of an
            // array borrowed exclusively, or of a new one.
            unsafe { stage.drain(span(&*array, &landing)?) }?;
            unpack(landing, array)
        };
        Ok(Request { token, land: Some(Box::new(land)) })
    }

    /// Waits for a request. All of this communicator's requests advance meanwhile, so they may be
    /// waited for in any order.
    ///
    /// # Errors
    /// Those of [`receive`](Self::receive), or if the request is another communicator's.
    #[track_caller]
    pub fn wait(&mut self, request: Request<'_>) -> Result<()> {
        let _call = profile::call();
        let place = self.find(&request)?;
        self.post.check_wait(&self.started[place].message)?;
        let Started { message, stage, .. } = self.started.swap_remove(place);
        let _whole = Operation::begin();
        // The work that `fuse` holds should run during the wait.
        let queued = capture::need_results("use MPI");
        let outcome = match request.land.zip(stage.as_ref()) {
            Some((land, stage)) => land(&mut self.post, message, stage),
            None => {
                self.post.dismiss(message);
                Ok(())
            }
        };
        self.windows.recycle(stage);
        queued.and(outcome)
    }

    /// Whether [`wait`](Self::wait) would return at once. This advances all requests, and never waits.
    pub fn is_finished(&mut self, request: &Request<'_>) -> Result<bool> {
        let place = self.find(request)?;
        self.post.read_labels();
        Ok(self.post.has_ended(&self.started[place].message))
    }

    /// The place of a request in `started`. Its device becomes the driver's current one, as a
    /// GPU-aware library expects.
    fn find(&self, request: &Request<'_>) -> Result<usize> {
        self.check([])?;
        let place = self.started.iter().position(|own| Arc::ptr_eq(&own.token, &request.token));
        let place = place.ok_or_else(|| Error::invalid("the request is another communicator's"))?;
        self.started[place]
            .stage
            .iter()
            .try_for_each(|it| prepare_foreign(it.device()).map(drop))?;
        Ok(place)
    }

    fn new_stage<T: Element>(&mut self, array: &dyn AsArray<T>) -> Result<Stage> {
        self.clear_abandoned();
        let (view, count) = (array.raw(), self.started.len() + 1);
        prepare_foreign(view.buffer.device())?;
        self.windows.new_stage(view.buffer.device(), view.len() * size_of::<T>(), count)
    }

    /// Has `post` start a message even if its stage could not be made, and keeps the two together.
    fn start(
        &mut self,
        staged: Result<(Contents, Stage)>,
        post: impl FnOnce(&mut Post, Option<Contents>, Option<&Stage>) -> MessageId,
    ) -> Result<Request<'static>> {
        let outcome = staged.as_ref().map(drop).map_err(Error::clone);
        let (token, (contents, stage)) = (Arc::new(()), staged.ok().unzip());
        let message = post(&mut self.post, contents, stage.as_ref());
        self.started.push(Started { token: token.clone(), message, stage });
        self.post.read_labels();
        outcome.map(|()| Request { token, land: None })
    }

    /// Frees the stages of the messages that have ended, and whose requests were dropped.
    fn clear_abandoned(&mut self) {
        for place in (0..self.started.len()).rev() {
            let Started { token, message, .. } = &self.started[place];
            if Arc::strong_count(token) == 1 && self.post.has_ended(message) {
                let Started { message, stage, .. } = self.started.swap_remove(place);
                self.post.dismiss(message);
                self.windows.recycle(stage);
            }
        }
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Request({})", if self.land.is_some() { "receive" } else { "send" })
    }
}
