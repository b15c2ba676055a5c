//! OCR by the `tesseract` program.

use std::{io::ErrorKind, process::Stdio, time::Duration};

use async_trait::async_trait;
use tokio::{
    io::AsyncWriteExt,
    process::Command,
    sync::{OnceCell, Semaphore},
};
use vouch_documents::{
    ocr::{Ocr, OcrError, Picture},
    page::{Page, Rect, Word},
};
use whatlang::{Detector, Lang};

const INSTALL: &str = "scans need the tesseract program; install it with `apt install tesseract-ocr \
    tesseract-ocr-{deu,fra,ita,nld,spa,tur}` or `brew install tesseract tesseract-lang`";
const LACKS_TURKISH: &str = "tesseract lacks its Turkish data; install tesseract-ocr-tur";
const LANGUAGES: [Lang; 7] = [Lang::Eng, Lang::Deu, Lang::Fra, Lang::Nld, Lang::Spa, Lang::Ita, Lang::Tur];
const TIME_PER_PASS: Duration = Duration::from_secs(120);
/// Its modes of page segmentation.
const LINES: &str = "6";
const SCATTERED: &str = "11";
/// Out of 100.
const SURE: f32 = 85.0;
const PLAUSIBLE: f32 = 40.0;

pub struct Tesseract {
    /// Its version and its languages.
    installed: OnceCell<(String, Vec<Lang>)>,
    turns: Semaphore,
}

impl Default for Tesseract {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { installed: OnceCell::new(), turns: Semaphore::new(cores) }
    }
}

impl Tesseract {
    async fn installed(&self) -> Result<&(String, Vec<Lang>), OcrError> {
        let ask = async || {
            let (version, listed) = (run(&["--version"], &[]).await?, run(&["--list-langs"], &[]).await?);
            let languages: Vec<Lang> =
                LANGUAGES.into_iter().filter(|language| listed.lines().any(|line| line == language.code())).collect();
            if languages.is_empty() {
                return Err(OcrError::Failed(INSTALL.into()));
            }
            Ok((version.lines().next().unwrap_or_default().to_owned(), languages))
        };
        self.installed.get_or_try_init(ask).await
    }
}

#[async_trait]
impl Ocr for Tesseract {
    async fn version(&self) -> Result<String, OcrError> {
        let (version, languages) = self.installed().await?;
        Ok(format!("{version} {}", languages.iter().map(Lang::code).collect::<Vec<_>>().join("+")))
    }

    /// The first pass reads whole lines, which finds lone digits and the language. The second reads scattered text in
    /// that language, which copes with columns whose lines are not level with each other.
    async fn read(&self, picture: &Picture) -> Result<Page, OcrError> {
        let (_, languages) = self.installed().await?;
        let _turn = self.turns.acquire().await.map_err(|error| OcrError::Unavailable(error.to_string()))?;
        let first = pass(picture, languages[0], LINES).await?;
        let text: Vec<&str> = first.iter().map(|(word, _)| &*word.text).collect();
        let detected = Detector::with_allowlist(languages.clone()).detect_lang(&text.join(" "));
        // The words on a Turkish invoice are too few and too short for the detector.
        let is_turkish = text.iter().any(|word| ["fatura", "kdv"].contains(&&*word.to_lowercase()));
        let language = Some(Lang::Tur).filter(|turkish| is_turkish && languages.contains(turkish)).or(detected);
        let words = merge(pass(picture, language.unwrap_or(languages[0]), SCATTERED).await?, &first);
        Ok(picture.page(words, (!languages.contains(&Lang::Tur)).then(|| LACKS_TURKISH.into())))
    }
}

type Guess = (Word, f32);

/// Where the passes agree, a word needs less confidence. Where they differ, the surer one wins.
fn merge(second: Vec<Guess>, first: &[Guess]) -> Vec<Word> {
    let meet = |one: &Word, other: &Word| one.rect.holds(other.rect.centre()) || other.rect.holds(one.rect.centre());
    let (mut words, mut is_beaten) = (Vec::new(), vec![false; first.len()]);
    for (word, confidence) in second {
        let rivals: Vec<usize> = (0..first.len()).filter(|at| meet(&word, &first[*at].0)).collect();
        let (text, rival) = (
            rivals.iter().map(|at| &*first[*at].0.text).collect::<String>(),
            rivals.iter().map(|at| first[*at].1).reduce(f32::min).unwrap_or(0.0),
        );
        let has_digits = word.text.contains(|character: char| character.is_ascii_digit());
        let is_doubtful = match () {
            () if text == word.text => confidence.max(rival) < PLAUSIBLE,
            // Letters are the second pass's to judge, but digits are the same in every language.
            () if confidence < SURE && rival > confidence + if has_digits { 0.0 } else { 20.0 } => continue,
            () => confidence < SURE || has_digits && rival >= SURE && !text.contains(&word.text),
        };
        rivals.into_iter().for_each(|at| is_beaten[at] = true);
        words.push(Word { is_doubtful, ..word });
    }
    let left =
        first.iter().zip(is_beaten).filter(|((_, confidence), is_beaten)| !is_beaten && *confidence >= PLAUSIBLE);
    words.extend(left.map(|((word, confidence), _)| Word { is_doubtful: *confidence < SURE, ..word.clone() }));
    words
}

/// The words, each with its confidence.
async fn pass(picture: &Picture, language: Lang, mode: &str) -> Result<Vec<Guess>, OcrError> {
    let arguments =
        ["stdin", "stdout", "-l", language.code(), "--psm", mode, "--dpi", "300", "-c", "tessedit_create_tsv=1"];
    let table = run(&arguments, &picture.png).await?;
    let word = |row: &str| {
        let [.., left, top, width, height, confidence, text] = row.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let [left, top, width, height] =
            [left, top, width, height].map(|value| Some(value.parse::<f32>().ok()? / picture.pixels_per_point));
        let rect = Rect { left: left?, top: top?, right: left? + width?, bottom: top? + height? };
        let word = Word { text: text.trim().to_owned(), rect, is_doubtful: false };
        Some((word, confidence.parse().ok()?)).filter(|(word, _)| !word.text.is_empty())
    };
    let mut words: Vec<(Word, f32)> = table.lines().filter_map(word).collect();
    vouch_documents::ocr::to_type_size(words.iter_mut().map(|(word, _)| word));
    Ok(words)
}

async fn run(arguments: &[&str], input: &[u8]) -> Result<String, OcrError> {
    let mut command = Command::new("tesseract");
    // Its own threads only slow it down where pages are read side by side.
    command.args(arguments).env("OMP_THREAD_LIMIT", "1").kill_on_drop(true).process_group(0);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(|error| {
            if error.kind() == ErrorKind::NotFound {
                OcrError::Failed(INSTALL.into())
            } else {
                OcrError::Unavailable(format!("tesseract did not start: {error}"))
            }
        })?;
    let finished = async {
        if let Some(mut pipe) = child.stdin.take() {
            pipe.write_all(input).await?;
        }
        child.wait_with_output().await
    };
    match tokio::time::timeout(TIME_PER_PASS, finished).await {
        Ok(Ok(output)) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(_) => Err(OcrError::Failed("tesseract could not read the page".into())),
        Err(_) => Err(OcrError::Failed(format!("tesseract did not finish within {} seconds", TIME_PER_PASS.as_secs()))),
    }
}
