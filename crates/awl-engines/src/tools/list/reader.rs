//! Finds every command in a script, in one pass, for a part of Bash's syntax. It refuses all other syntax, such as
//! arithmetic, which can turn data into a command.
//!
//! The text is the agent's. Parsers of the whole language accept what Bash reads differently, and can panic or take
//! exponential time.

use super::{Checked, List, Refusal};

const DEPTH_LIMIT: usize = 32;
const CONTINUATION: &str = "\\\n";

/// After each of these another command may start.
const KEYWORDS: [&str; 12] = ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}"];

/// Longer ones first.
const REDIRECTS: [&str; 12] = ["<<<", "<<-", "&>>", "<<", ">>", "&>", ">&", "<&", "<>", ">|", "<", ">"];

const UNFINISHED: Refusal = Refusal::Syntax("an unclosed quote, bracket or here-document");

pub(super) struct Word<'a> {
    pub(super) written: &'a str,
    /// Without its quotes, unless only running it could tell.
    pub(super) text: Option<String>,
}

/// A here-document whose text starts on the next line.
struct Document<'a> {
    delimiter: &'a str,
    expands: bool,
    strips_tabs: bool,
    depth: usize,
}

pub(super) struct Reader<'a> {
    rest: &'a str,
    list: &'a List,
    depth: usize,
    documents: Vec<Document<'a>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(script: &'a str, list: &'a List) -> Self {
        Self { rest: script, list, depth: 0, documents: Vec::new() }
    }

    pub(super) fn script(mut self) -> Checked {
        self.commands()?;
        if self.rest.is_empty() && self.documents.is_empty() { Ok(()) } else { Err(UNFINISHED) }
    }

    /// The words at the start, as far as they are plain.
    pub(super) fn words(mut self) -> Vec<String> {
        std::iter::from_fn(|| self.word().ok()??.text).collect()
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Checked<char> {
        let letter = self.rest.chars().next().ok_or(UNFINISHED)?;
        self.rest = &self.rest[letter.len_utf8()..];
        Ok(letter)
    }

    /// The text before `end`, which is passed over.
    fn until(&mut self, end: char) -> Checked<&'a str> {
        let (text, rest) = self.rest.split_once(end).ok_or(UNFINISHED)?;
        self.rest = rest;
        Ok(text)
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat(CONTINUATION) {}
    }

    /// Reads up to the end, or to a closing bracket. Whether the commands fit together is for Bash to say.
    fn commands(&mut self) -> Checked {
        loop {
            let is_empty = self.command()?;
            match self.rest.chars().next() {
                None | Some(')') => return Ok(()),
                Some('#') => self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..],
                Some('(') if !is_empty => return Err(Refusal::Syntax("a function or an array")),
                Some('(') => self.nested()?,
                Some(_) => match self.next()? {
                    '\n' => self.read_documents()?,
                    _ => continue,
                },
            }
        }
    }

    /// The commands between brackets.
    fn nested(&mut self) -> Checked {
        self.next()?;
        if self.rest.starts_with('(') || self.rest.starts_with(CONTINUATION) {
            return Err(Refusal::Syntax("arithmetic"));
        }
        if self.depth == DEPTH_LIMIT {
            return Err(Refusal::Syntax("such deep nesting"));
        }
        self.depth += 1;
        self.commands()?;
        self.depth -= 1;
        let is_closed = self.eat(")") && self.documents.iter().all(|document| document.depth <= self.depth);
        if is_closed { Ok(()) } else { Err(UNFINISHED) }
    }

    /// Reads up to the next operator, and says whether there was nothing but keywords.
    fn command(&mut self) -> Checked<bool> {
        let (mut variables, mut words, mut is_empty) = (Vec::new(), Vec::<Word<'_>>::new(), true);
        loop {
            if self.redirect()? {
                is_empty = false;
                continue;
            }
            let Some(word) = self.word()? else { break };
            let before_redirect = self.rest.starts_with(['<', '>']);
            match word.written {
                digits if before_redirect && digits.bytes().all(|byte| byte.is_ascii_digit()) => {}
                braced if before_redirect && braced.starts_with('{') => return Err(Refusal::Syntax("`{name}>`")),
                keyword if is_empty && KEYWORDS.contains(&keyword) => continue,
                "for" if is_empty => return self.loop_head().map(|()| false),
                written => match assigned(written).filter(|_| words.is_empty()) {
                    Some(name) => variables.push(name),
                    None => words.push(word),
                },
            }
            is_empty = false;
        }
        self.list.command(&variables, &words).map(|()| is_empty)
    }

    /// `name in words`, after `for`.
    fn loop_head(&mut self) -> Checked {
        let (Some(name), Some(Word { written: "in", .. })) = (self.word()?, self.word()?) else {
            return Err(Refusal::Syntax("`for` without `in`"));
        };
        while self.word()?.is_some() {}
        self.list.command(&[name.written], &[])
    }

    fn redirect(&mut self) -> Checked<bool> {
        self.skip_blanks();
        if self.at_process_substitution() {
            return Ok(false);
        }
        let Some(operator) = REDIRECTS.into_iter().find(|operator| self.eat(operator)) else { return Ok(false) };
        // Bash joins the lines first, and may then see a longer operator.
        let target = if self.rest.starts_with(CONTINUATION) { None } else { self.word()? };
        let target = target.ok_or(Refusal::Syntax("a redirection with no target"))?;
        match operator {
            "<" | "<<<" => {}
            "<<" | "<<-" => {
                let unquoted =
                    ['\'', '"'].into_iter().find_map(|quote| target.written.strip_prefix(quote)?.strip_suffix(quote));
                let delimiter = unquoted.unwrap_or(target.written);
                if !is_name(delimiter) {
                    return Err(Refusal::Syntax("a here-document whose delimiter is not a plain word"));
                }
                let (expands, strips_tabs) = (unquoted.is_none(), operator == "<<-");
                self.documents.push(Document { delimiter, expands, strips_tabs, depth: self.depth });
            }
            ">&" | "<&" if target.written == "-" || target.written.bytes().all(|byte| byte.is_ascii_digit()) => {}
            // Bash expands any other word here twice.
            ">&" | "<&" => return Err(Refusal::Syntax("`>&` before a file's name")),
            _ => self.list.write(&target)?,
        }
        Ok(true)
    }

    fn read_documents(&mut self) -> Checked {
        for Document { delimiter, expands, strips_tabs, depth } in std::mem::take(&mut self.documents) {
            let start = self.rest;
            let text = loop {
                let text = &start[..start.len() - self.rest.len()];
                let line = self
                    .until('\n')
                    .or_else(|end| Some(std::mem::take(&mut self.rest)).filter(|last| !last.is_empty()).ok_or(end))?;
                match if strips_tabs { line.trim_start_matches('\t') } else { line }.strip_prefix(delimiter) {
                    Some("") => break text,
                    // Between brackets, Bash may take this line for the end.
                    Some(more) if more.contains(')') => return Err(UNFINISHED),
                    _ => {}
                }
            };
            if depth != self.depth || (expands && text.contains(CONTINUATION)) {
                return Err(Refusal::Syntax("that here-document"));
            }
            let mut inner = Reader { rest: text, list: self.list, depth: self.depth, documents: Vec::new() };
            while expands && !inner.rest.is_empty() {
                inner.quoted_letter()?;
            }
        }
        Ok(())
    }

    fn at_process_substitution(&self) -> bool {
        self.rest.starts_with("<(") || self.rest.starts_with(">(")
    }

    /// The next word, unless an operator or a comment comes first.
    fn word(&mut self) -> Checked<Option<Word<'a>>> {
        self.skip_blanks();
        if self.rest.starts_with('#') {
            return Ok(None);
        }
        let (start, mut text, mut is_plain) = (self.rest, String::new(), !self.rest.starts_with('~'));
        let mut add = |letter: Option<char>| letter.map_or_else(|| is_plain = false, |letter| text.push(letter));
        while self.at_process_substitution() || self.rest.starts_with(|next| !" \t\n;&|()<>".contains(next)) {
            if self.rest.starts_with("\\\n ") || self.rest.starts_with("\\\n\t") {
                break;
            }
            match self.next()? {
                '\\' if self.rest.starts_with('\n') => {
                    return Err(Refusal::Syntax("a word that goes on in the next line"));
                }
                '\\' => add(Some(self.next()?)),
                '\'' => self.until('\'')?.chars().map(Some).for_each(&mut add),
                '"' => {
                    while !self.eat("\"") {
                        add(self.quoted_letter()?);
                    }
                }
                '$' if self.eat("'") => add(self.escaped_string()?),
                '$' if self.rest.starts_with('"') => return Err(Refusal::Syntax("`$\" \"`")),
                '<' | '>' => add(self.nested().map(|()| None)?),
                letter => add(self.expand(letter)?),
            }
        }
        let written = &start[..start.len() - self.rest.len()];
        Ok((!written.is_empty()).then(|| Word { written, text: is_plain.then_some(text) }))
    }

    /// The rest of `$'…'`.
    fn escaped_string(&mut self) -> Checked<Option<char>> {
        loop {
            match self.next()? {
                '\'' => return Ok(None),
                '\\' => drop(self.next()?),
                _ => {}
            }
        }
    }

    /// One step between double quotes or in a here-document. `None` stands for text that is not known.
    fn quoted_letter(&mut self) -> Checked<Option<char>> {
        match self.next()? {
            '\\' => self.next().map(|_| None),
            letter => self.expand(letter),
        }
    }

    /// Reads the expansion that `letter` starts, or gives the letter back.
    fn expand(&mut self, letter: char) -> Checked<Option<char>> {
        match (letter, self.rest.chars().next()) {
            ('`', _) => return Err(Refusal::Syntax("a backquote (write `$( )`)")),
            ('$', Some('(')) => self.nested()?,
            ('$', Some('{')) => plain_expansion(&self.until('}')?[1..])?,
            ('$', Some('[')) => return Err(Refusal::Syntax("arithmetic")),
            ('$', _) if self.rest.starts_with(CONTINUATION) => return Err(Refusal::Syntax("that expansion")),
            // Whether the second sign starts an expansion depends on where the pair stands.
            ('$', Some('$')) if self.rest[1..].starts_with(['(', '{', '[', '\'', '\\']) => {
                return Err(Refusal::Syntax("that expansion"));
            }
            ('$', Some(next)) if next.is_alphanumeric() || "_@*#?-!$".contains(next) => {}
            _ => return Ok(Some(letter)),
        }
        Ok(None)
    }
}

/// Allows a variable's value or length, with a default or a pattern that is itself plain text.
fn plain_expansion(inside: &str) -> Checked {
    let name = inside.strip_prefix('#').unwrap_or(inside);
    let operation = name.trim_start_matches(is_name_letter);
    let is_known =
        operation.is_empty() || [":-", ":+", "#", "%", "/", "^", ","].iter().any(|start| operation.starts_with(start));
    let is_plain = operation.len() < name.len() && !operation.contains(|letter| "$`'\"\\(){<>\n".contains(letter));
    if is_known && is_plain { Ok(()) } else { Err(Refusal::Syntax("that expansion")) }
}

/// The variable that a word such as `name=value` sets.
fn assigned(word: &str) -> Option<&str> {
    let name = word.split_once('=')?.0;
    Some(name.strip_suffix('+').unwrap_or(name)).filter(|name| is_name(name))
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_letter)
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}
