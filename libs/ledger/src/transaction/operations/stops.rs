//! Reading stop switches, and turning them on and off. Every load reads those that are on.

use remit_contract::task::lineage::Lineage;
use remit_types::digest::Digest;
use remit_types::names::ToolName;
use remit_types::stop_switch::StopSwitch;

use crate::documents::ActiveStop;
use crate::error::Result;
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;

impl Transaction<'_> {
    /// The stop switches that were on at the load, the oldest first.
    pub fn stops(&self) -> &[ActiveStop] {
        &self.snapshot.status.stops
    }

    /// The switch that stops `tool` for this task. With no `tool`, only a switch that stops the whole task counts.
    pub fn stop_for(&self, lineage: &Lineage, tool: Option<&ToolName>) -> Option<StopSwitch> {
        self.stops().iter().map(|stop| &stop.switch).find(|switch| lineage.is_stopped_by(switch, tool)).cloned()
    }

    /// Turns on a switch that is off.
    pub fn add_stop(&mut self, stopped: &ActiveStop) -> Result<()> {
        self.require_locks([Lock::Deployment])?;
        self.write(row!(AddStops { id: id(&stopped.switch)?, body: serde_json::to_string(stopped)? }));
        Ok(())
    }

    /// Turns a switch off.
    pub fn remove_stop(&mut self, switch: &StopSwitch) -> Result<()> {
        self.require_locks([Lock::Deployment])?;
        self.write(row!(RemoveStops { id: id(switch)? }));
        Ok(())
    }
}

fn id(switch: &StopSwitch) -> Result<Digest> {
    Ok(Digest::of("stop", [serde_json::to_string(switch)?]))
}
