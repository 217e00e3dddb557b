// One round of a merge sort of slices that are too wide to sort column by column. Each searches the run beside its own.

fn slice_at(position: u32) -> u32 {
    return select(position, order_get(position).x, HAS_ORDER);
}

// Equal slices stay in input order.
fn goes_before(a: u32, b: u32) -> bool {
    for (var column = 0u; column < params.width; column++) {
        let left = image_of(slices_get(a * params.width + column));
        let right = image_of(slices_get(b * params.width + column));
        if !is_equal(left, right) {
            return is_less(left, right);
        }
    }
    return a < b;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = item_number(id);
    if at >= params.len {
        return;
    }
    let own = slice_at(at);
    let other = min((at ^ params.run) & ~(params.run - 1u), params.len);
    var low = other;
    var high = other + min(params.run, params.len - other);
    while low < high {
        let middle = low + (high - low) / 2u;
        if goes_before(slice_at(middle), own) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    merged_set(at - (at & params.run) + low - other, word(own));
}
