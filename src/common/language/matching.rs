//! Finds which of a model's tags a user's code means.
//!
//! Both are put into one form with Unicode's CLDR data. Its aliases turn `arb` and `cmn` into `ar` and `zh`, and
//! its likely subtags say that `zh-TW` is written in the script `Hant`.

use std::cmp::Reverse;

use icu_locale::subtags::{Language, Region, Script, region, script};
use icu_locale::{Locale, LocaleCanonicalizer, LocaleExpander};

use super::{as_code, bare, by_iso_code, first_subtag, plain_code};

/// Codes that models use for a language, which CLDR does not count as that language.
const STAND_INS: [(&str, &str); 5] = [("nb", "no"), ("fuv", "ff"), ("pbt", "ps"), ("quy", "qu"), ("ns", "nso")];

/// A language, with the way in which it is written.
struct Variety {
    language: Language,
    /// The likely one, if the code gives none.
    script: Option<Script>,
    region: Option<Region>,
    names_script: bool,
    has_variant: bool,
    /// Tells apart languages that CLDR joins, such as Akan and Twi.
    iso_code: String,
}

impl Variety {
    fn parse(text: &str) -> Option<Self> {
        let code = as_code(bare(text));
        let mut locale = Locale::try_from_str(&code.replace('_', "-")).ok()?;
        // mBART writes `en_XX` for no region.
        locale.id.region.take_if(|region| *region == region!("XX"));
        LocaleCanonicalizer::new_extended().canonicalize(&mut locale);
        let stated = locale.id;
        let mut likely = stated.clone();
        LocaleExpander::new_extended().maximize(&mut likely);
        let stand_in = STAND_INS.into_iter().find(|(member, _)| *member == stated.language.as_str());
        Some(Self {
            language: stand_in.map_or(Some(stated.language), |(_, whole)| whole.parse().ok())?,
            // NLLB calls Korean's script by its main part, Hangul.
            script: likely.script.map(|script| if script == script!("Hang") { script!("Kore") } else { script }),
            region: stated.region,
            names_script: stated.script.is_some(),
            has_variant: !stated.variants.is_empty(),
            iso_code: plain_code(first_subtag(code)),
        })
    }

    fn implies_script(&self) -> bool {
        self.script.is_some() && (self.names_script || self.region.is_some())
    }

    fn can_serve_for(&self, wanted: &Self) -> bool {
        let scripts_clash = self.implies_script() && wanted.implies_script() && self.script != wanted.script;
        self.language == wanted.language && !scripts_clash
    }

    /// Greater is closer, and the weightiest test comes first.
    fn closeness_to(&self, wanted: &Self) -> [bool; 6] {
        [
            self.script == wanted.script,
            !self.has_variant,
            self.region == wanted.region,
            self.region.is_none(),
            self.names_script,
            self.iso_code == wanted.iso_code,
        ]
    }
}

/// The place among `tags` of the one that `wanted` means: a tag itself, any code, or an English name.
pub fn closest(wanted: &str, tags: &[&str]) -> Option<usize> {
    if let Some(place) = tags.iter().position(|tag| bare(tag).eq_ignore_ascii_case(bare(wanted))) {
        return Some(place);
    }
    let wanted = Variety::parse(wanted)?;
    let varieties = tags.iter().enumerate().filter_map(|(place, tag)| Some((place, Variety::parse(tag)?)));
    let serving = varieties.filter(|(_, variety)| variety.can_serve_for(&wanted));
    serving.min_by_key(|(_, variety)| Reverse(variety.closeness_to(&wanted))).map(|(place, _)| place)
}

/// In whatever script or region.
pub fn is_same_language(one: &str, other: &str) -> bool {
    match (Variety::parse(one), Variety::parse(other)) {
        (Some(one), Some(other)) => one.language == other.language,
        _ => bare(one).eq_ignore_ascii_case(bare(other)),
    }
}

/// False if `wanted` asks for a script that `tag` is not usually written in, as `zh-TW` does of `__zh__`.
pub fn is_same_script(wanted: &str, tag: &str) -> bool {
    let wanted = Variety::parse(wanted).filter(Variety::implies_script);
    let usual = Variety::parse(tag).and_then(|tag| tag.script);
    wanted.zip(usual).is_none_or(|(wanted, usual)| wanted.script == Some(usual))
}

/// False for a group such as Opus-MT's `ROMANCE`, `gem` and `mul`.
pub fn is_single_language(code: &str) -> bool {
    Variety::parse(code).is_some_and(|variety| variety.iso_code != "mul" && by_iso_code(&variety.iso_code).is_some())
}

/// `ar` for `arb`. A language that is in no macrolanguage is its own.
pub(super) fn macrolanguage(code: &str) -> Option<Language> {
    let mut locale = Locale::try_from_str(code).ok()?;
    LocaleCanonicalizer::new_extended().canonicalize(&mut locale);
    Some(locale.id.language)
}
