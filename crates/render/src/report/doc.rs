//! A document as plain data, so that the terminal, Markdown and HTML all say the same thing.
//!
//! Every string is text. Escaping it is each renderer's job.

use crate::chart::{Chart, NARROW};
pub use shufflesim_model::words::{and_list, figure, in_currency, one_line, percent, plural};

#[derive(Clone, Debug, Default)]
pub struct Doc {
    /// For a file; the terminal starts with the verdict.
    pub title: String,
    pub blocks: Vec<DocBlock>,
}

#[derive(Clone, Debug)]
pub enum DocBlock {
    Verdict(Tone, String),
    Heading(String),
    Text(String),
    List(Vec<String>),
    /// Short answers, each under its question.
    Facts(Vec<(&'static str, String)>),
    /// Lines to copy as they are.
    Code(String),
    Table(Table),
    Figure(Figure),
}

#[derive(Clone, Debug)]
pub struct Figure {
    /// The stem of its file.
    pub name: &'static str,
    pub chart: Chart,
    /// The same, laid out for a phone.
    pub narrow: Chart,
    pub caption: String,
}

impl Figure {
    /// `draw` is given the width, or `None` for the chart's own.
    pub fn new(name: &'static str, caption: String, draw: impl Fn(Option<f64>) -> Chart) -> Self {
        Self { name, chart: draw(None), narrow: draw(Some(NARROW)), caption }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Good,
    Warning,
    Bad,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub columns: Vec<TableColumn>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct TableColumn {
    pub title: String,
    pub numeric: bool,
}

impl Table {
    /// A title that starts with `>` is that of a column of figures.
    pub fn new<T: AsRef<str>>(titles: &[T], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let column = |title: &T| {
            let figures = title.as_ref().strip_prefix('>');
            TableColumn { title: figures.unwrap_or(title.as_ref()).to_owned(), numeric: figures.is_some() }
        };
        Self { columns: titles.iter().map(column).collect(), rows: rows.into_iter().collect() }
    }
}

impl Doc {
    pub fn verdict(&mut self, tone: Tone, text: impl Into<String>) {
        self.blocks.push(DocBlock::Verdict(tone, text.into()));
    }

    /// The first verdict.
    pub fn lead(&self) -> Option<(Tone, &str)> {
        self.blocks.iter().find_map(|block| match block {
            DocBlock::Verdict(tone, text) => Some((*tone, text.as_str())),
            _ => None,
        })
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(DocBlock::Heading(text.into()));
    }

    pub fn text(&mut self, text: impl Into<String>) {
        self.blocks.push(DocBlock::Text(text.into()));
    }

    pub fn code(&mut self, text: impl Into<String>) {
        self.blocks.push(DocBlock::Code(text.into().replace(|c: char| c.is_control() && c != '\n', " ")));
    }

    /// Adds another document below this one.
    pub fn append(&mut self, other: Self) {
        self.blocks.extend(other.blocks);
    }

    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.blocks.push(DocBlock::Table(table));
        }
    }

    pub fn titled_figures(&mut self, title: &str, figures: impl IntoIterator<Item = Figure>) {
        let mut figures = figures.into_iter().peekable();
        if figures.peek().is_some() {
            self.heading(title);
            self.blocks.extend(figures.map(DocBlock::Figure));
        }
    }

    pub fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.blocks.iter().filter_map(|block| match block {
            DocBlock::Figure(figure) => Some(figure),
            _ => None,
        })
    }

    pub fn list(&mut self, items: Vec<String>) {
        if !items.is_empty() {
            self.blocks.push(DocBlock::List(items));
        }
    }

    /// A list under a heading, or nothing if it is empty.
    pub fn titled_list(&mut self, title: &str, items: Vec<String>) {
        if !items.is_empty() {
            self.heading(title);
            self.list(items);
        }
    }
}
