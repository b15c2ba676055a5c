//! What the name of a value means.

use crate::read::role::Role;
use crate::read::vocabulary::{Label, sense};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Number,
    Type,
    IssueDate,
    DueDate,
    Supplier,
    TaxId,
    Currency,
    Code,
    BuyerCode,
    Gtin,
    Description,
    Unit,
    /// Known, and no part of any amount.
    Other,
    Unknown,
    // Numbers follow.
    Quantity,
    BaseQuantity,
    Price,
    Discount,
    DiscountRate,
    Charge,
    Subtotal,
    Net,
    Tax,
    TaxRate,
    Rounding,
    Total,
    Paid,
    Due,
}

/// Also parts the words in `unitPrice`.
pub(super) fn label(name: &str) -> Label {
    let mut spaced = String::with_capacity(name.len() + 4);
    for character in name.chars() {
        spaced.extend((character.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
        spaced.push(character);
    }
    Label::of(&spaced)
}

impl Key {
    pub fn is_number(self) -> bool {
        self as u8 >= Key::Quantity as u8
    }

    /// For a value of the invoice as a whole.
    pub fn of_header(name: &str) -> Key {
        let label = label(name);
        let has = |senses| label.has(senses);
        let is_type = ["type", "documenttype", "invoicetype", "typecode", "belegart", "faturatipi"]
            .contains(&&*vouch_documents::fold::compact(name));
        match () {
            () if is_type => Key::Type,
            () if has(sense!(BUYER | ASIDE)) => Key::Other,
            () if has(sense!(TAX_ID)) => Key::TaxId,
            () if has(sense!(SELLER)) && label.is_pure() && !has(sense!(NUMBER | CODE | ITEM | DATE)) => Key::Supplier,
            () if has(sense!(SELLER)) => Key::Other,
            () if has(sense!(CURRENCY)) && !has(sense!(RATE)) => Key::Currency,
            () if has(sense!(DATE | ISSUE)) && has(sense!(DUE)) => Key::DueDate,
            () if has(sense!(DATE | ISSUE)) => {
                if has(sense!(OTHER)) || !label.is_pure() {
                    Key::Other
                } else {
                    Key::IssueDate
                }
            }
            () if has(sense!(CHARGE)) && !has(sense!(NUMBER | TAX | CODE | NAME)) && label.is_pure() => Key::Charge,
            () if has(sense!(OTHER)) => Key::Other,
            () if !label.is_pure() => Key::Unknown,
            () if has(sense!(DISCOUNT)) => {
                if has(sense!(RATE)) {
                    Key::Unknown
                } else {
                    Key::Discount
                }
            }
            () if has(sense!(ROUNDING)) => Key::Rounding,
            () if has(sense!(PAID)) => Key::Paid,
            () if has(sense!(DUE)) => {
                if has(sense!(AMOUNT | TOTAL)) || label.known > 1 {
                    Key::Due
                } else {
                    Key::Other
                }
            }
            () if has(sense!(SUBTOTAL)) || has(sense!(POSITION)) && has(sense!(TOTAL)) => Key::Subtotal,
            () if has(sense!(NET | BASE)) => Key::Net,
            () if has(sense!(TAX)) && !has(sense!(GROSS)) => {
                if has(sense!(RATE)) {
                    Key::TaxRate
                } else {
                    Key::Tax
                }
            }
            () if has(sense!(TOTAL | GROSS | AMOUNT)) && !has(sense!(QUANTITY)) => Key::Total,
            () if has(sense!(NUMBER | INVOICE | CREDIT)) && !has(sense!(ITEM | POSITION)) => Key::Number,
            () => Key::Other,
        }
    }

    /// For a value of a line.
    pub fn of_line(name: &str) -> Key {
        let label = label(name);
        let has = |senses| label.has(senses);
        match Role::of(label) {
            _ if vouch_documents::fold::compact(name) == "sourceid" => Key::Other,
            Role::Code if has(sense!(UNIT)) => Key::Unit,
            Role::Code => Key::Code,
            Role::BuyerCode => Key::BuyerCode,
            Role::Gtin => Key::Gtin,
            Role::Description | Role::Item => Key::Description,
            Role::Quantity => Key::Quantity,
            Role::Unit => Key::Unit,
            Role::BaseQuantity => Key::BaseQuantity,
            Role::Price | Role::Money | Role::Total if has(sense!(GROSS)) || !label.is_pure() => Key::Unknown,
            Role::Price => Key::Price,
            Role::Money if has(sense!(PRICE)) && !has(sense!(POSITION)) => Key::Price,
            Role::Money | Role::Total => Key::Total,
            Role::Adjustment if !has(sense!(DISCOUNT)) => Key::Charge,
            Role::Adjustment => {
                if has(sense!(RATE)) {
                    Key::DiscountRate
                } else {
                    Key::Discount
                }
            }
            Role::Tax if has(sense!(RATE)) => Key::TaxRate,
            Role::Tax | Role::Position | Role::Other => Key::Other,
            Role::Unknown => Key::Unknown,
        }
    }
}
