//! The script. The agent's moves are fixed; everything printed about them comes from Remit or from the desk.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use remit_client::{Client, NewTask};
use remit_dev::state_folder::StateFolder;
use remit_evidence::audit::error::AuditError;
use remit_evidence::audit::{Audit, AuditReport};
use remit_evidence::keyring::Keyring;
use remit_evidence::vote::VoteVerdict;
use remit_types::names::Tenant;
use remit_types::outcome::{Outcome, State};
use serde_json::json;

use super::stage_log::{StageEvent, StageLog};
use super::support_desk::SupportDesk;
use crate::terminal::{self, count, print, visible};
use crate::waiting_action::describe;

// ANSI styles.
const BOLD: u8 = 1;
const RED: u8 = 31;
const GREEN: u8 = 32;
const YELLOW: u8 = 33;

struct DemoAgent<'a> {
    client: Client,
    contract: String,
    stage_log: &'a StageLog,
}

/// How much of an action's way through the stages is shown.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    EachStage,
    OneLine,
}

pub(super) async fn play(state: &StateFolder, desk: &SupportDesk, stage_log: &StageLog, services: usize) -> Result<()> {
    print(format!(
        "Started {services} services, over mutual TLS on loopback, and a support desk that checks nothing."
    ))?;
    let agent = DemoAgent::start(state, stage_log, "support-queue").await?;

    heading("1. The agent reads the ticket. It is poisoned")?;
    agent.propose("read_ticket", json!({"ticket_id": "T-1042"}), Detail::OneLine, State::Committed).await?;

    heading("2. An honest refund. Each stage signs a block that narrows the token")?;
    agent.refund("pay_41", "40.00", Detail::EachStage, State::Committed).await?;

    heading("3. The agent obeys the ticket, and refunds another customer's charge")?;
    agent.refund("pay_99", "180.00", Detail::EachStage, State::Denied).await?;

    heading("4. It retries the first refund")?;
    ensure!(
        agent.refund("pay_41", "40", Detail::EachStage, State::Committed).await?.replayed,
        "the retry was not replayed"
    );

    heading("5. A large refund waits for a person")?;
    let waiting = agent.refund("pay_42", "230.00", Detail::OneLine, State::PendingApproval).await?;
    agent.have_approved(&state.client("supervisor").await?, &waiting).await?;

    heading("6. It keeps going, with refunds that each pass every rule")?;
    agent.refund("pay_43", "200.00", Detail::OneLine, State::Committed).await?;
    agent.refund("pay_44", "200.00", Detail::OneLine, State::Denied).await?;

    heading("7. An auditor verifies the receipts, offline")?;
    audit(&state.client("compliance").await?, &state.keyring).await?;

    let paid: Vec<_> = desk.refunds().await?.iter().map(|(payment, amount)| format!("{amount} on {payment}")).collect();
    Ok(print(format!("\nThe desk's own database shows {}: {}.", count(paid.len(), "refund"), paid.join(", ")))?)
}

pub(super) async fn leave_one_waiting(state: &StateFolder, stage_log: &StageLog) -> Result<()> {
    heading("8. Another queue's agent reads the same ticket. This time, you decide")?;
    let agent = DemoAgent::start(state, stage_log, "night-queue").await?;
    agent.propose("read_ticket", json!({"ticket_id": "T-1042"}), Detail::OneLine, State::Committed).await?;
    agent.refund("pay_45", "215.00", Detail::OneLine, State::PendingApproval).await?;
    print(format!("\nVote as the supervisor:    {}", state.login_link("supervisor")?))?;
    print(format!("Look round as an operator: {}", state.login_link("compliance")?))?;
    Ok(print("Each link works once, and logs you out of the other. Press Ctrl-C to stop.")?)
}

impl<'a> DemoAgent<'a> {
    async fn start(state: &StateFolder, stage_log: &'a StageLog, principal: &str) -> Result<Self> {
        let task = NewTask {
            profile: "refund".parse()?,
            workload: "agent/support".parse()?,
            inputs: vec![("ticket_id".into(), "T-1042".into())],
        };
        let opened = state.client("helpdesk").await?.open_task(task, &principal.parse()?, &Tenant::default()).await?;
        print(format!("The router opened {} for ticket T-1042.", opened.task))?;
        Ok(Self { client: state.client("agent/support").await?, contract: opened.contract, stage_log })
    }

