//! The lines of a CoNLL-U file, sentence by sentence.

use anyhow::{Result, anyhow};

#[derive(Default)]
pub struct Block<'a> {
    /// Those of the form `# name = value`.
    pub comments: Vec<(&'a str, &'a str)>,
    /// With their line numbers.
    pub lines: Vec<([&'a str; 10], usize)>,
}

impl<'a> Block<'a> {
    pub fn comment(&self, name: &str) -> Option<&'a str> {
        self.comments.iter().find(|(own, _)| *own == name).map(|(_, value)| *value)
    }

    /// Each token as it is written, with the number of its last word, and whether a space follows it.
    pub fn tokens(&self) -> impl Iterator<Item = (&'a str, usize, bool)> {
        let mut covered = 0;
        // A range such as 3-4 is written in place of its words, and 3.1 is not written.
        self.lines.iter().filter_map(move |(fields, _)| {
            covered = fields[0].rsplit('-').next()?.parse().ok().filter(|&last| last > covered)?;
            Some((fields[1], covered, !fields[9].contains("SpaceAfter=No")))
        })
    }
}

pub fn blocks(text: &str) -> Result<Vec<Block<'_>>> {
    blocks_from(text, 1)
}

/// For a part of a file that starts at `first_line`.
pub fn blocks_from(text: &str, first_line: usize) -> Result<Vec<Block<'_>>> {
    let mut blocks = vec![Block::default()];
    for (line, number) in text.lines().map(str::trim).zip(first_line..) {
        let last = blocks.len() - 1;
        if line.is_empty() {
            blocks.push(Block::default());
        } else if let Some(comment) = line.strip_prefix('#') {
            blocks[last].comments.extend(comment.split_once('=').map(|(name, value)| (name.trim(), value.trim())));
        } else {
            let fields: Vec<_> = line.split('\t').collect();
            let fields = fields
                .try_into()
                .map_err(|found: Vec<_>| anyhow!("line {number} has {} columns, and CoNLL-U has 10", found.len()))?;
            blocks[last].lines.push((fields, number));
        }
    }
    Ok(blocks)
}
