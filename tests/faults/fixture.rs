//! One small batch with a known answer, so that nearly every test shares its kernels.

use std::sync::mpsc;
use std::time::Duration;

use tribatch::cuda::{DeviceArray, Library};
use tribatch::cudarc::driver::{CudaContext, result};
use tribatch::{Device, Error, Gpu, Layout, Problem, Result, Tridiagonal};

pub const N: usize = 24;
pub const BATCH: usize = 64;
pub const LEN: usize = N * BATCH;

pub fn problem() -> Problem<f32> {
    Problem::new(Layout::strided(N, BATCH))
}

/// Small whole numbers, which differ from seed to seed.
pub fn answer(seed: usize) -> Vec<f32> {
    (0..LEN).map(|at| (at % 7 + seed) as f32).collect()
}

/// The right-hand side whose answer is `x`.
pub fn multiplied(x: &[f32]) -> Vec<f32> {
    let row = |x: &[f32], i: usize| {
        4.0 * x[i] - x.get(i.wrapping_sub(1)).unwrap_or(&0.0) - x.get(i + 1).unwrap_or(&0.0)
    };
    x.chunks(N).flat_map(|x| (0..N).map(move |i| row(x, i))).collect()
}

#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() < 1e-3, "element {at} is {found}, not {expected}");
    }
}

pub struct Matrix<D: Device> {
    pub off: D::Array<f32>,
    pub diag: D::Array<f32>,
}

impl<D: Device> Matrix<D> {
    pub fn new(device: &D) -> Self {
        Self { off: device.upload(&[-1.0; LEN]).unwrap(), diag: device.upload(&[4.0; LEN]).unwrap() }
    }

    pub fn get(&self) -> Tridiagonal<'_, D> {
        Tridiagonal::new(&self.off, &self.diag, &self.off)
    }
}

pub fn rhs(gpu: &Gpu, seed: usize) -> DeviceArray<f32> {
    gpu.upload(&multiplied(&answer(seed))).unwrap()
}

#[track_caller]
pub fn assert_solves<D: Device>(device: &D) {
    let mut x = device.upload(&multiplied(&answer(1))).unwrap();
    let mut plan = device.plan(&problem().in_place()).unwrap();
    plan.solve_in_place(Matrix::new(device).get(), &mut x).unwrap();
    plan.status().unwrap().all_solved().unwrap();
    assert_close(&device.download(&x).unwrap(), &answer(1));
}

/// Fails unless the error is that `library` is missing, in a message with all these phrases.
#[track_caller]
pub fn assert_missing<T: std::fmt::Debug>(result: Result<T>, library: Library, phrases: &[&str]) {
    let error = result.unwrap_err();
    assert!(
        matches!(error, Error::MissingLibrary { library: name, .. } if name.ends_with(&library.to_string()))
    );
    assert!(phrases.iter().all(|phrase| error.to_string().contains(phrase)), "{error}");
}

/// GPUs on streams of their own, in one context that tracks events.
pub fn streams<const COUNT: usize>() -> [Gpu; COUNT] {
    let context = CudaContext::new(0).unwrap();
    [(); COUNT].map(|()| Gpu::on_stream(context.new_stream().unwrap()).unwrap())
}

/// Holds the stream up, so that what is queued next is still waiting when the host goes on.
pub fn stall(gpu: &Gpu) {
    extern "C" fn sleep(_: *mut std::ffi::c_void) {
        std::thread::sleep(Duration::from_millis(100));
    }
    gpu.stream().context().bind_to_thread().unwrap();
    // SAFETY: the function ignores its argument and makes no CUDA call.
    unsafe { result::stream::launch_host_function(gpu.stream().cu_stream(), sleep, std::ptr::null_mut()) }
        .unwrap();
}

/// Holds a stream up until it is opened, which shows that the calls in between do not wait for that stream.
///
/// Tests that use it are `exclusive`, since all streams share one thread for such functions, and another test may wait for
/// the whole device. They have `overlap` in their names, since the emulator does each thing as it is queued.
pub struct Gate(mpsc::SyncSender<()>);

impl Gate {
    pub fn close(gpu: &Gpu) -> Self {
        extern "C" fn hold(receiver: *mut std::ffi::c_void) {
            // SAFETY: it is the box that `close` leaked, and this runs once.
            let receiver = unsafe { Box::from_raw(receiver.cast::<mpsc::Receiver<()>>()) };
            let _ = receiver.recv_timeout(Duration::from_secs(5));
        }
        let (sender, receiver) = mpsc::sync_channel::<()>(0);
        gpu.stream().context().bind_to_thread().unwrap();
        let receiver = Box::into_raw(Box::new(receiver)).cast();
        // SAFETY: the function makes no CUDA call.
        unsafe { result::stream::launch_host_function(gpu.stream().cu_stream(), hold, receiver) }.unwrap();
        Self(sender)
    }

    #[track_caller]
    pub fn open(self) {
        self.0.send(()).expect("a call waited for the stream");
    }
}
