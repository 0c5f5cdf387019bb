//! Random bundles: one text with gaps, and what may fill each.

use fastrand::Rng;
use remit_bundle::reader::sources::BundleSources;
use remit_config::bundle::Bundle;

const SETTINGS: &str = r#"
format: 1
systems: {bank: {http: "https://bank.example"}}
lookups:
  invoice:
    {params: [id], system: bank, get: "/invoices/{id}", minor_units: {fields: ["lines[].pence"], whole: [due], currency: GBP}}
people: {ana: {roles: [approver]}, ben: {roles: [senior]}, cy: {roles: [senior]}}
routes: [{router: router, profiles: [p], workloads: [agent, helper]}]
budgets:
  spend: {<spend>}
  traffic: {<traffic>}
"#;

const TOOLS: &str = r#"
pay:
  {version: 1, owner: a, description: a, duty: commit, risk: high, effects: [], reversible: false, object: [invoice_id],
   currency: GBP, args: {to: email, amount: money, invoice_id: id}, <pay.tool>,
   call: {system: bank, post: /pay, json: {to: $to, amount: $amount, invoice: $invoice_id}, money: decimal}}
settle:
  {version: 1, owner: a, description: a, duty: commit, risk: high, effects: [], reversible: false, once_per: task,
   currency: GBP, <settle.tool>, call: {system: bank, post: /settle, json: {lines: $lines, at: $at}, money: decimal},
   args: {invoice_id: id, at: datetime, payee: {type: email, optional: true},
          lines: {type: list, max_items: 3, of: {type: record, fields: {bill: id, amount: money, list_price: money}}}}}
wire:
  {version: 1, owner: a, description: a, duty: commit, risk: high, effects: [], reversible: false, object: [],
   once_per: task, currency: code, cost: amount, sends_to: [],
   args: {amount: money, code: {type: enum, values: [GBP, JPY]}, order: id},
   call: {system: bank, post: /wire, json: {amount: $amount, currency: $code}, money: decimal}}
mail:
  {version: 1, owner: a, description: a, duty: commit, risk: low, effects: [], reversible: false, object: [threads],
   sends_to: [to, cc], returns: {fields: [id], trusted: true}, <mail.tool>,
   args: {to: email, cc: {type: list, of: email, max_items: 3, optional: true}, threads: {type: list, of: id, max_items: 2}},
   call: {system: bank, post: /mail, json: {to: $to, cc: $cc, threads: $threads}}}
search:
  {version: 1, owner: a, description: a, duty: read, risk: low, sends_to: [to], args: {to: email},
   returns: {rows: ., fields: [id, to], <search.returns>}, call: {system: bank, get: /search, query: {to: $to}}}
"#;

const PROFILE: &str = r#"
profile: p
lifetime_s: <lifetime>
inputs: {payee: email, limit: decimal, team: {type: list, of: email}, day: date}
budget: {<budget>}
<delegation>
tools:
  pay: {args: {to: {<pay.to>}, amount: {<pay.amount>}, invoice_id: {<pay.invoice_id>}}, budget: {<pay.budget>}, <pay>}
  wire: {args: {amount: {<wire.amount>}, code: {<wire.code>}, order: {any: true}}, budget: {<wire.budget>}, <wire>}
  mail: {args: {to: {<mail.to>}, threads: {<mail.threads>}, <mail.args>}, budget: {<mail.budget>}, <mail>}
  settle:
    {args: {invoice_id: {<settle.invoice_id>}, at: {<settle.at>}, lines: {<settle.lines>}, payee: {equals: payee}},
     budget: {<settle.budget>}, <settle>}
  search: {args: {to: {<search.to>}}, budget: {<search.budget>}, <search>}
"#;

const CALLS: &str = "calls: 0 | calls: 1 | calls: 2 | calls: 2 | calls: 3 | calls: 3 | calls: 5 | calls: 8";
const RECIPIENT: &str = "any: true | any: true | equals: payee | in: team | one_of: [a@x.example, b@x.example] \
    | one_of: [a@x.example] | from_results_of: search.to | any_of: [{equals: payee}, {in: team}] \
    | any_of: [{equals: payee}], else: approve | any_of: [{equals: payee}], else: {by: senior} | max_chars: 11";
const SHARED: &str = " | | | draws_on: [spend] | draws_on: [traffic] | draws_on: [spend, traffic]";
const TAINT: &str = " | | | | when_tainted: deny | when_tainted: approve";
const SHARE: &str = "per: [] | per: [principal] | per: [payee] | per: [workload]";
const WINDOW: &str = "window: 10m | window: 7h | window: 24h | window: 7d";

