//! Everything that decides a corpus's links and their scores.

use crate::analysis::alignment::{Method, Splitting};
use crate::analysis::basis::Basis;
use crate::analysis::command_line::CommandLine;
use crate::common::by_address::ByAddress;
use crate::data::links::{Gold, GoldSource};
use crate::engine::heads::Edit;

#[derive(Clone, PartialEq)]
pub struct AlignRequest {
    pub basis: Basis,
    pub method: Method,
    pub splitting: Splitting,
    /// The model's own translation takes the place of the reference.
    pub is_of_translation: bool,
    pub gold: Option<ByAddress<Gold>>,
}

impl AlignRequest {
    /// As the window asks, and as `align --gold` does with no other flag.
    pub fn against(basis: Basis, gold: Option<ByAddress<Gold>>) -> Self {
        // Neither decides a link, so a change of them must not start the work again.
        let basis = Basis { ablation: Edit::Zero, tokenize: None, ..basis };
        Self { basis, method: Method::Vote, splitting: Splitting::AtSpaces, is_of_translation: false, gold }
    }

    /// For a request that was made by [`AlignRequest::against`].
    pub fn command(&self) -> CommandLine {
        let command = self.basis.command("align");
        let Some(gold) = &self.gold else { return command };
        let GoldSource { file, first_number, order } = &gold.source;
        command.with("gold", [file.display()]).with("gold-from", first_number).choosing("gold-order", *order)
    }
}
