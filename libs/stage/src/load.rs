//! How much one replica takes on: in all, from each caller, and for each tenant, task and system. What is over is
//! refused at once, and never queued.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use metrics::{counter, gauge};
use remit_bundle::Allowance;
use remit_contract::limits;
use tonic::Status;

use crate::Share;
use crate::pool::{Capacity, Pool, Portion, Usage};

const MINUTE: Duration = Duration::from_secs(60);

const PLACES: Capacity = Capacity {
    total: limits::CALLS_IN_FLIGHT,
    little: limits::CALLS_IN_FLIGHT / 64,
    reserve: limits::CALLS_IN_FLIGHT / 16,
};
const BYTES: Capacity = Capacity {
    total: limits::BYTES_IN_FLIGHT,
    little: limits::BYTES_IN_FLIGHT / 16,
    reserve: limits::BYTES_IN_FLIGHT / 8,
};
/// A call's place covers this much memory, so an ordinary call is never refused for its size.
const BYTES_WITH_A_PLACE: usize = 64 * 1024;
/// No call counts for more, so that the largest, with its HTTP body, gets into a replica that is idle.
const MOST_BYTES_OF_A_CALL: usize = BYTES.total / 4;

#[derive(Debug, Default)]
pub(crate) struct Load {
    places: Pool,
    /// So that agents cannot keep an operator from stopping them.
    kept_for_people: Pool,
    bytes: Pool,
    callers: Mutex<HashMap<String, Arc<CallerLoad>>>,
}

/// One call's place among those in flight.
#[derive(Debug)]
pub(crate) struct Place {
    share: Share,
    among_all: Portion,
    bytes: BytesInFlight,
    caller: Option<Charged>,
}

/// Memory that a call has been admitted with. Dropping it gives that back.
#[derive(Debug)]
pub struct BytesInFlight {
    share: Share,
    portion: Portion,
}

#[derive(Debug)]
struct CallerLoad {
    /// Its calls whose tenant is known. They are the ones that may wait long, on a system or a budget.
    for_tenants: Pool,
    others: Pool,
    rates: Mutex<Rates>,
}

/// What a call has taken of its caller's allowance.
#[derive(Debug)]
struct Charged {
    load: Arc<CallerLoad>,
    allowance: Allowance,
    opens_a_task: bool,
    among_own: Portion,
}

#[derive(Clone, Copy, Debug)]
struct Rates {
    calls: Rate,
    tasks: Rate,
}

/// When what has been taken so far will have drained away. A minute's worth may come at once.
#[derive(Clone, Copy, Debug)]
struct Rate(Instant);

impl Load {
    /// For a call of which nothing is known yet.
    pub(crate) fn take_a_place(&self, is_for_a_person: bool) -> Result<Place, Status> {
        let take_one = |pool: &Pool, most| {
            let mut portion = pool.portion();
            portion.change(Share::default(), 1, |usage| usage.total < most).then_some(portion)
        };
        let mut among_all = take_one(&self.places, PLACES.total);
        if among_all.is_none() && is_for_a_person {
            among_all = take_one(&self.kept_for_people, limits::PLACES_FOR_PEOPLE);
        }
        let among_all = among_all.ok_or_else(too_many_calls)?;
        gauge!("remit_calls_in_flight").increment(1);
        Ok(Place { share: Share::default(), among_all, bytes: self.bytes_for(Share::default()), caller: None })
    }

    /// With none taken yet.
    pub(crate) fn bytes_for(&self, share: Share) -> BytesInFlight {
        BytesInFlight { share, portion: self.bytes.portion() }
    }

    /// Takes the call from the allowance of `caller`.
    pub(crate) fn charge(
        &self,
        place: &mut Place,
        caller: String,
        allowance: Allowance,
        opens_a_task: bool,
        now: Instant,
    ) -> Result<(), Status> {
        let load = self.load_of(caller, now);
        let mut among_own = load.others.portion();
        if !among_own.change(Share::default(), 1, |usage| usage.total < allowance.calls_in_flight as usize) {
            return Err(over("calls_in_flight", allowance.calls_in_flight));
        }
        lock(&load.rates).take_one(allowance, opens_a_task, now)?;
        place.caller = Some(Charged { load, allowance, opens_a_task, among_own });
        Ok(())
    }

    fn load_of(&self, caller: String, now: Instant) -> Arc<CallerLoad> {
        let mut callers = lock(&self.callers);
        if callers.len() == callers.capacity() {
            callers.retain(|_, load| Arc::strong_count(load) > 1 || !lock(&load.rates).have_drained(now));
        }
        let fresh = || {
            let rates = Mutex::new(Rates { calls: Rate(now), tasks: Rate(now) });
            Arc::new(CallerLoad { for_tenants: Pool::default(), others: Pool::default(), rates })
        };
        callers.entry(caller).or_insert_with(fresh).clone()
    }
}