/// A gap, and the choices for one of its parts, between bars. An empty choice leaves that part out.
const PARTS: &[(&str, &str)] = &[
    ("spend", SHARE),
    ("spend", WINDOW),
    ("spend", "sum_amount: 150 GBP | sum_amount: 400 GBP | sum_amount: [300 GBP, 120 JPY]"),
    ("spend", "calls: 999 | calls: 999 | calls: 2 | calls: 6"),
    ("traffic", SHARE),
    ("traffic", WINDOW),
    ("traffic", "calls: 3 | calls: 9"),
    ("traffic", " | rows: 5 | contacts: 3 | contacts: 7 | counterparties: 2 | objects: 2 | bytes_sent: 400"),
    ("pay.tool", "once_per: task | once_per: [invoice_id] | once_per: [to, invoice_id]"),
    (
        "pay.tool",
        "cost: amount | cost: amount | cost: amount | cost: {at_most: 70 GBP} \
        | cost: 'invoice(invoice_id).due', not_moved: [amount]",
    ),
    ("pay.tool", "sends_to: [to] | sends_to: [to] | sends_to: [to] | sends_to: [to, 'invoice(invoice_id).payee']"),
    ("settle.tool", "cost: {at_most: 60} | cost: {at_most: 150}"),
    ("settle.tool", " | not_moved: ['lines[].list_price'] | not_moved: ['lines[].list_price']"),
    (
        "settle.tool",
        "object: [] | object: ['lines[].bill'] | object: ['lines[].bill'] | object: [{line: lines}] \
        | object: ['invoice(invoice_id).id']",
    ),
    ("settle.tool", "sends_to: [payee] | sends_to: [payee, 'invoice(invoice_id).payee']"),
    ("settle.invoice_id", "any: true | prefix: A | one_of: [A1] | one_of: [A1, B1]"),
    (
        "settle.at",
        "any: true | any: true | within_days_of: day, days: 0, zone: UTC | within_days_of: day, days: 1, zone: UTC \
        | within_days_of: day, days: 0, zone: America/New_York",
    ),
    (
        "settle.lines",
        "any: true | max_items: 1 | max_items: 2 \
        | each: {fields: {bill: {one_of: [A1, B1]}, amount: {any: true}, list_price: {any: true}}} \
        | each: {fields: {bill: {any: true}, amount: {in: 'invoice(args.invoice_id).lines[].pence'}, list_price: {any: true}}}",
    ),
    ("settle.budget", CALLS),
    ("settle.budget", "sum_amount: 150 | sum_amount: 1000"),
    ("settle", SHARED),
    ("settle", TAINT),
    ("mail.tool", "once_per: call | once_per: task | once_per: [to] | once_per: {refs: [to], within: 10m}"),
    ("search.returns", "max_rows: 1 | max_rows: 3 | max_rows: 4"),
    ("search.returns", " | max_bytes: 70"),
    ("search.returns", " | trusted: true | trusted: true"),
    ("lifetime", "60 | 1200 | 3600"),
    ("delegation", " | delegation: {profiles: [p], workloads: [helper]}"),
    ("budget", "denials: 1000"),
    ("budget", " | | | calls: 2 | calls: 4 | calls: 7"),
    ("budget", " | | | sum_amount: 250 GBP | sum_amount: [90 GBP, 300 JPY]"),
    ("budget", " | | | rows: 2 | rows: 7 | bytes_read: 100 | bytes_sent: 200"),
    ("budget", " | | | contacts: 2 | contacts: 5 | counterparties: 2 | objects: 1 | objects: 3"),
    ("budget", " | failures: 1 | failures: 3 | retries: 0 | retries: 5"),
    ("pay.to", RECIPIENT),
    (
        "pay.amount",
        "any: true | max: 100 | max: 50 | max: 99.99 | max: limit | max: [limit, 100] | equals: limit | one_of: [10, 50] \
        | one_of: [10, 50, 200] | any_of: [{max: 50}, {one_of: [200]}] | any_of: [{max: 50}], else: approve | min: 50",
    ),
    ("pay.amount", " | | | where: amount < 100 | where: 50 >= amount | where: 'amount <= invoice(invoice_id).due'"),
    ("pay.invoice_id", "any: true | any: true | one_of: [A1] | one_of: [A1, B1] | prefix: A"),
    ("pay.budget", CALLS),
    (
        "pay.budget",
        "sum_amount: 0 | sum_amount: 120 | sum_amount: 300 | sum_amount: 1000 | sum_amount: 1000 | sum_amount: limit",
    ),
    ("pay.budget", " | | | contacts: 2 | objects: 1 | counterparties: 1 | bytes_sent: 150"),
    (
        "pay",
        " | | approval: {by: approver} | approval: {when: cost > 50} | approval: {when: cost >= 100} \
        | approval: {when: cost > 100} | approval: {when: cost > limit} | approval: {when: cost < 50} \
        | approval: [{when: cost > 50}, {when: cost > 100, by: senior, quorum: 2}] \
        | approval: [{when: cost > 50}, {when: cost > 100, quorum: 1}] | approval: [{by: approver}, {by: senior}] \
        | approval: {when: [cost > 50, to != payee]}",
    ),
    ("pay", " | | | where: cost <= 100 | where: cost <= 200 | where: cost != 50 | where: cost == limit"),
    ("pay", " | | | | after: [search] | after: [mail] | until: [pay] | until: [wire]"),
    ("pay", SHARED),
    ("pay", TAINT),
    ("wire.amount", "any: true | max: 100 GBP | max: [50 GBP, 200 JPY] | max: [100 GBP, 200 JPY] | max: limit"),
    ("wire.code", "any: true | any: true | one_of: [JPY] | one_of: [GBP]"),
    ("wire.budget", CALLS),
    (
        "wire.budget",
        "sum_amount: 150 GBP | sum_amount: 500 JPY | sum_amount: [300 GBP, 300 JPY] | sum_amount: [150 GBP, 300 JPY]",
    ),
    (
        "wire",
        " | | approval: {by: senior} | approval: {when: cost > 50 GBP} | approval: {when: cost > 100 GBP} \
        | approval: [{when: cost > 50 GBP}, {when: cost > 100 JPY}]",
    ),
    ("wire", SHARED),
    ("mail.to", RECIPIENT),
    ("mail.threads", "any: true | max_items: 1 | each: {one_of: [A1]}"),
    (
        "mail.args",
        " | cc: {any: true} | cc: {max_items: 1} | cc: {each: {in: team}} | cc: {max_items: 2, each: {equals: payee}}",
    ),
    ("mail.budget", CALLS),
    ("mail.budget", " | | contacts: 3 | contacts: 6 | counterparties: 3 | objects: 2"),
    (
        "mail",
        " | | | approval: {by: approver} | after: [wire] | until: [pay] | when_tainted: {args: {to: {equals: payee}}}",
    ),
    ("mail", SHARED),
    ("search.to", "any: true | any: true | equals: payee | in: team"),
    ("search.budget", CALLS),
    ("search.budget", " | | rows: 2 | rows: 5 | bytes_read: 90 | contacts: 1"),
    ("search", " | | | fields: [id, to] | fields: [to] | until: [mail]"),
    ("search", SHARED),
];

