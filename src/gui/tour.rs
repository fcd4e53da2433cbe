//! The tour's card, and the frames around what it speaks of. The window stays in use under it.

use egui::{Align2, Area, Frame, Id, Order, Rect, Stroke, StrokeKind, Ui, vec2};

use super::View;
use super::landmarks::Landmark;
use super::theme::Palette;
use super::widgets::{faint, from_right, primary_button};
use crate::app::{Action, Lesson, ReadWord, State, TourStep};
use crate::common::wording::percent;
use crate::engine::heads::HeadId;

const CARD: egui::Vec2 = vec2(276.0, 230.0);

struct Card {
    number: usize,
    title: &'static str,
    text: String,
    landmarks: &'static [Landmark],
    button: (&'static str, Action),
}

pub fn show(ui: &Ui, view: &mut View<'_>) {
    let Some(step) = view.state.tour.filter(|_| view.state.model.is_some()) else { return };
    let card = card_of(view.state, step);
    let palette = Palette::of(ui);
    let places = Vec::from_iter(card.landmarks.iter().filter_map(|landmark| landmark.place(ui)));
    let painter = ui.ctx().layer_painter(ui.layer_id());
    for &place in &places {
        painter.rect_stroke(place.expand(3.0), 7.0, Stroke::new(3.0, palette.accent), StrokeKind::Outside);
    }

    let room = ui.ctx().content_rect().shrink2(vec2(8.0, 36.0));
    let hidden_at = |corner: Align2| {
        let covered = corner.align_size_within_rect(CARD, room);
        let overlaps = places.iter().map(|place| place.intersect(covered)).filter(Rect::is_positive);
        overlaps.map(|overlap| overlap.area()).sum::<f32>()
    };
    let is_left_better = hidden_at(Align2::LEFT_BOTTOM) < hidden_at(Align2::RIGHT_BOTTOM);
    let corner = if is_left_better { Align2::LEFT_BOTTOM } else { Align2::RIGHT_BOTTOM };
    let area = Area::new(Id::unique("tour")).order(Order::Middle).pivot(corner).fixed_pos(corner.pos_in_rect(&room));
    let frame = Frame::window(ui.style()).stroke(Stroke::new(2.0, palette.accent)).inner_margin(14);
    area.show(ui.ctx(), |ui| frame.show(ui, |ui| contents(ui, view, card)));
}

fn contents(ui: &mut Ui, view: &mut View<'_>, card: Card) {
    ui.set_width(CARD.x - 32.0);
    ui.heading(card.title);
    ui.label(card.text);
    from_right(ui, |ui| {
        let (name, action) = card.button;
        let is_last = matches!(action, Action::Tour(None));
        if ui.add(primary_button(ui, name)).clicked() {
            view.act(action);
        }
        if !is_last && ui.button("Skip").on_hover_text("End the tour. Help can start it again").clicked() {
            view.act(Action::Tour(None));
        }
        ui.label(faint(format!("{} of 4", card.number)));
    });
}

fn card_of(state: &State, step: TourStep) -> Card {
    let next = |step| ("Next", Action::Tour(Some(step)));
    match step {
        TourStep::Heads => Card {
            number: 1,
            title: "Each square is a head",
            text: "A translation model is made of small parts called heads. For every word, a head picks other words \
                   to look at. The stronger its colour, the more it matters here.\n\n\
                   Point at a square to see where its head sits, and what it reads."
                .to_owned(),
            landmarks: &[Landmark::Grid],
            button: next(TourStep::Mask(None)),
        },
        TourStep::Mask(head) => {
            let mask_it = |head| ("Click it for me", Action::mask_for_tour(head));
            Card {
                number: 2,
                title: "Switch one off",
                text: invitation(state, head),
                landmarks: if head.is_some() { &[Landmark::PinnedHead, Landmark::Translations] } else { &[] },
                button: head.filter(|&head| !state.mask.get().contains(head)).map_or(next(TourStep::Onward), mask_it),
            }
        }
        TourStep::Why(head) => Card {
            number: 3,
            title: "Why the text changed",
            text: explanation(head, state.lesson_of(head)),
            landmarks: &[Landmark::Translations, Landmark::AttentionPicture],
            button: next(TourStep::Onward),
        },
        TourStep::Onward => Card {
            number: 4,
            title: "Now try your own",
            text: "A masked head is crossed out: click it to bring it back. Click a word of the translation to find the heads behind it.\n\n\
                   One sentence is only a lead: Importance and Pairs test heads on many. Point at any label for its meaning."
                .to_owned(),
            landmarks: &[Landmark::Tabs],
            button: ("Done", Action::Tour(None)),
        },
    }
}

fn invitation(state: &State, head: Option<HeadId>) -> String {
    match head {
        Some(head) => format!(
            "To learn what a head does, switch it off. That is called masking.\n\n\
             Click the framed square, {head}, and watch the translation."
        ),
        None if state.has_tried_all_heads() => {
            "No single head changes this sentence. Choose a longer one in the corpus.".to_owned()
        }
        None if state.answer().is_none() => "Type a sentence under Source first.".to_owned(),
        None => "Looking for a head that changes this sentence…".to_owned(),
    }
}

fn explanation(head: HeadId, lesson: Option<Lesson>) -> String {
    let Some(Lesson { lost, gained, read }) = lesson else {
        return format!("Compare the two translations. The picture shows what {head} looks at for each word.");
    };
    let change = match gained {
        Some(gained) => format!("The translation lost “{lost}” and got “{gained}”."),
        None => format!("The translation lost “{lost}”."),
    };
    let Some(ReadWord { label, gloss, share }) = read else {
        return format!("{change}\n\nThe picture shows what {head} looks at for each word, which is now switched off.");
    };
    let gloss = gloss.map(|gloss| format!(" (“{gloss}”)")).unwrap_or_default();
    format!(
        "{change}\n\nTo write “{lost}”, this head gave {} of its attention to {label}{gloss}. With the head off, \
         what it read there is not passed on. The picture shows where it looks for each word.",
        percent(share.into())
    )
}
