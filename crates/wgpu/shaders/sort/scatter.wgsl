// Moves a tile's items to the places of their digits. They are first put in order in workgroup memory, so that
// neighbouring threads write neighbouring items.

// A warp here is sixteen neighbouring threads, whatever the device's subgroups are.
const LANES = 16u;
const WARPS = THREADS / LANES;

// Each warp's count of each digit, and later one word of each of the tile's items.
var<workgroup> counters: array<atomic<u32>, max(TILE, WARPS * DIGITS)>;
// What to add to the slot of an item with this digit, to get its place.
var<workgroup> shifts: array<u32, DIGITS>;

var<private> slots: array<u32, ITEMS>;
var<private> items: array<vec4<u32>, ITEMS>;

fn counted_before(tile: u32, digit: u32) -> u32 {
    if digit >= COLUMNS {
        return 0u;
    }
    let pair = fine_get(tile * (COLUMNS / 2u) + digit / 2u).x;
    let chunk = tile >> params.chunk_bits;
    var count = extractBits(pair, digit % 2u * 16u, 16u);
    if IS_SUMMED == 1u {
        return count + coarse_get(chunk * COLUMNS + digit).x;
    }
    for (var earlier = 0u; earlier < chunk; earlier++) {
        count += coarse_get(earlier * COLUMNS + digit).x;
    }
    return count;
}

// Sets `shifts` to the place of the tile's first item with each digit. In a segment's last tile, whose items have been
// counted before it, that is the place after its last.
fn find_places(tile: u32, line: Line, thread: u32) {
    var first = tile - tile % params.row_tiles;
    var end = first + row_tiles();
    if LINES == SEGMENTS {
        first = line.start / TILE;
        end = (line.end - 1u) / TILE;
    }
    for (var digit = thread; digit < DIGITS; digit += THREADS) {
        let before_line = counted_before(first, digit);
        set_summand(digit, counted_before(end, digit) - before_line);
        shifts[digit] = line.start + counted_before(tile, digit) - before_line;
    }
    scan_sums(thread);
    for (var digit = thread; digit < DIGITS; digit += THREADS) {
        shifts[digit] += sum_before(digit);
    }
}

// How many of the warp's items so far have the digit of this counter: those of earlier calls, and of lower lanes. The low
// half of a counter is that count. Its high half grows by a bit for each lane that adds to it, and may wrap round.
fn rank_in_warp(counter: u32, lane: u32) -> u32 {
    let before = atomicLoad(&counters[counter]);
    workgroupBarrier();
    atomicAdd(&counters[counter], (0x10000u << lane) + 1u);
    workgroupBarrier();
    let lower_lanes = ((1u << lane) - 1u) << 16u;
    return (before & 0xffffu) + countOneBits((atomicLoad(&counters[counter]) - before) & lower_lanes);
}

// Sets `slots` to where each of the thread's keys goes within the tile, and completes `shifts`. Padding comes last.
fn find_slots(thread: u32, first_place: u32, count: u32, line: Line, is_whole: bool, ends_line: bool) {
    for (var row = 0u; row < WARPS * DIGITS / THREADS; row++) {
        atomicStore(&counters[row * THREADS + thread], 0u);
    }
    workgroupBarrier();
    for (var i = 0u; i < ITEMS; i++) {
        let digit = select(DIGITS - 1u, digit_of(items[i]), first_place + i * LANES < count);
        let counter = thread / LANES * DIGITS + digit;
        slots[i] = rank_in_warp(counter, thread % LANES) | (counter << 16u);
    }
    workgroupBarrier();
    for (var digit = thread; digit < DIGITS; digit += THREADS) {
        var sum = 0u;
        for (var warp = 0u; warp < WARPS; warp++) {
            sum += atomicLoad(&counters[warp * DIGITS + digit]);
        }
        set_summand(digit, sum & 0xffffu);
    }
    scan_sums(thread);
    for (var digit = thread; digit < DIGITS; digit += THREADS) {
        let first_slot = sum_before(digit);
        var slot = first_slot;
        for (var warp = 0u; warp < WARPS; warp++) {
            let own = atomicLoad(&counters[warp * DIGITS + digit]);
            atomicStore(&counters[warp * DIGITS + digit], slot);
            slot += own;
        }
        let known_slot = select(first_slot, min(slot & 0xffffu, count), LINES == SEGMENTS && ends_line);
        shifts[digit] = select(shifts[digit] - known_slot, line.start, is_whole);
    }
    workgroupBarrier();
    for (var i = 0u; i < ITEMS; i++) {
        slots[i] = (slots[i] + atomicLoad(&counters[slots[i] >> 16u])) & 0xffffu;
    }
}

