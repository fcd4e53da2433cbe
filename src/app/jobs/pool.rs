//! The one pool of threads, and the order in which jobs get it.
//!
//! A job pauses by blocking in the middle of its parallel loops, so a paused job cannot give its threads to a click.
//! The pool therefore lends a *crew*, one thread a core, to a job when its turn first comes, and takes it back at the
//! end. A job that is still waiting holds no thread.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};
use thread_priority::{ThreadPriority, set_current_thread_priority};

use crate::common::control::Cancelled;

/// How many crews of each priority stay between jobs.
const IDLE_CREWS: usize = 5;

/// A job waits while one of a class above its own has work. Those of one class run side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// Opening and writing files. These stand outside the order: a stalled download must hold up nothing.
    Files,
    /// Translating the open sentence.
    Click,
    /// The pictures and charts on screen.
    View,
    /// The rows of the corpus that are on screen, which can take seconds.
    Rows,
    /// Thinking ahead about the next click.
    Ahead,
    /// Runs over the whole corpus, which can take hours.
    Corpus,
}

/// It is given an error in place of its start if there are no threads to be had.
type Work = Box<dyn FnOnce(Result<&Turn>) -> Announce + Send>;
/// Tells the owner of a job's end. It is called once the crew is back, so that the owner's next job gets the same one.
pub(super) type Announce = Box<dyn FnOnce()>;

#[derive(Default)]
pub(super) struct Pool {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// The jobs that have neither ended nor been cancelled.
    wanted: Vec<Job>,
    jobs_so_far: u64,
    /// The job that is using a device on which jobs must take turns.
    device_holder: Option<u64>,
    idle_crews: Vec<Crew>,
}

struct Job {
    number: u64,
    urgency: Urgency,
    /// Taken when the job starts.
    work: Option<Work>,
}

#[derive(Clone)]
struct Crew {
    threads: Arc<ThreadPool>,
    is_background: bool,
}

/// The owner's hold on a job. Dropping it cancels the job.
pub(super) struct Ticket(Turn);

/// A job's own link to the pool.
#[derive(Clone)]
pub(super) struct Turn {
    pool: Arc<Pool>,
    number: u64,
    pub urgency: Urgency,
}

impl Pool {
    pub fn submit(self: &Arc<Self>, urgency: Urgency, work: Work) -> Ticket {
        self.change(|queue| {
            queue.jobs_so_far += 1;
            let number = queue.jobs_so_far;
            queue.wanted.push(Job { number, urgency, work: Some(work) });
            Ticket(Turn { pool: self.clone(), number, urgency })
        })
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the queue, and then starts or wakes the jobs whose turn has come.
    fn change<T>(self: &Arc<Self>, change: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = self.queue();
        let outcome = change(&mut queue);
        while let Some(place) =
            queue.wanted.iter().position(|job| job.work.is_some() && !queue.has_more_urgent_than(job.urgency))
        {
            let Job { number, urgency, .. } = queue.wanted[place];
            if let Some(work) = queue.wanted[place].work.take() {
                Turn { pool: self.clone(), number, urgency }.start(work, &mut queue);
            }
        }
        self.changed.notify_all();
        outcome
    }
}

impl Queue {
    /// The range is empty for `Files` and `Click`, which never wait.
    fn has_more_urgent_than(&self, urgency: Urgency) -> bool {
        self.wanted.iter().any(|job| (Urgency::Click..urgency).contains(&job.urgency))
    }

    fn withdraw(&mut self, number: u64) {
        self.wanted.retain(|job| job.number != number);
    }

    /// The one that came back last, whose caches are warm.
    fn lend_crew(&mut self, is_background: bool) -> Result<Crew> {
        match self.idle_crews.iter().rposition(|crew| crew.is_background == is_background) {
            Some(place) => Ok(self.idle_crews.remove(place)),
            None => Crew::new(is_background),
        }
    }

    fn take_back(&mut self, crew: Crew) {
        if self.idle_crews.iter().filter(|idle| idle.is_background == crew.is_background).count() < IDLE_CREWS {
            self.idle_crews.push(crew);
        }
    }
}

impl Crew {
    fn new(is_background: bool) -> Result<Self> {
        let set_priority = move |_| {
            if is_background && let Ok(low) = 35u8.try_into() {
                // Where the system refuses, frames only compete with this thread a little more.
                let _ = set_current_thread_priority(ThreadPriority::Crossplatform(low));
            }
        };
        let builder = ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).start_handler(set_priority);
        Ok(Self { threads: builder.build()?.into(), is_background })
    }
}

impl Turn {
    fn start(self, work: Work, queue: &mut Queue) {
        if self.urgency == Urgency::Files {
            std::thread::spawn(move || self.run(work, None));
            return;
        }
        match queue.lend_crew(self.urgency > Urgency::View) {
            Ok(crew) => crew.threads.clone().spawn(move || self.run(work, Some(crew))),
            Err(error) => work(Err(error))(),
        }
    }

    fn run(self, work: Work, crew: Option<Crew>) {
        let announce = work(Ok(&self));
        self.pool.change(|queue| {
            queue.withdraw(self.number);
            queue.device_holder.take_if(|holder| *holder == self.number);
            if let Some(crew) = crew {
                queue.take_back(crew);
            }
        });
        announce();
    }

    /// Blocks while more urgent work runs or, if it `needs_device` to itself, while another job has that.
    pub fn wait(&self, needs_device: bool) -> Result<()> {
        let mut queue = self.pool.queue();
        if queue.device_holder.take_if(|holder| *holder == self.number).is_some() {
            self.pool.changed.notify_all();
        }
        while queue.wanted.iter().any(|job| job.number == self.number) {
            let is_device_taken = needs_device && queue.device_holder.is_some();
            if !is_device_taken && !queue.has_more_urgent_than(self.urgency) {
                if needs_device {
                    queue.device_holder = Some(self.number);
                }
                return Ok(());
            }
            queue = self.pool.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
        Err(Cancelled.into())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.pool.change(|queue| queue.withdraw(self.0.number));
    }
}
