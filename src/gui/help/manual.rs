//! The pages of the manual that the program carries.

use crate::common::terms::CONCEPTS;

pub struct ManualPage {
    /// Within `docs`.
    pub path: &'static str,
    pub markdown: &'static str,
}

macro_rules! pages {
    ($($path:literal),*) => {
        &[$(ManualPage { path: $path, markdown: include_str!(concat!("../../../docs/", $path)) }),*]
    };
}

/// As the list shows them.
pub const GROUPS: [&[ManualPage]; 3] = [
    &[ManualPage { path: "concepts.md", markdown: CONCEPTS }],
    pages!(
        "window.md",
        "window/heads.md",
        "window/translate.md",
        "window/attention.md",
        "window/why.md",
        "window/explain.md",
        "window/importance.md",
        "window/pairs.md",
        "window/characters.md",
        "window/linguistics.md",
        "window/probes.md",
        "window/two-models.md",
        "window/exporting.md"
    ),
    pages!("models.md", "files.md", "methods.md", "commands.md", "python.md", "annotators.md", "training.md", "gpu.md"),
];

impl ManualPage {
    pub fn at(path: &str) -> Option<&'static Self> {
        GROUPS.into_iter().flatten().find(|page| page.path == path)
    }

    pub fn title(&self) -> &'static str {
        self.markdown.lines().next().unwrap_or_default().trim_start_matches("# ")
    }

    /// A link in this page as `path#anchor`, if the program carries the page that it leads to.
    pub fn resolve(&self, link: &str) -> Option<String> {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let path = match (self.path.split_once('/'), file.strip_prefix("../")) {
            _ if file.is_empty() => self.path.to_owned(),
            (Some(_), Some(above)) => above.to_owned(),
            (Some((folder, _)), None) => format!("{folder}/{file}"),
            (None, _) => file.to_owned(),
        };
        Self::at(&path).map(|page| format!("{}#{anchor}", page.path))
    }
}
