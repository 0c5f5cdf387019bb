//! Limits that are far above their peak, and the YAML that would lower them.

use remit_config::bundle::Bundle;
use remit_contract::language::condition::Operand;
use remit_contract::language::rule::Rule;
use remit_contract::language::value_type::Type;
use remit_contract::terms::allowance::{Budget, Dimension};
use remit_contract::terms::profile::{Grant, Terms};
use remit_types::money::Currency;
use remit_types::names::{ProfileName, ToolName};
use rust_decimal::Decimal;
use serde::Serialize;

use super::peaks::Peaks;
use crate::text::join;

/// What could be taken away from one profile.
#[derive(Debug, Serialize)]
pub struct ProfileSuggestions {
    /// The profile's name.
    pub profile: ProfileName,
    /// How many of its tasks were counted. Those that were quarantined or revoked are not.
    pub tasks: u64,
    /// The granted tools that none of those tasks used.
    pub never_called: Vec<ToolName>,
    /// Their arguments were erased or withheld, so their rules are not judged.
    pub unseen: Vec<String>,
    /// The limits that are far above their peak.
    pub slack: Vec<LooseLimit>,
    /// Only the keys to replace.
    pub yaml: String,
}

/// A limit that is far above anything that was used.
#[derive(Debug, Serialize)]
pub struct LooseLimit {
    /// Its place in the profile, or in `remit.yaml`.
    pub place: String,
    /// The limit, as it is written.
    pub limit: String,
    /// The most that was used.
    pub peak: String,
    /// A lower limit that still leaves room, as YAML.
    pub proposed: String,
}

/// One limit of a budget, and how near to it any task has come.
#[derive(Debug)]
pub struct LimitUsage {
    /// Its place in the profile.
    pub place: String,
    /// The most that one task has used.
    pub peak: Decimal,
    /// What the profile allows.
    pub limit: Decimal,
    /// A currency, or nothing.
    pub unit: String,
}

impl ProfileSuggestions {
    pub(super) fn of(terms: &Terms, peaks: &Peaks) -> Self {
        let profile = terms.profile.clone();
        let view = ProfilePeaks { peaks, profile: terms.profile.as_str() };
        let tasks = peaks.tasks.get(profile.as_str()).copied().unwrap_or_default();
        let (used, idle): (Vec<_>, Vec<_>) =
            terms.grants.values().partition(|grant| view.peak(grant.tool.name.as_str(), None).is_some());
        let lifetime = [Operand::Literal((terms.lifetime.millis() / 1_000).into())];
        let mut slack = Vec::from_iter(view.of_limits("lifetime_s", &lifetime, None));
        slack.extend(view.of_budget("budget", &terms.budget));
        for grant in used {
            slack.extend(view.of_arguments(grant));
            slack.extend(view.of_budget(&format!("{}.budget", grant.tool.name), &grant.budget));
        }

        // A profile that no task has used says nothing of its tools.
        let never_called =
            if tasks == 0 { Vec::new() } else { idle.iter().map(|grant| grant.tool.name.clone()).collect() };
        let unseen = peaks
            .without_arguments
            .iter()
            .filter(|(own, _)| own == profile.as_str())
            .map(|(_, tool)| tool.clone())
            .collect();
        Self { yaml: yaml(&slack, &never_called), profile, tasks, never_called, unseen, slack }
    }
}

pub(super) fn limit_usage(terms: &Terms, peaks: &Peaks) -> Vec<LimitUsage> {
    let view = ProfilePeaks { peaks, profile: terms.profile.as_str() };
    let mut all = Vec::new();
    let budgets = terms.grants.iter().map(|(name, grant)| (format!("{name}.budget"), &grant.budget));
    for (owner, budget) in budgets.chain([("budget".to_owned(), &terms.budget)]) {
        for (dimension, limits) in budget.0.iter().filter(|(dimension, _)| measures_use(dimension)) {
            for declared in limits {
                let bare = if *dimension == Dimension::SumAmount { declared.currency } else { None };
                let Some((limit, currency)) = number(&declared.value, bare) else { continue };
                let place = format!("{owner}.{dimension}");
                let unit = join(currency);
                all.push(LimitUsage { peak: view.peak(&place, currency).unwrap_or_default(), place, limit, unit });
            }
        }
    }
    all
}

