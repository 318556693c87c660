//! A document as one web page with no script and nothing to fetch. Its own policy forbids both as well.

use super::{Block, Cell, Chart, Document, Lane, Table, Tone, words};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const STYLE: &str = include_str!("page.css");

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Quiet => "quiet",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }
}

impl Document {
    pub fn to_html(&self) -> String {
        let (headline, tone) = (escape(&self.headline), self.tone.class());
        let body = each(&self.blocks, block);
        format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{headline}</title>
<style>{STYLE}</style>
<main>
<h1 class="{tone}">{headline}</h1>
{body}</main>
</html>
"#
        )
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn each<T>(items: impl IntoIterator<Item = T>, render: impl Fn(T) -> String) -> String {
    items.into_iter().map(render).collect()
}

fn inline(cell: &Cell) -> String {
    let (text, tone) = (escape(&cell.text), cell.tone.class());
    match &cell.link {
        Some(url) => format!(r#"<a href="{}" rel="noreferrer">{text}</a>"#, escape(url)),
        None if cell.tone == Tone::Plain => text,
        None => format!(r#"<span class="{tone}">{text}</span>"#),
    }
}

fn block(block: &Block) -> String {
    let html = match block {
        Block::Heading(text) => format!("<h2>{}</h2>", escape(text)),
        Block::Text(cell) => format!("<p>{}</p>", inline(cell)),
        Block::Figures(figures) => {
            format!(
                "<dl>{}</dl>",
                each(figures, |(label, cell)| format!("<div><dt>{label}</dt><dd>{}</dd></div>", inline(cell)))
            )
        }
        Block::Table(found) => table(found),
        // A browser drops a line end that directly follows the tag, so one is given for it to drop.
        Block::Verbatim(label, text) => {
            format!("<details><summary>{}</summary><pre>\n{}</pre></details>", inline(label), escape(text))
        }
        Block::Diff(diff) => {
            let line =
                |line: &str| inline(&Cell { text: line.into(), tone: Tone::of_diff(line), ..Cell::default() }) + "\n";
            format!("<pre>{}</pre>", each(diff.lines(), line))
        }
        Block::Timeline(lanes) => timeline(lanes),
        Block::Chart(found) => chart(found),
    };
    html + "\n"
}

fn table(table: &Table) -> String {
    let class = |is_number| if is_number { r#" class="number""# } else { "" };
    let head = each(table.titles(), |(title, is_number)| format!("<th{}>{title}</th>", class(is_number)));
    let data = |(cell, (_, is_number)): (&Cell, (&str, bool))| {
        let bar = cell.share.map(|share| format!(r#" style="--share:{:.0}%""#, share * 100.0)).unwrap_or_default();
        format!("<td{}{bar}>{}</td>", class(is_number), inline(cell))
    };
    let rows = each(&table.rows, |row| format!("<tr>{}</tr>\n", each(row.iter().zip(table.titles()), data)));
    format!(r#"<div class="table"><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>"#)
}

fn timeline(lanes: &[Lane]) -> String {
    let total = lanes.iter().map(|lane| lane.end).fold(f64::EPSILON, f64::max);
    let place = |seconds: f64| format!("{:.2}%", (seconds / total * 100.0).clamp(0.0, 100.0));
    let lanes = each(lanes, |Lane { label, start, end, tone, marks }| {
        let marks = each(marks, |(at, cell)| {
            format!(
                r#"<i class="{}" style="left:{}" title="{}"></i>"#,
                cell.tone.class(),
                place(*at),
                escape(&cell.text)
            )
        });
        let bar =
            format!(r#"<b class="{}" style="left:{};width:{}"></b>"#, tone.class(), place(*start), place(end - start));
        format!("<span>{}</span><div>{bar}{marks}</div><span>{}</span>\n", escape(label), words::duration(end - start))
    });
    format!(r#"<div class="timeline">{lanes}</div>"#)
}

fn chart(Chart { title, series, columns }: &Chart) -> String {
    let tallest = columns.iter().map(|(_, values)| values.iter().sum()).fold(f64::EPSILON, f64::max);
    let bars = each(columns, |(label, values)| {
        let tip = each(series.iter().zip(values), |((name, _), value)| format!("\n{name}: {}", words::figure(*value)));
        let parts = each(series.iter().zip(values), |((_, tone), value)| {
            format!(r#"<b class="{}" style="height:{:.1}%"></b>"#, tone.class(), value / tallest * 100.0)
        });
        format!(r#"<div title="{}{tip}">{parts}</div>"#, escape(label))
    });
    let legend = each(series, |(name, tone)| format!(r#"<span><b class="{}"></b>{name}</span>"#, tone.class()));
    let ends = each([columns.first(), columns.last()].into_iter().flatten(), |(label, _)| {
        format!("<span>{}</span>", escape(label))
    });
    let top = words::figure(tallest);
    format!(
        r#"<figure><figcaption><strong>{title}</strong>{legend}</figcaption><small>{top}</small>
<div class="columns" role="img" aria-label="{title}">{bars}</div><div class="axis">{ends}</div></figure>"#
    )
}
