//! The bundles that are measured. Each starts as a copy of `bundles/plain`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use remit_evidence::person::PersonKey;
use tokio::process::Command;

use crate::binary::Binary;
use crate::machine::{Machine, crate_file};
use crate::process::output_of;

const PROFILE: &str = "profiles/refund.yaml";

/// A bundle in a temporary folder.
pub(crate) struct BenchBundle {
    pub(crate) folder: PathBuf,
}

/// The key of the operator and auditor in every bundle.
pub(crate) fn operator_key() -> PersonKey {
    PersonKey::from_seed(&[1; 32])
}

impl BenchBundle {
    /// The baseline's job, with one read beside it.
    pub(crate) async fn plain(machine: &Machine) -> Result<Self> {
        let bundle = Self { folder: machine.new_path() };
        bundle.copy_in("plain").await?;
        bundle.replace("remit.yaml", "<key>", &operator_key().public()?)?;
        Ok(bundle)
    }

    /// The plain bundle, with this many tools in its profile.
    pub(crate) async fn with_tools(machine: &Machine, tools: usize) -> Result<Self> {
        let bundle = Self::plain(machine).await?;
        bundle.add_tools(tools.saturating_sub(2))?;
        Ok(bundle)
    }

    /// A support desk: 50 tools, Cedar policies, untrusted content and a rule on where an id came from.
    pub(crate) async fn realistic(machine: &Machine) -> Result<Self> {
        let bundle = Self::plain(machine).await?;
        bundle.copy_in("realistic").await?;
        bundle.add_tools(46)?;
        Ok(bundle)
    }

    /// Tools with large arguments, replies and results.
    pub(crate) async fn large(machine: &Machine) -> Result<Self> {
        let bundle = Self::plain(machine).await?;
        bundle.copy_in("large").await?;
        bundle.replace("remit.yaml", "shop: {", "shop: {timeout: 2m, ")?;
        Ok(bundle)
    }

    /// The plain bundle, whose refunds go to an MCP server that lists this many tools. `binary` pins the schema.
    pub(crate) async fn with_mcp_server(machine: &Machine, binary: &Binary, tools: usize) -> Result<Self> {
        let url = format!("{}/mcp/{tools}", machine.backend.url);
        let drafts = output_of(Command::new(&binary.path).args(["import", "mcp", "server", "--url", &url])).await?;
        let mut refund = drafts.lines().skip_while(|line| !line.starts_with("refund:"));
        let schema = refund.find_map(|line| line.trim().strip_prefix("schema: "));
        let schema = schema.context("`remit import mcp` gave no schema for refund")?;

        let bundle = Self::plain(machine).await?;
        bundle.append("remit.yaml", &format!("  server: {{mcp: \"{url}\"}}\n"))?;
        let over_mcp = format!("system: server, tool: refund, schema: {schema}, arguments:");
        bundle.replace("tools/shop.yaml", "system: shop, post: /refund, json:", &over_mcp)?;
        Ok(bundle)
    }

    /// Grants tools that are never called: reads and writes in turn, each with rules and budgets.
    fn add_tools(&self, count: usize) -> Result<()> {
        let mut tools = String::new();
        let mut grants = String::new();
        let templates = [("find", FIND_TOOL, FIND_GRANT), ("credit", CREDIT_TOOL, CREDIT_GRANT)];
        for (index, (verb, tool, grant)) in templates.into_iter().cycle().take(count).enumerate() {
            tools += &format!("{verb}_{index}:{}", tool.replace("<index>", &index.to_string()));
            grants += &format!("  {verb}_{index}:{grant}");
        }
        fs::write(self.folder.join("tools/more.yaml"), tools)?;
        self.append(PROFILE, &grants)
    }

    /// Its files replace any that have their names.
    async fn copy_in(&self, name: &str) -> Result<()> {
        let files = crate_file("bundles").join(name);
        output_of(Command::new("cp").arg("-RT").arg(files).arg(&self.folder)).await.map(drop)
    }

    fn append(&self, file: &str, text: &str) -> Result<()> {
        let path = self.folder.join(file);
        Ok(fs::write(&path, fs::read_to_string(&path)? + text)?)
    }

    fn replace(&self, file: &str, old: &str, new: &str) -> Result<()> {
        let path = self.folder.join(file);
        let text = fs::read_to_string(&path)?;
        ensure!(text.contains(old), "{file} no longer has `{old}`");
        Ok(fs::write(path, text.replace(old, new))?)
    }
}

const FIND_TOOL: &str = r#"
  version: 1
  owner: orders
  description: Find the records of kind <index> that belong to one charge, newest first.
  duty: read
  risk: low
  args: {charge_id: id, since: {type: date, optional: true}}
  call: {system: shop, get: "/kinds/<index>/{charge_id}", query: {since: $since}}
  returns: {rows: data, fields: [id, status, created], trusted: true}
"#;

const FIND_GRANT: &str = "
    args:
      charge_id: {where: charge(args.charge_id).customer == customer}
      since: {any: true}
    budget: {calls: 20, rows: 500}
";

const CREDIT_TOOL: &str = r#"
  version: 1
  owner: payments
  description: Give a customer a credit of kind <index> against one charge, with a note that they will see.
  duty: commit
  risk: medium
  effects: [moves money]
  reversible: false
  object: [charge_id]
  once_per: [charge_id]
  args: {charge_id: id, amount: money, note: text}
  currency: GBP
  cost: amount
  call: {system: shop, post: "/kinds/<index>/{charge_id}", json: {pence: $amount, note: $note}, money: minor_units}
  reconcile: {system: shop, get: "/kinds/<index>/credits/{key}", settles_within: 30s}
  returns: {fields: [id], trusted: true}
"#;

const CREDIT_GRANT: &str = "
    args:
      charge_id: {where: charge(args.charge_id).customer == customer}
      amount: {max: 50}
      note: {max_chars: 200}
    budget: {calls: 2, sum_amount: 100}
    draws_on: [per_day]
";
