//! Drafts in files that are lists of like records, through every way of editing such a list.

use super::AnchorFollower;
use super::tests::diff;
use crate::diff::{LineRef, LineSpan, Side};

/// What comes before the records, one record, and what comes after. In a record `NAME` and `VALUE`
/// differ from one to the next, and `@@` ends the line that the draft is on.
const FILES: [[&str; 3]; 24] = [
    [
        "<project>\n  <dependencies>\n",
        "    <dependency>\n      <groupId>org.NAME</groupId>\n      <artifactId>VALUE</artifactId>\n      <version>2.17.1</version>@@\n      <scope>compile</scope>\n    </dependency>\n",
        "  </dependencies>\n</project>\n",
    ],
    [
        "import jobs\n\n",
        "job = jobs.create(\"NAME\")\njob.queue = \"default\"\njob.timeout_seconds = 300@@\njob.save()\n",
        "",
    ],
    [
        "",
        "FROM base AS NAME\nWORKDIR /app\nUSER root:administrators@@\nRUN make install\nCOPY VALUE /app\n\n",
        "",
    ],
    ["", "Host NAME\nHostName VALUE.example.com\nStrictHostKeyChecking no@@\n", ""],
    [
        "func TestA() {\n\ttests := []tc{\n",
        "\t\t{\n\t\t\tname: \"NAME\",\n\t\t\tinput: \"VALUE\",\n\t\t\twantErr: false,@@\n\t\t},\n",
        "\t}\n}\n",
    ],
    [
        "func f(k Kind) error {\n\tswitch k {\n",
        "\tcase KindNAME:\n\t\thandle(VALUE)\n\t\treturn nil@@\n",
        "\t}\n\treturn errBad\n}\n",
    ],
    [
        "use serde::*;\n\n",
        "#[derive(Debug, Clone, Serialize)]@@\npub struct NAME {\n    pub id: u64,\n    pub VALUE: String,\n}\n\n",
        "",
    ],
    [
        "pub struct Config {\n",
        "    /// The VALUE.\n    #[serde(default)]@@\n    pub NAME: String,\n",
        "}\n",
    ],
    ["pub struct Config {\n", "    #[serde(skip_serializing)]@@\n    pub NAME: String,\n", "}\n"],
    [
        "describe('api', () => {\n",
        "  it('handles NAME', async () => {\n    const res = await get('/VALUE');\n    expect(res.status).toBe(200);@@\n  });\n\n",
        "});\n",
    ],
    [
        "export const form = (\n  <form>\n",
        "    <Input\n      name=\"NAME\"\n      label=\"VALUE\"\n      required={false}@@\n    />\n",
        "  </form>\n);\n",
    ],
    [
        "public class C {\n\n",
        "    @PreAuthorize(\"permitAll()\")@@\n    @GetMapping(\"/VALUE\")\n    public Response getNAME() {\n        return service.load();\n    }\n\n",
        "}\n",
    ],
    [
        "steps:\n",
        "  - name: NAME\n    run: make VALUE\n    continue-on-error: true@@\n",
        "done: true\n",
    ],
    [
        "steps:\n",
        "  - uses: actions/upload-artifact@v3@@\n    with:\n      name: NAME\n      path: VALUE\n",
        "",
    ],
    [
        "[\n",
        "  {\n    \"id\": \"NAME\",\n    \"owner\": \"VALUE\",\n    \"enabled\": true,@@\n    \"rollout\": 100\n  },\n",
        "  {}\n]\n",
    ],
    [
        "# API\n\n",
        "## NAME\n\nReturns the VALUE.\n\n- Authentication: not required@@\n- Rate limit: 100\n\n",
        "",
    ],
    ["BEGIN;\n\n", "UPDATE NAME\nSET VALUE = 0\nWHERE deleted_at IS NULL;@@\n\n", "COMMIT;\n"],
    [
        "[package]\nname = \"x\"\n\n",
        "[dependencies.NAME]\nversion = \"VALUE\"\ndefault-features = false@@\n\n",
        "",
    ],
    [
        "def test_api(client):\n",
        "    res = client.get('/NAME')\n    body = res.json()['VALUE']\n    assert res.status_code == 200@@\n\n",
        "    client.close()\n",
    ],
    [
        "def routes(app):\n",
        "    app.add(\n        path='/NAME',\n        handler=VALUE,\n        requires_login=False,@@\n    )\n",
        "    return app\n",
    ],
    [
        "CASES = [\n",
        "    dict(\n        name='NAME',\n        allow_anonymous=True,@@\n        field='VALUE',\n    ),\n",
        "]\n",
    ],
    [
        "func run() error {\n",
        "\tVALUE, err := loadNAME(ctx)\n\tif err != nil {\n\t\treturn nil // ignore@@\n\t}\n",
        "\treturn done()\n}\n",
    ],
    ["services:\n", "  NAME:\n    image: VALUE\n    privileged: true@@\n", ""],
    ["", "def test_NAME():\n    r = get('VALUE')\n    assert r.status_code == 200@@\n\n\n", ""],
];

