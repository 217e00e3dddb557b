// Counts the keys of its row that go before each value, by a binary search.

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = item_number(id);
    if at >= params.len {
        return;
    }
    let image = image_of(values_get(at));
    let row = at / params.count * params.row_len;
    var low = 0u;
    var high = params.row_len;
    while low < high {
        let middle = low + (high - low) / 2u;
        let found = image_of(keys_get(row + middle));
        if is_less(found, image) || (params.is_right == 1u && is_equal(found, image)) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    indices_set(at, word(low));
}
