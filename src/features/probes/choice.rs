//! Which probes are meant, in the terms of the command's flags. What is left open is as in the paper, for each model.

use anyhow::{Context, Result};

use super::probe::{Comparison, Encoder, Pooling, Probe};
use super::words::{ProbeData, is_in_paper, task_name};

#[derive(Clone, Default, PartialEq, clap::Args)]
pub struct ProbeChoice {
    /// Of pos, grammatical, locative, number, infinitive, voice, sense, sense-in-domain, sense-out-of-domain, or keys of FEATS [default: those nine]
    #[arg(long, value_delimiter = ',', value_name = "A,B", value_parser = |typed: &str| anyhow::Ok(task_name(typed)))]
    pub tasks: Vec<String>,
    /// 0 is the embeddings [default: all]
    #[arg(long, value_delimiter = ',', value_name = "1,3")]
    pub layers: Vec<usize>,
    /// Of mean, max, last, first and randLSTM [default: all]
    #[arg(long, value_delimiter = ',', value_name = "A,B", value_parser = pooling)]
    pub poolings: Vec<Pooling>,
    /// Train only what the paper's figures over layers show: one composition for each model and task
    #[arg(long, conflicts_with = "poolings")]
    pub usual: bool,
    /// Whether the separator counts as a word's last character [default: both, for a model that reads characters]
    #[arg(long, value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    pub separator: Option<bool>,
    /// Also probe single characters' states, on this layer or else on each model's last
    #[arg(long, value_name = "LAYER")]
    pub positions: Option<Option<usize>>,
}

/// With those of one letter, whose errors the window can show.
fn every_pooling() -> impl Iterator<Item = Pooling> {
    Pooling::ALL.into_iter().chain(Pooling::LETTERS)
}

fn pooling(text: &str) -> Result<Pooling> {
    let named = every_pooling().find(|pooling| pooling.name().eq_ignore_ascii_case(text));
    named.context("it must be mean, max, last, first or randLSTM")
}

impl ProbeChoice {
    pub fn has_task(&self, task: &str) -> bool {
        if self.tasks.is_empty() { is_in_paper(task) } else { self.tasks.iter().any(|chosen| chosen == task) }
    }

    pub fn tasks_in<'a>(&self, data: &'a ProbeData) -> Vec<&'a str> {
        data.tasks.iter().map(|task| &*task.name).filter(|task| self.has_task(task)).collect()
    }

    /// The probe that comparisons vary: the usual one, as far as the choice allows.
    pub fn base(&self, encoder: Encoder, task: &str) -> Probe {
        let pooling = self.poolings.first().filter(|_| !self.poolings.contains(&encoder.usual_probe(task).pooling));
        encoder.probe(task, pooling.copied(), self.separator, self.positions.flatten())
    }

    /// The probe whose errors are shown.
    pub fn deepest(&self, encoder: Encoder, task: &str) -> Probe {
        Probe { layer: self.layers.iter().copied().max().unwrap_or(encoder.depth), ..self.base(encoder, task) }
    }

    pub fn compared(&self, comparison: Comparison, encoder: Encoder, task: &str) -> Vec<Probe> {
        encoder.lines(comparison, &self.base(encoder, task)).into_iter().flat_map(|line| line.probes).collect()
    }

    pub fn all(&self, encoder: Encoder, task: &str) -> Vec<Probe> {
        let base = self.base(encoder, task);
        let takes_both = self.separator.is_none() && !self.usual && encoder.reads_characters;
        let poolings = match &self.poolings[..] {
            _ if self.usual => vec![base.pooling],
            [] => Pooling::ALL.to_vec(),
            chosen => every_pooling().filter(|pooling| chosen.contains(pooling)).collect(),
        };
        let layers = (0..=encoder.depth).filter(|layer| self.layers.is_empty() || self.layers.contains(layer));
        let mut probes = Vec::new();
        for separator in [true, false].into_iter().filter(|&separator| takes_both || separator == base.separator) {
            for &pooling in &poolings {
                probes.extend(layers.clone().map(|layer| Probe { pooling, separator, layer, ..base.clone() }));
            }
        }
        if self.positions.is_some() {
            let mut by_position = self.compared(Comparison::Positions, encoder, task);
            by_position.retain(|probe| !probes.contains(probe));
            probes.extend(by_position);
        }
        probes
    }

    /// Those that it has the probes for.
    pub fn comparisons(&self) -> Vec<Comparison> {
        let mut comparisons = vec![Comparison::Layers];
        comparisons.extend((!self.usual).then_some(Comparison::Poolings));
        comparisons.extend((!self.usual && self.separator.is_none()).then_some(Comparison::Separator));
        comparisons.extend(self.positions.map(|_| Comparison::Positions));
        comparisons
    }
}
