//! Finds the seller's name and tax id, and tells them from the buyer's.

use std::ops::Range;

use vouch_documents::{fold, page::Rect, quote};

use super::Draft;
use super::fields::Field;
use super::naming::Phrase;
use super::text::{self, Cell, Line};
use super::tokens::Token;
use crate::read::vocabulary::{Sense, sense};
use crate::{Party, Purpose};

/// How many lines an address with its ids may have.
const BLOCK_LINES: usize = 12;
/// Bounds the names that are compared with the whole document.
const MOST_NAMES: usize = 40;
/// In heights of the type: between the lines of an address, and between an address and its ids.
const CLOSE: f32 = 2.1;
const LOOSE: f32 = 3.2;
const SEPARATORS: [&str; 8] = ["·", "•", "●", "|", "-", "–", "—", "*"];

/// A cell, and the index of its line.
type At<'a> = (usize, &'a Cell);

pub(super) fn tax_id(field: &Field) -> Option<String> {
    let text: String = text::join(field.value).chars().filter(char::is_ascii_alphanumeric).collect();
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let has_country = text.bytes().take(2).all(|byte| byte.is_ascii_uppercase());
    let is_labelled = field.label.has(sense!(TAX_ID)) || field.label.has(sense!(TAX)) && has_country;
    (is_labelled && digits >= 7 && text.len() <= 15 && !field.is_date()).then_some(text)
}

