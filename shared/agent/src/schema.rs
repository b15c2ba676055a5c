//! Fits a repaired answer to its JSON Schema, and validates it.

use serde_json::{Map, Value};
use vouch_documents::number::NumberStyle;

use crate::repair::{self, Json};

/// More would not help a model or a reviewer.
pub(crate) const MOST_ERRORS: usize = 12;

pub struct Schema {
    pub source: Value,
    validator: jsonschema::Validator,
}

impl Schema {
    /// References to other documents are refused, and never fetched.
    pub fn new(source: Value) -> Result<Schema, String> {
        let validator =
            jsonschema::options().should_validate_formats(true).build(&source).map_err(|error| error.to_string())?;
        Ok(Schema { source, validator })
    }

    /// `numbers` is how the document writes them, which decides `"125,50"` and `"1,234"`.
    pub fn read(&self, answer: &str, numbers: NumberStyle) -> Result<Value, Vec<String>> {
        let value = fit(repair::object(answer).map_err(|error| vec![error])?, &self.source, numbers);
        match self.errors(&value) {
            errors if errors.is_empty() => Ok(value),
            errors => Err(errors),
        }
    }

    /// Each begins with the path of its field.
    pub fn errors(&self, value: &Value) -> Vec<String> {
        let describe = |error: jsonschema::ValidationError| {
            format!("{}: {}", path(error.instance_path().as_str()), error.masked())
        };
        self.validator.iter_errors(value).take(MOST_ERRORS).map(describe).collect()
    }
}

/// `items[0].quantity` for `/items/0/quantity`.
fn path(pointer: &str) -> String {
    let step = |step: &str| if step.parse::<usize>().is_ok() { format!("[{step}]") } else { format!(".{step}") };
    let path: String = pointer.split('/').skip(1).map(step).collect();
    if path.is_empty() { "the answer".into() } else { path.trim_start_matches('.').into() }
}

/// A number as JSON, unless that would change its digits.
pub fn exact_number(value: rust_decimal::Decimal) -> Option<Value> {
    let number: serde_json::Number = value.normalize().to_string().parse().ok()?;
    (vouch_documents::number::parse_exact(&number.to_string()) == Ok(value)).then(|| number.into())
}

/// Changes only how a value is written. What cannot be fitted stays as it is, for the validator to name.
fn fit(json: Json, schema: &Value, numbers: NumberStyle) -> Value {
    let number = |digits: &str| vouch_documents::number::parse_exact(digits).ok().and_then(exact_number);
    match (json, schema["type"].as_str().unwrap_or_default()) {
        (Json::Text(text), "object" | "array")
            if let Some(inner @ (Json::Object(_) | Json::List(_))) = repair::nested(&text) =>
        {
            fit(inner, schema, numbers)
        }
        (Json::Text(text), "number" | "integer") => numbers
            .parse(&text)
            .ok()
            .filter(|_| !text.contains(char::is_alphabetic))
            .and_then(exact_number)
            .unwrap_or(text.into()),
        (Json::Text(text), _) => {
            let mut alike = schema["enum"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|option| option.as_str().is_some_and(|option| option.eq_ignore_ascii_case(text.trim())));
            alike.next().filter(|_| alike.next().is_none()).cloned().unwrap_or(text.into())
        }
        // Three decimals in a string could be taken for thousands.
        (Json::Number(digits), "string") if digits.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3) => {
            (digits + "0").into()
        }
        (Json::Number(digits), "string") => digits.into(),
        (Json::Number(digits), _) => number(&digits).unwrap_or(digits.into()),
        (Json::Null, "string") => "".into(),
        (Json::Null, _) => Value::Null,
        (Json::Bool(value), _) => value.into(),
        (Json::List(entries), _) => entries.into_iter().map(|entry| fit(entry, &schema["items"], numbers)).collect(),
        (Json::Object(members), _) => {
            let member = |(key, value): (String, Json)| {
                let value = fit(value, &schema["properties"][&key], numbers);
                (key, value)
            };
            members.into_iter().map(member).collect::<Map<_, _>>().into()
        }
    }
}

/// What Bedrock, or OpenAI in its strict mode, would refuse. With every property required and no unions, a schema is
/// within Bedrock's limits of 12 optional and 16 nullable properties.
pub fn lint(schema: &Value) -> Vec<String> {
    const KEYWORDS: [&str; 7] =
        ["type", "description", "enum", "items", "properties", "required", "additionalProperties"];
    let keywords = schema.as_object().into_iter().flat_map(Map::keys);
    let mut faults: Vec<String> = keywords
        .filter(|keyword| !KEYWORDS.contains(&keyword.as_str()))
        .map(|keyword| format!("{keyword} is not supported"))
        .collect();
    faults.extend((!schema["type"].is_string()).then(|| "type must be one name".into()));
    faults.extend(
        (schema["type"] == "object" && schema["additionalProperties"] != false)
            .then(|| "additionalProperties must be false".into()),
    );
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_required =
            schema["required"].as_array().is_some_and(|required| required.contains(&name.as_str().into()));
        faults.extend((!is_required).then(|| format!("{name} must be required")));
        faults.extend(lint(property));
    }
    faults.extend(schema.get("items").into_iter().flat_map(lint));
    faults
}
