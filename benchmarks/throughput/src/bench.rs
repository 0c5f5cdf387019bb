//! One run of the benchmark: what its measures share, and the order in which they are taken.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use crate::bundle::BenchBundle;
use crate::deployment::{BenchDeployment, Binary, Installation};
use crate::load::OfferedLoad;
use crate::machine::Machine;
use crate::options::Options;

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

    /// Each measure has the machine to itself. One that fails does not cost the others their figures.
    pub(crate) async fn run(self) -> Result<()> {
        let mut reports = BTreeMap::new();
        let mut failed = Vec::new();
        for measure in self.options.measures()? {
            eprintln!("measuring {measure}");
            match measure.take(&self).await {
                Ok(report) if self.options.json => drop(reports.insert(measure.to_string(), report)),
                Ok(report) => println!("{measure}: {}\n{report}", measure.description()),
                Err(error) => {
                    eprintln!("{measure} failed: {error:#}");
                    failed.push(measure.to_string());
                }
            }
            self.machine.postgres.drop_databases().await?;
        }
        if self.options.json {
            println!("{}", serde_json::to_string(&reports)?);
        }
        ensure!(failed.is_empty(), "these measures failed: {}", failed.join(", "));
        Ok(())
    }

    /// Remit, and then the build that it is compared with.
    pub(crate) fn binaries(&self) -> impl Iterator<Item = &Binary> {
        std::iter::once(&self.remit).chain(&self.against)
    }

    /// The load of every measure that is not about a lone call.
    pub(crate) fn many_callers(&self) -> OfferedLoad {
        OfferedLoad::Callers(self.options.callers)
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
