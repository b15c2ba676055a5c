//! JSON as records hold it: inline if it is small, and in a blob otherwise.

use std::{
    any::Any,
    fmt,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned, ser};
use serde_json::value::RawValue;
use vouch_core::{Digest, StoreError, ports::BlobRef};

use crate::{
    compute,
    store::{Store, from_json, to_text},
};

/// Larger values go to a blob, which keeps every item under 32 KB.
pub const INLINE_BYTES: usize = 12 * 1024;
/// For a list of documents, which is copied into several checkpoints.
pub const INLINE_LIST_BYTES: usize = 1024;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Inline(Json),
    Blob(BlobRef),
}

impl Payload {
    pub fn digest(&self) -> Digest {
        match self {
            Self::Inline(Json(json)) => json.digest.get_or_init(|| Digest::of(json.text())).clone(),
            Self::Blob(blob) => blob.sha256.clone(),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Inline(json) => json.as_ref().len(),
            Self::Blob(blob) => blob.bytes,
        }
    }
}

/// JSON text whose clones share its hash and its parsed value.
#[derive(Clone)]
pub struct Json(Arc<Shared>);

struct Shared {
    text: Text,
    digest: OnceLock<Digest>,
    value: OnceLock<Arc<dyn Any + Send + Sync>>,
}

enum Text {
    Embeddable(Box<RawValue>),
    /// Bound for a blob, and so spared the parse that making a `RawValue` takes.
    Long(String),
}

impl Shared {
    fn text(&self) -> &str {
        match &self.text {
            Text::Embeddable(raw) => raw.get(),
            Text::Long(text) => text,
        }
    }
}

impl Json {
    fn new(text: Text) -> Self {
        Self(Arc::new(Shared { text, digest: OnceLock::new(), value: OnceLock::new() }))
    }

    /// `text` must be what a serializer wrote.
    pub fn written(text: String) -> Self {
        if text.len() > INLINE_BYTES {
            return Self::new(Text::Long(text));
        }
        RawValue::from_string(text).expect("the text is JSON").into()
    }

    pub fn text_of(value: &impl Serialize) -> Self {
        Self::written(to_text(value))
    }

    /// A small value is kept, so that [`Store::shared`] need not parse it.
    pub fn of<T: Serialize + DeserializeOwned + fmt::Debug + Send + Sync + 'static>(value: T) -> Self {
        let json = Self::text_of(&value);
        if json.as_ref().len() <= INLINE_BYTES {
            // A step in another process gets only the text, and must see the same.
            debug_assert_eq!(format!("{:?}", from_json::<T>(json.as_ref()).ok()), format!("{:?}", Some(&value)));
            json.0.value.get_or_init(|| Arc::new(value));
        }
        json
    }

    fn into_bytes(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl From<Box<RawValue>> for Json {
    fn from(text: Box<RawValue>) -> Self {
        Self::new(Text::Embeddable(text))
    }
}

impl AsRef<[u8]> for Json {
    fn as_ref(&self) -> &[u8] {
        self.0.text().as_bytes()
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0.text())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0.text {
            Text::Embeddable(raw) => raw.serialize(serializer),
            Text::Long(text) => {
                serde_json::from_str::<&RawValue>(text).map_err(ser::Error::custom)?.serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(Self::from)
    }
}

impl Store {
    pub async fn keep(&self, folder: &str, json: impl Into<Json>, inline_bytes: usize) -> Result<Payload, StoreError> {
        let json = json.into();
        if json.as_ref().len() <= inline_bytes {
            return Ok(Payload::Inline(json));
        }
        Box::pin(self.put_json(folder, json)).await.map(Payload::Blob)
    }

    pub(crate) async fn put_json(&self, folder: &str, json: Json) -> Result<BlobRef, StoreError> {
        self.put_blob(folder, json.into_bytes()).await
    }

    pub async fn content(&self, payload: &Payload) -> Result<Bytes, StoreError> {
        match payload {
            Payload::Inline(json) => Ok(json.clone().into_bytes()),
            Payload::Blob(blob) => Box::pin(self.blob(blob)).await,
        }
    }

    pub async fn parse<T: DeserializeOwned>(&self, payload: &Payload) -> Result<T, StoreError> {
        from_json(&self.content(payload).await?)
    }

    /// Like [`parse`](Self::parse), but an inline value is parsed at most once for all who hold it.
    pub async fn shared<T: DeserializeOwned + Send + Sync + 'static>(
        &self,
        payload: &Payload,
    ) -> Result<Arc<T>, StoreError> {
        let kept = if let Payload::Inline(Json(json)) = payload { Some(&json.value) } else { None };
        if let Some(value) = kept.and_then(|kept| kept.get()?.clone().downcast().ok()) {
            return Ok(value);
        }
        let json = self.content(payload).await?;
        let value = Arc::new(compute(json.len(), move || from_json::<T>(&json)).await?);
        kept.inspect(|kept| _ = kept.set(value.clone()));
        Ok(value)
    }
}
