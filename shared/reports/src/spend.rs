//! The report on a spend analysis.

use vouch_analyses::spend::SpendReport;
use vouch_invoices::spend::Row;

use crate::table::{Cell, Document, Table, cells};

macro_rules! columns {
    ($($own:expr),*) => {
        &[$($own,)* ("Currency", 8), (">Invoices", 9), (">Spend", 14), (">Overcharge", 14), (">Stale overcharge", 16), ("Sources", 60)]
    };
}

pub fn of_spend(SpendReport { job_id, summary, spend, .. }: &SpendReport) -> Document<'_> {
    let spending = &spend.spending;
    let tables = vec![
        table("Suppliers", columns![("Supplier", 32)], &spending.suppliers, |row| cells![row.supplier.as_ref()]),
        table("Products", columns![("Supplier", 32), ("Product", 24)], &spending.products, |row| {
            cells![row.supplier.as_ref(), row.product.as_ref()]
        }),
        table("Product groups", columns![("Product group", 24)], &spending.product_groups, |row| {
            cells![row.product_group.as_ref()]
        }),
        table("Months", columns![("Month", 8)], &spending.periods, |row| cells![row.period.as_ref()]),
    ];
    let applied = spend.applied.iter().map(|applied| format!("From memory: {}", applied.summary));
    let warnings = spend.warnings.iter().map(|warning| format!("Warning: {warning}"));
    Document {
        title: format!("Spend analysis {job_id}"),
        paragraphs: [summary.text.clone()].into_iter().chain(applied).chain(warnings).collect(),
        tables,
        main: 1,
    }
}

fn table<'a>(
    name: &'static str,
    columns: &'static [(&'static str, u8)],
    rows: &'a [Row],
    own: fn(&'a Row) -> Vec<Cell<'a>>,
) -> Table<'a> {
    let cells = move |row: &'a Row| {
        let figures = row.figures;
        [
            own(row),
            cells![
                &row.currency,
                row.invoices,
                figures.spend,
                figures.overcharge,
                figures.stale_overcharge,
                &row.source_ids[..]
            ],
        ]
        .concat()
    };
    Table::new(name, columns, move || rows.iter().map(cells))
}
