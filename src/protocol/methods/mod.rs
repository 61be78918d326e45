//! The methods, in a file for each subject.

mod ai;
mod chat;
mod checks;
mod daemon;
mod deep_review;
mod drafts;
mod list;
mod local;
mod outbox;
mod own_files;
mod pulls;
mod reading;
mod text;
mod web;

use super::table::MethodTable;

type AddMethods = fn(&mut MethodTable);

/// Each subject with its heading in the manual.
const SUBJECTS: [(&str, AddMethods); 14] = [
    ("The daemon", daemon::add_to),
    ("The list", list::add_to),
    ("Opening a pull request", pulls::add_to),
    ("Reading closely", reading::add_to),
    ("Checks", checks::add_to),
    ("Text, images and names", text::add_to),
    ("Drafts", drafts::add_to),
    ("Writing to GitHub", outbox::add_to),
    ("Local work", local::add_to),
    ("The user's own files", own_files::add_to),
    ("AI features and plugins", ai::add_to),
    ("The deep review", deep_review::add_to),
    ("Chat", chat::add_to),
    ("The web client", web::add_to),
];

pub fn all_methods() -> MethodTable {
    let mut table = MethodTable::default();
    for (subject, add_methods) in SUBJECTS {
        table.begin_subject(subject);
        add_methods(&mut table);
    }
    table
}