impl Place {
    pub(crate) fn share(&self) -> Share {
        self.share
    }

    /// Counts the call under `share` in this replica.
    pub(crate) fn count_under(&mut self, share: Share) -> Result<(), Status> {
        if !self.among_all.change_within(share, 1, PLACES) {
            return Err(too_many_calls());
        }
        self.share = share;
        self.bytes.share = share;
        self.bytes.grow_to(share.bytes)
    }

    /// The same, and in its caller's allowance too, once the call's tenant is known.
    pub(crate) fn assign(&mut self, share: Share) -> Result<(), Status> {
        let within_allowance = self.caller.as_mut().map_or(Ok(()), |caller| caller.assign(share));
        let assigned = within_allowance.and_then(|()| self.count_under(share));
        // One tenant's retries must not use up the rate that its workload has for all.
        if assigned.is_err()
            && let Some(caller) = self.caller.take()
        {
            lock(&caller.load.rates).give_one_back(caller.allowance, caller.opens_a_task);
        }
        assigned
    }

    pub(crate) fn grow_to(&mut self, bytes: usize) -> Result<(), Status> {
        self.bytes.grow_to(bytes)
    }

    /// For memory that later stages will need, and this one does not.
    pub(crate) fn pass_on(&mut self, bytes: usize) {
        self.share.bytes = self.share.bytes.saturating_add(bytes);
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        gauge!("remit_calls_in_flight").decrement(1);
    }
}

impl BytesInFlight {
    /// Holds `bytes` in all, unless it holds more already.
    pub fn grow_to(&mut self, bytes: usize) -> Result<(), Status> {
        let amount = bytes.saturating_sub(BYTES_WITH_A_PLACE).min(MOST_BYTES_OF_A_CALL).max(self.portion.amount());
        if amount == 0 || self.portion.change_within(self.share, amount, BYTES) {
            return Ok(());
        }
        Err(shed("bytes", "Remit has too many large calls in flight".to_owned()))
    }
}

impl Charged {
    fn assign(&mut self, share: Share) -> Result<(), Status> {
        let allowed = self.allowance.calls_in_flight as usize;
        let mut among_own = self.load.for_tenants.portion();
        if !among_own.change(share, 1, |usage| usage.total < most_in_flight(allowed, share, usage)) {
            return Err(over("calls_in_flight", self.allowance.calls_in_flight));
        }
        self.among_own = among_own;
        Ok(())
    }
}

/// A workload may serve many tenants, and one of them may have filled its allowance. So a tenant with few calls may go
/// half over it, and as far again for a system with few calls. A workload with one tenant gets just what is allowed.
fn most_in_flight(allowed: usize, share: Share, usage: &Usage) -> usize {
    let has_few = |holder| usage.of(holder) < allowed.div_ceil(8);
    match (has_few(share.tenant), has_few(share.system)) {
        (false, _) => allowed,
        (true, false) => allowed + allowed.div_ceil(2),
        (true, true) => allowed + 2 * allowed.div_ceil(2),
    }
}

impl Rates {
    fn take_one(&mut self, allowance: Allowance, opens_a_task: bool, now: Instant) -> Result<(), Status> {
        let Allowance { calls_per_minute, tasks_per_minute, .. } = allowance;
        let calls =
            self.calls.after_one(calls_per_minute, now).ok_or_else(|| over("calls_per_minute", calls_per_minute))?;
        if opens_a_task {
            let tasks = self.tasks.after_one(tasks_per_minute, now);
            self.tasks = tasks.ok_or_else(|| over("tasks_per_minute", tasks_per_minute))?;
        }
        self.calls = calls;
        Ok(())
    }

    fn give_one_back(&mut self, allowance: Allowance, opened_a_task: bool) {
        self.calls = self.calls.before_one(allowance.calls_per_minute);
        if opened_a_task {
            self.tasks = self.tasks.before_one(allowance.tasks_per_minute);
        }
    }

    fn have_drained(&self, now: Instant) -> bool {
        self.calls.0.max(self.tasks.0) <= now
    }
}

impl Rate {
    fn after_one(self, per_minute: u32, now: Instant) -> Option<Self> {
        let drained_at = self.0.max(now) + MINUTE.checked_div(per_minute)?;
        (drained_at <= now + MINUTE).then_some(Self(drained_at))
    }

