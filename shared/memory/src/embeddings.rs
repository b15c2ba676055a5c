//! Vectors for records, made in batches by the workers of their own queue. A search works without them.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use vouch_core::{
    Digest, Envelope, JobId, JobRef, Message, Queue, RecordId, StoreError, TraceParent,
    ports::{Condition, Key, Write},
};
use vouch_jobs::{
    lease::Lease,
    listing::{List, PageRequest},
    settings,
    store::{Store, item},
};

use crate::{Memory, index::Entry, ranking, record::shorten, records::Slot};

const WAITING: List = List { name: "memory/unembedded", descending: false };
/// Each takes three writes of one transaction.
const BATCH: usize = 32;
/// Within the 256 tokens that small models take.
const LONGEST_TEXT: usize = 600;
const BATCH_TIME: Duration = Duration::from_secs(20);
/// A search would rather rank by words alone than wait longer.
const QUERY_TIME: Duration = Duration::from_secs(3);
/// Below this cosine, a record counts only if it has a word of the query.
const LEAST_LIKENESS: f32 = 0.25;

#[derive(Serialize, Deserialize)]
struct Vector {
    /// Of the model's name and the record's words.
    made_from: Digest,
    /// Signed bytes in Base64. Only the direction matters.
    components: String,
}

fn vector_key(id: &RecordId) -> Key {
    Key::new(format!("memory/vector/{id}"), "vector")
}

pub(crate) fn keys(id: &RecordId) -> [Key; 2] {
    [vector_key(id), WAITING.key(id.as_str())]
}

impl Vector {
    fn new(made_from: Digest, components: &[f32]) -> Vector {
        let largest = components.iter().fold(f32::MIN_POSITIVE, |largest, one| largest.max(one.abs()));
        let bytes: Vec<u8> = components.iter().map(|one| (one / largest * 127.0).round() as i8 as u8).collect();
        Vector { made_from, components: BASE64_STANDARD.encode(bytes) }
    }

    fn cosine(&self, other: &[f32]) -> Option<f32> {
        let bytes = BASE64_STANDARD.decode(&self.components).ok().filter(|bytes| bytes.len() == other.len())?;
        let pairs = bytes.iter().map(|byte| f32::from(*byte as i8)).zip(other);
        let [dot, own, theirs] =
            pairs.fold([0.0; 3], |[dot, own, theirs], (a, b)| [dot + a * b, own + a * a, theirs + b * b]);
        Some(dot / (own * theirs).sqrt())
    }
}

