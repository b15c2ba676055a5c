//! Reads the values of one catalog row.

use jiff::civil::Date;
use rust_decimal::Decimal;
use vouch_documents::date::DateStyle;
use vouch_documents::number::{NumberError, NumberStyle};
use vouch_documents::table::Row;
use vouch_documents::{Fault, fold};

use super::columns::{Column, Header};
use super::shard::Listed;
use crate::currency::CurrencyMark;
use crate::{Currency, Period};

/// Folded ways to say that a product has no listed price.
const NO_PRICE: [&str; 9] =
    ["", "na", "poa", "tbd", "onrequest", "aufanfrage", "surdemande", "opaanvraag", "aconsultar"];

/// How a file writes its numbers and dates, learned from all its rows before any is read.
pub(super) struct Cells<'a> {
    header: &'a Header,
    numbers: NumberStyle,
    dates: DateStyle,
}

impl<'a> Cells<'a> {
    pub fn new(header: &'a Header) -> Self {
        // Spreadsheets separate by commas only where the decimal mark is a point.
        let numbers = if header.separator == b',' { NumberStyle::assuming_point() } else { NumberStyle::default() };
        Cells { header, numbers, dates: DateStyle::default() }
    }

    pub fn observe(&mut self, row: &Row) {
        self.numbers.observe(CurrencyMark::split(self.header.cell(row, Column::Price)).0);
        let dates = [Column::ValidFrom, Column::ValidTo].map(|column| self.header.cell(row, column));
        dates.into_iter().filter(|date| !date.is_empty()).for_each(|date| self.dates.observe(date));
    }

    /// `None` for a product without a price.
    pub fn price(&self, row: &Row) -> Result<Option<Listed>, Fault> {
        let header = self.header;
        let text = header.cell(row, Column::Price);
        if !text.contains(|c: char| c.is_ascii_digit()) && NO_PRICE.contains(&&*fold::compact(text)) {
            return Ok(None);
        }
        let (number, sign) = CurrencyMark::split(text);
        let amount = self.numbers.parse(number).map_err(|error| header.fault(row, Column::Price, error))?;
        if amount < Decimal::ZERO {
            return Err(header.fault(row, Column::Price, "is negative"));
        }
        let (mut base_quantity, mut unit) = (None, None);
        for (column, text) in [
            (Column::BaseQuantity, header.cell(row, Column::BaseQuantity)),
            (Column::Unit, header.cell(row, Column::Unit)),
            (Column::Price, &header.notes.per),
        ] {
            let (count, name) = self.measure(text).map_err(|error| header.fault(row, column, error))?;
            if count.is_some_and(|count| count <= Decimal::ZERO) {
                return Err(header.fault(row, column, "is not above zero, as a base quantity must be"));
            }
            (base_quantity, unit) = (base_quantity.or(count), unit.or(name));
        }
        let tier = self.measure(header.cell(row, Column::MinQuantity));
        let period = Period::new(self.date(row, Column::ValidFrom)?, self.date(row, Column::ValidTo)?);
        Ok(Some(Listed {
            amount,
            base_quantity,
            unit,
            currency: self.currency(row, sign)?,
            min_quantity: tier.map_err(|error| header.fault(row, Column::MinQuantity, error))?.0,
            period: period.map_err(|cause| row.fault(cause))?,
        }))
    }

    /// Reads `100`, `kg` and `100 kg`.
    fn measure(&self, text: &str) -> Result<(Option<Decimal>, Option<String>), NumberError> {
        let (count, name) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let has_count = count.contains(|c: char| c.is_ascii_digit());
        let count = has_count.then(|| self.numbers.parse(count.trim_matches(['/', ' ']))).transpose()?;
        Ok((count, Some(name).filter(|name| !name.is_empty()).map(str::to_owned)))
    }

    fn date(&self, row: &Row, column: Column) -> Result<Option<Date>, Fault> {
        let text = Some(self.header.cell(row, column)).filter(|text| text.contains(char::is_alphanumeric));
        text.map(|text| self.dates.parse(text)).transpose().map_err(|error| self.header.fault(row, column, error))
    }

    fn currency(&self, row: &Row, beside_price: Option<CurrencyMark>) -> Result<Option<Currency>, Fault> {
        let text = self.header.cell(row, Column::Currency);
        let in_column = CurrencyMark::parse(text).or_else(|| Currency::from_code(text).map(CurrencyMark::Certain));
        if in_column.is_none() && !text.is_empty() {
            return Err(self.header.fault(row, Column::Currency, "is not a currency"));
        }
        if let (Some(CurrencyMark::Certain(one)), Some(CurrencyMark::Certain(other))) = (&in_column, &beside_price)
            && one != other
        {
            return Err(self.header.fault(row, Column::Price, format_args!("is not in the row's currency, {one}")));
        }
        let marks = [in_column, beside_price, self.header.notes.currency.clone()].into_iter().flatten();
        Ok(marks.min_by_key(|mark| matches!(mark, CurrencyMark::Shared(_))).and_then(CurrencyMark::currency))
    }
}
