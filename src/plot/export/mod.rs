//! Figures as files: plotters draws the scene as SVG, from which resvg makes the PNG and krilla the PDF.

mod index;
mod lettering;
mod svg;

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use ecolor::Color32;
use emath::{Rect, Vec2};
use krilla::metadata::Metadata;
use krilla_svg::SurfaceExt;
use rayon::prelude::*;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg;

pub use index::save_with_index;

use super::{Figure, Format, Mark, Paper, Scene, Style};
use crate::common::files::write_whole;
use crate::common::output::OutputFolder;

/// Names the scripts in a picture that no font has, if there are any.
pub type FontWarning = Option<String>;

/// The format follows from the extension.
pub fn save(figure: &Figure, paper: Paper, path: &Path) -> Result<FontWarning> {
    let format = Format::of(path, figure)?;
    let page = Page::new(figure, paper);
    write_whole(path, |out| page.write(format, out))?;
    Ok(page.font_warning())
}

/// Writes `folder/<figure's name>` in every format.
pub fn save_all(figure: &Figure, paper: Paper, folder: &OutputFolder) -> Result<FontWarning> {
    save_as(&figure.name, figure.formats(), figure, paper, folder)
}

pub fn save_as(
    name: &str,
    formats: &[Format],
    figure: &Figure,
    paper: Paper,
    folder: &OutputFolder,
) -> Result<FontWarning> {
    let page = Page::new(figure, paper);
    formats.par_iter().try_for_each(|&format| folder.write(&format.file_name(name), |out| page.write(format, out)))?;
    Ok(page.font_warning())
}

/// Each of the names with each format's extension.
pub fn file_names(names: impl IntoIterator<Item: AsRef<str>>, formats: &[Format]) -> Vec<String> {
    names.into_iter().flat_map(|name| formats.iter().map(move |format| format.file_name(name.as_ref()))).collect()
}

/// A figure laid out for print, one unit to a point. It serves every format.
pub struct Page<'a> {
    figure: &'a Figure,
    pub scene: Scene,
    pub size: Vec2,
    /// Of all its text, for the SVG and the PNG.
    outlines: OnceLock<String>,
}

impl<'a> Page<'a> {
    pub fn new(figure: &'a Figure, paper: Paper) -> Self {
        let (scene, size) = figure.page(paper);
        Self { figure, scene, size, outlines: OnceLock::new() }
    }

    pub fn font_warning(&self) -> FontWarning {
        self.scene.font_warning().filter(|_| self.figure.formats().contains(&Format::Pdf))
    }

    pub fn write(&self, format: Format, out: &mut dyn std::io::Write) -> Result<()> {
        match format {
            Format::Csv => self.figure.sheet().write_csv(out),
            Format::Latex => self.figure.sheet().write_latex(out),
            Format::Svg => Ok(out.write_all(self.svg()?.as_bytes())?),
            Format::Pdf => Ok(out.write_all(&self.pdf()?)?),
            Format::Png => self.write_png(out),
        }
    }

    fn outlines(&self) -> &str {
        self.outlines.get_or_init(|| lettering::outlines(&self.scene))
    }

    /// The shapes on `background`, and above them `letters`.
    fn tree(&self, background: &str, letters: &str) -> Result<usvg::Tree> {
        let document = svg::document(&self.scene, self.size, background, letters)?;
        usvg::Tree::from_str(&document, &usvg::Options::default()).context("cannot draw the figure")
    }

    fn description(&self) -> String {
        let fields = self.figure.provenance.fields();
        Vec::from_iter(fields.iter().map(|(name, value)| format!("{name}: {value}"))).join("; ")
    }

