enable subgroups;

// Combines one value from each invocation with subgroup operations. Every invocation gets the result.
// Subgroups claim their slots, so nothing is assumed about their size or their place in the workgroup.

var<workgroup> folded: array<f32, LANES / 4u>;
var<workgroup> claimed: atomic<u32>;

fn fold(value: f32, lane: u32, greatest: bool) -> f32 {
    let part = select(subgroupAdd(value), subgroupMax(value), greatest);
    if subgroupElect() {
        folded[atomicAdd(&claimed, 1u)] = part;
    }
    workgroupBarrier();
    let count = atomicLoad(&claimed);
    var all = folded[0];
    for (var i = 1u; i < count; i++) {
        all = select(all + folded[i], max(all, folded[i]), greatest);
    }
    workgroupBarrier();
    atomicStore(&claimed, 0u);
    workgroupBarrier();
    return all;
}
