//! What the measures share.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};

use crate::binary::Binary;
use crate::bundle::BenchBundle;
use crate::deployment::{BenchDeployment, Installation};
use crate::load::OfferedLoad;
use crate::machine::Machine;
use crate::options::Options;
use crate::postgres::BenchDatabase;
use crate::targets::Budgets;
use crate::targets::baseline::Baseline;

/// The options, the machine and the builds of one invocation.
pub(crate) struct Bench {
    pub(crate) options: Options,
    pub(crate) machine: Machine,
    pub(crate) remit: Binary,
    against: Option<Binary>,
}

impl Bench {
    pub(crate) async fn new(options: Options) -> Result<Self> {
        let binary = |name, path: &Path| {
            let path = path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
            anyhow::Ok(Binary { name, path })
        };
        Ok(Self {
            remit: binary("remit", &options.remit)?,
            against: options.against.as_deref().map(|path| binary("against", path)).transpose()?,
            machine: Machine::new(&options.postgres).await?,
            options,
        })
    }

    /// Remit, and then the build that it is compared with.
    pub(crate) fn binaries(&self) -> impl Iterator<Item = &Binary> {
        std::iter::once(&self.remit).chain(&self.against)
    }

    /// The load of every measure that is not about a lone call.
    pub(crate) fn many_callers(&self) -> OfferedLoad {
        OfferedLoad::Callers(self.options.callers)
    }

    /// Starts the home-made gate on an empty database.
    pub(crate) async fn start_baseline(&self, database: &BenchDatabase, budgets: Budgets) -> Result<Baseline> {
        Baseline::start(&self.machine, &self.options.python, database, budgets).await
    }

    /// Starts the services on a new PostgreSQL database.
    pub(crate) async fn deploy(&self, binary: &Binary, bundle: &BenchBundle) -> Result<Rc<BenchDeployment>> {
        let database = self.machine.postgres.new_database().await?;
        self.deploy_on(binary, bundle, &database.url).await
    }

    /// Starts the services on the empty database at `url`.
    pub(crate) async fn deploy_on(
        &self,
        binary: &Binary,
        bundle: &BenchBundle,
        url: &str,
    ) -> Result<Rc<BenchDeployment>> {
        Installation::new(&self.machine, binary, bundle, url).await?.start(&self.machine).await.map(Rc::new)
    }
}
