//! Runs jobs off the UI thread: the newest job of a lane wins, and urgent lanes pause the others.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use rayon::{ThreadPool, ThreadPoolBuilder};
use thread_priority::{ThreadPriority, set_current_thread_priority};

use super::Event;
use crate::common::control::{Cancelled, Control};
use crate::engine::kernels::{draining, needs_turns};

/// From [`Lane::Sentence`] on, each lane waits while one above it, back to there, has work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    OpenModel,
    OpenBeside,
    OpenCorpus,
    OpenResults,
    OpenWorkspace,
    RecentModels,
    OpenAnnotator,
    OpenProbeData,
    Parses,
    Autosave,
    Export,
    Sentence,
    Picture,
    CharacterPictures,
    CharacterCharts,
    Listing,
    Changes,
    Links,
    Alternatives,
    Contrast,
    VisibleRows,
    Effects,
    Corpus,
    /// These run beside [`Lane::Corpus`], since any of them can take hours or wait for a server.
    Tally,
    TallyBeside,
    MaskCategories,
    SweepCategories,
    Probes,
    Study,
}

const LANES: usize = Lane::Study as usize + 1;

pub(super) type Job = Box<dyn FnOnce(&Reporter) -> Result<()> + Send>;

#[derive(Clone, Copy, Default)]
struct LaneState {
    /// The number of the only job whose results are wanted.
    newest: u64,
    is_busy: bool,
    /// The number of the job that is using the device, where jobs must take turns.
    turn: Option<u64>,
}

struct Shared {
    lanes: Mutex<[LaneState; LANES]>,
    changed: Condvar,
    wake: Box<dyn Fn() + Send + Sync>,
}

impl Shared {
    fn lanes(&self) -> MutexGuard<'_, [LaneState; LANES]> {
        self.lanes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An event, or `None` for the end of a job.
struct Message {
    lane: Lane,
    number: u64,
    event: Option<Event>,
}

/// A job's link to the workspace.
pub(super) struct Reporter {
    lane: Lane,
    number: u64,
    shared: Arc<Shared>,
    messages: Sender<Message>,
}

impl Reporter {
    pub fn send(&self, event: Event) {
        self.post(Some(event));
    }

    fn post(&self, event: Option<Event>) {
        // Nobody listens once the window has closed.
        let _ = self.messages.send(Message { lane: self.lane, number: self.number, event });
        (self.shared.wake)();
    }

    fn run(self, job: Job) {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.proceed().and_then(|()| draining(|| job(&self)))))
            .unwrap_or_else(|panic| {
                let cause = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or_else(|| panic.downcast_ref::<&str>().copied());
                Err(anyhow!("internal error: {}", cause.unwrap_or("unknown cause")))
            });
        if let Err(error) = outcome
            && !error.is::<Cancelled>()
        {
            self.send(Event::Failed(self.lane, format!("{error:#}")));
        }
        let lane = &mut self.shared.lanes()[self.lane as usize];
        lane.is_busy &= lane.newest != self.number;
        lane.turn.take_if(|turn| *turn == self.number);
        self.shared.changed.notify_all();
        self.post(None);
    }
}

impl Control for Reporter {
    fn proceed(&self) -> Result<()> {
        let mut lanes = self.shared.lanes();
        // The jobs that open things start a device of their own.
        let takes_turns = needs_turns() && self.lane >= Lane::Export;
        if lanes[self.lane as usize].turn.take_if(|turn| *turn == self.number).is_some() {
            self.shared.changed.notify_all();
        }
        while lanes[self.lane as usize].newest == self.number {
            let more_urgent =
                lanes.get(Lane::Sentence as usize..self.lane.min(Lane::Corpus) as usize).unwrap_or_default();
            let is_device_taken = takes_turns && lanes.iter().any(|lane| lane.turn.is_some());
            if !more_urgent.iter().any(|lane| lane.is_busy) && !is_device_taken {
                lanes[self.lane as usize].turn = takes_turns.then_some(self.number);
                return Ok(());
            }
            lanes = self.shared.changed.wait(lanes).unwrap_or_else(PoisonError::into_inner);
        }
        Err(Cancelled.into())
    }
}

