//! The stored rows of executions that have had to retry or wait, and who runs them.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use vouch_core::{Digest, Envelope, JobRef, Message, Queue, StoreError};

use super::journal::Journal;
use crate::{Database, messages, writer::Abort};

/// One execution, run by this process.
pub(super) struct Execution<'a> {
    pub database: &'a Database,
    pub job: &'a JobRef,
    pub definition: Digest,
}

pub(super) fn busy() -> StoreError {
    StoreError::Unavailable("the execution is running".into())
}

impl<'a> Execution<'a> {
    /// Takes the stored execution, unless another live process runs it. `None` if there is none.
    pub async fn claim(database: &'a Database, job: &'a JobRef) -> Result<Option<(Self, Journal)>, StoreError> {
        let name = job.execution_name();
        let sql = "SELECT owner FROM executions WHERE name = ?1";
        let row: Option<Option<String>> = database
            .read(|connection| connection.prepare_cached(sql)?.query_row([&name], |row| row.get(0)).optional())?;
        let Some(last_owner) = row else { return Ok(None) };
        if last_owner.as_ref().is_some_and(|id| *id != database.owner.id && !database.owner.is_dead(id)) {
            return Err(busy());
        }
        let values = (name, last_owner, database.owner.id.clone());
        let take = move |connection: &Connection| {
            let sql = "UPDATE executions SET owner = ?3 WHERE name = ?1 AND owner IS ?2 RETURNING definition, journal";
            let row = connection.query_row(sql, values, |row| <(String, String)>::try_from(row)).optional()?;
            row.ok_or_else(|| Abort::Alone(busy()))
        };
        let (definition, journal) = database.writer.write(take).await?;
        let unreadable = |cause: String| StoreError::Unreadable(format!("an execution: {cause}"));
        let definition = Digest::try_from(definition).map_err(|error| unreadable(error.to_string()))?;
        let journal = serde_json::from_str(&journal).map_err(|error| unreadable(error.to_string()))?;
        Ok(Some((Self { database, job, definition }, journal)))
    }

    /// Takes the journal as it is now. The returned future stores it.
    pub fn save(&self, journal: &Journal) -> impl Future<Output = Result<(), StoreError>> + use<'a> {
        let values =
            (self.job.execution_name(), self.database.owner.id.clone(), self.definition.to_string(), json(journal));
        self.database.writer.write(move |connection| {
            let sql = "INSERT INTO executions VALUES (?1, ?2, ?3, ?4, NULL)
                       ON CONFLICT DO UPDATE SET journal = ?4 WHERE owner = ?2";
            if connection.execute(sql, values)? == 1 { Ok(()) } else { Err(Abort::Alone(busy())) }
        })
    }

    /// Gives the execution up until a wake arrives, and sets an alarm for the first deadline.
    pub async fn park(&self, journal: &Journal, deadline: Timestamp) -> Result<(), StoreError> {
        let (name, owner, journal) = (self.job.execution_name(), self.database.owner.clone(), json(journal));
        let alarm = Envelope::new(Queue::Batch, self.job.clone(), Message::Wake { token: "alarm".into() });
        self.database
            .write_and_deliver(move |connection| {
                drop_alarm(connection, &name)?;
                let alarm = messages::insert(connection, &owner, alarm, deadline)?;
                let sql = "UPDATE executions SET owner = NULL, journal = ?3, alarm = ?4 WHERE name = ?1 AND owner = ?2";
                connection.execute(sql, params![name, owner.id, journal, alarm.id])?;
                Ok(vec![alarm])
            })
            .await
    }

    pub async fn forget(&self) -> Result<(), StoreError> {
        let name = self.job.execution_name();
        let delete = move |connection: &Connection| {
            drop_alarm(connection, &name)?;
            Ok(connection.execute("DELETE FROM executions WHERE name = ?1", [name]).map(drop)?)
        };
        self.database.writer.write(delete).await
    }
}

fn drop_alarm(connection: &Connection, name: &str) -> rusqlite::Result<usize> {
    connection.execute("DELETE FROM messages WHERE id = (SELECT alarm FROM executions WHERE name = ?1)", [name])
}

fn json(journal: &Journal) -> String {
    serde_json::to_string(journal).expect("a journal's keys are strings and numbers")
}
