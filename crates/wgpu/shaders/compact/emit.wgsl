// Emits each item of a chunk, once the chunks' counts are summed.

fn counted_before(chunk: u32) -> vec2<u32> {
    return vec2(table_get(2u * chunk).x, table_get(2u * chunk + 1u).x);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let chunk = group_number(id);
    if chunk >= params.chunks {
        return;
    }
    let row = chunk / params.chunks_per_row;
    let of_earlier_rows = counted_before(row * params.chunks_per_row);
    let totals = counted_before((row + 1u) * params.chunks_per_row) - of_earlier_rows;
    let start = chunk % params.chunks_per_row * params.chunk_len;
    if start == 0u && thread == 0u && (!HAS_LIVE || live_len() > 0u) {
        end_row(row, totals);
    }
    emit_all(row, start, min(start + params.chunk_len, live_len()), counted_before(chunk) - of_earlier_rows, totals, thread);
}
