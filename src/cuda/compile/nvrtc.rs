//! NVRTC, through its raw calls: cudarc's safe one takes no headers from memory and yields no cubin.

use std::ffi::{CString, c_char, c_int};

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use super::Source;
use crate::cuda::{Library, Version};
use crate::{Error, Result};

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

/// A cubin for `architecture`, or, if NVRTC is too old to know it, PTX for the driver to finish.
pub(super) fn compile(source: &Source, architecture: u32) -> Result<Vec<u8>> {
    let version = Library::Nvrtc.find()?;
    let known = known_architectures()?;
    let is_known = known.contains(&architecture);
    let target = match known.into_iter().filter(|&known| known <= architecture).max() {
        _ if is_known => format!("--gpu-architecture=sm_{architecture}"),
        Some(older) => format!("--gpu-architecture=compute_{older}"),
        None => {
            return Err(Error::MissingLibrary {
                library: "NVRTC",
                reason: format!("it is too new for sm_{architecture}"),
            });
        }
    };
    let program = Program::new(source)?;
    let shortcuts = SHORTCUTS.into_iter().filter(|_| version >= FIRST_WITH_SHORTCUTS);
    let options = Strings::new(options(source).into_iter().chain(shortcuts).chain([target.as_str()]));
    // SAFETY: the program is alive, and so are the strings.
    let code = unsafe { sys::nvrtcCompileProgram(program.0, options.len(), options.pointers.as_ptr()) };
    if code != nvrtcResult::NVRTC_SUCCESS {
        let log = program.output(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?;
        let message = format!("{}: {}", source.entry(), String::from_utf8_lossy(&log).trim_end_matches('\0'));
        return Err(Error::Cuda { library: "NVRTC", code: code as u32, message });
    }
    match is_known {
        true => program.output(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN),
        false => program.output(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX),
    }
}

fn known_architectures() -> Result<Vec<u32>> {
    let mut count = 0;
    // SAFETY: it writes one integer.
    check(unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) })?;
    let mut architectures = vec![0u32; count as usize];
    // SAFETY: it writes `count` integers.
    check(unsafe { sys::nvrtcGetSupportedArchs(architectures.as_mut_ptr().cast()) })?;
    Ok(architectures)
}

fn check(code: nvrtcResult) -> Result<()> {
    code.result().map_err(|_| Error::Cuda {
        library: "NVRTC",
        code: code as u32,
        message: format!("{code:?}"),
    })
}

struct Program(nvrtcProgram);

impl Program {
    fn new(source: &Source) -> Result<Self> {
        let text = Strings::new([source.text().as_str(), source.entry()]);
        let names = Strings::new(source.family.all_files().map(|(name, _)| name));
        let headers = Strings::new(source.family.all_files().map(|(_, text)| text));
        let mut program = std::ptr::null_mut();
        // SAFETY: there are as many names as headers, and NVRTC copies every string.
        check(unsafe {
            let (headers, count) = (headers.pointers.as_ptr(), headers.len());
            sys::nvrtcCreateProgram(
                &mut program,
                text.pointers[0],
                text.pointers[1],
                count,
                headers,
                names.pointers.as_ptr(),
            )
        })?;
        Ok(Self(program))
    }

    fn output(
        &self,
        size_of: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        copy: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is alive, and one integer is written.
        check(unsafe { size_of(self.0, &mut size) })?;
        let mut bytes = vec![0u8; size];
        // SAFETY: `copy` writes as many bytes as its partner reported.
        check(unsafe { copy(self.0, bytes.as_mut_ptr().cast()) })?;
        Ok(bytes)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is alive, and is not used again.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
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
