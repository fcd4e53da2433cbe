//! A user's own words for a figure's title, note and labels.
//!
//! A picture asks [`Scene::worded`] for each text that names something, before it measures it. That one call makes the
//! text editable and lets the layout follow it. Data, such as tokens and numbers, never pass through there.

use std::collections::BTreeMap;
use std::sync::Arc;

use emath::Rect;

use super::{Figure, Format, Picture};
use crate::plot::{Scene, Sheet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TextRole {
    Title,
    Note,
    Label,
}

/// Each edit is kept under the text that it replaces, so that a note about other numbers does not inherit it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wording(BTreeMap<(TextRole, String), String>);

impl Wording {
    /// As it was typed.
    pub fn get<'a>(&'a self, role: TextRole, original: &'a str) -> &'a str {
        self.0.get(&(role, original.to_owned())).map_or(original, String::as_str)
    }

    pub fn set(&mut self, role: TextRole, original: &str, text: String) {
        let key = (role, original.to_owned());
        if text == original {
            self.0.remove(&key);
        } else {
            self.0.insert(key, text);
        }
    }

    /// On one line, since the layout decides where text breaks.
    fn printed(&self, role: TextRole, original: &str) -> String {
        self.get(role, original).replace(['\n', '\r', '\t'], " ").trim().to_owned()
    }

    /// The same picture, numbers and provenance in these words.
    pub fn applied_to(&self, figure: &Arc<Figure>) -> Arc<Figure> {
        if self.0.is_empty() {
            return figure.clone();
        }
        let labels = self.0.keys().filter(|(role, _)| *role == TextRole::Label);
        let labels = labels.map(|(role, original)| (original.clone(), self.printed(*role, original))).collect();
        let title = self.printed(TextRole::Title, &figure.title);
        let note = self.printed(TextRole::Note, &figure.note);
        let picture = Reworded { figure: figure.clone(), labels };
        Arc::new(Figure::new(&figure.name, &title, &note, figure.provenance.clone(), picture))
    }
}

struct Reworded {
    figure: Arc<Figure>,
    labels: BTreeMap<String, String>,
}

impl Picture for Reworded {
    fn draw(&self, scene: &mut Scene, room: Rect) -> Rect {
        scene.reword(self.labels.clone());
        self.figure.picture.draw(scene, room)
    }

    fn sheet(&self) -> Sheet<'_> {
        self.figure.picture.sheet()
    }

    fn formats(&self) -> &'static [Format] {
        self.figure.formats()
    }

    fn may_span_columns(&self) -> bool {
        self.figure.picture.may_span_columns()
    }
}
