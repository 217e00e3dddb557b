// One round of a merge sort of slices that are too wide to sort column by column. Each searches the run beside its own.

fn slice_at(position: u32) -> u32 {
    return select(position, order_get(position).x, HAS_ORDER);
}

// Equal slices stay in input order.
fn goes_before(a: u32, b: u32, thread: u32) -> bool {
    let column = first_difference(a, b, 0u, thread);
    let at = min(column, params.width - 1u);
    let is_lesser = is_less(image_of(slices_get(a * params.width + at)), image_of(slices_get(b * params.width + at)));
    return agreed_on(select(a < b, is_lesser, column < params.width), thread);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(global_invocation_id) id: vec3<u32>,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let at = slice_number(id, group);
    if at >= params.len {
        return;
    }
    let own = slice_at(at);
    let other = min((at ^ params.run) & ~(params.run - 1u), params.len);
    var low = other;
    var high = other + min(params.run, params.len - other);
    while low < high {
        let middle = low + (high - low) / 2u;
        if goes_before(slice_at(middle), own, thread) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    if is_writer(thread) {
        merged_set(at - (at & params.run) + low - other, word(own));
    }
}
