//! Finds the printed tax that closes the gap between the lines and the total, and checks it against its rates.

use rust_decimal::Decimal;

use super::Doubt;
use super::figures::{Figure, Meaning};
use super::text::Placed;
use super::totals::Ledger;
use crate::money::Precision;

const HUNDRED: Decimal = Decimal::ONE_HUNDRED;
/// Bounds the work. No country has nearly so many rates.
const MOST_LEVIES: usize = 16;

/// The tax at one rate.
#[derive(Clone, Debug)]
pub(super) struct Levy {
    pub percent: Decimal,
    pub amount: Placed,
    /// If it is printed.
    pub base: Option<Placed>,
}

impl Levy {
    /// The sums that a breakdown by rate may print.
    pub fn sums(&self) -> impl Iterator<Item = Decimal> {
        self.base.into_iter().flat_map(|base| [base.value, base.value + self.amount.value])
    }
}

#[derive(Default)]
pub(super) struct Taxes {
    pub total: Option<Placed>,
    pub levies: Vec<Levy>,
    /// The lines already hold it.
    pub is_included: bool,
    pub doubts: Vec<Doubt>,
}

/// Tax may be rounded on each line.
fn tolerance(ledger: &Ledger) -> Decimal {
    Precision(2).half_step() * Decimal::from(ledger.items.len().max(2) + 1)
}

fn levy(ledger: &Ledger, figure: &Figure) -> Option<Levy> {
    let amount = ledger.placed(figure);
    let gives = |base: &Placed, percent: Decimal| {
        (base.value.abs() * percent / HUNDRED - amount.value.abs()).abs() <= tolerance(ledger).max(Decimal::ZERO)
    };
    let base_at = |percent: Decimal| {
        let base = figure.beside.iter().rev().find(|base| {
            gives(base, percent)
                && base.value.abs() > amount.value.abs()
                && (base.value != percent || figure.percent.is_some())
        })?;
        Some(Placed { value: base.value * ledger.sign, ..*base })
    };
    let bare_rates =
        figure.beside.iter().map(|rate| rate.value).filter(|rate| (Decimal::ZERO..Decimal::from(30)).contains(rate));
    let by_base = figure
        .percent
        .into_iter()
        .chain(bare_rates)
        .find_map(|percent| Some(Levy { percent, amount, base: Some(base_at(percent)?) }));
    match figure.meaning {
        Meaning::Tax => by_base.or_else(|| Some(Levy { percent: figure.percent?, amount, base: None })),
        // A rate, a base and their product are a tax under any heading.
        Meaning::Sum | Meaning::Aside | Meaning::Unknown
            if figure.percent.is_some() && !figure.label.has(crate::read::vocabulary::sense!(ASIDE)) =>
        {
            by_base.filter(|_| !amount.value.is_zero())
        }
        _ => None,
    }
}

pub(super) fn has_base(ledger: &Ledger, figure: &Figure) -> bool {
    levy(ledger, figure).is_some_and(|levy| levy.base.is_some())
}

fn levies(ledger: &Ledger) -> Vec<Levy> {
    let mut levies: Vec<Levy> = Vec::new();
    for levy in ledger.figures.iter().filter_map(|figure| levy(ledger, figure)).take(MOST_LEVIES) {
        // A bare rate under the heading `VAT` is no amount.
        match levies.iter_mut().find(|known| known.percent == levy.percent && known.amount.value == levy.amount.value) {
            Some(known) => known.base = known.base.or(levy.base),
            None => levies.push(levy),
        }
    }
    levies
}

fn sum(amounts: impl Iterator<Item = Placed>) -> Option<Placed> {
    amounts.reduce(|sum, next| {
        let rect = if sum.spot.page == next.spot.page { sum.spot.rect.union(next.spot.rect) } else { sum.spot.rect };
        Placed { value: sum.value + next.value, spot: super::text::Spot { rect, ..sum.spot } }
    })
}

/// The amounts that could be the whole tax, the likeliest first.
fn candidates(ledger: &Ledger, levies: &[Levy]) -> Vec<Placed> {
    let stated = || ledger.of(Meaning::Tax).map(|figure| ledger.placed(figure));
    let of_levies = sum(levies.iter().map(|levy| levy.amount));
    let is_whole = |tax: &Placed| of_levies.is_none_or(|levies| ledger.agree(levies.value, tax.value));
    let mut candidates: Vec<Placed> = stated().filter(is_whole).take(MOST_LEVIES).collect();
    candidates.sort_by_key(|tax| std::cmp::Reverse(tax.value.abs()));
    candidates.extend(of_levies.or_else(|| sum(stated())));
    // One figure may carry the first rate's label and hold all rates.
    candidates.extend(
        stated().filter(|tax| levies.iter().all(|levy| levy.base.is_none()) && !tax.value.is_zero()).take(MOST_LEVIES),
    );
    if candidates.is_empty() {
        candidates.extend(sum(ledger.items.iter().filter_map(|item| item.tax_amount)));
    }
    candidates
}

/// For a reading that does not add up.
pub(super) fn as_printed(ledger: &Ledger) -> (Option<Placed>, Vec<Levy>) {
    let levies = levies(ledger);
    (candidates(ledger, &levies).first().copied(), levies)
}

