//! Finds what kind of document this is, its number and its dates. Each rests on its label alone.

use jiff::civil::Date;
use vouch_documents::date::DateStyle;
use vouch_documents::{fold, quote};

use super::Draft;
use super::fields::Field;
use super::naming::Phrase;
use super::text::{self, Line};
use super::tokens::{Kind, bare_date};
use crate::read::vocabulary::sense;
use crate::{DocumentType, Purpose};

/// How many lines from the title a bare `No.` is still the invoice's.
const NEAR_TITLE: usize = 8;
/// The longest payment term that can decide between the day and the month.
const LONGEST_TERM: i32 = 120;

/// `head` are the lines above the table.
pub(super) fn read_kind(draft: &mut Draft, head: &[Line], fields: &[Field]) {
    let cells = || head.iter().flat_map(|line| line.cells.iter().map(move |cell| (line, cell)));
    let titles = || {
        cells().filter(|(_, cell)| cell.label.unknown <= 1 && cell.label.known <= 5 && !cell.label.has(sense!(OTHER)))
    };
    let is_self_billed = cells().any(|(_, cell)| cell.label.has(sense!(SELF_BILLED)));
    if let Some((_, title)) = titles().find(|(_, cell)| cell.label.has(sense!(CREDIT)) && !is_self_billed) {
        draft.invoice.document_type = DocumentType::CreditNote;
        draft.place("document_type", text::spot(&title.tokens));
    }
    let is_return = |line: &Line| {
        fold::compact(&text::join(line.tokens()))
            .split_once("faturatipi")
            .is_some_and(|(_, kind)| kind.contains("iade"))
            || line.cells.iter().any(|cell| fold::compact(&cell.text()).starts_with("iadefaturasi"))
    };
    if head.iter().any(is_return) {
        draft.invoice.purpose = Some(Purpose::Return);
    } else if titles().any(|(_, cell)| cell.label.has(sense!(PREPAYMENT))) {
        draft.invoice.purpose = Some(Purpose::Prepayment);
    }
    let is_invoice = cells().any(|(_, cell)| cell.label.has(sense!(INVOICE | CREDIT)))
        || fields.iter().any(|field| field.label.has(sense!(INVOICE)));
    let is_other = |cell: &text::Cell| {
        cell.label.has(sense!(NO_INVOICE))
            && cell.label.unknown == 0
            && (!is_invoice || fold::compact(&cell.text()).contains("proforma"))
    };
    match cells().find(|(_, cell)| is_other(cell)) {
        Some((_, cell)) => draft.doubt_for_good(
            Some(text::spot(&cell.tokens)),
            format!("the document calls itself {}, which is no invoice", quote(&cell.text())),
        ),
        None if !is_invoice => draft.doubt("the document does not call itself an invoice or a credit note"),
        None => {}
    }
}

/// The fields of the highest rank, one for each value.
fn best<'a, 'b>(
    fields: &'b [Field<'a>],
    rank: impl Fn(usize, &Field) -> Option<u8>,
    key: impl Fn(&Field) -> String,
) -> Vec<(usize, &'b Field<'a>)> {
    let ranked: Vec<(u8, usize)> =
        fields.iter().enumerate().filter_map(|(at, field)| Some((rank(at, field)?, at))).collect();
    let highest = ranked.iter().map(|(rank, _)| *rank).max();
    let mut seen = std::collections::HashSet::new();
    let top = ranked.into_iter().filter(|(rank, _)| Some(*rank) == highest).map(|(_, at)| (at, &fields[at]));
    top.filter(|(_, field)| seen.insert(key(field))).collect()
}

/// Whether `date` follows `number` as in `No. 12 of 3 May 2026`.
fn is_dated(number: &Field, date: &Field) -> bool {
    let label = date.label;
    let is_joined = label.unknown == 0 && label.has(sense!(DATED)) && !label.has(sense!(DUE | OTHER));
    date.is_date()
        && (date.line == number.line && is_joined || date.line <= number.line + 1 && label.known + label.unknown == 0)
}

