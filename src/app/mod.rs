//! The application without its window: what all features share.
//!
//! A view reads the [`State`] and queues an [`Action`]. The [`Workspace`] carries that out, and then derives from
//! the new state which jobs should be running. Each [`Feature`] keeps its own part of the state, and its own jobs.

mod action;
mod beside;
mod colouring;
mod corpus;
mod export;
mod feature;
mod gloss;
mod history;
mod jobs;
mod loan;
mod masks;
mod means;
mod opening;
mod saving;
mod schedule;
mod sentence;
mod state;
mod study;
mod tour;
mod workload;
mod workspace;

pub use action::Action;
pub use beside::{BesideUse, open_beside};
pub use colouring::{ColouredGrid, Colouring, MeasuredOn};
pub use corpus::{Filter, Order, Row, Table};
pub use export::{Export, Exportable, Proof, ProofKey};
pub use feature::{Feature, NewFeature, Replaced, Tab};
pub use jobs::{Jobs, Latest, News, Reporter, Runner, Slot, Urgency};
pub use masks::MaskAction;
pub use means::MeansWait;
pub use opening::{ModelSource, Paths, PromptChoice, WantedResults, sort_paths};
pub use saving::{EXTENSION, Restoring, Saved, SavedModel, Session, Snapshot};
pub use sentence::{Answer, Approximations, HeadBatch, Question, Sentence, Toggles, follow_approximations};
pub use state::State;
pub use study::{Seen, SoFar, Stage, Study, Work};
pub use tour::{Lesson, ReadWord, TourStep};
pub use workload::Workload;
pub use workspace::{Options, Workspace};
