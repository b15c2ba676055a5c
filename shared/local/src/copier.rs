//! Copies SQLite's log into the database file while the writer goes on. The writer's own checkpoint, which holds up
//! every commit, then has little left to do.

use std::{fs::File, io, path::PathBuf, sync::mpsc, thread, time::Duration};

use rusqlite::Connection;

use crate::OpenError;

const PAUSE: Duration = Duration::from_millis(30);
/// With fewer, the same busy pages would be copied again and again.
const LEAST_PAGES: i64 = 3_000;

pub(crate) struct Copier(mpsc::SyncSender<()>);

impl Copier {
    pub fn spawn(connection: Connection, file: PathBuf) -> io::Result<Self> {
        let (sender, commits) = mpsc::sync_channel(1);
        let mut copying = Copying { connection, file, handle: None };
        thread::Builder::new().name("sqlite-copier".into()).spawn(move || {
            while commits.recv().is_ok() {
                if let Err(error) = copying.catch_up() {
                    tracing::warn!(%error, "the store's log was not copied, and is left to the writer");
                }
                thread::sleep(PAUSE);
            }
        })?;
        Ok(Self(sender))
    }

    pub fn after_commit(&self) {
        // A look that is due already will see this commit too.
        let _ = self.0.try_send(());
    }
}

pub(crate) struct Log {
    pub pages: i64,
    copied: i64,
}

impl Log {
    pub fn of(connection: &Connection) -> rusqlite::Result<Self> {
        connection
            .query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| Ok(Self { pages: row.get(1)?, copied: row.get(2)? }))
    }
}

struct Copying {
    connection: Connection,
    file: PathBuf,
    /// Never closed, because that would drop this process's locks on the file.
    handle: Option<&'static File>,
}

impl Copying {
    fn catch_up(&mut self) -> Result<(), OpenError> {
        let log = Log::of(&self.connection)?;
        if log.pages - log.copied < LEAST_PAGES {
            return Ok(());
        }
        self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
        // SQLite syncs the file only when nothing is left to copy, which would be in the writer's turn.
        let handle = match self.handle {
            Some(handle) => handle,
            None => self.handle.insert(Box::leak(Box::new(File::open(&self.file)?))),
        };
        Ok(handle.sync_data()?)
    }
}
