//! The small model-written sets that come with the program, one for each pair of languages that it opens with.

use anyhow::{Context, Result};

use crate::common::language::{self, Languages};

/// It stands in every caption, so that no figure hides where its rows came from.
pub(super) const NAME: &str = "demo pairs (model-written)";

struct Bundled {
    source: &'static str,
    target: &'static str,
    text: &'static str,
}

const SETS: [Bundled; 4] = [
    Bundled { source: "zh", target: "en", text: include_str!("../../../assets/pairs/zh-en.tsv") },
    Bundled { source: "fi", target: "en", text: include_str!("../../../assets/pairs/fi-en.tsv") },
    Bundled { source: "de", target: "en", text: include_str!("../../../assets/pairs/de-en.tsv") },
    Bundled { source: "en", target: "de", text: include_str!("../../../assets/pairs/en-de.tsv") },
];

pub(super) fn text_for(languages: &Languages) -> Result<&'static str> {
    let is = |side: &Option<String>, code| side.as_deref().is_some_and(|side| language::plain_code(side) == code);
    let set = SETS.iter().find(|set| is(&languages.source, set.source) && is(&languages.target, set.target));
    set.map(|set| set.text).with_context(|| {
        let offered = SETS.map(|set| format!("{}-{}", set.source, set.target)).join(", ");
        format!("no contrastive set is bundled for this model's languages, only for {offered}: name one with --corpus")
    })
}
