//! Records a thread's work in place of running it.
//!
//! The drivers' own stream capture differs between releases and fails at any unrelated call of
//! another thread, so the runtime keeps the list itself.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use super::cpu::CpuBody;
use super::kernel::Launched;
use super::{Buffer, Device, Kernel};
use crate::driver::Dispatch;
use crate::{Error, Result};

/// A launch on a GPU, with its own copy of the arguments.
pub(super) struct Node {
    pub kernel: &'static Kernel,
    pub dispatch: Dispatch,
    pub words: Vec<u64>,
    pub offsets: Vec<usize>,
    /// The word where the `roc::Header` starts, if the kernel takes one.
    pub header_at: Option<usize>,
}

pub(super) enum Action {
    Gpu(Launched, Node),
    Cpu(Launched, Box<CpuBody>),
    Zero { to: u64, bytes: usize },
    Copy { to: u64, from: u64, bytes: usize },
}

/// One piece of work, and the buffers that it keeps alive.
pub(super) struct Step {
    pub action: Action,
    pub reads: Vec<Buffer>,
    pub writes: Vec<Buffer>,
}

#[derive(Default)]
pub(super) struct Recording {
    /// That of the first step.
    pub device: Option<Device>,
    pub steps: Vec<Step>,
}

thread_local! {
    static ACTIVE: Cell<bool> = const { Cell::new(false) };
    /// It is empty outside [`run`], so it needs no destructor and is usable from any other.
    static RECORDING: ManuallyDrop<RefCell<Recording>> =
        const { ManuallyDrop::new(RefCell::new(Recording { device: None, steps: Vec::new() })) };
}

#[inline]
pub(crate) fn is_active() -> bool {
    ACTIVE.get()
}

/// Fails if the thread is capturing, when it cannot `act`.
#[inline]
pub(crate) fn refuse(act: impl std::fmt::Display) -> Result<()> {
    if is_active() {
        return Err(Error::invalid(format!(
            "cannot {act} while capturing a graph: nothing runs until the graph is launched"
        )));
    }
    Ok(())
}

/// Sets whether the thread is capturing, until it is dropped.
struct Switch(bool);

impl Drop for Switch {
    fn drop(&mut self) {
        ACTIVE.set(self.0);
        if !self.0 {
            drop(RECORDING.with(|recording| recording.take()));
        }
    }
}

/// Runs `body`, and gives the work that it submitted.
pub(super) fn run(body: impl FnOnce() -> Result<()>) -> Result<Recording> {
    refuse("capture another graph")?;
    let _switch = Switch(ACTIVE.replace(true));
    body().map(|()| RECORDING.with(|recording| recording.take()))
}

/// Runs `body` with its work taking effect now, although the thread is capturing.
pub(crate) fn suspend<R>(body: impl FnOnce() -> R) -> R {
    let _switch = Switch(ACTIVE.replace(false));
    body()
}

#[cold]
pub(super) fn record(
    device: &Device,
    reads: &[&Buffer],
    writes: &[&Buffer],
    action: Action,
) -> Result<()> {
    let keep =
        |buffers: &[&Buffer]| buffers.iter().map(|buffer| buffer.keep()).collect::<Result<_>>();
    let step = Step { action, reads: keep(reads)?, writes: keep(writes)? };
    RECORDING.with(|recording| {
        let mut recording = recording.borrow_mut();
        recording.device.get_or_insert_with(|| device.clone()).check_same(device, "a graph")?;
        recording.steps.push(step);
        Ok(())
    })
}
