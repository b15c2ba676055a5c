//! Makes a page of an invoice legible to OCR: dark text on white, level, and without the lines of its tables.
//!
//! Lengths are in pixels at the working size of about 300 dpi.

use image::{GrayImage, Luma, imageops};

const INK: u8 = 150;
/// About the height of a line of text.
const TILE: usize = 24;
/// Longer than any stroke of a letter.
const RULE_LENGTH: (usize, usize) = (110, 75);
const FAINT_RULE: u8 = 215;
const STEEPEST_DEGREES: f32 = 8.0;

/// Takes out shadows and shaded cells, and turns light text on a dark band into dark text.
pub(super) fn whiten(image: &mut GrayImage) {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let ground = ground(image);
    let columns = width.div_ceil(TILE);
    for y in 0..height {
        for (x, pixel) in (**image)[y * width..][..width].iter_mut().enumerate() {
            let (ground, value) = (u32::from(ground[y / TILE * columns + x / TILE]), u32::from(*pixel));
            *pixel = match ground < u32::from(INK) {
                true if value > ground => (255 - value) * 255 / (255 - ground),
                true => 255,
                false => (value * 255 / ground).min(255),
            } as u8;
        }
    }
}

/// The paper's shade in each tile: the median of a wide strip around it, of which ink covers far less than half.
fn ground(image: &GrayImage) -> Vec<u8> {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let tile = |(top, left): (usize, usize)| {
        let mut counts = [0usize; 256];
        let span = left.saturating_sub(2 * TILE)..(left + 3 * TILE).min(width);
        for y in (top..(top + TILE).min(height)).step_by(2) {
            (**image)[y * width..][span.clone()].iter().step_by(2).for_each(|value| counts[usize::from(*value)] += 1);
        }
        let total: usize = counts.iter().sum();
        let percentile = |share: usize| {
            let mut seen = 0;
            counts
                .iter()
                .position(|count| {
                    seen += count;
                    seen * 100 >= total * share
                })
                .unwrap_or(255) as u8
        };
        // Large bold type can cover half of a strip, but only a band covers two thirds.
        [percentile(20), if percentile(65) < INK { percentile(35) } else { percentile(65) }]
    };
    let tiles: Vec<[u8; 2]> = (0..height)
        .step_by(TILE)
        .flat_map(|top| (0..width).step_by(TILE).map(move |left| (top, left)))
        .map(tile)
        .collect();
    // A band's edge runs through a tile. The paper in that tile turns into a dark line, which is erased as a rule.
    let with_edges = |(at, [darkest, own]): (usize, &[u8; 2])| {
        let neighbours = [at.checked_sub(width.div_ceil(TILE)), Some(at + width.div_ceil(TILE))];
        let band = neighbours.into_iter().filter_map(|at| Some(tiles.get(at?)?[1])).find(|ground| *ground < INK);
        band.filter(|_| *darkest < INK && *own >= INK).unwrap_or(*own)
    };
    tiles.iter().enumerate().map(with_edges).collect()
}

/// The angle at which the rows of ink are sharpest, in radians.
pub(super) fn slope(image: &GrayImage) -> f32 {
    let ink = image.enumerate_pixels().filter(|(x, y, pixel)| x % 4 == 0 && y % 2 == 0 && pixel.0[0] < INK);
    let ink: Vec<(f32, f32)> = ink.map(|(x, y, _)| (x as f32, y as f32)).collect();
    let sharpness = |degrees: f32| {
        let (tangent, mut rows) = (degrees.to_radians().tan(), vec![0u64; (image.height() + image.width()) as usize]);
        let margin = image.width() as f32 / 2.0;
        ink.iter().for_each(|(x, y)| rows[(y - x * tangent + margin) as usize / 2] += 1);
        rows.iter().map(|count| count * count).sum::<u64>()
    };
    // Level wins a tie.
    let best = |around: f32, step: f32, steps: i32| {
        let angles = (0..=steps).rev().flat_map(|count| [count, -count]).map(|count| around + count as f32 * step);
        angles.max_by_key(|angle| sharpness(*angle)).unwrap_or(around)
    };
    best(best(0.0, 0.25, (STEEPEST_DEGREES * 4.0) as i32), 0.04, 6).to_radians()
}

pub(super) fn turn(image: GrayImage, angle: f32) -> GrayImage {
    if angle.abs() < 0.001 {
        return image;
    }
    let ((sin, cos), centre) = ((-angle).sin_cos(), (image.width() as f32 / 2.0, image.height() as f32 / 2.0));
    GrayImage::from_fn(image.width(), image.height(), |x, y| {
        let (x, y) = (x as f32 - centre.0, y as f32 - centre.1);
        imageops::interpolate_bilinear(&image, centre.0 + x * cos - y * sin, centre.1 + x * sin + y * cos)
            .unwrap_or(Luma([255]))
    })
}

/// OCR reads a table's lines as `|`, `1` or `I`, and drops the words that touch them.
pub(super) fn erase_rules(image: &mut GrayImage) {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let source = image.to_vec();
    let pixels = &mut **image;
    let mut erase = |start: usize, step: usize, count: usize, shortest: usize, across: usize| {
        let mut run = 0;
        for at in 0..=count {
            if at < count && source[start + at * step] < FAINT_RULE {
                run += 1;
                continue;
            }
            for on in (at - run..at).filter(|_| run >= shortest).map(|at| start + at * step) {
                // With the blurred edge on either side.
                for beside in [on.saturating_sub(across), on, (on + across).min(source.len() - 1)] {
                    pixels[beside] = 255;
                }
            }
            run = 0;
        }
    };
    (0..height).for_each(|y| erase(y * width, 1, width, RULE_LENGTH.0, width));
    (0..width).for_each(|x| erase(x, width, height, RULE_LENGTH.1, 1));
}
