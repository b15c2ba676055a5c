//! Group commit: one thread writes what is waiting under one sync, and never waits to fill a batch.

use std::{collections::VecDeque, io, iter, sync::mpsc, thread};

use rusqlite::Connection;
use tokio::sync::oneshot;
use vouch_core::StoreError;

use crate::{copier::Copier, database::store_error};

/// Keeps one commit from holding the write lock, and its callers, for long.
const LARGEST_BATCH: usize = 512;
/// Fewer transactions than this are not worth a second sync.
const SMALLEST_SHARE: usize = 24;

/// Why one transaction did not happen. There are no savepoints, since each would copy every page that it touches.
pub(crate) enum Abort {
    /// Its own doing, and it has left nothing changed. The rest of the batch goes on.
    Alone(StoreError),
    /// The whole batch is dropped, unless the transaction had not changed anything yet.
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for Abort {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

trait Transaction: Send {
    fn apply(&mut self, connection: &Connection) -> rusqlite::Result<()>;
    fn answer(self: Box<Self>, commit: Result<(), StoreError>);
}

struct Request<T, Work, Then> {
    work: Option<Work>,
    outcome: Option<Result<T, StoreError>>,
    then: Then,
}

impl<T, Work, Then> Transaction for Request<T, Work, Then>
where
    T: Send,
    Work: FnOnce(&Connection) -> Result<T, Abort> + Send,
    Then: FnOnce(Result<T, StoreError>) + Send,
{
    fn apply(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        let before = connection.total_changes();
        let outcome = match self.work.take().expect("a transaction is applied once")(connection) {
            Ok(value) => Ok(value),
            Err(Abort::Alone(error)) => Err(error),
            Err(Abort::Sqlite(error)) if connection.is_autocommit() || connection.total_changes() != before => {
                return Err(error);
            }
            Err(Abort::Sqlite(error)) => Err(store_error(error)),
        };
        self.outcome = Some(outcome);
        Ok(())
    }

    fn answer(self: Box<Self>, commit: Result<(), StoreError>) {
        let Self { then, outcome, .. } = *self;
        then(commit.and_then(|()| outcome.expect("a committed batch applied every transaction")));
    }
}

pub(crate) struct Writer(mpsc::Sender<Box<dyn Transaction>>);

impl Writer {
    pub fn spawn(connection: Connection, copier: Copier) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().name("sqlite-writer".into()).spawn(move || serve(&connection, &receiver, &copier))?;
        Ok(Self(sender))
    }

    /// Answers once `work` is synced to disk.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.write_then(work, |value| value).await
    }

    /// `committed` runs after the sync, even if the caller has gone away.
    pub async fn write_then<T: Send + 'static, U: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Abort> + Send + 'static,
        committed: impl FnOnce(T) -> U + Send + 'static,
    ) -> Result<U, StoreError> {
        let (answer, answered) = oneshot::channel();
        let then = move |outcome: Result<T, StoreError>| drop(answer.send(outcome.map(committed)));
        let stopped = || StoreError::Unavailable("the writer has stopped".into());
        self.0.send(Box::new(Request { work: Some(work), outcome: None, then })).map_err(|_| stopped())?;
        answered.await.map_err(|_| stopped())?
    }
}

fn serve(connection: &Connection, arrivals: &mpsc::Receiver<Box<dyn Transaction>>, copier: &Copier) {
    let (mut waiting, mut answered) = (VecDeque::new(), 0);
    while let Some(first) = waiting.pop_front().or_else(|| arrivals.recv().ok()) {
        waiting.extend(arrivals.try_iter());
        // Half of the callers compute while the others are written. In one batch, they would all wait together.
        let most = (waiting.len() + 1).midpoint(answered).clamp(SMALLEST_SHARE, LARGEST_BATCH);
        let next = || waiting.pop_front().or_else(|| arrivals.try_recv().ok());
        let mut batch = vec![first];
        let committed = commit(connection, &mut batch, iter::from_fn(next).take(most - 1)).map_err(|error| {
            // Fails only if SQLite has rolled back already.
            let _ = connection.execute_batch("ROLLBACK");
            StoreError::Unavailable(error.to_string())
        });
        answered = batch.len();
        batch.into_iter().for_each(|transaction| transaction.answer(committed.clone()));
        copier.after_commit();
    }
}

fn commit(
    connection: &Connection,
    batch: &mut Vec<Box<dyn Transaction>>,
    mut more: impl Iterator<Item = Box<dyn Transaction>>,
) -> rusqlite::Result<()> {
    let run = |sql| connection.prepare_cached(sql)?.execute([]).map(drop);
    run("BEGIN IMMEDIATE")?;
    let mut applied = 0;
    while let Some(transaction) = batch.get_mut(applied) {
        transaction.apply(connection)?;
        applied += 1;
        batch.extend(more.next());
    }
    run("COMMIT")
}
