// Copies the items in the given order, or without one as they are. An item is `pieces` entries of its array.

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = item_number(id);
    if at < params.len {
        let source = order_get(at / params.pieces).x * params.pieces + at % params.pieces;
        output_set(at, input_get(select(at, source, HAS_ORDER)));
    }
}
