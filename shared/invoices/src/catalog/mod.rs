//! Compiles a price list into an index that is searched without loading all of it.

mod cells;
mod columns;
pub(crate) mod shard;

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use vouch_documents::table::{Row, Rows};
use vouch_documents::{Fault, Format, Place, decode_text};

use self::cells::Cells;
use self::columns::{Column, Header};
use self::shard::{Builder, KeyHash};
use crate::product::KeyKind;
use crate::{Currency, DocumentRef, InputError, Party};

pub const MAX_CATALOG_ROWS: usize = 1_000_000;

#[derive(Debug)]
pub struct CompiledCatalog {
    pub header: CatalogHeader,
    /// Those for product codes, then those for every other key.
    pub shards: Vec<Vec<u8>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CatalogHeader {
    pub document: DocumentRef,
    pub suppliers: Vec<CatalogSupplier>,
    pub has_buyer_codes: bool,
    pub code_shards: usize,
    pub other_shards: usize,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CatalogSupplier {
    /// Empty for rows that name no supplier.
    pub party: Party,
    pub currencies: BTreeSet<Currency>,
    pub first_row: u32,
}

impl CatalogHeader {
    pub(crate) fn shard_of(&self, kind: KeyKind, key: KeyHash) -> Option<usize> {
        let (first, count) = match kind {
            KeyKind::Code => (0, self.code_shards),
            _ => (self.code_shards, self.other_shards),
        };
        (count > 0).then(|| first + key.shard(count))
    }
}

/// `supplier` owns the rows that do not name one.
pub fn compile_catalog(
    document: &DocumentRef,
    supplier: Option<&str>,
    bytes: &[u8],
) -> Result<CompiledCatalog, InputError> {
    let compile = || {
        let format = Format::of(bytes)?;
        if format != Format::Text {
            return Err(Fault::new(format!("the file is {format}; save the catalog as CSV")));
        }
        let text = decode_text(bytes);
        let header = Header::find(&text)?;
        let mut cells = Cells::new(&header);
        each_product(&text, &header, |row| {
            cells.observe(row);
            Ok(())
        })?;
        let mut compiler = Compiler { default_supplier: supplier.unwrap_or_default(), ..Compiler::default() };
        each_product(&text, &header, |row| compiler.add(&header, &cells, row))?;
        compiler.finish(document, &header)
    };
    compile().map_err(|fault| InputError::new(document, fault))
}

/// Leaves out titles, headings, totals and repeats of the header.
fn each_product(text: &str, header: &Header, mut visit: impl FnMut(&Row) -> Result<(), Fault>) -> Result<(), Fault> {
    let (mut rows, mut count) = (Rows::new(text, header.separator), 0);
    while let Some(row) = rows.next_row()? {
        let names_product = [Column::Code, Column::Description, Column::Gtin].map(|column| header.cell(row, column));
        if row.number <= header.row
            || names_product.iter().all(|cell| cell.is_empty())
            || row.cells().filter(|cell| !cell.is_empty()).nth(1).is_none()
            || row.cells().eq(header.titles.iter().map(String::as_str))
        {
            continue;
        }
        if row.cells().skip(header.titles.len()).any(|cell| !cell.is_empty()) {
            return Err(row.fault("the row has more cells than the header; quote values that hold the separator"));
        }
        count += 1;
        if count > MAX_CATALOG_ROWS {
            return Err(row.fault(format!("a catalog has at most {MAX_CATALOG_ROWS} rows")));
        }
        visit(row)?;
    }
    Ok(())
}

#[derive(Default)]
struct Compiler<'a> {
    default_supplier: &'a str,
    suppliers: Vec<CatalogSupplier>,
    /// By name and tax id, as the rows spell them.
    supplier_indexes: HashMap<(String, String), usize>,
    by_code: Builder,
    by_other: Builder,
    has_price: bool,
}

impl Compiler<'_> {
    fn add(&mut self, header: &Header, cells: &Cells, row: &Row) -> Result<(), Fault> {
        let price = cells.price(row)?;
        self.has_price |= price.is_some();
        let supplier = self.supplier(header.cell(row, Column::Supplier), header.cell(row, Column::SupplierId), row);
        self.suppliers[supplier].currencies.extend(price.as_ref().and_then(|price| price.currency.clone()));

        let key =
            |kind: KeyKind, column| Some(KeyHash::new(supplier, kind, &kind.normalise(header.cell(row, column))?));
        let (code, price_elsewhere) = match key(KeyKind::Code, Column::Code) {
            Some(code_key) => {
                self.by_code.add(code_key, row.number, header.cell(row, Column::Code), price.as_ref());
                (header.cell(row, Column::Code), None)
            }
            None => ("", price.as_ref()),
        };
        let others = [
            key(KeyKind::BuyerCode, Column::BuyerCode),
            key(KeyKind::Gtin, Column::Gtin),
            key(KeyKind::Description, Column::Description),
        ];
        others.into_iter().flatten().for_each(|key| self.by_other.add(key, row.number, code, price_elsewhere));
        Ok(())
    }

    fn supplier(&mut self, name: &str, tax_id: &str, row: &Row) -> usize {
        let name = if name.is_empty() && tax_id.is_empty() { self.default_supplier } else { name };
        *self.supplier_indexes.entry((name.to_owned(), tax_id.to_owned())).or_insert_with(|| {
            let party = Party::from_cells(name, tax_id);
            self.suppliers.push(CatalogSupplier { party, currencies: BTreeSet::new(), first_row: row.number });
            self.suppliers.len() - 1
        })
    }

    fn finish(self, document: &DocumentRef, columns: &Header) -> Result<CompiledCatalog, Fault> {
        if !self.has_price {
            return Err(Fault::new(format!("there are no prices below the header in row {}", columns.row)));
        }
        let unnamed = self.suppliers.iter().find(|supplier| supplier.party.is_empty() && self.suppliers.len() > 1);
        let warn = |supplier: &CatalogSupplier| {
            let (id, row) = (&document.id, supplier.first_row);
            format!("{id}: rows without a supplier, such as row {row}, serve only suppliers that have no rows")
        };
        let (mut shards, others) = (self.by_code.finish()?, self.by_other.finish()?);
        let header = CatalogHeader {
            document: document.clone(),
            warnings: unnamed.map(warn).into_iter().collect(),
            suppliers: self.suppliers,
            has_buyer_codes: columns.has(Column::BuyerCode),
            code_shards: shards.len(),
            other_shards: others.len(),
        };
        shards.extend(others);
        Ok(CompiledCatalog { header, shards })
    }
}

pub(crate) fn locate(bytes: &[u8], number: u32) -> Option<Place> {
    let text = decode_text(bytes);
    let mut rows = Rows::new(&text, Header::find(&text).ok()?.separator);
    while let Some(row) = rows.next_row().ok()? {
        if row.number == number {
            return Some(Place::of(&text, row.span.clone()));
        }
    }
    None
}
