//! Finds each line's product in its supplier's prices, asking for one catalog shard at a time.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::catalog::shard::{self, DamagedShard, KeyHash, Record};
use crate::product::KeyKind;
use crate::terms::Supplier;
use crate::{Item, Price, Reading, SourceId, Terms};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ShardRef {
    pub catalog: usize,
    pub shard: usize,
}

/// One entry for each of the invoice's items.
pub type InvoiceMatches = Vec<LineMatch>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LineMatch {
    Unmatched,
    /// Several products fit.
    Ambiguous,
    /// A model was asked, and a person must settle it. It holds the reason.
    Doubtful(String),
    Product(ProductMatch),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProductMatch {
    pub by: MatchedBy,
    /// Normalised. `None` for a catalog row without a code.
    pub code: Option<String>,
    /// The catalog's prices that are valid on the issue date.
    pub prices: Vec<Price>,
    /// A catalog price for other dates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lapsed: Option<SourceId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The records in memory that the match or its prices rest on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remembered: Vec<SourceId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MatchedBy {
    Reviewer,
    SellerCode,
    BuyerCode,
    Gtin,
    Memory,
    Description,
    Model,
}

/// The lookups, in the order in which they are tried.
const ATTEMPTS: [(MatchedBy, KeyKind); 8] = [
    (MatchedBy::Reviewer, KeyKind::Code),
    (MatchedBy::SellerCode, KeyKind::Code),
    (MatchedBy::BuyerCode, KeyKind::BuyerCode),
    (MatchedBy::BuyerCode, KeyKind::Code),
    (MatchedBy::Gtin, KeyKind::Gtin),
    (MatchedBy::Gtin, KeyKind::Code),
    (MatchedBy::SellerCode, KeyKind::Unpadded),
    (MatchedBy::Description, KeyKind::Description),
];

struct Line<'a> {
    invoice: usize,
    item: &'a Item,
    date: Option<Date>,
    /// An index into [`ATTEMPTS`].
    attempt: usize,
    /// The code that another key led to, whose prices are looked up next.
    referred_to: Option<String>,
    /// With the index of their catalog.
    hits: Vec<(usize, Record)>,
    outcome: Option<LineMatch>,
}

impl Line<'_> {
    /// The kind of the current lookup, and the text to look up.
    fn lookup(&self) -> (KeyKind, Option<&str>) {
        let (by, kind) = ATTEMPTS[self.attempt];
        let text = match by {
            MatchedBy::Reviewer | MatchedBy::Memory | MatchedBy::Model => &self.item.matched_code,
            MatchedBy::SellerCode => &self.item.product_code,
            MatchedBy::BuyerCode => &self.item.buyer_code,
            MatchedBy::Gtin => &self.item.gtin,
            MatchedBy::Description => &self.item.description,
        };
        self.referred_to.as_deref().map_or((kind, text.as_deref()), |code| (KeyKind::Code, Some(code)))
    }

    /// Draws the conclusion from the hits of the current lookup.
    fn conclude(&mut self, terms: &Terms, supplier: &Supplier) {
        let mut hits = std::mem::take(&mut self.hits);
        let (kind, text) = self.lookup();
        let mut code = None;
        if kind == KeyKind::Code {
            code = text.and_then(|text| kind.normalise(text));
            // Codes match across letter case, unless the catalog tells them apart by it.
            if hits.iter().any(|(_, hit)| Some(&*hit.code) == text) {
                let spelled_so: BTreeSet<usize> =
                    hits.iter().filter(|(_, hit)| Some(&*hit.code) == text).map(|(catalog, _)| *catalog).collect();
                hits.retain(|(catalog, hit)| Some(&*hit.code) == text || !spelled_so.contains(catalog));
            }
        } else if kind == KeyKind::Unpadded && hits.is_empty() {
            let unpadded = text.and_then(|text| kind.normalise(text));
            let listed =
                supplier.contracts.iter().flat_map(|contract| contract.prices.keys()).filter(|_| unpadded.is_some());
            let mut fitting = listed.filter(|code| kind.normalise(code) == unpadded).collect::<BTreeSet<_>>();
            if fitting.len() == 1 {
                self.referred_to = fitting.pop_first().cloned();
                return;
            }
        } else if let Some((_, first)) = hits.first() {
            let normalised = |record: &Record| KeyKind::Code.normalise(&record.code);
            if hits.iter().any(|(_, hit)| normalised(hit) != normalised(first)) {
                self.outcome = Some(LineMatch::Ambiguous);
                return;
            } else if !first.code.is_empty() {
                self.referred_to = Some(first.code.clone());
                return;
            }
        }
        let in_contract = |code: &String| supplier.contracts.iter().any(|contract| contract.prices.contains_key(code));
        if hits.is_empty() && !code.as_ref().is_some_and(in_contract) {
            self.attempt += 1;
            self.outcome = (self.attempt == ATTEMPTS.len()).then_some(LineMatch::Unmatched);
            return;
        }
        let group = hits.iter_mut().find_map(|(_, hit)| hit.group.take());
        let mut remembered: Vec<_> =
            hits.iter().filter_map(|(catalog, _)| terms.catalogs[*catalog].remembered.clone()).collect();
        remembered.dedup();
        let cited = |(catalog, hit): (usize, Record)| {
            Some(hit.price?.cited(terms.catalogs[catalog].document.cite_row(hit.row)))
        };
        let (prices, mut lapsed): (Vec<_>, Vec<_>) =
            hits.into_iter().filter_map(cited).partition(|price| price.period.contains(self.date));
        let lapsed = lapsed.pop().filter(|_| prices.is_empty()).map(|price| price.source_id);
        self.outcome = Some(LineMatch::Product(ProductMatch {
            by: ATTEMPTS[self.attempt].0,
            code,
            prices,
            lapsed,
            group,
            remembered,
        }));
    }
}

