//! Asks a model for an invoice that the reader could not verify.

use vouch_agent::{Answer, Halt, Question, Session, Verdict};
use vouch_documents::{Content, listing::ModelUse};
use vouch_invoices::{
    READER_VERSION, Reading, ReadingStatus,
    claims::{Claims, Dossier, Faithful, Flaw, ItemClaim},
};
use vouch_jobs::{
    documents::Pinned,
    work::{Work, WorkError},
};

use super::{cite, reading};
use crate::{
    Tools,
    asking::{self, Parts, about, halted, not_used},
    prompts::{self, INVOICE, INVOICE_LINE},
};

/// With more, the whole invoice is asked for again.
const MOST_LINES_ALONE: usize = 2;
/// How many lines above and below are shown with a line.
const CONTEXT: usize = 2;

pub(super) async fn run(tools: &Tools, work: &Work, document: &Pinned) -> Result<Reading, WorkError> {
    let make = async {
        match reading::read(cite(document), tools.open_scanned(&work.store, document).await?).await {
            (before, Some(content)) => read(&mut tools.session(work), before, &content).await.map_err(halted),
            (before, None) => Ok(before),
        }
    };
    let rests_on = (READER_VERSION, prompts::versions(&[INVOICE, INVOICE_LINE]));
    asking::once(work, (document, rests_on), |reading: &Reading| reading.status == ReadingStatus::Verified, make).await
}

/// Where no answer passes, the reader's own reading stands, with the reason added.
pub(super) async fn read(session: &mut Session<'_>, mut before: Reading, content: &Content) -> Result<Reading, Halt> {
    let Some(dossier) = Dossier::of(&before, content) else { return Ok(before) };
    let (mut model, lines) = (None, dossier.listing.all());
    let mut parts = dossier.listing.parts(&lines);
    let mut answer = Answer::TooLong;
    if parts.len() <= 2 {
        answer = whole(session, &dossier, &mut model).await?;
        parts = lines.chunks(lines.len().div_ceil(2)).map(<[usize]>::to_vec).collect();
    }
    if let Answer::TooLong = answer {
        answer = in_parts(session, &dossier, parts, &mut model).await?;
    }
    let id = &before.document_id;
    let mut reading = match answer {
        Answer::Accepted(faithful) => faithful.reading,
        Answer::Doubted { value: Faithful { mut reading, .. }, errors, agreeing } => {
            let who = if agreeing > 1 { "both models read the same values" } else { "a model read its values" };
            reading.problems.insert(
                0,
                format!("{id}: {who}, each is on the page, and the invoice's own sum is wrong: {}", errors[0]),
            );
            reading.problems.remove(1);
            reading
        }
        Answer::Failed(errors) => {
            before.problems.push(format!("{id}: {}", not_used(&errors)));
            before
        }
        Answer::TooLong => before,
    };
    reading.model = model;
    Ok(reading)
}

fn texts(flaws: Vec<Flaw>) -> Vec<String> {
    flaws.into_iter().map(|flaw| flaw.text).collect()
}

fn judge(dossier: &Dossier, claims: &Claims) -> Verdict<Faithful> {
    match dossier.check(claims) {
        Ok(faithful) if faithful.mismatches.is_empty() => Verdict::Accepted(faithful),
        Ok(faithful) => {
            let errors = faithful.mismatches.clone();
            Verdict::Doubted(faithful, errors)
        }
        Err(flaws) => Verdict::Rejected(texts(flaws)),
    }
}

async fn whole(
    session: &mut Session<'_>,
    dossier: &Dossier,
    model: &mut Option<ModelUse>,
) -> Result<Answer<Faithful>, Halt> {
    let lines = dossier.listing.all();
    let evidence = dossier.listing.show(&lines);
    let question = about(INVOICE, &dossier.listing, &evidence, lines.len());
    let first = Question { is_single_try: true, ..question };
    if let Answer::Accepted(claims) = session.climb(first, model, &Verdict::<Claims>::Accepted).await?
        && let Verdict::Accepted(faithful) = judge(dossier, &mend_lines(session, dossier, claims, model).await?)
    {
        return Ok(Answer::Accepted(faithful));
    }
    // Its first call is the one above, which is recalled and not made again.
    session.climb(question, model, &|claims| judge(dossier, &claims)).await
}

/// If only a line or two are at fault, asks for each of them alone.
async fn mend_lines(
    session: &mut Session<'_>,
    dossier: &Dossier,
    mut claims: Claims,
    model: &mut Option<ModelUse>,
) -> Result<Claims, Halt> {
    let flaws = dossier.check(&claims).err().unwrap_or_default();
    let by_item: Vec<&[Flaw]> = flaws.chunk_by(|one, other| one.item == other.item).collect();
    if by_item.len() > MOST_LINES_ALONE || flaws.iter().any(|flaw| flaw.item.is_none()) || !session.may_retry() {
        return Ok(claims);
    }
    for own in by_item {
        let Some(item) =
            own[0].item.map(|index| &mut claims.items[index]).filter(|item| dossier.listing.line(item.line).is_some())
        else {
            continue;
        };
        let lines: Vec<usize> = (item.line.saturating_sub(CONTEXT).max(1)
            ..=(item.line + CONTEXT).min(dossier.listing.lines.len()))
            .collect();
        let evidence = format!(
            "{}\nTranscribe the item on line {}. An earlier answer failed these checks:\n- {}",
            dossier.listing.show(&lines),
            item.line,
            texts(own.to_vec()).join("\n- ")
        );
        let question = Question { is_single_try: true, ..about(INVOICE_LINE, &dossier.listing, &evidence, 1) };
        if let Answer::Accepted(mended) = session.climb(question, model, &Verdict::<ItemClaim>::Accepted).await? {
            *item = mended;
        }
    }
    Ok(claims)
}

async fn in_parts(
    session: &mut Session<'_>,
    dossier: &Dossier,
    parts: Vec<Vec<usize>>,
    model: &mut Option<ModelUse>,
) -> Result<Answer<Faithful>, Halt> {
    let check = |claims: Claims, lines: &[usize]| match texts(dossier.check_part(&claims, lines)) {
        errors if errors.is_empty() => Ok(claims),
        errors => Err(errors),
    };
    let parts = Parts { prompt: INVOICE, listing: &dossier.listing, preamble: "", parts };
    let joined = parts.read(session, model, &check).await?.map(|parts| {
        parts.into_iter().fold(Claims::default(), |mut all, part| {
            all.extend(part);
            all
        })
    });
    Ok(match joined.map_or_else(Verdict::Rejected, |claims| judge(dossier, &claims)) {
        Verdict::Accepted(faithful) => Answer::Accepted(faithful),
        Verdict::Doubted(value, errors) => Answer::Doubted { value, errors, agreeing: 1 },
        Verdict::Rejected(errors) => Answer::Failed(errors),
    })
}
