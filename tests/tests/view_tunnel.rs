//! What the tunnel's pictures show: what is picked at a point, and what colour it has.

use std::collections::BTreeSet;
use std::fs;

use pilothouse_format::records::{Change, ProcessId, Record, Ticks};
use pilothouse_tests::Sandbox;
use pilothouse_tests::made_up::{MadeUp, Ring};
use pilothouse_tests::mpi::Mpi;
use serde_json::Value;

const MS: u64 = 1_000_000;

struct Shown {
    picks: Vec<Value>,
    /// The journal's line for the picture.
    picture: Value,
}

fn look(here: &Sandbox, options: &str, points: impl IntoIterator<Item = [u32; 2]>) -> Shown {
    let picks: String = points
        .into_iter()
        .map(|[x, y]| format!(" --pick {x},{y}"))
        .collect();
    let printed = here.ok(&format!(
        "view run --size 800x500 --png p.png --journal journal {options}{picks}"
    ));
    let journal = fs::read_to_string(here.path("journal")).unwrap();
    let parsed = |line| serde_json::from_str::<Value>(line).unwrap();
    Shown {
        picks: printed.lines().map(parsed).collect(),
        picture: parsed(journal.lines().last().unwrap()),
    }
}

fn lattice(step: usize) -> impl Iterator<Item = [u32; 2]> {
    (60..440)
        .step_by(step)
        .flat_map(move |y| (20..780).step_by(step).map(move |x| [x, y]))
}

impl Shown {
    fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.picks
            .iter()
            .filter(move |pick| pick["subject"]["kind"] == kind)
    }

    /// Of the points on spans of the ranks that are `wanted`, the share that has a warm colour.
    fn warm_share(&self, wanted: impl Fn(u64) -> bool) -> f64 {
        let own: Vec<_> = self
            .of_kind("span")
            .filter(|pick| wanted(rank(pick)))
            .collect();
        assert!(own.len() >= 5, "only {} points", own.len());
        own.iter().filter(|pick| is_warm(pick)).count() as f64 / own.len() as f64
    }

    fn says(&self, text: &str) -> bool {
        self.picture.to_string().contains(text)
    }
}

fn rank(pick: &Value) -> u64 {
    pick["subject"]["rank"].as_u64().unwrap()
}

fn is_warm(pick: &Value) -> bool {
    pick["colour"][0].as_u64() > pick["colour"][2].as_u64()
}

#[test]
fn every_rank_is_in_sight_from_the_start_and_the_slow_one_stands_out() {
    for slow in [0, 15, 24] {
        let here = Sandbox::default();
        Ring {
            slow: Some(slow),
            ..Ring::of_size(32, 15_000)
        }
        .write(&here.path("run"));
        let shown = look(
            &here,
            "",
            lattice(7).filter(|[x, _]| (200..720).contains(x)),
        );
        // The near half of the wall is clear, so those ranks are picked only at the mouth.
        let ranks = |kind| BTreeSet::from_iter(shown.of_kind(kind).map(rank)).len();
        assert!(ranks("rank") == 32 && ranks("span") >= 16);
        assert!(shown.warm_share(|rank| rank == slow as u64) < 0.1);
        assert!(shown.warm_share(|rank| rank != slow as u64) > 0.5);
        assert!(shown.says(&format!("{slow} works")), "{}", shown.picture);
    }
}

#[test]
fn a_real_slow_rank_computes_while_the_others_wait() {
    let here = Sandbox::default();
    here.copy_program("view/slow_rank.c");
    here.ok("cc --select all mpicc.openmpi -O1 slow_rank.c -o slow_rank");
    here.record_mpi(Mpi::OpenMpi, "run", "--mode trace", 32, "./slow_rank 21");
    let shown = look(&here, "--unrolled", lattice(9));
    // However the ranks were held up, colours must agree with what is picked, and the sleeps be there.
    let titled = |title: &'static str| {
        shown
            .of_kind("span")
            .filter(move |pick| pick["title"].as_str().unwrap().contains(title))
    };
    let share = |title, warm| {
        titled(title).filter(|pick| is_warm(pick) == warm).count() as f64
            / titled(title).count() as f64
    };
    assert!(share("MPI_Allreduce", true) > 0.7 && share("relax", false) > 0.7);
    let longest_s = titled("relax").filter(|pick| rank(pick) == 21).map(|pick| {
        let [start_s, end_s] = ["start_s", "end_s"].map(|it| pick["subject"][it].as_f64().unwrap());
        end_s - start_s
    });
    assert!(longest_s.fold(0.0, f64::max) >= 0.059);
}

