// Each thread compares slices of its own.

fn slice_number(id: vec3<u32>, group: vec3<u32>) -> u32 {
    return item_number(id);
}

fn is_writer(thread: u32) -> bool {
    return true;
}

fn agreed_on(answer: bool, thread: u32) -> bool {
    return answer;
}

// The first column from `start` on in which two slices differ, or else the width.
fn first_difference(a: u32, b: u32, start: u32, thread: u32) -> u32 {
    var column = start;
    while column < params.width && !differ_at(a, b, column) {
        column++;
    }
    return column;
}
