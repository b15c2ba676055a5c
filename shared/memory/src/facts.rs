//! What people have confirmed. A subject has one record: a new value replaces the old, which stays in the history.

use jiff::Timestamp;
use vouch_core::{RecordId, StoreError, ports::Query};
use vouch_jobs::{ServiceError, store::Store};

use crate::{
    Draft, Kind, Memory, Record, Stored,
    records::{self, Content, Slot},
};

const LONGEST_NOTE: usize = 2_000;

/// When a write gives way to what is stored.
#[derive(Clone, Copy)]
pub enum Precedence {
    /// A person is saying it now.
    Always,
    /// A person corrects this revision, and must not overwrite a later one unseen.
    Revision(u32),
    /// A step passes on what a person decided at this time. Any later change or deletion stands.
    DecidedAt(Timestamp),
}

pub fn check_note(note: Option<&str>) -> Result<(), ServiceError> {
    match note.is_some_and(|note| note.chars().count() > LONGEST_NOTE) {
        true => Err(ServiceError::Invalid("a note or a comment has at most 2,000 characters".into())),
        false => Ok(()),
    }
}

impl Memory {
    /// Returns the record as it stands afterwards, which is none if a later deletion outranks the write.
    pub async fn set(
        &self,
        store: &Store,
        id: &RecordId,
        kind: Kind,
        draft: &Draft,
        precedence: Precedence,
    ) -> Result<Option<Stored>, ServiceError> {
        check_note(draft.note.as_deref())?;
        let make = async |old: Option<&Stored>| {
            let says_the_same = |Stored { record, .. }: &&Stored| {
                (&record.value, record.period, &record.note) == (&draft.value, draft.period, &draft.note)
            };
            if old.filter(says_the_same).is_some() {
                return Ok(None);
            }
            let created_at = old.map_or(store.now(), |old| old.record.created_at);
            Stored::of(store, id.clone(), kind, draft.clone(), created_at).await.map(Some)
        };
        let mut rounds = store.rounds();
        loop {
            let slot = Slot::read(store, id).await?;
            let new = if precedence.lets_change(&slot)? { make(slot.live()).await? } else { None };
            let Some(mut new) = new else { return Ok(slot.live().cloned()) };
            if let Precedence::DecidedAt(at) = precedence {
                new.record.updated_at = at;
            }
            if self.revise(store, &slot, &mut new).await? {
                return Ok(Some(new));
            }
            rounds.again().await?;
        }
    }

    /// The one correction that an episode takes, since its figures are its job's.
    pub async fn annotate(
        &self,
        store: &Store,
        old: &Stored,
        note: Option<String>,
        person: &str,
    ) -> Result<Stored, ServiceError> {
        check_note(note.as_deref())?;
        let (slot, conflict) = (Slot::read(store, &old.record.id).await?, || {
            ServiceError::Conflict("the record changed meanwhile".into())
        });
        Precedence::Revision(old.record.revision).lets_change(&slot)?;
        let mut new = slot.live().ok_or_else(conflict)?.clone();
        (new.record.note, new.record.made_by.person, new.record.updated_at) = (note, Some(person.into()), store.now());
        if self.revise(store, &slot, &mut new).await? { Ok(new) } else { Err(conflict()) }
    }

    async fn revise(&self, store: &Store, slot: &Slot, new: &mut Stored) -> Result<bool, StoreError> {
        let mut writes = slot.revise(store, new).await?;
        writes.extend(self.request_embeddings(store, [&slot.id], None));
        records::commit(store, writes).await
    }
}

impl Precedence {
    fn lets_change(self, slot: &Slot) -> Result<bool, ServiceError> {
        match (self, slot.live().map(|stored| stored.record.revision)) {
            (Precedence::Always, _) => Ok(true),
            (Precedence::Revision(seen), now) if now == Some(seen) => Ok(true),
            (Precedence::Revision(seen), _) => {
                Err(ServiceError::Conflict(format!("the record has changed since revision {seen}")))
            }
            (Precedence::DecidedAt(at), _) => Ok(slot.last_change().is_none_or(|(_, changed)| changed < at)),
        }
    }
}

/// Every record of the group that `member` would be in.
pub async fn group(store: &Store, member: &RecordId) -> Result<Vec<Record>, StoreError> {
    let contents = store.query(&Query::all(records::partition(member), "")).await?.into_iter();
    Ok(contents
        .filter_map(|content| if let Content::Live(stored) = content { Some(stored.record) } else { None })
        .collect())
}
