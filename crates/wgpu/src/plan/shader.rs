//! All that decides a shader's code, and the WGSL that is written from that.

use std::fmt::Write;
use std::hash::{Hash, Hasher};

/// A shader's files, of which the last has the entry point. Declare it as a `static`, with [`kernel!`].
pub struct Kernel {
    pub name: &'static str,
    pub files: &'static [&'static str],
    /// Whether it keeps every index in bounds itself, whatever its buffers hold, so that wgpu need not. Those checks take
    /// the sorts' shaders a quarter of their registers.
    pub is_in_bounds: bool,
    /// Whether its prefix sums use subgroups, if the device has them.
    pub uses_subgroups: bool,
}

/// A [`Kernel`], from its files under `shaders/`, without their extension.
macro_rules! kernel {
    ($($file:literal),+) => {
        $crate::plan::Kernel {
            name: concat!("ordina" $(, " ", $file)+),
            files: &[$(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $file, ".wgsl"))),+],
            is_in_bounds: false,
            uses_subgroups: true,
        }
    };
}
pub(crate) use kernel;

/// What every shader starts with, without subgroups and with them.
static PRELUDES: [Kernel; 2] = [kernel!("base", "sums/by_threads"), kernel!("base", "sums/by_subgroup")];

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// What a shader does with an array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Access {
    Read,
    Write,
    /// It is read too, so it stays when the outputs are left out.
    Update,
    /// Its items are words, with the atomic `name_add` and `name_raise`.
    Atomic,
}

/// One storage buffer of a shader.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Binding {
    /// The size of one access. Under four bytes, that is part of a word.
    pub granule: usize,
    pub access: Access,
    /// wgpu does not let a dispatch bind one buffer both for reading alone and for writing.
    pub is_writable: bool,
}

impl Binding {
    /// With narrow items, another thread may be writing the rest of a word.
    fn is_atomic(self) -> bool {
        self.access == Access::Atomic || (self.access != Access::Read && self.granule < 4)
    }
}

/// One array of a shader.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot {
    pub name: &'static str,
    /// It is `None` if the array is absent.
    pub binding: Option<usize>,
    pub item_bytes: usize,
    /// It is 0 if the items follow each other.
    pub dims: usize,
    pub access: Access,
}

/// A kernel with its types. Its parameters are words: those that are named, then for each array that is present its offset,
/// its skipped items, and the length and the stride of each axis. Offsets and strides count granules.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shader {
    pub(crate) kernel: &'static Kernel,
    pub(super) has_subgroups: bool,
    pub(super) constants: Vec<(&'static str, u32)>,
    pub(super) params: Vec<(&'static str, &'static str)>,
    pub(super) slots: Vec<Slot>,
    pub(crate) bindings: Vec<Binding>,
}

