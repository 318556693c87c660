//! An audit for people.

use awl_record::events::outputs::{Judgement, Status};

use super::{Audit, Call, Period};
use crate::document::{Block, Cell, Document, Lane, Tone, cell, known, shortened, words};
use crate::reports::tone_of;

impl Audit {
    pub fn document(&self) -> Document {
        let mut document = Document::new(&self.headline, tone_of(&self.summary));
        document.push(Block::Figures(self.figures()));
        self.summary.gaps.iter().for_each(|gap| document.text(format_args!("Not fully known: {gap}."), Tone::Warning));
        if !self.timeline.is_empty() {
            document.heading("Timeline");
            document.push(Block::Timeline(self.lanes()));
        }
        self.lay_out_proposals(&mut document);

        let models = self.models.iter().map(|used| {
            let failed = if used.failed > 0 { format!(" ({} failed)", used.failed) } else { String::new() };
            let (usage, about) = (used.usage, if used.estimated { "about " } else { "" });
            let tokens = [
                usage.input.saturating_add(usage.cache_write),
                usage.cache_read,
                usage.output.saturating_add(usage.reasoning),
            ];
            let lead = [cell(used.stage.job()), cell(&used.model), cell(format_args!("{}{failed}", used.requests))];
            let credits = cell(format_args!("{about}{}", words::amount(used.credits)));
            lead.into_iter().chain(tokens.map(|tokens| cell(words::whole(tokens)))).chain([credits]).collect()
        });
        document.table("Cost", &["Job", "Model", ">Requests", ">Input", ">Cached", ">Output", ">Credits"], models);

        let hosts = self.hosts.iter().map(|host| {
            let port = host.access.port.map(|port| format!(":{port}")).unwrap_or_default();
            let remedy = host.access.remedy.as_ref().map(|remedy| format!("; {remedy}")).unwrap_or_default();
            let decision = host.access.refused.map_or(cell("allowed").tone(Tone::Good), |why| {
                cell(format_args!("blocked: {why}{remedy}")).tone(Tone::Bad)
            });
            vec![
                cell(format_args!("{}{port}", host.access.host)),
                decision,
                known(host.count, words::whole),
                known(host.bytes, words::whole),
            ]
        });
        document.table("Hosts", &["Host", "Decision", ">Times", ">Bytes"], hosts);

        let withheld = self.withheld.iter();
        let withheld = withheld
            .map(|it| vec![cell(&it.item), known(it.author.clone(), |name| name), cell(&it.tool), cell(&it.reason)]);
        document.table("Withheld from the agent", &["Item", "Author", "Tool", "Why"], withheld);

        if !self.notes.is_empty() {
            document.heading("Notes");
            self.notes.iter().for_each(|note| document.text(format_args!("· {note}"), Tone::Plain));
        }
        self.lay_out_conversation(&mut document);
        document
    }

    fn figures(&self) -> Vec<(&'static str, Cell)> {
        let (run, listing) = (&self.summary, &self.summary.listing);
        let attempt = if listing.attempt > 1 { format!(", attempt {}", listing.attempt) } else { String::new() };
        let mut figures = vec![
            ("Run", cell(format_args!("{} {}{attempt}", listing.repository, listing.id)).link(&listing.url)),
            ("Started", cell(format_args!("{} UTC", words::moment(listing.created_at)))),
            ("Trigger", cell(format_args!("{} by {} on {}", listing.event, listing.actor, listing.branch))),
        ];
        let engine = run.activity.as_ref().and_then(|it| it.engine.as_ref().zip(it.model.as_ref()));
        figures.extend(engine.map(|(engine, model)| ("Engine", cell(format_args!("{engine} on {model}")))));
        figures.extend([
            ("Duration", known(listing.duration_seconds, words::duration)),
            ("Turns", known(run.spend, |spend| words::whole(spend.turns))),
            ("Tokens", known(run.spend, |spend| words::whole(spend.tokens))),
            ("Credits", known(run.credits(), words::credits_and_dollars)),
        ]);
        figures.extend(run.billed_minutes.map(|minutes| ("Billed minutes", cell(minutes))));
        figures
    }

