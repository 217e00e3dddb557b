// Writes the numbers in the order of their keys. They are sorted by the high bits of their first words, so each has only
// a few neighbours to compare itself with.

// For two numbers whose first words tie.
fn goes_before(a: u32, b: u32) -> bool {
    var words = vec2(0u);
    for (var level = 1u; a != b && words.x == words.y; level++) {
        words = vec2(draw(a / 4u, level)[a % 4u], draw(b / 4u, level)[b % 4u]);
    }
    return words.x < words.y;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = item_number(id);
    if at >= params.len {
        return;
    }
    let row = at - at % params.row_len;
    let own = words_get(at).x;
    let number = order_get(at).x;
    // The neighbours with the same sorted bits, which take the places from `start` on.
    let least = (own >> params.unsorted_bits) << params.unsorted_bits;
    let greatest = least + ((1u << params.unsorted_bits) - 1u);
    var start = at;
    var end = at + 1u;
    var counts = vec2(0u);
    for (; start > row; start--) {
        let found = words_get(start - 1u).x;
        if found < least {
            break;
        }
        counts += vec2(u32(found < own), u32(found == own));
    }
    for (; end < row + params.row_len; end++) {
        let found = words_get(end).x;
        if found > greatest {
            break;
        }
        counts += vec2(u32(found < own), u32(found == own));
    }
    var place = start + counts.x;
    for (var other = select(end, start, counts.y > 0u); other < end; other++) {
        if words_get(other).x == own {
            place += u32(goes_before(row + order_get(other).x, row + number));
        }
    }
    output_set(place, key_for(vec2(number, 0u), FRACTION_BITS));
}
