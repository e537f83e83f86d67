//! Which device would finish a solve of host data first, for `--device auto`. Asking a GPU anything costs its
//! start-up, so the figures are fixed: round ones for an H100 and its host. Times are in seconds.

/// Opening a GPU and compiling for it. A cached kernel makes this less, but the CPU is the safer mistake.
const GPU_START: f64 = 2.0;
/// Bytes a second that pageable memory is sent at: by each thread, and by all.
const THREAD_COPY_RATE: f64 = 8e9;
const BUS_RATE: f64 = 25e9;

/// Bytes a second of five arrays that the CPU solves: on each thread, and on all.
const THREAD_SOLVE_RATE: f64 = 5e9;
const MEMORY_RATE: f64 = 50e9;
/// A row that has to wait for the one before it, and a pivoted row, on one thread.
const CPU_LONE_ROW: f64 = 15e-9;
const CPU_PIVOTED_ROW: f64 = 25e-9;

#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub n: usize,
    pub batch: usize,
    /// The size of a number in the arithmetic.
    pub word_bytes: usize,
    /// The size of the arrays as they are stored.
    pub copied_bytes: usize,
    pub is_pivoted: bool,
}

impl Job {
    pub fn is_sooner_on_gpu(self, threads: usize) -> bool {
        self.n > 0 && self.batch > 0 && self.gpu_time(threads as f64) < self.cpu_time(threads as f64)
    }

    fn cpu_time(self, threads: f64) -> f64 {
        let (n, batch) = (self.n as f64, self.batch as f64);
        if self.is_pivoted {
            return n * (batch / threads).ceil() * CPU_PIVOTED_ROW;
        }
        let streaming =
            n * batch * (5 * self.word_bytes) as f64 / MEMORY_RATE.min(threads * THREAD_SOLVE_RATE);
        streaming.max(n * CPU_LONE_ROW)
    }

    /// Even with pivoting, the GPU solves faster than it is fed.
    fn gpu_time(self, threads: f64) -> f64 {
        GPU_START + self.copied_bytes as f64 / BUS_RATE.min(threads * THREAD_COPY_RATE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(n: usize, batch: usize) -> Job {
        Job { n, batch, word_bytes: 4, copied_bytes: 16 * n * batch, is_pivoted: false }
    }

    fn pivoted(n: usize, batch: usize) -> Job {
        Job { is_pivoted: true, ..job(n, batch) }
    }

    #[test]
    fn a_gpu_never_starts_in_time_for_a_small_job() {
        for (n, batch) in [(0, 5), (5, 0), (1, 1), (256, 1 << 16), (1 << 24, 1)] {
            assert!(
                !job(n, batch).is_sooner_on_gpu(1) && !pivoted(n, batch).is_sooner_on_gpu(1),
                "{n} x {batch}"
            );
        }
    }

    #[test]
    fn many_threads_solve_many_systems_sooner_than_they_could_send_them() {
        assert!((10..30).all(|doublings| !job(256, 1 << doublings).is_sooner_on_gpu(16)));
    }

    #[test]
    fn the_gpu_takes_what_would_keep_the_cpu_busy() {
        assert!(job(1 << 29, 1).is_sooner_on_gpu(16));
        assert!(job(256, 1 << 23).is_sooner_on_gpu(1));
        assert!(pivoted(256, 1 << 21).is_sooner_on_gpu(2));
    }

    #[test]
    fn few_very_long_systems_are_pivoted_on_the_gpu() {
        assert!(pivoted(1 << 29, 1).is_sooner_on_gpu(1) && pivoted(1 << 22, 256).is_sooner_on_gpu(2));
    }
}
