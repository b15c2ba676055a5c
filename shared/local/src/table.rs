use async_trait::async_trait;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use vouch_core::{
    StoreError, Workspace,
    ports::{Condition, Item, Key, Query, Table, Write, check_transaction},
};

use crate::{Database, messages, writer::Abort};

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
            let (system, mut published) = (Workspace::system(), Vec::new());
            for (index, write) in writes.into_iter().enumerate() {
                let items = |workspace| Items { connection, workspace, now: now.as_second() };
                let held = match write {
                    Write::Publish(envelope) => {
                        let due_at = envelope.not_before.unwrap_or(now);
                        published.push(messages::insert(connection, &owner, envelope, due_at)?);
                        true
                    }
                    Write::System(write) => items(system.as_str()).apply(*write)?,
                    write => items(workspace.as_str()).apply(write)?,
                };
                if !held {
                    return Err(Abort::Alone(StoreError::ConditionFailed { index }));
                }
            }
            Ok(published)
        };
        self.write_and_deliver(work).await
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

/// One workspace's items inside a write transaction. Each method answers whether the transaction may go on.
struct Items<'a> {
    connection: &'a Connection,
    workspace: &'a str,
    now: i64,
}

impl Items<'_> {
    fn apply(&self, write: Write) -> rusqlite::Result<bool> {
        Ok(match write {
            Write::Put(item, Condition::Absent) => self.put(&item, false)?,
            Write::Put(item, condition) => self.holds(&item.key, &condition)? && self.put(&item, true)?,
            Write::Check(key, condition) => self.holds(&key, &condition)?,
            Write::Delete(key, tag) => {
                self.holds(&key, &tag.map_or(Condition::Any, Condition::Tag))? && self.delete(&key)?
            }
            Write::Add { key, amount, at_most } => self.add(key, amount, at_most)?,
            Write::Publish(_) | Write::System(_) => false,
        })
    }

    fn holds(&self, key: &Key, condition: &Condition) -> rusqlite::Result<bool> {
        let wanted = match condition {
            Condition::Any => return Ok(true),
            Condition::Absent => None,
            Condition::Tag(tag) => Some(tag),
        };
        let mut select = self.connection.prepare_cached(select_live!("tag", "sort = ?4"))?;
        let tag: Option<String> = select
            .query_row(params![self.workspace, key.partition, self.now, key.sort], |row| row.get(0))
            .optional()?;
        Ok(tag.as_ref() == wanted)
    }

    fn put(&self, item: &Item, may_replace: bool) -> rusqlite::Result<bool> {
        let Item { key, tag, count, body, expires_at } = item;
        let expires_at = expires_at.map(Timestamp::as_second);
        self.connection
            .prepare_cached(
                "INSERT INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                 ON CONFLICT DO UPDATE SET tag = ?4, count = ?5, expires_at = ?6, body = ?7
                 WHERE ?8 OR expires_at <= ?9",
            )?
            .execute(params![
                self.workspace,
                key.partition,
                key.sort,
                tag,
                count,
                expires_at,
                body,
                may_replace,
                self.now
            ])
            .map(|rows| rows == 1)
    }

    fn delete(&self, key: &Key) -> rusqlite::Result<bool> {
        self.connection
            .prepare_cached("DELETE FROM items WHERE workspace = ?1 AND partition = ?2 AND sort = ?3")?
            .execute([self.workspace, &key.partition, &key.sort])?;
        Ok(true)
    }

    fn add(&self, key: Key, amount: i64, at_most: Option<i64>) -> rusqlite::Result<bool> {
        let sum: i64 = self
            .connection
            .prepare_cached(
                "INSERT INTO items VALUES (?1, ?2, ?3, '', ?4, NULL, '')
                 ON CONFLICT DO UPDATE SET count = count + ?4 RETURNING count",
            )?
            .query_row(params![self.workspace, key.partition, key.sort, amount], |row| row.get(0))?;
        Ok(at_most.is_none_or(|limit| sum <= limit))
    }
}
