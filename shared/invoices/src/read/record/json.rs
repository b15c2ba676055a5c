//! An invoice as a JSON object, with its lines in a list.

use vouch_documents::json::Value;
use vouch_documents::number::NumberStyle;
use vouch_documents::{Fault, quote};

use super::keys::{self, Key};
use super::{Entry, Group, Record, Spans};
use crate::read::Found;
use crate::read::vocabulary::sense;
use crate::{DocumentRef, Method};

/// Deeper values, such as a street in an address, are of no use.
const MOST_LEVELS: usize = 4;

pub(in crate::read) fn read_json(document: &DocumentRef, text: &str) -> Result<(Found, Spans), Fault> {
    let mut root = Value::parse(text)?;
    if let Some(list) = root.as_array() {
        let [only] = list[..] else {
            return Err(root.fault(format!("the list has {} entries; a file must hold one invoice", list.len())));
        };
        root = only;
    }
    let mut record = Record { header: Group { span: root.span(), ..Group::default() }, ..Record::default() };
    add_members(&mut record, root, "", 1)?;
    if record.lines.is_empty() && record.header.get(Key::Total).is_none() {
        return Err(root.fault("no invoice was found in it: it has no list of items and no grand_total"));
    }
    // `invoice_number` comes before a bare `id`.
    record.header.entries.sort_by_key(|entry| {
        !keys::label(&entry.name).has(sense!(INVOICE | CREDIT | GROSS)) || entry.name.contains("id")
    });
    Ok(super::read(document, Method::Json, text, NumberStyle::assuming_point(), &record))
}

fn scalar(value: Value, name: &str, key: Key) -> Option<Entry> {
    let text = value
        .as_number()
        .map(str::to_owned)
        .or_else(|| Some(value.as_string()?.trim_matches(|c: char| c.is_whitespace() || c.is_control()).to_owned()))?;
    // A price that is an object has its currency beside it.
    let key = if key.is_number() && !text.contains(|c: char| c.is_ascii_digit()) && name.contains(' ') {
        Key::Other
    } else {
        key
    };
    (!text.is_empty()).then(|| Entry {
        key,
        name: name.to_owned(),
        text,
        is_exact: value.as_number().is_some(),
        span: value.span(),
    })
}

/// Objects that only group values add nothing to their names.
fn nested_name(outer: &str, name: &str) -> String {
    let is_grouping =
        ["", "invoice", "header", "data", "document", "totals", "summary", "amounts"].contains(&&*outer.to_lowercase());
    if is_grouping { name.to_owned() } else { format!("{outer} {name}") }
}

fn add_members(record: &mut Record, object: Value, outer: &str, level: usize) -> Result<(), Fault> {
    let members = object.as_object().ok_or_else(|| object.fault("an invoice must be a JSON object"))?;
    for (name, value) in members {
        let name = nested_name(outer, &name);
        if let Some(list) = value.as_array() {
            add_list(record, &name, value, &list)?;
        } else if value.raw().starts_with('{') && level < MOST_LEVELS {
            add_members(record, value, &name, level + 1)?;
        } else if let Some(entry) = scalar(value, &name, Key::of_header(&name)) {
            if record
                .header
                .entries
                .iter()
                .any(|earlier| entry.key != Key::Unknown && entry.key != Key::Other && earlier.name == name)
            {
                return Err(value.fault(format!("{} is given twice", quote(&name))));
            }
            record.header.entries.push(entry);
        }
    }
    Ok(())
}

fn add_list(record: &mut Record, name: &str, whole: Value, list: &[Value]) -> Result<(), Fault> {
    let groups: Vec<Group> = list.iter().map(|value| group(*value)).collect();
    let label = keys::label(name);
    let is_priced = |group: &Group| group.get(Key::Price).or(group.get(Key::Total)).is_some();
    if label.has(sense!(DISCOUNT | CHARGE)) {
        let key = if label.has(sense!(DISCOUNT)) { Key::Discount } else { Key::Charge };
        for group in &groups {
            let reason = group.entries.iter().find(|entry| entry.key == Key::Description || entry.name == "reason");
            let amount = group
                .get(Key::Total)
                .ok_or_else(|| whole.fault(format!("an entry of {} has no amount", quote(name))))?;
            record.header.entries.push(Entry {
                key,
                name: reason.map_or(name, |reason| &reason.text).to_owned(),
                ..amount.clone()
            });
        }
    } else if !label.has(sense!(TAX | PAID | OTHER)) && groups.iter().any(is_priced) {
        if !record.lines.is_empty() || label.has(sense!(INVOICE)) && name.to_lowercase() == "invoices" {
            return Err(whole.fault(format!(
                "{} is a second list of lines or a list of invoices; a file must hold one invoice",
                quote(name)
            )));
        }
        record.lines = groups;
    }
    Ok(())
}

fn group(object: Value) -> Group {
    let mut entries = Vec::new();
    for (name, value) in object.as_object().unwrap_or_default() {
        let inner =
            value.as_object().unwrap_or_default().into_iter().map(|(inner, value)| (format!("{name} {inner}"), value));
        let listed = value.as_array().unwrap_or_default().into_iter().map(|value| (format!("{name} amount"), value));
        let values = inner.chain(listed).chain([(name.clone(), value)]);
        entries.extend(values.filter_map(|(name, value)| scalar(value, &name, Key::of_line(&name))));
    }
    // `unit_price` comes before `price`, and `description` before `item`.
    entries.sort_by_key(|entry| !keys::label(&entry.name).has(sense!(EACH | DESCRIPTION | NET | CODE)));
    Group { entries, span: object.span() }
}
