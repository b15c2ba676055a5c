use std::fmt;

use crate::Fault;

/// The largest document that is read.
pub const MAX_DOCUMENT_BYTES: usize = 50 * 1024 * 1024;

/// What a file is, judged by its content and never by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Xml,
    Json,
    Text,
    Pdf,
    Image,
    Zip,
    LegacyOffice,
}

const SIGNATURES: &[(&[u8], Format)] = &[
    (b"%PDF-", Format::Pdf),
    (b"\x89PNG", Format::Image),
    (b"\xFF\xD8\xFF", Format::Image),
    (b"II*\0", Format::Image),
    (b"MM\0*", Format::Image),
    (b"PK\x03\x04", Format::Zip),
    (b"PK\x05\x06", Format::Zip),
    (b"\xD0\xCF\x11\xE0", Format::LegacyOffice),
];

impl Format {
    /// Refuses a file that is empty or too large.
    pub fn of(bytes: &[u8]) -> Result<Format, Fault> {
        if bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(Fault::new(format!(
                "the file has {} bytes, over the limit of {} MB",
                bytes.len(),
                MAX_DOCUMENT_BYTES >> 20
            )));
        }
        if let Some((_, format)) = SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature)) {
            return Ok(*format);
        }
        let mark_length = encoding_rs::Encoding::for_bom(bytes).map_or(0, |(_, length)| length);
        // NUL is the other half of an ASCII character in UTF-16.
        match bytes[mark_length..].iter().find(|byte| !byte.is_ascii_whitespace() && **byte != 0) {
            None => Err(Fault::new("the file is empty")),
            Some(b'<') => Ok(Format::Xml),
            Some(b'{' | b'[') => Ok(Format::Json),
            // Readers accept a PDF with something before its header, as some mail programs write it.
            Some(_) if memchr::memmem::find(&bytes[..bytes.len().min(1024)], b"%PDF-").is_some() => Ok(Format::Pdf),
            Some(_) => Ok(Format::Text),
        }
    }

    pub fn is_plain(self) -> bool {
        matches!(self, Format::Xml | Format::Json | Format::Text)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Format::Xml => "XML",
            Format::Json => "JSON",
            Format::Text => "plain text or of an unknown type",
            Format::Pdf => "a PDF",
            Format::Image => "an image",
            Format::Zip => "a ZIP archive or an XLSX, ODS or DOCX document",
            Format::LegacyOffice => "an XLS or DOC document",
        })
    }
}
