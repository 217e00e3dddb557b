// Enciphers each position until it is below n.

fn mixed(number: u32) -> u32 {
    var x = (number ^ (number >> 16u)) * 0x85EBCA6Bu;
    x = (x ^ (x >> 13u)) * 0xC2B2AE35u;
    return x ^ (x >> 16u);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = item_number(id);
    if at >= params.len {
        return;
    }
    let spare_bits = 32u - params.low_bits;
    var number = vec2(params.start_low + at, params.start_high + u32(params.start_low + at < at));
    var low = (number.x << spare_bits) >> spare_bits;
    var high = bits_from(number, params.low_bits);
    loop {
        for (var pair = 0u; pair < 6u; pair++) {
            let four = generator_get(1u + pair / 2u);
            let words = select(four.xy, four.zw, pair % 2u == 1u);
            low = ((low + (mixed(high ^ words.x) >> spare_bits)) << spare_bits) >> spare_bits;
            high += multiply_high(params.highs, mixed(low ^ words.y));
            high -= select(0u, params.highs, high >= params.highs);
        }
        number = vec2(((high << 1u) << (params.low_bits - 1u)) | low, high >> spare_bits);
        if is_less(number, vec2(params.n_low, params.n_high)) {
            break;
        }
    }
    output_set(at, key_for(number, FRACTION_BITS));
}
