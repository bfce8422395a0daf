//! Decision procedures, in closed loops with made-up programs.

use fastrand::Rng;
use pilothouse_analysis::control::{Answer, Controller};
use pilothouse_analysis::measure::Source;
use pilothouse_format::service::scalar::{LOGICAL, REAL, SIGNED};

use crate::sensed::{RANKS, Sensed};

/// A program with an actuator `x`, whose probe `y` depends on that and on the window's number.
struct Loop {
    run: Sensed,
    controller: Controller,
    x: f64,
    /// For how many windows a change is on its way.
    delay: usize,
    is_dry: bool,
    steps_per_window: f64,
}

impl Loop {
    fn new(file: &str, class: u64, declared: [&str; 3]) -> Self {
        let controller = Controller::parse(Source::new("file", file.as_bytes()).unwrap());
        let (mut run, x) = (Sensed::new(), declared[0].parse().unwrap_or(0.0));
        run.declare("x", class, declared);
        let controller = controller.unwrap_or_else(|problem| panic!("{problem}"));
        Self {
            run,
            controller,
            x,
            delay: 0,
            is_dry: false,
            steps_per_window: 1.0,
        }
    }

    /// Each change, with the number of the window at whose end it was decided.
    fn go(&mut self, windows: usize, mut y: impl FnMut(f64, usize) -> f64) -> Vec<(usize, f64)> {
        let (mut changes, mut on_its_way) = (Vec::new(), None::<(usize, f64, String)>);
        for window in 0..windows {
            if let Some((_, x, text)) = on_its_way.take_if(|it| it.0 == window) {
                (0..RANKS).for_each(|rank| self.run.change(rank, "x", &text));
                self.x = x;
            }
            let step = (window as f64 * self.steps_per_window).floor();
            self.run.state("y", 0, 500, step, y(self.x, window));
            for decision in self.controller.step(&self.run.frame(), true) {
                assert!(
                    on_its_way.is_none(),
                    "a decision before the last has landed"
                );
                let to = decision.to.to_real().unwrap();
                changes.push((window, to));
                let applied = Answer::Applied {
                    processes: RANKS.into(),
                };
                self.controller.answer(
                    &decision,
                    if self.is_dry {
                        Answer::Pretended
                    } else {
                        applied
                    },
                );
                on_its_way =
                    (!self.is_dry).then(|| (window + 1 + self.delay, to, decision.to.to_string()));
            }
        }
        assert_eq!(self.controller.failures(), []);
        changes
    }

    fn conclusion(&self) -> String {
        self.controller
            .outcomes()
            .remove(0)
            .conclusion
            .unwrap_or_default()
    }
}

const THRESHOLD: &str = "[[threshold]]\nactuator = 'x'\ninput = 'y'\nabove = 10\nbelow = 5\n";
const PID: &str = "[[pid]]\nactuator = 'x'\ninput = 'y'\n";
const SEARCH: &str = "[[search]]\nactuator = 'x'\n";

#[test]
fn a_threshold_does_not_chatter_between_its_levels() {
    let inputs = [
        7.0,
        7.0,
        11.0,
        9.0,
        11.0,
        6.0,
        f64::NAN,
        4.0,
        6.0,
        4.0,
        9.0,
        12.0,
    ];
    for is_dry in [false, true] {
        let file = format!("{THRESHOLD}set_above = true\nset_below = false");
        let mut it = Loop {
            is_dry,
            ..Loop::new(&file, LOGICAL, ["false", "false", "true"])
        };
        assert_eq!(
            it.go(12, |_, window| inputs[window]),
            [(2, 1.0), (7, 0.0), (11, 1.0)]
        );
    }
}

#[test]
fn rate_limits_make_a_large_change_in_steps() {
    let file = format!("{THRESHOLD}set_above = 7\nset_below = 0\nmax_change = 3\nevery = '2s'");
    let mut it = Loop::new(&file, REAL, ["0", "0", "100"]);
    assert_eq!(it.go(12, |_, _| 20.0), [(1, 3.0), (3, 6.0), (5, 7.0)]);
}

#[test]
fn a_value_that_the_actuator_cannot_take_is_an_error_before_any_change() {
    let mut it = Loop::new(
        &format!("{THRESHOLD}set_above = 700\nset_below = 0"),
        REAL,
        ["0", "0", "100"],
    );
    assert_eq!(it.go(4, |_, _| 20.0), []);
    let doubt = it.controller.doubts(it.run.observer.known()).remove(0);
    assert_eq!(
        doubt.error.message,
        "`x` cannot be driven so: 700 is outside its range, 0 to 100"
    );
}

#[test]
fn a_pid_follows_its_formula() {
    let mut it = Loop::new(
        &format!("{PID}target = 10\nkp = 2\nki = 0.5\nkd = 3"),
        REAL,
        ["20", "0", "100"],
    );
    let inputs = [0.0, 6.0, 8.0, 12.0];
    let expected = [
        (1, 20.0 + 8.0 + 2.0),
        (2, 20.0 + 4.0 + 3.0 - 6.0),
        (3, 20.0 - 4.0 + 2.0 - 12.0),
    ];
    assert_eq!(it.go(4, |_, window| inputs[window]), expected);
}

#[test]
fn a_pid_reaches_its_target_and_does_not_wind_up_at_a_limit() {
    let file = format!(
        "{PID}target = 'if time < 200 {{ 1000 }} else {{ 30 }}'\nkp = 0.05\nki = 0.2\nmax = 20"
    );
    let (mut it, mut y) = (Loop::new(&file, REAL, ["1", "0", "100"]), 0.0);
    let changes = it.go(230, |x, _| {
        y += (3.0 * x - y) / 2.0;
        y
    });
    assert_eq!(changes[0], (1, 20.0));
    assert_eq!(changes[1].0, 199);
    assert!((y - 30.0).abs() < 0.1, "{y}");
}

