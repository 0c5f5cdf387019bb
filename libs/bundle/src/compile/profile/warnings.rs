//! Grants that are valid, and probably allow more or less than their author meant.

use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::Type;
use remit_contract::terms::profile::{Grant, WhenTainted};

use crate::diagnostics::Diagnostics;
use crate::schema::GrantForm;

pub(crate) fn for_grant(form: &GrantForm, grant: &Grant, diagnostics: &mut Diagnostics) {
    for (name, rules) in form.args.all().filter_map(|(name, _)| Some((name, grant.args.get(&name.value)?))) {
        let field = grant.tool.args.0.get(&name.value);
        if field.is_some_and(|field| allows_any_url(&field.kind, rules)) {
            let hint = "a URL carries data out, and can reach inside your network. Bound it with `hosts`";
            diagnostics.warning(name.span, format!("`{}` may be any URL", name.value)).hint(hint);
        }
    }
    if let Some((span, name)) = form.args.key_span.zip(withheld_recipient(grant)) {
        let hint =
            "name the object's own recipient under `sends_to`, as in \"order(order_id).payee\", or set `when_tainted`";
        diagnostics
            .warning(span, format!("once the task is tainted, every call is denied, since it cannot give `{name}`"))
            .hint(hint);
    }
}

/// A tainted task's write to an existing object must give every optional recipient, unless another says who receives
/// it. This is one that the grant does not let it give.
fn withheld_recipient(grant: &Grant) -> Option<&String> {
    let tool = &grant.tool;
    let is_optional = |name: &String| tool.args.0.get(name).is_some_and(|field| field.optional);
    let must_give_all = matches!(grant.when_tainted, WhenTainted::Narrow(_))
        && !tool.objects().is_empty()
        && tool.sends_to_records.is_empty()
        && tool.sends_to.iter().all(is_optional);
    if !must_give_all {
        return None;
    }
    tool.sends_to.iter().find(|name| !grant.args.contains_key(*name))
}

fn allows_any_url(kind: &Type, rules: &[Rule]) -> bool {
    let leaves_open = |rule: &Rule| match (rule, kind) {
        (Rule::Hosts(_) | Rule::Equals(_) | Rule::In(_) | Rule::OneOf(_) | Rule::FromResultsOf { .. }, _) => false,
        (Rule::Each(rules), Type::List { of, .. }) => allows_any_url(of, rules),
        (Rule::Fields(rules), Type::Record(fields)) => {
            rules.iter().any(|(name, rules)| fields.0.get(name).is_some_and(|field| allows_any_url(&field.kind, rules)))
        }
        (Rule::AnyOf { branches, .. }, _) => branches.iter().any(|rules| allows_any_url(kind, rules)),
        _ => true,
    };
    kind.contains_type(&|kind| matches!(kind, Type::Url { .. })) && rules.iter().all(leaves_open)
}
