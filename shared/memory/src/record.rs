//! A record as users see it, and as it is stored.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use vouch_core::{DocumentId, JobId, RecordId, SessionId, StoreError};
use vouch_documents::period::Period;
use vouch_jobs::store::{Payload, Store, to_json};

/// These keep a record small whatever its job was.
const MOST_LISTED: usize = 12;
const LONGEST_NAME: usize = 200;
const LONGEST_SUMMARY: usize = 1_000;
const INLINE_BYTES: usize = 2_048;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RecordKind)]
pub enum Kind {
    /// A completed job.
    Episode,
    Fact,
    Preference,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Author {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_id: Option<JobId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    /// Who confirmed it. Every fact and preference has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
}

/// A record lists the first twelve of each, and is found by all of its suppliers.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Entities {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub suppliers: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub product_groups: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub currencies: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Record {
    pub id: RecordId,
    /// Counts from 1, and is never used twice for one id.
    pub revision: u32,
    pub kind: Kind,
    /// An episode's analysis type, or what a fact is about.
    pub task: String,
    pub summary: String,
    #[schema(value_type = Object)]
    pub value: Value,
    pub entities: Entities,
    /// The dates that it is about, or holds for.
    pub period: Period,
    /// The first twelve, as `ID@VERSION`. Catalogs and contracts come first.
    pub sources: Vec<String>,
    /// Where its job's result is.
    #[schema(required)]
    pub result_reference: Option<String>,
    pub made_by: Author,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// This revision has held since then.
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

/// What a record is only as current as.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grounds {
    pub documents: BTreeMap<DocumentId, u32>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub records: BTreeMap<RecordId, u32>,
    /// It sums up the episodes of a task, as they were at this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub episodes: Option<(String, Timestamp)>,
}

/// What a record will hold.
#[derive(Clone, Default)]
pub struct Draft {
    pub task: String,
    pub summary: String,
    pub value: Value,
    pub entities: Entities,
    pub period: Period,
    pub sources: Vec<String>,
    pub made_by: Author,
    pub note: Option<String>,
    pub grounds: Grounds,
    /// For the analysis that made it. A blob must be in [`Stored::folder`].
    pub detail: Option<Payload>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Stored {
    pub record: Record,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Payload>,
    /// A [`Grounds`].
    pub(crate) grounds: Payload,
    /// A list of all its suppliers, if the record cannot hold them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) suppliers: Option<Payload>,
    /// A later job that came to another result on some of its documents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) outdated_by: Option<JobId>,
}

pub(crate) fn shorten(text: &str, most: usize) -> String {
    if text.len() <= most { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(most)]) }
}

impl Stored {
    /// Its blobs go when the record does.
    pub fn folder(id: &RecordId) -> String {
        format!("memory/{id}")
    }

    pub(crate) async fn of(
        store: &Store,
        id: RecordId,
        kind: Kind,
        draft: Draft,
        created_at: Timestamp,
    ) -> Result<Stored, StoreError> {
        let Draft { task, summary, value, entities, period, mut sources, made_by, note, grounds, detail } = draft;
        let folder = Stored::folder(&id);
        let listed =
            |names: &BTreeSet<String>| names.iter().take(MOST_LISTED).map(|name| shorten(name, LONGEST_NAME)).collect();
        let shown = Entities {
            suppliers: listed(&entities.suppliers),
            product_groups: listed(&entities.product_groups),
            currencies: listed(&entities.currencies),
        };
        let suppliers = match shown.suppliers == entities.suppliers {
            true => None,
            false => Some(store.keep(&folder, to_json(&entities.suppliers), INLINE_BYTES).await?),
        };
        sources.truncate(MOST_LISTED);
        let record = Record {
            id,
            revision: 1,
            kind,
            task,
            summary: shorten(&summary, LONGEST_SUMMARY),
            value,
            entities: shown,
            period,
            sources,
            result_reference: made_by.job_id.as_ref().map(|job| format!("/analyses/{job}/result")),
            made_by,
            note,
            created_at,
            updated_at: store.now(),
        };
        Ok(Stored {
            record,
            detail,
            grounds: store.keep(&folder, to_json(&grounds), INLINE_BYTES).await?,
            suppliers,
            outdated_by: None,
        })
    }

    pub async fn grounds(&self, store: &Store) -> Result<Grounds, StoreError> {
        store.parse(&self.grounds).await
    }

    pub(crate) async fn all_suppliers(&self, store: &Store) -> Result<BTreeSet<String>, StoreError> {
        match &self.suppliers {
            Some(list) => store.parse(list).await,
            None => Ok(self.record.entities.suppliers.clone()),
        }
    }
}

impl Record {
    /// What a search compares with its words.
    pub(crate) fn text(&self) -> String {
        let Entities { suppliers, product_groups, .. } = &self.entities;
        let unsaid = suppliers.iter().chain(product_groups).filter(|name| !self.summary.contains(*name));
        unsaid.chain(&self.note).fold(self.summary.clone(), |text, more| text + " " + more)
    }
}
