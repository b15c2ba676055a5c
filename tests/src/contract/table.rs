use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use vouch_core::{
    StoreError, Workspace,
    ports::{
        Condition::{self, Absent},
        Item, Key, Query, Table, Write,
    },
};

use super::new_workspace;

struct Scoped<'a>(&'a dyn Table, Workspace);

fn scoped(table: &dyn Table) -> Scoped<'_> {
    Scoped(table, new_workspace())
}

impl Scoped<'_> {
    /// The index of the write whose condition failed, if one did.
    async fn write(&self, writes: impl Into<Vec<Write>>) -> Option<usize> {
        match self.0.transact(&self.1, writes.into()).await {
            Ok(()) => None,
            Err(StoreError::ConditionFailed { index }) => Some(index),
            Err(error) => panic!("{error}"),
        }
    }

    async fn get(&self, sort: &str) -> Option<Item> {
        self.0.get(&self.1, &[key(sort)]).await.unwrap().remove(0)
    }

    async fn sorts(&self, query: Query) -> Vec<String> {
        self.0.query(&self.1, &query).await.unwrap().into_iter().map(|item| item.key.sort).collect()
    }
}

fn key(sort: &str) -> Key {
    Key::new("part", sort)
}

fn item(sort: &str, tag: &str) -> Item {
    Item { key: key(sort), tag: tag.into(), body: format!("ğ {sort} {tag}"), count: 0, expires_at: None }
}

fn put(sort: &str, tag: &str, condition: Condition) -> Write {
    Write::Put(item(sort, tag), condition)
}

fn tag(tag: &str) -> Condition {
    Condition::Tag(tag.into())
}

pub async fn conditions_guard_every_write(table: &dyn Table) {
    let table = scoped(table);
    assert_eq!(table.write([put("a", "1", tag(""))]).await, Some(0));
    assert_eq!(table.write([put("a", "", Absent)]).await, None);
    assert_eq!(table.write([put("a", "", Absent)]).await, Some(0));
    assert_eq!(table.write([put("a", "2", tag("1"))]).await, Some(0));
    assert_eq!(table.write([put("a", "2", tag(""))]).await, None);
    assert_eq!(table.write([Write::Check(key("a"), tag("2"))]).await, None);
    assert_eq!(table.write([Write::Delete(key("a"), Some("1".into()))]).await, Some(0));
    assert_eq!(table.get("a").await, Some(item("a", "2")));
    assert_eq!(table.write([Write::Delete(key("a"), Some("2".into()))]).await, None);
    assert_eq!(table.write([Write::Delete(key("a"), None)]).await, None);
    assert_eq!(table.get("a").await, None);
}

pub async fn a_transaction_is_all_or_nothing(table: &dyn Table) {
    let table = scoped(table);
    table.write([put("fence", "open", Absent)]).await;
    let add = || Write::Add { key: key("count"), amount: 1, at_most: None };
    let writes = |fence| [put("a", "1", Absent), add(), Write::Check(key("fence"), tag(fence)), put("b", "1", Absent)];
    assert_eq!(table.write(writes("closed")).await, Some(2));
    assert_eq!(table.sorts(Query::all("part", "")).await, ["fence"]);
    assert_eq!(table.write(writes("open")).await, None);
    assert_eq!(table.sorts(Query::all("part", "")).await, ["a", "b", "count", "fence"]);
}

pub async fn one_of_many_racing_writers_wins(table: &dyn Table) {
    let table = scoped(table);
    let race = |n: usize| table.write([put(&format!("own{n}"), "", Absent), put("prize", &n.to_string(), Absent)]);
    let outcomes = join_all((0..16).map(race)).await;
    assert_eq!(outcomes.iter().filter(|failed| failed.is_none()).count(), 1);
    let winner = table.get("prize").await.unwrap().tag;
    assert_eq!(table.sorts(Query::all("part", "own")).await, [format!("own{winner}")]);
}

pub async fn counters_add_atomically_up_to_a_ceiling(table: &dyn Table) {
    let table = scoped(table);
    let add = |amount, at_most| table.write([Write::Add { key: key("count"), amount, at_most }]);
    assert_eq!(add(11, Some(10)).await, Some(0));
    let outcomes = join_all((0..12).map(|_| add(2, Some(10)))).await;
    assert_eq!(outcomes.iter().filter(|failed| failed.is_none()).count(), 5);
    assert_eq!(add(-13, None).await, None);
    assert_eq!(table.get("count").await.unwrap().count, -3);
}

