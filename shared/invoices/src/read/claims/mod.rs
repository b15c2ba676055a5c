//! What a model says an invoice holds, and whether the page bears it out.
//!
//! The model only points: every value is taken from the line that it cites, and every sum is done here.

mod grounding;
mod header;
mod items;
mod sums;

use serde::Deserialize;
use vouch_documents::listing::Listing;
use vouch_documents::{Content, Fault, Format};

use self::grounding::Ground;
use super::Found;
use super::layout::{self, Survey};
use crate::{DocumentRef, DocumentType, Method, Reading, ReadingStatus};

/// Empty text stands for a value that is not printed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Claims {
    document_type: DocumentType,
    invoice_number: String,
    invoice_number_line: usize,
    issue_date: String,
    issue_date_line: usize,
    supplier: String,
    supplier_line: usize,
    currency: String,
    currency_line: usize,
    pub items: Vec<ItemClaim>,
    other_amounts: Vec<AmountClaim>,
    net_total: String,
    net_total_line: usize,
    grand_total: String,
    grand_total_line: usize,
    amount_due: String,
    amount_due_line: usize,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ItemClaim {
    /// That of the line total.
    pub line: usize,
    product_code: String,
    description: String,
    quantity: String,
    unit: String,
    unit_price: String,
    base_quantity: String,
    discount: String,
    line_total: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct AmountClaim {
    line: usize,
    kind: AmountKind,
    amount: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum AmountKind {
    Tax,
    Discount,
    Charge,
    Withheld,
    Rounding,
    Prepaid,
}

impl Claims {
    /// Adds those of the next part of the document. The first header counts, and the last totals.
    pub fn extend(&mut self, next: Claims) {
        let header = [
            (&mut self.invoice_number, &mut self.invoice_number_line, next.invoice_number, next.invoice_number_line),
            (&mut self.issue_date, &mut self.issue_date_line, next.issue_date, next.issue_date_line),
            (&mut self.supplier, &mut self.supplier_line, next.supplier, next.supplier_line),
            (&mut self.currency, &mut self.currency_line, next.currency, next.currency_line),
        ];
        let totals = [
            (&mut self.net_total, &mut self.net_total_line, next.net_total, next.net_total_line),
            (&mut self.grand_total, &mut self.grand_total_line, next.grand_total, next.grand_total_line),
            (&mut self.amount_due, &mut self.amount_due_line, next.amount_due, next.amount_due_line),
        ];
        let header = header.into_iter().filter(|(own, ..)| own.is_empty());
        for (own, own_line, value, line) in
            header.chain(totals.into_iter().filter(|(_, _, value, _)| !value.is_empty()))
        {
            (*own, *own_line) = (value, line);
        }
        if next.document_type == DocumentType::CreditNote {
            self.document_type = next.document_type;
        }
        self.items.extend(next.items);
        self.other_amounts.extend(next.other_amounts);
    }
}

/// A claim that the page does not bear out.
#[derive(Clone, Debug)]
pub struct Flaw {
    /// The index of the item that it is about.
    pub item: Option<usize>,
    /// It begins with the path of the field.
    pub text: String,
}

/// A reading that is true to the page.
#[derive(Debug)]
pub struct Faithful {
    /// Verified only if there are no `mismatches`, and nothing else is in doubt.
    pub reading: Reading,
    /// Where its own arithmetic fails.
    pub mismatches: Vec<String>,
}

/// Two models agree if they found the same fault, however they word a description.
impl PartialEq for Faithful {
    fn eq(&self, other: &Self) -> bool {
        self.mismatches == other.mismatches
    }
}

/// A document that is put before a model.
pub struct Dossier {
    pub listing: Listing,
    document: DocumentRef,
    survey: Survey,
}

impl Dossier {
    /// Whether another reader could do better. Data in XML or JSON says what it says.
    pub fn is_wanted(reading: &Reading, content: &Content) -> bool {
        let has_layout = match content {
            Content::Plain(bytes) => {
                Format::of(bytes).is_ok_and(|format| ![Format::Xml, Format::Json].contains(&format))
            }
            Content::Archive(_) => false,
            _ => reading.method != Some(Method::FacturX) && content.unread_pages().is_empty(),
        };
        has_layout && reading.status != ReadingStatus::Verified
    }

    /// `None` if there are no amounts to read, or only doubts that no reader could settle.
    pub fn of(reading: &Reading, content: &Content) -> Option<Dossier> {
        let (pages, document) = (content.pages().ok()?, reading.document());
        let (listing, survey) = (Listing::of(&pages), layout::survey(&document, &pages));
        let has_digits = listing.lines.iter().any(|line| line.text.contains(|c: char| c.is_ascii_digit()));
        let is_open = survey.lasting.is_empty() || reading.problems.len() > survey.lasting.len();
        (has_digits && is_open).then_some(Dossier { listing, document, survey })
    }

    /// For claims about `lines` alone, whose sums cannot be checked yet.
    pub fn check_part(&self, claims: &Claims, lines: &[usize]) -> Vec<Flaw> {
        let mut ground = Ground::new(self, lines);
        items::read(&mut ground, &claims.items);
        sums::read(&mut ground, claims);
        items::find_dropped(&mut ground, claims);
        ground.flaws
    }

    pub fn check(&self, claims: &Claims) -> Result<Faithful, Vec<Flaw>> {
        let lines = self.listing.all();
        let mut ground = Ground::new(self, &lines);
        header::read(&mut ground, claims);
        items::read(&mut ground, &claims.items);
        sums::read(&mut ground, claims);
        if ground.flaws.is_empty() {
            items::find_dropped(&mut ground, claims);
        }
        if ground.flaws.is_empty() {
            sums::find_unexplained(&mut ground, claims);
        }
        if !ground.flaws.is_empty() {
            return Err(ground.flaws);
        }
        let mut mismatches = sums::settle(&mut ground);
        mismatches.splice(0..0, items::mismatches(&ground.invoice));
        let Ground { invoice, places, doubts, .. } = ground;
        let missing = invoice.missing().map(|field| format!("{field} was not found"));
        let faults = mismatches
            .iter()
            .cloned()
            .chain(doubts)
            .chain(missing)
            .map(Fault::new)
            .chain(self.survey.lasting.clone())
            .collect();
        Ok(Faithful {
            reading: Found { method: Method::Model, invoice, places, faults }.into_reading(&self.document),
            mismatches,
        })
    }
}
