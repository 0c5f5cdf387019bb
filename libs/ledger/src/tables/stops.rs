//! The stop switches that are on. Every load reads them.

use remit_contract::{Digest, Lineage, StopSwitch, ToolName};

use crate::database::values;
use crate::transaction::Write;
use crate::{Lock, Result, Stopped, Transaction};

impl Transaction<'_> {
    /// As they were loaded, the oldest first.
    pub fn stops(&self) -> &[Stopped] {
        &self.snapshot.status.stops
    }

    /// With no `tool`, only a switch that stops the whole task.
    pub fn stop_for(&self, lineage: &Lineage, tool: Option<&ToolName>) -> Option<StopSwitch> {
        self.stops().iter().map(|stop| &stop.switch).find(|switch| switch.stops(lineage, tool)).cloned()
    }

    /// For a switch that is not on.
    pub fn add_stop(&mut self, stopped: &Stopped) -> Result<()> {
        self.require_locks([Lock::Deployment])?;
        self.write(Write::AddStops, values![id(&stopped.switch)?, serde_json::to_string(stopped)?]);
        Ok(())
    }

    /// Turns a switch off.
    pub fn remove_stop(&mut self, switch: &StopSwitch) -> Result<()> {
        self.require_locks([Lock::Deployment])?;
        self.write(Write::RemoveStops, values![id(switch)?]);
        Ok(())
    }
}

fn id(switch: &StopSwitch) -> Result<Digest> {
    Ok(Digest::of("stop", [serde_json::to_string(switch)?]))
}
