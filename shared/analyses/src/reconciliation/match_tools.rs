//! What the matching agent can look up: one supplier's products and contracts in one job, and its remembered matches.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use async_trait::async_trait;
use serde_json::{Value, json};
use vouch_agent::{Found, Tool, Toolbox};
use vouch_core::StoreError;
use vouch_invoices::{
    ProductList,
    likeness::{OpenLine, Wording, find_product},
};
use vouch_jobs::{compute, work::Work};
use vouch_memory::Record;

use super::prices::LoadedTerms;
use crate::facts::{self, Fact};

pub(super) const SEARCH_CATALOG: &str = "search_catalog";
pub(super) const GET_PRODUCT: &str = "get_product";
pub(super) const FIND_CLAUSE: &str = "find_clause";
pub(crate) const RECALL_MEMORY: &str = "recall_memory";

const TOOLS: [Tool; 4] = [
    Tool {
        name: SEARCH_CATALOG,
        description: "Lists the supplier's products that are most like some words.",
        argument: "query",
    },
    Tool { name: GET_PRODUCT, description: "Shows the supplier's product with a code.", argument: "code" },
    Tool {
        name: FIND_CLAUSE,
        description: "Lists the clauses of the supplier's contracts that are most like some words.",
        argument: "query",
    },
    Tool {
        name: RECALL_MEMORY,
        description: "Lists the products that people chose for lines like a description.",
        argument: "description",
    },
];
const MOST_RESULTS: usize = 8;

pub(super) struct MatchTools<'a> {
    pub work: &'a Work,
    pub line: &'a OpenLine,
    pub lists: Arc<Vec<ProductList>>,
    pub loaded: Arc<LoadedTerms>,
    pub has_recalled: AtomicBool,
}

/// The entries most like `query`, among those that are reached before the deadline.
fn best<T>(
    query: &str,
    deadline: Instant,
    entries: impl Iterator<Item = (String, T)>,
    show: impl Fn(T) -> Value,
) -> Found {
    let (wanted, mut ranked, mut is_partial) = (Wording::of(query), Vec::new(), false);
    for (text, entry) in entries {
        is_partial = Instant::now() > deadline;
        if is_partial {
            break;
        }
        let likeness = wanted.likeness(&Wording::of(&text));
        ranked.insert(ranked.partition_point(|(better, _)| *better >= likeness), (likeness, entry));
        ranked.truncate(MOST_RESULTS);
    }
    let (scores, results) = ranked
        .into_iter()
        .filter(|(likeness, _)| *likeness > 0.0)
        .map(|(likeness, entry)| (likeness, show(entry)))
        .unzip();
    Found { results, scores, is_partial }
}

#[async_trait]
impl Toolbox for MatchTools<'_> {
    fn tools(&self) -> Vec<Tool> {
        TOOLS.into_iter().filter(|tool| self.work.job.policy.allows_tool(tool.name)).collect()
    }

    async fn run(&self, tool: &str, argument: &str, deadline: Instant) -> Result<Found, StoreError> {
        let (lists, query) = (self.lists.clone(), argument.to_owned());
        let size = lists.iter().map(|list| list.list.len()).sum();
        Ok(match tool {
            SEARCH_CATALOG => {
                compute(size, move || {
                    let products = lists.iter().flat_map(ProductList::iter);
                    best(
                        &query,
                        deadline,
                        products.map(|product| (format!("{} {}", product.code, product.description), product)),
                        |product| json!(product),
                    )
                })
                .await
            }
            GET_PRODUCT => {
                compute(size, move || Found {
                    results: find_product(&lists, &query).iter().map(|product| json!(product)).collect(),
                    ..Found::default()
                })
                .await
            }
            FIND_CLAUSE => {
                let prose =
                    self.loaded.prose.iter().filter(|contract| self.line.contracts.contains(&contract.document_id));
                let quotes = prose.flat_map(|contract| &contract.clauses).map(|clause| clause.quote.clone());
                let clauses = quotes.chain(self.loaded.terms.statements(&self.line.contracts));
                best(argument, deadline, clauses.map(|text| (text.clone(), text)), Value::from)
            }
            _ => best(argument, deadline, self.remembered_matches().await?.into_iter(), |entry| entry),
        })
    }
}

impl MatchTools<'_> {
    async fn remembered_matches(&self) -> Result<Vec<(String, Value)>, StoreError> {
        let store = &self.work.store;
        let records =
            vouch_memory::facts::group(store, &facts::id::product_match(&self.line.supplier, &Default::default()))
                .await?;
        self.has_recalled.fetch_or(!records.is_empty(), Ordering::Relaxed);
        let entry = |record: &Record| match Fact::of(record).filter(|_| record.period.contains(Some(store.today())))? {
            Fact::ProductMatch { description: Some(text), product_code, .. } => {
                Some((text.clone(), json!({ "description": text, "code": product_code })))
            }
            _ => None,
        };
        Ok(records.iter().filter_map(entry).collect())
    }
}
