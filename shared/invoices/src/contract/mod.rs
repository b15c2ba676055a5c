//! Reads a contract's terms from JSON.

mod clauses;
mod prose;

use std::collections::BTreeMap;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use vouch_documents::date::DateStyle;
use vouch_documents::json::Value;
use vouch_documents::number::{self, NumberStyle};
use vouch_documents::{Content, Fault, Format, Place, Region, decode_text, fold, quote};

pub use self::clauses::{Clause, ClauseClaims, ContractText};
pub use self::prose::ContractReading;
use crate::currency::CurrencyMark;
use crate::product::KeyKind;
use crate::{Currency, DocumentRef, InputError, Party, Period, Price, SourceId};

const TERMS: &str = "supplier supplier_ids aliases currency valid_from valid_to discount_percent prices \
                     exchange_rates allowed_charges price_tolerance_percent payment_days";
const PRICE_TERMS: &str = "product_code unit_price min_quantity base_quantity unit currency valid_from valid_to";
const RATE_TERMS: &str = "currency rate valid_from valid_to";
/// A price or a rate may carry these too. Any other key there could be a condition, so it is refused.
const REMARKS: &str = "name description note notes comment comments remark remarks id";
/// From this Jaro-Winkler similarity on, an unknown key is taken for a misspelt term.
const MISSPELT: f64 = 0.9;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contract {
    pub document: DocumentRef,
    pub supplier: Party,
    pub currency: Option<Currency>,
    pub period: Period,
    pub discount_percent: Option<Decimal>,
    /// By normalised product code.
    pub prices: BTreeMap<String, Vec<Price>>,
    pub exchange_rates: Vec<ContractRate>,
    /// `None` if the contract says nothing of charges. An empty list allows none.
    pub allowed_charges: Option<Vec<AllowedCharge>>,
    pub price_tolerance_percent: Option<Decimal>,
    pub payment_days: Option<u16>,
    pub warnings: Vec<String>,
    /// Where each term stands in a contract in prose.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub places: Places,
}

type Places = BTreeMap<String, Region>;

fn cite(document: &DocumentRef, places: &Places, term: &str) -> SourceId {
    document
        .cite(format_args!("term={term}{}", places.get(term).map(|region| format!("&{region}")).unwrap_or_default()))
}

impl Contract {
    pub(crate) fn cite(&self, term: &str) -> SourceId {
        cite(&self.document, &self.places, term)
    }
}

/// One unit of `currency` is worth `rate` units of the contract's currency.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContractRate {
    pub currency: Currency,
    pub rate: Decimal,
    pub period: Period,
    pub source_id: SourceId,
}

/// The most that one invoice may charge under this name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AllowedCharge {
    pub name: String,
    pub amount: Decimal,
    pub source_id: SourceId,
}

/// `None` for a contract in prose.
pub fn read_contract(document: &DocumentRef, content: &Content) -> Option<Result<Contract, InputError>> {
    Some(read_json(document, &json_text(content)?, &Places::new()).map_err(|fault| InputError::new(document, fault)))
}

fn read_json(document: &DocumentRef, text: &str, places: &Places) -> Result<Contract, Fault> {
    let root = Value::parse(text)?;
    let mut reader = Reader { document, places, numbers: NumberStyle::assuming_point(), dates: DateStyle::default() };
    reader.observe(root, 0);
    reader.contract(&Object::of(root, TERMS)?)
}

fn json_text(content: &Content) -> Option<std::borrow::Cow<'_, str>> {
    match content {
        Content::Plain(bytes) if Format::of(bytes).ok()? == Format::Json => Some(decode_text(bytes)),
        _ => None,
    }
}

/// `term` is a key, with an index if its value has parts: `prices[3]`.
pub(crate) fn locate(content: &Content, term: &str) -> Option<Place> {
    if let Some(region) = Region::in_fragment(term) {
        return Place::on(&content.pages().ok()?, region);
    }
    let text = json_text(content)?;
    let terms = Object::of(Value::parse(&text).ok()?, TERMS).ok()?;
    let value = match term.strip_suffix(']').and_then(|term| term.split_once('[')) {
        Some((key, index)) => *parts(terms.get(key)?).get(index.parse::<usize>().ok()?)?,
        None => terms.get(term)?,
    };
    Some(Place::of(&text, value.span()))
}

fn parts(value: Value) -> Vec<Value> {
    let members = || Some(value.as_object()?.into_iter().map(|(_, member)| member).collect());
    value.as_array().or_else(members).unwrap_or_default()
}

