//! OCR, in batches of pages. What it reads is kept beside the document, so that no later job pays for it again.

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use vouch_core::{Digest, Queue, StepError, StoreError};
use vouch_documents::{Content, ocr::OcrError, page::Page};
use vouch_jobs::{
    documents::{self, Pinned},
    step::Step,
    store::{Store, to_json},
    work::WorkError,
};

use crate::Tools;

const BATCH_PAGES: usize = 4;
const TOOL_PREFIX: &str = "ocr-";
/// With a smaller share of clear words, the page may lie on its side or on its head.
const UPRIGHT_SHARE: f32 = 0.4;

/// Pages by their index, or why the document cannot be read.
pub(crate) type Scanned = Result<Vec<(usize, Page)>, String>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Batch {
    document: Pinned,
    pages: Vec<usize>,
}

pub(crate) fn insert(content: &mut Content, scanned: Vec<(usize, Page)>) {
    if let Content::Pages { pages, .. } = content {
        let count = pages.len();
        scanned.into_iter().filter(|(index, _)| *index < count).for_each(|(index, page)| pages[index] = page);
    }
}

/// One answer for each document. `as_task` wraps a batch in the analysis's own type of task.
pub(crate) async fn delegate<T: Serialize>(
    step: &mut Step,
    wanted: &[(&Pinned, Vec<usize>)],
    as_task: fn(Batch) -> T,
) -> Result<Vec<Scanned>, StepError> {
    let batch =
        |document: &Pinned, pages: &[usize]| as_task(Batch { document: document.clone(), pages: pages.to_vec() });
    let tasks: Vec<T> = wanted
        .iter()
        .flat_map(|(document, pages)| pages.chunks(BATCH_PAGES).map(|pages| batch(document, pages)))
        .collect();
    let mut results = step.delegate::<Scanned>(Queue::Ocr, &tasks).await?.into_iter();
    let join = |(_, pages): &(&Pinned, Vec<usize>)| {
        let batches: Vec<Scanned> = results.by_ref().take(pages.len().div_ceil(BATCH_PAGES)).collect();
        Ok(batches.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
    };
    Ok(wanted.iter().map(join).collect())
}

/// Has every picture in these documents read, and then gives each document to a model. An error is the reason why one
/// was not asked about, which is `no_model` if the job has none.
pub(crate) async fn then_ask<T: Serialize, R: DeserializeOwned>(
    step: &mut Step,
    tools: &Tools,
    documents: &[&Pinned],
    scan: fn(Batch) -> T,
    ask: fn(Pinned) -> T,
    no_model: &str,
) -> Result<Vec<Result<R, String>>, StepError> {
    if documents.is_empty() || !step.job.policy.budget.has_models() {
        return Ok(documents.iter().map(|_| Err(no_model.into())).collect());
    }
    step.leave_if_waiting().await?;
    let (mut wanted, mut faults) = (Vec::new(), Vec::new());
    for document in documents {
        let opened = tools.open_stored(&step.store, document).await?;
        wanted.push((*document, opened.as_ref().map(Content::unread_pages).unwrap_or_default()));
        faults.push(opened.err().map(|fault| fault.to_string()));
    }
    let scanned = delegate(step, &wanted, scan).await?;
    let faults: Vec<Option<String>> =
        faults.into_iter().zip(scanned).map(|(fault, scanned)| fault.or(scanned.err())).collect();
    let legible = documents.iter().zip(&faults).filter(|(_, fault)| fault.is_none());
    let tasks: Vec<T> = legible.map(|(document, _)| ask((*document).clone())).collect();
    let mut answers = step.delegate(Queue::Model, &tasks).await?.into_iter();
    Ok(faults.into_iter().filter_map(|fault| fault.map(Err).or_else(|| answers.next().map(Ok))).collect())
}

pub(super) async fn kept(store: &Store, document: &Pinned) -> Result<Vec<(usize, Page)>, StoreError> {
    let mut pages = Vec::new();
    for blob in documents::all_derived(store, document, TOOL_PREFIX).await? {
        pages.push(vouch_jobs::store::from_json(&store.blob(&blob).await?)?);
    }
    Ok(pages)
}

impl Batch {
    pub async fn run(&self, tools: &Tools, store: &Store) -> Result<Scanned, WorkError> {
        match self.read(tools, store).await? {
            Ok(pages) => Ok(Ok(pages)),
            Err(OcrError::Failed(cause)) => Ok(Err(cause)),
            Err(OcrError::Unavailable(cause)) => Err(WorkError::Unavailable(cause)),
        }
    }

    async fn read(&self, tools: &Tools, store: &Store) -> Result<Result<Vec<(usize, Page)>, OcrError>, StoreError> {
        let (version, bytes) = match (tools.ocr.version().await, store.find_blob(&self.document.blob()).await?) {
            (Ok(version), Some(bytes)) => (Digest::of(format!("{} {version}", vouch_parsers::VERSION)), bytes),
            (Err(error), _) => return Ok(Err(error)),
            (_, None) => return Ok(Err(OcrError::Failed("the document was deleted or is damaged".into()))),
        };
        let mut pages = Vec::new();
        for index in &self.pages {
            let tool = format!("{TOOL_PREFIX}{index:03}-{version}");
            let blob = match documents::find_derived(store, &self.document, &tool).await? {
                Some(blob) => blob,
                None => match tools.scan(&bytes, *index).await {
                    Ok(page) => documents::keep_derived(store, &self.document, &tool, to_json(&(index, page))).await?,
                    Err(error) => return Ok(Err(error)),
                },
            };
            pages.push(vouch_jobs::store::from_json(&store.blob(&blob).await?)?);
        }
        Ok(Ok(pages))
    }
}

impl Tools {
    pub(crate) async fn scan(&self, bytes: &Bytes, index: usize) -> Result<Page, OcrError> {
        let clear_words = |page: &Page| {
            page.words
                .iter()
                .filter(|word| !word.is_doubtful && word.text.len() > 2 && word.rect.width() > word.rect.height())
                .count()
        };
        let read = async |quarter_turns| {
            let picture = self.parsers.picture(bytes.clone(), index, quarter_turns).await;
            let picture = picture.map_err(|error| OcrError::Unavailable(format!("a parser did not start: {error}")))?;
            self.ocr.read(&picture.map_err(|fault| OcrError::Failed(fault.to_string()))?).await
        };
        let mut best = read(0).await?;
        for quarter_turns in [2, 1, 3] {
            if clear_words(&best) as f32 >= UPRIGHT_SHARE * best.words.len() as f32 {
                break;
            }
            let turned = read(quarter_turns).await?;
            best = if clear_words(&turned) > clear_words(&best) { turned } else { best };
        }
        Ok(best)
    }
}
