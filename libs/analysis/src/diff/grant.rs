//! Changes to one grant.

use std::collections::{BTreeMap, BTreeSet};

use remit_contract::language::condition::{Condition, Operand};
use remit_contract::language::reference::Root;
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::{Fields, Type};
use remit_contract::terms::money_sent::MoneySent;
use remit_contract::terms::profile::{ApprovalRule, Fallback, Grant, WhenTainted};
use remit_contract::terms::tool::Tool;
use remit_types::approval::Approval;

use super::budgets;
use super::change::{ChangeEffect, ChangeList, in_both};
use super::implication::{condition_implies, may_pin, rules_imply, surely_pins};
use crate::text::{join, or_none};

type RulesByArgument = BTreeMap<String, Vec<Rule>>;

/// Other tasks that gain from what a grant pins.
#[derive(Clone, Copy)]
pub(super) struct DependentTasks {
    /// Some profile binds an earlier action of its tool.
    pub(super) is_followed: bool,
    /// Its task may delegate.
    pub(super) has_children: bool,
}

pub(super) fn compare(place: &str, old: &Grant, new: &Grant, dependents: DependentTasks, changes: &mut ChangeList) {
    let Grant {
        tool,
        args,
        conditions,
        cost,
        money_sent,
        budget,
        draws_on,
        approvals,
        after,
        until,
        follows,
        when_tainted,
        fields,
        rights,
        fallback,
    } = old;
    let at = |key: &str| format!("{place}.{key}");
    compare_tools(tool, &new.tool, changes);
    // A lower cost fits a budget more often.
    changes.flag_if_different(at("cost"), cost, &new.cost, "is worked out another way");
    let must_fit = |sent: &MoneySent| {
        let amounts = sent.amounts.iter().map(|amount| format!("`{}`", amount.reference()));
        Vec::from_iter(amounts.chain(sent.for_each.iter().map(|list| format!("each of `{list}`"))))
    };
    changes.compare_sets(at("cost"), must_fit(money_sent), must_fit(&new.money_sent), ChangeEffect::Narrows, |part| {
        format!("{part} in what must fit `at_most`")
    });

    changes.compare_sets(at("args"), args.keys(), new.args.keys(), ChangeEffect::Widens, |name| {
        format!("the argument `{name}`")
    });
    for (name, before, after) in in_both(args, &new.args) {
        changes.compare_values(at(&format!("args.{name}")), &before[..], &after[..], rules_imply, |rules| {
            format!("{{{}}}", join(rules))
        });
    }
    let all_implied = |inner: &[Condition], outer: &[Condition]| {
        outer.iter().all(|condition| inner.iter().any(|own| condition_implies(own, condition)))
    };
    changes.compare_values(at("where"), &conditions[..], &new.conditions[..], all_implied, |conditions| {
        or_none(conditions)
    });
    budgets::compare(&at("budget"), budget, &new.budget, false, changes);
    budgets::compare_shared(&at("draws_on"), draws_on, &new.draws_on, changes);
    let asks_as_much = |inner: &[ApprovalRule], outer: &[ApprovalRule]| asks_as_much(inner, outer, tool);
    changes.compare_values(at("approval"), &approvals[..], &new.approvals[..], asks_as_much, |tiers| {
        or_none(tiers.iter().map(describe_tier))
    });
    for (key, before, now) in [("after", after, &new.after), ("until", until, &new.until)] {
        changes.compare_sets(at(key), before, now, ChangeEffect::Narrows, |tool| format!("`{tool}`"));
    }
    changes.compare_sets(at("follows"), follows, &new.follows, ChangeEffect::Narrows, |name| format!("`{name}`"));
    changes.compare_values(at("when_tainted"), when_tainted, &new.when_tainted, taint_is_within, describe_taint);
    changes.compare_sets(at("fields"), fields, &new.fields, ChangeEffect::Widens, |field| {
        format!("the returned field `{field}`")
    });
    changes.flag_if_different(at("credential"), &rights.credential, &new.rights.credential, "is another credential");
    changes.compare_sets(at("scopes"), &rights.scopes, &new.rights.scopes, ChangeEffect::Widens, |scope| {
        format!("the scope {scope}")
    });
    changes.compare_values(at("cached_decision"), fallback, &new.fallback, falls_back_within, describe_fallback);

    compare_pinning(place, old, new, dependents, changes);
}

