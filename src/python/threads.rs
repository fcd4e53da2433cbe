//! Each call from Python has a pool of threads to itself, which is kept for the next.
//!
//! With one global pool, a short call could wait behind another Python thread's long one, `threads=` could be chosen
//! only once, and a forked child would wait for ever for threads that it does not have.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// That of a main thread on Linux, where the commands otherwise run.
const STACK_BYTES: usize = 8 << 20;

/// Only touched under the interpreter's lock, so it is never held across a fork.
static IDLE: Mutex<Vec<Threads>> = Mutex::new(Vec::new());

pub struct Threads {
    pool: ThreadPool,
    /// As it was asked for. Zero is one a core.
    count: usize,
    process: u32,
}

impl Threads {
    pub fn take(count: usize) -> Result<Self> {
        let process = std::process::id();
        let mut idle = idle();
        if let Some(place) = idle.iter().rposition(|threads| (threads.count, threads.process) == (count, process)) {
            return Ok(idle.remove(place));
        }
        let pool = ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).build()?;
        Ok(Self { pool, count, process })
    }

    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        self.pool.spawn(work);
    }

    pub fn give_back(self) {
        idle().push(self);
    }
}

fn idle() -> MutexGuard<'static, Vec<Threads>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}
