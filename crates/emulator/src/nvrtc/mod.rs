//! NVRTC's functions. Their callers keep the promises that NVIDIA's manual asks of them.

mod compiler;
mod translate;

use std::ffi::{c_char, c_int};

use crate::card::CARD;
use crate::string;
pub use compiler::IMAGE_PREFIX;

const SUCCESS: c_int = 0;
const INVALID_OPTION: c_int = 5;
const COMPILATION_FAILED: c_int = 6;

const ARCHITECTURES: [c_int; 5] = [75, 80, 86, 89, 90];

#[derive(Default)]
struct Program {
    files: Vec<(String, String)>,
    log: String,
    image: String,
}

/// The minor version is part of tribatch's key to its cache of kernels. So an image is compiled once, and is never
/// taken for one of the real NVRTC, or of another emulator.
#[unsafe(no_mangle)]
extern "C" fn nvrtcVersion(major: &mut c_int, minor: &mut c_int) -> c_int {
    (*major, *minor) = (12, 100 + (compiler::fingerprint() % 1_000_000) as c_int);
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcGetNumSupportedArchs(count: &mut c_int) -> c_int {
    *count = ARCHITECTURES.len() as c_int;
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcGetSupportedArchs(architectures: &mut [c_int; ARCHITECTURES.len()]) -> c_int {
    *architectures = ARCHITECTURES;
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcGetErrorString(code: c_int) -> *const c_char {
    match code {
        SUCCESS => c"NVRTC_SUCCESS",
        INVALID_OPTION => c"NVRTC_ERROR_INVALID_OPTION",
        _ => c"NVRTC_ERROR_COMPILATION",
    }
    .as_ptr()
}

/// # Safety
/// There must be `count` C strings.
unsafe fn strings(texts: *const *const c_char, count: c_int) -> Vec<String> {
    // SAFETY: the caller's promise.
    (0..count as usize).map(|index| unsafe { string(*texts.add(index)) }).collect()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcCreateProgram(
    program: &mut *mut Program,
    source: *const c_char,
    _name: *const c_char,
    count: c_int,
    headers: *const *const c_char,
    names: *const *const c_char,
) -> c_int {
    // SAFETY: these are C strings, and there are `count` headers and names.
    let (source, headers, names) =
        unsafe { (string(source), strings(headers, count), strings(names, count)) };
    let files = names.into_iter().zip(headers).chain([("source.cu".to_owned(), source)]).collect();
    *program = Box::into_raw(Box::new(Program { files, ..Program::default() }));
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcDestroyProgram(program: &mut Option<Box<Program>>) -> c_int {
    *program = None;
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcCompileProgram(
    program: &mut Program,
    count: c_int,
    options: *const *const c_char,
) -> c_int {
    // SAFETY: there are `count` options.
    let options = unsafe { strings(options, count) };
    let target =
        options.iter().find_map(|option| option.strip_prefix("--gpu-architecture=")?.split_once('_'));
    let Ok(architecture) = target.map_or(Ok(CARD.architecture), |(_, number)| number.parse()) else {
        return INVALID_OPTION;
    };
    let fuses = !options.iter().any(|option| option == "--fmad=false");
    match compiler::compile(&program.files, architecture, fuses) {
        Ok(image) => {
            program.image = image;
            SUCCESS
        }
        Err(error) => {
            program.log = error.to_string();
            COMPILATION_FAILED
        }
    }
}

/// Defines the two functions that give the size of a text with its NUL, and the text.
macro_rules! output {
    ($size:ident, $copy:ident, $text:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $size(program: &Program, size: &mut usize) -> c_int {
            *size = program.$text.len() + 1;
            SUCCESS
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $copy(program: &Program, to: *mut u8) -> c_int {
            let text = [program.$text.as_bytes(), &[0]].concat();
            // SAFETY: the caller has made room for the size that it was told.
            unsafe { to.copy_from(text.as_ptr(), text.len()) };
            SUCCESS
        }
    };
}
output!(nvrtcGetProgramLogSize, nvrtcGetProgramLog, log);
output!(nvrtcGetCUBINSize, nvrtcGetCUBIN, image);
output!(nvrtcGetPTXSize, nvrtcGetPTX, image);
