//! Checks supplier invoices against catalogs and contracts. Pure: no I/O, no clock, no randomness.
//!
//! A job passes through these functions in order, and what each returns can be stored:
//!
//! 1. [`compile_catalog`], [`read_invoice`] and [`read_contract`] read documents.
//! 2. [`Terms::new`] indexes what was agreed, and a [`Matcher`] finds each line's product.
//! 3. [`check_invoice`] applies the rules that need one invoice alone.
//! 4. [`conclude`] finds duplicates and adds up the money, and [`summarize`] puts that into words.
//!
//! [`locate`] resolves any source id that they cite.

mod arithmetic;
mod catalog;
mod contract;
mod correction;
mod currency;
mod error;
mod evidence;
mod exception;
mod fingerprint;
mod invoice;
pub mod ledger;
pub mod likeness;
mod matcher;
mod money;
mod outcome;
mod party;
mod price;
mod product;
mod read;
mod recall;
mod rules;
mod source;
pub mod spend;
mod summary;
mod terms;
mod unit;

pub use catalog::shard::DamagedShard;
pub use catalog::{
    CatalogHeader, CatalogOptions, CatalogSupplier, CompiledCatalog, MAX_CATALOG_ROWS, NO_SUCH_COLUMN, Product,
    ProductList, compile_catalog,
};
pub use contract::{
    AllowedCharge, Clause, ClauseClaims, Contract, ContractRate, ContractReading, ContractText, read_contract,
};
pub use correction::{Correction, Reviewed};
pub use currency::Currency;
pub use error::InputError;
pub use evidence::LineEvidence;
pub use exception::{Exception, FindingStatus, Rule, Settlement};
pub use fingerprint::Fingerprint;
pub use invoice::{
    Adjustment, Direction, DocumentType, ExchangeRate, Invoice, Item, Method, Purpose, Reading, ReadingStatus, Tax,
    TaxIncluded, TaxTreatment,
};
pub use matcher::{InvoiceMatches, LineMatch, MatchedBy, Matcher, ProductMatch, ShardRef};
pub use money::Amounts;
pub use outcome::{
    Cause, Conclusion, Counts, Coverage, Hold, InvoiceVerdict, Outcome, SupplierCoverage, SupplierTotals, Tally,
    Unchecked, UncheckedReason, Verdict, conclude,
};
pub use party::{Party, TaxId};
pub use price::Price;
pub use read::{claims, pages_to_scan, read_invoice};
pub use recall::LineName;
pub use rules::{Checked, check_invoice};
pub use source::{DocumentRef, SourceId, SourceKind, locate};
pub use summary::{Summary, facts, list_amounts, summarize};
pub use terms::Terms;
pub use vouch_documents::{Content, MAX_DOCUMENT_BYTES, Place, Region, period::Period};

/// Changes whenever the same invoice or contract could be read differently.
pub const READER_VERSION: &str = "2";
/// Changes whenever the same catalog could compile to another header or other shards.
pub const CATALOG_VERSION: &str = "3";
/// Changes whenever the same readings and terms could give another outcome.
pub const RULES_VERSION: &str = "3";
