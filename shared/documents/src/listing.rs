//! A document as numbered lines, which a model reads and cites, and against which its values are checked.

use std::ops::Range;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::date::{DateError, DateStyle};
use crate::number::NumberStyle;
use crate::page::{Page, Rect, Word};
use crate::{Region, fold};

/// A longer line is a paragraph, and is listed in pieces.
const LONGEST_LINE: usize = 1_500;
/// What one question to a model holds. Its answer is about as long.
const PART_LINES: usize = 60;
const PART_BYTES: usize = 6_000;
/// Longer numbers are ids. The limit also keeps every product of two within a decimal's range.
const MOST_DIGITS: usize = 14;

#[derive(Clone, Debug)]
pub struct Line {
    /// Three spaces stand for the gap between two cells.
    pub text: String,
    pub region: Region,
    /// The words that OCR may have misread.
    pub doubtful: Vec<String>,
}

/// A number as it is printed.
#[derive(Clone, Debug, PartialEq)]
pub struct Printed {
    pub value: Decimal,
    /// In its line's text. `1 250` is listed both as one number and as two, whose spans overlap.
    pub span: Range<usize>,
    pub is_percent: bool,
}

/// Which model was asked about a document.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelUse {
    pub name: String,
    /// The first model's answers did not pass.
    pub is_escalated: bool,
    /// Its name and version.
    pub prompt: String,
}

pub struct Listing {
    pub lines: Vec<Line>,
    pub numbers: NumberStyle,
    pub dates: DateStyle,
}

impl Listing {
    pub fn of(pages: &[Page]) -> Listing {
        let mut lines = Vec::new();
        for (index, page) in pages.iter().enumerate() {
            for words in page.lines() {
                let mut length = 0;
                let fits = |_: &&Word, next: &&Word| {
                    length = if length > LONGEST_LINE { 0 } else { length + next.text.len() + 1 };
                    length > 0
                };
                lines.extend(words.chunk_by(fits).map(|words| Line::of(page, index, words)));
            }
        }
        let (mut marks, mut dates) = ([0, 0], DateStyle::default());
        for word in pages.iter().flat_map(|page| &page.words) {
            let word = word.text.trim_matches(|c: char| !c.is_ascii_digit());
            for (count, mark) in marks.iter_mut().zip(['.', ',']) {
                *count += usize::from(
                    word.rsplit_once(mark).is_some_and(|(whole, cents)| cents.len() == 2 && !whole.contains(mark)),
                );
            }
            if word.matches(['/', '-']).count() == 2 {
                dates.observe(word);
            }
        }
        let mut numbers = NumberStyle::default();
        [("0.5", marks[0] > 2 * marks[1]), ("0,5", marks[1] > 2 * marks[0])]
            .iter()
            .filter(|(_, is_usual)| *is_usual)
            .for_each(|(example, _)| numbers.observe(example));
        Listing { lines, numbers, dates }
    }

    /// Lines count from 1.
    pub fn line(&self, number: usize) -> Option<&Line> {
        self.lines.get(number.checked_sub(1)?)
    }

    pub fn text(&self, number: usize) -> &str {
        self.line(number).map_or("", |line| &line.text)
    }

    pub fn all(&self) -> Vec<usize> {
        (1..=self.lines.len()).collect()
    }

    /// Every line begins with its number, so no text in a document can pose as an instruction or as another line.
    pub fn show(&self, numbers: &[usize]) -> String {
        numbers.iter().map(|number| format!("{number}| {}\n", self.text(*number))).collect()
    }

    pub fn parts(&self, numbers: &[usize]) -> Vec<Vec<usize>> {
        let (mut count, mut bytes) = (0, 0);
        let closes = |number: &usize| {
            (count, bytes) = (count + 1, bytes + self.text(*number).len());
            let closes = count == PART_LINES || bytes >= PART_BYTES;
            (count, bytes) = if closes { (0, 0) } else { (count, bytes) };
            closes
        };
        numbers.split_inclusive(closes).map(<[usize]>::to_vec).collect()
    }

    /// Whether `text` stands in these lines as whole words, in any letter case.
    pub fn has_text(&self, numbers: impl IntoIterator<Item = usize>, text: &str) -> bool {
        has_words(&numbers.into_iter().map(|number| self.text(number)).collect::<Vec<_>>().join(" "), text)
    }

    /// Whether OCR may have misread `text` in this line.
    pub fn is_doubtful(&self, number: usize, text: &str) -> bool {
        let overlaps = |word: &String| {
            text.split(' ').any(|part| {
                word.trim_matches(|c: char| !c.is_alphanumeric()) == part || part.len() > 2 && word.contains(part)
            })
        };
        self.line(number).is_some_and(|line| line.doubtful.iter().any(overlaps))
    }

    /// Leaves out a number such as `1,234` if the document does not show what its comma means.
    pub fn numbers_in(&self, text: &str) -> Vec<Printed> {
        let bytes = text.as_bytes();
        let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
        let run_end = |mut end: usize| {
            while is_digit(end) || bytes.get(end).is_some_and(|mark| b".,'".contains(mark)) && is_digit(end + 1) {
                end += 1;
            }
            end
        };
        let (mut found, mut at) = (Vec::new(), 0);
        while let Some(start) = (at..bytes.len()).find(|at| is_digit(*at)) {
            at = run_end(start);
            let is_group = |end: &usize| {
                bytes.get(*end) == Some(&b' ') && (1..=3).all(|step| is_digit(end + step)) && !is_digit(end + 4)
            };
            let ends = std::iter::successors(Some(at), |end| {
                Some(end).filter(|end| is_group(end)).map(|end| run_end(end + 1))
            });
            found.extend(ends.take(4).filter_map(|end| self.printed(text, start..end)));
        }
        found
    }

