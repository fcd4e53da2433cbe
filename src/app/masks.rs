//! Changing the mask, and keeping masks under names.

use anyhow::{Result, ensure};

use super::State;
use crate::engine::heads::{Edit, HeadId, HeadMask};

pub(super) const PATCHING_REFUSED: &str = "patching needs a counterfactual source, so only the Pairs tab does it";

#[derive(Clone, Debug, PartialEq)]
pub enum MaskAction {
    /// Masks these heads as the switch says, or unmasks them if all are edited.
    Toggle(Vec<HeadId>),
    Set(HeadMask),
    /// A mask as the user typed or pasted it. A bare head is masked as the switch says.
    Parse(String),
    /// Multiplies a head's output. All of these until [`MaskAction::EndScaling`] are undone at once.
    Scale(HeadId, f32),
    EndScaling,
    /// Keeps the current mask under a name.
    Name(String),
    Forget(String),
    Undo,
    Redo,
}

impl State {
    pub(super) fn change_mask(&mut self, action: MaskAction) -> Result<()> {
        let Some(layout) = self.setup().map(|setup| setup.model.layout()) else { return Ok(()) };
        let (means, bare) = (self.means().cloned(), self.bare_edit());
        let checked = |mask: HeadMask| {
            layout.check_mask(&mask)?;
            ensure!(!mask.edits().any(|(_, edit)| matches!(edit, Edit::Patch(_))), PATCHING_REFUSED);
            Ok(mask.with_means(means.as_ref()))
        };
        match action {
            MaskAction::Toggle(heads) => self.mask.set(checked(self.mask.get().toggled(&heads, &bare))?),
            MaskAction::Set(mask) => self.mask.set(checked(mask)?),
            MaskAction::Parse(text) => self.mask.set(checked(HeadMask::parse(&text, &bare)?)?),
            MaskAction::Scale(head, factor) => {
                let scaled = checked(self.mask.get().with([head], &Edit::scale(factor)?))?;
                if self.mask.is_adjusting() && scaled != *self.mask.get() {
                    self.tables.forget(self.mask.get());
                }
                self.mask.adjust(scaled);
            }
            MaskAction::EndScaling => self.mask.end_adjusting(),
            MaskAction::Name(name) => self.name_mask(name),
            MaskAction::Forget(name) => self.named_masks.retain(|(taken, _)| *taken != name),
            MaskAction::Undo => self.mask.undo(),
            MaskAction::Redo => self.mask.redo(),
        }
        Ok(())
    }

    /// Keeps the current mask under `name`, unless it is empty.
    pub(super) fn name_mask(&mut self, name: String) {
        if !self.mask.get().is_empty() {
            self.named_masks.retain(|(taken, _)| *taken != name);
            self.named_masks.push((name, self.mask.get().with_means(None)));
        }
    }
}