pub(super) fn read(draft: &mut Draft, lines: &[Line], table: &Range<usize>, fields: &[Field]) {
    let outside = || {
        lines
            .iter()
            .enumerate()
            .filter(|(index, _)| !table.contains(index))
            .flat_map(|(index, line)| line.cells.iter().map(move |cell| (index, cell)))
    };
    let heading = |(index, cell): &At, party: Sense| {
        let label =
            text::label(cell.tokens.split_inclusive(|token| token.text.ends_with(':')).next().unwrap_or_default());
        let is_bare = label.known <= 3
            && label.unknown <= 1
            && !label.has(sense!(NUMBER | TAX | TAX_ID | CODE | LEGAL_FORM | DATE | AMOUNT | DUE));
        *index < table.start
            && label.has(party)
            && is_bare
            && (label.unknown == 0
                || cell.text().contains(':')
                || label.has(sense!(BUYER)) && !label.opening.intersects(sense!(BUYER)))
    };
    let buyer_blocks: Vec<Vec<At>> = outside()
        .filter(|at| heading(at, sense!(BUYER)))
        .take(MOST_NAMES)
        .map(|at| block(lines, at, table, CLOSE))
        .collect();
    let is_buyers = |cell: &Cell| buyer_blocks.iter().flatten().any(|(_, own)| std::ptr::eq(*own, cell));
    let buyer = buyer_blocks.iter().find_map(|block| name_in(lines, block));

    let labelled = outside()
        .filter(|at| heading(at, sense!(SELLER)) && !at.1.label.has(sense!(BUYER)))
        .find_map(|at| name_in(lines, &block(lines, at, table, CLOSE)));
    let seller = labelled.or_else(|| {
        // A covering letter may come before the invoice.
        let page = fields
            .iter()
            .find(|field| field.label.has(sense!(INVOICE | CREDIT)))
            .map_or(0, |field| lines[field.line].page);
        let first = lines.partition_point(|line| line.page < page).min(table.start);
        let is_named_elsewhere = |name: &Phrase| buyer.as_ref().is_some_and(|(_, buyer)| buyer.text == name.text);
        let candidates = outside().filter(|(index, cell)| {
            !is_buyers(cell)
                && ((first..table.start.min(first + BLOCK_LINES * 2)).contains(index)
                    || cell.label.has(sense!(LEGAL_FORM)))
        });
        let names: Vec<(At, Phrase)> = candidates
            .filter_map(|at| Some((at, name(&at.1.tokens)?)))
            .filter(|(at, name)| !is_named_elsewhere(name) && !is_addressee(lines, *at))
            .take(MOST_NAMES)
            .collect();
        let addresses: Vec<String> =
            outside().flat_map(|(_, cell)| &cell.tokens).filter_map(domain).take(MOST_NAMES).collect();
        // A letterhead has the largest type, and larger than that of an address under it.
        let is_largest = |(at, name): &(At, Phrase)| {
            let is_smaller = |rect: Rect| rect.height() * 1.12 < name.spot.rect.height();
            let is_own = |other: &At| other.1.rect.overlap(at.1.rect) > 0.0 && other.0 == at.0 + 1;
            let mut others = names.iter().filter(|(place, other)| other.text != name.text && !is_own(place));
            others.all(|(_, other)| is_smaller(other.spot.rect))
                && block(lines, *at, table, CLOSE).iter().skip(1).take(1).all(|(_, below)| is_smaller(below.rect))
        };
        let evidence = |rank: usize, named: &(At, Phrase)| {
            let ((index, cell), name) = named;
            let (compact, words) = (fold::compact(&name.text), fold::words(&name.text));
            let is_company = text::label(cell.tokens.iter().take(words.len() + 2)).has(sense!(LEGAL_FORM));
            let has_site = addresses.iter().any(|domain| {
                compact.starts_with(domain.as_str()) || words[0].len() > 4 && domain.starts_with(&words[0])
            });
            let is_in_footer = outside().any(|(at, other)| {
                at >= table.end && at != *index && fold::compact(&other.text()).starts_with(&compact)
            });
            let is_sender_line = cell.tokens.iter().filter(|token| SEPARATORS.contains(&&*token.text)).count() >= 2;
            let is_contact = |(_, cell): &At| {
                cell.label.opening.intersects(sense!(OTHER))
                    && !cell.label.has(sense!(DATE | BUYER))
                    && cell.tokens.iter().any(|token| token.has_digits() && token.text.len() > 3)
                    && cell.label.known == 1
            };
            // An address at the top right, before any other, is the sender's.
            let is_at_top_right = block(lines, (*index, cell), table, CLOSE)
                .iter()
                .skip(1)
                .take(3)
                .any(|(_, cell)| cell.tokens.iter().any(Token::has_digits))
                && cell.rect.left > lines[table.start.min(lines.len() - 1)].rect.centre().0;
            let has_contacts = block(lines, (*index, cell), table, CLOSE).iter().any(is_contact);
            let is_letterhead = rank < 3
                && *index < table.start
                && !draft.is_scan
                && cell.label.known * 2 <= words.len()
                && !cell.label.has(sense!(OTHER | BUYER))
                && is_largest(named);
            3 * u8::from(has_contacts)
                + 4 * u8::from(is_letterhead)
                + 3 * u8::from(is_company)
                + 3 * u8::from(has_site)
                + 2 * u8::from(is_in_footer || *index >= table.end)
                + 5 * u8::from(is_sender_line)
                + 2 * u8::from(rank == 0)
                + 2 * u8::from(rank == 0 && is_at_top_right)
        };
        let (rank, best) = names.iter().enumerate().rev().max_by_key(|(rank, named)| evidence(*rank, named))?;
        // Of two companies side by side, coming first proves nothing.
        let is_rival = |other: &&(At, Phrase)| {
            other.1.text != best.1.text
                && other.0.0.abs_diff(best.0.0) <= 1
                && other.0.1.rect.overlap(best.0.1.rect) < 0.0
                && rank == 0
                && !is_largest(best)
                && evidence(1, other) >= evidence(1, best).max(3)
        };
        if let Some((_, rival)) = names.iter().find(is_rival) {
            draft.doubt_at(best.1.spot, format!("supplier may be {} or {}", quote(&best.1.text), quote(&rival.text)));
        }
        Some(best.clone())
    });

    let id_in = |block: &[At]| {
        let is_inside = |field: &&Field| {
            block.iter().any(|(line, cell)| {
                *line == field.line
                    && (cell.rect.overlap(field.value[0].spot.rect) > 0.0 || cell.label.has(sense!(TAX | TAX_ID)))
            })
        };
        fields.iter().filter(is_inside).find(|field| is_sellers_id(field))
    };
    let is_company = |cell: &Cell| cell.label.has(sense!(LEGAL_FORM)) && !cell.tokens.iter().any(Token::has_digits);
    if let Some((at, name)) = seller {
        let own: Vec<At> = block(lines, at, table, LOOSE)
            .into_iter()
            .take_while(|(line, cell)| !is_buyers(cell) && (*line <= at.0 + 1 || !is_company(cell)))
            .collect();
        let in_footer = || {
            fields
                .iter()
                .find(|field| field.line >= table.end && is_sellers_id(field) && !field.label.has(sense!(OTHER)))
        };
        if let Some(field) = id_in(&own).or_else(in_footer) {
            draft.invoice.supplier_tax_ids.extend(tax_id(field));
            draft.place("supplier_tax_ids[0]", text::spot(field.value));
        }
        // A long name wraps before its legal form.
        let wrapped = own.get(1).map(|(_, cell)| cell).filter(|cell| {
            cell.label.senses == sense!(LEGAL_FORM)
                && cell.label.is_pure()
                && !cell.tokens.iter().any(Token::has_digits)
        });
        // Or the name begins on the line above, which may as well be a slogan.
        let above = lines[..at.0]
            .last()
            .filter(|above| lines[at.0].pitch_from(above) < CLOSE)
            .and_then(|above| above.cell_at(name.spot.rect));
        let begun = above.and_then(|cell| self::name(&cell.tokens)).filter(|start| {
            (start.spot.rect.left - name.spot.rect.left).abs() < 1.0
                && start.spot.rect.height() == name.spot.rect.height()
        });
        draft.invoice.supplier_trading_names.extend(begun.map(|start| format!("{} {}", start.text, name.text)));
        draft.place("supplier", name.spot);
        draft.invoice.supplier =
            Some(wrapped.map_or(name.text.clone(), |rest| format!("{} {}", name.text, rest.text())));
    }
    if draft.invoice.purpose == Some(Purpose::Return) {
        let tax_ids = buyer_blocks.first().and_then(|block| tax_id(id_in(block)?)).into_iter().collect();
        draft.invoice.returned_to = buyer.map(|(_, name)| Party { names: vec![name.text], tax_ids });
    }
}

