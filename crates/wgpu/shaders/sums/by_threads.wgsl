// Prefix sums of 256 numbers, for a device without subgroups.

// A spare word after each sixteen keeps the scan's threads in different banks.
var<workgroup> sums: array<u32, 16u * 17u + 1u>;
var<workgroup> group_sums: array<u32, 16>;
var<workgroup> before_group: array<u32, 17>;

fn set_summand(index: u32, number: u32) {
    sums[index + index / 16u] = number;
}

// Every thread calls this once all the summands are set. It starts and ends with a barrier.
fn scan_sums(thread: u32) {
    workgroupBarrier();
    if thread < 16u {
        var sum = 0u;
        for (var at = 0u; at < 16u; at++) {
            let own = sums[thread % 16u * 17u + at];
            sums[thread % 16u * 17u + at] = sum;
            sum += own;
        }
        group_sums[thread] = sum;
    }
    workgroupBarrier();
    if thread <= 16u {
        var sum = 0u;
        for (var group = 0u; group < 16u; group++) {
            sum += select(0u, group_sums[group], group < thread);
        }
        before_group[thread] = sum;
    }
    workgroupBarrier();
}

// The sum of the numbers before this one, which may be 256.
fn sum_before(index: u32) -> u32 {
    return before_group[index / 16u] + select(sums[index + index / 16u], 0u, index == 256u);
}
