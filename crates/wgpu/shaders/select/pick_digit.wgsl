// The second half of a step of a radix select.

var<workgroup> picked: vec4<u32>;

// Each thread has the count of one digit. This returns the state with the digit of the wanted key.
fn pick_digit(state: vec4<u32>, count: u32, shift: u32, digit: u32) -> vec4<u32> {
    set_summand(digit, count);
    scan_sums(digit);
    let rank = state.z - sum_before(digit);
    if rank < count {
        let placed = digit << (shift % 32u);
        picked = vec4(state.xy | select(vec2(placed, 0u), vec2(0u, placed), shift >= 32u), rank, 0u);
    }
    return workgroupUniformLoad(&picked);
}
