//! Fonts, colours and spacing, light and dark.

use std::sync::Arc;

use egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, Stroke, TextStyle, Theme, Ui,
    Visuals, vec2,
};

use crate::plot::{Style, fonts};

const BOLD: &str = "bold";

#[derive(Clone, Copy)]
pub struct Palette {
    pub desk: Color32,
    pub card: Color32,
    pub field: Color32,
    pub control: Color32,
    pub ink: Color32,
    pub faint_ink: Color32,
    pub rule: Color32,
    pub accent: Color32,
    pub selection: Color32,
    pub warning: Color32,
    /// Of an unlikely word.
    pub doubt: Color32,
}

impl Palette {
    fn new(is_dark: bool) -> Self {
        let pick = |light: u32, dark: u32| {
            let [_, red, green, blue] = if is_dark { dark } else { light }.to_be_bytes();
            Color32::from_rgb(red, green, blue)
        };
        Self {
            desk: pick(0xF1F3F6, 0x14161A),
            card: pick(0xFFFFFF, 0x1D2026),
            field: pick(0xF6F7F9, 0x16181D),
            control: pick(0xEBEEF2, 0x2C3039),
            ink: pick(0x1A1D23, 0xE8EAEE),
            faint_ink: pick(0x5C626E, 0x9DA4B0),
            rule: pick(0xD9DDE3, 0x353A44),
            accent: pick(0x1F5FAD, 0x8CC2F5),
            selection: pick(0xD9E8F8, 0x244064),
            warning: pick(0xC0203A, 0xFF8A96),
            doubt: pick(0xB021C4, 0xE879F9),
        }
    }

    pub fn of(ui: &Ui) -> Self {
        Self::new(ui.visuals().dark_mode)
    }

    fn applied_to(self, mut visuals: Visuals) -> Visuals {
        visuals.panel_fill = self.card;
        visuals.window_fill = self.card;
        visuals.extreme_bg_color = self.field;
        visuals.faint_bg_color = self.field;
        visuals.weak_text_color = Some(self.faint_ink);
        visuals.hyperlink_color = self.accent;
        visuals.warn_fg_color = self.warning;
        visuals.error_fg_color = self.warning;
        visuals.selection.bg_fill = self.selection;
        visuals.selection.stroke = Stroke::new(1.0, self.accent);
        visuals.window_stroke = Stroke::new(1.0, self.rule);
        visuals.window_corner_radius = CornerRadius::same(10);
        let widgets = &mut visuals.widgets;
        let states = [
            (&mut widgets.noninteractive, 0.0),
            (&mut widgets.inactive, 0.0),
            (&mut widgets.hovered, 0.08),
            (&mut widgets.open, 0.08),
            (&mut widgets.active, 0.16),
        ];
        for (widget, emphasis) in states {
            widget.bg_fill = self.control.lerp_to_gamma(self.ink, emphasis);
            widget.weak_bg_fill = widget.bg_fill;
            widget.expansion = 0.0;
            widget.fg_stroke.color = self.ink;
            widget.corner_radius = CornerRadius::same(5);
            widget.bg_stroke = Stroke::new(1.0, self.rule);
        }
        widgets.active.bg_stroke.color = self.accent;
        visuals
    }
}

pub fn install(context: &Context) {
    let mut definitions = FontDefinitions::default();
    for (name, bytes) in [("regular", fonts::REGULAR), (BOLD, fonts::BOLD), ("fallback", fonts::FALLBACK)] {
        definitions.font_data.insert(name.to_owned(), Arc::new(FontData::from_static(bytes)));
    }
    let symbols = definitions.families.get(&FontFamily::Proportional).cloned().unwrap_or_default();
    for (family, first) in [(FontFamily::Proportional, "regular"), (FontFamily::Name(BOLD.into()), BOLD)] {
        definitions.families.insert(family, [vec![first.to_owned(), "fallback".to_owned()], symbols.clone()].concat());
    }
    context.set_fonts(definitions);
    for theme in [Theme::Light, Theme::Dark] {
        context.set_visuals_of(theme, Palette::new(theme == Theme::Dark).applied_to(theme.default_visuals()));
    }
    context.all_styles_mut(|style| {
        let sizes = [(TextStyle::Small, 12.0), (TextStyle::Body, 13.5), (TextStyle::Button, 13.5)];
        style.text_styles.extend(sizes.map(|(text, size)| (text, font(size, false))));
        style.text_styles.insert(TextStyle::Heading, font(17.0, true));
        style.spacing.item_spacing = vec2(8.0, 8.0);
        style.spacing.button_padding = vec2(9.0, 4.0);
        style.spacing.interact_size.y = 24.0;
        style.spacing.tooltip_width = 360.0;
        // Otherwise nothing shows that there is more to scroll to.
        style.spacing.scroll.dormant_handle_opacity = 0.4;
        style.interaction.selectable_labels = false;
        style.interaction.tooltip_delay = 0.25;
        style.animation_time = 0.0;
        // A blinking cursor would keep an idle window drawing.
        style.visuals.text_cursor.blink = false;
    });
}

pub fn font(size: f32, is_bold: bool) -> FontId {
    FontId::new(size, if is_bold { FontFamily::Name(BOLD.into()) } else { FontFamily::Proportional })
}

pub fn figure_style(ui: &Ui) -> Style {
    let Palette { card, ink, faint_ink, rule, .. } = Palette::of(ui);
    let is_dark = ui.visuals().dark_mode;
    let pixel = ui.pixels_per_point().recip();
    Style { paper: card, ink, faint_ink, rule, is_dark, text: 13.0, pixel, is_print: false, fills_width: false }
}
