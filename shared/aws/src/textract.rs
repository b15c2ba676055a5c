//! The OCR port on Textract. Each page is one synchronous call for plain text, its cheapest kind.

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_textract::{
    Client,
    primitives::Blob,
    types::{Block, BlockType, Document},
};
use vouch_core::StoreError;
use vouch_documents::{
    ocr::{Ocr, OcrError, Picture, to_type_size},
    page::{Page, Rect, Word},
};

use crate::{clients::timeouts, errors::store_error};

const MAX_BYTES: usize = 10_000_000;
/// Out of 100.
const SURE: f32 = 90.0;
const LACKS_TURKISH: &str = "Textract cannot read ğ, ş, ı and İ";

pub struct Textract(Client);

impl Textract {
    pub fn new(config: &SdkConfig) -> Self {
        Self(Client::from_conf(aws_sdk_textract::config::Builder::from(config).timeout_config(timeouts(30)).build()))
    }
}

#[async_trait]
impl Ocr for Textract {
    async fn version(&self) -> Result<String, OcrError> {
        Ok("textract DetectDocumentText".into())
    }

    async fn read(&self, picture: &Picture) -> Result<Page, OcrError> {
        if picture.png.len() > MAX_BYTES {
            return Err(OcrError::Failed("a page's picture is larger than the 10 MB that Textract takes".into()));
        }
        let document = Document::builder().bytes(Blob::new(picture.png.to_vec())).build();
        let answer =
            self.0.detect_document_text().document(document).send().await.map_err(|error| {
                match store_error(error) {
                    StoreError::Unavailable(cause) => {
                        OcrError::Unavailable(format!("Textract is unavailable: {cause}"))
                    }
                    StoreError::Refused(cause) => OcrError::Failed(format!("Textract refused the page: {cause}")),
                    other => OcrError::Failed(other.to_string()),
                }
            })?;
        let word = |block: &Block| {
            // As shares of the picture's width and height.
            let bounds = block.geometry()?.bounding_box().filter(|_| block.block_type() == Some(&BlockType::Word))?;
            let (left, top) = (bounds.left() * picture.width, bounds.top() * picture.height);
            let rect = Rect {
                left,
                top,
                right: left + bounds.width() * picture.width,
                bottom: top + bounds.height() * picture.height,
            };
            Some(Word {
                text: block.text()?.to_owned(),
                rect,
                is_doubtful: block.confidence().is_none_or(|confidence| confidence < SURE),
            })
        };
        let mut words: Vec<Word> = answer.blocks().iter().filter_map(word).collect();
        to_type_size(words.iter_mut());
        Ok(picture.page(words, Some(LACKS_TURKISH.into())))
    }
}
