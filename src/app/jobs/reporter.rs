//! The job's end of a slot: where it posts its progress and results, and learns whether to go on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::{Result, anyhow};

use super::pool::{Turn, Urgency};
use crate::analysis::run_context::Progress;
use crate::common::control::Control;
use crate::engine::kernels::{is_device_exclusive, with_autorelease_pool};

pub(super) enum Message<T> {
    Progress(Progress),
    Partial(T),
    Ended(Result<T>),
}

pub(super) struct Mailbox<T> {
    pub messages: Sender<Message<T>>,
    pub ring: Arc<dyn Fn() + Send + Sync>,
}

impl<T> Mailbox<T> {
    pub fn post(&self, message: Message<T>) {
        // The slot of a cancelled job no longer listens.
        if self.messages.send(message).is_ok() {
            (self.ring)();
        }
    }
}

pub struct Reporter<'a, T> {
    pub(super) mailbox: &'a Mailbox<T>,
    pub(super) turn: &'a Turn,
}

impl<T: Send> Reporter<'_, T> {
    /// Shows what there is so far.
    pub fn send(&self, partial: T) {
        self.mailbox.post(Message::Partial(partial));
    }

    pub fn report(&self, progress: Progress) {
        self.mailbox.post(Message::Progress(progress));
    }

    /// For a job of [`Urgency::Files`] that runs the open model, and so must take turns with the others on Metal.
    pub fn sharing_device(&self) -> impl Control {
        SharingDevice(self.turn)
    }

    /// A panic becomes an error, so that the window lives on.
    pub(super) fn run(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.proceed()?;
        catch_unwind(AssertUnwindSafe(|| with_autorelease_pool(|| work(self)))).unwrap_or_else(|panic| {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let cause = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
            Err(anyhow!("internal error: {}", cause.unwrap_or("unknown cause")))
        })
    }
}

impl<T: Send> Control for Reporter<'_, T> {
    fn proceed(&self) -> Result<()> {
        // A job that opens a model starts a device of its own.
        self.turn.wait(is_device_exclusive() && self.turn.urgency != Urgency::Files)
    }
}

struct SharingDevice<'a>(&'a Turn);

impl Control for SharingDevice<'_> {
    fn proceed(&self) -> Result<()> {
        self.0.wait(is_device_exclusive())
    }
}
