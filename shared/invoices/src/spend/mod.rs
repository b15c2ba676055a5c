//! Adds up ledgers. Each invoice counts once, as its latest check left it.

mod conversion;
mod table;

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_documents::fold;

pub use self::conversion::{Conversion, Converted, StatedRate};
use self::table::Table;
pub use self::table::{Figures, Row, Spending};
use crate::ledger::Entry;
use crate::{DocumentRef, Fingerprint, Period};

/// Which lines count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Selection {
    pub supplier: Option<String>,
    pub product_group: Option<String>,
    /// Of the issue date.
    pub period: Period,
}

pub struct Tabulator {
    selection: Selection,
    /// If there are any, only these documents count.
    documents: HashSet<String>,
    conversion: Option<Conversion>,
    /// By the numbers that they may replace.
    corrections: HashMap<String, Vec<Fingerprint>>,
    /// By number key, as indexes into `counted`.
    seen_numbers: HashMap<String, Vec<usize>>,
    seen_documents: HashSet<DocumentRef>,
    counted: Vec<Fingerprint>,
    named: Table,
    /// For each supplier whose name only holds the words that were asked for.
    alike: BTreeMap<String, Table>,
}

impl Tabulator {
    pub fn new(selection: Selection, documents: HashSet<String>, conversion: Option<Conversion>) -> Tabulator {
        Tabulator {
            selection,
            documents,
            conversion,
            corrections: HashMap::new(),
            seen_numbers: HashMap::new(),
            seen_documents: HashSet::new(),
            counted: Vec::new(),
            named: Table::default(),
            alike: BTreeMap::new(),
        }
    }

    /// Call for each ledger before its entries are entered.
    pub fn note_corrections(&mut self, entries: &[Entry]) {
        for own in entries.iter().filter(|entry| entry.purchases.is_some()).map(|entry| &entry.fingerprint) {
            for number in own.corrected_number().into_iter().flat_map(|corrected| [corrected, own.normal_number()]) {
                self.corrections.entry(number).or_default().push(own.clone());
            }
        }
    }

    /// Enter the latest ledger first. `is_stale` says that its prices have changed since.
    pub fn enter(&mut self, entry: &Entry, is_stale: bool) -> serde_json::Result<bool> {
        let own = &entry.fingerprint;
        let is_listed = self.documents.is_empty() || self.documents.contains(&own.document.id);
        if entry.purchases.is_none()
            || !self.is_latest(own)
            || !is_listed
            || !self.selection.period.contains(Some(own.date))
        {
            return Ok(false);
        }
        let table = match self.selection.supplier.as_deref().map(|name| (fold::compact(name), fold::words(name))) {
            None => &mut self.named,
            Some((name, _)) if name == fold::compact(&entry.supplier) || own.is_from(&name) => &mut self.named,
            Some((_, words)) if words.iter().all(|word| fold::words(&entry.supplier).contains(word)) => {
                self.alike.entry(entry.supplier.clone()).or_default()
            }
            Some(_) => return Ok(false),
        };
        let mut purchases = entry.purchases()?;
        if let Some(wanted) = self.selection.product_group.as_deref().map(fold::compact) {
            purchases.retain(|purchase| purchase.group.as_deref().is_some_and(|group| fold::compact(group) == wanted));
        }
        table.add(entry, &purchases, is_stale, self.conversion.as_ref());
        Ok(!purchases.is_empty())
    }

    fn is_replaced(&self, own: &Fingerprint) -> bool {
        let replaces = |other: &Fingerprint| other.document != own.document && other.replaces(own);
        !self.corrections.is_empty() && self.corrections.get(&own.normal_number()).into_iter().flatten().any(replaces)
    }

    /// If a correction was noted only after its original had counted, every ledger must be entered again into this.
    pub fn second_pass(&mut self) -> Option<Tabulator> {
        self.counted.iter().any(|own| self.is_replaced(own)).then(|| Tabulator {
            corrections: std::mem::take(&mut self.corrections),
            ..Tabulator::new(self.selection.clone(), self.documents.clone(), self.conversion.clone())
        })
    }

    fn is_latest(&mut self, own: &Fingerprint) -> bool {
        let keys = own.number_keys();
        let mut namesakes = keys.iter().filter_map(|key| self.seen_numbers.get(key)).flatten();
        // A reviewer may have changed the number between two checks of one file.
        if !self.seen_documents.insert(own.document.clone())
            || self.is_replaced(own)
            || namesakes.any(|at| self.counted[*at].has_number_of(own))
        {
            return false;
        }
        keys.into_iter().for_each(|key| self.seen_numbers.entry(key).or_default().push(self.counted.len()));
        self.counted.push(own.clone());
        true
    }

    /// Those of the listed documents that no ledger had.
    pub fn unchecked_documents(&self) -> Vec<String> {
        let seen: HashSet<&String> = self.seen_documents.iter().map(|document| &document.id).collect();
        let mut unchecked: Vec<String> = self.documents.iter().filter(|id| !seen.contains(id)).cloned().collect();
        unchecked.sort();
        unchecked
    }

    /// If the supplier's name fits several, the result lists those and has no figures.
    pub fn finish(self, approved_groups: Option<&[String]>) -> Spending {
        let Tabulator { mut selection, mut named, mut alike, conversion, .. } = self;
        let mut candidates = Vec::new();
        if named.is_empty() && alike.len() > 1 {
            candidates = alike.into_keys().collect();
        } else if let Some((name, table)) = alike.pop_first().filter(|_| named.is_empty()) {
            (selection.supplier, named) = (Some(name), table);
        }
        Spending { candidates, ..named.finish(selection, conversion.as_ref(), approved_groups) }
    }
}