/// Returns the index of the number's field.
pub(super) fn read_number(draft: &mut Draft, lines: &[Line], fields: &[Field]) -> Option<usize> {
    let has_title =
        |line: &Line| line.cells.iter().any(|cell| cell.label.is_pure() && cell.label.has(sense!(INVOICE | CREDIT)));
    let rank = |at: usize, field: &Field| {
        let (label, first) = (field.label, &field.value[0]);
        let has = |senses| label.has(senses);
        let is_amount = first.mark.is_some() && first.is_money()
            || first.percent().is_some()
            || first.amount().is_some_and(|amount| amount.value.scale() == 2 && !has(sense!(NUMBER)));
        let is_other = has(sense!(OTHER | BUYER | SELLER | TAX_ID | TOTAL | AMOUNT | DUE | ITEM | CURRENCY))
            || has(sense!(TAX)) && !has(sense!(INVOICE));
        if is_amount
            || is_other
            || label.unknown > 3
            || (field.is_date() && (has(sense!(DATE)) || !has(sense!(NUMBER))))
        {
            return None;
        }
        let around = &lines[field.line.saturating_sub(NEAR_TITLE)..(field.line + 3).min(lines.len())];
        let has_date = fields.get(at + 1).is_some_and(|date| is_dated(field, date));
        let is_credited =
            draft.invoice.document_type == DocumentType::CreditNote && has(sense!(INVOICE)) && !has(sense!(CREDIT));
        let kind = match () {
            () if is_credited && (has(sense!(CODE)) || !label.is_pure()) => return None,
            () if (is_credited || has(sense!(CODE)))
                && has(sense!(INVOICE))
                && label.is_pure()
                && (has(sense!(NUMBER)) || !has(sense!(DATE))) =>
            {
                1
            }
            () if has(sense!(INVOICE | CREDIT)) && has(sense!(NUMBER)) => 4,
            () if !label.is_pure() || has(sense!(DATE)) && !(has(sense!(NUMBER)) && has_date) => return None,
            () if has(sense!(INVOICE | CREDIT)) || has(sense!(DOCUMENT)) && has(sense!(NUMBER)) => 3,
            () if has(sense!(NUMBER)) && around.iter().any(has_title) => 2,
            () if label.senses == sense!(CODE)
                && lines[field.line.saturating_sub(1)..=field.line].iter().any(has_title) =>
            {
                1
            }
            () if has(sense!(NUMBER)) && field.label.known == 1 && fields.get(at + 1).is_some_and(Field::is_date) => 1,
            () => return None,
        };
        // A credit note also names the invoice that it credits.
        let is_own_kind = has(sense!(CREDIT)) && draft.invoice.document_type == DocumentType::CreditNote;

        Some(u8::from(is_own_kind) * 32 + kind * 4 + u8::from(label.is_pure() || has_date) * 2)
    };
    let text = |field: &Field| {
        Phrase::of(field.value)
            .map(|phrase| phrase.text.trim_matches([',', ';', '.', ':', '#']).to_owned())
            .unwrap_or_default()
    };
    let found = best(fields, rank, text);
    let (at, field) = found.first()?;
    let (number, spot) = (text(field), text::spot(field.value));
    if let Some((_, other)) = found.get(1) {
        draft.doubt_for_good(
            Some(text::spot(other.value)),
            format!(
                "invoice_number may be {} or {}; a file must hold one invoice",
                quote(&number),
                quote(&text(other))
            ),
        );
    } else if field.value.iter().any(|token| token.is_doubtful) {
        draft.doubt_for_good(Some(spot), format!("invoice_number {} is hard to make out", quote(&number)));
    }
    draft.place("invoice_number", spot);
    draft.invoice.invoice_number = Some(number);
    Some(*at)
}

