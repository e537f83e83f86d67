//! NVRTC, through its raw calls: cudarc's safe one takes no headers from memory and yields no cubin.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};

use super::{Source, Target};
use crate::cuda::Library::Nvrtc;
use crate::cuda::Version;
use crate::cuda::driver::library::call;
use crate::{Error, Result};

/// `nvrtcResult`, which is zero for success.
type Code = c_uint;

/// Options that save time and change no code. NVRTC's own cache would start the driver, and repeat this crate's.
const SHORTCUTS: [&str; 2] = ["--minimal", "--no-cache"];
const FIRST_WITH_SHORTCUTS: Version = Version { major: 12, minor: 9 };

/// No fast-math option belongs here: the residual check relies on subnormals and on true division.
pub(super) fn options(source: &Source) -> [&'static str; 3] {
    [
        "--std=c++17",
        "--device-as-default-execution-space",
        if source.fuses { "--fmad=true" } else { "--fmad=false" },
    ]
}

/// A cubin for the target, or, if NVRTC is too old to know it, PTX for the driver to finish.
pub(super) fn compile(source: &Source, target: Target) -> Result<Vec<u8>> {
    let (version, known) = (Nvrtc.find()?, known_architectures()?);
    let Some(features) = known.iter().copied().filter(|&known| known <= target.features).max() else {
        let reason = format!("version {version} is too new for sm_{}", target.features);
        return Err(Error::MissingLibrary { library: "NVRTC", reason });
    };
    let is_known = known.contains(&target.machine);
    let mut targets =
        vec![format!("--gpu-architecture={}_{features}", if is_known { "sm" } else { "compute" })];
    // The driver could finish an older card's PTX too, but as each `Gpu` loads it, and past this crate's cache.
    if is_known && features != target.machine {
        targets.push(format!("--ptxas-options=--gpu-name=sm_{}", target.machine));
    }
    let program = Program::new(source)?;
    let shortcuts = SHORTCUTS.into_iter().filter(|_| version >= FIRST_WITH_SHORTCUTS);
    let options =
        Strings::new(options(source).into_iter().chain(shortcuts).chain(targets.iter().map(String::as_str)));
    // SAFETY: the program is alive, and so are the strings.
    let code = unsafe {
        call!(Nvrtc, nvrtcCompileProgram(program.0, options.len(), options.pointers.as_ptr()) -> Code)
    };
    if code != 0 {
        let log = program.output("ProgramLog")?;
        let message = format!("{}: {}", source.entry(), String::from_utf8_lossy(&log).trim_end_matches('\0'));
        return Err(Error::Cuda { library: "NVRTC", code, message });
    }
    program.output(if is_known { "CUBIN" } else { "PTX" })
}

fn known_architectures() -> Result<Vec<u32>> {
    let mut count: c_int = 0;
    // SAFETY: it writes one integer.
    check(unsafe { call!(Nvrtc, nvrtcGetNumSupportedArchs(&raw mut count) -> Code) })?;
    let mut architectures = vec![0u32; count as usize];
    // SAFETY: it writes `count` integers.
    check(unsafe { call!(Nvrtc, nvrtcGetSupportedArchs(architectures.as_mut_ptr()) -> Code) })?;
    Ok(architectures)
}

fn check(code: Code) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    // SAFETY: it returns a static string for any code.
    let text = unsafe { CStr::from_ptr(call!(Nvrtc, nvrtcGetErrorString(code) -> *const c_char)) };
    Err(Error::Cuda { library: "NVRTC", code, message: text.to_string_lossy().into_owned() })
}

struct Program(*mut c_void);

impl Program {
    fn new(source: &Source) -> Result<Self> {
        let text = Strings::new([source.text().as_str(), source.entry()]);
        let names = Strings::new(source.family.all_files().map(|(name, _)| name));
        let headers = Strings::new(source.family.all_files().map(|(_, text)| text));
        let mut program = std::ptr::null_mut::<c_void>();
        let (main, name, count) = (text.pointers[0], text.pointers[1], headers.len());
        let (texts, paths) = (headers.pointers.as_ptr(), names.pointers.as_ptr());
        // SAFETY: there are as many names as headers, and NVRTC copies every string.
        check(unsafe {
            call!(Nvrtc, nvrtcCreateProgram(&raw mut program, main, name, count, texts, paths) -> Code)
        })?;
        Ok(Self(program))
    }

    /// The `ProgramLog`, the `CUBIN` or the `PTX`.
    fn output(&self, kind: &str) -> Result<Vec<u8>> {
        type Get<T> = unsafe extern "C" fn(*mut c_void, *mut T) -> Code;
        let mut size = 0;
        // SAFETY: the program is alive, and one integer is written.
        check(unsafe { Nvrtc.function::<Get<usize>>(&format!("nvrtcGet{kind}Size"))?(self.0, &mut size) })?;
        let mut bytes = vec![0u8; size];
        // SAFETY: it writes as many bytes as its partner reported.
        check(unsafe { Nvrtc.function::<Get<u8>>(&format!("nvrtcGet{kind}"))?(self.0, bytes.as_mut_ptr()) })?;
        Ok(bytes)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        type Destroy = unsafe extern "C" fn(*mut *mut c_void) -> Code;
        // SAFETY: the program is alive, and is not used again.
        let _ =
            unsafe { Nvrtc.function::<Destroy>("nvrtcDestroyProgram").map(|destroy| destroy(&mut self.0)) };
    }
}

/// An array of C strings.
struct Strings {
    pointers: Vec<*const c_char>,
    owned: Vec<CString>,
}

impl Strings {
    fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let owned: Vec<_> =
            texts.into_iter().map(|text| CString::new(text).expect("sources hold no NUL")).collect();
        Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), owned }
    }

    fn len(&self) -> c_int {
        self.owned.len() as c_int
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile_as_an_older_card_to_the_real_ones_code() {
    static OLD: super::Family =
        super::Family { file: "empty.cu", mirrors: || super::mirror::holds("__CUDA_ARCH__ == 750") };
    let cubin = compile(&Source::new(&OLD), Target { features: 75, machine: 90 }).unwrap();
    // The ELF header's flags name the machine: in their first byte, or from CUDA 13 on in their second.
    assert!(cubin.starts_with(b"\x7fELF") && cubin[48..50].contains(&90), "{:x?}", &cubin[..52]);
}
