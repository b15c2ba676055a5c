//! The prompts in `prompts/`. A changed prompt is a new file with the next version.

use vouch_agent::Prompt;

macro_rules! prompt {
    ($name:literal, $version:literal) => {
        Prompt {
            name: $name,
            version: $version,
            text: include_str!(concat!("../prompts/", $name, ".v", $version, ".md")),
            schema: include_str!(concat!("../prompts/", $name, ".v", $version, ".json")),
        }
    };
}

pub const INVOICE: Prompt = prompt!("invoice", "1");
pub const INVOICE_LINE: Prompt = prompt!("invoice_line", "1");
pub const CONTRACT: Prompt = prompt!("contract", "1");
pub const PRODUCT_MATCH: Prompt = prompt!("product_match", "1");
pub const SUMMARY: Prompt = prompt!("summary", "1");
pub const QUESTION: Prompt = prompt!("question", "1");
pub const FIELDS: Prompt = prompt!("fields", "1");

pub(crate) fn versions(prompts: &[Prompt]) -> Vec<(&'static str, &'static str)> {
    prompts.iter().map(|prompt| (prompt.name, prompt.version)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_schema_is_within_what_providers_take() {
        for prompt in [INVOICE, INVOICE_LINE, CONTRACT, PRODUCT_MATCH, SUMMARY, QUESTION, FIELDS] {
            let faults = vouch_agent::schema::lint(&serde_json::from_str(prompt.schema).unwrap());
            assert_eq!(faults, Vec::<String>::new(), "{}", prompt.name);
        }
        assert_eq!(vouch_agent::schema::lint(&serde_json::json!({ "type": "integer", "minimum": 1 })).len(), 1);
    }
}
