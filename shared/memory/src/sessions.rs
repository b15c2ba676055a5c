//! Conversations. What a session is about stands in typed fields, apart from any text.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_core::{
    JobId, RecordId, SessionId, StoreError,
    ports::{Item, Key, Write},
};
use vouch_documents::period::Period;
use vouch_jobs::{
    ServiceError,
    store::{Store, decode},
};

use crate::record::shorten;

/// From its last use.
const LIFE: Duration = Duration::from_secs(86_400);
const RECENT_TURNS: usize = 4;
/// These keep a session within one small item.
const LONGEST_ANSWER: usize = 3_000;
const LONGEST_GIST: usize = 160;
const MOST_GISTS: usize = 30;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Focus {
    pub supplier: Option<String>,
    pub product_group: Option<String>,
    pub period: Period,
    /// The one to report in.
    pub currency: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Turn {
    pub question: String,
    /// As it was given then. It is never used for a later answer.
    pub answer: String,
    pub job_id: JobId,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Session {
    pub session_id: SessionId,
    pub entities: Focus,
    /// The last four questions and their answers, word for word.
    pub messages: Vec<Turn>,
    /// A line for each of the thirty questions before those.
    pub summary: Vec<String>,
    pub made_by: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// Null once it has been promoted.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
    /// The recurring scope that it became.
    pub promoted_to: Option<RecordId>,
}

fn key(id: &SessionId) -> Key {
    Key::new(format!("memory/session/{id}"), "session")
}

impl Session {
    pub fn add(&mut self, mut turn: Turn) {
        turn.answer = shorten(&turn.answer, LONGEST_ANSWER);
        self.messages.push(turn);
        let older = self.messages.drain(..self.messages.len().saturating_sub(RECENT_TURNS));
        self.summary.extend(older.map(|turn| format!("{} ({})", shorten(&turn.question, LONGEST_GIST), turn.job_id)));
        self.summary.drain(..self.summary.len().saturating_sub(MOST_GISTS));
    }

    fn write(&mut self, store: &Store, old: Option<&Item>) -> Write {
        self.expires_at = self.promoted_to.is_none().then(|| store.now() + LIFE);
        let mut write = store.replace(key(&self.session_id), old, self);
        if let Write::Put(item, _) = &mut write {
            item.expires_at = self.expires_at;
        }
        write
    }
}

pub async fn create(store: &Store, made_by: &str) -> Result<Session, StoreError> {
    let mut session = Session {
        session_id: SessionId::new(store.entropy()),
        entities: Focus::default(),
        messages: Vec::new(),
        summary: Vec::new(),
        made_by: made_by.into(),
        created_at: store.now(),
        expires_at: None,
        promoted_to: None,
    };
    store.commit(vec![session.write(store, None)]).await?;
    Ok(session)
}

pub async fn find(store: &Store, id: &SessionId) -> Result<Option<Session>, StoreError> {
    store.record(key(id)).await
}

fn missing(id: &SessionId) -> ServiceError {
    ServiceError::NotFound(format!("session {id}"))
}

pub async fn get(store: &Store, id: &SessionId) -> Result<Session, ServiceError> {
    find(store, id).await?.ok_or_else(|| missing(id))
}

/// The changed session, and the write that stores it unless someone else has. `None` if it is gone.
pub async fn prepare(
    store: &Store,
    id: &SessionId,
    change: impl FnOnce(&mut Session),
) -> Result<Option<(Write, Session)>, StoreError> {
    let Some(old) = store.item(key(id)).await? else { return Ok(None) };
    let mut session: Session = decode(&old)?;
    change(&mut session);
    Ok(Some((session.write(store, Some(&old)), session)))
}

pub async fn update(store: &Store, id: &SessionId, change: impl Fn(&mut Session)) -> Result<Session, ServiceError> {
    let mut rounds = store.rounds();
    loop {
        let (write, session) = prepare(store, id, &change).await?.ok_or_else(|| missing(id))?;
        if store.commit(vec![write]).await? {
            return Ok(session);
        }
        rounds.again().await?;
    }
}

pub async fn delete(store: &Store, id: &SessionId) -> Result<(), ServiceError> {
    get(store, id).await?;
    Ok(store.commit_all(vec![Write::Delete(key(id), None)]).await?)
}
