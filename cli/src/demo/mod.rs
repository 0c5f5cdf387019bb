//! `remit demo`: the real services, a small support desk, and an agent that does whatever it last read.

mod script;
mod stage_log;
mod support_desk;

use anyhow::Result;
use remit_bundle::reader::sources::BundleSources;
use remit_dev::cluster::LocalCluster;
use remit_dev::console::LocalConsole;
use remit_dev::state_folder::StateFolder;
use remit_ledger::Ledger;
use remit_server::shutdown::stop_signal;
use remit_server::systems::Systems;
use remit_types::clock::Clock;

use self::stage_log::StageLog;
use self::support_desk::SupportDesk;
use crate::starter;

pub(crate) async fn run(with_console: bool) -> Result<()> {
    let stage_log = StageLog::install()?;
    let folder = tempfile::tempdir()?;
    let state = StateFolder::acquire(folder.path())?;
    let desk = SupportDesk::start().await?;
    let mut bundle = remit_bundle::compile(BundleSources::from_texts(starter::FILES))?.bundle;
    let ledger = Ledger::migrate(&state.ledger_location()).await?;
    let systems = Systems::Live(&|name| desk.variable(name));
    let console = LocalConsole::bind(0, &mut bundle).await?;
    let cluster = LocalCluster::start(&state, bundle, &ledger, &systems, &Clock::system()).await?;
    script::play(&state, &desk, &stage_log, cluster.addresses.len()).await?;
    if with_console {
        let stop = stop_signal()?;
        console.serve(&state, &cluster, &|_| None).await?;
        script::leave_one_waiting(&state, &stage_log).await?;
        stop.await;
    }
    cluster.stop().await?;
    ledger.close().await;
    Ok(())
}
