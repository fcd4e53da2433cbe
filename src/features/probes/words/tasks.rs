//! The names of the paper's tasks. Every other key of a treebank's FEATS, such as `Case`, is a task by that name.

pub const MORPHOLOGY: [&str; 6] = ["pos", "grammatical", "locative", "number", "infinitive", "voice"];
/// On the whole file; and trained on what is not subtitles, to be tested there and on subtitles.
pub const SENSES: [&str; 3] = ["sense", "sense-in-domain", "sense-out-of-domain"];

pub fn is_sense(task: &str) -> bool {
    SENSES.contains(&task)
}

pub fn is_in_paper(task: &str) -> bool {
    MORPHOLOGY.contains(&task) || is_sense(task)
}

/// A task's own name, from one that a user might write.
pub fn task_name(typed: &str) -> String {
    match &*typed.trim().replace(['_', ' '], "-").to_lowercase() {
        "pos" | "upos" => "pos",
        "grammatical-case" => "grammatical",
        "locative-case" => "locative",
        "wsd" | "word-sense" => "sense",
        _ => typed.trim(),
    }
    .to_owned()
}

pub fn task_title(task: &str) -> &str {
    match task {
        "pos" => "Part of speech",
        "grammatical" => "Grammatical case",
        "locative" => "Locative case",
        "number" => "Number and person",
        "infinitive" => "Infinitive form",
        "voice" => "Voice",
        "sense" => "Word sense",
        "sense-in-domain" => "Word sense, in domain",
        "sense-out-of-domain" => "Word sense, out of domain",
        key => key,
    }
}
