//! The fonts inside the program, and the width of text in them.

use std::sync::LazyLock;

use ttf_parser::Face;

pub static REGULAR: &[u8] = include_bytes!("../../assets/fonts/Inter-Regular.otf");
pub static BOLD: &[u8] = include_bytes!("../../assets/fonts/Inter-SemiBold.otf");
/// Chinese, Japanese, Korean, and the separator `▁`.
pub static FALLBACK: &[u8] = include_bytes!("../../assets/fonts/wqy-microhei.ttc");

static FACES: LazyLock<[Option<Face<'static>>; 3]> =
    LazyLock::new(|| [REGULAR, BOLD, FALLBACK].map(|font| Face::parse(font, 0).ok()));

/// In units of the font's size.
fn advance(face: &Option<Face<'_>>, character: char) -> Option<f32> {
    let face = face.as_ref()?;
    Some(f32::from(face.glyph_hor_advance(face.glyph_index(character)?)?) / f32::from(face.units_per_em()))
}

/// In units of the font's size. Kerning is ignored, which errs on the wide side.
pub(super) fn width(text: &str, is_bold: bool) -> f32 {
    let (own, fallback) = (&FACES[usize::from(is_bold)], &FACES[2]);
    let with = |first, second| -> f32 {
        text.chars().map(|c| advance(first, c).or_else(|| advance(second, c)).unwrap_or(1.0)).sum()
    };
    // The window takes single letters from the fallback, but an export takes the whole label from it.
    if text.chars().all(|c| advance(own, c).is_some()) {
        with(own, fallback)
    } else {
        with(own, fallback).max(with(fallback, own))
    }
}

pub(super) fn cover(text: &str) -> bool {
    text.chars().all(|c| advance(&FACES[0], c).or_else(|| advance(&FACES[2], c)).is_some())
}
