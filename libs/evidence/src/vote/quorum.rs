//! Whether some votes fill every quorum at once.
//!
//! Each role has as many seats as its largest quorum, and a person takes one seat. Somebody with two roles may have to
//! move to make room for another, so this is a bipartite matching, and the order of the votes makes no difference.

use std::collections::{BTreeMap, BTreeSet};

use remit_types::approval::{Approval, Approver};
use remit_types::people::EligibleVoters;
use remit_types::time::Timestamp;

use super::VerifiedVote;

/// Who could take one seat, and until when. A person is the index of their first vote.
type Candidates = Vec<(usize, Timestamp)>;

/// When too few of `votes` will be left for `approvals`. `None` if there never were enough.
pub(super) fn approved_until(
    approvals: &BTreeSet<Approval>,
    votes: &[VerifiedVote],
    eligible_voters: &EligibleVoters<'_>,
) -> Option<Timestamp> {
    let mut seats: BTreeMap<(&Approver, u32), Vec<&Approval>> = BTreeMap::new();
    for approval in approvals {
        if approval.quorum == 0 || usize::try_from(approval.quorum).ok()? > votes.len() {
            return None;
        }
        for seat in 0..approval.quorum {
            seats.entry((&approval.by, seat)).or_default().push(approval);
        }
    }
    latest_filled(&Vec::from_iter(seats.values().map(|approvals| candidates(approvals, votes, eligible_voters))))
}

/// Those whose vote counts toward each of the approvals that share a seat.
fn candidates(approvals: &[&Approval], votes: &[VerifiedVote], eligible_voters: &EligibleVoters<'_>) -> Candidates {
    let candidate = |vote: &VerifiedVote| {
        let counts =
            |approval: &&Approval| vote.proof >= approval.proof && eligible_voters.may_approve(&vote.voter, approval);
        if !approvals.iter().all(counts) {
            return None;
        }
        let person = votes.iter().position(|first| first.voter.is_same_as(&vote.voter))?;
        Some((person, approvals.iter().map(|approval| vote.lapses_at(approval)).min()?))
    };
    votes.iter().filter_map(candidate).collect()
}

/// The latest time until which every seat can stay filled.
fn latest_filled(seats: &[Candidates]) -> Option<Timestamp> {
    let times: BTreeSet<_> = seats.iter().flatten().map(|(_, until)| *until).chain([Timestamp::never()]).collect();
    let times = Vec::from_iter(times);
    let filled = times.partition_point(|time| can_fill(seats, *time));
    times.get(filled.checked_sub(1)?).copied()
}

fn can_fill(seats: &[Candidates], until: Timestamp) -> bool {
    let mut seated = BTreeMap::new();
    seats.iter().all(|seat| fill(seat, until, &mut seated, &mut BTreeSet::new()))
}

/// Gives `seat` to somebody who has none, or whose own seat somebody else can take.
fn fill<'a>(
    seat: &'a Candidates,
    until: Timestamp,
    seated: &mut BTreeMap<usize, &'a Candidates>,
    asked: &mut BTreeSet<usize>,
) -> bool {
    for (person, lapses_at) in seat {
        if *lapses_at < until || !asked.insert(*person) {
            continue;
        }
        if seated.get(person).copied().is_none_or(|own| fill(own, until, seated, asked)) {
            seated.insert(*person, seat);
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn until(seats: &[&[(usize, i64)]]) -> Option<i64> {
        let timed = |seat: &&[(usize, i64)]| seat.iter().map(|(who, at)| (*who, Timestamp::from_millis(*at))).collect();
        latest_filled(&Vec::from_iter(seats.iter().map(timed))).map(Timestamp::millis)
    }

    #[test]
    fn one_person_takes_one_seat_and_moves_to_make_room() {
        assert_eq!(until(&[&[(0, 9)], &[(0, 9)]]), None);
        assert_eq!(until(&[&[(0, 9), (1, 9)], &[(0, 9)]]), Some(9));
        assert_eq!(until(&[&[(0, 9), (1, 9)], &[(1, 9), (2, 9)], &[(0, 9)]]), Some(9));
        assert_eq!(until(&[&[(0, 9), (1, 9), (2, 9)], &[(0, 9)], &[(0, 9)]]), None);
    }

    #[test]
    fn the_seating_that_lasts_longest_counts() {
        assert_eq!(until(&[&[(0, 9), (1, 7)], &[(0, 8), (1, 2)]]), Some(7));
        assert_eq!(until(&[]), Some(Timestamp::never().millis()));
    }
}
