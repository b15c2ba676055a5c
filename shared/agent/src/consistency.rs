//! Compares a sentence that a model wrote with the fact that it is to tell.

use vouch_documents::quote;

/// The amounts, currencies, ids and citations in a text, in order. `names` are ids without digits, such as file names.
fn figures(text: &str, names: &[&str]) -> Vec<String> {
    let words = text.split(|c: char| c.is_whitespace() || "()\"“”„«»;".contains(c));
    let mut figures = Vec::new();
    for word in words.flat_map(|word| word.split_inclusive(']')) {
        // Turkish joins a suffix to a number or a code with an apostrophe.
        let word = word.split(['\'', '’']).next().unwrap_or_default().trim_end_matches(['.', ',', ':', '!', '?']);
        let is_currency = word.len() == 3 && word.bytes().all(|byte| byte.is_ascii_uppercase())
            || word.contains(['€', '$', '£', '¥', '₺', '%']);
        let is_file = word.rsplit_once('.').is_some_and(|(stem, end)| !stem.is_empty() && (3..=4).contains(&end.len()));
        if is_currency || is_file || word.contains(char::is_numeric) || names.contains(&word) {
            figures.push(word.to_owned());
        }
    }
    figures
}

/// What is wrong with `sentence`. It must have the figures of `fact` and no others, with its amounts in the same order
/// and each beside its currency. `names` that the fact has must be in it too.
pub fn differences(sentence: &str, fact: &str, names: &[&str]) -> Vec<String> {
    let (written, stated) = (figures(sentence, names), figures(fact, names));
    let foreign = written
        .iter()
        .filter(|figure| !stated.contains(figure))
        .map(|figure| format!("{} is not in the fact", quote(figure)));
    let missing =
        stated.iter().filter(|figure| !written.contains(figure)).map(|figure| format!("{} is missing", quote(figure)));
    let renamed = names
        .iter()
        .filter(|name| fact.contains(**name) != sentence.contains(**name))
        .map(|name| format!("{} must be named as in the fact", quote(name)));
    let mut errors: Vec<String> = foreign.chain(missing).chain(renamed).collect();
    let amounts = |figures: &[String]| {
        let is_number = |figure: &&String| figure.parse::<rust_decimal::Decimal>().is_ok();
        let currency = |at: usize| {
            figures
                .get(at + 1)
                .filter(|next| next.len() == 3 && next.bytes().all(|byte| byte.is_ascii_uppercase()))
                .cloned()
        };
        let numbers = figures.iter().enumerate().filter(|(_, figure)| is_number(figure));
        numbers
            .filter(|(at, figure)| figure.contains('.') || currency(*at).is_some())
            .map(|(at, figure)| (figure.clone(), currency(at)))
            .collect::<Vec<_>>()
    };
    if errors.is_empty() && amounts(&written) != amounts(&stated) {
        errors.push("the amounts must keep their order, each with its currency after it".into());
    }
    errors
}