pub(super) fn loose_shared_limits(bundle: &Bundle, peaks: &Peaks) -> Vec<LooseLimit> {
    let mut slack = Vec::new();
    for (name, budget) in &bundle.catalog.budgets {
        let show = |dimension: Dimension, currency| {
            Some(Operand::Literal(
                dimension.format_amount(budget.allowance.limit(dimension, currency)?, currency).as_str().into(),
            ))
        };
        let money = Vec::from_iter(
            budget.allowance.currencies().filter_map(|currency| show(Dimension::SumAmount, Some(currency))),
        );
        let counts = budget
            .allowance
            .counted_dimensions()
            .filter(measures_use)
            .map(|dimension| (dimension, Vec::from_iter(show(dimension, None))));
        for (dimension, limits) in counts.chain([(Dimension::SumAmount, money)]) {
            slack.extend(ProfilePeaks { peaks, profile: Peaks::SHARED }.of_limits(
                &format!("budgets.{name}.{dimension}"),
                &limits,
                None,
            ));
        }
    }
    slack
}

struct ProfilePeaks<'a> {
    peaks: &'a Peaks,
    profile: &'a str,
}

impl ProfilePeaks<'_> {
    fn peak(&self, place: &str, currency: Option<Currency>) -> Option<Decimal> {
        self.peaks.highest.get(&(self.profile.to_owned(), place.to_owned(), currency)).copied()
    }

    fn of_budget(&self, place: &str, budget: &Budget) -> Vec<LooseLimit> {
        let slack =
            budget.0.iter().filter(|(dimension, _)| measures_use(dimension)).filter_map(|(dimension, limits)| {
                self.of_limits(
                    &format!("{place}.{dimension}"),
                    &Vec::from_iter(limits.iter().map(|limit| limit.value.clone())),
                    None,
                )
            });
        slack.collect()
    }

    fn of_arguments(&self, grant: &Grant) -> Vec<LooseLimit> {
        // The arguments that were not seen may have been larger than any that were.
        if self.peaks.without_arguments.contains(&(self.profile.to_owned(), grant.tool.name.to_string())) {
            return Vec::new();
        }
        let mut slack = Vec::new();
        for (name, rules) in &grant.args {
            let place = format!("{}.args.{name}", grant.tool.name);
            let kind = grant.tool.args.0.get(name).map(|field| &field.kind);
            let currency = if kind == Some(&Type::Money) { grant.tool.fixed_currency() } else { None };
            let count = |most: &usize| [Operand::Literal(i64::try_from(*most).unwrap_or(i64::MAX).into())];
            slack.extend(rules.iter().filter_map(|rule| match rule {
                Rule::Max(bounds) => self.of_limits(&format!("{place}.max"), bounds, currency),
                Rule::MaxChars(most) => self.of_limits(&format!("{place}.max_chars"), &count(most), None),
                Rule::MaxItems(most) => self.of_limits(&format!("{place}.max_items"), &count(most), None),
                Rule::OneOf(options) if matches!(kind, Some(Type::Enum(_) | Type::Id | Type::Text)) => {
                    self.of_options(&place, options)
                }
                _ => None,
            }));
        }
        slack
    }

    fn of_options(&self, place: &str, options: &[Operand]) -> Option<LooseLimit> {
        let seen = self
            .peaks
            .values
            .get(&(self.profile.to_owned(), place.to_owned()))
            .filter(|values| Peaks::has_all_values(values))?;
        let may_be_used = |option: &&Operand| match option {
            Operand::Literal(json) => json.as_plain_text().is_none_or(|text| seen.contains(text)),
            _ => true,
        };
        let used = Vec::from_iter(options.iter().filter(may_be_used));
        if used.is_empty() || used.len() == options.len() {
            return None;
        }
        let proposed = format!("[{}]", join(&used));
        Some(LooseLimit {
            place: format!("{place}.one_of"),
            limit: format!("[{}]", join(options)),
            peak: proposed.clone(),
            proposed,
        })
    }

    /// `None` unless one of `limits` can be lowered.
    fn of_limits(&self, place: &str, limits: &[Operand], bare: Option<Currency>) -> Option<LooseLimit> {
        let mut peaks = Vec::new();
        let mut proposed = Vec::new();
        for limit in limits {
            if let Some((amount, currency)) = number(limit, bare)
                && let Some(peak) = self.peak(place, currency)
                && let Some(lower) = lower_limit(amount, peak)
            {
                peaks.push(with_unit(peak, currency));
                proposed.push(with_unit(lower, currency));
            } else {
                proposed.push(as_written(limit));
            }
        }
        if peaks.is_empty() {
            return None;
        }
        Some(LooseLimit {
            place: place.to_owned(),
            limit: one_or_list(limits.iter().map(as_written).collect()),
            peak: one_or_list(peaks),
            proposed: one_or_list(proposed),
        })
    }
}

