//! Checks that a task's tools cannot reach the folders on this machine that hold Remit's keys and profiles.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use remit_config::bundle::Bundle;
use remit_config::system::Backend;
use remit_contract::language::request::OperationTemplate;
use remit_contract::language::value_type::Type;
use remit_contract::task::contract::Contract;
use remit_contract::terms::profile::Grant;

/// Fails if a tool of a local MCP server can reach one of the `protected` folders, each of which comes with advice for
/// the error. Without a `bundle`, any MCP server may be a local one.
pub fn require_out_of_reach(contract: &Contract, protected: &[(&Path, &str)], bundle: Option<&Bundle>) -> Result<()> {
    let is_local = |grant: &&Grant| match bundle.and_then(|bundle| bundle.systems.get(&grant.tool.call.system)) {
        Some(system) => matches!(system.backend, Backend::Child(_)),
        None => matches!(grant.tool.call.operation, OperationTemplate::Mcp(_)),
    };
    let grants = Vec::from_iter(contract.terms.grants.values().filter(is_local));
    if !grants.is_empty() {
        require_real_inputs(contract)?;
    }
    for grant in grants {
        let mut reached = vec![(format!("`{}`", grant.tool.name), grant.paths_sent(contract))];
        for argument in grant.args.keys() {
            let place = format!("`{}.args.{argument}`", grant.tool.name);
            let anywhere =
                || format!("{place} may lead anywhere, Remit's keys too. Confine it with `under` or `equals`");
            reached.push((place.clone(), grant.reachable_paths(argument, contract).with_context(anywhere)?));
        }
        for (place, paths) in reached {
            for path in &paths {
                require_no_overlap(&place, Path::new(path), protected)?;
            }
        }
    }
    Ok(())
}

/// No shell expands a client's settings, so `~` and relative paths are common mistakes.
fn require_real_inputs(contract: &Contract) -> Result<()> {
    let is_path = |name: &String| contract.terms.inputs.0.get(name).is_some_and(|field| field.kind == Type::Path);
    for (name, path) in contract.task.inputs.iter().filter_map(|(name, value)| Some((name, value.as_text()?))) {
        let is_real = Path::new(path).is_absolute() && Path::new(path).exists();
        ensure!(is_real || !is_path(name), "the input `{name}` must be a whole path that exists, with no `~`: {path}");
    }
    Ok(())
}

/// Links are followed. A path that does not exist yet is judged by the nearest folder above it that does.
fn require_no_overlap(place: &str, path: &Path, protected: &[(&Path, &str)]) -> Result<()> {
    let Some(existing) = path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()) else { return Ok(()) };
    for (folder, remedy) in protected {
        let folder = folder.canonicalize()?;
        let is_inside = existing.starts_with(&folder);
        let is_above = path.exists() && folder.starts_with(&existing);
        ensure!(!is_inside && !is_above, "{place} reaches {}, and so {}. {remedy}", path.display(), folder.display());
    }
    Ok(())
}
