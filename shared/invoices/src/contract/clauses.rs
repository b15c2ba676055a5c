//! Finds the passages of a contract in prose that may hold terms, and checks the terms that a model quotes from them.

use std::collections::BTreeSet;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_documents::listing::{Listing, Printed, has_id, has_words};
use vouch_documents::{Region, date, fold, quote};

use crate::Currency;
use crate::currency::CurrencyMark;
use crate::read::vocabulary::{Label, sense};

/// The parties are named at the start.
const OPENING_LINES: usize = 15;
/// How many lines a quoted clause may run over.
const CLAUSE_LINES: usize = 5;
/// A discount that hangs on one of these is not one on every line.
const CONDITIONS: &str = "if when provided unless except exceed exceeds exceeding above over within only wenn sofern falls soweit ab \
    innerhalb nur ausser si lorsque sauf dela indien mits boven binnen salvo superior superiores qualora oltre entro eger halinde uzeri";
const BEFORE_COUNTS: &str = "from least over above than per ab je pro mindestens partir par vanaf desde por da oltre";
const DAYS: &str = "day days tag tage tagen jour jours dag dagen dia dias giorno giorni gun net";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    Supplier,
    SupplierId,
    Currency,
    ValidFrom,
    ValidTo,
    DiscountPercent,
    PriceTolerancePercent,
    PaymentDays,
    Price,
    ExchangeRate,
    AllowedCharge,
    NoOtherCharges,
    /// It bears on prices, and fits none of the others.
    Other,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ClauseClaims {
    terms: Vec<Claim>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Claim {
    term: Term,
    line: usize,
    quote: String,
    value: String,
    name: String,
    min_quantity: String,
    base_quantity: String,
}

/// A term, and the words that state it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Clause {
    pub term: Term,
    pub value: String,
    /// The product's code, the rate's currency or the charge's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_quantity: Option<Decimal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_quantity: Option<Decimal>,
    pub quote: String,
    pub place: Region,
}

pub struct ContractText(pub Listing);

fn has_any(text: &str, words: &str) -> bool {
    fold::words(text).iter().any(|word| words.split(' ').any(|known| known == word))
}

impl ContractText {
    /// The opening, and each line with a figure or a word about money, with its neighbours.
    pub fn passages(&self) -> Vec<usize> {
        let is_relevant = |line: usize| {
            // The number of a section is no figure.
            let text = self.0.text(line).trim_start_matches(|c: char| !c.is_alphabetic());
            text.contains(|c: char| c.is_ascii_digit())
                || Label::of(text).has(sense!(PRICE | DISCOUNT | CHARGE | CURRENCY | DUE | LEGAL_FORM))
        };
        let relevant: BTreeSet<usize> =
            self.0.all().into_iter().filter(|line| is_relevant(*line)).flat_map(|line| line - 1..=line + 1).collect();
        self.0.all().into_iter().filter(|line| *line <= OPENING_LINES || relevant.contains(line)).collect()
    }

    /// The clauses and what is in doubt about them, or what is false. `shown` are the lines that the model saw.
    pub fn check(&self, claims: &ClauseClaims, shown: &[usize]) -> Result<(Vec<Clause>, Vec<String>), Vec<String>> {
        let (mut clauses, mut doubts, mut errors, mut cited) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, claim) in claims.terms.iter().enumerate() {
            match self.ground(claim, shown, &mut doubts) {
                Ok((clause, last)) => {
                    cited.push(claim.line..=last);
                    clauses.push(clause);
                }
                Err(cause) => errors.push(format!("terms[{index}].{cause}")),
            }
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        for line in shown {
            let is_claimed = |number: &Printed| {
                let states =
                    |clause: &Clause| clause.term == Term::Other || clause.value.parse() == Ok(number.value.abs());
                clauses.iter().zip(&cited).any(|(clause, lines)| lines.contains(line) && states(clause))
            };
            if let Some(number) = self.telling_numbers(*line).iter().find(|number| !is_claimed(number)) {
                errors.push(format!("terms: {} on line {line} looks like a term, and is missing", number.value));
            }
        }
        if errors.is_empty() { Ok((clauses, doubts)) } else { Err(errors) }
    }

    /// A discount's percentage, and an amount beside a product code.
    fn telling_numbers(&self, line: usize) -> Vec<Printed> {
        let text = self.0.text(line);
        let label = Label::of(text);
        let is_code = |word: &str| {
            word.len() >= 4
                && word.contains(|c: char| c.is_ascii_digit())
                && word.starts_with(|c: char| c.is_ascii_uppercase())
        };
        let is_discount = label.has(sense!(DISCOUNT)) && !label.has(sense!(ASIDE | TAX));
        let is_price = text.split_whitespace().any(is_code) && !label.has(sense!(ASIDE));
        let is_telling = |number: &Printed| {
            number.span.start > 0 && (is_discount && number.is_percent || is_price && number.is_money())
        };
        self.0.numbers_in(text).into_iter().filter(is_telling).collect()
    }