/// A limit of over twice its peak gives way to one of half as much again as that peak.
fn lower_limit(limit: Decimal, peak: Decimal) -> Option<Decimal> {
    if peak <= Decimal::ZERO || limit / Decimal::TWO <= peak {
        return None;
    }
    let lower = (peak + peak / Decimal::TWO).ceil();
    (lower < limit).then_some(lower)
}

fn with_unit(amount: Decimal, currency: Option<Currency>) -> String {
    match currency {
        Some(currency) => format!("{} {currency}", amount.normalize()),
        None => amount.normalize().to_string(),
    }
}

fn as_written(limit: &Operand) -> String {
    match limit {
        Operand::Literal(json) => json.as_text().unwrap_or_default().to_owned(),
        _ => limit.to_string(),
    }
}

fn one_or_list(items: Vec<String>) -> String {
    if items.len() == 1 { items.concat() } else { format!("[{}]", items.join(", ")) }
}

/// `bare` is the currency of an amount that names none.
fn number(limit: &Operand, bare: Option<Currency>) -> Option<(Decimal, Option<Currency>)> {
    limit.constant()?.amount().map(|(amount, own)| (amount, own.or(bare)))
}

/// The other dimensions limit what goes wrong, and honest tasks are no guide to those.
fn measures_use(dimension: &Dimension) -> bool {
    !matches!(
        dimension,
        Dimension::Pending | Dimension::Denials | Dimension::Failures | Dimension::Retries | Dimension::ComputeS
    )
}

fn yaml(slack: &[LooseLimit], never_called: &[ToolName]) -> String {
    let mut lines = Vec::new();
    let mut before = Vec::new();
    for LooseLimit { place, proposed, .. } in slack {
        let is_own = place == "lifetime_s" || place.matches('.').count() == 1;
        let keys = Vec::from_iter((!is_own).then_some("tools").into_iter().chain(place.split('.')));
        for (depth, key) in keys.iter().enumerate().skip_while(|(depth, key)| before.get(*depth) == Some(*key)) {
            let value = if depth + 1 == keys.len() { format!(" {proposed}") } else { String::new() };
            lines.push(format!("{}{key}:{value}", "  ".repeat(depth)));
        }
        before = keys;
    }
    lines.extend(never_called.iter().map(|tool| format!("# remove {tool}")));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_lowered_only_if_it_is_over_twice_its_peak() {
        for (limit, peak, expected) in [
            ("100", "10", Some("15")),
            ("7", "3", Some("5")),
            ("20", "10", None),
            ("100", "0", None),
            ("1", "0.10", None),
        ] {
            let lower = lower_limit(limit.parse().unwrap(), peak.parse().unwrap());
            assert_eq!(lower, expected.map(|text| text.parse().unwrap()), "{peak} of {limit}");
        }
    }
}
