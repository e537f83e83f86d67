//! The start of each struct of XLA's foreign function interface that the handlers use. Later versions only append.

use std::ffi::{c_char, c_int, c_void};

use tribatch::ElementType;

pub const METADATA: c_int = 1;
pub const INTERNAL_ERROR: c_int = 13;
pub const INVALID_ARGUMENT: c_int = 3;

/// Null stands for success.
pub type Failure = *mut c_void;

/// Every struct but a span starts so.
#[repr(C)]
pub struct Headed<T> {
    size: usize,
    pub extension: *mut MetadataExtension,
    pub fields: T,
}

impl<T> Headed<T> {
    pub fn new(fields: T) -> Self {
        Self { size: size_of::<Self>(), extension: std::ptr::null_mut(), fields }
    }
}

/// Only one of the kind `METADATA` has the last field.
#[repr(C)]
pub struct MetadataExtension {
    size: usize,
    pub kind: c_int,
    next: *mut c_void,
    pub metadata: *mut Metadata,
}

#[repr(C)]
pub struct Metadata {
    size: usize,
    pub version: Headed<[c_int; 2]>,
    pub traits: u32,
}

#[repr(C)]
pub struct Span {
    pub start: *const u8,
    pub len: usize,
}

#[repr(C)]
pub struct Buffer {
    pub dtype: c_int,
    pub address: usize,
    pub rank: i64,
    pub shape: *const i64,
}

#[repr(C)]
pub struct Buffers {
    pub count: i64,
    kinds: *const c_int,
    pub items: *const *const Headed<Buffer>,
}

#[repr(C)]
pub struct Attributes {
    pub count: i64,
    pub kinds: *const c_int,
    names: *const *const Span,
    pub items: *const *const Span,
}

pub const STRING: c_int = 4;

#[repr(C)]
pub struct Frame {
    pub api: *const Headed<Api>,
    pub context: *mut c_void,
    stage: c_int,
    pub inputs: Headed<Buffers>,
    pub outputs: Headed<Buffers>,
    pub attributes: Headed<Attributes>,
}

#[repr(C)]
pub struct NewError {
    pub message: *const c_char,
    pub code: c_int,
}

#[repr(C)]
pub struct GetStream {
    pub context: *mut c_void,
    pub stream: usize,
}

#[repr(C)]
pub struct Allocate {
    pub context: *mut c_void,
    pub bytes: usize,
    pub alignment: usize,
    pub address: usize,
}

#[repr(C)]
pub struct Free {
    pub context: *mut c_void,
    pub bytes: usize,
    pub address: usize,
}

type Function<T> = unsafe extern "C" fn(*mut Headed<T>) -> Failure;

#[repr(C)]
pub struct Api {
    version: Headed<[c_int; 2]>,
    internal: usize,
    pub new_error: Function<NewError>,
    unused: [usize; 3],
    pub get_stream: Function<GetStream>,
    also_unused: [usize; 4],
    pub allocate: Function<Allocate>,
    pub free: Function<Free>,
}

pub fn element_of(dtype: c_int) -> Option<ElementType> {
    use ElementType::*;
    let known = [
        (2, I8),
        (3, I16),
        (4, I32),
        (6, U8),
        (7, U16),
        (8, U32),
        (10, F16),
        (11, F32),
        (12, F64),
        (15, C32),
        (16, Bf16),
        (18, C64),
    ];
    known.into_iter().find_map(|(code, element)| (code == dtype).then_some(element))
}
