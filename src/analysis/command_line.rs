//! A request written as the command that gives its result again.

use std::fmt::Display;
use std::path::Path;

use clap::ValueEnum;

use crate::analysis::figures::GridOptions;
use crate::analysis::means;
use crate::common::language::Languages;
use crate::data::annotate::AnnotatorChoice;
use crate::data::corpus::CorpusSource;
use crate::engine::decode::{Decoding, Prompt, Setup};
use crate::engine::heads::{Edit, HeadMask, MeansOrigin};
use crate::engine::kernels::DeviceChoice;
use crate::plot::{Paper, Width};

#[derive(Clone, Debug)]
pub struct CommandLine {
    arguments: Vec<String>,
    /// With its folder, which tells two models of one name apart.
    pub model: Option<String>,
    /// Why no command can give this result, if none can.
    obstacle: Option<&'static str>,
    /// How its figure falls short of the window's, if it does.
    pub shortfall: Option<&'static str>,
    edits: Edits,
}

/// Their flags are written last, since the ablation decides how a mask is typed, and either may take means.
#[derive(Clone, Debug, Default)]
struct Edits {
    mask: HeadMask,
    ablation: Edit,
    /// The corpus whose first rows give the means, if the command is told no other.
    usual_corpus: Option<CorpusSource>,
}

