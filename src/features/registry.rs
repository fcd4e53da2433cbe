//! What the features add to the program. The app, the window and the command line know them only from here.

use crate::cli::{CommandEntry, Subcommand};

#[derive(Default)]
pub struct Registry {
    pub commands: Vec<CommandEntry>,
}

impl Registry {
    pub fn of_all_features() -> Self {
        let mut registry = Self::default();
        for register in super::ALL {
            register(&mut registry);
        }
        registry
    }

    pub fn command<C: Subcommand>(&mut self) {
        self.commands.push(CommandEntry::of::<C>());
    }
}
