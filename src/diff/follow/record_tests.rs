//! Drafts in files that are lists of like records, through every way of editing such a list.

use super::AnchorFollower;
use super::tests::diff;
use crate::diff::{LineRef, LineSpan, Side};

/// What comes before the records, one record, and what comes after. In a record `NAME` and `VALUE`
/// differ from one to the next, and `@@` ends the line that the draft is on.
const FILES: [[&str; 3]; 18] = [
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
];

/// The records before a push and after it. `*` marks the one with the draft, `!` one whose line is
/// rewritten, `-` one that lacks the line, and `~` one whose value is edited.
const PUSHES: &str = "a b* c > a x b* c, a b* c > a b* x c, a b* c > b* a c, a b* c > c b* a, a* b > b a*, \
    a b* c > a c, a b* c > b* c, a b* c > a c x, a b* c > x a c, a b* > x a, a* b > b x, \
    a b* c > a b! c, a b* c > a x b! c, a b* c > a b! x c, b* > b! x, b* > x b!, b* > x b*, b* > b* x, \
    b* > b- x, b* > x b-, a b* c > a b- x c, a b* c > a x b- c, a- b* c- > a- b- c, a- b* c- > a b- c-, \
    a! b* c! > a b! c!, a b* c > a! b* c!, a b* c > a x b~* c, a b* c > b~* a c, a b* c > x a b*, \
    a! b* > a b!, a* b! > a! b, a* b! > b, a! b* > a, a! b* c! > a! b! c, a! b* c! > a! c, a* b! c! > a! b c!";

#[test]
fn a_draft_stays_in_its_record() {
    let mut wrong = Vec::new();
    let mut surviving = 0;
    let mut followed = 0;
    for (file, push) in
        FILES.iter().flat_map(|file| PUSHES.split(", ").map(move |push| (file, push)))
    {
        let (before, after) = push.split_once(" > ").unwrap();
        let (old_text, old_line) = text_of(file, before);
        let (new_text, true_line) = text_of(file, after);
        let [old, new] = [old_text, new_text].map(|text| diff("records", "", &text));
        let end = LineRef { side: Side::Right, line: old_line.unwrap() };
        let anchor = old.anchor("records", Some(LineSpan { start: None, end })).unwrap();
        let found = AnchorFollower::of_whole_files(&old.files[0], &new.files[0]).follow(&anchor);
        let line = found.map(|found| found.anchor.span().unwrap().end.line);
        if line.is_some() && line != true_line {
            wrong.push(format!("{push} went to {line:?}: {:?}", file[1]));
        }
        surviving += usize::from(true_line.is_some());
        followed += usize::from(line.is_some());
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    // Most of the rest are records that changed places, or that nothing parts from their neighbours.
    assert!(followed * 5 >= surviving * 3, "only {followed} of {surviving} were followed");
}

/// The file with these records, and the number of the line that has the draft.
fn text_of([head, record, tail]: &[&str; 3], records: &str) -> (String, Option<u32>) {
    let mut text = head.to_string();
    let mut drafted = None;
    for flags in records.split(' ') {
        let (name, value) = match &flags[..1] {
            "a" => ("Users", "login"),
            "b" if flags.contains('~') => ("Orders", "total"),
            "b" => ("Orders", "amount"),
            "c" => ("Items", "stock"),
            _ => ("Refunds", "reason"),
        };
        for line in record.replace("NAME", name).replace("VALUE", value).lines() {
            match line.strip_suffix("@@") {
                Some(_) if flags.contains('-') => continue,
                Some(line) if flags.contains('!') => {
                    text += &line.replace(line.trim(), "corrected = 1")
                }
                Some(line) => {
                    text += line;
                    if flags.contains('*') {
                        drafted = Some(text.lines().count() as u32);
                    }
                }
                None => text += line,
            }
            text += "\n";
        }
    }
    (text + tail, drafted)
}
