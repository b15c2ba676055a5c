//! Has a model word a summary or an answer. Each sentence is compared with the fact that it tells.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use vouch_agent::{Answer, Question, Verdict, consistency::differences};
use vouch_documents::listing::ModelUse;

use vouch_jobs::work::{Work, WorkError};

use crate::{
    Tools,
    asking::{halted, not_used},
    prompts::SUMMARY,
};

const ANSWER_TOKENS: u32 = 4_000;

#[derive(Serialize, Deserialize)]
pub(crate) struct Wording {
    language: String,
    facts: Vec<String>,
    /// The documents and suppliers that the facts name.
    names: Vec<String>,
}

#[derive(Deserialize)]
struct Written {
    sentences: Vec<String>,
}

/// The text and its author, or why the text was blocked.
pub(crate) type Worded = Result<(String, Option<ModelUse>), String>;

impl Wording {
    /// Of `names`, those count that a fact has as a phrase of its own.
    pub fn new<'a>(facts: Vec<String>, names: impl Iterator<Item = &'a String>, language: &str) -> Wording {
        let is_named = |name: &&String| {
            let stands_in = |fact: &String| {
                fact.starts_with(&format!("{name} "))
                    || [':', ',', ' '].iter().any(|end| fact.contains(&format!(" from {name}{end}")))
            };
            facts.iter().any(stands_in)
        };
        let names: BTreeSet<&String> = names.filter(is_named).collect();
        Wording { language: language.into(), names: names.into_iter().cloned().collect(), facts }
    }

    pub async fn run(&self, tools: &Tools, work: &Work) -> Result<Worded, WorkError> {
        let names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        let judge = |Written { sentences }| {
            if sentences.len() != self.facts.len() {
                return Verdict::Rejected(vec![format!("sentences: there must be {}", self.facts.len())]);
            }
            let compare = |(index, (sentence, fact)): (usize, (&String, &String))| {
                differences(sentence, fact, &names).into_iter().map(move |error| format!("sentences[{index}]: {error}"))
            };
            let errors: Vec<String> = sentences.iter().zip(&self.facts).enumerate().flat_map(compare).collect();
            if errors.is_empty() { Verdict::Accepted(sentences.join(" ")) } else { Verdict::Rejected(errors) }
        };
        let numbered: String = (1..)
            .zip(&self.facts)
            .map(|(number, fact)| format!("{number}| {}\n", fact.replace(char::is_control, " ")))
            .collect();
        let (evidence, mut model) = (format!("Language: {}\n{numbered}", self.language), None);
        Ok(
            match tools
                .session(work)
                .climb(Question::new(SUMMARY, &evidence, ANSWER_TOKENS), &mut model, &judge)
                .await
                .map_err(halted)?
            {
                Answer::Accepted(text) => Ok((text, model)),
                // The errors would repeat the very figures that were blocked.
                Answer::Failed(errors) if model.is_none() => Err(not_used(&errors)),
                _ => Err("the model's text did not agree with the result".into()),
            },
        )
    }
}
