//! What was extracted from one document, and a reviewer's changes to it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use vouch_documents::{
    listing::ModelUse,
    path::{in_order, slot},
    quote,
};
use vouch_invoices::{Correction, ReadingStatus, Reviewed};
use vouch_jobs::{documents::Pinned, review::Decision};

use super::shape::Shape;
use crate::decisions::Reviewable;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Extracted {
    pub document_id: String,
    pub document_version: u32,
    /// `verified` only if `object` fits the schema, and each value stands where it is cited.
    pub status: ReadingStatus,
    pub problems: Vec<String>,
    #[schema(value_type = Object)]
    pub object: Value,
    /// A source id for each value, by its path. A reviewer's values have none.
    pub citations: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelUse>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Reviewed>,
}

impl Extracted {
    pub(super) fn unread(document: &Pinned, cause: &str) -> Extracted {
        Extracted {
            document_id: document.document_id.to_string(),
            document_version: document.version,
            status: ReadingStatus::Unreadable,
            problems: vec![format!("{}: {cause}", document.document_id)],
            object: json!({}),
            citations: BTreeMap::new(),
            model: None,
            review: None,
        }
    }
}

/// With the schema that a reviewer's changes must fit.
pub(super) struct Shaped<'a>(pub Extracted, pub &'a Shape);

impl Reviewable for Shaped<'_> {
    fn document_id(&self) -> &str {
        &self.0.document_id
    }

    fn standing(&mut self) -> (&mut ReadingStatus, &mut Option<Reviewed>) {
        (&mut self.0.status, &mut self.0.review)
    }

    fn approve(&mut self, decision: &Decision) -> Result<Vec<Correction>, String> {
        if !decision.matches.is_empty() {
            return Err("an extraction takes no matches".into());
        }
        let (mut changed, mut corrections) = (self.0.clone(), Vec::new());
        for (path, to) in in_order(&decision.corrections) {
            let named = |cause| format!("{}: {cause}", quote(path));
            let value = to.as_ref().map(|text| self.1.typed(path, text.trim())).transpose().map_err(named)?;
            let from = std::mem::replace(slot(&mut changed.object, path).map_err(named)?, value.unwrap_or_default());
            let from = from.as_str().map(str::to_owned).or((!from.is_null()).then(|| from.to_string()));
            corrections.push(Correction { path: path.clone(), from, to: to.clone() });
            changed.citations.remove(path);
        }
        drop_nulls(&mut changed.object);
        if let Some(error) = self.1.complete(&mut changed.object).into_iter().next() {
            return Err(error);
        }
        self.0 = Extracted { status: ReadingStatus::Verified, problems: Vec::new(), ..changed };
        Ok(corrections)
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(entries) => entries.iter_mut().for_each(drop_nulls),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
