// Counts each key in its slot. A workgroup keeps the first slots that it meets to itself until it ends, since those are
// likely to be the common ones, whose atomics would wait for each other.

const LINES = 1024u;
const FREE = ~0u;

var<workgroup> owners: array<atomic<u32>, LINES>;
var<workgroup> counts: array<atomic<u32>, LINES>;
var<workgroup> firsts: array<atomic<u32>, LINES>;

fn tally(slot: u32, count: u32, first: u32) {
    slots_add(slot * SLOT_WORDS, count);
    if HAS_FIRSTS == 1u && slots_get(slot * SLOT_WORDS + 1u).x < first {
        slots_raise(slot * SLOT_WORDS + 1u, first);
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    for (var line = thread; line < LINES; line += THREADS) {
        atomicStore(&owners[line], FREE);
        atomicStore(&counts[line], 0u);
        atomicStore(&firsts[line], 0u);
    }
    workgroupBarrier();
    let share = share_of(params.len, id);
    for (var first = share.x + thread; first < share.y; first += THREADS * ITEMS) {
        var own: array<u32, ITEMS>;
        for (var i = 0u; i < ITEMS; i++) {
            own[i] = slot_of(min(first + i * THREADS, share.y - 1u));
        }
        for (var i = 0u; i < ITEMS; i++) {
            let position = first + i * THREADS;
            let line = (own[i] * 0x9E3779B1u) >> 22u;
            if atomicLoad(&owners[line]) == FREE {
                atomicCompareExchangeWeak(&owners[line], FREE, own[i]);
            }
            if position < share.y {
                if atomicLoad(&owners[line]) != own[i] {
                    tally(own[i], 1u, ~position);
                } else {
                    atomicAdd(&counts[line], 1u);
                    atomicMax(&firsts[line], ~position);
                }
            }
        }
    }
    workgroupBarrier();
    for (var line = thread; line < LINES; line += THREADS) {
        let count = atomicLoad(&counts[line]);
        if count > 0u {
            tally(atomicLoad(&owners[line]), count, atomicLoad(&firsts[line]));
        }
    }
}
