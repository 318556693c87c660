//! Deadlines and waiting times.

use std::fmt;
use std::str::FromStr;

use awl_syntax::Config;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp};

/// Tried in order, so a date with slashes has its month first unless that cannot be.
const DATE_FORMS: [&str; 8] =
    ["%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y"];
const TIME_FORMS: [&str; 4] = ["", " %H:%M:%S", " %H:%M", " %I:%M %p"];
const SHORTEST_COOLDOWN: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Copy, Debug, Config)]
#[config(from_str)]
pub enum StopAfter {
    At(Timestamp),
    /// Counted from compiling. The compiler turns it into a time.
    After(Span),
}

impl StopAfter {
    pub fn deadline(self, compiled: Timestamp) -> Timestamp {
        match self {
            Self::At(deadline) => deadline,
            Self::After(span) => compiled.to_zoned_datetime(TimeZone::UTC).saturating_add(span).timestamp(),
        }
    }
}

impl Default for StopAfter {
    fn default() -> Self {
        Self::At(Timestamp::MAX)
    }
}

impl FromStr for StopAfter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some(delta) = text.strip_prefix('+') {
            let span = delta.parse::<Span>().ok().filter(|span| span.is_positive());
            let span = span.ok_or("write a time from now as `+25h`, `+7d`, `+2w` or `+6mo`")?;
            let has_hours = span.minutes(0).seconds(0).is_positive();
            return if has_hours { Ok(Self::After(span)) } else { Err("it must be at least an hour; months are `mo`") };
        }
        let plain: Vec<_> =
            text.split([' ', ',']).filter(|word| !word.is_empty() && *word != "UTC").map(without_ordinal).collect();
        let plain = plain.join(" ");
        let mut forms = DATE_FORMS.iter().flat_map(|date| TIME_FORMS.map(|time| format!("{date}{time}")));
        let civil = plain
            .parse::<DateTime>()
            .ok()
            .or_else(|| forms.find_map(|form| strtime::parse(form, &plain).ok()?.to_datetime().ok()));
        let deadline =
            text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(civil.filter(|civil| civil.year() >= 2000)?).ok());
        deadline.map(Self::At).ok_or("write a date such as `2030-06-01 12:00`, or a time from now such as `+30d`")
    }
}

/// `1st` is `1`.
fn without_ordinal(word: &str) -> &str {
    let number = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending));
    number.filter(|number| number.parse::<u8>().is_ok()).unwrap_or(word)
}

impl fmt::Display for StopAfter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(deadline) => write!(f, "{deadline:.0}"),
            Self::After(span) => write!(f, "+{}", format!("{span:#}").replace(' ', "")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Config)]
#[config(from_str)]
pub struct Cooldown(pub SignedDuration);

impl FromStr for Cooldown {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let duration = text.parse().map_err(|_| "write hours and minutes, such as `24h` or `1h30m`")?;
        if duration < SHORTEST_COOLDOWN { Err("it must be at least `5m`") } else { Ok(Self(duration)) }
    }
}

impl fmt::Display for Cooldown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:#}", self.0).replace(' ', ""))
    }
}
