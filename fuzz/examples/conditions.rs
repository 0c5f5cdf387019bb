//! The parser never panics, and what it accepts means the same once it is written out and read again.
#![no_main]

#[path = "../../libs/bundle/src/reader/expression.rs"]
mod expression;

use expression::{OperandExpr, PathExpr};
use remit_contract::language::reference::ReferenceStep;
use remit_types::json::Json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop((expression::parse_path(text), expression::parse_operand(text)));
    if let Ok((left, operator, right)) = expression::parse_condition(text) {
        let written = format!("{} {operator} {}", write_operand(&left), write_operand(&right));
        if written.len() <= remit_types::limits::EXPRESSION_BYTES {
            assert_eq!(expression::parse_condition(&written), Ok((left, operator, right)), "{written}");
        }
    }
});

fn write_operand(operand: &OperandExpr) -> String {
    match operand {
        OperandExpr::Path(path) => write_path(path),
        OperandExpr::Literal(Json::String(text)) => quoted(text),
        OperandExpr::Literal(json) => json.to_string(),
        OperandExpr::Money(money) => money.to_string(),
    }
}

fn write_path(path: &PathExpr) -> String {
    let params =
        path.params.as_ref().map(|params| format!("({})", Vec::from_iter(params.iter().map(write_path)).join(", ")));
    let step = |step: &ReferenceStep| match step {
        ReferenceStep::Field(name) => format!(".{}", quoted(name)),
        ReferenceStep::Each => "[]".to_owned(),
        ReferenceStep::Item(index) => index.to_string(),
        ReferenceStep::Keys => ".keys".to_owned(),
    };
    format!("{}{}{}", path.name, params.unwrap_or_default(), String::from_iter(path.steps.iter().map(step)))
}

fn quoted(text: &str) -> String {
    if text.contains('"') { format!("'{text}'") } else { format!("\"{text}\"") }
}
