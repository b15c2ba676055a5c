//! Tells numbers, dates and currencies from other words.

use rust_decimal::Decimal;
use vouch_documents::date::{DateError, DateStyle};
use vouch_documents::number::NumberStyle;
use vouch_documents::page::{Page, Word};

use super::text::{Placed, Spot};
use crate::currency::CurrencyMark;
use crate::unit;

/// Longer numbers are ids. The limit also keeps every product of two amounts within a decimal's range.
const MOST_WHOLE_DIGITS: u32 = 11;
const MOST_DECIMALS: u32 = 8;
/// `1 de mayo de 2026`.
const MOST_WORDS_IN_A_DATE: usize = 5;
/// Currency codes that are also words on invoices, and signs that are also units or countries.
const NO_CURRENCY: [&str; 15] =
    ["ALL", "AMD", "BOB", "CUP", "GEL", "MOP", "PEN", "PHP", "SHP", "SOS", "TOP", "FR", "fr", "ft", "FT"];

/// One way to read a document's numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Notation {
    numbers: NumberStyle,
    /// Whether `1 250,00` is one number.
    joins_spaces: bool,
}

impl Notation {
    /// The ways that the document leaves open, the likeliest first.
    pub fn candidates(pages: &[Page]) -> Vec<Notation> {
        let words = || {
            pages.iter().flat_map(|page| &page.words).map(|word| word.text.trim_matches(|c: char| !c.is_ascii_digit()))
        };
        let count = |mark: char, digits: usize| {
            let is_amount = |(whole, end): (&str, &str)| {
                end.len() == digits && !whole.contains(|c: char| c == mark || c.is_alphabetic())
            };
            words().filter(|word| word.rsplit_once(mark).is_some_and(is_amount)).count()
        };
        let examples: &[&str] = match (count('.', 2), count(',', 2)) {
            // Without cents, as in yen, three digits are a group of thousands. In dinars they are not.
            (0, 0) if count('.', 3) + count(',', 3) > 0 => {
                let has_mils =
                    |word: &Word| crate::Currency::precision(crate::Currency::from_code(&word.text).as_ref()).0 == 3;
                let is_decimal = pages.iter().flat_map(|page| &page.words).any(has_mils);
                if (count('.', 3) > count(',', 3)) == is_decimal { &["0.5"] } else { &["0,5"] }
            }
            (points, commas) if points >= 2 * commas => &["0.5"],
            (points, commas) if commas >= 2 * points => &["0,5"],
            _ => &["0.5", "0,5"],
        };
        let notation = |example: &str, joins_spaces| {
            let mut numbers = NumberStyle::default();
            numbers.observe(example);
            Notation { numbers, joins_spaces }
        };
        [true, false].iter().flat_map(|joins| examples.iter().map(|example| notation(example, *joins))).collect()
    }

    pub fn joins_spaces(self) -> bool {
        self.joins_spaces
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Word,
    Number(Decimal),
    Percent(Decimal),
    Date,
    Currency,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub text: String,
    pub kind: Kind,
    pub spot: Spot,
    pub mark: Option<CurrencyMark>,
    pub is_doubtful: bool,
}

impl Token {
    /// The tokens of words that stand together.
    pub fn split(words: &[&Word], page: usize, notation: Notation) -> Vec<Token> {
        let parts: Vec<Token> = words.iter().flat_map(|word| parts(word, page)).collect();
        let (mut tokens, mut rest) = (Vec::<Token>::new(), &parts[..]);
        while !rest.is_empty() {
            let may_be_signed = tokens.last().is_none_or(|last| !last.is_word() || last.text.ends_with(':'));
            let (length, kind, mark) = date(rest)
                .map(|length| (length, Kind::Date, None))
                .or_else(|| number(rest, notation, may_be_signed))
                .or_else(|| Some((1, Kind::Currency, Some(currency(&rest[0].text)?))))
                .unwrap_or((1, Kind::Word, None));
            let used;
            (used, rest) = rest.split_at(length);
            let is_doubtful = used.iter().any(|part| part.is_doubtful);
            tokens.push(Token {
                text: super::text::join(used),
                kind,
                spot: super::text::spot(used),
                mark,
                is_doubtful,
            });
        }
        tokens
    }

    pub fn is_word(&self) -> bool {
        self.kind == Kind::Word
    }

    pub fn has_digits(&self) -> bool {
        has_digits(&self.text)
    }

    /// Also of a percentage.
    pub fn number(&self) -> Option<Decimal> {
        self.amount().map(|amount| amount.value).or(self.percent())
    }

