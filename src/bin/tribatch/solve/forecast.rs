//! Which device would finish a solve of host data first, for `--device auto`. Asking a GPU anything costs its
//! start-up, so the figures are fixed: rounded from an H100 and its host. Times are in seconds.

/// Opening a GPU and compiling for it. A cached kernel makes this less, but the CPU is the safer mistake.
const GPU_START: f64 = 1.5;
/// Bytes a second of pageable memory that go to the GPU or back. Its solves hide behind these copies.
const COPYING: Rate = Rate { each_thread: 6e9, most: 20e9 };
/// Bytes a second of five arrays, in the type of the arithmetic, that the CPU solves.
const SOLVING: Rate = Rate { each_thread: 7e9, most: 85e9 };
const PIVOTING: Rate = Rate { each_thread: 5e9, ..SOLVING };
/// A row of a system that no other thread can help with.
const LONE_ROW: f64 = 8e-9;
const LONE_PIVOTED_ROW: f64 = 90e-9;

struct Rate {
    each_thread: f64,
    most: f64,
}

impl Rate {
    fn time(&self, bytes: f64, threads: usize) -> f64 {
        bytes / self.most.min(threads as f64 * self.each_thread)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub n: usize,
    pub batch: usize,
    /// The size of a number in the arithmetic.
    pub word_bytes: usize,
    /// The size of the inputs and the answer as they are stored.
    pub copied_bytes: usize,
    pub is_pivoted: bool,
}

impl Job {
    pub fn is_sooner_on_gpu(self, threads: usize) -> bool {
        self.batch > 0 && GPU_START + COPYING.time(self.copied_bytes as f64, threads) < self.cpu_time(threads)
    }

    fn cpu_time(self, threads: usize) -> f64 {
        let (rate, row) = if self.is_pivoted { (PIVOTING, LONE_PIVOTED_ROW) } else { (SOLVING, LONE_ROW) };
        let bytes = self.n as f64 * self.batch as f64 * (5 * self.word_bytes) as f64;
        rate.time(bytes, threads).max(self.n as f64 * row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(n: usize, batch: usize) -> Job {
        Job { n, batch, word_bytes: 4, copied_bytes: 20 * n * batch, is_pivoted: false }
    }

    fn pivoted(n: usize, batch: usize) -> Job {
        Job { is_pivoted: true, ..job(n, batch) }
    }

    #[test]
    fn a_gpu_never_starts_in_time_for_a_small_job() {
        for (n, batch) in [(0, 5), (1 << 40, 0), (1, 1), (256, 1 << 17), (1 << 22, 1)] {
            assert!(
                !job(n, batch).is_sooner_on_gpu(1) && !pivoted(n, batch).is_sooner_on_gpu(1),
                "{n} x {batch}"
            );
        }
    }

    #[test]
    fn the_cpu_solves_many_systems_sooner_than_it_could_send_them() {
        for threads in [1, 4, 64] {
            assert!((10..30).all(|doublings| !job(256, 1 << doublings).is_sooner_on_gpu(threads)));
        }
    }

    #[test]
    fn the_gpu_takes_a_system_that_one_thread_would_walk_for_seconds() {
        assert!(job(1 << 29, 1).is_sooner_on_gpu(16) && !job(1 << 25, 1).is_sooner_on_gpu(16));
        assert!(pivoted(1 << 25, 1).is_sooner_on_gpu(16));
    }

    #[test]
    fn a_shared_matrix_is_worth_sending_where_threads_are_few() {
        let shared = Job { copied_bytes: 8 << 31, ..job(256, 1 << 23) };
        assert!(shared.is_sooner_on_gpu(1) && !shared.is_sooner_on_gpu(16));
    }
}
