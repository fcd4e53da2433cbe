//! The menu of the corpus list's orders, and their wording.

use egui::{Button, ComboBox, Ui};

use crate::analysis::suspicion::Sign;
use crate::app::{Order, Table};

const NEEDS_TRANSFORMER: &str = "Source contribution needs a Transformer, and this model is an LSTM";

pub fn menu(ui: &mut Ui, chosen: &mut Order, table: &Table) {
    let menu = ComboBox::from_id_salt("order").selected_text(name(*chosen)).width(0.0).show_ui(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        for order in [Order::AsInFile, Order::MostChanged].into_iter().chain(Sign::ALL.map(Order::BySign)) {
            let item =
                ui.add_enabled(obstacle(order, table).is_none(), Button::selectable(order == *chosen, name(order)));
            if item.on_hover_text(explanation(order)).on_disabled_hover_text(NEEDS_TRANSFORMER).clicked() {
                *chosen = order;
            }
        }
    });
    menu.response.accessible_name("Order of the list").on_hover_text(explanation(*chosen));
}

/// Why this model's translations cannot be put in that order.
pub fn obstacle(order: Order, table: &Table) -> Option<&'static str> {
    (matches!(order, Order::BySign(_)) && order.sign_in(table).is_none()).then_some(NEEDS_TRANSFORMER)
}

/// A row's value and its word at fault, in sentences.
pub fn spelled_out(sign: Sign, value: &str, word: Option<&str>) -> String {
    let word = word.map(|word| format!("“{word}”"));
    let blame = |how: &str| word.as_ref().map(|word| format!(" {word} {how}.")).unwrap_or_default();
    match sign {
        Sign::SourceContribution => {
            format!("{value} of the translation comes from the source.{}", blame("takes least from it"))
        }
        Sign::LeastUse => format!("{} is used {value} as much as the average word.", word.as_deref().unwrap_or("It")),
        Sign::Confidence => {
            format!("A typical token has a probability of {value}.{}", blame("is the least likely word"))
        }
        Sign::Repetition => {
            format!("{value} of the pairs of neighbouring words are repeats.{}", blame("comes most often"))
        }
    }
}

fn name(order: Order) -> &'static str {
    match order {
        Order::AsInFile => "In order",
        Order::MostChanged => "By change",
        Order::BySign(Sign::SourceContribution) => "Little from source",
        Order::BySign(Sign::LeastUse) => "Least-used word",
        Order::BySign(Sign::Confidence) => "Low confidence",
        Order::BySign(Sign::Repetition) => "Repetition",
    }
}

fn explanation(order: Order) -> &'static str {
    match order {
        Order::AsInFile => "As in the file",
        Order::MostChanged => "Those that the mask changes most come first",
        Order::BySign(Sign::SourceContribution) => {
            "Those that draw least on their source come first: they may be made up"
        }
        Order::BySign(Sign::LeastUse) => "Those with a source word that is hardly used come first: it may be dropped",
        Order::BySign(Sign::Confidence) => "Those that the model is least sure of come first: they may be guesses",
        Order::BySign(Sign::Repetition) => "Those that repeat themselves most come first: they may be loops",
    }
}
