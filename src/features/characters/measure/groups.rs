//! What attention is added up by: which character it falls on, or that character's place in its word.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Class(Class),
    Place(Place),
}

impl Group {
    pub const SEPARATOR: Self = Self::Class(Class::Separator);

    pub fn is_separator(&self) -> bool {
        matches!(self, Self::Class(Class::Separator) | Self::Place(Place::Separator))
    }

    /// For an axis or a table.
    pub fn label(&self) -> &str {
        match self {
            Self::Class(class) => class.label(),
            Self::Place(place) => ["first", "inner", "last", "separator", "alone"][*place as usize],
        }
    }

    /// For a title.
    pub fn description(&self) -> String {
        match self {
            _ if self.is_separator() => "separators".to_owned(),
            Self::Class(_) => format!("“{}”", self.label()),
            Self::Place(Place::Alone) => "characters that stand alone".to_owned(),
            Self::Place(_) => format!("{} characters", self.label()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Separator,
    /// One grapheme, composed.
    Character(String),
    /// `</s>`, a language tag, a task prefix, or a token that the text does not show.
    Special(String),
}

impl Class {
    /// As the user typed it; a space is the separator.
    pub fn typed(text: &str) -> Self {
        match text.trim() {
            "" | "▁" => Self::Separator,
            name if name.graphemes(true).count() > 1 => Self::Special(name.to_owned()),
            character => Self::Character(character.nfc().collect()),
        }
    }

    pub fn label(&self) -> &str {
        match self {
            Self::Separator => "▁",
            Self::Character(text) | Self::Special(text) => text,
        }
    }
}

/// Where a character stands in its word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Place {
    First,
    Inner,
    Last,
    Separator,
    /// A punctuation mark, or a word of one character.
    Alone,
}
