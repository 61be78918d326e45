//! The least that any JSON-RPC server could do to give a diff.

use std::io::Write;

use serde_json::json;

use crate::support::read_message;

pub fn serve() {
    let folder = std::path::PathBuf::from(std::env::var("CRS_BENCH_DIFFS").unwrap());
    let encoded = |number: usize| {
        json!(std::fs::read_to_string(folder.join(format!("{number}.diff"))).unwrap()).to_string()
    };
    let diffs: Vec<String> = (1..=crate::stage::SIZES.len()).map(encoded).collect();
    let (mut stdin, mut stdout) = (std::io::stdin().lock(), std::io::stdout().lock());
    while let Some(request) = read_message(&mut stdin) {
        let number = usize::try_from(request["params"]["Number"].as_u64().unwrap()).unwrap();
        let result = &diffs[number - 1];
        let reply = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, request["id"]);
        write!(stdout, "Content-Length: {}\r\n\r\n{reply}", reply.len())
            .and_then(|()| stdout.flush())
            .unwrap();
    }
}
