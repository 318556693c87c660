//! Decides whether a Bash script runs only the commands that `tools.bash` lists.
//!
//! It errs towards refusing: syntax that can turn data into a command, such as arithmetic, is not allowed at all.

use std::time::Duration;

use brush_parser::ast::{
    AndOr, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, SimpleCommand, Word,
};
use brush_parser::word::{self, ParameterExpr, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};

/// Runs before a checked script. These builtins take a variable's name, whose subscript Bash evaluates; the programs
/// of the same names do not.
pub(super) const PRELUDE: &str = "enable -n printf test [; ";

/// They do nothing outside the shell, and lists of commands are awkward without them.
const ALWAYS_ALLOWED: [&str; 5] = ["cd", "true", "false", ":", "exit"];

/// Other variables can make an allowed program run another, as `GIT_PAGER` and `LD_PRELOAD` do.
const HARMLESS_VARIABLES: [&str; 8] =
    ["CI", "LANG", "LC_ALL", "NODE_ENV", "NO_COLOR", "RUST_BACKTRACE", "RUST_LOG", "TZ"];

/// The parser recurses at each of these and backtracks, so it gets a bounded number, a deep stack and a time limit.
const OPENERS: [&str; 7] = ["(", "{", "`", "if ", "do ", "case ", "!"];
const OPENER_LIMIT: usize = 2000;
const STACK_BYTES: usize = 256 << 20;
const PARSING_TIME: Duration = Duration::from_secs(10);

/// Why a script is not run.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("`{0}` is not an allowed command")]
    Command(String),
    #[error("{0} cannot be checked against the list")]
    Syntax(&'static str),
    #[error("`{0}` cannot be set; give variables of your own a lower-case name, in a statement by itself")]
    Variable(String),
    #[error("the workflow has no `tools.edit`, so output cannot be sent to `{0}`")]
    Write(String),
    #[error("the command does not parse: {0}")]
    Unparsed(String),
}

type Checked<T = ()> = Result<T, Refusal>;

pub(super) async fn check(script: &str, patterns: &[String], may_write: bool) -> Checked {
    const TANGLED: Refusal = Refusal::Syntax("so involved a command");
    let spaced = script.replace(['\t', '\n', ';'], " ");
    if OPENERS.iter().map(|opener| spaced.matches(opener).count()).sum::<usize>() > OPENER_LIMIT {
        return Err(TANGLED);
    }
    let (list, script) =
        (List { patterns: patterns.iter().map(|text| words(text)).collect(), may_write }, script.to_owned());
    let (sender, checked) = tokio::sync::oneshot::channel();
    let parser = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(list.script(&script)));
    parser.map_err(|error| Refusal::Unparsed(error.to_string()))?;
    tokio::time::timeout(PARSING_TIME, checked).await.ok().and_then(Result::ok).unwrap_or(Err(TANGLED))
}

/// A pattern's words. `git add`, `git add *` and `git add:*` all allow any further arguments.
fn words(pattern: &str) -> Vec<String> {
    let tokens = brush_parser::tokenize_str(pattern.trim().trim_end_matches(" *")).unwrap_or_default();
    let words = tokens.iter().take_while(|token| matches!(token, brush_parser::Token::Word(..)));
    words.map(|token| brush_parser::unquote_str(token.to_str())).collect()
}

fn word_matches(pattern: &str, word: &str) -> bool {
    if pattern == word || pattern.strip_suffix(":*") == Some(word) {
        return true;
    }
    let Some((head, tail)) = pattern.rsplit_once('*') else { return false };
    let mut pieces = head.split('*');
    let middle = word.strip_suffix(tail).and_then(|word| word.strip_prefix(pieces.next()?));
    let fits =
        middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some();
    // `scripts/*` must not reach outside that folder, in any spelling that Bash would expand.
    fits && !(pattern.contains('/') && (word.contains("..") || word.contains('{')))
}

struct List {
    patterns: Vec<Vec<String>>,
    may_write: bool,
}

impl List {
    fn script(&self, script: &str) -> Checked {
        let program = Parser::new(script.as_bytes(), &options()).parse_program();
        let program = program.map_err(|error| Refusal::Unparsed(error.to_string()))?;
        program.complete_commands.iter().try_for_each(|list| self.list(list))
    }

