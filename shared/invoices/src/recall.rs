//! How a line is recognised on a later invoice, so that a reviewer's choice of its product holds there too.

use jiff::civil::Date;

use crate::party::Identity;
use crate::product::KeyKind;
use crate::{InvoiceMatches, Item, LineMatch, MatchedBy, Party, Reading, Terms};

pub struct LineName<'a> {
    pub index: usize,
    pub item: &'a Item,
    pub date: Option<Date>,
    /// The invoice's own name for its supplier, and then the contract's if that differs.
    pub suppliers: Vec<String>,
    pub tax_ids: Vec<String>,
}

impl LineName<'_> {
    /// The same for all spellings of a line. `None` if neither part could tell a product.
    pub fn key(code: Option<&str>, description: Option<&str>) -> Option<[String; 2]> {
        let parts = [(KeyKind::Code, code), (KeyKind::Description, description)];
        let key = parts.map(|(kind, text)| text.and_then(|text| kind.normalise(text)).unwrap_or_default());
        key.iter().any(|part| !part.is_empty()).then_some(key)
    }

    /// For a company that is known to have the supplier's name.
    pub fn may_have_tax_ids(&self, tax_ids: &[String]) -> bool {
        let identity =
            |ids: &[String]| -> Identity { Party { names: self.suppliers.clone(), tax_ids: ids.to_vec() }.identity() };
        identity(&self.tax_ids).is_same(&identity(tax_ids))
    }
}

impl Terms {
    /// The lines whose product a reviewer chose.
    pub fn chosen_lines<'a>(&self, reading: &'a Reading) -> Vec<LineName<'a>> {
        self.name_lines(reading, |_, item| item.matched_code.is_some())
    }

    /// The lines that no code matched.
    pub fn lines_to_recall<'a>(&self, reading: &'a Reading, matches: &InvoiceMatches) -> Vec<LineName<'a>> {
        self.name_lines(reading, |index, item| match &matches[index] {
            LineMatch::Product(product) => product.by == MatchedBy::Description,
            _ => !item.informative,
        })
    }

    fn name_lines<'a>(&self, reading: &'a Reading, is_wanted: impl Fn(usize, &Item) -> bool) -> Vec<LineName<'a>> {
        let Some(invoice) = reading.invoice_to_check() else { return Vec::new() };
        let mut wanted = invoice.items.iter().enumerate().filter(|(index, item)| is_wanted(*index, item)).peekable();
        let Some(supplier) = wanted.peek().map(|_| self.supplier_of(invoice)).filter(|supplier| supplier.has_prices())
        else {
            return Vec::new();
        };
        let party = invoice.supplying_party();
        let mut suppliers: Vec<String> = party.label().map(str::to_owned).into_iter().chain([supplier.name]).collect();
        suppliers.dedup();
        let name = |(index, item)| LineName {
            index,
            item,
            date: invoice.issue_date,
            suppliers: suppliers.clone(),
            tax_ids: party.tax_ids.clone(),
        };
        wanted.map(name).collect()
    }
}
