//! Dates, as machines write them and as people do.

use jiff::ToSpan;
use jiff::civil::Date;

use crate::fold;

/// Reads as the end of a sentence that begins with the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DateError {
    #[error("is not a date; write it as YYYY-MM-DD")]
    Malformed,
    #[error("is ambiguous: the day or the month may come first; write it as YYYY-MM-DD")]
    Ambiguous,
}

/// English, German, French, Dutch, Spanish, Italian and Turkish, folded.
const MONTHS: [&str; 12] = [
    "january januar janner janvier januari enero gennaio ocak",
    "february februar fevrier februari febrero febbraio subat",
    "march marz maerz mrz mars maart mrt marzo mart",
    "april avril abril aprile nisan",
    "may mai mei mayo maggio mayis",
    "june juni juin junio giugno haziran",
    "july juli juillet julio luglio temmuz",
    "august aout augustus agosto agustos",
    "september septembre septiembre settembre eylul",
    "october oktober octobre octubre ottobre ekim",
    "november novembre noviembre kasim",
    "december dezember decembre diciembre dicembre aralik",
];

/// The words in `1st of May` or `1 de mayo de 2026` that say nothing.
const FILLERS: [&str; 9] = ["st", "nd", "rd", "th", "er", "of", "de", "del", "o"];

/// Parses `2026-03-02` or `20260302`. A time or a zone may follow, and does not move the day.
pub fn parse_iso(text: &str) -> Result<Date, DateError> {
    let parts = match text.as_bytes() {
        [_, _, _, _, b'-', _, _, b'-', _, _, rest @ ..] if !rest.first().is_some_and(u8::is_ascii_digit) => {
            [0..4, 5..7, 8..10]
        }
        digits if matches!(digits.len(), 8 | 12 | 14) && digits.iter().all(u8::is_ascii_digit) => [0..4, 4..6, 6..8],
        _ => return Err(DateError::Malformed),
    };
    let [year, month, day] = parts.map(|range| text.get(range).unwrap_or_default());
    build(year, month, day).ok_or(DateError::Malformed)
}

fn build(year: &str, month: &str, day: &str) -> Option<Date> {
    let century = match year.len() {
        2 => 2000,
        4 => 0,
        _ => return None,
    };
    Date::new(century + year.parse::<i16>().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
}

/// The orders of day and month that a column or document has shown. They decide `03/04/2026`.
#[derive(Clone, Copy, Debug, Default)]
pub struct DateStyle {
    day_first: bool,
    month_first: bool,
}

enum Spelling {
    Certain(Option<Date>),
    Numeric { day_first: Option<Date>, month_first: Option<Date> },
}

impl DateStyle {
    pub fn observe(&mut self, text: &str) {
        match spelling(text) {
            Spelling::Numeric { day_first: Some(_), month_first: None } => self.day_first = true,
            Spelling::Numeric { day_first: None, month_first: Some(_) } => self.month_first = true,
            _ => {}
        }
    }

    pub fn parse(self, text: &str) -> Result<Date, DateError> {
        match spelling(text) {
            Spelling::Numeric { day_first: Some(one), month_first: Some(other) } if one != other => {
                match (self.day_first, self.month_first) {
                    (true, false) => Ok(one),
                    (false, true) => Ok(other),
                    // Those who put the month first do not write points.
                    (false, false) if text.matches('.').count() >= 2 => Ok(one),
                    _ => Err(DateError::Ambiguous),
                }
            }
            Spelling::Numeric { day_first, month_first } => day_first.or(month_first).ok_or(DateError::Malformed),
            Spelling::Certain(date) => date.ok_or(DateError::Malformed),
        }
    }
}

fn spelling(text: &str) -> Spelling {
    if let Ok(date) = parse_iso(text) {
        return Spelling::Certain(Some(date));
    }
    let folded = fold::letters(text);
    let before_time = folded.split_once(':').map_or(&*folded, |(date, _)| date.trim_end_matches(char::is_numeric));
    let numbers: Vec<&str> = before_time.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).collect();
    let names: Vec<&str> =
        before_time.split(|c: char| !c.is_alphabetic()).filter(|w| !w.is_empty() && !FILLERS.contains(w)).collect();
    Spelling::Certain(match (&numbers[..], &names[..]) {
        (&[serial], []) => spreadsheet_day(serial),
        (&[year, month, day], []) if year.len() == 4 => build(year, month, day),
        (&[one, other, year], []) => {
            return Spelling::Numeric { day_first: build(year, other, one), month_first: build(year, one, other) };
        }
        (&[one, other], &[name]) => month_number(name).and_then(|month| {
            let (year, day) = if one.len() == 4 { (one, other) } else { (other, one) };
            build(year, &month.to_string(), day)
        }),
        _ => None,
    })
}

/// A name or an abbreviation that fits one month only.
fn month_number(name: &str) -> Option<usize> {
    let mut months = (1..).zip(MONTHS).filter(|(_, names)| names.split(' ').any(|full| full.starts_with(name)));
    months.next().filter(|_| name.len() >= 3 && months.next().is_none()).map(|(number, _)| number)
}

/// A date cell that lost its format shows the days since the end of 1899.
fn spreadsheet_day(serial: &str) -> Option<Date> {
    let days = serial.parse::<i32>().ok().filter(|days| (30_000..80_000).contains(days))?;
    Date::constant(1899, 12, 30).checked_add(days.days()).ok()
}
