// What every shader has: its place in the grid, and 64-bit numbers as a low and a high word.
//
// Rust's `shader.rs` writes the rest before this: the constants, `params`, and for each array `HAS_NAME`,
// `name_get(index)` and `name_set(index, item)`. An item of any size is a `vec4<u32>`, whose spare words are zero. An
// array that is absent reads as zeros, and ignores writes. It also unrolls each loop of `i` up to `ITEMS`.

// A grid may be too long for one dimension. Its last row may then have workgroups to spare.
fn group_number(id: vec3<u32>) -> u32 {
    return id.y * params.grid_width + id.x;
}

// For a shader with a thread for each item.
fn item_number(id: vec3<u32>) -> u32 {
    return id.y * params.grid_width * THREADS + id.x;
}

fn word(number: u32) -> vec4<u32> {
    return vec4(number, 0u, 0u, 0u);
}

fn is_less(a: vec2<u32>, b: vec2<u32>) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn is_equal(a: vec2<u32>, b: vec2<u32>) -> bool {
    return all(a == b);
}

// The bits from `shift` on, as far as a word holds them.
fn bits_from(number: vec2<u32>, shift: u32) -> u32 {
    // WGSL takes a shift's count modulo 32, but naga leaves that to the driver.
    let within = shift % 32u;
    return select((number.x >> within) | ((number.y << 1u) << (31u - within)), number.y >> within, shift >= 32u);
}
