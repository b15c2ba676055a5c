//! Reads e-invoices. One reader serves every syntax; a [`Syntax`] says where its values stand.

mod header;
mod lines;
mod scanner;
mod syntax;
mod taxes;

use std::ops::Range;

use vouch_documents::xml::{self, Element, Tree};
use vouch_documents::{Fault, Format, Place, quote};

use self::scanner::Scanner;
use self::syntax::{CII, Syntax, UBL};
use crate::{DocumentRef, InputError, Reading, ReadingStatus};

const READABLE: &str = "only UBL and CII invoices in XML can be read";

/// Reads an invoice. Bad input gives a reading that is not verified and says why.
pub fn read_invoice(document: &DocumentRef, bytes: &[u8]) -> Reading {
    decode(bytes)
        .and_then(|text| scan(document, &text, None))
        .map_or_else(|fault| Reading::unreadable(document, &fault.to_string()), |(reading, _)| reading)
}

/// Reads the invoice again and watches for the fragment, so a place is always the one that was read.
pub(crate) fn locate(bytes: &[u8], fragment: &str) -> Option<Place> {
    let text = decode(bytes).ok()?;
    let (_, span) = scan(&DocumentRef { id: String::new(), version: 0 }, &text, Some(fragment)).ok()?;
    Some(Place::of(&text, span?))
}

fn decode(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>, Fault> {
    match Format::of(bytes)? {
        Format::Xml => xml::decode(bytes),
        other => Err(Fault::new(format!("the file is {other}; {READABLE}"))),
    }
}

fn scan(document: &DocumentRef, text: &str, wanted: Option<&str>) -> Result<(Reading, Option<Range<usize>>), Fault> {
    let tree = Tree::parse(text)?;
    let root = tree.root();
    let unwrapped = || root.children().find_map(recognise).filter(|_| root.name() == "StandardBusinessDocument");
    let (syntax, root) = recognise(root).or_else(unwrapped).ok_or_else(|| {
        let cause = format!("the root element {} does not hold a known invoice; {READABLE}", quote(root.name()));
        Fault::in_text(text, root.span().start, cause)
    })?;
    let mut scanner = Scanner::new(document, syntax, wanted);
    let invoice = header::read(&mut scanner, root);
    let (faults, span) = scanner.finish(text);
    let reading = Reading {
        document_id: document.id.clone(),
        document_version: document.version,
        status: if faults.is_empty() { ReadingStatus::Verified } else { ReadingStatus::NeedsReview },
        method: Some(syntax.method),
        problems: faults.into_iter().map(|fault| InputError::new(document, fault).to_string()).collect(),
        invoice: Some(invoice),
        review: None,
    };
    Ok((reading, span))
}

fn recognise(root: Element<'_>) -> Option<(&'static Syntax, Element<'_>)> {
    let syntax = match root.name() {
        "Invoice" | "CreditNote" => &UBL,
        "CrossIndustryInvoice" => &CII,
        _ => return None,
    };
    // Other formats also call their root `Invoice`.
    root.children().any(|child| syntax.landmarks.contains(&child.name())).then_some((syntax, root))
}
