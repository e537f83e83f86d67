//! A thread, as it sees itself.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::Grid;
use super::report::{Fault, Trace};
use super::shared::SharedMemory;
use super::warp::Collective;
use crate::driver::Code;

/// Why a thread has stopped.
pub enum Request {
    /// It could go on, but so could another.
    Pause,
    Sleep,
    Barrier {
        line: u32,
        predicate: bool,
    },
    Warp(Collective),
    ClusterArrive,
    ClusterWait,
    Exit,
    Fault(Box<Fault>),
}

/// The result of a request, or `None` to ask where the thread is stuck.
pub type Reply = Option<u64>;

pub type Yielder = corosensei::Yielder<Reply, Request>;

/// What the threads of a block have in common.
pub struct Place {
    pub grid: Rc<Grid>,
    pub block: usize,
    /// Of each block of the cluster.
    pub shared: Rc<[SharedMemory]>,
    pub rank: usize,
}

pub struct AsyncCopy {
    pub to: usize,
    pub from: usize,
    pub bytes: usize,
}

pub struct Thread<'a> {
    yielder: &'a Yielder,
    pub place: &'a Place,
    pub number: usize,
    /// Those that it has yet to wait for.
    pub copies: RefCell<Vec<AsyncCopy>>,
    /// The previous kernel is sure to have finished.
    pub may_use_global: Cell<bool>,
}

thread_local! {
    static RUNNING: Cell<*const ()> = const { Cell::new(std::ptr::null()) };
}

impl Place {
    pub fn own_shared(&self) -> &SharedMemory {
        &self.shared[self.rank]
    }
}

impl Thread<'_> {
    pub fn run(yielder: &Yielder, place: &Place, number: usize) {
        let grid = &place.grid;
        let may_use_global = Cell::new(!grid.launch.overlaps);
        let thread = Thread { yielder, place, number, copies: RefCell::default(), may_use_global };
        RUNNING.set((&raw const thread).cast());
        // SAFETY: the arguments are the kernel's, and each of its accesses is checked before it is made.
        unsafe { (grid.launch.function.call)(grid.arguments.as_ptr()) };
    }

    /// The thread that has made a call. Only kernels make those calls.
    #[inline(always)]
    pub fn with<R>(visit: impl FnOnce(&Thread) -> R) -> R {
        // SAFETY: each fiber points this at its own thread whenever it starts or goes on.
        visit(unsafe { &*RUNNING.get().cast() })
    }

    pub fn ask(&self, request: Request) -> u64 {
        let Some(result) = self.yielder.suspend(request) else {
            self.fail(Code::LAUNCH_TIMEOUT, "waits".to_owned())
        };
        RUNNING.set((&raw const *self).cast());
        result
    }

    /// Lets others run, now and then. A thread that spins on memory comes to sleep here.
    pub fn poll(&self) {
        self.place.grid.polls.update(|polls| polls + 1);
        match self.place.grid.below(16) {
            0 => self.sleep(),
            1..4 => _ = self.ask(Request::Pause),
            _ => {}
        }
    }

    pub fn sleep(&self) {
        self.place.grid.polls.update(|polls| polls + 1);
        self.ask(Request::Sleep);
    }

    #[cold]
    pub fn fail(&self, code: Code, deed: String) -> ! {
        let trace = Trace::here(self.place, self.number, deed);
        self.yielder.suspend(Request::Fault(Box::new(Fault::of_thread(code, trace))));
        unreachable!("a thread is not resumed after its fault")
    }
}
