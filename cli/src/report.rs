//! A report that is written once, and printed for a terminal or for a pull request.

use std::fmt::Display;

use crate::terminal::visible;

/// Headings, lists and tables, which can be rendered as plain text or as Markdown.
#[derive(Default)]
pub(crate) struct PrintableReport(Vec<ReportBlock>);

enum ReportBlock {
    Heading(String),
    Text(String),
    List(Vec<String>),
    /// Its head first.
    Table(Vec<Vec<String>>),
    Yaml(String),
}

impl PrintableReport {
    pub(crate) fn heading(&mut self, text: impl Display) -> &mut Self {
        self.add(ReportBlock::Heading(visible(text)))
    }

    pub(crate) fn text(&mut self, text: impl Display) -> &mut Self {
        self.add(ReportBlock::Text(visible(text)))
    }

    /// With no items, there is no heading either.
    pub(crate) fn list(&mut self, heading: &str, items: impl IntoIterator<Item: Display>) -> &mut Self {
        let items = Vec::from_iter(items.into_iter().map(visible));
        if items.is_empty() { self } else { self.heading(heading).add(ReportBlock::List(items)) }
    }

    /// With no rows, there is no head either.
    pub(crate) fn table<const N: usize>(
        &mut self,
        head: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> &mut Self {
        let rows = [head.map(str::to_owned)].into_iter().chain(rows).map(|row| row.map(visible).to_vec());
        let rows = Vec::from_iter(rows);
        if rows.len() == 1 { self } else { self.add(ReportBlock::Table(rows)) }
    }

    pub(crate) fn yaml(&mut self, text: &str) -> &mut Self {
        self.add(ReportBlock::Yaml(Vec::from_iter(text.lines().map(visible)).join("\n")))
    }

    pub(crate) fn render(&self, as_markdown: bool) -> String {
        let mut text = String::new();
        let mut previous = None;
        for block in &self.0 {
            text += match (previous, block) {
                (None, _) => "",
                (Some(&ReportBlock::Heading(_)), ReportBlock::List(_)) if !as_markdown => "\n",
                _ => "\n\n",
            };
            text += &if as_markdown { block.markdown() } else { block.plain() };
            previous = Some(block);
        }
        text
    }

    fn add(&mut self, block: ReportBlock) -> &mut Self {
        self.0.push(block);
        self
    }
}

impl ReportBlock {
    fn plain(&self) -> String {
        match self {
            Self::Heading(text) | Self::Text(text) | Self::Yaml(text) => text.clone(),
            Self::List(items) => lines(items.iter().map(|item| format!("  {item}"))),
            Self::Table(rows) => {
                let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
                let widths = Vec::from_iter((0..).map_while(width));
                let line = |row: &Vec<String>| {
                    String::from_iter(row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:width$}")))
                };
                lines(rows.iter().map(|row| line(row).trim_end().to_owned()))
            }
        }
    }

    fn markdown(&self) -> String {
        match self {
            Self::Heading(text) => format!("### {}", escape_markdown(text)),
            Self::Text(text) => escape_markdown(text),
            Self::List(items) => lines(items.iter().map(|item| format!("- {}", escape_markdown(item)))),
            Self::Table(rows) => {
                let mut all = Vec::from_iter(rows.iter().map(|row| {
                    String::from_iter(row.iter().map(|cell| format!("| {} ", escape_markdown(cell)))) + "|"
                }));
                all.insert(1, "|---".repeat(rows.first().map_or(0, Vec::len)) + "|");
                all.join("\n")
            }
            Self::Yaml(text) => format!("```yaml\n{text}\n```"),
        }
    }
}

fn lines(all: impl Iterator<Item = String>) -> String {
    Vec::from_iter(all).join("\n")
}

/// A name between backticks stays code.
fn escape_markdown(text: &str) -> String {
    let is_name = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    match Vec::from_iter(text.splitn(3, '`'))[..] {
        [before, name, after] if is_name(name) && !after.starts_with('`') => {
            format!("{}`{name}`{}", escape_all(before), escape_markdown(after))
        }
        _ => escape_all(text),
    }
}

/// Escapes all of a text from a bundle, so that it makes no link, tag, mention or table cell.
fn escape_all(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '#' | '~' | '!' | '$' => format!("\\{c}"),
        '@' => "@<!---->".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect::<String>().replace("://", "<!---->://").replace("www.", "www<!---->.")
}

/// With commas between them.
pub(crate) fn join(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_from_a_bundle_make_no_markup() {
        let cases = [
            ("the tool `send_mail`", "the tool `send_mail`"),
            ("`a b`", r"\`a b\`"),
            ("[here](x)", r"\[here\](x)"),
            ("<img>", r"\<img\>"),
            ("a | b", r"a \| b"),
            ("@team", "@<!---->team"),
            ("https://example.com", "https<!---->://example.com"),
        ];
        for (text, expected) in cases {
            assert_eq!(escape_markdown(text), expected);
        }
    }

    #[test]
    fn a_report_leaves_out_what_is_empty() {
        let mut report = PrintableReport::default();
        report.list("None", [""; 0]).table(["head"], []).list("Some", ["a", "b"]).text("End");
        assert_eq!(report.render(false), "Some\n  a\n  b\n\nEnd");
        assert_eq!(report.render(true), "### Some\n\n- a\n- b\n\nEnd");
    }
}
