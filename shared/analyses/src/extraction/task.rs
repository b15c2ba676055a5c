//! Asks a model for a document's values, and finds each on the line that it cites.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use vouch_documents::{
    Region,
    date::{DateError, parse_iso},
    listing::Listing,
    path::{Step, in_order, slot, steps},
    quote,
};
use vouch_invoices::ReadingStatus;
use vouch_jobs::{
    documents::Pinned,
    work::{Work, WorkError},
};

use super::{
    Extracted, FIELD_READER,
    shape::{Kind, Shape},
    steps::shape_of,
};
use crate::{
    Tools,
    asking::{self, Parts, halted, not_used},
    files::scans::Batch,
    prompts::FIELDS,
};

/// A text may run over one more line for each of this many bytes.
const BYTES_PER_LINE: usize = 30;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    Scan(Batch),
    Fields(Pinned),
}

#[derive(Deserialize)]
struct Claims {
    values: Vec<Claim>,
}

#[derive(Deserialize)]
struct Claim {
    path: String,
    value: String,
    line: usize,
}

#[derive(PartialEq)]
struct Grounded {
    value: Value,
    place: Region,
    doubt: Option<&'static str>,
}

type Values = BTreeMap<String, Grounded>;

pub(super) async fn run(tools: &Tools, work: &Work, document: &Pinned) -> Result<Extracted, WorkError> {
    let shape = shape_of(&work.store, &work.job.job_id).await?;
    let make = async {
        let opened = tools.open_scanned(&work.store, document).await?;
        let listing = match opened.and_then(|content| Ok(Listing::of(&content.pages()?))) {
            Ok(listing) if listing.lines.is_empty() => return Ok(Extracted::unread(document, "it has no text")),
            Ok(listing) => listing,
            Err(fault) => return Ok(Extracted::unread(document, &fault.to_string())),
        };
        let preamble = format!("Schema:\n{}\n\nDocument:\n", shape.0.source);
        let parts =
            Parts { prompt: FIELDS, listing: &listing, preamble: &preamble, parts: listing.parts(&listing.all()) };
        let (check, mut model) = (|claims, lines: &[usize]| check(&shape, &listing, claims, lines), None);
        let extracted = match parts.read(&mut tools.session(work), &mut model, &check).await.map_err(halted)? {
            Ok(parts) => join(&shape, document, parts),
            Err(errors) => Extracted::unread(document, &not_used(&errors)),
        };
        Ok(Extracted { model, ..extracted })
    };
    let rests_on = (FIELD_READER, FIELDS.version, &shape.0.source);
    asking::once(work, (document, rests_on), |extracted| extracted.status == ReadingStatus::Verified, make).await
}

fn check(shape: &Shape, listing: &Listing, claims: Claims, lines: &[usize]) -> Result<Values, Vec<String>> {
    let (mut values, mut errors) = (Values::new(), Vec::new());
    for claim in claims.values.into_iter().filter(|claim| !claim.value.trim().is_empty()) {
        match ground(shape, listing, &claim, lines) {
            Ok(grounded) if values.get(&claim.path).is_none_or(|earlier| earlier.value == grounded.value) => {
                drop(values.insert(claim.path, grounded))
            }
            Ok(_) => errors.push(format!("{}: it has two values", quote(&claim.path))),
            Err(cause) => errors.push(format!("{}: {cause}", quote(&claim.path))),
        }
    }
    if errors.is_empty() {
        errors = match build(&values) {
            // A part need not hold all that is required.
            Ok(mut object) if lines.len() == listing.lines.len() => shape.complete(&mut object),
            built => built.err().into_iter().collect(),
        };
    }
    if errors.is_empty() { Ok(values) } else { Err(errors) }
}

fn ground(
    shape: &Shape,
    listing: &Listing,
    Claim { path, value, line }: &Claim,
    lines: &[usize],
) -> Result<Grounded, String> {
    let (claimed, text) = (value.trim(), listing.text(*line));
    let place = listing.line(*line).filter(|_| lines.contains(line)).ok_or(format!("there is no line {line}"))?.region;
    let absent = || format!("{} is not on line {line}", quote(claimed));
    let last = line + 1 + claimed.len() / BYTES_PER_LINE;
    let is_written = listing.has_text(*line..=last, claimed) && !listing.has_text(line + 1..=last, claimed)
        || listing.has_text([*line], claimed);
    let (plain, doubt) = match shape.kind(path)? {
        Kind::Number => (listing.find_number(text, claimed).pop().ok_or_else(absent)?.value.to_string(), None),
        Kind::Date => {
            match listing.find_date(text, parse_iso(claimed).map_err(|_| "a date must be written as YYYY-MM-DD")?) {
                Ok(()) => (claimed.to_owned(), None),
                Err(DateError::Ambiguous) => (claimed.to_owned(), Some("the day or the month may come first")),
                Err(_) => return Err(absent()),
            }
        }
        _ if is_written => (claimed.to_owned(), None),
        Kind::Choice => {
            (claimed.to_owned(), Some("it is the model's judgement of the cited line, and not written there"))
        }
        Kind::Text => return Err(absent()),
    };
    let doubt = doubt.or(listing.is_doubtful(*line, claimed).then_some("it is hard to make out"));
    Ok(Grounded { value: shape.typed(path, &plain)?, place, doubt })
}

fn build(values: &Values) -> Result<Value, String> {
    let mut object = json!({});
    for (path, grounded) in in_order(values) {
        *slot(&mut object, path).map_err(|cause| format!("{}: {cause}", quote(path)))? = grounded.value.clone();
    }
    Ok(object)
}

/// Each part counts its lists from 0, so its entries go after those of the parts before.
fn join(shape: &Shape, document: &Pinned, parts: Vec<Values>) -> Extracted {
    let (mut values, mut lengths, mut problems) = (Values::new(), HashMap::<String, usize>::new(), Vec::new());
    for part in parts {
        let before = lengths.clone();
        for (mut path, grounded) in part {
            let index = steps(&path).ok().and_then(|steps| {
                steps.into_iter().find_map(|step| if let Step::Index(index) = step { Some(index) } else { None })
            });
            if let Some((index, (list, rest))) = index.zip(
                path.split_once('[')
                    .and_then(|(list, rest)| Some((list.to_owned(), rest.split_once(']')?.1.to_owned()))),
            ) {
                let index = index + before.get(&list).unwrap_or(&0);
                path = format!("{list}[{index}]{rest}");
                lengths.entry(list).and_modify(|length| *length = (index + 1).max(*length)).or_insert(index + 1);
            }
            problems.extend(grounded.doubt.map(|doubt| format!("{path}: {doubt}")));
            match values.get(&path) {
                Some(earlier) if earlier.value != grounded.value => {
                    problems.push(format!("{path}: it may be {} or {}", earlier.value, grounded.value))
                }
                Some(_) => {}
                None => drop(values.insert(path, grounded)),
            }
        }
    }
    let mut object = build(&values).unwrap_or_else(|cause| {
        problems.push(cause);
        json!({})
    });
    problems.extend(shape.complete(&mut object));
    problems.extend(values.is_empty().then(|| "none of the schema's values was found".into()));
    Extracted {
        status: if problems.is_empty() { ReadingStatus::Verified } else { ReadingStatus::NeedsReview },
        problems: problems.iter().map(|problem| format!("{}: {problem}", document.document_id)).collect(),
        citations: values
            .into_iter()
            .map(|(path, grounded)| (path, format!("{}#{}", document.source_id(), grounded.place)))
            .collect(),
        object,
        ..Extracted::unread(document, "")
    }
}
