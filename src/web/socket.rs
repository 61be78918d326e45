//! The transport that a page's scripts use: JSON-RPC on a WebSocket, a message to a frame.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket};
use axum::extract::{Query, State, WebSocketUpgrade};
use axum::response::Response;
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use tokio::sync::mpsc;

use super::site::WebSite;
use super::tabs::BrowserTab;
use crate::protocol::MethodCall;
use crate::server::{Connection, OutboundMessage};

pub const MAX_MESSAGE_BYTES: usize = 1024 * 1024;
const MESSAGES_BUFFERED: usize = 64;
const CLOSING_TIME: Duration = Duration::from_secs(5);

/// The code with which a socket is closed if trying again would not help. `daemon.js` shows the reason.
const CLOSED_FOR_GOOD: u16 = 4000;

#[derive(Deserialize)]
pub struct SocketQuery {
    tab: String,
}

pub async fn upgrade(
    State(site): State<Arc<WebSite>>,
    Query(query): Query<SocketQuery>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.max_message_size(MAX_MESSAGE_BYTES).on_upgrade(async move |mut socket| {
        match site.tabs.connect(&query.tab) {
            Ok(tab) => {
                serve(&site, &tab, socket).await;
                site.tabs.disconnect(&tab);
            }
            Err(error) => {
                let frame = CloseFrame { code: CLOSED_FOR_GOOD, reason: error.to_string().into() };
                socket.send(Message::Close(Some(frame))).await.ok();
                // Dropped with a message unread, the connection is reset and the page may never get
                // the reason.
                let until_closed = async { while let Some(Ok(_)) = socket.recv().await {} };
                tokio::time::timeout(CLOSING_TIME, until_closed).await.ok();
            }
        }
    })
}

async fn serve(site: &WebSite, tab: &BrowserTab, socket: WebSocket) {
    // A page that connects again has missed events, and knows to read everything anew.
    let kept_events = tab.first_events.lock().take();
    let events = kept_events.unwrap_or_else(|| site.app.events.subscribe(&tab.client));
    let call = MethodCall { app: Arc::clone(&site.app), client: Arc::clone(&tab.client) };
    let connection =
        Connection::guarded(call, events, Arc::clone(&site.methods), site.permissions.clone());

    let (mut to_page, mut from_page) = socket.split();
    let (frames, incoming) = mpsc::channel(MESSAGES_BUFFERED);
    let (outgoing, mut messages) = mpsc::channel::<OutboundMessage>(MESSAGES_BUFFERED);
    let read = async move {
        while let Some(Ok(message)) = from_page.next().await {
            if let Message::Text(text) = message
                && frames.send(Ok(text.as_bytes().to_vec())).await.is_err()
            {
                return;
            }
        }
    };
    let write = async move {
        while let Some(message) = messages.recv().await {
            if to_page.send(Message::text(message.text.as_str())).await.is_err() {
                return;
            }
        }
    };
    tokio::join!(connection.serve(incoming, outgoing), read, write);
}
