//! A schedule in words, such as `daily around 9am utc-5`.

use sha2::{Digest, Sha256};

use super::{ScheduleError, WEEKDAYS};

pub(super) const HOUR: i32 = 60;
pub(super) const DAY: i32 = 24 * HOUR;
const ZONES: [(&str, i32); 7] =
    [("pt", -8), ("pst", -8), ("pdt", -7), ("est", -5), ("edt", -4), ("utc", 0), ("gmt", 0)];

/// `None` if the words do not even start like a schedule.
pub(super) fn to_cron(words: &[&str], seed: &str) -> Option<Result<String, ScheduleError>> {
    let before_days = words.strip_suffix(&["on", "weekdays"]);
    let (words, weekdays) = (before_days.unwrap_or(words), before_days.is_some());
    let mut reader = Reader { words, scatter: Scatter::new(seed), weekdays };
    let cron = reader.schedule()?;
    Some(
        cron.and_then(|cron| {
            reader.words.first().map_or(Ok(cron), |extra| Err(unexpected(extra, "part of a schedule")))
        }),
    )
}

struct Scatter(u64);

impl Scatter {
    fn new(seed: &str) -> Self {
        Self(Sha256::digest(seed).iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn below(&mut self, bound: i32) -> i32 {
        let drawn = self.0 % bound as u64;
        self.0 /= bound as u64;
        drawn as i32
    }

    /// GitHub delays and drops the most runs at the start of an hour.
    fn minute(&mut self) -> i32 {
        5 + self.below(50)
    }

    fn time_of_day(&mut self) -> i32 {
        self.below(24) * HOUR + self.minute()
    }
}

/// A minute of the local day, which may spill into its neighbours, and the zone's offset from UTC in minutes.
struct Moment {
    local: i32,
    offset: i32,
}

struct Reader<'a> {
    words: &'a [&'a str],
    scatter: Scatter,
    weekdays: bool,
}

impl<'a> Reader<'a> {
    fn schedule(&mut self) -> Option<Result<String, ScheduleError>> {
        Some(match self.next("").ok()? {
            "hourly" => Ok(self.hourly(1)),
            "daily" => self.daily(),
            "every" => self.interval(),
            _ if self.weekdays => return None,
            "weekly" => self.weekly(),
            "bi-weekly" | "biweekly" => {
                let first = 1 + self.scatter.below(14);
                Ok(self.on_dates(&format!("{first},{}", first + 14), "*"))
            }
            "tri-weekly" | "triweekly" => Ok(self.on_dates("*/21", "*")),
            "monthly" => self.monthly(),
            _ => return None,
        })
    }

    fn hourly(&mut self, step: u32) -> String {
        format!("{} */{step} * * {}", self.scatter.minute(), self.days())
    }

    fn daily(&mut self) -> Result<String, ScheduleError> {
        let moment = self.moment()?;
        Ok(on_days(&moment, if self.weekdays { &[1, 2, 3, 4, 5] } else { &[] }))
    }

    fn weekly(&mut self) -> Result<String, ScheduleError> {
        let day = if self.eat("on") {
            let word = self.next("a day of the week")?;
            let known = WEEKDAYS.iter().position(|day| *day == word || day[..3] == *word);
            known.ok_or_else(|| unexpected(word, "a day of the week"))? as i32
        } else {
            self.scatter.below(7)
        };
        Ok(on_days(&self.moment()?, &[day]))
    }

    fn monthly(&mut self) -> Result<String, ScheduleError> {
        let date = if self.eat("on") {
            let word = self.next("a day of the month")?;
            word.parse()
                .ok()
                .filter(|date| (1..=31).contains(date))
                .ok_or_else(|| unexpected(word, "a day of the month"))?
        } else {
            1 + self.scatter.below(28)
        };
        Ok(self.on_dates(&date.to_string(), "*"))
    }

