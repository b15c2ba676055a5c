use async_trait::async_trait;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use vouch_core::{
    Envelope, StoreError, Workspace,
    ports::{Item, Key, Query, Table, Write, check_transaction},
};

use crate::{Database, items::Items, messages};

macro_rules! select_live {
    ($columns:literal, $rest:literal) => {
        concat!(
            "SELECT ",
            $columns,
            " FROM items WHERE workspace = ?1 AND partition = ?2 AND (expires_at IS NULL OR expires_at > ?3) AND ",
            $rest
        )
    };
}
pub(crate) use select_live;

#[async_trait]
impl Table for Database {
    async fn get(&self, workspace: &Workspace, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let now = self.clock.now().as_second();
        self.read(|connection| {
            // One read transaction takes the file locks once, not once a key.
            let run = |sql| if keys.len() > 1 { connection.prepare_cached(sql)?.execute([]) } else { Ok(0) };
            run("BEGIN")?;
            let mut select =
                connection.prepare_cached(select_live!("sort, tag, count, expires_at, body", "sort = ?4"))?;
            let get = |key: &Key| {
                let address = params![workspace.as_str(), key.partition, now, key.sort];
                select.query_row(address, |row| item(&key.partition, row)).optional()
            };
            // After an error the connection is closed, which ends the transaction.
            let items = keys.iter().map(get).collect::<Result<_, _>>()?;
            run("COMMIT").map(|_| items)
        })
    }

    async fn query(&self, workspace: &Workspace, query: &Query) -> Result<Vec<Item>, StoreError> {
        let now = self.clock.now().as_second();
        // No UTF-8 text holds the byte 0xff, so it sorts after every key with the prefix.
        let (mut from, mut before) = (query.prefix.clone(), [query.prefix.as_bytes(), b"\xff"].concat());
        match &query.after {
            Some(after) if query.descending => before = after.clone().into_bytes(),
            Some(after) => from = format!("{after}\0"),
            None => {}
        }
        let sql = if query.descending {
            select_live!(
                "sort, tag, count, expires_at, body",
                "sort >= ?4 AND sort < CAST(?5 AS TEXT) ORDER BY sort DESC"
            )
        } else {
            select_live!("sort, tag, count, expires_at, body", "sort >= ?4 AND sort < CAST(?5 AS TEXT) ORDER BY sort")
        };
        self.read(|connection| {
            let range = params![workspace.as_str(), query.partition, now, from, before];
            connection
                .prepare_cached(sql)?
                .query_map(range, |row| item(&query.partition, row))?
                .take(query.limit)
                .collect()
        })
    }

    async fn transact(&self, workspace: &Workspace, writes: Vec<Write>) -> Result<(), StoreError> {
        check_transaction(&writes)?;
        let (workspace, owner, now) = (workspace.clone(), self.owner.clone(), self.clock.now());
        let work = move |connection: &Connection| {
            Items { connection, now: now.as_second() }.apply(&workspace, &writes)?;
            let publish = |write| if let Write::Publish(envelope) = write { Some(envelope) } else { None };
            let insert = |envelope: Envelope| {
                let due_at = envelope.not_before.unwrap_or(now);
                Ok(messages::insert(connection, &owner, envelope, due_at)?)
            };
            writes.into_iter().filter_map(publish).map(insert).collect()
        };
        self.write_and_deliver(work).await
    }

    fn transactions_at_once(&self) -> usize {
        // They share a sync, and most of their pages.
        24
    }
}

impl Database {
    /// Frees the space of expired items. Readers ignore them either way.
    pub async fn purge_expired(&self) -> Result<(), StoreError> {
        let now = self.clock.now().as_second();
        self.writer
            .write(move |connection| Ok(connection.execute("DELETE FROM items WHERE expires_at <= ?1", [now])?))
            .await?;
        Ok(())
    }
}

fn item(partition: &str, row: &Row) -> rusqlite::Result<Item> {
    Ok(Item {
        key: Key::new(partition, row.get::<_, String>(0)?),
        tag: row.get(1)?,
        count: row.get(2)?,
        expires_at: row.get::<_, Option<i64>>(3)?.and_then(|second| Timestamp::from_second(second).ok()),
        body: row.get(4)?,
    })
}