#[test]
fn a_thousand_lines_on_fewer_pixels_keep_the_slow_one() {
    let here = Sandbox::default();
    Ring {
        kernels: 1,
        steps: 4,
        slow: Some(683),
        ..Ring::of_size(1024, 0)
    }
    .write(&here.path("run"));
    here.write("plain.toml", "[tunnel.message]\nopacity = 0\n");
    let shown = look(
        &here,
        "--unrolled --mapping plain.toml",
        (60..440).flat_map(|y| [350, 420, 490].map(|x| [x, y])),
    );
    assert!(
        shown
            .of_kind("span")
            .any(|pick| rank(pick) == 683 && pick["title"] == "kernel")
    );
    assert!(shown.says(r#""text":"683""#));
}

/// Rank 0 works, with one rare call that is far shorter than a pixel, and then sends to rank 1, which
/// waits for it. Rank 2 starts late on another host, and is killed. A change lands at 300 ms.
fn story() -> Sandbox {
    let here = Sandbox::default();
    let mut run = MadeUp::new(&here.path("run"));
    let [step, rare] = ["step", "rare"].map(|name| run.procedure(name));
    let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| run.region(name, "mpi"));
    let [a, b, c] =
        [("east", 0), ("east", 0), ("west", 400 * MS)].map(|(host, start)| run.rank(host, start));
    let mut now = 0;
    while now < 600 * MS {
        let (key, length) = if now == 200 * MS {
            (rare, 900_000)
        } else {
            (step, 20_000)
        };
        run.call(a, key, [now, now + length]);
        now += length;
    }
    run.send(a, send, [now, now + 1], 1, 4000);
    run.call(a, step, [now + 1, 1000 * MS]);
    run.receive(b, receive, [0, 800 * MS], 0, 4000);
    run.call(b, step, [800 * MS, 1000 * MS]);
    run.enter(c, step, 400 * MS);
    run.kill(2, 900 * MS);
    let (name, value, time) = ("omega".into(), "1.5".into(), Ticks(300 * MS));
    run.record(Record::Change(Change {
        change: 7,
        process: ProcessId(1),
        time,
        name,
        value,
        value_type: 0x308,
        ..Change::default()
    }));
    run.finish();
    here
}

#[test]
fn the_flat_diagram_has_lifetimes_messages_changes_and_rare_calls() {
    let here = story();
    let across = |y| (20..780).map(move |x| [x, y]);
    let shown = look(
        &here,
        "--unrolled",
        [110, 185, 245, 370].into_iter().flat_map(across),
    );
    let spans = |wanted| {
        shown
            .of_kind("span")
            .filter(move |pick| rank(pick) == wanted)
    };
    let width = |wanted| {
        spans(wanted)
            .map(|pick| pick["x"].as_u64())
            .collect::<BTreeSet<_>>()
            .len() as f64
    };
    assert!((0.45..0.55).contains(&(width(2) / width(0))));
    assert!(shown.warm_share(|rank| rank == 0) < 0.02 && shown.warm_share(|rank| rank == 1) > 0.7);
    assert!(spans(0).any(|pick| pick["title"] == "rare"));
    assert!(
        shown
            .of_kind("message")
            .any(|pick| pick["subject"]["bytes"] == 4000)
    );
    assert!(
        shown
            .of_kind("change")
            .any(|pick| pick["title"] == "omega = 1.5")
    );
    assert!(
        shown.says("killed") && shown.says("0.4 s"),
        "{}",
        shown.picture
    );
}

#[test]
fn the_plane_computes_and_the_mapping_and_collapsing_change_the_wall() {
    let here = story();
    let cut = look(&here, "--cut 0.7 --cut-metric sum(bytes)/8", []);
    assert!(
        cut.says(r#"["sum(bytes)/8","500"]"#) && cut.says(r#"["MPI_Recv","rank 1"]"#),
        "{}",
        cut.picture
    );

    here.write("map.toml", "[tunnel.span]\nopacity = 1\ncolour = { by = \"rank\", cases = { 1 = \"#00ff00\" }, otherwise = \"#0000ff\" }\n");
    let mapped = look(
        &here,
        "--unrolled --mapping map.toml",
        [[450, 245], [450, 110]],
    );
    assert_eq!(
        [0, 1].map(|at| mapped.picks[at]["colour"].to_string()),
        ["[0,255,0]", "[0,0,255]"]
    );

    let collapsed = look(&here, "--unrolled --toggle lines:east", lattice(40));
    assert!(collapsed.says("east (2)"), "{}", collapsed.picture);
    assert_eq!(
        collapsed
            .of_kind("span")
            .map(rank)
            .collect::<BTreeSet<_>>()
            .len(),
        2
    );
}
