//! Spans of days, and the names that people give them.

use jiff::ToSpan;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::quote;

/// Both ends count, and a missing end is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Period {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    pub from: Option<Date>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    pub to: Option<Date>,
}

impl Period {
    pub fn new(from: Option<Date>, to: Option<Date>) -> Result<Period, String> {
        match from.zip(to) {
            Some((from, to)) if to < from => Err(format!("the validity ends on {to}, before it starts on {from}")),
            _ => Ok(Period { from, to }),
        }
    }

    /// From the earliest of `dates` to the latest.
    pub fn spanning(dates: impl Iterator<Item = Date> + Clone) -> Period {
        Period { from: dates.clone().min(), to: dates.max() }
    }

    /// A year, quarter, month or day, or a range of two of them with `..`, of which one may be left out.
    pub fn parse(text: &str, today: Date) -> Result<Period, String> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let end = |name: &str| match name.trim() {
            "" if text.contains("..") => Ok(None),
            name => days_of(&name.to_lowercase().replace([' ', '_'], "-"), today).map(Some).ok_or_else(|| {
                let forms = "2026, 2026-Q1, 2026-03, 2026-03-02, last-quarter, this-year or 2026-01..2026-06";
                format!("{} is not a period; write it as {forms}", quote(text))
            }),
        };
        let period = Period::new(end(first)?.map(|days| days.0), end(last)?.map(|days| days.1));
        period.map_err(|_| format!("the period {} ends before it starts", quote(text)))
    }

    /// What [`Period::parse`] reads back. `None` for all time.
    pub fn name(&self) -> Option<String> {
        let [from, to] = [self.from, self.to].map(|date| date.map(|date| date.to_string()).unwrap_or_default());
        (!self.is_open()).then(|| format!("{from}..{to}"))
    }

    /// An unknown date is only within a period that is open at both ends.
    pub fn contains(self, date: Option<Date>) -> bool {
        self.from.is_none_or(|from| date.is_some_and(|date| from <= date))
            && self.to.is_none_or(|to| date.is_some_and(|date| date <= to))
    }

    pub fn overlaps(self, other: Period) -> bool {
        let precedes = |one: Period, next: Period| one.to.zip(next.from).is_some_and(|(end, start)| end < start);
        !precedes(self, other) && !precedes(other, self)
    }

    pub fn is_open(&self) -> bool {
        *self == Period::default()
    }
}

/// The first and the last day.
fn days_of(name: &str, today: Date) -> Option<(Date, Date)> {
    let year = |text: &str| text.parse::<i16>().ok().filter(|year| (1000..=9998).contains(year));
    let months = |start: Date, count: i8| Some((start, start.checked_add(count.months()).ok()?.yesterday().ok()?));
    let quarter = |year, name: &str| {
        let number = name.strip_prefix('q')?.parse::<i8>().ok().filter(|number| (1..=4).contains(number))?;
        months(Date::new(year, 3 * number - 2, 1).ok()?, 3)
    };
    match name.split('-').collect::<Vec<_>>()[..] {
        [which @ ("this" | "last"), unit] => {
            let (_, count) =
                [("month", 1), ("quarter", 3), ("year", 12)].into_iter().find(|(name, _)| *name == unit)?;
            let start = Date::new(today.year(), (today.month() - 1) / count * count + 1, 1).ok()?;
            months(if which == "last" { start.checked_sub(count.months()).ok()? } else { start }, count)
        }
        [only] => months(Date::new(year(only)?, 1, 1).ok()?, 12),
        [one, other] | [other, one] if other.starts_with('q') => quarter(year(one)?, other),
        [first, month] => months(Date::new(year(first)?, month.parse().ok()?, 1).ok()?, 1),
        [first, month, day] => {
            Date::new(year(first)?, month.parse().ok()?, day.parse().ok()?).ok().map(|day| (day, day))
        }
        _ => None,
    }
}

impl std::fmt::Display for Period {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.from, self.to) {
            (Some(from), Some(to)) => write!(f, "{from} to {to}"),
            (Some(from), None) => write!(f, "from {from}"),
            (None, Some(to)) => write!(f, "until {to}"),
            (None, None) => f.write_str("any date"),
        }
    }
}

#[test]
fn periods_are_read_by_their_names() {
    let read = |text| Period::parse(text, Date::constant(2028, 3, 15)).map(|period| period.to_string()).ok();
    let cases = [
        ("2026", "2026-01-01 to 2026-12-31"),
        ("2026-Q4", "2026-10-01 to 2026-12-31"),
        ("q1 2026", "2026-01-01 to 2026-03-31"),
        ("last-month", "2028-02-01 to 2028-02-29"),
        ("Last Quarter", "2027-10-01 to 2027-12-31"),
        ("this-year", "2028-01-01 to 2028-12-31"),
        ("2026-03-02..2026-04", "2026-03-02 to 2026-04-30"),
        ("2026-03..", "from 2026-03-01"),
    ];
    cases.into_iter().for_each(|(text, days)| assert_eq!(read(text).as_deref(), Some(days)));
    ["", "26", "2026-Q5", "2026-13", "03/04/2026", "2027..2026"]
        .into_iter()
        .for_each(|text| assert_eq!(read(text), None));
}
