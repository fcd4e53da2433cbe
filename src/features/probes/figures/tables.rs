//! The tables of scores, and the confusion matrix.

use super::{Point, Sides, side_name, slug};
use crate::common::wording::counted;
use crate::features::probes::probe::{Pooling, Probe};
use crate::features::probes::words::{ProbeTask, task_title};
use crate::plot::{Cell, Confusion, Figure, Table};

impl Sides<'_> {
    /// The first columns are those that the command promises.
    pub(super) fn table(&self, points: &[&Point<'_>]) -> Table {
        let mut table = Table::default();
        let mut add = |name, cell: &dyn Fn(&Point<'_>) -> _| table.add_column(name, points.iter().copied().map(cell));
        add("task", &|point| Cell::text(point.probe.task.clone()));
        add("layer", &|point| Cell::Count(point.probe.layer));
        add("pooling", &|point| Cell::text(point.probe.pooling.name()));
        add("separator", &|point| Cell::Flag(point.probe.separator));
        add("accuracy", &|point| Cell::Number(point.score.accuracy));
        add("sd", &|point| Cell::Number(point.score.sd));
        add("majority", &|point| Cell::Number(point.score.majority));
        add("control", &|point| point.score.control.map_or(Cell::Blank, Cell::Number));
        add("seeds", &|point| Cell::Count(point.score.seeds));
        add("test_examples", &|point| Cell::Count(point.score.tested));
        add("examples", &|point| Cell::Count(self.data.task(&point.probe.task).map_or(0, |task| task.examples.len())));
        if self.all.len() > 1 {
            add("probed", &|point| Cell::text(side_name(point.side)));
        }
        table
    }

    /// One row a probe, for the first side.
    pub fn list(&self) -> Figure {
        let side = &self.all[0];
        let probes = self.choice.tasks_in(self.data).into_iter().flat_map(|task| self.choice.all(side.encoder, task));
        self.figure("probes", "Every probe", "", self.table(&Vec::from_iter(&self.points(side, probes))))
    }

    /// Table 3: a row for each task and composition, and a column for each side and layer.
    pub fn by_pooling(&self) -> Figure {
        let tasks = self.choice.tasks_in(self.data);
        let layers = match &self.choice.layers[..] {
            [] if tasks.len() == 1 => (0..=self.all[0].encoder.depth).collect(),
            [] => vec![1, 3, 5],
            chosen => chosen.to_vec(),
        };
        let rows = || tasks.iter().flat_map(|&task| Pooling::ALL.map(|pooling| (task, pooling)));
        let mut table = Table::default();
        table.add_column("task", rows().map(|(task, _)| Cell::text(task.to_owned())));
        table.add_column("pooling", rows().map(|(_, pooling)| Cell::text(pooling.name())));
        for side in self.all {
            for &layer in layers.iter().filter(|&&layer| layer <= side.encoder.depth) {
                let cells = rows().map(|(task, pooling)| {
                    let probe = Probe { pooling, layer, ..self.choice.base(side.encoder, task) };
                    side.score(self.data, &probe).map_or(Cell::Blank, |score| Cell::Number(score.accuracy))
                });
                table.add_column(&format!("{}, layer {layer}", side_name(side)), cells);
            }
        }
        self.figure("accuracy-by-composition", "Accuracy by composition and layer", "In percent.", table)
    }

    /// For the first side.
    pub fn confusion(&self, task: &ProbeTask) -> Option<Figure> {
        let side = &self.all[0];
        let probe = self.choice.deepest(side.encoder, &task.name);
        let predictions = side.predictions(task, &probe)?;
        let mut counts = vec![vec![0; task.labels.len()]; task.labels.len()];
        for &(example, predicted) in &predictions {
            counts[example.label][predicted] += 1;
        }
        let note = format!(
            "The first training's {}, on layer {} of {}, by {}. The right answers are on the diagonal.",
            counted(predictions.len(), "test example"),
            probe.layer,
            side_name(side),
            probe.pooling.described()
        );
        let name = format!("confusion-{}", slug(&task.name));
        let title = format!("{}: what is taken for what", task_title(&task.name));
        Some(self.figure(&name, &title, &note, Confusion { labels: task.labels.clone(), counts }))
    }
}
