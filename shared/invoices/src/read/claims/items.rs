//! Grounds each line of the invoice, and looks for lines that the model left out.

use std::collections::BTreeSet;

use rust_decimal::Decimal;
use vouch_documents::listing::{Printed, has_id};
use vouch_documents::{fold, quote};

use super::grounding::{Ground, Located, is_blank};
use super::{Claims, ItemClaim};
use crate::arithmetic::{Verdict, judge_line};
use crate::money::{Precision, calc};
use crate::read::Part;
use crate::read::vocabulary::{Label, sense};
use crate::{Invoice, Item};

/// How many lines from its total an item's numbers, and its words, may stand.
const NUMBER_REACH: usize = 2;
const WORD_REACH: usize = 8;
/// Bounds the products that are tried on one line.
const MOST_NUMBERS: usize = 16;

/// What must be the same in every item of a table.
#[derive(Default)]
struct Habits {
    quantity_first: BTreeSet<bool>,
    code_above: BTreeSet<bool>,
}

pub(super) fn read(ground: &mut Ground, claims: &[ItemClaim]) {
    let anchors: BTreeSet<usize> = claims.iter().map(|claim| claim.line).collect();
    let mut habits = Habits::default();
    for (index, claim) in claims.iter().enumerate() {
        ground.item = Some(index);
        let near = |reach: usize| {
            let free = |line: &usize| !anchors.contains(line);
            let below = (1..=reach).filter_map(|step| claim.line.checked_add(step)).take_while(free);
            let above = (1..=reach).filter_map(|step| claim.line.checked_sub(step)).take_while(free);
            let mut lines: Vec<usize> = [claim.line].into_iter().chain(above).chain(below).collect();
            lines.sort_by_key(|line| line.abs_diff(claim.line));
            lines
        };
        let mut item = Item::new(ground.cite(Part::Line, index, claim.line));
        if read_numbers(ground, (index, claim), &near(NUMBER_REACH), &mut item, &mut habits).is_some() {
            read_words(ground, (index, claim), &near(WORD_REACH), &mut item, &mut habits);
        }
        ground.invoice.items.push(item);
    }
    ground.item = None;
    if !claims.is_sorted_by_key(|claim| claim.line) {
        ground.flaw("items", "they must be in the order of their lines");
    } else if habits.quantity_first.len() > 1 {
        ground.flaw("items", "quantity and unit_price change places from one item to another");
    } else if habits.code_above.len() > 1 {
        ground.flaw("items", "a product_code belongs to the item before or after it");
    }
}

fn read_numbers(
    ground: &mut Ground,
    (index, claim): (usize, &ItemClaim),
    near: &[usize],
    item: &mut Item,
    habits: &mut Habits,
) -> Option<()> {
    let path = |field| Part::Line.path(index, field);
    let located = ground.require(&path("line_total"), &claim.line_total, &[claim.line])?;
    let total = ground.take(&path("line_total"), &located);
    item.line_total = Some(total);
    // Models fill in what goes without saying. Where it is not printed, it is left out and not refused.
    let mut optional = |field, claimed: &str, is_implied: bool| -> Option<Option<Located>> {
        if !claimed.contains(|c: char| c.is_ascii_digit())
            || is_implied && ground.find(claimed, &near[..1], false).is_none()
        {
            return Some(None);
        }
        let found = ground.require(&path(field), claimed, near)?;
        ground.take(&path(field), &found);
        Some(Some(found))
    };
    let price = optional("unit_price", &claim.unit_price, claim.unit_price == claim.line_total)?;
    let quantity = optional("quantity", &claim.quantity, claim.quantity == "1")?;
    let base = optional(
        "base_quantity",
        if claim.base_quantity == "1" || is_blank(&claim.base_quantity) { "" } else { &claim.base_quantity },
        false,
    )?;
    let value = |found: &Option<Located>| found.as_ref().map(|(_, number)| number.value);
    (item.quantity, item.unit_price, item.base_quantity) =
        (value(&quantity), value(&price), value(&base).or(item.base_quantity));
    if let (Some(count), Some(each)) = (item.quantity.as_mut(), item.unit_price.as_mut())
        && total < Decimal::ZERO
        && count.is_sign_negative() == each.is_sign_negative()
    {
        (*count, *each) = (-count.abs(), each.abs());
    }

    if !is_blank(&claim.discount) {
        let Some(found) = ground.find(&claim.discount, near, true) else {
            ground.absent(&path("discount"), &claim.discount, claim.line);
            return None;
        };
        let stated = ground.take(&path("allowances[0]"), &found).abs();
        let listed = calc(item.quantity.unwrap_or(Decimal::ONE)) * item.unit_price.unwrap_or_default()
            / item.base_quantity.unwrap_or(Decimal::ONE);
        let (Ok(listed), Ok(share)) = (listed.get(), listed.percent(stated).get()) else {
            ground.flaw(&path("discount"), "it is too large");
            return None;
        };
        let share = Precision(total.scale().max(2)).round(share);
        let is_percent = found.1.is_percent || (listed - share - total).abs() < (listed - stated - total).abs();
        item.allowances.push(if is_percent { share } else { stated });
    }

    let (text, spare) = (ground.text(claim.line), ground.spare(claim.line));
    let cell_of = |number: &Printed| {
        let start = text[..number.span.start].rfind("   ").map_or(0, |at| at + 3);
        (start, text[start..].split("   ").next().unwrap_or_default())
    };
    let is_alone = |number: &Printed| cell_of(number).1.split(' ').count() <= 2;
    let is_in_words =
        |found: &Option<Located>| found.as_ref().is_some_and(|(line, number)| *line == claim.line && !is_alone(number));
    let is_passed_over =
        |number: &&Printed| is_alone(number) && cell_of(number).0 > 0 && !number.is_percent && number.value != total;
    let label = Label::of(text);
    match (&quantity, &price) {
        (_, None) if label.is_pure() && label.has(sense!(TOTAL | SUBTOTAL | DUE | CARRIED)) => {
            ground.flaw(&path("line_total"), format_args!("line {} is a total, and no item", claim.line));
        }
        (_, None) if spare.iter().any(|number| number.is_money() && number.value != total) => {
            ground.flaw(&path("unit_price"), format_args!("it is empty, but line {} has another amount", claim.line));
        }
        _ if (is_in_words(&quantity) || is_in_words(&price) || quantity.is_none())
            && let Some(other) = spare.iter().find(is_passed_over) =>
        {
            ground.flaw(
                &path("quantity"),
                format_args!("the column with {} on line {} was passed over", other.value, claim.line),
            );
        }
        (Some((_, count)), Some((_, each))) if count.is_money() && each.value.scale() == 0 && total.scale() > 0 => {
            ground.flaw(&path("quantity"), "it is written like a price, and unit_price like a quantity");
        }
        (Some((line, count)), Some((other, each))) => {
            // Equal numbers could be either.
            habits
                .quantity_first
                .extend((count.value != each.value).then_some((line, count.span.start) < (other, each.span.start)));
        }
        _ => {}
    }
    Some(())
}

