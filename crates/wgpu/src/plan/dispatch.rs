//! One run of a shader, with its arrays and its parameters.

use ordina_core::{Dim, KeyClass, Order};

use super::array::{Array, Memory};
use super::shader::{Access, Binding, Kernel, Shader, Slot};

/// A dispatch that is being described. Names are those that the kernel's files use.
#[derive(Clone, Default)]
#[must_use]
pub struct Arguments {
    constants: Vec<(&'static str, u32)>,
    params: Vec<((&'static str, &'static str), u32)>,
    arrays: Vec<(&'static str, Array, Access)>,
    grid_in: Option<usize>,
}

impl Arguments {
    pub fn new() -> Self {
        Self::default()
    }

    /// Each value of a constant is a shader of its own.
    pub fn constant(mut self, name: &'static str, value: impl Into<u32>) -> Self {
        self.constants.push((name, value.into()));
        self
    }

    /// A plan has checked that its lengths fit a word.
    pub fn param(mut self, name: &'static str, value: impl Into<usize>) -> Self {
        self.params.push(((name, ""), value.into() as u32));
        self
    }

    /// As `name_low` and `name_high`.
    pub fn wide_param(mut self, name: &'static str, value: u64) -> Self {
        self.params.extend([((name, "_low"), value as u32), ((name, "_high"), (value >> 32) as u32)]);
        self
    }

    pub fn input(self, name: &'static str, array: &Array) -> Self {
        self.array(name, array, Access::Read)
    }

    pub fn output(self, name: &'static str, array: &Array) -> Self {
        self.array(name, array, Access::Write)
    }

    pub fn array(mut self, name: &'static str, array: &Array, access: Access) -> Self {
        self.arrays.push((name, array.clone(), access));
        self
    }

    /// If this scratch array is present, the device reads a smaller grid from it.
    pub fn grid_in(self, array: &Array) -> Self {
        Self { grid_in: if let Some(Memory::Scratch(number)) = array.memory { Some(number) } else { None }, ..self }
    }

    /// What `key.wgsl` needs.
    pub fn order(self, order: Order) -> Self {
        let (key, class) = (order.key(), order.key().class());
        let infinity = if let KeyClass::Float { infinity } = class { infinity >> (key.bits().max(32) - 32) } else { 0 };
        self.constant("KEY_BITS", key.bits())
            .constant("KEY_IS_BOOL", class == KeyClass::Bool)
            .constant("KEY_IS_SIGNED", class == KeyClass::Signed)
            .constant("INFINITY", infinity as u32)
            .param("flip", if order.descending() { usize::MAX } else { 0 })
            .wide_param("mask", order.mask() << order.begin())
    }

    /// The same with its outputs absent, for a shader that shares their names but only reads.
    pub fn without_outputs(mut self) -> Self {
        self.arrays.iter_mut().filter(|array| array.2 == Access::Write).for_each(|array| array.1 = Array::default());
        self
    }

    /// Arrays in one memory share a binding. `same_buffer` says whether two memories are in one of wgpu's buffers.
    pub(super) fn finish(
        self,
        kernel: &'static Kernel,
        has_subgroups: bool,
        grid: [u32; 2],
        same_buffer: impl Fn(Memory, Memory) -> bool,
    ) -> Dispatch {
        let present = || self.arrays.iter().filter_map(|(_, array, access)| Some((array.memory?, array, *access)));
        let mut memories = Vec::new();
        present().for_each(|(memory, ..)| memories.extend((!memories.contains(&memory)).then_some(memory)));
        let binding = |&memory: &Memory| Binding {
            granule: present().filter(|own| own.0 == memory).map(|own| own.1.granule()).fold(16, usize::min),
            access: present().filter(|own| own.0 == memory).map(|own| own.2).fold(Access::Read, Access::max),
            is_writable: present().any(|(own, _, access)| access != Access::Read && same_buffer(own, memory)),
        };
        let bindings = Vec::from_iter(memories.iter().map(binding));

        let (params, mut words): (Vec<_>, Vec<_>) = self.params.iter().copied().unzip();
        let slots = self.arrays.iter().map(|&(name, ref array, access)| {
            let (binding, item_bytes) =
                (memories.iter().position(|&memory| Some(memory) == array.memory), array.item_bytes);
            let is_dense = array.dims.even_stride(item_bytes as isize) == Some(item_bytes as isize);
            let dims = if is_dense { &[] } else { array.dims.as_slice() };
            if let Some(granule) = binding.map(|number| bindings[number].granule) {
                let offset = array.offset + if is_dense { array.skipped * item_bytes } else { 0 };
                words.extend([(offset / granule) as u32, array.skipped as u32]);
                // A negative stride wraps round, and so does its product.
                words.extend(
                    dims.iter().flat_map(|&Dim { len, stride }| [len as u32, (stride / granule as isize) as u32]),
                );
            }
            Slot { name, binding, item_bytes, dims: dims.len(), access }
        });
        let slots = slots.collect();
        Dispatch {
            shader: Shader { kernel, has_subgroups, constants: self.constants, params, slots, bindings },
            words,
            memories,
            grid,
            grid_in: self.grid_in,
        }
    }
}

/// What is recorded.
pub struct Dispatch {
    pub shader: Shader,
    /// The parameters.
    pub words: Vec<u32>,
    /// That of each binding.
    pub memories: Vec<Memory>,
    pub grid: [u32; 2],
    /// The scratch buffer that has the grid in its place.
    pub grid_in: Option<usize>,
}
