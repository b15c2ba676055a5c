//! Carries out reviewers' decisions on whatever was read from a document.

use std::collections::HashMap;

use vouch_invoices::{Correction, ReadingStatus, Reviewed};
use vouch_jobs::{
    ServiceError,
    review::{Action, Decided, Decision},
};

pub(crate) trait Reviewable {
    fn document_id(&self) -> &str;

    fn standing(&mut self) -> (&mut ReadingStatus, &mut Option<Reviewed>);

    /// Marks it as verified, with the decision's changes. After an error it is as it was.
    fn approve(&mut self, decision: &Decision) -> Result<Vec<Correction>, String>;
}

/// A job decides on a document once, so one that carries a review of this job stays as it is.
pub(crate) fn apply(all: &mut [impl Reviewable], decisions: &[Decided]) -> Result<(), String> {
    let by_id: HashMap<&str, &Decided> = decisions.iter().map(|one| (one.decision.document_id.as_str(), one)).collect();
    for one in all {
        let Some(Decided { decision, by, at }) =
            by_id.get(one.document_id()).filter(|_| !Reviewed::is_own(one.standing().1.as_ref()))
        else {
            continue;
        };
        let mut corrections = Vec::new();
        match decision.action {
            Action::Reject => *one.standing().0 = ReadingStatus::Rejected,
            Action::Expire => *one.standing().0 = ReadingStatus::Unreviewed,
            Action::Approve | Action::Correct => {
                corrections = one.approve(decision).map_err(|cause| format!("{}: {cause}", decision.document_id))?
            }
        }
        let action = serde_json::json!(decision.action).as_str().unwrap_or_default().to_owned();
        *one.standing().1 = Some(Reviewed {
            action,
            by: by.clone(),
            at: *at,
            comment: decision.comment.clone(),
            corrections,
            remembered: None,
        });
    }
    Ok(())
}

/// Tries the decisions that accept a document, and gives those documents back.
pub(crate) fn try_out<T: Reviewable>(all: Vec<T>, decisions: &[Decision]) -> Result<Vec<T>, ServiceError> {
    let accepting = decisions.iter().filter(|decision| decision.action != Action::Reject);
    let by_id: HashMap<&str, &Decision> = accepting.map(|decision| (decision.document_id.as_str(), decision)).collect();
    let try_one = |mut one: T| {
        let decision = by_id.get(one.document_id())?;
        let invalid = |cause| ServiceError::Invalid(format!("{}: {cause}", decision.document_id));
        Some(one.approve(decision).map_err(invalid).map(|_| one))
    };
    all.into_iter().filter_map(try_one).collect()
}
