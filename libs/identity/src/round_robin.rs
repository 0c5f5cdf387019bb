//! Which addresses a service's replicas have, and whose turn it is. Nothing here touches the network.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::net::SocketAddr;

/// Each `HOST:PORT` of a service, and the addresses that it last resolved to.
#[derive(Debug)]
pub(crate) struct ResolvedHosts(Vec<(String, Vec<SocketAddr>)>);

/// The replicas in the order of their turns, each with its connection `C` once one has been begun.
#[derive(Debug)]
pub(crate) struct RoundRobin<C>(VecDeque<(SocketAddr, Option<C>)>);

impl ResolvedHosts {
    pub(crate) fn new(names: Vec<String>) -> Self {
        Self(names.into_iter().map(|name| (name, Vec::new())).collect())
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    /// Takes one answer for each of [`Self::names`], and returns the last error. A name that could not be resolved
    /// keeps the addresses that it had, so that an outage of DNS cuts off no replica.
    pub(crate) fn update(&mut self, answers: Vec<io::Result<impl Iterator<Item = SocketAddr>>>) -> io::Result<()> {
        let mut result = Ok(());
        for ((name, addresses), answer) in self.0.iter_mut().zip(answers) {
            match answer {
                Ok(found) => *addresses = found.collect(),
                Err(error) => result = Err(io::Error::new(error.kind(), format!("{name}: {error}"))),
            }
        }
        result
    }

    /// Each address once, however many names lead to it.
    pub(crate) fn addresses(&self) -> BTreeSet<SocketAddr> {
        self.0.iter().flat_map(|(_, addresses)| addresses).copied().collect()
    }
}

impl<C> RoundRobin<C> {
    pub(crate) fn new() -> Self {
        Self(VecDeque::new())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A replica that is still among `addresses` keeps its connection and its turn. New ones go last.
    pub(crate) fn set_addresses(&mut self, mut addresses: BTreeSet<SocketAddr>) {
        self.0.retain(|(address, _)| addresses.remove(address));
        self.0.extend(addresses.into_iter().map(|address| (address, None)));
    }

    /// Calls `begin` for each replica that has no connection, or one that `is_over`.
    pub(crate) fn renew(&mut self, is_over: impl Fn(&C) -> bool, begin: impl Fn(SocketAddr) -> C) {
        for (address, connection) in &mut self.0 {
            if connection.as_ref().is_none_or(&is_over) {
                *connection = Some(begin(*address));
            }
        }
    }

    pub(crate) fn connections(&self) -> impl Iterator<Item = &C> {
        self.0.iter().filter_map(|(_, connection)| connection.as_ref())
    }

    /// What `if_open` gives for the first replica in turn that is open. That one goes last, with any that were skipped.
    pub(crate) fn next<T>(&mut self, if_open: impl Fn(&C) -> Option<T>) -> Option<T> {
        for (position, (_, connection)) in self.0.iter().enumerate() {
            if let Some(open) = connection.as_ref().and_then(&if_open) {
                self.0.rotate_left(position + 1);
                return Some(open);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(ports: &[u16]) -> BTreeSet<SocketAddr> {
        ports.iter().map(|port| SocketAddr::from(([127, 0, 0, 1], *port))).collect()
    }

    /// Replicas whose "connection" is their port.
    fn replicas(ports: &[u16]) -> RoundRobin<u16> {
        let mut replicas = RoundRobin::new();
        replicas.set_addresses(addresses(ports));
        replicas.renew(|_| false, |address| address.port());
        replicas
    }

    /// Which replica each of `calls` goes to.
    fn send(replicas: &mut RoundRobin<u16>, calls: usize, down: &[u16]) -> Vec<u16> {
        let if_open = |port: &u16| if down.contains(port) { None } else { Some(*port) };
        (0..calls).filter_map(|_| replicas.next(if_open)).collect()
    }

    #[test]
    fn calls_go_in_turn_to_the_replicas_that_are_up() {
        for (ports, down, expected) in [
            (&[1, 2, 3][..], &[][..], &[1, 2, 3, 1, 2, 3][..]),
            (&[1, 2, 3], &[1], &[2, 3, 2, 3, 2, 3]),
            (&[1, 2, 3], &[2], &[1, 3, 1, 3, 1, 3]),
            (&[1, 2, 3], &[1, 3], &[2, 2, 2, 2, 2, 2]),
            (&[1, 2, 3], &[1, 2, 3], &[]),
            (&[], &[], &[]),
        ] {
            assert_eq!(send(&mut replicas(ports), 6, down), expected, "{ports:?} with {down:?} down");
        }
    }

    #[test]
    fn a_replica_that_comes_back_gets_its_turn_again() {
        let mut replicas = replicas(&[1, 2, 3]);
        assert_eq!(send(&mut replicas, 2, &[2]), [1, 3]);
        assert_eq!(send(&mut replicas, 3, &[]), [1, 2, 3]);
    }

    #[test]
    fn new_addresses_leave_the_other_replicas_their_connections_and_turns() {
        // A new connection is its port plus 100. Replica 1 has just had a call.
        for (ports, expected) in [
            (&[1, 2, 3][..], [2, 3, 1, 2]),
            (&[1, 2, 3, 4], [2, 3, 1, 104]),
            (&[1, 3], [3, 1, 3, 1]),
            (&[4, 5], [104, 105, 104, 105]),
        ] {
            let mut replicas = replicas(&[1, 2, 3]);
            send(&mut replicas, 1, &[]);
            replicas.set_addresses(addresses(ports));
            replicas.renew(|_| false, |address| address.port() + 100);
            assert_eq!(send(&mut replicas, 4, &[]), expected, "{ports:?}");
        }
    }

    #[test]
    fn only_a_connection_that_is_over_is_begun_again() {
        let mut replicas = replicas(&[1, 2, 3]);
        replicas.renew(|port| *port == 2, |address| address.port() + 100);
        assert_eq!(send(&mut replicas, 3, &[]), [1, 102, 3]);
    }

    #[test]
    fn a_name_that_cannot_be_resolved_keeps_its_addresses() {
        let found = |ports: &[u16]| Ok(addresses(ports).into_iter());
        let failed = || Err(io::Error::other("no answer"));
        let mut hosts = ResolvedHosts::new(vec!["a:1".to_owned(), "b:1".to_owned()]);
        for (answers, ports, error) in [
            ([failed(), found(&[3])], &[3][..], Some("a:1: no answer")),
            ([found(&[1, 2]), found(&[2, 3])], &[1, 2, 3], None),
            ([found(&[4]), failed()], &[2, 3, 4], Some("b:1: no answer")),
            ([found(&[4]), found(&[])], &[4], None),
        ] {
            let result = hosts.update(answers.into());
            assert_eq!(result.err().map(|error| error.to_string()).as_deref(), error);
            assert_eq!(hosts.addresses(), addresses(ports));
        }
    }
}
