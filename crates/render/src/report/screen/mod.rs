//! A command's answer on one screen. Every answer has the same parts, so that a reader knows where to look.

mod advice;
mod comparison;
mod fleet;
mod inspection;
mod next_run;
mod sizing;
mod sureness;

pub use advice::{advice, choice_to_show};
pub use comparison::comparison;
pub use fleet::fleet;
pub use inspection::inspection;
pub use next_run::next_run;
pub use sizing::sizing;

use super::commands::Commands;
use super::doc::{Tone, one_line};
use super::terminal::paint;
use textwrap::{Options, WordSplitter};

/// The longest label, and a gap.
const LABEL_COLUMNS: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Happened,
    Why,
    Action,
    Sure,
    Surer,
}

impl Part {
    fn label(self) -> &'static str {
        match self {
            Self::Happened => "What happened",
            Self::Why => "Why",
            Self::Action => "What to do",
            Self::Sure => "How sure",
            Self::Surer => "To be surer",
        }
    }
}

#[derive(Clone, Debug)]
enum Paragraph {
    Text(String),
    Item(String),
    /// Lines to copy, which are never wrapped.
    Code(String),
}

/// What happened, why, what to do, how sure that is, and what would make it surer.
#[derive(Clone, Debug)]
pub struct Screen {
    tone: Tone,
    headline: String,
    parts: std::collections::BTreeMap<Part, Vec<Paragraph>>,
    footer: Vec<String>,
}

impl Screen {
    fn new(tone: Tone, headline: impl Into<String>) -> Self {
        Self { tone, headline: headline.into(), parts: Default::default(), footer: Vec::new() }
    }

    /// Carries on the part's last paragraph, if that is text.
    fn say(&mut self, part: Part, text: impl AsRef<str>) {
        match (text.as_ref().trim(), self.parts.get_mut(&part).and_then(|all| all.last_mut())) {
            ("", _) => {}
            (text, Some(Paragraph::Text(last))) => *last += &format!(" {text}"),
            (text, _) => self.add(part, Paragraph::Text(text.into())),
        }
    }

    fn add(&mut self, part: Part, paragraph: Paragraph) {
        self.parts.entry(part).or_default().push(paragraph);
    }

    fn paste(&mut self, commands: Option<Commands>) {
        if let Some(commands) = commands {
            self.say(Part::Action, commands.lead);
            self.add(Part::Action, Paragraph::Code(commands.apply.clone()));
            self.say(Part::Action, commands.notes());
        }
    }

    /// A query is set apart, to be copied.
    fn measure_by(&mut self, how: &str) {
        if how.trim_start().starts_with("SELECT") {
            self.say(Part::Surer, "Run this query, save its result as CSV, and add --keys FILE:");
            self.add(Part::Surer, Paragraph::Code(how.trim().into()));
            let stand_ins = ["_groupingexpression", "rows_before_the_shuffle"].into_iter();
            for name in stand_ins.filter(|name| how.contains(name)) {
                self.say(Part::Surer, format!("Put your own in place of {name}."));
            }
        } else {
            self.say(Part::Surer, how);
        }
    }

    /// Adds a line below the answer, such as where its report is.
    pub fn below(&mut self, text: impl Into<String>) {
        self.footer.push(text.into());
    }

    /// For a terminal of this many columns, with or without colours.
    pub fn to_text(&self, colour: bool, columns: usize) -> String {
        // A setting's name or a path stays whole, so that it can be copied.
        let options = Options::new(columns).break_words(false).word_splitter(WordSplitter::NoHyphenation);
        let wrap = |text: &str, first: &str, rest: &str| {
            textwrap::fill(&one_line(text), options.clone().initial_indent(first).subsequent_indent(rest)) + "\n"
        };
        let mut out =
            String::from_iter(wrap(&self.headline, "", "").lines().map(|it| paint(Some(self.tone), it, colour)));
        out.push('\n');
        let indent = " ".repeat(LABEL_COLUMNS);
        for (part, paragraphs) in &self.parts {
            for (at, paragraph) in paragraphs.iter().enumerate() {
                let label = format!("{:LABEL_COLUMNS$}", if at == 0 { part.label() } else { "" });
                out += &match paragraph {
                    Paragraph::Text(text) => wrap(text, &label, &indent),
                    Paragraph::Item(text) => wrap(text, &format!("{label}- "), &format!("{indent}  ")),
                    Paragraph::Code(code) => code.lines().map(|it| format!("{indent}  {}\n", one_line(it))).collect(),
                };
            }
        }
        out.extend((!self.footer.is_empty()).then_some('\n'));
        out.extend(self.footer.iter().map(|text| wrap(text, "", "")));
        out
    }
}
