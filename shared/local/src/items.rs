//! Applies the writes of one transaction, all or none.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params, types::FromSql};
use vouch_core::{
    StoreError, Workspace,
    ports::{Condition, Item, Key, Write},
};

use crate::{table::select_live, writer::Abort};

pub(crate) struct Items<'a> {
    pub connection: &'a Connection,
    pub now: i64,
}

impl Items<'_> {
    /// Only insertions happen before every condition is known to hold, so only they may have to be undone.
    pub fn apply(&self, own: &Workspace, writes: &[Write]) -> Result<(), Abort> {
        let system = Workspace::system();
        let placed = writes.iter().map(|write| match write {
            Write::System(write) => (system.as_str(), &**write),
            write => (own.as_str(), write),
        });
        for (index, (workspace, write)) in placed.clone().enumerate() {
            if !self.begin(workspace, write)? {
                for (workspace, write) in placed.take(index) {
                    if let Write::Put(item, Condition::Absent) = write {
                        self.delete(workspace, &item.key)?;
                    }
                }
                return Err(Abort::Alone(StoreError::ConditionFailed { index }));
            }
        }
        Ok(placed.into_iter().try_for_each(|(workspace, write)| self.finish(workspace, write))?)
    }

    /// Returns whether the write's condition holds. An insertion is its own test.
    fn begin(&self, workspace: &str, write: &Write) -> rusqlite::Result<bool> {
        let tag = |key| self.select::<String>(select_live!("tag", "sort = ?4"), workspace, key);
        Ok(match write {
            Write::Put(item, Condition::Absent) => self.put(workspace, item, false)?,
            Write::Check(key, Condition::Absent) => tag(key)?.is_none(),
            Write::Put(Item { key, .. }, Condition::Tag(wanted))
            | Write::Check(key, Condition::Tag(wanted))
            | Write::Delete(key, Some(wanted)) => tag(key)?.as_ref() == Some(wanted),
            Write::Add { key, amount, at_most: Some(limit) } => {
                let count = self.select::<i64>(select_live!("count", "sort = ?4"), workspace, key)?;
                count.unwrap_or(0).checked_add(*amount).is_some_and(|sum| sum <= *limit)
            }
            Write::Put(_, Condition::Any)
            | Write::Check(_, Condition::Any)
            | Write::Delete(_, None)
            | Write::Add { at_most: None, .. }
            | Write::Publish(_) => true,
            Write::System(_) => false,
        })
    }

    fn finish(&self, workspace: &str, write: &Write) -> rusqlite::Result<()> {
        match write {
            Write::Put(_, Condition::Absent) | Write::Check(..) | Write::Publish(_) | Write::System(_) => Ok(()),
            Write::Put(item, _) => self.put(workspace, item, true).map(drop),
            Write::Delete(key, _) => self.delete(workspace, key),
            Write::Add { key, amount, .. } => self.add(workspace, key, *amount),
        }
    }

    fn select<T: FromSql>(&self, sql: &str, workspace: &str, key: &Key) -> rusqlite::Result<Option<T>> {
        let address = params![workspace, key.partition, self.now, key.sort];
        self.connection.prepare_cached(sql)?.query_row(address, |row| row.get(0)).optional()
    }

    fn put(&self, workspace: &str, item: &Item, may_replace: bool) -> rusqlite::Result<bool> {
        let Item { key, tag, count, body, expires_at } = item;
        let expires_at = expires_at.map(Timestamp::as_second);
        self.connection
            .prepare_cached(
                "INSERT INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                 ON CONFLICT DO UPDATE SET tag = ?4, count = ?5, expires_at = ?6, body = ?7
                 WHERE ?8 OR expires_at <= ?9",
            )?
            .execute(params![workspace, key.partition, key.sort, tag, count, expires_at, body, may_replace, self.now])
            .map(|rows| rows == 1)
    }

    fn delete(&self, workspace: &str, key: &Key) -> rusqlite::Result<()> {
        self.connection
            .prepare_cached("DELETE FROM items WHERE workspace = ?1 AND partition = ?2 AND sort = ?3")?
            .execute([workspace, &key.partition, &key.sort])
            .map(drop)
    }

    fn add(&self, workspace: &str, key: &Key, amount: i64) -> rusqlite::Result<()> {
        self.connection
            .prepare_cached(
                "INSERT INTO items VALUES (?1, ?2, ?3, '', ?4, NULL, '') ON CONFLICT DO UPDATE SET count = count + ?4",
            )?
            .execute(params![workspace, key.partition, key.sort, amount])
            .map(drop)
    }
}
