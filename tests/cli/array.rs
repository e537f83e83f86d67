//! Small arrays, and their bytes as NumPy saves them.

use tribatch::half::f16;
use tribatch::num_complex::Complex64;

#[derive(Clone, Debug)]
pub struct Array {
    pub shape: Vec<usize>,
    /// In C order, whatever the order of the file.
    pub values: Vec<Complex64>,
    pub dtype: String,
    pub fortran_order: bool,
    pub version: u8,
}

/// Every index into `shape`, in C order.
pub fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |prefixes, &extent| {
        prefixes.iter().flat_map(|prefix| (0..extent).map(|i| [&prefix[..], &[i]].concat())).collect()
    })
}

/// A .npy file's bytes up to its first element.
pub fn preamble(version: u8, text: &str) -> Vec<u8> {
    let length = (text.len() as u32 + 1).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &length[..if version == 1 { 2 } else { 4 }], text.as_bytes(), b"\n"]
        .concat()
}

pub fn header_text(dtype: &str, fortran_order: bool, shape: &[usize]) -> String {
    let shape: String = shape.iter().map(|extent| format!("{extent},")).collect();
    let order = if fortran_order { "True" } else { "False" };
    format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}")
}

impl Array {
    pub fn from_fn<V: Into<Complex64>>(shape: &[usize], value: impl Fn(&[usize]) -> V) -> Self {
        let values = indices(shape).iter().map(|index| value(index).into()).collect();
        Self { shape: shape.to_vec(), values, dtype: "<f8".to_owned(), fortran_order: false, version: 1 }
    }

    pub fn new(shape: &[usize], values: &[f64]) -> Self {
        Self::from_fn(shape, |index| values[position(shape, index)])
    }

    pub fn typed(self, dtype: &str) -> Self {
        Self { dtype: dtype.to_owned(), ..self }
    }

    pub fn at(&self, index: &[usize]) -> Complex64 {
        self.values[position(&self.shape, index)]
    }

    #[track_caller]
    pub fn assert_close(&self, expected: &Self, tolerance: f64) {
        assert_eq!(self.shape, expected.shape);
        for (position, (found, expected)) in self.values.iter().zip(&expected.values).enumerate() {
            assert!((found - expected).norm() <= tolerance, "element {position} is {found}, not {expected}");
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = preamble(self.version, &header_text(&self.dtype, self.fortran_order, &self.shape));
        let (kind, size) = (&self.dtype[1..2], self.dtype[2..].parse::<usize>().unwrap());
        let parts = if kind == "c" { 2 } else { 1 };
        for value in self.file_order().into_iter().map(|position| self.values[position]) {
            for &part in &[value.re, value.im][..parts] {
                let mut word = match (kind, size / parts) {
                    ("f", 2) => f16::from_f64(part).to_le_bytes().to_vec(),
                    ("f" | "c", 4) => (part as f32).to_le_bytes().to_vec(),
                    ("f" | "c", 8) => part.to_le_bytes().to_vec(),
                    _ => (part as i128).to_le_bytes()[..size].to_vec(),
                };
                if self.dtype.starts_with('>') {
                    word.reverse();
                }
                bytes.extend(word);
            }
        }
        bytes
    }

    /// Reads the types that the command writes.
    pub fn from_bytes(mut bytes: &[u8]) -> Self {
        let header = npyz::NpyHeader::from_reader(&mut bytes).unwrap();
        let shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
        let mut array = Self::from_fn(&shape, |_| 0.0).typed(header.dtype().descr().trim_matches('\''));
        array.fortran_order = header.order() == npyz::Order::Fortran;
        let size = header.dtype().num_bytes().unwrap();
        assert_eq!(bytes.len(), array.values.len() * size);
        let float = |word: &[u8]| match word.len() {
            2 => f16::from_ne_bytes(word.try_into().unwrap()).to_f64(),
            4 => f32::from_ne_bytes(word.try_into().unwrap()).into(),
            _ => f64::from_ne_bytes(word.try_into().unwrap()),
        };
        for (position, word) in array.file_order().into_iter().zip(bytes.chunks(size)) {
            array.values[position] = match &array.dtype[1..] {
                "u1" => f64::from(word[0]).into(),
                "i2" => f64::from(i16::from_ne_bytes(word.try_into().unwrap())).into(),
                "c8" | "c16" => Complex64::new(float(&word[..size / 2]), float(&word[size / 2..])),
                "f2" | "f4" | "f8" => float(word).into(),
                other => panic!("unexpected dtype {other}"),
            };
        }
        array
    }

    /// The position in `values` of each element of the file.
    fn file_order(&self) -> Vec<usize> {
        let mut order = indices(&self.shape);
        if self.fortran_order {
            order.sort_by(|a, b| a.iter().rev().cmp(b.iter().rev()));
        }
        order.iter().map(|index| position(&self.shape, index)).collect()
    }
}

fn position(shape: &[usize], index: &[usize]) -> usize {
    shape.iter().zip(index).fold(0, |position, (extent, i)| position * extent + i)
}
