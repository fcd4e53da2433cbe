//! Changing the mask, and keeping masks under names.

use anyhow::Result;

use super::State;
use crate::engine::heads::{HeadId, HeadMask};

#[derive(Clone, Debug, PartialEq)]
pub enum MaskAction {
    /// Masks these heads, or unmasks them if all are masked.
    Toggle(Vec<HeadId>),
    Set(HeadMask),
    /// A mask as the user typed or pasted it.
    Parse(String),
    /// Keeps the current mask under a name.
    Name(String),
    Forget(String),
    Undo,
    Redo,
}

impl State {
    pub(super) fn change_mask(&mut self, action: MaskAction) -> Result<()> {
        let Some(layout) = self.setup().map(|setup| setup.model.layout()) else { return Ok(()) };
        let checked = |mask: HeadMask| layout.check_mask(&mask).map(|()| mask);
        match action {
            MaskAction::Toggle(heads) => self.mask.set(checked(self.mask.get().toggled(&heads))?),
            MaskAction::Set(mask) => self.mask.set(checked(mask)?),
            MaskAction::Parse(text) => self.mask.set(checked(text.parse()?)?),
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
            self.named_masks.push((name, self.mask.get().clone()));
        }
    }
}
