//! Word-level attention (Tang et al. 2020, section 4.2): the decoder sees only the end of each source word.

use std::collections::HashSet;

pub struct WordEnds {
    /// The source tokens that begin with a separator.
    pub starts: HashSet<u32>,
    /// Those that are marked as ending a word, as Moses marks them.
    pub ends: HashSet<u32>,
    pub reads_characters: bool,
    pub end_token: u32,
}

impl WordEnds {
    /// Whether each token ends a word: the separator among characters, or the last subword. `</s>` does not.
    pub fn of(&self, source: &[u32]) -> Vec<bool> {
        let is_break = |token: &u32| self.starts.contains(token) || *token == self.end_token;
        let ends = |place: usize| {
            if self.reads_characters {
                self.starts.contains(&source[place])
            } else {
                self.ends.contains(&source[place]) || source.get(place + 1).is_some_and(is_break)
            }
        };
        (0..source.len()).map(|place| ends(place) && source[place] != self.end_token).collect()
    }

    /// The positions that word-level attention sees.
    pub(crate) fn visible(&self, source: &[u32]) -> Vec<u32> {
        let is_end = self.of(source);
        let places = (0..source.len()).filter(|&place| is_end[place] || source[place] == self.end_token);
        places.map(|place| place as u32).collect()
    }
}
