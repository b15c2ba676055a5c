//! Finds the way from the sum of the lines to the printed totals, and accounts for every total on the way.

use rust_decimal::Decimal;
use vouch_documents::quote;

use super::Doubt;
use super::figures::{Figure, Meaning};
use super::pricing::{Priced, Proof};
use super::taxes::{self, Levy};
use super::text::Placed;
use crate::money::Precision;
use crate::read::vocabulary::sense;

#[derive(Default)]
pub(super) struct Totals<'a> {
    pub lines: Option<Placed>,
    /// With their signs: a discount is negative.
    pub adjustments: Vec<(&'a Figure, Decimal)>,
    pub net: Option<Placed>,
    pub tax: Option<Placed>,
    pub levies: Vec<Levy>,
    pub includes_tax: bool,
    pub withheld: Option<Placed>,
    pub rounding: Option<Placed>,
    pub grand: Option<Placed>,
    pub prepaid: Option<Placed>,
    pub due: Option<Placed>,
    pub doubts: Vec<Doubt>,
}

pub(super) struct Ledger<'a, 'b> {
    /// Those after the table.
    pub figures: &'b [&'a Figure],
    pub items: &'b [&'b Priced],
    /// How far two amounts may differ and still be the same.
    pub slack: Decimal,
    /// -1 where a credit prints its lines and its totals with different signs.
    pub sign: Decimal,
}

