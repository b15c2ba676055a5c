//! The rules, from the bytes of documents to the outcome.

mod arithmetic;
mod catalogs;
mod contracts;
mod duplicates;
mod layouts;
mod prices;
mod properties;
mod reading;
mod records;
mod support;
