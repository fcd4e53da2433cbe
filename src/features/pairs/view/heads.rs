//! The Heads page: the heads by their effect on the margin, and the pairs that the pinned one moves.

use egui::{Label, Rect, ScrollArea, Ui, lerp, pos2};

use super::list::{Columns, PairList, Remark, clickable_line, open_in_translate};
use super::waiting;
use crate::app::{Action, MaskAction, Stage};
use crate::common::wording::{decimal, signed};
use crate::data::metrics::bootstrap::Estimate;
use crate::engine::heads::{Edit, HeadId};
use crate::features::pairs::state::{PairsPage, Shown};
use crate::features::pairs::{FirstLook, HeadFindings, PairsBasis};
use crate::gui::View;
use crate::gui::explaining::with_terms;
use crate::gui::folding::two_cards;
use crate::gui::heads::{interval_text, significance_text};
use crate::gui::theme::{Palette, figure_style, font};
use crate::gui::widgets::{centred_note, faint, filling_card, long_list, title_row};
use crate::plot::Ink;

const LINE_HEIGHT: f32 = 26.0;
const NAME_WIDTH: f32 = 84.0;
const COLUMNS: Columns = Columns { widths: [58.0, 72.0] };
const HEAD: (&str, &str) = (
    "Head",
    "A dot marks an effect that is more than noise. The line is the range that the true effect is likely to lie in. Click to pin",
);
const MARGIN: (&str, &str) =
    ("Margin", "The change in the mean margin. Below 0, the head favours the correct translations");
const ACCURACY: (&str, &str) = ("Accuracy", "The change in the accuracy, in percentage points");
const RECOVERED: (&str, &str) = (
    "Recovered",
    "Changing the source moves the margin. This is the share of that move that patching this head alone brings about",
);

/// One line of the ranking.
struct Ranked {
    head: HeadId,
    change: f64,
    /// An estimate from the gradient has none, and nor have too few pairs.
    tested: Option<Estimate>,
    last_column: String,
}

pub fn show(ui: &mut Ui, view: &mut View<'_>, basis: &PairsBasis, shown: &Shown<'_>) {
    let stage = shown.heads.stage;
    let measured = shown.heads.findings.map(|swept| &swept.heads).filter(|heads| !heads.effects.is_empty());
    let first_look = shown.first_look.findings.filter(|_| !matches!(stage, Stage::Failed(_)));
    match (measured, first_look) {
        (Some(findings), _) => two_cards(ui, 0.48, ["Heads", "Pairs moved"], |ui, is_left| match is_left {
            true => show_measured(ui, view, findings),
            false => moved_pairs(ui, view, basis, findings),
        }),
        (None, Some(look)) => filling_card(ui, |ui| show_estimated(ui, view, look)),
        (None, None) => {
            // The first look goes first, so it is the one to wait for.
            let is_looking = matches!(shown.first_look.stage, Stage::Running(_));
            let stage = if is_looking { shown.first_look.stage } else { stage };
            filling_card(ui, |ui| waiting::for_findings(ui, view, PairsPage::Heads, stage));
        }
    }
}

fn show_measured(ui: &mut Ui, view: &mut View<'_>, findings: &HeadFindings) {
    let has_shares = findings.gap().is_some();
    let ranked = findings.effects.iter().map(|(&head, effect)| Ranked {
        head,
        change: effect.margin.change,
        tested: findings.is_tested().then_some(effect.margin),
        last_column: match findings.recovered(head) {
            Some(share) => format!("{}%", decimal(100.0 * share, 0)),
            None => signed(effect.accuracy.change, 1),
        },
    });
    heading(ui, "Heads by their effect", &findings.summary());
    COLUMNS.headings(ui, [HEAD, MARGIN, if has_shares { RECOVERED } else { ACCURACY }]);
    ranking(ui, view, ranked.collect());
}

fn show_estimated(ui: &mut Ui, view: &mut View<'_>, look: &FirstLook) {
    let estimated = |(head, change)| Ranked { head, change, tested: None, last_column: "estimate".to_owned() };
    heading(ui, "A first look", &look.summary());
    COLUMNS
        .headings(ui, [("Head", "Click one to pin it"), MARGIN, ("", "These are quick estimates, not measurements")]);
    ranking(ui, view, look.values().into_iter().map(estimated).collect());
}