/// A misread id would hide a supplier that its name would have found.
fn is_sellers_id(field: &Field) -> bool {
    tax_id(field).is_some() && !field.label.has(sense!(BUYER)) && field.value.iter().all(|token| !token.is_doubtful)
}

/// The cell and those under it, down to a gap wider than `reach` or the heading of a party.
fn block<'a>(lines: &'a [Line], (start, first): At<'a>, table: &Range<usize>, reach: f32) -> Vec<At<'a>> {
    let mut block = vec![(start, first)];
    for index in (start + 1..lines.len()).take_while(|index| !table.contains(index)) {
        let reach = if block.len() == 1 { LOOSE } else { reach };
        if block.len() > BLOCK_LINES || lines[index].pitch_from(&lines[block[block.len() - 1].0]) > reach {
            break;
        }
        match lines[index].cell_at(first.rect) {
            Some(cell)
                if cell.label.is_pure()
                    && cell.label.has(sense!(BUYER))
                    && !cell.label.has(sense!(NUMBER | TAX_ID | NAME)) =>
            {
                break;
            }
            cell => block.extend(cell.map(|cell| (index, cell))),
        }
    }
    block
}

/// The name in a block that begins with its heading.
fn name_in<'a>(lines: &'a [Line], block: &[At<'a>]) -> Option<(At<'a>, Phrase)> {
    let value_of = |(index, cell): &At<'a>| {
        let after_colon =
            cell.tokens.iter().position(|token| token.text.ends_with(':')).map(|at| &cell.tokens[at + 1..])?;
        let right = || {
            lines[*index].cells.iter().find(|other| other.rect.left > cell.rect.right).map(|other| &other.tokens[..])
        };
        Some(((*index, *cell), name(Some(after_colon).filter(|rest| !rest.is_empty()).or_else(right)?)?))
    };
    let (heading, rest) = block.split_first()?;
    let inline = value_of(heading).filter(|_| !heading.1.text().ends_with(':') || rest.is_empty());
    let by_label = || rest.iter().filter(|(_, cell)| cell.label.opening.intersects(sense!(NAME))).find_map(value_of);
    let names = || rest.iter().filter_map(|at| Some((*at, name(&at.1.tokens)?)));
    let company = || names().take(3).find(|((_, cell), _)| cell.label.has(sense!(LEGAL_FORM)));
    inline
        .or_else(by_label)
        .or_else(company)
        .or_else(|| names().take(1).find(|((line, _), _)| *line <= heading.0 + 4))
        .or_else(|| value_of(heading))
        .or_else(|| {
            let right = lines[heading.0].cells.iter().find(|other| other.rect.left > heading.1.rect.right)?;
            Some((
                (heading.0, right),
                name(&right.tokens).filter(|_| heading.1.label.is_pure() && right.label.has(sense!(LEGAL_FORM)))?,
            ))
        })
}

