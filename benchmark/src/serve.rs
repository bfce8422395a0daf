//! The browser view at 1280×720, as a client on loopback gets it. The server draws on the processor.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use pilothouse_share::{Hello, Pane};
use pilothouse_tests::made_up::Ring;
use pilothouse_tests::served::{Guest, Role, Served, forward};
use pilothouse_tests::{Sandbox, number};
use serde_json::json;

use crate::feeds::{Beating, with_beat};
use crate::table::{Target, median_row, row, single};

const SIZE: [u16; 2] = [1280, 720];
const START: [f64; 2] = [0.3, 0.4];
const DRAG: Duration = Duration::from_millis(1500);
const TICKS_IN_A_SECOND: f64 = 100.0;

pub fn measure() {
    let here = Sandbox::default();
    for ranks in [1024, 64] {
        Ring::of_size(ranks, 4_000_000).write(&here.path(&format!("ring{ranks}")));
        let served = Served::start(&here, &format!("ring{ranks}"));
        let what = format!("A drag's new frame, in the tunnel of {ranks} ranks and 4 M events");
        let delays = delays_ms(&looking(served.join(Role::Watch, "")));
        median_row(&what, "ms", Target::AtMost(150.0), delays);
        if ranks == 64 {
            followers(&served);
            slow_link(&served);
        }
    }
    program();
}

fn looking(guest: Guest) -> Guest {
    let guest = guest.loaded();
    guest.look(Pane::Scene, SIZE);
    guest
}

fn following(served: &Served, leader: &Guest, count: usize) -> Vec<Guest> {
    let join = |_| {
        let guest = served.join(Role::Watch, "");
        guest.send(json!({"type": "follow", "person": leader.id()}));
        looking(guest)
    };
    (0..count).map(join).collect()
}

fn frames(guest: &Guest) -> usize {
    guest.heard(|it| it.frames.len())
}

/// Waits for a sharp picture after which none comes.
fn rest(guest: &Guest) {
    let mut known = None;
    while known.replace(frames(guest)) != Some(frames(guest)) {
        guest.picture(Pane::Scene, |it| it.is_sharp);
        thread::sleep(Duration::from_millis(200));
    }
}

/// From a move to its picture. Each starts at rest, so that no earlier picture can be taken for it.
fn delays_ms(guest: &Guest) -> impl Iterator<Item = f64> + use<> {
    guest.point("down", START);
    let delays = Vec::from_iter((1..=7).map(|step| {
        thread::sleep(Duration::from_millis(300));
        rest(guest);
        let (known, start) = (frames(guest), Instant::now());
        guest.point("move", [START[0] + 0.02 * f64::from(step), START[1]]);
        let came = guest.wait("a picture", |it| Some(it.frames.get(known)?.0));
        (came - start).as_secs_f64() * 1e3
    }));
    guest.point("up", [START[0] + 0.14, START[1]]);
    rest(guest);
    delays.into_iter()
}

/// To and fro, with 60 moves a second.
fn drag(guest: &Guest, goes_on: impl Fn(Duration) -> bool) {
    let (start, mut at) = (Instant::now(), START);
    guest.point("down", at);
    while goes_on(start.elapsed()) {
        at[0] =
            START[0] + 0.1 * (start.elapsed().div_duration_f64(DRAG) * std::f64::consts::TAU).sin();
        guest.point("move", at);
        thread::sleep(Duration::from_secs(1) / 60);
    }
    guest.point("up", at);
}

/// In ticks of the clock.
fn cpu_of(served: &Served) -> f64 {
    let facts = fs::read_to_string(format!("/proc/{}/stat", served.pid())).expect("a server");
    let fields = facts.rsplit_once(") ").expect("a name").1.split(' ');
    fields
        .skip(11)
        .take(2)
        .map(|it| it.parse::<f64>().expect("a number"))
        .sum()
}

