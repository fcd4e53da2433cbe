//! The figure of the logit lens, as both the window and the command make it.

use super::table::{Column, Guess, LensTable, Panel};
use super::{FIGURE, Lens};
use crate::analysis::figures::provenance;
use crate::engine::kernels::Prediction;
use crate::engine::text::piece_label;
use crate::plot::Figure;

/// Without a mask, `masked` is `full` again. `origin` says where the sentence comes from.
pub fn figure(full: &Lens, masked: &Lens, origin: &str) -> Figure {
    let mut panels = vec![panel("Full", full)];
    panels.extend((!masked.mask.is_empty()).then(|| panel("Masked", masked)));
    let table = LensTable::new(panels);
    let note = match table.has_words() {
        true => "Each decoder layer's choice, in bold where it is the written token.",
        false => "There is no room for the token that each decoder layer would choose. The CSV has them all.",
    };
    let provenance = provenance::of_setup(&masked.setup, origin, &masked.mask);
    Figure::new(FIGURE, "The best word after each layer", note, provenance, table)
}

fn panel(name: &'static str, lens: &Lens) -> Panel {
    let tokenizer = &lens.setup.model.tokenizer;
    let column = |(step, label): (usize, String)| {
        let written = &lens.target.tokens[step];
        let guess = |layer: &Vec<Prediction>| {
            let Prediction { best, log_prob } = layer[step];
            let (piece, _) = tokenizer.target_piece(best.token);
            Guess {
                piece: piece.to_owned(),
                label: piece_label(piece).to_owned(),
                is_written: best.token == written.id,
                log_prob: best.log_prob,
                written_log_prob: log_prob,
            }
        };
        Column { piece: written.piece.clone(), label, guesses: lens.layers.iter().map(guess).collect() }
    };
    Panel { name, columns: lens.target.token_labels().into_iter().enumerate().map(column).collect() }
}
