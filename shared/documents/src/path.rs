//! Paths into a JSON value, such as `items[2].quantity`.

use std::collections::BTreeMap;

use serde_json::Value;

const DEEPEST: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

pub fn steps(path: &str) -> Result<Vec<Step<'_>>, String> {
    let step = |part| match str::strip_suffix(part, ']') {
        Some(index) => index.parse().ok().map(Step::Index),
        None => Some(Step::Key(part)).filter(|_| !part.is_empty()),
    };
    let steps: Option<Vec<Step>> = path.split(['.', '[']).map(step).collect();
    steps.filter(|steps| steps.len() <= DEEPEST).ok_or_else(|| "it is no path such as items[0].name".into())
}

/// The place of a path in `root`, made as far as it is missing. A list grows by one entry at a time.
pub fn slot<'a>(root: &'a mut Value, path: &str) -> Result<&'a mut Value, String> {
    steps(path)?.into_iter().try_fold(root, |value, step| {
        if value.is_null() {
            *value = if let Step::Key(_) = step { Value::Object(Default::default()) } else { Value::Array(Vec::new()) };
        }
        match (value, step) {
            (Value::Object(members), Step::Key(key)) => Ok(members.entry(key).or_insert(Value::Null)),
            (Value::Array(list), Step::Index(index)) => {
                list.extend((index == list.len()).then_some(Value::Null));
                let length = list.len();
                list.get_mut(index).ok_or(format!("the next free index is {length}"))
            }
            _ => Err("there is no such field".into()),
        }
    })
}

/// By path, with `[2]` before `[10]`, so that entries can be added one after another.
pub fn in_order<T>(values: &BTreeMap<String, T>) -> Vec<(&String, &T)> {
    let mut values: Vec<_> = values.iter().collect();
    values.sort_by_cached_key(|(path, _)| steps(path).ok());
    values
}
