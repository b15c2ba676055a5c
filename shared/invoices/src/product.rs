//! The spellings by which a product is looked up.

use vouch_documents::fold;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeyKind {
    Code = 0,
    BuyerCode = 1,
    Gtin = 2,
    Description = 3,
    /// A code of digits alone, without the leading zeros that spreadsheets drop or the `.0` that scripts add.
    Unpadded = 4,
}

impl KeyKind {
    /// `None` if nothing is left that could identify a product.
    pub fn normalise(self, text: &str) -> Option<String> {
        let text = text.trim().strip_suffix(".0").filter(|_| self == KeyKind::Unpadded).unwrap_or(text);
        let mut key = match self {
            // Punctuation and leading zeros stay, because `1-23`, `12-3` and `0123` are different products.
            KeyKind::Code | KeyKind::BuyerCode => fold::letters(text),
            KeyKind::Unpadded if !text.bytes().all(|byte| byte.is_ascii_digit() || byte == b' ') => return None,
            KeyKind::Gtin | KeyKind::Unpadded => fold::compact(text).trim_start_matches('0').to_owned(),
            KeyKind::Description => fold::phrase(text),
        };
        if self != KeyKind::Description {
            key.retain(|character| !character.is_whitespace());
        }
        key.contains(char::is_alphanumeric).then_some(key)
    }
}
