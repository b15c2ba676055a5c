//! Groups findings that one conversation with the supplier can settle.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::fingerprint::hash;
use crate::money::accumulate;
use crate::{Currency, Exception, Rule};

/// One supplier's findings under one rule, and for prices on one product.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cause {
    pub id: String,
    pub title: String,
    pub supplier: String,
    pub rule: Rule,
    pub product_code: Option<String>,
    pub findings: usize,
    pub amount: Option<Decimal>,
    pub currency: Option<Currency>,
}

impl Exception {
    fn cause(&self) -> (&str, Rule, Option<&String>, &Option<Currency>) {
        let product = self.product_code.as_ref().filter(|_| self.rule != Rule::LineTotalMismatch);
        (&self.supplier, self.rule, product, &self.currency)
    }

    pub fn cause_id(&self) -> String {
        hash(&self.cause())
    }
}

pub(super) fn group(exceptions: &[Exception]) -> Vec<Cause> {
    let mut causes = BTreeMap::new();
    for exception in exceptions.iter().filter(|exception| exception.stands()) {
        let cause = causes.entry(exception.cause()).or_insert_with_key(|&(supplier, rule, product, currency)| Cause {
            id: exception.cause_id(),
            title: rule.title().into(),
            supplier: supplier.into(),
            rule,
            product_code: product.cloned(),
            findings: 0,
            amount: None,
            currency: currency.clone(),
        });
        cause.findings += 1;
        exception.amount.inspect(|amount| accumulate(cause.amount.get_or_insert_default(), *amount));
    }
    let mut causes: Vec<Cause> = causes.into_values().collect();
    causes.sort_by_key(|cause| Reverse((cause.amount, cause.findings)));
    causes
}
