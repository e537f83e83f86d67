//! What a stored result is good for: one platform, and one bucket of problems.

use serde::{Deserialize, Serialize};

use super::rules::Rules;
use crate::cuda::Library;
use crate::problem::Spec;
use crate::{Gpu, Operand, Result, Strategy};

/// Up to here each n has a bucket of its own, because the best kernel shape is one that divides n well.
const MOST_EXACT_ROWS: usize = 4096;
const ROW_BUCKETS_PER_OCTAVE: usize = 8;
const BATCH_BUCKETS_PER_OCTAVE: usize = 4;
/// The widest access. Arrays that step by multiples of it are loaded another way.
const VECTOR_BYTES: usize = 16;

/// Everything outside the problem that its times depend on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Platform {
    gpu: String,
    /// Tells the partitions of one card apart.
    multiprocessors: usize,
    driver: String,
    nvrtc: String,
    cusparse: Option<String>,
    tribatch: String,
    kernels: String,
}

impl Platform {
    pub fn of(gpu: &Gpu) -> Result<Self> {
        let version = |library: Library| library.find().map(|version| version.to_string());
        Ok(Self {
            gpu: gpu.name().to_owned(),
            multiprocessors: gpu.limits().multiprocessors,
            driver: version(Library::Driver)?,
            nvrtc: version(Library::Nvrtc).unwrap_or_default(),
            cusparse: version(Library::Cusparse).ok(),
            tribatch: env!("CARGO_PKG_VERSION").to_owned(),
            kernels: env!("TRIBATCH_KERNELS").to_owned(),
        })
    }

    /// Itself, with the stored versions of the libraries that it lacks. A program that ships its kernels needs neither.
    pub fn completed_by(&self, stored: &Self) -> Self {
        let nvrtc = if self.nvrtc.is_empty() { &stored.nvrtc } else { &self.nvrtc }.clone();
        Self { nvrtc, cusparse: self.cusparse.clone().or_else(|| stored.cusparse.clone()), ..self.clone() }
    }
}

/// Problems that share a result, and the limits that it was found under. Sizes are the largest of their buckets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Key {
    arithmetic: String,
    accuracy: String,
    ends: String,
    n: usize,
    batch: usize,
    /// Systems along the axis that kernels vectorise along.
    inner_batch: usize,
    /// In the order of the table of operands.
    arrays: Vec<String>,
    among: String,
    scratch_limit: Option<usize>,
}

impl Key {
    pub fn new(spec: &Spec, rules: &Rules) -> Self {
        let batch_bucket = |systems| bucket(systems, BATCH_BUCKETS_PER_OCTAVE);
        Self {
            arithmetic: spec.arithmetic.to_string(),
            accuracy: spec.accuracy.to_string(),
            ends: format!("{:?}", spec.ends).to_lowercase(),
            n: if spec.n <= MOST_EXACT_ROWS { spec.n } else { bucket(spec.n, ROW_BUCKETS_PER_OCTAVE) },
            batch: batch_bucket(spec.batch),
            inner_batch: batch_bucket(spec.batch_axes[0].extent),
            arrays: spec.arrays.iter().map(|(operand, _)| describe_array(spec, operand)).collect(),
            among: describe_choices(spec, rules),
            scratch_limit: rules.scratch_limit,
        }
    }
}

/// Such as `all`, or `native, cusparse-strided`.
fn describe_choices(spec: &Spec, rules: &Rules) -> String {
    let mut choices = rules.choices(spec);
    // cuSPARSE refuses a capacity, so a result that includes it is of no use here, and must not be displaced.
    choices.retain(|each| each.is_native() || spec.capacity.is_none());
    match &choices[..] {
        all if all == Strategy::ALL => "all".to_owned(),
        cusparse if cusparse == &Strategy::ALL[1..] => "cusparse".to_owned(),
        some => some.iter().map(Strategy::to_string).collect::<Vec<_>>().join(", "),
    }
}

/// Rounds up, so that a power of two ends its bucket: one row more doubles what a padding method does.
fn bucket(size: usize, per_octave: usize) -> usize {
    let octave_start = 1 << size.max(1).ilog2();
    size.next_multiple_of((octave_start / per_octave).max(1))
}