/// A tighter rule or a further approval may pin a value, and a pinned value may be sent to where another may not.
fn compare_pinning(place: &str, old: &Grant, new: &Grant, dependents: DependentTasks, changes: &mut ChangeList) {
    let runs_when_tainted = |grant: &Grant| matches!(grant.when_tainted, WhenTainted::Narrow(_));
    for name in new.args.keys().filter(|name| is_newly_pinned(name, old, new)) {
        let place = format!("{place}.args.{name}");
        let is_a_recipient = old.tool.takes_a_recipient_from(name);
        if is_a_recipient && runs_when_tainted(old) && runs_when_tainted(new) {
            changes.add(
                ChangeEffect::Widens,
                place,
                "is now pinned, so it can be sent after untrusted content is read",
            );
        } else if dependents.is_followed || (dependents.has_children && is_a_recipient) {
            let what = "is now pinned, so a child, or a task that follows it, may send to it";
            changes.add(ChangeEffect::CannotTell, place, what);
        }
    }

    let asks_alike = old.approvals == new.approvals && old.when_tainted == new.when_tainted && old.args == new.args;
    if dependents.is_followed && new.may_need_approval() && !asks_alike {
        let what = "may be asked more often, and an approval pins what a later task sends to";
        changes.add(ChangeEffect::CannotTell, format!("{place}.approval"), what);
    }
}

fn compare_tools(old: &Tool, new: &Tool, changes: &mut ChangeList) {
    // As JSON, so that the keys that differ can be named.
    let before = without_descriptions(old);
    let after = without_descriptions(new);
    // A key that is empty is not written, so either side may lack it.
    let keys = BTreeSet::from_iter(
        [&before, &after].into_iter().filter_map(|tool| tool.as_object()).flat_map(|tool| tool.keys()),
    );
    let differs = |key: &&String| before.get(*key) != after.get(*key);
    let keys = Vec::from_iter(keys.into_iter().filter(differs).map(|key| match key.as_str() {
        "sends_to_records" => "record under sends_to",
        "write" => "once_per, recurs, object, outcome, reference, reconcile, key or reversible",
        "read_outcomes" | "statuses" => "outcome",
        other => other,
    }));
    if !keys.is_empty() {
        changes.add(ChangeEffect::CannotTell, format!("tools.{}", old.name), format!("has another {}", join(keys)));
    }
}

/// What a model is told of a tool or an argument changes nothing that it may do.
fn without_descriptions(tool: &Tool) -> serde_json::Value {
    fn clear(kind: &mut Type) {
        match kind {
            Type::Record(fields) => clear_fields(fields),
            Type::List { of, .. } | Type::Map { of, .. } => clear(of),
            _ => {}
        }
    }
    fn clear_fields(fields: &mut Fields) {
        for field in fields.0.values_mut() {
            field.description = None;
            clear(&mut field.kind);
        }
    }
    let mut tool = Tool { description: String::new(), ..tool.clone() };
    clear_fields(&mut tool.args);
    serde_json::to_value(tool).unwrap_or_default()
}

fn is_newly_pinned(name: &str, old: &Grant, new: &Grant) -> bool {
    let rules = |grant: &Grant| {
        let mut rules = grant.args.get(name).cloned().unwrap_or_default();
        if let WhenTainted::Narrow(further) = &grant.when_tainted {
            rules.extend(further.get(name).cloned().unwrap_or_default());
        }
        rules
    };
    let before = rules(old);
    !before.iter().any(surely_pins) && rules(new).iter().any(|rule| may_pin(rule) && !before.contains(rule))
}

