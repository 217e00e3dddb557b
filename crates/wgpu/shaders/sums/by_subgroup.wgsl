// Prefix sums of 256 numbers, by the subgroup that has the first thread. It may have any threads, and any number of them.

const SUMS_PER_LANE = 8u;
// A spare word after each 32 keeps the lanes in different banks.
var<workgroup> sums: array<u32, 256u + 256u / 32u + 1u>;

fn set_summand(index: u32, number: u32) {
    sums[index + index / 32u] = number;
}

// Every thread calls this once all the summands are set. It starts and ends with a barrier.
fn scan_sums(thread: u32) {
    workgroupBarrier();
    if subgroupAny(thread == 0u) {
        let own_first = subgroupExclusiveAdd(SUMS_PER_LANE);
        var so_far = 0u;
        for (var start = 0u; start < 256u; start += subgroupAdd(SUMS_PER_LANE)) {
            let first = (start + own_first) % 256u;
            let has_share = start + own_first < 256u;
            var before: array<u32, SUMS_PER_LANE>;
            var sum = 0u;
            if has_share {
                for (var at = 0u; at < SUMS_PER_LANE; at++) {
                    before[at] = sum;
                    sum += sums[first + first / 32u + at];
                }
            }
            let before_share = so_far + subgroupExclusiveAdd(sum);
            so_far += subgroupAdd(sum);
            if has_share {
                for (var at = 0u; at < SUMS_PER_LANE; at++) {
                    sums[first + first / 32u + at] = before_share + before[at];
                }
            }
        }
        if thread == 0u {
            set_summand(256u, so_far);
        }
    }
    workgroupBarrier();
}

// The sum of the numbers before this one, which may be 256.
fn sum_before(index: u32) -> u32 {
    return sums[index + index / 32u];
}
