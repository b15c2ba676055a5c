//! A backup is the whole store as one SQLite file.

use std::{fs, path::Path};

use rusqlite::{Connection, OpenFlags};
use tempfile::NamedTempFile;

use crate::{
    OpenError,
    database::{FILE_NAME, check_format, create_private_folder},
};

/// Copies one moment of the store, while other processes go on using it. It never replaces a file.
pub fn back_up(folder: &Path, target: &Path) -> Result<(), OpenError> {
    copy(&folder.join(FILE_NAME), target)
}

/// Only into a folder without a store. Jobs that were open go on when a server starts.
pub fn restore(backup: &Path, folder: &Path) -> Result<(), OpenError> {
    create_private_folder(folder)?;
    // SQLite would apply a log that another store has left behind.
    match ["", "-wal"].map(|suffix| folder.join(format!("{FILE_NAME}{suffix}"))).into_iter().find(|file| file.exists())
    {
        Some(file) => Err(OpenError::Exists(file)),
        None => copy(backup, &folder.join(FILE_NAME)),
    }
}

fn copy(source: &Path, target: &Path) -> Result<(), OpenError> {
    if target.exists() {
        return Err(OpenError::Exists(target.to_owned()));
    }
    let connection = Connection::open_with_flags(source, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    check_format(&connection)?;
    let verdict: String = connection.pragma_query_value(None, "integrity_check", |row| row.get(0))?;
    if verdict != "ok" {
        return Err(OpenError::Damaged(verdict));
    }
    // Only its owner can read it, and it gets its name when it is whole.
    let target = std::path::absolute(target)?;
    let folder = target.parent().unwrap_or(&target);
    let partial = NamedTempFile::new_in(folder)?;
    connection.execute("VACUUM INTO CAST(?1 AS TEXT)", [partial.path().as_os_str().as_encoded_bytes()])?;
    partial.as_file().sync_all()?;
    partial.persist_noclobber(&target).map_err(|failed| failed.error)?;
    if cfg!(unix) {
        fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}
