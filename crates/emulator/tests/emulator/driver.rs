//! The driver's answers, and the misuses that it reports.

use crate::harness::{BLOCK, Launch, call, faults, kernel, open_context, passes};

fn attribute(number: u32) -> i32 {
    let mut value = 0;
    assert_eq!(call!(cuDeviceGetAttribute(&raw mut value, number, 0)), 0);
    value
}

/// The code, and how many clusters of this many blocks of 1,024 threads fit.
fn active_clusters(cluster: u32) -> (u32, i32) {
    let (function, mut count) = (kernel(""), 0);
    let launch = Launch { blocks: cluster, threads: 1024, cluster, ..BLOCK };
    (
        launch.with_config(|config| call!(cuOccupancyMaxActiveClusters(&raw mut count, function, config))),
        count,
    )
}

#[test]
fn a_thread_without_a_context_gets_error_201() {
    faults(&["has none current"], || {
        open_context();
        let allocate = || {
            let mut address = 0usize;
            call!(cuMemAlloc_v2(&raw mut address, 16))
        };
        assert_eq!(std::thread::spawn(allocate).join().unwrap(), 201);
    });
}

#[test]
fn what_outlives_the_context_is_reported() {
    faults(&["leaked: an allocation of 48 bytes, a stream"], || {
        let (mut address, mut stream) = (0usize, 0usize);
        open_context();
        assert_eq!(call!(cuMemAlloc_v2(&raw mut address, 48)), 0);
        assert_eq!(call!(cuStreamCreate(&raw mut stream, 0)), 0);
        assert_eq!(call!(cuDevicePrimaryCtxRelease_v2(0)), 0);
    });
}

#[test]
fn a_fill_past_an_allocation_is_refused() {
    faults(&["not inside an allocation"], || {
        let mut address = 0usize;
        open_context();
        assert_eq!(call!(cuMemAlloc_v2(&raw mut address, 48)), 0);
        assert_eq!(call!(cuMemsetD8Async(address, 0, 49, 0)), 1);
    });
}

#[test]
fn a_t4_reports_its_bandwidth_and_its_rate_in_f64() {
    const MEMORY_CLOCK_RATE: u32 = 36;
    const GLOBAL_MEMORY_BUS_WIDTH: u32 = 37;
    const SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: u32 = 87;
    passes(75, "", || {
        let gigabytes_a_second =
            2 * attribute(MEMORY_CLOCK_RATE) * (attribute(GLOBAL_MEMORY_BUS_WIDTH) / 8) / 1_000_000;
        assert_eq!((gigabytes_a_second, attribute(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)), (320, 32));
    });
}

#[test]
fn an_h100_counts_the_clusters_that_fit() {
    passes(90, "", || assert_eq!([active_clusters(8), active_clusters(16)], [(0, 33), (912, 0)]));
}
