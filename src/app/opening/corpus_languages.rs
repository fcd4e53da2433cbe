//! The languages that a corpus names in its headings or in its files' names, for a model that has a choice.

use std::path::Path;

use crate::common::files::file_name;
use crate::common::language::{self, Languages};
use crate::data::corpus::CorpusSource;

/// `settled` are the sides that are known already. A file that cannot be read names none, and fails when it is opened.
pub(super) fn named_by(corpus: &CorpusSource, settled: &Languages) -> Languages {
    // The demo suits any model, and a pipe cannot be read twice.
    let can_be_read_again = corpus.file.iter().chain(&corpus.references).all(|path| path.is_file());
    if corpus.is_demo() || !can_be_read_again {
        return Languages::default();
    }
    let start = CorpusSource { limit: Some(1), ..corpus.clone() }.load(settled);
    let preview = start.map(|corpus| corpus.preview).unwrap_or_default();
    let heading = |side: usize| as_language(preview.names.get(preview.chosen.get(side)? - 1)?);
    let target = match corpus.references.first() {
        Some(file) => in_name(file),
        None => heading(1),
    };
    Languages { source: heading(0).or_else(|| in_name(corpus.file.as_ref()?)), target }
}

/// As in `test.fr`, `ref.fr.sgm` and `fra_Latn.devtest`.
fn in_name(file: &Path) -> Option<String> {
    let name = file_name(file);
    let (stem, endings) = name.split_once('.').unwrap_or((&name, ""));
    // `run.txt` is not in Rundi.
    let stem = Some(stem).filter(|stem| stem.len() != 3);
    endings.rsplit('.').chain(stem).find_map(as_language)
}

fn as_language(word: &str) -> Option<String> {
    let is_language = match word.split_once(['-', '_']) {
        // A script or a region has a capital, unlike the rest of `my_test` or of the pair `en-fr`.
        Some((_, rest)) => rest.starts_with(char::is_uppercase) && language::is_single_language(word),
        // Nearly any three letters, such as `txt`, are the code of some small language.
        None => language::from_code(word).or_else(|| language::from_name(word)).is_some(),
    };
    is_language.then(|| language::as_code(word).to_owned())
}
