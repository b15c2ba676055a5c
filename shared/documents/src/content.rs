//! What a file holds, once its container has been opened.

use std::borrow::Cow;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::page::Page;
use crate::{Fault, decode_text};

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

impl Content {
    /// Text and sheets are laid out on a grid.
    pub fn pages(&self) -> Result<Cow<'_, [Page]>, Fault> {
        match self {
            Content::Plain(bytes) => Ok(vec![Page::of_text(&decode_text(bytes))?].into()),
            Content::Sheets(sheets) => sheets.iter().map(|sheet| Page::of_table(&sheet.csv, b',')).collect(),
            Content::Pages { pages, .. } => Ok(pages.into()),
            Content::Archive(_) => Err(Fault::new("the file is an archive, whose documents are read one by one")),
        }
    }

    /// The indexes of the pages that are pictures.
    pub fn unread_pages(&self) -> Vec<usize> {
        let pages = if let Content::Pages { pages, .. } = self { &pages[..] } else { &[] };
        (0..pages.len()).filter(|page| pages[*page].origin == crate::page::Origin::Unread).collect()
    }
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
    /// Compressed, since all the files of an archive are in memory at once.
    packed: Bytes,
}

impl Member {
    pub fn new(path: String, content: &[u8]) -> Self {
        Self { path, packed: Bytes::copy_from_slice(&lz4_flex::compress_prepend_size(content)) }
    }

    pub fn content(&self) -> Bytes {
        lz4_flex::decompress_size_prepended(&self.packed).expect("it was packed by `new`").into()
    }
}

/// Files and folders that an operating system or an office program leaves behind.
pub fn is_clutter(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with('.') || name.starts_with("~$") || ["thumbs.db", "desktop.ini", "__macosx"].contains(&name.as_str())
}
