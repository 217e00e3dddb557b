// The first half of a step of a radix select.
//
// A row's state is the digits found so far, as an image, and then the rank that is wanted among the keys that have them.

var<workgroup> counters: array<atomic<u32>, 256>;
var<private> images: array<vec2<u32>, ITEMS>;

// Of the keys with the digits found, the number whose next one is `thread`. If the keys are a single tile,
// a later step `has_images` already.
fn count_digits(row: u32, start: u32, end: u32, state: vec4<u32>, shift: u32, has_images: bool, thread: u32) -> u32 {
    atomicStore(&counters[thread], 0u);
    workgroupBarrier();
    let above = 0xffffff00u << (shift % 32u);
    let known = select(vec2(above, ~0u), vec2(0u, above), shift >= 32u);
    for (var first = start + thread; first < end; first += THREADS * ITEMS) {
        if !has_images {
            for (var i = 0u; i < ITEMS; i++) {
                images[i] = image_in(row, min(first + i * THREADS, end - 1u));
            }
        }
        for (var i = 0u; i < ITEMS; i++) {
            if is_equal(images[i] & known, state.xy & known) & (first + i * THREADS < end) {
                atomicAdd(&counters[bits_from(images[i], shift) & 255u], 1u);
            }
        }
    }
    workgroupBarrier();
    return atomicLoad(&counters[thread]);
}
