// The order rule. It restates `Order::image` in ordina-core, but leaves the compared bits where they are.

const KEY_WORDS = (KEY_BITS + 31u) / 32u;
// Of the key's highest word.
const SIGN = 1u << ((KEY_BITS - 1u) % 32u);

fn is_nan(key: vec4<u32>) -> bool {
    let magnitude = key[KEY_WORDS - 1u] & (SIGN - 1u);
    return INFINITY != 0u && (magnitude > INFINITY || (KEY_WORDS == 2u && magnitude == INFINITY && key.x != 0u));
}

// The number that a whole key sorts by, ascending. Its bits above the key's may be anything.
fn plain_image_of(key: vec4<u32>) -> vec2<u32> {
    let sign = select(vec2(SIGN, 0u), vec2(0u, SIGN), KEY_WORDS == 2u);
    var image = key.xy;
    if KEY_IS_BOOL == 1u {
        image = vec2(u32(key.x != 0u), 0u);
    } else if KEY_IS_SIGNED == 1u {
        image ^= sign;
    } else if INFINITY != 0u {
        // -0.0 is the sign alone, so it ties with +0.0.
        image = select(image | sign, ~image, is_less(sign, image));
        image = select(image, vec2(~0u), is_nan(key));
    }
    return image;
}

// The same in the call's direction, with only the compared bits.
fn image_of(key: vec4<u32>) -> vec2<u32> {
    return (plain_image_of(key) ^ vec2(params.flip)) & vec2(params.mask_low, select(0u, params.mask_high, KEY_WORDS == 2u));
}
