//! Events: named points in a stream.

use std::ffi::c_uint;
use std::sync::{Arc, Mutex};

use hip_sys::hip::{Hip, hipEvent_t, hipEventDisableTiming, hipStream_t};

use crate::handles::Handles;
use crate::status::*;
use crate::stream::{Marker, Stream};
use crate::{device, lock};

static EVENTS: Handles<Event> = Handles::new("event");

struct Event {
    device: usize,
    timed: bool,
    recorded: Mutex<Option<Arc<Marker>>>,
}

/// Where the event was last recorded. One that never was counts as complete.
fn marker(event: hipEvent_t) -> Result<Option<Arc<Marker>>> {
    Ok(lock(&EVENTS.get(event)?.recorded).clone())
}

export! { Hip;
    fn hipEventCreateWithFlags(event: *mut hipEvent_t, flags: c_uint) {
        let timed = flags & hipEventDisableTiming == 0;
        give(event, EVENTS.insert(Event { device: device::current(), timed, recorded: Mutex::new(None) }))
    }

    fn hipEventDestroy(event: hipEvent_t) {
        EVENTS.remove(event).map(drop)
    }

    fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) {
        let (event, stream) = (EVENTS.get(event)?, Stream::get(stream)?);
        require(event.device == stream.device, hipErrorInvalidHandle)?;
        *lock(&event.recorded) = Some(stream.submit(|| {}));
        Ok(())
    }

    fn hipEventQuery(event: hipEvent_t) {
        marker(event)?.map_or(Ok(()), |marker| marker.reached().map(drop))
    }

    fn hipEventSynchronize(event: hipEvent_t) {
        marker(event)?.inspect(|marker| marker.wait());
        Ok(())
    }

    fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint) {
        require(flags == 0, hipErrorInvalidValue)?;
        let stream = Stream::get(stream)?;
        if let Some(marker) = marker(event)? {
            stream.submit(move || marker.wait());
        }
        Ok(())
    }

    fn hipEventElapsedTime(milliseconds: *mut f32, start: hipEvent_t, end: hipEvent_t) {
        let (first, last) = (EVENTS.get(start)?, EVENTS.get(end)?);
        require(first.device == last.device && first.timed && last.timed, hipErrorInvalidHandle)?;
        let (start, end) = marker(start)?.zip(marker(end)?).ok_or(hipErrorInvalidHandle)?;
        let (start, end) = (start.reached()?, end.reached()?);
        give(milliseconds, ((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }
}