    /// Letters are outlines, so that no font is needed, under invisible text that can be searched and selected.
    fn svg(&self) -> Result<String> {
        let background = svg::background(&self.scene, self.size)?;
        let options = usvg::WriteOptions { coordinates_precision: 2, transforms_precision: 4, ..Default::default() };
        let outlined = self.tree(&background, self.outlines())?.to_string(&options);
        let content = svg::content_of(&outlined)?;
        let Vec2 { x: width, y: height } = self.size;
        let [title, description] =
            [&self.figure.title, &self.description()].map(|text| svg::escaped(&Style::print().label(text).text));
        Ok(format!(
            "<svg width=\"{width}pt\" height=\"{height}pt\" viewBox=\"0 0 {width} {height}\" {}>\n\
             <title>{title}</title>\n<desc>{description}</desc>{content}<g fill-opacity=\"0\">{}</g>\n</svg>\n",
            svg::NAMESPACES,
            svg::text_layer(&self.scene)?
        ))
    }

    fn pdf(&self) -> Result<Vec<u8>> {
        let size = krilla::geom::Size::from_wh(self.size.x, self.size.y).context("the figure is empty")?;
        let mut document = krilla::Document::new();
        let metadata = Metadata::new().title(self.figure.title.clone()).description(self.description());
        document.set_metadata(metadata.creator("Headscope".to_owned()));
        let mut page = document.start_page_with(krilla::page::PageSettings::new(size));
        let mut surface = page.surface();
        let shapes = self.tree(&svg::background(&self.scene, self.size)?, "")?;
        surface.draw_svg(&shapes, size, krilla_svg::SvgSettings::default());
        lettering::write_into_pdf(&self.scene, &mut surface);
        surface.finish();
        page.finish();
        document.finish().map_err(|error| anyhow!("cannot make the PDF: {error:?}"))
    }

    /// Opaque RGBA, with `scale` pixels to a point.
    pub fn pixels(&self, scale: f32) -> Result<Pixmap> {
        let size = (self.size * scale).max(Vec2::splat(1.0));
        let mut pixmap = Pixmap::new(size.x as u32, size.y as u32).context("the figure is too large")?;
        let (pixels, _) = pixmap.data_mut().as_chunks_mut();
        pixels.fill(self.scene.style.paper.to_array());
        // Painted here, so that every cell has sharp edges.
        for mark in &self.scene.marks {
            if let Mark::Cells(rect, colours, columns) = mark {
                paint_cells(pixels, size.x as usize, *rect * scale, colours, *columns);
            }
        }
        let tree = self.tree("", self.outlines())?;
        resvg::render(&tree, Transform::from_scale(scale, scale), &mut pixmap.as_mut());
        Ok(pixmap)
    }

    fn write_png(&self, out: &mut dyn std::io::Write) -> Result<()> {
        const DOTS_PER_METRE: u32 = 11_811;
        let pixmap = self.pixels(Style::PRINT_DOTS_PER_POINT)?;
        let mut encoder = svg::png_encoder(out, pixmap.width(), pixmap.height());
        let density = png::PixelDimensions { xppu: DOTS_PER_METRE, yppu: DOTS_PER_METRE, unit: png::Unit::Meter };
        encoder.set_pixel_dims(Some(density));
        encoder.add_itxt_chunk("Title".to_owned(), self.figure.title.clone())?;
        encoder.add_itxt_chunk("Description".to_owned(), self.description())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixmap.data())?;
        Ok(writer.finish()?)
    }
}

fn paint_cells(pixels: &mut [[u8; 4]], width: usize, rect: Rect, colours: &[Color32], columns: usize) {
    let [left, top, right, bottom] =
        [rect.left(), rect.top(), rect.right(), rect.bottom()].map(|edge| edge.round() as usize);
    for (y, line) in pixels.chunks_mut(width).take(bottom).skip(top).enumerate() {
        let row = &colours[y * (colours.len() / columns) / (bottom - top) * columns..];
        for (x, pixel) in line.iter_mut().take(right).skip(left).enumerate() {
            *pixel = row[x * columns / (right - left)].to_array();
        }
    }
}