struct Object<'a> {
    whole: Value<'a>,
    members: Vec<(&'static str, Value<'a>)>,
    skipped: Vec<String>,
}

impl<'a> Object<'a> {
    fn of(whole: Value<'a>, keys: &'static str) -> Result<Self, Fault> {
        let (mut members, mut skipped): (Vec<(&str, Value)>, _) = Default::default();
        for (key, value) in whole.as_object().ok_or_else(|| whole.fault("an object is expected here"))? {
            let spelling = fold::compact(&key);
            let is_key = |known: &&str| known.bytes().filter(|byte| *byte != b'_').eq(spelling.bytes());
            match keys.split(' ').find(is_key) {
                Some(known) if members.iter().any(|(seen, _)| *seen == known) => {
                    return Err(value.fault(format!("{known} is given twice")));
                }
                Some(known) => members.push((known, value)),
                None if REMARKS.split(' ').any(|remark| is_key(&remark)) => {}
                None if keys == TERMS && !resembles_term(&spelling) => Vec::push(&mut skipped, key),
                None => {
                    let known = keys.replace(' ', ", ");
                    return Err(value.fault(format!("the key {} is not one of: {known}", quote(&key))));
                }
            }
        }
        Ok(Object { whole, members, skipped })
    }

    fn get(&self, key: &str) -> Option<Value<'a>> {
        let found = self.members.iter().find(|(name, _)| *name == key);
        found.map(|(_, value)| *value).filter(|value| !value.is_null() && value.raw() != "\"\"")
    }

    fn optional<T>(&self, key: &str, read: impl FnOnce(Value) -> Result<T, String>) -> Result<Option<T>, Fault> {
        self.get(key).map(|value| named(key, value, read)).transpose()
    }

    fn required<T>(&self, key: &str, read: impl FnOnce(Value) -> Result<T, String>) -> Result<T, Fault> {
        self.optional(key, read)?.ok_or_else(|| self.whole.fault(format!("{key} is missing")))
    }

    /// A single value is a list of one.
    fn list(&self, key: &str) -> Vec<Value<'a>> {
        self.get(key).map(|value| value.as_array().unwrap_or_else(|| vec![value])).unwrap_or_default()
    }
}

fn resembles_term(spelling: &str) -> bool {
    // Many remarks begin with `supplier`, as in `supplier_contact`.
    let terms = TERMS.split(' ').skip(2).map(fold::compact);
    let is_close = |term: String| {
        strsim::jaro_winkler(&term, spelling) >= MISSPELT || (spelling.len() > 4 && term.contains(spelling))
    };
    spelling == "supplierid" || terms.into_iter().any(is_close)
}

fn named<T>(key: &str, value: Value, read: impl FnOnce(Value) -> Result<T, String>) -> Result<T, Fault> {
    read(value).map_err(|cause| value.fault(format!("{key} {} {cause}", quote(value.raw().trim_matches('"')))))
}

fn text(value: Value) -> Result<String, String> {
    let text = value.as_string().or_else(|| value.as_number().map(str::to_owned)).ok_or("is not text")?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or_else(|| "is empty".into())
}

fn currency(value: Value) -> Result<Currency, String> {
    let text = text(value)?;
    Currency::from_code(&text).or_else(|| CurrencyMark::parse(&text)?.currency()).ok_or("is not a currency".into())
}

struct Reader<'a> {
    document: &'a DocumentRef,
    places: &'a Places,
    numbers: NumberStyle,
    dates: DateStyle,
}

