//! Any text as LaTeX that pdflatex compiles with no package.

use unicode_normalization::UnicodeNormalization;

/// Takes a character that pdflatex has no font for, and its code point, which it prints.
/// A document that has the font defines the command first, to print the character.
pub(super) const UNICODE_COMMAND: &str = r"\providecommand{\headscopechar}[2]{{\scriptsize[U+#2]}}";

/// LaTeX reads these as they are, in its default font encoding.
const KNOWN: &str = "¡¿£€¥§¶©®°±×÷·ßæÆœŒøØłŁı–—‘’“”…•†‡←→";
/// These need the T1 encoding.
const KNOWN_IN_T1: &str = "«»‹›„‚ðÐþÞđĐŋŊąĄęĘįĮųŲ";

pub(super) fn escaped(text: &str) -> String {
    // Two hyphens would join into a dash.
    text.nfc().map(escaped_character).collect::<String>().replace("--", "-{}-{}")
}

pub(super) fn needs_unicode_command(latex: &str) -> bool {
    latex.contains(r"\headscopechar{")
}

fn escaped_character(character: char) -> String {
    match character {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{character}"),
        '\\' => r"\textbackslash{}".to_owned(),
        '~' => r"\textasciitilde{}".to_owned(),
        '^' => r"\textasciicircum{}".to_owned(),
        '<' => r"\textless{}".to_owned(),
        '>' => r"\textgreater{}".to_owned(),
        '|' => r"\textbar{}".to_owned(),
        '"' => r"\texttt{\char34}".to_owned(),
        '−' => "$-$".to_owned(),
        '▁' => r"\rule{0.6em}{0.2ex}".to_owned(),
        // At the start of a row, the first two would be read as part of the line break before it. The last forms ligatures.
        '[' | '*' | '`' => format!("{{{character}}}"),
        _ if character.is_control() || character.is_whitespace() => " ".to_owned(),
        _ if character.is_ascii() || KNOWN.contains(character) => character.to_string(),
        _ if KNOWN_IN_T1.contains(character) => format!(r"{{\fontencoding{{T1}}\selectfont {character}}}"),
        _ => accented(character)
            .unwrap_or_else(|| format!(r"\headscopechar{{{character}}}{{{:04X}}}", u32::from(character))),
    }
}

/// A Latin letter with one accent.
fn accented(character: char) -> Option<String> {
    let parts: Vec<_> = character.nfd().collect();
    let [letter @ ('a'..='z' | 'A'..='Z'), accent] = parts[..] else { return None };
    let command = match accent {
        '\u{300}' => '`',
        '\u{301}' => '\'',
        '\u{302}' => '^',
        '\u{303}' => '~',
        '\u{304}' => '=',
        '\u{306}' => 'u',
        '\u{307}' => '.',
        '\u{308}' => '"',
        '\u{30a}' => 'r',
        '\u{30b}' => 'H',
        '\u{30c}' => 'v',
        '\u{323}' => 'd',
        '\u{326}' | '\u{327}' => 'c',
        _ => return None,
    };
    // An accent above takes the place of the dot.
    let dotless = if letter == 'i' && !matches!(command, 'c' | 'd') { "\\" } else { "" };
    Some(format!("\\{command}{{{dotless}{letter}}}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text_in_latex() {
        assert_eq!(
            super::escaped("[a] 5% \\input{x}_&\n</s>"),
            r"{[}a] 5\% \textbackslash{}input\{x\}\_\& \textless{}/s\textgreater{}"
        );
    }
}
