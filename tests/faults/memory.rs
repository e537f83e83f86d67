//! Running out of device memory, and not leaking it.

use tribatch::cuda::DeviceArray;
use tribatch::cudarc::driver::result;
use tribatch::cudarc::driver::sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT;
use tribatch::{
    Accuracy, Cpu, Device, ElementType, Error, Gpu, Layout, Operand, Problem, Strategy, Tridiagonal,
};

use crate::fixture::{Matrix, N, answer, assert_close, assert_solves, problem, rhs};

const MEGABYTE: usize = 1 << 20;

#[test]
#[ignore = "needs a GPU"]
fn exclusive_more_memory_than_any_gpu_has_is_an_error() {
    let gpu = Gpu::new(0).unwrap();
    assert!(matches!(gpu.zeros::<f32>(1 << 38), Err(Error::OutOfMemory { bytes: 0x100_0000_0000, .. })));
    assert!(matches!(gpu.zeros::<u8>(usize::MAX), Err(Error::OutOfMemory { .. })));
    assert!(matches!(gpu.zeros::<f64>(usize::MAX), Err(Error::SizeOverflow { .. })));
    assert_solves(&gpu);
}

/// Half precision lets a layout have more rows than there could be bytes for in f64.
#[test]
fn scratch_for_the_longest_system_does_not_wrap_on_the_cpu() {
    let open =
        Problem::<f64>::new(Layout::strided((1 << 61) - 1, 1)).with_type(Operand::ALL, ElementType::F16);
    for endless in [open.clone(), open.in_place().periodic()] {
        let refusal = Cpu::new().plan(&endless.with_accuracy(Accuracy::Pivoted)).unwrap_err();
        assert!(matches!(refusal, Error::OutOfMemory { bytes, .. } if bytes > 1 << 47), "{refusal}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_longest_system_and_the_largest_batch_are_refused_and_do_not_wrap() {
    let refusal = |n, batch| {
        let endless =
            Problem::<f64>::new(Layout::strided(n, batch)).with_type(Operand::ALL, ElementType::F32);
        Gpu::new(0).unwrap().plan(&endless.periodic().with_accuracy(Accuracy::Pivoted)).unwrap_err()
    };
    let (long, many) = (refusal((1 << 60) - 1, 1), refusal(7, 1 << 57));
    assert!(
        matches!(long, Error::Unsupported { .. }) && long.to_string().contains("too many rows"),
        "{long}"
    );
    assert!(matches!(many, Error::OutOfMemory { bytes, .. } if bytes > 1 << 56), "{many}");
}

/// Nearly all the free memory.
fn hoard(gpu: &Gpu) -> Vec<DeviceArray<u8>> {
    let (mut hoard, mut bytes) = (Vec::new(), gpu.stream().context().mem_get_info().unwrap().0);
    while bytes >= 32 * MEGABYTE {
        match gpu.zeros::<u8>(bytes) {
            Ok(array) => hoard.push(array),
            Err(Error::OutOfMemory { .. }) => bytes /= 2,
            Err(error) => panic!("{error}"),
        }
    }
    hoard
}

#[test]
#[ignore = "needs a GPU"]
fn giant_host_data_larger_than_the_free_memory_is_solved_in_smaller_chunks() {
    let (gpu, n, batch) = (Gpu::new(0).unwrap(), 16_384, 2048);
    let problem = Problem::<f32>::new(Layout::strided(n, batch)).in_place();
    let at_ease = gpu.plan_host(&problem).unwrap().scratch_bytes();
    let spare = gpu.zeros::<u8>(at_ease / 2).unwrap();
    let _hoard = hoard(&gpu);
    drop(spare);
    gpu.synchronize().unwrap();

    let mut plan = gpu.plan_host(&problem).unwrap();
    assert!(plan.scratch_bytes() < at_ease, "{plan}");
    let rhs = |at: usize| (at % 1001) as f32;
    let (off, diag, mut x) =
        (vec![0.0f32; n * batch], vec![2.0f32; n * batch], Vec::from_iter((0..n * batch).map(rhs)));
    plan.solve_in_place(Tridiagonal::new(&off, &diag, &off), &mut x).unwrap();
    plan.status().unwrap().all_solved().unwrap();
    assert!(x.iter().enumerate().all(|(at, x)| (2.0 * x - rhs(at)).abs() < 1e-3));
}

#[test]
#[ignore = "needs a GPU"]
fn giant_a_full_gpu_refuses_new_plans_and_still_runs_old_ones() {
    let gpu = Gpu::new(0).unwrap();
    let hungry =
        Problem::<f32>::new(Layout::strided(N, MEGABYTE)).with_strategy(Strategy::CUSPARSE_INTERLEAVED);
    assert!(gpu.plan(&hungry).unwrap().scratch_bytes() > 256 * MEGABYTE);
    let (matrix, mut x, mut plan) =
        (Matrix::new(&gpu), rhs(&gpu, 1), gpu.plan(&problem().in_place()).unwrap());
    assert_solves(&gpu);

    let hoard = hoard(&gpu);
    let refusal = gpu.plan(&hungry).unwrap_err();
    assert!(matches!(refusal, Error::OutOfMemory { bytes, .. } if bytes > 256 * MEGABYTE), "{refusal}");
    plan.solve_in_place(matrix.get(), &mut x).unwrap();
    assert_close(&gpu.download(&x).unwrap(), &answer(1));

    drop(hoard);
    gpu.plan(&hungry).unwrap();
}

/// The bytes allocated from the device's pool, and those that this process has in host memory.
pub fn bytes_in_use(gpu: &Gpu) -> (u64, usize) {
    gpu.synchronize().unwrap();
    let mut device = 0u64;
    // SAFETY: the device exists, and this attribute is one 64-bit integer.
    unsafe {
        let pool = result::device::get_mem_pool(gpu.stream().context().cu_device()).unwrap();
        result::mem_pool::get_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, (&raw mut device).cast())
            .unwrap();
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kilobytes = status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap();
    (device, kilobytes.parse::<usize>().unwrap() << 10)
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_ten_thousand_plans_leave_nothing_behind() {
    let gpu = Gpu::new(0).unwrap();
    let (matrix, rhs, mut x) = (Matrix::new(&gpu), rhs(&gpu, 1), rhs(&gpu, 0));
    let mut churn = |plans: usize| {
        for turn in 0..plans {
            let strategy = if turn % 10 == 0 { Strategy::CUSPARSE_STRIDED } else { Strategy::NATIVE };
            let mut plan = gpu.plan(&problem().with_strategy(strategy)).unwrap();
            if turn % 101 == 0 {
                plan.solve(matrix.get(), &rhs, &mut x).unwrap();
                plan.status().unwrap().all_solved().unwrap();
            }
        }
        bytes_in_use(&gpu)
    };
    let ((device_before, host_before), (device, host)) = (churn(1000), churn(10_000));
    assert_eq!(device, device_before);
    assert!(host < host_before + 2 * MEGABYTE, "the process grew from {host_before} to {host} bytes");

    let _plan = gpu.plan(&problem()).unwrap();
    assert!(bytes_in_use(&gpu).0 > device, "a single plan would have shown");
}
