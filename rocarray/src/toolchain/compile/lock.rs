//! A lock between processes whose holder shows that it is still running.
//!
//! A stopped process keeps its locks. So the holder gives a *heartbeat*: it makes its locked range a byte
//! longer, several times a second. The others ask the system for that range, which unlike a file's
//! contents is never stale on a network file system, and needs no common clock.

use std::ffi::{c_int, c_short};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

const HEARTBEAT: Duration = Duration::from_millis(250);
/// A holder that has been silent for this long is passed over.
const PATIENCE: Duration = Duration::from_secs(5);
/// A holder falls silent after ten minutes, in case its compiler hangs.
const MOST_BEATS: i64 = 2400;
/// The bytes between two ranges.
const RANGE: i64 = 4096;
/// The ranges of a key. Those who pass over a holder compete for the next one.
const RANGES: i64 = 4;
/// After this many holders, the work probably fails or cannot be stored. Nobody then waits for more.
const MOST_HOLDERS: usize = 2;
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// A range of the lock file. Dropping it releases what this process has locked there.
pub(super) struct Lock<'a> {
    file: &'a File,
    start: i64,
}

enum Outcome {
    Locked,
    HolderIsSilent,
    TooManyHolders,
}

impl<'a> Lock<'a> {
    /// Waits for the lock of `key`. `None` if the file system has no locks, or waiting is of no use.
    pub fn wait(file: &'a File, key: u128) -> Option<Self> {
        let first = (key as u64 >> 18) as i64 * RANGES;
        for range in first..first + RANGES {
            let lock = Self { file, start: range * RANGE };
            match lock.poll().inspect_err(|error| tracing::debug!(%error, "no file locks")).ok()? {
                Outcome::Locked => return Some(lock),
                Outcome::HolderIsSilent => {
                    tracing::warn!("passing over a process that has stopped")
                }
                Outcome::TooManyHolders => break,
            }
        }
        None
    }

    fn poll(&self) -> io::Result<Outcome> {
        let (mut last, mut heard, mut holders) = (None, Instant::now(), 0);
        let mut pause = Duration::from_millis(1);
        loop {
            match self.control(libc::F_SETLK, libc::F_WRLCK, 1) {
                Ok(_) => return Ok(Outcome::Locked),
                Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                }
                Err(error) => return Err(error),
            }
            let held = self.control(libc::F_GETLK, libc::F_WRLCK, 1)?;
            let seen =
                (held.l_type != libc::F_UNLCK as c_short).then_some((held.l_pid, held.l_len));
            if let Some((process, beats)) = seen.filter(|_| seen != last) {
                let is_same = last.is_some_and(|(own, before)| own == process && before < beats);
                (last, heard, holders) = (seen, Instant::now(), holders + usize::from(!is_same));
            }
            if holders > MOST_HOLDERS {
                return Ok(Outcome::TooManyHolders);
            } else if heard.elapsed() > PATIENCE {
                return Ok(Outcome::HolderIsSilent);
            }
            thread::sleep(pause);
            pause = (pause + pause / 4).min(LONGEST_PAUSE);
        }
    }

    /// Runs `work` with a heartbeat, and then releases the lock.
    pub fn hold_during<T>(self, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (lock, (_working, end)) = (&self, mpsc::channel::<()>());
            let beat = move || {
                let goes_on =
                    |_: &i64| end.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout);
                for len in (2..MOST_BEATS).take_while(goes_on) {
                    let _ = lock.control(libc::F_SETLK, libc::F_WRLCK, len);
                }
            };
            // Without this thread, the others only lose their patience sooner.
            let _ = thread::Builder::new().name("rocarray-lock".into()).spawn_scoped(scope, beat);
            work()
        })
    }

    /// Makes a request about the first `len` bytes of the range.
    fn control(&self, request: c_int, kind: impl Into<c_int>, len: i64) -> io::Result<libc::flock> {
        // SAFETY: the struct holds only integers.
        let mut range: libc::flock = unsafe { std::mem::zeroed() };
        (range.l_type, range.l_whence) = (kind.into() as _, libc::SEEK_SET as _);
        (range.l_start, range.l_len) = (self.start as _, len as _);
        // SAFETY: the file is open, and both requests take a pointer to this struct.
        match unsafe { libc::fcntl(self.file.as_raw_fd(), request, &raw mut range) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(range),
        }
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        let _ = self.control(libc::F_SETLK, libc::F_UNLCK, RANGE);
    }
}
