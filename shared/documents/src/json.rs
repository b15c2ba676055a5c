//! JSON values that know their place. Numbers keep their digits and never pass through a float.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::{Fault, Position};

/// A value in a valid JSON text. Its parts are parsed when they are asked for.
#[derive(Clone, Copy, Debug)]
pub struct Value<'a> {
    document: &'a str,
    raw: &'a str,
}

impl<'a> Value<'a> {
    pub fn parse(document: &'a str) -> Result<Value<'a>, Fault> {
        let root: &RawValue = serde_json::from_str(document).map_err(|error| {
            let position = Position::Text { line: error.line() as u32, column: error.column().max(1) as u32 };
            let message = error.to_string();
            Fault::at(position, format!("malformed JSON: {}", message.split(" at line ").next().unwrap_or_default()))
        })?;
        Ok(Value { document, raw: root.get() })
    }

    /// The value as the document spells it.
    pub fn raw(self) -> &'a str {
        self.raw
    }

    pub fn span(self) -> Range<usize> {
        let start = self.raw.as_ptr().addr() - self.document.as_ptr().addr();
        start..start + self.raw.len()
    }

    pub fn fault(self, cause: impl Into<String>) -> Fault {
        Fault::in_text(self.document, self.span().start, cause)
    }

    pub fn is_null(self) -> bool {
        self.raw == "null"
    }

    pub fn as_number(self) -> Option<&'a str> {
        self.raw.starts_with(|first: char| first == '-' || first.is_ascii_digit()).then_some(self.raw)
    }

    pub fn as_string(self) -> Option<String> {
        serde_json::from_str(self.raw).ok()
    }

    pub fn as_array(self) -> Option<Vec<Value<'a>>> {
        let items: Vec<&RawValue> = serde_json::from_str(self.raw).ok()?;
        Some(items.into_iter().map(|item| Value { raw: item.get(), ..self }).collect())
    }

    /// The members in document order. A repeated key appears twice.
    pub fn as_object(self) -> Option<Vec<(String, Value<'a>)>> {
        let Members(members) = serde_json::from_str(self.raw).ok()?;
        Some(members.into_iter().map(|(key, value)| (key, Value { raw: value.get(), ..self })).collect())
    }
}

#[derive(Default)]
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members::default())
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
