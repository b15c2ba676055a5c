//! The user's schema. It never goes to a provider as a schema, so it may use keywords that providers refuse.

use serde_json::{Value, json};
use vouch_agent::schema::{Schema, exact_number};
use vouch_documents::{
    number::parse_exact,
    path::{Step, steps},
};

const MOST_BYTES: usize = 32 * 1024;
/// Bounds a chain of references.
const MOST_HOPS: usize = 16;

pub(super) struct Shape(pub Schema);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    Date,
    Number,
    /// A boolean or an enum, which a document need not spell out.
    Choice,
}

fn has_type(node: &Value, name: &str) -> bool {
    node["type"] == name || node["type"].as_array().is_some_and(|names| names.contains(&json!(name)))
}

fn options(node: &Value) -> impl Iterator<Item = &Value> {
    ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| node[key].as_array()).flatten()
}

impl Shape {
    pub fn parse(text: &str) -> Result<Shape, String> {
        if text.len() > MOST_BYTES {
            return Err(format!("a schema has at most {MOST_BYTES} bytes"));
        }
        let source = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        let shape = Shape(Schema::new(source).map_err(|error| format!("it is no JSON Schema: {error}"))?);
        let has_properties = shape.resolve(&shape.0.source).is_some_and(|root| root["properties"].is_object());
        if has_properties { Ok(shape) } else { Err("it must describe an object with properties".into()) }
    }

    /// Follows references, and takes the first alternative that is not null.
    fn resolve<'a>(&'a self, node: &'a Value) -> Option<&'a Value> {
        let next = |node: &&'a Value| match node["$ref"].as_str() {
            Some(target) => self.0.source.pointer(target.strip_prefix('#')?),
            None => options(node)
                .find(|option| option["type"] != "null")
                .filter(|_| node["type"].is_null() && node["properties"].is_null()),
        };
        let chain: Vec<&Value> = std::iter::successors(Some(node), next).take(MOST_HOPS).collect();
        chain.last().copied().filter(|_| chain.len() < MOST_HOPS)
    }

    fn node(&self, path: &str) -> Result<&Value, String> {
        let found = steps(path)?.into_iter().try_fold(&self.0.source, |node, step| match step {
            Step::Key(key) => self.resolve(node)?["properties"].get(key),
            Step::Index(_) => self.resolve(node)?.get("items"),
        });
        let is_single = |node: &&Value| node.get("properties").or(node.get("items")).is_none();
        found
            .and_then(|node| self.resolve(node))
            .filter(is_single)
            .ok_or_else(|| "the schema has no single value there".into())
    }

    pub fn kind(&self, path: &str) -> Result<Kind, String> {
        let node = self.node(path)?;
        Ok(match () {
            () if has_type(node, "number") || has_type(node, "integer") => Kind::Number,
            () if has_type(node, "boolean") || node["enum"].is_array() => Kind::Choice,
            () if node["format"] == "date" => Kind::Date,
            () => Kind::Text,
        })
    }

    /// Gives a plainly written value the type that its path has.
    pub fn typed(&self, path: &str, text: &str) -> Result<Value, String> {
        let node = self.node(path)?;
        let option = node["enum"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|option| option.as_str().is_some_and(|option| option.eq_ignore_ascii_case(text)));
        match self.kind(path)? {
            Kind::Number => parse_exact(text)
                .ok()
                .and_then(exact_number)
                .ok_or_else(|| "it is no number that JSON holds exactly".into()),
            Kind::Choice if has_type(node, "boolean") => {
                text.to_lowercase().parse().map(Value::Bool).map_err(|_| "it is neither true nor false".into())
            }
            _ => Ok(option.cloned().unwrap_or(text.into())),
        }
    }

    /// Writes null or an empty list for each required value that is absent and may be so, and then validates.
    pub fn complete(&self, object: &mut Value) -> Vec<String> {
        self.fill(&self.0.source, object);
        self.0.errors(object)
    }

    fn fill(&self, node: &Value, value: &mut Value) {
        let Some(node) = self.resolve(node) else { return };
        match value {
            Value::Array(entries) => entries.iter_mut().for_each(|entry| self.fill(&node["items"], entry)),
            Value::Object(members) => {
                for name in node["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                    let property = &node["properties"][name];
                    let is_nullable =
                        has_type(property, "null") || options(property).any(|option| option["type"] == "null");
                    let is_list = self.resolve(property).is_some_and(|property| has_type(property, "array"));
                    if is_nullable || is_list {
                        members.entry(name).or_insert(if is_list { json!([]) } else { Value::Null });
                    }
                }
                members.iter_mut().for_each(|(name, member)| self.fill(&node["properties"][name], member));
            }
            _ => {}
        }
    }
}
