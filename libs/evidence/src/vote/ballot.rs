//! Verifying and counting votes. The approval stage and the executor count with the same code.

use std::collections::BTreeSet;

use remit_types::approval::{Approval, Proof};
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::money::Money;
use remit_types::names::ActionId;
use remit_types::outcome::Denial;
use remit_types::people::{EligibleVoters, Voter};
use remit_types::refused_action::RefusedAction;
use remit_types::time::Timestamp;

use super::{NAMESPACE, VerifiedVote, Vote, VoteVerdict, quorum};
use crate::person::{PersonError, SignedByPerson, member_of_login};

/// The question that is put: this action, with this digest, needing these approvals.
#[derive(Clone, Debug)]
pub struct Ballot<'a> {
    /// The name of this deployment.
    pub deployment: &'a str,
    /// The action that is voted on.
    pub action: &'a ActionId,
    /// The digest of its summary.
    pub digest: Digest,
    /// Each of these must reach its quorum.
    pub approvals: &'a BTreeSet<Approval>,
    /// Who may vote, and with which keys.
    pub eligible_voters: EligibleVoters<'a>,
}

/// What the votes on an action come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VoteTally {
    /// Every approval has its quorum.
    Approved {
        /// When too few of the votes will be left.
        until: Timestamp,
    },
    /// An eligible voter has rejected it.
    Refused,
    /// It would be approved, if votes did not lapse.
    Lapsed,
    /// Some approval has never had its quorum.
    NoQuorum,
}

impl VoteTally {
    /// Until when the action is approved, or why it is denied.
    pub fn into_result(self) -> Result<Timestamp, Denial> {
        match self {
            Self::Approved { until } => Ok(until),
            Self::Refused => Err(Denial::approval_refused()),
            Self::Lapsed => Err(Denial::approval_expired()),
            Self::NoQuorum => Err(Denial::state_changed().with_explanation(
                "approval",
                "it lacks the votes that it now needs",
                [].into(),
            )),
        }
    }
}

