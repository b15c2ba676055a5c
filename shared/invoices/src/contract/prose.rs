//! A contract in prose, as a model read it and a reviewer left it. Its terms pass the same checks as those in JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use vouch_documents::listing::ModelUse;
use vouch_documents::path::{in_order, slot};
use vouch_documents::quote;

use super::clauses::Term;
use super::{Clause, Contract, Places, read_json};
use crate::{Correction, DocumentRef, ReadingStatus, Reviewed};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ContractReading {
    pub document_id: String,
    pub document_version: u32,
    pub status: ReadingStatus,
    pub problems: Vec<String>,
    /// With the keys of a contract in JSON.
    #[schema(value_type = Object)]
    pub terms: Value,
    pub clauses: Vec<Clause>,
    /// By the term's path.
    #[schema(value_type = BTreeMap<String, vouch_documents::Region>)]
    pub places: Places,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelUse>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Reviewed>,
}

impl ContractReading {
    /// It is verified if the clauses make a contract, and there are no `doubts`.
    pub fn of(document: &DocumentRef, clauses: Vec<Clause>, mut doubts: Vec<String>) -> ContractReading {
        let (mut terms, mut places) = (json!({}), Places::new());
        for clause in &clauses {
            let Clause { term, value, name, min_quantity, base_quantity, place, .. } = clause;
            let mut append = |key: &str, entry: Value| {
                let length = terms[key].as_array().map_or(0, Vec::len);
                let path = format!("{key}[{length}]");
                slot(&mut terms, &path).into_iter().for_each(|slot| *slot = entry.clone());
                places.insert(path, *place);
            };
            match term {
                Term::Other => {}
                Term::SupplierId => append("supplier_ids", json!(value)),
                Term::Price => append(
                    "prices",
                    json!({ "product_code": name, "unit_price": exact(value), "min_quantity": min_quantity.map(|count| exact(&count.to_string())), "base_quantity": base_quantity.map(|count| exact(&count.to_string())) }),
                ),
                Term::ExchangeRate => append("exchange_rates", json!({ "currency": name, "rate": exact(value) })),
                Term::AllowedCharge | Term::NoOtherCharges => {
                    let mut charges = terms["allowed_charges"].as_object().cloned().unwrap_or_default();
                    charges.extend(name.clone().map(|name| (name, exact(value))));
                    terms["allowed_charges"] = charges.into();
                    places.entry("allowed_charges".into()).or_insert(*place);
                }
                single => {
                    let key = json!(single).as_str().unwrap_or_default().to_owned();
                    let value = if matches!(single, Term::Supplier | Term::Currency | Term::ValidFrom | Term::ValidTo) {
                        json!(value)
                    } else {
                        exact(value)
                    };
                    match terms.get(&key) {
                        Some(earlier) if *earlier != value => doubts.push(format!("{key} may be {earlier} or {value}")),
                        _ => terms[&key] = value,
                    }
                    places.entry(key).or_insert(*place);
                }
            }
        }
        for (index, name) in
            terms["allowed_charges"].as_object().into_iter().flat_map(|charges| charges.keys()).enumerate()
        {
            let clause =
                clauses.iter().rfind(|clause| clause.term == Term::AllowedCharge && clause.name.as_ref() == Some(name));
            places.extend(clause.map(|clause| (format!("allowed_charges[{index}]"), clause.place)));
        }
        let mut reading = ContractReading {
            document_id: document.id.clone(),
            document_version: document.version,
            status: if clauses.is_empty() { ReadingStatus::Unreadable } else { ReadingStatus::NeedsReview },
            problems: Vec::new(),
            terms,
            clauses,
            places,
            model: None,
            review: None,
        };
        if doubts.is_empty() {
            let has_terms = reading.clauses.iter().any(|clause| clause.term > Term::SupplierId);
            doubts.extend(reading.read().err().or((!has_terms).then(|| "no terms were found in it".into())));
        }
        if doubts.is_empty() {
            reading.status = ReadingStatus::Verified;
        }
        reading.problems = doubts.iter().map(|doubt| format!("{}: {doubt}", document.id)).collect();
        reading
    }

    fn read(&self) -> Result<Contract, String> {
        let document = DocumentRef { id: self.document_id.clone(), version: self.document_version };
        read_json(&document, &self.terms.to_string(), &self.places).map_err(|fault| fault.cause)
    }

    /// The terms to apply. There are none until they are verified.
    pub fn contract(&self) -> Option<Contract> {
        self.read().ok().filter(|_| self.status == ReadingStatus::Verified)
    }

    /// Marks the terms as verified, with these changes. After an error the reading is as it was.
    pub fn accept(&mut self, values: &BTreeMap<String, Option<String>>) -> Result<Vec<Correction>, String> {
        let (mut changed, mut corrections) = (self.clone(), Vec::new());
        for (path, to) in in_order(values) {
            let slot = slot(&mut changed.terms, path).map_err(|cause| format!("{}: {cause}", quote(path)))?;
            let from = std::mem::replace(slot, json!(to));
            corrections.push(Correction { path: path.clone(), from: from.as_str().map(str::to_owned), to: to.clone() });
        }
        if let Some(warning) = changed.read()?.warnings.first() {
            return Err(warning.replace(", and was skipped", ""));
        }
        *self = ContractReading { status: ReadingStatus::Verified, problems: Vec::new(), ..changed };
        Ok(corrections)
    }
}

/// A fourth decimal keeps three from being taken for thousands.
fn exact(number: &str) -> Value {
    let is_ambiguous = number.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3);
    format!("{number}{}", if is_ambiguous { "0" } else { "" }).into()
}
