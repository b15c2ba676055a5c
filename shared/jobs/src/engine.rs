use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use quick_cache::sync::Cache;
use vouch_core::{
    Digest, Envelope, JobId, StoreError, Workspace,
    clock::{Clock, Entropy},
    ports::{Backlog, Blobs, DropFolder, Table, Webhooks},
};

use crate::{
    Analysis, ServiceError, StepSpec,
    job::{Job, Spec},
    keys::Principal,
    quotas::Reading,
    store::Store,
    watchers::Watchers,
};

const WORKSPACES_KEPT: usize = 256;
const KEYS_KEPT: usize = 1_024;
const SUBMISSIONS_KEPT: usize = 256;

pub struct Ports {
    pub table: Arc<dyn Table>,
    pub blobs: Arc<dyn Blobs>,
    pub webhooks: Arc<dyn Webhooks>,
    pub drop_folder: Arc<dyn DropFolder>,
    pub backlog: Arc<dyn Backlog>,
    /// From this many waiting messages on, a queue takes no new job.
    pub max_queue_depth: usize,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
}

/// What the engine asks of the memory that analyses keep.
#[async_trait]
pub trait Recollection: Send + Sync {
    /// Removes what is remembered of a job that has been deleted. Repeating it does no harm.
    async fn forget(&self, store: &Store, job: &JobId) -> Result<(), StoreError>;

    /// Handles a message of the embeddings queue.
    async fn embed(&self, store: &Store, envelope: &Envelope) -> Result<(), StoreError>;
}

/// The ports of one runtime, and the analysis types that run on them.
pub struct Engine {
    pub ports: Ports,
    analyses: Vec<(Box<dyn Analysis>, Digest)>,
    pub(crate) memory: Arc<dyn Recollection>,
    pub(crate) watchers: Watchers,
    /// Jobs as this process created them, until their first step takes them.
    pub(crate) submitted: Cache<(Workspace, JobId), (Arc<Job>, Spec)>,
    /// By the key's hash, with the time just before it was read.
    pub(crate) trusted_keys: Cache<(Workspace, Digest), (Timestamp, Principal)>,
    pub(crate) quota_readings: Cache<Workspace, Reading>,
}

impl Engine {
    pub fn new(ports: Ports, analyses: Vec<Box<dyn Analysis>>, memory: Arc<dyn Recollection>) -> Arc<Self> {
        let with_digest = |analysis: Box<dyn Analysis>| {
            let digest = Digest::of(analysis.definition());
            (analysis, digest)
        };
        Arc::new(Self {
            ports,
            analyses: analyses.into_iter().map(with_digest).collect(),
            memory,
            watchers: Watchers::default(),
            submitted: Cache::new(SUBMISSIONS_KEPT),
            trusted_keys: Cache::new(KEYS_KEPT),
            quota_readings: Cache::new(WORKSPACES_KEPT),
        })
    }

    pub fn store(self: &Arc<Self>, workspace: Workspace) -> Store {
        Store::new(self.clone(), workspace)
    }

    pub fn analyses(&self) -> impl Iterator<Item = &dyn Analysis> {
        self.analyses.iter().map(|(analysis, _)| &**analysis)
    }

    /// Whether jobs are about documents of this kind, or only consult them.
    pub(crate) fn is_subject(&self, kind: &str) -> bool {
        self.analyses().any(|analysis| analysis.document_kinds().first() == Some(&kind))
    }

    /// A step's name is unique among all analyses, because it is also a function's name.
    pub(crate) fn step(&self, name: &str) -> Option<(&dyn Analysis, StepSpec)> {
        self.analyses().find_map(|analysis| Some((analysis, *analysis.steps().iter().find(|step| step.name == name)?)))
    }

    /// The analysis, and the hash of its current definition.
    pub(crate) fn analysis(&self, name: &str) -> Result<(&dyn Analysis, &Digest), ServiceError> {
        let found = self.analyses.iter().find(|(analysis, _)| analysis.name() == name);
        found.map(|(analysis, digest)| (&**analysis, digest)).ok_or_else(|| {
            let known: Vec<_> = self.analyses().map(Analysis::name).collect();
            ServiceError::Invalid(format!("analysis_type must be one of: {}", known.join(", ")))
        })
    }
}
