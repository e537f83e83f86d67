//! The host's copy of one operand's buffer, addressed by system and row without the crate's help.

use bytemuck::{Pod, bytes_of, pod_read_unaligned as read};
use tribatch::half::{bf16, f16};
use tribatch::{ElementType, Layout, Operand};

use super::{Case, Placement};
use crate::oracle::{System, Value};

const GUARD: usize = 64;
/// Fills the gaps of an input. It is NaN in every floating-point type, so that using a gap spoils the answer.
const INPUT_FILL: u8 = 0xff;
/// Fills the gaps of the output. It is finite, so that a stray NaN shows too.
const OUTPUT_FILL: u8 = 0x5a;

/// Evaluates an expression with a name for the type that an `ElementType` stands for.
macro_rules! with_element {
    ($element:expr, $name:ident => $body:expr) => {
        with_element!($element, $name, $body, U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, F32 f32, F64 f64,
            F16 tribatch::half::f16, Bf16 tribatch::half::bf16,
            C32 tribatch::num_complex::Complex32, C64 tribatch::num_complex::Complex64)
    };
    ($element:expr, $name:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $element {
            $(tribatch::ElementType::$variant => {
                type $name = $type;
                $body
            })*
            other => panic!("the suite has no arrays of {other}"),
        }
    };
}
pub(super) use with_element;

#[derive(Clone)]
pub struct Image {
    pub operand: Operand,
    pub element: ElementType,
    pub bytes: Vec<u8>,
    /// The layout to view the buffer through, unless it is passed bare.
    pub view: Option<Layout>,
    /// Where each system's first stored entry lies.
    origins: Vec<isize>,
    row_stride: isize,
    /// The rows that are stored.
    rows: std::ops::Range<usize>,
}

impl Image {
    /// A buffer that holds nothing but fill.
    pub fn blank(case: &Case, operand: Operand) -> Self {
        let (layout, element) = (case.layout_of(operand), case.type_of(operand));
        let (before, after) = match case.placements[operand as usize] {
            Placement::Guarded => (GUARD, GUARD),
            Placement::Unaligned => (GUARD + 1, GUARD),
            Placement::Bare | Placement::Tight => (0, 0),
        };
        let is_output = operand == Operand::Solution || (case.in_place && operand == Operand::Rhs);
        let fill = if is_output { OUTPUT_FILL } else { INPUT_FILL };
        let offset = before + layout.offset();
        let strides = broadcast_strides(case, &layout);
        let origin = |mut system: usize| {
            case.batch_axes().fold(offset as isize, |origin, axis| {
                let extent = case.layout.shape()[axis];
                let index = system % extent;
                system /= extent;
                origin + index as isize * strides[axis]
            })
        };
        let first_row = usize::from(case.short && operand == Operand::Lower);
        Self {
            operand,
            element,
            bytes: vec![fill; (before + layout.buffer_len() + after) * element.size()],
            view: (case.placements[operand as usize] != Placement::Bare)
                .then(|| Layout::new(offset, layout.shape(), layout.strides()).unwrap()),
            origins: (0..case.batch()).map(origin).collect(),
            row_stride: strides[case.axis],
            rows: first_row..first_row + case.shape_of(operand)[case.axis],
        }
    }

    /// A buffer of fill that is addressed by index. Its layout lies `skew` elements past the alignment of the allocation.
    pub fn indexed(
        operand: Operand,
        element: ElementType,
        layout: Layout,
        skew: usize,
        is_output: bool,
    ) -> Self {
        let fill = if is_output { OUTPUT_FILL } else { INPUT_FILL };
        let bytes = vec![fill; (2 * GUARD + layout.buffer_len()) * element.size()];
        let view = Layout::new(GUARD + skew + layout.offset(), layout.shape(), layout.strides()).ok();
        Self { operand, element, bytes, view, origins: Vec::new(), row_stride: 0, rows: 0..0 }
    }

    /// The bytes of an element of such a buffer. An axis of one element is broadcast.
    pub fn bytes_at(&self, index: &[usize]) -> std::ops::Range<usize> {
        let layout = self.view.unwrap();
        let steps = index.iter().zip(layout.shape()).zip(layout.strides());
        let position = steps.fold(layout.offset() as isize, |at, ((&step, &extent), stride)| {
            at + if extent > 1 { step as isize * stride } else { 0 }
        });
        position as usize * self.element.size()..(position as usize + 1) * self.element.size()
    }

