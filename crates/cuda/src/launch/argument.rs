//! Kernel arguments. Each struct is written in Rust and in CUDA C++, and compiling a kernel checks that the two agree:
//! the Rust one is declared with [`mirrored!`], and its layout becomes `static_assert`s after the kernel's source.
//!
//! Fields have the same names in both. A pointer is a `u64` in Rust, since it is a device address.

use std::fmt::Write;
use std::mem::MaybeUninit;

/// A struct's name and size, and those of its fields.
pub struct Layout {
    pub name: &'static str,
    pub size: usize,
    pub fields: &'static [Field],
}

pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub size: usize,
    /// Of its type, or that of its items if it is an array.
    pub layout: Option<&'static Layout>,
}

/// A type that CUDA C++ has with the same layout.
pub trait Mirrored: Copy + 'static {
    /// `None` for a number.
    const LAYOUT: Option<&'static Layout> = None;
}

impl Mirrored for bool {}
impl Mirrored for MaybeUninit<u8> {}
impl Mirrored for u32 {}
impl Mirrored for u64 {}
impl Mirrored for i64 {}
impl Mirrored for f64 {}
impl Mirrored for isize {}

impl<T: Mirrored, const N: usize> Mirrored for [T; N] {
    const LAYOUT: Option<&'static Layout> = T::LAYOUT;
}

/// Declares structs that are `Copy`, `repr(C)` and [`Mirrored`].
macro_rules! mirrored {
    ($($(#[$attribute:meta])* $visibility:vis struct $name:ident {
        $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $kind:ty,)*
    })*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $kind,)*
        }

        impl $crate::launch::argument::Mirrored for $name {
            const LAYOUT: Option<&'static $crate::launch::argument::Layout> = Some(&$crate::launch::argument::Layout {
                name: stringify!($name),
                size: size_of::<$name>(),
                fields: &[$($crate::launch::argument::Field {
                    name: stringify!($field),
                    offset: std::mem::offset_of!($name, $field),
                    size: size_of::<$kind>(),
                    layout: <$kind as $crate::launch::argument::Mirrored>::LAYOUT,
                }),*],
            });
        }
    )*};
}
pub(crate) use mirrored;

mirrored! {
    /// The memory of a decoupled look-back, which `kernels/look_back.cuh` explains.
    #[derive(Default)]
    pub struct LookBack {
        pub tickets: u64,
        pub statuses: u64,
    }
}

/// C++ that compiles only if `kernel` takes a struct with the layout of `argument`, and each of `others` matches the
/// struct of its name.
pub fn assertions(kernel: &str, argument: &Layout, others: impl Iterator<Item = &'static Layout>) -> String {
    let mut code = String::from(
        "#line 1 \"the layouts of Rust's structs\"
template <class Function> struct ArgumentOf;
template <class Argument> struct ArgumentOf<void(Argument)> { using Type = Argument; };
template <class T> struct ItemOf { using Type = T; };
template <class T, decltype(sizeof(0)) N> struct ItemOf<T[N]> : ItemOf<T> {};
",
    );
    argument.assert(&format!("ArgumentOf<decltype({kernel})>::Type"), &mut code);
    others.for_each(|other| other.assert(other.name, &mut code));
    code
}

impl Layout {
    /// Adds the assertions for the C++ type `kind`.
    fn assert(&self, kind: &str, code: &mut String) {
        let (Self { name: own, size, .. }, alias) = (self, format!("Mirrored{}", code.len()));
        let _ = writeln!(code, "using {alias} = {kind};");
        let _ = writeln!(code, "static_assert(sizeof({alias}) == {size}, \"{own} has another size in Rust\");");
        for &Field { name, offset, size, layout } in self.fields {
            // NVRTC has no `offsetof`, and this is what its front end defines that as.
            let place =
                format!("__INTADDR__(&(({alias} *)0)->{name}) == {offset} && sizeof({alias}::{name}) == {size}");
            let _ = writeln!(code, "static_assert({place}, \"{own}::{name} has another place or size in Rust\");");
            if let Some(layout) = layout {
                layout.assert(&format!("ItemOf<decltype({alias}::{name})>::Type"), code);
            }
        }
    }
}
