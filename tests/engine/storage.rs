use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use vouch_core::{
    Digest, Envelope, Message, Queue, StoreError,
    ports::{BlobRef, Blobs, Condition, Consumer, Key, Query, Receipt, Table, Write},
};
use vouch_local::{Database, OpenError, Reach, Runtime};
use vouch_tests::{
    contract::{new_job, new_workspace},
    eventually,
};

use crate::{DAY, Machine};

async fn database() -> (Arc<Database>, Machine) {
    let machine = Machine::new();
    (machine.open(), machine)
}

vouch_tests::storage_contract!(database, database);

/// Refuses the first `refusals` deliveries.
#[derive(Default)]
struct Inbox {
    refusals: usize,
    received: Mutex<Vec<Envelope>>,
}

#[async_trait]
impl Consumer for Inbox {
    async fn consume(&self, envelope: &Envelope, _: &Receipt) -> Result<(), StoreError> {
        let mut received = self.received.lock().unwrap();
        received.push(envelope.clone());
        if received.len() > self.refusals { Ok(()) } else { Err(StoreError::Unavailable("not now".into())) }
    }
}

fn wake() -> Envelope {
    Envelope::new(Queue::Interactive, new_job(&new_workspace()), Message::Wake { token: "t".into() })
}

#[tokio::test]
async fn a_message_is_delivered_only_if_it_commits_and_until_it_is_handled() {
    let (database, machine) = database().await;
    let inbox = Arc::new(Inbox { refusals: 1, ..Inbox::default() });
    let runtime = Runtime::start(database.clone(), inbox.clone(), Reach::OwnJobs).await.unwrap();
    let (lost, kept, workspace) = (wake(), wake(), new_workspace());
    let never = Write::Check(Key::new("no", "item"), Condition::Tag(String::new()));
    database.transact(&workspace, vec![Write::Publish(lost), never]).await.unwrap_err();
    database.transact(&workspace, vec![Write::Publish(kept.clone())]).await.unwrap();
    for deliveries in [1, 2, 2] {
        runtime.idle().await;
        assert_eq!(*inbox.received.lock().unwrap(), vec![kept.clone(); deliveries]);
        machine.clock.advance(DAY);
    }
}

#[tokio::test]
async fn a_command_adopts_only_the_job_that_it_asks_for_and_only_from_the_dead() {
    let (owner, machine) = database().await;
    let (wanted, other) = (wake(), wake());
    owner.transact(&new_workspace(), vec![Write::Publish(wanted.clone()), Write::Publish(other)]).await.unwrap();
    let inbox = Arc::new(Inbox::default());
    let heir = Runtime::start(machine.open(), inbox.clone(), Reach::OwnJobs).await.unwrap();
    let adopt = async || {
        heir.adopt(&wanted.job.job_id).await.unwrap();
        heir.idle().await;
        inbox.received.lock().unwrap().clone()
    };
    assert_eq!(adopt().await, []);
    drop(owner);
    assert_eq!(adopt().await, std::slice::from_ref(&wanted));
}

#[tokio::test]
async fn an_error_in_mid_transaction_leaves_none_of_it() {
    let ((database, _machine), workspace) = (database().await, new_workspace());
    let add = |sort, amount| Write::Add { key: Key::new("part", sort), amount, at_most: None };
    database.transact(&workspace, vec![add("full", i64::MAX)]).await.unwrap();
    database.transact(&workspace, vec![add("other", 1), add("full", 1)]).await.unwrap_err();
    let items = database.query(&workspace, &Query::all("part", "")).await.unwrap();
    assert_eq!(items.iter().map(|item| (&*item.key.sort, item.count)).collect::<Vec<_>>(), [("full", i64::MAX)]);
}

#[tokio::test]
async fn a_long_log_is_copied_unasked_and_emptied_after_a_command() {
    let ((database, machine), workspace) = (database().await, new_workspace());
    let size = |name| machine.folder.path().join(name).metadata().unwrap().len() as usize;
    let content = Bytes::from(vec![7; 16 << 20]);
    let blob = BlobRef { folder: "large".into(), sha256: Digest::of(&content), bytes: content.len() };
    database.put(&workspace, &blob, content.clone()).await.unwrap();
    eventually("the copy", async || (size("vouch.sqlite") > blob.bytes).then_some(())).await;
    assert!(size("vouch.sqlite-wal") > blob.bytes);
    let empty = async || database.empty_long_log().ok().filter(|()| size("vouch.sqlite-wal") == 0);
    eventually("an empty log", empty).await;
    assert!(Blobs::get(&*machine.open(), &workspace, &blob).await.unwrap() == Some(content));
}

#[test]
fn a_newer_or_foreign_store_is_refused_untouched() {
    for (pragma, cause) in [("user_version", "upgrade Vouch"), ("application_id", "not a Vouch store")] {
        let machine = Machine::new();
        drop(machine.open());
        let raw = rusqlite::Connection::open(machine.folder.path().join("vouch.sqlite")).unwrap();
        raw.pragma_update(None, pragma, 99).unwrap();
        let error: OpenError = Database::open(machine.folder.path(), machine.clock.clone()).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(raw.pragma_query_value(None, pragma, |row| row.get(0)), Ok(99));
    }
}
