use std::fmt;

use half::{bf16, f16};
use num_complex::Complex;

/// The type of the elements in a buffer, as a run-time value. It prints and parses as `f32`, `i16`, `c64`...
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum ElementType {
    /// `u8`
    U8,
    /// `i8`
    I8,
    /// `u16`
    U16,
    /// `i16`
    I16,
    /// `u32`
    U32,
    /// `i32`
    I32,
    /// [`half::f16`](struct@f16)
    F16,
    /// [`half::bf16`](struct@bf16)
    Bf16,
    /// `f32`
    F32,
    /// `f64`
    F64,
    /// `Complex<f32>`: NumPy's `complex64`.
    C32,
    /// `Complex<f64>`: NumPy's `complex128`.
    C64,
}

impl ElementType {
    /// Bytes in one element.
    pub const fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    /// Whether this is one of the integer types.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::U8 | Self::I8 | Self::U16 | Self::I16 | Self::U32 | Self::I32)
    }

    /// Whether this is one of the complex types.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// The type of the real part.
    pub(crate) const fn real(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            real => real,
        }
    }

    /// Anything converts to a floating-point type, so long as no imaginary part is dropped.
    pub(crate) fn converts_to(self, to: Self) -> bool {
        self == to || (!to.is_integer() && (to.is_complex() || !self.is_complex()))
    }
}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
}

/// A type that buffers can hold: one for each [`ElementType`].
pub trait Element: sealed::Sealed + Copy + Default + PartialEq + fmt::Debug + Send + Sync + 'static {
    /// This type as a run-time value.
    const TYPE: ElementType;
    /// The type of the real part, which is `Self` unless that is complex.
    type Real: Element;
}

/// A type that systems are solved in: `f32`, `f64`, or a `Complex` of either.
pub trait Scalar: Element {}

macro_rules! elements {
    ($($name:ident: $element:ty, $real:ty;)*) => {
        impl ElementType {
            /// Every type.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
        $(impl sealed::Sealed for $element {})*
        $(impl Element for $element {
            const TYPE: ElementType = ElementType::$name;
            type Real = $real;
        })*
    };
}

elements! {
    U8: u8, u8;
    I8: i8, i8;
    U16: u16, u16;
    I16: i16, i16;
    U32: u32, u32;
    I32: i32, i32;
    F16: f16, f16;
    Bf16: bf16, bf16;
    F32: f32, f32;
    F64: f64, f64;
    C32: Complex<f32>, f32;
    C64: Complex<f64>, f64;
}

impl Scalar for f32 {}
impl Scalar for f64 {}
impl Scalar for Complex<f32> {}
impl Scalar for Complex<f64> {}
