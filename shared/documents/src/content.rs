//! What a file holds, once its container has been opened.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::page::Page;

pub const MAX_SHEETS: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Content {
    /// XML, JSON or text, as it came.
    Plain(Bytes),
    /// The visible sheets of a workbook.
    Sheets(Vec<Sheet>),
    /// A PDF or an image. Only attachments in XML are kept.
    Pages { pages: Vec<Page>, attachments: Vec<Bytes> },
    /// The files of an archive, and of the archives in it.
    Archive(Vec<Member>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sheet {
    pub name: String,
    /// Separated by commas, from the first row and column on. Dates are ISO 8601.
    pub csv: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub path: String,
    pub bytes: Bytes,
}

/// Files and folders that an operating system or an office program leaves behind.
pub fn is_clutter(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with('.') || name.starts_with("~$") || ["thumbs.db", "desktop.ini", "__macosx"].contains(&name.as_str())
}
