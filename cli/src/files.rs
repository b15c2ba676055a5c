//! Finds the files that the user named, and gives each a document id.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use vouch_core::{DocumentId, limits};
use vouch_documents::is_clutter;
use walkdir::WalkDir;

pub struct Input<T> {
    pub id: DocumentId,
    pub path: PathBuf,
    pub label: T,
}

impl<T> Input<T> {
    pub fn read(&self) -> Result<Bytes> {
        let file = File::open(&self.path)?;
        let size = usize::try_from(file.metadata()?.len())?;
        vouch_jobs::documents::check_size(size)?;
        // A pipe has no size to look at beforehand.
        let mut content = Vec::with_capacity(size);
        file.take(limits::DOCUMENT_BYTES as u64 + 1).read_to_end(&mut content)?;
        vouch_jobs::documents::check_size(content.len())?;
        Ok(content.into())
    }
}

struct Found<T> {
    path: PathBuf,
    label: T,
    /// The absolute path's parts, of which the last `shown` make the id.
    parts: Vec<String>,
    shown: usize,
}

impl<T> Found<T> {
    fn id(&self) -> String {
        self.parts[self.parts.len().saturating_sub(self.shown)..].join("/")
    }
}

/// A file that is named twice keeps its first label.
pub fn gather<'a, T: Clone>(named: impl IntoIterator<Item = (&'a Path, T)>) -> Result<Vec<Input<T>>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for (root, label) in named {
        let mut is_empty = true;
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_clutter(&entry.file_name().to_string_lossy()))
        {
            let entry = entry.map_err(|error| {
                let cause = error.io_error().map_or_else(|| "a link leads in a circle".into(), ToString::to_string);
                anyhow::anyhow!("{}: {cause}", error.path().unwrap_or(root).display())
            })?;
            let is_document =
                if entry.depth() == 0 { !entry.file_type().is_dir() } else { entry.file_type().is_file() };
            is_empty &= !is_document;
            if is_document && seen.insert(fs::canonicalize(entry.path()).unwrap_or_else(|_| entry.path().to_owned())) {
                let absolute = std::path::absolute(entry.path())?;
                let parts = absolute.iter().skip(1).map(|part| part.to_string_lossy().replace(char::is_control, " "));
                found.push(Found {
                    parts: parts.collect(),
                    shown: entry.depth().max(1),
                    path: entry.into_path(),
                    label: label.clone(),
                });
            }
        }
        ensure!(!is_empty, "{}: the folder holds no files", root.display());
    }
    tell_apart(&mut found)?;
    let name = |file: Found<T>| {
        let id = file.id().try_into().with_context(|| file.path.display().to_string())?;
        Ok(Input { id, path: file.path, label: file.label })
    };
    found.into_iter().map(name).collect()
}

/// Puts folder names before the ids that several files share, until none do.
fn tell_apart<T>(files: &mut [Found<T>]) -> Result<()> {
    loop {
        let mut uses: HashMap<String, usize> = HashMap::new();
        files.iter().for_each(|file| *uses.entry(file.id()).or_default() += 1);
        let mut shared: Vec<_> = files.iter_mut().filter(|file| uses[&file.id()] > 1).collect();
        let Some(first) = shared.first() else { return Ok(()) };
        let can_grow = shared.iter().any(|file| file.shown < file.parts.len());
        ensure!(can_grow, "{}: another file has the same name but for unprintable characters", first.path.display());
        shared.iter_mut().for_each(|file| file.shown += 1);
    }
}
