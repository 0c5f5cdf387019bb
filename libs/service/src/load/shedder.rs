//! How much one replica takes on: in all, from each caller, and for each tenant, task and system. What is over is
//! refused at once, and never queued.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use metrics::{counter, gauge};
use remit_config::caller_limits::CallerLimits;
use remit_types::limits;
use tonic::Status;

use super::pool::{PoolCapacity, PoolPermit, PoolUsage, UsagePool};
use super::share::LoadShare;

const MINUTE: Duration = Duration::from_secs(60);

const CALL_CAPACITY: PoolCapacity = PoolCapacity {
    total: limits::CALLS_IN_FLIGHT,
    busy_above: limits::CALLS_IN_FLIGHT / 64,
    reserve: limits::CALLS_IN_FLIGHT / 16,
};
const MEMORY_CAPACITY: PoolCapacity = PoolCapacity {
    total: limits::BYTES_IN_FLIGHT,
    busy_above: limits::BYTES_IN_FLIGHT / 16,
    reserve: limits::BYTES_IN_FLIGHT / 8,
};
/// A call's permit covers this much memory, so an ordinary call is never refused for its size.
const FREE_BYTES_PER_CALL: usize = 64 * 1024;
/// No call counts for more, so that the largest, with its HTTP body, gets into a replica that is idle.
const MAX_BYTES_PER_CALL: usize = MEMORY_CAPACITY.total / 4;

/// Counts the calls and the memory in flight on one replica, and refuses what is over a limit.
#[derive(Debug, Default)]
pub(crate) struct LoadShedder {
    calls: UsagePool,
    /// So that agents cannot keep an operator from stopping them.
    reserved_for_people: UsagePool,
    memory: UsagePool,
    callers: Mutex<HashMap<String, Arc<CallerLoad>>>,
}

/// What one call in flight holds of the replica's limits. Dropping it gives that back.
#[derive(Debug)]
pub(crate) struct CallPermit {
    share: LoadShare,
    slot: PoolPermit,
    memory: MemoryPermit,
    caller: Option<CallerPermit>,
}

/// Memory that a call has been admitted with. Dropping it gives that back.
#[derive(Debug)]
pub struct MemoryPermit {
    share: LoadShare,
    permit: PoolPermit,
}

/// What one caller has in flight, and its rates.
#[derive(Debug)]
struct CallerLoad {
    /// Its calls whose tenant is known. They are the ones that may wait long, on a system or a budget.
    for_tenants: UsagePool,
    others: UsagePool,
    rates: Mutex<CallerRates>,
}

/// What a call has taken of its caller's allowance.
#[derive(Debug)]
struct CallerPermit {
    load: Arc<CallerLoad>,
    allowance: CallerLimits,
    opens_a_task: bool,
    slot: PoolPermit,
}

#[derive(Clone, Copy, Debug)]
struct CallerRates {
    calls: LeakyBucket,
    tasks: LeakyBucket,
}

/// A rate limit, held as the instant at which all that was taken will have drained. A minute's worth may come at once.
#[derive(Clone, Copy, Debug)]
struct LeakyBucket(Instant);

impl LoadShedder {
    /// A permit for a call whose caller is not known yet.
    pub(crate) fn acquire(&self, is_for_a_person: bool) -> Result<CallPermit, Status> {
        let take_one = |pool: &UsagePool, max| {
            let mut permit = pool.empty_permit();
            permit.try_resize(LoadShare::default(), 1, |usage| usage.total < max).then_some(permit)
        };
        let mut slot = take_one(&self.calls, CALL_CAPACITY.total);
        if slot.is_none() && is_for_a_person {
            slot = take_one(&self.reserved_for_people, limits::CALLS_RESERVED_FOR_PEOPLE);
        }
        let slot = slot.ok_or_else(too_many_calls)?;
        gauge!("remit_calls_in_flight").increment(1);
        Ok(CallPermit {
            share: LoadShare::default(),
            slot,
            memory: self.memory_permit(LoadShare::default()),
            caller: None,
        })
    }

    /// A permit that holds no memory yet.
    pub(crate) fn memory_permit(&self, share: LoadShare) -> MemoryPermit {
        MemoryPermit { share, permit: self.memory.empty_permit() }
    }

    /// Takes the call from the allowance of `caller`.
    pub(crate) fn charge(
        &self,
        permit: &mut CallPermit,
        caller: String,
        allowance: CallerLimits,
        opens_a_task: bool,
        now: Instant,
    ) -> Result<(), Status> {
        let load = self.caller_load(caller, now);
        let mut slot = load.others.empty_permit();
        if !slot.try_resize(LoadShare::default(), 1, |usage| usage.total < allowance.calls_in_flight as usize) {
            return Err(over_allowance("calls_in_flight", allowance.calls_in_flight));
        }
        lock(&load.rates).take_one(allowance, opens_a_task, now)?;
        permit.caller = Some(CallerPermit { load, allowance, opens_a_task, slot });
        Ok(())
    }

