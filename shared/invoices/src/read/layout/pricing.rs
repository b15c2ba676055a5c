//! Explains a row's total by the quantity, price, base quantity and discounts that are printed in the row.

use std::ops::Range;

use rust_decimal::Decimal;

use super::table::{Choice, Table, TableLine};
use super::text::{self, Placed};
use super::tokens::Token;
use crate::money::Precision;
use crate::read::role::Role;
use crate::read::vocabulary::{Label, sense};
use crate::unit;

const HUNDRED: Decimal = Decimal::ONE_HUNDRED;
/// Bounds the combinations that are tried for one row.
const MOST_OF_A_KIND: usize = 4;
/// How far from its total a row's other numbers may be, in heights of the type.
const REACH: f32 = 6.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Proof {
    /// The quantity and the price give the total.
    Product,
    /// They do so if the price is for 100 or 1,000 units, which the row does not say.
    ProductOfImpliedBase,
    /// They do so once tax is added.
    ProductWithTax,
    /// They do so only without the discount that the row states.
    ProductBeforeDiscount,
    /// The row has too few numbers to be wrong.
    Amount,
    None,
}

#[derive(Clone, Debug)]
pub(super) struct Priced {
    pub quantity: Option<Placed>,
    pub unit: Option<String>,
    pub price: Option<Placed>,
    pub base: Option<Placed>,
    /// Surcharges less discounts.
    pub change: Decimal,
    pub total: Placed,
    /// What the total is before it was rounded.
    pub exact: Decimal,
    pub tax_percent: Option<Decimal>,
    pub tax_amount: Option<Placed>,
    pub proof: Proof,
}

impl Priced {
    pub fn is_product(&self) -> bool {
        !matches!(self.proof, Proof::Amount | Proof::None)
    }
}

/// One way in which a row's adjustments may act on its amount.
#[derive(Clone, Copy)]
struct Change {
    factor: Decimal,
    amount: Decimal,
    per_unit: Decimal,
}

impl Change {
    const NONE: Change = Change { factor: Decimal::ONE, amount: Decimal::ZERO, per_unit: Decimal::ZERO };

    fn by_amount(amount: Decimal) -> Change {
        Change { amount, ..Change::NONE }
    }

    fn by_percent(percent: Decimal) -> Change {
        Change { factor: Decimal::ONE + percent / HUNDRED, ..Change::NONE }
    }

    fn then(self, next: Change) -> Change {
        Change {
            factor: self.factor * next.factor,
            amount: self.amount + next.amount,
            per_unit: self.per_unit + next.per_unit,
        }
    }

    /// The ways to take one printed number, with the given sign.
    fn ways(token: &Token, sign: Decimal) -> Vec<Change> {
        let Some(value) = token.number().map(|value| value.abs() * sign) else { return Vec::new() };
        let as_percent = (token.mark.is_none() && value.abs() <= HUNDRED).then(|| Change::by_percent(value));
        let as_money = token.amount().map(|_| [Change::by_amount(value), Change { per_unit: value, ..Change::NONE }]);
        as_percent.into_iter().chain(as_money.into_iter().flatten()).collect()
    }
}

struct Band<'a> {
    table: &'a Table<'a>,
    /// The line of the total comes first.
    near: Vec<&'a TableLine<'a>>,
    all: &'a [TableLine<'a>],
}