fn name_of(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

impl CommandLine {
    pub fn new(name: &str, setup: Option<&Setup>, mask: &HeadMask) -> Self {
        let model = setup.map(|setup| setup.model.checkpoint.address());
        let edits = Edits { mask: mask.clone(), ..Edits::default() };
        let command =
            Self { arguments: vec![name.to_owned()], model: model.clone(), obstacle: None, shortfall: None, edits };
        let Some(setup) = setup else { return command.unless(true, "Open the model of these results for a command.") };
        let Decoding { beam, length_penalty, prefix, word_level, languages, prompt, encoder_layers } = setup.decoding();
        let is_gpu = |device: &DeviceChoice| !matches!(device, DeviceChoice::Auto | DeviceChoice::Cpu);
        let Languages { source, target } = setup.stated_languages.clone();
        let languages = prompt.as_ref().map(|prompt| prompt.languages.clone()).or(languages);
        let [source, target] = languages.map_or([source, target], |tags| tags.map(Some));
        // Only with a prefix can languages be stated that the model cannot honour.
        let by_default = setup.model.steering(None, &setup.stated_languages, |_| Languages::default());
        let needs_prefix =
            !prefix.is_empty() || !setup.model.tasks.is_empty() || (setup.model.tags.is_none() && by_default.is_err());
        let device = DeviceChoice::available().iter().any(is_gpu).then(|| setup.model.backend.name().to_lowercase());
        command
            .with("model", model)
            .with("device", device)
            .with("source-lang", source)
            .with("target-lang", target)
            .with("prefix", needs_prefix.then_some(prefix))
            .with_prompt(prompt.as_ref(), setup.shots_file.as_deref())
            .with("beam", Some(beam).filter(|&beam| beam > 1))
            .with("length-penalty", Some(length_penalty).filter(|&penalty| penalty != 1.0))
            .with("encoder-layers", encoder_layers)
            .switch("word-level=on", word_level == Some(true))
            .switch("word-level=off", word_level == Some(false))
    }

    /// For a command that tries heads, by giving each this edit.
    pub fn ablating(mut self, ablation: &Edit) -> Self {
        self.edits.ablation = ablation.clone();
        self
    }

    /// As [`CommandLine::on_corpus`], for a command that takes its means from there unless it is told otherwise.
    pub fn on_corpus_with_its_means(mut self, source: Option<&CorpusSource>) -> Self {
        self.edits.usual_corpus = source.cloned();
        self.on_corpus(source)
    }

    fn with_edits(mut self) -> Self {
        let Edits { mask, ablation, usual_corpus } = std::mem::take(&mut self.edits);
        let awaits_means = mask.lacks_means() || ablation == Edit::Mean(None);
        let takes_two = mask.means().zip(ablation.means()).is_some_and(|(one, other)| one != other);
        let command = self
            .unless(awaits_means, "The heads' means are not measured yet.")
            .unless(takes_two, "The mask and the ablation took different means, and a command takes one set.")
            .with("mask", (!mask.is_empty()).then(|| mask.typed(&ablation)))
            .with("ablation", (!ablation.is_zero()).then_some(&ablation));
        let is_usual = |origin| usual_corpus.as_ref().is_some_and(|source| means::are_usual_for(origin, source));
        match mask.means().or(ablation.means()) {
            Some(means) if !is_usual(&means.origin) => command.with_means(&means.origin),
            _ => command,
        }
    }

    fn with_means(self, MeansOrigin { file, column, limit, .. }: &MeansOrigin) -> Self {
        self.unless(file.is_none(), "A command reads the corpus of its means from a file. Open it as one.")
            .with("mean-corpus", file.iter().map(|path| path.display()))
            .with("mean-column", column)
            .with("mean-rows", limit)
    }

    fn with_prompt(self, prompt: Option<&Prompt>, shots_file: Option<&Path>) -> Self {
        let Some(prompt) = prompt else { return self };
        let lacks_file = !prompt.shots.is_empty() && shots_file.is_none();
        self.unless(lacks_file, "A command reads its shots from a file. Choose theirs under Prompt for one.")
            .with("prompt", prompt.own_wording())
            .with("shots", shots_file.map(Path::display))
            .switch("chat", prompt.is_chat)
    }

    /// The flag once for each value.
    pub fn with(mut self, flag: &str, values: impl IntoIterator<Item: Display>) -> Self {
        for value in values.into_iter().map(|value| value.to_string()) {
            // Alone, such a value would pass for a flag.
            match value.starts_with('-') {
                true => self.arguments.push(format!("--{flag}={value}")),
                false => self.arguments.extend([format!("--{flag}"), value]),
            }
        }
        self
    }

    pub fn choosing(self, flag: &str, values: impl IntoIterator<Item: ValueEnum>) -> Self {
        self.with(flag, values.into_iter().map(|value| name_of(&value)))
    }

    pub fn switch(mut self, flag: &str, is_on: bool) -> Self {
        self.arguments.extend(is_on.then(|| format!("--{flag}")));
        self
    }

    pub fn unless(self, is_so: bool, obstacle: &'static str) -> Self {
        Self { obstacle: self.obstacle.or(is_so.then_some(obstacle)), ..self }
    }

    /// If `is_so`, the command still runs, but its figure differs from the window's as `shortfall` says.
    pub fn lacking(self, is_so: bool, shortfall: &'static str) -> Self {
        Self { shortfall: self.shortfall.or(is_so.then_some(shortfall)), ..self }
    }

    pub fn on_sentence(self, source: &str, reference: &str) -> Self {
        self.with("sentence", [source]).with("sentence-reference", Some(reference).filter(|text| !text.is_empty()))
    }

    pub fn on_corpus(self, source: Option<&CorpusSource>) -> Self {
        self.on_corpus_as("", source)
    }

    /// For a command's second corpus, whose flags start with `prefix`.
    pub fn on_corpus_as(self, prefix: &str, source: Option<&CorpusSource>) -> Self {
        let Some(CorpusSource { file, pasted, references, columns, limit }) = source else {
            return self.unless(true, "This corpus came with its results. Open its file for a command.");
        };
        self.unless(pasted.is_some(), "A command cannot read pasted text. Open the corpus as a file for one.")
            .with(&format!("{prefix}corpus"), file.iter().map(|path| path.display()))
            .with(&format!("{prefix}reference"), references.iter().map(|path| path.display()))
            .with(&format!("{prefix}columns"), columns)
            .with(&format!("{prefix}limit"), limit)
    }

    pub fn annotated_by(self, annotator: &AnnotatorChoice) -> Self {
        match annotator {
            AnnotatorChoice::Automatic => self,
            AnnotatorChoice::Bundled(name) | AnnotatorChoice::Server(name) => self.with("annotator", [name]),
            AnnotatorChoice::Paths(paths) => self.with("annotator", paths.iter().map(|path| path.display())),
        }
    }

    pub fn with_grid(self, GridOptions { prints_values, numbers_rows, limit, is_wide }: GridOptions) -> Self {
        let line = self.switch("values", prints_values).switch("number-rows", numbers_rows).with("range", limit);
        line.switch("wide-grid", is_wide)
    }

    /// For a POSIX shell. It writes into the folder `figures`.
    pub fn line(&self, paper: Paper) -> Result<String, &'static str> {
        let width = Some(paper.width).filter(|&width| width != Width::Natural);
        let whole = self
            .clone()
            .with_edits()
            .choosing("figure-width", width)
            .switch("bare", paper.is_bare)
            .with("out", ["figures"]);
        let words = ["headscope"].into_iter().chain(whole.arguments.iter().map(String::as_str));
        whole.obstacle.map_or_else(|| shlex::try_join(words).map_err(|_| "A command cannot hold a NUL character."), Err)
    }
}
