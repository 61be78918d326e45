//! The port, and the limits on connections to it.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::error::{Error, ErrorKind, Result};

/// Further connections wait until one of these ends. A page's socket is not counted here.
const MAX_CONNECTIONS: usize = 128;
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// A connection on which no whole request begins in this time is closed, so that idle ones keep nobody out.
const HEAD_DEADLINE: Duration = Duration::from_secs(10);

/// Listens on the port that the user asked for, or else on the last one if it is free, or else on any.
/// The browser keeps what was typed while no server ran under the port, so the same one finds it again.
pub async fn bind(asked: Option<u16>, last: Option<u16>) -> Result<(TcpListener, u16)> {
    if asked.is_none()
        && let Some(last) = last
        && let Ok(bound) = listen_on(last).await
    {
        return Ok(bound);
    }
    let port = asked.unwrap_or(0);
    listen_on(port).await.map_err(|why| {
        Error::new(
            ErrorKind::Network,
            format!("Cannot listen on port {port} of 127.0.0.1 ({why})"),
            "choose another with --port, or leave that out",
        )
    })
}

async fn listen_on(port: u16) -> io::Result<(TcpListener, u16)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}

pub async fn serve(mut listener: TcpListener, router: Router) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            (stream, _) = axum::serve::Listener::accept(&mut listener), if connections.len() < MAX_CONNECTIONS => {
                connections.spawn(serve_connection(stream, router.clone()));
            }
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn serve_connection(stream: TcpStream, router: Router) {
    // Without this, the end of a reply can wait 40 ms for the browser's acknowledgement.
    stream.set_nodelay(true).ok();
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_DEADLINE)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
        .with_upgrades();
    // A failure here is the browser's going away, or a request that is not HTTP.
    connection.await.ok();
}
