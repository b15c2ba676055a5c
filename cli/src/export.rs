//! `--export` and `--statements`.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use vouch_analyses::{
    facts::{Fact, ReportFormat},
    reconciliation::Report,
};
use vouch_core::JobId;
use vouch_memory::Findings;

use crate::{
    args::by_name,
    client::{Call, Client},
    output::printable,
};

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Options {
    /// Also write the result to a .csv, .xlsx or .html file. Without an extension, the remembered format is used
    #[arg(long, value_name = "FILE", value_parser = file)]
    pub export: Option<PathBuf>,
    /// Write a dispute statement for each supplier into this folder
    #[arg(long, value_name = "DIR")]
    pub statements: Option<PathBuf>,
}

fn format_of(path: &Path) -> Result<Option<ReportFormat>> {
    let name = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
    name.map(|name| {
        by_name(if name == "htm" { "html" } else { &name }).ok().context("the file must end in .csv, .xlsx or .html")
    })
    .transpose()
}

pub fn file(text: &str) -> Result<PathBuf> {
    let path = PathBuf::from(text);
    format_of(&path)?;
    let folder = std::path::absolute(&path)?.parent().is_some_and(Path::is_dir);
    ensure!(folder && !path.is_dir(), "it must be a file in a folder that exists");
    Ok(path)
}

impl Options {
    /// Refuses to write over a file that the job reads.
    pub fn spare<'a>(&self, mut inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
        let Some(target) = self.export.as_ref().and_then(|path| fs::canonicalize(path).ok()) else { return Ok(()) };
        ensure!(
            !inputs.any(|path| fs::canonicalize(path).is_ok_and(|path| path == target)),
            "--export names one of the files to check"
        );
        Ok(())
    }

    pub async fn write(&self, client: &Client, job_id: &JobId) -> Result<()> {
        if let Some(path) = &self.export {
            let format = match format_of(path)? {
                Some(format) => format,
                None => remembered_format(client).await?.unwrap_or(ReportFormat::Xlsx),
            };
            let path = if path.extension().is_some() { path.clone() } else { path.with_extension(format.extension()) };
            let call = Call::get(format!("/analyses/{job_id}/export?format={}", format.extension()));
            save(&path, &client.bytes(call.header("accept", "application/octet-stream")).await?)?;
        }
        if let Some(folder) = &self.statements {
            write_statements(client, job_id, folder).await?;
        }
        Ok(())
    }
}

/// Written here, because the server would read the whole result again for each supplier.
async fn write_statements(client: &Client, job_id: &JobId, folder: &Path) -> Result<()> {
    let current = client.list(&format!("/analyses/{job_id}/findings?"), "findings", usize::MAX).await?;
    let mut report: Report = client.json(Call::get(format!("/analyses/{job_id}/result"))).await?;
    vouch_reports::check_statements(&report.outcome).map_err(anyhow::Error::msg)?;
    report.outcome.exceptions = current;
    let (format, mut taken) = (remembered_format(client).await?.unwrap_or(ReportFormat::Html), HashSet::new());
    fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    for (supplier, statement) in vouch_reports::statements(&report) {
        // A supplier chooses its own name, which must not choose the path.
        let mut name: String = supplier.chars().take(50).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
        while !taken.insert(name.to_lowercase()) {
            name = format!("{name}-{}", taken.len());
        }
        save(&folder.join(format!("statement-{name}.{}", format.extension())), &statement.write(format)?)?;
    }
    Ok(())
}

async fn remembered_format(client: &Client) -> Result<Option<ReportFormat>> {
    let found: Findings = client.json(Call::get("/memory?task=report_format")).await?;
    let Some(record) = found.records.into_iter().find(|shown| !shown.stale).map(|shown| shown.record) else {
        return Ok(None);
    };
    eprintln!("From memory: {}", record.summary);
    Ok(if let Some(Fact::ReportFormat { format }) = Fact::of(&record) { Some(format) } else { None })
}

fn save(path: &Path, content: &[u8]) -> Result<()> {
    fs::write(path, content).with_context(|| path.display().to_string())?;
    eprintln!("Wrote {}", printable(&path.display().to_string()));
    Ok(())
}
