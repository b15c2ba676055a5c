//! A document as lines of cells, whose words have been told apart into numbers, dates, currencies and the rest.

use rust_decimal::Decimal;
use vouch_documents::page::{Origin, Page, Rect, Word};

use super::tokens::{Kind, Notation, Token};
use crate::read::vocabulary::Label;

/// Where something stands. Pages count from 0.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spot {
    pub page: usize,
    pub rect: Rect,
}

/// A number, and where it stands.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placed {
    pub value: Decimal,
    pub spot: Spot,
}

/// Words that stand together.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub tokens: Vec<Token>,
    pub rect: Rect,
    pub label: Label,
}

impl Cell {
    pub fn new(tokens: Vec<Token>) -> Cell {
        let rect = tokens.iter().map(|token| token.spot.rect).reduce(Rect::union).unwrap_or_default();
        Cell { label: label(&tokens), tokens, rect }
    }

    pub fn text(&self) -> String {
        join(&self.tokens)
    }

    /// Numbers, with at most their units or codes after them.
    pub fn is_numeric(&self) -> bool {
        let mut tokens = self.tokens.iter().filter(|token| token.kind != Kind::Currency && token.text != "=");
        let is_phrase = |pair: &[Token]| {
            pair[0].is_word() && pair[0].text.len() > 1 && pair[1].is_money() && !crate::unit::is_known(&pair[0].text)
        };
        tokens.next().is_some_and(|first| first.number().is_some())
            && tokens.filter(|token| token.is_word()).count() <= 3
            && !self.tokens.windows(2).any(is_phrase)
    }
}

pub(super) fn join<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> String {
    tokens.into_iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ")
}

pub(super) fn label<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> Label {
    Label::of(&join(tokens.into_iter().filter(|token| token.is_word())))
}

pub(super) fn spot<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> Spot {
    let join = |one: Spot, other: Spot| {
        if one.page == other.page { Spot { rect: one.rect.union(other.rect), ..one } } else { one }
    };
    tokens.into_iter().map(|token| token.spot).reduce(join).unwrap_or_default()
}

#[derive(Debug)]
pub(super) struct Line {
    pub page: usize,
    pub rect: Rect,
    pub cells: Vec<Cell>,
}

impl Line {
    pub fn tokens(&self) -> impl DoubleEndedIterator<Item = &Token> + Clone {
        self.cells.iter().flat_map(|cell| &cell.tokens)
    }

    pub fn label(&self) -> Label {
        self.cells
            .iter()
            .map(|cell| cell.label)
            .filter(|label| label.known + label.unknown > 0)
            .reduce(Label::with)
            .unwrap_or_default()
    }

    /// How far this line is below another, in heights of its type. Another page is endlessly far.
    pub fn pitch_from(&self, above: &Line) -> f32 {
        let height = self.rect.height().min(above.rect.height()).max(1.0);
        if self.page == above.page { (self.rect.centre().1 - above.rect.centre().1) / height } else { f32::INFINITY }
    }

    /// The cell that shares most of its width with `rect`.
    pub fn cell_at(&self, rect: Rect) -> Option<&Cell> {
        let overlap = |cell: &&Cell| cell.rect.overlap(rect);
        self.cells
            .iter()
            .filter(|cell| overlap(cell) > 0.0)
            .max_by(|one, other| overlap(one).total_cmp(&overlap(other)))
    }
}

pub(super) fn lines(pages: &[Page], notation: Notation) -> Vec<Line> {
    let mut all = Vec::new();
    for (index, page) in pages.iter().enumerate() {
        let lines = page.lines();
        let widest_space = widest_space(page, &lines);
        for words in &lines {
            let cells = words
                .chunk_by(|one, next| gap(one, next) < widest_space)
                .map(|words| Token::split(words, index, notation));
            let cells: Vec<Cell> = cells.filter(|tokens| !tokens.is_empty()).map(Cell::new).collect();
            let rect = cells.iter().map(|cell| cell.rect).reduce(Rect::union);
            all.extend(rect.map(|rect| Line { page: index, rect, cells }));
        }
    }
    all
}

/// In heights of the type.
fn gap(one: &Word, next: &Word) -> f32 {
    -one.rect.overlap(next.rect) / one.rect.height().max(next.rect.height()).max(1.0)
}

/// A space is twice as wide in a typewriter's face, so each page is measured.
fn widest_space(page: &Page, lines: &[Vec<&Word>]) -> f32 {
    let pairs = lines.iter().flat_map(|line| line.windows(2));
    let mut spaces: Vec<f32> =
        pairs.map(|pair| gap(pair[0], pair[1])).filter(|gap| (0.1..0.85).contains(gap)).collect();
    spaces.sort_by(f32::total_cmp);
    let usual = spaces.get(spaces.len() / 2).copied().unwrap_or(0.3);
    match page.origin {
        Origin::Text | Origin::Sheet => 0.75,
        // The boxes of OCR end at the ink.
        Origin::Ocr(_) => usual + 0.5,
        Origin::Pdf | Origin::Unread => (usual * 1.75).max(0.48),
    }
}
