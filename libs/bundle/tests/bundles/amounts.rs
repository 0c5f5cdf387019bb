//! A cost covers the money that its call sends, and a record's amounts are read in the right unit.

use crate::support::one_tool::{TestTask, assert_refused_then_accepted};

const LINES: &str =
    "{type: list, of: {type: record, fields: {bill: id, amount: money, tip: {type: money, optional: true}}}}";

/// A tool in pounds that sends `body`.
fn paying(args: &str, body: &str, more: &str) -> String {
    format!("currency: GBP, args: {{{args}}}, call: {{json: {body}, money: decimal}}, {more}").replace("LINES", LINES)
}

#[test]
fn money_that_the_cost_does_not_cover_is_refused() {
    let lines = paying("lines: LINES, total: money", "{lines: $lines}", "@");
    let two = paying("amount: money, fee: money", "{a: $amount, f: $fee}", "@");
    let twice = paying("amount: money", "{a: $amount, meta: {a: $amount}}", "@");
    let nested = paying("p: {type: record, fields: {amount: money, fee: money}}", "$p", "cost: p.amount, @");
    let priced = paying("id: id, amount: money", "{a: $amount}", "grant: {cost: order(id).due, @}");
    let ruled = paying("id: id, amount: money", "{a: $amount}", "cost: order(id).due, rules: {amount: @}");
    assert_refused_then_accepted(&[
        (&lines, "cost: total", "cost: {at_most: 500}", "sends the money `lines[].amount`, which its cost, `total`"),
        (&lines, "cost: total, not_moved: 'lines[].amount'", "cost: total, not_moved: lines", "`lines[].tip`"),
        (&lines, "grant: {cost: total}", "grant: {cost: {at_most: 500}}", "`lines[].amount`"),
        (&two, "cost: amount", "cost: amount, not_moved: [fee]", r#"add `not_moved: ["fee"]`"#),
        (&two, "cost: amount, rules: {fee: {max: cost}}", "duty: prepare", "sends its cost in 2 places"),
        (&lines, "duty: prepare, cost: total", "duty: prepare, cost: total, not_moved: lines", "`lines[].amount`"),
        (&twice, "cost: amount", "cost: amount, not_moved: [cost]", "sends its cost in 2 places"),
        (&nested, "", "not_moved: p.fee", "`p.fee`"),
        (&priced, "where: amount >= cost", "where: cost >= amount", "`amount`, which its cost"),
        (&ruled, "{max: 100}", "{max: [100, cost]}", "does not cover"),
        (&ruled, "{any_of: [{equals: cost}], else: approve}", "{equals: order(args.id).due}", "does not cover"),
    ]);
}

#[test]
fn money_from_a_record_a_binding_or_an_input_counts_too() {
    let sending = |body: &str, profile: &str| {
        format!(
            "currency: GBP, cost: fee, args: {{id: id, fee: money}}, call: {{json: {body}}}, profile: {{{profile}}}, @"
        )
    };
    let earlier = "others: {draft: {duty: prepare, currency: GBP, args: {amount: money}}}";
    let prepared = sending("$task.draft.args", "bindings: {draft: {action: draft_id, tool: draft}}");
    let prepared = format!("{earlier}, {prepared}");
    assert_refused_then_accepted(&[
        (&sending("$bill(id).total", ""), "", "not_moved: bill(id).total", "`bill(id).total`"),
        (&sending("$bill(id).lines", ""), "", "not_moved: bill(id)", "`bill(id).lines[].amount`"),
        (&sending("$task.due", "inputs: {due: money}"), "", "not_moved: task.due", "`task.due`"),
        (
            &sending("$task.due", "inputs: {b: id}, bindings: {all: bill(b), due: all.total}"),
            "",
            "not_moved: task.due",
            "`task.due`",
        ),
        (
            &sending("$order(id).due", ""),
            "rules: {fee: {max: order(args.id).due}}",
            "rules: {fee: {equals: order(args.id).due}}",
            "`order(id).due`",
        ),
        (&prepared, "", "not_moved: task.draft", "`task.draft.args.amount`"),
        (
            "args: {id: id}, call: {json: $bill(id).total}, @",
            "",
            "currency: GBP, cost: bill(id).total",
            "and has no cost",
        ),
    ]);
}

#[test]
fn one_amount_that_may_be_moved_many_times_is_refused() {
    let twice = paying("amount: money", "[{to: a, amount: $amount}, {to: b, amount: $cost}]", "cost: amount, @");
    let many = paying("amount: money, to: {type: list, of: id}", "{to: $to, amount: $amount}", "cost: amount, @");
    let capped = paying("amount: money", "{amount: $amount, most: $cost}", "cost: {at_most: 50}, @");
    assert_refused_then_accepted(&[
        (&twice, "", "not_moved: cost", "sends its cost in 2 places"),
        (&many, "sends_to: to", "sends_to: to, not_moved: to", "once for each of `to`"),
        (&many, "object: {account: to}", "object: {account: to}, rules: {to: {max_items: 1}}", "once for each of `to`"),
        (&capped, "", "not_moved: cost", "cannot fit `at_most`"),
    ]);
}

#[test]
fn not_moved_names_money_that_is_sent() {
    let tool = paying("amount: money, fee: money, note: text", "{a: $amount, n: $note}", "cost: amount, @");
    assert_refused_then_accepted(&[
        (&tool, "not_moved: fee", "", "`fee` is not money that this call sends"),
        (&tool, "not_moved: note", "", "`note` is not money that this call sends"),
        (&tool, "not_moved: amount, duty: read", "not_moved: amount, duty: prepare", "a read moves no money"),
    ]);
}

#[test]
fn an_amount_that_money_would_not_convert_is_refused() {
    let tool = "currency: GBP, args: {id: id}, profile: {inputs: {due: money}}, @";
    assert_refused_then_accepted(&[
        (
            tool,
            "cost: task.due, call: {json: $task.due, money: minor_units}",
            "cost: task.due, call: {json: $cost, money: minor_units}",
            "as it stands",
        ),
        (
            tool,
            "cost: bill(id).total, call: {json: $bill(id).total, money: decimal}",
            "cost: bill(id).total, call: {json: $cost, money: decimal}",
            "as it stands",
        ),
    ]);
}

#[test]
fn the_amounts_of_a_call_fit_at_most_together() {
    let args = "lines: LINES, fee: {type: money, optional: true}, list_price: {type: money, optional: true}";
    let tool = paying(args, "{l: $lines, f: $fee, p: $list_price}", "not_moved: list_price, @");
    for cost in ["cost: {at_most: 100}", "grant: {cost: {at_most: 100}}"] {
        TestTask::open(&tool.replace('@', cost), &[], "").assert_decides(&[
            ("lines: [{bill: a, amount: 60}, {bill: b, amount: 40}], list_price: 900", "allowed"),
            ("lines: [{bill: a, amount: 60}, {bill: b, amount: 40.01}]", "it.cost.at_most"),
            ("lines: [{bill: a, amount: 60, tip: 41}]", "it.cost.at_most"),
            ("lines: [{bill: a, amount: 60}], fee: 41", "it.cost.at_most"),
        ]);
    }
}

#[test]
fn at_most_counts_each_place_each_recipient_and_each_record() {
    let ceiling = "cost: {at_most: 100}";
    TestTask::open(&paying("amount: money", "[$amount, $amount]", ceiling), &[], "")
        .assert_decides(&[("amount: 50", "allowed"), ("amount: 51", "it.cost.at_most")]);

    let many = paying("amount: money, to: {type: list, of: id}", "{to: $to, a: $amount}", ceiling) + ", sends_to: to";
    TestTask::open(&many, &[], "")
        .assert_decides(&[("amount: 50, to: [a, b]", "allowed"), ("amount: 50, to: [a, b, c]", "it.cost.at_most")]);

    let outside = "currency: GBP, cost: {at_most: 100}, args: {id: id}, call: {json: [$bill(id).lines, $task.fee]},
                   profile: {inputs: {fee: money}}";
    let records = "a: {lines: [{amount: 4000}, {amount: 5000}]}, b: {lines: [{amount: 4000}, {amount: 5001}]}";
    TestTask::open(outside, &[("fee", "10")], records)
        .assert_decides(&[("id: a", "allowed"), ("id: b", "it.cost.at_most")]);
}

#[test]
fn a_field_that_is_held_against_money_declares_its_unit() {
    let in_grant = |more: &str| paying("id: id, amount: money", "$amount", &format!("cost: amount, {more}"));
    let bound = "inputs: {b: id}, bindings: {own: bill(b), due: own.@}";
    let sketches = [
        in_grant("rules: {amount: {where: amount <= bill(id).@}}"),
        in_grant("rules: {amount: {any_of: [{max: [5, bill(args.id).@]}]}}"),
        in_grant("grant: {when_tainted: {args: {amount: {equals: bill(args.id).@}}}}"),
        in_grant("grant: {where: bill(id).@ > 5 GBP}"),
        in_grant("grant: {where: bill(id).@ == bill(id).total}"),
        in_grant("grant: {where: [order(id).paid <= bill(id).@, amount <= order(id).paid]}"),
        in_grant("grant: {approval: {when: cost > bill(id).@}}"),
        in_grant(&format!("rules: {{amount: {{max: due}}}}, profile: {{{bound}}}")),
        in_grant(&format!("grant: {{budget: {{sum_amount: due}}}}, profile: {{{bound}}}")),
        in_grant(&format!("profile: {{{bound}, budget: {{sum_amount: due}}}}")),
        paying("id: id", "$cost", "cost: bill(id).@"),
        paying(
            "id: id, lines: LINES",
            "$lines",
            "cost: {at_most: 9}, rules: {lines: {each: {fields: {bill: {any: true}, amount: {max: bill(args.id).@}}}}}",
        ),
    ];
    for declared in ["total", "limit"] {
        let words = "list `totl` under `fields` if 4000 means 40.00, or under `whole`";
        assert_refused_then_accepted(&Vec::from_iter(
            sketches.iter().map(|sketch| (sketch.as_str(), "totl", declared, words)),
        ));
    }
    let listed = in_grant("rules: {amount: {in: 'bill(args.id).lines[].@'}}");
    let whole_list = paying("id: id, lines: LINES", "{}", "duty: prepare, rules: {lines: {equals: @(args.id).lines}}");
    assert_refused_then_accepted(&[
        (&listed, "price", "amount", "`lines[].price`"),
        (&whole_list.replace(", money: decimal", ""), "bill", "order", "`lines[].tip`"),
    ]);
}

#[test]
fn minor_units_that_could_not_be_read_are_refused() {
    let units = "settings: {lookups: {bill: {minor_units: {@}}}}";
    assert_refused_then_accepted(&[
        (units, "whole: total", "whole: other", "is also under `fields`"),
        (units, "fields: 'lines[*].amount'", r#"fields: '"a.b".c'"#, "is not the way to a field"),
        (units, "currency: gbp", r#"currency: '"gbp"'"#, "write `GBP`"),
        (units, "currency: 'lines[].code'", "currency: 'lines[].code', fields: 'lines[].amount'", "no one currency"),
    ]);
}

#[test]
fn pence_in_a_list_are_pence_and_whole_units_stay() {
    let rules = "cost: amount, rules: {amount: {any_of: [{in: 'bill(args.id).lines[].amount'}, {equals: bill(args.id).limit}]}}";
    let records = "a: {lines: [{amount: 4000}], limit: 700}";
    TestTask::open(&paying("id: id, amount: money", "$amount", rules), &[], records).assert_decides(&[
        ("id: a, amount: 40", "allowed"),
        ("id: a, amount: 4000", "it.args.amount.any_of"),
        ("id: a, amount: 700", "allowed"),
        ("id: a, amount: 7", "it.args.amount.any_of"),
    ]);
}

#[test]
fn money_that_is_withheld_or_bound_under_two_names_is_covered() {
    let tipping =
        paying("amount: money, tip: {type: money, optional: true}", "{a: $amount, t: $tip}", "cost: amount, @");
    let bound = "profile: {inputs: {mine: id}, bindings: {o: order(mine), due: o.due, other: o.fee}}";
    let bound =
        paying("amount: money", "{a: $amount}", &format!("{bound}, grant: {{cost: o.due}}, rules: {{amount: @}}"));
    assert_refused_then_accepted(&[
        (&tipping, "", "rules: {tip: null}", "sends the money `tip`"),
        (&bound, "{max: other}", "{max: due}", "does not cover"),
    ]);
}
