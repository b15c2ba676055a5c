//! The JSONPath subset of our definitions: `$`, `$$` and dotted field names.

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Path {
    Input(Vec<String>),
    Context(String),
}

pub(super) const RETRY_COUNT: &str = "$$.State.RetryCount";
pub(super) const TASK_TOKEN: &str = "$$.Task.Token";
pub(super) const MAP_ITEM: &str = "$$.Map.Item.Value";

/// The one path of the context object that a state can use, and its value.
pub(super) type Context<'a> = Option<(&'static str, &'a Value)>;

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if [RETRY_COUNT, TASK_TOKEN, MAP_ITEM].contains(&text.as_str()) {
            return Ok(Self::Context(text));
        }
        let mut parts = text.split('.');
        let is_name = |field: &str| !field.is_empty() && field.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if parts.next() == Some("$") && parts.clone().all(is_name) {
            Ok(Self::Input(parts.map(str::to_owned).collect()))
        } else {
            Err(format!("unsupported path `{text}`"))
        }
    }
}

impl Path {
    pub fn root() -> Option<Self> {
        Some(Self::Input(Vec::new()))
    }

    pub fn select<'a>(&self, input: &'a Value, context: Context<'a>) -> Result<&'a Value, String> {
        match self {
            Self::Input(fields) => (fields.iter().try_fold(input, |value, field| value.get(field)))
                .ok_or_else(|| format!("the path $.{} matches nothing", fields.join("."))),
            Self::Context(path) => (context.filter(|(known, _)| known == path).map(|(_, value)| value))
                .ok_or_else(|| format!("the path {path} matches nothing")),
        }
    }

    /// Applies a `ResultPath`. Without a path the result is discarded.
    pub fn place(path: Option<&Self>, mut input: Value, result: Value) -> Result<Value, String> {
        let fields = match path {
            None => return Ok(input),
            Some(Self::Context(path)) => return Err(format!("{path} cannot be set")),
            Some(Self::Input(fields)) => fields,
        };
        let mut target = &mut input;
        for field in fields {
            let object =
                target.as_object_mut().ok_or_else(|| format!("`{field}` cannot be set: no object is there"))?;
            target = object.entry(field).or_insert_with(|| Map::new().into());
        }
        *target = result;
        Ok(input)
    }
}

/// A payload template: JSON in which a key that ends in `.$` takes its value from a path.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(super) enum Template {
    Literal(Value),
    Select(Path),
    Object(Vec<(String, Template)>),
}

impl TryFrom<Value> for Template {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let field = |(key, value): (String, Value)| match (key.strip_suffix(".$"), value) {
            (Some(name), Value::String(path)) => Ok((name.to_owned(), Self::Select(path.try_into()?))),
            (Some(_), _) => Err(format!("`{key}` needs a path")),
            (None, value) => Ok((key, value.try_into()?)),
        };
        match value {
            Value::Object(fields) => fields.into_iter().map(field).collect::<Result<_, _>>().map(Self::Object),
            Value::Array(_) => Err("arrays are not supported in templates".into()),
            literal => Ok(Self::Literal(literal)),
        }
    }
}

impl Template {
    pub fn fill(&self, input: &Value, context: Context) -> Result<Value, String> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Select(path) => path.select(input, context).cloned(),
            Self::Object(fields) => {
                let mut object = Map::new();
                for (name, template) in fields {
                    object.insert(name.clone(), template.fill(input, context)?);
                }
                Ok(object.into())
            }
        }
    }
}
