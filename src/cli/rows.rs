//! Translates the corpus for a command that prints its rows in order.

use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};

use super::inputs::Opened;
use super::progress;
use crate::analysis::batch::translate_all;
use crate::common::wording::counted;
use crate::engine::text::TokenId;

/// Enough to keep every thread's batch full, and few enough for the bar to move.
pub fn at_once() -> usize {
    const ROWS_PER_THREAD: usize = 256;
    ROWS_PER_THREAD * rayon::current_num_threads()
}

/// Calls `write` for every row in order. A refused row has no tokens, and is counted.
pub fn for_each_translation(opened: &Opened, mut write: impl FnMut(usize, &[TokenId]) -> Result<()>) -> Result<()> {
    let Opened { setup, corpus, mask, rows_printed, console, .. } = opened;
    let bar = progress::bar(console, "Translating", corpus.pairs.len());
    let mut row = rows_printed.load(Ordering::Relaxed);
    let mut refused = 0;
    bar.set_position(row as u64);
    for pairs in corpus.pairs[row..].chunks(at_once()) {
        let sentences: Vec<_> = pairs.iter().map(|pair| (pair.source.as_str(), &[][..])).collect();
        let outcomes = translate_all(setup, &sentences, mask, console)?;
        bar.suspend(|| {
            outcomes.iter().try_for_each(|outcome| {
                row += 1;
                match outcome {
                    Ok(tokens) if setup.model.is_capped(tokens) => {
                        say!("note: row {row} stopped at the length cap, {} tokens", tokens.len())
                    }
                    Ok(_) => {}
                    Err(cause) => {
                        say!("warning: row {row}: {cause}");
                        refused += 1;
                    }
                }
                write(row - 1, outcome.as_deref().unwrap_or_default())
                    .map(|()| rows_printed.store(row, Ordering::Relaxed))
            })
        })?;
        bar.inc(pairs.len() as u64);
    }
    ensure!(
        refused < corpus.pairs.iter().filter(|pair| !pair.source.is_empty()).count().max(1),
        "no row could be translated"
    );
    if refused > 0 {
        say!("warning: no translation for {}", counted(refused, "row"));
    }
    Ok(())
}