pub async fn reads_keep_the_order_of_many_keys(table: &dyn Table) {
    let table = scoped(table);
    table.write((0..100).map(|n| put(&(2 * n).to_string(), "", Absent)).collect::<Vec<_>>()).await;
    let wanted: Vec<usize> = (0..230).rev().chain([4, 4]).collect();
    let keys: Vec<Key> = wanted.iter().map(|n| key(&n.to_string())).collect();
    let expected: Vec<_> = wanted.iter().map(|n| (n % 2 == 0 && *n < 200).then(|| item(&n.to_string(), ""))).collect();
    assert_eq!(table.0.get(&table.1, &keys).await.unwrap(), expected);
}

pub async fn queries_page_in_byte_order(table: &dyn Table) {
    let table = scoped(table);
    // Together these are larger than one page of DynamoDB.
    let large = |sort| Write::Put(Item { body: "x".repeat(300_000), ..item(sort, "") }, Absent);
    table.write(["s#é", "s#a", "t", "s#B", "s", "s#aa", "s#\u{10ffff}z"].map(large)).await;
    let all = || Query::all("part", "s#");
    let after = |sort: &str| Query { after: Some(sort.into()), limit: 2, ..all() };
    assert_eq!(table.sorts(all()).await, ["s#B", "s#a", "s#aa", "s#é", "s#\u{10ffff}z"]);
    assert_eq!(table.sorts(after("s#a")).await, ["s#aa", "s#é"]);
    assert_eq!(table.sorts(after("s#0")).await, ["s#B", "s#a"]);
    assert_eq!(table.sorts(Query { descending: true, ..after("s#é") }).await, ["s#aa", "s#a"]);
    assert_eq!(table.sorts(Query { descending: true, ..after("s#B") }).await, [""; 0]);
}

pub async fn expired_items_count_as_absent(table: &dyn Table) {
    let table = scoped(table);
    let (now, hour) = (Timestamp::from_second(Timestamp::now().as_second()).unwrap(), Duration::from_secs(3600));
    let expiring = |sort, at| Item { expires_at: Some(at), ..item(sort, "1") };
    table.write([Write::Put(expiring("a", now - hour), Absent), Write::Put(expiring("b", now + hour), Absent)]).await;
    assert_eq!(table.get("a").await, None);
    assert_eq!(table.get("b").await, Some(expiring("b", now + hour)));
    assert_eq!(table.sorts(Query { limit: 1, ..Query::all("part", "") }).await, ["b"]);
    assert_eq!(table.write([put("a", "2", tag("1"))]).await, Some(0));
    assert_eq!(table.write([put("a", "2", Absent)]).await, None);
    assert_eq!(table.get("a").await, Some(item("a", "2")));
}

pub async fn workspaces_do_not_meet(table: &dyn Table) {
    let (one, other) = (scoped(table), scoped(table));
    one.write([put("a", "1", Absent)]).await;
    assert_eq!(other.get("a").await, None);
    assert_eq!(other.sorts(Query::all("part", "")).await, [""; 0]);
    assert_eq!(other.write([put("a", "2", Absent)]).await, None);
    assert_eq!(one.get("a").await, Some(item("a", "1")));
}

pub async fn aws_limits_are_enforced(table: &dyn Table) {
    let sized = |n: usize, bytes| Write::Put(Item { body: "x".repeat(bytes), ..item(&n.to_string(), "") }, Absent);
    let refused = [
        vec![sized(0, 410_000)],
        (0..101).map(|n| sized(n, 1)).collect(),
        (0..11).map(|n| sized(n, 390_000)).collect(),
        vec![put("a", "", Absent), Write::Check(key("a"), Absent)],
        vec![put(&"k".repeat(1025), "", Absent)],
        vec![put("", "", Absent)],
    ];
    for writes in refused {
        assert!(matches!(table.transact(&new_workspace(), writes).await, Err(StoreError::Refused(_))));
    }
}

pub async fn a_system_write_commits_with_the_rest(table: &dyn Table) {
    let (workspace, system) = (new_workspace(), vouch_core::Workspace::system());
    let entry = item(workspace.as_str(), "");
    let in_system = || Write::System(Box::new(Write::Put(entry.clone(), Condition::Any)));
    let stored = async || table.get(&system, std::slice::from_ref(&entry.key)).await.unwrap().pop().flatten();
    table.transact(&workspace, vec![in_system(), put("a", "", tag("none"))]).await.unwrap_err();
    assert_eq!(stored().await, None);
    for name in ["a", "b"] {
        table.transact(&workspace, vec![in_system(), put(name, "", Absent)]).await.unwrap();
    }
    assert_eq!(stored().await, Some(entry.clone()));
}
