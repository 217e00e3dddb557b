// Merges each ITEMS neighbouring sorted runs into one. An item's place is the number of items that go before it, which a
// binary search finds in each run. The searches take their steps together, so that their reads overlap.

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = item_number(id);
    if at >= params.len {
        return;
    }
    let key = keys_get(at);
    let image = image_of(key);
    let first = at - at % (ITEMS * params.run);
    var counts: array<u32, ITEMS>;
    for (var step = params.run; step > 0u; step /= 2u) {
        for (var i = 0u; i < ITEMS; i++) {
            let column = counts[i] + step - 1u;
            let probe = first + i * params.run + column;
            let other = image_of(keys_get(min(probe, params.len - 1u)));
            let goes_before = is_less(other, image) | (is_equal(other, image) & (probe < at));
            counts[i] += select(0u, step, goes_before & (column < params.run) & (probe < params.len));
        }
    }
    var place = first;
    for (var i = 0u; i < ITEMS; i++) {
        place += counts[i];
    }
    sorted_keys_set(place, key);
    // An index counts from the start of its run.
    sorted_values_set(place, values_get(at) + word(params.has_indices * (at - at % params.run - first)));
}
