//! The shape of a copy between any host array and a dense one on the device.

use super::boxes::Boxes;
use crate::ElementType;
use crate::reorder::{Axis, Traversal};

/// A copy engine is slow on narrower rows, and the driver on smaller copies. Gathering on the host is sooner.
const NARROWEST_ROW_BYTES: usize = 64;
const SMALLEST_RECTANGLE_BYTES: usize = 64 << 10;
/// The driver's limit on the bytes from one row to the next.
const WIDEST_PITCH: usize = i32::MAX as usize;

#[derive(Clone, Debug)]
pub(super) struct Transfer {
    pub element: ElementType,
    /// At least one, fastest first. `input` is the host's stride, and `output` the device's.
    axes: Vec<Axis>,
}

/// Rows that one call to the driver copies. They follow each other on the device. All but `rows` count bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rectangle {
    pub host_offset: isize,
    pub device_offset: u64,
    pub width: usize,
    pub host_pitch: usize,
    pub rows: usize,
}

/// A part of a transfer that is contiguous on the device. Offsets count bytes.
pub(super) struct Piece {
    pub host_offset: isize,
    pub device_offset: u64,
    pub transfer: Transfer,
}

impl Transfer {
    pub fn new(element: ElementType, axes: Vec<Axis>) -> Self {
        Self { element, axes: Traversal::new(axes).axes }
    }

    pub fn contiguous(bytes: usize) -> Self {
        Self::new(ElementType::U8, vec![Axis { extent: bytes, input: 1, output: 1, ..Axis::UNIT }])
    }

    pub fn bytes(&self) -> usize {
        Axis::count(&self.axes) * self.element.size()
    }

    pub fn walk_to_device(&self) -> Traversal {
        Traversal::new(self.axes.clone())
    }

    pub fn walk_to_host(&self) -> Traversal {
        Traversal::new(
            self.axes.iter().map(|&axis| Axis { input: axis.output, output: axis.input, ..axis }).collect(),
        )
    }

    /// The whole as copies straight from or to pinned memory, unless those would be slow. It must not be empty.
    pub fn rectangles(&self) -> Option<impl Iterator<Item = Rectangle>> {
        let (size, run, mut outer) = (self.element.size(), self.axes[0], &self.axes[1..]);
        let width = run.extent * size;
        let mut shape = Rectangle { host_offset: 0, device_offset: 0, width, host_pitch: width, rows: 1 };
        if let Some((rows, rest)) = outer.split_first()
            && let Ok(host_pitch) = usize::try_from(rows.input * size as isize)
            && (width..=WIDEST_PITCH).contains(&host_pitch)
            && width >= NARROWEST_ROW_BYTES
        {
            (shape, outer) = (Rectangle { host_pitch, rows: rows.extent, ..shape }, rest);
        }
        let is_fast = run.input == 1 && (outer.is_empty() || width * shape.rows >= SMALLEST_RECTANGLE_BYTES);
        let rectangle = move |index| {
            let [host, device, _] = Axis::locate(outer, index).map(|offset| offset * size as isize);
            Rectangle { host_offset: host, device_offset: device as u64, ..shape }
        };
        is_fast.then(|| (0..Axis::count(outer)).map(rectangle))
    }

    /// The whole in pieces of at most this size, which must hold an element. It must not be empty.
    pub fn pieces(&self, most_bytes: usize) -> Vec<Piece> {
        let size = self.element.size();
        let cut = Boxes::new(self.axes.iter().map(|axis| axis.extent).collect(), most_bytes / size);
        let shapes = cut.shapes();
        let pieces = cut.parts().map(|part| {
            let axes =
                self.axes.iter().zip(&shapes[part.shape]).map(|(&axis, &extent)| Axis { extent, ..axis });
            Piece {
                host_offset: part.offset(self.axes.iter().map(|axis| axis.input)) * size as isize,
                device_offset: part.offset(self.axes.iter().map(|axis| axis.output)) as u64 * size as u64,
                transfer: Self::new(self.element, axes.collect()),
            }
        });
        pieces.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From extents and host strides, fastest first.
    fn transfer(axes: &[(usize, isize)]) -> Transfer {
        let axes = axes.iter().scan(1, |next, &(extent, input)| {
            let output = std::mem::replace(next, *next * extent as isize);
            Some(Axis { extent, input, output, ..Axis::UNIT })
        });
        Transfer::new(ElementType::F32, axes.collect())
    }

    /// The host's and the device's byte of each element.
    fn places(transfer: &Transfer) -> impl Iterator<Item = [isize; 2]> {
        let places = (0..Axis::count(&transfer.axes)).map(|index| Axis::locate(&transfer.axes, index));
        places.map(|[host, device, _]| [4 * host, 4 * device])
    }

    #[test]
    fn rectangles_and_pieces_move_each_element_to_its_place() {
        let backwards_rows = [(20_000, 1), (3, -20_001)];
        let overlapping_rows = [(20_000, 1), (3, 7)];
        let far_rows = [(20_000, 1), (2, 1 << 29)];
        let halo = [(130, 1), (128, 132), (3, -20_000)];
        for axes in [&[(1000, 1)][..], &backwards_rows, &overlapping_rows, &far_rows, &halo] {
            let (whole, mut by_rectangles, mut by_pieces) = (transfer(axes), Vec::new(), Vec::new());
            for Rectangle { host_offset, device_offset, width, host_pitch, rows } in
                whole.rectangles().unwrap()
            {
                assert!((width..=WIDEST_PITCH).contains(&host_pitch));
                by_rectangles.extend((0..rows * width).step_by(4).map(|byte| {
                    let host = byte / width * host_pitch + byte % width;
                    [host_offset + host as isize, device_offset as isize + byte as isize]
                }));
            }
            for Piece { host_offset, device_offset, transfer } in whole.pieces(3000) {
                assert!(transfer.bytes() <= 3000);
                let moved =
                    |[host, device]: [isize; 2]| [host_offset + host, device_offset as isize + device];
                by_pieces.extend(places(&transfer).map(moved));
            }
            assert!(places(&whole).eq(by_rectangles) && places(&whole).eq(by_pieces), "{axes:?}");
        }
    }

    #[test]
    fn scattered_elements_are_left_to_the_host() {
        for axes in [&[(1000, 2)][..], &[(1000, -1)], &[(8, 1), (1000, 9)], &[(128, 1), (2, 130), (50, 300)]]
        {
            assert!(transfer(axes).rectangles().is_none(), "{axes:?}");
        }
    }
}
