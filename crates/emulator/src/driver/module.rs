//! Modules, which are shared objects, and their kernels.

use std::error::Error;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Once};

use libloading::os::unix::{Library, RTLD_NOW};

use super::context::require_context;
use super::error::{Code, Status};
use super::handles::{Handle, Handles};
use crate::card::{CARD, DEFAULT_SHARED_BYTES};
use crate::nvrtc::IMAGE_PREFIX;
use crate::string;

pub static MODULES: Handles<Arc<Module>> = Handles::new("a module");
pub static FUNCTIONS: Handles<Function> = Handles::new("a kernel");

pub struct Module {
    library: Library,
    /// The shared object, from which a report gets its line numbers.
    pub object: Vec<u8>,
    pub layout: Layout,
}

/// Where the loader has put a module.
#[derive(Default)]
pub struct Layout {
    /// Its code and its constants.
    pub addresses: Range<usize>,
    pub static_shared_bytes: usize,
    /// The number of its thread-local storage.
    storage: usize,
}

/// Mirrors `Entry` in include/language.h.
#[repr(C)]
struct Entry {
    call: unsafe extern "C" fn(arguments: *const *const c_void),
    most_threads: usize,
    argument_count: usize,
    argument_bytes: *const usize,
}

#[derive(Clone)]
pub struct Function {
    pub module: Arc<Module>,
    pub name: String,
    pub call: unsafe extern "C" fn(arguments: *const *const c_void),
    pub argument_bytes: Vec<usize>,
    pub most_threads: usize,
    pub most_dynamic_bytes: usize,
}

impl Module {
    fn load(image: &str) -> Result<Self, Box<dyn Error>> {
        let object = hex::decode(image.strip_prefix(IMAGE_PREFIX).ok_or("it is for a real GPU")?)?;
        // The loader takes a name that it has seen for the same file, so the name is too long to come up twice.
        let file = tempfile::Builder::new().rand_bytes(16).tempfile()?;
        std::fs::write(&file, &object)?;
        offer_own_symbols();
        // SAFETY: the object is a compiled kernel, whose only initialiser does nothing.
        let library =
            unsafe { Library::open(Some(file.path()), RTLD_NOW) }.map_err(|error| format!("{error:?}"))?;
        Ok(Self { library, object, layout: Layout::of(file.path()) })
    }

    /// Where kernels that run on this host thread find their static shared memory.
    pub fn static_shared(&self) -> Range<usize> {
        unsafe extern "C" {
            fn __tls_get_addr(storage_and_offset: &[usize; 2]) -> usize;
        }
        if self.layout.static_shared_bytes == 0 {
            return 0..0;
        }
        // SAFETY: the module is loaded, and has thread-local storage.
        let start = unsafe { __tls_get_addr(&[self.layout.storage, 0]) };
        start..start + self.layout.static_shared_bytes
    }
}

/// Kernels call this library, which a program loads for its own use only.
fn offer_own_symbols() {
    static OFFERED: Once = Once::new();
    // SAFETY: the address is in this library, so `dladdr` gives its name. Opening it again runs no code.
    OFFERED.call_once(|| unsafe {
        let mut own = std::mem::zeroed();
        libc::dladdr(offer_own_symbols as *const c_void, &mut own);
        libc::dlopen(own.dli_fname, libc::RTLD_NOW | libc::RTLD_NOLOAD | libc::RTLD_GLOBAL);
    });
}

impl Layout {
    fn of(path: &Path) -> Self {
        unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
            // SAFETY: the loader describes an object, and hands on the pointer from below.
            let (object, (path, layout)) = unsafe { (&*object, &mut *search.cast::<(&Path, Layout)>()) };
            // SAFETY: an object has a name, and this many segments.
            let (name, segments) = unsafe {
                let segments = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
                (CStr::from_ptr(object.dlpi_name), segments)
            };
            if name.to_bytes() != path.as_os_str().as_bytes() {
                return 0;
            }
            let bytes = segments.iter().map(|segment| segment.p_vaddr + segment.p_memsz).max().unwrap_or(0);
            let storage = segments.iter().find(|segment| segment.p_type == libc::PT_TLS);
            *layout = Layout {
                addresses: object.dlpi_addr as usize..(object.dlpi_addr + bytes) as usize,
                static_shared_bytes: storage.map_or(0, |segment| segment.p_memsz as usize),
                storage: object.dlpi_tls_modid,
            };
            1
        }
        let mut search = (path, Self::default());
        // SAFETY: `visit` takes the pointer for what it is.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        search.1
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: &mut MaybeUninit<Handle>, image: *const c_char) -> Status {
    require_context()?;
    // SAFETY: the emulator's images are C strings, and a real one has a NUL in its header.
    let loaded = Module::load(&unsafe { string(image) })
        .map_err(|error| Code::INVALID_IMAGE.fault(&format!("cannot load an image: {error}")))?;
    if loaded.layout.static_shared_bytes > DEFAULT_SHARED_BYTES {
        return Err(Code::INVALID_IMAGE.fault("a kernel has too much static shared memory"));
    }
    module.write(MODULES.insert(Arc::new(loaded)));
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> Status {
    require_context()?;
    let module = MODULES.remove(module)?;
    FUNCTIONS.retain(|function| !Arc::ptr_eq(&function.module, &module));
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: &mut MaybeUninit<Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    let module = MODULES.with(module, |module| module.clone())?;
    // SAFETY: the name is a C string, and the translation gives each kernel such an entry.
    let (name, entry, argument_bytes) = unsafe {
        let name = string(name);
        let entry =
            &**module.library.get::<*const Entry>(format!("entry_of_{name}")).or(Err(Code::NOT_FOUND))?;
        (name, entry, std::slice::from_raw_parts(entry.argument_bytes, entry.argument_count).to_vec())
    };
    function.write(FUNCTIONS.insert(Function {
        name,
        call: entry.call,
        argument_bytes,
        most_threads: entry.most_threads,
        most_dynamic_bytes: DEFAULT_SHARED_BYTES - module.layout.static_shared_bytes,
        module,
    }));
    Ok(())
}

const MAX_THREADS_PER_BLOCK: u32 = 0;
const SHARED_SIZE_BYTES: u32 = 1;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

fn unknown(attribute: u32) -> Code {
    Code::NOT_SUPPORTED.fault(&format!("function attribute {attribute} is not emulated"))
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(value: &mut MaybeUninit<c_int>, attribute: u32, function: Handle) -> Status {
    let found = FUNCTIONS.with(function, |function| match attribute {
        MAX_THREADS_PER_BLOCK => Ok(function.most_threads),
        SHARED_SIZE_BYTES => Ok(function.module.layout.static_shared_bytes),
        MAX_DYNAMIC_SHARED_SIZE_BYTES => Ok(function.most_dynamic_bytes),
        _ => Err(unknown(attribute)),
    })?;
    value.write(found? as c_int);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(function: Handle, attribute: u32, value: c_int) -> Status {
    if attribute != MAX_DYNAMIC_SHARED_SIZE_BYTES {
        return Err(unknown(attribute));
    }
    FUNCTIONS.with(function, |function| {
        let room = CARD.shared_bytes_per_block() - function.module.layout.static_shared_bytes;
        Code::INVALID_VALUE.unless(value as usize <= room)?;
        function.most_dynamic_bytes = value as usize;
        Ok(())
    })?
}
