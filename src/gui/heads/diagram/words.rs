//! What the diagram says: the names of its parts, the open sentence's words in them, and its caption.

use super::Part;
use crate::app::State;
use crate::common::wording::counted;
use crate::engine::heads::{HeadId, HeadKind, HeadLayout};
use crate::engine::text::Role;

/// Two short lines.
pub struct Caption {
    pub title: String,
    pub text: String,
}

/// While nothing is pointed at.
pub fn at_rest(pinned: Option<HeadId>, layout: HeadLayout) -> Caption {
    if layout.is_cross_only {
        return Caption {
            title: "The square is the model's one head.".to_owned(),
            ..of_head(layout.first_pinned(), layout)
        };
    }
    let title = "Each square is a head, which looks at words.";
    let text = pinned.map(|head| format!("{head} {}.", job(head.layer.kind, layout)));
    Caption { title: title.to_owned(), text: text.unwrap_or_default() }
}

pub fn of_head(head: HeadId, layout: HeadLayout) -> Caption {
    let HeadId { layer, index } = head;
    let title = format!("{}, layer {}, head {index}", layer.kind.attention_name(), layer.index);
    Caption { title, text: format!("It {}.", job(layer.kind, layout)) }
}

pub fn of_part(part: Part, layout: HeadLayout) -> Caption {
    let with_layers = |count| format!("{}: {}", name(part, layout), counted(count, "layer"));
    let title = match part {
        Part::Encoder if !layout.is_cross_only => with_layers(layout.encoder_layers),
        Part::Decoder if !layout.is_cross_only => with_layers(layout.decoder_layers),
        Part::Encoded => "The encoded source".to_owned(),
        Part::SoFar => "The translation so far".to_owned(),
        Part::Layer(layer) => format!("{}, layer {}", layer.kind.attention_name(), layer.index),
        _ => name(part, layout).to_owned(),
    };
    let text = match part {
        Part::Source if layout.is_decoder_only() => "The source, with a request to translate it.",
        Part::Source => "The sentence to translate. The encoder reads it.",
        Part::Encoder if layout.is_cross_only => "Reads the source piece by piece. It has no heads.",
        Part::Encoder => "Works out what each word means in its sentence.",
        Part::Encoded => "Numbers for each word, which cross heads read.",
        Part::SoFar => "Each word that is written goes back in here.",
        Part::Decoder if layout.is_decoder_only() || layout.is_cross_only => "Writes the translation, piece by piece.",
        Part::Decoder => "Each reads the words so far, then the source.",
        Part::NextWord => "The decoder chooses it, and then starts again.",
        Part::Layer(layer) => &format!("Each head {}.", job(layer.kind, layout)),
    };
    Caption { title, text: text.to_owned() }
}

fn job(kind: HeadKind, layout: HeadLayout) -> &'static str {
    match kind {
        HeadKind::Encoder => "reads the source, to relate its words",
        HeadKind::Decoder if layout.is_decoder_only() => "reads the prompt and the words so far",
        HeadKind::Decoder => "reads the words so far, to continue them",
        HeadKind::Cross => "reads the source, to pick the next word",
    }
}

/// What is written on a part.
pub fn name(part: Part, layout: HeadLayout) -> &'static str {
    match part {
        Part::Source if layout.is_decoder_only() => "Prompt",
        Part::Source => "Source",
        Part::Encoder => "Encoder",
        Part::Encoded => "Encoded",
        Part::SoFar => "So far",
        Part::Decoder => "Decoder",
        Part::NextWord => "Next word",
        Part::Layer(_) => "",
    }
}

/// One step of the open translation: its words so far and the next, which is the picked word or else a middle one.
pub fn step(state: &State) -> Option<[&str; 2]> {
    // The last answer stays up while a click is translated, or the words would blink.
    let is_of_sentence = state.full_answer().is_some() && state.opening.is_none();
    let answer = state.results.masked.as_ref().filter(|_| is_of_sentence)?;
    let words = Vec::from_iter(answer.words.iter().filter(|word| word.role == Role::Text));
    let picked = words.iter().find(|word| Some(&word.tokens) == state.results.focus.as_ref());
    let next = picked.or(words.get(words.len() / 2))?;
    Some([answer.translation.text.get(..next.span.start)?.trim(), &next.label])
}
