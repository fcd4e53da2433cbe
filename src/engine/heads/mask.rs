//! A mask: the heads that are edited, each with its edit.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Edit, HeadId, LayerId, Means};

/// Written as in `enc.2.1=mean,dec.0.1,cross.5.3=0.5`, where a bare head is zeroed.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "Vec<String>", try_from = "Vec<String>")]
pub struct HeadMask(BTreeMap<HeadId, Edit>);

impl HeadMask {
    pub const NONE: &Self = &Self(BTreeMap::new());

    /// A head that names no edit gets `bare`.
    pub fn parse(text: &str, bare: &Edit) -> Result<Self> {
        let joined = Vec::from_iter(text.split(['=', '＝']).map(str::trim)).join("=");
        let entries = joined.split(|c: char| c.is_whitespace() || ",;，".contains(c));
        let mut edits = BTreeMap::new();
        for entry in entries.filter(|entry| !entry.is_empty() && !entry.eq_ignore_ascii_case("none")) {
            let (head, edit): (HeadId, Edit) = match entry.split_once('=') {
                Some((head, edit)) => (head.parse()?, edit.parse()?),
                None => (entry.parse()?, bare.clone()),
            };
            let name = edit.to_string();
            let earlier = edits.insert(head, edit);
            ensure!(earlier.is_none_or(|earlier| earlier.to_string() == name), "{head} is given two different edits");
        }
        Ok(edits.into_iter().collect())
    }

    /// The text that [`HeadMask::parse`] reads back with the same `bare`.
    pub fn typed(&self, bare: &Edit) -> String {
        self.entries(bare).join(",")
    }

    /// With no bare head, so that it reads the same under any ablation.
    pub fn spelled_out(&self) -> String {
        Vec::from_iter(self.edits().map(|(head, edit)| format!("{head}={edit}"))).join(",")
    }

    fn entries(&self, bare: &Edit) -> Vec<String> {
        let bare = bare.to_string();
        let entry = |(head, edit): (HeadId, &Edit)| match edit.to_string() {
            edit if edit == bare => head.to_string(),
            edit => format!("{head}={edit}"),
        };
        self.edits().map(entry).collect()
    }

    /// Whether the head is edited in any way.
    pub fn contains(&self, head: HeadId) -> bool {
        self.0.contains_key(&head)
    }

    pub fn get(&self, head: HeadId) -> Option<&Edit> {
        self.0.get(&head)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The heads, without their edits.
    pub fn iter(&self) -> impl Iterator<Item = HeadId> + Clone + '_ {
        self.0.keys().copied()
    }

    pub fn edits(&self) -> impl Iterator<Item = (HeadId, &Edit)> + Clone {
        self.0.iter().map(|(&head, edit)| (head, edit))
    }

    /// The numbers of the heads that are edited in `layer`, with their edits.
    pub fn within(&self, layer: LayerId) -> impl Iterator<Item = (usize, &Edit)> {
        self.0.range(layer.head(0)..=layer.head(usize::MAX)).map(|(head, edit)| (head.index, edit))
    }

    /// Gives `edit` to all of `heads`, or restores them if all are edited already.
    #[must_use]
    pub fn toggled(&self, heads: &[HeadId], edit: &Edit) -> Self {
        if heads.iter().all(|&head| self.contains(head)) {
            self.without(heads)
        } else {
            self.with(heads.iter().copied(), edit)
        }
    }

    /// `edit` replaces any that those heads had.
    #[must_use]
    pub fn with(&self, heads: impl IntoIterator<Item = HeadId>, edit: &Edit) -> Self {
        self.0.clone().into_iter().chain(heads.into_iter().map(|head| (head, edit.clone()))).collect()
    }

    #[must_use]
    pub fn without(&self, heads: &[HeadId]) -> Self {
        self.0.clone().into_iter().filter(|(head, _)| !heads.contains(head)).collect()
    }

    /// Where both edit a head, `other` wins.
    #[must_use]
    pub fn merged(&self, other: &Self) -> Self {
        self.0.clone().into_iter().chain(other.0.clone()).collect()
    }

