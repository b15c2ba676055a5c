//! Compiles a price list into an index that is searched without loading all of it.

mod cells;
mod columns;
mod products;
pub(crate) mod shard;
mod sheets;

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use vouch_documents::table::{Row, Rows};
use vouch_documents::{Content, Fault, quote};

use self::cells::Cells;
use self::columns::{Column, Header, NoHeader};
pub use self::products::{Product, ProductList};
use self::shard::{Builder, KeyHash};
pub(crate) use self::sheets::{RowId, locate};
use crate::product::KeyKind;
use crate::{Currency, DocumentRef, InputError, Party, SourceId};

pub const MAX_CATALOG_ROWS: usize = 1_000_000;
/// In the error for a price column that was named and is not there.
pub const NO_SUCH_COLUMN: &str = "there is no column";
const MOST_CONFLICTS: usize = 10;

#[derive(Debug)]
pub struct CompiledCatalog {
    pub header: CatalogHeader,
    /// Those for product codes, then those for every other key.
    pub shards: Vec<Vec<u8>>,
    /// For [`ProductList`]. Empty unless the options ask for it.
    pub products: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CatalogHeader {
    pub document: DocumentRef,
    pub suppliers: Vec<CatalogSupplier>,
    pub has_buyer_codes: bool,
    pub code_shards: usize,
    pub other_shards: usize,
    pub warnings: Vec<String>,
    /// The record in memory that named the price column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remembered: Option<SourceId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CatalogSupplier {
    /// Empty for rows that name no supplier.
    pub party: Party,
    pub currencies: BTreeSet<Currency>,
    pub first_row: u32,
}

impl CatalogHeader {
    /// Whose prices it holds. A catalog that names nobody, or several, stands for itself.
    pub fn owner(&self) -> &str {
        match &self.suppliers[..] {
            [only] => only.party.label().unwrap_or(&self.document.id),
            _ => &self.document.id,
        }
    }

    pub(crate) fn shard_of(&self, kind: KeyKind, key: KeyHash) -> Option<usize> {
        let (first, count) = match kind {
            KeyKind::Code => (0, self.code_shards),
            _ => (self.code_shards, self.other_shards),
        };
        (count > 0).then(|| first + key.shard(count))
    }
}

/// What the user says about a catalog when uploading it, and what is wanted of it.
#[derive(Clone, Copy, Default)]
pub struct CatalogOptions<'a> {
    /// Owns the rows that do not name one.
    pub supplier: Option<&'a str>,
    /// The heading of the column that holds the agreed prices.
    pub price_column: Option<&'a str>,
    /// Only a search by likeness needs the descriptions themselves.
    pub lists_products: bool,
}

pub fn compile_catalog(
    document: &DocumentRef,
    options: CatalogOptions,
    content: &Content,
) -> Result<CompiledCatalog, InputError> {
    let compile = || {
        let mut compiler = Compiler {
            default_supplier: options.supplier.unwrap_or_default(),
            products: options.lists_products.then(Vec::new),
            ..Compiler::default()
        };
        let (mut skipped, mut count) = (Vec::new(), 0);
        for sheet in sheets::of(content)? {
            let header = match Header::find(&sheet.text, options.price_column) {
                Ok(header) => header,
                Err(NoHeader::Unclear(fault)) => return Err(sheet.name_in(fault)),
                Err(NoHeader::Missing(fault)) => {
                    skipped.push(sheet.name_in(fault));
                    continue;
                }
            };
            let mut cells = Cells::new(&header);
            let observe = |row: &Row| {
                count += 1;
                cells.observe(row);
                if count > MAX_CATALOG_ROWS {
                    Err(row.fault(format!("a catalog has at most {MAX_CATALOG_ROWS} rows")))
                } else {
                    Ok(())
                }
            };
            each_product(&sheet.text, &header, observe).map_err(|fault| sheet.name_in(fault))?;
            let add = |row: &Row| compiler.add(&header, &cells, row, sheet.row_id(row));
            each_product(&sheet.text, &header, add).map_err(|fault| sheet.name_in(fault))?;
            compiler.has_buyer_codes |= header.has(Column::BuyerCode);
            compiler.header_row.get_or_insert(header.row);
        }
        compiler.finish(document, skipped)
    };
    compile().map_err(|fault| InputError::new(document, fault))
}

