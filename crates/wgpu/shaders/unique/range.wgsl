// Finds the least and the greatest image of each chunk. A second dispatch, without keys, merges those into the choice
// of a method.

var<workgroup> thread_ranges: array<vec4<u32>, THREADS>;

fn merged(a: vec4<u32>, b: vec4<u32>) -> vec4<u32> {
    return vec4(select(a.xy, b.xy, is_less(b.xy, a.xy)), select(a.zw, b.zw, is_less(a.zw, b.zw)));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let start = group_number(id) * params.chunk_len;
    let end = min(start + params.chunk_len, params.len);
    var range = vec4(~0u, ~0u, 0u, 0u);
    for (var first = start + thread; first < end; first += THREADS * ITEMS) {
        for (var i = 0u; i < ITEMS; i++) {
            let at = min(first + i * THREADS, end - 1u);
            range = merged(range, select(chunk_ranges_get(at), image_of(keys_get(at)).xyxy, HAS_KEYS));
        }
    }
    for (var half = THREADS / 2u; half > 0u; half /= 2u) {
        thread_ranges[thread] = range;
        workgroupBarrier();
        range = merged(range, thread_ranges[thread ^ half]);
        workgroupBarrier();
    }
    if thread == 0u {
        ranges_set(group_number(id), range);
        let extent = range.zw - range.xy - vec2(0u, u32(range.z < range.x));
        let is_direct = extent.y == 0u && extent.x < params.max_slots;
        choice_set(0u, select(vec4(params.keys, 0u, 0u, 0u), vec4(0u, extent.x + 1u, range.xy), is_direct));
    }
}
