//! What the features add to the program. The app, the window and the command line know them only from here.

use crate::app::Feature;
use crate::cli::{CommandEntry, Program, StartAction, Subcommand};
#[cfg(feature = "gui")]
use crate::gui::{NewPage, Page};

#[derive(Default)]
pub struct Registry {
    pub program: Program,
    #[cfg(feature = "gui")]
    pub pages: Vec<NewPage>,
}

impl Registry {
    pub fn state<F: Feature + Default>(&mut self) {
        self.program.features.push(|| Box::new(F::default()));
    }

    pub fn command<C: Subcommand>(&mut self) {
        self.program.commands.push(CommandEntry::of::<C>());
    }

    #[cfg(feature = "gui")]
    pub fn page<P: Page + Default + 'static>(&mut self) {
        self.pages.push(|| Box::new(P::default()));
    }

    /// What the window does about a shared flag that concerns this feature.
    pub fn at_start(&mut self, action: StartAction) {
        self.program.start_actions.push(action);
    }
}