/// Leaves out titles, headings, totals and repeats of the header.
fn each_product(text: &str, header: &Header, mut visit: impl FnMut(&Row) -> Result<(), Fault>) -> Result<(), Fault> {
    let mut rows = Rows::new(text, header.separator);
    while let Some(row) = rows.next_row()? {
        let names_product = [Column::Code, Column::Description, Column::Gtin].map(|column| header.cell(row, column));
        if row.number <= header.row
            || names_product.iter().all(|cell| cell.is_empty())
            || row.cells().filter(|cell| !cell.is_empty()).nth(1).is_none()
            || header.is_repeated_in(row)
        {
            continue;
        }
        if row.cells().skip(header.titles.len()).any(|cell| !cell.is_empty()) {
            return Err(row.fault("the row has more cells than the header; quote values that hold the separator"));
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
    products: Option<Vec<u8>>,
    has_price: bool,
    has_buyer_codes: bool,
    /// Of the first sheet that has one.
    header_row: Option<u32>,
}

impl Compiler<'_> {
    fn add(&mut self, header: &Header, cells: &Cells, row: &Row, id: RowId) -> Result<(), Fault> {
        let price = cells.price(row)?;
        self.has_price |= price.is_some();
        let supplier = self.supplier(header.cell(row, Column::Supplier), header.cell(row, Column::SupplierId), id);
        self.suppliers[supplier].currencies.extend(price.as_ref().and_then(|price| price.currency.clone()));

        let key =
            |kind: KeyKind, column| Some(KeyHash::new(supplier, kind, &kind.normalise(header.cell(row, column))?));
        let group = header.cell(row, Column::Group);
        let (code, price_elsewhere) = match key(KeyKind::Code, Column::Code) {
            Some(code_key) => {
                self.by_code.add(code_key, id.0, header.cell(row, Column::Code), price.as_ref(), group);
                (header.cell(row, Column::Code), None)
            }
            None => ("", price.as_ref()),
        };
        if let Some(list) = self.products.as_mut().filter(|_| !code.is_empty()) {
            let (description, unit) =
                (header.cell(row, Column::Description), price.as_ref().and_then(|price| price.unit.as_deref()));
            Product { code, description, unit }.add_to(list, supplier);
        }
        let others = [
            key(KeyKind::BuyerCode, Column::BuyerCode),
            key(KeyKind::Unpadded, Column::Code),
            key(KeyKind::Gtin, Column::Gtin),
            key(KeyKind::Description, Column::Description),
        ];
        let group = if code.is_empty() { group } else { "" };
        others.into_iter().flatten().for_each(|key| self.by_other.add(key, id.0, code, price_elsewhere, group));
        Ok(())
    }

    fn supplier(&mut self, name: &str, tax_id: &str, row: RowId) -> usize {
        let name = if name.is_empty() && tax_id.is_empty() { self.default_supplier } else { name };
        *self.supplier_indexes.entry((name.to_owned(), tax_id.to_owned())).or_insert_with(|| {
            let party = Party::from_cells(name, tax_id);
            self.suppliers.push(CatalogSupplier { party, currencies: BTreeSet::new(), first_row: row.0 });
            self.suppliers.len() - 1
        })
    }

    /// `skipped` says why some sheets hold no price list.
    fn finish(self, document: &DocumentRef, mut skipped: Vec<Fault>) -> Result<CompiledCatalog, Fault> {
        match self.header_row {
            None => return Err(skipped.drain(..).next().unwrap_or_else(|| Fault::new("the workbook is empty"))),
            Some(row) if !self.has_price => {
                return Err(Fault::new(format!("there are no prices below the header in row {row}")));
            }
            Some(_) => {}
        }
        let unnamed = self.suppliers.iter().find(|supplier| supplier.party.is_empty() && self.suppliers.len() > 1);
        let unnamed = unnamed.map(|supplier| {
            format!(
                "rows without a supplier, such as {}, serve only suppliers that have no rows",
                RowId(supplier.first_row).describe()
            )
        });
        let ((mut shards, conflicts), (others, _)) = (self.by_code.finish()?, self.by_other.finish()?);
        let listed = conflicts.iter().take(MOST_CONFLICTS).map(|conflict| {
            let ([one, other], code) = (conflict.rows.map(|row| RowId(row).describe()), quote(&conflict.code));
            format!("{one} and {other} give {code} different prices for the same dates and quantity")
        });
        let unlisted =
            conflicts.len().checked_sub(MOST_CONFLICTS + 1).map(|more| format!("{} more rows conflict", more + 1));
        let skipped = skipped.into_iter().map(|fault| format!("{fault}; the sheet was left out"));
        let warnings = skipped.chain(unnamed).chain(listed).chain(unlisted);
        let header = CatalogHeader {
            document: document.clone(),
            warnings: warnings.map(|warning| format!("{}: {warning}", document.id)).collect(),
            suppliers: self.suppliers,
            has_buyer_codes: self.has_buyer_codes,
            code_shards: shards.len(),
            other_shards: others.len(),
            remembered: None,
        };
        shards.extend(others);
        Ok(CompiledCatalog { header, shards, products: self.products.unwrap_or_default() })
    }
}
