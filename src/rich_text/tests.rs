use proptest::prelude::*;
use serde_json::{Value, json};

use super::{TextBlock, TextContext};
use crate::pull::{GithubHost, Target};

fn render_on(markdown: &str, lines: Option<&str>) -> Value {
    let hosts = [GithubHost::parse("github.com", true).unwrap()];
    let target = Target::parse("acme/shop#1", "/".into(), &hosts).unwrap();
    json!(TextContext::of(&target).on_lines(lines).render(markdown))
}

fn render(markdown: &str) -> Value {
    render_on(markdown, None)
}

fn paragraph(text: &str) -> Value {
    json!({"type": "paragraph", "spans": [{"text": text}]})
}

/// Each link of a one-paragraph text, as `TEXT URL`.
fn links(markdown: &str) -> Vec<String> {
    let blocks = render(markdown);
    let spans = blocks[0]["spans"].as_array().unwrap().iter();
    spans
        .filter_map(|span| Some(format!("{} {}", span["text"].as_str()?, span["url"].as_str()?)))
        .collect()
}

#[test]
fn a_type_parameter_and_an_exponent_keep_their_meaning() {
    let text = "Use Box<S> or List<Table> for 2<sup>10</sup>";
    assert_eq!(render(text), json!([paragraph("Use Box<S> or List<Table> for 2^10")]));
}

#[test]
fn a_bots_html_becomes_blocks_and_its_markers_stay_hidden() {
    let text = "<!-- id: 7 -->\n<details>\n<summary><b>Notes</b></summary>\n\n<ul>\n<li>Pads &amp; trims\n</ul>\n\n</details>\n<br />\n\n[//]: # (marker)\n";
    let list = json!({"type": "list", "start": null, "items": [{"checked": null, "blocks": [paragraph("Pads & trims")]}]});
    let summary = json!([{"text": "Notes", "bold": true}]);
    assert_eq!(render(text), json!([{"type": "details", "summary": summary, "blocks": [list]}]));
}

#[test]
fn a_suggestion_that_is_only_quoted_is_not_the_writers() {
    let quoted = "> ```suggestion\n> x = 1\n> ```\n";
    assert_eq!(super::suggestions(&format!("{quoted}\nNo.")), Vec::<String>::new());
    assert_eq!(super::suggestions(&format!("> [!TIP]\n{quoted}")), ["x = 1\n"]);
}

#[test]
fn code_keeps_every_character_wherever_it_stands() {
    let code = "def area(*sides,**units):\n\treturn  a<b> &amp; \"\\*\" :smile: #12";
    let quoted: String =
        format!("```Python\n{code}\n```").lines().map(|line| format!("> {line}\r\n")).collect();
    assert_eq!(
        render(&quoted)[0]["blocks"],
        json!([{"type": "code", "language": "python", "text": code}])
    );
    assert_eq!(render("`a  *b* #12`")[0]["spans"], json!([{"text": "a  *b* #12", "code": true}]));
}

#[test]
fn what_only_looks_like_a_tag_stays_text() {
    let text = "A Vec<T> or <script>alert(1)</script>";
    assert_eq!(render(text), json!([paragraph(text)]));
}

#[test]
fn tables_tasks_alerts_and_footnotes_are_blocks() {
    let cell = |header, align, text| json!({"header": header, "align": align, "blocks": [paragraph(text)]});
    let rows = json!([
        [cell(true, "left", "a"), cell(true, "right", "b")],
        [cell(false, "left", "x|y"), cell(false, "right", "2")]
    ]);
    assert_eq!(render("| a | b |\n|---|--:|\n| x\\|y | 2 |")[0]["rows"], rows);
    let tasks = render("- [x] done\n- [ ] open\n\n- plain");
    let checked: Vec<&Value> =
        tasks[0]["items"].as_array().unwrap().iter().map(|item| &item["checked"]).collect();
    assert_eq!(json!(checked), json!([true, false, null]));
    assert_eq!(
        render("> [!WARNING]\n> Hot"),
        json!([{"type": "quote", "alert": "warning", "blocks": [paragraph("Hot")]}])
    );
    let footnote = json!({"type": "footnote", "label": "1", "blocks": [paragraph("Why")]});
    assert_eq!(
        render("So[^a]\nthen :tada:\n\n[^a]: Why"),
        json!([paragraph("So[1]\nthen 🎉"), footnote])
    );
}

