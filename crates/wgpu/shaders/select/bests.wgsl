// Writes the least image of each group of neighbours in a row. Eight threads share a group.

const SHARERS = 8u;
var<workgroup> own_bests: array<vec2<u32>, THREADS>;

fn lesser(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return select(a, b, is_less(b, a));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let groups = params.len / SHARERS;
    let group = min(item_number(id) / SHARERS, groups - 1u);
    let row_start = group / params.row_groups * params.row_len;
    let start = row_start + ((group % params.row_groups) << params.group_bits);
    let last = row_start + params.row_len - 1u;
    var best = vec2(params.mask_low, params.mask_high);
    for (var done = 0u; done < 1u << params.group_bits; done += SHARERS * ITEMS) {
        for (var i = 0u; i < ITEMS; i++) {
            best = lesser(best, image_of(keys_get(min(start + done + thread % SHARERS + i * SHARERS, last))));
        }
    }
    own_bests[thread] = best;
    workgroupBarrier();
    if thread % SHARERS == 0u && item_number(id) < params.len {
        for (var sharer = 1u; sharer < SHARERS; sharer++) {
            best = lesser(best, own_bests[thread + sharer]);
        }
        bests_set(group, vec4(best, 0u, 0u));
    }
}