impl<'a> Band<'a> {
    fn numbers(&self, column: Option<usize>) -> Vec<&'a Token> {
        // A note that runs across the column counts only where the row has no plain number in it.
        let has_own = self.near[0]
            .entries
            .iter()
            .any(|entry| Some(entry.column) == column && entry.is_alone && entry.token.number().is_some());
        let in_column = self.near.iter().enumerate().flat_map(|(at, line)| {
            line.entries.iter().filter(move |entry| {
                Some(entry.column) == column && (entry.is_alone || !has_own && (at == 0 || entry.token.is_money()))
            })
        });
        in_column.map(|entry| entry.token).filter(|token| token.number().is_some()).take(MOST_OF_A_KIND).collect()
    }

    fn numbers_of(&self, role: Role) -> Vec<&'a Token> {
        self.table.having(|own| own == role).into_iter().flat_map(|column| self.numbers(Some(column))).collect()
    }

    fn unit(&self, quantity: Option<usize>) -> Option<String> {
        let columns = self.table.having(|role| role == Role::Unit).into_iter().chain(quantity);
        let mut words =
            columns.flat_map(|column| self.near.iter().take(3).flat_map(move |line| line.tokens_in(column)));
        words.find(|token| token.is_word() && unit::is_known(&token.text)).map(|token| token.text.clone())
    }

    /// Numbers that say what quantity the price is for: in a column of their own, after `per`, or before the row's unit.
    fn bases(&self, choice: Choice, unit: Option<&str>) -> Vec<Placed> {
        let mut bases: Vec<Placed> = [Role::BaseQuantity, Role::Unit]
            .iter()
            .flat_map(|role| self.numbers_of(*role))
            .filter_map(Token::amount)
            .collect();
        let heading =
            choice.price.into_iter().flat_map(|column| &self.table.columns[column].cells).flat_map(|cell| &cell.tokens);
        let elsewhere =
            self.near.iter().flat_map(|line| &line.entries).filter(|entry| Some(entry.column) != choice.quantity);
        let tokens: Vec<&Token> = heading.chain(elsewhere.map(|entry| entry.token)).collect();
        for (at, token) in tokens.iter().enumerate() {
            let Ok(value) = token.text.trim_matches(['(', ')', '/']).parse::<u16>() else { continue };
            let is_per = |before: &&Token| {
                ["per", "pro", "je", "par", "por", "/"].contains(&&*before.text.to_lowercase())
                    || Label::of(&before.text).has(sense!(PER))
            };
            let is_unit = |after: &&Token| unit == Some(after.text.trim_end_matches(')'));
            if token.text.starts_with('/')
                || tokens[..at].last().is_some_and(is_per)
                || tokens.get(at + 1).is_some_and(is_unit)
            {
                bases.push(Placed { value: value.into(), spot: token.spot });
            }
        }
        bases.retain(|base| base.value > Decimal::ONE);
        bases.truncate(MOST_OF_A_KIND);
        bases
    }

    /// What the columns of discounts may do: each number alone, or all of them together.
    fn column_changes(&self) -> Vec<Change> {
        let (mut changes, mut cascade, mut sum, mut signed) = (Vec::new(), Change::NONE, Decimal::ZERO, Decimal::ZERO);
        for column in self.table.having(|role| role == Role::Adjustment) {
            let label = self.table.columns[column].label;
            let signs = [(sense!(DISCOUNT), Decimal::NEGATIVE_ONE), (sense!(CHARGE), Decimal::ONE)];
            let signs: Vec<Decimal> =
                signs.iter().filter(|(sense, _)| label.has(*sense)).map(|(_, sign)| *sign).collect();
            for token in self.numbers(Some(column)).into_iter().filter(|token| token.number() != Some(Decimal::ZERO)) {
                changes.extend(signs.iter().flat_map(|sign| Change::ways(token, *sign)));
                let value = token.number().unwrap_or_default();
                cascade = cascade.then(Change::by_percent(value.abs().min(HUNDRED) * signs[0]));
                (sum, signed) = (sum + value.abs() * signs[0], signed + value);
            }
            // Italian invoices write two discounts as `10+5`.
            let chained =
                self.near[0].tokens_in(column).filter(|token| token.is_word()).flat_map(|token| token.text.split('+'));
            let percents =
                chained.filter_map(|part| part.trim_end_matches('%').parse::<u8>().ok()).take(MOST_OF_A_KIND);
            changes.extend(percents.map(|percent| Change::by_percent(-Decimal::from(percent))).reduce(Change::then));
        }
        // A percentage under a heading that means nothing here can only be a discount, if it explains the total.
        let unnamed = self
            .numbers_of(Role::Unknown)
            .into_iter()
            .filter(|token| token.percent().is_some_and(|percent| !percent.is_zero()));
        changes.extend(unnamed.flat_map(|token| Change::ways(token, Decimal::NEGATIVE_ONE)).filter(|_| {
            self.table.having(|role| role == Role::Adjustment).is_empty()
                && !self.table.having(|role| role == Role::Tax).is_empty()
        }));
        if changes.len() > 1 {
            changes.extend([cascade, Change::by_amount(sum), Change::by_amount(signed)]);
        }
        changes
    }

    /// What the row's notes may do, as in `Discount 10%`. Every note that names an adjustment must take part.
    fn noted_changes(&self) -> Vec<Change> {
        let mut changes = vec![Change::NONE];
        let notes = self.all.iter().filter(|line| {
            line.line.label().has(sense!(DISCOUNT | CHARGE | TAX))
                && line.line.tokens().any(|token| token.number().is_some())
        });
        for line in notes.take(MOST_OF_A_KIND) {
            let sign = if line.line.label().has(sense!(DISCOUNT)) { Decimal::NEGATIVE_ONE } else { Decimal::ONE };
            let is_note = |entry: &&super::table::Entry| {
                line.index != self.near[0].index || self.table.columns[entry.column].role.is_text()
            };
            let numbers =
                line.entries.iter().filter(is_note).map(|entry| entry.token).filter(|token| token.number().is_some());
            let ways: Vec<Change> = numbers.take(3).flat_map(|token| Change::ways(token, sign)).collect();
            if !ways.is_empty() {
                changes = changes.iter().flat_map(|before| ways.iter().map(|way| before.then(*way))).collect();
            }
        }
        changes
    }

    /// The rate and the amount. A column without a percent sign holds a rate if its numbers could be nothing else.
    fn tax(&self, total: Decimal) -> (Option<Decimal>, Option<Placed>) {
        let (mut percent, mut amount) = (None, None);
        for column in self.table.having(|role| role == Role::Tax) {
            let label = self.table.columns[column].label;
            for token in self.numbers(Some(column)) {
                let is_rate = |value: &Decimal| {
                    let is_whole = (*value * Decimal::TEN).fract().is_zero()
                        && (token.amount().is_some() && !token.is_money() || total.is_zero());
                    token.mark.is_none()
                        && !label.has(sense!(AMOUNT | TOTAL))
                        && (label.has(sense!(RATE)) || is_whole)
                        && *value < Decimal::from(30)
                };
                match token.percent().or(token.number().filter(is_rate)) {
                    Some(value) => percent = percent.or(Some(value.abs())),
                    None => amount = amount.or(token.amount()),
                }
            }
        }
        (percent, amount)
    }
}

