//! The workflow port: picks the definition, takes the execution, walks it, and stores where it stopped.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use rusqlite::OptionalExtension;
use vouch_core::{
    Digest, JobRef, StoreError,
    clock::Entropy,
    ports::{ExecutionState, Tasks, Workflow},
};

use super::{
    Definition,
    executions::{Execution, busy},
    interpreter::{Halt, Walk},
    journal::Journal,
};
use crate::Database;

/// Told the name of each state as it is entered.
pub type Observer = Box<dyn Fn(&JobRef, &str) + Send + Sync>;

/// Each walk gets tasks of its own, which may pass on to each other what they have stored.
pub type MakeTasks = Box<dyn Fn() -> Box<dyn Tasks> + Send + Sync>;

pub struct Runner {
    database: Arc<Database>,
    tasks: MakeTasks,
    entropy: Arc<dyn Entropy>,
    observer: Option<Observer>,
    definitions: Mutex<HashMap<Digest, Arc<Definition>>>,
    running: Mutex<HashSet<String>>,
}

impl Runner {
    /// Checks and stores `sources`, the current definitions.
    pub async fn new(
        database: Arc<Database>,
        tasks: MakeTasks,
        entropy: Arc<dyn Entropy>,
        sources: impl IntoIterator<Item = &str>,
    ) -> Result<Self, StoreError> {
        let runner =
            Self { database, tasks, entropy, observer: None, definitions: Mutex::default(), running: Mutex::default() };
        for source in sources {
            parse(source)?;
            let row = (Digest::of(source), source.to_owned());
            if runner.stored_source(&row.0)?.is_none() {
                let sql = "INSERT INTO definitions VALUES (?1, ?2) ON CONFLICT DO NOTHING";
                runner
                    .database
                    .writer
                    .write(move |connection| Ok(connection.execute(sql, [row.0.as_str(), &row.1])?))
                    .await?;
            }
        }
        Ok(runner)
    }

    pub fn observed_by(self, observer: Observer) -> Self {
        Self { observer: Some(observer), ..self }
    }

    fn stored_source(&self, digest: &Digest) -> Result<Option<String>, StoreError> {
        let sql = "SELECT source FROM definitions WHERE sha256 = ?1";
        self.database.read(|connection| connection.query_row(sql, [digest.as_str()], |row| row.get(0)).optional())
    }

    fn definition(&self, digest: &Digest) -> Result<Arc<Definition>, StoreError> {
        let mut definitions = self.definitions.lock().expect("loading a definition does not panic");
        if !definitions.contains_key(digest) {
            let missing = || StoreError::Unreadable(format!("the definition {digest} is missing"));
            definitions.insert(digest.clone(), Arc::new(parse(&self.stored_source(digest)?.ok_or_else(missing)?)?));
        }
        Ok(definitions[digest].clone())
    }

    /// The stored owner keeps other processes away, and this keeps this process's other workers away.
    fn enter(&self, job: &JobRef) -> Result<Turn<'_>, StoreError> {
        let name = job.execution_name();
        let is_free = self.running.lock().expect("set updates do not panic").insert(name.clone());
        if is_free { Ok(Turn { runner: self, name }) } else { Err(busy()) }
    }

    async fn walk(&self, execution: Execution<'_>, journal: Option<Journal>) -> Result<(), StoreError> {
        let (definition, tasks) = (self.definition(&execution.definition)?, (self.tasks)());
        let walk = Walk {
            execution: &execution,
            tasks: &*tasks,
            entropy: &*self.entropy,
            observer: self.observer.as_ref(),
            is_stored: journal.is_some().into(),
            journal: Mutex::new(journal.unwrap_or_default()),
        };
        match walk.branch(&definition, String::new(), execution.job.execution_input()).await {
            Ok(_) => {}
            Err(Halt::Error { name, .. }) => {
                tracing::debug!(job_id = %execution.job.job_id, error = name, "the execution failed");
            }
            Err(Halt::Suspended { deadline }) => {
                return execution
                    .park(&walk.journal.into_inner().expect("journal updates do not panic"), deadline)
                    .await;
            }
            Err(Halt::Store(error)) => return Err(error),
        }
        if walk.is_stored.into_inner() { execution.forget().await } else { Ok(()) }
    }
}

#[async_trait]
impl Workflow for Runner {
    async fn start(&self, job: &JobRef, _analysis_type: &str, definition: &Digest) -> Result<(), StoreError> {
        let _turn = self.enter(job)?;
        match Execution::claim(&self.database, job).await? {
            Some((execution, journal)) => self.walk(execution, Some(journal)).await,
            None => self.walk(Execution { database: &self.database, job, definition: definition.clone() }, None).await,
        }
    }

    async fn wake(&self, job: &JobRef, token: &str) -> Result<(), StoreError> {
        let _turn = self.enter(job)?;
        let Some((execution, mut journal)) = Execution::claim(&self.database, job).await? else { return Ok(()) };
        // Walks even for an unknown token: it may have been used by a walk that a crash cut short.
        journal.wake(token);
        self.walk(execution, Some(journal)).await
    }

    async fn state(&self, job: &JobRef, _analysis_type: &str) -> Result<ExecutionState, StoreError> {
        // Until it has had to retry or wait, an execution's only trace is the message that starts it.
        let sql = "SELECT EXISTS (SELECT 1 FROM executions WHERE name = ?1) OR EXISTS (
            SELECT 1 FROM messages WHERE job_id = ?2 AND envelope ->> '$.message.type' = 'start')";
        let names = [job.execution_name(), job.job_id.to_string()];
        let is_running =
            self.database.read(|connection| connection.prepare_cached(sql)?.query_row(names, |row| row.get(0)))?;
        Ok(if is_running { ExecutionState::Running } else { ExecutionState::Missing })
    }
}

fn parse(source: &str) -> Result<Definition, StoreError> {
    Definition::parse(source).map_err(|error| StoreError::Refused(error.to_string()))
}

struct Turn<'a> {
    runner: &'a Runner,
    name: String,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.runner.running.lock().expect("set updates do not panic").remove(&self.name);
    }
}