    /// Also gives the last line of the quote.
    fn ground(&self, claim: &Claim, shown: &[usize], doubts: &mut Vec<String>) -> Result<(Clause, usize), String> {
        let Claim { term, line, quote: quoted, .. } = claim;
        let first =
            self.0.line(*line).filter(|_| shown.contains(line)).ok_or(format!("line: there is no line {line}"))?;
        let last = (*line..line + CLAUSE_LINES).find(|last| self.0.has_text(*line..=*last, quoted));
        let last = last.ok_or_else(|| format!("quote: {} does not begin on line {line}", quote(quoted)))?;
        // Values come from the page's own spelling, which the quote may have changed.
        let text = (*line..=last).map(|line| self.0.text(line)).collect::<Vec<_>>().join(" ");
        let absent = |field: &str, claimed: &str| format!("{field}: {} is not in the quoted clause", quote(claimed));
        let number = |field: &str, claimed: &str| {
            let found = self
                .0
                .find_number(&text, claimed)
                .into_iter()
                .find(|number| has_words(quoted, &text[number.span.clone()]));
            found.ok_or_else(|| absent(field, claimed))
        };
        let optional = |field, claimed: &str| {
            Some(claimed)
                .filter(|claimed| !["", "0", "1"].contains(&claimed.trim()))
                .map(|claimed| number(field, claimed).map(|number| number.value))
                .transpose()
        };
        let currency = |field, claimed: &str| {
            let named = Currency::from_code(claimed).filter(|currency| CurrencyMark::naming(&text, currency).is_some());
            named.map(|currency| currency.to_string()).ok_or_else(|| absent(field, claimed))
        };
        let (claimed, name) = (claim.value.trim(), claim.name.trim());
        let mut doubt = |cause: &str| doubts.push(format!("{}: {cause}: {}", first.region.position(), quote(quoted)));
        let value = match term {
            Term::Supplier | Term::SupplierId if has_words(quoted, claimed) => claimed.to_owned(),
            Term::Supplier | Term::SupplierId => return Err(absent("value", claimed)),
            Term::Currency => currency("value", claimed)?,
            Term::ValidFrom | Term::ValidTo => {
                let day = date::parse_iso(claimed).map_err(|_| "value: a date must be written as YYYY-MM-DD")?;
                match self.0.find_date(&text, day) {
                    Err(date::DateError::Ambiguous) => doubt("the day or the month may come first"),
                    found => found.map_err(|_| absent("value", claimed))?,
                }
                day.to_string()
            }
            Term::NoOtherCharges if Label::of(&text).has(sense!(CHARGE)) => String::new(),
            Term::NoOtherCharges => return Err("quote: the clause does not speak of charges".into()),
            Term::Other => {
                doubt("the rules cannot apply this clause");
                String::new()
            }
            _ => {
                let found = number("value", claimed)?;
                let is_percent = matches!(term, Term::DiscountPercent | Term::PriceTolerancePercent);
                if found.is_percent != is_percent || *term == Term::PaymentDays && !has_any(&text, DAYS) {
                    return Err(format!("value: {} is another kind of number", quote(claimed)));
                }
                found.value.abs().to_string()
            }
        };
        let sentence = self.sentence(*line, last, quoted);
        let label = Label::of(&sentence);
        if *term == Term::DiscountPercent
            && (!label.has(sense!(DISCOUNT)) || label.has(sense!(ASIDE)) || has_any(&sentence, CONDITIONS))
        {
            doubt("this may be no discount on every line");
        }
        if (*line..=last).any(|line| self.0.is_doubtful(line, claimed) || self.0.is_doubtful(line, name)) {
            doubt("it is hard to make out");
        }
        let name = match term {
            Term::Price if has_id(&text, name) => Some(name.to_owned()),
            Term::AllowedCharge if has_words(&text, name) => Some(name.to_owned()),
            Term::Price | Term::AllowedCharge => return Err(absent("name", name)),
            Term::ExchangeRate => Some(currency("name", name)?),
            _ => None,
        };
        let (min_quantity, base_quantity) =
            (optional("min_quantity", &claim.min_quantity)?, optional("base_quantity", &claim.base_quantity)?);
        if *term == Term::Price {
            self.check_pairing(*line..=last, name.as_deref().unwrap_or_default(), &value)?;
            if min_quantity.or(base_quantity).is_none()
                && let Some(count) = self.count_in(&text)
            {
                return Err(format!(
                    "min_quantity: the clause speaks of {count} units; if that is no tier and no base_quantity, the term is other"
                ));
            }
        }
        Ok((
            Clause {
                term: *term,
                value,
                name,
                min_quantity,
                base_quantity,
                quote: quoted.clone(),
                place: first.region,
            },
            last,
        ))
    }

    /// A quantity that a price depends on, as in `from 50` or `per 100`.
    fn count_in(&self, text: &str) -> Option<Decimal> {
        let is_count = |number: &Printed| {
            let (before, after) = (
                text[..number.span.start].split_whitespace().next_back().unwrap_or_default(),
                &text[number.span.end..],
            );
            number.value.scale() == 0
                && number.value > Decimal::ONE
                && (has_any(before, BEFORE_COUNTS) || before.ends_with(['≥', '>']) || after.starts_with('+'))
        };
        self.0.numbers_in(text).into_iter().find(is_count).map(|number| number.value)
    }

    /// A quote over two rows of a table could give one product the other's price.
    fn check_pairing(&self, lines: std::ops::RangeInclusive<usize>, code: &str, price: &str) -> Result<(), String> {
        let is_priced = |line: &usize| self.0.numbers_in(self.0.text(*line)).iter().any(Printed::is_money);
        let mut own = lines.filter(|line| has_id(self.0.text(*line), code)).filter(is_priced).peekable();
        let fits = own.peek().is_none()
            || own.any(|line| {
                self.0.numbers_in(self.0.text(line)).iter().any(|number| price.parse() == Ok(number.value))
            });
        if fits { Ok(()) } else { Err(format!("value: the line of {} has another price", quote(code))) }
    }

    /// The whole sentences that a quote is from, since it may leave a condition out.
    fn sentence(&self, first: usize, last: usize, quoted: &str) -> String {
        let around = (first.saturating_sub(1)..=last + 1).map(|line| self.0.text(line)).collect::<Vec<_>>().join(" ");
        let own = around.split(". ").find(|sentence| has_words(sentence, quoted));
        own.unwrap_or(&around).to_owned()
    }
}