#[test]
fn references_are_links_and_their_look_alikes_are_not() {
    assert_eq!(
        links("#12, a/b#3 by @ann (@acme/core) in 1a2b3c4. See www.x.org/a_b."),
        [
            "#12 https://github.com/acme/shop/issues/12",
            "a/b#3 https://github.com/a/b/issues/3",
            "@ann https://github.com/ann",
            "@acme/core https://github.com/orgs/acme/teams/core",
            "1a2b3c4 https://github.com/acme/shop/commit/1a2b3c4",
            "www.x.org/a_b http://www.x.org/a_b",
        ]
    );
    let look_alikes = "me@x.org cart.py #12px defaced 1234567 1a2b3c4d-5e6f @\u{200b}ann [x](javascript:a) [y](file:///etc)";
    assert_eq!(links(look_alikes), [""; 0]);
}

#[test]
fn only_an_image_of_the_own_server_is_fetchable() {
    let is_fetchable =
        |url: &str| render(&format!("<img src='{url}'>"))[0]["spans"][0]["fetchable"] == true;
    assert!(is_fetchable("https://github.com/user-attachments/assets/0a-1b"));
    assert!(is_fetchable("https://user-images.githubusercontent.com/1/2.png"));
    assert!(is_fetchable("../blob/main/a.png?raw=true"));
    for url in [
        "https://x.org/user-attachments/assets/0a",
        "https://github.com.x.org/user-attachments/assets/0a",
        "https://github.com/logout",
        "http://github.com/user-attachments/assets/0a",
    ] {
        assert!(!is_fetchable(url), "{url}");
    }
}

#[test]
fn a_suggestion_is_a_diff_against_its_lines() {
    let lines = |text, old| render_on(text, old)[0]["lines"].clone();
    assert_eq!(lines("```suggestion\na\nB\n```", Some("a\r\nb\r\n")), json!([" a", "-b", "+B"]));
    assert_eq!(lines("```suggestion\n```", Some("a\n")), json!(["-a"]));
    assert_eq!(lines("```suggestion\nB\n```", None), json!(["+B"]));
}

#[test]
fn the_suggestions_to_apply_are_those_that_are_drawn() {
    let text = "<pre lang=\"suggestion\">a &lt; b\n</pre>\n\n> [!TIP]\n> ```suggestion two\n> \tb\n>\n> ```\n\n\
        <!--\n```suggestion\nhidden\n```\n-->\n\n- ```suggestion\n  ```";
    assert_eq!(super::suggestions(text), ["a < b\n", "\tb\n\n", ""]);
}

#[test]
fn markup_that_nests_without_end_is_shown_as_typed() {
    for text in [
        "<div>".repeat(1000),
        "> ".repeat(30_000),
        "<ul><li>".repeat(60),
        "<details><summary>".repeat(30),
        "<ul>".repeat(63),
    ] {
        let blocks = render(&text);
        assert_eq!((&blocks[0]["type"], &blocks[1]["text"]), (&json!("notice"), &json!(text)));
    }
}

#[test]
fn fuzz_markdown() {
    let samples = [
        "| a |\n|-|\n| `b` |",
        "<details><summary>a</summary>\n\n- [x] :tada: #1 @a www.a.b\n\n```suggestion\né\n```",
        "> [!NOTE]\n> a[^1]\n\n[^1]: <img src=a>",
    ];
    crate::fuzz::fuzz_text(&samples, |text| assert!(render_on(text, Some("é\n")).is_array()));
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn no_markup_loses_the_words_after_it(
        markup in "(</?(ul|ol|li|table|tr|td|caption|details|summary|h2|pre|b|a|p|sup|video|x)>|> |- |\n|\\*\\*|`|\\||é| ){0,40}"
    ) {
        let rendered = render(&format!("{markup}\n\nlast-words")).to_string();
        prop_assert!(rendered.contains("last-words"), "{rendered}");
        prop_assert!(serde_json::from_str::<Vec<TextBlock>>(&rendered).is_ok());
    }
}