fn heading(ui: &mut Ui, title: &str, note: &str) {
    ui.spacing_mut().item_spacing.y = 3.0;
    title_row(ui, title, |_| {});
    with_terms(ui.add(Label::new(faint(note)).wrap()), note);
}

/// The largest effect first, whatever its sign.
fn ranking(ui: &mut Ui, view: &mut View<'_>, mut ranked: Vec<Ranked>) {
    ranked.sort_by(|a, b| b.change.abs().total_cmp(&a.change.abs()));
    let ends = |line: &Ranked| line.tested.map_or([line.change; 2], |tested| [tested.low, tested.high]);
    let lowest = ranked.iter().flat_map(ends).fold(0.0, f64::min);
    let highest = ranked.iter().flat_map(ends).fold(0.0, f64::max);
    let share_of = |value: f64| ((value - lowest) / (highest - lowest).max(f64::MIN_POSITIVE)) as f32;
    long_list(ui, ScrollArea::vertical(), LINE_HEIGHT, ranked.len(), |ui, places| {
        for line in &ranked[places] {
            if show_line(ui, line, view.state.pinned == Some(line.head), share_of) {
                view.act(Action::Pin(line.head));
            }
        }
    });
}

/// `share_of` tells how far along the bars' axis a value lies. True if it is clicked.
fn show_line(ui: &mut Ui, line: &Ranked, is_pinned: bool, share_of: impl Fn(f64) -> f32) -> bool {
    let palette = Palette::of(ui);
    let Ranked { head, change, tested, last_column } = line;
    let margin = signed(*change, 2);
    let label = format!("{head}: margin {margin}{}", tested.as_ref().map(test_text).unwrap_or_default());
    let response = clickable_line(ui, LINE_HEIGHT, is_pinned, &label);
    let dot = if tested.is_some_and(|tested| tested.is_significant()) { " •" } else { "" };
    COLUMNS.write(ui, response.rect, [&format!("{head}{dot}"), &margin, last_column], font(13.5, false), palette.ink);

    let [room, ..] = COLUMNS.cells(response.rect);
    let x = |value: f64| lerp(room.left() + NAME_WIDTH..=room.right(), share_of(value));
    let middle = room.center().y;
    let ink = if *change < 0.0 { Ink::Orange } else { Ink::Blue };
    let bar = Rect::from_two_pos(pos2(x(0.0), middle - 5.0), pos2(x(*change), middle + 5.0));
    ui.painter().vline(x(0.0), room.y_range(), (1.0, palette.rule));
    ui.painter().rect_filled(bar, 2.0, ink.colour(&figure_style(ui)));
    if let Some(tested) = tested {
        ui.painter().hline(x(tested.low)..=x(tested.high), middle, (1.5, palette.ink));
    }
    response.on_hover_text(label).clicked()
}

fn test_text(estimate: &Estimate) -> String {
    format!("; {}; {}", interval_text(estimate, 2), significance_text(estimate))
}

fn moved_pairs(ui: &mut Ui, view: &mut View<'_>, basis: &PairsBasis, findings: &HeadFindings) {
    let sweep = &findings.sweep;
    let tried = basis.heads_to_try();
    let Some(place) = tried.iter().position(|&head| Some(head) == view.state.pinned) else {
        return centred_note(ui, "Pin a head that the model has, to see the pairs that it moves");
    };
    let head = tried[place];
    let mut moved = Vec::from_iter(sweep.rows.scored().map(|(row, of)| (row, (of.by_head[place] - of.baseline).abs())));
    moved.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let rows = Vec::from_iter(moved.into_iter().map(|(row, _)| row));
    heading(
        ui,
        &format!("The pairs that {head} moves most"),
        "Each margin in the full model, and with this head changed.",
    );

    let is_patch = matches!(sweep.ablation, Edit::Patch(_));
    let hint = if is_patch { "Click to open it in Translate" } else { "Click to open it with this head masked" };
    let remark_on = |row| match sweep.rows.get(row) {
        Some(Ok(margins)) => Remark::of_margins(margins.baseline, Some(margins.by_head[place])),
        _ => Remark::default(),
    };
    let list = PairList { basis, rows: &rows, area: ScrollArea::vertical().id_salt(head), hint };
    if let Some(row) = list.show(ui, view, remark_on) {
        view.actions.extend(open_in_translate(&basis.set.rows[row], 0));
        if !is_patch {
            view.act(Action::Mask(MaskAction::Set(basis.mask.with([head], &sweep.ablation))));
        }
    }
}