pub struct Matcher<'a> {
    terms: &'a Terms,
    /// By reading. `None` where there is nothing to check.
    suppliers: Vec<Option<Supplier<'a>>>,
    lines: Vec<Line<'a>>,
    /// The lines that each shard must answer for in this round.
    questions: BTreeMap<ShardRef, Vec<(usize, KeyHash)>>,
}

impl<'a> Matcher<'a> {
    pub fn new(terms: &'a Terms, readings: &'a [Reading]) -> Self {
        let (mut suppliers, mut lines) = (Vec::new(), Vec::new());
        for (index, invoice) in readings.iter().map(Reading::invoice_to_check).enumerate() {
            suppliers.push(invoice.map(|invoice| terms.supplier_of(invoice)));
            let Some(invoice) = invoice else { continue };
            lines.extend(invoice.items.iter().map(|item| Line {
                invoice: index,
                item,
                date: invoice.issue_date,
                attempt: usize::from(item.matched_code.is_none()),
                referred_to: None,
                hits: Vec::new(),
                outcome: None,
            }));
        }
        let mut matcher = Matcher { terms, suppliers, lines, questions: BTreeMap::new() };
        matcher.ask();
        matcher
    }

    fn ask(&mut self) {
        for (index, line) in self.lines.iter().enumerate().filter(|(_, line)| line.outcome.is_none()) {
            let (kind, text) = line.lookup();
            let Some(key) = text.and_then(|text| kind.normalise(text)) else { continue };
            let tries_buyer_code_as_code =
                line.referred_to.is_none() && ATTEMPTS[line.attempt] == (MatchedBy::BuyerCode, KeyKind::Code);
            for section in self.suppliers[line.invoice].iter().flat_map(|supplier| &supplier.sections) {
                let (header, key) = (&self.terms.catalogs[section.catalog], KeyHash::new(section.supplier, kind, &key));
                // Where a catalog has both kinds of code, one must not be taken for the other.
                let shard =
                    header.shard_of(kind, key).filter(|_| !(tries_buyer_code_as_code && header.has_buyer_codes));
                if let Some(shard) = shard {
                    self.questions.entry(ShardRef { catalog: section.catalog, shard }).or_default().push((index, key));
                }
            }
        }
    }

    /// The shard to pass to [`Matcher::search`] next, or `None` when every line is settled.
    pub fn next_shard(&mut self) -> Option<ShardRef> {
        while self.questions.is_empty() && self.lines.iter().any(|line| line.outcome.is_none()) {
            for line in self.lines.iter_mut().filter(|line| line.outcome.is_none()) {
                line.conclude(self.terms, self.suppliers[line.invoice].as_ref()?);
            }
            self.ask();
        }
        self.questions.keys().next().copied()
    }

    pub fn search(&mut self, shard: ShardRef, bytes: &[u8]) -> Result<(), DamagedShard> {
        for (line, key) in self.questions.remove(&shard).unwrap_or_default() {
            self.lines[line].hits.extend(shard::search(bytes, key)?.into_iter().map(|record| (shard.catalog, record)));
        }
        Ok(())
    }

    /// One entry for each reading.
    pub fn finish(self) -> Vec<InvoiceMatches> {
        let mut matches = vec![Vec::new(); self.suppliers.len()];
        for line in self.lines {
            matches[line.invoice].push(line.outcome.unwrap_or(LineMatch::Unmatched));
        }
        matches
    }
}
