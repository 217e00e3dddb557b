// Counts each chunk's members of the first two classes.

var<workgroup> counts: array<atomic<u32>, 2>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let chunk = group_number(id);
    if chunk >= params.chunks {
        return;
    }
    if thread < 2u {
        atomicStore(&counts[thread], 0u);
    }
    workgroupBarrier();
    let start = chunk % params.chunks_per_row * params.chunk_len;
    let end = min(start + params.chunk_len, live_len());
    var own = vec2(0u);
    for (var first = start; first < end; first += THREADS * ITEMS) {
        let classes = classes_of(chunk / params.chunks_per_row, first + thread, end);
        own += countOneBits(vec2(classes & 0xffffu, classes >> 16u));
    }
    atomicAdd(&counts[0], own.x);
    atomicAdd(&counts[1], own.y);
    workgroupBarrier();
    if thread < 2u {
        table_set(2u * chunk + thread, word(atomicLoad(&counts[thread])));
    }
}
