use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// The detector is slow on text that is not ASCII, and this much of it is plenty.
const SAMPLE_BYTES: usize = 256 * 1024;

/// Decodes text that does not declare its encoding.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    let sample = &bytes[..bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == bytes.len());
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0
}
