// What the probes of the first counting pass call. The pass declares the counters and `count__totals`.

// Sets one bit of a footprint. Most bits are already set, and a load costs far less than an atomic update.
fn count__mark(bit: u32) {
    let word = count__first_word + bit / 32u;
    let mask = 1u << (bit % 32u);
    if (atomicLoad(&count__words[word]) & mask) == 0u {
        atomicOr(&count__words[word], mask);
    }
}

fn count__mark_all(first: u32, last: u32) {
    for (var bit = first; bit <= last; bit++) {
        count__mark(bit);
    }
}

fn count__start(workgroup: u32, lane: u32) {}

// Adds this invocation's counters to the launch's. Each has three rows of stripes: the low and high words of
// its sum, and the number of invocations that added to it.
fn count__finish(invocation: u32) {
    var totals = count__totals();
    for (var counter = 0u; counter < count__counters; counter++) {
        let amount = totals[counter];
        if amount != 0u {
            let low = count__first_word + 3u * counter * count__stripes + invocation % count__stripes;
            if atomicAdd(&count__words[low], amount) + amount < amount {
                atomicAdd(&count__words[low + count__stripes], 1u);
            }
            atomicAdd(&count__words[low + 2u * count__stripes], 1u);
        }
    }
}
