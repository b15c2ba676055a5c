//! A catalog's products with their descriptions, for a search by likeness.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Product<'a> {
    pub code: &'a str,
    pub description: &'a str,
    pub unit: Option<&'a str>,
}

impl Product<'_> {
    pub(super) fn add_to(self, list: &mut Vec<u8>, supplier: usize) {
        *list = postcard::to_extend(&(supplier, self), std::mem::take(list)).expect("a vector has room");
    }
}

/// One supplier's products in one catalog.
pub struct ProductList {
    pub list: bytes::Bytes,
    pub supplier: usize,
}

impl ProductList {
    pub fn iter(&self) -> impl Iterator<Item = Product<'_>> {
        let mut rest = &self.list[..];
        let all = std::iter::from_fn(move || {
            let entry: (usize, Product);
            (entry, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(entry)
        });
        all.filter(|(supplier, _)| *supplier == self.supplier).map(|(_, product)| product)
    }
}