impl Reader<'_> {
    /// Learns how the contract writes numbers and dates, from the values of terms only.
    fn observe(&mut self, value: Value, depth: u8) {
        for (key, member) in value.as_object().unwrap_or_default() {
            let key = fold::compact(&key);
            match member.as_string() {
                Some(date) if key.starts_with("valid") => self.dates.observe(&date),
                Some(number) if ["price", "percent", "rate"].iter().any(|end| key.ends_with(end)) => {
                    self.numbers.observe(CurrencyMark::split(&number).0);
                }
                None if depth == 0 => parts(member).into_iter().for_each(|part| self.observe(part, 1)),
                _ => {}
            }
        }
    }

    fn contract(&self, terms: &Object) -> Result<Contract, Fault> {
        let texts = |key| terms.list(key).into_iter().map(|value| named(key, value, text)).collect::<Result<_, _>>();
        let names = [vec![terms.required("supplier", text)?], texts("aliases")?].concat();
        let days = |value: Value| {
            let days = Some(self.amount(value)?).filter(Decimal::is_integer).and_then(|days| days.try_into().ok());
            days.ok_or_else(|| "is not a number of days".to_owned())
        };
        let skipped =
            |key: &String| format!("{}: {} is not a known term, and was skipped", self.document.id, quote(key));
        Ok(Contract {
            document: self.document.clone(),
            supplier: Party { names, tax_ids: texts("supplier_ids")? },
            currency: terms.optional("currency", currency)?,
            period: self.period(terms)?,
            discount_percent: terms.optional("discount_percent", |value| self.percent(value))?,
            prices: self.prices(terms)?,
            exchange_rates: self.rates(terms)?,
            allowed_charges: terms.get("allowed_charges").map(|charges| self.charges(charges)).transpose()?,
            price_tolerance_percent: terms.optional("price_tolerance_percent", |value| self.percent(value))?,
            payment_days: terms.optional("payment_days", days)?,
            places: self.places.clone(),
            warnings: terms.skipped.iter().take(20).map(skipped).collect(),
        })
    }

    fn prices(&self, terms: &Object) -> Result<BTreeMap<String, Vec<Price>>, Fault> {
        let mut prices: BTreeMap<String, Vec<Price>> = BTreeMap::new();
        for (index, value) in terms.list("prices").into_iter().enumerate() {
            let entry = Object::of(value, PRICE_TERMS)?;
            let code = |value: Value| KeyKind::Code.normalise(&text(value)?).ok_or("is not a code".into());
            prices.entry(entry.required("product_code", code)?).or_default().push(Price {
                amount: entry.required("unit_price", |value| self.amount(value))?,
                base_quantity: entry.optional("base_quantity", |value| self.positive(value))?,
                unit: entry.optional("unit", text)?,
                currency: entry.optional("currency", currency)?,
                min_quantity: entry.optional("min_quantity", |value| self.amount(value))?,
                period: self.period(&entry)?,
                source_id: cite(self.document, self.places, &format!("prices[{index}]")),
            });
        }
        Ok(prices)
    }

    fn rates(&self, terms: &Object) -> Result<Vec<ContractRate>, Fault> {
        let read = |(index, value)| {
            let entry = Object::of(value, RATE_TERMS)?;
            Ok(ContractRate {
                currency: entry.required("currency", currency)?,
                rate: entry.required("rate", |value| self.positive(value))?,
                period: self.period(&entry)?,
                source_id: cite(self.document, self.places, &format!("exchange_rates[{index}]")),
            })
        };
        terms.list("exchange_rates").into_iter().enumerate().map(read).collect()
    }

    fn charges(&self, charges: Value) -> Result<Vec<AllowedCharge>, Fault> {
        let members = charges.as_object().ok_or_else(|| charges.fault("allowed_charges must map names to amounts"))?;
        let read = |(index, (name, value)): (usize, (String, Value))| {
            let amount = named("the allowed charge", value, |value| self.amount(value))?;
            Ok(AllowedCharge {
                name,
                amount,
                source_id: cite(self.document, self.places, &format!("allowed_charges[{index}]")),
            })
        };
        members.into_iter().enumerate().map(read).collect()
    }

    fn period(&self, object: &Object) -> Result<Period, Fault> {
        let date =
            |value: Value| -> Result<Date, String> { self.dates.parse(&text(value)?).map_err(|e| e.to_string()) };
        let period = Period::new(object.optional("valid_from", date)?, object.optional("valid_to", date)?);
        period.map_err(|cause| object.get("valid_to").unwrap_or(object.whole).fault(cause))
    }

    fn amount(&self, value: Value) -> Result<Decimal, String> {
        let parsed = match value.as_number() {
            Some(digits) => number::parse_exact(digits),
            None => self.numbers.parse(CurrencyMark::split(text(value)?.trim_matches('%')).0),
        };
        Some(parsed.map_err(|error| error.to_string())?).filter(|n| *n >= Decimal::ZERO).ok_or("is negative".into())
    }

    fn positive(&self, value: Value) -> Result<Decimal, String> {
        Some(self.amount(value)?).filter(|number| !number.is_zero()).ok_or("is not above zero".into())
    }

    fn percent(&self, value: Value) -> Result<Decimal, String> {
        Some(self.amount(value)?).filter(|percent| *percent <= Decimal::ONE_HUNDRED).ok_or("is above 100".into())
    }
}