    fn before_one(self, per_minute: u32) -> Self {
        MINUTE.checked_div(per_minute).and_then(|one| self.0.checked_sub(one)).map_or(self, Self)
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn too_many_calls() -> Status {
    shed("overload", "Remit has too many calls in flight".to_owned())
}

fn over(limit: &'static str, most: u32) -> Status {
    shed(limit, format!("you are over your `{limit}`, which is {most}"))
}

fn shed(limit: &'static str, problem: String) -> Status {
    counter!("remit_shed_calls_total", "limit" => limit).increment(1);
    Status::resource_exhausted(problem + ". Nothing was done. Send it again shortly")
}

#[cfg(test)]
mod tests {
    use remit_contract::TaskId;

    use super::*;

    const ALLOWANCE: Allowance = Allowance { calls_in_flight: 2, calls_per_minute: 6, tasks_per_minute: 3 };

    fn call(load: &Load, caller: &str, opens_a_task: bool, now: Instant) -> Option<Place> {
        let mut place = load.take_a_place(false).ok()?;
        load.charge(&mut place, caller.to_owned(), ALLOWANCE, opens_a_task, now).ok().map(|()| place)
    }

    fn share(tenant: &str, task: u128, system: &str, arguments: &str) -> Share {
        let system = system.parse().unwrap();
        Share::of_proposal(&tenant.parse().unwrap(), &TaskId::from_serial(task), Some(&system), arguments)
    }

    /// As a stage behind the intake takes it.
    fn forwarded(load: &Load, share: Share) -> Option<Place> {
        let mut place = load.take_a_place(false).ok()?;
        place.count_under(Share::from_header(&share.to_header()?)?).ok().map(|()| place)
    }

    /// As the intake takes it.
    fn proposed(load: &Load, allowance: Allowance, share: Share) -> Option<Place> {
        let mut place = load.take_a_place(false).ok()?;
        load.charge(&mut place, "agent".to_owned(), allowance, false, Instant::now()).ok()?;
        place.assign(share).ok().map(|()| place)
    }

    fn flood(take: impl FnMut(u128) -> Option<Place>) -> Vec<Place> {
        (0..2_000).filter_map(take).collect()
    }

    #[test]
    fn a_caller_has_its_own_places_and_gets_each_back() {
        let load = Load::default();
        let now = Instant::now();
        let mut held = Vec::from_iter((0..3).filter_map(|_| call(&load, "busy", false, now)));
        assert_eq!(held.len(), 2);
        assert!(call(&load, "other", false, now).is_some());
        held.pop();
        assert!(call(&load, "busy", false, now).is_some());
    }

    #[test]
    fn a_minutes_worth_comes_at_once_and_then_only_at_the_rate() {
        let load = Load::default();
        let start = Instant::now();
        let taken = |opens, seconds| {
            (0..9).filter_map(|_| call(&load, "a", opens, start + Duration::from_secs(seconds))).count()
        };
        assert_eq!([taken(true, 0), taken(false, 0), taken(false, 20), taken(true, 3_600)], [3, 3, 2, 3]);
    }

    #[test]
    fn a_replica_sheds_what_is_over_its_own_limit_and_still_takes_people() {
        let load = Load::default();
        let held = flood(|_| load.take_a_place(false).ok());
        assert_eq!(held.len(), limits::CALLS_IN_FLIGHT);
        assert!(load.take_a_place(true).is_ok());
    }

    #[test]
    fn no_task_tenant_or_system_takes_every_place() {
        let load = Load::default();
        let of_one_task = flood(|_| forwarded(&load, share("a", 0, "hung", "{}")));
        let of_its_tenant = flood(|task| forwarded(&load, share("a", task, "hung", "{}")));
        let of_its_system = flood(|task| forwarded(&load, share(&format!("t{task}"), task + 5_000, "hung", "{}")));
        assert_eq!([of_one_task.len(), of_its_tenant.len(), of_its_system.len()], [768, 64, 128]);
        assert!(forwarded(&load, share("b", 9_000, "well", "{}")).is_some());
    }

    #[test]
    fn a_tenant_that_fills_its_workloads_allowance_and_retries_keeps_no_other_out() {
        let load = Load::default();
        let allowance = Allowance { calls_per_minute: 500, ..Allowance::default() };
        let of_one_tenant = flood(|task| proposed(&load, allowance, share("a", task, "hung", "{}")));
        assert_eq!(of_one_tenant.len(), 256);
        let of_its_system = flood(|task| proposed(&load, allowance, share(&format!("t{task}"), task, "hung", "{}")));
        assert_eq!(of_its_system.len(), 128);
        assert!(proposed(&load, allowance, share("b", 9_000, "well", "{}")).is_some());
    }

    #[test]
    fn large_calls_are_admitted_by_what_they_take_once_parsed() {
        let text = format!(r#"{{"note": "{}"}}"#, "x".repeat(240_000));
        let zeros = format!(r#"{{"list": [{}0]}}"#, "0,".repeat(120_000));
        for (arguments, admitted) in [(&text, 11), (&zeros, 2)] {
            let load = Load::default();
            let large = share("a", 0, "shop", arguments);
            let held = flood(|_| forwarded(&load, large));
            assert_eq!(held.len(), admitted);
            assert!(forwarded(&load, share("a", 0, "shop", "{}")).is_some());
            assert!(forwarded(&load, share("b", 1, "shop", &text)).is_some());
            drop(held);
            assert_eq!(flood(|_| forwarded(&load, large)).len(), admitted);
        }
    }
}
