//! The fields that arithmetic cannot check. Where a label on the page settles one, the model has no say.

use vouch_documents::date::{DateError, parse_iso};
use vouch_documents::listing::has_id;
use vouch_documents::quote;

use super::Claims;
use super::grounding::Ground;
use crate::currency::CurrencyMark;
use crate::read::vocabulary::{Label, sense};
use crate::{Currency, DocumentType, Invoice};

pub(super) fn read(ground: &mut Ground, claims: &Claims) {
    let survey = &ground.dossier.survey;
    let Invoice {
        invoice_number,
        issue_date,
        due_date,
        document_type,
        supplier,
        currency,
        purpose,
        returned_to,
        supplier_tax_ids,
        ..
    } = survey.invoice.clone();
    let supplier_tax_ids = if supplier.is_some() { supplier_tax_ids } else { Vec::new() };
    let is_kept = |path: &str| {
        ["invoice_number", "issue_date", "due_date", "document_type", "supplier", "currency"]
            .iter()
            .any(|field| path.starts_with(field))
    };
    ground
        .places
        .extend(survey.places.iter().filter(|(path, _)| is_kept(path)).map(|(path, region)| (path.clone(), *region)));
    ground.invoice = Invoice {
        invoice_number: invoice_number
            .or_else(|| number(ground, claims.invoice_number.trim(), claims.invoice_number_line)),
        issue_date: issue_date.or_else(|| date(ground, claims.issue_date.trim(), claims.issue_date_line)),
        supplier: supplier.or_else(|| name(ground, claims.supplier.trim(), claims.supplier_line)),
        currency: currency.or_else(|| self::currency(ground, claims.currency.trim(), claims.currency_line)),
        due_date,
        document_type,
        purpose,
        returned_to,
        supplier_tax_ids,
        ..Invoice::default()
    };
    // A credit note's prices go unchecked, so it takes more than a model's word.
    if claims.document_type == DocumentType::CreditNote
        && document_type == DocumentType::Invoice
        && !claims.grand_total.contains(['-', '('])
    {
        ground.doubts.push("the model takes it for a credit note, but no title says so".into());
    }
}

/// What the words before a value say of it, within its cell and the one before.
fn label_before(text: &str, value: &str) -> Label {
    let before = text.split(value).next().unwrap_or_default().trim_end();
    Label::of(
        before.rsplit("   ").next().unwrap_or_default().rsplit(|c: char| c.is_ascii_digit()).next().unwrap_or_default(),
    )
}

fn number(ground: &mut Ground, claimed: &str, line: usize) -> Option<String> {
    let label = label_before(ground.text(line), claimed);
    match () {
        () if claimed.is_empty() => return None,
        () if !has_id(ground.text(line), claimed) => ground.absent("invoice_number", claimed, line),
        () if label.is_pure() && label.has(sense!(OTHER | BUYER | TAX_ID)) && !label.has(sense!(INVOICE | CREDIT)) => {
            ground.flaw("invoice_number", format_args!("{} is labelled as another number", quote(claimed)));
        }
        () => ground.place("invoice_number", line, claimed),
    }
    Some(claimed.into())
}

fn date(ground: &mut Ground, claimed: &str, line: usize) -> Option<jiff::civil::Date> {
    let Ok(date) = parse_iso(claimed).or_else(|_| ground.listing.dates.parse(claimed)) else {
        if !claimed.is_empty() {
            ground.flaw("issue_date", "it must be written as YYYY-MM-DD");
        }
        return None;
    };
    let label = Label::of(ground.text(line));
    match ground.listing.find_date(ground.text(line), date) {
        Ok(()) if label.is_pure() && label.has(sense!(DUE | OTHER)) && !label.has(sense!(INVOICE | ISSUE)) => {
            ground.flaw("issue_date", "it is labelled as another date")
        }
        Ok(()) => {}
        Err(DateError::Ambiguous) => {
            ground.doubts.push("issue_date is ambiguous: the day or the month may come first".into())
        }
        Err(_) => ground.absent("issue_date", claimed, line),
    }
    let printed = ground.listing.line(line)?.doubtful.iter().find(|word| word.contains(|c: char| c.is_ascii_digit()));
    ground.place("issue_date", line, printed.map_or("", String::as_str));
    Some(date)
}

fn name(ground: &mut Ground, claimed: &str, line: usize) -> Option<String> {
    match () {
        () if claimed.is_empty() => return None,
        () if ground.listing.has_text([line, line.saturating_add(1)], claimed) && line > 0 => {
            ground.place("supplier", line, claimed)
        }
        () => ground.absent("supplier", claimed, line),
    }
    Some(claimed.into())
}

fn currency(ground: &mut Ground, claimed: &str, line: usize) -> Option<Currency> {
    let currency = Currency::from_code(claimed).or_else(|| CurrencyMark::parse(claimed)?.currency());
    match currency.as_ref().map(|currency| CurrencyMark::naming(ground.text(line), currency)) {
        _ if claimed.is_empty() => {}
        Some(Some(CurrencyMark::Certain(_))) => ground.place("currency", line, ""),
        Some(Some(CurrencyMark::Shared(_))) => {
            ground.doubts.push("currency is given only by a sign that several currencies share".into())
        }
        _ => ground.absent("currency", claimed, line),
    }
    currency
}
