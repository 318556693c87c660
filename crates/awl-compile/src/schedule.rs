//! Schedules in words (`daily around 9am utc-5`), turned into the five-field cron that Actions takes.

use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};

const HOUR: i32 = 60;
const DAY: i32 = 24 * HOUR;
const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const ZONES: [(&str, i32); 7] =
    [("pt", -8), ("pst", -8), ("pdt", -7), ("est", -5), ("edt", -4), ("utc", 0), ("gmt", 0)];

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum ScheduleError {
    #[error("`{0}` is not a schedule")]
    Unknown(String),
    #[error("the schedule ends where it needs {0}")]
    Missing(&'static str),
    #[error("`{found}` is not {wanted}")]
    Unexpected { found: String, wanted: &'static str },
    #[error("Actions runs a schedule at most every 5 minutes")]
    TooOften,
    #[error("cron cannot repeat every {0} {1}")]
    Interval(u32, &'static str),
    #[error("the window starts and ends at the same time")]
    EmptyWindow,
    #[error("`{text}` is not a cron {field} from {} to {}", range.start(), range.end())]
    Field { text: String, field: &'static str, range: RangeInclusive<u32> },
}

/// Turns `text` into cron. Times that it leaves open are drawn from `seed`, so that workflows do not all start at once.
pub(crate) fn to_cron(text: &str, seed: &str) -> Result<String, ScheduleError> {
    let lower = text.to_ascii_lowercase();
    let mut words: Vec<&str> = lower.split_whitespace().collect();
    if words.len() == 5 && words[0].starts_with(|c: char| c == '*' || c.is_ascii_digit()) {
        check_cron(&words)?;
        return Ok(text.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    let weekdays = words.ends_with(&["on", "weekdays"]);
    words.truncate(words.len() - if weekdays { 2 } else { 0 });
    let mut reader = Reader { words: &words, scatter: Scatter::new(seed), weekdays };
    let cron = reader.schedule().ok_or_else(|| ScheduleError::Unknown(text.to_owned()))??;
    match reader.words.first() {
        Some(extra) => Err(unexpected(extra, "part of a schedule")),
        None => Ok(cron),
    }
}

/// How many times a checked cron expression fires in 30 days, on average over the calendar.
pub fn runs_per_month(cron: &str) -> Option<f64> {
    let fields: Vec<_> = cron.split(' ').collect();
    let counts: Vec<f64> = (fields.iter().zip(FIELDS))
        .map(|(text, (_, range, names))| {
            Some(f64::from(values(&text.to_ascii_lowercase(), &range, names)?.count_ones()))
        })
        .collect::<Option<_>>()?;
    let &[minutes, hours, dates, months, weekdays] = counts.as_slice() else { return None };
    let (by_date, by_weekday) = (dates / 31.0, weekdays / 7.0);
    // With both restricted, cron fires on a day that matches either.
    let either = fields[2] != "*" && fields[4] != "*";
    let days = if either { by_date + by_weekday - by_date * by_weekday } else { by_date * by_weekday };
    Some(minutes * hours * days * 30.0 * months / 12.0)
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

const FIELDS: [(&str, RangeInclusive<u32>, &[&str]); 5] = [
    ("minute", 0..=59, &[]),
    ("hour", 0..=23, &[]),
    ("day of the month", 1..=31, &[]),
    ("month", 1..=12, &MONTHS),
    ("day of the week", 0..=6, &WEEKDAYS),
];

/// Actions takes only the POSIX form: no `L`, `?`, `#` or seventh weekday, all of which cron libraries accept.
fn check_cron(fields: &[&str]) -> Result<(), ScheduleError> {
    for (text, (field, range, names)) in fields.iter().zip(FIELDS) {
        if values(text, &range, names).is_none() {
            return Err(ScheduleError::Field { text: (*text).to_owned(), field, range });
        }
    }
    Ok(())
}

/// The values that one cron field selects, as a bit each.
fn values(field: &str, range: &RangeInclusive<u32>, names: &[&str]) -> Option<u64> {
    let value = |text: &str| {
        let named = names.iter().position(|name| name[..3] == *text).map(|index| index as u32 + range.start());
        named.or_else(|| text.parse().ok().filter(|value| !text.starts_with('+') && range.contains(value)))
    };
    field.split(',').try_fold(0, |selected, part| {
        let (span, step) = part.split_once('/').map_or((part, None), |(span, step)| (span, Some(step)));
        let (first, last) = match span.split_once('-') {
            _ if span == "*" => (*range.start(), *range.end()),
            Some((first, last)) => (value(first)?, value(last)?),
            None => (value(span)?, if step.is_some() { *range.end() } else { value(span)? }),
        };
        let step =
            step.map_or(Some(1), |step| step.parse::<u8>().ok().filter(|size| *size > 0 && !step.starts_with('+')))?;
        (first <= last).then(|| (first..=last).step_by(step.into()).fold(selected, |bits, value| bits | 1 << value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draws(text: &str) -> impl Iterator<Item = (i32, String)> {
        (0..300).map(move |seed| {
            let cron = to_cron(text, &seed.to_string()).unwrap();
            let fields: Vec<&str> = cron.split(' ').collect();
            check_cron(&fields).unwrap();
            (fields[1].parse::<i32>().unwrap() * HOUR + fields[0].parse::<i32>().unwrap(), fields[4].to_owned())
        })
    }

    #[test]
    fn windows_hold_every_draw() {
        for (text, start, length) in [
            ("daily around 14:00", 13, 2),
            ("daily around 3 pm utc-5", 19, 2),
            ("daily around midnight", 23, 2),
            ("daily between 9am and 5pm utc-5", 14, 8),
            ("daily between 9am utc-5 and 5pm utc-5 on weekdays", 14, 8),
            ("daily between 22:00 and 02:00", 22, 4),
        ] {
            assert!(draws(text).all(|(time, _)| (time - start * HOUR).rem_euclid(DAY) < length * HOUR), "{text}");
        }
    }

    #[test]
    fn crossing_midnight_moves_the_day() {
        assert!(draws("weekly on monday around 06:00 utc+9").all(|(_, day)| day == "0"));
        assert!(draws("daily around 10pm pst on weekdays").all(|(_, days)| days == "2-6"));
    }

    #[test]
    fn seeds_scatter() {
        let times: std::collections::BTreeSet<_> = draws("daily").collect();
        assert!(times.len() > 200);
    }

    #[test]
    fn exact_forms() {
        for (text, cron) in [
            ("every 10 minutes", "*/10 * * * *"),
            ("every day at 9:30", "30 9 * * *"),
            ("weekly on Fri at 12am", "0 0 * * 5"),
            (" 0  9 * JAN MON-FRI", "0 9 * JAN MON-FRI"),
        ] {
            assert_eq!(to_cron(text, "").as_deref(), Ok(cron));
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, message) in [
            ("every 2m", "Actions runs a schedule at most every 5 minutes"),
            ("every 90m", "cron cannot repeat every 90 minutes"),
            ("weekly on funday", "`funday` is not a day of the week"),
            ("daily around 25:00", "`25:00` is not a time, such as `14:00` or `2pm`"),
            ("daily please", "`please` is not part of a schedule"),
            ("0 9 * * 7", "`7` is not a cron day of the week from 0 to 6"),
            ("0 9 L * *", "`l` is not a cron day of the month from 1 to 31"),
        ] {
            assert_eq!(to_cron(text, "").unwrap_err().to_string(), message);
        }
    }

    #[test]
    fn monthly_runs() {
        assert_eq!(runs_per_month("5 */6 * * *"), Some(120.0));
        assert_eq!(runs_per_month("5 3 * * 1-5").map(f64::round), Some(21.0));
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn any_words_give_valid_cron_or_an_error(
            text in "((daily|weekly|every|hourly|monthly|on|around|between|and|at|weekdays|mon|noon|pm|utc|é|\\*|[0-9]{1,11}(h|m|d|w|mo|am|:[0-9]{2}|/[0-9]|-[0-9])?|utc[-+][0-9:]{1,5}) ){0,8}"
        ) {
            if let Ok(cron) = to_cron(&text, "seed") {
                proptest::prop_assert!(runs_per_month(&cron).is_some(), "{text} gave {cron}");
            }
        }
    }
}