    fn caller_load(&self, caller: String, now: Instant) -> Arc<CallerLoad> {
        let mut callers = lock(&self.callers);
        if callers.len() == callers.capacity() {
            callers.retain(|_, load| Arc::strong_count(load) > 1 || !lock(&load.rates).have_drained(now));
        }
        let fresh = || {
            let rates = Mutex::new(CallerRates { calls: LeakyBucket(now), tasks: LeakyBucket(now) });
            Arc::new(CallerLoad { for_tenants: UsagePool::default(), others: UsagePool::default(), rates })
        };
        callers.entry(caller).or_insert_with(fresh).clone()
    }
}

impl CallPermit {
    pub(crate) fn share(&self) -> LoadShare {
        self.share
    }

    /// Counts the call under `share` in this replica.
    pub(crate) fn count_under(&mut self, share: LoadShare) -> Result<(), Status> {
        if !self.slot.try_resize_within(share, 1, CALL_CAPACITY) {
            return Err(too_many_calls());
        }
        self.share = share;
        self.memory.share = share;
        self.memory.grow_to(share.bytes)
    }

    /// Counts the call under `share` in this replica and in its caller's allowance, once the call's tenant is known.
    pub(crate) fn assign(&mut self, share: LoadShare) -> Result<(), Status> {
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

    pub(crate) fn reserve_bytes(&mut self, bytes: usize) -> Result<(), Status> {
        self.memory.grow_to(bytes)
    }

    /// For memory that later stages will need, and this one does not.
    pub(crate) fn add_downstream_bytes(&mut self, bytes: usize) {
        self.share.bytes = self.share.bytes.saturating_add(bytes);
    }
}

impl Drop for CallPermit {
    fn drop(&mut self) {
        gauge!("remit_calls_in_flight").decrement(1);
    }
}

impl MemoryPermit {
    /// Holds `bytes` in all, unless it holds more already.
    pub fn grow_to(&mut self, bytes: usize) -> Result<(), Status> {
        let amount = bytes.saturating_sub(FREE_BYTES_PER_CALL).min(MAX_BYTES_PER_CALL).max(self.permit.amount());
        if amount == 0 || self.permit.try_resize_within(self.share, amount, MEMORY_CAPACITY) {
            return Ok(());
        }
        Err(shed("bytes", "Remit has too many large calls in flight".to_owned()))
    }
}

impl CallerPermit {
    fn assign(&mut self, share: LoadShare) -> Result<(), Status> {
        let allowed = self.allowance.calls_in_flight as usize;
        let mut slot = self.load.for_tenants.empty_permit();
        if !slot.try_resize(share, 1, |usage| usage.total < max_in_flight(allowed, share, usage)) {
            return Err(over_allowance("calls_in_flight", self.allowance.calls_in_flight));
        }
        self.slot = slot;
        Ok(())
    }
}

/// A workload may serve many tenants, and one of them may have filled its allowance. So a tenant with few calls may go
/// half over it, and as far again for a system with few calls. A workload with one tenant gets just what is allowed.
fn max_in_flight(allowed: usize, share: LoadShare, usage: &PoolUsage) -> usize {
    let has_few = |holder| usage.held_by(holder) < allowed.div_ceil(8);
    match (has_few(share.tenant), has_few(share.system)) {
        (false, _) => allowed,
        (true, false) => allowed + allowed.div_ceil(2),
        (true, true) => allowed + 2 * allowed.div_ceil(2),
    }
}

impl CallerRates {
    fn take_one(&mut self, allowance: CallerLimits, opens_a_task: bool, now: Instant) -> Result<(), Status> {
        let CallerLimits { calls_per_minute, tasks_per_minute, .. } = allowance;
        let calls = self
            .calls
            .after_one(calls_per_minute, now)
            .ok_or_else(|| over_allowance("calls_per_minute", calls_per_minute))?;
        if opens_a_task {
            let tasks = self.tasks.after_one(tasks_per_minute, now);
            self.tasks = tasks.ok_or_else(|| over_allowance("tasks_per_minute", tasks_per_minute))?;
        }
        self.calls = calls;
        Ok(())
    }

    fn give_one_back(&mut self, allowance: CallerLimits, opened_a_task: bool) {
        self.calls = self.calls.before_one(allowance.calls_per_minute);
        if opened_a_task {
            self.tasks = self.tasks.before_one(allowance.tasks_per_minute);
        }
    }

