//! `remit demo`: the real services, a small support desk, and an agent that does whatever it last read.

mod desk;
mod story;
mod trail;

use anyhow::Result;
use remit_bundle::{Bundle, Sources};
use remit_ledger::Ledger;
use remit_stage::Clock;

use self::desk::Desk;
use self::trail::Trail;
use crate::local::{Cluster, LocalConsole, State};
use crate::node::Systems;
use crate::shutdown::stop_signal;
use crate::starter;

pub(crate) async fn run(with_console: bool) -> Result<()> {
    let (trail, folder) = (Trail::install()?, tempfile::tempdir()?);
    let (state, desk) = (State::take(folder.path())?, Desk::start().await?);
    let (mut bundle, ledger) =
        (Bundle::compile(Sources::from_texts(starter::FILES))?.bundle, Ledger::migrate(&state.ledger()).await?);
    let systems = Systems::Live(&|name| desk.variable(name));
    let console = LocalConsole::bind(0, &mut bundle).await?;
    let cluster = Cluster::start(&state, bundle, &ledger, &systems, &Clock::system()).await?;
    story::play(&state, &desk, &trail, cluster.addresses.len()).await?;
    if with_console {
        let stop = stop_signal()?;
        console.serve(&state, &cluster, &|_| None).await?;
        story::leave_one_waiting(&state, &trail).await?;
        stop.await;
    }
    cluster.stop().await?;
    ledger.close().await;
    Ok(())
}
