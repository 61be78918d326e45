-- What the deep review remembers. `subject` is a target or a repository, as the kind says.
CREATE TABLE documents (
    kind    TEXT NOT NULL,
    subject TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (kind, subject)
) STRICT;
