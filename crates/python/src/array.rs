//! An array as a framework describes it, apart from its address.

use std::ops::Range;

use pyo3::prelude::*;
use tribatch::{Device, ElementType, Layout, View, ViewMut};

use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub struct Array {
    pub element: ElementType,
    /// Its buffer is just what it reaches.
    pub layout: Layout,
}

/// NumPy's name of a type, a shape, and strides in elements.
#[derive(FromPyObject)]
pub struct Description(String, Vec<usize>, Vec<isize>);

pub fn element_named(name: &str) -> Result<ElementType> {
    use ElementType::*;
    Ok(match name {
        "uint8" => U8,
        "int8" => I8,
        "uint16" => U16,
        "int16" => I16,
        "uint32" => U32,
        "int32" => I32,
        "float16" => F16,
        "bfloat16" => Bf16,
        "float32" => F32,
        "float64" => F64,
        "complex64" => C32,
        "complex128" => C64,
        _ => return Err(Error::Value(format!("arrays of {name} are not supported"))),
    })
}

impl Description {
    pub fn array(&self) -> Result<Array> {
        let Self(name, shape, strides) = self;
        Ok(Array { element: element_named(name)?, layout: Layout::from_strides(shape, strides)? })
    }
}

impl Array {
    /// The addresses that it reaches, if its element `[0, 0, ...]` is at `origin`.
    pub fn span(&self, origin: usize) -> Range<usize> {
        let start = origin.wrapping_sub(self.layout.offset() * self.element.size());
        start..start.wrapping_add(self.layout.buffer_len().wrapping_mul(self.element.size()))
    }

    /// # Safety
    /// As for `View::from_raw_parts`, with element `[0, 0, ...]` at `origin`.
    pub unsafe fn view<'a, D: Device>(&self, origin: usize) -> Result<View<'a, D>> {
        // SAFETY: the caller's promise.
        Ok(unsafe { View::from_raw_parts(self.span(origin).start as *const u8, self.element, self.layout)? })
    }

    /// # Safety
    /// Likewise, as for `ViewMut::from_raw_parts`.
    pub unsafe fn view_mut<'a, D: Device>(&self, origin: usize) -> Result<ViewMut<'a, D>> {
        // SAFETY: the caller's promise.
        Ok(unsafe { ViewMut::from_raw_parts(self.span(origin).start as *mut u8, self.element, self.layout)? })
    }
}
