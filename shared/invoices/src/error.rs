use serde::{Deserialize, Serialize};
use vouch_documents::Fault;

use crate::DocumentRef;

/// A document that cannot be used. Its message gives the file, the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{document_id}: {fault}")]
pub struct InputError {
    pub document_id: String,
    pub fault: Fault,
}

impl InputError {
    pub(crate) fn new(document: &DocumentRef, fault: Fault) -> InputError {
        InputError { document_id: document.id.clone(), fault }
    }
}
