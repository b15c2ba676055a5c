//! Orders a few thousand texts by how well they answer a query.

use vouch_documents::fold;

/// BM25's usual constants.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
/// Words that agree in this many letters count as one, so that `overcharge` finds `overcharged`.
const STEM_LETTERS: usize = 6;
/// Reciprocal rank fusion's usual constant.
const RANK_OFFSET: f32 = 60.0;

/// The form in which a text is indexed: its folded stems, parted by spaces.
pub(crate) fn words(text: &str) -> String {
    let mut stems = String::with_capacity(text.len());
    for word in fold::letters(text).split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if word.contains(char::is_numeric) {
            stems += word;
        } else {
            stems.extend(
                word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word).chars().take(STEM_LETTERS),
            );
        }
        stems.push(' ');
    }
    stems
}

/// BM25, with the texts themselves as the collection. `None` for a text without any word of the query.
pub(crate) fn by_words(query: &str, texts: &[&str]) -> Vec<Option<f32>> {
    let query = words(query);
    let mut wanted: Vec<&str> = query.split_terminator(' ').collect();
    wanted.sort_unstable();
    wanted.dedup();
    let count = |text: &&str| {
        let (mut length, mut hits) = (0.0, vec![0.0; wanted.len()]);
        for word in text.split_terminator(' ') {
            length += 1.0;
            wanted.binary_search(&word).into_iter().for_each(|at| hits[at] += 1.0);
        }
        (length, hits)
    };
    let counts: Vec<(f32, Vec<f32>)> = texts.iter().map(count).collect();
    let (all, rarity) =
        (texts.len() as f32, |having: f32| (1.0 + (texts.len() as f32 - having + 0.5) / (having + 0.5)).ln());
    let usual_length = counts.iter().map(|(length, _)| length).sum::<f32>() / all;
    let weights: Vec<f32> =
        (0..wanted.len()).map(|at| rarity(counts.iter().filter(|(_, hits)| hits[at] > 0.0).count() as f32)).collect();
    let score = |(length, hits): &(f32, Vec<f32>)| {
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / usual_length);
        let score: f32 =
            hits.iter().zip(&weights).map(|(hits, weight)| weight * hits * (SATURATION + 1.0) / (hits + damping)).sum();
        (score > 0.0).then_some(score)
    };
    counts.iter().map(score).collect()
}

/// The indexes that have a score, best first, with it. Equal ones keep their order.
pub(crate) fn order(scores: &[Option<f32>]) -> Vec<(usize, f32)> {
    let mut ranked: Vec<(usize, f32)> =
        scores.iter().enumerate().filter_map(|(at, score)| Some((at, (*score)?))).collect();
    ranked.sort_by(|one, other| other.1.total_cmp(&one.1));
    ranked
}

/// Joins two rankings by their ranks, since their scores have no common scale.
pub(crate) fn fuse(one: &[Option<f32>], other: &[Option<f32>]) -> Vec<Option<f32>> {
    let mut fused = vec![None; one.len()];
    for (rank, (at, _)) in [one, other].into_iter().flat_map(|scores| order(scores).into_iter().enumerate()) {
        *fused[at].get_or_insert(0.0) += 1.0 / (RANK_OFFSET + rank as f32);
    }
    fused
}

#[test]
fn a_rare_word_outweighs_a_common_one() {
    let texts = ["Toner was overcharged", "Paper was overcharged", "Overcharged, overcharged", "Nothing"].map(words);
    let ranked = order(&by_words("overcharge on TONERS", &texts.each_ref().map(String::as_str)));
    assert_eq!(ranked.iter().map(|(at, _)| *at).collect::<Vec<_>>(), [0, 2, 1]);
}
