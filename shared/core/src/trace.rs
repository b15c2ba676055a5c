use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    clock::Entropy,
    ids::{InvalidId, is_hex, text_id},
};

text_id!(
    /// A W3C Trace Context `traceparent` header.
    TraceParent,
    "a traceparent",
    "of the form 00-<32 hex>-<16 hex>-<2 hex>",
    |text| {
        let is_id = |part: &str, digits| is_hex(part, digits) && part.bytes().any(|byte| byte != b'0');
        let parts: Vec<&str> = text.split('-').collect();
        matches!(parts[..], ["00", trace, span, flags] if is_id(trace, 32) && is_id(span, 16) && is_hex(flags, 2))
    }
);

impl TraceParent {
    pub fn new(entropy: &dyn Entropy) -> Self {
        Self(format!("00-{}-{}-01", entropy.hex(16), entropy.hex(8)))
    }

    pub fn trace_id(&self) -> &str {
        &self.0[3..35]
    }
}
