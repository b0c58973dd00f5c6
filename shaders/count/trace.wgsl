// What the probes of the second counting pass call. The buffer's first word counts the words that records asked
// for, and the records follow it.

// 2^32 over the golden ratio. Its multiples spread any run of numbers evenly over the range of a u32.
const count__golden = 0x9e3779b9u;

var<private> count__workgroup: u32;
var<private> count__lane: u32;
// A block is traced in the workgroups whose rank is within that block's limit.
var<private> count__rank: u32;
var<private> count__group_seed: u32;
// Stands for the calls and the loop iterations that led here. The invocations of a group that reach a block with
// the same context run it together.
var<private> count__context: u32;
// The workgroup barriers that have been passed.
var<private> count__interval: u32;
// Where the addresses of the current block go, or 0 if it is not being traced.
var<private> count__slot: u32;

// Scrambles a number, and never gives two numbers the same result.
fn count__mix(number: u32) -> u32 {
    var bits = (number ^ (number >> 16u)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13u)) * 0xc2b2ae35u;
    return bits ^ (bits >> 16u);
}

fn count__start(workgroup: u32, lane: u32) {
    count__workgroup = workgroup;
    count__lane = lane;
    count__rank = select(workgroup * count__golden, 0u, workgroup == count__last_workgroup);
    count__group_seed = count__mix(count__mix(workgroup + 1u) + lane / count__group_size);
}

// Starts a record of one run of a block, if this run is in the sample. A whole group decides alike.
fn count__open(block: u32, addresses: u32, rank_limit: u32, run_limit: u32) {
    count__slot = 0u;
    if (count__rank <= rank_limit) & ((count__context + count__group_seed) * count__golden <= run_limit) {
        let length = 4u + addresses;
        let taken = atomicAdd(&count__words[count__first_word], length);
        if taken < count__capacity - length {
            let at = count__first_word + 1u + taken;
            atomicStore(&count__words[at], (block << count__lane_bits) | count__lane);
            atomicStore(&count__words[at + 1u], count__workgroup);
            atomicStore(&count__words[at + 2u], count__interval);
            atomicStore(&count__words[at + 3u], count__context);
            count__slot = at + 4u;
        }
    }
}

fn count__record(site: u32, address: u32) {
    if count__slot != 0u {
        atomicStore(&count__words[count__slot + site], address);
    }
}

fn count__finish(invocation: u32) {}
