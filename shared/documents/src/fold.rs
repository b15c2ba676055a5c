//! Spellings that people treat as the same.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Lower case, without accents or width variants. `İ`, `ı`, `I` and `i` are one letter.
pub fn letters(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    push_letters(&mut folded, text);
    folded
}

/// Appends the [`letters`] of `text`.
pub fn push_letters(folded: &mut String, text: &str) {
    if text.is_ascii() {
        let start = folded.len();
        folded.push_str(text);
        return folded[start..].make_ascii_lowercase();
    }
    for character in text.nfkd().flat_map(char::to_lowercase).filter(|character| !is_accent(*character)) {
        match character {
            'ı' => folded.push('i'),
            'ß' => folded.push_str("ss"),
            'ς' => folded.push('σ'),
            other => folded.push(other),
        }
    }
}

/// In other scripts a combining mark makes another letter or syllable.
fn is_accent(character: char) -> bool {
    ('\u{300}'..='\u{36f}').contains(&character)
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || (!character.is_ascii() && is_combining_mark(character))
}

/// Folded letters and digits alone: `Unit-Price ` and `unitPrice` are both `unitprice`.
pub fn compact(text: &str) -> String {
    let mut folded = letters(text);
    folded.retain(is_word_character);
    folded
}

/// The folded words of a text.
pub fn words(text: &str) -> Vec<String> {
    letters(text).split(|c| !is_word_character(c)).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Like [`compact`], but keeps what tells things apart: `1.5 m`, `1/5 m` and `15 m`, or `A` and `A+`.
pub fn phrase(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let mut gap = None;
    for character in letters(text).chars() {
        if is_word_character(character) || matches!(character, '+' | '<' | '>') {
            if character.is_ascii_digit() && folded.ends_with(|last: char| last.is_ascii_digit()) {
                folded.extend(gap);
            }
            folded.push(character);
            gap = None;
        } else if matches!(gap, None | Some(' ')) {
            gap = Some(match character {
                '.' | ',' => '.',
                '/' | '⁄' => '/',
                _ => ' ',
            });
        }
    }
    folded
}

/// Full-width digits and fixed spaces become their plain forms.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { Cow::Borrowed(text) } else { Cow::Owned(text.nfkc().collect()) }
}
