//! Points in a stream, to time work and to order one stream after another.

use std::ffi::c_uint;
use std::time::Duration;

use ordina_core::Result;

use super::driver::answer;
use super::{Device, Queue, sys};

/// The point that a stream had reached when the event was recorded.
#[derive(Debug)]
pub struct Event {
    device: Device,
    raw: sys::Handle,
}

// SAFETY: the driver lets any thread use or destroy an event.
unsafe impl Send for Event {}
// SAFETY: the driver serialises concurrent calls on an event.
unsafe impl Sync for Event {}

impl Event {
    /// Whether the work before it has finished. Its context must be current.
    pub(super) fn is_reached(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        match unsafe { sys::cuEventQuery(self.raw) } {
            sys::ERROR_NOT_READY => Ok(false),
            status => status.or_failed_to("query an event").map(|()| true),
        }
    }

    /// Waits for this event, then returns the time that the GPU took to get here from `start`.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        let _context = self.device.enter()?;
        // SAFETY: both events are alive.
        let milliseconds = unsafe {
            sys::cuEventSynchronize(self.raw).or_failed_to("wait for an event")?;
            answer("time an event", |time| sys::cuEventElapsedTime(time, start.raw, self.raw))?
        };
        Ok(Duration::from_secs_f64(f64::from(milliseconds.max(0.0)) / 1e3))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Ok(_context) = self.device.enter() {
            // SAFETY: the event is ours. The driver keeps what pending waits need.
            let _ = unsafe { sys::cuEventDestroy_v2(self.raw) };
        }
    }
}

impl Queue<'_> {
    /// Marks the end of the work enqueued so far, for timing.
    pub fn record(&self) -> Result<Event> {
        self.record_with(sys::EVENT_DEFAULT)
    }

    /// Marks the same point, for ordering alone.
    pub(super) fn mark(&self) -> Result<Event> {
        self.record_with(sys::EVENT_DISABLE_TIMING)
    }

    /// Makes this stream's later work wait for what `other` holds now. The host does not wait.
    pub fn follow(&self, other: &Queue<'_>) -> Result<()> {
        let event = other.mark()?;
        // SAFETY: the stream and the event are alive.
        unsafe { sys::cuStreamWaitEvent(self.raw(), event.raw, 0) }.or_failed_to("order two streams")
    }

    fn record_with(&self, flags: c_uint) -> Result<Event> {
        // SAFETY: it writes one handle.
        let raw = answer("create an event", |raw| unsafe { sys::cuEventCreate(raw, flags) })?;
        let event = Event { device: self.device().clone(), raw };
        // SAFETY: the stream and the event are alive.
        unsafe { sys::cuEventRecord(raw, self.raw()) }.or_failed_to("record an event")?;
        Ok(event)
    }
}
