//! The patterns by which `only` picks cases.

/// Whether an id matches any of the patterns between commas: in any letter case, anywhere in the id, with
/// `*` for any text.
pub(crate) fn matches(patterns: &str, id: &str) -> bool {
    let id = id.to_ascii_lowercase();
    patterns.to_ascii_lowercase().split(',').any(|pattern| {
        pattern
            .trim()
            .split('*')
            .try_fold(id.as_str(), |rest, piece| Some(rest.split_once(piece)?.1))
            .is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_parts_of_ids() {
        for pattern in ["q4_k", "quant/*/4096x", "nothing, Q4_K", "*"] {
            assert!(matches(pattern, "quant/Q4_K/4096x1x4096"), "{pattern}");
        }
        assert!(!matches("4096*quant", "quant/Q4_K/4096x1x4096"));
    }
}
