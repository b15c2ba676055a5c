//! Reads e-invoices. One reader serves every syntax; a [`Syntax`] says where its values stand.

mod header;
mod lines;
mod scanner;
mod syntax;
mod taxes;

use std::ops::Range;

use vouch_documents::xml::{self, Element, Tree};
use vouch_documents::{Fault, Place, quote};

use self::scanner::Scanner;
use self::syntax::{CII, Syntax, UBL, ZUGFERD_1};
use super::Found;
use crate::DocumentRef;

pub(super) fn read(document: &DocumentRef, bytes: &[u8]) -> Result<Found, Fault> {
    Ok(scan(document, &xml::decode(bytes)?, None)?.0)
}

/// Reads the invoice again and watches for the fragment, so a place is always the one that was read.
pub(super) fn locate(bytes: &[u8], fragment: &str) -> Option<Place> {
    let text = xml::decode(bytes).ok()?;
    let (_, span) = scan(&DocumentRef { id: String::new(), version: 0 }, &text, Some(fragment)).ok()?;
    Some(Place::of(&text, span?))
}

fn scan(document: &DocumentRef, text: &str, wanted: Option<&str>) -> Result<(Found, Option<Range<usize>>), Fault> {
    let tree = Tree::parse(text)?;
    let root = tree.root();
    let unwrapped = || root.children().find_map(recognise).filter(|_| root.name() == "StandardBusinessDocument");
    let (syntax, root) = recognise(root).or_else(unwrapped).ok_or_else(|| {
        let name = quote(root.name());
        let cause = format!("the root element {name} does not hold a known invoice; XML must be UBL or CII");
        Fault::in_text(text, root.span().start, cause)
    })?;
    let mut scanner = Scanner::new(document, syntax, wanted);
    let invoice = header::read(&mut scanner, root);
    let (faults, span) = scanner.finish(text);
    Ok((Found { method: syntax.method, invoice, places: Default::default(), faults }, span))
}

fn recognise(root: Element<'_>) -> Option<(&'static Syntax, Element<'_>)> {
    let syntax = match root.name() {
        "Invoice" | "CreditNote" => &UBL,
        "CrossIndustryInvoice" => &CII,
        "CrossIndustryDocument" => &ZUGFERD_1,
        _ => return None,
    };
    // Other formats also call their root `Invoice`.
    root.children().any(|child| syntax.landmarks.contains(&child.name())).then_some((syntax, root))
}
