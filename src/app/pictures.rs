//! The attention pictures of the open sentence.

use std::sync::Arc;

use super::worker::Job;
use super::{Event, State, Tab};
use crate::analysis::attention::Reading;
use crate::analysis::figures::MapsForm;
use crate::analysis::trace::Trace;
use crate::common::by_address::ByAddress;
use crate::engine::heads::HeadId;
use crate::features::attention::figures::{AttentionView, Traces};
use crate::features::attention::links::Links;
use crate::plot::Figure;

/// The open sentence under the full model and under the mask.
#[derive(Clone, PartialEq)]
pub(super) struct Traced {
    full: ByAddress<Trace>,
    masked: ByAddress<Trace>,
    origin: String,
}

impl Traced {
    fn traces(&self) -> Traces<'_> {
        Traces { full: &self.full.0, masked: &self.masked.0, origin: &self.origin }
    }
}

pub(super) type PictureKey = (Traced, HeadId, AttentionView);
pub(super) type LinksKey = (Traced, HeadId);

/// The latest pictures, with what they were made for.
#[derive(Default)]
pub(super) struct Pictures {
    pub attention: Option<(PictureKey, Arc<Figure>)>,
    pub links: Option<(LinksKey, [Links; 2])>,
}

impl State {
    /// The last attention picture, and whether it is current.
    pub fn attention_figure(&self) -> Option<(&Arc<Figure>, bool)> {
        let (key, figure) = self.pictures.attention.as_ref().filter(|_| self.results.traced.is_some())?;
        Some((figure, self.picture_key().as_ref() == Some(key)))
    }

    /// Those of the full model and of the masked one.
    pub fn links(&self) -> Option<&[Links; 2]> {
        let (key, links) = self.pictures.links.as_ref()?;
        (self.traced().as_ref() == Some(&key.0)).then_some(links)
    }

    pub fn translation_figure(&self) -> Option<Figure> {
        Some(self.traced()?.traces().diff(&self.sentence.reference))
    }

    /// Where the open sentence comes from.
    pub(super) fn origin(&self) -> String {
        let row = self.sentence.row.zip(self.corpus.as_ref());
        row.map_or_else(|| "typed sentence".to_owned(), |(row, open)| open.corpus.row_name(row))
    }

    fn traced(&self) -> Option<Traced> {
        let full = ByAddress(self.full_answer()?.trace.clone()?);
        Some(Traced { full, masked: ByAddress(self.trace()?.clone()), origin: self.origin() })
    }

    /// Outside its own tab, the picture follows only the choice that is offered there.
    pub(super) fn shown_attention(&self) -> AttentionView {
        let reading = Reading { by_word: self.attention.reading.by_word, ..Reading::default() };
        if self.tab == Tab::Attention { self.attention } else { AttentionView { reading, ..AttentionView::default() } }
    }

    pub(super) fn picture_key(&self) -> Option<PictureKey> {
        let view = self.shown_attention();
        let head = self.preview.or(self.pinned)?;
        // Small multiples stay the same while the pointer moves among their heads.
        let head = match view.form {
            MapsForm::Heatmap | MapsForm::Lines => head,
            MapsForm::Layer => head.layer.head(0),
            MapsForm::AllHeads => self.setup()?.model.layout().heads().next()?,
        };
        Some((self.traced()?, head, view))
    }

    pub(super) fn links_key(&self) -> Option<LinksKey> {
        self.traced().zip(self.pinned)
    }
}

pub(super) fn picture_job(key: PictureKey) -> Job {
    Box::new(move |reporter| {
        let figure = key.0.traces().attention(key.1, key.2, reporter)?;
        reporter.send(Event::Pictured(key, Arc::new(figure)));
        Ok(())
    })
}

pub(super) fn links_job(key: LinksKey) -> Job {
    Box::new(move |reporter| {
        let (Traced { full, masked, .. }, pinned) = &key;
        let of_full = Links::measure(&full.0, *pinned, reporter)?;
        let of_masked = if full == masked { of_full.clone() } else { Links::measure(&masked.0, *pinned, reporter)? };
        reporter.send(Event::Linked(key, Box::new([of_full, of_masked])));
        Ok(())
    })
}
