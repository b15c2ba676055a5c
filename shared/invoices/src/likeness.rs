//! Lines that no key matches to a product: which products are like them, and whether a proposed match can be trusted.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use vouch_documents::{fold, quote};

use crate::product::KeyKind;
use crate::unit::Conversion;
use crate::{Direction, InvoiceMatches, LineMatch, Product, ProductList, Reading, ReadingStatus, Terms};

/// From this Jaro-Winkler similarity on, two words are spellings of one.
const SAME_WORD: f64 = 0.92;
/// The share of words that a line and its product must have in common.
const LEAST_LIKENESS: f64 = 0.6;

/// It has no price, so that none can sway the choice, and equal lines of many invoices are one question.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenLine {
    pub product_code: Option<String>,
    pub description: Option<String>,
    pub unit: Option<String>,
    pub supplier: String,
    /// The indexes of the supplier's catalogs, each with the supplier's index in it.
    pub sections: Vec<(usize, usize)>,
    pub contracts: Vec<String>,
}

/// The billed lines without a product, each with its index.
pub fn open_lines(terms: &Terms, reading: &Reading, matches: &InvoiceMatches) -> Vec<(usize, OpenLine)> {
    let bill = reading
        .invoice
        .as_ref()
        .filter(|invoice| reading.status == ReadingStatus::Verified && invoice.direction() == Direction::Bill);
    let Some(invoice) = bill else { return Vec::new() };
    let supplier = terms.supplier_of(invoice);
    let lines = invoice.items.iter().zip(matches).enumerate().filter(|(_, (item, found))| {
        let is_billed = !item.informative && item.line_total.is_none_or(|total| total > 0.into());
        is_billed
            && !matches!(found, LineMatch::Product(_))
            && item.description.is_some()
            && !supplier.sections.is_empty()
    });
    let open = lines.map(|(index, (item, _))| {
        let line = OpenLine {
            product_code: item.product_code.clone(),
            description: item.description.clone(),
            unit: item.unit.clone(),
            supplier: supplier.name.clone(),
            sections: supplier.sections.iter().map(|section| (section.catalog, section.supplier)).collect(),
            contracts: supplier.contracts.iter().map(|contract| contract.document.id.clone()).collect(),
        };
        (index, line)
    });
    open.collect()
}

/// A text's words, and apart from them its numbers: `M8x40` is `m`, `x`, 8 and 40.
pub struct Wording {
    words: BTreeSet<String>,
    numbers: Vec<String>,
}

impl Wording {
    pub fn of(text: &str) -> Wording {
        let folded = fold::letters(text);
        let runs = |is_part: fn(char) -> bool| {
            folded.split(move |c| !is_part(c)).filter(|run| !run.is_empty()).map(str::to_owned)
        };
        Wording { words: runs(char::is_alphabetic).collect(), numbers: runs(char::is_numeric).collect() }
    }

    /// Those of its words that `other` has in no spelling or abbreviation.
    fn beyond(&self, other: &Wording) -> usize {
        let is_like = |one: &str, another: &str| {
            one == another
                || one.len().min(another.len()) >= 3
                    && (one.starts_with(another)
                        || another.starts_with(one)
                        || strsim::jaro_winkler(one, another) >= SAME_WORD)
        };
        self.words.iter().filter(|word| !other.words.iter().any(|own| is_like(word, own))).count()
    }

    /// From 0 to 1.
    pub fn likeness(&self, other: &Wording) -> f64 {
        let strange = |one: &Wording, another: &Wording| {
            one.beyond(another) + one.numbers.iter().filter(|number| !another.numbers.contains(number)).count()
        };
        let all = self.words.len() + self.numbers.len() + other.words.len() + other.numbers.len();
        1.0 - (strange(self, other) + strange(other, self)) as f64 / all.max(1) as f64
    }
}

pub fn find_product<'a>(lists: &'a [ProductList], code: &str) -> Option<Product<'a>> {
    let code = KeyKind::Code.normalise(code)?;
    lists
        .iter()
        .flat_map(ProductList::iter)
        .find(|product| KeyKind::Code.normalise(product.code).as_ref() == Some(&code))
}

impl OpenLine {
    /// Why a person should confirm that this line bills `product`.
    pub fn doubt(&self, product: Product, lists: &[ProductList]) -> Option<String> {
        let (own, listed) =
            (Wording::of(self.description.as_deref().unwrap_or_default()), Wording::of(product.description));
        let likeness = own.likeness(&listed);
        let is_rival =
            |other: &Product| other.code != product.code && own.likeness(&Wording::of(other.description)) >= likeness;
        let has_same_code = self.product_code.as_ref().map(|code| fold::compact(code) == fold::compact(product.code));
        Some(match () {
            () if Conversion::between(self.unit.as_deref(), product.unit).is_none() => "their units differ".into(),
            () if has_same_code == Some(false) => "the line has another code".into(),
            () if own.numbers != listed.numbers => "the numbers in their descriptions differ".into(),
            // A word more on each side, as in `red` and `blue`, tells two products apart.
            () if likeness < LEAST_LIKENESS || own.beyond(&listed) > 0 && listed.beyond(&own) > 0 => {
                "their descriptions differ".into()
            }
            () => format!("{} fits as well", quote(lists.iter().flat_map(ProductList::iter).find(is_rival)?.code)),
        })
    }
}

impl Terms {
    /// The products that these contracts price, each in a sentence.
    pub fn statements(&self, contracts: &[String]) -> Vec<String> {
        let own = self.contracts.iter().filter(|contract| contracts.contains(&contract.document.id));
        let priced = own.flat_map(|contract| {
            contract.prices.iter().flat_map(|(code, prices)| prices.iter().map(move |price| (code, price)))
        });
        priced.map(|(code, price)| format!("{code} has an agreed price ({})", price.source_id)).collect()
    }
}
