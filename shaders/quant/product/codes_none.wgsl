// A float format has no codes to prepare.

fn prepare_codes(lane: u32) {}
