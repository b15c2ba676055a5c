//! Reads invoices: XML by its syntax, JSON and flat tables by their keys, and anything with a layout by its arithmetic.

pub mod claims;
mod hybrid;
mod layout;
mod part;
mod record;
mod role;
pub(crate) mod vocabulary;
mod xml;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use vouch_documents::page::Page;
use vouch_documents::table::SEPARATORS;
use vouch_documents::{Content, Fault, Format, Place, Region, decode_text};

pub(crate) use self::part::Part;
use crate::{DocumentRef, InputError, Invoice, Method, Reading, ReadingStatus};

/// What a reader made of a document. Without faults, it is verified.
struct Found {
    method: Method,
    invoice: Invoice,
    places: BTreeMap<String, Region>,
    faults: Vec<Fault>,
}

impl Found {
    fn into_reading(self, document: &DocumentRef) -> Reading {
        Reading {
            document_id: document.id.clone(),
            document_version: document.version,
            status: if self.faults.is_empty() { ReadingStatus::Verified } else { ReadingStatus::NeedsReview },
            method: Some(self.method),
            problems: self.faults.into_iter().map(|fault| InputError::new(document, fault).to_string()).collect(),
            invoice: Some(self.invoice),
            places: self.places,
            model: None,
            review: None,
        }
    }
}

/// What a reading's places point into.
enum Source<'a> {
    Xml(&'a [u8]),
    Record(record::Spans),
    Pages(Vec<Page>),
    /// The content's own pages, and the XML that is attached to them.
    Hybrid(&'a [Page], Option<&'a [u8]>),
}

/// Reads an invoice. Bad input gives a reading that is not verified and says why.
pub fn read_invoice(document: &DocumentRef, content: &Content) -> Reading {
    match find(document, content) {
        Ok((found, _)) => found.into_reading(document),
        Err(fault) => Reading::unreadable(document, &fault.to_string()),
    }
}

/// The pages that OCR must read, unless `reading` is complete without them.
pub fn pages_to_scan(reading: &Reading, content: &Content) -> Vec<usize> {
    let has_lines = reading.invoice.as_ref().is_some_and(|invoice| !invoice.items.is_empty());
    let is_complete =
        has_lines && (reading.status == ReadingStatus::Verified || reading.method == Some(Method::FacturX));
    if is_complete { Vec::new() } else { content.unread_pages() }
}

/// Reads the invoice again, so that a place is the one that was read. A box in the fragment holds as it is.
pub(crate) fn locate(content: &Content, fragment: &str) -> Option<Place> {
    let cited = Region::in_fragment(fragment);
    if let (Content::Pages { pages, .. }, Some(region)) = (content, cited) {
        return Place::on(pages, region);
    }
    let Ok((found, source)) = find(&DocumentRef { id: String::new(), version: 0 }, content) else {
        return Place::on(&content.pages().ok()?, cited?);
    };
    let path = Part::path_in(fragment)?;
    let line = || found.invoice.items.iter().find(|item| item.source_id.contains(&format!("#{fragment}&")));
    let region = cited.or(found.places.get(&path).copied()).or_else(|| Region::in_fragment(&line()?.source_id));
    match (source, region) {
        (Source::Pages(pages), region) => Place::on(&pages, region?),
        (Source::Hybrid(pages, _), Some(region)) => Place::on(pages, region),
        (Source::Hybrid(_, attached), None) => xml::locate(attached?, fragment),
        (Source::Xml(bytes), _) => xml::locate(bytes, fragment),
        (Source::Record(_), Some(region)) if cited.is_some() => Place::on(&content.pages().ok()?, region),
        (Source::Record(spans), _) => spans.locate(&path),
    }
}

fn find<'a>(document: &DocumentRef, content: &'a Content) -> Result<(Found, Source<'a>), Fault> {
    let on_pages = |pages: Result<Vec<Page>, Fault>| {
        let pages = pages?;
        Ok((layout::read(document, &pages)?, Source::Pages(pages)))
    };
    let as_record =
        |read: Result<(Found, record::Spans), Fault>| read.map(|(found, spans)| (found, Source::Record(spans)));
    match content {
        Content::Pages { pages, attachments } => {
            hybrid::read(document, pages, attachments).map(|(found, attached)| (found, Source::Hybrid(pages, attached)))
        }
        Content::Sheets(sheets) => {
            let mut flat = sheets.iter().filter_map(|sheet| record::read_table(document, &sheet.csv, b','));
            match (flat.next(), flat.next()) {
                (Some(only), None) => as_record(only),
                (Some(_), Some(_)) => Err(Fault::new("several sheets hold invoices; a file must hold one invoice")),
                (None, _) => on_pages(sheets.iter().map(|sheet| Page::of_table(&sheet.csv, b',')).collect()),
            }
        }
        Content::Archive(_) => Err(Fault::new("the file is an archive, whose documents are read one by one")),
        Content::Plain(bytes) => match Format::of(bytes)? {
            Format::Xml => Ok((xml::read(document, bytes)?, Source::Xml(bytes))),
            Format::Json => as_record(record::read_json(document, &decode_text(bytes))),
            _ => {
                let text = decode_text(bytes);
                let separators = || SEPARATORS.into_iter().filter(|separator| text.as_bytes().contains(separator));
                if let Some(flat) = separators().find_map(|separator| record::read_table(document, &text, separator)) {
                    return as_record(flat);
                }
                // Nothing tells a form that was saved as CSV from a text with commas, except how well each reads.
                let mut best: Result<(Found, Source), Fault> = on_pages(Page::of_text(&text).map(|page| vec![page]));
                let rank =
                    |(found, _): &(Found, Source)| (!found.invoice.items.is_empty(), Reverse(found.faults.len()));
                for separator in separators() {
                    if best.as_ref().is_ok_and(|(found, _)| found.faults.is_empty()) {
                        break;
                    }
                    let other = on_pages(Page::of_table(&text, separator).map(|page| vec![page]));
                    if other.as_ref().ok().map(rank) > best.as_ref().ok().map(rank) {
                        best = other;
                    }
                }
                best
            }
        },
    }
}
