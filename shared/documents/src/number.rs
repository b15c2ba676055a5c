//! Exact decimals, as machines write them and as people do.

use rust_decimal::Decimal;

use crate::fold;

/// The most digits before the decimal mark. It leaves room to add up any number of amounts.
pub const MAX_WHOLE_DIGITS: u32 = 18;

/// Reads as the end of a sentence that begins with the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("is not a number")]
    Malformed,
    #[error("overflows: a number may have {MAX_WHOLE_DIGITS} digits before the decimal mark, and 28 in all")]
    Overflow,
    #[error("is ambiguous: its separator may mark thousands or decimals; write it with two or four decimals")]
    Ambiguous,
}

/// Parses `-1234.50` or `1.5E-3`. It keeps the number of decimals and never rounds.
pub fn parse_exact(text: &str) -> Result<Decimal, NumberError> {
    let (digits, exponent) = match text.split_once(['e', 'E']) {
        Some((digits, exponent)) => (digits, exponent.parse::<i16>().map_err(|_| NumberError::Malformed)?),
        None => (text, 0),
    };
    let unsigned = digits.strip_prefix(['-', '+']).unwrap_or(digits);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if (whole.is_empty() && fraction.is_empty()) || !is_digits(whole) || !is_digits(fraction) {
        return Err(NumberError::Malformed);
    }
    let magnitude = assemble(whole, fraction, exponent)
        .or_else(|| assemble(whole, fraction.trim_end_matches('0'), exponent))
        .ok_or(NumberError::Overflow)?;
    Ok(if digits.starts_with('-') && !magnitude.is_zero() { -magnitude } else { magnitude })
}

fn assemble(whole: &str, fraction: &str, exponent: i16) -> Option<Decimal> {
    let mut digits = whole.bytes().chain(fraction.bytes());
    let mantissa = digits.try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add(i128::from(digit - b'0')))?;
    let scale = fraction.len() as i64 - i64::from(exponent);
    let mantissa = mantissa.checked_mul(10i128.checked_pow((-scale).max(0) as u32)?)?;
    let value = Decimal::try_from_i128_with_scale(mantissa, u32::try_from(scale.max(0)).ok()?).ok()?;
    (value < Decimal::from(10u64.pow(MAX_WHOLE_DIGITS))).then_some(value)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum DecimalMark {
    Point,
    Comma,
}

/// The decimal marks that a column or document has shown. They decide values such as `1,234`.
#[derive(Clone, Copy, Debug, Default)]
pub struct NumberStyle {
    point: bool,
    comma: bool,
    assumes_point: bool,
}

impl NumberStyle {
    /// For a format in which `1.234` is a fraction unless other values use a decimal comma.
    pub fn assuming_point() -> NumberStyle {
        NumberStyle { assumes_point: true, ..NumberStyle::default() }
    }

    pub fn observe(&mut self, text: &str) {
        let text = fold::plain(text);
        if !text.contains(['.', ',']) {
            return;
        }
        match (parse_with(&text, DecimalMark::Point), parse_with(&text, DecimalMark::Comma)) {
            (Ok(_), Err(_)) => self.point = true,
            (Err(_), Ok(_)) => self.comma = true,
            _ => {}
        }
    }

    /// Parses `1.234,56`, `1 234.56`, `42'987.56`, `(12.00)`, `12.00-` and `12,-`.
    pub fn parse(self, text: &str) -> Result<Decimal, NumberError> {
        let text = fold::plain(text);
        let with_point = parse_with(&text, DecimalMark::Point);
        if !text.contains(['.', ',']) {
            return with_point;
        }
        match (with_point, parse_with(&text, DecimalMark::Comma)) {
            (Ok(point), Ok(comma)) if point != comma => match (self.point, self.comma) {
                (true, false) => Ok(point),
                (false, true) => Ok(comma),
                (false, false) if self.assumes_point && text.contains('.') => Ok(point),
                _ => Err(NumberError::Ambiguous),
            },
            (Ok(value), _) | (_, Ok(value)) => Ok(value),
            (Err(NumberError::Malformed), Err(error)) | (Err(error), _) => Err(error),
        }
    }
}

fn parse_with(text: &str, mark: DecimalMark) -> Result<Decimal, NumberError> {
    let (decimal_mark, group_mark) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (negative, unsigned) = split_sign(text.trim());
    let (whole, fraction) = unsigned.split_once(decimal_mark).unwrap_or((unsigned, ""));
    let fraction = if fraction.chars().all(is_dash) { "" } else { fraction };
    let is_group_mark = |character: char| character == group_mark || matches!(character, ' ' | '\'' | '’');
    if whole.contains(is_group_mark) && !is_grouped(&whole.split(is_group_mark).collect::<Vec<_>>()) {
        return Err(NumberError::Malformed);
    }
    let mut exact = String::with_capacity(text.len() + 1);
    exact.extend(negative.then_some('-'));
    exact.extend(whole.chars().filter(|character| !is_group_mark(*character)));
    if !fraction.is_empty() {
        exact.push('.');
        exact.push_str(fraction);
    }
    parse_exact(&exact)
}

/// Groups of three, or of two before the last as in India.
fn is_grouped(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else { return false };
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && [3, 2].iter().any(|size| middle.iter().all(|group| group.len() == *size))
}

fn is_dash(character: char) -> bool {
    matches!(character, '-' | '−' | '–')
}

fn split_sign(text: &str) -> (bool, &str) {
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    let trailing = || text.strip_suffix(is_dash).filter(|rest| rest.ends_with(|last: char| last.is_ascii_digit()));
    match text.strip_prefix(is_dash).or_else(bracketed).or_else(trailing) {
        Some(unsigned) => (true, unsigned.trim()),
        None => (false, text),
    }
}
