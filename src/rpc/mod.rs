//! JSON-RPC on stdio: one reader, a task for each request, one writer.

mod dialect;
mod framing;
mod methods;
mod params;
mod reviewing;
mod spelling;

use std::io::{BufReader, Write};
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::app::App;
use crate::error::{Error, Result};
use dialect::{Dialect, OutboundMessage, RequestTurns};
use framing::{Frame, Framing};

/// Messages that may wait for a slow peer before we stop taking more.
const BACKLOG: usize = 64;

/// Requests at work. Further ones are read as these end.
const IN_FLIGHT: usize = 1024;

/// Serves until stdin closes, then answers what was read and stops the runs.
pub async fn serve(app: Arc<App>) -> Result<()> {
    let mut events = app.subscribe();
    app.keep_current().await?;
    let methods = Arc::new(methods::table(&app).map_err(Error::internal)?);
    let mut incoming = read_stdin();
    // Until the client speaks we cannot know how to, so events wait.
    let Some((framing, first)) = incoming.recv().await else { return Ok(()) };
    let (outgoing, written) = write_stdout(framing);
    let mut wants_events = !Dialect::Older.is_spoken_in(&first);
    let mut requests = JoinSet::new();
    let turns = Arc::new(RequestTurns::default());
    let start = |requests: &mut JoinSet<()>, frame: Frame| {
        let methods = Arc::clone(&methods);
        let turns = Arc::clone(&turns);
        let outgoing = outgoing.clone();
        requests.spawn(async move {
            if let Some(reply) = dialect::answer(methods, &turns, frame).await {
                outgoing.send(reply).await.ok();
            }
        });
    };
    start(&mut requests, first);
    loop {
        tokio::select! {
            frame = incoming.recv(), if requests.len() < IN_FLIGHT => {
                let Some((_, frame)) = frame else { break };
                wants_events = wants_events || Dialect::Standard.is_spoken_in(&frame);
                start(&mut requests, frame);
            }
            Some(event) = events.recv() => {
                if wants_events {
                    outgoing.send(dialect::notification(&event)).await.ok();
                }
            }
            Some(_) = requests.join_next() => {}
            () = outgoing.closed() => break,
        }
    }
    requests.join_all().await;
    app.shut_down().await;
    drop(outgoing);
    written.await.map_err(Error::internal)
}

/// On a thread of its own, because a pending read of tokio's stdin can hang its shutdown.
fn read_stdin() -> mpsc::Receiver<(Framing, Frame)> {
    let (sender, receiver) = mpsc::channel(BACKLOG);
    std::thread::spawn(move || {
        let mut stdin = BufReader::new(std::io::stdin().lock());
        let framing = Framing::detect(&mut stdin)?;
        while let Some(frame) = framing.read(&mut stdin) {
            sender.blocking_send((framing, frame)).ok()?;
        }
        Some(())
    });
    receiver
}

fn write_stdout(framing: Framing) -> (mpsc::Sender<OutboundMessage>, tokio::task::JoinHandle<()>) {
    let (sender, mut receiver) = mpsc::channel::<OutboundMessage>(BACKLOG);
    let writer = tokio::task::spawn_blocking(move || {
        let mut stdout = std::io::stdout().lock();
        while let Some(message) = receiver.blocking_recv() {
            if let Err(why) = stdout
                .write_all(framing.wrap(&message.text).as_bytes())
                .and_then(|()| stdout.flush())
            {
                return tracing::info!("The client has gone: {why}");
            }
        }
    });
    (sender, writer)
}
