//! Finds a row's product code and description. Arithmetic cannot check them, so each needs a heading or a label.

use vouch_documents::date::{DateError, DateStyle};

use super::columns::Column;
use super::rows::{Row, WRAPPED};
use super::table::{Table, TableLine};
use super::text::{self, Spot};
use super::tokens::Token;
use crate::read::role::Role;
use crate::read::vocabulary::{Label, sense};

const LIGATURES: [(char, &str); 5] = [('ﬀ', "ff"), ('ﬁ', "fi"), ('ﬂ', "fl"), ('ﬃ', "ffi"), ('ﬄ', "ffl")];

#[derive(Clone, Debug)]
pub(super) struct Phrase {
    pub text: String,
    pub spot: Spot,
    pub is_doubtful: bool,
}

impl Phrase {
    pub fn of<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> Option<Phrase> {
        let tokens: Vec<&Token> = tokens.into_iter().collect();
        let mut text = String::new();
        for (at, token) in tokens.iter().enumerate() {
            // Parts of one word stay one word.
            let is_attached = at == 0 || tokens[at - 1].spot.rect.right == token.spot.rect.left;
            text.extend([if is_attached { "" } else { " " }, &token.text]);
        }
        let text =
            LIGATURES.iter().fold(
                text,
                |text, (joined, letters)| if text.contains(*joined) { text.replace(*joined, letters) } else { text },
            );
        let is_doubtful = tokens.iter().any(|token| token.is_doubtful);
        text.contains(char::is_alphanumeric).then(|| Phrase { text, spot: text::spot(tokens), is_doubtful })
    }
}

#[derive(Default)]
pub(super) struct Names {
    pub code: Option<Phrase>,
    pub buyer_code: Option<Phrase>,
    pub gtin: Option<Phrase>,
    pub description: Option<Phrase>,
}

pub(super) fn read(table: &Table, rows: &[Row]) -> Vec<Names> {
    let mut all: Vec<Names> = rows.iter().map(|row| labelled(&table.lines[row.lines.clone()])).collect();
    for (column, heading) in table.columns.iter().enumerate() {
        let values: Vec<Option<Phrase>> = match heading.role {
            Role::Code | Role::BuyerCode | Role::Gtin | Role::Item | Role::Position => {
                rows.iter().map(|row| code_in(table, row, column)).collect()
            }
            _ => continue,
        };
        let is_vague = matches!(heading.role, Role::Item | Role::Position);
        // `No.` holds codes if its values are out of order.
        let is_sorted = || {
            values.iter().flatten().is_sorted_by_key(|value| {
                value.text.split(['.', '-']).map(|part| (part.len(), part)).collect::<Vec<_>>()
            })
        };
        if heading.role == Role::Position
            && (heading.label.has(sense!(POSITION))
                || !table.having(|role| role == Role::Code).is_empty()
                || is_sorted() && !values.iter().flatten().all(|value| value.text.contains(char::is_uppercase))
                || values.iter().flatten().any(|value| value.text.len() < 4))
        {
            continue;
        }
        if (is_vague || !heading.label.has(sense!(CODE | GTIN))) && counts_rows(&values, is_vague) {
            continue;
        }
        for (names, value) in all.iter_mut().zip(values) {
            let field = match heading.role {
                Role::BuyerCode => &mut names.buyer_code,
                Role::Gtin => &mut names.gtin,
                // Beside another code, such a number is the barcode.
                _ if value.as_ref().is_some_and(|value| is_gtin(&value.text)) && names.buyer_code.is_some() => {
                    &mut names.gtin
                }
                _ => &mut names.code,
            };
            *field = field.take().or(value.filter(|value| match heading.role {
                Role::Position => looks_like_code(&value.text.replace(' ', "")),
                _ => !is_vague || looks_like_code(&value.text),
            }));
        }
    }
    for (names, row) in all.iter_mut().zip(rows) {
        let columns = [Role::Description, Role::Item].into_iter().flat_map(|role| table.having(|own| own == role));
        names.description = columns.into_iter().find_map(|column| description(table, row, column));
        if let Some(description) = names.description.as_mut().filter(|_| names.code.is_none())
            && let Some((code, rest)) = leading_code(&description.text)
        {
            names.code = Some(Phrase { text: code.to_owned(), ..description.clone() });
            description.text = rest.to_owned();
        }
    }
    let names_both =
        |column: &Column| column.role == Role::Description && column.label.has(sense!(CODE | ITEM | NUMBER));
    if table.columns.iter().any(names_both) {
        split_codes(&mut all);
    }
    all
}

