//! Runs work off the window's thread.
//!
//! Nothing starts or cancels a job by hand. Each job has a [`Slot`], and after every change the slot is told
//! which *key* is wanted: a value that holds everything that decides the result. If the key has changed, the slot
//! cancels its job and starts another. So no change of state can leave a stale job behind.

mod pool;
mod reporter;
mod slot;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use pool::Pool;
pub use pool::Urgency;
pub use reporter::Reporter;
pub use slot::{Latest, News, Runner, Slot};

/// What all slots share: the pool, and the means to wait for any of them.
pub struct Jobs {
    pool: Arc<Pool>,
    /// Jobs that are less urgent than this are not started.
    least_urgent: Urgency,
    /// A job calls this once it has posted something to its slot.
    ring: Arc<dyn Fn() + Send + Sync>,
    rings: Receiver<()>,
    /// A slot holds a clone until it has heard of its job's end, so the count of clones is that of the jobs.
    awaited: Arc<()>,
    has_news: Cell<bool>,
    failures: RefCell<Vec<String>>,
}

impl Jobs {
    /// `wake` is called from other threads whenever a slot has something to receive.
    pub(super) fn new(least_urgent: Urgency, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (bell, rings) = channel();
        let ring = move || {
            // Nobody listens once the window has closed.
            let _ = bell.send(());
            wake();
        };
        Self {
            pool: Arc::default(),
            least_urgent,
            ring: Arc::new(ring),
            rings,
            awaited: Arc::default(),
            has_news: Cell::default(),
            failures: RefCell::default(),
        }
    }

    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.awaited) == 1
    }

    /// Whether a job has posted anything since the last call.
    pub(super) fn has_rung(&self) -> bool {
        self.rings.try_iter().count() > 0
    }

    /// Blocks until a job posts something. False if no job is left.
    pub(super) fn wait(&self) -> bool {
        !self.is_idle() && self.rings.recv().is_ok()
    }

    /// Whether a slot has received anything since the last call.
    pub(super) fn take_has_news(&self) -> bool {
        self.has_news.take()
    }

    pub(super) fn take_failures(&self) -> Vec<String> {
        self.failures.take()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::common::control::Control;

    const PATIENCE: Duration = Duration::from_secs(60);

    #[test]
    fn a_panic_becomes_a_message() {
        let jobs = Jobs::new(Urgency::Corpus, || {});
        let mut slot = Slot::<(), ()>::default();
        loop {
            slot.follow(&jobs, Urgency::Click, Some(()), |(), _| panic!("lost"));
            if !jobs.wait() {
                break;
            }
        }
        assert_eq!(jobs.take_failures(), ["internal error: lost"]);
    }

    #[test]
    fn a_click_pauses_a_long_run_and_another_key_cancels_it() {
        let jobs = Jobs::new(Urgency::Corpus, || {});
        let (log, logged) = channel();
        let (step, steps) = channel();
        let mut long_run = Slot::default();
        long_run.follow(&jobs, Urgency::Corpus, Some(1), move |_, reporter| {
            for () in steps {
                log.send(reporter.proceed().is_ok())?;
            }
            Ok(())
        });
        step.send(()).unwrap();
        assert_eq!(logged.recv_timeout(PATIENCE), Ok(true));

        let (finish_click, finished) = channel();
        let mut click = Slot::default();
        click.follow(&jobs, Urgency::Click, Some(1), move |_, _| Ok(finished.recv()?));
        step.send(()).unwrap();
        assert!(logged.recv_timeout(Duration::from_millis(50)).is_err(), "it went on during the click");
        finish_click.send(()).unwrap();
        assert_eq!(logged.recv_timeout(PATIENCE), Ok(true));

        long_run.follow(&jobs, Urgency::Corpus, Some(2), |_, _| Ok(()));
        step.send(()).unwrap();
        assert_eq!(logged.recv_timeout(PATIENCE), Ok(false));
    }

    #[test]
    fn any_number_of_jobs_can_be_wanted_at_once() {
        let jobs = Jobs::new(Urgency::Corpus, || {});
        let mut slots: Vec<Slot<usize, usize>> = std::iter::repeat_with(Slot::default).take(40).collect();
        loop {
            for (number, slot) in slots.iter_mut().enumerate() {
                let urgency = [Urgency::Click, Urgency::View, Urgency::Ahead, Urgency::Corpus][number % 4];
                slot.follow(&jobs, urgency, Some(number), |number, _| Ok(2 * number));
            }
            if !jobs.wait() {
                break;
            }
        }
        assert!(slots.iter().enumerate().all(|(number, slot)| slot.current(Some(number)) == Some(&(2 * number))));
    }
}
