//! Systems made from a known answer. Every value is a small whole number, which every type holds exactly.

use tribatch::num_complex::Complex64;

use crate::array::Array;
use crate::folder::{Folder, SOLVE};

#[derive(Clone, Default)]
pub struct Form<'a> {
    /// That of `b`.
    pub shape: &'a [usize],
    pub axis: usize,
    /// Those of `dl`, `d` and `du`, where they are not that of `b`.
    pub diagonal_shapes: Option<[&'a [usize]; 3]>,
    pub short: bool,
    pub periodic: bool,
    pub transposed: bool,
    pub complex: bool,
}

pub struct Systems {
    pub arrays: [Array; 4],
    pub x: Array,
    flags: String,
}

impl Form<'_> {
    pub fn build(&self) -> Systems {
        let shapes = self.diagonal_shapes.unwrap_or([self.shape; 3]);
        let diagonals =
            [(0, 1..3), (1, 6..10), (2, 1..3)].map(|(k, range)| self.scattered(shapes[k], range, k));
        let x = self.scattered(self.shape, 1..8, 3);
        let b = Array::from_fn(self.shape, |index| self.row_times(&diagonals, &x, index)).typed(&x.dtype);
        let mut flags = format!("--axis {}", self.axis);
        for (flag, _) in
            [(" --periodic", self.periodic), (" --transpose", self.transposed)].iter().filter(|f| f.1)
        {
            flags += flag;
        }
        let [dl, d, du] = diagonals;
        Systems { arrays: [dl, d, du, b], x, flags }
    }

    fn scattered(&self, shape: &[usize], range: std::ops::Range<u64>, seed: usize) -> Array {
        let array = Array::from_fn(shape, |index| {
            let mix = |hash: u64, &i: &usize| (hash + i as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20;
            let hash = index.iter().fold(seed as u64, mix);
            let real = range.start + hash % (range.end - range.start);
            Complex64::new(real as f64, f64::from(self.complex && hash & 256 != 0))
        });
        array.typed(if self.complex { "<c16" } else { "<f8" })
    }

    /// One element of `A x`.
    fn row_times(&self, [dl, d, du]: &[Array; 3], x: &Array, index: &[usize]) -> Complex64 {
        let (n, i) = (self.shape[self.axis], index[self.axis]);
        let in_row = |row| [&index[..self.axis], &[row], &index[self.axis + 1..]].concat();
        let entry = |array: &Array, row| {
            let first = if array.shape.len() == 1 { self.axis } else { index.len() - array.shape.len() };
            let own: Vec<_> =
                array.shape.iter().zip(&in_row(row)[first..]).map(|(extent, i)| i % extent).collect();
            array.at(&own)
        };
        let lower = |row: usize| entry(dl, row - usize::from(self.short));
        let (above, below) = ((i + n - 1) % n, (i + 1) % n);
        let mut sum = entry(d, i) * x.at(index);
        if i > 0 || self.periodic {
            sum += if self.transposed { entry(du, above) } else { lower(i) } * x.at(&in_row(above));
        }
        if i + 1 < n || self.periodic {
            sum += if self.transposed { lower(below) } else { entry(du, i) } * x.at(&in_row(below));
        }
        sum
    }
}

impl Systems {
    /// Five systems of nine rows.
    pub fn plain() -> Self {
        Form { shape: &[5, 9], axis: 1, ..Form::default() }.build()
    }

    pub fn typed(mut self, dtypes: [&str; 4]) -> Self {
        self.arrays.iter_mut().zip(dtypes).for_each(|(array, dtype)| array.dtype = dtype.to_owned());
        self
    }

    pub fn in_fortran_order(mut self, which: [bool; 4]) -> Self {
        self.arrays.iter_mut().zip(which).for_each(|(array, fortran)| array.fortran_order = fortran);
        self
    }

    /// Solves them with these further options, checks the answer, and gives it.
    #[track_caller]
    pub fn assert_solved(&self, options: &str) -> Array {
        let folder = Folder::with_systems(&self.arrays);
        folder.exits(0, &format!("{SOLVE} {} {options}", self.flags));
        let x = folder.load("x.npy");
        let tolerance = match &x.dtype[1..] {
            "f2" => 0.0,
            "f4" | "c8" => 1e-5,
            _ => 1e-13,
        };
        x.assert_close(&self.x, tolerance);
        x
    }
}
