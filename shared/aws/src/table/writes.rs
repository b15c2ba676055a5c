//! Conditional writes, repeated through conflicts and made safe against a first try that had succeeded.

use aws_sdk_dynamodb::{
    Client,
    operation::{put_item::PutItemError, transact_write_items::TransactWriteItemsError},
    types::{
        CancellationReason, ConditionCheck, Delete, Put, ReturnValuesOnConditionCheckFailure::AllOld,
        TransactWriteItem, Update,
    },
};
use jiff::Timestamp;
use vouch_core::{
    StoreError, Workspace,
    clock::{Entropy, SystemEntropy},
    ports::{Condition, Write},
};

use super::attributes::{Attributes, WRITER, address, number, outbox_entry, stored, text};
use crate::errors::{Backoff, malformed, store_error};

/// Everything in it is fixed at the start: DynamoDB knows a repeated transaction only if nothing in it differs.
pub(super) struct Transaction<'a> {
    table: &'a str,
    workspace: &'a Workspace,
    now: Timestamp,
    id: String,
}

/// One request's outcome, unless it failed for good.
enum Tried {
    Committed,
    Again,
}

impl<'a> Transaction<'a> {
    pub fn new(table: &'a str, workspace: &'a Workspace, now: Timestamp) -> Self {
        Self { table, workspace, now, id: SystemEntropy.hex(12) }
    }

    pub async fn commit(&self, client: &Client, writes: Vec<Write>) -> Result<(), StoreError> {
        let actions = writes.into_iter().enumerate().map(|(index, write)| self.action(self.workspace, index, write));
        let actions: Vec<TransactWriteItem> = actions.collect::<Result<_, _>>()?;
        let mut backoff = Backoff::default();
        loop {
            let tried = match &actions[..] {
                // A plain put costs half as much.
                [TransactWriteItem { put: Some(put), .. }] => self.put(client, put.clone()).await?,
                _ => self.transact(client, actions.clone()).await?,
            };
            match tried {
                Tried::Committed => return Ok(()),
                Tried::Again => backoff.wait("other transactions keep conflicting").await?,
            }
        }
    }

    async fn put(&self, client: &Client, put: Put) -> Result<Tried, StoreError> {
        let request = (client.put_item().table_name(put.table_name).set_item(Some(put.item)))
            .set_condition_expression(put.condition_expression)
            .set_expression_attribute_values(put.expression_attribute_values)
            .return_values_on_condition_check_failure(AllOld);
        let Err(error) = request.send().await else { return Ok(Tried::Committed) };
        match error.as_service_error() {
            Some(PutItemError::ConditionalCheckFailedException(failed)) if self.wrote(failed.item()) => {
                Ok(Tried::Committed)
            }
            Some(PutItemError::ConditionalCheckFailedException(_)) => Err(StoreError::ConditionFailed { index: 0 }),
            Some(PutItemError::TransactionConflictException(_)) => Ok(Tried::Again),
            _ => Err(store_error(error)),
        }
    }

    async fn transact(&self, client: &Client, actions: Vec<TransactWriteItem>) -> Result<Tried, StoreError> {
        let request = client.transact_write_items().set_transact_items(Some(actions)).client_request_token(&self.id);
        let Err(error) = request.send().await else { return Ok(Tried::Committed) };
        match error.as_service_error() {
            Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
                self.judge(cancelled.cancellation_reasons())
            }
            Some(TransactWriteItemsError::TransactionInProgressException(_)) => Ok(Tried::Again),
            _ => Err(store_error(error)),
        }
    }

    /// `reasons` has one entry for each write, in order.
    fn judge(&self, reasons: &[CancellationReason]) -> Result<Tried, StoreError> {
        let position = |code| reasons.iter().position(|reason| reason.code() == Some(code));
        if reasons.iter().any(|reason| self.wrote(reason.item())) {
            Ok(Tried::Committed)
        } else if let Some(index) = position("ConditionalCheckFailed") {
            Err(StoreError::ConditionFailed { index })
        } else if position("ValidationError").or(position("ItemCollectionSizeLimitExceeded")).is_some() {
            Err(StoreError::Refused("a write of the transaction is not valid".into()))
        } else {
            // A conflict or throttling. The SDK repeats neither inside a cancelled transaction.
            Ok(Tried::Again)
        }
    }

    fn wrote(&self, item: Option<&Attributes>) -> bool {
        item.and_then(|item| item.get(WRITER)) == Some(&text(&self.id))
    }

    fn condition(&self, condition: Condition) -> (Option<String>, Option<Attributes>) {
        let mut values = Attributes::from([(":now".into(), number(self.now.as_second()))]);
        let expression = match condition {
            Condition::Any => return (None, None),
            Condition::Absent => "attribute_not_exists(pk) OR expires <= :now",
            Condition::Tag(tag) => {
                values.insert(":tag".into(), text(tag));
                "tag = :tag AND (attribute_not_exists(expires) OR expires > :now)"
            }
        };
        (Some(expression.into()), Some(values))
    }

    fn action(&self, workspace: &Workspace, index: usize, write: Write) -> Result<TransactWriteItem, StoreError> {
        let action = TransactWriteItem::builder();
        let put = |attributes, condition| {
            let (expression, values) = self.condition(condition);
            (Put::builder().table_name(self.table).set_item(Some(attributes)))
                .set_condition_expression(expression)
                .set_expression_attribute_values(values)
                .return_values_on_condition_check_failure(AllOld)
                .build()
        };
        let action = match write {
            Write::System(write) => return self.action(&Workspace::system(), index, *write),
            Write::Put(item, condition) => put(stored(workspace, item, &self.id), condition).map(|put| action.put(put)),
            Write::Publish(envelope) => {
                let entry = outbox_entry(workspace, &envelope, &self.id, index, self.now);
                put(entry, Condition::Absent).map(|put| action.put(put))
            }
            Write::Check(key, condition) => {
                let (expression, values) = self.condition(condition);
                let check = ConditionCheck::builder().table_name(self.table).set_key(Some(address(workspace, &key)));
                let check = check.set_condition_expression(expression).set_expression_attribute_values(values);
                check.build().map(|check| action.condition_check(check))
            }
            Write::Delete(key, tag) => {
                let (expression, values) = tag.map(|tag| self.condition(Condition::Tag(tag))).unwrap_or_default();
                let delete = Delete::builder().table_name(self.table).set_key(Some(address(workspace, &key)));
                let delete = delete.set_condition_expression(expression).set_expression_attribute_values(values);
                delete.build().map(|delete| action.delete(delete))
            }
            Write::Add { key, amount, at_most } => {
                let mut update = (Update::builder().table_name(self.table).set_key(Some(address(workspace, &key))))
                    .update_expression("ADD tally :amount")
                    .expression_attribute_values(":amount", number(amount));
                if let Some(room) = at_most.map(|limit| limit.saturating_sub(amount)) {
                    let fits =
                        if room >= 0 { "attribute_not_exists(tally) OR tally <= :room" } else { "tally <= :room" };
                    update = update.condition_expression(fits).expression_attribute_values(":room", number(room));
                }
                update.build().map(|update| action.update(update))
            }
        };
        Ok(action.map_err(malformed)?.build())
    }
}
