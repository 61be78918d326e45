use std::collections::BTreeMap;
use std::ops::Range;

use super::{Counterpart, Counterparts};
use crate::diff::like_entries::{Case, seeds};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Right,
    RightInDoubt,
    TakenForDeleted,
    WrongInDoubt,
    Wrong,
}

fn find(path: &str, old: &str, range: &Range<usize>, new: &str) -> Counterpart {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    Counterparts::new(path, old, new).of(range, None)
}

#[test]
fn among_like_entries_a_comment_is_on_its_own_or_in_doubt() {
    let seeds = seeds(900);
    let mut outcomes: BTreeMap<Outcome, Vec<u64>> = BTreeMap::new();
    for seed in seeds.clone() {
        let case = Case::new(seed);
        let found = find(case.path, &case.old.text, &case.commented, &case.new.text);
        let outcome = match (case.is_right(&found.lines), found.is_in_doubt) {
            (true, false) => Outcome::Right,
            (true, true) => Outcome::RightInDoubt,
            (false, _) if found.lines.is_empty() => Outcome::TakenForDeleted,
            (false, true) => Outcome::WrongInDoubt,
            (false, false) => Outcome::Wrong,
        };
        outcomes.entry(outcome).or_default().push(seed);
    }
    for (outcome, seeds) in &outcomes {
        println!("{outcome:?}: {}, first at {:?}", seeds.len(), &seeds[..seeds.len().min(8)]);
    }
    let share =
        |outcome| outcomes.get(&outcome).map_or(0, Vec::len) as f64 / seeds.clone().count() as f64;
    assert!(share(Outcome::Right) > 0.84);
    assert!(share(Outcome::TakenForDeleted) < 0.015);
    assert!(share(Outcome::Wrong) < 0.001);
}

#[test]
fn one_of_many_identical_rows_keeps_its_place() {
    let table = format!("TABLE = [\n{}]\n", "    0,\n".repeat(100));
    let found = find("a.py", &table, &(50..51), &format!("import os\n\n{table}SIZE = 100\n"));
    assert_eq!((found.lines, found.is_in_doubt), (52..53, false));
}

#[test]
fn lines_follow_into_a_function_that_is_called_in_their_place_and_into_no_other() {
    let sum = "    total = sum(order.items)\n    order.total = total * RATE\n";
    let process =
        |body: &str| format!("def process(order):\n    log(order)\n{body}    save(order)\n");
    for (body, name, expected) in
        [("    price(order)\n", "price", 7..9), ("    gross(order)\n", "refund", 2..3)]
    {
        let new = format!("{}\n\ndef {name}(order):\n{sum}", process(body));
        assert_eq!(find("a.py", &process(sum), &(2..4), &new).lines, expected, "{name}");
    }
}

#[test]
fn a_line_that_is_edited_and_moved_is_followed() {
    let old = "requests==2.1\nflask==1.0\nnumpy==1.2\ncelery==4.0\n";
    let found = find("r.txt", old, &(1..2), "celery==4.0\nnumpy==1.2\nflask==3.0\nrequests==2.1\n");
    assert_eq!((found.lines, found.is_in_doubt), (2..3, false));
}

#[test]
fn a_step_that_is_edited_in_both_lines_is_not_taken_for_a_new_one_before_it() {
    let step =
        |call: &str, status: u32| format!("    res = {call}\n    assert res.status == {status}\n");
    let test = |middle: String| {
        format!("def test():\n{}{middle}{}", step("get('/login')", 200), step("get('/cart')", 200))
    };
    let new = test(step("get('/items')", 200) + &step("post('/orders', json=body)", 201));
    assert_eq!(find("t.py", &test(step("post('/orders')", 200)), &(3..5), &new).lines, 5..7);
}

