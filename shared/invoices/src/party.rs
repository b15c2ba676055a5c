//! Who a supplier is.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_documents::fold;

/// A company as a document names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Party {
    /// The legal name first, then trading names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tax_ids: Vec<String>,
}

impl Party {
    /// From a catalog, whose supplier column may hold a name or a tax id.
    pub(crate) fn from_cells(name: &str, tax_id: &str) -> Party {
        let list = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty()).into_iter().collect();
        let digits = name.bytes().filter(u8::is_ascii_digit).count();
        let is_tax_id = tax_id.is_empty() && digits >= 7 && fold::compact(name).len() <= digits + 7;
        Party { names: list(name), tax_ids: list(if is_tax_id { name } else { tax_id }) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.names.is_empty() && self.tax_ids.is_empty()
    }

    pub(crate) fn label(&self) -> Option<&str> {
        self.names.first().or(self.tax_ids.first()).map(String::as_str)
    }

    pub(crate) fn identity(&self) -> Identity {
        let mut tax_ids: Vec<TaxId> = self.tax_ids.iter().filter_map(|id| TaxId::parse(id)).collect();
        tax_ids.sort_by_key(|id| id.country().is_empty());
        let names = self.names.iter().map(|name| fold::compact(name)).filter(|name| !name.is_empty()).collect();
        Identity { names, tax_ids }
    }
}

/// A party in normalised form. VAT ids come before national tax numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub names: Vec<String>,
    pub tax_ids: Vec<TaxId>,
}

impl Identity {
    /// Two identities of one company have at least one of these in common.
    pub fn handles(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str).chain(self.tax_ids.iter().map(TaxId::number))
    }

    /// By a tax id, else by a name unless the tax ids show two companies.
    pub fn is_same(&self, other: &Identity) -> bool {
        let any_pair = |holds: fn(&TaxId, &TaxId) -> bool| {
            self.tax_ids.iter().any(|own| other.tax_ids.iter().any(|other| holds(own, other)))
        };
        any_pair(TaxId::is_same)
            || (self.names.iter().any(|name| other.names.contains(name)) && !any_pair(TaxId::is_comparable))
    }

    pub fn absorb(&mut self, other: &Identity) {
        let names: Vec<_> = other.names.iter().filter(|name| !self.names.contains(name)).cloned().collect();
        let tax_ids: Vec<_> = other.tax_ids.iter().filter(|id| !self.tax_ids.contains(id)).cloned().collect();
        self.names.extend(names);
        self.tax_ids.extend(tax_ids);
    }
}

/// A tax id in upper case, without spaces or punctuation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TaxId(String);

impl TaxId {
    /// `None` for the words and the placeholders, such as `11111111111` in Turkey, that stand in for an id.
    pub(crate) fn parse(text: &str) -> Option<TaxId> {
        let id = fold::compact(text).to_ascii_uppercase();
        let id = ["MWST", "MVA", "TVA", "IVA"].iter().find_map(|suffix| id.strip_suffix(suffix)).unwrap_or(&id);
        let id = TaxId(id.to_owned());
        let first_digit = id.0.bytes().find(u8::is_ascii_digit)?;
        let is_placeholder = id.country().is_empty() && id.0.bytes().all(|byte| byte == first_digit) && id.0.len() > 10;
        let is_zero = id.number().bytes().all(|byte| byte == b'0');
        (!is_placeholder && !is_zero).then_some(id)
    }

    fn country(&self) -> &str {
        self.0.get(..2).filter(|prefix| prefix.bytes().all(|byte| byte.is_ascii_alphabetic())).unwrap_or_default()
    }

    /// The id without its country prefix, which people often leave out.
    pub(crate) fn number(&self) -> &str {
        &self.0[self.country().len()..]
    }

    pub(crate) fn is_same(&self, other: &TaxId) -> bool {
        self == other || (self.number() == other.number() && self.country().is_empty() != other.country().is_empty())
    }

    /// A company has both a VAT id and a national tax number, so only ids of one kind can disagree.
    fn is_comparable(&self, other: &TaxId) -> bool {
        match (self.country(), other.country()) {
            ("", "") => self.0.len() == other.0.len(),
            (one, other) => !one.is_empty() && !other.is_empty(),
        }
    }
}
