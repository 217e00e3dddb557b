//! Questions to the device, for a host that must wait for the length anyway. With the answers it can leave out the
//! kernels that would return at once, which take about 2 µs each. That gains up to 1.4× on a few million keys.

use ordina_core::{KeyType, Result};

use super::Method;
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::{Entry, Launcher, Tile};
use crate::runtime::{Mailbox, Queue};
use crate::slices::Types;
use crate::slices::argument::GroupArgs;

static REPORT: Entry<Report> = entry!("unique/report.cu", "unique_report");

mirrored! {
    struct Report {
        state: u64,
        mailbox: u64,
        is_of_length: u32,
    }
}

/// What the kernels before a question have decided.
#[derive(Clone, Copy)]
pub struct Progress {
    pub method: Method,
    /// The keys do not hold whole slices.
    pub keys_are_prefixes: bool,
    /// Some slices whose keys tie are out of order.
    pub has_inversions: bool,
}

/// Work that is enqueued between asking and waiting keeps the device busy meanwhile. A rehearsal gets no answer.
pub struct Question<'a>(Option<(Mailbox, &'a Queue<'a>)>);

impl<'a> Question<'a> {
    /// Asks for the number of groups, which must fit a mailbox, or else for the progress.
    ///
    /// # Safety
    ///
    /// The state of `argument` is the caller's.
    pub unsafe fn ask(
        launcher: &Launcher<'a>,
        types: &Types,
        argument: &GroupArgs,
        is_of_length: bool,
    ) -> Result<Self> {
        let asked = launcher.queue().map(|queue| Mailbox::new(queue).map(|mailbox| (mailbox, queue))).transpose()?;
        let mailbox = asked.as_ref().map_or(0, |(mailbox, _)| mailbox.address().addr() as u64);
        let report = Report { state: argument.state, mailbox, is_of_length: is_of_length.into() };
        // SAFETY: the kernel reads the state and writes the mailbox, which is not used again until that has arrived.
        unsafe { launcher.launch(&types.kernel(&REPORT, Tile::new(32, 1, 1), KeyType::U64), 1, &report) }?;
        Ok(Self(asked))
    }

    /// Waits for the answer.
    pub fn number(self) -> Result<Option<usize>> {
        self.0.map(|(mailbox, queue)| mailbox.receive(queue)).transpose()
    }

    /// The same for a question about the progress.
    pub fn progress(self) -> Result<Option<Progress>> {
        let read = |bits: usize| Progress {
            method: Method::ALL[bits >> 2],
            has_inversions: bits & 2 != 0,
            keys_are_prefixes: bits & 1 != 0,
        };
        Ok(self.number()?.map(read))
    }
}