impl<'a> Ledger<'a, '_> {
    pub fn of(&self, meaning: Meaning) -> impl Iterator<Item = &'a Figure> + Clone {
        self.figures.iter().copied().filter(move |figure| figure.meaning == meaning)
    }

    pub fn agree(&self, one: Decimal, other: Decimal) -> bool {
        (one - other).abs() <= self.slack
    }

    pub fn placed(&self, figure: &Figure) -> Placed {
        let value = figure.value();
        Placed { value: if value.is_zero() { value } else { value * self.sign }, ..figure.amount }
    }

    /// The sum that states `value`, to the cent if one does.
    fn stated(&self, value: Decimal) -> Option<Placed> {
        let near = self
            .of(Meaning::Sum)
            .chain(self.of(Meaning::Unknown))
            .map(|figure| self.placed(figure))
            .filter(|sum| self.agree(sum.value, value));
        near.min_by_key(|sum| (sum.value - value).abs())
    }

    pub fn line_sum(&self) -> Decimal {
        let sum: Decimal = self.items.iter().map(|item| item.total.value).sum();
        // Some add up the lines before they round them.
        let unrounded = Precision(2).round(self.items.iter().map(|item| item.exact).sum());
        let drift = Precision(2).half_step() * Decimal::from(self.items.len());
        let is_unrounded = !self.slack.is_zero() && self.stated(sum).is_none() && (unrounded - sum).abs() <= drift;
        self.stated(unrounded).filter(|_| is_unrounded).map_or(sum, |stated| stated.value)
    }

    fn line_discounts(&self) -> Decimal {
        self.items.iter().map(|item| item.change.min(Decimal::ZERO)).sum()
    }

    /// Those that are listed one by one, unless only their total is complete.
    fn adjustments(&self, meaning: Meaning, grand: &Figure) -> Vec<(&'a Figure, Decimal)> {
        let lines = self.line_sum();
        let is_a_sum = |figure: &Figure| {
            meaning == Meaning::Charge
                && figure.label.has(sense!(TOTAL | NET | GROSS))
                && [lines, grand.value()].contains(&figure.value())
        };
        let direction = if (meaning == Meaning::Discount) == (self.line_sum() >= Decimal::ZERO) {
            Decimal::NEGATIVE_ONE
        } else {
            Decimal::ONE
        };
        let all = self
            .of(meaning)
            .filter(|figure| !figure.value().is_zero() && !is_a_sum(figure))
            .map(|figure| (figure, figure.value().abs() * direction));
        let (sums, listed): (Vec<_>, Vec<_>) = all.partition(|(figure, _)| figure.label.has(sense!(TOTAL)));
        // The subtotal may be the same amount as the total, and what stands between them counts.
        let is_repeat =
            |figure: &&Figure| figure.value() == grand.value() && figure.amount.spot.page == grand.amount.spot.page;
        let last = self.of(Meaning::Sum).filter(is_repeat).map(|figure| figure.line).max().unwrap_or(grand.line);
        let total = |list: &[(&Figure, Decimal)]| list.iter().map(|(_, amount)| amount).sum::<Decimal>();
        match sums.iter().find(|(figure, _)| figure.line <= last) {
            Some((_, sum)) if self.agree(total(&listed), *sum) => listed,
            Some(sum) => vec![*sum],
            None => {
                let mut listed: Vec<_> = listed.into_iter().filter(|(figure, _)| figure.line <= last).collect();
                // A box of totals repeats the table's last rows.
                listed.dedup_by(|(next, amount), (one, before)| amount == before && next.line > one.line + 1);
                listed
            }
        }
    }

    /// The reading with the fewest doubts.
    pub fn settle(&self) -> Totals<'a> {
        let rank = |figure: &&Figure| {
            let has = |senses| figure.label.has(senses);
            (
                has(sense!(SUBTOTAL | BASE)),
                has(sense!(DUE)),
                has(sense!(NET)),
                !has(sense!(GROSS)),
                std::cmp::Reverse(figure.value().abs()),
            )
        };
        let mut grands: Vec<&Figure> = self.of(Meaning::Sum).collect();
        grands.sort_by_key(rank);
        // As in `Total current charges`.
        grands.extend(self.of(Meaning::Charge).filter(|figure| figure.label.has(sense!(TOTAL))));
        grands.dedup_by_key(|figure| figure.value());
        let mut best: Option<Totals> = None;
        for grand in grands.into_iter().take(8) {
            let (discounts, charges) =
                (self.adjustments(Meaning::Discount, grand), self.adjustments(Meaning::Charge, grand));
            let unknown = self.of(Meaning::Unknown).filter(|figure| {
                let is_between = if figure.is_tabulated {
                    figure.line == grand.line
                } else {
                    figure.line < grand.line && figure.beside.is_empty()
                };
                is_between && figure.value().scale() == 2 && figure.value() != self.line_sum()
            });
            let unknown: Vec<_> = unknown.map(|figure| (figure, self.placed(figure).value)).collect();
            let repeats_lines = self.agree(discounts.iter().map(|(_, amount)| amount).sum(), self.line_discounts());
            let mut ways = vec![[&discounts[..], &charges].concat()];
            ways.extend(repeats_lines.then(|| charges.clone()));
            ways.extend((1..=2).contains(&unknown.len()).then(|| [&discounts[..], &charges, &unknown].concat()));
            for mut adjustments in ways {
                adjustments.sort_by_key(|(figure, _)| figure.line);
                let totals = self.reach(grand, adjustments);
                if totals.doubts.is_empty() {
                    return totals;
                }
                best = best.filter(|best| best.doubts.len() <= totals.doubts.len()).or(Some(totals));
            }
        }
        best.unwrap_or_else(|| Totals {
            doubts: vec![Doubt::new("no total was found after the lines")],
            ..Totals::default()
        })
    }

    fn reach(&self, grand: &Figure, adjustments: Vec<(&'a Figure, Decimal)>) -> Totals<'a> {
        let (lines, stated) = (self.line_sum(), self.placed(grand));
        let steps: Vec<Decimal> = adjustments
            .iter()
            .scan(lines, |sum, (_, amount)| {
                *sum += amount;
                Some(*sum)
            })
            .collect();
        let adjusted = steps.last().copied().unwrap_or(lines);
        let first =
            |meaning| self.of(meaning).find(|figure| !figure.value().is_zero()).map(|figure| self.placed(figure));
        let (rounding, paid) = (first(Meaning::Rounding), first(Meaning::Paid));
        let withheld = first(Meaning::Withheld).map(|withheld| Placed { value: withheld.value.abs(), ..withheld });
        let [rounded, kept, prepaid] =
            [rounding, withheld, paid].map(|amount| amount.map_or(Decimal::ZERO, |amount| amount.value));
        let bases: Vec<Decimal> = [adjusted, lines].into_iter().chain(steps.iter().copied()).collect();

        let mut totals = Totals {
            lines: self.stated(lines),
            adjustments,
            withheld,
            rounding,
            grand: Some(stated),
            ..Totals::default()
        };
        let is_due = grand.label.has(sense!(DUE)) && !prepaid.is_zero();
        let mut gaps = vec![Decimal::ZERO, -rounded, kept, kept - rounded];
        gaps.extend(is_due.then_some(prepaid.abs()));
        let found =
            gaps.iter().find_map(|gap| Some((taxes::explain(self, stated.value + gap - adjusted, &bases)?, *gap)));
        let Some((taxes, gap)) = found else {
            (totals.tax, totals.levies) = taxes::as_printed(self);
            let tax = totals.tax.map_or(Decimal::ZERO, |tax| tax.value);
            totals.net = self
                .of(Meaning::Sum)
                .filter(|figure| figure.label.has(sense!(NET | SUBTOTAL | BASE)) && !figure.is_tabulated)
                .last()
                .map(|figure| self.placed(figure));
            let cause = format!(
                "the total is {}, but the lines, discounts, charges and tax that were read add up to {}",
                stated.value,
                adjusted + tax
            );
            // This outweighs any doubt about a reading that does add up.
            totals.doubts = vec![Doubt { weight: 3, ..Doubt::at(stated.spot, cause) }];
            return totals;
        };
        if is_due && gap == prepaid.abs() {
            totals.grand = None;
        }
        let tax = taxes.total.map_or(Decimal::ZERO, |tax| tax.value);
        let net = if taxes.is_included { adjusted - tax } else { adjusted };
        let is_net = |figure: &&Figure| figure.label.has(sense!(NET | BASE | SUBTOTAL));
        let is_taxless =
            tax.is_zero() && grand.label.has(sense!(GROSS)) && self.of(Meaning::Sum).any(|figure| is_net(&figure));
        totals.tax =
            taxes.total.or(is_taxless.then_some(Placed { value: Decimal::new(0, stated.value.scale()), ..stated }));
        totals.net = self
            .stated(net)
            .or_else(|| taxes.levies.iter().filter_map(|levy| levy.base).find(|base| self.agree(base.value, net)));
        (totals.includes_tax, totals.doubts, totals.levies) = (taxes.is_included, taxes.doubts, taxes.levies);
        if self.items.iter().any(|item| item.proof == Proof::ProductBeforeDiscount)
            && totals.adjustments.iter().all(|(figure, _)| figure.meaning != Meaning::Discount)
        {
            totals.doubts.push(Doubt::new("a line states a discount that no total takes off"));
        }

        let gross = stated.value + gap;
        self.settle_payment(&mut totals, grand, gross, prepaid.abs());
        let mut known = bases;
        known.extend([
            net,
            tax,
            gross,
            stated.value,
            gross + rounded,
            gross - kept,
            Decimal::ZERO,
            lines - self.line_discounts(),
        ]);
        // A discount may come after the tax.
        known.extend((!grand.label.has(sense!(NET | SUBTOTAL)) || grand.label.has(sense!(DUE))).then_some(lines + tax));
        known.extend(totals.due.map(|due| due.value));
        known.extend(totals.levies.iter().flat_map(Levy::sums));
        known.extend(totals.adjustments.iter().map(|(_, amount)| lines + amount));
        // The subtotal of the last group of lines.
        known.extend(self.items.iter().rev().scan(Decimal::ZERO, |sum, item| {
            *sum += item.total.value;
            Some(*sum)
        }));
        let is_binding = |figure: &&Figure| {
            let is_on_later_page = figure.amount.spot.page > stated.spot.page;
            let senses =
                if is_on_later_page { sense!(GROSS | DUE) } else { sense!(TOTAL | SUBTOTAL | NET | GROSS | DUE) };
            let is_in_breakdown = || {
                self.figures
                    .iter()
                    .any(|other| other.line == figure.line && other.is_tabulated && taxes::has_base(self, other))
            };
            figure.label.has(senses)
                && !(figure.is_tabulated && (figure.line != grand.line || is_in_breakdown()))
                && (figure.line <= grand.line || figure.label.is_pure())
        };
        let is_unknown = |figure: &&Figure| !known.iter().any(|value| self.agree(value.abs(), figure.value().abs()));
        for figure in self.of(Meaning::Sum).filter(is_binding).filter(is_unknown).take(3) {
            let cause = format!(
                "{} is {}, which does not follow from the lines that were read",
                quote(&figure.words),
                figure.value()
            );
            totals.doubts.push(Doubt::at(figure.amount.spot, cause));
        }
        totals
    }

    /// An amount due is the total less what was paid or withheld, or differs from it by a printed amount.
    fn settle_payment(&self, totals: &mut Totals, grand: &Figure, gross: Decimal, paid: Decimal) {
        let [kept, rounded] =
            [totals.withheld, totals.rounding].map(|amount| amount.map_or(Decimal::ZERO, |amount| amount.value));
        let after = || self.figures.iter().filter(|figure| figure.line > grand.line && !figure.value().is_zero());
        let all_paid: Decimal = self.of(Meaning::Paid).map(|figure| figure.value().abs()).sum();
        let is_due = |figure: &&Figure| {
            figure.label.has(sense!(DUE)) || (figure.line > grand.line && !(kept.is_zero() && rounded.is_zero()))
        };
        for due in self.of(Meaning::Sum).filter(is_due).map(|figure| self.placed(figure)) {
            for owed in [gross + rounded - kept, gross - kept, gross] {
                let gap = owed - due.value;
                let is_printed =
                    |figure: &&&Figure| figure.meaning != Meaning::Sum && self.agree(figure.value().abs(), gap.abs());
                let printed = after()
                    .find(is_printed)
                    .copied()
                    .or_else(|| self.of(Meaning::Paid).next().filter(|_| [paid, all_paid].contains(&gap)));
                if self.agree(gap, Decimal::ZERO) || printed.is_some() {
                    totals.prepaid =
                        printed.filter(|_| gap > self.slack).map(|figure| Placed { value: gap, ..figure.amount });
                    totals.due = Some(due);
                    break;
                }
            }
        }
    }
}
