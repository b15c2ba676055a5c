//! Reads an invoice from the positions of its words, without a template.
//!
//! Headings and labels propose readings, and the invoice's own arithmetic chooses: quantity × price gives each line's
//! total, and the lines give the printed totals. A reading is verified only if nothing is left in doubt.

mod amounts;
mod columns;
mod fields;
mod figures;
mod identity;
mod locale;
mod naming;
mod parties;
mod pricing;
mod rows;
mod table;
mod taxes;
mod text;
mod tokens;
mod totals;

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use vouch_documents::page::{Origin, Page};
use vouch_documents::{Fault, Region, fold};

use self::amounts::Amounts;
use self::columns::Header;
use self::figures::{Figure, Meaning};
use self::locale::Locale;
use self::text::{Line, Placed, Spot};
use self::tokens::Notation;
use super::vocabulary::sense;
use super::{Found, Part};
use crate::{DocumentRef, Invoice, Method, SourceId};

/// A reason not to trust a reading.
#[derive(Clone, Debug)]
struct Doubt {
    spot: Option<Spot>,
    cause: String,
    /// How much it counts against the reading when none is free of doubt.
    weight: usize,
    /// The page itself leaves it open, so no other reader could settle it.
    is_lasting: bool,
}

impl Doubt {
    fn new(cause: impl Into<String>) -> Doubt {
        Doubt { spot: None, cause: cause.into(), weight: 1, is_lasting: false }
    }

    fn at(spot: Spot, cause: impl Into<String>) -> Doubt {
        Doubt { spot: Some(spot), ..Doubt::new(cause) }
    }
}

/// A reading while it is put together.
struct Draft<'a> {
    document: &'a DocumentRef,
    pages: &'a [Page],
    is_scan: bool,
    invoice: Invoice,
    places: BTreeMap<String, Region>,
    doubts: Vec<Doubt>,
}

impl Draft<'_> {
    fn region(&self, spot: Spot) -> Region {
        self.pages[spot.page].region(spot.page, spot.rect)
    }

    fn place(&mut self, path: impl Into<String>, spot: Spot) {
        self.places.insert(path.into(), self.region(spot));
    }

    fn amount(&mut self, path: impl Into<String>, placed: Option<Placed>) -> Option<Decimal> {
        self.place(path, placed?.spot);
        placed.map(|placed| placed.value)
    }

    fn cite(&self, part: Part, index: usize, spot: Spot) -> SourceId {
        self.document.cite(format_args!("{}&{}", part.fragment(index), self.region(spot)))
    }

    fn doubt(&mut self, cause: impl Into<String>) {
        self.doubts.push(Doubt::new(cause));
    }

    fn doubt_at(&mut self, spot: Spot, cause: impl Into<String>) {
        self.doubts.push(Doubt::at(spot, cause));
    }

    fn doubt_for_good(&mut self, spot: Option<Spot>, cause: impl Into<String>) {
        self.doubts.push(Doubt { spot, is_lasting: true, ..Doubt::new(cause) });
    }

    fn fault(&self, doubt: &Doubt) -> Fault {
        Fault { position: doubt.spot.map(|spot| self.region(spot).position()), cause: doubt.cause.clone() }
    }
}

/// What this reader leaves to another.
#[derive(Default)]
pub(super) struct Survey {
    /// Without a date or a supplier that is in doubt.
    pub invoice: Invoice,
    pub places: BTreeMap<String, Region>,
    pub lasting: Vec<Fault>,
}

pub(super) fn survey(document: &DocumentRef, pages: &[Page]) -> Survey {
    let Some(mut draft) = best_draft(document, pages) else { return Survey::default() };
    let is_doubted = |field: &str| draft.doubts.iter().any(|doubt| !doubt.is_lasting && doubt.cause.starts_with(field));
    draft.invoice.issue_date.take_if(|_| is_doubted("issue_date"));
    draft.invoice.supplier.take_if(|_| is_doubted("supplier"));
    let lasting = draft.doubts.iter().filter(|doubt| doubt.is_lasting).map(|doubt| draft.fault(doubt)).collect();
    Survey { invoice: draft.invoice, places: draft.places, lasting }
}

fn best_draft<'a>(document: &'a DocumentRef, pages: &'a [Page]) -> Option<Draft<'a>> {
    let mut best: Option<(usize, Draft)> = None;
    for notation in Notation::candidates(pages) {
        // Spaces between digits part two numbers only if nothing adds up otherwise.
        if !notation.joins_spaces() && best.as_ref().is_some_and(|(cost, _)| *cost == 0) {
            break;
        }
        let (cost, mut draft) = draft(document, pages, &text::lines(pages, notation));
        best = Some(match best {
            Some((0, first)) if cost == 0 && first.invoice.items != draft.invoice.items => {
                draft.doubt_for_good(None, "two readings add up: one with decimal points, and one with decimal commas");
                (cost, draft)
            }
            Some(best) if best.0 <= cost => best,
            _ => (cost, draft),
        });
    }
    best.map(|(_, draft)| draft)
}

