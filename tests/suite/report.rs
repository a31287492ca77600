//! `--report`: the data in a page, and what a browser makes of it. `.ci/report` runs the tests that need Chromium.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{assert_close, credal, credal_in, folder};

const COURTYARD: &str = include_str!("../../programs/courtyard.pl");
const FERRY: &str = include_str!("../../programs/ferry.pl");
const AMBULANCE: &str = include_str!("../../programs/ambulance.pl");
const LAKE: &str = include_str!("../../programs/frozen_lake.pl");
const TIGER: &str = include_str!("../../programs/tiger.pl");
const MARKUP: &str = "state_fluent(f('</script><b id=x>')). action('<img src=x>'). action('<!--').
    0.5::f('</script><b id=x>', 1). utility('<img src=x>', 1). violation('<i>&amp;') :- '<!--'.";

/// The page that a command writes for a program.
fn page(program: &str, command: &str) -> String {
    let folder = folder(&[("p.pl", program)]);
    let run = credal_in(folder.path(), &format!("{command} p.pl --report page.html"));
    assert_eq!(run.status, 0, "{}", run.stderr);
    std::fs::read_to_string(folder.path().join("page.html")).unwrap()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split_once(end)).unwrap_or_else(|| panic!("no {start}")).0
}

fn data(program: &str, command: &str) -> Value {
    serde_json::from_str(between(&page(program, command), r#"type="application/json">"#, "</script>")).unwrap()
}

fn coins(count: usize) -> String {
    format!(
        "state_fluent(f(I)) :- between(1, {count}, I). 0.5::f(I, 1). action(keep). action(sell).
         sold :- sell, f(1, 0), f(2, 0). utility(sold, 2). utility(sell, -1). utility(f(I, 0), I) :- between(1, {count}, I)."
    )
}

#[test]
fn the_worst_case_stands_beside_the_best() {
    let bet = "action(bet). [0.3,0.8]::win. utility(win, 1).";
    let values = |command| {
        let figures = data(bet, command)["figures"].as_array().unwrap().clone();
        figures.iter().map(|figure| figure["value"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(values("solve"), ["3.000000", "8.000000"]);
    assert_eq!(values("solve --criterion maximax"), ["8.000000", "3.000000"]);
}

#[test]
fn values_have_the_digits_that_the_terminal_gives_them() {
    let rare = "state_fluent(over). action(a). 4.8e-8::bad :- not over(0). over(1). utility(bad, 1).";
    let (data, text) = (data(rare, "solve"), credal(&[("p.pl", rare)], "solve p.pl").stdout);
    let policy = &data["policy"];
    for shown in [&data["figures"][0]["value"], &policy["table"][0][4], &policy["graph"]["nodes"][0]["value"]] {
        assert_close(shown.as_str().unwrap().parse().unwrap(), 4.8e-8, 1e-12);
        assert!(text.contains(shown.as_str().unwrap()), "{shown} is not in {text}");
    }
}

#[test]
fn a_report_changes_no_answer() {
    let answer = |flags| credal(&[("p.pl", AMBULANCE)], &format!("solve p.pl --json {flags}")).json();
    assert_eq!(answer("--report page.html"), answer(""));
}

#[test]
fn a_page_that_cannot_be_written_is_an_error() {
    credal(&[("p.pl", FERRY)], "solve p.pl --report missing/page.html").assert_refused(2, &["missing/page.html"]);
}

#[test]
fn the_graph_has_sets_and_intervals() {
    let graph = &data(FERRY, "solve")["policy"]["graph"];
    assert_eq!(graph["nodes"][1]["state"], "at(island)");
    let branches = json!([{"mass": [0.8, 0.8], "states": [2]}, {"mass": [0.2, 0.2], "states": [0, 1]}]);
    assert_eq!(graph["nodes"][1]["branches"], branches);

    let graph = &data("state_fluent(f). action(a). [0.25,0.5]::f(1).", "solve")["policy"]["graph"];
    let branches = json!([{"mass": [0.5, 0.75], "states": [0]}, {"mass": [0.25, 0.5], "states": [1]}]);
    assert_eq!(graph["nodes"][0]["branches"], branches);
}

#[test]
fn the_graph_follows_a_policy_that_depends_on_time() {
    let saver = "state_fluent(rich). action(save). action(spend). rich(1) :- save.
        utility(spend, 1). feast :- spend, rich(0). utility(feast, 5).";
    let nodes = data(saver, "solve --horizon 2")["policy"]["graph"]["nodes"].as_array().unwrap().clone();
    let steps: Value = nodes.iter().map(|node| json!([node["steps_left"], node["action"]])).collect();
    assert_eq!(steps, json!([[2, "save"], [1, "spend"], [0, "(the run ends)"]]));
}

#[test]
fn grids_are_found_in_each_way_of_writing_them() {
    let moves = "action(go). n(N) :- between(0, 2, N). next(X, U) :- n(X), U is min(2, X + 1).";
    let joint = "at(U, Y, 1) :- at(X, Y, 0), next(X, U). utility(at(2, Y, 0), 1) :- n(Y).";
    for fluents in [
        format!("state_fluent(at(X, Y), multivalued) :- n(X), n(Y). {joint}"),
        format!(
            "state_fluent(at(X, Y)) :- n(X), n(Y). exactly_one(1/3::row(0); 1/3::row(1); 1/3::row(2)).
            initially(at(0, Y)) :- row(Y). {joint}"
        ),
        "state_fluent(x(X), multivalued) :- n(X). state_fluent(y(Y), multivalued) :- n(Y).
            x(U, 1) :- x(X, 0), next(X, U). y(Y, 1) :- y(Y, 0). utility(x(2, 0), 1)."
            .to_owned(),
    ] {
        let data = data(&format!("{moves} {fluents}"), "solve");
        let layer = &data["policy"]["grid"]["layers"][0];
        for (at, value) in [8.1, 9.0, 10.0].repeat(3).into_iter().enumerate() {
            assert_close(layer["values"][at].as_f64().expect(&fluents), value, 1e-5);
        }
        assert_eq!(
            [&layer["marks"][0]["heading"], &layer["marks"][8]["heading"]],
            [&json!([1.0, 0.0]), &json!([0.0, 0.0])]
        );
    }
    assert_eq!(data(&coins(3), "solve")["policy"]["grid"], Value::Null);
}

#[test]
fn an_arrow_is_the_mean_move() {
    let lake = data(LAKE, "solve --ltl 'F goal' --summary");
    let layers = lake["policy"]["grid"]["layers"].as_array().unwrap();
    let marks: Vec<_> = layers[0]["marks"].as_array().unwrap().iter().filter(|mark| mark["ends"] == false).collect();
    assert_eq!(marks.len(), 53);
    for mark in marks {
        let aims = [("go(north)", [0, 1]), ("go(east)", [1, 0]), ("go(south)", [0, -1]), ("go(west)", [-1, 0])];
        let [x, y] = aims.into_iter().find(|aim| mark["action"] == aim.0).unwrap().1;
        // A third each for the aim and its two sides, unless the shore stops the move.
        for side in 0..2 {
            let at = mark["tile"][side].as_i64().unwrap();
            let moved: i64 = [[x, y], [-y, x], [y, -x]].iter().map(|step| (at + step[side]).clamp(0, 7) - at).sum();
            assert_close(mark["heading"][side].as_f64().unwrap(), moved as f64 / 3.0, 1e-12);
        }
    }
}

#[test]
fn a_rare_jump_does_not_turn_an_arrow_round() {
    let cliff =
        "state_fluent(x(X), multivalued) :- between(0, 9, X). state_fluent(y(Y), multivalued) :- between(0, 1, Y).
        action(go). 0.25::falls. y(Y, 1) :- y(Y, 0).
        x(0, 1) :- falls. x(U, 1) :- x(X, 0), not falls, U is min(9, X + 1).";
    let marks = data(cliff, "solve")["policy"]["grid"]["layers"][0]["marks"].as_array().unwrap().clone();
    assert_eq!(marks.iter().find(|mark| mark["tile"] == json!([8, 0])).unwrap()["heading"], json!([0.5, 0.0]));
}

#[test]
fn a_fluent_may_be_called_stage() {
    let program =
        "state_fluent(stage(0)). state_fluent(stage(1)). action(go). stage(0, 1). stage(1, 1) :- stage(0, 0).";
    let table = &data(program, "solve --ltl 'F (stage(0) & X stage(1))' --state ''")["policy"]["table"];
    assert_eq!(table[0], json!(["stage(0)", "go", 1.0, true, "1.000000"]));
}

#[test]
fn many_states_are_summarised() {
    assert!(page(&coins(13), "solve --summary").len() < 300_000);
    let policy = &data(&coins(13), "solve --summary")["policy"];
    assert!((1000..=2001).contains(&policy["table"].as_array().unwrap().len()));
    assert_eq!((&policy["uses"], &policy["graph"]), (&json!([["keep", 6144], ["sell", 2048]]), &Value::Null));
    assert_eq!(policy["tree"]["yes"]["yes"], json!({"action": "sell", "states": 2048, "agreeing": 2048}));
}

#[test]
fn a_temporal_goal_shows_a_map_for_each_stage() {
    let data = data(COURTYARD, "solve --summary --ltl 'F (x(0) & y(4) & F (x(6) & y(2)))'");
    assert_eq!([&data["figures"][0]["value"], &data["figures"][1]["value"]], ["1.000000"; 2]);
    let layers = data["policy"]["grid"]["layers"].as_array().unwrap();
    assert_eq!((&layers[0]["name"], &layers[0]["starts"]), (&json!("stage(0)"), &json!([[0, 2]])));
    assert!(layers.len() > 1 && layers[0]["marks"][0]["heading"].is_array());
}

#[test]
fn learning_shows_its_curve_and_the_optimum() {
    let learned = data(FERRY, "learn --summary --episodes 4000");
    let figure = |data: &Value, at: usize| data["figures"][at]["value"].as_str().unwrap().parse().unwrap();
    assert_close(figure(&learned, 1), figure(&data(FERRY, "solve"), 0), 2e-6);
    let last = learned["curve"]["points"].as_array().unwrap().last().unwrap();
    assert_eq!(last[0], 4000);
    assert_close(last[1].as_f64().unwrap(), figure(&learned, 0), 1e-6);
    assert_eq!(learned["policy"]["graph"]["nodes"][0]["state"], "at(bank)");
    assert_eq!(data(FERRY, "learn --sample-only --episodes 100")["figures"][0]["label"], "The learner's estimate");
}

#[test]
fn a_controller_is_listed_with_its_observations() {
    let controller = &data(TIGER, "solve --summary")["controller"];
    assert_eq!(controller["nodes"], 5);
    assert_eq!(controller["listed"][0], json!({"action": "listen", "routes": [[1, "{}"], [2, "{growl_left}"]]}));
}

/// The value of a JavaScript function body, run in a page once it is drawn. `all(selector)` gives elements' texts.
fn in_browser(page: &str, body: &str) -> Value {
    let probe = format!(
        "<script>{{ const all = (selector) => [...document.querySelectorAll(selector)].map((one) => one.textContent);
         const answer = JSON.stringify((() => {{ {body} }})()).replaceAll('<', '\\\\u003c');
         Object.assign(document.currentScript, {{ id: 'answer', textContent: answer }}); }}
         </script></body>"
    );
    let folder = folder(&[("page.html", &page.replace("</body>", &probe))]);
    let mut chromium = Command::new(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"]);
    if Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n") {
        chromium.arg("--no-sandbox");
    }
    let output = chromium.arg("--user-data-dir=profile").arg("page.html").current_dir(folder.path()).output().unwrap();
    let (dom, log) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    // Script errors and refused requests both reach the console.
    assert!(!log.contains(":CONSOLE"), "{log}");
    serde_json::from_str(between(&dom, r#"<script id="answer">"#, "</script>")).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_draws_every_part() {
    let shown = in_browser(
        &page(COURTYARD, "solve"),
        "return [all('h2'), all('.tiles rect title').length, all('#norms td')[0], /NaN|undefined/.test(document.querySelector('main').outerHTML)];",
    );
    assert_eq!(
        shown,
        json!([["Norms", "Map", "Decision tree", "Actions", "Convergence", "Runs", "Policy"], 35, "wet", false])
    );
    let drawn =
        in_browser(&page(FERRY, "solve"), "return ['.node', '.set', '.edge.pick'].map((kind) => all(kind).length);");
    assert_eq!(drawn, json!([3, 1, 2]));
    let drawn = in_browser(&page(TIGER, "solve"), "return [all('h2'), all('.node').length, all('.mass').slice(0, 2)];");
    assert_eq!(drawn, json!([["Controller", "Nodes"], 5, ["{}", "{growl_left}"]]));
}

#[test]
#[ignore = "needs Chromium"]
fn the_table_is_searched_and_sorted() {
    let shown = in_browser(
        &page(&coins(6), "solve"),
        "const [search, byValue] = [document.querySelector('input'), document.querySelectorAll('th button')[2]];
         const before = all('#table tbody tr').length;
         document.querySelector('.more').click();
         const after = all('#table tbody tr').length;
         search.value = 'SELL f(6), -f(3) -f(4)';
         search.dispatchEvent(new Event('input'));
         const sorted = () => (byValue.click(), all('#table td.name'));
         return [before, after, sorted(), sorted()];",
    );
    let (low, high) = ("f(1), f(2), f(6)", "f(1), f(2), f(5), f(6)");
    assert_eq!(shown, json!([25, 64, [low, high], [high, low]]));
}

#[test]
#[ignore = "needs Chromium"]
fn names_stay_text() {
    let shown = in_browser(
        &page(MARKUP, "solve"),
        "return [all('img, i, #x').length, all('#table td.name')[1], all('#uses .name'), all('#norms td')[0]];",
    );
    assert_eq!(shown, json!([0, "f('</script><b id=x>')", ["'<img src=x>'"], "'<i>&amp;'"]));
}