    pub fn put(&mut self, index: &[usize], value: Value) {
        let place = self.bytes_at(index);
        encode(value, self.element, &mut self.bytes[place]);
    }

    pub fn at(&self, index: &[usize]) -> Value {
        decode(self.element, &self.bytes[self.bytes_at(index)])
    }

    /// Whether one element stands for every row of a system.
    pub fn rows_coincide(&self) -> bool {
        self.row_stride == 0
    }

    /// Stores a system's entries, rounded. Where elements are shared, the last one stored stays.
    pub fn store(&mut self, system: usize, values: &[Value]) {
        for row in self.rows.clone() {
            let place = self.place(system, row);
            encode(values[row], self.element, &mut self.bytes[place]);
        }
    }

    /// As `store`, for one row.
    pub fn set(&mut self, system: usize, row: usize, value: Value) {
        let place = self.place(system, row);
        encode(value, self.element, &mut self.bytes[place]);
    }

    pub fn get(&self, system: usize, row: usize) -> Value {
        decode(self.element, &self.bytes[self.place(system, row)])
    }

    /// Whether it has the bytes of `before`, but for these rows of each system.
    pub fn differs_only_in(&self, before: &Self, ranges: &[std::ops::Range<usize>]) -> bool {
        let mut expected = before.bytes.clone();
        for (system, range) in ranges.iter().enumerate() {
            for place in range.clone().map(|row| self.place(system, row)) {
                expected[place.clone()].copy_from_slice(&self.bytes[place]);
            }
        }
        expected == self.bytes
    }

    /// Copies these rows of every system from a buffer like it.
    pub fn take_rows(&mut self, other: &Self, rows: std::ops::Range<usize>) {
        for system in 0..self.origins.len() {
            for row in rows.clone() {
                let place = self.place(system, row);
                self.bytes[place.clone()].copy_from_slice(&other.bytes[place]);
            }
        }
    }

    /// Makes gaps of all other rows, unless one element stands for every row.
    pub fn spoil_outside(&mut self, rows: std::ops::Range<usize>) {
        if !self.rows_coincide() {
            let whole = self.clone();
            self.bytes.fill(INPUT_FILL);
            self.take_rows(&whole, rows);
        }
    }

    /// A system's `n` entries, with zero for a row that is not stored.
    pub fn load(&self, system: usize, n: usize) -> Vec<Value> {
        let mut values = vec![Value::ZERO; n];
        for row in self.rows.clone() {
            values[row] = decode(self.element, &self.bytes[self.place(system, row)]);
        }
        values
    }

    /// The first element outside the layout that differs from the one in `before`.
    pub fn first_stray_write(&self, before: &Self) -> Option<usize> {
        let mut expected = before.bytes.clone();
        for system in 0..self.origins.len() {
            for place in self.rows.clone().map(|row| self.place(system, row)) {
                expected[place.clone()].copy_from_slice(&self.bytes[place]);
            }
        }
        if expected == self.bytes {
            return None;
        }
        expected.iter().zip(&self.bytes).position(|(a, b)| a != b).map(|byte| byte / self.element.size())
    }

    fn place(&self, system: usize, row: usize) -> std::ops::Range<usize> {
        // Packed systems all lie along the only one.
        let index = self.origins[system.min(self.origins.len() - 1)]
            + (row - self.rows.start) as isize * self.row_stride;
        let start = index as usize * self.element.size();
        start..start + self.element.size()
    }
}

/// The layout's stride along each axis of the case: NumPy's rules, but a single axis lies along the systems.
fn broadcast_strides(case: &Case, layout: &Layout) -> Vec<isize> {
    let mut strides = vec![0; case.layout.shape().len()];
    let axes = layout.shape().len();
    let first = if axes == 1 { case.axis } else { strides.len() - axes };
    for axis in (0..axes).filter(|&axis| layout.shape()[axis] > 1) {
        strides[first + axis] = layout.strides()[axis];
    }
    strides
}

