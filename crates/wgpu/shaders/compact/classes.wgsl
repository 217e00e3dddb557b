// What the shaders of a compaction share. A file before this one defines `fetch`, which reads an item, `classify`, which
// gives its class from 0 to 2, `emit` and `end_row`.

var<private> fetched: array<vec4<u32>, ITEMS>;

// The items of a row. Their number may be on the device.
fn live_len() -> u32 {
    if HAS_LIVE {
        return live_get(0u).x;
    }
    return params.len;
}

// Fetches and classifies every THREADS-th item from `first` on. The low half word has a bit for each that is of the first class, and
// the high half for the second.
fn classes_of(row: u32, first: u32, end: u32) -> u32 {
    for (var i = 0u; i < ITEMS; i++) {
        fetched[i] = fetch(row, min(first + i * THREADS, end - 1u));
    }
    var classes = 0u;
    for (var i = 0u; i < ITEMS; i++) {
        let column = first + i * THREADS;
        let own_class = classify(row, min(column, end - 1u), fetched[i]);
        classes |= select(select(0u, 0x10000u << i, own_class == 1u), 1u << i, own_class == 0u);
    }
    let count = min((end - min(first, end) + THREADS - 1u) / THREADS, ITEMS);
    return classes & (((1u << count) - 1u) * 0x10001u);
}
