// Writes one result's entries of the lists, or pads them. `groups` has each result's group, unless that is its own number.

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = item_number(id);
    let total = total_get(0u).x;
    if at == 0u {
        length_set(0u, word(total));
    }
    if at >= params.len {
        return;
    }
    // The values are the input with `size` slices along its axis.
    let result = at / params.trailing % params.size;
    let column = at / params.trailing / params.size * params.trailing + at % params.trailing;
    if result < total {
        // The direct table has written its own.
        if HAS_UNSORTED && unsorted_get(0u).x == 0u {
            return;
        }
        let group = select(result, groups_get(result).x, HAS_GROUPS);
        let start = starts_get(group).x;
        values_set(at, slice_item(start, column));
        index_set(at, word(position_of(start)));
        let end = select(params.slice_count, starts_get(min(group + 1u, total - 1u)).x, group + 1u < total);
        counts_set(at, word(end - start));
    } else if params.is_padded == 1u {
        values_set(at, vec4(params.fill_low, params.fill_high, 0u, 0u));
        index_set(at, word(0u));
        counts_set(at, word(0u));
    }
}