    fn printed(&self, text: &str, span: Range<usize>) -> Option<Printed> {
        let (before, digits, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
        let has_decimals = digits.contains(['.', ',']);
        let joins = |mut rest: std::str::Chars| {
            rest.next().is_some_and(|mark| "/-:".contains(mark)) && rest.next().is_some_and(char::is_alphanumeric)
        };
        // Digits in a code, a date or a time are no number.
        let reversed: String = before.chars().rev().take(2).collect();
        let is_in_code = !has_decimals
            && (before.ends_with(char::is_alphabetic)
                || joins(after.chars()) && !after.starts_with('/')
                || joins(reversed.chars()) && !before.ends_with(':'));
        if is_in_code || digits.len() > MOST_DIGITS {
            return None;
        }
        let value = self.numbers.parse(digits).ok()?;
        let lead = before.trim_end().strip_suffix(['€', '$', '£', '¥', '₺']).unwrap_or(before);
        let has_minus = lead.strip_suffix(['-', '−']).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric))
            || after.strip_prefix('-').is_some_and(|rest| has_decimals && !rest.starts_with(char::is_alphanumeric));
        let is_negative = has_minus || has_decimals && lead.ends_with('(') && after.starts_with(')');
        let is_percent = after.trim_start().starts_with('%')
            && !after.trim_start()[1..].starts_with(|c: char| c.is_ascii_digit())
            || before.ends_with('%')
            || after.trim_start().starts_with("per cent")
            || after.trim_start().starts_with("percent");
        Some(Printed { value: if is_negative && !value.is_zero() { -value } else { value }, span, is_percent })
    }

    /// The printed numbers in `text` that a model could mean by `claimed`, whatever its sign, currency or separators.
    pub fn find_number(&self, text: &str, claimed: &str) -> Vec<Printed> {
        let bare = claimed.trim_matches(|c: char| !c.is_ascii_digit());
        let mut printed = self.numbers_in(text);
        if printed.iter().any(|number| text[number.span.clone()] == *bare) {
            printed.retain(|number| text[number.span.clone()] == *bare);
        } else {
            let value = NumberStyle::assuming_point().parse(bare).ok().filter(|_| !bare.contains(char::is_alphabetic));
            printed.retain(|number| Some(number.value.abs()) == value);
        }
        printed
    }

    /// Whether `date` is printed in `text`. It is ambiguous where the day and the month could be swapped.
    pub fn find_date(&self, text: &str, date: Date) -> Result<(), DateError> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let phrases = (1..=5).flat_map(|length| words.windows(length)).map(|words| words.join(" "));
        let mut outcome = Err(DateError::Malformed);
        for phrase in phrases.filter(|phrase| phrase.contains(['.', '/', '-']) || phrase.contains(char::is_alphabetic))
        {
            let phrase = phrase.trim_matches(|c: char| !c.is_alphanumeric());
            match self.dates.parse(phrase) {
                Ok(printed) if printed == date && !phrase.bytes().all(|byte| byte.is_ascii_digit()) => return Ok(()),
                Err(DateError::Ambiguous) => outcome = Err(DateError::Ambiguous),
                _ => {}
            }
        }
        outcome
    }
}

/// Whether the words of `part` follow each other in `whole`.
pub fn has_words(whole: &str, part: &str) -> bool {
    let (whole, part) = (fold::words(whole), fold::words(part));
    !part.is_empty() && whole.windows(part.len()).any(|window| window == part)
}

/// Whether `id` stands in `text` letter for letter, and is no part of a longer id.
pub fn has_id(text: &str, id: &str) -> bool {
    fn goes_on(mut rest: impl Iterator<Item = char>, joints: &str) -> bool {
        rest.next().is_some_and(|next| {
            next.is_alphanumeric() || joints.contains(next) && rest.next().is_some_and(char::is_alphanumeric)
        })
    }
    let is_whole = |(at, _): (usize, &str)| {
        !goes_on(text[..at].chars().rev(), "-/_") && !goes_on(text[at + id.len()..].chars(), "-/_.")
    };
    !id.is_empty() && text.match_indices(id).any(is_whole)
}

impl Printed {
    /// Written with cents, unlike a count or a postcode.
    pub fn is_money(&self) -> bool {
        self.value.scale() == 2 && !self.is_percent
    }
}

impl Line {
    fn of(page: &Page, index: usize, words: &[&Word]) -> Line {
        let mut text = String::new();
        for (at, word) in words.iter().enumerate() {
            let is_apart = at > 0 && -words[at - 1].rect.overlap(word.rect) > 0.7 * word.rect.height();
            text.extend([
                if at == 0 {
                    ""
                } else if is_apart {
                    "   "
                } else {
                    " "
                },
                &word.text.replace(char::is_control, " "),
            ]);
        }
        let rect = words.iter().map(|word| word.rect).reduce(Rect::union).unwrap_or_default();
        let doubtful = words.iter().filter(|word| word.is_doubtful).map(|word| word.text.clone()).collect();
        Line { text, region: page.region(index, rect), doubtful }
    }
}
