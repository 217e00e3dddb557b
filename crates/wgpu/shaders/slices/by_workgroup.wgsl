// A whole workgroup compares two slices, which are so wide that one thread could take long enough to lose the device.

var<workgroup> least: atomic<u32>;
var<workgroup> agreed: u32;

fn slice_number(id: vec3<u32>, group: vec3<u32>) -> u32 {
    return group_number(group);
}

fn is_writer(thread: u32) -> bool {
    return thread == 0u;
}

// Every thread has the same answer, but a branch around a barrier needs proof of that.
fn agreed_on(answer: bool, thread: u32) -> bool {
    if thread == 0u {
        agreed = u32(answer);
    }
    return workgroupUniformLoad(&agreed) == 1u;
}

// The first column from `start` on in which two slices differ, or else the width.
fn first_difference(a: u32, b: u32, start: u32, thread: u32) -> u32 {
    atomicStore(&least, params.width);
    workgroupBarrier();
    var found = params.width;
    for (var first = start; first < params.width && found == params.width; first += THREADS * ITEMS) {
        for (var i = 0u; i < ITEMS; i++) {
            let column = min(first + i * THREADS + thread, params.width - 1u);
            if differ_at(a, b, column) {
                atomicMin(&least, column);
            }
        }
        workgroupBarrier();
        if thread == 0u {
            agreed = atomicLoad(&least);
        }
        found = workgroupUniformLoad(&agreed);
    }
    return found;
}
