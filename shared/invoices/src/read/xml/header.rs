//! Reads everything about an invoice that is not a line or a tax.

use rust_decimal::Decimal;
use vouch_documents::fold;
use vouch_documents::xml::Element;

use super::scanner::{Scanner, all, currency_of, first};
use super::syntax::Paths;
use super::{lines, taxes};
use crate::money::{Calc, calc, distance};
use crate::read::Part;
use crate::{Adjustment, Currency, DocumentType, ExchangeRate, Invoice, Party, Purpose};

/// UNTDID 1001 codes that EN 16931 lists for credit notes.
const CREDIT_CODES: [&str; 13] =
    ["81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "502", "503", "532"];

/// What UBL-TR states under the shipment, and the name of the charge.
const SHIPMENT_CHARGES: [(&str, &str); 2] = [
    ("Delivery/Shipment/DeclaredForCarriageValueAmount", "Freight"),
    ("Delivery/Shipment/InsuranceValueAmount", "Insurance"),
];

/// A party has a few names and ids. The limit keeps comparing them cheap.
const MAX_PARTY_VALUES: usize = 16;

pub(super) fn read(scanner: &mut Scanner, root: Element) -> Invoice {
    let syntax = scanner.syntax;
    let settlement = first(root, syntax.settlement).unwrap_or(root);
    let totals = first(settlement, syntax.payment.totals);
    let type_element = first(root, syntax.type_code);
    let type_code = type_element.map(|code| fold::compact(&code.text())).unwrap_or_default();
    scanner.mark("document_type", type_element.unwrap_or(root));
    scanner.mark("purpose", type_element.unwrap_or(root));

    let is_credit_note = root.name() == "CreditNote" || CREDIT_CODES.contains(&&*type_code);
    let mut invoice = Invoice {
        invoice_number: scanner.text("invoice_number", first(root, syntax.number)),
        issue_date: scanner.date("issue_date", first(root, syntax.issue_date)),
        document_type: if is_credit_note { DocumentType::CreditNote } else { DocumentType::Invoice },
        currency: currency(scanner, settlement, totals),
        purpose: purpose(&type_code),
        ..Invoice::default()
    };
    read_parties(scanner, root, &mut invoice);
    if invoice.purpose == Some(Purpose::Correction) {
        invoice.corrects = scanner.text("corrects", first(settlement, syntax.payment.preceding_invoice));
    }
    // Earlier dates are instalments, or deadlines for a cash discount.
    let due_date = all(settlement, syntax.payment.due_dates).into_iter().max_by_key(|date| date.text());
    invoice.due_date = scanner.date("due_date", due_date);

    let line_elements = all(root, syntax.lines);
    invoice.items = lines::read(scanner, &line_elements, invoice.currency.as_ref());
    if let Some(totals) = totals {
        read_totals(scanner, totals, &mut invoice);
    }
    read_adjustments(scanner, settlement, &mut invoice);
    read_shipment_charges(scanner, root, &line_elements, &mut invoice);
    read_exchange_rates(scanner, settlement, &mut invoice);
    taxes::read(scanner, settlement, &type_code, &mut invoice);

    let is_turkish = first(root, syntax.customization).is_some_and(|id| id.text().starts_with("TR"));
    invoice.repeats_line_allowances = is_turkish && repeats_line_allowances(&invoice);
    invoice.warnings = lines::inspect(scanner, &line_elements, &invoice);

    for field in invoice.missing() {
        if !scanner.has_problem_with(field) {
            scanner.problem(field, root, "is missing");
        }
    }
    invoice
}

fn purpose(type_code: &str) -> Option<Purpose> {
    match type_code {
        "386" | "500" | "503" => Some(Purpose::Prepayment),
        "384" | "471" | "472" | "473" => Some(Purpose::Correction),
        code if code.ends_with("iade") => Some(Purpose::Return),
        _ => None,
    }
}

fn currency(scanner: &mut Scanner, settlement: Element, totals: Option<Element>) -> Option<Currency> {
    if let Some(code) = first(settlement, scanner.syntax.payment.currency) {
        return scanner.currency("currency", Some(code));
    }
    let amount = first(totals?, scanner.syntax.totals.due)?;
    scanner.mark("currency", amount);
    currency_of(amount)
}

fn read_parties(scanner: &mut Scanner, root: Element, invoice: &mut Invoice) {
    if let Some(seller) = first(root, scanner.syntax.seller) {
        let name_field = |index| match index {
            0 => "supplier".to_owned(),
            _ => format!("supplier_trading_names[{}]", index - 1),
        };
        let Party { names, tax_ids } = party(scanner, seller, name_field, "supplier_tax_ids");
        let mut names = names.into_iter();
        (invoice.supplier, invoice.supplier_trading_names) = (names.next(), names.collect());
        invoice.supplier_tax_ids = tax_ids;
    }
    if invoice.purpose == Some(Purpose::Return)
        && let Some(buyer) = first(root, scanner.syntax.buyer)
    {
        scanner.mark("returned_to", buyer);
        let buyer = party(scanner, buyer, |index| format!("returned_to.names[{index}]"), "returned_to.tax_ids");
        invoice.returned_to = Some(buyer).filter(|buyer| !buyer.is_empty());
    }
}

fn party(scanner: &mut Scanner, element: Element, name_field: impl Fn(usize) -> String, id_field: &str) -> Party {
    let paths = &scanner.syntax.party;
    let mut party = Party::default();
    for name in all(element, paths.names).into_iter().take(MAX_PARTY_VALUES) {
        if !party.names.iter().any(|known| *known == name.text()) {
            party.names.extend(scanner.text(name_field(party.names.len()), Some(name)));
        }
    }
    // A sole trader in UBL-TR has a personal name only.
    if let Some(person) = element.find("Person").filter(|_| party.names.is_empty()) {
        let parts = all(person, &["FirstName", "MiddleName", "FamilyName"]);
        let name = parts.into_iter().map(Element::text).collect::<Vec<_>>().join(" ");
        scanner.mark(name_field(0), person);
        party.names.extend(Some(name).filter(|name| !name.is_empty()));
    }
    let mut ids = element.find_all("PartyIdentification/ID");
    ids.retain(|id| matches!(id.attribute("schemeID").as_deref(), Some("VKN" | "TCKN" | "VKN_TCKN")));
    for id in all(element, paths.tax_ids).into_iter().chain(ids).take(MAX_PARTY_VALUES) {
        party.tax_ids.extend(scanner.text(format_args!("{id_field}[{}]", party.tax_ids.len()), Some(id)));
    }
    party
}

fn read_totals(scanner: &mut Scanner, totals: Element, invoice: &mut Invoice) {
    let paths = &scanner.syntax.totals;
    let currency = invoice.currency.clone();
    let mut total = |field: &str, paths: Paths| {
        let stated = all(totals, paths);
        let own = stated.iter().find(|amount| currency_of(**amount).is_none_or(|own| currency == Some(own)));
        if let (None, Some(foreign), Some(currency)) = (own, stated.first(), &currency) {
            scanner.problem(field, *foreign, format_args!("is not in the invoice's currency, {currency}"));
        }
        scanner.number(field, own.or(stated.first()).copied())
    };
    let unless_zero = |amount: Option<Decimal>| amount.filter(|amount| !amount.is_zero());
    invoice.lines_total = total("lines_total", paths.lines);
    invoice.allowance_total = unless_zero(total("allowance_total", paths.allowances));
    invoice.charge_total = unless_zero(total("charge_total", paths.charges));
    invoice.net_total = total("net_total", paths.net);
    invoice.grand_total = total("grand_total", paths.grand);
    invoice.prepaid = unless_zero(total("prepaid", paths.prepaid));
    invoice.rounding = unless_zero(total("rounding", paths.rounding));
    invoice.amount_due = total("amount_due", paths.due);
}

fn read_adjustments(scanner: &mut Scanner, settlement: Element, invoice: &mut Invoice) {
    let syntax = scanner.syntax;
    let listed = all(settlement, syntax.payment.adjustments).into_iter().map(|element| (element, false));
    let logistics = all(settlement, syntax.payment.logistics_charges).into_iter().map(|element| (element, true));
    for (element, is_logistics) in listed.chain(logistics) {
        let (part, list) = match if is_logistics { Some(true) } else { scanner.is_charge(element) } {
            Some(true) => (Part::Charge, &mut invoice.charges),
            Some(false) => (Part::Allowance, &mut invoice.allowances),
            None => continue,
        };
        let adjustment = scanner.within(part, list.len(), element, |scanner, source_id| {
            Some(Adjustment {
                amount: scanner.adjustment_amount("amount", element)?,
                reason: scanner.text("reason", first(element, syntax.adjustment.reason)),
                // UNTDID 7161 for freight, which is what a logistics charge is.
                reason_code: scanner
                    .text("reason_code", first(element, syntax.adjustment.reason_code))
                    .or_else(|| is_logistics.then(|| "FC".to_owned())),
                tax_percent: scanner.number("tax_percent", first(element, syntax.adjustment.tax_percent)),
                source_id,
            })
        });
        list.extend(adjustment);
    }
}

/// Freight and insurance under the shipment may be mere customs information. They are charges only
/// where the net total holds them.
fn read_shipment_charges(scanner: &mut Scanner, root: Element, lines: &[Element], invoice: &mut Invoice) {
    let stated_in = |parents: &[Element<'_>]| -> Vec<(usize, &'static str, &'static str)> {
        let candidates = (0..parents.len()).flat_map(|at| SHIPMENT_CHARGES.map(|(path, reason)| (at, path, reason)));
        candidates.filter(|(at, path, _)| parents[*at].find(path).is_some()).collect()
    };
    let Some(net_total) = invoice.net_total else { return };
    let sum = |list: &[Adjustment]| list.iter().map(|adjustment| adjustment.amount).sum::<Calc>();
    let line_sum: Calc = invoice.billed_items().filter_map(|item| item.line_total).sum();
    let gap = (calc(net_total) - line_sum + sum(&invoice.allowances) - sum(&invoice.charges)).get();
    let Some(gap) = gap.ok().filter(|gap| *gap > Decimal::ZERO) else { return };

    for parents in [&[root], lines] {
        let stated = stated_in(parents);
        for left_out in ["", "Insurance", "Freight"] {
            let chosen = || {
                let kept = stated.iter().filter(|(_, _, reason)| *reason != left_out);
                kept.filter_map(|(at, path, reason)| {
                    let element = parents[*at].find(path)?;
                    Some((element, *reason, vouch_documents::number::parse_exact(&element.text()).ok()?))
                })
            };
            let total = chosen().map(|(_, _, amount)| amount).sum::<Calc>().get();
            if !total.is_ok_and(|total| distance(total, gap) < invoice.precision().step()) {
                continue;
            }
            for (element, reason, amount) in chosen() {
                let charge = scanner.within(Part::Charge, invoice.charges.len(), element, |scanner, source_id| {
                    scanner.mark("amount", element);
                    scanner.mark("reason", element);
                    Adjustment { amount, reason: Some(reason.into()), reason_code: None, tax_percent: None, source_id }
                });
                invoice.charges.push(charge);
            }
            return;
        }
    }
}

fn read_exchange_rates(scanner: &mut Scanner, settlement: Element, invoice: &mut Invoice) {
    for element in all(settlement, scanner.syntax.payment.exchange_rates) {
        let rate = scanner.within(Part::Rate, invoice.exchange_rates.len(), element, |scanner, source_id| {
            let code = |path| Currency::from_code(&element.find(path)?.text());
            let (mut from, mut to) = (code("SourceCurrencyCode")?, code("TargetCurrencyCode")?);
            let stated = scanner.number("rate", first(element, &["CalculationRate", "ConversionRate"]))?;
            if element.find("MathematicOperatorCode").is_some_and(|code| code.text().eq_ignore_ascii_case("divide")) {
                std::mem::swap(&mut from, &mut to);
            }
            // Weak currencies are quoted per hundred units.
            let units = scanner.number("source_units", element.find("SourceCurrencyBaseRate"));
            let rate = units.map_or(Ok(stated), |units| (calc(stated) / units).get()).ok()?;
            (rate > Decimal::ZERO && from != to).then_some(ExchangeRate { from, to, rate, source_id })
        });
        invoice.exchange_rates.extend(rate);
    }
}

fn repeats_line_allowances(invoice: &Invoice) -> bool {
    let on_lines = invoice.items.iter().flat_map(|item| item.allowances.iter().copied()).sum::<Calc>().get();
    let listed = invoice.allowances.iter().map(|allowance| allowance.amount).sum::<Calc>().get().ok();
    match (on_lines, invoice.allowance_total.or(listed)) {
        (Ok(on_lines), Some(total)) => !total.is_zero() && distance(on_lines, total) <= invoice.precision().step(),
        _ => false,
    }
}
