// Counts the digits of one chunk of tiles. Once `coarse` is summed, the tables are as `pass.wgsl` says.

var<workgroup> counters: array<atomic<u32>, DIGITS>;
var<workgroup> shared_tiles: u32;

// The positions that a tile counts.
fn counted_by(number: u32) -> Line {
    let tile = tile_numbered(number);
    let line = line_around(select(tile.start, tile.end - 1u, LINES == SEGMENTS));
    var end = min(tile.end, line.end);
    if LINES == SEGMENTS {
        end = select(0u, select(tile.end, line.end, line.end <= tile.end + TILE), line.end > tile.end);
    }
    return Line(max(tile.start, line.start), select(0u, end, is_long(line)));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let chunk = group_number(id);
    let first = chunk << params.chunk_bits;
    if thread == 0u {
        shared_tiles = select(params.tiles, row_tiles(), LINES == PREFIX);
    }
    atomicStore(&counters[thread], 0u);
    let tiles = workgroupUniformLoad(&shared_tiles);
    if first > tiles {
        return;
    }
    // The tile after the last has no items, but it has its row of the table.
    for (var number = first; number <= min(first + (1u << params.chunk_bits) - 1u, tiles); number++) {
        if thread < COLUMNS / 2u {
            let pair = atomicLoad(&counters[2u * thread]) | (atomicLoad(&counters[2u * thread + 1u]) << 16u);
            fine_set(number * (COLUMNS / 2u) + thread, word(pair));
        }
        workgroupBarrier();
        let counted = counted_by(number);
        for (var start = counted.start; start < counted.end; start += THREADS * ITEMS) {
            var keys: array<vec4<u32>, ITEMS>;
            for (var i = 0u; i < ITEMS; i++) {
                keys[i] = keys_get(min(start + i * THREADS + thread, counted.end - 1u));
            }
            for (var i = 0u; i < ITEMS; i++) {
                atomicAdd(&counters[digit_of(keys[i])], u32(start + i * THREADS + thread < counted.end));
            }
        }
        workgroupBarrier();
    }
    if thread < COLUMNS {
        coarse_set(chunk * COLUMNS + thread, word(atomicLoad(&counters[thread])));
    }
}