/// `head` is how many lines stand above the table. `is_day_first` is what the parties' countries suggest.
pub(super) fn read_dates(
    draft: &mut Draft,
    lines: &[Line],
    fields: &[Field],
    (number, head): (Option<usize>, usize),
    is_day_first: Option<bool>,
) {
    let text = |field: &Field| bare_date(&field.value[0].text).to_owned();
    let issue_rank = |at: usize, field: &Field| {
        let label = field.label;
        let is_own = label.has(sense!(INVOICE | CREDIT | ISSUE | DOCUMENT)) && label.unknown <= 1;
        let follows_number = number.is_some_and(|number| number + 1 == at && is_dated(&fields[number], field));
        match () {
            () if !field.is_date()
                || label.has(sense!(DUE | PAID))
                || label.has(sense!(OTHER))
                    && !(is_own
                        && label.unknown == 0
                        && label.has(sense!(DATE))
                        && label.opening.intersects(sense!(INVOICE))
                        && label.known > 2) =>
            {
                None
            }
            () if is_own && label.has(sense!(CREDIT)) => Some(5),
            () if is_own && label.has(sense!(DATE | ISSUE)) => Some(4),
            () if follows_number && label.known > 0 => Some(4),
            () if label.is_pure() && label.has(sense!(DATE)) => Some(3),
            () if follows_number
                || number.is_some_and(|number| fields[number].line.abs_diff(field.line) <= 1)
                    && label.known + label.unknown == 0 =>
            {
                Some(2)
            }
            () if is_own && label.is_pure() => Some(2),
            () if number.is_some_and(|number| fields[number].line == field.line)
                && label.known == 0
                && label.unknown <= 2 =>
            {
                Some(2)
            }
            // A letter gives its place and date without a label.
            () => {
                (lines[field.line].page == 0 && label.unknown <= 2 && !label.has(sense!(DATE | BUYER | SELLER | ITEM)))
                    .then_some(1)
            }
        }
    };
    let due_rank = |_, field: &Field| {
        (field.is_date() && field.label.has(sense!(DUE)) && !field.label.has(sense!(ASIDE))).then_some(1)
    };
    let key =
        |field: &Field| DateStyle::default().parse(&text(field)).map_or_else(|_| text(field), |date| date.to_string());
    let (issued, due) = (
        best(fields, |at, field| Some(issue_rank(at, field)? * 2 + u8::from(field.line < head)), key),
        best(fields, due_rank, key),
    );
    let Some((_, issue)) = issued.first() else { return };
    let spot = text::spot(issue.value);
    if let Some((_, other)) = issued.get(1) {
        draft.doubt_at(spot, format!("issue_date may be {} or {}", quote(&text(issue)), quote(&text(other))));
    } else if issue.value[0].is_doubtful {
        draft.doubt_for_good(Some(spot), format!("issue_date {} is hard to make out", quote(&text(issue))));
    }

    let due = due.last().filter(|(_, field)| !field.value[0].is_doubtful).map(|(_, field)| *field);
    let mut style = DateStyle::default();
    lines
        .iter()
        .flat_map(Line::tokens)
        .filter(|token| token.kind == Kind::Date && !token.text.contains('.'))
        .for_each(|token| style.observe(bare_date(&token.text)));
    if style.parse(&text(issue)).is_err() {
        let is_foreign = || {
            fields.iter().any(|field| {
                field.label.has(sense!(DAY_FIRST))
                    && field.label.has(sense!(INVOICE | CREDIT | DATE))
                    && field.label.is_pure()
            }) || lines.iter().flat_map(|line| &line.cells).any(|cell| {
                cell.label.is_pure() && cell.label.has(sense!(DAY_FIRST)) && cell.label.has(sense!(INVOICE | CREDIT))
            })
        };
        let stated = is_foreign().then_some(true).or_else(|| order_by_term(lines, &text(issue), &text(due?)));
        style = ordered(stated.or(is_day_first).unwrap_or(true));
        match (stated, is_day_first) {
            (Some(_), _) => {}
            (None, Some(is_day_first)) => {
                let first = if is_day_first { "day" } else { "month" };
                draft.invoice.warnings.push(format!(
                    "issue_date {} was read with the {first} first, as is usual in the seller's country",
                    quote(&text(issue))
                ));
            }
            (None, None) => draft.doubt_for_good(
                Some(spot),
                format!("issue_date {} is ambiguous: the day or the month may come first", quote(&text(issue))),
            ),
        }
    }
    draft.invoice.issue_date = style.parse(&text(issue)).ok();
    draft.place("issue_date", spot);
    if let Some((field, date)) = due
        .and_then(|field| Some((field, style.parse(&text(field)).ok()?)))
        .filter(|(_, date)| Some(*date) >= draft.invoice.issue_date)
    {
        draft.invoice.due_date = Some(date);
        draft.place("due_date", text::spot(field.value));
    }
}

fn ordered(is_day_first: bool) -> DateStyle {
    let mut style = DateStyle::default();
    style.observe(if is_day_first { "31/01/2000" } else { "01/31/2000" });
    style
}

/// The one order in which the due date comes as many days after the issue date as the terms say.
fn order_by_term(lines: &[Line], issued: &str, due: &str) -> Option<bool> {
    let is_stated = |days: i32| {
        let text = |line: &Line| fold::words(&text::join(line.tokens())).join(" ");
        lines.iter().map(text).any(|line| {
            format!(" {line} ").contains(&format!(" net {days} "))
                || format!(" {line}").contains(&format!(" {days} day"))
        })
    };
    let fits = |is_day_first: &bool| {
        let [issued, due]: [Option<Date>; 2] = [issued, due].map(|text| ordered(*is_day_first).parse(text).ok());
        issued
            .zip(due)
            .map(|(issued, due)| (due - issued).get_days())
            .is_some_and(|days| (1..=LONGEST_TERM).contains(&days) && is_stated(days))
    };
    match [true, false].into_iter().filter(fits).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => None,
    }
}
