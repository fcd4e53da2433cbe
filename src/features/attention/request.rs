//! Everything that decides a picture of one sentence's attention.

use serde::{Deserialize, Serialize};

use crate::analysis::attention::Reading;
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::MapsForm;
use crate::engine::heads::HeadId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Side {
    Full,
    #[default]
    Masked,
    /// Full and masked, as two heatmaps on one colour range. The other forms show the masked model.
    Both,
    /// Masked minus full, both forced through the masked translation.
    Difference,
}

impl Side {
    pub fn has_both_models(self) -> bool {
        matches!(self, Self::Both | Self::Difference)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttentionView {
    pub form: MapsForm,
    pub side: Side,
    pub reading: Reading,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttentionRequest {
    pub head: HeadId,
    pub view: AttentionView,
}

impl AttentionRequest {
    /// Adds its flags to a `trace` command, which writes every form.
    pub fn command(&self, trace: CommandLine) -> CommandLine {
        let AttentionView { form, side, reading } = self.view;
        trace
            .with("head", [self.head])
            .choosing("side", Some(side).filter(|&side| side != Side::default()))
            .switch("all-heads", form == MapsForm::AllHeads)
            .switch("words", reading.by_word)
            .switch("norm-weighted", reading.is_norm_weighted)
            .switch("hide-special", reading.hides_special)
            .switch("whole-prompt", reading.shows_whole_prompt)
            .switch("on-reference", reading.is_of_reference)
            .choosing("rows", Some(reading.rows).filter(|rows| !rows.is_default()))
    }
}
