//! Sentence pairs as tokens, in seeded batches.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::engine::text::TokenId;

/// Pairs are sorted by length among this many, so that an LSTM's last steps are not nearly empty.
const POOL: usize = 4096;

pub(super) type Pair = [Vec<TokenId>; 2];

pub(super) fn length(pair: &Pair) -> usize {
    pair[0].len().max(pair[1].len())
}

/// Epoch after epoch. A batch's pairs times its longest sentence are at most `tokens`, unless it has one pair.
pub(super) fn batches(pairs: &[Pair], tokens: usize, seed: u64) -> impl Iterator<Item = Vec<&Pair>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let epoch = move || {
        let mut order = Vec::from_iter(pairs);
        let mut batches = Vec::new();
        order.shuffle(&mut random);
        for pool in order.chunks_mut(POOL) {
            pool.sort_by_key(|pair| std::cmp::Reverse(length(pair)));
            let mut left = &pool[..];
            while let Some(longest) = left.first() {
                batches.extend(left.split_off(..(tokens / length(longest)).clamp(1, left.len())).map(<[_]>::to_vec));
            }
        }
        batches.shuffle(&mut random);
        batches
    };
    std::iter::repeat_with(epoch).flatten()
}
