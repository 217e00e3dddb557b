// Tells each item how many members of the first two classes come before it in its row.

var<workgroup> thread_classes: array<u32, THREADS>;
// For 32 neighbouring items and one class: a bit for each member, and the number of members before them in the tile.
// The first half is for the first class.
var<workgroup> members: array<vec2<u32>, 256>;

// Emits the items from `start` to `end`, which have so many members before them.
fn emit_all(row: u32, start: u32, end: u32, before_start: vec2<u32>, totals: vec2<u32>, thread: u32) {
    var so_far = before_start;
    for (var first = start; first < end; first += THREADS * ITEMS) {
        thread_classes[thread] = classes_of(row, first + thread, end);
        workgroupBarrier();
        var bits = 0u;
        for (var turn = 0u; turn < 32u; turn++) {
            // Each thread starts in another bank.
            let lane = (turn + thread) % 32u;
            bits |= ((thread_classes[thread % 8u * 32u + lane] >> (thread / 8u)) & 1u) << lane;
        }
        set_summand(thread, countOneBits(bits));
        scan_sums(thread);
        let firsts = sum_before(128u);
        members[thread] = vec2(bits, sum_before(thread) - select(0u, firsts, thread >= 128u));
        let in_tile = vec2(firsts, sum_before(256u) - firsts);
        workgroupBarrier();
        let bit = 1u << (thread % 32u);
        for (var i = 0u; i < ITEMS; i++) {
            let place = i * THREADS + thread;
            let both = vec4(members[place / 32u], members[128u + place / 32u]);
            let own_class = select(select(2u, 1u, (both.z & bit) != 0u), 0u, (both.x & bit) != 0u);
            let before = so_far + both.yw + countOneBits(both.xz & vec2(bit - 1u));
            if first + place < end {
                emit(row, first + place, fetched[i], own_class, before, totals);
            }
        }
        so_far += in_tile;
    }
}
