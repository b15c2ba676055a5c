//! Filters by supplier, task and period through the index, and then ranks by meaning.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::RecordId;
use vouch_documents::period::Period;
use vouch_jobs::{
    ServiceError,
    listing::{PageRequest, cursor},
    store::Store,
};
use vouch_telemetry::{Kind as SpanKind, Span, Text, annotate, annotate_list};

use crate::{
    Kind, Memory, Shown, get_all,
    index::{Entry, Term, Walk},
    ranking, show,
};

/// How many of the latest records that pass the filter are ranked at once.
const MOST_RANKED: usize = 1_000;
/// How many entries one request looks at.
const MOST_WALKED: usize = 5_000;
const LONGEST_QUERY: usize = 1_000;

#[derive(Default)]
pub struct Filter<'a> {
    pub supplier: Option<&'a str>,
    pub task: Option<&'a str>,
    pub period: Period,
    pub query: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RankedBy {
    Time,
    Words,
    WordsAndEmbeddings,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = RecordList)]
pub struct Findings {
    /// With `q`, current records come before stale ones.
    pub records: Vec<Shown>,
    pub ranked_by: RankedBy,
    /// Several current records fit, so a person must choose.
    pub needs_confirmation: bool,
    /// With `q`, it leads to the best of the next 1,000 older records. A page may be short and still have one.
    pub next_cursor: Option<String>,
}

impl Memory {
    pub async fn search(
        &self,
        store: &Store,
        filter: &Filter<'_>,
        page: &PageRequest,
    ) -> Result<Findings, ServiceError> {
        Span::child(SpanKind::Internal, "retrieve memory").run(self.retrieve(store, filter, page)).await
    }

    async fn retrieve(&self, store: &Store, filter: &Filter<'_>, page: &PageRequest) -> Result<Findings, ServiceError> {
        if filter.query.is_some_and(|query| query.len() > LONGEST_QUERY) {
            return Err(ServiceError::Invalid(format!("q has at most {LONGEST_QUERY} bytes")));
        }
        let wanted = if filter.query.is_some() { MOST_RANKED } else { page.limit };
        let (entries, next_cursor) = self.candidates(store, filter, page.position("")?, wanted).await?;

        let (mut ranked_by, mut scores) = (RankedBy::Time, vec![Some(0.0); entries.len()]);
        if let Some(query) = filter.query.filter(|_| !entries.is_empty()) {
            let texts: Vec<&str> = entries.iter().map(|entry| &*entry.words).collect();
            (ranked_by, scores) = (RankedBy::Words, ranking::by_words(query, &texts));
            if let Some(likeness) = self.likeness(store, query, &entries).await? {
                (ranked_by, scores) = (RankedBy::WordsAndEmbeddings, ranking::fuse(&scores, &likeness));
            }
        }
        let mut ranked = ranking::order(&scores);
        ranked.truncate(page.limit);
        let ids: Vec<RecordId> = ranked.iter().map(|(at, _)| entries[*at].id.clone()).collect();
        annotate("vouch.retrieval.candidates", entries.len() as i64);
        annotate_list("vouch.retrieval.chunks", ids.iter().map(|id| Text::from(id.to_string())));
        annotate_list("vouch.retrieval.scores", ranked.iter().map(|(_, score)| f64::from(*score)));
        let found = get_all(store, &ids).await?.into_iter().zip(ranked);
        let (stored, scores): (Vec<_>, Vec<_>) =
            found.filter_map(|(stored, (_, score))| Some((stored?, score))).unzip();
        let mut records = show(store, stored).await?;
        if filter.query.is_some() {
            records.iter_mut().zip(scores).for_each(|(shown, score)| shown.score = Some(score));
            records.sort_by_key(|shown| shown.stale);
        }
        let needs_confirmation = records.iter().filter(|shown| !shown.stale).count() > 1;
        Ok(Findings { records, ranked_by, needs_confirmation, next_cursor })
    }

    /// The latest entries that pass the filter, and the cursor to the rest.
    async fn candidates(
        &self,
        store: &Store,
        filter: &Filter<'_>,
        position: Option<String>,
        wanted: usize,
    ) -> Result<(Vec<Entry>, Option<String>), ServiceError> {
        let is_task = |name: &str| filter.task.is_none_or(|task| task == name);
        let tasks: Vec<Term> =
            self.tasks.iter().filter(|(name, _)| is_task(name)).map(|(name, kind)| Term::Task(name, *kind)).collect();
        if tasks.is_empty() {
            let known: Vec<&str> = self.tasks.iter().map(|(name, _)| *name).collect();
            return Err(ServiceError::Invalid(format!("task must be one of: {}", known.join(", "))));
        }
        let has = |kind: &Kind| {
            tasks
                .iter()
                .any(|task| matches!(task, Term::Task(_, own) if (*own == Kind::Episode) == (*kind == Kind::Episode)))
        };
        let shelves =
            |name| [Kind::Episode, Kind::Fact].into_iter().filter(has).map(|kind| Term::Supplier(name, kind)).collect();
        let terms = filter.supplier.map_or_else(|| tasks.clone(), shelves);
        let (mut walk, mut entries) = (Walk::start(store, &terms, filter.period, position, wanted).await?, Vec::new());
        for _ in 0..MOST_WALKED {
            let Some(entry) = walk.next().await? else { break };
            entries.extend((is_task(&entry.task) && entry.period.overlaps(filter.period)).then_some(entry));
            if entries.len() == wanted {
                break;
            }
        }
        Ok((entries, walk.position.as_deref().filter(|_| !walk.is_over()).map(cursor)))
    }
}