/// Fails if nothing on the pages looks like an invoice.
pub(super) fn read(document: &DocumentRef, pages: &[Page]) -> Result<Found, Fault> {
    let draft = best_draft(document, pages)
        .filter(|draft| {
            !draft.invoice.items.is_empty()
                || draft.invoice.grand_total.is_some()
                || draft.invoice.invoice_number.is_some()
        })
        .ok_or_else(|| {
            Fault::new("no invoice was found in it: it has no invoice number, no table of lines and no total")
        })?;

    let mut faults: Vec<Fault> = draft.doubts.iter().map(|doubt| draft.fault(doubt)).collect();
    faults.extend(draft.invoice.missing().map(|field| Fault::new(format!("{field} was not found"))));
    let method = match pages[0].origin {
        _ if draft.is_scan => Method::Ocr,
        Origin::Text => Method::Text,
        Origin::Sheet => Method::Table,
        _ => Method::PdfText,
    };
    Ok(Found { method, invoice: draft.invoice, places: draft.places, faults })
}

/// With how far its amounts are from adding up.
fn draft<'a>(document: &'a DocumentRef, pages: &'a [Page], lines: &[Line]) -> (usize, Draft<'a>) {
    let is_scan = pages.iter().any(|page| matches!(page.origin, Origin::Ocr(_)));
    let mut draft =
        Draft { document, pages, is_scan, invoice: Invoice::default(), places: BTreeMap::new(), doubts: Vec::new() };
    let (headers, figures) = (Header::find_all(lines), Figure::find_all(lines));
    let priced = headers
        .iter()
        .find(|header| header.columns.iter().any(|column| column.role.is_money() && column.label.known > 0));
    let head = priced.or(headers.last()).map_or(lines.len(), |header| header.lines.start);
    let all_fields = fields::find_all(lines);
    identity::read_kind(&mut draft, &lines[..head], &all_fields);
    let locale = Locale::of(lines, all_fields.iter().filter_map(parties::tax_id));
    locale.read_currency(&mut draft, lines);

    let amounts = Amounts::find(lines, &headers, &figures, &draft);
    let (cost, table) =
        amounts.as_ref().map_or((usize::MAX, head..head), |amounts| (amounts.cost.0, amounts.lines.clone()));
    match amounts {
        Some(amounts) => amounts.fill(&mut draft),
        None => {
            let totals = figures
                .iter()
                .filter(|figure| figure.meaning == Meaning::Sum && figure.label.has(sense!(TOTAL | DUE | GROSS)));
            draft.invoice.grand_total =
                draft.amount("grand_total", totals.map(|figure| figure.amount).max_by_key(|total| total.value.abs()));
            draft.doubts.insert(0, Doubt::new("no table of lines was found"));
        }
    }
    // Pages that repeat the letterhead lie within the table, and a second invoice would show there.
    let is_outside = |field: &fields::Field| {
        !table.contains(&field.line)
            || field.label.is_pure() && field.label.has(sense!(INVOICE)) && field.label.has(sense!(NUMBER))
    };
    let fields: Vec<fields::Field> = all_fields.into_iter().filter(is_outside).collect();
    let number = identity::read_number(&mut draft, lines, &fields);
    let is_day_first = locale.is_day_first(draft.invoice.currency.as_ref());
    identity::read_dates(&mut draft, lines, &fields, (number, table.start), is_day_first);
    parties::read(&mut draft, lines, &table, &fields);
    doubt_turkish(&mut draft, lines);
    (cost, draft)
}

/// An engine without Turkish letters gives the right amounts under the wrong names.
fn doubt_turkish(draft: &mut Draft, lines: &[Line]) {
    let lack = |page: &Page| if let Origin::Ocr(scan) = &page.origin { scan.lacks_turkish.clone() } else { None };
    let is_turkish =
        |word: String| word.starts_with("fatura") || ["efatura", "kdv", "vergi", "toplam"].contains(&&*word);
    if let Some(lack) = draft.pages.iter().find_map(lack)
        && lines.iter().flat_map(Line::tokens).map(|token| fold::compact(&token.text)).any(is_turkish)
    {
        draft.doubt_for_good(
            None,
            format!("the scan is in Turkish, so its names and descriptions may be garbled: {lack}"),
        );
    }
}
