//! The least that any JSON-RPC server could do for a request.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::read_message;

pub fn serve() {
    let folder = std::path::PathBuf::from(std::env::var("CRS_BENCH_DIFFS").unwrap());
    let encoded = |number: usize| {
        json!(std::fs::read_to_string(folder.join(format!("{number}.diff"))).unwrap()).to_string()
    };
    let diffs: Vec<String> = (1..=crate::stage::SIZES.len()).map(encoded).collect();
    let mut journal = std::fs::File::create(folder.join("journal")).unwrap();
    let (mut stdin, mut stdout) = (std::io::stdin().lock(), std::io::stdout().lock());
    while let Some(request) = read_message(&mut stdin) {
        let number = |value: &Value| usize::try_from(value.as_u64().unwrap()).unwrap();
        let result = match request["method"].as_str() {
            Some("Diff") => &diffs[number(&request["params"]["Number"]) - 1],
            Some("Durable") => journal
                .write_all(&[0; 4096])
                .and_then(|()| journal.sync_all())
                .map(|()| "{}")
                .unwrap(),
            _ => "{}",
        };
        let reply = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, request["id"]);
        write!(stdout, "Content-Length: {}\r\n\r\n{reply}", reply.len())
            .and_then(|()| stdout.flush())
            .unwrap();
    }
}
