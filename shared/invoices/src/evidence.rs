//! What a reviewer sees beside each line: its arithmetic, and where its price was agreed.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::arithmetic::{Verdict, judge_line};
use crate::{InvoiceMatches, Item, LineMatch, Reading, SourceId, Terms};

const MOST_SOURCES: usize = 6;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LineEvidence {
    /// What quantity and price give. Null if one is missing.
    pub computed: Option<Decimal>,
    /// Whether that is the stated total, allowing for rounding.
    pub adds_up: Option<bool>,
    /// The catalog's rows for its product.
    pub catalog: Vec<SourceId>,
    /// The contract's prices for it, and its discount.
    pub contract: Vec<SourceId>,
}

impl Terms {
    pub fn evidence(&self, reading: &Reading, matches: &InvoiceMatches) -> Vec<LineEvidence> {
        let Some(invoice) = reading.invoice_to_check() else { return Vec::new() };
        let contract = self.supplier_of(invoice).contract_on(invoice.issue_date);
        let line = |(item, matched): (&Item, &LineMatch)| {
            let arithmetic = judge_line(invoice, item).ok().flatten();
            let product = if let LineMatch::Product(product) = matched { Some(product) } else { None };
            let listed = product.iter().flat_map(|product| &product.prices);
            let agreed =
                contract.zip(product).and_then(|(contract, product)| contract.prices.get(product.code.as_ref()?));
            let discount = contract.filter(|contract| contract.discount_percent.is_some() && product.is_some());
            let clauses = agreed.into_iter().flatten().map(|price| price.source_id.clone()).take(MOST_SOURCES);
            LineEvidence {
                computed: arithmetic.map(|line| invoice.precision().round(line.computed)),
                adds_up: arithmetic.zip(item.line_total).map(|(line, _)| line.verdict != Verdict::Mismatch),
                catalog: listed.map(|price| price.source_id.clone()).take(MOST_SOURCES).collect(),
                contract: clauses.chain(discount.map(|contract| contract.cite("discount_percent"))).collect(),
            }
        };
        invoice.items.iter().zip(matches).map(line).collect()
    }
}