fn read_words(
    ground: &mut Ground,
    (index, claim): (usize, &ItemClaim),
    near: &[usize],
    item: &mut Item,
    habits: &mut Habits,
) {
    let path = |field| Part::Line.path(index, field);
    let stated = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    item.product_code = stated(&claim.product_code);
    if let Some(code) = &item.product_code {
        let places: Vec<usize> = near.iter().copied().filter(|line| has_id(ground.text(*line), code)).collect();
        match places[..] {
            [] => ground.absent(&path("product_code"), code, claim.line),
            [line, ..] => ground.place(&path("product_code"), line, code),
        }
        habits.code_above.extend(matches!(places[..], [only] if only != claim.line).then(|| places[0] < claim.line));
    }
    // A wrapped description has the line's numbers in its midst.
    let printed: BTreeSet<String> = near.iter().flat_map(|line| fold::words(ground.text(*line))).collect();
    let is_printed = |text: &String| fold::words(text).iter().all(|word| printed.contains(word));
    (item.description, item.unit) = (stated(&claim.description), stated(&claim.unit).filter(is_printed));
    match &item.description {
        Some(description) if !is_printed(description) => ground.absent(&path("description"), description, claim.line),
        Some(_) => ground.place(&path("description"), claim.line, ""),
        None => {}
    }
}

/// A line with a quantity, a price and their product is an item, whatever the model calls it.
pub(super) fn find_dropped(ground: &mut Ground, claims: &Claims) {
    let anchors: BTreeSet<usize> = claims.items.iter().map(|claim| claim.line).collect();
    for line in ground.shown.iter().filter(|line| !anchors.contains(line)) {
        let mut numbers = ground.listing.numbers_in(ground.text(*line));
        numbers.retain(|number| !number.is_percent && !number.value.is_zero());
        let numbers = &numbers[numbers.len().saturating_sub(MOST_NUMBERS)..];
        let gives = |at: usize, total: &Printed| {
            let pairs = (0..at).flat_map(|one| (one + 1..at).map(move |other| (&numbers[one], &numbers[other])));
            pairs.filter(|(one, other)| one.span.end <= other.span.start && other.span.end <= total.span.start).any(
                |(one, other)| {
                    let is_priced = one.value.scale() >= 2 || other.value.scale() >= 2;
                    // A charge may be printed as one of something.
                    let is_single =
                        ground.is_cited(*line) && [one, other].iter().any(|factor| factor.value.abs() == Decimal::ONE);
                    is_priced
                        && !is_single
                        && ((one.value * other.value).abs() - total.value.abs()).abs() <= Precision(2).half_step()
                },
            )
        };
        if numbers.iter().enumerate().any(|(at, total)| total.is_money() && gives(at, total)) {
            ground.flaw("items", format_args!("line {line} is an item, and is missing: {}", quote(ground.text(*line))));
        }
    }
}

pub(super) fn mismatches(invoice: &Invoice) -> Vec<String> {
    let mismatch = |(index, item): (usize, &Item)| {
        let counted = Item { quantity: item.quantity.or(Some(Decimal::ONE)), ..item.clone() };
        let line = judge_line(invoice, &counted).ok()??;
        let (stated, computed) = (item.line_total?, invoice.precision().round(line.computed));
        (line.verdict == Verdict::Mismatch)
            .then(|| format!("items[{index}].line_total: it is {stated}, but quantity and price give {computed}"))
    };
    invoice.items.iter().enumerate().filter_map(mismatch).collect()
}
