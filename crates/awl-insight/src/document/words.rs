//! Numbers as people read them.

use jiff::Timestamp;

pub(crate) fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", whole(number), if number == 1 { "" } else { "s" })
}

pub(crate) fn whole(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// With about three digits that matter.
pub(crate) fn amount(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        size => format!("{}{}", if value < 0.0 { "-" } else { "" }, whole(size.round() as u64)),
    }
}

/// One AI credit is a cent.
pub(crate) fn dollars(credits: f64) -> String {
    let cents = credits.round() as u64;
    format!("${}.{:02}", whole(cents / 100), cents % 100)
}

pub(crate) fn credits_and_dollars(credits: f64) -> String {
    format!("{} ({})", amount(credits), dollars(credits))
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub(crate) fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds.max(0.0) * 1000.0),
        ..10.0 => format!("{seconds:.1} s"),
        ..59.5 => format!("{whole} s"),
        ..3599.5 => format!("{}m {:02}s", whole / 60, whole % 60),
        ..86_400.0 => format!("{}h {:02}m", whole / 3600, whole % 3600 / 60),
        _ => count((whole + 43_200) / 86_400, "day"),
    }
}

pub(crate) fn moment(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}

/// Like [`amount`], but with no decimals for what is a whole number.
pub(crate) fn figure(value: f64) -> String {
    if (value - value.round()).abs() < 1e-9 && value >= 0.0 { whole(value.round() as u64) } else { amount(value) }
}
