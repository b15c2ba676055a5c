//! Gathers a page's glyphs into words.

use std::f64::consts::FRAC_PI_2;

use hayro::{
    hayro_interpret::{
        BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
        InterpreterSettings, SoftMask, TransformExt,
        font::{Glyph, GlyphRun},
        hayro_cmap::BfString,
        interpret_page,
    },
    hayro_syntax::page::Page as Source,
    kurbo::{self, Affine, BezPath, Point, Vec2},
};
use vouch_documents::page::{Origin, Page, Rect, Word};

/// Glyphs are drawn in a square of this size.
const EM: f64 = 1000.0;
/// As a share of the type's size. Kerning stays below it, and a space is wider.
const WORD_GAP: f32 = 0.17;
/// With fewer words, a page that is mostly a picture is a scan with a stamp or a footer on it.
const FEW_WORDS: usize = 30;
/// With more curves than a logo has, a page without words holds text that was turned into outlines.
const MANY_CURVES: usize = 2_000;

struct Mark {
    text: Option<BfString>,
    origin: Point,
    advance: Vec2,
    size: f64,
    /// In quarter turns, or `None` for slanted text such as a watermark.
    direction: Option<usize>,
}

#[derive(Default)]
struct Collector {
    marks: Vec<Mark>,
    picture_area: f64,
    curves: usize,
}

pub(super) fn read<'a>(source: &Source<'a>, cache: &InterpreterCache<'a>) -> Page {
    let (width, height) = source.render_dimensions();
    let bounds = kurbo::Rect::new(0.0, 0.0, width.into(), height.into());
    let transform = source.initial_transform(true).to_kurbo();
    let mut context = Context::new(transform, bounds, cache, source.xref(), InterpreterSettings::default());
    let mut collector = Collector::default();
    interpret_page(source, &mut context, &mut collector);
    let Collector { mut marks, picture_area, curves } = collector;

    marks.retain(|mark| bounds.contains(mark.origin));
    let count = |direction| marks.iter().filter(|mark| mark.direction == Some(direction)).count();
    let direction = (0..4).rev().max_by_key(|direction| count(*direction)).unwrap_or_default();
    marks.retain(|mark| mark.direction == Some(direction));
    let is_garbled = marks.iter().filter(|mark| mark.text.is_none()).count() * 5 > marks.len();

    let level = Affine::rotate(-FRAC_PI_2 * direction as f64);
    let bounds = level.transform_rect_bbox(bounds);
    let words = words(&marks, level.then_translate(-bounds.origin().to_vec2()));
    let is_scan = words.len() < FEW_WORDS && (picture_area > bounds.area() / 4.0 || curves > MANY_CURVES);
    if is_scan || is_garbled {
        return Page::unread(width, height);
    }
    Page { width: bounds.width() as f32, height: bounds.height() as f32, words, origin: Origin::Pdf }
}

fn words(marks: &[Mark], level: Affine) -> Vec<Word> {
    let mut letters: Vec<(Rect, &Mark)> = marks.iter().map(|mark| (rect(mark, level), mark)).collect();
    // Runs are what was drawn in one go. Sorting letters instead would shuffle texts that overlap.
    let follows = |(one, _): &(Rect, &Mark), (next, _): &(Rect, &Mark)| {
        (next.bottom - one.bottom).abs() < 0.2 * one.height() && (next.left - one.right).abs() < 0.7 * one.height()
    };
    // Bold is sometimes the same letter drawn twice.
    letters.dedup_by(|(next, mark), (one, other)| mark.text == other.text && is_overprint(*one, *next));
    let mut words: Vec<Word> = Vec::new();
    for run in letters.chunk_by(follows) {
        let mut gaps: Vec<f32> = run.windows(2).map(|pair| pair[1].0.left - pair[0].0.right).collect();
        gaps.sort_by(f32::total_cmp);
        let letter_spacing = gaps.get(gaps.len() / 2).filter(|_| gaps.len() > 2).map_or(0.0, |gap| gap.max(0.0));
        let mut open: Option<Word> = None;
        for (rect, mark) in run {
            let text = match &mark.text {
                Some(BfString::Char(character)) => character.to_string(),
                Some(BfString::String(text)) => text.clone(),
                None => char::REPLACEMENT_CHARACTER.to_string(),
            };
            let is_space = text.chars().all(|character| character.is_whitespace() || character.is_control());
            let is_apart = |word: &mut Word| rect.left - word.rect.right > letter_spacing + WORD_GAP * rect.height();
            words.extend(open.take_if(|word| is_space || is_apart(word)));
            if !is_space {
                let word = open.get_or_insert(Word { text: String::new(), rect: *rect, is_doubtful: false });
                word.text.push_str(&text);
                word.rect = word.rect.union(*rect);
                word.is_doubtful |= mark.text.is_none();
            }
        }
        words.extend(open);
    }
    words.sort_by(|one, other| {
        one.text
            .cmp(&other.text)
            .then(one.rect.top.round().total_cmp(&other.rect.top.round()))
            .then(one.rect.left.total_cmp(&other.rect.left))
    });
    words.dedup_by(|next, one| one.text == next.text && is_overprint(one.rect, next.rect));
    words
}

fn is_overprint(one: Rect, other: Rect) -> bool {
    (one.left - other.left).abs().max((one.top - other.top).abs()) < 0.1 * one.height()
}

fn rect(mark: &Mark, level: Affine) -> Rect {
    let (start, end) = (level * mark.origin, level * (mark.origin + mark.advance));
    let [left, top, right, bottom] =
        [start.x, start.y - 0.8 * mark.size, end.x, start.y + 0.2 * mark.size].map(|value| value as f32);
    Rect { left, top, right, bottom }
}

impl<'a> Device<'a> for Collector {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        // Nobody has checked text that nobody sees. A scanner's hidden OCR is read again from the picture.
        if matches!(mode, DrawMode::Invisible) {
            return;
        }
        for glyph in run.glyphs() {
            let place = props.transform * glyph.transform();
            let origin = place * Point::ZERO;
            let (along, up) = (place * Point::new(EM, 0.0) - origin, place * Point::new(0.0, EM) - origin);
            let width = match &**glyph {
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let turns = along.atan2() / FRAC_PI_2;
            self.marks.push(Mark {
                text: glyph.as_unicode(),
                origin,
                advance: along * width.map_or(0.5, |width| f64::from(width) / EM),
                size: up.length(),
                direction: ((turns - turns.round()).abs() < 0.03).then_some(turns.round().rem_euclid(4.0) as usize),
            });
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        self.picture_area += props.transform.determinant().abs() * f64::from(image.width()) * f64::from(image.height());
    }

    fn draw_path(&mut self, path: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        self.curves += path.elements().iter().filter(|part| matches!(part, kurbo::PathEl::CurveTo(..))).count();
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_transparency_group(&mut self) {}
}