    fn list(&self, list: &CompoundList) -> Checked {
        let pipelines = list.0.iter().flat_map(|item| {
            let rest = item.0.additional.iter().map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
            std::iter::once(&item.0.first).chain(rest)
        });
        pipelines.flat_map(|pipeline| &pipeline.seq).try_for_each(|command| match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.compound(compound)?;
                redirects.iter().flat_map(|list| &list.0).try_for_each(|redirect| self.redirect(redirect))
            }
            Command::Function(_) => Err(Refusal::Syntax("a function")),
            Command::ExtendedTest(..) => Err(Refusal::Syntax("`[[ ]]`")),
        })
    }

    fn compound(&self, compound: &CompoundCommand) -> Checked {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::ForClause(each) => {
                own_variable(&each.variable_name)?;
                each.values.iter().flatten().try_for_each(|value| self.word(value).map(drop))?;
                self.list(&each.body.list)
            }
            CompoundCommand::IfClause(choice) => {
                let others =
                    choice.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&choice.condition, &choice.then].into_iter().chain(others).try_for_each(|list| self.list(list))
            }
            CompoundCommand::WhileClause(repeat) | CompoundCommand::UntilClause(repeat) => {
                self.list(&repeat.0).and_then(|()| self.list(&repeat.1.list))
            }
            CompoundCommand::CaseClause(_) => Err(Refusal::Syntax("`case`")),
            CompoundCommand::Coprocess(_) => Err(Refusal::Syntax("`coproc`")),
            CompoundCommand::Arithmetic(_) | CompoundCommand::ArithmeticForClause(_) => {
                Err(Refusal::Syntax("arithmetic"))
            }
        }
    }

    fn simple(&self, command: &SimpleCommand) -> Checked {
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            let Item::AssignmentWord(assignment, _) = item else {
                self.item(item)?;
                continue;
            };
            let (AssignmentName::VariableName(name), AssignmentValue::Scalar(value)) =
                (&assignment.name, &assignment.value)
            else {
                return Err(Refusal::Syntax("an array"));
            };
            self.word(value)?;
            match &command.word_or_name {
                _ if HARMLESS_VARIABLES.contains(&name.as_str()) => {}
                Some(_) => return Err(Refusal::Variable(name.clone())),
                None => own_variable(name)?,
            }
        }
        let mut words = command.word_or_name.iter().map(|name| self.word(name)).collect::<Checked<Vec<_>>>()?;
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            words.extend(self.item(item)?);
        }
        let Some(name) = &command.word_or_name else { return Ok(()) };
        let starts_with = |pattern: &Vec<String>| {
            let fits = |(pattern, word): (&String, &Option<String>)| {
                word.as_ref().is_some_and(|word| word_matches(pattern, word))
            };
            (1..=words.len()).contains(&pattern.len()) && pattern.iter().zip(&words).all(fits)
        };
        if words[0].as_deref().is_some_and(|name| ALWAYS_ALLOWED.contains(&name))
            || self.patterns.iter().any(starts_with)
        {
            return Ok(());
        }
        let shown: Vec<_> = words.iter().take(3).map_while(Option::as_deref).collect();
        Err(Refusal::Command(if shown.is_empty() { name.value.clone() } else { shown.join(" ") }))
    }

    /// Checks an item, and gives it as an argument if it is one.
    fn item(&self, item: &Item) -> Checked<Option<Option<String>>> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => self.word(word).map(Some),
            Item::IoRedirect(redirect) => self.redirect(redirect).map(|()| None),
            Item::ProcessSubstitution(_, subshell) => self.list(&subshell.list).map(|()| Some(None)),
        }
    }

    fn redirect(&self, redirect: &IoRedirect) -> Checked {
        match redirect {
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => Ok(()),
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => self.list(&subshell.list),
            IoRedirect::File(_, IoFileRedirectKind::Read, IoFileRedirectTarget::Filename(word))
            | IoRedirect::HereString(_, word) => self.word(word).map(drop),
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(word)) => {
                // Bash expands any other word here twice.
                let is_descriptor = word.value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
                if is_descriptor { Ok(()) } else { Err(Refusal::Syntax("`>&` before a file's name")) }
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::Filename(word)) | IoRedirect::OutputAndError(word, _) => {
                let is_scratch =
                    |path: &str| path == "/dev/null" || (path.starts_with("/tmp/gh-aw/") && !path.contains(".."));
                let allowed = self.word(word)?.is_some_and(|path| is_scratch(&path)) || self.may_write;
                if allowed { Ok(()) } else { Err(Refusal::Write(word.value.clone())) }
            }
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                let text = &document.doc.value;
                // Bash joins such lines before it looks for the document's end, and the parser does not.
                if text.contains("\\\n") {
                    return Err(Refusal::Syntax("a continued line in a here-document with an unquoted delimiter"));
                }
                self.pieces(text, &word::parse_heredoc(text, &options()).map_err(unparsed)?, true).map(drop)
            }
            IoRedirect::HereDocument(_, document) if document.here_end.value.contains('$') => {
                Err(Refusal::Syntax("`$` in a here-document's delimiter"))
            }
            IoRedirect::HereDocument(..) => Ok(()),
        }
    }

    /// Checks the commands inside a word, and gives its text unless that is only known when it runs.
    fn word(&self, word: &Word) -> Checked<Option<String>> {
        // `{name}>file` assigns to a variable, whose subscript Bash evaluates.
        if word.value.starts_with('{') && word.value.ends_with('}') && word.value.contains('[') {
            return Err(Refusal::Syntax("a subscript in braces"));
        }
        self.pieces(&word.value, &word::parse(&word.value, &options()).map_err(unparsed)?, false)
    }

    fn pieces(&self, source: &str, pieces: &[WordPieceWithSource], quoted: bool) -> Checked<Option<String>> {
        let mut literal = Some(String::new());
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let text = match piece {
                // What the parser left as text, Bash might still expand.
                WordPiece::Text(text) if text.contains('`') || may_expand(text, source.get(*end_index..)) => {
                    return Err(Refusal::Syntax("that expansion"));
                }
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => Some(text.clone()),
                WordPiece::EscapeSequence(escape) => escape.get(1..).filter(|_| !quoted).map(str::to_owned),
                WordPiece::DoubleQuotedSequence(inner) => self.pieces(source, inner, true)?,
                WordPiece::AnsiCQuotedText(_) | WordPiece::TildeExpansion(_) => None,
                WordPiece::CommandSubstitution(script) => self.script(script).map(|()| None)?,
                WordPiece::ParameterExpansion(expansion) => {
                    plain_expansion(expansion, source.get(*start_index..*end_index).unwrap_or("$$("))?;
                    None
                }
                WordPiece::BackquotedCommandSubstitution(_) => {
                    return Err(Refusal::Syntax("a backquote (write `$( )`)"));
                }
                WordPiece::GettextDoubleQuotedSequence(_) => return Err(Refusal::Syntax("`$\" \"`")),
                WordPiece::ArithmeticExpression(_) => return Err(Refusal::Syntax("arithmetic")),
            };
            literal = literal.zip(text).map(|(literal, text)| literal + &text);
        }
        Ok(literal)
    }
}

