//! Which processes are alive. Each holds an OS lock on a file of its own, which the OS drops however it dies.

use std::{
    collections::HashSet,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use vouch_core::clock::{Entropy, SystemEntropy};

use crate::OpenError;

const EXTENSION: &str = "lock";

pub(crate) struct Owner {
    pub id: String,
    folder: PathBuf,
    _lock: File,
}

impl Owner {
    pub fn register(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let id = SystemEntropy.hex(8);
        // Locked before it gets its name, so that no other process takes it for a dead owner's.
        let unnamed = folder.join(&id);
        let lock = File::create_new(&unnamed)?;
        lock.lock()?;
        fs::rename(&unnamed, unnamed.with_extension(EXTENSION))?;
        Ok(Self { id, folder: folder.to_owned(), _lock: lock })
    }

    fn file_of(&self, id: &str) -> PathBuf {
        self.folder.join(id).with_extension(EXTENSION)
    }

    /// In doubt an owner counts as alive, so that nothing runs twice.
    pub fn is_dead(&self, id: &str) -> bool {
        let file = self.file_of(id);
        // A shared lock, so that one process's look does not seem like life to another.
        match File::open(&file).map(|lock| lock.try_lock_shared()) {
            Ok(Ok(())) => {
                let _ = fs::remove_file(file);
                true
            }
            Ok(Err(TryLockError::WouldBlock | TryLockError::Error(_))) => false,
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    /// Calls `on_death` whenever another process on this folder has ended, until the watcher is dropped.
    pub fn watch_others(&self, on_death: impl Fn() + Send + Sync + 'static) -> Result<RecommendedWatcher, OpenError> {
        let on_death = Arc::new(on_death);
        let followed = Arc::new(std::sync::Mutex::new(HashSet::from([self.file_of(&self.id)])));
        let follow = move |path: PathBuf| {
            let Some(path) = path.extension().is_some_and(|extension| extension == EXTENSION).then_some(path) else {
                return;
            };
            let names = followed.clone();
            if !names.lock().expect("set updates do not panic").insert(path.clone()) {
                return;
            }
            let on_death = on_death.clone();
            thread::spawn(move || {
                if File::open(&path).is_ok_and(|lock| lock.lock_shared().is_ok()) {
                    let _ = fs::remove_file(&path);
                }
                names.lock().expect("set updates do not panic").remove(&path);
                on_death();
            });
        };
        let (follow_new, folder) = (follow.clone(), self.folder.clone());
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let changes = event.into_iter().filter(|event| !matches!(event.kind, EventKind::Access(_)));
            for path in changes.flat_map(|event| event.paths) {
                follow_new(folder.join(path.file_name().unwrap_or_default()));
            }
        })?;
        watcher.watch(&self.folder, RecursiveMode::NonRecursive)?;
        for entry in fs::read_dir(&self.folder)? {
            follow(entry?.path());
        }
        Ok(watcher)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.file_of(&self.id));
    }
}
