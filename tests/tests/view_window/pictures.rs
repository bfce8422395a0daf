use std::fs;

use pilothouse_tests::made_up::ring;
use pilothouse_tests::{Sandbox, output};
use serde_json::Value;

const DARK: [u8; 3] = [0x0e, 0x12, 0x19];

fn picked(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    let printed = sandbox.ok(&format!("view run {arguments}"));
    printed
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect()
}

/// The status, and what went to standard error.
fn said(sandbox: &Sandbox, arguments: &str) -> (i32, String) {
    let done = output(
        sandbox
            .pilothouse(&format!("view {arguments}"))
            .env_remove("DISPLAY"),
    );
    (
        done.status.code().unwrap(),
        String::from_utf8_lossy(&done.stderr).into(),
    )
}

fn png_size(sandbox: &Sandbox, name: &str) -> [u32; 2] {
    let bytes = fs::read(sandbox.path(name)).unwrap();
    assert!(bytes.starts_with(b"\x89PNG"));
    [4, 5].map(|word| u32::from_be_bytes(bytes.as_chunks().0[word]))
}

#[test]
fn a_pick_is_the_same_at_any_scale_and_with_either_renderer() {
    let sandbox = ring();
    sandbox
        .ok("view run --scene calls --region kernel --size 480x300 --journal journal --png a.png");
    assert_eq!(png_size(&sandbox, "a.png"), [480, 300]);
    let journal = fs::read_to_string(sandbox.path("journal")).unwrap();
    let state: Value = serde_json::from_str(journal.lines().last().unwrap()).unwrap();
    let [x, y] = pilothouse_tests::window::pixel(&state["selected_at"]);

    let plain = picked(
        &sandbox,
        &format!("--scene calls --size 480x300 --pick {x},{y} --pick 479,150"),
    );
    assert_eq!(plain[0]["title"], "kernel");
    assert_eq!(
        (&plain[1]["subject"], &plain[1]["colour"]),
        (&Value::Null, &DARK.into())
    );
    let doubled = format!("--size 960x600 --scale 2 --pick {},{}", 2 * x, 2 * y);
    let fine = picked(
        &sandbox,
        &format!("--scene calls --renderer adapter {doubled}"),
    );
    assert_eq!(fine[0]["subject"], plain[0]["subject"]);
    for channel in 0..3 {
        let [a, b] = [&plain, &fine].map(|it| it[0]["colour"][channel].as_i64().unwrap());
        assert!(
            (a - b).abs() < 16 && a != i64::from(DARK[channel]),
            "{a} and {b}"
        );
    }
}

#[test]
fn a_film_passes_through_saved_views() {
    let sandbox = ring();
    sandbox.ok("view run --size 200x120 --save start --png start.png");
    sandbox.ok("view run --size 200x120 --scene calls --theme light --save end");
    assert_eq!(
        picked(&sandbox, "--size 200x120 --view end --pick 199,60")[0]["colour"],
        Value::from([255; 3])
    );
    sandbox.ok("view run --size 200x120 --view end --png end.png");
    sandbox.ok("view run --size 200x120 --frames film --through start,end --count 4");
    let read = |name: &str| fs::read(sandbox.path(name)).unwrap();
    assert!(read("film/frame-00001.png") == read("start.png"));
    assert!(read("film/frame-00002.png") != read("end.png"));
    assert!(read("film/frame-00004.png") == read("end.png"));

    sandbox.ok("view run --size 200x120 --frames tour --count 8");
    let frames = (1..=8).map(|it| read(&format!("tour/frame-{it:05}.png")));
    assert_eq!(std::collections::BTreeSet::from_iter(frames).len(), 8);
}

#[test]
fn poor_runs_say_what_is_missing() {
    let sandbox = ring();
    sandbox.ok("run -o empty -- true");
    sandbox.write("one.c", "int main(void) { return 0; }\n");
    sandbox.ok("cc --select all gcc one.c -o one");
    sandbox.ok("run -o summary -- ./one");
    let stream = fs::read(sandbox.path("run/0000.stream")).unwrap();
    sandbox.write("run/0000.stream", &stream[..stream.len() * 2 / 3]);
    for (run, words) in [
        ("empty", &["note: "][..]),
        ("summary", &["--mode trace", "one thread"]),
        ("run", &["incomplete"]),
    ] {
        for scene in ["sites", "tunnel", "calls", "regions", "source", "tasks"] {
            let (status, said) = said(
                &sandbox,
                &format!("{run} --scene {scene} --size 160x120 --png a.png"),
            );
            assert!(
                status == 0 && words.iter().all(|it| said.contains(it)),
                "{run}, {scene}: {said}"
            );
        }
    }
}

#[test]
fn mistakes_are_named() {
    let sandbox = ring();
    sandbox.write(
        "bad.toml",
        "[calls.procedure]\n\nsize = \"no_such_field\"\n",
    );
    for (arguments, status, words) in [
        ("run --png a.png --size 0x9", 2, "1280x720"),
        ("run --png a.png --range 2:1", 2, "earlier"),
        ("run --png a.png --range 50:60", 1, "ends at"),
        ("run --png a.png --rank 9", 1, "no rank 9"),
        ("run --png a.png --region nothing", 1, "no region `nothing`"),
        (
            "run --png a.png --view nothing",
            1,
            "no saved view `nothing`",
        ),
        ("run --png a.png --mapping bad.toml", 1, "bad.toml:3"),
        ("run --pick 1280,0", 1, "outside the picture"),
        (
            "run --size 99x99 --png nowhere/a.png",
            1,
            "cannot write nowhere/a.png",
        ),
        ("nowhere --png a.png", 1, "nowhere"),
    ] {
        let (actual, said) = said(&sandbox, arguments);
        assert!(
            actual == status && said.contains(words),
            "{arguments}: {actual}, {said}"
        );
        assert!(!sandbox.path("a.png").exists());
    }
}