/// Whether `text` has a `$` that is not plainly just a dollar sign. `after` is what follows it in its word.
fn may_expand(text: &str, after: Option<&str>) -> bool {
    text.match_indices('$').any(|(at, _)| {
        let next = text[at + 1..].chars().chain(after.unwrap_or("(").chars()).next();
        matches!(next, Some('(' | '{' | '[' | '\\'))
    })
}

/// Allows a variable's value, with a default or a pattern that is itself plain text.
fn plain_expansion(expansion: &ParameterExpr, written: &str) -> Checked {
    use ParameterExpr as Expr;
    let is_known = matches!(
        expansion,
        Expr::Parameter { indirect: false, .. }
            | Expr::ParameterLength { indirect: false, .. }
            | Expr::UseDefaultValues { indirect: false, .. }
            | Expr::UseAlternativeValue { indirect: false, .. }
            | Expr::RemoveSmallestPrefixPattern { indirect: false, .. }
            | Expr::RemoveLargestPrefixPattern { indirect: false, .. }
            | Expr::RemoveSmallestSuffixPattern { indirect: false, .. }
            | Expr::RemoveLargestSuffixPattern { indirect: false, .. }
            | Expr::ReplaceSubstring { indirect: false, .. }
    );
    let inner = written.strip_prefix('$').unwrap_or(written);
    let is_plain = inner == "$" || !inner.contains(['$', '`', '[', '(', '\'', '"', '\\']);
    if is_known && is_plain { Ok(()) } else { Err(Refusal::Syntax("that expansion")) }
}