    pub fn amount(&self) -> Option<Placed> {
        if let Kind::Number(value) = self.kind { Some(Placed { value, spot: self.spot }) } else { None }
    }

    pub fn percent(&self) -> Option<Decimal> {
        if let Kind::Percent(value) = self.kind { Some(value) } else { None }
    }

    /// A number with decimals or a currency, unlike a page's number or a postcode.
    pub fn is_money(&self) -> bool {
        self.amount()
            .is_some_and(|amount| amount.value.scale() > 0 || self.mark.is_some() || self.text.contains([',', '.']))
    }
}

fn has_digits(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit() || ('０'..='９').contains(&c))
}

/// Takes apart what is printed without a space: `No:12`, `#12`, `VAT(19%)`, `5kg`, `3.20/100`.
fn parts(word: &Word, page: usize) -> Vec<Token> {
    let is_numeric = |text: &str| has_digits(text) && !text.contains(char::is_alphabetic);
    let cut = |text: &str| {
        let after = |at: usize| Some(at).filter(|at| *at < text.len());
        let colon = text.find(':').filter(|at| !has_digits(&text[..*at]) && !text[*at..].starts_with("://"));
        let sign = ["#", "N°", "n°", "Nº", "nº", "Nr.", "No."]
            .iter()
            .find(|sign| text.starts_with(**sign) && has_digits(text));
        let bracket = text.find('(').filter(|at| {
            *at > 0 && !has_digits(&text[..*at]) && (text[*at..].contains('%') || is_numeric(&text[*at..]) && *at > 5)
        });
        let is_per = |at: &usize| {
            is_numeric(&text[..*at]) && text[..*at].contains([',', '.']) && !text[*at + 1..].contains(['/', '.'])
        };
        let is_unit = |at: &usize| {
            is_numeric(&text[..*at])
                && (text[*at..].contains(char::is_lowercase) || text[..*at].contains([',', '.']))
                && (unit::is_known(&text[*at..]) || &text[*at..] == "x")
        };
        (colon.and_then(|at| after(at + 1)).or(sign.and_then(|sign| after(sign.len()))).or(bracket))
            .or_else(|| text.find('/').filter(is_per))
            .or_else(|| text.find(char::is_alphabetic).filter(is_unit))
    };
    // Dots and lines lead the eye from a label to its amount.
    let mut rest = if word.text.contains("...") || word.text.contains("___") {
        word.text.trim_matches(['.', '_'])
    } else {
        &word.text
    };
    // OCR takes the ring in `nº` for a digit.
    if word.is_doubtful && ["n2", "n9", "n0", "ne", "n®"].contains(&&*rest.to_lowercase()) {
        rest = "n°";
    }
    let (mut parts, mut rect) = (Vec::new(), word.rect);
    while !rest.is_empty() && rest != "|" {
        let (text, after) = rest.split_at(cut(rest).filter(|_| parts.len() < 3).unwrap_or(rest.len()));
        let mut own = rect;
        own.right = rect.left + rect.width() * text.chars().count() as f32 / rest.chars().count() as f32;
        parts.push(Token {
            text: text.into(),
            kind: Kind::Word,
            spot: Spot { page, rect: own },
            mark: None,
            is_doubtful: word.is_doubtful,
        });
        (rest, rect.left) = (after, own.right);
    }
    parts
}

pub(super) fn bare_date(text: &str) -> &str {
    text.trim_matches(|c: char| !c.is_alphanumeric())
}

/// How many of the first words are a date.
fn date(words: &[Token]) -> Option<usize> {
    let is_date = |length: &usize| {
        let words = &words[..*length];
        if !words[length - 1].has_digits() {
            return false;
        }
        let text = super::text::join(words);
        let text = bare_date(&text);
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        let has_shape = match (*length, text.contains(char::is_alphabetic)) {
            (1, false) => digits <= 8 && ['.', '/', '-'].iter().any(|mark| text.matches(*mark).count() == 2),
            (1, true) => {
                digits <= 6
                    && text.starts_with(|c: char| c.is_ascii_digit())
                    && text.matches(['-', '/', '.']).count() == 2
            }
            (_, has_letters) => {
                let opening = bare_date(&words[0].text);
                has_letters
                    && ((5..=6).contains(&digits)
                        || *length == 3 && has_digits(opening) && words[2].text.len() == 2 && (3..=4).contains(&digits))
                    && (has_digits(opening) || opening.len() >= 3 && opening != "del")
            }
        };
        has_shape && !text.contains(':') && DateStyle::default().parse(text) != Err(DateError::Malformed)
    };
    (1..=MOST_WORDS_IN_A_DATE.min(words.len())).find(is_date)
}

