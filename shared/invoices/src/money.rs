//! Checked decimal arithmetic that reads like the formula it computes.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::{Add, Div, Mul, Sub};

use rust_decimal::{Decimal, RoundingStrategy};

/// Amounts by currency code.
pub type Amounts = BTreeMap<String, Decimal>;

/// A result was too large to be money, or a division was by zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OutOfRange;

/// A calculation that remembers an overflow instead of panicking.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Calc(Option<Decimal>);

pub(crate) fn calc(value: Decimal) -> Calc {
    Calc(Some(value))
}

impl Calc {
    /// Results stay below 10^20, so a job's totals keep their cents however many they add.
    pub fn get(self) -> Result<Decimal, OutOfRange> {
        const LIMIT: Decimal = Decimal::from_parts(0x6310_0000, 0x6BC7_5E2D, 5, false, 0);
        self.0.filter(|value| value.abs() < LIMIT).ok_or(OutOfRange)
    }

    pub fn percent(self, percent: Decimal) -> Calc {
        self * percent / Decimal::ONE_HUNDRED
    }
}

impl From<Decimal> for Calc {
    fn from(value: Decimal) -> Calc {
        calc(value)
    }
}

macro_rules! checked_operator {
    ($operator:ident, $method:ident, $checked:ident) => {
        impl<T: Into<Calc>> $operator<T> for Calc {
            type Output = Calc;

            fn $method(self, other: T) -> Calc {
                Calc(self.0.zip(other.into().0).and_then(|(left, right)| left.$checked(right)))
            }
        }
    };
}

checked_operator!(Add, add, checked_add);
checked_operator!(Sub, sub, checked_sub);
checked_operator!(Mul, mul, checked_mul);
checked_operator!(Div, div, checked_div);

impl<T: Into<Calc>> Sum<T> for Calc {
    fn sum<I: Iterator<Item = T>>(values: I) -> Calc {
        values.fold(calc(Decimal::ZERO), Add::add)
    }
}

pub(crate) fn distance(one: Decimal, other: Decimal) -> Decimal {
    one.saturating_sub(other).abs()
}

/// Adds to a running total. The limit in [`Calc::get`] keeps totals far from saturation.
pub(crate) fn accumulate(total: &mut Decimal, amount: Decimal) {
    *total = total.saturating_add(amount);
}

pub(crate) fn add_amount(amounts: &mut Amounts, currency: &str, amount: Decimal) {
    if !amount.is_zero() {
        accumulate(amounts.entry(currency.to_owned()).or_default(), amount);
    }
}

/// A number of decimal places.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Precision(pub u32);

impl Precision {
    /// The value of the last digit: 0.01 for two places.
    pub fn step(self) -> Decimal {
        Decimal::new(1, self.0.min(Decimal::MAX_SCALE))
    }

    /// The most that rounding to this precision can change a value.
    pub fn half_step(self) -> Decimal {
        Decimal::new(5, (self.0 + 1).min(Decimal::MAX_SCALE))
    }

    /// The digits that a price is printed with, counting at least these.
    pub fn of_printed(self, price: Decimal) -> Precision {
        Precision(self.0.max(price.scale()))
    }

    /// Rounds halves away from zero, and shows every place.
    pub fn round(self, value: Decimal) -> Decimal {
        let mut rounded = value.round_dp_with_strategy(self.0, RoundingStrategy::MidpointAwayFromZero);
        rounded.rescale(self.0);
        rounded.set_sign_negative(rounded.is_sign_negative() && !rounded.is_zero());
        rounded
    }

    /// A unit price for display. Only an endless fraction is cut.
    pub fn show_price(self, price: Decimal) -> Decimal {
        let short = Precision(10).round(price).normalize();
        self.of_printed(short).round(short)
    }
}