/// Unsigned types take the magnitude, which keeps a dominant matrix dominant.
fn encode(value: Value, element: ElementType, bytes: &mut [u8]) {
    fn put(bytes: &mut [u8], value: impl Pod) {
        bytes.copy_from_slice(bytes_of(&value));
    }
    let Value { re, im } = value;
    match element {
        ElementType::U8 => put(bytes, re.abs() as u8),
        ElementType::I8 => put(bytes, re as i8),
        ElementType::U16 => put(bytes, re.abs() as u16),
        ElementType::I16 => put(bytes, re as i16),
        ElementType::U32 => put(bytes, re.abs() as u32),
        ElementType::I32 => put(bytes, re as i32),
        ElementType::F16 => put(bytes, f16::from_f64(re)),
        ElementType::Bf16 => put(bytes, bf16::from_f64(re)),
        ElementType::F32 => put(bytes, re as f32),
        ElementType::F64 => put(bytes, re),
        ElementType::C32 => put(bytes, [re as f32, im as f32]),
        ElementType::C64 => put(bytes, value),
        other => panic!("the suite cannot store {other}"),
    }
}

fn decode(element: ElementType, bytes: &[u8]) -> Value {
    Value::from(match element {
        ElementType::U8 => read::<u8>(bytes).into(),
        ElementType::I8 => read::<i8>(bytes).into(),
        ElementType::U16 => read::<u16>(bytes).into(),
        ElementType::I16 => read::<i16>(bytes).into(),
        ElementType::U32 => read::<u32>(bytes).into(),
        ElementType::I32 => read::<i32>(bytes).into(),
        ElementType::F16 => read::<f16>(bytes).into(),
        ElementType::Bf16 => read::<bf16>(bytes).into(),
        ElementType::F32 => read::<f32>(bytes).into(),
        ElementType::F64 => read::<f64>(bytes),
        ElementType::C32 => {
            return Value::new(read::<f32>(&bytes[..4]).into(), read::<f32>(&bytes[4..]).into());
        }
        ElementType::C64 => return read(bytes),
        other => panic!("the suite cannot load {other}"),
    })
}

pub fn image_of(images: &[Image], operand: Operand) -> &Image {
    images.iter().find(|image| image.operand == operand).unwrap()
}

/// What a case adds to a system's stored diagonal.
pub fn shift_of(case: &Case, images: &[Image], index: usize) -> Vec<Value> {
    let factors = case.shift.iter().map(|&operand| image_of(images, operand).load(index, case.n()));
    let times =
        |shift: Vec<Value>, weight: Vec<Value>| shift.iter().zip(weight).map(|(a, b)| a * b).collect();
    factors.reduce(times).unwrap_or_else(|| vec![Value::ZERO; case.n()])
}

/// The buffers of a case before it is solved: the three diagonals first, and the one that takes the answer last. Any shift
/// is of small whole numbers, and is taken from the stored diagonal, so that the systems are those that were asked for.
pub fn images(case: &Case, system: &mut dyn FnMut(usize) -> System) -> Vec<Image> {
    let sides = &Operand::ALL[3..5 - usize::from(case.in_place)];
    let operands = Operand::MATRIX.iter().chain(case.shift).chain(sides);
    let mut images: Vec<Image> = operands.map(|&operand| Image::blank(case, operand)).collect();
    for (image, period) in images[3..3 + case.shift.len()].iter_mut().zip([5, 3]) {
        for index in 0..case.batch() {
            let part = |step: usize| (step % period) as f64 - (period / 2) as f64;
            let values: Vec<_> =
                (0..case.n()).map(|row| Value::new(part(index + row), part(index / 2 + row))).collect();
            image.store(index, &values);
        }
    }
    for index in 0..case.batch() {
        let mut system = system(index);
        assert_eq!(system.n(), case.n(), "the test made a system of the wrong size");
        if !case.periodic && system.n() > 0 {
            for (image, corner) in
                [(&images[0], system.lower.first_mut()), (&images[2], system.upper.last_mut())]
            {
                if !image.rows_coincide() || case.n() == 1 {
                    *corner.unwrap() = case.unused_corners.into();
                }
            }
        }
        if !case.shift.is_empty() {
            system
                .diag
                .iter_mut()
                .zip(shift_of(case, &images, index))
                .for_each(|(diag, shift)| *diag -= shift);
        }
        let inputs = images.iter_mut().filter(|image| Operand::INPUTS.contains(&image.operand));
        inputs.zip(system.arrays()).for_each(|(image, values)| image.store(index, values));
    }
    images
}
