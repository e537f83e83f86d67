//! Arrays in files. Headers are read first, so that work can be refused before any of its data is.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytemuck::Pod;
use num_traits::AsPrimitive;
use tribatch::{Element, ElementType};
use zip::ZipArchive;

use super::header::{Payload, explain};
use super::{Header, Number};
use crate::console::tuple;

/// Elements read at a time: few enough to be in cache still when they are converted.
const CHUNK: usize = 1 << 15;

/// One array, in a .npy file or a .npz archive. It prints as the place where it is.
pub struct Source {
    location: Location,
    header: Header,
    payload: Payload,
    wide_integers: WideIntegers,
}

/// What to read `int64` and `uint64` as, since the library has no such types.
#[derive(Clone, Copy)]
pub enum WideIntegers {
    F32,
    F64,
    /// Their bits, in an `f64`: to be moved, or to be turned into numbers in place.
    Bits,
}

struct Location {
    path: PathBuf,
    /// The array's name, in an archive.
    member: Option<String>,
}

impl Source {
    pub fn npy(path: &Path) -> Result<Self> {
        Self::at(Location { path: path.to_owned(), member: None })
    }

    pub fn npz(path: &Path, name: &str) -> Result<Self> {
        Self::at(Location { path: path.to_owned(), member: Some(name.to_owned()) })
    }

    /// Whether there is a readable archive with such an array.
    pub fn is_in_npz(path: &Path, name: &str) -> bool {
        Location { path: path.to_owned(), member: Some(name.to_owned()) }.open(|_, _| Ok(())).is_ok()
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// They are read as `f64` unless this says otherwise.
    pub fn with_wide_integers(self, wide_integers: WideIntegers) -> Self {
        Self { wide_integers, ..self }
    }

    /// The type that the array is read as.
    pub fn element(&self) -> ElementType {
        match (self.header.number, self.wide_integers) {
            (Number::I64 | Number::U64, WideIntegers::F32) => ElementType::F32,
            (number, _) => number.element(),
        }
    }

    /// The bytes that the array takes once it is read.
    pub fn memory(&self) -> usize {
        self.header.len() * self.element().size()
    }

    /// The elements in the file's order. `E` is the type that [`element`](Self::element) names.
    pub fn read<E: Element>(&self) -> Result<Vec<E>> {
        assert_eq!(E::TYPE, self.element());
        let mut values = bytemuck::allocation::try_zeroed_vec::<E>(self.header.len())
            .map_err(|()| anyhow!("{self}: out of memory for {} bytes", self.memory()))?;
        self.read_into(bytemuck::cast_slice_mut(&mut values), size_of::<E::Real>())?;
        Ok(values)
    }

    fn at(location: Location) -> Result<Self> {
        let (header, payload) = location.open(|reader, file_size| {
            let (header, payload) = Header::read(reader)?;
            let claimed = header.bytes() as u64;
            let held = file_size.saturating_sub(payload.start as u64);
            ensure!(
                claimed == held,
                "{}: its header claims {} of {}, which is {claimed} bytes, and {held} follow",
                if held < claimed { "it is cut short" } else { "it holds more than one array's data" },
                tuple(&header.shape),
                header.number
            );
            Ok((header, payload))
        })?;
        Ok(Self { location, header, payload, wide_integers: WideIntegers::F64 })
    }

    /// `word` is the size of the pieces that have a byte order.
    fn read_into(&self, bytes: &mut [u8], word: usize) -> Result<()> {
        self.location.open(|reader, _| {
            let (header, payload) = Header::read(reader)?;
            ensure!(header == self.header && payload == self.payload, "it changed while it was being read");
            let mut words = Words { reader, swapped: payload.byte_swapped };
            let held = self.element();
            for chunk in bytes.chunks_mut(CHUNK * held.size()) {
                match (header.number, self.wide_integers) {
                    (Number::Bool | Number::Element(_), _) | (_, WideIntegers::Bits) => {
                        words.fill(chunk, word)
                    }
                    (Number::I64, _) => words.convert::<i64>(chunk, held),
                    (Number::U64, _) => words.convert::<u64>(chunk, held),
                }
                .map_err(explain)?;
            }
            if self.location.member.is_some() {
                // An archive compares its checksum only when a member is read to its end.
                io::copy(reader, &mut io::sink()).map_err(explain)?;
            }
            Ok(())
        })
    }
}

impl Location {
    /// Hands `read` the bytes of the .npy file, and their count. Errors name the place.
    fn open<T>(&self, read: impl FnOnce(&mut dyn Read, u64) -> Result<T>) -> Result<T> {
        let in_file = || self.path.display().to_string();
        let (mut file, size) = open_regular(&self.path).with_context(in_file)?;
        let Some(name) = &self.member else { return read(&mut file, size).with_context(in_file) };
        let mut archive = ZipArchive::new(file)
            .context("it is cut short, or is not a .npz archive as `numpy.savez` writes")
            .with_context(in_file)?;
        let index = find_member(&archive, name).with_context(in_file)?;
        let mut member = archive.by_index(index).with_context(|| self.to_string())?;
        let size = member.size();
        read(&mut member, size).with_context(|| self.to_string())
    }
}

fn open_regular(path: &Path) -> Result<(BufReader<File>, u64)> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a regular file");
    Ok((BufReader::new(File::open(path)?), metadata.len()))
}

fn find_member(archive: &ZipArchive<BufReader<File>>, name: &str) -> Result<usize> {
    if let Some(index) = archive.index_for_name(name).or(archive.index_for_name(&format!("{name}.npy"))) {
        return Ok(index);
    }
    let names: Vec<_> =
        archive.file_names().flatten().map(|name| format!("`{}`", name.trim_end_matches(".npy"))).collect();
    let held = if names.is_empty() { "nothing".to_owned() } else { names.join(", ") };
    bail!("there is no array `{name}`; it holds {held}")
}

/// Reads numbers into this machine's byte order.
struct Words<'a> {
    reader: &'a mut dyn Read,
    swapped: bool,
}

impl Words<'_> {
    fn fill(&mut self, bytes: &mut [u8], word: usize) -> io::Result<()> {
        self.reader.read_exact(bytes)?;
        if self.swapped {
            bytes.chunks_exact_mut(word).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    /// Fills the bytes of some `f32`s or `f64`s from as many integers.
    fn convert<I>(&mut self, bytes: &mut [u8], float: ElementType) -> io::Result<()>
    where
        I: Pod + AsPrimitive<f32> + AsPrimitive<f64>,
    {
        fn store<I: AsPrimitive<F>, F: Pod>(integers: &[I], floats: &mut [F]) {
            floats.iter_mut().zip(integers).for_each(|(float, integer)| *float = integer.as_());
        }
        let mut integers = vec![I::zeroed(); bytes.len() / float.size()];
        self.fill(bytemuck::cast_slice_mut(&mut integers), size_of::<I>())?;
        match float {
            ElementType::F32 => store::<I, f32>(&integers, bytemuck::cast_slice_mut(bytes)),
            _ => store::<I, f64>(&integers, bytemuck::cast_slice_mut(bytes)),
        }
        Ok(())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)?;
        self.member.iter().try_for_each(|name| write!(f, ": array `{name}`"))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.fmt(f)
    }
}