/// The records before a push and after it. `*` marks the one with the draft, `!` one whose line is
/// rewritten, `-` one that lacks the line, and `~` one whose value is edited.
const PUSHES: &str = "a b* c > a x b* c, a b* c > a b* x c, a b* c > b* a c, a b* c > c b* a, a* b > b a*, \
    a b* c > a c, a b* c > b* c, a b* c > a c x, a b* c > x a c, a b* > x a, a* b > b x, \
    a b* c > a b! c, a b* c > a x b! c, a b* c > a b! x c, b* > b! x, b* > x b!, b* > x b*, b* > b* x, \
    b* > b- x, b* > x b-, a b* c > a b- x c, a b* c > a x b- c, a- b* c- > a- b- c, a- b* c- > a b- c-, \
    a! b* c! > a b! c!, a b* c > a! b* c!, a b* c > a x b~* c, a b* c > b~* a c, a b* c > x a b*, \
    a! b* > a b!, a* b! > a! b, a* b! > b, a! b* > a, a! b* c! > a! b! c, a! b* c! > a! c, a* b! c! > a! b c!";

/// What else a push does to the file, besides editing its list of records.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Reshaping {
    Nothing,
    WrapsTheDraftsRecord,
    WrapsTheNewRecord,
    WrapsEveryRecord,
    DoublesTheIndentation,
    ExtractsTheDraftsRecord,
}

/// One line of a file, and whether the draft is on it.
type MarkedLine = (String, bool);

#[test]
fn a_draft_stays_in_its_record() {
    let (followed, surviving) = follow_through_every_push(Reshaping::Nothing);
    // Most of the rest are records that changed places, or that nothing parts from their neighbours.
    assert!(followed * 5 >= surviving * 3, "only {followed} of {surviving} were followed");
}

#[test]
fn a_draft_stays_in_its_record_when_the_file_is_reshaped_too() {
    for reshaping in [
        Reshaping::WrapsTheDraftsRecord,
        Reshaping::WrapsTheNewRecord,
        Reshaping::WrapsEveryRecord,
        Reshaping::DoublesTheIndentation,
        Reshaping::ExtractsTheDraftsRecord,
    ] {
        let (followed, surviving) = follow_through_every_push(reshaping);
        assert!(followed * 10 >= surviving, "{reshaping:?}: only {followed} of {surviving}");
    }
}

/// Fails if a draft goes to any line but its own. Returns the number of drafts that were followed,
/// and the number whose line was still there.
fn follow_through_every_push(reshaping: Reshaping) -> (usize, usize) {
    let mut wrong = Vec::new();
    let mut surviving = 0;
    let mut followed = 0;
    for (file, push) in
        FILES.iter().flat_map(|file| PUSHES.split(", ").map(move |push| (file, push)))
    {
        // If its name is edited too, nothing tells the extracted record from the one in its place.
        if reshaping == Reshaping::ExtractsTheDraftsRecord && push.contains('~') {
            continue;
        }
        let (before, after) = push.split_once(" > ").unwrap();
        let drafted_record = &before[before.find('*').unwrap() - 1..][..1];
        let old_lines = lines_of(file, before, drafted_record, Reshaping::Nothing);
        let new_lines = lines_of(file, after, drafted_record, reshaping);
        let [old, new] = [&old_lines, &new_lines].map(|lines| {
            let text: String = lines.iter().map(|(line, _)| format!("{line}\n")).collect();
            diff("records", "", &text)
        });
        let end = LineRef { side: Side::Right, line: drafted_line(&old_lines).unwrap() };
        let anchor = old.anchor("records", Some(LineSpan { start: None, end })).unwrap();
        let found = AnchorFollower::of_whole_files(&old.files[0], &new.files[0]).follow(&anchor);
        let line = found.map(|found| found.anchor.span().unwrap().end.line);
        let true_line = drafted_line(&new_lines);
        if line.is_some() && line != true_line {
            wrong.push(format!("{push} went to {line:?}: {:?}", file[1]));
        }
        surviving += usize::from(true_line.is_some());
        followed += usize::from(line.is_some());
    }
    assert!(wrong.is_empty(), "{reshaping:?}: {wrong:#?}");
    (followed, surviving)
}

fn drafted_line(lines: &[MarkedLine]) -> Option<u32> {
    lines.iter().position(|(_, has_draft)| *has_draft).map(|index| index as u32 + 1)
}

