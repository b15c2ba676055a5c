//! Takes typed values out of elements, and keeps track of problems and places.

use std::fmt;
use std::ops::Range;

use jiff::civil::Date;
use rust_decimal::Decimal;
use vouch_documents::xml::Element;
use vouch_documents::{Fault, LineIndex, date, number, quote};

use super::syntax::{Paths, Syntax};
use crate::read::Part;
use crate::{Currency, DocumentRef, SourceId};

/// More would not help a reviewer.
const MAX_PROBLEMS: usize = 20;

pub(super) fn first<'a>(parent: Element<'a>, paths: Paths) -> Option<Element<'a>> {
    paths.iter().find_map(|path| parent.find(path))
}

pub(super) fn all<'a>(parent: Element<'a>, paths: Paths) -> Vec<Element<'a>> {
    paths.iter().flat_map(|path| parent.find_all(path)).collect()
}

pub(super) fn currency_of(amount: Element) -> Option<Currency> {
    Currency::from_code(&amount.attribute("currencyID")?)
}

pub(super) struct Scanner<'a> {
    pub syntax: &'static Syntax,
    document: &'a DocumentRef,
    /// The part being read and its index. The header has none.
    part: Option<(Part, usize)>,
    problems: Vec<(usize, String)>,
    problem_count: usize,
    wanted: Option<&'a str>,
    found: Option<Range<usize>>,
}

impl<'a> Scanner<'a> {
    pub fn new(document: &'a DocumentRef, syntax: &'static Syntax, wanted: Option<&'a str>) -> Self {
        Scanner { syntax, document, part: None, problems: Vec::new(), problem_count: 0, wanted, found: None }
    }

    /// The problems in document order, and the span of the wanted fragment.
    pub fn finish(mut self, text: &str) -> (Vec<Fault>, Option<Range<usize>>) {
        self.problems.sort_by_key(|(offset, _)| *offset);
        let mut lines = LineIndex::new(text);
        let mut faults: Vec<Fault> =
            self.problems.into_iter().map(|(offset, cause)| Fault::at(lines.position(offset), cause)).collect();
        if self.problem_count > MAX_PROBLEMS {
            faults.push(Fault::new(format!("{} more problems are not listed", self.problem_count - MAX_PROBLEMS)));
        }
        (faults, self.found)
    }

    /// Reads one part. Fields read meanwhile belong to it.
    pub fn within<T>(
        &mut self,
        part: Part,
        index: usize,
        element: Element,
        read: impl FnOnce(&mut Self, SourceId) -> T,
    ) -> T {
        let source_id = self.document.cite(part.fragment(index));
        if self.wanted.is_some() && self.wanted == source_id.rsplit('#').next() {
            self.found = Some(element.span());
        }
        let outer = self.part.replace((part, index));
        let value = read(self, source_id);
        self.part = outer;
        value
    }

    /// Records that a field's value stands in this element.
    pub fn mark(&mut self, field: impl fmt::Display, element: Element) {
        let Some(wanted) = self.wanted else { return };
        let fragment = match self.part {
            Some((part, index)) => format!("{}&field={field}", part.fragment(index)),
            None => format!("field={field}"),
        };
        if fragment == wanted {
            self.found = Some(element.span());
        }
    }

    pub fn has_problem_with(&self, field: &str) -> bool {
        self.problems.iter().any(|(_, cause)| cause.starts_with(&format!("{field} ")))
    }

    pub fn problem(&mut self, field: impl fmt::Display, element: Element, cause: impl fmt::Display) {
        self.problem_count += 1;
        if self.problems.len() < MAX_PROBLEMS {
            let part = self.part.map(|(part, index)| part.path(index, "")).unwrap_or_default();
            self.problems.push((element.span().start, format!("{part}{field} {cause}")));
        }
    }

    fn parsed<T, E: fmt::Display>(
        &mut self,
        field: impl fmt::Display,
        element: Option<Element>,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let element = element?;
        let text = Some(element.text()).filter(|text| !text.is_empty())?;
        self.mark(&field, element);
        parse(&text).map_err(|error| self.problem(field, element, format_args!("{} {error}", quote(&text)))).ok()
    }

    pub fn text(&mut self, field: impl fmt::Display, element: Option<Element>) -> Option<String> {
        self.parsed(field, element, str::parse)
    }

    pub fn number(&mut self, field: impl fmt::Display, element: Option<Element>) -> Option<Decimal> {
        self.parsed(field, element, number::parse_exact)
    }

    pub fn date(&mut self, field: &str, element: Option<Element>) -> Option<Date> {
        self.parsed(field, element, date::parse_iso)
    }

    pub fn currency(&mut self, field: &str, element: Option<Element>) -> Option<Currency> {
        self.parsed(field, element, |code| Currency::from_code(code).ok_or("is not a currency code"))
    }

    /// Whether an allowance-or-charge element is a charge. Guessing would flip a sign.
    pub fn is_charge(&mut self, adjustment: Element) -> Option<bool> {
        let indicator = first(adjustment, self.syntax.adjustment.is_charge);
        match indicator.map(|indicator| indicator.text().to_ascii_lowercase()).as_deref() {
            Some("true" | "1") => Some(true),
            Some("false" | "0") => Some(false),
            _ => {
                self.problem("ChargeIndicator", indicator.unwrap_or(adjustment), "must be true or false");
                None
            }
        }
    }

    /// The amount of an allowance or charge, which must have one.
    pub fn adjustment_amount(&mut self, field: impl fmt::Display, adjustment: Element) -> Option<Decimal> {
        let amount = first(adjustment, self.syntax.adjustment.amount);
        if amount.is_none() {
            self.problem(&field, adjustment, "is missing");
        }
        self.number(field, amount)
    }
}
