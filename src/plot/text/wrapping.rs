//! Breaks a paragraph into lines, and keeps quotation marks and punctuation with their words.

use unicode_segmentation::UnicodeSegmentation;

/// `measure` gives the width of a text.
pub fn lines(text: &str, width: f32, measure: impl Fn(&str) -> f32) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in unbreakable_parts(text, |text| measure(text) / width) {
        match lines.last_mut() {
            Some(line) if measure(&format!("{line}{part}")) <= width => line.push_str(&part),
            _ => lines.push(part),
        }
    }
    lines
}

fn unbreakable_parts(text: &str, share_of_line: impl Fn(&str) -> f32) -> Vec<String> {
    const OPENING: &str = "“‘«([（「『";
    const CLOSING: &str = "\"”’»)]）」』。，、！？：；.,:;!?·|";
    let mut parts: Vec<String> = Vec::new();
    for word in text.split_inclusive(' ') {
        // A long run of Chinese may break anywhere, and an English word only if no line holds it.
        let longest_whole = if word.is_ascii() { 1.0 } else { 0.5 };
        let pieces: Vec<_> =
            if share_of_line(word) > longest_whole { word.graphemes(true).collect() } else { vec![word] };
        for piece in pieces {
            let closes = piece.trim_end().chars().all(|character| CLOSING.contains(character));
            let clings_to = |last: &str| closes || last.ends_with(|character| OPENING.contains(character));
            match parts.last_mut() {
                Some(last) if clings_to(last) && share_of_line(&format!("{last}{piece}")) <= 1.0 => {
                    last.push_str(piece)
                }
                _ => parts.push(piece.to_owned()),
            }
        }
    }
    parts
}
