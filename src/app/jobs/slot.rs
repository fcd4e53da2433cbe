//! The owner's end of a job: its key, its progress and its result.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use anyhow::Result;

use super::Jobs;
use super::pool::{Announce, Ticket, Turn, Urgency};
use super::reporter::{Mailbox, Message, Reporter};
use crate::analysis::run_context::Progress;
use crate::common::control::Cancelled;

/// Runs the job for whichever key is wanted, and keeps its latest result with the key that it was made for.
pub struct Slot<Key, T> {
    runner: Runner<Key, T>,
    found: Option<(Key, T)>,
}

/// A slot's result, which may stay on screen while the next is made.
pub struct Latest<'a, Key, T> {
    pub key: &'a Key,
    pub value: &'a T,
    /// Whether `key` is the one that is wanted now.
    pub is_current: bool,
}

impl<Key: Clone + PartialEq + Send + 'static, T: Send + 'static> Slot<Key, T> {
    /// Takes in what the job has posted or, if another key is `wanted`, replaces the job by `work`.
    /// `None` cancels the job, and the same key after that runs it again.
    pub fn follow(
        &mut self,
        jobs: &Jobs,
        urgency: Urgency,
        wanted: Option<Key>,
        work: impl FnOnce(Key, &Reporter<'_, T>) -> Result<T> + Send + 'static,
    ) {
        for news in self.runner.follow(jobs, urgency, wanted, work) {
            if let News::Partial(value) | News::Done(value) = news {
                self.found = self.runner.key.clone().zip(Some(value));
            }
        }
    }

    /// As if no key were wanted. The latest result stays.
    pub fn stop(&mut self) {
        self.runner = Runner::default();
    }

    pub fn latest(&self, wanted: Option<Key>) -> Option<Latest<'_, Key, T>> {
        let (key, value) = self.found.as_ref()?;
        Some(Latest { key, value, is_current: wanted.as_ref() == Some(key) })
    }

    /// The result, if it was made for the key that is `wanted`.
    pub fn current(&self, wanted: Option<Key>) -> Option<&T> {
        self.latest(wanted).filter(|latest| latest.is_current).map(|latest| latest.value)
    }
}

/// A slot that hands its results to its owner, and keeps none. Dropping it cancels the job.
pub struct Runner<Key, T> {
    key: Option<Key>,
    running: Option<Running<T>>,
}

pub enum News<T> {
    Partial(T),
    Done(T),
    /// The workspace shows the cause.
    Failed,
}

struct Running<T> {
    messages: Receiver<Message<T>>,
    progress: Option<Progress>,
    _ticket: Ticket,
    _awaited: Arc<()>,
}

impl<Key: Clone + PartialEq + Send + 'static, T: Send + 'static> Runner<Key, T> {
    /// Returns what the job has posted or, if another key is `wanted`, replaces the job by `work`.
    pub fn follow(
        &mut self,
        jobs: &Jobs,
        urgency: Urgency,
        wanted: Option<Key>,
        work: impl FnOnce(Key, &Reporter<'_, T>) -> Result<T> + Send + 'static,
    ) -> Vec<News<T>> {
        if wanted == self.key {
            return self.receive(jobs);
        }
        self.key.clone_from(&wanted);
        let allowed = wanted.filter(|_| urgency <= jobs.least_urgent);
        self.running = allowed.map(|key| Running::start(jobs, urgency, |reporter| work(key, reporter)));
        Vec::new()
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// While the job runs, and once it has reported any.
    pub fn progress(&self) -> Option<&Progress> {
        self.running.as_ref()?.progress.as_ref()
    }

    fn receive(&mut self, jobs: &Jobs) -> Vec<News<T>> {
        let mut news = Vec::new();
        while let Some(running) = &mut self.running
            && let Ok(message) = running.messages.try_recv()
        {
            jobs.has_news.set(true);
            match message {
                Message::Progress(progress) => running.progress = Some(progress),
                Message::Partial(value) => news.push(News::Partial(value)),
                Message::Ended(outcome) => {
                    self.running = None;
                    if let Some(error) = outcome.as_ref().err().filter(|error| !error.is::<Cancelled>()) {
                        jobs.failures.borrow_mut().push(format!("{error:#}"));
                    }
                    news.push(outcome.map_or(News::Failed, News::Done));
                }
            }
        }
        news
    }
}

impl<T: Send + 'static> Running<T> {
    fn start(jobs: &Jobs, urgency: Urgency, work: impl FnOnce(&Reporter<'_, T>) -> Result<T> + Send + 'static) -> Self {
        let (sender, messages) = channel();
        let mailbox = Mailbox { messages: sender, ring: jobs.ring.clone() };
        let job = move |turn: Result<&Turn>| {
            let outcome = turn.and_then(|turn| Reporter { mailbox: &mailbox, turn }.run(work));
            Box::new(move || mailbox.post(Message::Ended(outcome))) as Announce
        };
        let ticket = jobs.pool.submit(urgency, Box::new(job));
        Self { messages, progress: None, _ticket: ticket, _awaited: jobs.awaited.clone() }
    }
}

// Deriving these would ask for a default key and result.
impl<Key, T> Default for Slot<Key, T> {
    fn default() -> Self {
        Self { runner: Runner::default(), found: None }
    }
}

impl<Key, T> Default for Runner<Key, T> {
    fn default() -> Self {
        Self { key: None, running: None }
    }
}
