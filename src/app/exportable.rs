//! The figures that are finished and current, each with the command that makes it again.

use std::sync::Arc;

use super::{Colouring, ProbeSource, State, Tab};
use crate::analysis::command_line::CommandLine;
use crate::analysis::figures::MapsForm;
use crate::data::corpus::CorpusSource;
use crate::engine::heads::HeadMask;
use crate::features::characters::Group;
use crate::features::importance::{Pass, Verdict};
use crate::features::linguistics::figures::LossMeasure;
use crate::features::probes::{Comparison, Encoder};
use crate::plot::Figure;

#[derive(Clone)]
pub struct Exportable {
    pub figure: Arc<Figure>,
    pub command: CommandLine,
}

fn all(figures: impl IntoIterator<Item: Into<Arc<Figure>>>, command: &CommandLine) -> Vec<Exportable> {
    figures.into_iter().map(|figure| Exportable { figure: figure.into(), command: command.clone() }).collect()
}

impl State {
    /// Those of the open tab, the likeliest to be wanted first.
    pub fn exportable(&self) -> Vec<Exportable> {
        let grid = all(self.grid_figure().filter(|grid| grid.1).map(|grid| grid.0), &self.grid_command());
        let mut found = match self.tab {
            Tab::Translate => [grid, self.sentence_figures()].concat(),
            Tab::Attention => [self.sentence_figures().into_iter().rev().collect(), grid].concat(),
            Tab::Importance => [grid, self.importance_figures()].concat(),
            Tab::Characters => [grid, self.character_figures(0), self.character_figures(1)].concat(),
            Tab::Linguistics => [grid, self.category_figures()].concat(),
            Tab::Probes => [self.finished_probe_figures(), grid].concat(),
        };
        drop_repeats(&mut found);
        found
    }

    fn under_mask(&self, name: &str) -> CommandLine {
        CommandLine::new(name, self.setup(), self.mask.get())
    }

    fn over_corpus(&self, command: CommandLine) -> CommandLine {
        command
            .on_corpus(self.corpus.as_ref().and_then(|open| open.source.as_ref()))
            .choosing("tokenize", self.tokenize)
    }

    fn studying(&self, name: &str) -> CommandLine {
        let base = self.studied().map_or(HeadMask::NONE, |studied| &studied.experiment().base);
        self.over_corpus(CommandLine::new(name, self.setup(), base))
    }

    fn grid_command(&self) -> CommandLine {
        let trace = self.under_mask("trace").on_sentence(&self.sentence.source, &self.sentence.reference);
        let command = match (self.colouring(), self.picked_word().zip(self.answer())) {
            (Colouring::Corpus(column), _) => self.studying("sweep").choosing("measures", [column.pass()]),
            (Colouring::Category, _) => self.linguistics_command(),
            (Colouring::Separators, _) => self.tally_command(0),
            (Colouring::Contrast, _) => trace
                .with("compare", [self.why.other.trim()])
                .with("compare-a", &self.why.first)
                .switch("at-first-difference", self.why.is_at_fork),
            (Colouring::Word, Some((picked, answer))) => {
                let alike = answer.words.iter().filter(|word| word.label == picked.label);
                let occurrence = alike.filter(|word| word.tokens.start <= picked.tokens.start).count();
                trace.with("word", [&picked.label]).with("occurrence", Some(occurrence).filter(|&number| number > 1))
            }
            _ => trace,
        };
        command.with_grid(self.grid_options)
    }

    fn sentence_figures(&self) -> Vec<Exportable> {
        let (command, view) = (
            self.under_mask("trace").on_sentence(&self.sentence.source, &self.sentence.reference),
            self.shown_attention(),
        );
        let picturing = (command.clone().with("head", self.preview.or(self.pinned)))
            .choosing("side", Some(view.side).filter(|side| *side != Default::default()))
            .switch("all-heads", view.form == MapsForm::AllHeads)
            .switch("words", view.reading.by_word)
            .switch("norm-weighted", view.reading.is_norm_weighted)
            .switch("hide-special", view.reading.hides_special);
        let attention = self.attention_figure().filter(|figure| figure.1).map(|figure| figure.0.clone());
        [all(self.translation_figure(), &command), all(attention, &picturing)].concat()
    }

    fn importance_figures(&self) -> Vec<Exportable> {
        let Some(studied) = self.studied() else { return Vec::new() };
        let (results, mut found) = (&studied.results, Vec::new());
        if let Some(curves) = results.curves.as_ref().filter(|curves| curves.is_finished) {
            let command = self.studying("prune").switch("same-split", !curves.is_held_out);
            found.extend(all(studied.curves_chart.clone(), &command));
        }
        if let Some(search) = results.search.as_ref().filter(|search| !search.is_partial) {
            let command = self
                .studying("prune")
                .with("budget", [search.budget])
                .unless(search.verdict == Verdict::Unchecked, "No command repeats the search of an earlier Headscope.");
            found.extend(all(studied.search_table.clone(), &command));
        }
        let passes = Pass::ALL.into_iter().filter(|&pass| results.sweep.is_finished(pass));
        let command = self.studying("sweep").choosing("measures", passes).with_grid(self.grid_options);
        [found, all(studied.findings().figures(self.grid_options), &command)].concat()
    }

