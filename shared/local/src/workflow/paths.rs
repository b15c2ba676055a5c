//! The JSONPath subset of our definitions: `$`, `$$` and dotted field names.

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Path {
    from_context: bool,
    fields: Vec<String>,
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut parts = text.split('.');
        let root = parts.next();
        let fields: Vec<String> = parts.map(str::to_owned).collect();
        let is_name =
            |field: &String| !field.is_empty() && field.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_supported = match root {
            Some("$") => fields.iter().all(is_name),
            Some("$$") => ["$$.State.RetryCount", "$$.Task.Token", "$$.Map.Item.Value"].contains(&text.as_str()),
            _ => false,
        };
        if is_supported {
            Ok(Self { from_context: root == Some("$$"), fields })
        } else {
            Err(format!("unsupported path `{text}`"))
        }
    }
}

impl Path {
    pub fn root() -> Option<Self> {
        Some(Self::default())
    }

    pub fn select<'a>(&self, input: &'a Value, context: &'a Value) -> Result<&'a Value, String> {
        let root = if self.from_context { context } else { input };
        let found = self.fields.iter().try_fold(root, |value, field| value.get(field));
        found.ok_or_else(|| format!("the path $.{} matches nothing", self.fields.join(".")))
    }

    /// Applies a `ResultPath`. Without a path the result is discarded.
    pub fn place(path: Option<&Self>, mut input: Value, result: Value) -> Result<Value, String> {
        let Some(path) = path else { return Ok(input) };
        let mut target = &mut input;
        for field in &path.fields {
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
    pub fn fill(&self, input: &Value, context: &Value) -> Result<Value, String> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Select(path) => path.select(input, context).cloned(),
            Self::Object(fields) => {
                fields.iter().map(|(name, template)| Ok((name.clone(), template.fill(input, context)?))).collect()
            }
        }
    }
}
