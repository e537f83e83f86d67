//! What all calls share: threads, and plans that are not in use.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};
use tribatch::{ElementType, Problem, Reorder};

use crate::error::Result;

const MOST_PLANS: usize = 128;
const MOST_SCRATCH_BYTES: usize = 256 << 20;

#[derive(PartialEq)]
pub enum Job {
    Solve(Problem<ElementType>),
    /// With the rows of every rank, and this one's number.
    OfRank(Problem<ElementType>, Vec<usize>, usize),
    Convert(Reorder),
}

/// A job, and the GPU that it runs on, if any.
pub type Key = (Arc<Job>, Option<usize>);

struct Entry {
    key: Key,
    plan: Box<dyn Any + Send>,
    bytes: usize,
}

/// The one that was used last comes first.
#[derive(Default)]
pub struct Plans(VecDeque<Entry>);

impl Plans {
    pub fn size(&self) -> (usize, usize) {
        (self.0.len(), self.0.iter().map(|entry| entry.bytes).sum())
    }

    fn take(&mut self, (job, gpu): &Key) -> Option<Box<dyn Any + Send>> {
        let is_wanted = |(own, own_gpu): &Key| own_gpu == gpu && (Arc::ptr_eq(own, job) || own == job);
        let at = self.0.iter().position(|entry| is_wanted(&entry.key))?;
        Some(self.0.remove(at)?.plan)
    }

    /// Gives those that have to make room, since dropping one may wait.
    fn put(&mut self, entry: Entry) -> Vec<Entry> {
        if entry.bytes > MOST_SCRATCH_BYTES {
            return vec![entry];
        }
        self.0.push_front(entry);
        let is_full = |plans: &Self| plans.0.len() > MOST_PLANS || plans.size().1 > MOST_SCRATCH_BYTES;
        std::iter::from_fn(|| is_full(self).then(|| self.0.pop_back())?).collect()
    }
}

#[derive(Default)]
pub struct Process {
    threads: OnceLock<ThreadPool>,
    plans: Mutex<Plans>,
}

static CURRENT: LazyLock<AtomicPtr<Process>> =
    LazyLock::new(|| AtomicPtr::new(Box::into_raw(Box::default())));

impl Process {
    pub fn current() -> &'static Self {
        // SAFETY: it always points to a leaked box.
        unsafe { &*CURRENT.load(Ordering::Acquire) }
    }

    /// For a forked child, which has none of its parent's threads and may have their locks.
    pub fn start_afresh() {
        CURRENT.store(Box::into_raw(Box::default()), Ordering::Release);
    }

    pub fn threads(&self) -> Result<&ThreadPool> {
        if let Some(threads) = self.threads.get() {
            return Ok(threads);
        }
        let threads = ThreadPoolBuilder::new().thread_name(|index| format!("tribatch-{index}")).build()?;
        Ok(self.threads.get_or_init(|| threads))
    }

    pub fn plans(&self) -> MutexGuard<'_, Plans> {
        self.plans.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs work that may use rayon, whose global threads would not survive a fork.
pub fn on_own_threads<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    Process::current().threads()?.install(work)
}

/// Lends `work` a plan that no other thread has meanwhile. It gives its result, and the size of the plan's scratch.
pub fn with_plan<P: Any + Send, T>(
    key: &Key,
    make: impl FnOnce() -> Result<P>,
    work: impl FnOnce(&mut P) -> (Result<T>, usize),
) -> Result<T> {
    let process = Process::current();
    let kept = process.plans().take(key);
    let mut plan = match kept {
        Some(plan) => plan.downcast().expect("a key has one type of plan"),
        None => Box::new(make()?),
    };
    let (result, bytes) = work(&mut plan);
    let _evicted = process.plans().put(Entry { key: key.clone(), plan, bytes });
    result
}