/// `is_exact` allows for no rounded price, because a digit that OCR misread looks the same.
pub(super) fn explain(
    table: &Table,
    choice: Choice,
    lines: Range<usize>,
    anchor: usize,
    total: Placed,
    is_exact: bool,
) -> Priced {
    let (all, own) = (&table.lines[lines], &table.lines[anchor]);
    let others = all.iter().filter(|line| line.index != own.index && line.line.pitch_from(own.line).abs() < REACH);
    let band = Band { table, near: [own].into_iter().chain(others).collect(), all };
    let amounts = |column| band.numbers(column).into_iter().filter_map(Token::amount).collect::<Vec<_>>();
    let (quantity, prices, unit) =
        (amounts(choice.quantity).first().copied(), amounts(choice.price), band.unit(choice.quantity));
    // Without a heading, `3 x` is a quantity.
    let times = || {
        own.entries.windows(2).find(|pair| pair[0].is_alone && ["x", "×"].contains(&&*pair[1].token.text))?[0]
            .token
            .amount()
    };
    let quantity = quantity.or_else(|| times().filter(|_| choice.quantity.is_none()));
    let (tax_percent, tax_amount) = band.tax(total.value);
    let price = prices.first().copied();
    let mut priced = Priced {
        quantity,
        unit,
        price,
        base: None,
        change: Decimal::ZERO,
        total,
        exact: total.value,
        tax_percent,
        tax_amount,
        proof: Proof::None,
    };
    // A number that has slipped under another heading may be the quantity or the price that seems to be missing.
    let is_stray = |entry: &super::table::Entry| {
        let is_chosen = [choice.quantity, choice.price, Some(choice.total)].contains(&Some(entry.column));
        let may_hold = matches!(
            table.columns[entry.column].role,
            Role::Description | Role::Unit | Role::BaseQuantity | Role::Unknown | Role::Price
        );
        entry.is_alone
            && !is_chosen
            && may_hold
            && entry.token.amount().is_some_and(|amount| ![total.value, Decimal::ONE].contains(&amount.value))
    };
    let is_crowded = [choice.quantity, choice.price, Some(choice.total)].iter().any(|column| {
        own.entries
            .iter()
            .filter(|entry| Some(entry.column) == *column && entry.is_alone && entry.token.amount().is_some())
            .count()
            > 1
    });
    let is_garbled = |column: Option<usize>| {
        column.is_some_and(|column| own.tokens_in(column).any(|token| token.is_word() && token.has_digits()))
    };
    if quantity.is_none() && is_garbled(choice.quantity) || price.is_none() && is_garbled(choice.price) {
        return priced;
    }
    if (quantity.is_none() || price.is_none())
        && (own.entries.iter().any(is_stray) && choice.quantity.or(choice.price).is_some() || is_crowded)
    {
        return priced;
    }
    if price.is_none() {
        let is_in_a_note = |quantity: &Placed| {
            own.entries.iter().any(|entry| entry.token.spot.rect == quantity.spot.rect && !entry.is_alone)
        };
        let quantity = quantity.filter(|quantity| !is_in_a_note(quantity));
        priced.quantity = quantity;
        // Numbers in a column that nothing explains may be the quantity and the price.
        let is_unexplained = |token: &&Token| token.is_money() && token.number() != Some(total.value);
        let is_whole = !band.numbers_of(Role::Unknown).iter().any(is_unexplained)
            && (choice.price.is_none()
                || quantity.is_none_or(|quantity| quantity.value.abs() == Decimal::ONE)
                || total.value.is_zero());
        priced.proof = if is_whole { Proof::Amount } else { Proof::None };
        return priced;
    }

    let count = quantity.map_or(Decimal::ONE, |quantity| quantity.value.abs());
    let cents = Precision(total.value.scale().max(2));
    let fit = |prices: &[Placed], bases: &[Option<Placed>], changes: &[Change], tax: Decimal, is_loose: bool| {
        let mut tries = bases.iter().flat_map(|base| {
            changes.iter().flat_map(move |change| prices.iter().rev().map(move |price| (*price, *base, *change)))
        });
        tries.find_map(|(price, base, change)| {
            let units = count / base.map_or(Decimal::ONE, |base| base.value);
            let (listed, each) = (price.value.abs() * units, price.value.abs() * change.factor + change.per_unit);
            let with_tax = |each: Decimal| (each * units + change.amount) * (Decimal::ONE + tax / HUNDRED);
            let hidden = if is_loose {
                Precision(price.value.normalize().scale().max(2)).half_step() * units
            } else {
                Decimal::ZERO
            };
            let rounding = if is_exact && tax.is_zero() && change.factor == Decimal::ONE {
                cents.half_step()
            } else {
                cents.step()
            };
            let is_whole_money = total.value.scale() == 0
                && !is_exact
                && Precision(0).round(with_tax(each)) == total.value.abs()
                && is_loose;
            let gives_total =
                |each: &Decimal| (with_tax(*each) - total.value.abs()).abs() <= rounding + hidden || is_whole_money;
            let each = [each, Precision(price.value.scale().max(2)).round(each)].into_iter().find(gives_total)?;
            Some((price, base, cents.round(each * units + change.amount - listed), with_tax(each)))
        })
    };
    let stated = band.column_changes();
    let plain = [Change::NONE];
    let simple = if stated.is_empty() { &plain[..] } else { &stated };
    let found =
        fit(&prices, &[None], simple, Decimal::ZERO, false).map(|found| (found, Proof::Product)).or_else(|| {
            let bases: Vec<Option<Placed>> =
                [None].into_iter().chain(band.bases(choice, priced.unit.as_deref()).into_iter().map(Some)).collect();
            // Beside a list price and its discount stands the net price.
            let listed: Vec<Placed> =
                table.having(Role::is_money).into_iter().flat_map(|column| amounts(Some(column))).collect();
            let is_net = stated.is_empty() || fit(&listed, &bases, &stated, Decimal::ZERO, !is_exact).is_some();
            let undiscounted = if is_net { Proof::Product } else { Proof::ProductBeforeDiscount };
            let rate = tax_percent.filter(|rate| !rate.is_zero());
            [false, !is_exact].into_iter().find_map(|is_loose| {
                let attempt =
                    |changes: &[Change], tax, proof| Some((fit(&prices, &bases, changes, tax, is_loose)?, proof));
                attempt(simple, Decimal::ZERO, Proof::Product)
                    .or_else(|| attempt(&plain, Decimal::ZERO, undiscounted))
                    .or_else(|| attempt(&band.noted_changes(), Decimal::ZERO, Proof::Product))
                    .or_else(|| attempt(simple, rate?, Proof::ProductWithTax))
            })
        });
    let found = found.or_else(|| {
        let implied = [100, 1000].map(|units| Some(Placed { value: units.into(), spot: price?.spot }));
        Some((fit(&prices, &implied, simple, Decimal::ZERO, false).filter(|_| !is_exact)?, Proof::ProductOfImpliedBase))
    });
    let Some(((mut price, base, change, exact), proof)) = found else { return priced };

    // A credit may carry its sign on the total alone, or on all three numbers.
    let is_negative = total.value < Decimal::ZERO;
    let has_sign = quantity.is_some_and(|quantity| quantity.value < Decimal::ZERO) != (price.value < Decimal::ZERO);
    match &mut priced.quantity {
        _ if has_sign == is_negative || total.value.is_zero() => {}
        _ if !is_negative => return priced,
        Some(quantity) => (quantity.value, price.value) = (-quantity.value.abs(), price.value.abs()),
        None => price.value = -price.value,
    }
    let signed = |value: Decimal| if is_negative { -value } else { value };
    Priced { price: Some(price), base, change: signed(change), exact: signed(exact), proof, ..priced }
}

/// For a message: `3 × 12.50`.
pub(super) fn describe(table: &Table, anchor: usize, priced: &Priced) -> String {
    match (priced.quantity, priced.price) {
        (Some(quantity), Some(price)) => format!("{} × {}", quantity.value, price.value),
        _ => vouch_documents::quote(&text::join(table.lines[anchor].line.tokens())),
    }
}
