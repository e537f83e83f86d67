//! Host memory as buffers.

use super::Cpu;
use crate::view::{Bound, sealed::Sealed};
use crate::{Buffer, BufferMut, Element, HostBuffer, View, ViewMut};

/// The start of a borrowed host buffer.
#[derive(Clone, Copy)]
pub struct HostPointer(pub(crate) *mut u8);

// SAFETY: it stands for a borrow of `Element`s, which are `Send` and `Sync`.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

impl Bound<Cpu> {
    /// The address of element `[0, 0, ...]`.
    pub(crate) fn origin_pointer(&self) -> HostPointer {
        HostPointer(self.handle.0.wrapping_add(self.origin))
    }
}

macro_rules! contiguous_buffers {
    ($([$($parameters:tt)*] $buffer:ty;)*) => {$(
        impl<E: Element, $($parameters)*> Sealed for $buffer {}

        impl<E: Element, $($parameters)*> Buffer<Cpu> for $buffer {
            fn as_input(&self) -> View<'_, Cpu> {
                // SAFETY: the view borrows these elements.
                unsafe { View::bare(HostPointer(self.as_ptr().cast_mut().cast()), E::TYPE, self.len()) }
            }
        }

        impl<E: Element, $($parameters)*> HostBuffer for $buffer {
            type Element = E;
        }

        impl<E: Element, $($parameters)*> BufferMut<Cpu> for $buffer {
            fn as_output(&mut self) -> ViewMut<'_, Cpu> {
                let len = self.len();
                // SAFETY: the view borrows these elements exclusively.
                unsafe { ViewMut::exclusive(View::bare(HostPointer(self.as_mut_ptr().cast()), E::TYPE, len)) }
            }
        }
    )*};
}

contiguous_buffers! {
    [] [E];
    [] Vec<E>;
    [] Box<[E]>;
    [const N: usize] [E; N];
}