/// One choice for each part.
#[derive(Clone)]
pub(crate) struct RandomBundle(Vec<&'static str>);

impl RandomBundle {
    pub(crate) fn random(rng: &mut Rng) -> Self {
        Self(PARTS.iter().map(|(_, choices)| choose(rng, choices)).collect())
    }

    pub(crate) fn with_a_change(mut self, rng: &mut Rng) -> Self {
        let part = rng.usize(..PARTS.len());
        self.0[part] = choose(rng, PARTS[part].1);
        self
    }

    pub(crate) fn text(&self) -> String {
        self.fill(&[SETTINGS, TOOLS, PROFILE].concat())
    }

    pub(crate) fn compile(&self) -> Bundle {
        let files = [("remit.yaml", SETTINGS), ("tools/t.yaml", TOOLS), ("profiles/p.yaml", PROFILE)];
        let files = files.map(|(path, text)| (path, self.fill(text)));
        let checked =
            remit_bundle::compile(BundleSources::from_texts(files.iter().map(|(path, text)| (*path, text.as_str()))));
        checked.unwrap_or_else(|report| panic!("{report}")).bundle
    }

    fn fill(&self, text: &str) -> String {
        let piece = |piece: &str| {
            let Some((gap, rest)) = piece.split_once('>') else { return piece.to_owned() };
            let own = PARTS.iter().zip(&self.0).filter(|((name, _), choice)| *name == gap && !choice.is_empty());
            Vec::from_iter(own.map(|(_, choice)| *choice)).join(", ") + rest
        };
        text.split('<').map(piece).collect()
    }
}

fn choose(rng: &mut Rng, choices: &'static str) -> &'static str {
    rng.choice(Vec::from_iter(choices.split('|'))).unwrap().trim()
}
