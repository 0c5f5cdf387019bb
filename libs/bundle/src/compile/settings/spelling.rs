//! Tenants, roles and workloads that one part of a bundle names, and no other part knows.
//!
//! A typo in one would silently leave somebody without a role, a webhook without its events, or a caller without its
//! limit.

use remit_config::bundle::Bundle;
use remit_types::approval::Approver;
use remit_types::names::{Role, Tenant, WorkloadId};

use crate::diagnostics::Diagnostics;
use crate::reader::typed::Spanned;
use crate::schema::SettingsFile;

/// `bundle` must have no errors, since what was left out of it would look unknown.
pub(crate) fn check(file: &SettingsFile, bundle: &Bundle, diagnostics: &mut Diagnostics) {
    let groups = Vec::from_iter(file.login.get().into_iter().flat_map(|login| login.groups.entries()));
    let of_groups = groups.iter().map(|(_, group)| (&group.roles, &group.tenants));
    let of_people = file.people.entries().map(|(_, person)| (&person.roles, &person.tenants));
    for (roles, tenants) in of_groups.chain(of_people) {
        for role in roles.items() {
            check_built_in_role(role, bundle, diagnostics);
        }
        for tenant in tenants.items() {
            check_tenant_of_a_role(tenant, bundle, diagnostics);
        }
    }
    for role in groups.iter().flat_map(|(_, group)| group.roles.items()) {
        if !is_asked_for(role, bundle) && bundle.people.count_with_role(role) == 0 {
            diagnostics
                .warning(role.span, format!("nothing asks for the role `{}`", role.value))
                .hint("check its spelling");
        }
    }
    for tenant in file.webhooks.entries().flat_map(|(_, webhook)| webhook.tenants.items()) {
        if bundle.profiles_in(tenant).next().is_none() && bundle.routes_in(tenant).next().is_none() {
            let hint = "check its spelling against the `tenants` of each route, or remove it";
            diagnostics.error(tenant.span, format!("no task opens in the tenant `{}`", tenant.value)).hint(hint);
        }
    }
    for (workload, _) in file.limits.get().into_iter().flat_map(|limits| limits.workloads.entries()) {
        check_limited_workload(workload, bundle, diagnostics);
    }
}

fn check_built_in_role(role: &Spanned<Role>, bundle: &Bundle, diagnostics: &mut Diagnostics) {
    // A decision point is told a principal's roles, and may know any.
    if is_asked_for(role, bundle) || bundle.decision_point.is_some() {
        return;
    }
    let written = role.as_str().to_lowercase();
    let is_meant = |built_in: &Role| strsim::osa_distance(&written, built_in.as_str()) <= 1;
    if let Some(meant) = [Role::operator(), Role::auditor()].into_iter().find(is_meant) {
        diagnostics
            .error(role.span, format!("nothing asks for the role `{}`", role.value))
            .hint(format!("write `{meant}`"));
    }
}

fn is_asked_for(role: &Role, bundle: &Bundle) -> bool {
    let mut tiers = bundle.profiles.values().flat_map(|terms| terms.grants.values()).flat_map(|grant| &grant.approvals);
    [Role::operator(), Role::auditor(), Role::approver()].contains(role)
        || bundle.profiles.values().any(|terms| terms.emergency.as_ref() == Some(role))
        || tiers.any(|tier| matches!(&tier.approval.by, Approver::Role(by) if by == role))
        || bundle.policies.iter().any(|file| file.text.contains(&format!("\"{role}\"")))
}

/// A role holds over what the ledger has of a tenant, though no route has that tenant any more.
fn check_tenant_of_a_role(tenant: &Spanned<Tenant>, bundle: &Bundle, diagnostics: &mut Diagnostics) {
    if bundle.routes_in(tenant).next().is_some() {
        return;
    }
    let message = format!("no route has the tenant `{}`", tenant.value);
    let mut routed = bundle.routes.iter().flat_map(|route| &route.tenants);
    match routed.find(|known| known.as_str().to_lowercase() == tenant.as_str().to_lowercase()) {
        Some(meant) => diagnostics.error(tenant.span, message).hint(format!("letter case counts. Write `{meant}`")),
        None => {
            diagnostics.warning(tenant.span, message).hint("check its spelling, unless this is for its earlier work")
        }
    };
}

fn check_limited_workload(workload: &Spanned<WorkloadId>, bundle: &Bundle, diagnostics: &mut Diagnostics) {
    let mut routed = bundle.routes.iter().flat_map(|route| route.workloads.iter().chain([&route.router]));
    if routed.any(|known| may_be_same_workload(known, workload)) {
        return;
    }
    let message = format!("no route names `{}`", workload.value);
    // Whoever breaks glass proposes from their own machine, which is in no route.
    if bundle.profiles.values().any(|terms| terms.emergency.is_some()) {
        diagnostics.warning(workload.span, message).hint("check its spelling, unless glass is broken from it");
    } else {
        diagnostics
            .error(workload.span, message)
            .hint("write it as its route does. People have the limits under `each`");
    }
}

/// A bundle does not say which trust domain is Remit's own.
fn may_be_same_workload(left: &WorkloadId, right: &WorkloadId) -> bool {
    let mut domains = [left, right].into_iter().filter_map(|id| id.as_str().strip_prefix("spiffe://")?.split_once('/'));
    let domain = domains.next().map_or("", |(domain, _)| domain);
    left.in_trust_domain(domain) == right.in_trust_domain(domain)
}
