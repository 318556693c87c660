//! Schedules, in words or in the five-field cron that Actions takes.

mod cron;
mod words;

use std::ops::RangeInclusive;

pub use self::cron::runs_per_month;

const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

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
    let words: Vec<&str> = lower.split_whitespace().collect();
    if words.len() == 5 && words[0].starts_with(|c: char| c == '*' || c.is_ascii_digit()) {
        cron::check(&words)?;
        return Ok(text.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    words::to_cron(&words, seed).ok_or_else(|| ScheduleError::Unknown(text.to_owned()))?
}

#[cfg(test)]
mod tests {
    use super::words::{DAY, HOUR};
    use super::*;

    fn draws(text: &str) -> impl Iterator<Item = (i32, String)> {
        (0..300).map(move |seed| {
            let cron = to_cron(text, &seed.to_string()).unwrap();
            let fields: Vec<&str> = cron.split(' ').collect();
            cron::check(&fields).unwrap();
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
