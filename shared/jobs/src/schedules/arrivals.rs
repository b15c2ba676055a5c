//! What batch runs draw on. An upload enters one of these lists in its own transaction, so none can be missed.

use serde::{Deserialize, Serialize};
use vouch_core::{
    DocumentId, StoreError,
    ports::{Condition, Key, Write},
};

use crate::{
    documents::{self, Pinned},
    listing::List,
    store::{Store, item},
};

/// Invoices that no batch run has taken. A set and not a log, so no clock decides what is new.
const ARRIVALS: List = List { name: "arrivals", descending: false };
/// Catalogs and contracts.
pub(crate) const REFERENCES: List = List { name: "references", descending: false };

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Arrival {
    pub document_id: DocumentId,
    pub version: u32,
}

pub(crate) fn key(id: &DocumentId, version: u32) -> Key {
    ARRIVALS.key(&format!("{}#{version:010}", documents::handle(id)))
}

pub(crate) fn reference_key(id: &DocumentId) -> Key {
    REFERENCES.key(id.as_str())
}

/// `was_reference` says that the version before this one was a catalog or a contract.
pub(crate) fn enter(
    store: &Store,
    Pinned { document_id, version, kind, .. }: &Pinned,
    was_reference: bool,
) -> Vec<Write> {
    if !store.engine.is_subject(kind) {
        return vec![Write::Put(item(reference_key(document_id), "", document_id), Condition::Any)];
    }
    let arrival = Arrival { document_id: document_id.clone(), version: *version };
    let unlisted = was_reference.then(|| Write::Delete(reference_key(document_id), None));
    [Write::Put(item(key(document_id, *version), "", &arrival), Condition::Any)].into_iter().chain(unlisted).collect()
}

/// By id, then by version.
pub(super) async fn waiting(store: &Store) -> Result<Vec<Arrival>, StoreError> {
    let mut arrivals: Vec<Arrival> = ARRIVALS.all(store).await?;
    arrivals.sort();
    Ok(arrivals)
}

pub(super) async fn references(store: &Store) -> Result<Vec<DocumentId>, StoreError> {
    REFERENCES.all(store).await
}
