//! Results for people who work in spreadsheets and mail. Each report is a few tables, which any format can write.

mod csv;
mod html;
mod reconciliation;
mod spend;
mod statement;
mod table;
mod xlsx;

use vouch_analyses::facts::ReportFormat;

pub use reconciliation::of_reconciliation;
pub use spend::of_spend;
pub use statement::{check_statements, disputed_suppliers, statements};
pub use table::Document;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Csv(#[from] ::csv::Error),
    #[error(transparent)]
    Xlsx(#[from] rust_xlsxwriter::XlsxError),
    #[error(transparent)]
    Html(#[from] askama::Error),
}

impl Document<'_> {
    pub fn write(&self, format: ReportFormat) -> Result<Vec<u8>, WriteError> {
        Ok(match format {
            ReportFormat::Csv => csv::write(self)?,
            ReportFormat::Xlsx => xlsx::write(self)?,
            ReportFormat::Html => html::write(self)?,
        })
    }
}
