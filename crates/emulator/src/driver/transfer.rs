//! Copies and fills, each of which must stay inside one allocation.

use std::sync::Arc;

use super::error::{Code, Status};
use super::handles::Handle;
use super::memory::{Allocation, allocation_at};
use super::stream::submit;

const HOST: u32 = 1;
const DEVICE: u32 = 2;

/// One side of `CUDA_MEMCPY2D`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Side {
    x: usize,
    y: usize,
    kind: u32,
    host: usize,
    device: usize,
    array: usize,
    pitch: usize,
}

/// `CUDA_MEMCPY2D`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Rectangle {
    from: Side,
    to: Side,
    width: usize,
    height: usize,
}

impl Side {
    fn row(&self, y: usize) -> usize {
        (if self.kind == HOST { self.host } else { self.device }) + self.x + (self.y + y) * self.pitch
    }

    /// Keeps the allocation mapped, unless this is the host's own memory.
    fn hold(&self, width: usize, height: usize) -> Result<Option<Arc<Allocation>>, Code> {
        Code::INVALID_VALUE.unless(height == 1 || width <= self.pitch)?;
        match allocation_at(self.row(0)) {
            None if self.kind == HOST => Ok(None),
            _ => hold(self.row(0), (height - 1) * self.pitch + width).map(Some),
        }
    }
}

/// Keeps mapped the allocation that must contain a range.
pub fn hold(address: usize, bytes: usize) -> Result<Arc<Allocation>, Code> {
    allocation_at(address).filter(|allocation| bytes <= allocation.range.end - address).ok_or_else(|| {
        Code::INVALID_VALUE.fault(&format!("a copy or fill of {bytes} bytes is not inside an allocation"))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpy2DAsync_v2(
    &Rectangle { from, to, width, height }: &Rectangle,
    stream: Handle,
) -> Status {
    submit(stream, move || {
        if width > 0 && height > 0 {
            let _held = (from.hold(width, height)?, to.hold(width, height)?);
            for y in 0..height {
                // SAFETY: each side is inside an allocation, or is host memory that the caller vouches for.
                unsafe { std::ptr::copy(from.row(y) as *const u8, to.row(y) as *mut u8, width) };
            }
        }
        Ok(())
    })
}

macro_rules! copies {
    ($($name:ident: $from:ident to $to:ident,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(to: usize, from: usize, width: usize, stream: Handle) -> Status {
            let side = |kind, address| Side { kind, host: address, device: address, ..Side::default() };
            let row = Rectangle { from: side($from, from), to: side($to, to), width, height: 1 };
            // SAFETY: the caller vouches for the host's side.
            unsafe { cuMemcpy2DAsync_v2(&row, stream) }
        }
    )*};
}

copies! {
    cuMemcpyHtoDAsync_v2: HOST to DEVICE,
    cuMemcpyDtoHAsync_v2: DEVICE to HOST,
    cuMemcpyDtoDAsync_v2: DEVICE to DEVICE,
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8Async(address: usize, byte: u8, bytes: usize, stream: Handle) -> Status {
    submit(stream, move || {
        if bytes > 0 {
            let _held = hold(address, bytes)?;
            // SAFETY: the range is inside an allocation.
            unsafe { (address as *mut u8).write_bytes(byte, bytes) };
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD32Async(address: usize, word: u32, count: usize, stream: Handle) -> Status {
    Code::INVALID_VALUE.unless(address.is_multiple_of(size_of::<u32>()))?;
    submit(stream, move || {
        let _held = hold(address, count * size_of::<u32>())?;
        // SAFETY: the range is aligned, and inside an allocation.
        unsafe { std::slice::from_raw_parts_mut(address as *mut u32, count) }.fill(word);
        Ok(())
    })
}
