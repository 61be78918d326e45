//! The transport that Emacs uses: one client on stdin and stdout.

use std::io::{BufReader, Write};
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::connection::Connection;
use super::dialect::OutboundMessage;
use super::framing::{Frame, Framing};
use crate::app::App;
use crate::error::{Error, Result};
use crate::protocol;

/// Messages that may wait for a slow peer before we stop taking more.
const MESSAGES_BUFFERED: usize = 64;

/// Serves until stdin closes, then answers what was read and stops the runs.
pub async fn serve_stdio(app: Arc<App>) -> Result<()> {
    let connection = Connection::new(&app, Arc::new(protocol::all_methods()));
    app.start_background_work().await?;
    let (framing, incoming) = read_stdin();
    // Until the client speaks we cannot know how to, so events wait.
    let Ok(framing) = framing.await else { return Ok(()) };
    let (outgoing, writer) = write_stdout(framing);
    connection.serve(incoming, outgoing).await;
    app.shut_down().await;
    writer.await.map_err(Error::internal)
}

/// Reads on a thread of its own, because a pending read of tokio's stdin can hang its shutdown.
fn read_stdin() -> (oneshot::Receiver<Framing>, mpsc::Receiver<Frame>) {
    let (framing_sender, framing_receiver) = oneshot::channel();
    let (sender, receiver) = mpsc::channel(MESSAGES_BUFFERED);
    std::thread::spawn(move || {
        let mut stdin = BufReader::new(std::io::stdin().lock());
        let framing = Framing::detect(&mut stdin)?;
        framing_sender.send(framing).ok()?;
        while let Some(frame) = framing.read(&mut stdin) {
            sender.blocking_send(frame).ok()?;
        }
        Some(())
    });
    (framing_receiver, receiver)
}

fn write_stdout(framing: Framing) -> (mpsc::Sender<OutboundMessage>, JoinHandle<()>) {
    let (sender, mut receiver) = mpsc::channel::<OutboundMessage>(MESSAGES_BUFFERED);
    let writer = tokio::task::spawn_blocking(move || {
        let mut stdout = std::io::stdout().lock();
        while let Some(message) = receiver.blocking_recv() {
            let written = stdout.write_all(framing.wrap(&message.text).as_bytes());
            if let Err(why) = written.and_then(|()| stdout.flush()) {
                return tracing::info!("The client has gone: {why}");
            }
        }
    });
    (sender, writer)
}