fn currency(text: &str) -> Option<CurrencyMark> {
    let text = text.trim_matches(['(', ')', '[', ']', ':', ',']);
    let stem = text.trim_end_matches('.');
    let is_word = text.len() > 5
        || (stem.chars().count() == 3
            && stem.chars().all(char::is_alphabetic)
            && stem != "Sfr"
            && stem != "SFr"
            && (stem.contains(char::is_lowercase) || text == "CAD."));
    CurrencyMark::parse(Some(text).filter(|text| !is_word && !NO_CURRENCY.contains(text))?)
}

/// Reads a number with its sign, its currency or its percent sign, each of which may be a word of its own.
fn number(words: &[Token], notation: Notation, may_be_signed: bool) -> Option<(usize, Kind, Option<CurrencyMark>)> {
    let is_dash = |text: &str| matches!(text, "-" | "−" | "–");
    let first = words.iter().take(3).position(Token::has_digits)?;
    let (mut text, mut mark, mut length) = (String::new(), None, first + 1);
    for word in &words[..first] {
        match &*word.text {
            sign if is_dash(sign) && may_be_signed || sign == "%" && first == 1 && may_be_signed => text.push_str(sign),
            other => mark = Some(currency(other.trim_start_matches('-')).filter(|_| mark.is_none())?),
        }
        text.extend(word.text.chars().next().filter(|first| word.text.len() > 1 && "-(".contains(*first)));
    }
    text.push_str(&words[first].text);
    let digits_at_end = |text: &str| text.bytes().rev().take_while(u8::is_ascii_digit).count();
    while let Some(next) = words.get(length).filter(|_| notation.joins_spaces) {
        let is_group = next.text.bytes().take_while(u8::is_ascii_digit).count() == 3;
        if !is_group || !(1..=3).contains(&digits_at_end(&text)) || text.contains(['.', ',']) || text.starts_with('0') {
            break;
        }
        text.extend([" ", &next.text]);
        length += 1;
    }
    let after = words.get(length).map_or("", |word| &word.text);
    if text.contains('%') || (mark.is_none() && after.starts_with('%') && !has_digits(after)) {
        length += usize::from(!text.contains('%'));
        let value = parse(text.trim_matches(['(', ')', '[', ']', '%', ':', ',', '@', '.']), notation)?;
        return (value.abs() <= Decimal::ONE_HUNDRED).then_some((length, Kind::Percent(value), None));
    }

    // A sign or a bracket may close around the currency.
    let closing = after.chars().next_back().filter(|last| *last == '-' || *last == ')' && text.starts_with('('));
    let behind = currency(after.trim_end_matches('-')).filter(|_| mark.is_none());
    text.extend(closing.filter(|_| behind.is_some()));
    let text = text.trim_end_matches(['*', ';']).trim_start_matches('=');
    let bracketed =
        text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).filter(|text| text.contains(['.', ',']));
    let unsigned = bracketed.or(text.strip_prefix(['-', '−', '–']));
    let (bare, attached) = CurrencyMark::split(unsigned.unwrap_or(text).trim_start_matches('+'));
    // `EUR1` and `TL-20` are codes.
    if attached.is_some() && text.starts_with(char::is_alphabetic) && !bare.contains(['.', ',']) {
        return None;
    }
    let value = parse(bare, notation)?;
    if let Some(behind) = behind.filter(|_| attached.is_none()) {
        (mark, length) = (Some(behind), length + 1);
    }
    Some((length, Kind::Number(if unsigned.is_some() && !value.is_zero() { -value } else { value }), mark.or(attached)))
}

fn parse(text: &str, notation: Notation) -> Option<Decimal> {
    // A spreadsheet writes `1.2E+03`, but `1E5` is a code.
    let is_scientific = text.contains(['.', ',']) && ["E+", "E-", "e+", "e-"].iter().any(|mark| text.contains(mark));
    if text.contains(char::is_alphabetic) && !is_scientific
        || text.ends_with(['.', ','])
        || (text.starts_with('(') && !text.contains(['.', ',']))
    {
        return None;
    }
    let value = notation.numbers.parse(text).ok()?;
    (value.abs() < Decimal::from(10u64.pow(MOST_WHOLE_DIGITS)) && value.scale() <= MOST_DECIMALS).then_some(value)
}
