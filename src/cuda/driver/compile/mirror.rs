//! Assertions, compiled with each kernel, that it agrees with Rust on the structs and constants that both define.

use bytemuck::Pod;

/// Data that a kernel declares too. `Pod` has no padding, so once the size and every field agree, the kernel's
/// struct has no room for another field.
pub(crate) trait Mirror: Pod {
    /// Assertions about what is inside the C++ type `name`.
    fn parts(_name: &str) -> String {
        String::new()
    }
}

impl Mirror for u32 {}
impl Mirror for i32 {}
impl Mirror for u64 {}
impl Mirror for i64 {}
impl Mirror for f32 {}
impl Mirror for f64 {}

impl<T: Mirror, const LEN: usize> Mirror for [T; LEN] {
    fn parts(name: &str) -> String {
        match T::parts(name).is_empty() {
            true => String::new(),
            false => alias::<T>(&format!("{name}_item"), &format!("mirror::Item<{name}>::Type")),
        }
    }
}

/// What the assertions need. NVRTC has no `offsetof`, but its front end has an operator for the purpose.
pub(super) const PRELUDE: &str = "namespace mirror {
template <class> struct Item;
template <class T, u64 LEN> struct Item<T[LEN]> { using Type = T; };
}
#ifndef offsetof
#define offsetof(type, member) __INTADDR__(&((type*)0)->member)
#endif
";

/// Asserts that the C++ type `name` is laid out as `T` is, however deeply nested.
pub(crate) fn same_layout<T: Mirror>(name: &str) -> String {
    same_value(&format!("sizeof({name})"), size_of::<T>()) + &T::parts(name)
}

/// Asserts that each C++ expression has its value.
pub(crate) fn same_values(constants: &[(&str, usize)]) -> String {
    constants.iter().map(|&(expression, value)| same_value(expression, value)).collect()
}

/// Asserts a C++ condition that Rust relies on.
pub(crate) fn holds(condition: &str) -> String {
    format!("static_assert({condition}, \"Rust relies on this\");\n")
}

pub(crate) fn same_value(expression: &str, value: usize) -> String {
    format!("static_assert({expression} == {value}, \"in Rust, {expression} is {value}\");\n")
}

fn alias<T: Mirror>(name: &str, definition: &str) -> String {
    format!("using {name} = {definition};\n") + &same_layout::<T>(name)
}

/// For `mirrored!`.
pub(crate) fn field<T: Mirror>(owner: &str, name: &str, offset: usize) -> String {
    same_value(&format!("offsetof({owner}, {name})"), offset)
        + &alias::<T>(&format!("{owner}_{name}"), &format!("decltype({owner}::{name})"))
}