/// Under a heading such as `Part / description`, a code begins every row or none.
fn split_codes(all: &mut [Names]) {
    let split = |names: &Names| {
        let description = names.description.as_ref().filter(|_| names.code.is_none())?;
        let (code, rest) = description.text.split_once(' ')?;
        let is_code = looks_like_code(code)
            && code.len() > 4
            && code.contains(|c: char| c.is_ascii_digit())
            && DateStyle::default().parse(code) == Err(DateError::Malformed);
        is_code.then(|| [code, rest].map(|text| Some(Phrase { text: text.into(), ..description.clone() })))
    };
    let parts: Option<Vec<_>> = all.iter().map(split).collect();
    for (names, parts) in all.iter_mut().zip(parts.unwrap_or_default()) {
        [names.code, names.description] = parts;
    }
}

/// Whether a column only numbers the rows.
fn counts_rows(values: &[Option<Phrase>], may_have_prefix: bool) -> bool {
    let number = |value: &Phrase| {
        let digits =
            value.text.trim_end_matches('.').trim_start_matches(|c: char| may_have_prefix && !c.is_ascii_digit());
        digits.parse::<usize>().ok()
    };
    [1, 10]
        .iter()
        .any(|step| (1..).zip(values).all(|(count, value)| value.as_ref().and_then(number) == Some(count * step)))
}

fn looks_like_code(text: &str) -> bool {
    text.len() >= 3
        && !text.contains(|c: char| c.is_whitespace() || c.is_lowercase())
        && text.contains(|c: char| c.is_ascii_digit() || "-_".contains(c))
}

/// `[A-12] Chair` or `A-12 - Chair`.
fn leading_code(description: &str) -> Option<(&str, &str)> {
    let bracketed =
        description.strip_prefix('[').and_then(|rest| rest.split_once("] ")).filter(|(code, _)| !code.contains(' '));
    let is_code = |(code, _): &(&str, &str)| {
        looks_like_code(code)
            && code.len() >= 4
            && code.contains(|c: char| c.is_ascii_digit())
            && DateStyle::default().parse(code).is_err() | code.bytes().all(|byte| byte.is_ascii_digit())
    };
    bracketed.or_else(|| description.split_once(" - ").filter(is_code))
}

