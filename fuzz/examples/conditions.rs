//! The parser never panics, and what it accepts means the same once it is written out and read again.
#![no_main]

#[path = "../../libs/bundle/src/expression.rs"]
mod expression;

use expression::{Path, Term};
use remit_ledger::database::Step;
use remit_types::json::Json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop((expression::path(text), expression::term(text)));
    if let Ok((left, operator, right)) = expression::condition(text) {
        let written = format!("{} {operator} {}", term(&left), term(&right));
        if written.len() <= remit_types::limits::EXPRESSION_BYTES {
            assert_eq!(expression::condition(&written), Ok((left, operator, right)), "{written}");
        }
    }
});

fn term(term: &Term) -> String {
    match term {
        Term::Path(it) => path(it),
        Term::Literal(Json::String(text)) => quoted(text),
        Term::Literal(json) => json.to_string(),
        Term::Money(money) => money.to_string(),
    }
}

fn path(it: &Path) -> String {
    let params = it.params.as_ref().map(|params| format!("({})", Vec::from_iter(params.iter().map(path)).join(", ")));
    let step = |step: &Step| match step {
        Step::Field(name) => format!(".{}", quoted(name)),
        Step::Each => "[]".to_owned(),
        Step::Keys => ".keys".to_owned(),
    };
    format!("{}{}{}", it.name, params.unwrap_or_default(), String::from_iter(it.steps.iter().map(step)))
}

fn quoted(text: &str) -> String {
    if text.contains('"') { format!("'{text}'") } else { format!("\"{text}\"") }
}