/// Bash and the programs that it starts read only upper-case names.
fn own_variable(name: &str) -> Checked {
    let is_own = name.starts_with(|first: char| first.is_ascii_lowercase()) && !name.starts_with("npm_");
    if is_own { Ok(()) } else { Err(Refusal::Variable(name.to_owned())) }
}

fn options() -> ParserOptions {
    ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() }
}

fn unparsed(error: brush_parser::WordParseError) -> Refusal {
    Refusal::Unparsed(error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn checked(script: &str) -> Checked {
        let patterns = ["echo", "cat *", "git log:*", "npm run test:*", "./scripts/*.sh", "find docs -name '*.md'"];
        check(script, &patterns.map(String::from), false).await
    }

    #[tokio::test]
    async fn listed_commands_run_in_any_combination() {
        for script in [
            "echo",
            "git log -1 --format='%h $(x)' | cat && echo \"at $HOME ${x:-none}\" 2>&1",
            "\"git\" l'o'g",
            "cd src; cat < a > /dev/null || true # rm",
            "npm run test; npm run test:unit",
            "n=$(git log); for f in $(cat list) *.md; do echo ${f%.md}; done",
            "if cat a; then LC_ALL=C cat <(echo b); else exit 1; fi",
            "cat > /tmp/gh-aw/agent/x <<'EOF'\n$(rm x) `rm`\nEOF",
            "./scripts/lint.sh --fix",
            "echo \"^a$\" 5$",
            "find docs -name '*.md'",
        ] {
            assert_eq!(checked(script).await, Ok(()), "{script}");
        }
    }

    #[tokio::test]
    async fn no_other_command_runs_however_it_is_written() {
        for script in [
            "ls",
            "echoes",
            "git push",
            "git",
            "git -c core.pager=rm log",
            "git $sub",
            "GIT log",
            "npm run tests",
            "echo a; rm x",
            "echo a\nrm x",
            "echo a & rm x",
            "echo a | rm x",
            "echo a#b; rm x",
            "! time rm x",
            "(rm x)",
            "echo $(rm x)",
            "echo \"$(echo \"$(rm x)\")\"",
            "echo `rm x`",
            "echo $(echo a # )\nrm x)",
            "echo $(case a in a) rm x;; esac)",
            "echo \"$\\\n(rm x)\"",
            "echo $'\\''; rm x #'",
            "cat <(rm x)",
            "echo a<(rm x)",
            "cat < $(rm x)",
            "cat <<< $(rm x)",
            "cat <<EOF\n$(rm x)\nEOF",
            "cat <<EOF\nEO\\\nF\nrm x\nEOF",
            "cat <<$'a'\na\nrm x\n$a",
            "echo ${x:-$(rm x)}",
            "echo ${x:-<(rm x)}",
            "echo ${ rm x; }",
            "x='a[$(rm x)]'; echo $((x))",
            "x='a[$(rm x)]'; echo $[x]",
            "x='a[$(rm x)]'; echo ${!x}",
            "x='a[$(rm x)]'; echo ${y[x]} ${y:x}",
            "x='$(rm x)'; echo ${x@P}",
            "echo {a[x]}>/dev/null",
            "echo a >& '$(rm x)'",
            "[[ x -eq 1 ]]",
            "c=rm; $c x",
            "echo() { rm x; }; echo",
            "PATH=. cat",
            "PATH=.; cat",
            "for PATH in .; do cat; done",
            "GIT_PAGER=rm git log",
            "./scripts/../x.sh",
            "echo a > README.md",
            "echo a &> /tmp/gh-aw/../x",
            "echo 'a",
        ] {
            assert!(checked(script).await.is_err(), "{script}");
        }
    }

    #[tokio::test]
    async fn deep_nesting_is_refused_without_overflowing() {
        assert!(checked(&"$(".repeat(20_000)).await.is_err());
        assert!(checked(&"{ ".repeat(OPENER_LIMIT)).await.is_err());
    }
}
