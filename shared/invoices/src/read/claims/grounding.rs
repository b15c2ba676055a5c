//! Finds claimed values on their lines. A printed number serves one value, so none can be counted twice.

use std::collections::BTreeMap;
use std::ops::Range;

use rust_decimal::Decimal;
use vouch_documents::listing::{Listing, Printed};
use vouch_documents::{Region, quote};

use super::{Dossier, Flaw};
use crate::read::Part;
use crate::{Invoice, SourceId};

pub(super) struct Ground<'a> {
    pub dossier: &'a Dossier,
    pub listing: &'a Listing,
    /// The lines that the model was shown, in order.
    pub shown: &'a [usize],
    pub invoice: Invoice,
    pub places: BTreeMap<String, Region>,
    pub flaws: Vec<Flaw>,
    /// What asking again would not settle.
    pub doubts: Vec<String>,
    /// The item that flaws are now about.
    pub item: Option<usize>,
    taken: BTreeMap<usize, Vec<Range<usize>>>,
}

/// A number, and its line.
pub(super) type Located = (usize, Printed);

pub(super) fn is_blank(claimed: &str) -> bool {
    !claimed.contains(|c: char| ('1'..='9').contains(&c))
}

impl<'a> Ground<'a> {
    pub fn new(dossier: &'a Dossier, shown: &'a [usize]) -> Self {
        let (invoice, places, flaws, doubts, taken) = Default::default();
        Ground { dossier, listing: &dossier.listing, shown, invoice, places, flaws, doubts, item: None, taken }
    }

    pub fn flaw(&mut self, path: &str, cause: impl std::fmt::Display) {
        self.flaws.push(Flaw { item: self.item, text: format!("{path}: {cause}") });
    }

    pub fn absent(&mut self, path: &str, claimed: &str, line: usize) {
        self.flaw(path, format_args!("{} is not on line {line}", quote(claimed)));
    }

    pub fn text(&self, line: usize) -> &'a str {
        if self.shown.binary_search(&line).is_ok() { self.listing.text(line) } else { "" }
    }

    pub fn place(&mut self, path: &str, line: usize, printed: &str) {
        self.places.extend(self.listing.line(line).map(|line| (path.to_owned(), line.region)));
        if self.listing.is_doubtful(line, printed) {
            self.doubts.push(format!("{path} {} is hard to make out", quote(printed)));
        }
    }

    pub fn cite(&self, part: Part, index: usize, line: usize) -> SourceId {
        let region = self.listing.line(line).map(|line| format!("&{}", line.region)).unwrap_or_default();
        self.dossier.document.cite(format_args!("{}{region}", part.fragment(index)))
    }

    fn is_free(&self, line: usize, number: &Printed) -> bool {
        self.taken
            .get(&line)
            .is_none_or(|spans| spans.iter().all(|span| span.end <= number.span.start || number.span.end <= span.start))
    }

    pub fn is_cited(&self, line: usize) -> bool {
        self.taken.contains_key(&line)
    }

    /// The numbers of a line that serve no value.
    pub fn spare(&self, line: usize) -> Vec<Printed> {
        self.listing.numbers_in(self.text(line)).into_iter().filter(|number| self.is_free(line, number)).collect()
    }

    /// On the first of `lines` that has it, and there the last that fits, since amounts follow descriptions.
    pub fn find(&self, claimed: &str, lines: &[usize], may_be_percent: bool) -> Option<Located> {
        lines.iter().find_map(|line| {
            let mut fitting = self.listing.find_number(self.text(*line), claimed).into_iter();
            Some((
                *line,
                fitting.rfind(|number| self.is_free(*line, number) && (may_be_percent || !number.is_percent))?,
            ))
        })
    }

    pub fn take(&mut self, path: &str, (line, number): &Located) -> Decimal {
        self.taken.entry(*line).or_default().push(number.span.clone());
        self.place(path, *line, &self.listing.text(*line)[number.span.clone()]);
        number.value
    }

    /// Finds a number that must be there. The first of `lines` is the one that was cited.
    pub fn require(&mut self, path: &str, claimed: &str, lines: &[usize]) -> Option<Located> {
        let found = self.find(claimed, lines, false);
        match &found {
            None if self.listing.find_number(self.text(lines[0]), claimed).is_empty() => {
                self.absent(path, claimed, lines[0])
            }
            None => self.flaw(path, format_args!("{} on line {} stands for another value", quote(claimed), lines[0])),
            Some(_) => {}
        }
        found
    }
}