// Moves one word of `items` to their slots. A thread ends with every THREADS-th slot.
fn exchange(part: u32, thread: u32) {
    workgroupBarrier();
    for (var i = 0u; i < ITEMS; i++) {
        atomicStore(&counters[slots[i]], items[i][part]);
    }
    workgroupBarrier();
    for (var i = 0u; i < ITEMS; i++) {
        items[i][part] = atomicLoad(&counters[i * THREADS + thread]);
    }
}

// Scatters the part of a line that is in the tile.
fn scatter_part(tile: u32, start: u32, end: u32, line: Line, thread: u32) {
    // Each warp holds ITEMS consecutive rows of items.
    let first_place = thread / LANES * LANES * ITEMS + thread % LANES;
    for (var i = 0u; i < ITEMS; i++) {
        items[i] = keys_get(min(start + first_place + i * LANES, end - 1u));
    }
    let is_whole = !HAS_FINE || (LINES == SEGMENTS && line.start == start && line.end == end);
    if !is_whole {
        find_places(tile, line, thread);
    }
    find_slots(thread, first_place, end - start, line, is_whole, line.end == end);
    var payloads: array<vec4<u32>, ITEMS>;
    for (var i = 0u; i < ITEMS; i++) {
        payloads[i] = payload_of(start + min(first_place + i * LANES, end - start - 1u), line.start);
    }
    exchange(0u, thread);
    if KEY_WORDS > 1u {
        exchange(1u, thread);
    }
    var places: array<u32, ITEMS>;
    for (var i = 0u; i < ITEMS; i++) {
        let slot = i * THREADS + thread;
        // With bad offsets, a place may be anything.
        places[i] = select(~0u, min(shifts[digit_of(items[i])] + slot, line.end - 1u), slot < end - start);
    }
    for (var i = 0u; i < ITEMS; i++) {
        if places[i] != ~0u {
            sorted_keys_set(places[i], items[i]);
        }
    }
    if !HAS_SORTED_VALUES {
        return;
    }
    items = payloads;
    exchange(0u, thread);
    if PAYLOAD_WORDS > 1u {
        exchange(1u, thread);
    }
    if PAYLOAD_WORDS > 2u {
        exchange(2u, thread);
        exchange(3u, thread);
    }
    for (var i = 0u; i < ITEMS; i++) {
        if places[i] != ~0u {
            sorted_values_set(places[i], items[i]);
        }
    }
}

var<workgroup> shared_line: Line;

// The line around a position, in a form that may decide whether a barrier is reached.
fn uniform_line_around(position: u32, thread: u32) -> Line {
    if thread == 0u {
        shared_line = line_around(position);
    }
    return workgroupUniformLoad(&shared_line);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let number = group_number(id);
    let tile = tile_numbered(number);
    // A long segment cannot lie between two probes, but it may have only its first items in the tile.
    // Only bad offsets give it more parts than this.
    var parts = (tile.end - tile.start) / max(params.longest, 1u) + 2u;
    for (var probe = tile.start; probe < tile.end && parts > 0u; ) {
        var line = row_around(probe);
        if LINES != ROWS {
            line = uniform_line_around(probe, thread);
        }
        if is_long(line) {
            probe = min(tile.end, line.end);
            parts--;
            scatter_part(number, max(tile.start, line.start), probe, line, thread);
        } else {
            probe = max(probe + 1u, min(probe + params.longest, tile.end - 1u));
        }
        if LINES != SEGMENTS {
            break;
        }
    }
}
