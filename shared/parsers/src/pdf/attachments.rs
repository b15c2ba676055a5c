//! Finds attached XML by its content, because producers name and file it in every possible way.

use std::collections::HashSet;

use bytes::Bytes;
use hayro::hayro_syntax::{
    Pdf,
    object::{Array, Dict, Object, Stream},
};
use vouch_documents::Format;

const MAX_TREE_DEPTH: usize = 8;

pub(super) fn in_xml(pdf: &Pdf) -> Vec<Bytes> {
    let Some(root) = pdf.xref().get::<Dict>(pdf.xref().root_id()) else { return Vec::new() };
    let mut files = dicts(&root, "AF");
    if let Some(tree) = root.get::<Dict>("Names").and_then(|names| names.get::<Dict>("EmbeddedFiles")) {
        walk(&tree, 0, &mut files);
    }
    let notes = pdf.pages().iter().flat_map(|page| dicts(page.raw(), "Annots"));
    files.extend(notes.filter_map(|note| note.get::<Dict>("FS")));

    let streams = files.iter().filter_map(|file| {
        let embedded = file.get::<Dict>("EF")?;
        embedded.get::<Stream>("F").or_else(|| embedded.get::<Stream>("UF"))
    });
    let mut seen = HashSet::new();
    let contents = streams.filter_map(|stream| Some(Bytes::from(stream.decoded().ok()?.into_owned())));
    contents.filter(|bytes| Format::of(bytes) == Ok(Format::Xml) && seen.insert(bytes.clone())).collect()
}

fn walk<'a>(node: &Dict<'a>, depth: usize, files: &mut Vec<Dict<'a>>) {
    files.extend(dicts(node, "Names"));
    if depth < MAX_TREE_DEPTH {
        dicts(node, "Kids").iter().for_each(|kid| walk(kid, depth + 1, files));
    }
}

fn dicts<'a>(parent: &Dict<'a>, key: &str) -> Vec<Dict<'a>> {
    let entries = parent.get::<Array>(key).into_iter().flat_map(|array| array.iter::<Object>());
    entries.filter_map(Object::into_dict).collect()
}
