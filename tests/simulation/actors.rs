//! What users, operators and queues do. Each is one future, which the scheduler may drop at any write.

use std::{cell::RefCell, rc::Rc, sync::Arc};

use serde_json::json;
use vouch_core::{
    Digest, JobId, Message,
    ports::{Consumer, Receipt},
};
use vouch_jobs::{
    Worker, dead_letters, ending,
    review::{self, Decision},
    store::Store,
    submit::{self, Idempotency, Origin},
};
use vouch_tests::client::reconciliation;

use crate::world::{Queued, World};

/// The invoices of each job. `a.xml` and `a-copy.xml` share a number, and the last two need review.
pub const JOBS: [&[&str]; 3] =
    [&["a.xml"], &["a-copy.xml", "b.xml", "bad.xml", "smudged.xml"], &["a-again.xml", "bad.xml"]];

/// What users were told had been stored.
#[derive(Default)]
pub struct Acknowledged {
    /// With the index into [`JOBS`].
    pub jobs: Vec<(usize, JobId)>,
    pub cancellations: Vec<JobId>,
    pub decisions: Vec<(JobId, Decision)>,
}

#[derive(Clone)]
pub struct Actors {
    pub world: Arc<World>,
    pub worker: Arc<Worker>,
    pub store: Store,
    pub acknowledged: Rc<RefCell<Acknowledged>>,
}

impl Actors {
    /// One thing that someone might do next. Most are refused most of the time, as the races demand.
    pub async fn act(self) {
        let (world, store) = (&self.world, &self.store);
        let known = self.acknowledged.borrow().jobs.get(world.below(4)).map(|(_, id)| id.clone());
        match (known, world.below(16)) {
            (None, _) | (_, 0..=1) => self.submit(world.below(JOBS.len())).await,
            (Some(id), 2) => {
                if ending::cancel(store, &id, "a user").await.is_ok() {
                    self.acknowledged.borrow_mut().cancellations.push(id);
                }
            }
            (Some(id), 3..=5) => drop(dead_letters::redrive(store, &id, "an operator").await),
            (_, 6..=7) => drop(self.worker.sweep().await),
            (Some(id), _) => self.review(id).await,
        }
    }

    async fn submit(&self, index: usize) {
        let mut request = reconciliation(JOBS[index]);
        request["webhook_url"] = "https://receiver.example/".into();
        request["priority"] = if index == 0 { "interactive" } else { "batch" }.into();
        let idempotency = Some(Idempotency { key: index.to_string(), request: Digest::of_json(&request) });
        let origin = Origin { name: "a user".into(), traceparent: None, idempotency };
        if let Ok(job) = submit::submit(&self.store, &serde_json::from_value(request).unwrap(), &origin).await {
            self.acknowledged.borrow_mut().jobs.push((index, job.job_id));
        }
    }

    async fn review(&self, id: JobId) {
        let decision = match self.world.below(4) {
            0 => {
                json!({ "document_id": "smudged.xml", "action": "correct", "corrections": { "items[0].quantity": "100" } })
            }
            1 => json!({ "document_id": "smudged.xml", "action": "reject" }),
            _ => json!({ "document_id": "bad.xml", "action": "reject" }),
        };
        let decision: Decision = serde_json::from_value(decision).unwrap();
        if review::decide(&self.store, &id, std::slice::from_ref(&decision), "a reviewer").await.is_ok() {
            self.acknowledged.borrow_mut().decisions.push((id, decision));
        }
    }

    pub async fn deliver(self, Queued { id, envelope, receives, .. }: Queued) {
        let world = &self.world;
        if world.strikes("duplicate message", 6) {
            world.enqueue(envelope.clone());
        }
        // A queue loses nothing, but these can end in a dead-letter queue, and the sweeper must make up for it.
        let is_lost = matches!(envelope.message, Message::Start { .. } | Message::Wake { .. })
            && world.strikes("lost message", 3);
        let receipt = Receipt { message_id: id.to_string(), receives };
        if is_lost || self.worker.consume(&envelope, &receipt).await.is_ok() {
            world.state().messages.retain(|queued| queued.id != id);
        }
    }
}
