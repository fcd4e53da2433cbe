//! Many figures in one folder, with a page that shows them all.

use std::collections::HashSet;

use anyhow::Result;
use rayon::prelude::*;

use super::svg::escaped;
use super::{FontWarning, file_names, save_as};
use crate::common::output::OutputFolder;
use crate::plot::{Figure, Format, Paper};

const INDEX: &str = "index.html";
const HEAD: &str = "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>Figures</title>\n<style>\
    body { font: 16px/1.4 sans-serif; max-width: 46em; margin: 2em auto; padding: 0 1em; color: #1a1d23; background: white } \
    section { border-top: 1px solid #cdd1d8; margin-top: 2em; padding-top: 1em } img { max-width: 100%; zoom: 1.3 } a { margin-right: 1em }\
    </style>\n<h1>Figures</h1>";

/// Writes each figure in every format, and `index.html`. Figures of one name are numbered.
pub fn save_with_index(figures: &[&Figure], paper: Paper, folder: &OutputFolder) -> Result<FontWarning> {
    let mut taken = HashSet::new();
    let name_of = |figure: &&Figure| {
        let numbered = (2..).map(|number| format!("{}-{number}", figure.name));
        [figure.name.clone()].into_iter().chain(numbered).find(|name| taken.insert(name.to_lowercase()))
    };
    let named: Vec<_> = figures.iter().filter_map(name_of).zip(figures).collect();
    let files = named.iter().flat_map(|(name, figure)| file_names([name], figure.formats()));
    folder.reserve(files.chain([INDEX.to_owned()]))?;
    let saved = named.par_iter().map(|(name, figure)| save_as(name, figure.formats(), figure, paper, folder));
    let warnings: Vec<_> = saved.collect::<Result<_>>()?;
    folder.write(INDEX, |out| {
        writeln!(out, "{HEAD}")?;
        for (name, figure) in &named {
            let (title, has_picture) = (escaped(&figure.title), figure.formats().contains(&Format::Svg));
            writeln!(out, "<section>")?;
            // Any other picture has these in it.
            if paper.is_bare || !has_picture {
                let [note, caption] = [&figure.note, &figure.provenance.caption()].map(|text| escaped(text));
                writeln!(out, "<h2>{title}</h2>\n<p>{note}</p>\n<p>{caption}</p>")?;
            }
            if has_picture {
                writeln!(out, "<img src=\"{}\" alt=\"{title}\">", Format::Svg.file_name(name))?;
            }
            let link = |&format: &Format| format!("<a href=\"{0}\">{0}</a>", format.file_name(name));
            writeln!(out, "<p>{}</p>\n</section>", String::from_iter(figure.formats().iter().map(link)))?;
        }
        Ok(())
    })?;
    Ok(warnings.into_iter().flatten().next())
}