impl Memory {
    /// Nothing, without a model. `job` gives the work its trace.
    pub(crate) fn request_embeddings<'a>(
        &self,
        store: &Store,
        ids: impl IntoIterator<Item = &'a RecordId>,
        job: Option<&JobRef>,
    ) -> Vec<Write> {
        if self.gateway.embedder().is_none() {
            return Vec::new();
        }
        let own = || JobRef {
            workspace: store.workspace().clone(),
            job_id: JobId::new(store.now(), store.entropy()),
            attempt: 1,
            traceparent: TraceParent::new(store.entropy()),
        };
        let message =
            Write::Publish(Envelope::new(Queue::Embeddings, job.cloned().unwrap_or_else(own), Message::Embed));
        ids.into_iter()
            .map(|id| Write::Put(item(WAITING.key(id.as_str()), "", id), Condition::Any))
            .chain([message])
            .collect()
    }

    /// The model's name, unless the workspace's policy keeps text from its endpoint.
    async fn allowed_model(&self, store: &Store) -> Result<Option<String>, StoreError> {
        let Some(route) = self.gateway.embedder() else { return Ok(None) };
        Ok(settings::allows_endpoint(store, &route.endpoint).await?.then_some(route.model))
    }

    /// Takes one batch, whichever message asked for its records. A message that finds none waiting costs no call.
    pub(crate) async fn embed_waiting(&self, store: &Store, envelope: &Envelope) -> Result<(), StoreError> {
        let request = PageRequest { cursor: None, limit: BATCH };
        let waiting = async || {
            WAITING.page::<RecordId>(store, &request).await.map_err(|error| StoreError::Unavailable(error.to_string()))
        };
        if waiting().await?.entries.is_empty() {
            return Ok(());
        }
        let again = |not_before| Write::Publish(Envelope { not_before, ..envelope.clone() });
        let lease = match Lease::take(store, Key::new("memory/embedder", "lease")).await? {
            Ok(lease) => lease,
            Err(not_before) => return store.commit(vec![again(Some(not_before))]).await.map(drop),
        };
        let work = async {
            let page = waiting().await?;
            let mut writes = self.embed_batch(store, &page.entries).await?;
            writes.extend(page.next_cursor.map(|_| again(None)));
            match writes.is_empty() || store.commit(writes).await? {
                true => Ok(()),
                false => Err(StoreError::Unavailable("a record changed while it was embedded".into())),
            }
        };
        let outcome = tokio::select! { biased; outcome = work => outcome, () = lease.keep() => Ok(()) };
        lease.release().await;
        outcome
    }

    async fn embed_batch(&self, store: &Store, ids: &[RecordId]) -> Result<Vec<Write>, StoreError> {
        let mut writes: Vec<Write> = ids.iter().map(|id| Write::Delete(WAITING.key(id.as_str()), None)).collect();
        let slots = Slot::read_all(store, ids).await?;
        let texts: Vec<(&Slot, String)> =
            slots.iter().filter_map(|slot| Some((slot, slot.live()?.record.text()))).collect();
        let Some(model) = self.allowed_model(store).await?.filter(|_| !texts.is_empty()) else { return Ok(writes) };
        vouch_telemetry::Metric::BatchFill.record(texts.len() as f64 / BATCH as f64, &["embeddings"]);
        let short: Vec<String> = texts.iter().map(|(_, text)| shorten(text, LONGEST_TEXT)).collect();
        let vectors = self.gateway.embed(&short.iter().map(String::as_str).collect::<Vec<_>>(), BATCH_TIME).await;
        for ((slot, text), components) in texts.iter().zip(vectors.map_err(StoreError::Unavailable)?) {
            let vector = Vector::new(Digest::of_json(&(&model, ranking::words(text))), &components);
            // The check keeps a vector from outliving a record that is deleted meanwhile.
            writes.extend([slot.check(), Write::Put(item(vector_key(&slot.id), "", &vector), Condition::Any)]);
        }
        Ok(writes)
    }

    /// How like the query each entry is. `None` without a model that answers.
    pub(crate) async fn likeness(
        &self,
        store: &Store,
        query: &str,
        entries: &[Entry],
    ) -> Result<Option<Vec<Option<f32>>>, StoreError> {
        let Some(model) = self.allowed_model(store).await? else { return Ok(None) };
        let (keys, query): (Vec<Key>, _) =
            (entries.iter().map(|entry| vector_key(&entry.id)).collect(), shorten(query, LONGEST_TEXT));
        let query = [query.as_str()];
        let (asked, stored) = futures::join!(self.gateway.embed(&query, QUERY_TIME), store.records::<Vector>(&keys));
        let Ok(asked) = asked.inspect_err(|cause| tracing::warn!(cause, "a search ranks by words alone")) else {
            return Ok(None);
        };
        let current = |(entry, vector): (&Entry, Option<Vector>)| {
            vector.filter(|vector| vector.made_from == Digest::of_json(&(&model, &entry.words)))
        };
        let vectors: Vec<Option<Vector>> = entries.iter().zip(stored?).map(current).collect();

        // These are older than the model's setting, or their messages were given up.
        let missing: Vec<&RecordId> =
            entries.iter().zip(&vectors).filter(|(_, vector)| vector.is_none()).map(|(entry, _)| &entry.id).collect();
        if !missing.is_empty() {
            store.commit_all(self.request_embeddings(store, missing, None)).await?;
        }
        let likeness = |vector: Option<Vector>| vector?.cosine(&asked[0]).filter(|cosine| *cosine >= LEAST_LIKENESS);
        Ok(Some(vectors.into_iter().map(likeness).collect()))
    }
}
