//! What is made of a model's text: repaired where nothing is invented, and refused where that takes a guess.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use vouch_agent::{consistency::differences, schema::Schema};
use vouch_documents::number::NumberStyle;

const CLEAN: &str = r#"{"kind": "credit", "paid": true, "name": "Acme", "amounts": [125.5, 3]}"#;

fn schema() -> Schema {
    let properties = json!({
        "kind": { "type": "string", "enum": ["invoice", "credit"] }, "paid": { "type": "boolean" },
        "name": { "type": "string" }, "amounts": { "type": "array", "items": { "type": "number" } },
    });
    Schema::new(json!({ "type": "object", "properties": properties, "required": ["kind", "paid", "name", "amounts"], "additionalProperties": false })).unwrap()
}

fn read(answer: &str) -> Result<Value, Vec<String>> {
    schema().read(answer, NumberStyle::default())
}

#[test]
fn what_invents_nothing_is_repaired() {
    let answers = [
        format!("Sure! Here is the data:\n{CLEAN}\nAnything else?"),
        format!("```json\n{CLEAN}\n```"),
        format!("<think>It could be {{\"kind\": \"invoice\"}}.</think>\n{CLEAN}"),
        json!(CLEAN).to_string(),
        CLEAN.replace("[125.5, 3]", r#""[125.5, 3]""#),
        CLEAN.replace("3]", "3,],"),
        CLEAN.replace(", \"paid", ", // it says so\n /* and */ \"paid"),
        CLEAN.replace('"', "'"),
        CLEAN.replace("\"Acme\"", "“Acme”"),
        CLEAN.replace("\"kind\"", "kind"),
        CLEAN.replace("true", "True"),
        CLEAN.replace("125.5", "\"125.50\""),
        CLEAN.replace("credit", "CREDIT"),
        CLEAN.replace("\"paid\"", "\"name\": \"Acme\", \"paid\""),
    ];
    for answer in answers {
        assert_eq!(read(&answer), Ok(CLEAN.parse().unwrap()), "{answer}");
    }
    assert_eq!(read(&CLEAN.replace("Acme", "Ac\nme")).unwrap()["name"], "Ac\nme");
    let mut commas = NumberStyle::default();
    commas.observe("0,50");
    assert_eq!(
        schema().read(&CLEAN.replace("125.5, 3", r#""125,50", "1.234""#), commas).unwrap()["amounts"],
        json!([125.5, 1234])
    );
}

#[test]
fn what_needs_a_guess_is_refused() {
    let answers = [
        CLEAN.replace(", 3]}", ","),
        CLEAN.replace("]}", "]"),
        CLEAN.replace("3]", "3, ...]"),
        CLEAN.replace("3]", "3, … ]"),
        CLEAN.replace("3]", "3 // more items\n]"),
        CLEAN.replace("3]", "3 /* ... */]"),
        CLEAN.replace("3]", "3, \"more items\"]"),
        CLEAN.replace("true", ""),
        CLEAN.replace("\"paid\": true, ", ""),
        CLEAN.replace("125.5", "NaN"),
        CLEAN.replace("125.5", "\"1,234\""),
        CLEAN.replace("125.5", "10*4.5"),
        CLEAN.replace("125.5", "\"10*4.5\""),
        CLEAN.replace("\"Acme\"", "1,234"),
        CLEAN.replace("Acme", "The \"best\" shop"),
        CLEAN.replace("\"paid\"", "\"name\": \"Other\", \"paid\""),
        format!("{CLEAN}\nOr perhaps:\n{}", CLEAN.replace("125.5", "152.5")),
        format!("{{\"kind\": \"invoice\", \"amounts\": [1, Let me start again. {CLEAN}"),
        format!("<think>{CLEAN}"),
        "[".repeat(100_000),
        format!("{{\"name\": {}", "[".repeat(100_000)),
    ];
    for answer in answers {
        assert!(read(&answer).is_err(), "{answer:.200}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_cut_of_a_valid_answer_is_accepted(
        name in r#"[a-zé€ {}\[\]",:'\\]{0,20}"#,
        amounts in prop::collection::vec(0..100_000u32, 0..5),
        lead in prop::sample::select(&["", "Here it is: ", "```json\n", "<think>{}</think>"][..]),
        is_encoded_twice: bool,
    ) {
        // Nothing is required, so only the cut itself can be what is refused.
        let (schema, value) = (Schema::new(json!({ "type": "object" })).unwrap(), json!({ "amounts": amounts, "inner": { "name": name }, "name": name }));
        let answer = if is_encoded_twice { json!(value.to_string()).to_string() } else { format!("{lead}{value:#}") };
        prop_assert_eq!(schema.read(&answer, NumberStyle::default()), Ok(value));
        for end in 0..answer.len() {
            let cut = String::from_utf8_lossy(&answer.as_bytes()[..end]);
            prop_assert!(schema.read(&cut, NumberStyle::default()).is_err(), "{}", cut);
        }
    }
}

#[test]
fn a_sentence_must_keep_every_figure_of_its_fact() {
    let fact = "a.xml from Acme: 10 billed at 130.55, agreed at 118.00 (125.50 EUR) [1][2].";
    let faithful = "Acme hat in a.xml 10 Stück zu 130.55 statt 118.00 berechnet, also 125.50 EUR zu viel [1][2].";
    assert_eq!(differences(faithful, fact, &["Acme"]), Vec::<String>::new());
    let changes = [
        ("125.50", "152.50"),
        ("EUR", "USD"),
        ("EUR", "$"),
        ("a.xml", "b.xml"),
        ("[2]", "[3]"),
        ("[2]", ""),
        ("Acme", "Apex"),
        ("130.55 statt 118.00", "118.00 statt 130.55"),
        ("zu viel", "oder 9%"),
    ];
    for (from, to) in changes {
        assert!(!differences(&faithful.replace(from, to), fact, &["Acme"]).is_empty(), "{to}");
    }
}