    fn interval(&mut self) -> Result<String, ScheduleError> {
        let word = self.next("an interval, such as `6h`")?;
        let (digits, unit) = word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.len()));
        let count = if digits.is_empty() { Ok(1) } else { digits.parse::<u32>() };
        let count = count.ok().filter(|count| *count > 0).ok_or_else(|| unexpected(word, "an interval"))?;
        let unit = if unit.is_empty() { self.next("a unit, such as `hours`")? } else { unit };
        match (unit.strip_suffix('s').unwrap_or(unit), count) {
            ("m" | "min" | "minute", ..5) => Err(ScheduleError::TooOften),
            ("m" | "min" | "minute", ..60) => Ok(format!("*/{count} * * * {}", self.days())),
            ("m" | "min" | "minute", ..1440) if count % 60 == 0 => Ok(self.hourly(count / 60)),
            ("m" | "min" | "minute", _) => Err(ScheduleError::Interval(count, "minutes")),
            ("h" | "hour", ..24) => Ok(self.hourly(count)),
            ("h" | "hour", 24) | ("d" | "day", 1) => self.daily(),
            (_, _) if self.weekdays => Err(unexpected(unit, "a unit that `on weekdays` can limit")),
            ("h" | "hour", ..=744) if count % 24 == 0 => Ok(self.on_dates(&format!("*/{}", count / 24), "*")),
            ("h" | "hour", _) => Err(ScheduleError::Interval(count, "hours")),
            ("d" | "day", ..=31) => Ok(self.on_dates(&format!("*/{count}"), "*")),
            ("d" | "day", _) => Err(ScheduleError::Interval(count, "days")),
            ("w" | "week", 1) => Ok(on_days(&self.moment()?, &[0])),
            ("w" | "week", ..=4) => Ok(self.on_dates(&format!("*/{}", count * 7), "*")),
            ("w" | "week", _) => Err(ScheduleError::Interval(count, "weeks")),
            ("mo" | "month", 1) => Ok(self.on_dates("1", "*")),
            ("mo" | "month", ..=12) => Ok(self.on_dates("1", &format!("*/{count}"))),
            ("mo" | "month", _) => Err(ScheduleError::Interval(count, "months")),
            _ => Err(unexpected(unit, "minutes, hours, days, weeks or months")),
        }
    }

    fn on_dates(&mut self, dates: &str, months: &str) -> String {
        let time = self.scatter.time_of_day();
        format!("{} {} {dates} {months} *", time % HOUR, time / HOUR)
    }

    fn days(&self) -> &'static str {
        if self.weekdays { "1-5" } else { "*" }
    }

    fn moment(&mut self) -> Result<Moment, ScheduleError> {
        if self.eat("around") {
            self.eat("at");
            let (time, offset) = self.time()?;
            Ok(Moment { local: time - HOUR + self.scatter.below(2 * HOUR), offset: offset.unwrap_or(0) })
        } else if self.eat("at") {
            let (local, offset) = self.time()?;
            Ok(Moment { local, offset: offset.unwrap_or(0) })
        } else if self.eat("between") {
            let (start, start_offset) = self.time()?;
            if !self.eat("and") {
                return Err(ScheduleError::Missing("`and` with the end of the window"));
            }
            let (end, end_offset) = self.time()?;
            // A zone written once holds for both ends.
            let offset = start_offset.or(end_offset).unwrap_or(0);
            match (end - end_offset.unwrap_or(offset) - (start - offset)).rem_euclid(DAY) {
                0 => Err(ScheduleError::EmptyWindow),
                length => Ok(Moment { local: start + self.scatter.below(length), offset }),
            }
        } else {
            Ok(Moment { local: self.scatter.time_of_day(), offset: 0 })
        }
    }

    fn time(&mut self) -> Result<(i32, Option<i32>), ScheduleError> {
        const WANTED: &str = "a time, such as `14:00` or `2pm`";
        let word = self.next(WANTED)?;
        let attached = ["am", "pm"].into_iter().find_map(|half| Some((word.strip_suffix(half)?, Some(half))));
        let (digits, half) = attached.unwrap_or_else(|| (word, ["am", "pm"].into_iter().find(|half| self.eat(half))));
        let time = match (digits, half) {
            ("midnight", None) => Some(0),
            ("noon", None) => Some(12 * HOUR),
            (_, None) => clock(digits).filter(|time| *time < DAY),
            (_, Some(half)) => clock(digits)
                .filter(|time| (HOUR..13 * HOUR).contains(time))
                .map(|time| time % (12 * HOUR) + if half == "pm" { 12 * HOUR } else { 0 }),
        };
        Ok((time.ok_or_else(|| unexpected(word, WANTED))?, self.offset()?))
    }

    fn offset(&mut self) -> Result<Option<i32>, ScheduleError> {
        if let Some((_, hours)) = ZONES.into_iter().find(|(name, _)| self.eat(name)) {
            return Ok(Some(hours * HOUR));
        }
        let Some(signed) = self.words.first().and_then(|word| word.strip_prefix("utc")) else { return Ok(None) };
        let word = self.next("")?;
        let offset = match signed.split_at_checked(1) {
            Some(("+", size)) => clock(size).filter(|size| *size <= 14 * HOUR),
            Some(("-", size)) => clock(size).filter(|size| *size <= 12 * HOUR).map(|size| -size),
            _ => None,
        };
        offset.map(Some).ok_or_else(|| unexpected(word, "an offset from `utc-12` to `utc+14`"))
    }

    fn next(&mut self, wanted: &'static str) -> Result<&'a str, ScheduleError> {
        let (first, rest) = self.words.split_first().ok_or(ScheduleError::Missing(wanted))?;
        self.words = rest;
        Ok(first)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.words.first() == Some(&word) && self.next("").is_ok()
    }
}

fn unexpected(found: &str, wanted: &'static str) -> ScheduleError {
    ScheduleError::Unexpected { found: found.to_owned(), wanted }
}

/// `H` or `H:MM`, in minutes.
fn clock(text: &str) -> Option<i32> {
    let (hours, minutes) = text.split_once(':').unwrap_or((text, "0"));
    let (hours, minutes) = (i32::from(hours.parse::<u8>().ok()?), i32::from(minutes.parse::<u8>().ok()?));
    (minutes < HOUR).then_some(hours * HOUR + minutes)
}

/// Cron for a local moment on the given local days, or on all if none. Crossing midnight in UTC moves the days too.
fn on_days(moment: &Moment, days: &[i32]) -> String {
    let utc = moment.local - moment.offset;
    let mut days: Vec<i32> = days.iter().map(|day| (day + utc.div_euclid(DAY)).rem_euclid(7)).collect();
    days.sort_unstable();
    let days = match days.as_slice() {
        [] => "*".to_owned(),
        [first, .., last] if (last - first) as usize == days.len() - 1 => format!("{first}-{last}"),
        _ => days.iter().map(i32::to_string).collect::<Vec<_>>().join(","),
    };
    let time = utc.rem_euclid(DAY);
    format!("{} {} * * {days}", time % HOUR, time / HOUR)
}
