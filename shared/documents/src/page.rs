//! Words with their boxes, whether a PDF, a scan, a sheet or a plain text gave them.

use serde::{Deserialize, Serialize};

use crate::table::Rows;
use crate::{Fault, Region};

/// The size of one character where text is laid out on a grid.
const CHARACTER: (f32, f32) = (5.0, 10.0);
const ROW_PITCH: f32 = 12.0;
const TAB_STOP: usize = 8;
/// Far more than the longest invoice has. It bounds the work of every reader of pages.
pub const MAX_WORDS: usize = 500_000;

/// In points, from the page's top left corner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

impl Rect {
    pub fn width(self) -> f32 {
        self.right - self.left
    }

    pub fn height(self) -> f32 {
        self.bottom - self.top
    }

    pub fn centre(self) -> (f32, f32) {
        ((self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0)
    }

    pub fn union(self, other: Rect) -> Rect {
        Rect {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    /// The width that both cover. Negative, it is the gap between them.
    pub fn overlap(self, other: Rect) -> f32 {
        self.right.min(other.right) - self.left.max(other.left)
    }

    pub fn holds(self, (x, y): (f32, f32)) -> bool {
        (self.left..=self.right).contains(&x) && (self.top..=self.bottom).contains(&y)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Word {
    pub text: String,
    /// As high as the type is, whichever letters the word has.
    pub rect: Rect,
    /// OCR may have misread it.
    pub is_doubtful: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Pdf,
    /// A picture of text, which OCR has yet to read.
    Unread,
    Ocr(Scan),
    Text,
    Sheet,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    /// How far the picture was turned about its centre to level its lines, in radians.
    pub turn: f32,
    /// Why the engine cannot read Turkish letters, if it cannot.
    pub lacks_turkish: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub width: f32,
    pub height: f32,
    pub words: Vec<Word>,
    pub origin: Origin,
}

impl Page {
    pub fn unread(width: f32, height: f32) -> Page {
        Page { width, height, words: Vec::new(), origin: Origin::Unread }
    }

    /// Each character takes the room of one, as in a terminal. Bars between columns are left out.
    pub fn of_text(text: &str) -> Result<Page, Fault> {
        let mut page = Page { origin: Origin::Text, ..Page::unread(0.0, 0.0) };
        for (row, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            let mut column = 0;
            for field in line.split('\t') {
                page.add_words(&field.replace(['|', '│'], " "), row, column)?;
                column = (column + field.chars().count() + 1 + TAB_STOP) / TAB_STOP * TAB_STOP;
            }
        }
        Ok(page)
    }

    /// Each column is as wide as its longest cell, so that no two run together.
    pub fn of_table(text: &str, separator: u8) -> Result<Page, Fault> {
        let (mut rows, mut widths) = (Rows::new(text, separator), Vec::<usize>::new());
        while let Some(row) = rows.next_row()? {
            widths.resize(widths.len().max(row.cells().count()), 0);
            widths.iter_mut().zip(row.cells()).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
        }
        let (mut rows, mut page) =
            (Rows::new(text, separator), Page { origin: Origin::Sheet, ..Page::unread(0.0, 0.0) });
        while let Some(row) = rows.next_row()? {
            let mut column = 0;
            for (cell, width) in row.cells().zip(&widths) {
                let words: Vec<&str> = cell.split_whitespace().collect();
                page.add_words(&words.join(" "), row.number as usize - 1, column)?;
                column += width + TAB_STOP;
            }
        }
        Ok(page)
    }

    fn add_words(&mut self, text: &str, row: usize, mut column: usize) -> Result<(), Fault> {
        for word in text.split(char::is_whitespace) {
            let (length, left, top) = (word.chars().count(), column as f32 * CHARACTER.0, row as f32 * ROW_PITCH);
            let rect = Rect { left, top, right: left + length as f32 * CHARACTER.0, bottom: top + CHARACTER.1 };
            column += length + 1;
            self.words.extend((length > 0).then(|| Word { text: word.to_owned(), rect, is_doubtful: false }));
            (self.width, self.height) = (self.width.max(rect.right), rect.bottom);
        }
        check_words(self.words.len())
    }

    /// Where `rect` lies for someone who looks at the file. `index` is this page's, from 0.
    pub fn region(&self, index: usize, rect: Rect) -> Region {
        let page = index as u32 + 1;
        let rect = match &self.origin {
            Origin::Text | Origin::Sheet => {
                return Region::Row { page, row: (rect.top / ROW_PITCH).round() as u32 + 1 };
            }
            Origin::Ocr(scan) => {
                // A page that was read on its side has its centre elsewhere than the page as it was scanned.
                let shift = if scan.turn.sin().abs() > 0.5 { (self.height - self.width) / 2.0 } else { 0.0 };
                let Rect { left, top, right, bottom } = self.turned(rect, -scan.turn);
                Rect { left: left + shift, top: top - shift, right: right + shift, bottom: bottom - shift }
            }
            Origin::Pdf | Origin::Unread => rect,
        };
        let corners = [rect.left.floor(), rect.top.floor(), rect.right.ceil(), rect.bottom.ceil()];
        Region::Box { page, corners: corners.map(|value| value as u32) }
    }

    /// The box around `rect` once the page has been turned about its centre.
    pub fn turned(&self, rect: Rect, angle: f32) -> Rect {
        let ((sin, cos), centre) = (angle.sin_cos(), (self.width / 2.0, self.height / 2.0));
        let corner = |(x, y): (f32, f32)| {
            let (x, y) = (x - centre.0, y - centre.1);
            let (left, top) = (centre.0 + x * cos - y * sin, centre.1 + x * sin + y * cos);
            Rect { left, top, right: left, bottom: top }
        };
        let others = [(rect.right, rect.top), (rect.left, rect.bottom), (rect.right, rect.bottom)];
        others.into_iter().map(corner).fold(corner((rect.left, rect.top)), Rect::union)
    }

    /// The words in lines, from top to bottom and from left to right.
    pub fn lines(&self) -> Vec<Vec<&Word>> {
        let mut words: Vec<&Word> = self.words.iter().collect();
        words.sort_by(|one, other| one.rect.centre().1.total_cmp(&other.rect.centre().1));
        let mut lines: Vec<Vec<&Word>> = Vec::new();
        for word in words {
            let is_level = |line: &&mut Vec<&Word>| {
                let middle = line[line.len() / 2].rect;
                word.rect.centre().1 - middle.centre().1 < 0.4 * word.rect.height().min(middle.height())
            };
            match lines.last_mut().filter(is_level) {
                Some(line) => line.push(word),
                None => lines.push(vec![word]),
            }
        }
        lines.iter_mut().for_each(|line| line.sort_by(|one, other| one.rect.left.total_cmp(&other.rect.left)));
        lines
    }

    /// The text in a region of this page.
    pub fn excerpt(&self, region: Region) -> String {
        let is_inside = |word: &&Word| match (region, self.region(0, word.rect)) {
            (Region::Row { row, .. }, Region::Row { row: own, .. }) => row == own,
            (Region::Box { corners, .. }, Region::Box { corners: own, .. }) => {
                rect_of(corners).holds(rect_of(own).centre())
            }
            _ => false,
        };
        let line =
            |line: Vec<&Word>| line.into_iter().filter(is_inside).map(|word| &*word.text).collect::<Vec<_>>().join(" ");
        self.lines().into_iter().map(line).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

fn rect_of(corners: [u32; 4]) -> Rect {
    let [left, top, right, bottom] = corners.map(|value| value as f32);
    Rect { left, top, right, bottom }
}

pub fn check_words(count: usize) -> Result<(), Fault> {
    if count > MAX_WORDS {
        return Err(Fault::new(format!("the document has more than {MAX_WORDS} words, which is the limit")));
    }
    Ok(())
}