    fn characters_command(&self, side: usize) -> CommandLine {
        let Some((setup, mask, _)) = self.side(side) else { return self.under_mask("characters") };
        CommandLine::new("characters", Some(&setup), &mask)
            .switch("norm-weighted", self.characters.view.choices.is_norm_weighted)
    }

    fn tally_command(&self, side: usize) -> CommandLine {
        let knows_length = self.side(side).is_some_and(|(setup, ..)| setup.model.longest_trained.is_some());
        let command =
            self.characters_command(side).switch("short-only", self.characters.view.choices.short_only && knows_length);
        let Some(open) = self.corpus.as_ref().filter(|_| side > 0) else { return self.over_corpus(command) };
        // By itself, the second model might choose other columns for its languages.
        let source =
            open.source.clone().map(|source| CorpusSource { columns: open.corpus.preview.chosen.clone(), ..source });
        command.on_corpus(source.as_ref()).choosing("tokenize", self.table().map(|table| table.tokenize))
    }

    fn character_figures(&self, side: usize) -> Vec<Exportable> {
        let picture =
            self.character_picture(side).filter(|picture| picture.1).and_then(|picture| picture.0.clone().ok());
        let scope = self.side(side).map(|side| side.2);
        let mut found = all(
            picture,
            &self
                .characters_command(side)
                .with("heads", scope)
                .on_sentence(&self.sentence.source, &self.sentence.reference),
        );
        if let Some((charts, true)) = self.character_charts(side)
            && self.tally(side).is_some_and(|tally| tally.is_finished())
        {
            let command = self.tally_command(side).with("heads", scope);
            let of_group = match &charts.group {
                Group::Class(class) => command.clone().with("character", [class.label()]),
                Group::Place(place) => command.clone().choosing("position", [*place]),
            };
            let usual = [&charts.totals, &charts.means, &charts.top_shares, &charts.places];
            found.extend(all(usual.into_iter().flatten().cloned(), &command));
            found.extend(all(charts.distribution.clone(), &of_group));
            found.extend(all(charts.against_importance.clone(), &command.switch("against-importance", true)));
        }
        found
    }

    fn linguistics_command(&self) -> CommandLine {
        let curves = self.studied().and_then(|studied| studied.results.category_curves.as_ref());
        let view = &self.linguistics.view;
        self.studying("linguistics")
            .annotated_by(&self.linguistics.annotator)
            .switch("same-split", curves.is_none_or(|curves| !curves.is_held_out))
            .with("focus", [&view.category])
            .choosing("loss", Some(view.loss).filter(|&loss| loss != LossMeasure::default()))
    }

    fn category_figures(&self) -> Vec<Exportable> {
        let command =
            self.under_mask("linguistics").switch("this-mask", true).annotated_by(&self.linguistics.annotator);
        let [of_corpus, of_sentence, of_sweep] = self.linguistic_figures();
        [
            all(of_corpus, &self.over_corpus(command.clone()).with("focus", [&self.linguistics.view.category])),
            all(of_sentence, &command.on_sentence(&self.sentence.source, &self.sentence.reference)),
            all(of_sweep, &self.linguistics_command()),
        ]
        .concat()
    }

    fn finished_probe_figures(&self) -> Vec<Exportable> {
        let (Some(setup), Some((_, task)), Some((_, true))) = (self.setup(), self.probe_task(), self.probed()) else {
            return Vec::new();
        };
        let (view, command) = (&self.probes.view, self.under_mask("probe").with("tasks", [task]));
        let (probe, comparison) = (view.probe(Encoder::of(setup), task), view.comparison);
        let command = match &view.source {
            ProbeSource::Corpus => self.over_corpus(command),
            ProbeSource::Treebank(path) => command.with("treebank", [path.display()]),
            ProbeSource::Senses(prefix) => command.with("mucow", [prefix.display()]),
            ProbeSource::SampleSenses => command.with("mucow", ["sample"]),
        };
        let pooling = match comparison {
            Some(Comparison::Poolings) => None,
            Some(Comparison::Separator) => {
                Encoder::of(setup).lines(Comparison::Separator, &probe).first().map(|line| line.1[0].pooling)
            }
            _ => view.pooling,
        };
        let separator = match comparison {
            Some(Comparison::Separator) => None,
            Some(Comparison::Poolings) => Some(probe.separator),
            _ => view.separator,
        };
        let is_by_position = comparison == Some(Comparison::Positions);
        let is_across_models = comparison.is_none_or(Comparison::is_across_models);
        let command = command
            .with("poolings", pooling.map(|pooling| pooling.name()))
            .switch("usual", pooling.is_none() && is_across_models)
            .with("separator", separator.map(|is_on| if is_on { "on" } else { "off" }))
            .with("layers", matches!(comparison, None | Some(Comparison::Positions)).then_some(probe.layer))
            .with("positions", view.layer.and(Some(probe.layer)).filter(|_| is_by_position))
            .switch("positions", view.layer.is_none() && is_by_position)
            .switch("with-full", self.probe_masks(setup).len() > 1)
            .with("beside", self.probed_others());
        all(self.probe_figures(), &command)
    }
}

pub(super) fn drop_repeats(found: &mut Vec<Exportable>) {
    let mut seen = std::collections::HashSet::new();
    found.retain(|Exportable { figure, command }| {
        seen.insert((figure.name.clone(), figure.provenance.fields(), command.model.clone()))
    });
}
