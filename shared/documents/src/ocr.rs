//! The port to an OCR engine.

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::page::{Origin, Page, Scan, Word};

/// One page, cleaned and levelled for OCR.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Picture {
    pub png: Bytes,
    /// In points.
    pub width: f32,
    pub height: f32,
    pub pixels_per_point: f32,
    /// See [`Scan::turn`].
    pub turn: f32,
}

impl Picture {
    pub fn page(&self, words: Vec<Word>, lacks_turkish: Option<String>) -> Page {
        let origin = Origin::Ocr(Scan { turn: self.turn, lacks_turkish });
        Page { width: self.width, height: self.height, words, origin }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OcrError {
    /// Worth another try.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Failed(String),
}

#[async_trait]
pub trait Ocr: Send + Sync {
    /// Differs whenever the same picture could be read differently, because results are kept under it.
    async fn version(&self) -> Result<String, OcrError>;

    async fn read(&self, picture: &Picture) -> Result<Page, OcrError>;
}

/// OCR draws its boxes around the ink, so `a` gets a lower one than `Ap`. This gives each the height of its type, as
/// in a PDF, from the letters that rise or hang.
pub fn to_type_size<'a>(words: impl Iterator<Item = &'a mut Word>) {
    let mut words: Vec<&mut Word> = words.collect();
    let size = |word: &Word| {
        let rises = word
            .text
            .contains(|c: char| c.is_uppercase() || c.is_numeric() || !c.is_ascii() || "bdfhiklt/%#&@$()".contains(c));
        let hangs = match () {
            () if word.text.contains(|c| "gjpqyçşğÇŞ()@".contains(c)) => 0.21,
            () if word.text.contains([',', ';', '_', 'Q']) => 0.13,
            () => 0.0,
        };
        let size = word.rect.height() / (if rises { 0.73 } else { 0.54 } + hangs);
        word.text
            .contains(|c: char| c.is_alphanumeric() || "€£$%".contains(c))
            .then_some((size, word.rect.bottom - hangs * size))
    };
    let mut sizes: Vec<f32> = words.iter().filter_map(|word| Some(size(word)?.0)).collect();
    sizes.sort_by(f32::total_cmp);
    let usual = sizes.get(sizes.len() / 2).copied().unwrap_or(10.0);
    for word in &mut words {
        // A dash or a colon is half way up its line.
        let (size, baseline) = size(word).unwrap_or((usual, word.rect.centre().1 + 0.3 * usual));
        (word.rect.top, word.rect.bottom) = (baseline - 0.8 * size, baseline + 0.2 * size);
    }
}