/// Such as `f32 strided aligned`.
fn describe_array(spec: &Spec, operand: Operand) -> String {
    let (array, inner) = (&spec.arrays[operand], &spec.batch_axes[0]);
    let (along_rows, across) = (array.row_stride.unsigned_abs(), inner.strides[operand].unsigned_abs());
    let entries = spec.form.entries(operand);
    let order = match (along_rows, across) {
        (0, 0) => "constant",
        (_, 0) if spec.batch > 1 => "shared",
        (0, _) if spec.n > 1 => "per-system",
        _ if along_rows == entries && across > spec.n * entries => "padded",
        _ if along_rows == entries => "strided",
        _ if across == entries => "interleaved",
        _ => "scattered",
    };
    let steps = spec.batch_axes.iter().map(|axis| axis.strides[operand].unsigned_abs()).chain([along_rows]);
    let mut long_steps = steps.filter(|&step| step > 1);
    let is_aligned = long_steps.all(|step| step.is_multiple_of(VECTOR_BYTES / array.element.size()));
    let width = match operand {
        Operand::Lower2 | Operand::Upper2 => " outer".to_owned(),
        _ if entries > 1 => format!(" in blocks of {entries}"),
        _ => String::new(),
    };
    format!("{} {order} {}{width}", array.element, if is_aligned { "aligned" } else { "unaligned" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Accuracy, ElementType, Layout, Problem};

    fn key(problem: Problem<f32>) -> Key {
        Key::new(&Spec::new(&problem).unwrap(), &Rules::default())
    }

    fn strided(n: usize, batch: usize) -> Problem<f32> {
        Problem::new(Layout::strided(n, batch))
    }

    #[test]
    fn buckets_are_narrow_and_end_at_powers_of_two() {
        for size in 1..5000 {
            let top = bucket(size, 4);
            assert!(size <= top && 4 * top <= 5 * size && top <= size.next_power_of_two(), "{size}");
            assert_eq!(bucket(top, 4), top);
        }
        assert_eq!(bucket(isize::MAX as usize, 8), isize::MAX as usize + 1);
    }

    #[test]
    fn near_sizes_and_other_spellings_share_a_key() {
        assert_eq!(key(strided(300, 100_000)), key(strided(300, 110_001)));
        assert_eq!(key(strided(100_000, 3)), key(strided(104_000, 3)));
        assert_eq!(key(strided(300, 1000)), key(strided(300, 1000).in_place()));
        assert_eq!(key(strided(300, 1000)), key(Problem::new(Layout::c_order(&[10, 100, 300]).unwrap())));
        // Only the native kernels take a capacity.
        let native = strided(300, 1000).with_strategy(Strategy::NATIVE);
        assert_eq!(key(strided(300, 1000).with_capacity_along(0)), key(native));
    }

    #[test]
    fn a_set_of_strategies_has_one_name_and_the_first_formats_are_kept() {
        let name = |names: &str| {
            let among = names.split(' ').map(|name| name.parse().unwrap()).collect();
            Key::new(&Spec::new(&strided(8, 8)).unwrap(), &Rules { among, ..Rules::default() }).among
        };
        let cusparse =
            "cusparse-interleaved-qr cusparse-strided cusparse-interleaved cusparse-interleaved-lu";
        assert_eq!(name(cusparse), "cusparse");
        assert_eq!(name(&format!("{cusparse} native")), "all");
        assert_eq!(name("native/r8-s4-b1 native native"), "native, native/r8-s4-b1");
        assert_eq!(name("cusparse-strided native/r8-s4-b1"), "native/r8-s4-b1, cusparse-strided");
    }

    #[test]
    fn whatever_can_change_the_winner_changes_the_key() {
        let plain = || strided(256, 1024);
        let spec = Spec::new(&plain()).unwrap();
        let mut keys = Vec::from(
            [
                plain(),
                strided(252, 1024),
                strided(256, 1025),
                strided(8192, 1024),
                strided(8191, 1024),
                strided(8196, 1024),
                Problem::new(Layout::padded(256, 1024, 260)),
                Problem::new(Layout::interleaved(256, 1024)),
                Problem::new(Layout::interleaved(256, 1023)),
                Problem::new(Layout::c_order(&[64, 256, 16]).unwrap()).along(1),
                plain().periodic(),
                plain().pentadiagonal(),
                Problem::new(Layout::c_order(&[1024, 256, 2]).unwrap()).with_blocks(),
                Problem::new(Layout::c_order(&[1024, 256, 4]).unwrap()).with_blocks(),
                plain().with_short_off_diagonals(),
                plain().with_accuracy(Accuracy::Pivoted),
                plain().with_accuracy(Accuracy::Unchecked),
                plain().with_strategy(Strategy::NATIVE),
                plain().with_type(Operand::Rhs, ElementType::I16),
                plain().with_layout(Operand::MATRIX, Layout::scalar()),
                plain().with_layout(Operand::MATRIX, Layout::c_order(&[256]).unwrap()),
                plain().with_layout(Operand::MATRIX, Layout::c_order(&[1024, 1]).unwrap()),
            ]
            .map(key),
        );
        keys.push(Key::new(
            &Spec::new(&Problem::<f64>::new(Layout::strided(256, 1024))).unwrap(),
            &Rules::default(),
        ));
        for among in [&Strategy::ALL[1..], &Strategy::ALL[..2], &Strategy::ALL[1..3]] {
            keys.push(Key::new(&spec, &Rules { among: among.to_vec(), ..Rules::default() }));
        }
        keys.push(Key::new(&spec, &Rules { scratch_limit: Some(1), ..Rules::default() }));
        for (index, key) in keys.iter().enumerate() {
            assert!(!keys[..index].contains(key), "{index}: {key:?}");
        }
    }
}