fn is_gtin(text: &str) -> bool {
    (12..=14).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn code_in(table: &Table, row: &Row, column: usize) -> Option<Phrase> {
    let (heading, anchor) = (&table.columns[column], table.lines[row.anchor].line);
    let near = || table.lines[row.lines.clone()].iter().filter(|line| line.line.pitch_from(anchor).abs() < 4.0);
    // Under a heading that stacks the buyer's code and the seller's, the row stacks them alike.
    let stacked = heading
        .cells
        .iter()
        .position(|cell| cell.label.has(sense!(SELLER)))
        .filter(|_| heading.label.has(sense!(BUYER)));
    if let Some(depth) = stacked {
        let is_at_depth = |line: &&TableLine| (line.line.pitch_from(anchor) / 1.2).round() == depth as f32;
        return Phrase::of(near().find(is_at_depth)?.tokens_in(column)).filter(|code| !is_gtin(&code.text));
    }
    let own = &table.lines[row.anchor];
    let has_own =
        own.tokens_in(column).next().is_some() && !own.tokens_in(column).any(|token| token.text.contains(':'));
    let is_part = |line: &&TableLine| !has_own || line.index >= own.index || line.tokens_in(column).count() == 1;
    let parts: Vec<Phrase> = near().filter(is_part).filter_map(|line| Phrase::of(line.tokens_in(column))).collect();
    let is_labelled = |part: &Phrase| part.text.contains([':', '(']) && !has_own || part.text.contains("(G");
    let mut code =
        parts.first().filter(|first| first.text.split(' ').count() <= 3 && !parts.iter().any(is_labelled))?.clone();
    code.is_doubtful |= code.text.contains(' ')
        && code.text.split(' ').any(|word| word.chars().filter(|c| c.is_lowercase()).count() > 3);
    let is_a_word = |rest: &Phrase| {
        rest.text.chars().skip(1).all(char::is_lowercase)
            && rest.text.len() > 3
            && !code.text.contains(char::is_lowercase)
            && !code.text.ends_with(['-', '/', '_'])
    };
    if let Some(rest) = parts.get(1).filter(|rest| !rest.text.contains(' ') && !is_gtin(&rest.text) && !is_a_word(rest))
    {
        // Without a hyphen, nothing shows whether the second line is the rest of the code.
        code.is_doubtful |= !code.text.ends_with(['-', '/', '_']) && !rest.text.starts_with('-') || rest.is_doubtful;
        code.text.push_str(&rest.text);
    }
    Some(code)
}

/// Values that follow their own label, as in `SKU: A-12`.
fn labelled(lines: &[TableLine]) -> Names {
    let mut names = Names::default();
    for (at, line) in lines.iter().enumerate() {
        for cell in &line.line.cells {
            let is_gtin_value = |token: &&Token| is_gtin(&token.text) && cell.label.has(sense!(GTIN));
            names.gtin = names.gtin.take().or_else(|| Phrase::of(cell.tokens.iter().find(is_gtin_value)));
            let ends_label = |token: &Token| {
                token.text.ends_with([':', '#'])
                    || ["nr.", "no.", "art.", "réf.", "ref.", "cod.", "cód.", "sku", "n°"]
                        .iter()
                        .any(|end| token.text.to_lowercase().ends_with(end))
            };
            for end in (0..cell.tokens.len()).filter(|end| ends_label(&cell.tokens[*end])) {
                let starts = (end.saturating_sub(2)..=end).map(|start| text::label(&cell.tokens[start..=end]));
                let Some(label) = starts.into_iter().find(|label: &Label| label.is_pure()) else { continue };
                let below = || {
                    lines
                        .get(at + 1)?
                        .line
                        .cell_at(cell.rect)
                        .filter(|cell| !cell.text().contains([':', '(']))?
                        .tokens
                        .first()
                };
                let value = cell
                    .tokens
                    .get(end + 1)
                    .or_else(below)
                    .filter(|value| !ends_label(value) && (value.has_digits() || looks_like_code(&value.text)));
                let is_item = label.senses.difference(sense!(CODE | FILLER)) == sense!(ITEM)
                    && cell.tokens.len() == end + 2
                    && value.is_some_and(|value| looks_like_code(&value.text));
                let field = match Role::of(label) {
                    Role::Item if is_item => &mut names.code,
                    // Within a sentence, a bare `Ref:` is as often an order's as a product's.
                    Role::Code
                        if label.senses != sense!(CODE)
                            || end == 0 && cell.tokens.len() == 2
                            || end > 0 && cell.tokens.len() == end + 2
                            || !cell.tokens[end].text.to_lowercase().starts_with(['r', 'c']) =>
                    {
                        &mut names.code
                    }
                    Role::BuyerCode if label.has(sense!(BUYER)) => &mut names.buyer_code,
                    _ => continue,
                };
                let trimmed =
                    |phrase: Phrase| Phrase { text: phrase.text.trim_end_matches([',', ';', ')']).into(), ..phrase };
                *field = field.take().or(Phrase::of(value).map(trimmed));
            }
        }
    }
    names
}

/// The text that wraps around the row's total. It ends at a gap or at a note with a label.
fn description(table: &Table, row: &Row, column: usize) -> Option<Phrase> {
    let mut tokens: Vec<&Token> = Vec::new();
    let mut last: Option<&TableLine> = None;
    let anchor = &table.lines[row.anchor];
    let start = |line: &TableLine| line.tokens_in(column).next().map(|token| token.spot.rect.left);
    let is_heading = |line: &TableLine| {
        line.index < anchor.index
            && line.line.rect.left < table.columns[column].rect.left - 5.0
            && start(line).zip(start(anchor)).is_some_and(|(own, below)| own < below - 15.0)
    };
    for line in table.lines[row.lines.clone()]
        .iter()
        .filter(|line| line.tokens_in(column).next().is_some() && !is_heading(line))
    {
        let is_note = line.tokens_in(column).any(|token| token.text.ends_with(':'));
        if last.is_some_and(|last| is_note || line.line.pitch_from(last.line) > WRAPPED) {
            break;
        }
        tokens.extend(line.tokens_in(column));
        last = Some(line);
    }
    Phrase::of(tokens)
}
