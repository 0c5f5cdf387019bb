//! `remit.yaml`: systems, lookups, routes, people and shared budgets.

mod caller_limits;
mod callers;
mod console;
mod credentials;
mod decision_point;
mod lookup;
mod network;
pub(crate) mod oauth;
mod secret;
mod signing;
mod signing_template;
pub(crate) mod spelling;
mod system;
mod text;

use super::budget;
use super::compiled_settings::CompiledSettings;
use super::symbol_table::SymbolTable;
use crate::diagnostics::Diagnostics;
use crate::schema::SettingsFile;

pub(crate) fn compile(file: &SettingsFile, diagnostics: &mut Diagnostics) -> CompiledSettings {
    if let Some(format) = file.format.spanned().filter(|format| format.value != 1) {
        diagnostics
            .error(format.span, format!("this version of Remit reads format 1, not {}", format.value))
            .hint("upgrade Remit");
    }
    let people = callers::people(file, diagnostics);
    let mut settings = CompiledSettings {
        systems: SymbolTable::new("system", true),
        lookups: SymbolTable::new("lookup", true),
        budgets: SymbolTable::new("shared budget", true),
        routes: file.routes.items().iter().filter_map(|form| callers::route(form, &people, diagnostics)).collect(),
        oauth: callers::oauth_providers(file.oauth.items(), diagnostics),
        decision_point: file.decision_point.spanned().and_then(|form| decision_point::compile(form, diagnostics)),
        console: file.console.spanned().and_then(|text| console::address(text, diagnostics)),
        login: file.login.spanned().and_then(|form| console::login(form, file, diagnostics)),
        webhooks: (file.webhooks.entries())
            .filter_map(|(name, form)| Some((name.value.clone(), console::webhook(form, diagnostics)?)))
            .collect(),
        caller_limits: file.limits.get().map(|form| caller_limits::compile(form, diagnostics)).unwrap_or_default(),
        people,
    };

    // Systems come first, because a lookup is checked against its system.
    for (name, form) in file.systems.all() {
        settings.systems.insert(name, form.and_then(|form| system::compile(form, diagnostics)));
    }
    for (name, form) in file.lookups.all() {
        let lookup = form.and_then(|form| lookup::compile(form, &settings, diagnostics));
        settings.lookups.insert(name, lookup);
    }
    for (name, form) in file.budgets.all() {
        settings.budgets.insert(name, form.and_then(|form| budget::compile_shared(form, diagnostics)));
    }
    settings
}
