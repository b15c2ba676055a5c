//! Identifiers. Each is checked when it is made, so it is safe inside a key, a path or a header.

use std::{fmt, str::FromStr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Digest, clock::Entropy};

#[derive(Debug, Clone, thiserror::Error)]
#[error("{what} must be {rule}")]
pub struct InvalidId {
    pub(crate) what: &'static str,
    pub(crate) rule: &'static str,
}

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident, $what:literal, $rule:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(text: String) -> Result<Self, InvalidId> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(&text) { Ok(Self(text)) } else { Err(InvalidId { what: $what, rule: $rule }) }
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}
pub(crate) use text_id;

pub(crate) fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_name(text: &str) -> bool {
    text.len() <= 64
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

text_id!(
    /// A tenant. Every stored key starts with one.
    Workspace,
    "a workspace name",
    "1 to 64 letters, digits, '.', '_' or '-', starting with a letter or digit",
    is_name
);

text_id!(
    /// Unique within its workspace.
    ScheduleName,
    "a schedule's name",
    "1 to 64 letters, digits, '.', '_' or '-', starting with a letter or digit",
    is_name
);

text_id!(
    /// The user's name for a document, such as a file name or a relative path.
    DocumentId,
    "a document id",
    "1 to 512 bytes without control characters, and not '.' or '..'",
    |text| (1..=512).contains(&text.len()) && !text.contains(char::is_control) && text != "." && text != ".."
);

text_id!(
    /// Job ids sort by their time of creation.
    JobId,
    "a job id",
    "'job_' and 30 hexadecimal digits",
    |text| text.strip_prefix("job_").is_some_and(|digits| is_hex(digits, 30))
);

text_id!(
    /// The public part of an API key.
    KeyId,
    "a key id",
    "16 hexadecimal digits",
    |text| is_hex(text, 16)
);

text_id!(
    /// A record in memory.
    RecordId, "a record id", "'mem_' and 32 hexadecimal digits",
    |text| text.strip_prefix("mem_").is_some_and(|digits| is_hex(digits, 32))
);

text_id!(
    /// A conversation.
    SessionId, "a session id", "'ses_' and 32 hexadecimal digits",
    |text| text.strip_prefix("ses_").is_some_and(|digits| is_hex(digits, 32))
);

impl RecordId {
    const GROUP_END: usize = 20;

    /// One subject always has the same record, and the records of one group can be listed.
    pub fn of(group: &impl Serialize, subject: &impl Serialize) -> Self {
        Self(format!("mem_{:.16}{:.16}", Digest::of_json(group).as_str(), Digest::of_json(subject).as_str()))
    }

    pub fn of_job(job: &JobId) -> Self {
        Self(format!("mem_{}00", &job.0[4..]))
    }

    pub fn group(&self) -> &str {
        &self.0[..Self::GROUP_END]
    }
}

impl SessionId {
    pub fn new(entropy: &dyn Entropy) -> Self {
        Self(format!("ses_{}", entropy.hex(16)))
    }
}

impl Workspace {
    /// Holds the alarms of all workspaces. No name that is parsed can be this one.
    pub fn system() -> Self {
        Self("_system".into())
    }
}

impl JobId {
    pub fn created_at(&self) -> Timestamp {
        let microsecond = i64::from_str_radix(&self.0[4..18], 16).expect("a job id is hexadecimal");
        Timestamp::from_microsecond(microsecond).unwrap_or(Timestamp::MAX)
    }

    pub fn new(now: Timestamp, entropy: &dyn Entropy) -> Self {
        Self(format!("job_{:014x}{}", now.as_microsecond(), entropy.hex(8)))
    }
}

impl KeyId {
    pub fn new(entropy: &dyn Entropy) -> Self {
        Self(entropy.hex(8))
    }
}
