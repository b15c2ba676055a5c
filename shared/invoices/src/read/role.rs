//! What a column of an item table holds, by its heading.

use super::vocabulary::{Label, sense};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Position,
    Code,
    BuyerCode,
    Gtin,
    Description,
    /// A position, a code or a description.
    Item,
    Quantity,
    Unit,
    BaseQuantity,
    Price,
    Total,
    /// A unit price or a line total.
    Money,
    /// A discount or a surcharge.
    Adjustment,
    Tax,
    /// Known, and no part of a line's amount.
    Other,
    Unknown,
}

impl Role {
    pub fn of(label: Label) -> Role {
        let has = |senses| label.has(senses);
        let is_money = has(sense!(PRICE | AMOUNT | TOTAL | SUBTOTAL | NET | GROSS | BASE));
        let is_numbered = has(sense!(NUMBER)) && has(sense!(ITEM | SELLER | BUYER));
        match () {
            () if has(sense!(PER)) => Role::BaseQuantity,
            () if has(sense!(ASIDE | DATE | DUE | PAID)) && !has(sense!(DESCRIPTION)) => Role::Other,
            () if has(sense!(DESCRIPTION)) && !is_money => Role::Description,
            () if has(sense!(DISCOUNT)) && !has(sense!(NET | TOTAL | PRICE)) => Role::Adjustment,
            () if has(sense!(TAX)) && !has(sense!(NET | GROSS | BASE | PRICE)) => Role::Tax,
            () if has(sense!(QUANTITY)) && !has(sense!(PRICE)) => Role::Quantity,
            () if has(sense!(EACH)) || (has(sense!(PRICE)) && has(sense!(UNIT | QUANTITY))) => Role::Price,
            () if has(sense!(TOTAL | SUBTOTAL)) => Role::Total,
            () if is_money => Role::Money,
            () if has(sense!(CHARGE)) && !has(sense!(OTHER)) => Role::Adjustment,
            () if has(sense!(GTIN)) && !has(sense!(SELLER | ITEM)) => Role::Gtin,
            () if has(sense!(OTHER)) && !has(sense!(ITEM | SELLER)) => Role::Other,
            () if has(sense!(CODE)) || is_numbered => {
                if has(sense!(BUYER | OTHER)) && !has(sense!(SELLER)) {
                    Role::BuyerCode
                } else {
                    Role::Code
                }
            }
            () if has(sense!(NAME)) => Role::Description,
            () if has(sense!(ITEM)) => Role::Item,
            () if has(sense!(UNIT)) => Role::Unit,
            () if has(sense!(POSITION | NUMBER)) => Role::Position,
            () if has(sense!(RATE)) => Role::Price,
            () => Role::Unknown,
        }
    }

    pub fn is_money(self) -> bool {
        matches!(self, Role::Price | Role::Total | Role::Money)
    }

    pub fn is_text(self) -> bool {
        matches!(self, Role::Position | Role::Code | Role::BuyerCode | Role::Gtin | Role::Description | Role::Item)
    }
}
