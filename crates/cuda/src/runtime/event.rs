//! Points in a stream, to time work and to order one stream after another.

use std::time::Duration;

use cudarc::driver::sys::CUevent_flags as Flags;
use cudarc::driver::{result, sys};
use ordina_core::Result;

use super::driver::Attempt;
use super::{Device, Queue};

/// The point that a stream had reached when the event was recorded.
#[derive(Debug)]
pub struct Event {
    device: Device,
    raw: sys::CUevent,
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
            sys::CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            status => status.result().map(|()| true).or_failed_to("query an event"),
        }
    }

    /// Waits for this event, then returns the time that the GPU took to get here from `start`.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        let _context = self.device.enter()?;
        // SAFETY: both events are alive.
        let milliseconds =
            unsafe { result::event::synchronize(self.raw).and_then(|()| result::event::elapsed(start.raw, self.raw)) };
        Ok(Duration::from_secs_f64(f64::from(milliseconds.or_failed_to("time an event")?.max(0.0)) / 1e3))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Ok(_context) = self.device.enter() {
            // SAFETY: the event is ours. The driver keeps what pending waits need.
            let _ = unsafe { result::event::destroy(self.raw) };
        }
    }
}

impl Queue<'_> {
    /// Marks the end of the work enqueued so far, for timing.
    pub fn record(&self) -> Result<Event> {
        self.record_with(Flags::CU_EVENT_DEFAULT)
    }

    /// Marks the same point, for ordering alone.
    pub(super) fn mark(&self) -> Result<Event> {
        self.record_with(Flags::CU_EVENT_DISABLE_TIMING)
    }

    /// Makes this stream's later work wait for what `other` holds now. The host does not wait.
    pub fn follow(&self, other: &Queue<'_>) -> Result<()> {
        let event = other.mark()?;
        // SAFETY: the stream and the event are alive.
        unsafe { result::stream::wait_event(self.raw(), event.raw, sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT) }
            .or_failed_to("order two streams")
    }

    fn record_with(&self, flags: Flags) -> Result<Event> {
        let raw = result::event::create(flags).or_failed_to("create an event")?;
        let event = Event { device: self.device().clone(), raw };
        // SAFETY: the stream and the event are alive.
        unsafe { result::event::record(raw, self.raw()) }.or_failed_to("record an event")?;
        Ok(event)
    }
}
