//! The stored side of the queues. A message is owned from its insertion, so delivering it takes no write.

use jiff::Timestamp;
use rusqlite::{Connection, params};
use vouch_core::{Envelope, JobId, StoreError};

use crate::{Database, owner::Owner, writer::Abort};

#[derive(Debug)]
pub(crate) struct Delivery {
    pub id: i64,
    pub due_at: Timestamp,
    /// Deliveries that have failed so far.
    pub receives: u32,
    pub envelope: Envelope,
}

pub(crate) fn insert(
    connection: &Connection,
    owner: &Owner,
    envelope: Envelope,
    due_at: Timestamp,
) -> rusqlite::Result<Delivery> {
    let id = connection.prepare_cached("INSERT INTO messages VALUES (NULL, ?1, ?2, ?3, 0, ?4)")?.insert(params![
        owner.id,
        envelope.job.job_id.as_str(),
        due_at.as_millisecond(),
        envelope.to_json()
    ])?;
    Ok(Delivery { id, due_at, receives: 0, envelope })
}

pub(crate) fn delete(connection: &Connection, id: i64) -> rusqlite::Result<()> {
    connection.prepare_cached("DELETE FROM messages WHERE id = ?1")?.execute([id]).map(drop)
}

impl Database {
    /// Commits `work`, then hands the messages that it returns to this process's dispatcher.
    pub(crate) async fn write_and_deliver(
        &self,
        work: impl FnOnce(&Connection) -> Result<Vec<Delivery>, Abort> + Send + 'static,
    ) -> Result<(), StoreError> {
        let dispatcher = self.dispatcher.clone();
        let deliver = move |deliveries: Vec<Delivery>| {
            if let Some(dispatcher) = dispatcher.get() {
                // After a shutdown the messages stay stored for the next owner.
                deliveries.into_iter().for_each(|delivery| drop(dispatcher.send(delivery)));
            }
        };
        self.writer.write_then(work, deliver).await
    }

    pub(crate) async fn acknowledge(&self, id: i64) -> Result<(), StoreError> {
        self.writer.write(move |connection| Ok(delete(connection, id)?)).await
    }

    pub(crate) async fn postpone(&self, delivery: &Delivery) -> Result<(), StoreError> {
        let values = (delivery.id, delivery.due_at.as_millisecond(), delivery.receives);
        let sql = "UPDATE messages SET due_at = ?2, receives = ?3 WHERE id = ?1";
        self.writer.write(move |connection| Ok(connection.execute(sql, values).map(drop)?)).await
    }

    /// Takes over the messages of dead processes: all of them, or those of one job.
    pub(crate) async fn adopt(&self, job: Option<&JobId>) -> Result<(), StoreError> {
        let job = job.map(JobId::to_string);
        let mut owners: Vec<String> = self.read(|connection| {
            let sql = "SELECT DISTINCT owner FROM messages WHERE job_id = coalesce(?1, job_id)";
            connection.prepare_cached(sql)?.query_map([&job], |row| row.get(0))?.collect()
        })?;
        owners.retain(|id| self.owner.is_dead(id));
        if owners.is_empty() {
            return Ok(());
        }
        let heir = self.owner.id.clone();
        self.write_and_deliver(move |connection| {
            let mut take = connection.prepare(
                "UPDATE messages SET owner = ?1 WHERE owner = ?2 AND job_id = coalesce(?3, job_id)
                 RETURNING id, due_at, receives, envelope",
            )?;
            let mut deliveries = Vec::new();
            for dead in owners {
                let mut rows = take.query(params![heir, dead, job])?;
                while let Some(row) = rows.next()? {
                    let (id, receives) = (row.get(0)?, row.get(2)?);
                    let due_at = Timestamp::from_millisecond(row.get(1)?).unwrap_or_default();
                    match Envelope::from_json(&row.get::<_, String>(3)?) {
                        Ok(envelope) => deliveries.push(Delivery { id, due_at, receives, envelope }),
                        Err(error) => tracing::error!(id, %error, "a message stays undelivered"),
                    }
                }
            }
            deliveries.sort_by_key(|delivery| delivery.id);
            Ok(deliveries)
        })
        .await
    }
}
