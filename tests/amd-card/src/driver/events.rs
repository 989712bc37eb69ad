//! Events, through which a queue's interrupt wakes a host thread. The rules are those of Linux's
//! `kfd_events.c`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use libc::{EINVAL, EIO, ENOMEM};
use parking_lot::{Condvar, Mutex};

use super::Result;
use super::abi::{CreateEvent, SIGNAL_EVENT};

const MAX_EVENTS: u32 = 4096;

#[derive(Default)]
struct Event {
    /// Whether it was set while nobody waited, or is one that stays set.
    pending: bool,
    auto_reset: bool,
    waiters: usize,
    times_set: u64,
}

static EVENTS: Mutex<BTreeMap<u32, Event>> = Mutex::new(BTreeMap::new());
static CHANGED: Condvar = Condvar::new();

pub fn create(request: &mut CreateEvent) -> Result {
    let mut events = EVENTS.lock();
    let next = events.last_key_value().map_or(1, |(id, _)| id + 1);
    let id = (next..MAX_EVENTS).chain(1..next).find(|id| !events.contains_key(id)).ok_or(ENOMEM)?;
    events.insert(id, Event { auto_reset: request.auto_reset != 0, ..Event::default() });
    (request.id, request.slot, request.trigger_data) = (id, id, id);
    // HSA brings its own page of mailboxes, and only tests that this is not zero.
    request.page_offset = u64::from(request.kind == SIGNAL_EVENT) << 63;
    Ok(())
}

pub fn destroy(id: u32) {
    EVENTS.lock().remove(&id);
    CHANGED.notify_all();
}

/// Wakes every thread that waits. If none does, the next one to wait returns at once.
pub fn set(id: u32) {
    let mut events = EVENTS.lock();
    let Some(event) = events.get_mut(&id) else { return };
    event.pending = !event.auto_reset || event.waiters == 0;
    event.times_set += 1;
    if event.waiters > 0 {
        CHANGED.notify_all();
    }
}

pub fn reset(id: u32) {
    EVENTS.lock().entry(id).and_modify(|event| event.pending = false);
}

/// Whether all, or any, of the events came in time.
pub fn wait(ids: &[u32], for_all: bool, timeout_ms: u32) -> Result<bool> {
    let deadline = Instant::now() + Duration::from_millis(timeout_ms.into());
    let mut events = EVENTS.lock();
    if !ids.iter().all(|id| events.contains_key(id)) {
        return Err(EINVAL);
    }
    // For each event, how often it had been set, or `None` if it has come already.
    let enter = |id| {
        let event = events.get_mut(id).expect("just checked");
        let pending = event.pending;
        event.pending &= !event.auto_reset;
        event.waiters += usize::from(!pending);
        (!pending).then_some(event.times_set)
    };
    let seen: Vec<_> = ids.iter().map(enter).collect();
    let mut timed_out = false;
    let result = loop {
        let has_come = |(id, seen): (_, &Option<u64>)| {
            Some(usize::from(*seen != Some(events.get(id)?.times_set)))
        };
        match ids.iter().zip(&seen).map(has_come).sum::<Option<usize>>() {
            None => break Err(EIO),
            Some(count) if count == ids.len() || count > 0 && !for_all => break Ok(true),
            Some(_) if timed_out => break Ok(false),
            Some(_) => timed_out = CHANGED.wait_until(&mut events, deadline).timed_out(),
        }
    };
    for (id, _) in ids.iter().zip(seen).filter(|(_, seen)| seen.is_some()) {
        events.entry(*id).and_modify(|event| event.waiters = event.waiters.saturating_sub(1));
    }
    result
}
