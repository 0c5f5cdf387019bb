//! Ports and servers on loopback.

use std::net::SocketAddr;

use tokio::net::TcpListener;

/// Serves HTTP on a loopback port that the system picks, until the test ends.
pub(crate) async fn serve_http(routes: axum::Router) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, routes).into_future());
    address
}

/// A loopback address that was free a moment ago, for a program that cannot report the port that it was given.
pub(crate) fn free_address() -> SocketAddr {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}
