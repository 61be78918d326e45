//! Small pull requests for the features' tests.

use std::sync::Arc;

use jiff::Timestamp;

use crate::diff::Diff;
use crate::pull::{Author, Comment, Commit, Discussion, Metadata, Pull, Thread};

/// When the latest commit was written.
pub const PUSHED: i64 = 1000;

/// A diff of new files, each with this many lines of about 30 bytes.
pub fn diff(files: &[(&str, usize)]) -> Diff {
    let file = |(path, lines): &(&str, usize)| {
        let text: String =
            (1..=*lines).map(|n| format!("+value_{n} = flag(\"new-checkout\")\n")).collect();
        format!(
            "diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{lines} @@\n{text}"
        )
    };
    Diff::parse(files.iter().map(file).collect::<String>().as_bytes())
}

pub fn pull(files: &[(&str, usize)]) -> Pull {
    let commit = Commit {
        body: String::new(),
        parents: Vec::new(),
        sha: "c0ffee".into(),
        subject: "Change".into(),
        author: "ann".into(),
        authored_at: at(PUSHED),
    };
    Pull {
        metadata: Metadata {
            title: "Speed up checkout".into(),
            author: Author::named("ann"),
            updated_at: at(PUSHED),
            ..Metadata::default()
        },
        commits: vec![commit].into(),
        discussion: Discussion::default(),
        diff: Arc::new(diff(files)),
        fetched_at: at(PUSHED),
    }
}

/// A comment written before the latest commit.
pub fn comment(id: usize, author: &str, body: &str) -> Comment {
    Comment {
        id: id.to_string(),
        author: Author::named(author),
        body: body.into(),
        created_at: at(1),
        ..Comment::default()
    }
}

/// An unresolved thread on the first line.
pub fn thread(id: usize, path: &str, body: &str) -> Thread {
    let root = comment(id, "bob", body);
    Thread {
        id: format!("T{id}"),
        path: path.into(),
        line: Some(1),
        resolved: Some(false),
        root,
        ..Thread::default()
    }
}

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}
