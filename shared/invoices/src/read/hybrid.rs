//! Reads a PDF or a scan. The XML in a Factur-X or ZUGFeRD file is the invoice, and its pages are a view of it.

use bytes::Bytes;
use vouch_documents::page::{Origin, Page};
use vouch_documents::{Fault, Position, fold, quote};

use super::{Found, layout, xml};
use crate::{DocumentRef, Invoice, Method};

/// Returns the attachment that was read too.
pub(super) fn read<'a>(
    document: &DocumentRef,
    pages: &[Page],
    attachments: &'a [Bytes],
) -> Result<(Found, Option<&'a [u8]>), Fault> {
    let mut invoices = attachments.iter().filter_map(|bytes| Some((xml::read(document, bytes).ok()?, &bytes[..])));
    let Some((mut found, attached)) = invoices.next() else {
        let mut found = from_pages(document, pages)?;
        let warning = "the attached XML is no invoice that can be read, so the pages were read instead";
        found.invoice.warnings.extend((!attachments.is_empty()).then(|| warning.into()));
        return Ok((found, None));
    };
    let key = |invoice: &Invoice| (invoice.invoice_number.clone(), invoice.grand_total);
    if invoices.any(|(other, _)| key(&other.invoice) != key(&found.invoice)) {
        found.faults.push(Fault::new("several different invoices are attached, and only the first was read"));
    }
    found.method = Method::FacturX;
    found.invoice.warnings.extend(differences(&found.invoice, pages));
    if found.invoice.items.is_empty() {
        add_lines(&mut found, from_pages(document, pages).ok());
    }
    if let Some(missing) = found.faults.iter().position(|fault| fault.cause == "currency is missing")
        && let Some(shown) = from_pages(document, pages)
            .ok()
            .filter(|shown| shown.faults.is_empty() && shown.invoice.grand_total == found.invoice.grand_total)
    {
        found.faults.remove(missing);
        found.places.extend(shown.places.get("currency").map(|region| ("currency".into(), *region)));
        found.invoice.currency = shown.invoice.currency;
        found.invoice.warnings.push("the attached XML has no currency, so it was read from the pages".into());
    }
    Ok((found, Some(attached)))
}

fn from_pages(document: &DocumentRef, pages: &[Page]) -> Result<Found, Fault> {
    let found = layout::read(document, pages);
    let Some(unread) = pages.iter().position(|page| page.origin == Origin::Unread) else { return found };
    let mut found = found.ok().filter(|found| found.faults.is_empty());
    let mut found = found
        .take()
        .ok_or(Fault::at(Position::Page(unread as u32 + 1), "the page is a picture, and OCR has not read it"))?;
    found
        .invoice
        .warnings
        .push(format!("page {} is a picture and was not read; the invoice adds up without it", unread + 1));
    Ok(found)
}

/// People approve what they see, so XML that says something else is worth a look.
fn differences(invoice: &Invoice, pages: &[Page]) -> Vec<String> {
    let shown =
        fold::compact(&pages.iter().flat_map(Page::lines).flatten().map(|word| &*word.text).collect::<String>());
    let total = invoice.grand_total.map(|total| total.abs().normalize().to_string());
    let is_hidden = |value: &String| !shown.is_empty() && !shown.contains(&fold::compact(value));
    let values = [("invoice_number", invoice.invoice_number.clone()), ("grand_total", total)].into_iter();
    let hidden = values.filter_map(|(field, value)| Some((field, value.filter(is_hidden)?)));
    hidden
        .map(|(field, value)| format!("{field} is {} in the attached XML, which the pages do not show", quote(&value)))
        .collect()
}

/// The lines from the pages count only if they add up, and to the totals of the XML.
fn add_lines(found: &mut Found, from_pages: Option<Found>) {
    let own = &mut found.invoice;
    let is_same = |other: &Found| {
        let is_about_amounts = |fault: &Fault| {
            !["invoice_number", "issue_date", "supplier", "currency"].iter().any(|field| fault.cause.starts_with(field))
        };
        !other.faults.iter().any(is_about_amounts)
            && other.invoice.grand_total == own.grand_total
            && other.invoice.tax_total.unwrap_or_default() == own.tax_total.unwrap_or_default()
    };
    let Some(Found { invoice: other, mut places, .. }) = from_pages.filter(is_same) else {
        own.warnings.push("the attached XML has no lines, and none that add up were found on the pages".into());
        return;
    };
    places.retain(|path, _| ["items", "allowances", "charges", "taxes"].iter().any(|list| path.starts_with(list)));
    found.places = places;
    (own.items, own.allowances, own.charges, own.taxes) = (other.items, other.allowances, other.charges, other.taxes);
    (own.lines_total, own.allowance_total, own.charge_total, own.tax_included) =
        (other.lines_total, None, None, other.tax_included);
}
