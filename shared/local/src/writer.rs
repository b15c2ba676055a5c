//! Group commit: one thread writes whatever is waiting under one sync, and never waits to fill a batch.

use std::{io, sync::mpsc, thread};

use rusqlite::Connection;
use tokio::sync::oneshot;
use vouch_core::StoreError;

use crate::database::store_error;

/// Keeps one commit from holding the write lock, and its callers, for long.
const LARGEST_BATCH: usize = 512;

/// Why one transaction was rolled back.
pub(crate) enum Abort {
    /// Its own doing. The rest of the batch goes on.
    Alone(StoreError),
    /// SQLite may have dropped the whole batch.
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for Abort {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

trait Transaction: Send {
    /// Returns whether its changes are to be kept.
    fn apply(&mut self, connection: &Connection) -> rusqlite::Result<bool>;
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
    fn apply(&mut self, connection: &Connection) -> rusqlite::Result<bool> {
        let outcome = match self.work.take().expect("a transaction is applied once")(connection) {
            Ok(value) => Ok(value),
            Err(Abort::Alone(error)) => Err(error),
            Err(Abort::Sqlite(error)) if connection.is_autocommit() => return Err(error),
            Err(Abort::Sqlite(error)) => Err(store_error(error)),
        };
        Ok(self.outcome.insert(outcome).is_ok())
    }

    fn answer(self: Box<Self>, commit: Result<(), StoreError>) {
        let Self { then, outcome, .. } = *self;
        then(commit.and_then(|()| outcome.expect("a committed batch applied every transaction")));
    }
}

pub(crate) struct Writer(mpsc::Sender<Box<dyn Transaction>>);

impl Writer {
    pub fn spawn(connection: Connection) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel::<Box<dyn Transaction>>();
        thread::Builder::new().name("sqlite-writer".into()).spawn(move || {
            while let Ok(first) = receiver.recv() {
                let mut batch = vec![first];
                let committed = commit(&connection, &mut batch, &receiver).map_err(|error| {
                    // Fails only if SQLite has rolled back already.
                    let _ = connection.execute_batch("ROLLBACK");
                    StoreError::Unavailable(error.to_string())
                });
                batch.into_iter().for_each(|transaction| transaction.answer(committed.clone()));
            }
        })?;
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

fn commit(
    connection: &Connection,
    batch: &mut Vec<Box<dyn Transaction>>,
    waiting: &mpsc::Receiver<Box<dyn Transaction>>,
) -> rusqlite::Result<()> {
    let run = |sql| connection.prepare_cached(sql)?.execute([]).map(drop);
    run("BEGIN IMMEDIATE")?;
    let mut applied = 0;
    while let Some(transaction) = batch.get_mut(applied) {
        run("SAVEPOINT one")?;
        if !transaction.apply(connection)? {
            run("ROLLBACK TO one")?;
        }
        run("RELEASE one")?;
        applied += 1;
        if applied < LARGEST_BATCH {
            batch.extend(waiting.try_recv());
        }
    }
    run("COMMIT")
}
