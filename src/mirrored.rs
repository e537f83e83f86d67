/// Declares structs that a kernel declares too, with the same names for their fields. Their default is all zeros.
macro_rules! mirrored {
    ($($(#[$outer:meta])* $shown:vis struct $type:ident {
        $($(#[$inner:meta])* $field_shown:vis $field:ident: $field_type:ty,)+
    })+) => {$(
        $(#[$outer])*
        #[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $shown struct $type {
            $($(#[$inner])* $field_shown $field: $field_type,)+
        }

        impl Default for $type {
            fn default() -> Self {
                bytemuck::Zeroable::zeroed()
            }
        }

        #[cfg(feature = "cuda")]
        impl $crate::cuda::driver::compile::mirror::Mirror for $type {
            fn parts(name: &str) -> String {
                use $crate::cuda::driver::compile::mirror::field;
                [$(field::<$field_type>(name, stringify!($field), std::mem::offset_of!(Self, $field))),+].concat()
            }
        }
    )+};
}
pub(crate) use mirrored;
