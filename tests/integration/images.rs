//! Other people's markdown in the replies, and the images in it.

use crate::support::*;

const PNG: &[u8] = include_bytes!("../../fixtures/demo/attachments/106-orders.png");

fn upload(world: &World, name: &str) -> Value {
    json!({"URL": format!("{}/user-attachments/assets/{name}", world.github.url())})
}

fn bytes(body: &[u8]) -> Reply {
    Reply { body: body.into(), ..Reply::new(200, "") }
}

#[test]
fn a_suggestion_is_a_diff_against_the_lines_of_its_thread_or_its_draft() {
    let world = World::with_pull();
    world.github.thread(1, "bob", "cart.py", 10, "```suggestion\nnewer\n```");
    let mut daemon = world.open();
    assert_eq!(
        daemon.ask("GetPROutline")["threads"][0]["comments"][0]["rendered"][0]["lines"],
        json!(["-new", "+newer"])
    );
    assert_eq!(
        daemon.call(
            "AddComment",
            json!({"Filename": "cart.py", "Line": 10, "Body": "```suggestion\nx\n```"})
        )["rendered"][0]["lines"],
        json!([format!("-{}", AVERAGE.1), "+x"])
    );
}

#[test]
fn a_private_upload_is_fetched_once_and_its_store_sees_no_token() {
    let world = World::with_pull();
    let store = Server::replying(vec![bytes(PNG)]);
    let signed = format!("{}/1.png?a=1&jwt=2", store.url);
    // The first is opened by the token itself, and the second only through GitHub's own rendering.
    world.github.intercept(move |request, _| match request.url.as_str() {
        "/user-attachments/assets/one" if request.headers.contains_key("authorization") => {
            Some(Reply::new(302, "").with("Location", &signed))
        }
        "/api/v3/markdown" => Some(Reply::new(
            200,
            format!("<p><img src=\"{}\" alt=\"\"></p>", signed.replace('&', "&amp;")),
        )),
        url => url.starts_with("/user-attachments").then(|| Reply::new(404, "")),
    });
    let mut daemon = world.open();
    for name in ["one", "two", "one"] {
        let image = daemon.call("GetImage", upload(&world, name));
        assert_eq!(std::fs::read(image["path"].as_str().unwrap()).unwrap(), PNG);
        assert_eq!(fields(&image, "width height"), json!([360, 120]));
    }
    let asked: Vec<_> = store
        .take_requests()
        .into_iter()
        .map(|request| (request.url, request.headers.contains_key("authorization")))
        .collect();
    assert_eq!(asked, vec![("/1.png?a=1&jwt=2".to_owned(), false); 2]);

    assert_holds(
        daemon.refusal(
            "GetImage",
            json!({"URL": format!("{}/user-attachments/assets/one", store.url)}),
        ),
        "does not hold that image",
    );
    assert!(store.take_requests().is_empty());
}

#[test]
fn an_image_that_is_huge_broken_or_an_svg_is_refused_with_its_cause() {
    let world = World::with_pull();
    let mut daemon = world.open();
    let vast_gif =
        b"GIF89a\xff\xff\xff\xff\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    let cases: [(&[u8], &str); 4] = [
        (&vec![0; 26 << 20], "over 25 MiB"),
        (&PNG[..PNG.len() / 2], "is broken"),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "such as an SVG"),
        (vast_gif, "too many pixels"),
    ];
    for (body, cause) in cases {
        world.github.fail("user-attachments", 1, bytes(body));
        assert_holds(daemon.refusal("GetImage", upload(&world, "one")), cause);
    }
}

#[test]
fn an_image_that_was_added_and_then_changed_has_the_reviewed_one_before_it() {
    let world = World::with_work();
    world.repo.write("chart.png", PNG);
    let mut daemon = world.serve_work();
    daemon.hand_back("stats.py", &[2]);
    world.repo.write("chart.png", [PNG, b"more"].concat());
    assert_holds(&daemon.ask("GetChangesSince")["blocks"], r#""status":"modified""#);
    let before = json!({"Filename": "chart.png", "Side": "LEFT", "Since": true});
    let stored = daemon.call("GetChangedImage", before)["path"].clone();
    assert_eq!(std::fs::read(stored.as_str().unwrap()).unwrap(), PNG);
}
