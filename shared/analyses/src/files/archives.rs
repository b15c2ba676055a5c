//! Archives, whose files become documents named `archive.zip/path`.

use futures::{StreamExt, TryStreamExt, stream};
use vouch_core::{Digest, DocumentId, StepError};
use vouch_documents::{Content, Member};
use vouch_jobs::{
    ServiceError,
    documents::{self, Pinned},
    store::Store,
};

use crate::Tools;

const TRANSFERS: usize = 16;
/// Bounds the lookups for one source id.
const MOST_FOLDERS: usize = 32;

/// Fails with the archive's own id if the member's would be too long.
pub(crate) fn member_id(archive: &str, member: &Member) -> Result<DocumentId, String> {
    let id = format!("{archive}/{}", member.path.replace(char::is_control, " "));
    id.try_into().map_err(|error| format!("{archive}: the name of a file in it is too long: {error}"))
}

/// Puts each archive's files in its place, in the order of their ids. An archive that cannot be opened stays, so that
/// the step that reads it says why.
pub(crate) async fn unpack(
    tools: &Tools,
    store: &Store,
    documents: Vec<Pinned>,
    most: usize,
) -> Result<Vec<Pinned>, StepError> {
    if !documents.iter().any(|document| document.is_zip) {
        return Ok(documents);
    }
    let mut unpacked = Vec::new();
    for document in documents {
        let opened = if document.is_zip { tools.open_stored(store, &document).await?.ok() } else { None };
        let Some(Content::Archive(members)) = opened else {
            unpacked.push(document);
            continue;
        };
        if unpacked.len() + members.len() > most {
            return Err(StepError::Permanent(format!(
                "with the files in {}, the job has more than {most} documents, which is the limit",
                document.document_id
            )));
        }
        let ids = members.iter().map(|member| member_id(document.document_id.as_str(), member));
        let ids: Vec<DocumentId> = ids.collect::<Result<_, _>>().map_err(StepError::Permanent)?;
        let (document, folder) = (&document, &document.folder());
        let put = move |(id, member): (DocumentId, Member)| async move {
            store.put_blob(folder, member.content()).await.map(|blob| document.member(id, blob.sha256, blob.bytes))
        };
        let puts = stream::iter(ids.into_iter().zip(members)).map(put).buffer_unordered(TRANSFERS).boxed();
        unpacked.extend(puts.try_collect::<Vec<_>>().await?);
    }
    unpacked.sort_by(|one, other| one.document_id.cmp(&other.document_id));
    match unpacked.windows(2).find(|pair| pair[0].document_id == pair[1].document_id) {
        Some(pair) => {
            Err(StepError::Permanent(format!("two documents have the id {}; rename one", pair[0].document_id)))
        }
        None => Ok(unpacked),
    }
}

pub(super) async fn find_member(
    tools: &Tools,
    store: &Store,
    id: &DocumentId,
    version: u32,
) -> Result<Option<Pinned>, ServiceError> {
    let prefixes: Vec<DocumentId> = id
        .as_str()
        .match_indices('/')
        .take(MOST_FOLDERS)
        .filter_map(|(end, _)| id.as_str()[..end].parse().ok())
        .collect();
    for prefix in prefixes {
        let archive = match documents::get(store, &prefix, Some(version)).await {
            Err(ServiceError::NotFound(_)) => continue,
            found => found?.pinned,
        };
        if let Ok(Content::Archive(members)) = tools.open_stored(store, &archive).await? {
            let member = members.iter().find(|member| member_id(prefix.as_str(), member).as_ref() == Ok(id));
            let content = member.map(Member::content);
            return Ok(content.map(|content| archive.member(id.clone(), Digest::of(&content), content.len())));
        }
    }
    Ok(None)
}
