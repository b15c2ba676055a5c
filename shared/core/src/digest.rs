use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use utoipa::ToSchema;

use crate::ids::{InvalidId, is_hex, text_id};

text_id!(
    /// A SHA-256 hash in hexadecimal.
    Digest,
    "a SHA-256 hash",
    "64 lower-case hexadecimal digits",
    |text| is_hex(text, 64)
);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// Hashes the JSON form of `value`, which must not hold a map of unstable order.
    pub fn of_json(value: &impl Serialize) -> Self {
        Self::of(serde_json::to_vec(value).expect("hashed values have string keys"))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        hex::decode(&self.0).expect("a digest is hexadecimal")
    }

    /// Spreads values evenly over `count` shards. Stored keys depend on this choice.
    pub fn shard(&self, count: u8) -> u8 {
        u8::from_str_radix(&self.0[..2], 16).expect("a digest is hexadecimal") % count
    }
}
