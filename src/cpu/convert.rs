//! Conversions between element types, which round once to nearest even, as the GPU's do.

use bytemuck::cast;
use half::{bf16, f16};
use num_complex::Complex;

use crate::{Element, ElementType};

/// Evaluates `$body` with `$name` standing for the type that an `ElementType` names.
macro_rules! with_element {
    ($element:expr, $name:ident => $body:expr) => {
        $crate::cpu::convert::with_element!($element, $name => $body;
            U8: u8, I8: i8, U16: u16, I16: i16, U32: u32, I32: i32, F16: half::f16, Bf16: half::bf16,
            F32: f32, F64: f64, C32: num_complex::Complex<f32>, C64: num_complex::Complex<f64>)
    };
    ($element:expr, $name:ident => $body:expr; $($variant:ident: $type:ty),*) => {
        match $element {
            $($crate::ElementType::$variant => {
                type $name = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_element;

/// Converts one value, for a pair of types that `ElementType::converts_to` allows. The branches are on
/// constants, so each pair compiles to its own few instructions.
#[inline(always)]
pub(crate) fn convert<From: Element, To: Element>(value: From) -> To {
    if From::TYPE == To::TYPE {
        return cast(value);
    }
    let Complex { re, im } = widen(value);
    let as_f32 = || match From::TYPE {
        ElementType::U32 | ElementType::I32 | ElementType::F64 => round_to_odd(re),
        _ => re as f32,
    };
    match To::TYPE {
        ElementType::F16 => cast(f16::from_f32(as_f32())),
        ElementType::Bf16 => cast(bf16::from_f32(as_f32())),
        ElementType::F32 => cast(re as f32),
        ElementType::F64 => cast(re),
        ElementType::C32 => cast(Complex::new(re as f32, im as f32)),
        ElementType::C64 => cast(Complex::new(re, im)),
        _ => unreachable!("plans refuse conversions to integers"),
    }
}

/// Whether `value` is still finite once it is stored as an `element`.
#[inline(always)]
pub(super) fn fits<R: Element>(value: R, element: ElementType) -> bool {
    element.real() == R::TYPE
        || with_element!(element.real(), E => convert::<E, f64>(convert(value)).is_finite())
}

/// Every element is exactly a `Complex<f64>`.
#[inline(always)]
fn widen<E: Element>(value: E) -> Complex<f64> {
    let real: f64 = match E::TYPE {
        ElementType::U8 => cast::<E, u8>(value).into(),
        ElementType::I8 => cast::<E, i8>(value).into(),
        ElementType::U16 => cast::<E, u16>(value).into(),
        ElementType::I16 => cast::<E, i16>(value).into(),
        ElementType::U32 => cast::<E, u32>(value).into(),
        ElementType::I32 => cast::<E, i32>(value).into(),
        ElementType::F16 => cast::<E, f16>(value).to_f32().into(),
        ElementType::Bf16 => cast::<E, bf16>(value).to_f32().into(),
        ElementType::F32 => cast::<E, f32>(value).into(),
        ElementType::F64 => cast(value),
        ElementType::C32 => {
            let [re, im]: [f32; 2] = cast(value);
            return Complex::new(re.into(), im.into());
        }
        ElementType::C64 => return cast(value),
    };
    Complex::new(real, 0.0)
}

/// Truncates, and marks any loss in the last bit, which leaves a second rounding as good as a single one.
/// `half`'s own `from_f64` rounds twice.
#[inline(always)]
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(truncated | u32::from(f64::from(nearest) != value))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Just under, on and just over the midpoint of every pair of neighbouring finite values.
    fn assert_rounds_to_nearest_even<E: Element>(infinity: u16) {
        for (below, sign) in (0..infinity - 1).flat_map(|bits| [(bits, 0), (bits, 0x8000)]) {
            let value = |bits: u16| convert::<E, f64>(cast(bits | sign));
            let middle = ((value(below) + value(below + 1)) / 2.0).to_bits();
            let rounded: [u16; 3] =
                [middle - 1, middle, middle + 1].map(|x| cast(convert::<f64, E>(f64::from_bits(x))));
            assert_eq!(rounded, [below, below + below % 2, below + 1].map(|bits| bits | sign));
        }
    }

    #[test]
    fn doubles_round_once_to_both_half_types() {
        assert_rounds_to_nearest_even::<f16>(f16::INFINITY.to_bits());
        assert_rounds_to_nearest_even::<bf16>(bf16::INFINITY.to_bits());
    }

    #[test]
    fn wide_integers_round_once() {
        assert_eq!(
            convert::<i32, bf16>((1 << 30) + (1 << 22) + 1).to_f64(),
            f64::from((1 << 30) + (1 << 23))
        );
        assert_eq!(
            convert::<u32, bf16>((1 << 31) + (1 << 23) + 1).to_f64(),
            f64::from((1u32 << 31) + (1 << 24))
        );
        assert_eq!(convert::<i32, f64>(i32::MAX), 2_147_483_647.0);
    }

    #[test]
    fn overflow_gives_infinity_and_nan_stays_nan() {
        assert_eq!(convert::<f64, bf16>(-1e300), bf16::NEG_INFINITY);
        assert_eq!(convert::<f64, f16>(f64::INFINITY), f16::INFINITY);
        assert_eq!(convert::<u16, f16>(u16::MAX), f16::INFINITY);
        assert!(convert::<f64, f16>(f64::NAN).is_nan());
    }

    #[test]
    fn every_type_converts_to_complex() {
        for &element in ElementType::ALL {
            let zero = with_element!(element, E => convert::<E, Complex<f32>>(E::default()));
            assert_eq!(zero, Complex::new(0.0, 0.0));
        }
        assert_eq!(convert::<i8, Complex<f64>>(-128), Complex::new(-128.0, 0.0));
        assert_eq!(convert::<_, Complex<f32>>(Complex::new(0.1f64, -3.0)), Complex::new(0.1, -3.0));
    }
}