/// `bases` are the sums that tax may be taken of, the whole of it first.
pub(super) fn explain(ledger: &Ledger, gap: Decimal, bases: &[Decimal]) -> Option<Taxes> {
    let levies = levies(ledger);
    let candidates = candidates(ledger, &levies);
    let is_gapless = ledger.agree(gap, Decimal::ZERO);
    let added =
        candidates.iter().find(|tax| ledger.agree(tax.value, gap) && (!is_gapless || candidates[0].value.is_zero()));
    let mut taxes = match (added, candidates.first()) {
        (Some(total), _) => Taxes { total: Some(*total), levies, ..Taxes::default() },
        (None, None) if is_gapless => return Some(Taxes::default()),
        (None, Some(total)) if is_gapless => {
            Taxes { total: Some(*total), levies, is_included: true, doubts: Vec::new() }
        }
        (None, None) => {
            // Only the share that the buyer keeps back is printed, or only the rates of the lines.
            let share = |figure: &Figure| {
                Some(figure.value() * HUNDRED / figure.percent.filter(|percent| *percent >= Decimal::TEN)?)
            };
            let mut derived = ledger.of(Meaning::Withheld).filter_map(share).chain(by_line_rates(ledger, false));
            let total = Placed { value: gap, spot: ledger.of(Meaning::Sum).last()?.amount.spot };
            return derived
                .any(|tax| (tax - gap).abs() <= tolerance(ledger))
                .then(|| Taxes { total: Some(total), ..Taxes::default() });
        }
        (None, Some(_)) => return None,
    };
    let total = taxes.total?;
    match follows_from_rates(ledger, &taxes, total.value, bases) {
        Some(true) => {}
        // A net total and its tax are the same sum twice, unless a printed net amount or a rate says otherwise.
        None if !taxes.is_included
            || ledger.of(Meaning::Sum).any(|net| ledger.agree(net.value().abs(), (bases[0] - total.value).abs())) => {}
        _ if taxes.is_included => return None,
        _ => taxes.doubts.push(Doubt::at(
            total.spot,
            format!("the tax of {} does not follow from the rates that were read", total.value),
        )),
    }
    Some(taxes)
}

fn share(amount: Decimal, percent: Decimal, is_included: bool) -> Decimal {
    amount * percent / if is_included { HUNDRED + percent } else { HUNDRED }
}

fn by_line_rates(ledger: &Ledger, is_included: bool) -> Option<Decimal> {
    let rated = ledger.items.iter().filter_map(|item| Some(share(item.total.value, item.tax_percent?, is_included)));
    rated.reduce(|sum, tax| sum + tax)
}

/// `None` if no rate is printed.
fn follows_from_rates(ledger: &Ledger, taxes: &Taxes, total: Decimal, bases: &[Decimal]) -> Option<bool> {
    // Some currencies round tax to whole units or to five cents.
    let coin = if total.scale() == 0 { Decimal::new(5, 1) } else { Decimal::ZERO };
    let is_near = |one: Decimal, other: Decimal| (one - other).abs() <= tolerance(ledger) + coin;
    let by_lines = by_line_rates(ledger, taxes.is_included);
    // A charge is taxed like one of the lines, or not at all.
    let rates = ledger.items.iter().filter_map(|item| item.tax_percent).chain([Decimal::ZERO]);
    let mut on_charges = rates.map(|percent| share(bases[0] - bases[1], percent, taxes.is_included));
    if by_lines.is_some_and(|tax| on_charges.any(|more| is_near(tax + more, total))) {
        return Some(true);
    }
    let rated: Vec<&Levy> = taxes.levies.iter().filter(|levy| levy.percent >= Decimal::new(1, 2)).collect();
    if rated.is_empty() {
        return by_lines.filter(|_| bases[0] == bases[1] && taxes.levies.is_empty()).map(|_| false);
    }
    let whole = if taxes.is_included { bases[0] - total } else { bases[0] };
    let implied = |levy: &&Levy| levy.amount.value * HUNDRED / levy.percent;
    let slack: Decimal = rated.iter().map(|levy| (tolerance(ledger) + coin) * HUNDRED / levy.percent).sum();
    let covers_whole = (rated.iter().map(implied).sum::<Decimal>() - whole).abs() <= slack;
    let has_base = |levy: &&Levy| {
        let printed =
            ledger.of(Meaning::Sum).map(|figure| ledger.placed(figure).value).chain(levy.base.map(|base| base.value));
        let mut possible = printed
            .filter(|base| base.abs() <= bases[0].abs().max(bases[1].abs()) + ledger.slack)
            .chain(bases.iter().copied());
        possible.any(|base| is_near(share(base, levy.percent, false), levy.amount.value))
    };
    let is_partly_taxed = || {
        rated.iter().all(|levy| levy.base.is_some())
            && rated.iter().map(implied).sum::<Decimal>().abs() < whole.abs()
            && ledger.of(Meaning::Sum).any(|net| ledger.agree(net.value(), whole))
    };
    Some(covers_whole || if taxes.is_included { is_partly_taxed() } else { rated.iter().all(has_base) })
}
