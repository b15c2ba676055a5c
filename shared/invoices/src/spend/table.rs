//! The sums of a spend analysis, by each of its dimensions.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_documents::fold;

use super::Selection;
use super::conversion::{Conversion, Converted, Exchange};
use crate::ledger::{Entry, Purchase};
use crate::money::{Precision, accumulate};
use crate::summary::invoices;
use crate::{Currency, SourceId};

const SOURCES_PER_ROW: usize = 10;
const SUPPLIERS_NAMED: usize = 3;
const NO_PRODUCT: &str = "(charges, discounts and totals)";
const NO_GROUP: &str = "(no group)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Figures {
    /// Net, less credits.
    pub spend: Decimal,
    pub overcharge: Decimal,
    /// Found against prices that have changed since. It is not in `overcharge`.
    pub stale_overcharge: Decimal,
}

impl Figures {
    pub(super) fn add(&mut self, other: Figures) {
        accumulate(&mut self.spend, other.spend);
        accumulate(&mut self.overcharge, other.overcharge);
        accumulate(&mut self.stale_overcharge, other.stale_overcharge);
    }

    pub(super) fn rounded(self, precision: Precision) -> Figures {
        let [spend, overcharge, stale_overcharge] =
            [self.spend, self.overcharge, self.stale_overcharge].map(|sum| precision.round(sum));
        Figures { spend, overcharge, stale_overcharge }
    }
}

/// One currency's sums for whatever the row names.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = SpendRow)]
pub struct Row {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub supplier: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub product: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub product_group: Option<String>,
    /// A month, as `2026-03`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub period: Option<String>,
    /// On a product group, if the workspace lists the approved ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_approved: Option<bool>,
    pub currency: Currency,
    pub invoices: usize,
    #[serde(flatten)]
    pub figures: Figures,
    /// A line of each of its first ten invoices.
    pub source_ids: Vec<SourceId>,
    #[serde(skip)]
    last_invoice: usize,
}

/// Each list has the largest spend first, except that `periods` is by month.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Spending {
    pub selection: Selection,
    /// The suppliers that the name fits, if it fits several. Choose one, and ask again.
    pub candidates: Vec<String>,
    /// One for each currency.
    pub totals: Vec<Row>,
    /// The totals in the report's currency, if there is one.
    pub converted: Option<Converted>,
    pub suppliers: Vec<Row>,
    pub products: Vec<Row>,
    pub product_groups: Vec<Row>,
    pub periods: Vec<Row>,
}

#[derive(Default)]
struct Rows {
    /// By two folded names and the currency, parted by null characters. Boxed, since growing and sorting move them.
    rows: HashMap<String, Box<Row>>,
    /// Kept between calls, since most lines find their row.
    key: String,
}

#[derive(Default)]
pub(super) struct Table {
    invoices: usize,
    totals: Rows,
    suppliers: Rows,
    products: Rows,
    groups: Rows,
    periods: Rows,
    exchange: Exchange,
}

/// One invoice while it is being added.
struct Posting<'a> {
    entry: &'a Entry<'a>,
    serial: usize,
}

impl Rows {
    fn add(
        &mut self,
        posting: &Posting,
        key: [&str; 2],
        line: &Purchase,
        figures: Figures,
        name: impl FnOnce(&mut Row),
    ) {
        let Entry { currency, fingerprint, .. } = posting.entry;
        self.key.clear();
        for part in key {
            fold::push_letters(&mut self.key, part);
            self.key.push('\0');
        }
        self.key += currency.as_str();
        let new_row = || {
            let mut row = Box::new(Row {
                supplier: None,
                product: None,
                product_group: None,
                period: None,
                is_approved: None,
                currency: currency.clone(),
                invoices: 0,
                figures: Figures::default(),
                source_ids: Vec::new(),
                last_invoice: 0,
            });
            name(&mut row);
            row
        };
        let row = match self.rows.get_mut(&self.key) {
            Some(row) => row,
            None => self.rows.entry(self.key.clone()).or_insert_with(new_row),
        };
        row.figures.add(figures);
        if row.last_invoice != posting.serial {
            (row.last_invoice, row.invoices) = (posting.serial, row.invoices + 1);
            let cite = || fingerprint.document.cite(line.place.as_deref().unwrap_or("field=invoice_number"));
            row.source_ids.extend((row.invoices <= SOURCES_PER_ROW).then(cite));
        }
    }

    fn finish(self) -> Vec<Row> {
        let mut ordered: Vec<_> = self.rows.into_iter().collect();
        ordered.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let round = |row: Row| Row { figures: row.figures.rounded(Currency::precision(Some(&row.currency))), ..row };
        ordered.into_iter().map(|(_, row)| round(*row)).collect()
    }

    fn ranked(self) -> Vec<Row> {
        let mut rows = self.finish();
        rows.sort_by_cached_key(|row| Reverse(row.figures.spend));
        rows
    }
}