fn followers(served: &Served) {
    let leader = looking(served.join(Role::Watch, ""));
    let cost = |count| {
        let followers = following(served, &leader, count);
        rest(&leader);
        let got = || followers.iter().map(frames).sum::<usize>() as f64 / count as f64;
        let before = [cpu_of(served), got()];
        drag(&leader, |it| it < DRAG || got() < before[1] + 10.0);
        (cpu_of(served) - before[0]) / (got() - before[1])
    };
    let rounds = [(); 3].map(|()| [1, 10].map(cost));
    let what = "The server's CPU time for a frame of a drag, with ten followers";
    row(
        what,
        "× with one",
        Target::AtMost(1.5),
        &rounds,
        |[one, ten]| ten / one,
    );
}

fn slow_link(served: &Served) {
    let address = forward(
        &served.address(Role::Watch),
        1e6,
        Duration::from_millis(100),
    );
    let start = Instant::now();
    let guest = looking(Guest::new(&address, Hello::default()));
    let what = "At 1 Mbit/s and 100 ms: from joining to a sharp picture";
    single(
        what,
        "s",
        Target::AtMost(3.0),
        start.elapsed().as_secs_f64(),
    );
    median_row(
        "The same: a drag's new frame",
        "ms",
        Target::AtMost(350.0),
        delays_ms(&guest),
    );
    let rounds = [(); 3].map(|()| {
        let known = frames(&guest);
        drag(&guest, |it| it < DRAG);
        let (rate, end) = (
            (frames(&guest) - known) as f64 / DRAG.as_secs_f64(),
            Instant::now(),
        );
        rest(&guest);
        let sharp = guest.wait("a picture", |it| Some(it.frames.last()?.0));
        [rate, (sharp - end).as_secs_f64()]
    });
    let column = |at: usize| rounds.iter().map(move |it| it[at]);
    median_row(
        "The same: while dragging",
        "frames/s",
        Target::AtLeast(5.0),
        column(0),
    );
    median_row(
        "The same: from letting go to a sharp picture",
        "s",
        Target::AtMost(3.0),
        column(1),
    );
}

fn program() {
    #[derive(PartialEq)]
    enum Company {
        None,
        Watching,
        Dragging,
    }
    let here = &with_beat();
    // Its seconds, those for each that it had a processor, and the server's cores.
    let figures = |seconds: f64, ticks: f64| {
        let cpu_s = number(&here.report("run").0["processes"][0]["cpu_s"]);
        [
            seconds,
            seconds / cpu_s,
            ticks / TICKS_IN_A_SECOND / seconds,
        ]
    };
    let time = |company| {
        let mut run = Beating::start(here, "", "1000 1000000 0");
        if company == Company::None {
            run.go();
            return figures(run.finish(), 0.0);
        }
        let served = Served::start(here, "run");
        let leader = looking(served.join(Role::Watch, ""));
        let _followers = following(&served, &leader, 2);
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            if company == Company::Dragging {
                scope.spawn(|| drag(&leader, |_| !is_over.load(Ordering::Relaxed)));
            }
            let before = cpu_of(&served);
            run.go();
            let seconds = run.finish();
            is_over.store(true, Ordering::Relaxed);
            figures(seconds, cpu_of(&served) - before)
        })
    };
    let rounds = [(); 5].map(|()| [Company::None, Company::Watching, Company::Dragging].map(time));
    for (company, what) in [
        (1, "A program that three people watch"),
        (2, "The same, while their camera is dragged all the time"),
    ] {
        let of = |figure: usize| rounds.map(|round| [round[0][figure], round[company][figure]]);
        let ratio = |[alone, served]: [f64; 2]| served / alone;
        row(what, "× unserved", Target::AtMost(1.01), &of(0), ratio);
        // The host's changing speed cancels in this one, but so does a cache that is shared.
        let what = "Its wall time for each second of its CPU time";
        median_row(
            what,
            "× unserved",
            Target::None,
            of(1).into_iter().map(ratio),
        );
        let cores = of(2).into_iter().map(|[_, cores]| cores);
        median_row("The server meanwhile", "cores", Target::None, cores);
    }
}
