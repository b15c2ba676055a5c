//! What every adapter of a port must do. Each runtime's tests call these with their own adapter.

pub mod blobs;
pub mod table;
pub mod workflow;

use vouch_core::{
    JobId, JobRef, TraceParent, Workspace,
    clock::{Entropy, SystemEntropy},
};

pub fn new_workspace() -> Workspace {
    format!("contract-{}", SystemEntropy.hex(6)).parse().unwrap()
}

pub fn new_job(workspace: &Workspace) -> JobRef {
    let job_id = JobId::new(jiff::Timestamp::now(), &SystemEntropy);
    JobRef { workspace: workspace.clone(), job_id, attempt: 1, traceparent: TraceParent::new(&SystemEntropy) }
}

/// Makes a test of each check of the table's and the blobs' contract. Both arguments are async functions.
#[macro_export]
macro_rules! storage_contract {
    ($table:path, $blobs:path) => {
        $crate::storage_contract!(@each table, $table:
            conditions_guard_every_write, a_transaction_is_all_or_nothing, one_of_many_racing_writers_wins,
            counters_add_atomically_up_to_a_ceiling, reads_keep_the_order_of_many_keys, queries_page_in_byte_order,
            expired_items_count_as_absent, workspaces_do_not_meet, aws_limits_are_enforced,
            a_system_write_commits_with_the_rest);
        $crate::storage_contract!(@each blobs, $blobs: blobs_come_back_whole, blobs_stay_in_their_workspace,
            a_folder_is_deleted_alone);
    };
    (@each $port:ident, $open:path: $($check:ident),+) => {$(
        #[tokio::test(flavor = "multi_thread")]
        async fn $check() {
            let (adapter, _guard) = $open().await;
            $crate::contract::$port::$check(&*adapter).await;
        }
    )+};
}
