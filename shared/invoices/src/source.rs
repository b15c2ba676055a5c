//! Source ids, and the way back from one to its place.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_documents::{Content, Place};

use crate::{catalog, contract, read};

/// One version of a stored document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DocumentRef {
    pub id: String,
    pub version: u32,
}

impl DocumentRef {
    pub(crate) fn cite(&self, fragment: impl fmt::Display) -> SourceId {
        SourceId(format!("{}@{}#{fragment}", self.id, self.version))
    }

    pub(crate) fn cite_field(&self, field: &str) -> SourceId {
        self.cite(format_args!("field={field}"))
    }

    pub(crate) fn cite_row(&self, row: u32) -> SourceId {
        self.cite(catalog::RowId(row))
    }
}

/// `{document id}@{version}#{fragment}`: a place in one version of a document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct SourceId(String);

impl SourceId {
    /// The fragment of a source that is a record in memory, and no document.
    pub const MEMORY: &str = "memory";

    pub fn of_memory(record_id: &str, revision: u32) -> SourceId {
        DocumentRef { id: record_id.into(), version: revision }.cite(Self::MEMORY)
    }

    /// The document and the fragment. A document id may itself hold `@` and `#`.
    pub fn split(source_id: &str) -> Option<(DocumentRef, &str)> {
        let (document, fragment) = source_id.rsplit_once('#')?;
        let (id, version) = document.rsplit_once('@')?;
        Some((DocumentRef { id: id.to_owned(), version: version.parse().ok()? }, fragment))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Deref for SourceId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::borrow::Borrow<str> for SourceId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    Invoice,
    Catalog,
    Contract,
}

/// Finds the place that a source id's fragment names in the document.
pub fn locate(kind: SourceKind, content: &Content, fragment: &str) -> Option<Place> {
    match kind {
        SourceKind::Invoice => read::locate(content, fragment),
        SourceKind::Catalog => catalog::locate(content, fragment),
        SourceKind::Contract => contract::locate(content, fragment.strip_prefix("term=")?),
    }
}