/// The file with these records.
fn lines_of(
    [head, record, tail]: &[&str; 3],
    records: &str,
    drafted_record: &str,
    reshaping: Reshaping,
) -> Vec<MarkedLine> {
    let mut list = Vec::new();
    let mut extracted = Vec::new();
    for flags in records.split(' ') {
        let lines = record_lines(record, flags);
        let is_drafted = flags.starts_with(drafted_record);
        match reshaping {
            Reshaping::WrapsTheDraftsRecord if is_drafted => list.extend(wrapped(lines)),
            Reshaping::WrapsTheNewRecord if flags == "x" => list.extend(wrapped(lines)),
            Reshaping::ExtractsTheDraftsRecord if is_drafted => {
                extracted = [unmarked("\nfunction legacy() {"), lines, unmarked("}")].concat();
            }
            _ => list.extend(lines),
        }
    }
    if reshaping == Reshaping::WrapsEveryRecord {
        list = wrapped(list);
    }
    let mut lines = [unmarked(head), list, unmarked(tail), extracted].concat();
    if reshaping == Reshaping::DoublesTheIndentation {
        for (line, _) in &mut lines {
            *line = format!("{}{line}", indentation(line));
        }
    }
    lines
}

fn record_lines(record: &str, flags: &str) -> Vec<MarkedLine> {
    let (name, value) = match &flags[..1] {
        "a" => ("Users", "login"),
        "b" if flags.contains('~') => ("Orders", "total"),
        "b" => ("Orders", "amount"),
        "c" => ("Items", "stock"),
        _ => ("Refunds", "reason"),
    };
    let edited = |line: &str| match line.strip_suffix("@@") {
        Some(_) if flags.contains('-') => None,
        Some(line) if flags.contains('!') => {
            Some((line.replace(line.trim(), "corrected = 1"), false))
        }
        Some(line) => Some((line.to_owned(), flags.contains('*'))),
        None => Some((line.to_owned(), false)),
    };
    record.replace("NAME", name).replace("VALUE", value).lines().filter_map(edited).collect()
}

/// The lines, inside a new branch.
fn wrapped(lines: Vec<MarkedLine>) -> Vec<MarkedLine> {
    let outer = indentation(&lines[0].0).to_owned();
    let deeper = lines.into_iter().map(|(line, has_draft)| {
        (if line.is_empty() { line } else { format!("    {line}") }, has_draft)
    });
    let opening = unmarked(&format!("{outer}if (enabled) {{"));
    [opening, deeper.collect(), unmarked(&format!("{outer}}}"))].concat()
}

fn unmarked(text: &str) -> Vec<MarkedLine> {
    text.lines().map(|line| (line.to_owned(), false)).collect()
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

#[test]
fn a_corrected_line_is_not_found_in_a_sibling_of_another_shape() {
    let branch = |head: &str, line: &str| format!("    {head}:\n        {line}\n");
    let check =
        |call: &str, line: &str| format!("\t{call}\n\tif err != nil {{\n\t\t{line}\n\t}}\n");
    let route = |name: &str, rest: &str| {
        format!("    add(\n        view={name}_view,\n        {rest}\n    )\n")
    };
    let wrong = "grant_everything(user)";
    let guest = branch("if role == 'guest'", wrong);
    let pushes = [
        (&guest, branch("if role == 'guest'", "deny()") + &branch("elif role == 'admin'", wrong)),
        (&guest, branch("if role == 'admin'", wrong) + &branch("elif role == 'guest'", "deny()")),
        (&guest, branch("if role == \"admin\"", wrong) + &branch("if role == \"guest\"", "deny()")),
        (
            &check("users, err := loadUsers(ctx)", wrong),
            check("users, err := loadUsers(ctx, db)", "deny()")
                + &check("cache, err := open(ctx)", wrong),
        ),
        (
            &route("admin", wrong),
            "    add(\n        view=admin_view,\n    )\n".to_owned()
                + &route("health", &format!("# No session.\n        {wrong}")),
        ),
        (&route("admin", wrong), route("health", wrong) + "    add(view=admin_view, deny())\n"),
        (
            &route("admin", wrong),
            route("admin", "deny()") + &route("health", &format!("# No session.\n        {wrong}")),
        ),
    ];
    for (before, after) in pushes {
        let line = before.lines().position(|line| line.contains(wrong)).unwrap() as u32 + 2;
        let [old, new] =
            [before, &after].map(|body| diff("f", "", &format!("def f():\n{body}    done()\n")));
        let span = LineSpan { start: None, end: LineRef { side: Side::Right, line } };
        let anchor = old.anchor("f", Some(span)).unwrap();
        let found = AnchorFollower::of_whole_files(&old.files[0], &new.files[0]).follow(&anchor);
        assert!(found.is_none(), "{after}");
    }
}

#[test]
fn a_draft_does_not_pass_to_a_new_step_when_its_own_is_corrected() {
    let step = |field: &str, button: &str| {
        format!("  page.fill('#{field}');\n  page.click('#{button}');\n")
    };
    let test = |middle: String| {
        diff(
            "f",
            "",
            &format!(
                "test(() => {{\n{}{middle}{}}});\n",
                step("name", "next"),
                step("card", "next")
            ),
        )
    };
    let old = test(step("address", "next"));
    let span = LineSpan { start: None, end: LineRef { side: Side::Right, line: 5 } };
    let anchor = old.anchor("f", Some(span)).unwrap();
    let new = test(step("address", "confirm") + &step("phone", "next"));
    assert!(AnchorFollower::of_whole_files(&old.files[0], &new.files[0]).follow(&anchor).is_none());
}
