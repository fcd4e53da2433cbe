//! Guesses how a translation goes on, from text that it has resembled so far.

use crate::engine::text::TokenId;

/// A longer match is no better evidence than this.
const LONGEST_MATCH: usize = 8;

/// What follows the place where `output`'s last tokens also occur, in `old` or earlier in
/// `output` itself, as when it loops. `most` says how far to trust a match of a given length.
pub(super) fn continuation(output: &[TokenId], old: &[TokenId], most: impl Fn(usize) -> usize) -> Vec<TokenId> {
    let best_in = |text: &[TokenId]| {
        let matched = |end: usize| {
            text[..end].iter().rev().zip(output.iter().rev()).take(LONGEST_MATCH).take_while(|(a, b)| a == b).count()
        };
        // Of equal matches, the one nearest to the present position.
        (1..text.len())
            .map(|end| (matched(end), end))
            .max_by_key(|&(length, end)| (length, std::cmp::Reverse(end.abs_diff(output.len()))))
    };
    let (matched, end_in_old) = best_in(old).unwrap_or_default();
    let (repeated, end_in_output) = best_in(output).unwrap_or_default();
    if repeated > matched.max(2) {
        return output[end_in_output..].iter().copied().cycle().take(most(repeated)).collect();
    }
    if matched == 0 { Vec::new() } else { old[end_in_old..].iter().copied().take(most(matched)).collect() }
}

#[cfg(test)]
mod tests {
    use super::continuation;

    #[test]
    fn the_old_text_resumes_after_a_changed_word() {
        assert_eq!(continuation(&[1, 2, 9, 4], &[1, 2, 3, 4, 5, 6, 7], |_| 2), [5, 6]);
        assert_eq!(continuation(&[1, 2, 9], &[1, 2, 3, 4, 5, 6, 7], |_| 2), [0u32; 0]);
    }

    #[test]
    fn a_loop_is_expected_to_go_on() {
        assert_eq!(continuation(&[1, 7, 8, 7, 8, 7], &[], |_| 5), [8, 7, 8, 7, 8]);
    }
}
