//! Keeps a copy of the workspace just before something that has opened takes the place of the user's work.

use super::state::Notice;
use super::{Event, Session, State};

impl State {
    /// Takes in `event`. The copy is written first and on this thread, so that there is no moment without one.
    pub(super) fn receive_keeping_work(&mut self, event: Event, session: Option<&Session>) {
        if !self.would_lose_work_to(&event) {
            return self.receive(event);
        }
        let before = self.snapshot();
        let outcome = session.map(|session| session.keep(&before));
        self.receive(event);
        let lost: Vec<_> =
            before.settings.named_masks.into_iter().filter(|named| !self.named_masks.contains(named)).collect();
        if let Some(Ok(())) = outcome {
            if !lost.is_empty() && self.notice.is_none() {
                let text = "The workspace that was open is under File, with its named masks".to_owned();
                self.notice = Some(Notice { text, is_error: false });
            }
            return;
        }
        // With no copy, the named masks can only survive here.
        for (name, mask) in lost {
            let is_taken = self.named_masks.iter().any(|(taken, _)| *taken == name);
            self.named_masks.push((if is_taken { format!("{name} (earlier)") } else { name }, mask));
        }
        if let Some(Err(error)) = outcome {
            self.report(format!("no copy of the workspace that was open could be kept: {error:#}"));
        }
    }

    fn would_lose_work_to(&self, event: &Event) -> bool {
        let pasted = self.corpus.as_ref().and_then(|open| open.source.as_ref()?.pasted.as_ref());
        match event {
            Event::Restored(_) | Event::ResultsOpened(..) => true,
            Event::ModelOpened(source, _) => !self.mask.get().is_empty() && *self.mask.get() != source.mask,
            Event::CorpusOpened(source, ..) => pasted.is_some() && pasted != source.pasted.as_ref(),
            _ => false,
        }
    }
}
