//! Where some parts of the window are in this frame, so that the tour can point at them.

use egui::{Id, Rect, Ui};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Landmark {
    /// With its diagram and its key.
    Grid,
    PinnedHead,
    Translations,
    AttentionPicture,
    Tabs,
}

impl Landmark {
    pub fn note(self, ui: &Ui, rect: Rect) {
        let noted = (ui.ctx().cumulative_pass_nr(), rect.intersect(ui.clip_rect()));
        ui.data_mut(|data| data.insert_temp(Id::unique(self), noted));
    }

    pub(super) fn place(self, ui: &Ui) -> Option<Rect> {
        let (frame, rect): (u64, Rect) = ui.data(|data| data.get_temp(Id::unique(self)))?;
        (frame == ui.ctx().cumulative_pass_nr() && rect.is_positive()).then_some(rect)
    }
}
