//! How an item is laid out in DynamoDB. The template names `pk`, `sk`, `expires` and `outbox` too.

use std::{collections::HashMap, time::Duration};

use aws_sdk_dynamodb::types::AttributeValue;
use jiff::Timestamp;
use vouch_core::{
    Envelope, StoreError, Workspace,
    ports::{Item, Key},
};

pub(super) type Attributes = HashMap<String, AttributeValue>;

/// Holds the message of an outbox entry.
pub const OUTBOX_ATTRIBUTE: &str = "outbox";
/// Names the transaction that put an item, so that a repeated request knows its own work.
pub(super) const WRITER: &str = "writer";
/// As long as the stream's dead-letter queue keeps the pointer to an entry.
const OUTBOX_LIFE: Duration = Duration::from_secs(14 * 86_400);

pub(super) fn text(value: impl Into<String>) -> AttributeValue {
    AttributeValue::S(value.into())
}

pub(super) fn number(value: i64) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

pub(super) fn partition(workspace: &Workspace, partition: &str) -> AttributeValue {
    text(format!("{workspace}#{partition}"))
}

pub(super) fn address(workspace: &Workspace, key: &Key) -> Attributes {
    [("pk".into(), partition(workspace, &key.partition)), ("sk".into(), text(&key.sort))].into()
}

pub(super) fn stored(workspace: &Workspace, item: Item, writer: &str) -> Attributes {
    let mut attributes = address(workspace, &item.key);
    attributes.extend([
        ("tag".into(), text(item.tag)),
        ("body".into(), text(item.body)),
        (WRITER.into(), text(writer)),
    ]);
    attributes.extend((item.count != 0).then(|| ("tally".into(), number(item.count))));
    attributes.extend(item.expires_at.map(|at| ("expires".into(), number(at.as_second()))));
    attributes
}

/// Each entry has a partition of its own, so the outbox is never hot. The table's stream carries it away.
pub(super) fn outbox_entry(
    workspace: &Workspace,
    envelope: &Envelope,
    writer: &str,
    index: usize,
    now: Timestamp,
) -> Attributes {
    let mut attributes = address(workspace, &Key::new(format!("outbox#{writer}"), index.to_string()));
    attributes.extend([
        ("kind".into(), text("outbox")),
        (OUTBOX_ATTRIBUTE.into(), text(envelope.to_json())),
        (WRITER.into(), text(writer)),
        ("expires".into(), number((now + OUTBOX_LIFE).as_second())),
    ]);
    attributes
}

/// `None` for an expired item, which DynamoDB may keep for days.
pub(super) fn live_item(mut attributes: Attributes, now: Timestamp) -> Result<Option<Item>, StoreError> {
    let unreadable = || StoreError::Unreadable("an item has a malformed attribute".into());
    let mut take = |name| match attributes.remove(name) {
        Some(AttributeValue::S(value) | AttributeValue::N(value)) => Some(value),
        _ => None,
    };
    let (pk, sort) = take("pk").zip(take("sk")).ok_or_else(unreadable)?;
    let mut whole = |name| take(name).map(|digits| digits.parse::<i64>().map_err(|_| unreadable())).transpose();
    let (count, expires) = (whole("tally")?.unwrap_or(0), whole("expires")?);
    let item = Item {
        key: Key::new(pk.split_once('#').ok_or_else(unreadable)?.1, sort),
        tag: take("tag").unwrap_or_default(),
        body: take("body").unwrap_or_default(),
        count,
        expires_at: expires.map(Timestamp::from_second).transpose().map_err(|_| unreadable())?,
    };
    Ok(expires.is_none_or(|second| second > now.as_second()).then_some(item))
}
