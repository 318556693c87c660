//! Which times five fields of cron select.

use std::ops::RangeInclusive;

use super::{ScheduleError, WEEKDAYS};

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const FIELDS: [(&str, RangeInclusive<u32>, &[&str]); 5] = [
    ("minute", 0..=59, &[]),
    ("hour", 0..=23, &[]),
    ("day of the month", 1..=31, &[]),
    ("month", 1..=12, &MONTHS),
    ("day of the week", 0..=6, &WEEKDAYS),
];

/// Actions takes only the POSIX form: no `L`, `?`, `#` or seventh weekday, all of which cron libraries accept.
pub(super) fn check(fields: &[&str]) -> Result<(), ScheduleError> {
    for (text, (field, range, names)) in fields.iter().zip(FIELDS) {
        if values(text, &range, names).is_none() {
            return Err(ScheduleError::Field { text: (*text).to_owned(), field, range });
        }
    }
    Ok(())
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
