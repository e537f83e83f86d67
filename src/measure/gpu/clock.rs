//! Timing by events on the GPU's stream.

use std::time::{Duration, Instant};

use cudarc::driver::CudaEvent;
use cudarc::driver::sys::{CUevent, CUevent_flags, CUresult};

use crate::Result;
use crate::cuda::driver::{Family, Kernel, Launch, OrError, Source};
use crate::cuda::{Gpu, Library};
use crate::measure::instruments::Clock;

pub(super) static DELAY: Family = Family { file: "measure/delay.cu", mirrors: String::new };

const SHORTEST_DELAY: Duration = Duration::from_micros(30);
const LONGEST_DELAY: Duration = Duration::from_micros(500);
/// No GPU's clock is faster, so a delay is at least as long as asked.
const CYCLES_PER_MICROSECOND: u64 = 3000;

type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;

/// Holds the stream back while the host queues a run, so that the GPU never waits for a launch.
pub(super) struct EventClock {
    gpu: Gpu,
    delay: Kernel,
    elapsed_time: ElapsedTime,
    events: Vec<CudaEvent>,
    marks: usize,
    started: Instant,
    /// How long the host took to queue the previous run.
    queueing: Duration,
}

impl EventClock {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        // cudarc picks one of these names when it is built, and drivers before 12.8 lack the first.
        // SAFETY: both have this signature.
        let find = |name| unsafe { Library::Driver.function::<ElapsedTime>(name) };
        let elapsed_time = find("cuEventElapsedTime_v2").or_else(|_| find("cuEventElapsedTime"))?;
        Ok(Self {
            gpu: gpu.clone(),
            delay: gpu.context()?.kernel(Source::new(&DELAY))?,
            elapsed_time,
            events: Vec::new(),
            marks: 0,
            started: Instant::now(),
            queueing: LONGEST_DELAY,
        })
    }
}

impl Clock for EventClock {
    fn start(&mut self) -> Result<()> {
        let delay = (SHORTEST_DELAY + self.queueing).min(LONGEST_DELAY);
        let cycles = delay.as_micros() as u64 * CYCLES_PER_MICROSECOND;
        // SAFETY: the kernel takes one count and touches no memory.
        unsafe { self.delay.launch(self.gpu.enter()?, Launch::new(1, 1, 0)?, &cycles)? };
        (self.marks, self.started) = (0, Instant::now());
        self.mark()
    }

    fn mark(&mut self) -> Result<()> {
        if self.marks == self.events.len() {
            let with_timing = Some(CUevent_flags::CU_EVENT_DEFAULT);
            self.events.push(self.gpu.stream().context().new_event(with_timing).or_error()?);
        }
        self.events[self.marks].record(self.gpu.stream()).or_error()?;
        self.marks += 1;
        Ok(())
    }

    fn intervals(&mut self) -> Result<Vec<f64>> {
        self.queueing = self.started.elapsed();
        self.events[self.marks - 1].synchronize().or_error()?;
        let interval = |pair: &[CudaEvent]| {
            let mut milliseconds = 0.0;
            // SAFETY: both events have been recorded and reached, and their context is current.
            let code =
                unsafe { (self.elapsed_time)(&mut milliseconds, pair[0].cu_event(), pair[1].cu_event()) };
            code.result().or_error().map(|()| f64::from(milliseconds) * 1e3)
        };
        self.events[..self.marks].windows(2).map(interval).collect()
    }
}
