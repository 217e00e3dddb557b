// Sorts short lines in workgroup memory. Each thread sorts ITEMS neighbouring slots, and then runs are merged in pairs.
// Only the line that straddles the boundary of two runs has anything to merge.
//
// A workgroup takes the short lines that start in its window. It has slots for the longest to end beyond that.

const SLOTS = THREADS * ITEMS;
// A spare word after each 32 keeps the threads' slots in different banks. One more slot may be read, but is never used.
const PADDED_SLOTS = SLOTS + SLOTS / 32u + 1u;
// The source of a slot that is in none of this workgroup's lines.
const NO_SOURCE = ~0u;

var<workgroup> images: array<array<u32, PADDED_SLOTS>, KEY_WORDS>;
var<workgroup> sources: array<u32, PADDED_SLOTS>;
// The line of each thread's first slot, as two half words.
var<workgroup> first_lines: array<u32, THREADS>;

var<private> own_images: array<vec2<u32>, ITEMS>;
var<private> own_sources: array<u32, ITEMS>;

fn padded(slot: u32) -> u32 {
    return slot + slot / 32u;
}

fn image_at(slot: u32) -> vec2<u32> {
    return vec2(images[0][padded(slot)], select(0u, images[KEY_WORDS - 1u][padded(slot)], KEY_WORDS == 2u));
}

fn share_own(thread: u32) {
    for (var i = 0u; i < ITEMS; i++) {
        let at = padded(thread * ITEMS) + i;
        images[KEY_WORDS - 1u][at] = own_images[i].y;
        images[0][at] = own_images[i].x;
        sources[at] = own_sources[i];
    }
}

// Reads the thread's keys, and returns a bit for each that is in the line of the one before it.
fn load_own(first: u32, thread: u32) -> u32 {
    let own_first = first + thread * ITEMS;
    for (var i = 0u; i < ITEMS; i++) {
        own_images[i] = image_of(keys_get(min(own_first + i, params.len - 1u)));
    }
    let end = select(params.len, offset(0u), LINES == PREFIX);
    var line = line_around(own_first);
    var is_own = own_first < end && is_in_window(line, first);
    first_lines[thread] = select(0u, (line.start - first) | ((line.end - first) << 16u), is_own);
    var follows = 0u;
    var owned = 0u;
    for (var at = 0u; at < ITEMS; at++) {
        if own_first + at >= line.end {
            line = Line(line.end, line.end + params.row_len);
            if LINES != ROWS {
                line = line_around(own_first + at);
            }
            is_own = own_first + at < end && is_in_window(line, first);
        } else {
            follows |= 1u << at;
        }
        owned |= u32(is_own) << at;
    }
    for (var i = 0u; i < ITEMS; i++) {
        own_sources[i] = select(NO_SOURCE, thread * ITEMS + i, (owned & (1u << i)) != 0u);
    }
    return follows;
}

fn is_in_window(line: Line, first: u32) -> bool {
    return line.start - first < params.window && line.end - line.start <= params.longest;
}

// An odd-even transposition sort, which is stable because it swaps only neighbours.
fn sort_own(follows: u32) {
    for (var round = 0u; round < ITEMS / 2u; round++) {
        for (var i = 0u; i < ITEMS; i++) {
            // The odd slots, and then the even ones.
            let at = select(2u * i + 1u, 2u * i % ITEMS, i >= ITEMS / 2u);
            let before = max(at, 1u) - 1u;
            let swaps = ((follows & (1u << at)) != 0u) & is_less(own_images[at], own_images[before]);
            let pair = vec4(own_images[before], own_images[at]);
            own_images[before] = select(pair.xy, pair.zw, swaps);
            own_images[at] = select(pair.zw, pair.xy, swaps);
            let source_pair = vec2(own_sources[before], own_sources[at]);
            own_sources[before] = select(source_pair.x, source_pair.y, swaps);
            own_sources[at] = select(source_pair.y, source_pair.x, swaps);
        }
    }
}

// Gives the thread its slots of the merge of the line's parts before and after `middle`.
fn merge_own(line: Line, middle: u32, thread: u32) {
    // Finds the first items of each part that are not in an earlier slot, on the merge path's diagonal.
    let own_first = thread * ITEMS;
    var left = max(min(own_first, line.start), own_first + middle - min(line.end, own_first + middle));
    var high = min(own_first, middle);
    while left < high {
        let probe = (left + high) / 2u;
        let is_later = is_less(image_at(middle + own_first - probe - 1u), image_at(probe));
        high = select(high, probe, is_later);
        left = select(probe + 1u, left, is_later);
    }
    var right = middle + own_first - left;
    var left_image = image_at(left);
    var right_image = image_at(right);
    for (var i = 0u; i < ITEMS; i++) {
        let takes_right = (left >= middle) | ((left >= line.start) & (right < line.end) & is_less(right_image, left_image));
        let taken = select(left, right, takes_right);
        own_images[i] = select(left_image, right_image, takes_right);
        own_sources[i] = sources[padded(taken)];
        let next = image_at(taken + 1u);
        left = select(taken + 1u, left, takes_right);
        right = select(right, taken + 1u, takes_right);
        left_image = select(next, left_image, takes_right);
        right_image = select(right_image, next, takes_right);
    }
}

fn write_lines(first: u32, thread: u32) {
    // An output may be its own input, so all is read before anything is written.
    var keys: array<vec4<u32>, ITEMS>;
    var payloads: array<vec4<u32>, ITEMS>;
    var places: array<u32, ITEMS>;
    var column = thread % params.row_len;
    var row_place = (first + thread) / params.row_len * params.kept;
    let step = vec2(THREADS % params.row_len, THREADS / params.row_len * params.kept);
    for (var i = 0u; i < ITEMS; i++) {
        let source = sources[padded(thread) + padded(i * THREADS)];
        let at = first + i * THREADS + thread;
        let position = min(first + source, params.len - 1u);
        keys[i] = keys_get(position);
        payloads[i] = payload_of(position, at - column);
        places[i] = at;
        if LINES == ROWS {
            let kept_column = column - params.first_kept;
            places[i] = select(~0u, row_place + kept_column, kept_column < params.kept);
            let wraps = column + step.x >= params.row_len;
            column += step.x - select(0u, params.row_len, wraps);
            row_place += step.y + select(0u, params.kept, wraps);
        }
        places[i] = select(places[i], ~0u, source == NO_SOURCE || at >= params.len);
    }
    storageBarrier();
    for (var i = 0u; i < ITEMS; i++) {
        if places[i] != ~0u {
            sorted_keys_set(places[i], keys[i]);
            sorted_values_set(places[i], payloads[i]);
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if group_number(id) >= params.windows {
        return;
    }
    let first = group_number(id) * params.window;
    sort_own(load_own(first, thread));
    share_own(thread);
    workgroupBarrier();
    for (var run = ITEMS; run < params.last_run; run *= 2u) {
        let start = (thread * ITEMS) & ~(2u * run - 1u);
        let packed = first_lines[(start + run) / ITEMS];
        let line = Line(max(packed & 0xffffu, start), min(packed >> 16u, start + 2u * run));
        let merges = line.start < start + run && line.start < (thread + 1u) * ITEMS && line.end > thread * ITEMS;
        if merges {
            merge_own(line, start + run, thread);
        }
        workgroupBarrier();
        if merges {
            share_own(thread);
        }
        workgroupBarrier();
    }
    write_lines(first, thread);
}
