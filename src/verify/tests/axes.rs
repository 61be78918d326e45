use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_benchmark_is_compared_with_the_base() {
    let repo = Repo::new(&[("times", "building it now\nparse 10\nsort 4\n")]).await;
    let commands =
        SandboxCommands { bench: Some("cat times".into()), ..SandboxCommands::default() };
    for (times, grade, said) in [
        ("parse 9\nsort 4\nnew 1\n", AxisGrade::Pass, "in 2 benchmarks (7 runs of each)"),
        ("parse 9\nsort 6\nnew 1\n", AxisGrade::Fail, "sort is 50% slower"),
        ("parse 9\nnew 1\n", AxisGrade::Partial, "sort was not printed"),
        ("parse NaN\n", AxisGrade::Unavailable, "at the head, BenchCommand printed no"),
    ] {
        repo.commit(&[("times", times)]).await;
        let comparison = repo.checkout(commands.clone()).await.compare_speed("HEAD~").await;
        assert!(comparison.grade == grade && comparison.detail.contains(said), "{comparison:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn snapshots_are_the_images_that_were_written_and_no_links() {
    let draw = "cp -p source shots/a.png; echo new > b.PNG; ln -s /etc/hosts c.png; ln -s /usr d";
    let files = [("draw", draw), ("source", "one"), ("shots/a.png", "old"), ("logo.png", "logo")];
    let repo = Repo::new(&files).await;
    repo.commit(&[("source", "two")]).await;
    let checkout = repo
        .checkout(SandboxCommands {
            snapshot: Some(". ./draw".into()),
            ..SandboxCommands::default()
        })
        .await;
    for (sha, drawn) in [("HEAD~", "one"), ("HEAD", "two")] {
        let expected = [("b.PNG".into(), "new\n".into()), ("shots/a.png".into(), drawn.into())];
        assert_eq!(checkout.snapshots(sha).await, Ok(expected.into()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn snapshots_are_bounded() {
    let repo = Repo::new(&[("a", "")]).await;
    for (command, said) in [
        ("for n in $(seq 201); do : > $n.png; done", "over 200 images"),
        ("truncate -s 17M a.png", "a.png, which is over 16 MiB"),
        ("truncate -s 1T a.png", "over 128 MiB in all"),
        ("echo no browser; exit 1", "failed (no browser)"),
    ] {
        let checkout = repo
            .checkout(SandboxCommands {
                snapshot: Some(command.into()),
                ..SandboxCommands::default()
            })
            .await;
        let why = checkout.snapshots("HEAD").await.unwrap_err();
        assert!(why.contains(said), "{why}");
    }
}
