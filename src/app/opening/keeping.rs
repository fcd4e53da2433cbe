//! Keeps a copy of the workspace just before something that has opened takes the place of the user's work.

use crate::app::State;

impl State {
    /// If `replace` `loses_work`, the copy is written first and on this thread, so that there is no moment without one.
    pub(in crate::app) fn replace_keeping_copy(&mut self, loses_work: bool, replace: impl FnOnce(&mut Self)) {
        if !loses_work {
            return replace(self);
        }
        let mut lost_masks = self.named_masks.clone();
        let outcome = self.options.session.as_ref().map(|session| session.keep(&self.snapshot()));
        replace(self);
        lost_masks.retain(|named| !self.named_masks.contains(named));
        if let Some(Ok(())) = outcome {
            if !lost_masks.is_empty() && self.notice.is_none() {
                self.inform("The workspace that was open is under File, with its named masks".to_owned());
            }
            return;
        }
        // With no copy, the named masks can only survive here.
        for (name, mask) in lost_masks {
            let is_taken = self.named_masks.iter().any(|(taken, _)| *taken == name);
            self.named_masks.push((if is_taken { format!("{name} (earlier)") } else { name }, mask));
        }
        if let Some(Err(error)) = outcome {
            self.report(format!("no copy of the workspace that was open could be kept: {error:#}"));
        }
    }
}