    fn have_drained(&self, now: Instant) -> bool {
        self.calls.0.max(self.tasks.0) <= now
    }
}

impl LeakyBucket {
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

fn over_allowance(limit: &'static str, max: u32) -> Status {
    if max == 0 {
        counter!("remit_shed_calls_total", "limit" => limit).increment(1);
        return Status::permission_denied(format!("your `{limit}` is 0, which allows nothing. Tell an operator"));
    }
    shed(limit, format!("you are over your `{limit}`, which is {max}"))
}

fn shed(limit: &'static str, problem: String) -> Status {
    counter!("remit_shed_calls_total", "limit" => limit).increment(1);
    Status::resource_exhausted(problem + ". Nothing was done. Send it again shortly")
}

#[cfg(test)]
mod tests {
    use remit_types::names::TaskId;

    use super::*;

    const ALLOWANCE: CallerLimits = CallerLimits { calls_in_flight: 2, calls_per_minute: 6, tasks_per_minute: 3 };

    fn call(load: &LoadShedder, caller: &str, opens_a_task: bool, now: Instant) -> Option<CallPermit> {
        let mut permit = load.acquire(false).ok()?;
        load.charge(&mut permit, caller.to_owned(), ALLOWANCE, opens_a_task, now).ok().map(|()| permit)
    }

    fn share(tenant: &str, task: u128, system: &str, arguments: &str) -> LoadShare {
        let system = system.parse().unwrap();
        LoadShare::of_proposal(&tenant.parse().unwrap(), &TaskId::from_serial(task), Some(&system), arguments)
    }

    /// As a stage behind the intake takes it.
    fn forwarded(load: &LoadShedder, share: LoadShare) -> Option<CallPermit> {
        let mut permit = load.acquire(false).ok()?;
        permit.count_under(LoadShare::from_header(&share.to_header()?)?).ok().map(|()| permit)
    }

    /// As the intake takes it.
    fn proposed(load: &LoadShedder, allowance: CallerLimits, share: LoadShare) -> Option<CallPermit> {
        let mut permit = load.acquire(false).ok()?;
        load.charge(&mut permit, "agent".to_owned(), allowance, false, Instant::now()).ok()?;
        permit.assign(share).ok().map(|()| permit)
    }

    fn flood(take: impl FnMut(u128) -> Option<CallPermit>) -> Vec<CallPermit> {
        (0..2_000).filter_map(take).collect()
    }

    #[test]
    fn only_an_allowance_that_can_have_room_invites_another_try() {
        for (max, code) in [(1, tonic::Code::ResourceExhausted), (0, tonic::Code::PermissionDenied)] {
            let status = over_allowance("tasks_per_minute", max);
            assert_eq!(status.code(), code);
            assert_eq!(status.message().contains("again"), max > 0, "{status}");
        }
    }

    #[test]
    fn a_caller_has_its_own_places_and_gets_each_back() {
        let load = LoadShedder::default();
        let now = Instant::now();
        let mut held = Vec::from_iter((0..3).filter_map(|_| call(&load, "busy", false, now)));
        assert_eq!(held.len(), 2);
        assert!(call(&load, "other", false, now).is_some());
        held.pop();
        assert!(call(&load, "busy", false, now).is_some());
    }

    #[test]
    fn a_minutes_worth_comes_at_once_and_then_only_at_the_rate() {
        let load = LoadShedder::default();
        let start = Instant::now();
        let taken = |opens, seconds| {
            (0..9).filter_map(|_| call(&load, "a", opens, start + Duration::from_secs(seconds))).count()
        };
        assert_eq!([taken(true, 0), taken(false, 0), taken(false, 20), taken(true, 3_600)], [3, 3, 2, 3]);
    }

    #[test]
    fn a_replica_sheds_what_is_over_its_own_limit_and_still_takes_people() {
        let load = LoadShedder::default();
        let held = flood(|_| load.acquire(false).ok());
        assert_eq!(held.len(), limits::CALLS_IN_FLIGHT);
        assert!(load.acquire(true).is_ok());
    }

    #[test]
    fn no_task_tenant_or_system_takes_every_place() {
        let load = LoadShedder::default();
        let of_one_task = flood(|_| forwarded(&load, share("a", 0, "hung", "{}")));
        let of_its_tenant = flood(|task| forwarded(&load, share("a", task, "hung", "{}")));
        let of_its_system = flood(|task| forwarded(&load, share(&format!("t{task}"), task + 5_000, "hung", "{}")));
        assert_eq!([of_one_task.len(), of_its_tenant.len(), of_its_system.len()], [768, 64, 128]);
        assert!(forwarded(&load, share("b", 9_000, "well", "{}")).is_some());
    }

    #[test]
    fn a_tenant_that_fills_its_workloads_allowance_and_retries_keeps_no_other_out() {
        let load = LoadShedder::default();
        let allowance = CallerLimits { calls_per_minute: 500, ..CallerLimits::default() };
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
            let load = LoadShedder::default();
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
