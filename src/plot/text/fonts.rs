//! Which font has a character: one inside the program if possible, or else one of the system's.

use std::collections::{BTreeSet, HashMap};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use resvg::usvg::fontdb;
use rustybuzz::{Face, ttf_parser};
use unicode_script::{Script, UnicodeScript};

pub static REGULAR: &[u8] = include_bytes!("../../../assets/fonts/Inter-Regular.otf");
pub static BOLD: &[u8] = include_bytes!("../../../assets/fonts/Inter-SemiBold.otf");
/// Chinese, Japanese, Korean, and the separator `▁`.
pub static FALLBACK: &[u8] = include_bytes!("../../../assets/fonts/wqy-microhei.ttc");

/// The system's fonts are searched for this many neighbouring characters at once.
const BLOCK: u32 = u128::BITS;
const MOST_NAMED_AS_MISSING: usize = 5;

pub(crate) struct Font {
    pub file: &'static [u8],
    /// Its place in a file of several fonts.
    pub index: u32,
    pub face: Face<'static>,
}

impl Font {
    fn parse(file: &'static [u8], index: u32) -> Option<Self> {
        Some(Self { file, index, face: Face::from_slice(file, index)? })
    }

    /// From the font's own units to units of its size.
    pub fn scale(&self) -> f32 {
        (self.face.units_per_em() as f32).recip()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FontId {
    Regular,
    Bold,
    Fallback,
    /// By its place in the order of preference.
    System(usize),
}

impl FontId {
    pub fn load(self) -> Option<&'static Font> {
        static OWN: LazyLock<[Option<Font>; 3]> =
            LazyLock::new(|| [REGULAR, BOLD, FALLBACK].map(|file| Font::parse(file, 0)));
        match self {
            Self::Regular => OWN[0].as_ref(),
            Self::Bold => OWN[1].as_ref(),
            Self::Fallback => OWN[2].as_ref(),
            Self::System(place) => SYSTEM.load(place),
        }
    }

    /// In units of the font's size. `None` if the font lacks the character.
    fn advance(self, character: char) -> Option<f32> {
        let font = self.load()?;
        Some(f32::from(font.face.glyph_hor_advance(font.face.glyph_index(character)?)?) * font.scale())
    }
}

fn own_fonts(is_bold: bool) -> [FontId; 2] {
    [if is_bold { FontId::Bold } else { FontId::Regular }, FontId::Fallback]
}

/// `None` unless one of the program's own fonts has the character.
pub(crate) fn own_advance(character: char, is_bold: bool) -> Option<f32> {
    own_fonts(is_bold).into_iter().find_map(|font| font.advance(character))
}

/// The fonts to draw a character with, the best first.
pub(crate) fn choices(character: char, is_bold: bool) -> Vec<FontId> {
    match own_fonts(is_bold).into_iter().find(|font| font.advance(character).is_some()) {
        Some(own) => vec![own],
        None => SYSTEM.having(character),
    }
}

/// Joiners, marks of direction and variation selectors steer their neighbours, and need no glyph.
pub(crate) fn is_invisible(character: char) -> bool {
    matches!(character, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
        || matches!(character, '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
}

/// Names the scripts among `characters` that no font on this computer has.
pub fn warning(characters: impl Iterator<Item = char>) -> Option<String> {
    let missing = characters.filter(|&character| !is_invisible(character) && choices(character, false).is_empty());
    let name = |character: char| match character.script() {
        Script::Common | Script::Inherited | Script::Unknown => format!("U+{:04X}", u32::from(character)),
        script => script.full_name().replace('_', " "),
    };
    let names: BTreeSet<_> = missing.map(name).collect();
    let named = Vec::from_iter(names.into_iter().take(MOST_NAMED_AS_MISSING)).join(", ");
    (!named.is_empty()).then(|| format!("No installed font has {named}, so boxes stand in. Install one, such as Noto."))
}

/// Slow to list, and so touched only for a character that the program's own fonts lack.
static SYSTEM: LazyLock<SystemFonts> = LazyLock::new(SystemFonts::list);

struct SystemFonts {
    database: fontdb::Database,
    /// In the order of preference. Each is read when it is first drawn with.
    fonts: Vec<(fontdb::ID, OnceLock<Option<Font>>)>,
    /// For each block that was asked for and each font, a bit for every character that it has.
    coverage: Mutex<HashMap<u32, Vec<u128>>>,
}

impl SystemFonts {
    fn list() -> Self {
        let mut database = fontdb::Database::new();
        database.load_system_fonts();
        // These claim every character, and draw a placeholder.
        let mut faces: Vec<_> = database.faces().filter(|face| !face.post_script_name.contains("LastResort")).collect();
        // Plain sans-serif goes best with the program's own font.
        faces.sort_by_key(|face| {
            let name = &face.post_script_name;
            let is_plain = face.style == fontdb::Style::Normal && face.stretch == fontdb::Stretch::Normal;
            let from_regular = face.weight.0.abs_diff(fontdb::Weight::NORMAL.0);
            (!is_plain, face.monospaced, from_regular, !name.contains("Sans"), name.clone())
        });
        let fonts = faces.iter().map(|face| (face.id, OnceLock::new())).collect();
        Self { database, fonts, coverage: Mutex::default() }
    }

    fn load(&self, place: usize) -> Option<&Font> {
        let (id, font) = &self.fonts[place];
        let read = || self.database.with_face_data(*id, |file, index| Font::parse(file.to_vec().leak(), index))?;
        font.get_or_init(read).as_ref()
    }

    fn having(&self, character: char) -> Vec<FontId> {
        let block = u32::from(character) / BLOCK;
        let bit = 1 << (u32::from(character) % BLOCK);
        let mut coverage = self.coverage.lock().unwrap_or_else(PoisonError::into_inner);
        let by_font = coverage.entry(block).or_insert_with(|| {
            let of_font = |id| self.database.with_face_data(id, |file, index| covered(file, index, block))?;
            self.fonts.iter().map(|(id, _)| of_font(*id).unwrap_or(0)).collect()
        });
        (0..by_font.len()).filter(|&place| by_font[place] & bit != 0).map(FontId::System).collect()
    }
}

/// A bit for each character of a block that a font has. One of bitmaps or coloured layers has no outlines to draw.
fn covered(file: &[u8], index: u32, block: u32) -> Option<u128> {
    let face = ttf_parser::Face::parse(file, index).ok()?;
    let tables = face.tables();
    let has_outlines = tables.glyf.is_some() || tables.cff.is_some() || tables.cff2.is_some();
    let is_coloured = tables.colr.is_some() || tables.sbix.is_some();
    let has = |bit: &u32| char::from_u32(block * BLOCK + bit).and_then(|code| face.glyph_index(code)).is_some();
    (has_outlines && !is_coloured).then(|| (0..BLOCK).filter(has).map(|bit| 1u128 << bit).sum())
}