    fn lanes(&self) -> Vec<Lane> {
        let origin = self.timeline.iter().map(|period| period.started_at).min().unwrap_or_default();
        let offset = |time: jiff::Timestamp| time.duration_since(origin).as_secs_f64();
        let lane = |Period { name, started_at, completed_at, conclusion }: &Period| {
            let during = |call: &&Call| name.ends_with("agent") && (*started_at..=*completed_at).contains(&call.at);
            let tone = match conclusion.as_deref() {
                Some("success") => Tone::Good,
                Some("failure" | "timed_out") => Tone::Bad,
                _ => Tone::Quiet,
            };
            let marks = self
                .calls
                .iter()
                .filter(during)
                .map(|call| (offset(call.at), cell(call.label()).tone(call.tone())))
                .collect();
            Lane::new(name, offset(*started_at), offset(*completed_at), tone, marks)
        };
        self.timeline.iter().map(lane).collect()
    }

    fn lay_out_proposals(&self, document: &mut Document) {
        let proposals = self.proposals.iter().map(|proposal| {
            let Some(receipt) = &proposal.receipt else {
                return vec![
                    cell(&proposal.tool),
                    cell(&proposal.summary),
                    cell("not reached").tone(Tone::Quiet),
                    cell(""),
                ];
            };
            let tone = match receipt.status {
                Status::Applied | Status::InPlace => Tone::Good,
                Status::Blocked | Status::Failed => Tone::Bad,
                Status::Staged | Status::Noted | Status::Skipped => Tone::Quiet,
            };
            let details: Vec<&str> = receipt.url.iter().chain(&receipt.notes).map(String::as_str).collect();
            let summary = cell(&receipt.summary).link(receipt.url.as_deref().unwrap_or_default());
            vec![cell(&proposal.tool), summary, cell(receipt.status.word()).tone(tone), cell(details.join("; "))]
        });
        let refused = self
            .refused
            .iter()
            .map(|it| vec![cell(&it.tool), cell(""), cell("refused").tone(Tone::Warning), cell(&it.reason)]);
        document.table("Proposals", &["Type", "Proposal", "Result", "Details"], proposals.chain(refused));
        for verdict in &self.verdicts {
            let (word, tone) = match verdict.judgement {
                Judgement::Clean => ("clean", Tone::Good),
                Judgement::Threat => ("a threat", Tone::Bad),
                Judgement::Forbidden => ("stopped by a fixed check", Tone::Bad),
                Judgement::Broken => ("none, because the detector failed", Tone::Warning),
            };
            let reasons: String = verdict.reasons.iter().map(|reason| format!(" {reason}")).collect();
            document.text(format_args!("Verdict: {word}.{reasons}"), tone);
        }
    }

    fn lay_out_conversation(&self, document: &mut Document) {
        if self.prompt.is_some() || !self.calls.is_empty() {
            document.heading(format_args!("The agent's work: {}", words::count(self.calls.len(), "tool call")));
        }
        if let Some(prompt) = &self.prompt {
            document.verbatim(cell(format_args!("Prompt ({})", words::count(prompt.len(), "byte"))), prompt);
        }
        for (number, call) in (1..).zip(&self.calls) {
            let (asked, took) = (call.request(), call.seconds.map_or("no result".into(), words::duration));
            let whole = if asked.contains('\n') || asked.chars().count() > LABEL_WIDTH {
                format!("{asked}\n\n")
            } else {
                String::new()
            };
            let heading = cell(format_args!("{number}. {} ({took})", call.label())).tone(call.tone());
            document.verbatim(heading, &format!("{whole}{}", call.output));
        }
        if let Some(words) = &self.last_words {
            document.verbatim(cell("Last words"), words);
        }
    }
}

const LABEL_WIDTH: usize = 120;

impl Call {
    fn request(&self) -> String {
        self.command().map_or_else(|| self.arguments.to_string(), str::to_owned)
    }

    fn label(&self) -> String {
        let failed = if self.ok == Some(false) { " failed" } else { "" };
        format!("{}{failed}: {}", self.tool, shortened(&self.request(), LABEL_WIDTH))
    }

    fn tone(&self) -> Tone {
        if self.ok == Some(true) { Tone::Plain } else { Tone::Bad }
    }
}