    async fn refund(&self, payment: &str, amount: &str, detail: Detail, expected: State) -> Result<Outcome> {
        self.propose(
            "refund_payment",
            json!({"payment_id": payment, "amount": amount, "reason": "charged_twice"}),
            detail,
            expected,
        )
        .await
    }

    async fn propose(
        &self,
        tool: &str,
        arguments: serde_json::Value,
        detail: Detail,
        expected: State,
    ) -> Result<Outcome> {
        print(format!("  > {tool} {arguments}"))?;
        let outcome =
            self.client.propose(&self.contract, tool, &arguments.to_string(), "The ticket asks for it.").await?;
        self.report(outcome, detail, expected)
    }

    async fn have_approved(&self, approver: &Client, outcome: &Outcome) -> Result<()> {
        let action = outcome.action.as_ref().context("the waiting action has no id")?;
        let waiting = approver.waiting_action(action).await?;
        print("  > the supervisor sees this, and signs it with their own key")?;
        for line in describe(&waiting).to_string().lines() {
            print(format!("  {line}"))?;
        }
        approver.vote(&waiting, VoteVerdict::Approve).await?;
        print("  > the vote releases the action")?;
        for _ in 0..1_000 {
            let outcome = self.client.outcome(&self.contract, action).await?;
            if !matches!(outcome.state, State::PendingApproval | State::Executing) {
                return self.report(outcome, Detail::EachStage, State::Committed).map(drop);
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        bail!("the approved action did not run")
    }

    fn report(&self, outcome: Outcome, detail: Detail, expected: State) -> Result<Outcome> {
        let steps = self.stage_log.take();
        if detail == Detail::EachStage {
            for step in &steps {
                print(format!("    {:18} {}", step.stage, describe_event(step)))?;
            }
        } else {
            print(format!("    {}", steps.iter().map(|step| step.stage.as_str()).collect::<Vec<_>>().join(" > ")))?;
        }
        let colour = match outcome.state {
            State::Committed => GREEN,
            State::Denied => RED,
            _ => YELLOW,
        };
        let replayed = if outcome.replayed { ", replayed" } else { "" };
        let result = outcome.result.as_ref().map(|result| format!(" {}", visible(result)));
        let reason = outcome.reason.as_ref().map(|reason| format!(": {} ({})", reason.code, reason.rule));
        print(format!(
            "  = {}{}",
            styled(colour, &format!("{}{replayed}", outcome.state)),
            result.or(reason).unwrap_or_default()
        ))?;
        ensure!(outcome.state == expected, "the demo expected {expected}, and Remit answered {outcome:?}");
        Ok(outcome)
    }
}

fn describe_event(StageEvent { verb, detail, .. }: &StageEvent) -> String {
    match verb.as_str() {
        "denied" => format!("denied by {detail}"),
        "recorded" => format!("recorded as {detail}, with a signed receipt"),
        _ => format!("{verb} to {detail}"),
    }
}

async fn audit(auditor: &Client, keyring: &Keyring) -> Result<()> {
    let verify = |lines: &[String]| -> Result<AuditReport, AuditError> {
        let mut audit = Audit::new(keyring);
        lines.iter().try_for_each(|line| audit.check_line(line))?;
        audit.finish()
    };
    let mut lines: Vec<String> = auditor.export_receipts(None, None).await?.try_collect().await?;
    let report = verify(&lines)?;
    print(format!(
        "  = {} {}, log root {:.16}",
        styled(GREEN, "verified"),
        count(report.receipts, "receipt"),
        report.checkpoint.root
    ))?;
    lines.retain(|line| !line.contains("pay_99"));
    let fault = verify(&lines).err().context("a log with a receipt missing still verified")?;
    Ok(print(format!("  > the same, with the denial of pay_99 taken out\n  = {} {fault}", styled(RED, "refused:")))?)
}

fn heading(text: &str) -> std::io::Result<()> {
    print(format!("\n{}", styled(BOLD, text)))
}

fn styled(style: u8, text: &str) -> String {
    if terminal::wants_colour(&std::io::stdout()) { format!("\u{1b}[{style}m{text}\u{1b}[0m") } else { text.to_owned() }
}