#[test]
fn a_line_is_followed_when_its_branch_is_inverted_or_renumbered() {
    let show = |body: &str| format!("def show(user):\n{body}");
    let old = show(
        "    if user:\n        return render(user)\n    else:\n        return redirect('/')\n",
    );
    for (body, expected) in [
        ("    if not user:\n        return redirect('/')\n    return render(public(user))\n", 3..4),
        (
            "    if not user:\n        return redirect('/')\n    else:\n        return render(user)\n",
            4..5,
        ),
    ] {
        assert_eq!(find("a.py", &old, &(2..3), &show(body)).lines, expected, "{body}");
    }
    let switch = |texts: &[&str]| {
        let case = |(number, text)| format!("  case {number}:\n    text = '{text}';\n    break;\n");
        format!("switch (code) {{\n{}}}\n", texts.iter().enumerate().map(case).collect::<String>())
    };
    let found =
        find("a.js", &switch(&["new", "paid"]), &(5..6), &switch(&["new", "pending", "paid"]));
    assert_eq!(found.lines, 8..9);
}

#[test]
fn the_old_text_in_a_new_block_is_not_taken_for_the_line_without_doubt() {
    let total =
        |end: &str| format!("def total(cart):\n    price = sum(cart)\n    tax = rate(cart)\n{end}");
    let early_return = total("    if cart.exempt:\n        return price\n    return price + tax\n");
    let found = find("a.py", &total("    return price\n"), &(3..4), &early_return);
    assert!(found.lines == (5..6) || found.is_in_doubt, "{found:?}");

    let guarded =
        |call: &str| format!("    try:\n        {call}()\n    except Exception:\n        pass\n");
    let finish =
        |middle: &str| format!("def finish():\n{}{middle}{}", guarded("log"), guarded("mail"));
    let unwrapped = finish(&(guarded("count") + "    charge()\n"));
    let found = find("a.py", &finish(&guarded("charge")), &(5..6), &unwrapped);
    assert!(!found.lines.contains(&5) || found.is_in_doubt, "{found:?}");
}

#[test]
fn like_lines_in_the_branches_of_an_inverted_condition_are_in_doubt() {
    let old = "if member:\n    fee = 0\nelse:\n    fee = 5\n";
    let new = "if not member:\n    fee = STANDARD_FEE\nelse:\n    fee = NO_FEE\n";
    assert!([1..2, 3..4].iter().all(|range| find("a.py", old, range, new).is_in_doubt));
}

#[test]
fn a_line_of_a_job_that_another_has_replaced_is_in_doubt() {
    let job = |name: &str| {
        format!("  {name}:\n    runs-on: linux\n    steps:\n      - run: npm run {name}\n")
    };
    let jobs = |last: &str| format!("jobs:\n{}{}", job("test"), job(last));
    assert!(find("ci.yml", &jobs("deploy"), &(8..9), &jobs("lint")).is_in_doubt);
}

#[test]
fn an_entry_that_has_gone_to_another_list_leaves_its_place_in_doubt() {
    let package = |used: &str, for_tests: &str| {
        format!(
            "{{\n  \"deps\": {{\n    \"{used}\": \"1\",\n    \"pg\": \"8\"\n  }},\n  \"dev\": {{\n{for_tests}  }}\n}}\n"
        )
    };
    let new = package("helmet", "    \"jest\": \"1\"\n");
    let found = find("p.json", &package("jest", ""), &(2..3), &new);
    assert!(found.lines == (6..7) || found.is_in_doubt, "{found:?}");
}

#[test]
fn an_error_check_is_not_taken_for_a_new_one_above_its_call_without_doubt() {
    let check = "\tif err != nil {\n\t\treturn nil, err\n\t}\n";
    let load = |rest: &str| {
        format!("func load() {{\n\tbody, _ := io.ReadAll(r)\n{rest}\treturn user, nil\n}}\n")
    };
    let old = load(&format!("\terr := json.Unmarshal(body, &user)\n{check}"));
    let folded =
        "\tif err := json.Unmarshal(body, &user); err != nil {\n\t\treturn nil, wrap(err)\n\t}\n";
    let found = find("a.go", &old, &(4..5), &load(&format!("{check}{folded}")));
    assert!(found.lines == (6..7) || found.is_in_doubt, "{found:?}");
}