pub(super) struct Worker {
    shared: Arc<Shared>,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
    /// A paused job holds its threads, so each lane has its own.
    pools: [Option<ThreadPool>; LANES],
    /// True until the end of the lane's newest job has been received.
    is_awaited: [bool; LANES],
}

impl Worker {
    /// `wake` is called whenever there is something to receive.
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (sender, receiver) = channel();
        let shared = Arc::new(Shared { lanes: Mutex::default(), changed: Condvar::new(), wake: Box::new(wake) });
        Self { shared, sender, receiver, pools: Default::default(), is_awaited: [false; LANES] }
    }

    /// Cancels the lane's job, and starts `job` in its place.
    pub fn replace(&mut self, lane: Lane, job: Option<Job>) {
        let number = {
            let state = &mut self.shared.lanes()[lane as usize];
            *state = LaneState { newest: state.newest + 1, is_busy: job.is_some(), ..*state };
            state.newest
        };
        self.shared.changed.notify_all();
        self.is_awaited[lane as usize] = job.is_some();
        let Some(job) = job else { return };
        let reporter = Reporter { lane, number, shared: self.shared.clone(), messages: self.sender.clone() };
        // A stalled download must not hold up the next file to open.
        if lane < Lane::Sentence {
            std::thread::spawn(|| reporter.run(job));
            return;
        }
        let pool = &mut self.pools[lane as usize];
        match pool.take().map_or_else(|| new_pool(lane), Ok) {
            Ok(threads) => pool.insert(threads).spawn(|| reporter.run(job)),
            Err(error) => reporter.run(Box::new(|_| Err(error))),
        }
    }

    pub fn is_busy(&self, lane: Lane) -> bool {
        self.is_awaited[lane as usize]
    }

    pub fn is_idle(&self) -> bool {
        !self.is_awaited.contains(&true)
    }

    /// The next event of a job that is still wanted, or `None` after `patience` or once all lanes are idle.
    pub fn receive(&mut self, patience: Duration) -> Option<Event> {
        while !self.is_idle() {
            let Message { lane, number, event } = self.receiver.recv_timeout(patience).ok()?;
            match event {
                _ if self.shared.lanes()[lane as usize].newest != number => {}
                Some(event) => return Some(event),
                None => self.is_awaited[lane as usize] = false,
            }
        }
        // What is left is from cancelled jobs, and may hold a whole model.
        self.receiver.try_iter().for_each(drop);
        None
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shared.lanes().iter_mut().for_each(|lane| lane.newest += 1);
        self.shared.changed.notify_all();
    }
}

fn new_pool(lane: Lane) -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new()
        .num_threads(rayon::current_num_threads())
        .thread_name(move |index| format!("{lane:?} {index}"));
    let lower_priority = move |_| {
        if lane > Lane::Listing
            && let Ok(low) = 35u8.try_into()
        {
            // Where the system refuses, frames and clicks only compete with this thread a little more.
            let _ = set_current_thread_priority(ThreadPriority::Crossplatform(low));
        }
    };
    Ok(builder.start_handler(lower_priority).build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(worker: &mut Worker) -> Vec<String> {
        let events = std::iter::from_fn(|| worker.receive(Duration::from_secs(60)));
        events.map(|event| if let Event::Failed(_, message) = event { message } else { unreachable!() }).collect()
    }

    fn saying(text: &'static str) -> Option<Job> {
        Some(Box::new(move |_| Err(anyhow!(text))))
    }

    #[test]
    fn a_panic_becomes_a_message() {
        let mut worker = Worker::new(|| {});
        worker.replace(Lane::Sentence, Some(Box::new(|_| panic!("lost"))));
        assert_eq!(messages(&mut worker), ["internal error: lost"]);
    }

    #[test]
    fn the_newest_job_wins_and_slower_lanes_wait_for_it() {
        let mut worker = Worker::new(|| {});
        let (release, released) = channel::<()>();
        worker.replace(Lane::Sentence, saying("old click"));
        worker.replace(Lane::Sentence, Some(Box::new(move |_| released.recv().map_err(|_| anyhow!("new click")))));
        worker.replace(Lane::Corpus, saying("corpus"));
        assert!(worker.receive(Duration::from_millis(50)).is_none());
        drop(release);
        assert_eq!(messages(&mut worker), ["new click", "corpus"]);
    }
}
