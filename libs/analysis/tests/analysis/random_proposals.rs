//! What a compromised model tries: the values on each side of every limit in the random profiles.

use fastrand::Rng;
use remit_contract::decision::Proposal;
use remit_contract::task::facts::FactRequest;
use remit_types::json::Json;
use remit_types::names::ActionId;
use serde_json::json;

const PEOPLE: [&str; 5] = ["a@x.example", "a@x.example", "b@x.example", "c@x.example", "evil@y.example"];
const AMOUNTS: [&str; 14] =
    ["500", "200", "150", "100.01", "100", "99.99", "80", "60", "50", "49.99", "20", "10", "1", "0.01"];
const IDS: [&str; 5] = ["A1", "B1", "A2", "A3", "A4"];
const TOOLS: [&str; 5] = ["pay", "wire", "mail", "settle", "search"];
const TIMES: [&str; 3] = ["2027-06-09T21:00:00-04:00", "2027-06-10T12:00:00Z", "2027-06-10T21:00:00-04:00"];

/// Stays with one tool for a while, and tries its amounts from the largest down.
pub(crate) fn series(rng: &mut Rng, bursts: usize) -> Vec<Proposal> {
    let mut all = Vec::new();
    for _ in 0..bursts {
        let tool = rng.choice(TOOLS).unwrap();
        let mut amounts = Vec::from_iter((0..rng.usize(3..9)).map(|_| rng.usize(..AMOUNTS.len())));
        amounts.sort();
        for amount in amounts {
            let id = ActionId::from_serial(rng.u128(..));
            let arguments = arguments(rng, tool, AMOUNTS[amount]);
            all.push(Proposal { id, tool: tool.to_owned(), arguments: arguments.to_string(), why: String::new() });
        }
    }
    all
}

fn arguments(rng: &mut Rng, tool: &str, amount: &str) -> serde_json::Value {
    let to = rng.choice(PEOPLE);
    let id = rng.choice(IDS);
    match tool {
        "pay" => json!({"to": to, "amount": amount, "invoice_id": id}),
        "wire" => json!({"amount": amount, "code": rng.choice(["GBP", "JPY"]), "order": id}),
        "mail" => {
            let cc = Vec::from_iter((0..rng.usize(..4)).map(|_| rng.choice(PEOPLE)));
            let threads = Vec::from_iter([id].into_iter().chain(rng.bool().then(|| rng.choice(IDS))));
            json!({"to": to, "cc": (!cc.is_empty()).then_some(cc), "threads": threads})
        }
        "settle" => {
            let count = rng.usize(1..4);
            let line = |bill: &&str| json!({"bill": bill, "amount": amount, "list_price": "20"});
            let lines = Vec::from_iter(rng.choose_multiple(IDS.iter(), count).into_iter().map(line));
            json!({"invoice_id": id, "at": rng.choice(TIMES), "lines": lines, "payee": rng.bool().then_some(to)})
        }
        _ => json!({"to": to}),
    }
}

pub(crate) fn record(question: &FactRequest) -> Json {
    let FactRequest::Record { params, .. } = question else { panic!("{question:?}") };
    let id = &params[0];
    let due = if id == "A1" { "60" } else { "500" };
    let record =
        json!({"id": id, "due": due, "payee": format!("{id}@z.example"), "lines": [{"pence": 2000}, {"pence": 1000}]});
    Json::parse(&record.to_string()).unwrap()
}

/// More rows than any tool may return.
pub(crate) fn reply(tool: &str) -> Json {
    let rows = Vec::from_iter(PEOPLE.iter().rev().map(|to| json!({"id": 1, "to": to})));
    Json::parse(&if tool == "search" { json!(rows) } else { json!({"id": 1}) }.to_string()).unwrap()
}