#[test]
fn changes_below_min_change_are_left_out() {
    let mut it = Loop::new(
        &format!("{PID}target = 1\nki = 1\nmin_change = 2.5"),
        REAL,
        ["0", "0", "100"],
    );
    assert_eq!(it.go(8, |_, _| 0.0), [(3, 3.0), (6, 6.0)]);
}

#[test]
fn a_search_finds_the_best_value_however_late_its_changes_land() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (best, whole) = (1.0 + 99.0 * rng.f64(), rng.u32(1..=100).into());
        for (keys, class, best, within) in [
            ("", REAL, best, 2.0),
            ("tolerance = 0.01\nmax_change = 20", REAL, best, 0.01),
            ("scale = 'log'", REAL, best, 0.25),
            ("", SIGNED, whole, 0.0),
            ("scale = 'log'", SIGNED, whole, 0.0),
        ] {
            let file = format!("{SEARCH}minimize = 'y'\n{keys}");
            let mut it = Loop {
                delay: rng.usize(..3),
                ..Loop::new(&file, class, ["1", "1", "100"])
            };
            it.go(200, |x, _| (x - best).abs());
            assert!((it.x - best).abs() <= within, "{keys}: {} for {best}", it.x);
            assert!(
                it.conclusion().starts_with("the best"),
                "{}",
                it.conclusion()
            );
        }
    }
}

#[test]
fn a_search_waits_out_a_transient_in_virtual_time_at_any_speed() {
    for steps_per_window in [0.4, 3.0, 500.0] {
        let file = format!("{SEARCH}maximize = 'y'\nclock = 'y.step'\nsettle = 10\nmeasure = 4");
        let mut it = Loop {
            steps_per_window,
            ..Loop::new(&file, REAL, ["0", "0", "10"])
        };
        let mut changed = (0.0, -100.0);
        it.go(600, |x, window| {
            let step = window as f64 * steps_per_window;
            changed = if x == changed.0 { changed } else { (x, step) };
            match x {
                _ if step - changed.1 < 10.0 => 1000.0 * x,
                8.0.. => f64::NAN,
                _ => -(x - 7.0).abs(),
            }
        });
        assert!((it.x - 7.0).abs() < 0.2, "{steps_per_window}: {}", it.x);
    }
}

#[test]
fn a_search_goes_back_to_the_programs_own_value_if_that_was_best() {
    let mut it = Loop::new(&format!("{SEARCH}minimize = 'y'"), REAL, ["3", "0", "10"]);
    it.go(60, |x, _| if x == 3.0 { 0.0 } else { 20.0 - x });
    assert_eq!(it.x, 3.0);
}

#[test]
fn a_dry_search_stops_at_its_first_trial() {
    let mut it = Loop {
        is_dry: true,
        ..Loop::new(&format!("{SEARCH}minimize = 'y'"), REAL, ["3", "0", "10"])
    };
    assert_eq!(it.go(20, |x, _| x), [(1, 3.81966)]);
    assert_eq!(
        it.conclusion(),
        "a search cannot go on without making its changes"
    );
}

#[test]
fn a_fuzzy_result_is_set_added_or_multiplied_by() {
    let base = "[[fuzzy]]\nactuator = 'x'\nrules = ['if y is low then two', 'IF y IS high THEN x IS six']\n\
                inputs.y = { low = [0, 0, 2], high = [0, 2, 2], gap = [3, 4, 5] }\n\
                output = { two = [1, 2, 3], six = [5, 6, 7] }\n";
    let inputs = [0.0, -9.0, 4.0, 1.0, f64::NAN, 2.0];
    for (apply, [a, b, c]) in [
        ("set", [2.0, 4.0, 6.0]),
        ("add", [3.0, 7.0, 13.0]),
        ("multiply", [2.0, 8.0, 40.0]),
    ] {
        let mut it = Loop::new(&format!("{base}apply = '{apply}'"), REAL, ["1", "0", "40"]);
        assert_eq!(
            it.go(6, |_, window| inputs[window]),
            [(1, a), (3, b), (5, c)]
        );
    }
}

#[test]
fn a_lost_hosts_records_of_a_change_are_not_awaited_for_ever() {
    let mut it = Loop::new(&format!("{PID}target = 1\nki = 1"), REAL, ["0", "0", "100"]);
    let mut decided = Vec::new();
    for window in 0..7 {
        it.run.state("y", 0, 500, 0.0, 0.0);
        for decision in it.controller.step(&it.run.frame(), true) {
            it.controller.answer(
                &decision,
                Answer::Applied {
                    processes: RANKS.into(),
                },
            );
            it.run.change(0, "x", &decision.to.to_string());
            decided.push(window);
        }
    }
    assert_eq!(decided, [1, 5]);
}

#[test]
fn a_refused_mode_is_asked_for_again() {
    let file = "[[threshold]]\nactuator = 'mode'\ninput = 'y'\nabove = 10\nset_above = 'trace'";
    let mut it = Loop::new(file, REAL, ["0", "0", "1"]);
    let mut decided = Vec::new();
    for window in 0..6 {
        it.run.state("y", 0, 500, 0.0, 20.0);
        for decision in it.controller.step(&it.run.frame(), true) {
            let answer = match window {
                1 => Answer::Refused,
                _ => Answer::Pretended,
            };
            it.controller.answer(&decision, answer);
            decided.push(window);
        }
    }
    assert_eq!(decided, [1, 2]);
}