impl Ballot<'_> {
    /// Checks who signed a vote, and that it is for this ballot. It does not check that they are eligible, or that it
    /// has not lapsed.
    pub fn verify(&self, signed: &SignedByPerson, now: Timestamp) -> Result<VerifiedVote, PersonError> {
        // A receipt keeps both for good, so their size is bounded.
        if signed.statement.len() + signed.signature.len() > limits::VOTE_BYTES {
            return Err(PersonError::Malformed);
        }
        let (key, vote) = signed.verify::<Vote>(NAMESPACE, self.eligible_voters.console)?;
        let (voter, proof) = self.identify(&key, signed.login.as_ref(), vote.cast_at)?;

        if vote.deployment != self.deployment || vote.action != *self.action || vote.digest != self.digest {
            return Err(PersonError::WrongTarget);
        }
        // A vote is valid for a time from when it was cast, so dating it ahead would make it last longer.
        if vote.cast_at > now + limits::CLOCK_SKEW {
            return Err(PersonError::Stale);
        }
        Ok(VerifiedVote { voter, proof, vote, signed: signed.clone() })
    }

    /// Whose `key` has signed a vote, and how that is known.
    fn identify(
        &self,
        key: &str,
        id_token: Option<&String>,
        cast_at: Timestamp,
    ) -> Result<(Voter, Proof), PersonError> {
        let login = id_token.and_then(|token| self.eligible_voters.logins.get(token));
        match self.eligible_voters.voter_with_key(key) {
            Some(Voter::Person(listed)) => {
                // Their own key has signed. A login adds the roles of their groups, but only if it is theirs and
                // current.
                if let Some(login) = login
                    && login.member.name == listed.name
                    && cast_at < login.expires_at
                {
                    return Ok((Voter::Person(login.member.clone()), Proof::Key));
                }
                Ok((Voter::Person(listed), Proof::Key))
            }
            Some(router) => Ok((router, Proof::Router)),
            None => Ok((Voter::Person(member_of_login(login, key, cast_at)?), Proof::Login)),
        }
    }

    /// Those of `signed` that verify and come from an eligible voter. A vote that is given twice is there once.
    pub fn admissible(&self, signed: &[SignedByPerson], now: Timestamp) -> Vec<VerifiedVote> {
        let mut votes: Vec<VerifiedVote> = Vec::new();
        for vote in signed.iter().filter_map(|signed| self.verify(signed, now).ok()) {
            let is_copy = votes.iter().any(|known| known.vote == vote.vote && known.voter.name() == vote.voter.name());
            if !is_copy && self.is_eligible(&vote.voter) {
                votes.push(vote);
            }
        }
        votes
    }

    /// Whether `voter` may give at least one of the approvals.
    pub fn is_eligible(&self, voter: &Voter) -> bool {
        self.approvals.iter().any(|approval| self.eligible_voters.may_approve(voter, approval))
    }

    /// Whether `voter` may give some approval that a login is not enough for.
    pub fn requires_key(&self, voter: &Voter) -> bool {
        self.approvals
            .iter()
            .any(|approval| approval.proof == Proof::Key && self.eligible_voters.may_approve(voter, approval))
    }

    /// Whether `vote` has proof enough for all that its voter can give. A refusal always has.
    pub fn has_enough_proof(&self, vote: &VerifiedVote) -> bool {
        vote.proof == Proof::Key || vote.vote.verdict == VoteVerdict::Reject || !self.requires_key(&vote.voter)
    }

    /// Whether `vote` still counts toward some approval.
    pub fn is_current(&self, vote: &VerifiedVote, now: Timestamp) -> bool {
        let counts_for = |approval: &Approval| {
            self.eligible_voters.may_approve(&vote.voter, approval) && now < vote.lapses_at(approval)
        };
        self.approvals.iter().any(counts_for)
    }

    /// Whether `vote` still counts toward every approval that its voter can give.
    pub fn is_fully_current(&self, vote: &VerifiedVote, now: Timestamp) -> bool {
        let mut own = self.approvals.iter().filter(|approval| self.eligible_voters.may_approve(&vote.voter, approval));
        own.all(|approval| now < vote.lapses_at(approval))
    }

    /// Counts the votes. One refusal by an eligible voter decides. Approvals by different roles take different people,
    /// and approvals by one role share their votes.
    pub fn tally(&self, votes: &[VerifiedVote], now: Timestamp) -> VoteTally {
        if self.refusal(votes, None).is_some() {
            return VoteTally::Refused;
        }
        let Some(until) = quorum::approved_until(self.approvals, votes, &self.eligible_voters) else {
            return VoteTally::NoQuorum;
        };
        if until <= now { VoteTally::Lapsed } else { VoteTally::Approved { until } }
    }

    /// The first refusal by an eligible voter, under the strictest approval that they could have given.
    pub fn refusal(&self, votes: &[VerifiedVote], cost: Option<Money>) -> Option<RefusedAction> {
        votes.iter().filter(|vote| vote.vote.verdict == VoteVerdict::Reject).find_map(|vote| {
            let own = self.approvals.iter().filter(|approval| self.eligible_voters.may_approve(&vote.voter, approval));
            let strictest = own.max_by_key(|approval| (approval.quorum, approval.proof))?;
            Some(RefusedAction {
                action: self.action.clone(),
                cost,
                by: Some(vote.voter.name().to_owned()),
                at: Some(vote.vote.cast_at),
                comment: vote.vote.comment.clone(),
                approval: Some(strictest.clone()),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use remit_types::approval::Approver;
    use remit_types::names::Role;
    use remit_types::people::{People, Person};
    use remit_types::time::Period;

    use super::*;
    use crate::person::PersonKey;

    const NAMES: [&str; 4] = ["ana", "ben", "cal", "ops7@corp.example"];

    fn key(name: &str) -> PersonKey {
        PersonKey::from_seed(&Digest::of("test", [name]).0)
    }

    fn minute(count: u32) -> Timestamp {
        Timestamp::from_millis(0) + Period::minutes(count)
    }

    fn vote(name: &str, verdict: VoteVerdict, change: impl FnOnce(&mut Vote)) -> SignedByPerson {
        let action = ActionId::from_serial(1);
        let digest = Digest([1; 32]);
        let mut vote = Vote {
            deployment: "prod".into(),
            action,
            digest,
            verdict,
            cast_at: minute(0),
            expires_at: minute(99),
            comment: None,
        };
        change(&mut vote);
        vote.sign(&key(name)).unwrap()
    }

    fn approve(name: &str) -> SignedByPerson {
        vote(name, VoteVerdict::Approve, |_| {})
    }

    /// Two approvers are needed. Cal has no role, and Ops7 is the principal.
    fn tally(votes: &[SignedByPerson], now: Timestamp) -> VoteTally {
        let person = |name| Person {
            roles: (name != "cal").then(Role::approver).into_iter().collect(),
            keys: vec![key(name).public().unwrap()],
            ..Person::default()
        };
        let approval = Approval {
            by: Approver::Role(Role::approver()),
            quorum: 2,
            valid_for: Period::minutes(10),
            proof: Proof::Key,
        };
        let ballot = Ballot {
            deployment: "prod",
            action: &ActionId::from_serial(1),
            digest: Digest([1; 32]),
            approvals: &[approval].into(),
            eligible_voters: EligibleVoters {
                people: &People(NAMES.map(|name| (name.parse().unwrap(), person(name))).into()),
                logins: &Default::default(),
                console: None,
                tenant: &Default::default(),
                principal: &"Ops7@Corp.example".parse().unwrap(),
                interested_principals: ["Ops7@Corp.example".parse().unwrap()].into(),
                router: &"router".parse().unwrap(),
                router_keys: Vec::new(),
            },
        };
        ballot.tally(&ballot.admissible(votes, now), now)
    }

    #[test]
    fn a_quorum_holds_until_its_votes_lapse() {
        let votes = [approve("ana"), approve("ben")];
        assert_eq!(tally(&votes, minute(9)), VoteTally::Approved { until: minute(10) });
        assert_eq!(tally(&votes, minute(10)), VoteTally::Lapsed);
    }

    #[test]
    fn only_different_people_with_the_role_count_and_never_the_principal() {
        for second in ["ana", "cal", "ops7@corp.example", "stranger"] {
            assert_eq!(tally(&[approve("ana"), approve(second)], minute(1)), VoteTally::NoQuorum, "{second}");
        }
    }

    #[test]
    fn a_vote_counts_only_for_what_it_signed() {
        let changes: [fn(&mut Vote); 4] = [
            |vote| vote.deployment = "staging".into(),
            |vote| vote.action = ActionId::from_serial(2),
            |vote| vote.digest = Digest([2; 32]),
            |vote| vote.cast_at = minute(5),
        ];
        for change in changes {
            assert_eq!(
                tally(&[approve("ana"), vote("ben", VoteVerdict::Approve, change)], minute(1)),
                VoteTally::NoQuorum
            );
        }
        let mut flipped = vote("ben", VoteVerdict::Reject, |_| {});
        flipped.statement = flipped.statement.replace("reject", "approve");
        assert_eq!(tally(&[approve("ana"), flipped], minute(1)), VoteTally::NoQuorum);
    }

    #[test]
    fn one_refusal_by_somebody_with_a_say_decides() {
        assert_eq!(tally(&[approve("ana"), vote("ben", VoteVerdict::Reject, |_| {})], minute(1)), VoteTally::Refused);
        assert_eq!(tally(&[vote("cal", VoteVerdict::Reject, |_| {})], minute(1)), VoteTally::NoQuorum);
    }
}
