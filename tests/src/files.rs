//! Writes the fixtures as PDFs and archives.

use std::io::{Cursor, Write};

/// The same invoice as [`overbilled`](crate::fixtures::overbilled), as lines whose cells are parted by tabs.
pub fn printed(serial: u32) -> String {
    let money = |cents: u32| format!("{}.{:02}", cents / 100, cents % 100);
    let [net, tax, gross] = [5, 1, 6].map(|fifths| money(serial * 4600 / 5 * fifths));
    format!(
        "Nordwind Office\n\nInvoice number: N-{serial}\nInvoice date: 2 March 2026\nCurrency: EUR\n\n\
         Code\tDescription\tQuantity\tUnit price\tAmount\nTON-1\tToner\t{serial}\t46.00\t{net}\n\n\
         \t\t\tSubtotal\t{net}\n\t\t\tVAT 20%\t{tax}\n\t\t\tTotal\t{gross}"
    )
}

/// One page in Helvetica for each text, which must be ASCII. `attached` is a file's name and content.
pub fn pdf(pages: &[&str], attached: Option<(&str, &str)>) -> Vec<u8> {
    let stream = |content: &str| format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len());
    let files = attached.map(|(name, _)| {
        format!("/Names << /EmbeddedFiles << /Names [({name}) << /F ({name}) /EF << /F 3 0 R >> >>] >> >>")
    });
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 4 + 2 * page)).collect();
    let mut objects = vec![
        format!("<< /Type /Catalog /Pages 2 0 R {} >>", files.unwrap_or_default()),
        format!("<< /Type /Pages /Kids [{kids}] /Count {} >>", pages.len()),
        stream(attached.map_or("", |(_, content)| content)),
    ];
    for page in pages {
        let cells = page
            .lines()
            .enumerate()
            .flat_map(|(row, line)| line.split('\t').enumerate().map(move |(column, cell)| (row, column, cell)));
        let drawn: String = cells
            .map(|(row, column, cell)| {
                format!("BT /F 11 Tf {} {} Td ({cell}) Tj ET\n", 50 + 100 * column, 780 - 18 * row)
            })
            .collect();
        let font = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>";
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] {font} /Contents {} 0 R >>",
            objects.len() + 2
        ));
        objects.push(stream(&drawn));
    }
    let (mut file, mut table, size) = ("%PDF-1.7\n".to_owned(), String::new(), objects.len() + 1);
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let start = file.len();
    format!("{file}xref\n0 {size}\n0000000000 65535 f \n{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{start}\n%%EOF\n").into()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        writer.start_file(*name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A page of `text` as a PNG, drawn by the parser in `binary`.
pub async fn scan(binary: &str, text: &str, quarter_turns: u8) -> Vec<u8> {
    let parsers = vouch_parsers::Parsers::new(binary.into(), Default::default());
    parsers.picture(pdf(&[text], None).into(), 0, quarter_turns).await.unwrap().unwrap().png.into()
}
