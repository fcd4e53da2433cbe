//! A *proof* is a figure as it will be printed, drawn for the screen by the code that writes its PNG.

use anyhow::Result;
use emath::Vec2;

use super::Image;
use crate::app::{Action, Jobs, Latest, Slot, State, Urgency};
use crate::common::by_address::ByAddress;
use crate::plot::export::Page;
use crate::plot::{Figure, Paper, Wording};

#[derive(Clone, PartialEq)]
pub struct ProofKey {
    pub figure: ByAddress<Figure>,
    pub paper: Paper,
    pub wording: Wording,
    /// At true size.
    pub pixels_per_point: f32,
    /// In pixels. A page that is larger is scaled down.
    pub room: Vec2,
}

pub struct Proof {
    pub image: Image,
    /// In points, as the sizes of text are.
    pub size: Vec2,
    pub usual_text: f32,
    pub smallest_text: f32,
    /// The share of its true size that the image has.
    pub zoom: f32,
    /// The picture's labels that can be edited, in their original words.
    pub labels: Vec<String>,
    pub font_warning: Option<String>,
}

impl ProofKey {
    fn draw(&self) -> Result<Proof> {
        let figure = self.wording.applied_to(&self.figure);
        let page = Page::new(&figure, self.paper);
        let zoom = (self.room / (page.size * self.pixels_per_point)).min_elem().min(1.0);
        let usual_text = page.scene.style.text;
        Ok(Proof {
            image: Image::of(&page, zoom * self.pixels_per_point)?,
            size: page.size,
            usual_text,
            smallest_text: page.scene.labels().map(|(_, label)| label.size).fold(usual_text, f32::min),
            zoom,
            labels: page.scene.worded_labels(),
            font_warning: page.font_warning(),
        })
    }
}

#[derive(Default)]
pub struct Proofs {
    wanted: Option<ProofKey>,
    slot: Slot<ProofKey, Proof>,
}

impl Proofs {
    pub(super) fn follow(&mut self, jobs: &Jobs) {
        self.slot.follow(jobs, Urgency::View, self.wanted.clone(), |key, _| key.draw());
    }

    /// The action that has it drawn, unless it is asked for already.
    pub fn ask_for(&self, key: &ProofKey) -> Option<Action> {
        let wanted = Some(key.clone());
        (self.wanted != wanted).then(|| Action::new(|state: &mut State| state.proofs.wanted = wanted))
    }

    /// An earlier proof of the same figure stays while the next is drawn.
    pub fn latest(&self, key: &ProofKey) -> Option<Latest<'_, ProofKey, Proof>> {
        self.slot.latest(Some(key.clone())).filter(|latest| latest.key.figure == key.figure)
    }
}
