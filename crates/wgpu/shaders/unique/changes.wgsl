// Marks each wide slice that differs from the one before it.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let place = group_number(group);
    if place >= params.len {
        return;
    }
    let column = first_difference(position_of(place), position_of(max(place, 1u) - 1u), 0u, thread);
    if thread == 0u {
        changes_set(place, word(u32(column < params.width)));
    }
}
