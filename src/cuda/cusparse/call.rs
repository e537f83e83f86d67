//! One routine with its scratch, ready to be queued.

use std::fmt;

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::handle;
use super::routine::{MOST_ELEMENTS, Shape};
use crate::cuda::Gpu;
use crate::cuda::access::Access;
use crate::cuda::scratch::Scratch;
use crate::view::Expected;
use crate::{ElementType, Error, Result, View, ViewMut};

pub(crate) struct Call {
    gpu: Gpu,
    element: ElementType,
    /// The scratch is enough for any one of them.
    shapes: Vec<Shape>,
    scratch: Scratch,
}

/// A diagonal, as the routine's signature takes it.
pub(super) enum Diagonal<'a> {
    Kept(View<'a, Gpu>),
    Overwritten(ViewMut<'a, Gpu>),
}

impl Call {
    /// `element` is that of a `Scalar`.
    pub fn new(gpu: &Gpu, element: ElementType, shapes: Vec<Shape>) -> Result<Self> {
        let (stand_in, mut bytes) = (Scratch::new(gpu, 0)?, 0);
        for &shape in &shapes {
            bytes = bytes.max(handle::scratch_bytes(gpu, element, shape, stand_in.address())?);
        }
        // `Shape` rules this out for the releases that are known, but another may pad more.
        if bytes / element.size() > MOST_ELEMENTS + (1 << 20) {
            return Err(Error::invalid(format!("cuSPARSE asks for {bytes} bytes, more than it can index")));
        }
        Ok(Self { gpu: gpu.clone(), element, shapes, scratch: Scratch::new(gpu, bytes)? })
    }

    pub fn scratch_bytes(&self) -> usize {
        self.scratch.len()
    }

    /// Queues the routine for shape number `shape`.
    ///
    /// # Safety
    /// The context must be current, and `stream` ordered with the `Gpu`'s own. `arrays` must be `dl`, `d`, `du`
    /// and `x` for that shape, free for the routine's use when the stream gets to it.
    pub unsafe fn enqueue(&self, stream: CUstream, shape: usize, arrays: [CUdeviceptr; 4]) -> Result<()> {
        let (shape, scratch) = (self.shapes[shape], self.scratch.address());
        // SAFETY: the caller's promise, and the scratch was sized for this shape.
        unsafe { handle::enqueue(&self.gpu, stream, self.element, shape, arrays, scratch) }
    }

    /// Checks the buffers against the first shape, and queues it.
    pub(super) fn solve(&mut self, diagonals: [Diagonal<'_>; 3], x: ViewMut<'_, Gpu>) -> Result<()> {
        let (gpu, element) = (self.gpu.clone(), self.element);
        let (diagonal_layout, layout) = self.shapes[0].layouts()?;
        let stream = gpu.enter()?;
        let mut access = Access::new(&gpu);
        let mut arrays = [0; 4];
        for ((diagonal, array), address) in diagonals.into_iter().zip(["dl", "d", "du"]).zip(&mut arrays) {
            let expected = Expected { array, layout: diagonal_layout, element };
            // SAFETY: the views' borrows outlast this call, and so `access`.
            *address = unsafe {
                match diagonal {
                    Diagonal::Kept(view) => access.read(&view.bind(&expected)?)?,
                    Diagonal::Overwritten(view) => access.write(&view.bind(&expected)?)?,
                }
            };
        }
        // SAFETY: as above. Every array now fits the shape, and those that the routine may write are exclusive.
        unsafe {
            arrays[3] = access.write(&x.bind(&Expected { array: "x", layout, element })?)?;
            self.enqueue(stream, 0, arrays)
        }
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.shapes).finish()
    }
}
