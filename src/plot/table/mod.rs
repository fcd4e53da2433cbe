//! A table of results, as CSV or LaTeX.

mod latex;

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Text(Cow<'a, str>),
    Count(usize),
    Number(f64),
    /// Written with no more digits than float32 has.
    Single(f32),
    Flag(bool),
    /// Too long for a page, so LaTeX leaves its column out.
    Long(String),
    Blank,
}

impl<'a> Cell<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    fn for_csv(&self) -> Cow<'_, str> {
        match self {
            // A spreadsheet would run these as formulas.
            Self::Text(text) if text.len() > 1 && text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
                format!("'{text}").into()
            }
            Self::Text(text) => Cow::Borrowed(text),
            Self::Count(count) => count.to_string().into(),
            Self::Number(number) if number.is_finite() => number.to_string().into(),
            Self::Single(number) => format!("{number:?}").into(),
            Self::Flag(flag) => if *flag { "true" } else { "false" }.into(),
            Self::Long(text) => text.into(),
            Self::Number(_) | Self::Blank => "".into(),
        }
    }

    fn for_latex(&self) -> String {
        match self {
            Self::Text(text) => latex::escaped(text),
            Self::Number(number) if number.is_finite() => {
                format!("${number:.*}$", if *number != 0.0 && number.abs() < 0.1 { 4 } else { 2 })
            }
            Self::Flag(flag) => if *flag { "yes" } else { "no" }.to_owned(),
            _ => self.for_csv().into_owned(),
        }
    }
}

/// A table that is small enough to keep.
#[derive(Default)]
pub struct Table {
    columns: Vec<(String, Vec<Cell<'static>>)>,
}

impl Table {
    pub fn add_column(&mut self, name: &str, cells: impl IntoIterator<Item = Cell<'static>>) {
        self.insert_column(self.columns.len(), name, cells);
    }

    pub fn insert_column(&mut self, place: usize, name: &str, cells: impl IntoIterator<Item = Cell<'static>>) {
        self.columns.insert(place, (name.to_owned(), cells.into_iter().collect()));
    }

    pub fn columns(&self) -> &[(String, Vec<Cell<'static>>)] {
        &self.columns
    }

    pub(super) fn as_sheet(&self) -> Sheet<'_> {
        let names: Vec<_> = self.columns.iter().map(|(name, _)| name.as_str()).collect();
        let height = self.columns.first().map_or(0, |(_, cells)| cells.len());
        Sheet::new(&names, (0..height).map(|row| self.columns.iter().map(|(_, cells)| cells[row].clone()).collect()))
    }
}

/// Its rows are made as they are written, since attention can have millions.
pub struct Sheet<'a> {
    columns: Vec<String>,
    rows: Box<dyn Iterator<Item = Vec<Cell<'a>>> + 'a>,
    constants: Vec<(&'static str, Cell<'a>)>,
}

impl<'a> Sheet<'a> {
    pub fn new(columns: &[&str], rows: impl Iterator<Item = Vec<Cell<'a>>> + 'a) -> Self {
        Self { columns: columns.iter().map(ToString::to_string).collect(), rows: Box::new(rows), constants: Vec::new() }
    }

    /// Adds columns that are the same in every row.
    #[must_use]
    pub fn with_constants(mut self, constants: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        self.constants.extend(constants.into_iter().map(|(name, value)| (name, Cell::text(value))));
        self
    }

    /// One that is longer than a page needs the longtable package. What is the same in every row goes into comments.
    pub fn write_latex(self, out: &mut dyn Write) -> Result<()> {
        const ROWS_ON_A_PAGE: usize = 45;
        for (name, value) in &self.constants {
            writeln!(out, "% {name}: {}", value.for_csv().replace(char::is_control, " "))?;
        }
        let rows: Vec<_> = self.rows.collect();
        let has = |column: usize, test: fn(&Cell<'_>) -> bool| rows.iter().any(|row| row.get(column).is_some_and(test));
        let shown: Vec<_> =
            (0..self.columns.len()).filter(|&column| !has(column, |cell| matches!(cell, Cell::Long(_)))).collect();
        let is_text = |column| has(column, |cell| matches!(cell, Cell::Text(_)));
        let alignment: String = shown.iter().map(|&column| if is_text(column) { 'l' } else { 'r' }).collect();
        let line =
            |cell: &dyn Fn(usize) -> String| shown.iter().map(|&column| cell(column)).collect::<Vec<_>>().join(" & ");
        let (environment, end_of_head) =
            if rows.len() > ROWS_ON_A_PAGE { ("longtable", "\\endhead") } else { ("tabular", "") };
        let head = line(&|column| latex::escaped(&self.columns[column].replace('_', " ")));
        let body_line = |row: &Vec<Cell<'_>>| line(&|column| row.get(column).map(Cell::for_latex).unwrap_or_default());
        let body: Vec<_> = rows.iter().map(body_line).collect();
        if body.iter().chain([&head]).any(|line| latex::needs_unicode_command(line)) {
            writeln!(out, "{}%", latex::UNICODE_COMMAND)?;
        }
        writeln!(out, "\\begin{{{environment}}}{{{alignment}}}\n\\hline\n{head} \\\\\n\\hline{end_of_head}")?;
        for line in body {
            writeln!(out, "{line} \\\\")?;
        }
        Ok(writeln!(out, "\\hline\n\\end{{{environment}}}")?)
    }

    /// The columns' names and the rows, with the constants after the others.
    #[cfg(feature = "python")]
    pub fn into_rows(self) -> (Vec<String>, impl Iterator<Item = Vec<Cell<'a>>>) {
        let Self { mut columns, rows, constants } = self;
        columns.extend(constants.iter().map(|(name, _)| (*name).to_owned()));
        let with_constants = move |mut row: Vec<_>| {
            row.extend(constants.iter().map(|(_, value)| value.clone()));
            row
        };
        (columns, rows.map(with_constants))
    }

    pub fn write_csv(self, out: &mut dyn Write) -> Result<()> {
        let mut csv = csv::Writer::from_writer(out);
        let (names, constants): (Vec<_>, Vec<_>) = self.constants.into_iter().unzip();
        csv.write_record(self.columns.iter().map(String::as_str).chain(names))?;
        for row in self.rows {
            for cell in row.iter().chain(&constants) {
                csv.write_field(&*cell.for_csv())?;
            }
            csv.write_record(None::<&str>)?;
        }
        Ok(csv.flush()?)
    }
}