impl Table {
    pub fn is_empty(&self) -> bool {
        self.invoices == 0
    }

    pub fn add(&mut self, entry: &Entry, purchases: &[Purchase], is_stale: bool, conversion: Option<&Conversion>) {
        let Some(first) = purchases.first() else { return };
        self.invoices += 1;
        let (posting, supplier, mut sum) =
            (&Posting { entry, serial: self.invoices }, fold::compact(&entry.supplier), Figures::default());
        for line in purchases {
            let mut figures = Figures { spend: line.amount, ..Figures::default() };
            *if is_stale { &mut figures.stale_overcharge } else { &mut figures.overcharge } = line.overcharge;
            sum.add(figures);
            let (product, group) =
                (line.product.as_deref().unwrap_or(NO_PRODUCT), line.group.as_deref().unwrap_or(NO_GROUP));
            self.products.add(posting, [&supplier, product], line, figures, |row| {
                (row.supplier, row.product, row.product_group) =
                    (Some(entry.supplier.clone()), Some(product.into()), line.group.clone());
            });
            self.groups.add(posting, [group, ""], line, figures, |row| row.product_group = Some(group.into()));
        }
        let date = entry.fingerprint.date;
        let month = format!("{:04}-{:02}", date.year(), date.month());
        self.totals.add(posting, ["", ""], first, sum, |_| ());
        self.suppliers.add(posting, [&supplier, ""], first, sum, |row| row.supplier = Some(entry.supplier.clone()));
        self.periods.add(posting, [&month, ""], first, sum, |row| row.period = Some(month.clone()));
        conversion.inspect(|conversion| self.exchange.add(conversion, &entry.currency, date, sum));
    }

    pub fn finish(
        self,
        selection: Selection,
        conversion: Option<&Conversion>,
        approved: Option<&[String]>,
    ) -> Spending {
        let approved: Option<BTreeSet<String>> =
            approved.map(|groups| groups.iter().map(|group| fold::compact(group)).collect());
        let mut product_groups = self.groups.ranked();
        for row in &mut product_groups {
            let group = row.product_group.as_deref().filter(|group| *group != NO_GROUP);
            row.is_approved =
                group.zip(approved.as_ref()).map(|(group, approved)| approved.contains(&fold::compact(group)));
        }
        Spending {
            selection,
            candidates: Vec::new(),
            totals: self.totals.ranked(),
            converted: conversion.map(|conversion| self.exchange.finish(conversion)),
            suppliers: self.suppliers.ranked(),
            products: self.products.ranked(),
            product_groups,
            periods: self.periods.finish(),
        }
    }
}

impl Spending {
    /// The result in sentences. Every figure is copied from it.
    pub fn facts(&self) -> Vec<String> {
        let Selection { supplier, product_group, period } = &self.selection;
        if !self.candidates.is_empty() {
            return vec![format!(
                "Several suppliers fit that name: {}. Say which one is meant.",
                self.candidates[..self.candidates.len().min(20)].join(", ")
            )];
        }
        let mut scope = format!("from {}", supplier.as_deref().unwrap_or("all suppliers"));
        scope.extend(product_group.iter().map(|group| format!(" for {group}")));
        scope.extend((!period.is_open()).then(|| format!(", dated {period}")));
        let tell = |figures: Figures, currency: &Currency| {
            format!("the spend is {} {currency} and the overcharge is {} {currency}", figures.spend, figures.overcharge)
        };
        let mut facts = Vec::new();
        for Row { invoices: count, figures, currency, .. } in &self.totals {
            facts.push(format!("On {} {scope}, {}.", invoices(*count), tell(*figures, currency)));
            facts.extend((!figures.stale_overcharge.is_zero()).then(|| {
                format!("Another {} {currency} was found against prices that have changed since, so check those invoices again.", figures.stale_overcharge)
            }));
        }
        facts.extend(self.totals.is_empty().then(|| format!("No checked invoice is known {scope}.")));
        if let Some(Converted { currency, figures, rates, without_rate }) = &self.converted {
            let whole = if without_rate.is_empty() { "Together" } else { "Of what has a rate" };
            facts.extend(
                (!rates.is_empty()).then(|| format!("{whole}, at the stated rates, {}.", tell(*figures, currency))),
            );
            facts.extend(without_rate.iter().map(|other| {
                format!("A rate from {other} to {currency} is missing, so those invoices were not converted.")
            }));
        }
        let mut worst: Vec<&Row> =
            self.suppliers.iter().filter(|row| supplier.is_none() && !row.figures.overcharge.is_zero()).collect();
        worst.sort_by_key(|row| Reverse(row.figures.overcharge));
        let name = |row: &&Row| {
            format!(
                "{} overcharged {} {}.",
                row.supplier.as_deref().unwrap_or_default(),
                row.figures.overcharge,
                row.currency
            )
        };
        facts.extend(worst.iter().take(SUPPLIERS_NAMED).map(name));
        facts
    }
}
