//! NumPy's numeric types, and the library's types that hold them.

use std::fmt;

use anyhow::{Result, bail};
use npyz::{DType, Endianness, TypeChar};
use tribatch::ElementType;

/// A numeric dtype, without its byte order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// One that the library takes as it is.
    Element(ElementType),
    Bool,
    I64,
    U64,
}

/// Each type's code in a header and its name in NumPy.
const NUMBERS: &[(Number, &str, &str)] = &[
    (Number::Bool, "b1", "bool"),
    (Number::Element(ElementType::U8), "u1", "uint8"),
    (Number::Element(ElementType::I8), "i1", "int8"),
    (Number::Element(ElementType::U16), "u2", "uint16"),
    (Number::Element(ElementType::I16), "i2", "int16"),
    (Number::Element(ElementType::U32), "u4", "uint32"),
    (Number::Element(ElementType::I32), "i4", "int32"),
    (Number::U64, "u8", "uint64"),
    (Number::I64, "i8", "int64"),
    (Number::Element(ElementType::F16), "f2", "float16"),
    (Number::Element(ElementType::F32), "f4", "float32"),
    (Number::Element(ElementType::F64), "f8", "float64"),
    (Number::Element(ElementType::C32), "c8", "complex64"),
    (Number::Element(ElementType::C64), "c16", "complex128"),
];

impl Number {
    /// The type, and whether its bytes are in the opposite order to this machine's.
    pub(super) fn of(dtype: &DType) -> Result<(Self, bool)> {
        let DType::Plain(plain) = dtype else { bail!("it is a structured array, not plain numbers") };
        let code = format!("{}{}", plain.type_char().to_str(), plain.size_field());
        let Some(&(number, ..)) = NUMBERS.iter().find(|(_, known, _)| *known == code) else {
            match plain.type_char() {
                TypeChar::Object => bail!("it is an object array, which holds pickles rather than numbers"),
                TypeChar::Float | TypeChar::Complex => {
                    bail!("its dtype '{plain}' has extended precision; save it as float64 or complex128")
                }
                _ => bail!("its dtype '{plain}' is not a number"),
            }
        };
        Ok((number, ![Endianness::of_machine(), Endianness::Irrelevant].contains(&plain.endianness())))
    }

    /// In this machine's byte order.
    pub(super) fn dtype(self) -> Result<DType> {
        let Some((_, code, _)) = self.entry() else { bail!("NumPy has no type for {self}") };
        let order =
            if self.element().size() == 1 { Endianness::Irrelevant } else { Endianness::of_machine() };
        Ok(DType::Plain(format!("{}{code}", order.to_str()).parse()?))
    }

    /// The library's type for its values. NumPy too takes wide integers to `f64` before it solves with them.
    pub fn element(self) -> ElementType {
        match self {
            Self::Element(element) => element,
            Self::Bool => ElementType::U8,
            Self::I64 | Self::U64 => ElementType::F64,
        }
    }

    /// `numpy.result_type`, or `f64` where that would be an integer.
    pub fn result_type(numbers: &[Self]) -> ElementType {
        let is_inexact = |number: &Self| matches!(number, Self::Element(element) if !element.is_integer());
        let elements = || numbers.iter().map(|number| number.element());
        // An integer needs a floating-point type of twice its size, and a complex number is two of them.
        let real_size = elements().map(|element| match element {
            _ if element.is_integer() => element.size() * 2,
            _ if element.is_complex() => element.size() / 2,
            _ => element.size(),
        });
        match (real_size.max(), elements().any(ElementType::is_complex)) {
            _ if !numbers.iter().any(is_inexact) => ElementType::F64,
            (Some(2), false) => ElementType::F16,
            (Some(4), false) => ElementType::F32,
            (Some(4), true) => ElementType::C32,
            (_, false) => ElementType::F64,
            (_, true) => ElementType::C64,
        }
    }

    fn entry(self) -> Option<&'static (Self, &'static str, &'static str)> {
        NUMBERS.iter().find(|(number, ..)| *number == self)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.entry() {
            Some((.., name)) => f.pad(name),
            None => self.element().fmt(f),
        }
    }
}

/// Evaluates `$body`, a `Result`, with `$name` standing for the Rust type of an `ElementType`.
macro_rules! with_element {
    ($element:expr, $name:ident => $body:expr) => {
        with_element!(@each $element, $name, $body;
            U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, F16 tribatch::half::f16, F32 f32, F64 f64,
            C32 tribatch::num_complex::Complex32, C64 tribatch::num_complex::Complex64)
    };
    (@each $element:expr, $name:ident, $body:expr; $($variant:ident $type:ty),*) => {
        match $element {
            $(tribatch::ElementType::$variant => {
                type $name = $type;
                $body
            })*
            other => anyhow::bail!("NumPy has no type for {other}"),
        }
    };
}
pub(crate) use with_element;