/// Whether the line under a name is for someone's attention, as in an address that a letter is sent to.
fn is_addressee(lines: &[Line], (index, cell): At) -> bool {
    let below = lines[index + 1..].iter().take(2).find_map(|line| line.cell_at(cell.rect));
    below.is_some_and(|below| {
        ["frau", "herr", "herrn", "zhd", "tav", "attn"].contains(&&*fold::compact(&below.tokens[0].text))
    })
}

/// The start of a text, if it could be a company's or a person's name.
fn name(tokens: &[Token]) -> Option<Phrase> {
    let mut end = tokens.iter().position(|token| SEPARATORS.contains(&&*token.text)).unwrap_or(tokens.len());
    let is_legal_form = |at: usize| {
        at < tokens.len()
            && (text::label(&tokens[at..=at]).has(sense!(LEGAL_FORM))
                || ["&", "Co.", "ve"].contains(&&*tokens[at].text))
    };
    let ends_name = |at: &usize| {
        *at > 0 && text::label(&tokens[*at..=*at]).has(sense!(LEGAL_FORM)) || tokens[*at].text.ends_with(',')
    };
    // A name may go on after its legal form, but an address does not belong to it.
    let has_address = |at: &usize| {
        tokens[*at].text.ends_with(',')
            || tokens[*at..end].iter().any(|token| token.has_digits() || token.text.contains(','))
    };
    end = (0..end).filter(ends_name).filter(has_address).find(|at| !is_legal_form(at + 1)).map_or(end, |at| at + 1);
    let is_sender = tokens.iter().filter(|token| SEPARATORS.contains(&&*token.text)).count() >= 2;
    let (tokens, label) = (&tokens[..end], text::label(&tokens[..end]));
    let is_company = label.has(sense!(LEGAL_FORM))
        && end > 1
        && !(label.opening.intersects(sense!(LEGAL_FORM)) && label.has(sense!(ASIDE)));
    let is_label = label.has(sense!(INVOICE | CREDIT | DATE | TAX_ID | NO_INVOICE)) || label.unknown == 0 && !is_sender;
    let is_other =
        |token: &Token| token.text.contains([':', '@']) || domain(token).is_some() || token.has_digits() && !is_company;
    let is_name = end <= 12
        && !tokens.iter().any(is_other)
        && (is_company || !is_label && end <= 6)
        && !tokens.first()?.text.starts_with(char::is_lowercase) | is_company;
    Phrase::of(tokens)
        .filter(|_| is_name)
        .map(|phrase| Phrase { text: phrase.text.trim_end_matches(',').into(), ..phrase })
}

/// `acme` in `mail@acme.com` or `www.acme.com`.
fn domain(token: &Token) -> Option<String> {
    let host = ["@", "www."].iter().find_map(|mark| token.text.split_once(mark))?.1;
    Some(fold::compact(host.split_once('.')?.0)).filter(|name| name.len() > 2)
}
