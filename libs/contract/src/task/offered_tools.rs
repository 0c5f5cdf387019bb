//! What an agent is shown of its task's tools. It is made from their types alone, so it holds no bound value.

use remit_types::offered_tool::OfferedTool;

use super::lineage::Lineage;
use crate::language::json_schema::object_schema;
use crate::terms::profile::{Catalog, Grant};
use crate::terms::tool::Duty;

impl Lineage {
    /// The tools that the task and all its ancestors grant, and that the bundle has not withdrawn.
    pub fn offered_tools(&self, catalog: &Catalog) -> Vec<OfferedTool> {
        self.own().terms.grants.values().filter_map(|grant| offered_tool(grant, self, catalog)).collect()
    }
}

fn offered_tool(own: &Grant, lineage: &Lineage, catalog: &Catalog) -> Option<OfferedTool> {
    let tool = &own.tool;
    if catalog.tools.get(&tool.name)?.version != tool.version {
        return None;
    }

    let mut grants = Vec::new();
    for contract in lineage.contracts() {
        let grant = contract.terms.grants.get(&tool.name)?;
        if !grant.covers(own) {
            return None;
        }
        grants.push(grant);
    }

    let may_be_set = tool.args.0.iter().filter(|(name, _)| grants.iter().all(|grant| grant.args.contains_key(*name)));
    Some(OfferedTool {
        name: tool.name.clone(),
        description: tool.description.clone(),
        input_schema: object_schema(may_be_set, tool.fixed_currency()),
        read_only: tool.duty == Duty::Read,
        reversible: tool.is_reversible(),
        may_wait: catalog.has_policies
            || grants.iter().any(|grant| grant.may_need_approval())
            || tool.returns.may_wait_for_memory()
            || tool.write.as_ref().is_some_and(|write| !write.reconcile.is_empty()),
    })
}
