// Philox4x32-10, and the numbers that a permutation is written in. `docs/random.md` defines the permutations.

// The high word of a product.
fn multiply_high(a: u32, b: u32) -> u32 {
    let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u);
}

fn philox(key: vec2<u32>, counter: vec4<u32>) -> vec4<u32> {
    var x = counter;
    var round_key = key;
    for (var round = 0u; round < 10u; round++) {
        let high = vec2(multiply_high(x.z, 0xCD9E8D57u), multiply_high(x.x, 0xD2511F53u)) ^ x.yw ^ round_key;
        x = vec4(high.x, x.z * 0xCD9E8D57u, high.y, x.x * 0xD2511F53u);
        round_key += vec2(0x9E3779B9u, 0xBB67AE85u);
    }
    return x;
}

// The words w(4 * block, level) to w(4 * block + 3, level).
fn draw(block: u32, level: u32) -> vec4<u32> {
    return philox(generator_get(0u).xy, vec4(block, 0u, level, 0u)) & vec4(WORD_MASK);
}

// The bits of the key that is `number`, which it holds exactly. It restates `KeyType::bits_of`.
fn key_for(number: vec2<u32>, fraction_bits: u32) -> vec4<u32> {
    let single = bitcast<u32>(f32(number.x));
    switch fraction_bits {
        case 7u: { return word(single >> 16u); }
        case 10u: { return word(max(single >> 13u, 112u << 10u) - (112u << 10u)); }
        case 23u: { return word(single); }
        case 52u: {
            var shifted = select(number, vec2(0u, number.x), number.y == 0u);
            let zeros = countLeadingZeros(shifted.y) % 32u;
            let exponent = 1023u + select(63u, 31u, number.y == 0u) - zeros;
            shifted = vec2(shifted.x << zeros, (shifted.y << zeros) | ((shifted.x >> 1u) >> (31u - zeros)));
            let double = vec4(bits_from(shifted, 11u), (exponent << 20u) | ((shifted.y >> 11u) & 0xfffffu), 0u, 0u);
            return select(double, vec4(0u), is_equal(number, vec2(0u)));
        }
        default: { return vec4(number, 0u, 0u); }
    }
}
