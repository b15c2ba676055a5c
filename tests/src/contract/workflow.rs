use vouch_analyses::reconciliation::NAME;
use vouch_core::{
    Digest,
    ports::{ExecutionState, Workflow},
};

use super::{new_job, new_workspace};
use crate::eventually;

/// The job does not exist, so its first step stops and its execution ends by itself.
pub async fn repeats_and_strays_do_no_harm(workflow: &dyn Workflow) {
    let (job, definition) =
        (new_job(&new_workspace()), Digest::of(vouch_analyses::all(&Default::default())[0].definition()));
    assert_eq!(workflow.state(&job, NAME).await.unwrap(), ExecutionState::Missing);
    workflow.wake(&job, "unknown").await.unwrap();
    for _ in 0..2 {
        workflow.start(&job, NAME, &definition).await.unwrap();
        eventually("the end", async || {
            (workflow.state(&job, NAME).await.unwrap() != ExecutionState::Running).then_some(())
        })
        .await;
    }
}
