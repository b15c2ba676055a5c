//! Opens a data folder, and hands out its connections.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, atomic::AtomicUsize},
    time::Duration,
};

use rusqlite::Connection;
use tokio::sync::mpsc;
use vouch_core::{FORMAT_VERSION, Queue, StoreError, clock::Clock};

use crate::{
    copier::{Copier, Log},
    messages::Delivery,
    owner::Owner,
    writer::Writer,
};

pub(crate) const FILE_NAME: &str = "vouch.sqlite";
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"Vuch");
const LONG_LOG_PAGES: i64 = 500;
const DURABLE: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot watch for other processes: {0}")]
    Watch(#[from] notify::Error),
    #[error("the file is not a Vouch store")]
    Foreign,
    #[error("the store has format {0}, and this release reads up to {FORMAT_VERSION}: upgrade Vouch")]
    Newer(u32),
    #[error("{} exists already", .0.display())]
    Exists(PathBuf),
    #[error("the store is damaged: {0}")]
    Damaged(String),
}

/// The table and blob ports. Any number of processes may open one folder.
pub struct Database {
    file: PathBuf,
    readers: Mutex<Vec<Connection>>,
    pub(crate) writer: Writer,
    pub(crate) owner: Arc<Owner>,
    pub(crate) clock: Arc<dyn Clock>,
    /// Set once this process delivers messages. Until then they wait in the store.
    pub(crate) dispatcher: Arc<OnceLock<mpsc::UnboundedSender<Delivery>>>,
    /// By queue, the due messages that wait for a worker of this process.
    pub(crate) depths: [AtomicUsize; Queue::ALL.len()],
}

impl Database {
    pub fn open(folder: &Path, clock: Arc<dyn Clock>) -> Result<Arc<Self>, OpenError> {
        create_private_folder(folder)?;
        let file = folder.join(FILE_NAME);
        let connection = {
            // SQLite does not wait for a lock while it switches to WAL, so first opens take turns.
            let turn = File::create(folder.join("setup.lock"))?;
            turn.lock()?;
            create_private_file(&file)?;
            let connection = connect(&file)?;
            prepare(&connection)?;
            connection
        };
        let copier = Copier::spawn(connect_to_copy(&file)?, file.clone())?;
        Ok(Arc::new(Self {
            file,
            readers: Mutex::default(),
            writer: Writer::spawn(connection, copier)?,
            owner: Arc::new(Owner::register(&folder.join("owners"))?),
            clock,
            dispatcher: Arc::default(),
            depths: Default::default(),
        }))
    }

    /// For the end of a command, since the next one would first have to read the whole log. It waits for nobody.
    pub fn empty_long_log(&self) -> Result<(), StoreError> {
        if self.read(Log::of)?.pages < LONG_LOG_PAGES {
            return Ok(());
        }
        let empty = || {
            let connection = connect_to_copy(&self.file)?;
            connection.busy_timeout(Duration::ZERO)?;
            connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        };
        empty().map_err(store_error)
    }

    /// Reads on the calling thread: a lookup takes less time than a switch to another thread would.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let readers = || self.readers.lock().expect("the pool is only pushed and popped");
        let idle = readers().pop();
        let connection = idle.map_or_else(|| connect(&self.file), Ok).map_err(store_error)?;
        let value = work(&connection).map_err(store_error)?;
        readers().push(connection);
        Ok(value)
    }
}

fn connect(file: &Path) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open(file)?;
    // SQLite's own handler backs off to 100 ms, which lets a busy server starve a second process.
    connection.busy_handler(Some(|tries| {
        std::thread::sleep(Duration::from_millis(1));
        tries < 60_000
    }))?;
    connection.set_prepared_statement_cache_capacity(32);
    Ok(connection)
}

fn connect_to_copy(file: &Path) -> rusqlite::Result<Connection> {
    let connection = connect(file)?;
    connection.execute_batch(DURABLE).map(|()| connection)
}

pub(crate) fn check_format(connection: &Connection) -> Result<(), OpenError> {
    let application: i32 = connection.pragma_query_value(None, "application_id", |row| row.get(0))?;
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        _ if application != APPLICATION_ID => Err(OpenError::Foreign),
        format if format > FORMAT_VERSION => Err(OpenError::Newer(format)),
        _ => Ok(()),
    }
}

fn prepare(connection: &Connection) -> Result<(), OpenError> {
    let is_new: bool = connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))?;
    if !is_new {
        check_format(connection)?;
    }
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = WAL; {DURABLE} PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;
         PRAGMA wal_autocheckpoint = 16000; PRAGMA journal_size_limit = 83886080; PRAGMA cache_size = -16000;"
    ))?;
    if is_new {
        connection.execute_batch(&format!(
            "BEGIN; {} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;",
            include_str!("schema.sql")
        ))?;
    }
    Ok(())
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// SQLite gives its other files the permissions of this one.
pub(crate) fn create_private_file(file: &Path) -> io::Result<()> {
    // Closing any handle of an open database would drop this process's locks on it.
    if file.exists() {
        return Ok(());
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(file).map(drop)
}

pub(crate) fn store_error(error: rusqlite::Error) -> StoreError {
    use rusqlite::ErrorCode::{ConstraintViolation, DatabaseCorrupt, NotADatabase, TooBig};
    match error.sqlite_error_code() {
        Some(DatabaseCorrupt | NotADatabase) | None => StoreError::Unreadable(error.to_string()),
        Some(TooBig | ConstraintViolation) => StoreError::Refused(error.to_string()),
        Some(_) => StoreError::Unavailable(error.to_string()),
    }
}
