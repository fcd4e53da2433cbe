//! Numbers and names as messages and labels write them.

use unicode_segmentation::UnicodeSegmentation;

/// `1997` becomes `1,997`.
pub fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

/// Such as "12 of 2,000".
pub fn out_of(part: usize, whole: usize) -> String {
    format!("{} of {}", grouped(part), grouped(whole))
}

/// `1 head`, `2 heads`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// A message that stands alone begins with a capital, unless it begins with a file's name.
pub fn as_sentence(text: &str) -> String {
    let is_word = text.split(' ').next().is_some_and(|first| ["no", "the", "this", "cannot", "line"].contains(&first));
    if is_word { text[..1].to_uppercase() + &text[1..] } else { text.to_owned() }
}

/// As Python has it, whose libraries our text and scores must equal.
pub fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&character)
}

/// At most `most` characters, and then an ellipsis.
pub fn shortened(text: &str, most: usize) -> String {
    text.grapheme_indices(true).nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// At most `most` characters, with an ellipsis in the middle, since the names of checkpoints differ at the end.
pub fn shortened_name(name: &str, most: usize) -> String {
    let letters = Vec::from_iter(name.graphemes(true));
    if letters.len() <= most {
        return name.to_owned();
    }
    let start = most / 2;
    let end = letters.len() - (most - start);
    format!("{}…{}", letters[..start].concat(), letters[end..].concat())
}

/// The start of a sentence, in quotation marks.
pub fn excerpt(text: &str) -> String {
    format!("“{}”", shortened(text, 160))
}

/// With a typographic minus, and no sign on what rounds to zero.
pub fn decimal(value: f64, places: usize) -> String {
    let digits = format!("{:.places$}", value.abs());
    if value < 0.0 && digits.contains(|c| !matches!(c, '0' | '.')) { format!("−{digits}") } else { digits }
}

/// As [`decimal`], with a plus on what rounds to more than zero.
pub fn signed(value: f64, places: usize) -> String {
    let text = decimal(value, places);
    if value > 0.0 && text != decimal(0.0, places) { format!("+{text}") } else { text }
}

pub fn duration(time: std::time::Duration) -> String {
    match time.as_secs() {
        seconds @ ..100 => format!("{} s", seconds.max(1)),
        seconds @ ..6000 => format!("{} min", (seconds + 30) / 60),
        seconds @ ..360_000 => format!("{:.1} h", seconds as f64 / 3600.0),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// An estimate, rounded so that it claims no precision: "about 40 s".
pub fn rough_duration(time: std::time::Duration) -> String {
    let step = match time.as_secs() {
        ..5 => return "a few seconds".to_owned(),
        5..30 => 5,
        30..900 => 10,
        _ => 300,
    };
    format!("about {}", duration(std::time::Duration::from_secs((time.as_secs() + step / 2) / step * step)))
}

pub fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent > 0.0 && percent < 0.1 => "<0.1%".to_owned(),
        percent if percent > 0.0 && percent < 9.95 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_keeps_its_end() {
        assert_eq!(["zh-en", "checkpoint-12000"].map(|name| shortened_name(name, 10)), ["zh-en", "check…12000"]);
    }

    #[test]
    fn numbers_are_written_for_readers() {
        assert_eq!(grouped(1_002_030), "1,002,030");
        assert_eq!(
            [signed(-0.004, 2), signed(0.004, 2), signed(0.25, 2), signed(-1.5, 1)],
            ["0.00", "0.00", "+0.25", "−1.5"]
        );
        assert_eq!([percent(0.0), percent(0.0004), percent(0.034), percent(0.996)], ["0%", "<0.1%", "3.4%", "100%"]);
    }
}