impl Shader {
    /// Its name in debuggers.
    pub fn label(&self) -> &'static str {
        self.kernel.name
    }

    /// Its WGSL. The parameters are binding 0, and the storage buffers follow.
    pub fn source(&self) -> String {
        let mut text = String::new();
        self.declare(&mut text).expect("a string takes any text");
        let prelude = &PRELUDES[usize::from(self.has_subgroups && self.kernel.uses_subgroups)];
        let files = String::from_iter(prelude.files.iter().chain(self.kernel.files).copied());
        let items = self.constants.iter().find(|constant| constant.0 == "ITEMS");
        text + &items.map(|items| unrolled(&files, items.1)).unwrap_or(files)
    }

    fn declare(&self, text: &mut String) -> std::fmt::Result {
        self.constants.iter().try_for_each(|(name, value)| writeln!(text, "const {name} = {value}u;"))?;
        writeln!(text, "struct Params {{")?;
        self.params.iter().try_for_each(|(name, suffix)| writeln!(text, "    {name}{suffix}: u32,"))?;
        for Slot { name, dims, .. } in self.slots.iter().filter(|slot| slot.binding.is_some()) {
            writeln!(text, "    {name}_offset: u32, {name}_skipped: u32,")?;
            (0..*dims).try_for_each(|dim| writeln!(text, "    {name}_len{dim}: u32, {name}_stride{dim}: u32,"))?;
        }
        writeln!(text, "}}\n@group(0) @binding(0) var<uniform> params: Params;")?;
        for (number, binding) in self.bindings.iter().enumerate() {
            let access = if binding.is_writable { "read_write" } else { "read" };
            let element = match binding.granule {
                16 => "vec4<u32>",
                8 => "vec2<u32>",
                _ if binding.is_atomic() => "atomic<u32>",
                _ => "u32",
            };
            writeln!(
                text,
                "@group(0) @binding({}) var<storage, {access}> data{number}: array<{element}>;",
                number + 1
            )?;
        }
        self.slots.iter().try_for_each(|slot| self.declare_accessors(slot, text))
    }

    fn declare_accessors(&self, slot: &Slot, text: &mut String) -> std::fmt::Result {
        let (name, mut loads, mut stores) = (slot.name, String::new(), String::new());
        writeln!(text, "const HAS_{} = {};", name.to_uppercase(), slot.binding.is_some())?;
        if let Some(number) = slot.binding {
            let (binding, data) = (self.bindings[number], format!("data{number}"));
            let pieces = slot.item_bytes / binding.granule;
            let skipped = if slot.dims == 0 { String::new() } else { format!(" + params.{name}_skipped") };
            let mut locate = format!("var left = index{skipped}; var at = params.{name}_offset; ");
            for dim in (1..slot.dims).rev() {
                let len = format!("params.{name}_len{dim}");
                write!(locate, "at += left % {len} * params.{name}_stride{dim}; left /= {len}; ")?;
            }
            let slowest = if slot.dims == 0 { format!("{pieces}u") } else { format!("params.{name}_stride0") };
            write!(locate, "at += left * {slowest}; ")?;
            if slot.access == Access::Atomic {
                for (verb, builtin) in [("add", "atomicAdd"), ("raise", "atomicMax")] {
                    writeln!(
                        text,
                        "fn {name}_{verb}(index: u32, number: u32) {{ {locate}{builtin}(&{data}[at], number); }}"
                    )?;
                }
            }
            (loads, stores) = (locate.clone(), locate);
            for piece in 0..pieces {
                let [load, store] = accesses(binding, &data, piece);
                loads += &load;
                stores += &store;
            }
        }
        let stores = if slot.access == Access::Read { "" } else { &stores };
        writeln!(text, "fn {name}_get(index: u32) -> vec4<u32> {{ var item = vec4(0u); {loads}return item; }}")?;
        writeln!(text, "fn {name}_set(index: u32, item: vec4<u32>) {{ {stores}}}")
    }
}

/// WGSL cannot ask for a loop to be unrolled, and NVIDIA's driver then keeps a thread's arrays in memory, not in registers.
fn unrolled(source: &str, items: u32) -> String {
    let mut parts = source.split("for (var i = 0u; i < ITEMS; i++) {");
    let mut text = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let mut depth = 1;
        let end = part.find(|symbol| {
            depth += i32::from(symbol == '{') - i32::from(symbol == '}');
            depth == 0
        });
        let (body, rest) = part.split_at(end.expect("a loop ends") + 1);
        text.extend((0..items).map(|i| format!("{{ const i = {i}u; {body}")));
        text += rest;
    }
    text
}

/// The statements that load one granule of `item` from position `at` on, and that store it.
fn accesses(binding: Binding, data: &str, piece: usize) -> [String; 2] {
    let (at, byte) = (format!("(at + {piece}u)"), piece * binding.granule);
    let (element, word) = (format!("{data}[{at}]"), byte / 4);
    match binding.granule {
        16 => [format!("item = {element}; "), format!("{element} = item; ")],
        8 => [
            format!("{{ let pair = {element}; item[{word}] = pair.x; item[{word} + 1] = pair.y; }} "),
            format!("{element} = vec2(item[{word}], item[{word} + 1]); "),
        ],
        4 if !binding.is_atomic() => [format!("item[{word}] = {element}; "), format!("{element} = item[{word}]; ")],
        granule => {
            let (per_word, bits, within) = (4 / granule, 8 * granule, byte % 4 * 8);
            let (whole, shift) = (format!("{data}[{at} / {per_word}u]"), format!("({at} % {per_word}u * {bits}u)"));
            let loaded = if binding.is_atomic() { format!("atomicLoad(&{whole})") } else { whole.clone() };
            let mask = u32::MAX >> (32 - bits);
            [
                format!("item[{word}] |= (({loaded} >> {shift}) & {mask}u) << {within}u; "),
                // Only this thread changes these bits, so it can flip those that differ.
                format!(
                    "atomicXor(&{whole}, ((({loaded} >> {shift}) ^ (item[{word}] >> {within}u)) & {mask}u) << {shift}); "
                ),
            ]
        }
    }
}
