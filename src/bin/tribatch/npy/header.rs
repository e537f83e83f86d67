//! The header of a .npy file.

use std::io::{self, ErrorKind, Read, Write};

use anyhow::{Context, Result, anyhow, ensure};
use npyz::{NpyHeader, Order, TypeStr, WriteOptions, WriterBuilder};
use tribatch::ElementType;

use super::Number;
use crate::console::tuple;

const MAGIC: &[u8] = b"\x93NUMPY";
/// What format 1.0 can hold. A plain array's header needs far less.
const LONGEST_TEXT: usize = u16::MAX as usize;

/// Describes a dense array.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub number: Number,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
}

/// How the elements lie in the file after a header.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Payload {
    pub start: usize,
    pub byte_swapped: bool,
}

impl Header {
    /// Leaves `reader` at the first element. The array's size in bytes fits an `isize` in any type.
    pub(super) fn read(reader: &mut dyn Read) -> Result<(Self, Payload)> {
        let (bytes, text_start) = read_bounded(reader)?;
        let parsed = parse(&bytes, text_start)?;
        let (number, byte_swapped) = Number::of(&parsed.dtype())?;
        let shape: Vec<usize> =
            parsed.shape().iter().map(|&extent| extent.try_into().unwrap_or(usize::MAX)).collect();
        let widest = ElementType::C64.size();
        let size = shape.iter().try_fold(widest, |size, &extent| size.checked_mul(extent.max(1)));
        ensure!(
            size.is_some_and(|size| isize::try_from(size).is_ok()),
            "its header claims the shape {}, which no memory can hold",
            tuple(&shape)
        );
        let header = Self { number, shape, fortran_order: parsed.order() == Order::Fortran };
        Ok((header, Payload { start: bytes.len(), byte_swapped }))
    }

    /// The elements are to follow, in this machine's byte order.
    pub fn write(&self, sink: &mut dyn Write) -> Result<()> {
        let shape: Vec<u64> = self.shape.iter().map(|&extent| extent as u64).collect();
        let order = if self.fortran_order { Order::Fortran } else { Order::C };
        let options = WriteOptions::new_header_only().dtype(self.number.dtype()?).order(order).shape(&shape);
        options.writer(sink).write_header_only()?;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size of the elements in a file.
    pub fn bytes(&self) -> usize {
        self.len() * self.number.element().size()
    }

    /// The step along each axis, in elements.
    pub fn strides(&self) -> Vec<usize> {
        let faster_axes =
            |axis: usize| if self.fortran_order { &self.shape[..axis] } else { &self.shape[axis + 1..] };
        (0..self.shape.len()).map(|axis| faster_axes(axis).iter().product()).collect()
    }

    /// The index of the element at `position` in the file.
    pub fn index_of(&self, position: usize) -> Vec<usize> {
        self.strides().iter().zip(&self.shape).map(|(stride, extent)| position / stride % extent).collect()
    }

    /// An axis as NumPy takes it: negative ones count from the end.
    pub fn axis(&self, axis: isize) -> Result<usize> {
        let axes = self.shape.len();
        let counted = if axis < 0 { axes.checked_add_signed(axis) } else { Some(axis.unsigned_abs()) };
        counted
            .filter(|&counted| counted < axes)
            .with_context(|| format!("there is no axis {axis} in the shape {}", tuple(&self.shape)))
    }
}

/// The header's bytes, and where its text starts. npyz itself would allocate whatever length is claimed.
fn read_bounded(reader: &mut dyn Read) -> Result<(Vec<u8>, usize)> {
    let mut bytes = Vec::new();
    reader.take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
    ensure!(!bytes.starts_with(b"PK"), "it is a .npz archive, and one array in a .npy file is needed");
    ensure!(bytes == MAGIC, "it is not in NumPy's .npy format");

    let &[major, minor] = read_more(reader, &mut bytes, 2)? else { unreachable!("two bytes were read") };
    ensure!((1..=3).contains(&major), "its format version is {major}.{minor}, and 1.0 to 3.0 are known");
    let length = read_more(reader, &mut bytes, if major == 1 { 2 } else { 4 })?;
    let length = length.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    ensure!(length <= LONGEST_TEXT, "its header claims to be {length} bytes long");

    let text_start = bytes.len();
    read_more(reader, &mut bytes, length)?;
    // Python 2 wrote extents as `3L`.
    for index in text_start + 1..bytes.len() {
        if bytes[index] == b'L' && bytes[index - 1].is_ascii_digit() {
            bytes[index] = b' ';
        }
    }
    Ok((bytes, text_start))
}

fn parse(bytes: &[u8], text_start: usize) -> Result<NpyHeader> {
    let text = String::from_utf8_lossy(&bytes[text_start..]);
    // npyz takes exponential time over nested brackets. A plain array has one for the dictionary, one for the
    // shape, and one for the unit of a date.
    let parsed = match text.matches(['{', '[', '(']).count() {
        ..=3 => NpyHeader::from_reader(bytes).ok(),
        _ => None,
    };
    parsed.ok_or_else(|| anyhow!(fault(&text)))
}

/// Names what is wrong with a header that cannot be parsed, which npyz does not.
fn fault(text: &str) -> String {
    let shown = |text: &str| text.trim().chars().filter(|c| !c.is_control()).take(100).collect::<String>();
    let is_type = |value: &str| value.trim_matches(['\'', '"']).parse::<TypeStr>().is_ok();
    let is_shape = |value: &str| {
        let extents = value.strip_prefix('(').and_then(|value| value.strip_suffix(')')).unwrap_or("?").trim();
        let is_extent = |extent: &str| extent.trim().parse::<u64>().is_ok();
        extents.is_empty() || extents.contains(',') && extents.split_terminator(',').all(is_extent)
    };
    match (value_of("descr", text), value_of("shape", text)) {
        (Some(descr), _) if descr.starts_with('[') => {
            "it is a structured array, not plain numbers".to_owned()
        }
        (Some(descr), _) if !is_type(descr) => format!(
            "its type string {} cannot be read: it needs a byte order, a kind and a size, as '<f8' has",
            shown(descr)
        ),
        (_, Some(shape)) if !is_shape(shape) => {
            format!("its shape {} cannot be read: it must be a tuple of sizes", shown(shape))
        }
        _ => format!("its header is damaged: {}", shown(text)),
    }
}

/// The text from a key of the header's dictionary to the next key, or to the end.
fn value_of<'a>(key: &str, text: &'a str) -> Option<&'a str> {
    let rest = text.split_once(key)?.1.split_once(':')?.1;
    let ends = ["descr", "fortran_order", "shape"]
        .into_iter()
        .filter_map(|key| Some(rest.find(key)?.saturating_sub(1)));
    let value = rest.get(..ends.min().unwrap_or(rest.len()))?;
    Some(value.trim().trim_end_matches(['}', ',', ' ']))
}

fn read_more<'a>(reader: &mut dyn Read, bytes: &'a mut Vec<u8>, count: usize) -> Result<&'a [u8]> {
    let start = bytes.len();
    bytes.resize(start + count, 0);
    reader.read_exact(&mut bytes[start..]).map_err(explain)?;
    Ok(&bytes[start..])
}

/// Says what an early end of file means.
pub(super) fn explain(error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::UnexpectedEof => anyhow!("it is cut short"),
        ErrorKind::InvalidData | ErrorKind::InvalidInput => anyhow!(error).context("it is damaged"),
        _ => error.into(),
    }
}
