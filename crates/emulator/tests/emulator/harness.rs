//! Calls the emulator as a program would, in a child process, because a fault fails the whole process.

use std::env;
use std::ffi::{CString, c_char};
use std::process::Command;
use std::sync::LazyLock;

use libloading::Library;

const IS_CHILD: &str = "EMULATOR_TEST_CHILD";
const FAULTED: i32 = 70;
/// A kernel is given this many words, all zero.
pub const WORDS: usize = 1024;

/// Calls a function of the driver or of NVRTC, and gives its code. Each argument is an integer or a pointer.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        crate::harness::call_by_name(stringify!($name), &[$($argument as usize),*])
    };
}
pub(crate) use call;

pub fn call_by_name(name: &str, given: &[usize]) -> u32 {
    type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> u32;
    static EMULATOR: LazyLock<Library> = LazyLock::new(|| {
        // SAFETY: the library has no initialisers.
        unsafe { Library::new(env::current_exe().unwrap().with_file_name("libemulator.so")) }.unwrap()
    });
    let [a, b, c, d, e, f] = std::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
    // SAFETY: six integers go in registers, where those that a function does not take do no harm.
    unsafe { EMULATOR.get::<Function>(name).unwrap()(a, b, c, d, e, f) }
}

/// Runs the calling test again as a child, which runs `body`. Gives its exit code and its output, or `None` to the child.
fn in_child(architecture: u32, body: impl FnOnce()) -> Option<(Option<i32>, String)> {
    if env::var_os(IS_CHILD).is_some() {
        body();
        return None;
    }
    let output = Command::new(env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact"])
        .env(IS_CHILD, "1")
        .env("EMULATOR_ARCH", architecture.to_string())
        .output()
        .unwrap();
    Some((
        output.status.code(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    ))
}

/// The process succeeds, and prints `text`.
pub fn passes(architecture: u32, text: &str, body: impl FnOnce()) {
    if let Some((code, printed)) = in_child(architecture, body) {
        assert!(
            code == Some(0) && printed.contains(" 1 passed") && printed.contains(text),
            "{code:?}\n{printed}"
        );
    }
}

/// The body runs to its end, but the emulator reports all of `texts` and fails the process.
pub fn faults(texts: &[&str], body: impl FnOnce()) {
    if let Some((code, printed)) = in_child(90, body) {
        let is_reported = texts.iter().chain([&" 1 passed"]).all(|text| printed.contains(text));
        assert!(code == Some(FAULTED) && is_reported, "{code:?}\n{printed}");
    }
}

pub fn open_context() {
    let mut context = 0usize;
    assert_eq!(call!(cuDevicePrimaryCtxRetain(&raw mut context, 0)), 0);
    assert_eq!(call!(cuCtxSetCurrent(context)), 0);
}

/// Compiles and loads a kernel with this body, which starts on line 2. It sees `words`, `shared` and `thread`.
pub fn kernel(body: &str) -> usize {
    let source = format!(
        "#include \"ptx.cuh\"\nextern \"C\" __global__ void test(unsigned* words) {{ \
         unsigned *shared = (unsigned*)dynamic_shared(), thread = threadIdx.x; {body} }}"
    );
    let [source, header] =
        [&source, include_str!("../../../../kernels/ptx.cuh")].map(|text| CString::new(text).unwrap());
    let (headers, names) = ([header.as_ptr()], [c"ptx.cuh".as_ptr()]);
    let (mut program, mut module, mut function) = (0usize, 0usize, 0usize);
    call!(nvrtcCreateProgram(&raw mut program, source.as_ptr(), 0, 1, headers.as_ptr(), names.as_ptr()));
    let code = call!(nvrtcCompileProgram(program, 0, 0));
    assert_eq!(code, 0, "{}", output(program, "ProgramLog").to_string_lossy());
    let image = output(program, "CUBIN");
    open_context();
    assert_eq!(call!(cuModuleLoadData(&raw mut module, image.as_ptr())), 0);
    assert_eq!(call!(cuModuleGetFunction(&raw mut function, module, c"test".as_ptr())), 0);
    function
}

fn output(program: usize, name: &str) -> CString {
    let mut size = 0usize;
    call_by_name(&format!("nvrtcGet{name}Size"), &[program, &raw mut size as usize]);
    let mut text = vec![0u8; size];
    call_by_name(&format!("nvrtcGet{name}"), &[program, text.as_mut_ptr().cast::<c_char>() as usize]);
    CString::from_vec_with_nul(text).unwrap()
}

/// Each thread has a word of dynamic shared memory.
#[derive(Clone, Copy)]
pub struct Launch {
    pub blocks: u32,
    pub threads: u32,
    pub cluster: u32,
    pub overlaps: bool,
}

pub const BLOCK: Launch = Launch { blocks: 1, threads: 128, cluster: 1, overlaps: false };

impl Launch {
    /// Hands `visit` the address of a `CUlaunchConfig`.
    pub fn with_config<R>(self, visit: impl FnOnce(usize) -> R) -> R {
        #[repr(C)]
        struct Config([u32; 7], usize, *const [u32; 18], usize);
        let attribute = |id, x| std::array::from_fn(|word| [id, 0, x, 1, 1].get(word).copied().unwrap_or(0));
        let attributes =
            [(self.cluster > 1).then(|| attribute(4, self.cluster)), self.overlaps.then(|| attribute(6, 1))];
        let attributes: Vec<_> = attributes.into_iter().flatten().collect();
        let shape = [self.blocks, 1, 1, self.threads, 1, 1, 4 * self.threads];
        let config = Config(shape, 0, attributes.as_ptr(), attributes.len());
        visit(&raw const config as usize)
    }

    /// Gives the words as the kernel left them, or the launch's error code.
    pub fn run(self, function: usize) -> Result<Vec<u32>, u32> {
        let (mut address, mut words) = (0usize, vec![0u32; WORDS]);
        assert_eq!(call!(cuMemAlloc_v2(&raw mut address, 4 * WORDS)), 0);
        assert_eq!(call!(cuMemsetD8Async(address, 0, 4 * WORDS, 0)), 0);
        let arguments = [&raw const address];
        let code =
            self.with_config(|config| call!(cuLaunchKernelEx(config, function, arguments.as_ptr(), 0)));
        assert_eq!(call!(cuMemcpyDtoHAsync_v2(words.as_mut_ptr(), address, 4 * WORDS, 0)), 0);
        assert_eq!(call!(cuMemFree_v2(address)), 0);
        if code == 0 { Ok(words) } else { Err(code) }
    }
}