/// Whether `inner` is sure to ask for every approval that `outer` asks for.
fn asks_as_much(inner: &[ApprovalRule], outer: &[ApprovalRule], tool: &Tool) -> bool {
    // A condition that cannot be evaluated denies, so dropping one may allow more.
    let never_fails = |condition: &Condition| match (&condition.left, &condition.right) {
        (Operand::Reference(own), Operand::Money(bound)) => {
            own.root == Root::Cost && tool.fixed_currency() == Some(bound.currency())
        }
        (Operand::Reference(own), Operand::Literal(_)) => own.root == Root::Cost && tool.fixed_currency().is_some(),
        _ => false,
    };
    let covers = |own: &ApprovalRule, tier: &ApprovalRule| {
        let fires_too = if own.when.len() == tier.when.len() {
            tier.when.iter().zip(&own.when).all(|(theirs, own)| condition_implies(theirs, own))
        } else {
            own.when.is_empty() && tier.when.iter().all(never_fails)
        };
        fires_too && is_as_strict(&own.approval, &tier.approval) && tier.show.iter().all(|fact| own.show.contains(fact))
    };
    // A currency that no tier names is denied too, so naming another allows more.
    let named = Vec::from_iter(outer.iter().flat_map(ApprovalRule::currencies));
    let names_no_more =
        named.is_empty() || inner.iter().flat_map(ApprovalRule::currencies).all(|currency| named.contains(&currency));
    names_no_more && outer.iter().all(|tier| inner.iter().any(|own| covers(own, tier)))
}

fn is_as_strict(Approval { by, quorum, valid_for, proof }: &Approval, other: &Approval) -> bool {
    *by == other.by && *quorum >= other.quorum && *valid_for <= other.valid_for && *proof >= other.proof
}

fn taint_is_within(inner: &WhenTainted, outer: &WhenTainted) -> bool {
    let implies = |inner: &RulesByArgument, (name, rules): (_, &Vec<Rule>)| {
        rules_imply(inner.get(name).map_or(&[], Vec::as_slice), rules)
    };
    match (inner, outer) {
        (WhenTainted::Deny, _) => true,
        (WhenTainted::Approve(inner), WhenTainted::Approve(outer)) => is_as_strict(inner, outer),
        (WhenTainted::Narrow(inner), WhenTainted::Narrow(outer)) => outer.iter().all(|rules| implies(inner, rules)),
        _ => false,
    }
}

fn falls_back_within(inner: &Option<Fallback>, outer: &Option<Fallback>) -> bool {
    inner.as_ref().is_none_or(|Fallback { lasts, fields, rows, bytes }| {
        outer.as_ref().is_some_and(|outer| {
            *lasts <= outer.lasts && fields.is_subset(&outer.fields) && *rows <= outer.rows && *bytes <= outer.bytes
        })
    })
}

fn describe_tier(ApprovalRule { when, show, approval }: &ApprovalRule) -> String {
    let when = if when.is_empty() { "always".to_owned() } else { format!("when {}", join(when)) };
    let show = if show.is_empty() { String::new() } else { format!(", showing {}", join(show)) };
    format!("{approval} {when} ({}, for {}{show})", approval.proof, approval.valid_for)
}

fn describe_taint(when_tainted: &WhenTainted) -> String {
    match when_tainted {
        WhenTainted::Deny => "deny".to_owned(),
        WhenTainted::Approve(approval) => format!("approval by {approval} (for {})", approval.valid_for),
        WhenTainted::Narrow(further) if further.is_empty() => "pinned recipients".to_owned(),
        WhenTainted::Narrow(further) => {
            join(further.iter().map(|(name, rules)| format!("{name}: {{{}}}", join(rules))))
        }
    }
}

fn describe_fallback(fallback: &Option<Fallback>) -> String {
    or_none(fallback.iter().map(|fallback| {
        format!(
            "{} rows and {} bytes of {}, for {}",
            fallback.rows,
            fallback.bytes,
            or_none(&fallback.fields),
            fallback.lasts
        )
    }))
}
