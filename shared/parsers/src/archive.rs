//! ZIP files: office documents, and archives of other files.

use std::{
    collections::HashSet,
    io::{Cursor, Read},
};

use vouch_documents::{Content, Fault, Format, MAX_DOCUMENT_BYTES, Member, is_clutter, quote, xml};
use zip::ZipArchive;

use crate::workbook;

const MAX_FILES: usize = 10_000;
const MAX_UNPACKED_BYTES: usize = 250 << 20;
/// Portals put one archive for each invoice into an archive for the month.
const MAX_DEPTH: usize = 3;

type Zip<'a> = ZipArchive<Cursor<&'a [u8]>>;

#[derive(PartialEq)]
enum Kind {
    Workbook,
    Docx,
    Archive,
}

pub(crate) fn open(bytes: &[u8]) -> Result<Content, Fault> {
    let (mut zip, kind) = inspect(bytes)?;
    match kind {
        Kind::Workbook => workbook::open(bytes),
        Kind::Docx => Ok(Content::Plain(docx_text(&mut zip)?.into())),
        Kind::Archive => {
            let mut unpacked = Unpacked::default();
            unpacked.add(zip, "", 1)?;
            unpacked.documents().map(Content::Archive)
        }
    }
}

fn damaged(error: impl std::fmt::Display) -> Fault {
    Fault::new(format!("the ZIP archive is damaged or cut off: {error}"))
}

fn inspect(bytes: &[u8]) -> Result<(Zip<'_>, Kind), Fault> {
    let zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let has = |name| zip.index_for_name(name).is_some();
    let kind = match () {
        () if has("xl/workbook.xml") || has("xl/workbook.bin") || (has("mimetype") && has("content.xml")) => {
            Kind::Workbook
        }
        () if has("word/document.xml") => Kind::Docx,
        () => Kind::Archive,
    };
    Ok((zip, kind))
}

/// A paragraph is a line, and so is a table's row, with tabs between its cells.
fn docx_text(zip: &mut Zip) -> Result<String, Fault> {
    fn write(element: xml::Element, is_in_cell: bool, text: &mut String) {
        match element.name() {
            "t" => text.push_str(&element.untrimmed_text()),
            "tab" | "br" => text.push(' '),
            // Text that a tracked change removed.
            "del" | "moveFrom" => {}
            name => {
                element.children().for_each(|child| write(child, is_in_cell || name == "tc", text));
                text.push_str(match name {
                    "p" if is_in_cell => " ",
                    "p" | "tr" => "\n",
                    "tc" => "\t",
                    _ => "",
                });
            }
        }
    }
    let mut source = String::new();
    let file = zip.by_name("word/document.xml").map_err(damaged)?;
    file.take(MAX_DOCUMENT_BYTES as u64).read_to_string(&mut source).map_err(damaged)?;
    let mut text = String::new();
    write(xml::Tree::parse(&source)?.root(), false, &mut text);
    Ok(text)
}

/// Portals add files to an e-invoice.
#[derive(PartialEq)]
enum Role {
    Document,
    Stylesheet,
    /// A signature or a web page. It is left out if it is named after a document.
    Companion,
}

impl Role {
    fn of(content: &[u8]) -> Role {
        let start = String::from_utf8_lossy(&content[..content.len().min(600)]).to_ascii_lowercase();
        let has = |marks: [&str; 2]| marks.iter().any(|mark| start.contains(mark));
        if has(["<xsl:stylesheet", "<xsl:transform"]) {
            Role::Stylesheet
        } else if has(["<html", "<!doctype html"]) || matches!(content, [0x30, 0x82 | 0x80, ..]) {
            Role::Companion
        } else {
            Role::Document
        }
    }
}

#[derive(Default)]
struct Unpacked {
    members: Vec<(Member, Role)>,
    files: usize,
    bytes: usize,
}

impl Unpacked {
    fn add(&mut self, mut zip: Zip, folder: &str, depth: usize) -> Result<(), Fault> {
        self.files += zip.len();
        let declared = zip.decompressed_size().unwrap_or_default();
        if zip.has_duplicate_names() {
            return Err(Fault::new("two files in the archive have the same name"));
        } else if depth > MAX_DEPTH {
            return Err(Fault::new(format!("archives are nested more than {MAX_DEPTH} deep, which is the limit")));
        } else if self.files > MAX_FILES {
            return Err(Fault::new(format!("the archive holds more than {MAX_FILES} files, which is the limit")));
        } else if declared > MAX_UNPACKED_BYTES as u128 {
            return Err(too_large());
        }
        for index in 0..zip.len() {
            let name = zip.name_for_index(index).and_then(Result::ok).unwrap_or_default().replace('\\', "/");
            let parts: Vec<&str> = name.split('/').filter(|part| !matches!(*part, "" | "." | "..")).collect();
            if name.ends_with('/') || parts.iter().any(|part| is_clutter(part)) {
                continue;
            }
            let path = format!("{folder}{}", parts.join("/"));
            let unreadable =
                |error: &dyn std::fmt::Display| Fault::new(format!("{} cannot be unpacked: {error}", quote(&path)));
            let mut bytes = Vec::new();
            // The declared sizes may be false.
            let room = (MAX_UNPACKED_BYTES - self.bytes) as u64 + 1;
            let file = zip.by_index(index).map_err(|error| unreadable(&error))?;
            self.bytes += file.take(room).read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
            if self.bytes > MAX_UNPACKED_BYTES {
                return Err(too_large());
            }
            let inner = Some(&bytes).filter(|bytes| Format::of(bytes) == Ok(Format::Zip)).map(|bytes| inspect(bytes));
            match inner {
                Some(Ok((inner, Kind::Archive))) => self.add(inner, &format!("{path}/"), depth + 1)?,
                _ => self.members.push((Member::new(path, &bytes), Role::of(&bytes))),
            }
        }
        Ok(())
    }

    fn documents(self) -> Result<Vec<Member>, Fault> {
        let stem = |member: &Member| member.path.rsplit_once('.').map_or(&*member.path, |(stem, _)| stem).to_owned();
        let originals: HashSet<String> = (self.members.iter().filter(|(_, role)| *role == Role::Document))
            .flat_map(|(member, _)| [stem(member), member.path.clone()])
            .collect();
        let keep = |(member, role): (Member, Role)| match role {
            Role::Document => Some(member),
            Role::Stylesheet => None,
            Role::Companion => (!originals.contains(&stem(&member))).then_some(member),
        };
        let documents: Vec<Member> = self.members.into_iter().filter_map(keep).collect();
        if documents.is_empty() { Err(Fault::new("the archive holds no documents")) } else { Ok(documents) }
    }
}

fn too_large() -> Fault {
    Fault::new(format!("the archive unpacks to more than {} MB, which is the limit", MAX_UNPACKED_BYTES >> 20))
}