    /// Every head that takes its mean takes it from `means`. With `None`, the mask is as it would be typed.
    #[must_use]
    pub fn with_means<'a>(&self, means: impl Into<Option<&'a Arc<Means>>>) -> Self {
        let taking_means = self.edits().filter(|(_, edit)| matches!(edit, Edit::Mean(_)));
        self.with(taking_means.map(|(head, _)| head), &Edit::Mean(means.into().cloned()))
    }

    pub fn means(&self) -> Option<&Arc<Means>> {
        self.0.values().find_map(Edit::means)
    }

    /// Whether a head is to take a mean that it has not been given.
    pub fn lacks_means(&self) -> bool {
        self.0.values().any(|edit| *edit == Edit::Mean(None))
    }

    pub fn only_zeroes(&self) -> bool {
        self.0.values().all(Edit::is_zero)
    }

    /// How many heads the two masks treat differently.
    pub fn distance(&self, other: &Self) -> usize {
        self.differences(other).count()
    }

    /// The heads that the two masks treat differently.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = HeadId> {
        let changed = self.edits().filter(|&(head, edit)| other.get(head) != Some(edit));
        changed.map(|(head, _)| head).chain(other.iter().filter(|&head| !self.contains(head)))
    }
}

/// The last edit of a head counts. A factor of 1 is no edit.
impl FromIterator<(HeadId, Edit)> for HeadMask {
    fn from_iter<I: IntoIterator<Item = (HeadId, Edit)>>(edits: I) -> Self {
        let mut by_head = BTreeMap::new();
        by_head.extend(edits);
        by_head.retain(|_, edit: &mut Edit| edit.factor() != 1.0);
        Self(by_head)
    }
}

/// Zeroes the heads.
impl FromIterator<HeadId> for HeadMask {
    fn from_iter<I: IntoIterator<Item = HeadId>>(heads: I) -> Self {
        Self::NONE.with(heads, &Edit::Zero)
    }
}

impl fmt::Display for HeadMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.typed(&Edit::Zero))
    }
}

impl FromStr for HeadMask {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, &Edit::Zero)
    }
}

impl From<HeadMask> for Vec<String> {
    fn from(mask: HeadMask) -> Self {
        mask.entries(&Edit::Zero)
    }
}

impl TryFrom<Vec<String>> for HeadMask {
    type Error = anyhow::Error;

    fn try_from(entries: Vec<String>) -> Result<Self> {
        entries.join(",").parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(text: &str) -> HeadMask {
        text.parse().unwrap()
    }

    #[test]
    fn one_edit_has_one_name() {
        let typed = mask("cross.5.3 = .50, enc.2.1=Mean dec.0.1=-0 dec.0.2=zero dec.0.3=1.0");
        assert_eq!(typed.to_string(), "enc.2.1=mean,dec.0.1,dec.0.2,cross.5.3=0.5");
        let stored = serde_json::to_string(&typed).unwrap();
        assert_eq!(stored, r#"["enc.2.1=mean","dec.0.1","dec.0.2","cross.5.3=0.5"]"#);
        assert_eq!(serde_json::from_str::<HeadMask>(&stored).unwrap(), typed);
    }

    #[test]
    fn a_bare_head_gets_the_ablation() {
        let mean = Edit::Mean(None);
        let typed = HeadMask::parse("enc.0.0,enc.0.1=0", &mean).unwrap();
        assert_eq!(typed, mask("enc.0.0=mean,enc.0.1"));
        assert_eq!(typed.typed(&mean), "enc.0.0,enc.0.1=0");
        assert_eq!(typed.spelled_out(), "enc.0.0=mean,enc.0.1=0");
    }

    #[test]
    fn bad_edits_are_named() {
        let cases = [
            ("enc.0.0=half", "\"half\" is not an edit"),
            ("enc.0.0=", "\"\" is not an edit"),
            ("enc.0.0=nan", "from -100 to 100"),
            ("enc.0.0=1e9", "from -100 to 100"),
            ("enc.0.0=0,5", "\"5\" is not a head"),
            ("enc.0.0=0.5,enc.0.0", "enc.0.0 is given two different edits"),
        ];
        for (text, cause) in cases {
            assert!(text.parse::<HeadMask>().unwrap_err().to_string().contains(cause), "{text}");
        }
    }

    #[test]
    fn a_changed_edit_counts_as_one_step() {
        assert_eq!(mask("enc.0.0,enc.0.1=0.5,enc.0.2").distance(&mask("enc.0.0,enc.0.1,dec.0.0")), 3);
    }
}
