//! The keyboard. Keys without Ctrl work while no field, button or menu has the focus.
//!
//! No bare letter is a shortcut, since text that misses its field would fire it.

use egui::{Key, KeyboardShortcut, Modifiers, Popup, Ui};

use super::dialogs::Dialog;
use super::{View, stray_typing};
use crate::app::{Action, MaskAction};
use crate::engine::heads::{HeadId, HeadMask};

pub struct Shortcut {
    pub keys: KeyboardShortcut,
    pub meaning: &'static str,
    run: fn(&mut View<'_>) -> Option<Action>,
}

const fn shortcut(
    modifiers: Modifiers,
    key: Key,
    meaning: &'static str,
    run: fn(&mut View<'_>) -> Option<Action>,
) -> Shortcut {
    Shortcut { keys: KeyboardShortcut::new(modifiers, key), meaning, run }
}

const PLAIN: Modifiers = Modifiers::NONE;
const ALT: Modifiers = Modifiers::ALT;
const COMMAND: Modifiers = Modifiers::COMMAND;
const COMMAND_SHIFT: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);

pub const ALL: [Shortcut; 18] = [
    shortcut(PLAIN, Key::ArrowLeft, "Pin the head to the left", |view| step_pin(view, 0, -1)),
    shortcut(PLAIN, Key::ArrowRight, "Pin the head to the right", |view| step_pin(view, 0, 1)),
    shortcut(PLAIN, Key::ArrowUp, "Pin the head above", |view| step_pin(view, -1, 0)),
    shortcut(PLAIN, Key::ArrowDown, "Pin the head below", |view| step_pin(view, 1, 0)),
    shortcut(PLAIN, Key::Space, "Toggle the pinned head", |view| toggle(view, |pinned, head| head == pinned)),
    shortcut(ALT, Key::R, "Toggle its row", |view| toggle(view, |pinned, head| head.layer == pinned.layer)),
    shortcut(ALT, Key::C, "Toggle its column", |view| toggle(view, |pinned, head| head.index == pinned.index)),
    shortcut(PLAIN, Key::Delete, "Clear the mask", |_| Some(Action::Mask(MaskAction::Set(HeadMask::default())))),
    shortcut(COMMAND, Key::Z, "Undo", |_| Some(Action::Mask(MaskAction::Undo))),
    shortcut(COMMAND_SHIFT, Key::Z, "Redo", |_| Some(Action::Mask(MaskAction::Redo))),
    shortcut(PLAIN, Key::PageDown, "Next sentence", |view| step_sentence(view, 1)),
    shortcut(PLAIN, Key::PageUp, "Previous sentence", |view| step_sentence(view, -1)),
    shortcut(ALT, Key::T, "Next tab", |view| {
        view.state.tabs().into_iter().cycle().skip_while(|&tab| tab != view.state.tab).nth(1).map(Action::ShowTab)
    }),
    shortcut(COMMAND, Key::O, "Open a corpus", |view| open(view, Dialog::OpenCorpus)),
    shortcut(COMMAND_SHIFT, Key::O, "Open a model", |view| open(view, Dialog::OpenModel)),
    shortcut(COMMAND, Key::E, "Export a figure", |view| open(view, Dialog::Export(view.state.exportable()))),
    shortcut(COMMAND, Key::S, "Save the workspace", |view| open(view, Dialog::SaveWorkspace)),
    shortcut(PLAIN, Key::F1, "Help", |view| open(view, Dialog::Help)),
];

pub fn handle(ui: &Ui, view: &mut View<'_>) {
    let is_typing = ui.ctx().text_edit_focused();
    let has_focus = ui.memory(|memory| memory.focused().is_some()) || Popup::is_any_open(ui.ctx());
    let is_typing_astray = stray_typing::is_going_on(ui);
    // egui ignores an extra Shift, so the shortcuts that have it, which are listed later, go first.
    for shortcut in ALL.iter().rev() {
        let is_taken = match shortcut.keys.logical_key {
            key if shortcut.keys.modifiers.command => is_typing && key == Key::Z,
            Key::Space | Key::Delete => has_focus || is_typing_astray,
            _ => has_focus,
        };
        if !is_taken && ui.input_mut(|input| input.consume_shortcut(&shortcut.keys)) {
            let action = (shortcut.run)(view);
            view.actions.extend(action);
        }
    }
}

fn open(view: &mut View<'_>, dialog: Dialog) -> Option<Action> {
    view.dialog = Some(dialog);
    None
}

fn step_pin(view: &View<'_>, down: isize, right: isize) -> Option<Action> {
    let layout = view.state.layout()?;
    let pinned = view.state.pinned?;
    let row = layout.layers().position(|layer| layer == pinned.layer)?;
    let layer = layout.layers().nth(row.checked_add_signed(down)?)?;
    Some(Action::Pin(layer.head(pinned.index.checked_add_signed(right)?.min(layout.head_count(layer.kind) - 1))))
}

fn toggle(view: &View<'_>, goes_with: fn(HeadId, HeadId) -> bool) -> Option<Action> {
    let layout = view.state.layout()?;
    let pinned = view.state.pinned?;
    Some(Action::Mask(MaskAction::Toggle(layout.heads().filter(|&head| goes_with(pinned, head)).collect())))
}

fn step_sentence(view: &View<'_>, step: isize) -> Option<Action> {
    let place = view.state.selected_place().map_or(Some(0), |place| place.checked_add_signed(step))?;
    view.state.listed_rows(place..place + 1).pop().map(Action::SelectRow)
}
