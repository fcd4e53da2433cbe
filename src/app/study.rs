//! One analysis as a tab runs it: whether it should run, how far it has come, and what it has found.
//!
//! Findings are kept with their request and handed out only for an equal one, so none can pass for another's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Jobs, News, Reporter, Runner, State, Urgency};
use crate::analysis::run_context::{Progress, RunContext};
use crate::common::control::Cancelled;
use crate::engine::decode::Setup;
use crate::engine::kernels::is_device_failure;

/// Work that ends sooner shows nothing on the way, so that its numbers do not flicker.
const SHORTEST_PAUSE: Duration = Duration::from_millis(400);
/// A job works this many times as long as it sums up.
const WORK_PER_SUMMARY: u32 = 8;

/// A request, with the way from its result to what the tab draws.
pub trait Work: Clone + PartialEq + Send + 'static {
    type Findings: Send + Sync + 'static;

    /// Undoing a click or flipping a switch finds so many earlier findings at once. The store has the rest.
    const KEPT: usize = 8;

    fn setup(&self) -> &Setup;

    fn carry_out(&self, context: RunContext<'_>, so_far: &mut SoFar<'_, Self::Findings>) -> Result<Self::Findings>;
}

/// A failure belongs on the page that asked for the work, so it travels as a value.
type Outcome<T> = Result<Arc<T>, String>;

/// Where a running job shows what it has.
pub struct SoFar<'a, T> {
    /// The finished findings of other requests, which may save it work.
    pub earlier: &'a [Arc<T>],
    reporter: &'a Reporter<'a, Outcome<T>>,
    due: Instant,
}

impl<T: Send + Sync> SoFar<'_, T> {
    pub fn show(&self, findings: T) {
        self.reporter.send(Ok(Arc::new(findings)));
    }

    pub fn show_if_due(&mut self, sum_up: impl FnOnce() -> T) {
        let started = Instant::now();
        if started >= self.due {
            self.show(sum_up());
            self.due = Instant::now() + SHORTEST_PAUSE.max(started.elapsed() * WORK_PER_SUMMARY);
        }
    }
}

pub struct Study<W: Work> {
    runner: Runner<W, Outcome<W::Findings>>,
    /// The newest is last.
    found: Vec<Found<W>>,
    failure: Option<(W, String)>,
    /// The one that the user has asked for.
    asked: Option<W>,
    /// From the user's cancelling until they ask again, nothing starts by itself, whatever the request.
    is_cancelled: bool,
}

struct Found<W: Work> {
    request: W,
    findings: Arc<W::Findings>,
    is_finished: bool,
}

/// What there is to show for the request that is current.
pub struct Seen<'a, T> {
    pub findings: Option<&'a T>,
    pub stage: Stage<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage<'a> {
    /// There is no request yet, as while means are awaited.
    Blocked,
    /// It waits for the user to start it.
    Idle,
    Running(Option<&'a Progress>),
    Finished,
    Failed(&'a str),
}

impl<'a, T> Seen<'a, T> {
    pub fn finished(&self) -> Option<&'a T> {
        self.findings.filter(|_| self.stage == Stage::Finished)
    }
}

impl<W: Work> Study<W> {
    pub fn seen(&self, request: Option<&W>) -> Seen<'_, W::Findings> {
        let Some(request) = request else { return Seen { findings: None, stage: Stage::Blocked } };
        if let Some((_, cause)) = self.failure.as_ref().filter(|(failed, _)| failed == request) {
            return Seen { findings: None, stage: Stage::Failed(cause) };
        }
        let found = self.found.iter().find(|found| found.request == *request);
        let stage = match found {
            Some(Found { is_finished: true, .. }) => Stage::Finished,
            _ if self.runner.is_running() => Stage::Running(self.runner.progress()),
            _ => Stage::Idle,
        };
        Seen { findings: found.map(|found| &*found.findings), stage }
    }

    /// The newest findings of any request that `is_alike`. They are not current.
    pub fn earlier(&self, is_alike: impl Fn(&W) -> bool) -> Option<&W::Findings> {
        self.found.iter().rfind(|found| is_alike(&found.request)).map(|found| &*found.findings)
    }

    pub fn is_running(&self) -> bool {
        self.runner.is_running()
    }

    pub fn start(&mut self, request: Option<W>) {
        self.failure = None;
        self.asked = request;
        self.is_cancelled = false;
    }

    pub fn cancel(&mut self) {
        if self.runner.is_running() {
            self.asked = None;
            self.is_cancelled = true;
        }
    }

    /// Runs `request` if the user has started it or, unless they have cancelled it, if it `starts_itself`.
    pub fn follow(&mut self, state: &State, jobs: &Jobs, urgency: Urgency, request: Option<W>, starts_itself: bool) {
        self.failure.take_if(|(failed, _)| Some(&*failed) != request.as_ref());
        if let Some(place) = self.found.iter().position(|found| Some(&found.request) == request.as_ref()) {
            self.found[place..].rotate_left(1);
        }
        let should_run = self.asked == request || (starts_itself && !self.is_cancelled);
        let is_open = matches!(self.seen(request.as_ref()).stage, Stage::Idle | Stage::Running(_));
        let wanted = request.filter(|_| should_run && is_open);

        let options = state.options.clone();
        let finished = self.found.iter().filter(|found| found.is_finished);
        let earlier = Vec::from_iter(finished.map(|found| found.findings.clone()));
        let all_news = self.runner.follow(jobs, urgency, wanted.clone(), move |request, reporter| {
            let report = &|progress| reporter.report(progress);
            let context = RunContext { setup: request.setup(), store: &options.store, control: reporter, report };
            let mut so_far = SoFar { earlier: &earlier, reporter, due: Instant::now() + SHORTEST_PAUSE };
            match request.carry_out(context, &mut so_far) {
                // The workspace moves the model off a GPU that fails.
                Err(error) if error.is::<Cancelled>() || is_device_failure(&error) => Err(error),
                outcome => Ok(outcome.map(Arc::new).map_err(|error| format!("{error:#}"))),
            }
        });
        let Some(request) = wanted else { return };
        for news in all_news {
            let is_finished = matches!(news, News::Done(_));
            let request = request.clone();
            match news {
                News::Partial(Ok(findings)) | News::Done(Ok(findings)) => {
                    self.keep(Found { request, findings, is_finished })
                }
                News::Partial(Err(cause)) | News::Done(Err(cause)) => self.failure = Some((request, cause)),
                News::Failed => self.failure = Some((request, "the measuring failed".to_owned())),
            }
        }
    }

    fn keep(&mut self, found: Found<W>) {
        self.found.retain(|old| old.request != found.request);
        self.found.push(found);
        self.found.drain(..self.found.len().saturating_sub(W::KEPT));
    }
}

// Deriving this would ask for a default request.
impl<W: Work> Default for Study<W> {
    fn default() -> Self {
        Self { runner: Runner::default(), found: Vec::new(), failure: None, asked: None, is_cancelled: false }
    }
}
