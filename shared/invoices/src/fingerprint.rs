//! What an invoice is recognised by when it comes again.

use std::collections::BTreeSet;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use vouch_documents::fold;

use crate::party::Identity;
use crate::terms::Supplier;
use crate::{Direction, DocumentRef, Invoice, Purpose, TaxId};

/// These keep a stored claim small whatever an invoice holds.
const MOST_HANDLES: usize = 4;
const LONGEST_TEXT: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub document: DocumentRef,
    supplier: Identity,
    direction: Direction,
    pub(crate) number: String,
    pub date: Date,
    /// A hash of the date, the lines and the total. `None` without lines.
    content: Option<String>,
    /// On a correction, the number that it replaces, which may be its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    corrects: Option<String>,
    /// An earlier invoice holds the claim on this content.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_lookalike: bool,
}

pub(crate) fn hash(value: &impl Serialize) -> String {
    hex::encode(&Sha256::digest(serde_json::to_vec(value).expect("hashed values hold no maps"))[..16])
}

fn bounded(text: &str) -> String {
    if text.len() <= LONGEST_TEXT { text.to_owned() } else { hash(&text) }
}

/// Without letter case, punctuation and the zeros that pad a number: `inv-0012` is `INV 12`.
fn normalise(number: &str) -> String {
    let mut normal = String::new();
    for character in fold::compact(number).chars() {
        if character != '0' || normal.ends_with(|last: char| last.is_ascii_digit()) {
            normal.push(character);
        }
    }
    normal
}

/// `1-12` and `11-2` differ, though both are `112` without punctuation.
fn is_same_number(one: &str, other: &str) -> bool {
    let groups = |number: &str| -> Vec<String> {
        number.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).map(normalise).collect()
    };
    let is_regrouped = || {
        let (one, other) = (groups(one), groups(other));
        one.len() == other.len() && one != other
    };
    normalise(one) == normalise(other) && !is_regrouped()
}

impl Fingerprint {
    pub(crate) fn of(document: DocumentRef, invoice: &Invoice, supplier: &Supplier) -> Option<Fingerprint> {
        let (number, date) = (bounded(invoice.invoice_number.as_ref()?), invoice.issue_date?);
        let line = |item: &crate::Item| {
            let product = item.product_code.as_ref().or(item.description.as_ref()).map(|text| fold::phrase(text));
            (product, [item.quantity, item.line_total].map(|number| number.map(|number| number.normalize())))
        };
        let mut lines: Vec<_> = invoice.items.iter().map(line).collect();
        lines.sort();
        let total = invoice.grand_total.or(invoice.amount_due).map(|total| total.normalize());
        let direction = invoice.direction();

        // Its own name comes first and its contract's second, because those two make keys.
        let mut names = supplier.identity.names.clone();
        if let Some(at) = names.iter().skip(1).position(|name| *name == fold::compact(&supplier.name)) {
            names.swap(1, at + 1);
        }
        let names = names.iter().take(MOST_HANDLES).map(|name| bounded(name)).collect();
        let tax_ids = supplier.identity.tax_ids.iter().filter(|id| id.number().len() <= LONGEST_TEXT);
        let is_correction = invoice.purpose == Some(Purpose::Correction);
        Some(Fingerprint {
            document,
            supplier: Identity { names, tax_ids: tax_ids.take(MOST_HANDLES).cloned().collect() },
            content: (!lines.is_empty()).then(|| hash(&(date, direction, &invoice.currency, total, lines))),
            corrects: is_correction.then(|| invoice.corrects.as_deref().map_or_else(|| number.clone(), bounded)),
            direction,
            number,
            date,
            is_lookalike: false,
        })
    }

    pub(crate) fn marked_as_lookalike(self, is_lookalike: bool) -> Fingerprint {
        Fingerprint { is_lookalike, ..self }
    }

    /// The same whenever this file of this invoice is checked, against whatever terms.
    pub fn invoice_key(&self) -> String {
        hash(&(
            &self.document.id,
            self.supplier.names.first(),
            self.direction,
            normalise(&self.number),
            self.date.year(),
        ))
    }

    pub fn is_correction(&self) -> bool {
        self.corrects.is_some()
    }

    /// `name` is compact, and may be a tax id.
    pub(crate) fn is_from(&self, name: &str) -> bool {
        self.supplier.names.iter().any(|own| own == name)
            || TaxId::parse(name).is_some_and(|id| self.supplier.tax_ids.iter().any(|own| own.is_same(&id)))
    }

    /// The keys under which earlier copies are found, and under which this invoice is claimed.
    pub fn claim_keys(&self) -> Vec<String> {
        let mut keys = self.number_keys();
        keys.extend(self.content_key().filter(|_| !self.is_lookalike));
        keys
    }

    /// Several, because a copy may lack the tax id or use another name.
    pub(crate) fn number_keys(&self) -> Vec<String> {
        let tax_id = self.supplier.tax_ids.first().map(|id| id.number());
        let handles: BTreeSet<&str> = self.supplier.names.iter().take(2).map(String::as_str).chain(tax_id).collect();
        let number = normalise(&self.number);
        handles.into_iter().map(|handle| hash(&(handle, self.direction, &number, self.date.year()))).collect()
    }

    pub(crate) fn content_key(&self) -> Option<String> {
        self.content.clone()
    }

    /// The number that it replaces, in the form of [`Fingerprint::normal_number`].
    pub(crate) fn corrected_number(&self) -> Option<String> {
        self.corrects.as_deref().map(normalise)
    }

    pub(crate) fn normal_number(&self) -> String {
        normalise(&self.number)
    }

    fn is_comparable(&self, other: &Fingerprint) -> bool {
        self.direction == other.direction && self.supplier.is_same(&other.supplier)
    }

    pub(crate) fn has_number_of(&self, other: &Fingerprint) -> bool {
        self.is_comparable(other)
            && self.date.year() == other.date.year()
            && is_same_number(&self.number, &other.number)
    }

    /// A correction is no copy of what it corrects, but it can itself be sent twice.
    pub(crate) fn is_copy_of(&self, other: &Fingerprint) -> bool {
        self.has_number_of(other)
            && match (&self.corrects, &other.corrects) {
                (None, None) => true,
                (Some(_), Some(_)) => self.content == other.content,
                _ => false,
            }
    }

    pub(crate) fn looks_like(&self, other: &Fingerprint) -> bool {
        self.is_comparable(other) && !self.has_number_of(other) && self.corrects.is_none() && other.corrects.is_none()
    }

    pub(crate) fn replaces(&self, other: &Fingerprint) -> bool {
        let Some(corrected) = &self.corrects else { return false };
        let is_later = other.corrects.is_none() || (self.date, &self.document) > (other.date, &other.document);
        let is_named = is_same_number(corrected, &other.number) || self.has_number_of(other);
        self.is_comparable(other) && is_named && is_later && self.date >= other.date
    }
}
